"""The lattice inside the triangle of the best-versus-average rule, and one step of time on it.

The state is (a, b): how far the chosen option leads the mean of the other two, and how far the
first rival trails the mean of its other two. The choice is made at a = 1, and the rivals win
at b = -1 and at b - a = 1. The noises of a and b correlate by 1/2, as do the leads of
`lattice`, so its moves and its step serve here too. Each wall is a mirror line of the lattice,
so the walls and their corners add no error of their own.

A node is stored by its depth, n (1 - a), and its column, n (1 + b).
"""

import math
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels import lanes
from gazedrift.kernels.compilation import allocating, compiled, inlined
from gazedrift.kernels.lanes import WIDTH, Lanes, if_less, load, spread, store
from gazedrift.kernels.lattice import Moves
from gazedrift.kernels.lattice_walk import Gaussian


class Window(NamedTuple):
    """The part of the triangle that is kept. Paths that leave it are lost."""

    n: int
    depth: int
    first: int  # column
    columns: int


@inlined
def _start(window: Window, depth: int) -> int:
    """The index of the first column at a depth. Zeros surround each row."""
    return depth * ((window.columns // WIDTH + 1) * WIDTH) + WIDTH


@inlined
def _length(window: Window, depth: int) -> int:
    return min(window.columns, 3 * window.n - depth - window.first)


@allocating
def zeros(window: Window) -> Floats:
    return np.zeros(_start(window, window.depth + 2) + WIDTH)


@compiled
def step(
    window: Window, moves: Moves, keep: float, move: float, source: Floats, target: Floats
) -> None:
    """Set target = keep * source + move * (the weighted sum of source over each node's moves)."""
    stay, up, down = keep + move * moves.stay, move * moves.both_up, move * moves.both_down
    a_up, a_down = move * moves.a_up, move * moves.a_down
    b_up, b_down = move * moves.b_up, move * moves.b_down
    stride = _start(window, 1) - _start(window, 0)
    for column in range(0, window.columns, WIDTH):
        i, columns = _start(window, 1) + column, lanes.indices() + column
        for depth in range(1, min(window.depth + 1, 3 * window.n - window.first - column)):
            total = stay * load(source, i) + b_up * load(source, i + 1)
            total += b_down * load(source, i - 1)
            total += a_up * load(source, i - stride) + up * load(source, i - stride + 1)
            total += a_down * load(source, i + stride) + down * load(source, i + stride - 1)
            store(target, i, if_less(columns, _length(window, depth), total, 0.0))
            i += stride


@allocating
def exits(window: Window, moves: Moves) -> Floats:
    """Each node's weight of choosing in one step."""
    state = zeros(window)
    for column in range(_length(window, 1)):
        state[_start(window, 1) + column] = moves.a_up + moves.both_up
    return state


@compiled
def transfer(
    later: Window, values: Floats, earlier: Window, others: Floats, forwards: bool
) -> None:
    """Sample `values` at the nodes of an earlier window, which may be coarser, into `others`.

    `forwards` is the transpose, into `values` that are zero.
    """
    ratio = later.n // earlier.n
    shift = ratio * earlier.first - later.first
    for depth in range(1, min(earlier.depth, later.depth // ratio) + 1):
        fine, coarse = _start(later, ratio * depth) + shift, _start(earlier, depth)
        end = min(_length(earlier, depth), -((shift - later.columns) // ratio))
        for column in range(max(-(shift // ratio), 0), end):
            if forwards:
                values[fine + ratio * column] = others[coarse + column]
            else:
                others[coarse + column] = values[fine + ratio * column]


@inlined
def _offsets(
    window: Window, centre: Gaussian, depth: int, column: int
) -> tuple[float, Lanes, Lanes]:
    """How far WIDTH nodes lie from a Gaussian's mean: in a, in b, and as a squared distance."""
    spacing = 1 / window.n
    a = 1 - depth * spacing - centre.a
    b = (lanes.indices() + (window.first + column)) * spacing - (1 + centre.b)
    return a, b, 4 / 3 * (a * a - a * b + b * b)


@allocating
def sample(window: Window, gaussian: Gaussian) -> tuple[Floats, float]:
    """The probability of each node, and the log of a factor that is left out of them all."""
    weights, nearest = zeros(window), spread(np.inf)
    weights[:] = np.inf
    for depth in range(1, window.depth + 1):
        length = _length(window, depth)
        for column in range(0, length, WIDTH):
            distance = _offsets(window, gaussian, depth, column)[2]
            distance = if_less(lanes.indices() + column, length, distance, np.inf)
            store(weights, _start(window, depth) + column, distance)
            nearest = if_less(distance, nearest, distance, nearest)
    least, rate = -lanes.largest(0.0 - nearest), 0.5 / gaussian.variance
    for i in range(0, len(weights), WIDTH):
        store(weights, i, lanes.exp((least - load(weights, i)) * rate))
    return weights, -least * rate - math.log(np.pi * math.sqrt(3) * gaussian.variance * window.n**2)


@compiled
def moments(
    window: Window, centre: Gaussian, arriving: Floats, onward: Floats
) -> tuple[float, float, float]:
    """The means of the three `_offsets` under the product of two states."""
    mass, a, b, distance = spread(0.0), spread(0.0), spread(0.0), spread(0.0)
    for depth in range(1, window.depth + 1):
        for column in range(0, _length(window, depth), WIDTH):
            i, offsets = _start(window, depth) + column, _offsets(window, centre, depth, column)
            share = load(arriving, i) * load(onward, i)
            mass += share
            a += share * offsets[0]
            b += share * offsets[1]
            distance += share * offsets[2]
    weight = lanes.total(mass)
    return lanes.total(a) / weight, lanes.total(b) / weight, lanes.total(distance) / weight


@compiled
def inner(first: Floats, second: Floats) -> float:
    result = spread(0.0)
    for i in range(0, len(first), WIDTH):
        result += load(first, i) * load(second, i)
    return float(lanes.total(result))
