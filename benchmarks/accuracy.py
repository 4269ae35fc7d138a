"""Measure the likelihood's errors in log density, on more trials than the tests can afford."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gazedrift as gd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cases import PAPER, as_data, hard_cases, loglik, params_of, random_cases, reference
from slow_methods import two_option_log_density, wedge_log_density


def show(name: str, errors: np.ndarray) -> None:
    median, most, worst = np.quantile(np.abs(errors), [0.5, 0.95, 1])
    print(f"{name:58}{len(errors):7}{median:10.1e}{most:10.1e}{worst:10.1e}", flush=True)


def variants() -> None:
    """At a softness of 0, the MSPRT is best versus next by particles."""
    cases, expected = reference("three_options")
    for resolution in (1, 3):
        model = gd.ADDM(stopping="msprt", resolution=resolution)
        errors = gd.loglik(model, as_data(cases), params_of(cases) | {"softness": 0}) - expected
        show(f"Particles, reference cases, resolution {resolution}", errors)
    data = gd.datasets.krajbich2011()
    errors = gd.loglik(gd.ADDM(stopping="msprt"), data, PAPER | {"softness": 0})
    errors -= gd.loglik(gd.ADDM(), data, PAPER)
    show(f"Particles, real trials, against the lattice: mean {errors.mean():.4f}", errors)
    average = (gd.ADDM(stopping="best_vs_average", resolution=n) for n in (1, 2.5))
    default, fine = (gd.loglik(model, data, PAPER) for model in average)
    show("Best versus average, real trials, against resolution 2.5", default - fine)


def main() -> None:
    print(f"{'':58}{'trials':>7}{'median':>10}{'95%':>10}{'worst':>10}")
    cases, expected = reference("two_options")
    show("Two options, reference cases", loglik(cases) - expected)
    cases = hard_cases(1000, seed=2027)
    show("Two options, random hard cases", loglik(cases) - [*map(two_option_log_density, cases)])

    cases, expected = reference("three_options")
    for resolution in (1, 2):
        errors = loglik(cases, resolution=resolution) - expected
        show(f"Three options, reference cases, resolution {resolution}", errors)
    data = gd.datasets.krajbich2011()
    default, fine = (gd.loglik(gd.ADDM(resolution=n), data, PAPER) for n in (1, 3))
    file = (
        Path(os.environ.get("GAZEDRIFT_DATA", "")).parent / "reference/krajbich2011_odd_trials.csv"
    )
    if file.exists():
        both = pd.read_csv(file).merge(data.trials.assign(ours=default))
        show("Three options, real reference trials", (both["ours"] - both["loglik"]).to_numpy())
    show("Three options, all real trials, against resolution 3", default - fine)
    cases = random_cases(300, 3, seed=2027, d=(3e-5, 6e-4), sigma=(0.014, 0.05), most_fixations=10)
    show("Three options, random, against resolution 2", loglik(cases) - loglik(cases, resolution=2))
    rng = np.random.default_rng(2027)
    cases = [
        case._replace(durations=(np.exp(rng.uniform(np.log(0.1), np.log(200))),))
        for case in random_cases(300, 3, seed=2028, most_fixations=1)
    ]
    show(
        "Three options, 0.1 to 200 ms, against the wedge",
        loglik(cases) - [*map(wedge_log_density, cases)],
    )
    variants()


if __name__ == "__main__":
    main()
