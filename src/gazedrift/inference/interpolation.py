"""A polynomial in place of each person's likelihood, and its check against the true one."""

import contextlib
import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gazedrift.arrays import Floats
from gazedrift.inference import density
from gazedrift.inference.density import Polynomials
from gazedrift.inference.hierarchy import Hierarchy
from gazedrift.models.protocol import TrialBeyondLimits

MOST_COORDINATES = 7  # of a person, for a quartic
_MOST_TERMS = 460
_MARGIN = 5.0  # standard deviations from the draws' usual distance to the ball's edge
_CHECKED = 150  # draws
_PERSON_ERROR, _SHIFT, _AT_THE_WALL = 0.25, 0.1, 0.005


class Check(NamedTuple):
    """Draws from the interpolated likelihood, set against the true one."""

    draws: int
    error: float  # the SD over draws of the error in the whole log-likelihood
    person_error: float  # the largest such SD of one person
    shift: float  # the most that reweighting moves any posterior mean, in posterior SDs
    at_the_wall: float  # the largest share of one person's draws that left their ball

    @property
    def passed(self) -> bool:
        accurate = self.person_error <= _PERSON_ERROR and self.shift <= _SHIFT
        return accurate and self.at_the_wall <= _AT_THE_WALL


class Interpolation:
    """Learns from true values and gradients. Draws are [draw, person, coordinate] throughout."""

    def __init__(self, hierarchy: Hierarchy, rng: np.random.Generator) -> None:
        self._rng, self._draws = rng, list[Floats]()
        self._hierarchy, size = hierarchy, hierarchy.from_effects.shape[1]
        degree = max(each for each in (4, 5, 6) if math.comb(size + each, size) <= _MOST_TERMS)
        picks = list(itertools.combinations_with_replacement(range(size + 1), degree))
        self._factors = np.eye(size + 1)[picks].transpose(1, 2, 0)
        self._count = max(20, 3 * len(picks) // (2 * size + 2))
        self._known: list[tuple[Floats, Floats, Floats]] = []

    def refined(self, draws: Floats) -> Polynomials:
        """Evaluate further points around these draws, and fit to all so far."""
        self._draws.append(_spaced(draws, 400))
        ball, from_ball, radius = self._ball(np.vstack(self._draws))
        # Points towards the edge keep the polynomial from rising to a false peak there.
        directions = self._rng.standard_normal((self._count, *draws.shape[1:]))
        lengths = self._rng.uniform(0.45, 1, (self._count, draws.shape[1], 1))
        edge = np.matvec(
            from_ball, directions * lengths / np.linalg.norm(directions, axis=2, keepdims=True)
        )
        edge = np.where(
            ball.exponentiated,
            np.log(np.maximum(ball.centre + edge, np.abs(ball.centre) / 20 + 1e-300)),
            ball.centre + edge,
        )
        for point in (*_spaced(draws, self._count), *edge):
            with contextlib.suppress(TrialBeyondLimits):
                values, scores = self._hierarchy.logliks_and_scores(point)
                self._known.append((point, values, self._hierarchy.by_person(scores)))
        return ball._replace(weights=self._weights(ball, from_ball, radius))

    def _ball(self, draws: Floats) -> tuple[Polynomials, Floats, float]:
        """With the inverse of its whitening, and its radius in standard deviations."""
        logarithmic, radius = self._hierarchy.logarithmic, math.sqrt(draws.shape[2]) + _MARGIN
        warped = np.where(logarithmic, np.exp(np.minimum(draws, 50)), draws)
        centre, size = warped.mean(axis=0), warped.std(axis=0)
        size = np.where(size > 0, size, 1)  # a person who lacks a condition has a coordinate of 0
        standard = (warped - centre) / size
        variances, axes = np.linalg.eigh(np.einsum("dpi,dpj->pij", standard, standard) / len(draws))
        spreads = radius * np.sqrt(np.abs(variances)) * (variances > 1e-10)
        whitening = (axes / np.where(spreads > 0, spreads, np.inf)[:, None, :] / size[..., None]).mT
        ball = Polynomials(logarithmic, centre, whitening, self._factors, np.zeros(0))
        return ball, axes * spreads[:, None, :] * size[..., None], radius

    def _weights(self, ball: Polynomials, from_ball: Floats, radius: float) -> Floats:
        centre = ball.centre
        count = self._factors.shape[2]
        normal, targets = np.zeros((len(centre), count, count)), np.zeros((len(centre), count))
        best = np.max([values for _, values, _ in self._known], axis=0)
        for some in range(0, len(self._known), 16):
            equations = []
            for point, values, gradient in self._known[some : some + 16]:
                rows, slopes, far = map(np.asarray, _equations(point, gradient, ball, from_ball))
                scale = np.r_[1, np.full(slopes.shape[1], 1 / radius)]  # slopes count per SD
                # Unlikely points matter less, and are harder to meet.
                weight = scale / ((1 + (best - values) / 8) ** 2 * np.maximum(far, 1) ** 6)[:, None]
                equations.append(
                    (rows * weight[..., None], np.column_stack([values - best, slopes]) * weight)
                )
            rows, wanted = (np.concatenate(part, axis=1) for part in zip(*equations, strict=True))
            normal += rows.mT @ rows
            targets += np.vecmat(wanted, rows)
        return np.linalg.solve(normal + 1e-9 * np.eye(count), targets[..., None])[..., 0]

    def check(self, polynomials: Polynomials, draws: Floats, group: Floats) -> Check:
        """`group` has the group's values in the same draws."""
        values, radii = map(np.asarray, _values_and_radii(draws, polynomials))
        some = _spaced(np.arange(len(draws)), _CHECKED)
        try:
            errors = np.array([self._hierarchy.logliks(draws[i]) for i in some]) - values[some]
        except TrialBeyondLimits:
            return Check(len(some), np.inf, np.inf, np.inf, 1.0)
        total = errors.sum(axis=1, keepdims=True)
        shift = max(_shift(group[some], total), _shift(draws[some], errors[..., None]))
        found = total.std(), errors.std(axis=0).max(), shift, (radii > 1).mean(axis=0).max()
        return Check(len(some), *map(float, found))


def _shift(values: Floats, errors: Floats) -> float:
    weights = np.exp(errors - errors.max(axis=0))
    change = ((values - values.mean(axis=0)) * weights).sum(axis=0) / weights.sum(axis=0)
    return float((np.abs(change) / (values.std(axis=0) + 1e-300)).max())


def _spaced(rows: Any, count: int) -> Any:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


@jax.jit
def _values_and_radii(draws: Any, polynomials: Polynomials) -> Any:
    def one(draw: Any) -> tuple[Any, Any]:
        return density.interpolated(draw, None, polynomials), density.in_ball(draw, polynomials)[1]

    return jax.lax.map(one, draws)


@jax.jit
def _equations(
    point: Any, gradient: Any, ball: Polynomials, from_ball: Any
) -> tuple[Any, Any, Any]:
    """The terms with their slopes, and the true slopes, along each whitened axis; the radius."""
    white, radius = density.in_ball(point, ball)
    values, slope = jax.linearize(lambda at: density.terms(at, ball.factors), white)
    axes = jnp.broadcast_to(jnp.eye(white.shape[1])[:, None], (white.shape[1], *white.shape))
    rows = jnp.vstack([values[None], jax.vmap(slope)(axes)]).swapaxes(0, 1)
    by_warped = gradient * jnp.exp(-jnp.where(ball.exponentiated, point, 0.0))
    return rows, jnp.vecmat(by_warped, from_ball), radius
