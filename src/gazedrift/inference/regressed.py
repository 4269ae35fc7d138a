"""Maximum likelihood with formulas: each such parameter gives way to its coefficients."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError
from gazedrift.inference import linear
from gazedrift.inference.conditions import conditions
from gazedrift.inference.estimation import COLUMNS, ESTIMATED, LEVEL, UNDETERMINED, Estimate
from gazedrift.inference.formulas import Design, independent_columns, standardising
from gazedrift.inference.linear import Basis
from gazedrift.models.links import Link
from gazedrift.models.protocol import Checked, Likelihood, Search

_WIDEST = 8  # the limit of a coefficient, in its link's standard deviations
Row = dict[str, Any]


class _Coefficients(NamedTuple):
    basis: Basis
    to_terms: Floats  # [term of the formula, coefficient]
    searches: list[Search]


class Regressed:
    """Implements the part of `Likelihood` that a fit uses.

    A formula that gives each condition its own value is fitted as just that, on the natural scale,
    so that a value can lie at a limit. Any other is fitted on the link's scale.
    """

    def __init__(
        self,
        inner: Likelihood,
        designs: Mapping[str, Design],
        trials: pd.DataFrame,
        with_priors: Collection[str],
    ) -> None:
        self._inner, self._designs, self._trials = inner, designs, trials
        self._with_priors = with_priors
        self.starts, self.jump = inner.starts, inner.jump
        self._own: dict[str, _Coefficients] = {}

    def take(self, rows: Integers) -> "Regressed":
        return Regressed(
            self._inner.take(rows), self._designs, self._trials.iloc[rows], self._with_priors
        )

    def searches(self, fixed: Checked) -> list[Search]:
        found = []
        for search in self._inner.searches(fixed):
            if search.name in self._designs:
                self._own[search.name] = self._coefficients(search)
            found += self._own[search.name].searches if search.name in self._own else [search]
        return found

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]:
        others = dict(params)
        coefficients = {
            name: np.array([others.pop(search.name) for search in own.searches])
            for name, own in self._own.items()
        }
        bases = {name: own.basis for name, own in self._own.items()}
        loglik, scores = linear.loglik_and_scores(self._inner, bases, coefficients, others)
        for name, own in self._own.items():
            scores |= {
                search.name: column
                for search, column in zip(own.searches, scores[name].T, strict=True)
            }
        return loglik, scores

    def results(self, estimate: Estimate) -> Iterator[tuple[str, Row]]:
        """Rows for the "table", the "contrasts" and the "coefficients"."""
        names = [search.name for search in estimate.searches]
        for name, own in self._own.items():
            at = [names.index(search.name) for search in own.searches]
            summary, link = _Summary(estimate, at), own.basis.link
            where = conditions(self._designs[name], self._trials)
            rows = where.x @ own.to_terms
            natural = link.natural(rows @ summary.values)
            slopes = link.slope(natural)[:, None] * rows
            for i, (_, cell) in enumerate(where.cells.iterrows()):
                yield "table", {"parameter": name, **cell, **summary.level(rows[i], link)}
            for label, weights in zip(where.contrasts, where.weights, strict=True):
                found = summary.test(weights @ natural, weights @ slopes)
                yield "contrasts", {"parameter": name, "contrast": label, **found}
            for term, weights in zip(self._designs[name].terms, own.to_terms, strict=True):
                found = summary.test(weights @ summary.values, weights)
                yield "coefficients", {"parameter": name, "term": term, "link": link.kind, **found}

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        return {name: design.columns(self._trials)[0] for name, design in self._designs.items()}

    def _coefficients(self, search: Search) -> _Coefficients:
        design, x, link = self._designs[search.name], self._columns[search.name], search.link
        kept = independent_columns(x)
        cells = conditions(design, self._trials)
        if not design.covariates and len(cells.cells) == len(kept):
            to_terms: Floats = np.zeros((x.shape[1], len(kept)))
            to_terms[kept] = np.linalg.inv(cells.x[:, kept])
            labels = ["/".join(map(str, cell)) for cell in cells.cells.to_numpy()]
            searches = [replace(search, name=f"{search.name}[{label}]") for label in labels]
            return _Coefficients(Basis((x @ to_terms).round(), Link()), to_terms, searches)
        if search.name in self._with_priors:
            raise InputError(
                f"A fit's prior on {search.name} needs a formula that gives each condition its "
                f"own value, unlike {design.formula.text!r}. Use sample, or leave out the prior."
            )
        to_terms = standardising(x)
        centre, reach = float(link.of(link.typical)), _WIDEST * link.sd
        with np.errstate(divide="ignore"):
            start, *spread = np.clip(
                link.of(np.r_[search.start, search.spread]), centre - reach / 3, centre + reach / 3
            )
        common = replace(search, scale=2 * link.sd, at_low="", at_high="")
        searches = [
            replace(
                common,
                name=f"{search.name}[Intercept]",
                start=start,
                low=centre - reach,
                high=centre + reach,
                spread=tuple(spread),
            ),
            *(
                replace(
                    common,
                    name=f"{search.name}[{design.terms[i]}]",
                    start=0.0,
                    low=-reach,
                    high=reach,
                    spread=(0.0, 0.0),
                )
                for i in kept[1:]
            ),
        ]
        return _Coefficients(Basis(x @ to_terms, link), to_terms, searches)


class _Summary:
    """Combinations of some of an estimate's coefficients, by the delta method."""

    def __init__(self, estimate: Estimate, at: list[int]) -> None:
        self._numbers, self._status = estimate.numbers[at], np.array(estimate.status)[at]
        self._covariances = estimate.covariances[:, at][:, :, at]
        self._df, self.values = estimate.degrees_of_freedom, estimate.numbers[at, 0]

    def level(self, weights: Floats, link: Link) -> Row:
        involved = np.flatnonzero(np.abs(weights) > 1e-9)
        if link.kind == "identity" and len(involved) == 1:
            return dict(
                zip(
                    COLUMNS[1:],
                    (*self._numbers[involved[0]], str(self._status[involved[0]])),
                    strict=True,
                )
            )
        linked, (se, independent) = weights @ self.values, self._errors(weights)
        estimate, low, high = (
            link.natural(linked + self._half(se) * np.array([0, -1, 1]))
            if se >= 0
            else (link.natural(linked), np.nan, np.nan)
        )
        slope, status = link.slope(np.asarray(estimate)), ESTIMATED if se >= 0 else UNDETERMINED
        return dict(
            zip(
                COLUMNS[1:],
                (float(estimate), slope * se, low, high, slope * independent, status),
                strict=True,
            )
        )

    def test(self, value: float, gradient: Floats) -> Row:
        se = self._errors(gradient)[0]
        p = 2 * stdtr(self._df, -abs(value) / se) if se > 0 else np.nan
        return {
            "estimate": value,
            "se": se,
            "low": value - self._half(se),
            "high": value + self._half(se),
            "p": p,
        }

    def _half(self, se: float) -> float:
        return float(stdtrit(self._df, (1 + LEVEL) / 2) * se)

    def _errors(self, gradient: Floats) -> Floats:
        """Clustered and independent. Without an interior peak for all involved, there are none."""
        involved = np.abs(gradient) > 1e-9 * np.abs(gradient).max()
        if not involved.any() or np.isnan(self._numbers[involved, 1]).any():
            return np.full(2, np.nan)
        own = self._covariances[:, involved][:, :, involved]
        return np.sqrt(np.abs(own @ gradient[involved] @ gradient[involved]))
