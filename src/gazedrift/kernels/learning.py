"""The hybrid learner of the two-step task: its values, its likelihood, and their derivatives.

State 0 is the one that commonly follows first choice 0. Derivatives are carried forwards, so a
trial's is that of its own log-likelihood when the parameter moves in all trials at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.kernels.compilation import allocating, compiled, inlined, kernel

PARAMETERS = ("alpha1", "alpha2", "lam", "w", "v", "p", "beta1", "beta2")
ALPHA1, ALPHA2, LAM, W, V, P, BETA1, BETA2 = range(len(PARAMETERS))
_LEARNING, _VALUING, _ALL = LAM + 1, P + 1, len(PARAMETERS)


class Experience(NamedTuple):
    """Trials in order of play. Run r is those from `first[r]` to `first[r + 1]`."""

    first: Integers
    choice1: Integers
    state: Integers
    choice2: Integers
    reward: Floats
    color: Floats  # [trial, symbol]


class Course(NamedTuple):
    """What the learner held and met in each trial."""

    free: Floats  # [trial, symbol]
    based: Floats
    values: Floats  # [trial, stage, symbol]; the first stage's include stickiness
    slopes: Floats  # [trial, stage, symbol, parameter up to p]
    errors: Floats  # [trial, stage]
    loglik: Floats
    scores: Floats  # [trial, parameter]


# These formulas also run on arrays, in simulation and under JAX.


def planned_value(chance: Any, best_common: Any, best_rare: Any) -> Any:
    return best_rare + chance * (best_common - best_rare)


def first_value(free: Any, based: Any, repeats: Any, w: Any, p: Any) -> Any:
    return free + w * (based - free) + p * repeats


def changes(error1: Any, error2: Any, alpha1: Any, alpha2: Any, lam: Any) -> tuple[Any, Any]:
    """Of the values of the two symbols that were chosen."""
    return alpha1 * (error1 + lam * error2), alpha2 * error2


_planned_value = inlined(planned_value)
_first_value = inlined(first_value)
_changes = inlined(changes)


@kernel("the two-step learner")
def course(experience: Experience, common: float, params: Floats) -> Course:
    """Follow every run. `params` is [trial, parameter]."""
    result, memory = _empty_course(len(params)), np.empty((6, 1 + _LEARNING))
    for run in range(len(experience.first) - 1):
        _follow(experience, common, run, params, 0, memory, result)
    return result


@kernel("the two-step fit")
def sums(
    experience: Experience,
    common: float,
    runs: Integers,
    counted: Booleans,
    params: Floats,
    free: Integers,
    group: Integers,
    values: Floats,
    loglik: Floats,
    gradient: Floats,
    outer: Floats,
) -> None:
    """Add up the `counted` trials of runs `runs[group[i]]` to `runs[group[i] + 1]`, at `values[i]`.

    `free` gives each parameter's column in `values`, or -1 if it keeps its value in `params`.
    """
    longest = np.diff(experience.first).max()
    work, memory = _empty_course(longest), np.empty((6, 1 + _LEARNING))
    own, score = np.empty((longest, _ALL)), np.empty(values.shape[1])
    for i in range(len(group)):
        for run in range(runs[group[i]], runs[group[i] + 1]):
            begin, end = experience.first[run], experience.first[run + 1]
            for t in range(end - begin):
                for k in range(_ALL):
                    own[t, k] = params[begin + t, k] if free[k] < 0 else values[i, free[k]]
            _follow(experience, common, run, own, begin, memory, work)
            for t in range(end - begin):
                if counted[begin + t]:
                    loglik[i] += work.loglik[t]
                    _add(work.scores, t, free, score, gradient, outer, i)


@inlined
def _add(
    scores: Floats, t: int, free: Integers, score: Floats, gradient: Floats, outer: Floats, i: int
) -> None:
    for j in range(len(score)):
        score[j] = 0.0
    for k in range(_ALL):
        if free[k] >= 0:
            score[free[k]] += scores[t, k]
    for j in range(len(score)):
        gradient[i, j] += score[j]
        for k in range(len(score)):
            outer[i, j, k] += score[j] * score[k]


@allocating
def _empty_course(count: int) -> Course:
    return Course(
        np.empty((count, 2)), np.empty((count, 2)), np.empty((count, 2, 2)),
        np.zeros((count, 2, 2, _VALUING)), np.empty((count, 2)), np.empty(count),
        np.empty((count, _ALL)),
    )  # fmt: skip


@compiled
def _follow(
    experience: Experience,
    common: float,
    run: int,
    params: Floats,
    offset: int,
    q: Floats,
    out: Course,
) -> None:
    """Row 0 of `params` and `out` is that of trial `offset`.

    The rows of `q` are the two model-free values and the four of the second stage. Its columns
    are the value, and then its derivatives in alpha1, alpha2 and lam.
    """
    for i in range(q.shape[0]):
        for k in range(q.shape[1]):
            q[i, k] = 0.0
    last = -1
    for row in range(experience.first[run], experience.first[run + 1]):
        t, state = row - offset, experience.state[row]
        first, second = experience.choice1[row], experience.choice2[row]
        _value(experience, common, row, params, t, last, q, out)
        _choose(first, second, params, t, out)
        _learn(first, 2 + 2 * state + second, experience.reward[row], params, t, q, out)
        last = first


@inlined
def _value(
    experience: Experience,
    common: float,
    row: int,
    params: Floats,
    t: int,
    last: int,
    q: Floats,
    out: Course,
) -> None:
    w, v, p = params[t, W], params[t, V], params[t, P]
    # At a rate of 0 or 1 values tie, and the better is the one that would lead further inside.
    inwards = 1e-12 * (0.5 - params[t, ALPHA2])
    best0 = 2 + (q[3, 0] - q[2, 0] + inwards * (q[3, 1 + ALPHA2] - q[2, 1 + ALPHA2]) > 0)
    best1 = 4 + (q[5, 0] - q[4, 0] + inwards * (q[5, 1 + ALPHA2] - q[4, 1 + ALPHA2]) > 0)
    for a in range(2):
        usual, rare = (best0, best1) if a == 0 else (best1, best0)
        chance = common + v * experience.color[row, a]
        based = _planned_value(chance, q[usual, 0], q[rare, 0])
        out.free[t, a], out.based[t, a] = q[a, 0], based
        out.values[t, 0, a] = _first_value(q[a, 0], based, a == last, w, p)
        for k in range(_LEARNING):
            slope = _planned_value(chance, q[usual, 1 + k], q[rare, 1 + k])
            out.slopes[t, 0, a, k] = _first_value(q[a, 1 + k], slope, 0.0, w, 0.0)
        out.slopes[t, 0, a, W] = based - q[a, 0]
        out.slopes[t, 0, a, V] = w * experience.color[row, a] * (q[usual, 0] - q[rare, 0])
        out.slopes[t, 0, a, P] = a == last
        offered = 2 + 2 * experience.state[row] + a
        out.values[t, 1, a], out.slopes[t, 1, a, ALPHA2] = q[offered, 0], q[offered, 1 + ALPHA2]


@inlined
def _choose(first: int, second: int, params: Floats, t: int, out: Course) -> None:
    for k in range(_VALUING):
        out.scores[t, k] = 0.0
    total, odds = 0.0, 1.0
    for stage in range(2):
        a, beta = second if stage else first, params[t, BETA1 + stage]
        lead = out.values[t, stage, a] - out.values[t, stage, 1 - a]
        small = math.exp(-abs(beta * lead))
        total, odds = total + min(beta * lead, 0.0), odds * (1 + small)
        surprise = (small if beta * lead > 0 else 1.0) / (1 + small)
        out.scores[t, BETA1 + stage] = surprise * lead
        for k in range(_VALUING):
            change = out.slopes[t, stage, a, k] - out.slopes[t, stage, 1 - a, k]
            out.scores[t, k] += surprise * beta * change
    out.loglik[t] = total - math.log(odds)


@inlined
def _learn(
    first: int, second: int, reward: float, params: Floats, t: int, q: Floats, out: Course
) -> None:
    alpha1, alpha2, lam = params[t, ALPHA1], params[t, ALPHA2], params[t, LAM]
    error1, error2 = q[second, 0] - q[first, 0], reward - q[second, 0]
    out.errors[t, 0], out.errors[t, 1] = error1, error2
    for k in range(1 + _LEARNING):  # the changes are linear in the errors, as are their slopes
        target = reward if k == 0 else 0.0
        steps = _changes(q[second, k] - q[first, k], target - q[second, k], alpha1, alpha2, lam)
        q[first, k] += steps[0]
        q[second, k] += steps[1]
    q[first, 1 + ALPHA1] += error1 + lam * error2
    q[first, 1 + LAM] += alpha1 * error2
    q[second, 1 + ALPHA2] += error2
