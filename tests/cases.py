"""Trials written out by hand or drawn at random, as Data."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import gazedrift as gd

PAPER = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}
NAMES = "abcdefghi"


class Case(NamedTuple):
    values: tuple
    gaze: tuple
    durations: tuple
    choice: int
    d: float = 2e-4
    sigma: float = 0.02
    theta: float = 0.3
    bias: float = 0.0


def native_table(cases, people=1):
    return pd.DataFrame(
        {
            "subject": number % people,
            "trial": number,
            "rt": sum(case.durations) + 300,
            "choice": NAMES[case.choice],
            **{f"value_{name}": value for name, value in zip(NAMES, case.values, strict=False)},
            "gaze": NAMES[gaze],
            "duration": duration,
        }
        for number, case in enumerate(cases)
        for gaze, duration in zip(case.gaze, case.durations, strict=True)
    )


def as_data(cases, people=1):
    return gd.read(native_table(cases, people), time_unit="ms")


def params_of(cases):
    return {name: np.array([getattr(case, name) for case in cases]) for name in Case._fields[4:]}


def loglik(cases, **settings):
    return gd.loglik(gd.ADDM(**settings), as_data(cases), params_of(cases))


def reference(name):
    table = pd.read_csv(Path(__file__).parent / "reference" / f"{name}.csv", dtype=str)
    cases = [
        Case(
            *(tuple(map(int, cell.split())) for cell in (row.values, row.gaze, row.durations)),
            int(row.choice),
            *map(float, (row.d, row.sigma, row.theta)),
        )
        for row in table.itertuples()
    ]
    return cases, table["loglik"].to_numpy(float)


def random_cases(count, options, seed, d=(5e-5, 4e-4), sigma=(0.015, 0.035), most_fixations=6):
    """One fixation in five is very short. Parameters are log-uniform in their ranges."""
    rng = np.random.default_rng(seed)

    def draw():
        n = rng.integers(1, most_fixations + 1)
        durations = np.where(rng.random(n) < 0.2, rng.uniform(5, 40, n), rng.gamma(3, 150, n) + 5)
        return Case(
            tuple(rng.integers(0, 11, options)),
            tuple((rng.integers(options) + np.cumsum(rng.integers(1, options, n))) % options),
            tuple(durations),
            rng.integers(options),
            *(np.exp(rng.uniform(*np.log(limits))) for limits in (d, sigma)),
            rng.uniform(-0.5, 1.5),
            rng.uniform(-0.7, 0.7) * (options == 2 and rng.random() < 0.5),
        )

    return [draw() for _ in range(count)]


def hard_cases(count, seed):
    """Two-option trials over the ranges of reference/two_options.csv."""
    return random_cases(count, 2, seed, d=(3e-5, 2e-3), sigma=(0.008, 0.05), most_fixations=12)
