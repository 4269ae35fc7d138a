"""Moves the evidence at one drift, in continuous time, until an option wins or the time is up.

A Gaussian step of any length is exact. The leading option can win only by crossing a flat wall,
which a falling bound moves at a steady pace. A Brownian bridge tells whether and when that happened
within a step. The wall is that of the nearest rival or, for a soft maximum, the lead's tangent. The
true lead may so be short of the bound at the wall, and the walk then goes on from that moment.
Steps are short enough that no option but the leader could win in one, to five standard deviations.

Leak and inhibition have exact steps too, but only short ones have a Brownian bridge.
"""

import math
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels.compilation import compiled, inlined
from gazedrift.kernels.paths import ABSOLUTE, AVERAGE, NEXT

EVIDENCE, BEFORE, DRIFT, SCRATCH = STATE = tuple(range(4))  # the rows of a state
_MARGIN = 5.0
_MOST_DECAY = 0.05  # in one step; the bridge's error is of the order of its square


class Walk(NamedTuple):
    """What holds throughout a trial."""

    size: int  # how many options are on offer
    against: int
    sigma: float
    collapse: float
    softness: float
    leak: float
    inhibition: float


@inlined
def accumulate(
    rng: np.random.Generator, state: Floats, walk: Walk, start: float, planned: float
) -> tuple[float, int]:
    """Run for up to `planned` ms from a bound of `start`. Returns the time, and a winner or -1."""
    if walk.against == NEXT and walk.collapse == 0 and walk.softness == 0:
        # The papers' model gets a copy in which the compiler has removed all else.
        return _run(rng, state, Walk(walk.size, NEXT, walk.sigma, 0.0, 0.0, 0.0, 0.0), 1.0, planned)
    return _run(rng, state, walk, start, planned)


@inlined
def _run(
    rng: np.random.Generator, state: Floats, walk: Walk, start: float, planned: float
) -> tuple[float, int]:
    size, against, soft = walk.size, walk.against, walk.softness > 0
    noise = walk.sigma / math.sqrt(2)
    rival_weight = 1 / (size - 1) if against == AVERAGE else 1.0 * (against == NEXT)
    variance = noise**2 * (1 + rival_weight)  # of a lead, at most
    spread, time = _MARGIN * math.sqrt(variance), 0.0
    speed = _fastest_lead(state, DRIFT, walk)
    decay = walk.leak + (size - 1) * walk.inhibition  # no mode is faster than that of the mean
    while True:
        leader, second = _top_two(state, size)
        bound = start - walk.collapse * time
        if soft:
            safe = bound - _soft_lead(state, walk, second, leader)
            gap = bound - _soft_lead(state, walk, leader, second)
        else:
            safe = bound - _flat_lead(state, walk, second, leader)
            gap = bound - _flat_lead(state, walk, leader, second)
        if gap < 1e-12:
            return time, leader
        if time >= planned:
            return planned, -1

        wall, longest, safe = bound, planned - time, max(safe, 1e-6)
        if soft:
            wall, rival_weight = gap + _tangent(state, size), _squared_slope(state, size) - 1
            variance = noise**2 * (1 + rival_weight)
        if decay > 0:
            _velocities(state, walk)
            speed, longest = _fastest_lead(state, SCRATCH, walk), min(longest, _MOST_DECAY / decay)
        root = 2 * safe / (spread + math.sqrt(spread**2 + 4 * speed * safe))
        step = min(root * root, longest)
        deviation = noise * math.sqrt(step)
        if decay > 0:
            _leaky_step(rng, state, walk, step, deviation)
        else:
            for i in range(size):
                state[BEFORE, i] = state[EVIDENCE, i]
                state[EVIDENCE, i] += state[DRIFT, i] * step + deviation * rng.standard_normal()
        gap_after = wall - walk.collapse * step - _towards_wall(state, walk, leader, second)
        barrier = 2 * gap * gap_after / (variance * step)
        if barrier > 30 or (barrier > 0 and barrier > rng.standard_exponential()):
            time = planned if step == planned - time else time + step
            continue

        odds = _inverse_gaussian(rng, gap / max(abs(gap_after), 1e-12), gap**2 / (variance * step))
        share = odds / (1 + odds)
        deviation *= math.sqrt(share * (1 - share))
        for i in range(size):
            state[EVIDENCE, i] += (1 - share) * (state[BEFORE, i] - state[EVIDENCE, i])
            state[EVIDENCE, i] += deviation * rng.standard_normal()
        # Along the wall the evidence follows a free bridge. Across it, it is exactly on it.
        wall -= walk.collapse * share * step
        shift = (wall - _towards_wall(state, walk, leader, second)) / (1 + rival_weight)
        for i in range(size):
            if soft:
                state[EVIDENCE, i] += shift * state[SCRATCH, i]
            elif i == leader:
                state[EVIDENCE, i] += shift
            elif against == AVERAGE or i == second:
                state[EVIDENCE, i] -= shift * rival_weight
        time += share * step


@compiled
def lead_over_best(state: Floats, size: int, option: int) -> float:
    leader, second = _top_two(state, size)
    return state[EVIDENCE, option] - state[EVIDENCE, second if option == leader else leader]


@inlined
def _inverse_gaussian(rng: np.random.Generator, mean: float, shape: float) -> float:
    """Michael, Schucany & Haas's method, in a form that does not cancel when `mean` is huge."""
    half = mean * rng.standard_normal() ** 2 / (2 * shape)
    ratio = 1 + half + math.sqrt(half * (2 + half))
    return mean / ratio if rng.random() * (1 + ratio) < ratio else mean * ratio


@inlined
def _top_two(state: Floats, size: int) -> tuple[int, int]:
    leader = int(state[EVIDENCE, 1] > state[EVIDENCE, 0])
    second = 1 - leader
    for i in range(2, size):
        if state[EVIDENCE, i] > state[EVIDENCE, leader]:
            leader, second = i, leader
        elif state[EVIDENCE, i] > state[EVIDENCE, second]:
            second = i
    return leader, second


@inlined
def _fastest_lead(state: Floats, row: int, walk: Walk) -> float:
    """The most by which drift alone could bring any option nearer to the bound in a ms."""
    fastest, slowest = -np.inf, np.inf
    for i in range(walk.size):
        fastest, slowest = max(fastest, state[row, i]), min(slowest, state[row, i])
    return (max(fastest, 0.0) if walk.against == ABSOLUTE else fastest - slowest) + walk.collapse


@inlined
def _towards_wall(state: Floats, walk: Walk, leader: int, second: int) -> float:
    if walk.softness > 0:
        return _tangent(state, walk.size)
    return _flat_lead(state, walk, leader, second)


@inlined
def _flat_lead(state: Floats, walk: Walk, option: int, rival: int) -> float:
    if walk.against == NEXT:
        return state[EVIDENCE, option] - state[EVIDENCE, rival]
    if walk.against == ABSOLUTE:
        return state[EVIDENCE, option]
    total = 0.0
    for i in range(walk.size):
        total += state[EVIDENCE, i]
    return (walk.size * state[EVIDENCE, option] - total) / (walk.size - 1)


@compiled
def _soft_lead(state: Floats, walk: Walk, option: int, best_rival: int) -> float:
    """Leaves the lead's slope in the scratch row."""
    best, total = state[EVIDENCE, best_rival], 0.0
    for i in range(walk.size):
        if i != option:
            state[SCRATCH, i] = math.exp((state[EVIDENCE, i] - best) / walk.softness)
            total += state[SCRATCH, i]
    for i in range(walk.size):
        state[SCRATCH, i] = 1.0 if i == option else -state[SCRATCH, i] / total
    return state[EVIDENCE, option] - best - walk.softness * math.log(total)


@compiled
def _tangent(state: Floats, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += state[SCRATCH, i] * state[EVIDENCE, i]
    return total


@compiled
def _squared_slope(state: Floats, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += state[SCRATCH, i] ** 2
    return total


@compiled
def _velocities(state: Floats, walk: Walk) -> None:
    """Put the drift less leak and inhibition in the scratch row."""
    total = 0.0
    for i in range(walk.size):
        total += state[EVIDENCE, i]
    for i in range(walk.size):
        own = state[EVIDENCE, i]
        state[SCRATCH, i] = state[DRIFT, i] - walk.leak * own - walk.inhibition * (total - own)


@compiled
def _leaky_step(
    rng: np.random.Generator, state: Floats, walk: Walk, step: float, deviation: float
) -> None:
    """The options' mean, and their differences from it, are Ornstein-Uhlenbeck processes."""
    together = (walk.leak + (walk.size - 1) * walk.inhibition) * step
    apart = (walk.leak - walk.inhibition) * step
    time, noise = step * _kept(apart), deviation * math.sqrt(_kept(2 * apart))
    more_time = step * _kept(together) - time
    more_noise = deviation * math.sqrt(_kept(2 * together)) - noise
    shared = 0.0
    for i in range(walk.size):
        draw = rng.standard_normal()
        state[BEFORE, i] = state[EVIDENCE, i]
        state[EVIDENCE, i] += state[SCRATCH, i] * time + draw * noise
        shared += state[SCRATCH, i] * more_time + draw * more_noise
    for i in range(walk.size):
        state[EVIDENCE, i] += shared / walk.size


@inlined
def _kept(decay: float) -> float:
    """The share of a steady input that is left at the end of a step."""
    return -math.expm1(-decay) / decay if decay != 0 else 1.0
