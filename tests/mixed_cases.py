"""Simulated people with correlated slopes. Run it to print them for the recipes in reference/."""

import sys

import numpy as np
import pandas as pd


def mixed_cases():
    rng = np.random.RandomState(2011)  # the one generator whose stream NumPy keeps fixed
    person = np.repeat(np.arange(24), rng.randint(50, 110, 24))
    ease, time = rng.randint(0, 7, len(person)), rng.normal(0.3, 0.8, len(person))
    mixing = np.array([[0.6, 0.1, 0.2], [0, 0.2, -0.1], [0, 0, 0.5]])
    own = (np.array([-0.8, 0.4, 0.9]) + rng.normal(size=(24, 3)) @ mixing)[person]
    index = own[:, 0] + own[:, 1] * ease + own[:, 2] * time
    rt = 2500 - 400 * index + rng.normal(0, 600, len(person))
    chosen = (index + rng.logistic(size=len(person)) > 0) * 1
    return pd.DataFrame({"person": person, "ease": ease, "time": time, "rt": rt, "chosen": chosen})


def stays(rng, people, trials, colour=False):
    """Supplementary Table 2 of Konovalov and Krajbich (2016)."""
    size = people * trials
    x = pd.DataFrame({"reward": rng.rand(size) < 0.5, "common": rng.rand(size) < 0.7}) * 1.0
    x["both"] = x["reward"] * x["common"]
    effects = [1.2, -0.2, -0.8, 1.6]
    if colour:
        x["colour"] = rng.uniform(-0.3, 0.3, (2, size)).sum(axis=0)
        for name in ("reward", "common", "both"):
            x[f"colour_{name}"] = x["colour"] * x[name]
        effects += [0.3, -0.8, -0.5, 1.5]
    return x, np.array(effects), len(effects)


def choices(rng, people, trials):
    """Their Table 4: seven terms that vary within people, then four with the group."""
    size = people * trials
    x = pd.DataFrame({"value": rng.normal(0, 0.25, size)})
    for name in ("previous", "first", "last"):
        x[name] = (rng.rand(size) < 0.5) * 1.0
    x["dwell"] = rng.gamma(4, 0.8, size)
    x["last_dwell"] = x["last"] * x["dwell"]
    x["group"] = np.repeat(np.arange(people) % 2, trials) * 1.0
    for name in ("last", "dwell", "last_dwell"):
        x[f"group_{name}"] = x["group"] * x[name]
    return x, np.array([-2.4, 3.6, 1.6, 1.3, 2, -0.4, 0.9, -0.7, 1.3, 0.2, -0.4]), 7


# The design, people, trials each, and the rank of the true covariance.
LOGITS = {
    "stay": (stays, 30, 150, 4),
    "alike": (stays, 20, 100, 0),
    "choice": (choices, 43, 80, 7),
    "choice_singular": (choices, 43, 80, 2),
    "choice_small": (choices, 14, 50, 3),
    "colour": (lambda *sizes: stays(*sizes, colour=True), 43, 149, 8),
    "colour_small": (lambda *sizes: stays(*sizes, colour=True), 12, 80, 2),
}


def logit_case(name, seed=2016, times=1):
    """The outcome, predictors and person, and the names of the predictors with random slopes."""
    design, people, trials, rank = LOGITS[name]
    rng = np.random.RandomState(seed)
    x, effects, varying = design(rng, people * times, trials)
    person = np.repeat(np.arange(people * times), trials)
    columns = np.column_stack([np.ones(len(x)), x])
    mixing = rng.normal(size=(rank, varying)) / np.sqrt(max(rank, 1))
    own = rng.normal(size=(people * times, rank)) @ mixing * (0.2 + 0.3 * np.abs(effects[:varying]))
    index = columns @ effects + (columns[:, :varying] * own[person]).sum(axis=1)
    y = (index + rng.logistic(size=len(x)) > 0) * 1.0
    return y, {term: x[term].to_numpy() for term in x}, person, list(x)[: varying - 1]


def logit_table(name, seed=2016):
    """For R, in which the columns with random slopes are those that start with r_."""
    y, x, person, random = logit_case(name, seed)
    columns = {("r_" if term in random else "f_") + term: x[term] for term in x}
    return pd.DataFrame({"case": name, "y": y, "person": person} | columns)


if __name__ == "__main__":
    table = logit_table(sys.argv[1]) if sys.argv[1:] else mixed_cases()
    print(table.to_csv(index=False))
