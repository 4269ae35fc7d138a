"""Two options between bounds that fall linearly, turned into two between fixed ones.

Let the bound be b = 1 - rate * t, with t in units of variance. If the noise is tied down to be 0
when the bounds meet, then position / b is again a Brownian motion, on the clock t / b, and its
drift is still constant within a fixation. Untying it multiplies the density by a factor that
depends only on where the path ends, which is known. So collapse costs nothing, and is exact.
"""

from gazedrift.arrays import Floats
from gazedrift.kernels import lanes
from gazedrift.kernels.compilation import compiled
from gazedrift.kernels.lanes import Lanes, load, spread, store

NARROWEST = 1e-7  # the density at a bound below this is 0 to any precision


@compiled
def straighten(
    velocity: Floats,
    variance: Floats,
    count: int,
    start: Lanes,
    rate: Lanes,
    speeds: Floats,
    times: Floats,
) -> tuple[Lanes, Lanes]:
    """Write the velocities and variances between fixed bounds, as `speeds` and `times`.

    Returns the bound at the end, and where drift alone would have led by then.
    """
    bound, mean = spread(1.0), start
    for f in range(count):
        speed, time = load(velocity, f), load(variance, f)
        later = bound - rate * time
        store(speeds, f, speed * bound + rate * mean)
        store(times, f, time / (bound * later))
        bound, mean = later, mean + speed * time
    return bound, mean


@compiled
def log_factor(bound: Lanes, mean: Lanes, rate: Lanes) -> Lanes:
    return rate * (bound - mean) * (bound - mean) / (2 * bound) - 1.5 * lanes.log(bound)


@compiled
def pull_back(
    velocity: Floats,
    variance: Floats,
    count: int,
    bound: Lanes,
    mean: Lanes,
    rate: Lanes,
    by_velocity: Floats,
    by_variance: Floats,
) -> tuple[Lanes, Lanes]:
    """Turn derivatives between fixed bounds into the true ones. Returns the start's and rate's."""
    noise = (bound - mean) / bound
    by_bound = rate * noise * (1 - 0.5 * noise) - 1.5 / bound
    by_mean, by_rate = 0 - rate * noise, 0.5 * noise * noise * bound
    for f in range(count - 1, -1, -1):
        speed, time = load(velocity, f), load(variance, f)
        earlier, mean = bound + rate * time, mean - speed * time
        by_speed, by_time = load(by_velocity, f), load(by_variance, f) / (earlier * bound)
        by_bound -= by_time * time / bound
        store(by_velocity, f, by_speed * earlier + by_mean * time)
        store(by_variance, f, by_time - by_bound * rate + by_mean * speed)
        by_rate += by_speed * mean - by_bound * time
        by_bound += by_speed * speed - by_time * time / earlier
        by_mean += by_speed * rate
        bound = earlier
    return by_mean, by_rate
