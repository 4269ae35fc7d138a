"""Checks a native table, and puts its rows in order and in ms, before any cleaning."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Integers
from gazedrift.data import limits
from gazedrift.data.data import DEADLINE, TRIAL_KEYS, option_names, value_columns
from gazedrift.data.deadlines import in_milliseconds, without_miss_codes
from gazedrift.data.mapping.joins import without_key
from gazedrift.data.row_order import in_order
from gazedrift.data.runs import differs, first_rows, numbered
from gazedrift.data.table import MISSING, ORDINAL, Table, column_key
from gazedrift.data.time_units import to_milliseconds
from gazedrift.errors import UnknownLayoutError, listed

_THREADS = 2  # more would take more memory than they save time


@dataclass(frozen=True, eq=False)
class Study:
    """Rows of fixations in order, each with its trial's columns. Times are in ms."""

    source: str
    rows: pd.DataFrame
    owner: Integers  # the number of each row's trial, from 0 and never falling
    keys: list[str]
    notes: list[str]


def interpret(table: Table, time_unit: str | None) -> Study:
    values, options = value_columns(table.cells), option_names(table.cells)
    times = [column for column in ("rt", "duration", "onset") if table.has(column)]
    limits.require_options(table.source, len(options))
    keys = [key for key in TRIAL_KEYS if table.has(key)]

    def converted(column: str) -> Any:
        if column in ("choice", "gaze"):
            return _options(table, column, options)
        return (
            key_names(table, column, without_key(column))
            if column in keys
            else table.numbers(column)
        )

    wanted = [*keys, "rt", "choice", *values, *times[1:], "gaze"]
    with ThreadPoolExecutor(_THREADS) as pool:  # Arrow and NumPy work without Python's lock
        columns = pool.map(converted, wanted)
        read = {key: next(columns) for key in keys}
        names = pd.DataFrame(read, copy=False)
        owner = numbered(names)
        read.update(zip(wanted[len(keys) :], columns, strict=True))
    if "block" in keys and not names.take(first_rows(owner)).duplicated(["subject", "trial"]).any():
        keys.remove("block")  # trial numbers run on, so it is only a covariate

    read["rt"] = without_miss_codes(read["rt"], read["choice"].isna())
    notes: list[str] = []
    if table.has(DEADLINE):
        read[DEADLINE], notes = in_milliseconds(table)
    if table.has("attribute"):
        read["attribute"] = _attributes(table, options)
    if table.has("blank") and not table.has("onset"):
        read["blank"] = table.numbers("blank")
        table.require(~(read["blank"] < 0), "blank", "is a negative time.")
    others = [name for name in map(str, table.cells) if name not in read and name != ORDINAL]
    rows = pd.DataFrame(read | {name: covariate(table, name) for name in others}, copy=False)

    for column in ("rt", "duration"):
        table.require(~(rows[column] < 0).to_numpy(), column, "is a negative time.")
    for column in times[1:]:
        timed = rows[column].notna() | rows["gaze"].isna()
        table.require(timed.to_numpy(), column, "leaves a fixation without its time.")
    require_constant(table, rows, owner, "rt", "choice", *values, *[DEADLINE] * table.has(DEADLINE))
    choice = rows["choice"].cat.codes.to_numpy()
    absent = np.zeros(len(rows), bool)
    for option, column in enumerate(values):
        absent |= (choice == option) & np.isnan(read[column])
    table.require(~absent, "choice", "was not on offer: its value is empty.")

    order = in_order(table, rows, owner)
    notes += to_milliseconds(table, rows, owner, time_unit)
    study = Study(table.source, rows.iloc[order], owner[order], keys, [*table.notes, *notes])
    limits.require_trials(study.source, study.rows, study.owner, keys)
    return study


def key_names(table: Table, column: str, if_empty: str) -> "Integers | pd.Categorical[str]":
    """Whole numbers if all names are plain ones, and text otherwise."""
    codes, names = table.labels(column)
    nameless = [bool(re.fullmatch(r"|nan|n/a|#[a-z/0]+[!?]?", name.lower())) for name in names]
    table.require(~np.array(nameless)[codes], column, if_empty)
    if all(re.fullmatch(r"|0|-?[1-9]\d{0,17}", name) for name in names):
        return np.array([int(name or 0) for name in names], np.int64)[codes]
    return pd.Categorical.from_codes(codes, pd.Index(names[:-1]))  # the last name is ""


def _options(table: Table, column: str, options: list[str]) -> "pd.Categorical[str]":
    codes, names = table.labels(column)
    known = dict.fromkeys(MISSING, -1) | {column_key(name): i for i, name in enumerate(options)}
    if not known.keys() >= set(map(column_key, names)):  # codes, which a Stata file may label
        labels = table.value_labels.get(table.place(column).header, {})
        names = [labels.get(name, name) for name in names]
    found = np.array([known.get(column_key(name), -2) for name in names], np.int16)[codes]
    example = ",".join(f"CODE:{name}" for name in options[:3])
    table.require(
        found != -2,
        column,
        f"is not an option. The value columns name them {listed(options)}, and an empty cell means "
        f'none. Say what your codes mean, with mapping={{"{column}_codes": "{example}"}} '
        f'(--map "{column}_codes={example}").',
        UnknownLayoutError,
    )
    return pd.Categorical.from_codes(found, pd.Index(options))


def _attributes(table: Table, options: list[str]) -> "pd.Categorical[str]":
    """The attributes looked at, spelt as in their value columns: Top for Top_left."""
    ending = f"_{options[0]}".lower()
    columns = map(str, table.cells)
    prefixes = [name[: -len(ending)] for name in columns if name.lower().endswith(ending)]
    spelling: dict[str, str | None] = {column_key(name): name for name in prefixes}
    spelling |= dict.fromkeys(MISSING)
    codes, names = table.labels("attribute")
    spelt = pd.Series([spelling.setdefault(column_key(name), name) for name in names], dtype=str)
    return pd.Categorical(spelt).take(codes).remove_unused_categories()


def covariate(table: Table, column: str) -> Any:
    cells = table.cells[column]
    if table.delimiter is None or pd.api.types.is_bool_dtype(cells):
        return cells.array
    numbers, unreadable = table.parse(column)
    fractional = not unreadable.any() and (np.floor(numbers) < numbers).any()
    if fractional and (
        cells.dtype.kind == "f" or (cells.dtype == "str" and not cells.str.match(r"\s*0\d").any())
    ):
        return numbers  # without finding the distinct cells, which may be all of them
    codes, texts = table.distinct(column)
    if unreadable.any() or texts.str.match(r"0\d").any() or np.isnan(numbers).all():
        return texts.mask(texts == "").array.take(codes)
    if (numbers % 1 != 0).any():
        return numbers
    return numbers.astype(np.int64) if np.abs(numbers).max() < 2**53 else texts.array.take(codes)


def require_constant(table: Table, rows: pd.DataFrame, owner: Integers, *columns: str) -> None:
    opening = first_rows(owner)[owner]
    for column in columns:
        if not (changed := differs(rows[column], opening)).any():
            continue
        at = int(changed.argmax())
        blocks = [name for name in rows.columns if re.search("block|session|run", name, re.I)]
        other = [name for name in blocks if name != "block"]
        mend = f"rename {other[0]!r} to" if other else "add a column named"
        advice = f"If trial numbers restart in each block, {mend} 'block'."
        if "block" in rows:
            advice = "If these are different trials, subject, block or trial must tell them apart."
        if pd.isna(rows[column].iloc[[at, opening[at]]]).any():
            advice = "Repeat it in every row of the trial."
        table.fail(
            at,
            column,
            f"differs from row {table.cells.index[opening[at]]} of the same trial (subject "
            f"{rows['subject'].iloc[at]}, trial {rows['trial'].iloc[at]}). {advice}",
        )
