"""Text with commas, semicolons, tabs or bars between its cells. Every cell stays text."""

import csv
import io
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gazedrift.data import limits
from gazedrift.data.contents import as_utf8
from gazedrift.data.file_types import HEADER_WITHIN, Found, Recognised, score
from gazedrift.data.table import filled
from gazedrift.errors import InputError

KIND = "a table"
_DELIMITERS = ",;\t|"
_SAMPLE = 2**17  # bytes that show which columns hold words that repeat
_BLOCK = 2**22  # bytes


def tables(raw: bytes, path: Path, recognised: Recognised) -> list[Found]:
    raw = as_utf8(raw, path)
    number, start, delimiter, header = _header(raw, path, recognised)
    blocks = np.array_split(np.frombuffer(raw, np.uint8), 1 + len(raw) // _SAMPLE)
    lines = sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)
    limits.require_shape(path, lines - number, len(header))
    cells = _regular(raw, start, delimiter, len(header))
    if cells is None:
        cells = _ragged(b"\n" * number + raw[start:], number, delimiter, len(header), path)
    for column in cells if b'"' in raw else ():
        texts = pd.Index(cells[column].unique(), dtype=str)
        texts = texts[texts.str.contains("\n", regex=False)]
        # Each row that a cell has swallowed leaves a whole row's delimiters in it.
        rows = texts.str.count(re.escape(delimiter)) // max(len(header) - 1, 1)
        if len(swallowed := texts[rows >= texts.str.count(r"[\r\n]+")]):
            row = number + 1 + int((cells[column] == swallowed[0]).argmax())
            raise InputError(
                f"{path}, row {row} has a quotation mark that is not closed in its cell, "
                "and would swallow the rows below. Remove or close it."
            )
    return [Found(cells.set_axis(header, axis="columns"), "", number + 1, delimiter)]


def _header(raw: bytes, path: Path, recognised: Recognised) -> tuple[int, int, str, list[str]]:
    """The header's line number, the byte after it, its delimiter and its names."""
    file, candidates = io.BytesIO(raw), []
    for number in range(1, HEADER_WITHIN + 1):
        line = file.readline(_BLOCK).decode(errors="ignore")
        present = [each for each in _DELIMITERS if each in line] or [","]
        for delimiter in present if line.strip() else ():
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            candidates.append((number, file.tell(), delimiter, names))
    if not candidates:
        raise InputError(f"{path} is empty.")
    best = max(
        candidates,
        key=lambda each: (score(each[3][: limits.MAX_COLUMNS], recognised), -each[0], len(each[3])),
    )
    limits.require_shape(path, 0, len(best[3]))
    return best


def _regular(raw: bytes, start: int, delimiter: str, width: int) -> pd.DataFrame | None:
    """The rows, read quickly, or None if they differ in length or have stray quotation marks."""
    quoted = raw.find(b'"', start) >= 0
    if quoted and (raw.count(b'"', start) % 2 or raw.find(b' "', start) >= 0):
        return None
    names = [str(column) for column in range(width)]

    def read(body: pa.Buffer, types: list[pa.DataType]) -> pa.Table:
        return pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK // 4),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)), check_utf8=False
            ),
        )

    body, types = pa.py_buffer(raw)[start:], [pa.dictionary(pa.int32(), pa.string())] * width
    try:
        if raw.find(b"\n", start + _SAMPLE) > 0:
            # Categories save time and memory, but not for numbers or for cells that all differ.
            sample = read(body[: raw.find(b"\n", start + _SAMPLE) + 1 - start], types)
            for at, column in enumerate(sample.columns):
                found = column.unique().dictionary.to_pandas()
                numbers = found.str.fullmatch(r"[-.\d]+").mean() > 0.5
                if numbers or len(found) > len(column) // 8:
                    types[at] = pa.large_string()
        return read(body, types).to_pandas()
    except pa.ArrowInvalid:
        return None


def _ragged(raw: bytes, number: int, delimiter: str, width: int, path: Path) -> pd.DataFrame:
    """The rows after line `number`, of which some may end early or in a delimiter."""
    # The spare column shows up a row that an unquoted delimiter has split, and moved along.
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        cells = pd.read_csv(
            io.BytesIO(raw), sep=delimiter, skiprows=number, names=range(width + 1),
            index_col=False, dtype=object, na_filter=False, skip_blank_lines=False,
            skipinitialspace=True, low_memory=False,
        )  # fmt: skip
    # Asked for categories, pandas would read 007 as 7.
    cells = pd.DataFrame({i: pd.Categorical.from_codes(*pd.factorize(cells[i])) for i in cells})
    surplus = filled(cells.iloc[:, -1])
    if surplus.any():
        raise InputError(
            f"{path}, row {number + 1 + surplus.argmax()} has more cells than the header's "
            f"{width}. A cell that contains {delimiter!r} needs quotation marks."
        )
    return cells.iloc[:, :-1]
