"""Reads two-step tables. A layout is a renaming of columns to the native ones."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gazedrift.data.files import Source, open_table
from gazedrift.data.readers import listed_sources
from gazedrift.data.table import Table, column_key
from gazedrift.data.time_units import TimeUnit
from gazedrift.errors import InputError, counted, listed, unknown_name
from gazedrift.two_step.readers import (
    assembly,
    choices,
    codes,
    hbayesdm,
    input_rows,
    kool2016,
    native,
    practice,
)
from gazedrift.two_step.steps import COLORS, Steps

_SYNONYMS = {
    **hbayesdm.NAMES,
    **kool2016.NAMES,
    **{name.replace("color", "colour"): name for name in COLORS},
    **{name.replace("_", ""): name for name in COLORS},
    **{f"{name}_{stage}": f"{name}{stage}" for name in ("choice", "rt") for stage in (1, 2)},
}


def read(
    source: Source | Sequence[Source],
    *more: Source,
    columns: Mapping[str, str | None] | None = None,
    missed: Sequence[object] = (),
    time_unit: TimeUnit = None,
    everyone: bool = False,
) -> Steps:
    """Read two-step trials: the native table, hBayesDM's layout, or Kool's groupdata.mat.

    Args:
        source: A path or a DataFrame with one row per trial, or per fixation; or a list of them.
        *more: Further tables, for example one per person.
        columns: For any other layout, your name of each native column, as in {"reward": "won"}.
            Any column given None or "", as in {"block": None}, is ignored.
        missed: The codes of a missed choice. By default they are negative numbers, and 0 where
            the symbols count from 1. An empty cell always is.
        time_unit: The unit of rt1, rt2, duration and onset. Needed only when it is ambiguous.
        everyone: Whether to keep the people whom Kool's file marks as left out of the study.
    """
    sources = listed_sources(source, more, time_unit)
    if not isinstance(columns, Mapping | None):
        raise InputError('Give columns by their native names, as in {"reward": "won"}.')
    mapping = {ours: theirs for ours, theirs in (columns or {}).items() if theirs not in (None, "")}
    ignored = [name for name in columns or {} if name not in mapping]
    for name in mapping:
        if name not in native.COLUMNS:
            raise unknown_name("native column", name, native.COLUMNS)
    opened = [_opened(each, mapping, everyone) for each in sources]
    for name in ignored:
        if name not in native.COLUMNS and not any(each.has(each.key(name)) for each in opened):
            raise opened[0].lacks(name, "to ignore")
    tables = [_without_screens(_named(table, mapping, ignored)) for table in opened]

    rehearsed, notes = [np.zeros(len(table.cells), bool) for table in tables], list[str]()
    if "practice" not in ignored:
        rehearsed, notes = practice.find(tables, stated="practice" in mapping)
    real = [table.take(~rows) for table, rows in zip(tables, rehearsed, strict=True)]
    settings = native.Settings(
        [re.sub(r"\.0+$", "", column_key(x)) for x in np.atleast_1d(np.array(missed, object))],
        choices.codes_in(real),
        time_unit,
    )
    parts, count = [], 0
    for each, whole, table in zip(sources, opened, real, strict=True):
        numbers = input_rows.as_in_pandas(each, whole)
        for part in native.interpret(table, settings):
            parts.append(part._replace(input_rows=count + numbers.get_indexer(part.input_rows)))
        count += len(numbers)
    given = sources[0] if len(sources) == 1 else None
    return assembly.combine(
        parts,
        [
            native.keys_of(table.take(rows))
            for table, rows in zip(tables, rehearsed, strict=True)
            if rows.any()
        ],
        given.index if isinstance(given, pd.DataFrame) else pd.RangeIndex(count),
        [*(note for table in tables for note in table.notes), *notes],
    )


def _opened(source: Source, mapping: Mapping[str, str | None], everyone: bool) -> Table:
    known = {*native.COLUMNS, *_SYNONYMS, *map(column_key, mapping.values())}
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() == ".mat":
        trials = kool2016.open_groupdata(path, everyone)
        if trials is not None:
            return replace(open_table(trials, lambda header: 0), source=str(path))
    return open_table(source, lambda header: len(known.intersection(header)))


def _without_screens(table: Table) -> Table:
    """Programs such as PsychoPy also write a row for each screen of instructions."""
    keys = [key for key in ("trial", "subject") if table.has(key)]
    screens = np.any([codes.empty(table, key) for key in keys], axis=0)
    for column in filter(table.has, ("choice1", "choice2", "gaze")) if screens.any() else ():
        screens &= codes.empty(table, column)
    if not screens.any() or screens.all():
        return table
    note = (
        f"{Path(table.source).name}: left out {counted(int(screens.sum()), 'row')} without a "
        "trial's name or any choice."
    )
    return replace(table.take(~screens), notes=(*table.notes, note))


def _named(table: Table, mapping: Mapping[str, str | None], ignored: list[str]) -> Table:
    found = listed((repr(table.headers[column][:30]) for column in table.cells.columns), most=25)
    names = {table.key(theirs): ours for ours, theirs in mapping.items()}
    for theirs in names:
        if not table.has(theirs):
            raise InputError(f"{table.source} has no column {theirs!r}. It has {found}.")
    # A column that bears a native name makes way for the one that the user says it is.
    displaced = {ours: f"{ours}_as_given" for ours in mapping if table.has(ours)}
    dropped = [key for key in map(table.key, ignored) if key not in names]
    table = table.renamed(displaced | names, drop=dropped)
    for theirs, ours in _SYNONYMS.items():
        if table.has(theirs) and not table.has(ours) and ours not in ignored:
            table = table.renamed({theirs: ours})
    if lacking := [name for name in native.REQUIRED if not table.has(name)]:
        raise InputError(
            f"{table.source} has no column {listed(map(repr, lacking), 'or')}. It has "
            f"{found or 'none'}. Say which is which with columns={{{lacking[0]!r}: ...}} "
            f"(--column {lacking[0]}=NAME)."
        )
    if table.cells.empty:
        raise InputError(f"{table.source} has a header but no rows.")
    return table
