"""Response deadlines, and the trials that they cut short."""

from numbers import Real

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats
from gazedrift.data.data import DEADLINE
from gazedrift.data.table import Table
from gazedrift.errors import InputError, counted

_SHORTEST = 100  # ms; a lower deadline must be in seconds
_EARLY = 500  # ms; a clock may stop this long before the deadline


def with_deadline(table: Table, deadline: float | str | None) -> Table:
    """Give a table the deadline that is a number of ms, or that one of its columns holds."""
    if deadline is None:
        return table
    if isinstance(deadline, str):
        if not table.has(table.key(deadline)):
            raise table.lacks(deadline, "for the deadline")
        return table.copied(table.key(deadline), DEADLINE)
    if not isinstance(deadline, Real) or not _SHORTEST <= deadline < np.inf:
        raise InputError(
            f"The deadline must be a column's name or a number of milliseconds, at least "
            f"{_SHORTEST}, not {deadline!r}."
        )
    return table.with_column(DEADLINE, float(deadline))


def in_milliseconds(table: Table) -> tuple[Floats, list[str]]:
    """The column of deadlines, and a note if it was in seconds."""
    deadline = table.numbers(DEADLINE)
    table.require(~(deadline <= 0), DEADLINE, "is no deadline. Leave it empty if there was none.")
    short = deadline < _SHORTEST
    if not short.any():
        return deadline, []
    if (deadline >= 10 * _SHORTEST).any():
        table.fail(short, DEADLINE, "is too short for milliseconds, which other deadlines are in.")
    return (deadline * 1000).round(9), [f"{table.source}: deadlines read as seconds."]


def censor(rows: pd.DataFrame, opens: Booleans) -> tuple[pd.DataFrame, Booleans, list[str]]:
    """End at the deadline the trials with no response by then, and say which trials they are.

    `opens` marks each trial's first row.
    """
    if DEADLINE not in rows:
        return rows, np.zeros(opens.sum(), bool), []
    rt, deadline, unanswered = rows["rt"], rows[DEADLINE], rows["choice"].isna()
    # A trial that stopped early with no choice, as after a wrong key, did not miss its deadline.
    missed = unanswered & deadline.notna() & ~((rt > 0) & (rt < deadline - _EARLY))
    late = ~unanswered & (rt > deadline)
    notes = [
        f"{what}: {counted(int(which[opens].sum()), 'trial')}."
        for what, which in (
            ("No response by the deadline, so censored there", missed),
            ("Answered after the deadline, so censored there without the choice", late),
        )
        if which.any()
    ]
    censored = missed | late
    rows = rows.assign(rt=rt.mask(censored, deadline), choice=rows["choice"].mask(censored))
    return rows, censored.to_numpy()[opens], notes
