"""The posterior density in the coordinates that the sampler moves, written in JAX.

People's effects are neither centred nor non-centred. Each is measured from where, and in units of
how tightly, a Gaussian version of that person's likelihood would put it, given the group values.
That is exact whatever the Gaussian, and leaves no funnel with much data or with little.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.inference.bayes.group_priors import NODES, REACH

_WALL = 100.0


class Gaussians(NamedTuple):
    """Each person's log-likelihood as a quadratic in their coordinates, around `centre`."""

    centre: Floats
    gradient: Floats
    information: Floats


class Polynomials(NamedTuple):
    """Each person's log-likelihood within a ball. Outside it, a steep wall keeps the sampler in."""

    exponentiated: Booleans  # a log-likelihood is nearly polynomial in d, but not in its logarithm
    centre: Floats
    whitening: Floats
    factors: Floats  # [factor, 1 + coordinate, term]: picks each term's factors
    weights: Floats  # [person, term]


class Structure(NamedTuple):
    tables: Floats
    pairs: Integers
    from_coefficients: Floats
    from_effects: Floats
    gaussians: Gaussians


class Draw(NamedTuple):
    coefficients: Any
    sds: Any
    correlations: Any  # one for each of `pairs`
    effects: Any  # [person, effect]
    coordinates: Any  # [person, coordinate]
    log_prior: Any  # with the Jacobian


def unfold(position: Any, structure: Structure) -> Draw:
    tables, (later, earlier), gaussians = structure.tables, structure.pairs.T, structure.gaussians
    (people, _, count), fixed = structure.from_effects.shape, structure.from_coefficients.shape[2]
    raw, standard = position[: len(tables)], position[len(tables) :].reshape(people, count)
    place = (raw + REACH) / (NODES[1] - NODES[0])
    node, each = jnp.clip(jnp.floor(place).astype(int), 0, len(NODES) - 2), np.arange(len(tables))
    values = tables[each, node] + (place - node) * (tables[each, node + 1] - tables[each, node])
    coefficients, sds, partials = jnp.split(values, [fixed, fixed + count])
    shared = structure.from_coefficients @ coefficients
    if not count:
        return Draw(coefficients, sds, partials, standard, shared, -raw @ raw / 2)

    factor = jnp.eye(count)  # of the correlation matrix
    if len(later):
        partial = (
            jnp.zeros((count, count)).at[later, earlier].set(jnp.clip(partials, -0.9999, 0.9999))
        )
        left = jnp.log1p(-(partial**2))
        factor = (partial + factor) * jnp.exp((left.cumsum(axis=1) - left) / 2)
    mixing = jnp.abs(sds)[:, None] * factor
    reach = structure.from_effects @ mixing
    root = jnp.linalg.cholesky(jnp.eye(count) + reach.mT @ gaussians.information @ reach)
    pull = jnp.vecmat(
        gaussians.gradient - jnp.matvec(gaussians.information, shared - gaussians.centre), reach
    )
    half = solve_triangular(root, pull[..., None], lower=True)
    own = solve_triangular(root, half + standard[..., None], lower=True, trans="T")[..., 0]
    log_prior = -(raw @ raw + (own**2).sum()) / 2 - jnp.log(root.diagonal(0, 1, 2)).sum()
    correlations = (factor @ factor.T)[later, earlier]
    return Draw(
        coefficients,
        jnp.abs(sds),
        correlations,
        own @ mixing.T,
        shared + jnp.matvec(reach, own),
        log_prior,
    )


def in_ball(coordinates: Any, polynomials: Polynomials) -> tuple[Any, Any]:
    """Each person's whitened coordinates, in which the ball has radius 1, and their length."""
    natural = jnp.exp(jnp.where(polynomials.exponentiated, coordinates, 0.0))
    warped = jnp.where(polynomials.exponentiated, natural, coordinates)
    white = jnp.matvec(polynomials.whitening, warped - polynomials.centre)
    return white, jnp.sqrt(jnp.vecdot(white, white) + 1e-30)


def terms(white: Any, factors: Any) -> Any:
    """As [person, term]."""
    extended = jnp.pad(white, ((0, 0), (1, 0)), constant_values=1.0)
    product = extended @ factors[0]
    for factor in factors[1:]:
        product *= extended @ factor
    return product


def interpolated(coordinates: Any, gaussians: Any, polynomials: Polynomials | None) -> Any:
    """Each person's log-likelihood, up to a constant."""
    if polynomials is None:
        step = coordinates - gaussians.centre
        return jnp.vecdot(gaussians.gradient - jnp.matvec(gaussians.information, step) / 2, step)
    white, radius = in_ball(coordinates, polynomials)
    beyond = jnp.maximum(radius, 1)
    inside = terms(white / beyond[:, None], polynomials.factors)
    return jnp.vecdot(inside, polynomials.weights) - _WALL * jnp.log(beyond) ** 2


@jax.jit
def interpolated_density(
    position: Any, structure: Structure, polynomials: Polynomials | None
) -> Any:
    """The log posterior, followed by its gradient."""

    def density(position: Any) -> Any:
        draw = unfold(position, structure)
        return (
            draw.log_prior + interpolated(draw.coordinates, structure.gaussians, polynomials).sum()
        )

    return jnp.hstack(jax.value_and_grad(density)(position))


@jax.jit
def coordinates_at(position: Any, structure: Structure) -> Any:
    return unfold(position, structure).coordinates


@jax.jit
def prior_density(position: Any, structure: Structure, slopes: Any) -> Any:
    """The log prior, followed by the posterior's gradient, given the likelihood's `slopes`."""

    def density(position: Any) -> tuple[Any, Any]:
        draw = unfold(position, structure)
        return draw.log_prior + (slopes * draw.coordinates).sum(), draw.log_prior

    gradient, log_prior = jax.grad(density, has_aux=True)(position)
    return jnp.hstack([log_prior, gradient])


@jax.jit
def unfold_all(positions: Any, structure: Structure) -> Draw:
    return Draw(*jax.lax.map(lambda position: unfold(position, structure), positions))
