"""Logistic regressions of people's choices: mixed, clustered by person, or one for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr

from gazedrift.analysis.design import Design, whitening
from gazedrift.analysis.laplace import Estimate, maximise
from gazedrift.analysis.logits import Rows, plain_logits, separated
from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError, unknown_name


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted model. `table` has term, estimate, se and p, which are NaN for a collinear term.

    `status` is "ok"; "singular" if the covariance over people lacks full rank, as when a variance
    is 0 or a correlation ±1; "not converged"; or "not estimable", as when there are too few rows
    or the predictors separate the outcomes. The last two come without estimates.
    """

    table: pd.DataFrame
    status: str
    loglik: float
    aic: float
    bic: float
    observations: int
    people: int


def mixed_logit(
    y: Floats,
    predictors: Mapping[str, Floats],
    person: Integers,
    random: Sequence[str] | None = None,
) -> Regression:
    """Fit y ~ predictors + (1 + random | person) as lme4 would, leaving out rows with NaN.

    The random effects are all correlated, and `random` is every predictor unless given. It uses
    Laplace's approximation and Wald's z. With one person it is a plain logit.
    """
    for name in random or ():
        if name not in predictors:
            raise unknown_name("predictor", name, predictors)
    design = Design(y, predictors, person)
    return fit_mixed_logit(design, design.names if random is None else random)


def fit_mixed_logit(design: Design, random: Sequence[str]) -> Regression:
    plain = _pooled(design)
    if plain is None or not design.grouped:
        return summarise(design, plain)
    if design.between >= design.people:  # one person a group: their differences pass for effects
        return summarise(design, None)
    varying = design.columns(random)
    white = whitening(design.x)
    rows = Rows(design.y, design.x, design.person)
    z = whitening(design.x[:, varying]).T @ rows.x[:, varying]
    rows.x = white.T @ rows.x
    fit = maximise(rows, z, np.linalg.solve(white, plain.coefficients))
    variances = len(varying) * (len(varying) + 1) // 2
    return summarise(design, _mapped(fit, white), variances)


def clustered_logit(y: Floats, predictors: Mapping[str, Floats], person: Integers) -> Regression:
    """Fit a plain logit with errors clustered by person, leaving out rows with NaN.

    It has statsmodels' correction for small samples, and t with a degree of freedom fewer than
    there are people. One person gets the usual errors and z. With no more people than terms, or a
    term or an outcome that rests on one person, clustered errors would be near 0: the fit is then
    "singular" and has none.
    """
    design = Design(y, predictors, person)
    fit = _pooled(design)
    if fit is None or design.people == 1:
        return summarise(design, fit)
    (count, terms), people = design.x.shape, design.people
    scores = np.zeros((people, terms))
    residual = design.y - expit(design.x @ fit.coefficients)
    np.add.at(scores, design.person, design.x * residual[:, None])
    influence = scores @ fit.covariance
    covariance = influence.T @ influence * people / (people - 1) * (count - 1) / (count - terms)
    least = np.linalg.eigvals(np.linalg.solve(fit.covariance, covariance)).real.min()
    if least < 1e-9 or any(np.ptp(design.person[design.y == outcome]) == 0 for outcome in (0, 1)):
        fit, covariance = fit._replace(status="singular"), np.full_like(covariance, np.nan)
    return summarise(design, fit._replace(covariance=covariance), df=people - 1)


def own_slopes(y: Floats, x: Floats, person: Integers) -> Floats:
    """Each person's own logit slope, in the order of `np.unique(person)`.

    It is huge if x separates their outcomes, and NaN if they have under 4 rows or either is
    constant.
    """
    _check_binary(Design(y, {"x": x}, person))
    y, x, person = np.asarray(y), np.asarray(x), np.asarray(person)
    designs = [
        Design(y[own], {"x": x[own]}, person[own])
        for own in pd.Series(person).groupby(person).indices.values()
    ]
    usable = {i: design for i, design in enumerate(designs) if len(design.kept) == 2}
    slopes = np.full(len(designs), np.nan)
    if usable:
        rows = Rows(
            np.concatenate([design.y for design in usable.values()]),
            np.concatenate([design.x for design in usable.values()]),
            np.repeat(np.arange(len(usable)), [len(design.y) for design in usable.values()]),
        )
        scale = [design.back[1, 1] for design in usable.values()]
        slopes[list(usable)] = plain_logits(rows).coefficients[:, 1] * scale
    return slopes


def summarise(
    design: Design, fit: Estimate | None, variances: int = 0, df: float = np.inf
) -> Regression:
    """Report a fit to `design.x`, or the lack of one, in the predictors' own units."""
    numbers = np.full((len(design.names) + 1, 3), np.nan)
    status, loglik = (fit.status, fit.loglik) if fit else ("not estimable", np.nan)
    if fit and status != "not converged":
        fit = _mapped(fit, design.back)
        se = np.sqrt(fit.covariance.diagonal())
        p = 2 * stdtr(df, -np.abs(fit.coefficients / se))
        numbers[design.kept] = np.column_stack([fit.coefficients, se, p])
    table = pd.DataFrame(numbers, columns=["estimate", "se", "p"])
    table.insert(0, "term", ["Intercept", *design.names])
    count, parameters = len(design.y), len(design.kept) + variances
    aic, bic = (float(cost * parameters - 2 * loglik) for cost in (2, np.log(count or 1)))
    return Regression(table, status, loglik, aic, bic, count, design.people)


def _pooled(design: Design) -> Estimate | None:
    """The logit that ignores people. If it has no finite estimate, nor has a mixed one."""
    _check_binary(design)
    if not design.estimable:
        return None
    white = whitening(design.x)
    rows = Rows(design.y, design.x, np.zeros_like(design.person))
    rows.x = white.T @ rows.x
    fit = plain_logits(rows)
    if separated(fit):
        return None
    covariance = np.linalg.inv(fit.information[0])
    return _mapped(Estimate("ok", fit.coefficients[0], covariance, float(fit.loglik[0])), white)


def _mapped(fit: Estimate, matrix: Floats) -> Estimate:
    covariance = matrix @ fit.covariance @ matrix.T
    return fit._replace(coefficients=matrix @ fit.coefficients, covariance=covariance)


def _check_binary(design: Design) -> None:
    if len(other := design.y[(design.y != 0) & (design.y != 1)]):
        raise InputError(f"The outcome of a logit must be 0 or 1, but one is {other[0]:g}.")
