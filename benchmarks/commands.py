"""Time whole commands as a user runs them, on all cores, with and without compiled kernels."""

import os
import subprocess
import sys
import tempfile
import time

import gazedrift as gd


def measure(arguments: list[str], cache: str) -> tuple[float, float]:
    """Seconds, and peak memory in MB. Needs Linux."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "gazedrift", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"gazedrift {' '.join(arguments)} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    pairs, triples = (str(gd.datasets.path(name)) for name in gd.datasets.NAMES[:2])
    with tempfile.TemporaryDirectory() as out:
        commands = {
            "--help": ["--help"],
            "fit 2010": ["fit", pairs, "--out", out],
            "fit 2010 --by subject": ["fit", pairs, "--by", "subject", "--out", out],
            "fit 2011": ["fit", triples, "--out", out],
            "fit 2011 --by subject": ["fit", triples, "--by", "subject", "--out", out],
            "report 2010": ["report", pairs, "--out", out],
            "report 2011": ["report", triples, "--out", out],
            "reproduce 2011": ["reproduce", "2011", "--out", out],
            "reproduce 2016": ["reproduce", "2016", "--out", out],
            "two-step, its data": ["two-step", f"{out}/simulated.csv", "--out", out],
            "demo": ["demo", "--out", out],
        }
        print(f"{'':24}{'first run, s':>14}{'later, s':>10}{'MB':>6}")
        for name, arguments in commands.items():
            with tempfile.TemporaryDirectory() as cache:
                (first, _), (later, memory) = (measure(arguments, cache) for _ in range(2))
            print(f"{name:24}{first:14.1f}{later:10.1f}{memory:6.0f}", flush=True)


if __name__ == "__main__":
    main()
