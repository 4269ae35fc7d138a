"""Plain, slow ways to the same numbers. They share no code with gazedrift."""

import numpy as np
from cases import Case
from scipy.special import ive, logsumexp


def drifts(case, looked_at):
    weights = np.where(np.arange(len(case.values)) == looked_at, 1, case.theta)
    return case.d * weights * np.array(case.values)


def two_option_log_density(case, nodes=500):
    """One Gauss-Legendre rule across (-1, 1) at every switch, with the kernel by images."""
    grid, weights = np.polynomial.legendre.leggauss(nodes)
    x, log_mass = np.array([case.bias * (1 - 2 * case.choice)]), np.zeros(1)
    for number, (gaze, duration) in enumerate(zip(case.gaze, case.durations, strict=True), 1):
        rates, variance = drifts(case, gaze), case.sigma**2 * duration
        mu = (rates[case.choice] - rates[1 - case.choice]) / case.sigma**2
        shifts = 4 * np.arange(-1 - int(3 * variance**0.5), 2 + int(3 * variance**0.5))
        log_mass = log_mass - mu * x - mu**2 * variance / 2 - np.log(2 * np.pi * variance) / 2
        if number == len(case.gaze):
            gap = (1 - x)[:, None] + shifts
            terms = log_mass[:, None] - gap**2 / (2 * variance)
            return logsumexp(terms, b=gap) + mu - np.log(duration)
        direct = (grid[:, None] - x) ** 2
        kernel = sum(
            np.exp((direct - (grid[:, None] - x + shift) ** 2) / (2 * variance))
            - np.exp((direct - (grid[:, None] + x - 2 + shift) ** 2) / (2 * variance))
            for shift in shifts
        )
        terms = log_mass - direct / (2 * variance) + np.log(np.maximum(kernel, 1e-300))
        x, log_mass = grid, logsumexp(terms, axis=1) + mu * grid + np.log(weights)
    raise ValueError("no fixations")


def wedge_log_density(case):
    """Three options, one short fixation: only the winner's corner is in reach.

    The undecided region is then a wedge of 240 degrees, whose heat kernel is a Bessel series.
    """
    (duration,), rates = case.durations, drifts(case, case.gaze[0])
    a, b = (rates[case.choice] - np.delete(rates, case.choice)) / case.sigma**2
    mu = np.array([(a + b) / np.sqrt(3), b - a])  # the corner lies along the first axis
    time, corner, angle = case.sigma**2 * duration, 2 / np.sqrt(3), 4 * np.pi / 3
    points, weights = np.polynomial.legendre.leggauss(200)
    root, farthest = (points + 1) / 2, 15 * time / corner
    r, dr = farthest * root**4, farthest * 2 * root**3 * weights
    order = np.arange(1, 120)[:, None] * np.pi / angle
    series = (order * np.sin(order * angle / 2) * ive(order, r * corner / time)).sum(axis=0)
    flux = series * np.exp(r * (2 * corner - r) / (2 * time)) / (angle * time * r)
    tilts = sum(np.exp(r * (mu[0] / 2 + side * mu[1] * np.sqrt(3) / 2)) for side in (1, -1))
    constant = mu[0] * corner - mu @ mu * time / 2 - corner**2 / (2 * time)
    return np.log(case.sigma**2 * np.sum(flux * tilts * dr)) + constant


def plain_walk(values, gaze, params, rng, bound=1.0, against=np.max):
    """The papers' 1-ms walk. `gaze` is [trial, ms]. Returns choices and times; -1 if undecided."""
    trials, options = values.shape
    evidence, active = np.zeros((trials, options)), np.arange(trials)
    choice, time = np.full(trials, -1), np.full(trials, -1)
    for t in range(gaze.shape[1]):
        weights = np.where(gaze[active, t, None] == np.arange(options), 1, params["theta"])
        noise = rng.normal(0, params["sigma"] / np.sqrt(2), evidence.shape)
        evidence += params["d"] * weights * values[active] + noise
        ordered = np.sort(evidence, axis=1)
        done = ordered[:, -1] - against(ordered[:, :-1], axis=1) >= bound
        choice[active[done]], time[active[done]] = evidence[done].argmax(axis=1), t + 1
        evidence, active = evidence[~done], active[~done]
        if not len(active):
            break
    return choice, time


def walked_cases(count, options, params, seed):
    """Trials from the plain walk, with its bound drawn in by the mean overshoot."""
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 11, (count, options))
    looks = np.cumsum(rng.integers(1, options, (count, 130)), axis=1)
    looks = ((looks + rng.integers(options, size=(count, 1))) % options).astype(np.int8)
    lengths = rng.integers(200, 700, looks.shape)
    gaze = np.array([np.repeat(*each)[:26000] for each in zip(looks, lengths, strict=True)])
    choice, time = plain_walk(values, gaze, params, rng, 1 - 0.5826 * params["sigma"])
    cases = []
    for i in np.flatnonzero(choice >= 0):
        durations = np.diff(np.minimum(np.cumsum(lengths[i]), time[i]), prepend=0)
        seen = durations > 0
        cases.append(
            Case(tuple(values[i]), tuple(looks[i, seen]), tuple(durations[seen]), choice[i])
        )
    return cases
