"""Summaries of everyone's own estimates."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, stdtr, stdtrit

from gazedrift.arrays import Floats
from gazedrift.inference.estimation import LEVEL

MEANING = (
    "Everyone counts, also those whose estimate is undetermined or did not converge: they tend to "
    "have the largest values. A few of them can move the mean, so quote the median where the two "
    "differ. Its interval, and p_sign, are from the sign test."
)
_COLUMNS = ["mean", "se", "low", "high", "sd", "median", "median_low", "median_high", "people"]


def summarised(estimates: pd.DataFrame, keys: list[str], tests: bool = False) -> pd.DataFrame:
    """The mean with its t interval, and the median with a distribution-free one.

    Weights by precision would not do: a ratio such as bonus has a larger error the larger it is.
    `estimates` has the columns `estimate`, `undetermined` and `arbitrary`.
    """
    rows = []
    for label, own in estimates.groupby(keys, sort=False, observed=True, dropna=False):
        values = np.sort(own["estimate"].dropna().to_numpy(float))
        if len(values) and not own["arbitrary"].all():
            row = [*label, *_mean(values), *_median(values), len(values), own["undetermined"].sum()]
            rows.append([*row, _sign_test(values)] if tests else row)
    names = [*keys, *_COLUMNS, "undetermined"]
    if not tests:
        return pd.DataFrame(rows, columns=names)
    table = pd.DataFrame(rows, columns=[*names, "p_sign"]).astype({"mean": float, "se": float})
    df = table["people"].astype(float) - 1
    table.insert(len(names), "p", 2 * stdtr(df, -(table["mean"] / table["se"]).abs()))
    return table


def _mean(values: Floats) -> list[float]:
    mean, count = values.mean(), len(values)
    sd = values.std(ddof=1) if count > 1 else np.nan
    se = sd / np.sqrt(count)
    half = stdtrit(count - 1, (1 + LEVEL) / 2) * se
    return [mean, se, mean - half, mean + half, sd]


def _median(ascending: Floats) -> list[float]:
    """Between the order statistics that cover it at least as often as `LEVEL`. That takes six."""
    count = len(ascending)
    rank = int((bdtr(np.arange(count), count, 0.5) <= (1 - LEVEL) / 2).sum())
    ends = [ascending[rank - 1], ascending[-rank]] if rank else [np.nan, np.nan]
    return [float(np.median(ascending)), *ends]


def _sign_test(values: Floats) -> float:
    above, below = int((values > 0).sum()), int((values < 0).sum())
    return min(2 * float(bdtr(min(above, below), above + below, 0.5)), 1.0)
