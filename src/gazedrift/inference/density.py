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

from gazedrift.arrays import Floats, Integers
from gazedrift.inference.group_priors import NODES, REACH

_SQUASH = 5.0  # standard deviations


class Gaussians(NamedTuple):
    """Each person's log-likelihood as a quadratic in their coordinates, around `centre`."""

    centre: Floats
    gradient: Floats
    information: Floats


class Polynomials(NamedTuple):
    """What each person's log-likelihood adds to its quadratic. Far away it levels off."""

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


def terms(coordinates: Any, polynomials: Polynomials) -> Any:
    """As [person, term]."""
    white = jnp.matvec(polynomials.whitening, coordinates - polynomials.centre)
    extended = jnp.pad(
        jnp.tanh(white / _SQUASH) * _SQUASH / 2, ((0, 0), (1, 0)), constant_values=1.0
    )
    product = extended @ polynomials.factors[0]
    for factor in polynomials.factors[1:]:
        product *= extended @ factor
    return product


def interpolated(coordinates: Any, gaussians: Gaussians, polynomials: Polynomials | None) -> Any:
    """Each person's log-likelihood, up to a constant."""
    step = coordinates - gaussians.centre
    value = jnp.vecdot(gaussians.gradient - jnp.matvec(gaussians.information, step) / 2, step)
    return (
        value
        if polynomials is None
        else value + jnp.vecdot(terms(coordinates, polynomials), polynomials.weights)
    )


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
