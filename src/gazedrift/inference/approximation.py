"""Stand-ins for each person's likelihood: a Gaussian to steer by, and a polynomial to sample."""

import itertools
import math
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.optimize import minimize

from gazedrift.arrays import Floats
from gazedrift.inference import density
from gazedrift.inference.density import Gaussians, Polynomials, Structure
from gazedrift.inference.group_priors import GroupPriors
from gazedrift.inference.hierarchy import Hierarchy
from gazedrift.models.protocol import TrialBeyondLimits

MOST_COORDINATES = 9  # of a person, for a cubic
_MOST_TERMS = 220
_WIDER = 1.4  # than the posterior, are the points that a polynomial is fitted to
_LONGEST_STEP = 0.5  # on the links' scales
_PERSON_ERROR, _GROUP_SHIFT = 0.12, 0.1


class Check(NamedTuple):
    """Draws from the interpolated likelihood, set against the true one."""

    draws: int
    error: float  # the SD over draws of the error in the whole log-likelihood
    person_error: float  # the largest such SD of one person, which bounds the shift of their mean
    group_shift: float  # the most that reweighting moves a group value, in its posterior SDs

    @property
    def passed(self) -> bool:
        return self.person_error <= _PERSON_ERROR and self.group_shift <= _GROUP_SHIFT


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

    for round in range(16):
        scores = hierarchy.logliks_and_scores(coordinates)[1]
        information = hierarchy.by_person(scores[:, :, None] * scores[:, None, :])
        gaussians = Gaussians(coordinates, hierarchy.by_person(scores), information)
        structure = jax.device_put(
            Structure(
                priors.tables,
                priors.pairs,
                hierarchy.from_coefficients,
                hierarchy.from_effects,
                gaussians,
            )
        )
        raw = minimize(cost, raw, (structure,), "L-BFGS-B", True, bounds=[(-6, 6)] * len(raw)).x
        step = np.asarray(density.coordinates_at(np.r_[raw, effects], structure)) - coordinates
        if np.vecdot(step, np.matvec(information, step)).sum() < 0.01 * people:
            break
        longest = np.maximum(np.abs(step).max(axis=1, keepdims=True), _LONGEST_STEP)
        coordinates = coordinates + step * _LONGEST_STEP / longest * (1 if round < 4 else 0.6)
    return structure, np.r_[raw, effects]


def interpolate(hierarchy: Hierarchy, gaussians: Gaussians, draws: Floats) -> Polynomials:
    """Fit to the true values and gradients around `draws`, which are [draw, person, coordinate]."""
    size = draws.shape[2]
    degree = max(d for d in (3, 4, 5) if math.comb(size + d, d) <= _MOST_TERMS)
    picks = np.array(list(itertools.combinations_with_replacement(range(size + 1), degree)))
    centre = draws.mean(axis=0)
    variances, axes = np.linalg.eigh(
        np.einsum("dpi,dpj->pij", draws - centre, draws - centre) / len(draws)
    )
    spreads = np.sqrt(np.abs(variances)) * (variances > 1e-14)
    whitening = (axes / np.where(spreads > 0, spreads, np.inf)[:, None, :]).mT
    blank = Polynomials(
        centre,
        whitening,
        np.eye(size + 1)[picks].transpose(1, 2, 0),
        np.zeros((len(centre), len(picks))),
    )

    normal, targets = np.zeros((len(centre), len(picks), len(picks))), np.zeros(blank.weights.shape)
    count, along = (
        max(60, 4 * len(picks) // (size + 1)),
        (axes * spreads[:, None, :]).transpose(2, 0, 1),
    )
    for point in centre + _WIDER * (
        draws[np.linspace(0, len(draws) - 1, count).astype(int)] - centre
    ):
        try:
            values, scores = hierarchy.logliks_and_scores(point)
        except TrialBeyondLimits:
            continue
        rows, known = map(np.asarray, _equations(point, along, gaussians, blank))
        wanted = np.vstack([values, np.vecdot(along, hierarchy.by_person(scores))]).T - known
        # Points far out matter less, and are harder to meet.
        weight = 1 / (1 + (np.matvec(whitening, point - centre) ** 2).sum(axis=1) / (2 * size)) ** 2
        normal += weight[:, None, None] * rows.mT @ rows
        targets += weight[:, None] * np.vecmat(wanted, rows)
    ridge = 1e-6 * np.diag(picks.any(axis=1) + 1e-9)
    return blank._replace(weights=np.linalg.solve(normal + ridge, targets[..., None])[..., 0])


def check(
    hierarchy: Hierarchy,
    gaussians: Gaussians,
    polynomials: Polynomials,
    coordinates: Floats,
    group: Floats,
) -> Check:
    """`coordinates` and `group` values are those of some draws."""
    try:
        true = np.array([hierarchy.logliks(point) for point in coordinates])
    except TrialBeyondLimits:
        return Check(len(group), np.inf, np.inf, np.inf)
    errors = true - np.array(
        [_interpolated(point, gaussians, polynomials) for point in coordinates]
    )
    total = errors.sum(axis=1)
    weights = np.exp(total - total.max())
    shift = (np.average(group, axis=0, weights=weights) - group.mean(axis=0)) / group.std(axis=0)
    return Check(
        len(group), float(total.std()), float(errors.std(axis=0).max()), float(np.abs(shift).max())
    )


_interpolated = jax.jit(density.interpolated)


@jax.jit
def _equations(point: Any, along: Any, gaussians: Gaussians, blank: Polynomials) -> tuple[Any, Any]:
    """The terms and the quadratic at a point, followed by their slopes along each direction."""

    def both(at: Any) -> tuple[Any, Any]:
        return density.terms(at, blank), density.interpolated(at, gaussians, None)

    values, slope = jax.linearize(both, point)
    stacked = jax.tree.map(
        lambda x, slopes: jax.numpy.vstack([x[None], slopes]), values, jax.vmap(slope)(along)
    )
    return stacked[0].swapaxes(0, 1), stacked[1].T
