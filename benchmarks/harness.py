"""What the benchmarks share: one core, timing, and peers that run in their own environment."""

import argparse
import json
import os
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

PAPER = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}


def peers_python(description: str | None) -> Path | None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--peers", type=Path, help="the Python of an environment that has HSSM")
    return parser.parse_args().peers


def use_one_core() -> None:
    """Call before anything starts threads. Child processes inherit it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    else:
        print("This system cannot pin a process, so peers may use more than one core.")
    import gazedrift as gd

    gd.set_threads(1)


def fastest(function: Callable[[], object], seconds: float = 2.0) -> float:
    """The best time of at least three calls, after one that compiles."""
    function()
    once = timeit.timeit(function, number=1)
    return min(timeit.repeat(function, number=1, repeat=max(3, int(seconds / once))))


def padded(data: Any) -> dict[str, Any]:
    """Two-option trials with alternating gaze, as the peers' likelihoods take them."""
    trials = data.arrays
    counts = np.diff(trials.first)
    durations = np.zeros((len(counts), counts.max()))
    durations[np.arange(counts.max()) < counts[:, None]] = trials.duration
    return {
        "durations": durations, "values": trials.values, "choice": trials.choice,
        "first_gaze": trials.gaze[trials.first[:-1]],
    }  # fmt: skip


def run_peer(python: Path, script: str, **arrays: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input.npz"
        np.savez(file, **arrays)
        command = [python, Path(__file__).parent / "peers" / script, file]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout
    return json.loads(output.splitlines()[-1])
