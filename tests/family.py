"""Every model that has a likelihood. Add one here, and test_family.py tests it."""

from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from cases import NAMES, PAPER

import gazedrift as gd
from gazedrift import ADDM

QUICK = {"d": 3e-4, "sigma": 0.028}  # short trials cost less
PLAIN = QUICK | {"theta": 0.3}
RACE = {"d": 1.5e-4, "sigma": 0.02, "theta": 0.3, "baseline": 2e-4}


class Member(NamedTuple):
    model: object
    params: dict
    options: tuple = (2,)  # the set sizes
    deadline: float | None = None


def risky(value, chance, rho):
    return chance * value**rho


def fading(value, looked, fade):
    return jnp.where(looked, value, value * jnp.exp(-fade))


RISK = gd.rule(risky, rho=(1, 0.1, 3))
FAMILY = {
    "two options": Member(ADDM(bias=True), PAPER | {"bias": 0.2, "lapse": 0.05}),
    "three options": Member(ADDM(), PLAIN, (3,)),
    "four options": Member(ADDM(), PLAIN, (4,)),
    "six options": Member(ADDM(), PLAIN, (6,)),
    "set sizes vary": Member(ADDM(), PLAIN, (5, 2, 3)),
    "average of three": Member(ADDM(stopping="best_vs_average"), PLAIN, (3,)),
    "average of four": Member(ADDM(stopping="best_vs_average"), PLAIN, (4,)),
    "msprt": Member(ADDM(stopping="msprt"), PLAIN | {"sigma": 0.035, "softness": 0.4}, (3,)),
    "race": Member(ADDM(stopping="race"), RACE, (3,)),
    "lca": Member(
        ADDM(stopping="lca"), RACE | {"baseline": 8e-4, "leak": 8e-4, "inhibition": 5e-4}, (3,)
    ),
    "glam": Member(gd.GLAM(), {"v": 1e-3, "s": 0.012, "gamma": 0.3, "tau": 0.7}, (4,)),
    "additive": Member(ADDM(attention="additive"), QUICK | {"bonus": 3.0}),
    "both": Member(ADDM(attention="both"), PLAIN | {"bonus": 2.0}, (3,)),
    "referenced": Member(ADDM(value="referenced"), PLAIN | {"reference": 7.0}),
    "attributes": Member(
        ADDM(attributes=["taste", "price"]), PLAIN | {"phi": 0.5, "weight_price": -0.6}
    ),
    "once seen": Member(ADDM(once_seen=True), QUICK | {"theta": 0.7}, (4, 3, 2)),
    "own value": Member(ADDM(value=RISK), PLAIN | {"d": 8e-4, "rho": 0.7}),
    "own attention": Member(ADDM(attention=gd.rule(fading, fade=(1, -2, 6))), QUICK | {"fade": 1}),
    "collapse": Member(ADDM(collapse=True), PAPER | {"collapse": 2.5e-4}),
    "collapse of three": Member(ADDM(collapse=True), PLAIN | {"collapse": 2.5e-4}, (3,)),
    "delay": Member(ADDM(delay=True), PLAIN | {"delay": 600.0}),
    "delay of three": Member(ADDM(delay=True), PLAIN | {"delay": 600.0}, (3,)),
    "blanks": Member(ADDM(blanks="noise", delay=True), PLAIN | {"delay": 150.0}),
    "motor": Member(ADDM(motor=150), PLAIN),
    "deadline": Member(ADDM(), PLAIN | {"lapse": 0.05}, (2,), 1500.0),
    "deadline of four": Member(ADDM(), PLAIN, (4,), 1500.0),
    "deadline in a race": Member(ADDM(stopping="race"), RACE, (2,), 1500.0),
}


def study(member, trials, seed=0, fixations=16):
    """Choice sets with long, random gaze. Their choices and times are placeholders."""
    rng, rows, width = np.random.default_rng(seed), [], max(member.options)
    for trial in range(trials):
        size = member.options[trial % len(member.options)]
        offered = np.sort(rng.permutation(width)[:size])
        ranges = {"value": (1, 9), "taste": (1, 9), "price": (1, 6), "chance": (0.3, 1)}
        columns = {
            f"{name}_{NAMES[option]}": rng.uniform(*ends) if option in offered else np.nan
            for name, ends in ranges.items()
            for option in range(width)
        }
        looks = offered[np.cumsum(rng.integers(1, size, fixations)) % size]
        duration, blank = rng.uniform(150, 600, fixations), rng.uniform(20, 120, fixations)
        ends = np.cumsum(duration + blank)
        rows.append(
            pd.DataFrame(
                {
                    "subject": 1, "trial": trial, "rt": ends[-1], "choice": NAMES[looks[-1]],
                    **columns, "gaze": [NAMES[each] for each in looks], "duration": duration,
                    "onset": ends - duration,
                    "attribute": rng.choice(["taste", "price"], fixations),
                }
            )
        )  # fmt: skip
    data = gd.read(pd.concat(rows, ignore_index=True))
    if member.deadline:
        data.trials["response_deadline"] = member.deadline
    return data


def simulated(member, trials, repeats, seed=1):
    return gd.simulate(
        member.model, study(member, trials), member.params, repeats, seed,
        gaze="observed", non_decision=0,
    )  # fmt: skip


def windows(member, repeats, nodes=120, parts=2):
    """The simulated and the computed probability of each choice in each part of its times.

    All repeats of one trial share their gaze, so some of them serve as nodes of the integral.
    """
    data, found = simulated(member, 1, repeats), []
    time, choice = data.trials["rt"].to_numpy(), data.arrays.choice

    def density(rows, model=member.model):
        part = data.select(np.isin(np.arange(repeats), rows))
        return np.exp(gd.loglik(model, part, member.params))[np.argsort(np.argsort(rows))]

    for option in np.unique(choice):
        rows = np.flatnonzero(choice == option)
        if option < 0:
            # One trial's estimate has no others to average its error with.
            found.append((len(rows), density(rows[:1], replace(member.model, resolution=4))[0]))
            continue
        rows = rows[np.argsort(time[rows])]
        edges = np.linspace(0.01, 0.97, parts + 1) * len(rows)
        for begin, end in zip(edges.astype(int), edges[1:].astype(int), strict=False):
            even = np.searchsorted(time[rows], np.linspace(*time[rows[[begin, end]]], nodes))
            at = rows[np.unique(even)]
            found.append((end - begin, np.trapezoid(density(at), time[at])))
    counts, computed = np.transpose(found)
    return counts / repeats, computed
