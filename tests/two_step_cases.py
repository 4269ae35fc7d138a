"""Simulated two-step studies, and the learner as a plain loop to hold the fast one against."""

import math
from functools import cache

import numpy as np
import pandas as pd

import gazedrift as gd
from gazedrift import two_step

LEARNING = {"alpha": 0.409, "lam": 0.584, "p": 0.254, "w": 0.393, "v": 0.67}
TABLE_1 = LEARNING | {"beta": 3.827}
DECIDING = {"d": 0.0039, "sigma": 0.033, "theta": 0.3}
NATIVE = ["subject", "trial", "choice1", "state", "choice2", "reward"]


@cache
def _choices(people, trials, conditions):
    design = two_step.task(people, trials, conditions, seed=1)
    return gd.simulate(two_step.Hybrid(), design, TABLE_1, seed=1).trials


def choice_table(people=3, trials=80, conditions=(1,)):
    return _choices(people, trials, conditions).copy()


def with_gaze(people=6, trials=60, conditions=(1,), seed=1, **looking):
    """Half of the people are model-free, and half model-based."""
    design = two_step.task(people, trials, conditions, seed=seed)
    params = LEARNING | DECIDING | {"w": design["subject"] % 2}
    gaze = two_step.Looking(**{"no_gaze": 0.15, "bars": 0.5} | looking)
    return gd.simulate(
        two_step.HybridADDM(), design, params, seed=seed, gaze=gaze, non_decision=350
    )


def plain_learner(trials, params, common=0.7):
    """The equations of docs/two_step.md, one trial after another, for rows in order of play."""
    params = pd.DataFrame(params, trials.index)
    for name in ("alpha", "beta"):
        if name in params:
            params[f"{name}1"] = params[f"{name}2"] = params[name]
    rows, run = [], None
    for trial, x in zip(trials.itertuples(), params.itertuples(), strict=True):
        if run != (run := (trial.subject, getattr(trial, "condition", 0))):
            free, second, last = [0.0, 0.0], [[0.0, 0.0], [0.0, 0.0]], None
        a, s, b = trial.choice1 - 1, trial.state - 1, trial.choice2 - 1
        based = []
        for symbol in (0, 1):
            deviation = np.nan_to_num(getattr(trial, f"color_{symbol + 1}", 0.0))
            chance = common + getattr(x, "v", 0) * deviation
            based.append(chance * max(second[symbol]) + (1 - chance) * max(second[1 - symbol]))
        q = [x.w * based[i] + (1 - x.w) * free[i] for i in (0, 1)]
        sticky = [q[i] + x.p * (i == last) for i in (0, 1)]
        loglik = sum(
            beta * values[chosen] - math.log(sum(math.exp(beta * value) for value in values))
            for beta, values, chosen in ((x.beta1, sticky, a), (x.beta2, second[s], b))
        )
        errors = second[s][b] - free[a], trial.reward - second[s][b]
        rows.append((*free, *based, *q, *second[s], *errors, *sticky, loglik))
        free[a] += x.alpha1 * (errors[0] + x.lam * errors[1])
        second[s][b] += x.alpha2 * errors[1]
        last = a
    pairs = [f"{name}_{i}" for name in ("q_free", "q_based", "q1", "q2") for i in (1, 2)]
    names = [*pairs, "error1", "error2", "sticky_1", "sticky_2", "loglik"]
    return pd.DataFrame(rows, trials.index, names)
