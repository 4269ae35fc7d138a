"""Turns a fit's tables back into parameters, for its own trials or for others."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, listed
from gazedrift.inference.estimation import FIXED
from gazedrift.inference.formulas import Design, Formula
from gazedrift.models.links import Link

if TYPE_CHECKING:
    from gazedrift.inference.result import Fit


def fitted_params(fit: "Fit", trials: pd.DataFrame) -> dict[str, float | Floats]:
    formulas = {formula.parameter: formula for formula in map(Formula.parse, fit.formulas)}
    group, params = group_numbers(fit, trials), dict[str, float | Floats]()
    for name, rows in fit.table[fit.table["status"] != FIXED].groupby("parameter", sort=False):
        if name in formulas:
            params[str(name)] = _by_formula(fit, formulas[str(name)], trials, group)
        elif fit.by:
            found = zip(group_numbers(fit, rows), rows["estimate"], strict=True)
            params[str(name)] = _by_group(
                fit, trials, group, {i: partial(_same, x) for i, x in found}
            )
        else:
            params[str(name)] = float(rows["estimate"].iloc[0])
    return params


def fixed_for(
    fixed: dict[str, float | Floats], own: Recording, data: Recording
) -> dict[str, float | Floats]:
    varying = [name for name, x in fixed.items() if np.ndim(x)]
    if varying and not own.trials[own.keys].equals(data.trials[data.keys]):
        raise InputError(
            f"{listed(varying)} was fixed trial by trial, which other data cannot take."
        )
    return fixed


def group_numbers(fit: "Fit", rows: pd.DataFrame) -> Integers:
    """Each row's place in `fit.groups`, or -1."""
    if not fit.by:
        return np.zeros(len(rows), int)
    if lacking := [column for column in fit.by if column not in rows]:
        raise InputError(f"The fit is by {listed(lacking)}, which these data do not have.")
    known, wanted = (
        pd.MultiIndex.from_frame(x[list(fit.by)].astype(str)) for x in (fit.groups, rows)
    )
    return np.asarray(known.get_indexer(wanted))


def _by_formula(fit: "Fit", formula: Formula, trials: pd.DataFrame, group: Integers) -> Floats:
    x = Design(formula, fit.data.trials).columns(trials)[0]
    searches = fit.model.likelihood(fit.data).searches(
        {k: np.asarray(v) for k, v in fit.fixed.items()}
    )
    search = next(search for search in searches if search.name == formula.parameter)
    terms = fit.coefficients[fit.coefficients["parameter"] == formula.parameter]

    def value(own: pd.DataFrame, rows: Integers) -> Floats:
        link = Link() if own["link"].iloc[0] == "identity" else search.link
        return link.natural(x[rows] @ own["estimate"].fillna(0).to_numpy())

    owner = group_numbers(fit, terms)
    values = {i: partial(value, terms[owner == i]) for i in np.unique(owner).tolist()}
    # A condition that a group lacked follows from its others, and may come out beyond a limit.
    return _by_group(fit, trials, group, values).clip(*search.link.ends)


def _same(value: float, rows: Integers) -> Floats:
    return np.full(len(rows), value)


def _by_group(
    fit: "Fit",
    trials: pd.DataFrame,
    group: Integers,
    values: Mapping[int, Callable[[Integers], Floats]],
) -> Floats:
    """A group that was not fitted takes the median of those in its condition, or else of all."""
    result, others = np.empty(len(trials)), [name for name in fit.by if name != "subject"]
    order = np.argsort(group, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        if len(rows) and group[rows[0]] in values:
            result[rows] = values[group[rows[0]]](rows)
    if len(strangers := np.flatnonzero(~np.isin(group, list(values)))):
        theirs, known = (
            x[others].astype(str).to_numpy() for x in (trials.iloc[strangers], fit.groups)
        )
        labels = np.array(["\t".join(row) for row in theirs])
        for label in np.unique(labels):
            alike = [i for i in values if "\t".join(known[i]) == label] or list(values)
            rows = strangers[labels == label]
            result[rows] = np.median([values[i](rows) for i in alike], axis=0)
    return result
