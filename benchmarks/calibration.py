"""Simulation-based calibration of the hierarchical model (Talts et al. 2018).

Each study draws its truth from the priors. If the sampler is right, the truth's rank among the
posterior draws is uniform.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy import stats

import gazedrift as gd

PEOPLE, TRIALS = 6, 40
# The defaults are scaled to the data, and so cannot be drawn from before there are any.
PRIORS = {
    "d": stats.lognorm(0.4, scale=2e-4),
    "sigma": stats.lognorm(0.2, scale=0.02),
    "theta": stats.norm(0.4, 0.3),
    "d_sd": stats.halfnorm(scale=0.4),
    "sigma_sd": stats.halfnorm(scale=0.2),
    "theta_sd": stats.halfnorm(scale=0.3),
}


def ranks(seed: int) -> dict[str, float]:
    """The share of draws below the truth, for the group's values and the first person's."""
    gd.set_threads(1)
    rng, model = np.random.default_rng(seed), gd.ADDM()
    design = pd.DataFrame(rng.integers(1, 11, (PEOPLE * TRIALS, 2))).add_prefix("value_")
    design["subject"] = np.repeat(np.arange(PEOPLE), TRIALS)
    gaze = gd.gaze.Stated(duration=rng.lognormal(6, 0.5, 500))
    planned = gd.simulate(model, design, {"d": 2e-4, "sigma": 0.02, "theta": 1}, gaze=gaze, seed=0)
    prior = gd.sample(model, planned, priors=PRIORS, prior_only=True, draws=10, seed=seed)
    data = gd.simulate(model, design, prior.params_for(planned, draw=0), gaze=gaze, seed=seed)
    posterior = gd.sample(model, data, priors=PRIORS, chains=2, tune=150, draws=200, seed=seed)
    truth, draws = (
        prior.trace.prior.isel(chain=0, draw=0, subject=0),
        posterior.trace.posterior.isel(subject=0),
    )
    return {str(name): float((draws[name] < truth[name]).mean()) for name in draws.data_vars}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = pd.DataFrame(pool.map(ranks, range(parser.parse_args().studies)))
    summary = {
        "mean rank": found.mean(),
        "its z": (found.mean() - 0.5) * np.sqrt(12 * len(found)),
        "within 95%": ((found - 0.5).abs() <= 0.475).mean(),
        "p of uniformity": found.apply(lambda each: stats.kstest(each, "uniform").pvalue),
    }
    print(f"{len(found)} simulated studies of {PEOPLE} people x {TRIALS} trials")
    print(pd.DataFrame(summary).round(3))


if __name__ == "__main__":
    main()
