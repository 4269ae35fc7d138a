"""Time collapsing bounds beside HSSM, and many options beside counted simulations, on one core."""

import math
import time
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from harness import PAPER, fastest, padded, peers_python, run_peer, use_one_core

import gazedrift as gd

COLLAPSE = 8e-5
WINDOW = 100  # ms around the observed time, within which a simulated trial counts


def collapsing(python: Path) -> None:
    data, model = gd.datasets.krajbich2010(), gd.ADDM(collapse=True)
    data = data.select(data.arrays.decision_time < 0.95 / COLLAPSE)
    params = PAPER | {"collapse": COLLAPSE}
    sample = data.select(np.arange(len(data.trials)) % 19 == 0)
    peer = run_peer(python, "hssm_likelihood.py", **padded(sample), **params)
    ours = fastest(partial(gd.score, model, data, params)) / len(data.trials)
    print(
        f"Collapsing bounds, with the gradient: {1e6 * ours:.2f} µs a trial, "
        f"{peer['name']} {1e6 * peer['gradient']:.0f}: {peer['gradient'] / ours:.0f} times."
    )
    for name in ("loglik", "finest"):
        worst = np.abs(gd.loglik(model, sample, params) - peer[name]).max()
        print(f"  Worst difference from its {name}: {worst:.1e}")


@numba.njit(fastmath=True)
def walk(rng, drift, noise, repeats):
    """Plain 1-ms steps, for as long as `drift` lasts or until a decision."""
    decided = 0
    for _ in range(repeats):
        evidence = np.zeros(drift.shape[1])
        for now in drift:
            first = second = -np.inf
            for j in range(len(evidence)):
                evidence[j] += now[j] + noise * rng.standard_normal()
                first, second = max(first, evidence[j]), max(second, min(first, evidence[j]))
            if first - second >= 1:
                decided += 1
                break
    return decided


def seconds_per_walk(data: gd.Data, row: int, rng: np.random.Generator) -> float:
    trials = data.arrays.take(np.array([row]))
    gaze = np.repeat(trials.gaze, np.ceil(trials.duration).astype(int))
    weights = np.where(gaze[:, None] == np.arange(trials.values.shape[1]), 1, PAPER["theta"])
    run = partial(walk, rng, PAPER["d"] * weights * trials.values, PAPER["sigma"] / math.sqrt(2))
    run(1)
    started = time.perf_counter()
    run(30)
    return (time.perf_counter() - started) / 30


def many_options(options: int) -> dict[str, float]:
    """On 200 simulated trials. Counting needs (1 - p) / (p error²) walks for the same error."""
    rng, model = np.random.default_rng(options), gd.ADDM()
    design = pd.DataFrame(rng.integers(0, 11, (200, options))).add_prefix("value_")
    data = gd.simulate(model, design, PAPER, seed=1, gaze=gd.gaze.Stated(duration=[200, 350, 600]))
    finest = gd.loglik(gd.ADDM(resolution=4), data, PAPER)
    errors = gd.loglik(model, data, PAPER) - finest
    error = float(np.sqrt(np.mean(errors**2)))
    value, gradient = (
        fastest(partial(verb, model, data, PAPER)) / 200 for verb in (gd.loglik, gd.score)
    )
    chance = np.exp(finest) * WINDOW
    walks = np.array([seconds_per_walk(data, row, rng) for row in range(200)])
    counting = float(np.median(walks * (1 - chance) / (chance * error**2)))
    return {
        "options": options, "mean ms": data.arrays.decision_time.mean(), "value µs": 1e6 * value,
        "gradient µs": 1e6 * gradient, "µs per option and second": 1e9 * value / options
        / data.arrays.decision_time.mean(), "mean error": errors.mean(),
        "median error": np.median(np.abs(errors)), "rms error": error,
        "counting µs (median)": 1e6 * counting, "times": counting / value,
    }  # fmt: skip


def main() -> None:
    python = peers_python(__doc__)
    use_one_core()
    if python:
        collapsing(python)
    table = pd.DataFrame(map(many_options, (4, 6, 9, 16, 25, 36)))
    print(table.to_string(index=False, float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
