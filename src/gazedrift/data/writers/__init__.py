"""Writes Data in the layouts of other tools. Each is a module that makes that tool's tables."""

import filecmp
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import pandas as pd

from gazedrift.data.data import Data
from gazedrift.data.recording import SEED
from gazedrift.data.writers import addm_toolbox, glam, hssm, native
from gazedrift.errors import InputError, announce, counted, listed, unknown_name
from gazedrift.output import files, inert, write_table


class Writer(Protocol):
    FILES: tuple[str, ...]

    def tables(self, data: Data, notes: list[str]) -> list[pd.DataFrame]:
        """One for each file. Whatever they change or leave out is added to `notes`."""


_WRITERS: dict[str, Writer] = {
    "native": native, "hssm": hssm, "addm-toolbox": addm_toolbox, "glam": glam,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Converted:
    """A study in one tool's layout.

    Attributes:
        tables: The DataFrames, by the names of their files.
        notes: What the layout could not hold as it was, and what became of it.
        paths: The files, if they were written.
    """

    tables: dict[str, pd.DataFrame]
    notes: tuple[str, ...]
    paths: tuple[Path, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        """The only table."""
        if len(self.tables) > 1:
            raise InputError(f"This layout has {listed(self.tables)}. Take them from .tables.")
        return next(iter(self.tables.values()))

    def __repr__(self) -> str:
        names = self.paths or self.tables
        sizes = (counted(len(table), "row") for table in self.tables.values())
        return "\n".join([*map("{}: {}".format, names, sizes), *self.notes])


def convert(data: Data, layout: str = "native") -> Converted:
    """Express a study as DataFrames for another tool, and log what that changes.

    Args:
        data: What `read` or `simulate` returns.
        layout: "native", "hssm", "addm-toolbox" or "glam".
    """
    result = converted(data, layout)
    announce(result.notes)
    return result


def write(
    data: Data, path: str | os.PathLike[str], layout: str = "native", *, overwrite: bool = False
) -> Converted:
    """Write a study as CSV for another tool, and log what that changes.

    Args:
        data: What `read` or `simulate` returns.
        path: A .csv file, or a folder. The aDDM-Toolbox's two files need a folder.
        layout: "native", "hssm", "addm-toolbox" or "glam".
        overwrite: Replace a different table that gazedrift wrote, which may be the source of these
            data. A file of yours is never replaced.
    """
    paths = destinations(path, layout)
    with files(paths[0].parent, [each.name for each in paths], "data") as staged:
        result = written(converted(data, layout), paths, staged)
        for each in () if overwrite else filter(Path.exists, paths):
            if not filecmp.cmp(each, staged / each.name, shallow=False):
                raise InputError(f"{each} holds other data. Give another path, or overwrite=True.")
    announce(result.notes)
    return result


def destinations(path: str | os.PathLike[str], layout: str) -> list[Path]:
    """The files that a layout would be written to."""
    names, path = _writer(layout).FILES, Path(path).expanduser()
    if path.is_dir() or not path.suffix:
        return [path / name for name in names]
    if len(names) > 1:
        raise InputError(f"This layout has {listed(names)}. Give a folder for them, not {path}.")
    if path.suffix.lower() != ".csv":
        raise InputError(f"Tables are written as CSV. Give a .csv file or a folder, not {path}.")
    return [path]


def converted(data: Data, layout: str) -> Converted:
    writer = _writer(layout)
    if not isinstance(data, Data):
        raise InputError(
            f"Give what gazedrift.read returns, not a {type(data).__name__}. For two-step data, "
            "use their to_table()."
        )
    if data.trials.empty:
        raise InputError("These data have no trial to write.")
    notes = []
    if len(data.excluded):
        reasons = data.excluded["reason"].value_counts().items()
        counts = listed(f"{counted(count, 'trial')} with {reason!r}" for reason, count in reasons)
        notes.append(f"Excluded in reading, and so not written: {counts}.")
    tables = writer.tables(data, notes)
    if data.simulated:
        tables = [table.assign(**{SEED: data.seed}) for table in tables]
        notes.append(f"These data are simulated, as the column {SEED} says.")
    if data.paths is not None:
        notes.append("The paths of the evidence are left out.")
    return Converted(dict(zip(writer.FILES, tables, strict=True)), tuple(notes))


def written(result: Converted, paths: list[Path], staged: Path) -> Converted:
    """Write the tables to the folder from which they will be published as `paths`."""
    notes = result.notes
    for path, table in zip(paths, result.tables.values(), strict=True):
        write_table(staged / path.name, table)
    if formulas := sorted({*_formulas(result.tables.values())}):
        notes += (
            "Written after an apostrophe, so that spreadsheets take it as text: "
            f"{listed(formulas, most=3)}.",
        )
    return replace(result, notes=notes, paths=tuple(paths))


def _writer(layout: str) -> Writer:
    if layout not in _WRITERS:
        raise unknown_name("layout", layout, _WRITERS)
    return _WRITERS[layout]


def _formulas(tables: Iterable[pd.DataFrame]) -> Iterable[str]:
    for table in tables:
        texts = table.select_dtypes(exclude=["number", "bool"])
        distinct = (each if each.dtype == object else each.unique() for _, each in texts.items())
        cells = [cell for column in distinct for cell in column]
        yield from (cell for cell in (*table.columns, *cells) if inert(cell) is not cell)
