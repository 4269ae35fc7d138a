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
from gazedrift.errors import InputError, listed, unknown_name
from gazedrift.two_step.readers import assembly, hbayesdm, kool2016, native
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
    columns: Mapping[str, str] | None = None,
    missed: Sequence[object] = (),
    time_unit: TimeUnit = None,
    everyone: bool = False,
) -> Steps:
    """Read two-step trials: the native table, hBayesDM's layout, or Kool's groupdata.mat.

    Args:
        source: A path or a DataFrame with one row per trial, or per fixation; or a list of them.
        *more: Further tables, for example one per person.
        columns: For any other layout, your name of each native column, as in {"reward": "won"}.
        missed: The codes of a missed choice. By default they are negative numbers, and 0 where
            the symbols count from 1. An empty cell always is.
        time_unit: The unit of rt1, rt2, duration and onset. Needed only when it is ambiguous.
        everyone: Whether to keep the people whom Kool's file marks as left out of the study.
    """
    sources = listed_sources(source, more, time_unit)
    if not isinstance(columns, Mapping | None):
        raise InputError('Give columns by their native names, as in {"reward": "won"}.')
    for name in columns or {}:
        if name not in native.COLUMNS:
            raise unknown_name("native column", name, native.COLUMNS)
    mapping = {column_key(theirs): ours for ours, theirs in (columns or {}).items()}
    codes = [
        re.sub(r"\.0+$", "", column_key(code)) for code in np.atleast_1d(np.array(missed, object))
    ]
    parts = []
    for each in sources:
        table = _named(_opened(each, mapping, everyone), mapping)
        part = native.interpret(table, codes, time_unit)
        if isinstance(each, pd.DataFrame):
            part = part._replace(input_rows=_as_given(part.input_rows, each))
        parts.append(part)
    return assembly.combine(
        parts, keep_index=len(parts) == 1 and isinstance(sources[0], pd.DataFrame)
    )


def _opened(source: Source, mapping: dict[str, str], everyone: bool) -> Table:
    known = {*native.COLUMNS, *_SYNONYMS, *mapping}
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() == ".mat":
        trials = kool2016.open_groupdata(path, everyone)
        if trials is not None:
            return replace(open_table(trials, lambda header: 0), source=str(path))
    return open_table(source, lambda header: len(known.intersection(header)))


def _named(table: Table, mapping: dict[str, str]) -> Table:
    found = listed((repr(table.headers[column][:30]) for column in table.cells.columns), most=25)
    for theirs in mapping:
        if not table.has(theirs):
            raise InputError(f"{table.source} has no column {theirs!r}. It has {found}.")
    # A column that bears a native name makes way for the one that the user says it is.
    displaced = {ours: f"{ours}_as_given" for ours in mapping.values() if table.has(ours)}
    table = table.renamed(displaced | mapping)
    for theirs, ours in _SYNONYMS.items():
        if table.has(theirs) and not table.has(ours):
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


def _as_given(rows: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """Give rows, which are indexed by position, the user's own index."""
    return rows.reindex(range(len(given))).set_axis(given.index)
