"""Says how `read` understood its tables, for `check` to show."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from gazedrift.data.data import value_columns
from gazedrift.data.mapping.settings import COLUMNS, ColumnMapping
from gazedrift.data.mapping.tables import Tables
from gazedrift.data.shares import SHARES_ONLY
from gazedrift.data.table import ORDINAL, Table
from gazedrift.data.thresholds import Thresholds
from gazedrift.errors import listed


def understood(
    opened: Tables,
    native: Table,
    layouts: Sequence[Any],
    entries: Mapping[str, Any],
    time_unit: str | None,
    limits: Thresholds,
) -> tuple[tuple[str, str], ...]:
    """Pairs of a matter and what it was taken to be. `native` is the first table, converted."""
    mapping = ColumnMapping(entries)
    found = {str(name) for table in (*opened.fixations[:1], *opened.trials) for name in table.cells}
    layout = next((each for each in layouts if found >= set(each.COLUMNS)), None)
    parts = zip(("files", "trials", "ratings"), opened, strict=True)
    said = {part: listed((t.source for t in tables), most=3) for part, tables in parts if tables}
    said["layout"] = layout.NAME if layout else "As mapped"

    attributes = [name for name in map(str, native.cells) if _is_defined(name, mapping)]
    for column in (*COLUMNS, ORDINAL, *attributes, *value_columns(native.cells)):
        if native.has(column) and column != "fix_num":
            said["order" if column == ORDINAL else column] = native.place(column).header
    if native.has(SHARES_ONLY):
        said |= {"gaze": "each option's share, in no order", "duration": "that share of rt"}
    own = {} if entries.keys() & {"choice", "gaze"} else getattr(layout, "CODES", {})
    for column in ("choice", "gaze"):
        if codes := mapping.codes(column) or own.get(column):
            meanings = ", ".join(f"{code} is {name or 'none'}" for code, name in codes.items())
            one_hot = found >= codes.keys()
            said[column] = f"{'1 in a column' if one_hot else said[column]}: {meanings}"
        elif not native.has(SHARES_ONLY):
            said[column] += ": the options' names"
    said["times"] = f"given as {time_unit}" if time_unit else "ms, unless a repair says seconds"
    rules = (f"{name} {value:g}" for name, value in asdict(limits).items() if value is not None)
    return (*said.items(), ("thresholds", ", ".join(rules)))


def _is_defined(column: str, mapping: ColumnMapping) -> bool:
    return any(column == key or column.startswith(f"{key}_") for key in mapping.of_options)
