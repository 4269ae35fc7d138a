"""Response deadlines, and the trials that they cut short."""

from numbers import Real

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.data import DEADLINE
from gazedrift.data.repairs import Repair, repaired
from gazedrift.data.runs import first_rows
from gazedrift.data.table import Table
from gazedrift.errors import InputError

SHORTEST = 100  # ms; a lower deadline must be in seconds
_EARLY = 500  # ms; a clock may stop this long before the deadline
_NINES = (99, 999, 9999, 99999, 999999)
_COMMON = 5  # missed trials whose very same rt is a code


def is_none(deadline: object) -> bool:
    """Whether the user says that there was no deadline. None says nothing."""
    return deadline is not None and str(deadline).strip().lower() in ("none", "false", "inf")


def without_miss_codes(rt: Floats, unanswered: Booleans) -> Floats:
    """Programs often give a trial with no response an rt such as 0, -1 or 999."""
    if not unanswered.any():
        return rt
    return np.where(unanswered & ((rt <= 0) | np.isin(rt, _NINES)), np.nan, rt)


def with_deadline(table: Table, deadline: float | str | None) -> Table:
    """Give a table the deadline that is a number of ms, or that one of its columns holds."""
    if deadline is None or is_none(deadline):
        return table
    if isinstance(deadline, str):
        if not table.has(table.key(deadline)):
            raise table.lacks(deadline, "for the deadline")
        return table.copied(table.key(deadline), DEADLINE)
    if not isinstance(deadline, Real) or not SHORTEST <= deadline < np.inf:
        raise InputError(
            f"The deadline must be a column's name or a number of milliseconds, at least "
            f'{SHORTEST}, or "none", not {deadline!r}.'
        )
    return table.with_column(DEADLINE, float(deadline))


def in_milliseconds(table: Table) -> tuple[Floats, list[str]]:
    """The column of deadlines, and a note if it was in seconds."""
    deadline = table.numbers(DEADLINE)
    table.require(~(deadline <= 0), DEADLINE, "is no deadline. Leave it empty if there was none.")
    short = deadline < SHORTEST
    if not short.any():
        return deadline, []
    if (deadline >= 10 * SHORTEST).any():
        table.fail(short, DEADLINE, "is too short for milliseconds, which other deadlines are in.")
    return (deadline * 1000).round(9), [f"{table.source}: deadlines read as seconds."]


def ran_out(rt: Floats, deadline: Floats, unanswered: Booleans) -> Booleans:
    """Which trials missed their deadline. One that stopped early, as at a wrong key, did not."""
    early = unanswered & (rt < deadline - _EARLY)
    times, counts = np.unique(rt[early], return_counts=True)
    if counts.max(initial=0) >= max(_COMMON, early.sum() / 2):
        early &= rt != times[counts.argmax()]
    return unanswered & ~np.isnan(deadline) & ~early


def censor(rows: pd.DataFrame, owner: Integers) -> tuple[pd.DataFrame, Booleans, list[Repair]]:
    """End at the deadline the trials with no response by then, and say which trials they are."""
    if DEADLINE not in rows:
        return rows, np.zeros(owner[-1] + 1, bool), []
    trials = rows[["rt", "choice", DEADLINE]].iloc[first_rows(owner)]
    rt, deadline, unanswered = trials["rt"], trials[DEADLINE], trials["choice"].isna()
    missed = ran_out(rt.to_numpy(), deadline.to_numpy(), unanswered.to_numpy())
    late = (~unanswered & (rt > deadline)).to_numpy()
    repairs = [
        repair
        for what, which in (
            ("No response by the deadline, so censored there", missed),
            ("Answered after the deadline, so censored there without the choice", late),
        )
        for repair in repaired(what, "trial", np.flatnonzero(which))
    ]
    censored = missed | late
    rt, choice = rows["rt"].mask(censored[owner], rows[DEADLINE]), rows["choice"]
    return rows.assign(rt=rt, choice=choice.mask(censored[owner])), censored, repairs
