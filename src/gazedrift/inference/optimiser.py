"""Maximises a sum of log densities within limits, using each trial's own gradient.

The trials' outer products are nearly the curvature, from the first step on. General-purpose
optimisers see only the sum, and must learn it; their line searches also stall at the tiny jumps
where a three-option trial changes lattice.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Booleans, Floats

_LONGEST_STEP = 0.4  # in the search's scales
_MOST_STEPS = 150
_JUMP = 0.02  # the most that changes of lattice can move a sum


class Point(NamedTuple):
    position: Floats
    loglik: float  # -inf where it cannot be computed
    scores: Floats  # [trial, parameter]

    @property
    def gradient(self) -> Floats:
        return np.asarray(self.scores.sum(axis=0))


Evaluate = Callable[[Floats], Point]


def maximise(
    evaluate: Evaluate, point: Point, low: Floats, high: Floats, tolerance: float = 1e-8
) -> Point:
    """Climb until a Newton step would gain less than about `tolerance`, or no step helps."""
    secants: deque[tuple[Floats, Floats]] = deque(maxlen=4)
    nearly_there = 0
    for _ in range(_MOST_STEPS):
        step = _newton_step(_curvature(point, secants), point, low, high)
        gain = float(point.gradient @ step)
        nearly_there += gain < 1e-4
        if gain < tolerance or nearly_there > 8:
            break
        better = _line_search(evaluate, point, step, low, high)
        if better is None and not secants:
            break
        if better is None:
            secants.clear()
        else:
            secants.append((better.position - point.position, point.gradient - better.gradient))
            point = better
    return point


def pressed(position: Floats, direction: Floats, low: Floats, high: Floats) -> Booleans:
    """Which coordinates are at a limit that `direction` would cross."""
    return ((position <= low) & (direction <= 0)) | ((position >= high) & (direction >= 0))


def _curvature(point: Point, secants: deque[tuple[Floats, Floats]]) -> Floats:
    """The outer products of the scores, corrected by BFGS updates along the latest steps."""
    curvature = point.scores.T @ point.scores + 1e-6 * np.eye(len(point.position))
    for step, change in secants:
        predicted = curvature @ step
        if step @ change > 1e-3 * (step @ predicted) > 0:
            curvature += np.outer(change, change) / (step @ change)
            curvature -= np.outer(predicted, predicted) / (step @ predicted)
    return np.asarray(curvature)


def _newton_step(curvature: Floats, point: Point, low: Floats, high: Floats) -> Floats:
    held = pressed(point.position, point.gradient, low, high)
    while True:
        step, free = np.zeros(len(held)), np.flatnonzero(~held)
        size = np.sqrt(np.abs(curvature.diagonal()[free]))
        scaled = curvature[np.ix_(free, free)] / np.outer(size, size)
        step[free] = np.linalg.lstsq(scaled, point.gradient[free] / size, rcond=1e-12)[0] / size
        blocked = pressed(point.position, step, low, high) & ~held
        if not blocked.any():
            return step
        held |= blocked


def _line_search(
    evaluate: Evaluate, point: Point, step: Floats, low: Floats, high: Floats
) -> Point | None:
    moving = step != 0
    limit = np.where(step > 0, high, low)
    room = np.divide(limit - point.position, step, out=np.full(len(step), np.inf), where=moving)
    length = min(1.0, _LONGEST_STEP / np.abs(step).max(), room.min())
    slope = float(point.gradient @ step)
    for _ in range(12):
        trial = evaluate(np.where(room <= length, limit, point.position + length * step))
        rise = trial.loglik - point.loglik
        # Close to the top, the slope is a better guide than the rise.
        level = length * slope < _JUMP and rise > -_JUMP and trial.gradient @ step > -0.8 * slope
        if rise > 0.05 * length * slope or level:
            return trial
        peak = 0.5 * length * slope / (length * slope - rise)
        length *= min(max(peak, 0.2), 0.6)
    return None
