"""How often the 95% intervals of gazedrift.fit hold the truth, over many simulated studies.

Exits with 1 if any coverage is out of bounds. With --checkpoint, an interrupted run resumes.
"""

import argparse
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import PAPER
from scipy import stats

import gazedrift as gd
from gazedrift import two_step
from gazedrift.cli.options import progress_bar
from gazedrift.inference.result import as_text

DECIDING = PAPER | {"lapse": 0.1}
LEARNING = {"alpha": 0.4, "beta": 5.0, "lam": 0.6, "p": 0.25, "w": 0.4}
MANY_PEOPLE = 2000  # whose pooled fit has a tenth of the error of one of 20
COLUMNS = ["parameter", "truth", "mean", "coverage", "coverage_low", "coverage_high", "fits"]
COUNTS = ["at_limit", "undetermined", "unconverged"]


class Case(NamedTuple):
    title: str
    studies: int
    bounds: tuple[float, float]
    arguments: dict[str, Any]


def addm(options: int, trials: int, **more: Any) -> dict[str, Any]:
    values = np.random.default_rng(options).integers(0, 11, (trials, options))
    return {
        "model": gd.ADDM(),
        "design": pd.DataFrame(values, columns=[f"value_{name}" for name in "abc"[:options]]),
        "params": DECIDING,
        "gaze": gd.gaze.Stated(duration=stats.gamma(4, scale=110)),
    } | more


CASES = {
    "person": Case("Two options, one person of 300 trials", 1000, (0.92, 0.98), addm(2, 300)),
    "pooled": Case(
        "Two options, 20 people of 80 trials who differ, pooled",
        1000,
        (0.92, 0.98),
        addm(2, 80, people=20, between={"d": 0.25, "sigma": 0.15, "theta": 0.2}),
    ),
    "two-step": Case(
        "The two-step learner, 20 people of 100 trials, pooled",
        1000,
        (0.92, 0.98),
        {
            "model": two_step.Hybrid(),
            "design": two_step.task(people=20, trials=100, seed=1),
            "params": LEARNING,
            "starts": 4,  # the default of 24 is for single people
        },
    ),
    "three": Case(
        "Three options, one person of 180 trials, with lapses of median 800 ms and log SD 1",
        400,
        (0.91, 0.99),
        # The default's longest lapses would take most of the time on the lattice.
        addm(3, 180, model=gd.ADDM(lapse_median=800, lapse_log_sd=1)),
    ),
}


def coverage(case: Case, share: float, checkpoint: Path | None, client: Any) -> pd.DataFrame:
    shared = case.arguments | {"by": None, "motor": None, "client": client}
    with progress_bar(case.title) as progress:
        found = gd.recover(
            **shared, repeats=max(round(case.studies * share), 2), seed=1, progress=progress,
            checkpoint=checkpoint and checkpoint / "studies",
        )  # fmt: skip
    if "between" in shared:  # a pooled fit aims at its large-sample value, not at people's mean
        large = gd.recover(
            **shared | {"people": max(round(MANY_PEOPLE * share), 20)}, repeats=1, seed=2,
            checkpoint=checkpoint and checkpoint / "target",
        )  # fmt: skip
        truth = found.estimates["parameter"].map(large.estimates.set_index("parameter")["estimate"])
        found = replace(found, estimates=found.estimates.assign(truth=truth))
    table = found.table[[*COLUMNS, *COUNTS]]
    return table.assign(within=table["coverage"].between(*case.bounds))


def cluster(processes: int) -> Any:
    """Small fits spend most of their time in Python, so processes do better than threads."""
    if not processes:
        return nullcontext()
    from distributed import Client

    return Client(n_workers=processes, threads_per_worker=1, dashboard_address="127.0.0.1:0")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--checkpoint", type=Path, help="a folder that keeps each study")
    parser.add_argument("--share", type=float, default=1, help="run this share of the studies")
    parser.add_argument("--processes", type=int, default=2, help="Dask's; 0 uses threads")
    options, passed = parser.parse_args(), True
    with cluster(options.processes) as client:
        for name in options.cases:
            case, folder = CASES[name], options.checkpoint and options.checkpoint / name
            table = coverage(case, options.share, folder, client)
            print("{}: simulated; bounds {:.0%} to {:.0%}".format(case.title, *case.bounds))
            print(as_text(table), end="\n\n", flush=True)
            passed &= bool(table["within"].all())
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
