"""The density of a choice among three options that stop by best versus average.

In the coordinates of `triangle_lattice`, the walk is that of best versus next between other
walls. So it goes as `lattice_walk` does: backwards from the decision to a Gaussian, and forwards
again for the gradient.
"""

import math

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels import lattice_trial, triangle_plan
from gazedrift.kernels import triangle_lattice as lattice
from gazedrift.kernels.compilation import allocating, kernel
from gazedrift.kernels.lattice import reversed_moves
from gazedrift.kernels.lattice_plan import Stretch, squared_distance, step_variance, within_limits
from gazedrift.kernels.lattice_walk import (
    Gaussian,
    add_travel,
    decorrelate,
    fixation_moves,
    normalise,
    step_fraction,
)
from gazedrift.kernels.paths import Paths, Process
from gazedrift.kernels.three_options import MOST_NODE_STEPS
from gazedrift.kernels.triangle_lattice import Window

_NOISE = 0.75  # the variance of a lead over a mean, where that over one rival is 1


@kernel("the best-versus-average likelihood")
def log_densities(
    paths: Paths,
    process: Process,
    begin: int,
    end: int,
    result: Floats,
    gradient: Process,
    fineness: float,
) -> None:
    """Write the log densities of paths `begin` to `end`, and `gradient` unless it is empty.

    `fineness` divides the lattice's spacing, and widens its margins. A trial that needs more
    lattice than can be afforded gets NaN, and ends the run.
    """
    wanted = len(gradient.sigma) > 0
    for i in range(begin, end):
        trial = lattice_trial.opened(paths, process, i)
        velocity, variance, by_velocity, by_variance = trial
        if lattice_trial.is_fleeting(trial, fineness):
            found = lattice_trial.fleeting(trial)
        else:
            found = _solve(velocity, variance, fineness, wanted, by_velocity, by_variance)
        if not lattice_trial.closed(paths, process, i, trial, found, result, gradient):
            return


@allocating
def _solve(
    velocity: Floats,
    variance: Floats,
    fineness: float,
    wanted: bool,
    by_velocity: Floats,
    by_variance: Floats,
) -> float:
    """The log density per unit of variance. If `wanted`, its gradient replaces the zeros given."""
    count, total = len(variance), 0.0
    turned, times = np.empty((count, 2)), np.empty(count)
    for f in range(count):
        a, b = velocity[f, 0], velocity[f, 1]
        turned[f, 0], turned[f, 1] = (a + b) / 2 / _NOISE, (a - b / 2) / _NOISE
        # The plan would pass over a fixation lost in rounding, and leave it without a derivative.
        times[f] = _NOISE * max(variance[f], 1e-14 * total)
        total += variance[f]
    log_density = _walk(turned, times, fineness, wanted, by_velocity, by_variance)
    for f in range(count):
        a, b = by_velocity[f, 0] / _NOISE, by_velocity[f, 1] / _NOISE
        by_velocity[f, 0], by_velocity[f, 1] = a / 2 + b, (a - b) / 2
        by_variance[f] *= _NOISE
    return log_density + math.log(_NOISE)


@allocating
def _walk(
    velocity: Floats,
    variance: Floats,
    fineness: float,
    wanted: bool,
    by_velocity: Floats,
    by_variance: Floats,
) -> float:
    """`_solve`, in the triangle's own coordinates. It overwrites `variance`."""
    if not within_limits(velocity, variance):
        return np.nan
    stretches, windows, last_free, part, work = triangle_plan.plan(velocity, variance, fineness)
    if not work < MOST_NODE_STEPS * fineness**4:
        return np.nan

    variance[last_free] = part  # from here on, only the Gaussian's share is needed
    a, b, total = 0.0, 0.0, 0.0
    for f in range(last_free + 1):
        time = variance[f]
        a, b, total = a + velocity[f, 0] * time, b + velocity[f, 1] * time, total + time
    gaussian = Gaussian(a, b, total)
    weights, log_density = lattice.sample(windows[-1], gaussian)
    onward, log_scale, lates = _backwards(stretches, windows, velocity)
    log_density += log_scale + math.log(lattice.inner(weights, onward))
    if wanted:
        a, b, distance = lattice.moments(windows[-1], gaussian, weights, onward)
        by_a, by_b = decorrelate(a / total, b / total)
        by_total = (distance / (2 * total) - 1) / total
        for f in range(last_free + 1):
            by_velocity[f, 0], by_velocity[f, 1] = by_a * variance[f], by_b * variance[f]
            by_variance[f] = by_a * velocity[f, 0] + by_b * velocity[f, 1] + by_total
        _forwards(
            stretches, windows, velocity, lates, weights, gaussian, a, b, by_velocity, by_variance
        )
        # Fixations inside the step that chooses lengthen the one in which that step begins.
        for f in range(stretches[0].fixation + 1, len(variance)):
            by_variance[f] = by_variance[stretches[0].fixation]
    return log_density


@allocating
def _backwards(
    stretches: list[Stretch], windows: list[Window], velocity: Floats
) -> tuple[Floats, float, list[Floats]]:
    """Return the density of the decision from each of the earliest nodes, and its log scale.

    The third result is the same density at the late end of each stretch.
    """
    window, f = windows[0], stretches[0].fixation
    state = lattice.exits(window, fixation_moves(velocity, f, window.n))
    tick = step_variance(window.n)
    log_scale = -math.log(tick) - tick * squared_distance(velocity[f, 0], velocity[f, 1]) / 2
    lates = []
    for s, (f, steps, _, _) in enumerate(stretches):
        late = lattice.zeros(windows[s])
        lattice.transfer(window, state, windows[s], late, False)
        log_scale += math.log(normalise(late))
        lates.append(late)
        window, moves = windows[s], fixation_moves(velocity, f, windows[s].n)
        state, spare = late.copy(), lattice.zeros(window)
        for index in range(int(steps) + 1):
            fraction = step_fraction(steps, index)
            lattice.step(window, moves, 1 - fraction, fraction, state, spare)
            state, spare = spare, state
        energy = squared_distance(velocity[f, 0], velocity[f, 1]) / 2
        log_scale -= energy * steps * step_variance(window.n)
    return state, log_scale, lates


@allocating
def _forwards(
    stretches: list[Stretch],
    windows: list[Window],
    velocity: Floats,
    lates: list[Floats],
    state: Floats,
    centre: Gaussian,
    from_a: float,
    from_b: float,
    by_velocity: Floats,
    by_variance: Floats,
) -> None:
    """Add each stretch's part of the gradient, for paths that begin at `from_*` from `centre`."""
    window = windows[-1]
    for s in range(len(stretches) - 1, -1, -1):
        (f, steps, elastic, _), late = stretches[s], lates[s]
        arriving = lattice.zeros(windows[s])
        lattice.transfer(windows[s], arriving, window, state, True)
        normalise(arriving)
        window, moves = windows[s], fixation_moves(velocity, f, windows[s].n)
        state, spare, change = arriving, lattice.zeros(window), lattice.zeros(window)
        lattice.step(window, moves, -1.0, 1.0, late, change)
        by_steps, tick = 0.0, step_variance(window.n)
        for index in range(int(steps), -1, -1):
            if index <= 1:
                # The derivative of the two odd steps, from the states before and between them
                share = 1.0 if steps < 1 else (steps % 1 + 0.5) / step_fraction(steps, 1)
                by_steps += (1 - share if index else share) * lattice.inner(state, change)
            fraction = step_fraction(steps, index)
            lattice.step(window, reversed_moves(moves), 1 - fraction, fraction, state, spare)
            state, spare = spare, state
        to_a, to_b, _ = lattice.moments(window, centre, state, late)
        add_travel(velocity, f, to_a - from_a, to_b - from_b, steps * tick, by_velocity)
        from_a, from_b = to_a, to_b
        if elastic:
            energy = squared_distance(velocity[f, 0], velocity[f, 1]) / 2
            by_variance[f] += by_steps / lattice.inner(state, late) / tick - energy
    f, n = stretches[0].fixation, window.n
    moves = fixation_moves(velocity, f, n)
    diagonal = moves.both_up / (moves.both_up + moves.a_up)
    add_travel(velocity, f, 1 / n, diagonal / n, step_variance(n), by_velocity)
