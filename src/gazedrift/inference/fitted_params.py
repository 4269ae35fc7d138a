"""Turns a fit's tables back into parameters, for its own trials or for others."""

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
            values = np.full(len(fit.groups) + 1, rows["estimate"].median())
            values[group_numbers(fit, rows)] = rows["estimate"]
            params[str(name)] = values[group]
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
    owner = group_numbers(fit, terms)
    values, strangers, guesses = np.empty(len(x)), ~np.isin(group, owner), []
    for number, own in terms.groupby(owner):
        link = Link() if own["link"].iloc[0] == "identity" else search.link
        estimates = own["estimate"].to_numpy()
        values[group == number] = link.natural(x[group == number] @ estimates)
        guesses.append(link.natural(x[strangers] @ estimates))
    values[strangers] = np.median(guesses, axis=0)
    # A condition that a group lacked follows from its others, and may come out beyond a limit.
    return values.clip(*search.link.ends)
