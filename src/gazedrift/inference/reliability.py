"""How well the differences between people's estimates repeat within one study."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gazedrift.errors import InputError
from gazedrift.inference.estimation import FIXED, LEVEL, UNDETERMINED
from gazedrift.inference.result import Fit
from gazedrift.inference.workers import Progress

FEWEST_PEOPLE = 4  # for Fisher's interval
_COLUMNS = ["reliability", "low", "high", "r", "people", "undetermined"]


def reliability(fit: Fit, *, client: Any = None, progress: Progress | None = None) -> pd.DataFrame:
    """Split-half reliability of the per-person estimates, for each parameter and condition.

    Odd and even trials are fitted apart. `r` is the correlation of the two estimates over
    `people`; `reliability` is its Spearman-Brown correction to the full length, with a 95%
    interval. `undetermined` counts those whose estimate is so in either half. They are kept,
    since leaving them out would flatter the design.

    Args:
        fit: A fit by subject, of at least four people.
        client: A Dask client to fit on, in place of this machine's threads.
        progress: Called with the number of pieces done and of all pieces, in each half.
    """
    if not isinstance(fit, Fit) or "subject" not in fit.by:
        raise InputError("Reliability needs each person's estimates, from fit(..., by='subject').")
    if (people := fit.groups["subject"].nunique()) < FEWEST_PEOPLE:
        raise InputError(f"Reliability needs at least {FEWEST_PEOPLE} people, not {people}.")
    cells = [*fit.by, *fit.conditions]
    # Counting within conditions keeps an alternating design from falling into one half.
    trials = fit.data.trials.reset_index(drop=True)[fit.counted].sort_values(fit.data.keys)
    number = trials.groupby(cells, observed=True).cumcount().reindex(range(len(fit.counted)))
    odd, even = (
        fit.repeat(trials=half.to_numpy(), client=client, progress=progress).table
        for half in (number % 2 == 0, number % 2 == 1)
    )
    both = odd[odd["status"] != FIXED].merge(even, on=[*cells, "parameter"])
    keys = [*(column for column in cells if column != "subject"), "parameter"]
    grouped = both.groupby(keys, sort=False, observed=True, dropna=False)
    rows = [(*label, *_agreement(pairs)) for label, pairs in grouped]
    return pd.DataFrame(rows, columns=[*keys, *_COLUMNS])


def _agreement(pairs: pd.DataFrame) -> tuple[float, ...]:
    halves, people = pairs[["estimate_x", "estimate_y"]].to_numpy().T, len(pairs)
    vague = int((pairs[["status_x", "status_y"]] == UNDETERMINED).any(axis=1).sum())
    if people < FEWEST_PEOPLE or not np.ptp(halves, axis=1).all():
        return (np.nan, np.nan, np.nan, np.nan, people, vague)
    r = float(np.corrcoef(halves)[0, 1])
    reach = ndtri((1 + LEVEL) / 2) / np.sqrt(people - 3) * np.array([0, -1, 1])
    half = np.tanh(np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)) + reach)
    return (*np.maximum(2 * half / (1 + half), -1), r, people, vague)
