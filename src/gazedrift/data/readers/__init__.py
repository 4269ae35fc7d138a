"""Reads the layouts that labs use. Each is a module that turns its table into the native one."""

from collections.abc import Sequence
from typing import Protocol

from gazedrift.data.cleaning import MAX_GAP, clean
from gazedrift.data.data import Data
from gazedrift.data.files import Source, open_table
from gazedrift.data.readers import glam, krajbich2010, krajbich2011, native
from gazedrift.data.study import combine, interpret
from gazedrift.data.table import Table
from gazedrift.data.time_units import TimeUnit
from gazedrift.errors import InputError, listed


class Layout(Protocol):
    COLUMNS: tuple[str, ...]

    def to_native(self, table: Table) -> Table: ...


_LAYOUTS: tuple[Layout, ...] = (native, krajbich2010, krajbich2011, glam)


def read(
    source: Source | Sequence[Source],
    *more: Source,
    time_unit: TimeUnit = None,
    max_gap: float | None = MAX_GAP,
) -> Data:
    """Read fixations from files or DataFrames. The layout is recognised by its columns.

    Args:
        source: A path or a DataFrame with one row per fixation, or a list of them.
        *more: Further tables, for example one per person.
        time_unit: The unit of rt, duration and onset. Needed only when it is ambiguous.
        max_gap: Exclude trials that begin or end with more than this many ms without gaze,
            where onsets show it. None keeps them.
    """
    sources = listed_sources(source, more, time_unit)
    if max_gap is not None and not max_gap >= 0:
        raise InputError(f"max_gap must be 0 or more milliseconds, not {max_gap!r}.")
    studies = [interpret(_native(open_table(each, _recognised)), time_unit) for each in sources]
    return clean(combine(studies), max_gap)


def listed_sources(
    source: Source | Sequence[Source], more: Sequence[Source], time_unit: TimeUnit
) -> list[Source]:
    sources = [*(source if isinstance(source, list | tuple) else [source]), *more]
    if not sources:
        raise InputError("There is nothing to read: the list of files is empty.")
    if time_unit not in ("ms", "s", None):
        raise InputError(f"time_unit must be 'ms' or 's', not {time_unit!r}.")
    return sources


def _recognised(columns: list[str]) -> int:
    return max(len(set(columns) & set(layout.COLUMNS)) for layout in _LAYOUTS)


def _native(table: Table) -> Table:
    def missing(layout: Layout) -> list[str]:
        return [column for column in layout.COLUMNS if not table.has(column)]

    layout = min(_LAYOUTS, key=lambda layout: len(missing(layout)) / len(layout.COLUMNS))
    if missing(layout):
        found = listed(
            (repr(table.headers[column][:30]) for column in table.cells.columns), most=25
        )
        raise InputError(
            f"{table.source} has no column {listed(map(repr, missing(layout)), 'or')}. It has "
            f"{found or 'none'}. A table needs one row per fixation, with "
            f"{listed(native.COLUMNS)}, and a value column for each option, such as value_left."
        )
    if table.cells.empty:
        raise InputError(f"{table.source} has a header but no rows.")
    return layout.to_native(table)
