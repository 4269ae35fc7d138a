"""Opens a file or a DataFrame as a `Table`."""

import csv
import glob
import io
import itertools
import os
import re
import struct
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from gazedrift.data.table import Table, column_key
from gazedrift.errors import InputError

Source = str | os.PathLike[str] | pd.DataFrame
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_NOT_TEXT = (".xlsx", ".xlsm", ".ods", ".mat", ".rds", ".rdata", ".parquet", ".edf", ".gz", ".zip")


def expanded(source: Source, folder: Path = Path()) -> list[Source]:
    """The files that a pattern such as gazes/*.csv stands for, with sub-2 before sub-10."""
    if not isinstance(source, str | os.PathLike):
        return [source]
    pattern = Path(source).expanduser()
    if not re.search(r"[*?[]", str(pattern)) or os.path.lexists(folder / pattern):
        return [folder / pattern]
    found = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
    if not found:
        raise InputError(f"No file matches {folder / pattern}.")
    found.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))
    return [folder / name for name in found]


def open_table(source: Source, recognised: Callable[[list[str]], int]) -> Table:
    """Read a table whose header is the line with the most `recognised` column names."""
    if isinstance(source, pd.DataFrame):
        levels = [name for name in source.index.names if name is not None and name not in source]
        return _table("The DataFrame", source.reset_index(levels), first_row=0)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give a path or a DataFrame to read, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    if path.suffix == ".gazedrift":
        raise InputError(
            f"{path} is a saved result, which only report and compare take. Give data."
        )
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{path}: {path.suffix} files cannot be read. Save the table as CSV.")
    try:
        if path.suffix.lower() == ".dta":
            return _table(str(path), pd.read_stata(path, convert_categoricals=False), first_row=1)
        return _delimited(path, recognised)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror or error}.") from error
    except (ValueError, csv.Error, struct.error, pd.errors.ParserWarning) as error:
        raise InputError(f"{path} cannot be read as a table. {str(error).strip()}") from error


def _delimited(path: Path, recognised: Callable[[list[str]], int]) -> Table:
    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings).best()
    if decoded is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    text = io.StringIO(str(decoded), newline=None)
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(itertools.islice(text, _HEADER_WITHIN), start=1)
        for delimiter in _DELIMITERS
        if line.strip()
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    number, delimiter, header = max(
        candidates,
        key=lambda found: (recognised(list(map(column_key, found[2]))), -found[0], len(found[2])),
    )
    text.seek(0)
    for _ in range(number):
        text.readline()
    # The spare column shows up a row that an unquoted delimiter has split, and moved along.
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        cells = pd.read_csv(
            io.StringIO("\n" * number + text.read()), sep=delimiter, skiprows=number,
            names=range(len(header) + 1), index_col=False, dtype=object, na_filter=False,
            skip_blank_lines=False, skipinitialspace=True, low_memory=False,
        )  # fmt: skip
    # Asked for categories, pandas would read 007 as 7.
    cells = pd.DataFrame({i: pd.Categorical.from_codes(*pd.factorize(cells[i])) for i in cells})
    surplus = _filled(cells.iloc[:, -1])
    if surplus.any():
        raise InputError(
            f"{path}, row {number + 1 + surplus.argmax()} has more cells than the header's "
            f"{len(header)}. A cell that contains {delimiter!r} needs quotation marks."
        )
    for column in cells:
        texts = cells[column].cat.categories.astype(str)
        swallowed = texts[texts.str.count("\n") * (texts.str.count(re.escape(delimiter)) > 3) > 0]
        if len(swallowed):
            row = number + 1 + int((cells[column] == swallowed[0]).argmax())
            raise InputError(
                f"{path}, row {row} has a quotation mark that is not closed in its cell, "
                "and would swallow the rows below. Remove or close it."
            )
    table = _table(str(path), cells.iloc[:, :-1].set_axis(header, axis="columns"), number + 1)
    return replace(table, delimiter=delimiter)


def _table(source: str, cells: pd.DataFrame, first_row: int) -> Table:
    """Number the rows, and drop empty rows and unnamed columns."""
    headers = [str(header).strip() for header in cells.columns]
    cells = cells.set_axis(pd.RangeIndex(first_row, first_row + len(cells)))
    keys = pd.Index([column_key(header) for header in headers])
    named = (keys != "") & ~keys.str.fullmatch(r"unnamed:_\d+")
    cells = cells.set_axis(keys, axis="columns").loc[:, named]
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise InputError(f"{source} has two columns named {twice!r}. Rename or remove one.")
    filled = np.zeros(len(cells), bool)
    for column in cells:
        if cells[column].dtype == object and not cells[column].map(is_hashable).all():
            # Lists and the like travel along as text. An array's own text would be rounded.
            cells[column] = cells[column].map(
                lambda x: str(x.tolist() if hasattr(x, "tolist") else x)
            )
        if not filled.all():
            filled |= _filled(cells[column])
    return Table(source, cells[filled], dict(zip(keys, headers, strict=True)))


def _filled(column: pd.Series) -> np.ndarray:
    codes, found = pd.factorize(column)
    return np.array([*(bool(str(cell).strip()) for cell in found), False])[codes]
