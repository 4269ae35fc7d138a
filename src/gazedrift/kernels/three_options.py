"""The density of a choice among three options at its decision time, given the fixations."""

import math

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels import lattice_trial, lattice_walk
from gazedrift.kernels.compilation import allocating, compiled, kernel
from gazedrift.kernels.lattice_plan import Stretch, plan, squared_distance, within_limits
from gazedrift.kernels.lattice_walk import Gaussian
from gazedrift.kernels.paths import Paths, Process

MOST_NODE_STEPS = 1e10  # a few seconds for one trial
_WIDEST_TILT = 600.0  # the range of log densities across one grid that a float can hold


@kernel("the three-option likelihood")
def log_densities(
    paths: Paths,
    process: Process,
    begin: int,
    end: int,
    result: Floats,
    gradient: Process,
    fineness: float,
    arms: float,
) -> None:
    """Write the log densities of paths `begin` to `end`, and `gradient` unless it is empty.

    `fineness` divides the lattice's spacing, and `arms` multiplies its margins. A trial that
    needs more lattice than can be afforded gets NaN, and ends the run.
    """
    wanted = len(gradient.sigma) > 0
    for i in range(begin, end):
        trial = lattice_trial.opened(paths, process, i)
        velocity, variance, by_velocity, by_variance = trial
        if lattice_trial.is_fleeting(trial, fineness):
            found = lattice_trial.fleeting(trial)
        else:
            found = _solve(velocity, variance, fineness, arms, wanted, by_velocity, by_variance)
        if not lattice_trial.closed(paths, process, i, trial, found, result, gradient):
            return


@allocating
def _solve(
    velocity: Floats,
    variance: Floats,
    fineness: float,
    arms: float,
    wanted: bool,
    by_velocity: Floats,
    by_variance: Floats,
) -> float:
    if not within_limits(velocity, variance):
        return np.nan
    stretches, last_free, part = plan(velocity, variance, fineness, arms)
    work = 0.0
    for stretch in stretches:
        work += _work(stretch, velocity)
    if work > MOST_NODE_STEPS * fineness**4:
        return np.nan

    free = variance[: last_free + 1].copy()
    free[-1] = part
    a, b, total = 0.0, 0.0, 0.0
    for f, time in enumerate(free):
        a, b, total = a + velocity[f, 0] * time, b + velocity[f, 1] * time, total + time
    gaussian = Gaussian(a, b, total)
    log_density, traces, weights = lattice_walk.backwards(stretches, velocity, gaussian, wanted)
    if wanted:
        lattice_walk.forwards(stretches, velocity, traces, weights, by_velocity, by_variance)
        by = lattice_walk.gaussian_gradient(gaussian, stretches[-1].grid, weights, traces[-1].early)
        for f, time in enumerate(free):
            by_velocity[f, 0] += by.a * time
            by_velocity[f, 1] += by.b * time
            by_variance[f] += by.a * velocity[f, 0] + by.b * velocity[f, 1] + by.variance
        # Fixations inside the step that chooses lengthen the one in which that step begins.
        for f in range(stretches[0].fixation + 1, len(variance)):
            by_variance[f] = by_variance[stretches[0].fixation]
    return log_density


@compiled
def _work(stretch: Stretch, velocity: Floats) -> float:
    f, steps, _, grid = stretch
    extent = (grid.depth + max(grid.left, grid.right)) / grid.n
    if extent * math.sqrt(squared_distance(velocity[f, 0], velocity[f, 1])) > _WIDEST_TILT:
        return np.inf
    # Each stretch also keeps its states, which the last term holds to about a gigabyte.
    width = min(grid.depth, 2 * grid.n)
    rows = grid.left + grid.right + 1
    return steps * (rows + grid.depth - width) * width + 200 * rows * grid.depth
