"""Time the reading of 1.2 million simulated fixations against pandas.read_csv, and its memory.

python benchmarks/reading.py [FIXATIONS]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import gazedrift as gd

OPTIONS = np.array(["left", "center", "right"])
FORMS = {
    "whole ms": (0, False),
    "whole ms, onsets": (0, True),
    "fractional ms": (6, False),
    "fractional ms, onsets": (6, True),
}
# Linux's own count, since getrusage would include the peak of the process that started this one.
PEAK = """
import re, sys, pathlib, gazedrift as gd
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
read, before = gd.read, peak()
read(sys.argv[1])
print(1024 * (peak() - before))
"""


def study(fixations: int, decimals: int, onsets: bool) -> pd.DataFrame:
    """A native table of three options, with 4.3 fixations a trial and 1,000 trials a person."""
    rng = np.random.default_rng(1)
    counts = 1 + rng.poisson(3.3, int(fixations / 4.3))
    trial = np.repeat(np.arange(len(counts)), counts)
    duration = (rng.lognormal(5.9, 0.5, len(trial)) + 20).round(decimals)
    ends = pd.Series(duration + 30).groupby(trial).cumsum().round(decimals)
    table = pd.DataFrame({"subject": trial // 1000, "trial": trial % 1000 + 1})
    table["subject"] = table["subject"].map("s{:03}".format)
    table["rt"] = (ends.groupby(trial).transform("max") + 100).round(decimals)
    table["choice"] = rng.choice(OPTIONS, len(counts))[trial]
    for name in OPTIONS:
        table[f"value_{name}"] = rng.integers(0, 11, len(counts))[trial]
    table["gaze"] = OPTIONS[rng.integers(1, 3, len(trial)).cumsum() % 3]
    table["duration"] = duration
    if onsets:
        table["onset"] = (ends - duration).round(decimals)
    return table if decimals else table.convert_dtypes()


def seconds(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """CPU time on all threads, and time on the clock."""
    cpu, clock = time.process_time(), time.perf_counter()
    read(path)
    return time.process_time() - cpu, time.perf_counter() - clock


def peak(path: Path) -> float:
    """The most memory that reading adds to a new process, in bytes."""
    if sys.platform != "linux":
        return np.nan
    return float(subprocess.check_output([sys.executable, "-c", PEAK, path]))


def main(fixations: int = 1_200_000) -> None:
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "fixations.csv"
        for name, form in FORMS.items():
            study(fixations, *form).to_csv(path, index=False)
            runs = [[seconds(read, path) for read in (pd.read_csv, gd.read)] for _ in range(5)]
            theirs, ours = np.min(runs, axis=0)
            rows[name] = {
                "MB": path.stat().st_size / 1e6,
                "read_csv, CPU s": theirs[0],
                "gd.read, CPU s": ours[0],
                "ratio, CPU": ours[0] / theirs[0],
                "ratio, clock": ours[1] / theirs[1],
                "peak MB per MB": peak(path) / path.stat().st_size,
            }
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
