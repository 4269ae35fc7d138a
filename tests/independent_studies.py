"""Simulated studies that share no code with gazedrift, and do not quite follow its models."""

import numpy as np
import pandas as pd

import gazedrift as gd

STEP = 0.004  # of a typical trial


def walked(params, person, rng, tempo=1.0, guesses=0.0, **columns):
    """Two options, in discrete steps, with gamma-distributed looks and a drift that varies.

    `params` has d, sigma and theta for each trial or for all, as for a task of about 1,500 ms.
    `tempo` multiplies all times. A guess takes a log-normal time like that of the other trials.
    """
    count, step = len(person), STEP * 1500
    d, sigma, theta = (np.broadcast_to(params[name], count) for name in ("d", "sigma", "theta"))
    values = rng.integers(1, 11, (count, 2))
    looks = np.ceil(rng.gamma(3, 150, (count, 80)) / step)
    ends, first = looks.cumsum(axis=1), rng.integers(2, size=count)
    wobble = rng.normal(0, 0.3, count)
    evidence, steps, number = np.zeros(count), np.zeros(count), np.zeros(count, int)
    going = np.arange(count)
    while len(going):
        number[going] += steps[going] >= ends[going, number[going]]
        left = (first[going] + number[going]) % 2 == 0
        weights = np.where(left, 1, theta[going]), np.where(left, theta[going], 1)
        lead = weights[0] * values[going, 0] - weights[1] * values[going, 1] + wobble[going]
        noise = sigma[going] * np.sqrt(step) * rng.standard_normal(len(going))
        evidence[going] += d[going] * lead * step + noise
        steps[going] += 1
        # A walk in steps overshoots, which a nearer bound makes up for (Siegmund 1979).
        inside = np.abs(evidence[going]) < 1 - 0.5826 * sigma[going] * np.sqrt(step)
        going = going[inside & (steps[going] < ends[going, -1])]
    guessed = rng.random(count) < guesses
    spread = rng.lognormal(np.log(np.median(steps)), 1.0, count)
    steps = np.where(guessed, np.minimum(np.ceil(spread), ends[:, -1]), steps)
    evidence = np.where(guessed, rng.standard_normal(count), evidence)

    trial, look = np.nonzero(ends - looks < steps[:, None])
    duration = np.minimum(ends[trial, look], steps[trial]) - (ends - looks)[trial, look]
    table = pd.DataFrame(
        {
            "subject": person[trial],
            "trial": trial,
            "rt": (steps[trial] * step + 300) * tempo,
            "choice": np.where(evidence[trial] > 0, "left", "right"),
            "value_left": values[trial, 0],
            "value_right": values[trial, 1],
            "gaze": np.where((first[trial] + look) % 2 == 0, "left", "right"),
            "duration": duration * step * tempo,
            **{name: np.asarray(column)[trial] for name, column in columns.items()},
        }
    )
    return gd.read(table, time_unit="ms")


def _people(rng, count, spread):
    return {
        "d": 2e-4 * rng.lognormal(0, 0.25 * spread, count),
        "sigma": 0.02 * rng.lognormal(0, 0.15 * spread, count),
        "theta": rng.normal(0.3, 0.15 * spread, count),
        "guesses": np.full(count, 0.02),
    }


def gaze_groups(seed, people=20, trials=150, spread=1.0, **second):
    """Groups a and b of people who differ. `second` multiplies parameters in group b."""
    rng = np.random.default_rng(seed)
    person, b = np.repeat(np.arange(people), trials), np.arange(people) % 2 == 1
    own = _people(rng, people, spread)
    own = {name: np.where(b, second.get(name, 1) * x, x)[person] for name, x in own.items()}
    age = rng.normal(0, 3, people) + np.where(b, 60, 25)
    group = np.where(b, "b", "a")
    return walked(own, person, rng, guesses=own["guesses"], group=group[person], age=age[person])


def gaze_conditions(seed, people=20, trials=150, **second):
    """The same with conditions a and b, which everyone has in turn."""
    rng = np.random.default_rng(seed)
    person, b = np.repeat(np.arange(people), trials), np.arange(people * trials) % 2 == 1
    own = {name: x[person] for name, x in _people(rng, people, 1).items()}
    own = {name: np.where(b, second.get(name, 1) * x, x) for name, x in own.items()}
    return walked(own, person, rng, guesses=own["guesses"], condition=np.where(b, "b", "a"))


def learning_groups(seed, people=40, trials=150, spread=1.0, forgetting=0.01, **second):
    """The same in the two-step task, by learners who forget a little. `second` sets b's values."""
    rng = np.random.default_rng(seed)
    everyone, b = np.arange(people), np.arange(people) % 2 == 1
    usual = {"alpha": 0.45, "beta": 5.0, "lam": 0.6, "p": 0.2, "w": 0.45}
    mean = {name: np.where(b, second.get(name, x), x) for name, x in usual.items()}
    alpha, lam, w = (
        1 / (1 + (1 / mean[name] - 1) * rng.lognormal(0, 0.5 * spread, people))
        for name in ("alpha", "lam", "w")
    )
    beta = mean["beta"] * rng.lognormal(0, 0.25 * spread, people)
    sticky = mean["p"] + rng.normal(0, 0.05 * spread, people)
    free, later = np.zeros((people, 2)), np.zeros((people, 2, 2))
    chances, last, rows = rng.uniform(0.25, 0.75, (people, 2, 2)), np.zeros((people, 2)), []

    def choose(values):
        return np.argmax(beta[:, None] * values + rng.gumbel(size=(people, 2)), axis=1)

    for trial in range(trials):
        best = later.max(axis=2)
        based = 0.7 * best + 0.3 * best[:, ::-1]
        one = choose(w[:, None] * based + (1 - w[:, None]) * free + sticky[:, None] * last)
        state = np.where(rng.random(people) < 0.7, one, 1 - one)
        two = choose(later[everyone, state])
        reward = rng.random(people) < chances[everyone, state, two]
        expected = later[everyone, state, two]
        free[everyone, one] += alpha * (expected - free[everyone, one] + lam * (reward - expected))
        later[everyone, state, two] += alpha * (reward - expected)
        free, later, last = (1 - forgetting) * free, (1 - forgetting) * later, np.eye(2)[one]
        chances = (chances + rng.normal(0, 0.025, chances.shape)).clip(0.25, 0.75)
        rows.append(np.column_stack([everyone, 0 * one + trial, one, state, two, reward]))
    names = ["subject", "trial", "choice1", "state", "choice2", "reward"]
    table = pd.DataFrame(np.vstack(rows) + np.array([0, 1, 1, 1, 1, 0]), columns=names)
    age = rng.normal(0, 3, people) + np.where(b, 60, 25)
    table = table.assign(group=np.where(b, "b", "a")[table["subject"]], age=age[table["subject"]])
    return gd.two_step.read(table.sort_values(["subject", "trial"]))
