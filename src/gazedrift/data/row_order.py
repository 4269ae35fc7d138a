"""The order of a trial's fixations. That of the rows is believed only if nothing contradicts it."""

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.data.mapping.likely_columns import named_like
from gazedrift.data.table import ORDINAL, Table, column_key
from gazedrift.errors import InputError

_ENOUGH = 20  # neighbouring rows, to tell a sorted table from chance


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
    for key in (
        key for role in ("fix_num", "onset", "end") for key in named_like(role, [*columns])
    ):
        numbers = rows[columns[key]].to_numpy(float, na_value=np.nan)
        at = np.flatnonzero(~np.isnan(numbers))
        # A number that repeats in its trial counts something else, such as each option's looks.
        repeats = pd.MultiIndex.from_arrays([owner[at], numbers[at]]).duplicated()
        at = at[~np.isin(owner[at], owner[at[repeats]])]
        within, step = np.diff(owner[at]) == 0, np.diff(numbers[at])
        if (falls := within & (step < 0)).any():
            table.fail(
                int(at[falls.argmax() + 1]),
                columns[key],
                "is less than in the row above, so the fixations may be out of order. If this "
                f'column orders them, give mapping={{"fix_num": "{columns[key]}"}} '
                f'(--map "fix_num={columns[key]}"). If not, rename it.',
            )
        shown |= bool(within.any() and not repeats.any())
    return shown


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
