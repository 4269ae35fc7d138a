"""Writes results so that an interruption leaves no broken file."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from gazedrift.errors import InputError


def writable_folder(folder: str | os.PathLike[str]) -> Path:
    """Make the folder, and find out before any long work whether it can be written to."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(f"The folder {path} cannot be written to: {error.strerror}.") from error
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path, whose file takes the place of `path` once it is complete."""
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_table(path: Path, table: pd.DataFrame, simulated: bool = False) -> None:
    """Write CSV in which no text can be taken for a spreadsheet formula."""
    if simulated and "simulated" not in table:
        table = table.assign(simulated=True)
    texts = {
        name: table[name].astype(object).map(inert)
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    safe = table.copy()
    for name, column in texts.items():
        safe[name] = column
    write_text(path, safe.rename(columns=inert).to_csv(index=False, lineterminator="\n"))


def inert(cell: object) -> object:
    """The cell itself, unless it is text that a spreadsheet would run."""
    formula = isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?!\d+\Z)", cell)
    return f"'{cell}" if formula else cell
