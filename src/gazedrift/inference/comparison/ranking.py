"""Puts models in order, where estimated likelihoods may be too noisy to tell some apart."""

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans
from gazedrift.inference.estimation import LEVEL
from gazedrift.inference.monte_carlo import ERROR

_PER_LOGLIK = {"aic": -2, "bic": -2}
SAME = 1e-3  # in log-likelihood, by which two searches for one maximum may differ
_WITHIN = 3  # Monte-Carlo errors; a search also gains a little from the noise that it meets


def tied_with(table: pd.DataFrame, criterion: str, row: int) -> Booleans:
    """Which models are within the Monte-Carlo error of this one, itself included."""
    score = table[criterion].to_numpy() / _PER_LOGLIK.get(criterion, 1)
    error = table[ERROR].to_numpy() if ERROR in table else np.zeros(len(table))
    with np.errstate(invalid="ignore"):  # two may hold a trial impossible
        close = np.abs(score - score[row]) < _WITHIN * np.hypot(error, error[row]) + SAME
    return np.asarray(close | (np.arange(len(table)) == row))


def ranked(table: pd.DataFrame, criterion: str, tests: pd.DataFrame) -> pd.DataFrame:
    """The best first. Of those that tie, that is the simplest which none of the others beats."""
    left = table.sort_values(criterion, ascending=criterion in _PER_LOGLIK, kind="stable")
    clear, order = tests[tests["p"] < 1 - LEVEL], []
    while len(left):
        tied = left[tied_with(left, criterion, 0)]
        if len(tied) > 1:
            beaten = tied["model"].isin(clear.loc[clear["model"].isin(tied["model"]), "against"])
            size = tied["parameters" if "parameters" in tied else "p_loo"]
            tied = tied.iloc[np.lexsort((size, beaten))]
        order.append(tied.index[0])
        left = left.drop(order[-1])
    return table.loc[order].reset_index(drop=True)
