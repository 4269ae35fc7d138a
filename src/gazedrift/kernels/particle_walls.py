"""How near particles are to the walls, how they are kept off them, and who gets past anyway.

Arrays hold one row per option, and a particle in each lane. Functions that end in `_back` run
their namesakes backwards: they take derivatives in the outputs, and add those in the inputs.
"""

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels import lanes
from gazedrift.kernels.compilation import inlined
from gazedrift.kernels.lanes import Lanes, if_less, load, spread, store
from gazedrift.kernels.particle_schedule import Walls

_THIN = 0.03  # in standard deviations of a step


@inlined
def add(array: Floats, index: int, value: Lanes) -> None:
    store(array, index, load(array, index) + value)


@inlined
def clear(array: Floats) -> None:
    for j in range(len(array)):
        store(array, j, spread(0.0))


@inlined
def above(value: Lanes, least: float) -> Lanes:
    return if_less(value, least, least, value)


@inlined
def _if_is(index: Lanes, j: int, then: Lanes, otherwise: Lanes) -> Lanes:
    return if_less(lanes.absolute(index - j), 0.5, then, otherwise)


@inlined
def summed(array: Floats) -> Lanes:
    total = spread(0.0)
    for j in range(len(array)):
        total += load(array, j)
    return total


@inlined
def less_leads(walls: Walls, source: Floats, target: Floats) -> None:
    """Take each option's lead in `source` off `target`, for flat walls. It is its own transpose."""
    others = walls.others * summed(source)
    for j in range(len(source)):
        add(target, j, others - walls.own * load(source, j))


@inlined
def flat_gaps(walls: Walls, position: Floats, bound: float, gaps: Floats) -> None:
    for j in range(len(gaps)):
        store(gaps, j, spread(bound))
    less_leads(walls, position, gaps)


@inlined
def leader_of(position: Floats) -> Lanes:
    best, leader = load(position, 0), spread(0.0)
    for j in range(1, len(position)):
        value = load(position, j)
        best, leader = if_less(best, value, value, best), if_less(best, value, j, leader)
    return leader


@inlined
def cone_lead(position: Floats, option: Lanes, soft: float, normal: Floats) -> tuple[Lanes, Lanes]:
    """An option's lead over the soft maximum of the others, and the squared length of `normal`.

    That is the lead's gradient: 1 for the option, and minus its weight for each rival.
    """
    own, best = spread(0.0), spread(-np.inf)
    for j in range(len(position)):
        own = _if_is(option, j, load(position, j), own)
        value = _if_is(option, j, -np.inf, load(position, j))
        best = if_less(best, value, value, best)

    total, squares, sharpness = spread(0.0), spread(0.0), 1 / soft
    for j in range(len(position)):
        logit = above((load(position, j) - best) * sharpness, -60.0)  # or squares go subnormal
        weight = _if_is(option, j, 0.0, lanes.exp(logit))
        store(normal, j, weight)
        total, squares = total + weight, squares + weight * weight
    scale = -1 / total
    for j in range(len(position)):
        store(normal, j, _if_is(option, j, 1.0, load(normal, j) * scale))
    return own - best - soft * lanes.log_positive(total), 1 + squares * scale * scale


@inlined
def cone_lead_back(
    position: Floats,
    soft: float,
    normal: Floats,
    lead: Lanes,
    by_lead: Lanes,
    by_length: Lanes,
    by_normal: Floats,
    by_position: Floats,
) -> Lanes:
    """Returns the derivative in `soft`. `by_normal` is used up."""
    sharpness, mean = 1 / soft, spread(0.0)
    for j in range(len(position)):
        weight = above(0 - load(normal, j), 0.0)
        store(by_normal, j, weight * (2 * weight * by_length - load(by_normal, j)))
        mean += load(by_normal, j)
    by_soft = by_lead * lead
    for j in range(len(position)):
        weight = above(0 - load(normal, j), 0.0)
        slope = by_lead * load(normal, j) + (load(by_normal, j) - weight * mean) * sharpness
        add(by_position, j, slope)
        by_soft -= slope * load(position, j)
    return by_soft * sharpness


@inlined
def push(gap: Lanes, variance: Lanes, fade: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """How far a step moves off a wall, given that it does not cross; and its three derivatives.

    That is nearly the mean step of a Bessel process. It fades where the wall is out of reach.
    """
    inside = above(gap, 0.0)
    root, left = lanes.sqrt(inside * inside + 2 * variance), above(1 - fade * inside, 0.0)
    base, cube, inverse = root - gap, left * left * left, 1 / root
    by_left = 3 * base * left * left
    by_gap = (inside * inverse - 1) * cube - if_less(0.0, gap, by_left * fade, 0.0)
    return base * cube, by_gap, cube * inverse, 0 - by_left * inside


@inlined
def positive(gap: Lanes) -> tuple[Lanes, Lanes]:
    """The gap, bent to stay above 0 so that no weight vanishes; and the slope of its log."""
    slope = 1 / if_less(_THIN, gap, gap, _THIN + 0.25 * (_THIN - gap))
    square = slope * slope * _THIN**2
    return if_less(_THIN, gap, gap, _THIN * square * square), slope


@inlined
def survival(before: Lanes, after: Lanes, scale: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """That a bridge between these gaps stays off the wall; and the slopes of its log in them.

    `scale` is 1 over the standard deviation of the step.
    """
    (first, by_first), (second, by_second) = positive(before * scale), positive(after * scale)
    exponent = 2 * first * second
    crossing = if_less(exponent, 60.0, lanes.exp(0 - exponent), 0.0)
    chance = if_less(exponent, 1e-5, exponent * (1 - 0.5 * exponent), 1 - crossing)
    slope = crossing * exponent * scale / chance
    return chance, slope * by_first, slope * by_second
