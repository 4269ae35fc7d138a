"""Laplace's approximation to a logit with correlated random effects of people, and its maximum.

A person's effects are `factor @ u` with u standard normal, as in lme4. Unlike lme4 and glmm, the
search has the exact gradient, which matters with the 44 parameters of eight random effects.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from gazedrift.analysis.logits import Rows, modes
from gazedrift.arrays import Floats

# Standard deviations of the random effects, in logits per unit of the whitened columns.
_FIRST_SD = 0.4
_NO_SD = 1e-3
_ABSURD_SD = 15  # each person's outcomes are separated, and the approximation has broken down


class Estimate(NamedTuple):
    status: str
    coefficients: Floats
    covariance: Floats
    loglik: float


class Laplace:
    """The log-likelihood of the fixed effects of `rows.x` and the factor of those of `z`."""

    def __init__(self, rows: Rows, z: Floats) -> None:
        self.rows, self.z = rows, z
        self._modes: Floats = np.zeros((rows.people, z.shape[1]))  # the last, to start from

    def __call__(self, fixed: Floats, factor: Floats) -> tuple[float, Floats, Floats]:
        """The value, and its gradient in each argument."""
        rows, a = self.rows, factor.T @ self.z
        fit = modes(rows, a, fixed @ rows.x, 1.0, self._modes)
        self._modes = fit.coefficients
        value = fit.loglik.sum() - np.linalg.slogdet(fit.information)[1].sum() / 2

        # The determinant depends on each row's index through its weight: directly (`push`), and
        # because the modes move (`shift`).
        inverse = np.linalg.inv(fit.information)
        solved = inverse[rows.owner] @ a
        push = np.einsum("bcr,bcr->br", a, solved) * fit.weight * (fit.chance - 0.5)
        shift = rows.gather(solved, push)
        by_index = fit.residual + push - fit.weight * rows.spread(a, shift)
        by_factor = (
            rows.gather(self.z, by_index).T @ fit.coefficients
            + rows.gather(self.z, fit.residual).T @ shift
            - (self.z * fit.weight[:, None] @ solved.mT).sum(axis=0)
        )
        return float(value), rows.gather(rows.x, by_index).sum(axis=0), by_factor


def maximise(rows: Rows, z: Floats, start: Floats) -> Estimate:
    """Fit from these fixed effects. The columns of `rows.x`, and those of `z`, should be white."""
    terms, effects = len(start), z.shape[1]
    laplace = Laplace(rows, z)

    def cost(point: Floats) -> tuple[float, Floats]:
        value, by_fixed, by_factor = laplace(point[:terms], point[terms:].reshape(effects, effects))
        return -value / rows.people, -np.r_[by_fixed, by_factor.ravel()] / rows.people

    # A square factor has more entries than needed. But a triangular one crawls, or stops short,
    # when a diagonal entry nears 0, and with this many effects one usually does.
    found = minimize(
        cost,
        np.r_[start, _FIRST_SD * np.eye(effects).ravel()],
        jac=True,
        method="L-BFGS-B",
        options={"maxcor": 30, "ftol": 1e-14, "gtol": 1e-6, "maxfun": 1000},
    )
    fixed = found.x[:terms]
    axes, sd, _ = np.linalg.svd(found.x[terms:].reshape(effects, effects))
    loglik, gradient, hessian = _curvature(Laplace(rows, axes.T @ z), fixed, sd)

    # Few people, or few rows each, leave some directions of the factor flat.
    size, directions = np.linalg.eigh(hessian)
    flat = 1e-6 * size[-1]
    covariance = directions / np.maximum(size, flat) @ directions.T
    converged = size[0] > -100 * flat and gradient @ covariance @ gradient < 1e-4
    status = "singular" if sd[-1] < _NO_SD else "ok"
    if not converged or sd[0] > _ABSURD_SD:
        status = "not converged"
    return Estimate(status, fixed, covariance[:terms, :terms], loglik)


def _curvature(laplace: Laplace, fixed: Floats, sd: Floats) -> tuple[float, Floats, Floats]:
    """The value, gradient and negative Hessian at a diagonal factor, over its lower triangle."""
    lower = np.tril_indices(len(sd))

    def at(point: Floats) -> tuple[float, Floats]:
        factor = np.zeros((len(sd), len(sd)))
        factor[lower] = point[len(fixed) :]
        value, by_fixed, by_factor = laplace(point[: len(fixed)], factor)
        return value, np.r_[by_fixed, by_factor[lower]]

    best, step = np.r_[fixed, np.diag(sd)[lower]], 1e-6
    value, gradient = at(best)
    hessian = np.array([gradient - at(point)[1] for point in best + step * np.eye(len(best))])
    return value, gradient, (hessian + hessian.T) / (2 * step)
