"""A finished fit taken apart again: its groups of trials, its designs and its trials' logliks."""

import numpy as np

from gazedrift.arrays import Booleans, Floats, Integers, members
from gazedrift.errors import LimitError
from gazedrift.inference.estimation import UNDETERMINED
from gazedrift.inference.fitted_params import group_numbers
from gazedrift.inference.formulas import Design, Formula
from gazedrift.inference.regressed import with_formulas
from gazedrift.inference.result import Fit
from gazedrift.inference.surface import Climbable, Group
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Remembering, TrialBeyondLimits


def rows_by_group(fit: Fit, among: Booleans | None = None) -> list[Integers]:
    """In the order of `fit.groups`. Trials of no fitted group come first, together."""
    rows = np.flatnonzero(fit.counted if among is None else among)
    number = group_numbers(fit, fit.data.trials)[rows]
    return [rows[own] for own in members(number + 1) if len(own)]


def designs_of(fit: Fit) -> dict[str, Design]:
    formulas = map(Formula.parse, fit.formulas)
    return {formula.parameter: Design(formula, fit.data.trials) for formula in formulas}


def objective_of(fit: Fit) -> Climbable:
    likelihood = fit.model.likelihood(fit.data)
    return with_formulas(likelihood, designs_of(fit), fit.data.trials)


def parameter_counts(fit: Fit) -> Integers:
    """Each group's parameters that have an effect. Fits saved by 0.4.0 list the idle ones too."""
    counts = fit.groups["parameters"].to_numpy(copy=True)
    vague = np.unique(group_numbers(fit, fit.table[fit.table["status"] == UNDETERMINED]))
    if len(vague):
        objective, rows = objective_of(fit), rows_by_group(fit)
        for g in vague:
            counts[g] = Group.of(objective, rows[g], at_rows(fit.fixed), fit.priors).rank()
    return counts


def trial_logliks(fit: Fit, among: Booleans | None = None) -> Floats:
    """Of these trials, or the counted ones, and 0 for the rest. All trials still teach."""
    likelihood, logliks = fit.model.likelihood(fit.data), np.zeros(len(fit.counted))
    among = fit.counted if among is None else among
    # A learner lives through its whole run, even other groups' trials, at one group's parameters.
    apart = isinstance(likelihood, Remembering)
    for rows in rows_by_group(fit, among) if apart else [np.flatnonzero(among)]:
        try:
            logliks[rows] = likelihood.take(rows).loglik(at_rows(fit.params, rows))
        except TrialBeyondLimits as error:
            trial = fit.data.describe_trial(int(rows[error.row]))
            raise LimitError(f"The trial with {trial} cannot be predicted. {error}") from None
    return logliks


def information_criteria(fit: Fit, size: Integers) -> dict[str, float]:
    """In BIC, a group's parameters are informed by its own trials alone."""
    deviance = -2 * fit.loglik
    return {
        "aic": deviance + 2 * size.sum(),
        "bic": deviance + size @ np.log(fit.groups["trials"].to_numpy()),
    }


def pools_people(fit: Fit) -> bool:
    return bool((fit.groups["people"] > 1).any())
