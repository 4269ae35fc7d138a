"""Time per-person fits beside the usual script, and the stay regression beside lme4. One core."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import fastest, use_one_core
from scipy.optimize import minimize

import gazedrift as gd
from gazedrift import two_step
from gazedrift.inference.surface import starting_values
from gazedrift.two_step.stay import stay_pairs

MODEL = two_step.Hybrid()


def usual_cost(x, choice1, state, choice2, reward):
    """The negative log-likelihood as labs write it: a loop over trials, on NumPy arrays."""
    alpha, beta, lam, p, w = x
    transitions = np.array([[0.7, 0.3], [0.3, 0.7]])
    free, second, last, total = np.zeros(2), np.zeros((2, 2)), np.zeros(2), 0.0
    for a, s, b, r in zip(choice1, state, choice2, reward, strict=True):
        first = beta * (w * transitions @ second.max(axis=1) + (1 - w) * free + p * last)
        then = beta * second[s]
        total += first[a] - np.logaddexp(*first) + then[b] - np.logaddexp(*then)
        error1, error2 = second[s, b] - free[a], r - second[s, b]
        free[a] += alpha * (error1 + lam * error2)
        second[s, b] += alpha * error2
        last[a], last[1 - a] = 1, 0
    return -total


def usual_fits(steps):
    likelihood = MODEL.likelihood(steps)
    searches = likelihood.searches({})
    starts, bounds = (
        starting_values(searches, likelihood.starts),
        [(s.low, s.high) for s in searches],
    )
    for _, own in steps.trials.groupby("subject"):
        columns = (
            *(own[["choice1", "state", "choice2"]].to_numpy().T - 1),
            own["reward"].to_numpy(),
        )
        yield -min(minimize(usual_cost, start, columns, bounds=bounds).fun for start in starts)


def time_fits(name, steps, compared):
    people = steps.trials["subject"].unique()
    ours = fastest(lambda: gd.fit(MODEL, steps, by="subject")) / len(people)
    print(f"{name}: {1e3 * ours:.1f} ms a person for all {len(people)}", flush=True)
    if compared:
        some = steps.select(
            steps.trials["subject"].isin(people[:: len(people) // compared][:compared])
        )
        ours = fastest(lambda: gd.fit(MODEL, some, by="subject")) / compared
        started, theirs = time.perf_counter(), np.array(list(usual_fits(some)))
        usual = (time.perf_counter() - started) / compared
        gain = gd.fit(MODEL, some, by="subject").groups["loglik"] - theirs
        print(
            f"for {compared} of them {1e3 * ours:.1f} ms, the usual script {usual:.1f} s: "
            f"{usual / ours:.0f} times; our log-likelihoods are higher by {gain.min():.1g} to "
            f"{gain.max():.1g}",
            flush=True,
        )


def time_stay(name, steps):
    ours = fastest(lambda: two_step.stay_regression(steps))
    print(f"{name}: stay regression {1e3 * ours:.0f} ms", flush=True)
    if shutil.which("Rscript") and len(steps.trials) < 50_000:
        with tempfile.TemporaryDirectory() as folder:
            stay_pairs(steps).to_csv(file := Path(folder) / "pairs.csv")
            command = ["Rscript", Path(__file__).parent / "peers/lme4_stay.R", file]
            output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
        lme4, loglik = (
            json.loads(output.splitlines()[-1]),
            two_step.stay_regression(steps).models["all"].loglik,
        )
        print(
            f"  lme4 {lme4['seconds']:.1f} s: {lme4['seconds'] / ours:.0f} times; "
            f"our log-likelihood is higher by {loglik - lme4['loglik']:.1g}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="two-step data without colours")
    files = parser.parse_args().files
    use_one_core()
    params = {"alpha": 0.409, "beta": 3.827, "lam": 0.584, "p": 0.254, "w": 0.393}
    studies = {file.name: (two_step.read(file), 8) for file in files}
    for people in (1, 43, 2000):
        simulated = gd.simulate(MODEL, two_step.task(people, seed=1), params, seed=1)
        studies[f"simulated, {people} x 150"] = (simulated, int(people == 1))
    for name, (steps, compared) in studies.items():
        time_fits(name, steps, compared)
        if steps.trials["subject"].nunique() > 1:
            time_stay(name, steps)


if __name__ == "__main__":
    main()
