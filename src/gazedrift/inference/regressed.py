"""Maximum likelihood with formulas: each such parameter gives way to its coefficients."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from gazedrift.arrays import Floats, Integers, boundaries, members
from gazedrift.inference import linear
from gazedrift.inference.conditions import conditions
from gazedrift.inference.estimation import COLUMNS, ESTIMATED, LEVEL, UNDETERMINED, Estimate
from gazedrift.inference.formulas import Design, independent_columns, standardising
from gazedrift.inference.linear import Basis
from gazedrift.inference.shared_terms import compare_people
from gazedrift.inference.surface import Climbable
from gazedrift.models.links import Link
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Batched, Checked, Likelihood, Search, Sums

_WIDEST = 8  # the limit of a coefficient, in its link's standard deviations
Row = dict[str, Any]


def cell_name(parameter: str, levels: Iterable[object]) -> str:
    return f"{parameter}[{'/'.join(str(level).replace('/', '%2F') for level in levels)}]"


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
    ) -> None:
        self._inner, self._designs, self._trials = inner, designs, trials
        self.starts, self.jump = inner.starts, inner.jump
        self._own: dict[str, _Coefficients] = {}

    def take(self, rows: Integers) -> Self:
        return type(self)(self._inner.take(rows), self._designs, self._trials.iloc[rows])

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
            between = compare_people([self._designs[name].formula], self._trials)
            summary, link = _Summary(estimate, at, between), own.basis.link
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
                found = summary.test(weights @ summary.values if weights.any() else np.nan, weights)
                yield "coefficients", {"parameter": name, "term": term, "link": link.kind, **found}

    @property
    def columns(self) -> dict[str, Floats]:
        return {name: own.basis.columns for name, own in self._own.items()}

    @cached_property
    def _terms(self) -> dict[str, Floats]:
        return {name: design.columns(self._trials)[0] for name, design in self._designs.items()}

    def _coefficients(self, search: Search) -> _Coefficients:
        design, x, link = self._designs[search.name], self._terms[search.name], search.link
        kept = independent_columns(x)
        cells = conditions(design, self._trials)
        if not design.covariates and len(cells.cells) == len(kept):
            to_terms: Floats = np.zeros((x.shape[1], len(kept)))
            to_terms[kept] = np.linalg.inv(cells.x[:, kept])
            names = [cell_name(search.name, cell) for cell in cells.cells.to_numpy()]
            searches = [replace(search, name=name) for name in names]
            return _Coefficients(Basis((x @ to_terms).round(), Link()), to_terms, searches)
        to_terms = standardising(x)
        centre, reach = float(link.of(link.typical)), _WIDEST * link.sd
        with np.errstate(divide="ignore"):
            start, *spread = np.clip(
                link.of(np.r_[search.start, search.spread]), centre - reach / 3, centre + reach / 3
            )
        common = replace(search, scale=2 * link.sd, at_low="", at_high="")
        if search.rate:
            rare = f"{search.name} is too rare to tell how it varies. That needs no action."
            common = replace(common, if_undetermined=rare)
        searches = [
            replace(
                common,
                name=f"{search.name}[Intercept]",
                start=start,
                low=centre - reach,
                high=centre + reach,
                spread=tuple(spread),
                coefficient="intercept",
            ),
            *(
                replace(
                    common,
                    name=f"{search.name}[{design.terms[i]}]",
                    start=0.0,
                    low=-reach,
                    high=reach,
                    spread=(0.0, 0.0),
                    coefficient="effect",
                )
                for i in kept[1:]
            ),
        ]
        return _Coefficients(Basis(x @ to_terms, link), to_terms, searches)


class _RegressedByPerson(Regressed):
    """Also implements `Batched`, where each person has a single value of each parameter."""

    def sums(
        self, groups: Sequence[Integers], fixed: Checked, free: Sequence[str]
    ) -> Callable[[Integers, Floats], Sums]:
        """The likelihood's own sums for each person, carried to the coefficients."""
        assert isinstance(self._inner, Batched)
        owner = np.array([name.partition("[")[0] for name in free])
        names, person = (
            list(dict.fromkeys(owner.tolist())),
            pd.factorize(self._trials["subject"])[0],
        )
        people: list[Integers] = []
        links, weights = [], []  # by group; the weights as [person, parameter, coefficient]
        for rows in groups:
            part, own = self.take(rows), members(pd.factorize(person[rows])[0])
            part.searches(at_rows(fixed, rows))
            bases = {name: each.basis for name, each in part._own.items()}
            people += [rows[each] for each in own]
            links.append([bases[name].link if name in bases else Link() for name in names])
            weights.append(np.zeros((len(own), len(names), len(free))))
            for i, name in enumerate(names):
                columns = bases[name].columns[[each[0] for each in own]] if name in bases else 1
                weights[-1][:, i, owner == name] = columns
        first = boundaries(np.array([len(each) for each in weights]))
        by_person = self._inner.sums(people, fixed, names)

        def evaluate(group: Integers, values: Floats) -> Sums:
            count, size = values.shape
            total = Sums(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
            for g in np.unique(group):
                at = np.flatnonzero(group == g)
                linked = np.einsum("pnc,kc->nkp", weights[g], values[at])
                natural = np.array([x.natural(y) for x, y in zip(links[g], linked, strict=True)])
                slopes = np.array([x.slope(y) for x, y in zip(links[g], natural, strict=True)])
                whose = np.tile(np.arange(first[g], first[g + 1]), len(at))
                found = by_person(whose, natural.reshape(len(names), -1).T)
                chain = np.einsum("nkp,pnc->kpnc", slopes, weights[g])
                shape = chain.shape[:3]
                total.loglik[at] = found.loglik.reshape(shape[:2]).sum(axis=1)
                total.gradient[at] = np.vecmat(found.gradient.reshape(shape), chain).sum(axis=1)
                total.outer[at] = (chain.mT @ found.outer.reshape(*shape, -1) @ chain).sum(axis=1)
            return total

        return evaluate


def with_formulas(
    likelihood: Likelihood,
    designs: Mapping[str, Design],
    trials: pd.DataFrame,
) -> Climbable:
    if not designs:
        return likelihood
    variables = list({name for design in designs.values() for name in design.variables})
    batched = isinstance(likelihood, Batched) and bool(
        (trials.groupby("subject", observed=True)[variables].nunique() == 1).all(axis=None)
    )
    return (_RegressedByPerson if batched else Regressed)(likelihood, designs, trials)


class _Summary:
    """Combinations of some of an estimate's coefficients, by the delta method."""

    def __init__(self, estimate: Estimate, at: list[int], between_people: bool) -> None:
        self._between_people = between_people
        self._estimate, self._at, self.values = estimate, at, estimate.numbers[at, 0]

    def level(self, weights: Floats, link: Link) -> Row:
        involved = np.flatnonzero(np.abs(weights) > 1e-9)
        if link.kind == "identity" and len(involved) == 1:
            own = self._at[involved[0]]
            found = [*self._estimate.numbers[own], self._estimate.status[own]]
        else:
            se, independent, df = self._errors(weights)
            half = stdtrit(df, (1 + LEVEL) / 2) * se
            natural = link.natural(weights @ self.values + np.array([0, -half, half]))
            slope, status = link.slope(natural)[0], ESTIMATED if se >= 0 else UNDETERMINED
            found = [natural[0], slope * se, *natural[1:], slope * independent, status]
        return dict(zip(COLUMNS[1:], found, strict=True))

    def test(self, value: float, gradient: Floats) -> Row:
        se, independent, df = self._errors(gradient)
        if self._between_people and se < independent:  # only by chance, and then too low
            se = independent
        half = stdtrit(df, (1 + LEVEL) / 2) * se
        p = 2 * stdtr(df, -abs(value) / se) if se > 0 else np.nan
        return {"estimate": value, "se": se, "low": value - half, "high": value + half, "p": p}

    def _errors(self, gradient: Floats) -> tuple[float, float, float]:
        """Clustered, independent, and the degrees of freedom. They need an interior peak."""
        estimate, weights = self._estimate, np.zeros(len(self._estimate.numbers))
        weights[self._at] = gradient * (np.abs(gradient) > 1e-9 * np.abs(gradient).max())
        at = np.flatnonzero(weights)
        if not len(at) or np.isnan(estimate.numbers[at, 1]).any():
            return np.nan, np.nan, np.nan
        df = estimate.clusters.degrees_of_freedom(weights) if estimate.clusters else np.inf
        se, independent = np.sqrt(
            np.abs(estimate.covariances[:, at][:, :, at] @ weights[at] @ weights[at])
        )
        return se if df > 0 else np.nan, independent, df
