"""Reads the layouts that labs use. Each is a module that turns its table into the native one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from gazedrift.data.cleaning import clean
from gazedrift.data.combining import combine
from gazedrift.data.data import Data
from gazedrift.data.deadlines import is_none, with_deadline
from gazedrift.data.evident_deadlines import with_evident_deadline
from gazedrift.data.files import Source, expanded, open_table, without_folders
from gazedrift.data.mapping.settings import (
    TABLES,
    ColumnMapping,
    MappingSource,
    is_mapping_file,
    load_mapping,
    with_own_keys,
)
from gazedrift.data.mapping.tables import Tables, apply
from gazedrift.data.readers import addm_toolbox, glam, hssm, krajbich2010, krajbich2011, native
from gazedrift.data.repairs import Repair, tally
from gazedrift.data.study import Study, interpret
from gazedrift.data.table import Table
from gazedrift.data.thresholds import THRESHOLDS, thresholds
from gazedrift.data.time_units import TimeUnit
from gazedrift.data.trackers.export import Export
from gazedrift.data.trackers.joining import Joined, join, tracked
from gazedrift.data.trackers.opening import open_source
from gazedrift.data.understanding import understood
from gazedrift.errors import InputError, UnknownLayoutError, listed


class Layout(Protocol):
    NAME: str
    COLUMNS: tuple[str, ...]

    def to_native(self, table: Table) -> Table: ...


_LAYOUTS: tuple[Layout, ...] = (native, krajbich2010, krajbich2011, glam)


def read(
    source: Source | Sequence[Source],
    *more: Source,
    mapping: MappingSource | None = None,
    time_unit: TimeUnit = None,
    deadline: float | str | None = None,
    **cleaning: float | None,
) -> Data:
    """Read fixations from files or DataFrames. The layout is recognised by its columns.

    Args:
        source: A path, a pattern such as "gazes/*.csv" or a DataFrame, with one row per fixation,
            or a list of them. Or eye trackers' exports. Or a mapping's TOML file that lists the
            files.
        *more: Further tables, for example one per person.
        mapping: What the columns and codes of any other layout mean, as a dict or a TOML file.
        time_unit: The unit of rt, duration and onset. Needed only when it is ambiguous.
        deadline: The time allowed for a response, in ms, or the column that holds it. Trials
            with no response by then are kept, as censored. Needed only if many are missed and the
            data do not show it. "none" says that there was none.
        **cleaning: Thresholds, which None lifts. In ms: max_gap, merged_blank, min_fixation,
            min_rt and max_rt. For whole people: min_tracked, max_lost and above_chance.
    """
    sources = listed_sources(source, more, time_unit)
    entries: dict[str, Any] = {}
    for each in (*filter(is_mapping_file, sources), *([] if mapping is None else [mapping])):
        entries |= load_mapping(each)  # type: ignore[arg-type]
    time_unit = time_unit or entries.get("time_unit")
    deadline = entries.get("deadline") if deadline is None else deadline
    limits = thresholds(entries, cleaning)
    _check_unit(time_unit)

    tables, joined = _opened(sources, with_own_keys(entries), time_unit)
    tables, entries = addm_toolbox.recognise(tables, joined.entries)
    said = joined.understood | (hssm.UNDERSTOOD if hssm.recognises(tables.fixations[0]) else {})
    tables, time_unit = hssm.recognise(tables, time_unit, deadline)
    if entries.keys() <= {"files", "time_unit", "deadline", *THRESHOLDS}:
        parts, filtered = [with_deadline(table, deadline) for table in tables.fixations], None
    else:
        prepare = partial(_prepared, deadline=deadline, entries=entries)
        parts, filtered = apply(ColumnMapping(entries), tables, prepare)
    parts = [_native(table) for table in parts]
    short = without_folders([*sources, *(x for key in TABLES for x in entries.get(key, []))])
    studies = [interpret(table, time_unit) for table in parts]
    studies = [replace(study, notes=list(map(short, study.notes))) for study in studies]
    study = combine(studies)
    data = clean(study if is_none(deadline) else with_evident_deadline(study), limits)
    data.notes = tuple(dict.fromkeys((*map(short, joined.notes), *data.notes)))
    if len(studies) > 1:
        data.repairs = tally(*_notes_by_person(studies), data.repairs)
    layouts = (*_LAYOUTS, addm_toolbox)
    found = dict(understood(tables, parts[0], layouts, entries, time_unit, limits))
    data.understood = tuple((matter, short(text)) for matter, text in (found | said).items())
    return filtered.record(data) if filtered else data


def _notes_by_person(studies: list[Study]) -> tuple[pd.DataFrame, list[Repair]]:
    """The notes on a file are about the people in it."""
    people: list[str] = []
    rows: dict[str, list[int]] = {}
    for study in studies:
        names = [str(name) for name in study.rows["subject"].unique()] if study.notes else []
        for note in study.notes:
            rows.setdefault(note, []).extend(range(len(people), len(people) + len(names)))
        people += names
    repairs = [Repair(note, "", np.array(own)) for note, own in rows.items()]
    return pd.DataFrame({"subject": people}), repairs


def listed_sources(
    source: Source | Sequence[Source], more: Sequence[Source], time_unit: TimeUnit
) -> list[Source]:
    sources = [*(source if isinstance(source, list | tuple) else [source]), *more]
    if not sources:
        raise InputError("There is nothing to read: the list of files is empty.")
    _check_unit(time_unit)
    return [found for each in sources for found in expanded(each)]


def _check_unit(time_unit: object) -> None:
    if time_unit not in ("ms", "s", None):
        raise InputError(f"time_unit must be 'ms' or 's', not {time_unit!r}.")


def _opened(
    sources: list[Source], entries: dict[str, Any], time_unit: TimeUnit
) -> tuple[Tables, Joined]:
    """The tables, with any trackers' exports joined to their behaviour."""
    mapping = ColumnMapping(entries)
    beside = [mapping.tables("trials"), mapping.tables("ratings")]
    # A pattern such as *.csv also matches the tables that the mapping names.
    taken = {each.resolve() for part in beside for each in part if isinstance(each, Path)}
    files = [each for each in sources if not is_mapping_file(each)] or mapping.tables("files")
    files = [each for each in files if not (isinstance(each, Path) and each.resolve() in taken)]
    if not files:
        raise InputError('There are no fixations to read. List them, as in files = "gazes/*.csv".')
    words = {*addm_toolbox.COLUMNS, *hssm.COLUMNS, *(mapping.words() if mapping.entries else ())}

    def recognised(names: list[str]) -> int:
        return max(_recognised(names), len(words & {*names}))

    def with_rows(table: Table) -> Table:
        if table.cells.empty and mapping.entries:
            raise InputError(f"{table.source} has a header but no rows.")
        return table

    def opened_file(source: Source) -> Export | Table:
        if isinstance(source, Path) and source.suffix.lower() == ".npz":
            return hssm.open_archive(source)
        return open_source(source, mapping, recognised)

    opened = map(opened_file, files)
    gaze = [
        tracked(each, mapping) if isinstance(each, Export) else with_rows(each) for each in opened
    ]
    trials, ratings = (
        [with_rows(open_table(each, recognised)) for each in part] for part in beside
    )
    joined = join(gaze, trials, entries, time_unit)
    return Tables(joined.fixations, joined.trials, ratings), joined


def _prepared(table: Table, deadline: float | str | None, entries: dict[str, Any]) -> Table:
    """Convert a known layout first, unless the mapping describes it anew."""
    table = with_deadline(table, deadline)
    if entries.keys().isdisjoint({"choice", "gaze", "choice_codes", "gaze_codes"}):
        for layout in _LAYOUTS:
            if table.has(*layout.COLUMNS):
                return table if layout is native else layout.to_native(table)
    return table


def _recognised(columns: list[str]) -> int:
    return max(len(set(columns) & set(layout.COLUMNS)) for layout in _LAYOUTS)


def _native(table: Table) -> Table:
    def missing(layout: Layout) -> list[str]:
        return [column for column in layout.COLUMNS if not table.has(column)]

    layout = min(_LAYOUTS, key=lambda layout: len(missing(layout)) / len(layout.COLUMNS))
    if missing(layout):
        wanted = next(iter(missing(native)), "duration")
        found = listed(
            (repr(table.headers[column][:30]) for column in table.cells.columns), most=25
        )
        raise UnknownLayoutError(
            f"{table.source} has no column {listed(map(repr, missing(layout)), 'or')}. It has "
            f"{found or 'none'}. A table needs one row per fixation, with "
            f"{listed(native.COLUMNS)}, and a value column for each option, such as value_left. "
            "If yours have other names, give a mapping, as in "
            f'mapping={{"{wanted}": "NAME"}} (--map {wanted}=NAME).'
        )
    if table.cells.empty:
        raise InputError(f"{table.source} has a header but no rows.")
    return layout.to_native(table)
