"""What the first-passage kernels take and give, and the change of units on either side."""

from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats, Integers
from gazedrift.kernels.compilation import compiled, inlined


class Paths(NamedTuple):
    """Trials with the same number of options, in the order that suits their kernel."""

    trial: Integers  # the row of each in `Process`
    options: Integers  # the chosen option, then its rivals
    first: Integers  # where its fixations begin, with one more entry for the end
    region: Integers
    duration: Floats


class Process(NamedTuple):
    """Everything that a model decides, per trial. Gradients have the same form."""

    drift: Floats  # [trial, region looked at, option], per ms
    sigma: Floats
    bias: Floats  # where the first option's lead over the second starts


@inlined
def to_kernel_units(
    paths: Paths, process: Process, i: int, velocity: Floats, variance: Floats, column: int
) -> None:
    """Write the velocity of the choice's lead over each rival, and the variance, per fixation.

    Rivals fill `velocity` from `column` onwards.
    """
    trial, options, first, region, duration = paths
    drift, row = process.drift, trial[i]
    noise = process.sigma[row] ** 2
    precision = 1 / noise
    for f in range(first[i + 1] - first[i]):
        looked_at = region[first[i] + f]
        variance[f, column] = noise * duration[first[i] + f]
        for rival in range(1, options.shape[1]):
            lead = drift[row, looked_at, options[i, 0]] - drift[row, looked_at, options[i, rival]]
            velocity[f, column + rival - 1] = lead * precision


@inlined
def from_kernel_units(
    paths: Paths,
    process: Process,
    i: int,
    velocity: Floats,
    variance: Floats,
    by_velocity: Floats,
    by_variance: Floats,
    column: int,
    gradient: Process,
) -> None:
    """Turn derivatives in velocity and variance into those in drift and sigma."""
    trial, options, first, region = paths[:4]
    by_drift, row = gradient.drift, trial[i]
    sigma = process.sigma[row]
    by_log_noise, weight = 1.0, 1 / sigma**2  # 1 for the density being per ms
    for f in range(first[i + 1] - first[i]):
        looked_at = region[first[i] + f]
        by_log_noise += by_variance[f, column] * variance[f, column]
        for rival in range(1, options.shape[1]):
            slope = by_velocity[f, column + rival - 1]
            by_log_noise -= slope * velocity[f, column + rival - 1]
            by_drift[row, looked_at, options[i, 0]] += slope * weight
            by_drift[row, looked_at, options[i, rival]] -= slope * weight
    gradient.sigma[row] = by_log_noise * 2 / sigma


@compiled
def most_fixations(paths: Paths, begin: int, end: int) -> int:
    most = np.int64(1)
    for i in range(begin, end):
        most = max(most, paths.first[i + 1] - paths.first[i])
    return int(most)
