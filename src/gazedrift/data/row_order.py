"""The order of a trial's fixations. That of the rows is believed only if nothing contradicts it."""

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.data.mapping.likely_columns import named_like
from gazedrift.data.table import ORDINAL, Table, column_key
from gazedrift.errors import InputError

_ENOUGH = 20  # neighbouring rows, to tell a sorted table from chance
_SLIPS = 0.1  # the share of a counter's numbers that may repeat by mistake
_SPREAD = 3  # between the quartiles of a ratio; unrelated numbers give about 5


def in_order(table: Table, rows: pd.DataFrame, owner: Integers) -> Integers | slice:
    """Sort rows by trial and time."""
    if "onset" in rows:
        return _sorted(owner, rows["onset"].to_numpy())
    if table.has(ORDINAL):
        ordinal = table.numbers(ORDINAL)
        order = _sorted(owner, ordinal)
        repeated = np.zeros(len(rows), bool)
        repeated[order] = np.r_[
            False, (np.diff(owner[order]) == 0) & (np.diff(ordinal[order]) == 0)
        ]
        table.require(~repeated & ~np.isnan(ordinal), ORDINAL, "is no new number in its trial.")
        return order
    resumed = (np.diff(owner) != 0) & (owner[1:] <= np.maximum.accumulate(owner)[:-1])
    table.require(
        ~np.r_[False, resumed],
        "trial",
        "returns to a trial that had ended. Keep each trial's rows together and in order, "
        "or add an 'onset' column. If trial numbers restart in each block, "
        "add a column named 'block'.",
    )
    if not _shown_by_a_column(table, rows, owner):
        _require_unsorted(table, rows["gaze"].cat.codes.to_numpy(np.int64), owner)
    return slice(None)


def _sorted(owner: Integers, time: Floats) -> Integers | slice:
    """Most tables are in order, and need neither sorting nor a copy."""
    step = np.diff(owner)
    ordered = ((step > 0) | ((step == 0) & (time[1:] >= time[:-1]))).all()
    return slice(None) if ordered else np.lexsort((time, owner))


def _shown_by_a_column(table: Table, rows: pd.DataFrame, owner: Integers) -> bool:
    """Whether a column such as fixnum or start confirms the order. If it denies it, fail."""
    columns = {column_key(name): name for name in map(str, rows.select_dtypes("number"))}
    shown = False
    likely = (
        (role, key) for role in ("fix_num", "onset", "end") for key in named_like(role, [*columns])
    )
    for role, key in likely:
        numbers = rows[columns[key]].to_numpy(float, na_value=np.nan)
        at = np.flatnonzero(~np.isnan(numbers))
        within, step = np.diff(owner[at]) == 0, np.diff(numbers[at])
        if (step[within] > 0).all():
            shown |= bool(within.any())
            continue
        if not _could_order(role, rows.iloc[at], numbers[at], owner[at]):
            continue
        if (falls := within & (step < 0)).any():
            table.fail(
                int(at[falls.argmax() + 1]),
                columns[key],
                "is less than in the row above, so the fixations may be out of order. If this "
                f'column orders them, give mapping={{"fix_num": "{columns[key]}"}} '
                f'(--map "fix_num={columns[key]}"). If not, rename it.',
            )
    return shown


def _could_order(role: str, rows: pd.DataFrame, numbers: Floats, owner: Integers) -> bool:
    """Whether a column has the content of its name, and is no code, flag or error of gaze."""
    order = np.lexsort((numbers, owner))
    within, gap = np.diff(owner[order]) == 0, np.diff(numbers[order])
    # A number that often repeats in its trial counts something else, such as each option's looks.
    if np.mean(gap[within] == 0) > _SLIPS:
        return False
    if role == "fix_num":
        # If each option has one number, that is the option's code.
        return len(gap) < _ENOUGH or bool(
            (pd.Series(numbers).groupby(rows["gaze"].array, observed=True).nunique() > 1).any()
        )
    # Times are as far apart as their fixations are long, give or take the blanks.
    duration = rows["duration"].to_numpy()[order]
    between = duration[:-1] if role == "onset" else duration[1:]
    within &= between > 0
    if within.sum() < _ENOUGH:
        return True
    low, high = np.quantile(gap[within] / between[within], [0.25, 0.75])
    return bool(high < _SPREAD * low)


def _require_unsorted(table: Table, gaze: Integers, owner: Integers) -> None:
    """Sorted by option, a table has repeated looks at each, and no look ever goes back."""
    gaze, owner = gaze[gaze >= 0], owner[gaze >= 0]
    within, moves = np.diff(owner) == 0, np.diff(gaze) != 0
    if np.count_nonzero(within & ~moves) < _ENOUGH:
        return
    left, reached = gaze[:-1][within & moves], gaze[1:][within & moves]
    options = gaze.max() + 1
    kinds = np.unique(left * options + reached)
    if (
        len(left) >= _ENOUGH * max(len(kinds), 1)
        and not np.isin(reached * options + left, kinds).any()
    ):
        raise InputError(
            f"{table.source} seems to be sorted by {table.place('gaze').header}: every trial "
            "visits the options in the same order, and never returns to one. Give the order in "
            "which the fixations came, in a column 'fix_num' or 'onset'."
        )
