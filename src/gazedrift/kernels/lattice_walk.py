"""One three-option trial on its planned lattices: the density, and then its gradient.

The density is carried backwards from the decision to the Gaussian at the start. The gradient
carries probability forwards again. Since drift is only a tilt, the derivative in a fixation's
drift is the distance that paths travel in it, so states are needed only where stretches meet.
"""

import math
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels import lanes, lattice
from gazedrift.kernels.compilation import allocating, compiled, inlined
from gazedrift.kernels.lanes import WIDTH, load, store
from gazedrift.kernels.lattice import Grid, Moves
from gazedrift.kernels.lattice_plan import Stretch, squared_distance, step_variance


class Trace(NamedTuple):
    """What the gradient needs of one stretch of the backward pass."""

    late: Floats
    early: Floats
    edges: Floats  # [step, side, depth]: the last rows, before each step


class Gaussian(NamedTuple):
    a: float
    b: float
    variance: float


@compiled
def fixation_moves(velocity: Floats, f: int, n: int) -> Moves:
    tilt_a, tilt_b = decorrelate(velocity[f, 0], velocity[f, 1])
    return lattice.tilted_moves(tilt_a / n, tilt_b / n)


@compiled
def decorrelate(a: float, b: float) -> tuple[float, float]:
    """Multiply by the inverse of the leads' correlation matrix."""
    return (4 * a - 2 * b) / 3, (4 * b - 2 * a) / 3


@compiled
def step_fraction(steps: float, index: int) -> float:
    """The length of step `index`, counted backwards, when `steps` is not whole.

    Two steps share the odd part, in lengths that make their errors cancel to second order.
    """
    if steps < 1:
        return steps
    if index > 1:
        return 1.0
    odd = steps % 1 + 1
    longer = (odd + math.sqrt(odd * (2 - odd))) / 2
    return longer if index == 1 else odd - longer


@allocating
def backwards(
    stretches: list[Stretch], velocity: Floats, gaussian: Gaussian, gradient: bool
) -> tuple[float, list[Trace], Floats]:
    """Return the log density per unit of variance, the traces, and the Gaussian at the nodes."""
    last = stretches[0]
    grid, f = last.grid, last.fixation
    state = np.zeros(lattice.size(grid))
    lattice.exits(grid, fixation_moves(velocity, f, grid.n), state)
    tick = step_variance(grid.n)
    log_density = -math.log(tick) - tick * squared_distance(velocity[f, 0], velocity[f, 1]) / 2
    traces = []
    for f, steps, _, earlier in stretches:
        late = np.zeros(lattice.size(earlier))
        lattice.transfer(grid, state, earlier, late, False)
        log_density += math.log(normalise(late))
        grid, moves = earlier, fixation_moves(velocity, f, earlier.n)
        count = int(steps) + 1
        edges = np.empty((count if gradient else 0, 2, min(grid.depth, 2 * grid.n) + 2 * WIDTH))
        states = np.zeros((2, len(late)))
        _step_backwards(grid, moves, steps, late, states, edges)
        state = states[(count - 1) % 2]
        energy = squared_distance(velocity[f, 0], velocity[f, 1]) / 2
        log_density -= energy * steps * step_variance(grid.n)
        traces.append(Trace(late, state, edges))
    weights, log_scale = _sample(gaussian, grid)
    return log_density + log_scale + math.log(lattice.inner(grid, weights, state)), traces, weights


@compiled
def _step_backwards(
    grid: Grid, moves: Moves, steps: float, state: Floats, states: Floats, edges: Floats
) -> None:
    for index in range(int(steps) + 1):
        if len(edges):
            _save_edges(grid, state, edges, index)
        fraction = step_fraction(steps, index)
        lattice.clamp(grid, state, 0, 1.0)
        lattice.step(grid, moves, 1 - fraction, fraction, state, states[index % 2])
        state = states[index % 2]


@allocating
def forwards(
    stretches: list[Stretch],
    velocity: Floats,
    traces: list[Trace],
    weights: Floats,
    by_velocity: Floats,
    by_variance: Floats,
) -> None:
    """Add each stretch's part of the gradient of the log density."""
    state, grid = weights.copy(), stretches[-1].grid
    for s in range(len(stretches) - 1, -1, -1):
        (f, steps, elastic, later), (late, early, edges) = stretches[s], traces[s]
        arriving = np.zeros(len(late))
        lattice.transfer(later, arriving, grid, state, True)
        normalise(arriving)
        state, spare, grid = arriving, np.zeros(len(late)), later
        moves, tick = fixation_moves(velocity, f, grid.n), step_variance(grid.n)
        mass, from_a, from_b = lattice.leads(grid, state, early)

        change = np.zeros(len(late))
        lattice.clamp(grid, late, 0, 1.0)
        lattice.step(grid, moves, -1.0, 1.0, late, change)
        by_steps, lost_a, lost_b = 0.0, 0.0, 0.0
        for index in range(int(steps), -1, -1):
            fraction = step_fraction(steps, index)
            if index <= 1:
                # The derivative of the two odd steps, from the states before and between them
                share = 1.0 if steps < 1 else (steps % 1 + 0.5) / step_fraction(steps, 1)
                by_steps += (1 - share if index else share) * lattice.inner(grid, state, change)
            lost_a += fraction * _clamped(
                grid, -grid.left, state, edges, index, moves.a_up, moves.b_down
            )
            lost_b += fraction * _clamped(
                grid, grid.right, state, edges, index, moves.b_up, moves.a_down
            )
            lattice.clamp(grid, state, 1, moves.b_up / moves.a_up)
            lattice.step(grid, lattice.reversed_moves(moves), 1 - fraction, fraction, state, spare)
            state, spare = spare, state

        _, to_a, to_b = lattice.leads(grid, state, late)
        a, b = to_a - from_a + lost_a / mass, to_b - from_b + lost_b / mass
        add_travel(velocity, f, a / grid.n, b / grid.n, steps * tick, by_velocity)
        if elastic:
            energy = squared_distance(velocity[f, 0], velocity[f, 1]) / 2
            by_variance[f] += by_steps / mass / tick - energy
    _add_exit(velocity, stretches[0].fixation, grid, state, by_velocity)


@compiled
def add_travel(
    velocity: Floats, f: int, a: float, b: float, variance: float, by_velocity: Floats
) -> None:
    """Paths that travel further than the drift would carry them pull the drift up."""
    pull_a, pull_b = decorrelate(a - velocity[f, 0] * variance, b - velocity[f, 1] * variance)
    by_velocity[f, 0] += pull_a
    by_velocity[f, 1] += pull_b


@allocating
def _add_exit(velocity: Floats, f: int, grid: Grid, state: Floats, by_velocity: Floats) -> None:
    moves, exits = fixation_moves(velocity, f, grid.n), np.zeros(len(state))
    lattice.exits(grid, moves, exits)
    a, b = 0.0, 0.0
    for row in range(-grid.left, grid.right + 1):
        waiting = state[lattice.wall(grid, row) + 1]
        a += waiting * (moves.both_up + (moves.a_up if row > 0 else 0.0))
        b += waiting * (moves.both_up + (moves.b_up if row < 0 else 0.0))
    scale = lattice.inner(grid, state, exits) * grid.n
    add_travel(velocity, f, a / scale, b / scale, step_variance(grid.n), by_velocity)


@inlined
def _save_edges(grid: Grid, state: Floats, edges: Floats, index: int) -> None:
    for side, row in enumerate((-grid.left, grid.right)):
        first, kept = lattice.wall(grid, row) + 1, (2 * index + side) * edges.shape[2]
        for depth in range(0, lattice.length(grid, row) + WIDTH, WIDTH):
            store(edges, kept + depth, load(state, first + depth))


@inlined
def _clamped(
    grid: Grid, row: int, state: Floats, edges: Floats, index: int, level: float, deeper: float
) -> float:
    """The weight of paths that a last row holds back in one step, and whose travel goes unseen."""
    first, kept = lattice.wall(grid, row) + 1, (2 * index + (row > 0)) * edges.shape[2]
    weight = lanes.spread(0.0)
    for depth in range(0, lattice.length(grid, row), WIDTH):
        onward = level * load(edges, kept + depth) + deeper * load(edges, kept + depth + 1)
        weight += load(state, first + depth) * onward
    return float(lanes.total(weight))


@compiled
def normalise(state: Floats) -> float:
    weight = lanes.spread(0.0)
    for i in range(0, len(state), WIDTH):
        weight += load(state, i)
    scale = lanes.total(weight)
    for i in range(0, len(state), WIDTH):
        store(state, i, load(state, i) * (1 / scale))
    return float(scale)


@compiled
def _offset(gaussian: Gaussian, grid: Grid, row: int, depth: int) -> tuple[float, float]:
    lead = grid.n - depth
    return (lead + max(-row, 0)) / grid.n - gaussian.a, (lead + max(row, 0)) / grid.n - gaussian.b


@allocating
def _sample(gaussian: Gaussian, grid: Grid) -> tuple[Floats, float]:
    """The probability of each node, and the log of a factor that is left out of them all."""
    weights = np.full(lattice.size(grid), np.inf)
    nearest = np.inf
    for row in range(-grid.left, grid.right + 1):
        for depth in range(1, lattice.length(grid, row) + 1):
            distance = squared_distance(*_offset(gaussian, grid, row, depth))
            weights[lattice.wall(grid, row) + depth] = distance
            nearest = min(nearest, distance)
    rate = 0.5 / gaussian.variance
    for i in range(0, len(weights), WIDTH):
        store(weights, i, lanes.exp((nearest - load(weights, i)) * rate))
    return weights, -nearest * rate - math.log(np.pi * math.sqrt(3) * gaussian.variance * grid.n**2)


@compiled
def gaussian_gradient(gaussian: Gaussian, grid: Grid, weights: Floats, onward: Floats) -> Gaussian:
    """The derivatives of the log density in the Gaussian's mean and variance."""
    mass, a, b, distance = 0.0, 0.0, 0.0, 0.0
    for row in range(-grid.left, grid.right + 1):
        for depth in range(1, lattice.length(grid, row) + 1):
            i = lattice.wall(grid, row) + depth
            share, offset = weights[i] * onward[i], _offset(gaussian, grid, row, depth)
            mass += share
            a += share * offset[0]
            b += share * offset[1]
            distance += share * squared_distance(*offset)
    variance = gaussian.variance
    by_a, by_b = decorrelate(a / mass / variance, b / mass / variance)
    return Gaussian(by_a, by_b, (distance / mass / (2 * variance) - 1) / variance)
