"""Whether one fit is a special case of another, and in which directions the other is free."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from gazedrift.arrays import Floats, Integers
from gazedrift.inference.estimation import FIXED
from gazedrift.inference.fit_groups import designs_of, rows_by_group
from gazedrift.inference.fitted_params import group_numbers
from gazedrift.inference.formulas import independent_columns, standardising
from gazedrift.inference.linear import Basis
from gazedrift.inference.result import Fit
from gazedrift.models.links import Link
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Checked, Likelihood, Model, Search

Source = tuple[int, str, int]  # a group of the smaller fit, its parameter, and a column of that


class Freedom(NamedTuple):
    """One parameter in one group of the larger fit."""

    search: Search
    basis: Basis
    shared: dict[Source, Floats]  # the smaller fit's directions, in the coefficients of `basis`
    held: Floats | None = None  # where the smaller fit holds it, if it does
    at_limit: bool = False  # whether that is a limit
    idle: bool = False  # whether it has no effect in the smaller fit


Nesting = list[tuple[Integers, list[Freedom]]]  # for each group of the larger fit, with its rows


class _Layout:
    """A fit in the terms of the most general model of its family."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.model = fit, fit.model.in_full({})[0]
        names = fit.table.loc[fit.table["status"] != FIXED, "parameter"].unique()
        self.roles = {name: _roles(fit.model, name) for name in names}
        self.free = {role: name for name, roles in self.roles.items() for role in roles}
        settled = fit.model.in_full(fit.fixed)[1]
        self.fixed = {role: x for role, x in settled.items() if role not in self.free}
        self.group = group_numbers(fit, fit.data.trials)
        self._columns = {
            name: design.columns(fit.data.trials)[0] for name, design in designs_of(fit).items()
        }

    def columns(self, name: str, rows: Integers) -> Floats:
        return self._columns[name][rows] if name in self._columns else np.ones((len(rows), 1))


def nesting(small: Fit, large: Fit) -> Nesting | None:
    """How `large` frees `small`, or None if `small` can do something that `large` cannot."""
    inner, outer = _Layout(small), _Layout(large)
    if inner.model != outer.model or set(inner.free) & set(outer.fixed):
        return None
    for role in set(inner.fixed) & set(outer.fixed):
        if not np.allclose(inner.fixed[role], outer.fixed[role], atol=0):
            return None
    likelihood, found = large.model.likelihood(large.data), []
    for rows in rows_by_group(large):
        if np.ptp(inner.group[rows]):
            return None
        freedoms = []
        for search in likelihood.take(rows).searches(at_rows(large.fixed, rows)):
            if (freedom := _freedom(search, rows, inner, outer)) is None:
                return None
            freedoms.append(freedom)
        found.append((rows, freedoms))
    return _with_idle(found, likelihood, large)


def _with_idle(how: Nesting, likelihood: Likelihood, large: Fit) -> Nesting:
    """Mark what the held values leave without effect, as theta = 1 does a reference point.

    That is judged at the starting values, since an estimate at a limit can do the same by chance.
    """
    if all(each.held is None for _, freedoms in how for each in freedoms):
        return how
    free, held = (
        {name: np.full(len(large.counted), x, float) for name, x in large.params.items()}
        for _ in range(2)
    )
    for rows, freedoms in how:
        for each in freedoms:
            name, start = each.search.name, each.search.start
            free[name][rows], held[name][rows] = start, start if each.held is None else each.held
    order = np.concatenate([rows for rows, _ in how])
    counted = likelihood.take(order)
    scores = [counted.loglik_and_score(at_rows(params, order))[1] for params in (free, held)]
    marked, ends = [], np.cumsum([len(rows) for rows, _ in how])
    for end, (rows, freedoms) in zip(ends, how, strict=True):
        own = slice(end - len(rows), end)
        before, after = (_effective(freedoms, at_rows(score, own)) for score in scores)
        lost = before - after
        marked.append((rows, [x._replace(idle=x.idle or x.search.name in lost) for x in freedoms]))
    return marked


def _effective(freedoms: list[Freedom], scores: Checked) -> set[str]:
    """Those with an effect that no later one has, as a race's baseline has a reference point's."""
    names = [x.search.name for x in reversed(freedoms) if _matters(x.search, scores)]
    if not names:
        return set()
    columns = np.column_stack([scores[name] for name in names]).clip(-1e50, 1e50)
    return {names[i] for i in independent_columns(columns)}


def _matters(search: Search, scores: Checked) -> bool:
    return bool(np.abs(scores[search.name]).max() * search.scale > 1e-8)


def _roles(model: Model, name: str) -> list[str]:
    before, after = (model.in_full({name: value})[1] for value in (0.0, 1.0))
    return [role for role in after if after[role] != before[role]]


def _freedom(search: Search, rows: Integers, inner: _Layout, outer: _Layout) -> Freedom | None:
    basis = _basis(outer.columns(search.name, rows), search.link)
    roles = outer.roles[search.name]
    sources = {inner.free[role] for role in roles if role in inner.free}
    values = [x for role, x in at_rows(inner.fixed, rows).items() if role in roles]
    if len(sources) + bool(values) > 1 or not all(np.allclose(x, values[0]) for x in values):
        return None  # the larger fit ties together what the smaller keeps apart
    if sources:
        x = inner.columns(name := sources.pop(), rows)
        if not _spans(basis.columns, x):
            return None
        if (link := _basis(x, search.link).link) != basis.link and basis.link == Link():
            x = x * link.slope(np.asarray(inner.fit.params[name])[rows])[:, None]
        directions = np.linalg.lstsq(basis.columns, x, rcond=None)[0].T
        shared = {(int(inner.group[rows[0]]), name, i): way for i, way in enumerate(directions)}
        return Freedom(search, basis, shared)
    if not values:
        return Freedom(search, basis, {}, idle=True)
    value = values[0]
    if (value < search.low).any() or (value > search.high).any():
        return None
    with np.errstate(divide="ignore"):
        if np.ptp(value) and not _spans(basis.columns, basis.link.of(value)[:, None]):
            return None
    return Freedom(search, basis, {}, value, bool(np.isin(value, (search.low, search.high)).any()))


def _basis(x: Floats, link: Link) -> Basis:
    """As in a fit: each condition's own value if the columns allow it, or else a link's scale."""
    cells, cell = np.unique(x, axis=0, return_inverse=True)
    if len(cells) == len(independent_columns(x)):
        return Basis(np.eye(len(cells))[cell], Link())
    return Basis(x @ standardising(x), link)


def _spans(columns: Floats, others: Floats) -> bool:
    if not np.isfinite(others).all():
        return False
    space = orth(columns)
    left = others - space @ (space.T @ others)
    return bool((np.linalg.norm(left, axis=0) <= 1e-8 * np.linalg.norm(others, axis=0)).all())
