"""Best versus average among three options, by the method of images. It shares no code with src.

The plane is that of the evidence less its mean, scaled so that noise has a variance of sigma² a
ms in every direction. The triangle then has side 4, and the chosen option's wall is at x = RADIUS.
"""

import functools

import numpy as np
from scipy.special import ndtr

RADIUS = 2 / np.sqrt(3)
NORMALS = np.array([[np.cos(angle), np.sin(angle)] for angle in np.arange(3) * 2 * np.pi / 3])


@functools.cache
def mirrors(reach):
    """The maps x -> turn @ x + shift that reflections make, as far as a shift of `reach`."""
    found, queue = {}, [(np.eye(2), np.zeros(2))]
    for turn, shift in queue:
        key = tuple(shift.round(5))
        if key not in found and np.hypot(*shift) < reach:
            found[key] = turn, shift
            for normal in NORMALS:
                flip = np.eye(2) - 2 * np.outer(normal, normal)
                queue.append((flip @ turn, flip @ shift + 2 * RADIUS * normal))
    return list(found.values())


def images(points, time):
    for turn, shift in mirrors(np.ceil(5 + 7 * np.sqrt(time))):
        yield np.linalg.det(turn), points @ turn.T + shift


def surviving(starts, ends, velocity, time):
    """The density of going from each start to each end without touching a wall."""
    density = 0
    for sign, image in images(starts, time):
        squared = (image**2).sum(axis=1)[:, None] - 2 * image @ ends.T + (ends**2).sum(axis=1)
        density += sign * np.exp(-squared / (2 * time))
    tilt = ends @ velocity - (starts @ velocity)[:, None] - velocity @ velocity * time / 2
    return density * np.exp(tilt) / (2 * np.pi * time)


def log_choosing(starts, velocity, time):
    """The log density of first touching the chosen wall after `time`, from each start."""
    gap, (towards, along) = RADIUS - starts[:, 0], velocity
    flux = 0
    for sign, image in images(starts, time):
        across = RADIUS - image[:, 0]
        off = np.abs(image[:, 1] + along * time)
        on_wall = ndtr((2 - off) / np.sqrt(time)) - ndtr((-2 - off) / np.sqrt(time))
        exponent = (gap**2 - across**2) / (2 * time) + along * (image[:, 1] - starts[:, 1])
        flux += sign * across * on_wall * np.exp(np.minimum(exponent, 700))
    scaled = np.maximum(flux, 1e-300) / (2 * time * np.sqrt(2 * np.pi * time))
    return np.log(scaled) - (gap - towards * time) ** 2 / (2 * time)


def images_log_density(case, nodes=24):
    """Exact for one fixation. At each switch, Gauss-Legendre nodes cover the triangle."""
    attention = np.where(np.eye(3), 1, case.theta)[list(case.gaze)]
    drifts = np.roll(case.d * attention * case.values, -case.choice, axis=1)
    velocities = drifts @ NORMALS * RADIUS / case.sigma**2
    times = np.array(case.durations) * case.sigma**2
    unit, weight = np.polynomial.legendre.leggauss(nodes)
    height, side = (part.ravel() for part in np.meshgrid((unit + 1) / 2, unit))
    grid = np.column_stack([RADIUS * (3 * height - 2), 2 * height * side])
    area = np.outer(weight, weight).ravel() * 3 * RADIUS * height
    points, mass = np.zeros((1, 2)), np.ones(1)
    for velocity, time in zip(velocities[:-1], times[:-1], strict=True):
        points, mass = grid, mass @ surviving(points, grid, velocity, time) * area
    logs = log_choosing(points, velocities[-1], times[-1])
    return logs.max() + np.log(mass @ np.exp(logs - logs.max()) * case.sigma**2)
