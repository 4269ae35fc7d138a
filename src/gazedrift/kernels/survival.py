"""The probability that neither of two options has been chosen by the end of the fixations."""

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels import quadrature
from gazedrift.kernels.compilation import kernel
from gazedrift.kernels.paths import (
    Paths,
    Process,
    fixation_count,
    from_kernel_units,
    to_kernel_units,
)


@kernel("the likelihood of missed deadlines")
def log_probabilities(
    paths: Paths, process: Process, begin: int, end: int, result: Floats, gradient: Process
) -> None:
    """As `two_options.log_densities`. A further fixation, endless and without drift, sums up."""
    wanted = len(gradient.sigma) > 0
    for i in range(begin, end):
        row, count = paths.trial[i], fixation_count(paths, process, i)
        if count == 0:
            continue
        velocity, variance = np.zeros((count + 1, 1)), np.full((count + 1, 1), np.inf)
        position, by_variance = np.zeros((count + 1, 1)), np.zeros((count + 1, 1))
        to_kernel_units(paths, process, i, velocity, variance, 0)
        before = process.bias[row]
        found, by_start = quadrature.log_flux(
            velocity[:, 0], variance[:, 0], before, wanted, position[:, 0], by_variance[:, 0]
        )
        found -= velocity[0, 0] * before
        for f in range(count):  # Girsanov's factor, and its derivatives
            speed, time, after = velocity[f, 0], variance[f, 0], position[f, 0]
            found -= 0.5 * speed * speed * time
            by_variance[f, 0] -= 0.5 * speed * speed
            position[f, 0], before = after - before - speed * time, after
        result[row] = min(found, 0.0)
        if wanted:
            from_kernel_units(
                paths, process, i, velocity, variance, position, by_variance, 0, gradient
            )
            gradient.sigma[row] -= 2 / process.sigma[row]  # a probability is not per ms
            gradient.bias[row] = by_start - velocity[0, 0]
