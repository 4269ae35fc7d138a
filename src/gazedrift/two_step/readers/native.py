"""The native two-step table: one row per trial, or one per fixation with its stage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Integers, members
from gazedrift.data.repairs import Repair
from gazedrift.data.runs import differs, first_rows, numbered
from gazedrift.data.study import covariate, key_names, require_constant
from gazedrift.data.table import Table
from gazedrift.data.time_units import TimeUnit
from gazedrift.errors import InputError, listed
from gazedrift.two_step.readers import choices, codes, gaze, kool2016
from gazedrift.two_step.steps import COLORS, INPUT_ROW, REWARD_CHANCES, Steps

REQUIRED = ("subject", "choice1", "choice2", "reward")
COLUMNS = (
    *Steps.KEYS, "choice1", "state", "choice2", "reward", "common", "rt1", "rt2", *COLORS,
    *REWARD_CHANCES, *gaze.COLUMNS, "practice", "missed",
)  # fmt: skip
_WIDEST_COLOR = 0.5


class Settings(NamedTuple):
    missed: Sequence[str]
    codes: Mapping[str, set[str]]  # those of each column of choices, in all tables
    time_unit: TimeUnit


class Part(NamedTuple):
    """Rows that share their codes. Its trials include those with a `reason` to be excluded."""

    source: str
    trials: pd.DataFrame
    fixations: pd.DataFrame  # `row` is the position of each one's trial
    input_rows: Any  # the number of each row that was read
    owner: Integers  # and the position of its trial
    columns: set[str]  # that the table had
    notes: list[str]
    repairs: list[Repair]


def interpret(table: Table, settings: Settings) -> list[Part]:
    """One part, or one for each person if their codes differ, as if they had their own files."""
    if table.cells.empty:
        return []
    try:
        return [_part(table, settings)]
    except codes.MixedCodesError:
        people = members(pd.factorize(table.labels("subject")[0])[0])
        if len(people) == 1:
            raise
    return [_part(replace(table, cells=table.cells.iloc[rows]), settings) for rows in people]


def keys_of(table: Table) -> pd.DataFrame:
    """Of trials that are left out before their keys are checked."""
    keys = pd.DataFrame({key: covariate(table, key) for key in Steps.KEYS if table.has(key)})
    return keys.drop_duplicates() if table.has("gaze") else keys


def _part(table: Table, settings: Settings) -> Part:
    rows = _keys(table)
    owner = numbered(rows)
    opening = first_rows(owner)
    if not table.has("gaze"):
        table.require(
            ~rows.duplicated().to_numpy(),
            "trial",
            "is in this person's data twice. If numbers restart, add a column named 'session' "
            "(values start afresh) or 'block' (learning carries on). If the rows are fixations, "
            "their columns must be named stage, gaze and duration.",
        )
    codings, notes = choices.interpret(table, rows, owner, settings.missed, settings.codes)
    for column in (*COLORS, *REWARD_CHANCES):
        if table.has(column):
            rows[column] = _probabilities(table, column, rows["reason"] == "")
    for column in rows.columns.difference(list(Steps.KEYS)):
        if table.has(column):
            require_constant(table, rows, owner, column)
    times, fixations, more, repairs = gaze.interpret(
        table, rows, owner, codings, settings.time_unit
    )
    rows = rows.assign(**times)
    known = {*COLUMNS, kool2016.LEFT_OUT, INPUT_ROW} - (set() if table.has("gaze") else {"onset"})
    for column in table.cells.columns.difference(list(known), sort=False):
        values, name = pd.Series(covariate(table, column)), table.headers[column]
        if not differs(values, opening[owner]).any():
            rows[name + "_as_given" * (name in (*rows, "row", "onset"))] = values

    trials = rows.iloc[opening].reset_index(drop=True)
    # Notes reach reports, which are shared, so they name no folders.
    notes = [note.replace(table.source, Path(table.source).name) for note in (*notes, *more)]
    return Part(
        table.source,
        trials,
        fixations,
        table.cells.index,
        owner,
        set(table.cells.columns),
        notes,
        repairs,
    )


def _keys(table: Table) -> pd.DataFrame:
    rows = pd.DataFrame()
    for key in filter(table.has, Steps.KEYS[:-1]):
        problem = f"leaves this row without a {key}. Fill it in, or remove a row that is no trial."
        if key != "subject":
            problem += f" To do without the column, give {codes.ignoring(table.headers[key])}."
        rows[key] = key_names(table, key, problem)
    if table.has("trial"):
        number = table.numbers("trial")
        table.require(number % 1 == 0, "trial", "is not a whole number, which orders the trials.")
        return rows.assign(trial=number.astype(np.int64))
    if table.has("gaze"):
        raise InputError(f"{table.source} has fixations, and so needs a column 'trial'.")
    return rows.assign(trial=rows.groupby("subject", observed=True).cumcount() + 1)


def _probabilities(table: Table, column: str, answered: "pd.Series[bool]") -> np.ndarray:
    values = np.where(answered, table.numbers(column), np.nan)
    if column in COLORS:
        if not table.has(*COLORS):
            raise InputError(f"{table.source} needs both {listed(COLORS)}, or neither.")
        problem = "is not a deviation from the usual chance of the transition, such as -0.25."
        table.require(~(np.abs(values) > _WIDEST_COLOR), column, problem)
    else:
        table.require(~(np.abs(values - 0.5) > 0.5), column, "is not a probability from 0 to 1.")
    return values
