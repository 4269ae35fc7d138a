"""A Gaussian version of each person's likelihood, which the sampler steers by."""

import jax
import numpy as np
from scipy.optimize import minimize

from gazedrift.arrays import Floats
from gazedrift.inference.bayes import density
from gazedrift.inference.bayes.density import Gaussians, Structure
from gazedrift.inference.bayes.group_priors import GroupPriors
from gazedrift.inference.bayes.hierarchy import Hierarchy

_LONGEST_STEP, _NUDGE = 0.5, 0.01  # on the links' scales
_MOST_ROUNDS = 16


def near_the_mode(hierarchy: Hierarchy, priors: GroupPriors) -> tuple[Structure, Floats]:
    """Alternate between people's Gaussians and the group values that those make most likely."""
    people, effects = len(hierarchy.people), np.zeros(len(hierarchy.people) * hierarchy.effects)
    start = np.zeros(hierarchy.coefficients)
    for part in hierarchy.parts.values():
        start[part.fixed.start] = part.link.of(part.search.start)
    coordinates, raw = hierarchy.from_coefficients @ start, np.zeros(len(priors.tables))

    def cost(raw: Floats, structure: Structure) -> tuple[float, Floats]:
        both = -np.asarray(density.interpolated_density(np.r_[raw, effects], structure, None))
        return both[0], both[1 : 1 + len(raw)]

    longest, before, near = np.full((people, 1), _LONGEST_STEP), np.zeros(coordinates.shape), False
    for round in range(_MOST_ROUNDS):
        scores = hierarchy.logliks_and_scores(coordinates)[1]
        gradient = hierarchy.by_person(scores)
        information = hierarchy.by_person(scores[:, :, None] * scores[:, None, :])
        if near:  # the outer products mislead for people whom the model fits badly
            information = _curvature(hierarchy, coordinates, gradient, information)
        maps = (hierarchy.from_coefficients, hierarchy.from_effects)
        gaussians = Gaussians(coordinates, gradient, information)
        structure = jax.device_put(Structure(priors.tables, priors.pairs, *maps, gaussians))
        raw = minimize(cost, raw, (structure,), "L-BFGS-B", True, bounds=[(-6, 6)] * len(raw)).x
        step = np.asarray(density.coordinates_at(np.r_[raw, effects], structure)) - coordinates
        gain = np.vecdot(step, np.matvec(information, step)).max()
        if near and gain < 0.1:
            break
        near = near or gain < 2 or round >= 5
        longest *= np.where(np.vecdot(step, np.matvec(information, before)) < 0, 0.6, 1)[:, None]
        before = step * longest / np.maximum(np.abs(step).max(axis=1, keepdims=True), longest)
        coordinates = coordinates + before
    return structure, np.r_[raw, effects]


def _curvature(
    hierarchy: Hierarchy, coordinates: Floats, gradient: Floats, outer: Floats
) -> Floats:
    """Minus each person's Hessian, but no less than a fifth of their outer products."""
    changes = [
        gradient - hierarchy.by_person(hierarchy.logliks_and_scores(coordinates + _NUDGE * axis)[1])
        for axis in np.eye(coordinates.shape[1])
    ]
    hessian = np.stack(changes, axis=1) / _NUDGE
    root = np.linalg.cholesky(outer + 1e-6 * np.eye(outer.shape[1]))
    inverse = np.linalg.inv(root)
    ratios, axes = np.linalg.eigh(inverse @ (hessian + hessian.mT) @ inverse.mT / 2)
    return (root @ axes * ratios.clip(0.2, 20)[:, None, :]) @ (root @ axes).mT
