"""Maximises sums of log densities within limits, using each trial's own gradient.

The trials' outer products are nearly the curvature, from the first step on. General-purpose
optimisers see only the sum, and must learn it; their line searches also stall at the tiny jumps
where a three-option trial changes lattice. Many climbs, such as every start of every person, go
in step as the rows of arrays, so that each costs Python next to nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Booleans, Floats, Integers

_LONGEST_STEP = 0.4  # in the search's scales
_MOST_STEPS = 150
_MOST_TRIES = 12  # of one line search
_SECANTS = 4
_FLATTEST = 1e-6  # the least curvature
_CLIFF = 10  # a slope at a limit, in those at which the step began


class Points(NamedTuple):
    """One row per climb."""

    position: Floats
    height: Floats  # -inf where it cannot be computed
    gradient: Floats
    outer: Floats  # the sum of the outer products of the trials' gradients

    def at(self, rows: Integers | Booleans) -> "Points":
        return Points(*(part[rows] for part in self))

    def put(self, rows: Integers, others: "Points") -> None:
        for part, other in zip(self, others, strict=True):
            part[rows] = other


Evaluate = Callable[[Integers, Floats], Points]  # of each position's group, and the positions


def maximise(
    evaluate: Evaluate,
    group: Integers,
    start: Points,
    low: Floats,
    high: Floats,
    jump: float,
    tolerance: float,
) -> Points:
    """Climb until a Newton step would gain less than about `tolerance`, or no step helps.

    `jump` is the most by which a discontinuity of the numerical method can move a sum.
    """
    points = start.at(np.arange(len(group)))
    count, size = points.position.shape
    secants = np.zeros((count, _SECANTS, 2, size))  # steps and changes of gradient, oldest first
    nearly_there = np.zeros(count, int)
    rows = np.flatnonzero(np.isfinite(points.height))
    for _ in range(_MOST_STEPS):
        here = points.at(rows)
        step = _newton_step(_curvature(here.outer, secants[rows]), here, low[rows], high[rows])
        gain = np.vecdot(here.gradient, step)
        nearly_there[rows] += gain < 1e-4
        going = (gain >= tolerance) & (nearly_there[rows] <= 8)
        rows, here = rows[going], here.at(going)
        there, moved = _line_search(
            evaluate, group[rows], here, step[going], low[rows], high[rows], jump
        )
        points.put(rows, there)
        may_forget = secants[rows].any(axis=(1, 2, 3))
        latest = np.stack([there.position - here.position, here.gradient - there.gradient], 1)
        secants[rows] = np.concatenate([secants[rows, 1:], latest[:, None]], axis=1)
        secants[rows[~moved]] = 0
        rows = rows[moved | may_forget]
        if not len(rows):
            break
    return points


def pressed(position: Floats, direction: Floats, low: Floats, high: Floats) -> Booleans:
    """Which coordinates are at a limit that `direction` would cross."""
    return ((position <= low) & (direction <= 0)) | ((position >= high) & (direction >= 0))


def _curvature(outer: Floats, secants: Floats) -> Floats:
    """The outer products of the scores, corrected by BFGS updates along the latest steps."""
    curvature = outer + _FLATTEST * np.eye(outer.shape[1])
    for step, change in secants.transpose(1, 2, 0, 3):
        predicted = np.matvec(curvature, step)
        found, expected = np.vecdot(step, change), np.vecdot(step, predicted)
        sound = (found > 1e-3 * expected) & (expected > 0)
        for vector, size in ((change, found), (predicted, -expected)):
            weighted = vector / np.where(sound, size, np.inf)[:, None]
            curvature += weighted[:, :, None] * vector[:, None, :]
    return curvature


def _newton_step(curvature: Floats, points: Points, low: Floats, high: Floats) -> Floats:
    held = pressed(points.position, points.gradient, low, high)
    # The updates can cancel a diagonal entry altogether, but not the floor under them.
    size = np.sqrt(np.maximum(np.abs(curvature.diagonal(0, 1, 2)), _FLATTEST))
    step, rows = np.zeros(held.shape), np.arange(len(held))
    while len(rows):
        weight = ~held[rows] / size[rows]
        scaled = curvature[rows] * weight[:, :, None] * weight[:, None, :]
        scaled += 1e-12 * np.eye(held.shape[1])
        slope = points.gradient[rows] * weight
        step[rows] = np.linalg.solve(scaled, slope[:, :, None])[:, :, 0] * weight
        blocked = pressed(points.position[rows], step[rows], low[rows], high[rows]) & ~held[rows]
        held[rows] |= blocked
        rows = rows[blocked.any(axis=1)]
    return step


def _line_search(
    evaluate: Evaluate,
    group: Integers,
    here: Points,
    step: Floats,
    low: Floats,
    high: Floats,
    jump: float,
) -> tuple[Points, Booleans]:
    """Where each climb ends up, and whether it has moved."""
    limit = np.where(step > 0, high, low)
    room = np.divide(limit - here.position, step, out=np.full(step.shape, np.inf), where=step != 0)
    length = np.minimum(_LONGEST_STEP / np.abs(step).max(axis=1), room.min(axis=1)).clip(max=1)
    slope, rows = np.vecdot(here.gradient, step), np.arange(len(group))
    there, moved = here.at(rows), np.zeros(len(group), bool)
    for _ in range(_MOST_TRIES):
        if not len(rows):
            break
        stride = length[rows, None]
        inside = here.position[rows] + stride * step[rows]
        at_limit = room[rows] <= stride
        trial = evaluate(group[rows], np.where(at_limit, limit[rows], inside))
        onward = np.vecdot(trial.gradient, step[rows])
        rise, promised = trial.height - here.height[rows], length[rows] * slope[rows]
        # Close to the top, the slope is a better guide than the rise.
        level = (promised < jump) & (rise > -jump) & (onward > -0.8 * slope[rows])
        # From lapse = 0, with a trial that only a lapse explains, the way back takes many steps.
        cliff = at_limit.any(axis=1) & (onward < -_CLIFF * slope[rows])
        good = ((rise > 0.05 * promised) | level) & ~cliff
        there.put(rows[good], trial.at(good))
        moved[rows[good]] = True
        rows, rise, promised = rows[~good], rise[~good], promised[~good]
        length[rows] *= np.clip(0.5 * promised / (promised - rise + 1e-300), 0.2, 0.6)
    return there, moved
