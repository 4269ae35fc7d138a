"""Whether further starts improve real people's fits, and how well simulated people's recover."""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

import gazedrift as gd
from gazedrift import two_step
from gazedrift.inference.result import as_text
from gazedrift.papers import konovalov_krajbich_2016 as paper


def best_of_random_starts(steps, rng, starts=50):
    """By scipy's optimiser, from points drawn anew for each person."""
    likelihood = two_step.Hybrid().likelihood(steps)
    searches = likelihood.searches({})
    names, bounds = [s.name for s in searches], [(s.low, s.high) for s in searches]

    def cost(x):
        loglik, score = likelihood.loglik_and_score(
            dict(zip(names, map(np.asarray, x), strict=True))
        )
        return -loglik.sum(), [-score[name].sum() for name in names]

    drawn = rng.uniform([0, 0, 0, -1, 0], [1, 20, 1, 1, 1], (starts, 5))
    return -min(minimize(cost, start, jac=True, bounds=bounds, tol=1e-11).fun for start in drawn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="two-step data without colours")
    steps, rng = two_step.read(parser.parse_args().file), np.random.default_rng(0)
    fit = gd.fit(two_step.Hybrid(), steps, by="subject")
    people = (steps.select(steps.trials["subject"] == name) for name in fit.groups["subject"])
    gain = [best_of_random_starts(each, rng) for each in people] - fit.groups["loglik"]
    print(
        f"50 further starts gain over 0.01 for {(gain > 0.01).sum()} of {len(gain)} people; "
        f"at most {gain.max():.1g}"
    )

    drawn = paper.draw_people(300, seed=1).assign(planned=0.0)
    for condition, own in drawn.groupby("condition"):
        print(
            f"\nSimulated, condition {condition}:\n{as_text(paper.learning_recovery(own, seed=1))}",
            flush=True,
        )


if __name__ == "__main__":
    main()
