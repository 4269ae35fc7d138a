"""Tables and text as files."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gazedrift.arrays import Floats
from gazedrift.output.ownership import SUMMARY
from gazedrift.output.staging import replacing, run

_ROWS = 2**18  # that are made into text at a time


def write_results(
    folder: str | os.PathLike[str], tables: Mapping[str, pd.DataFrame], summary: str
) -> None:
    """Write a result as one run: each table as NAME.csv, and how it prints as summary.txt."""
    with run(folder, [*(f"{name}.csv" for name in tables), SUMMARY], summary=summary) as staged:
        for name, table in tables.items():
            write_table(staged / f"{name}.csv", table)
        write_text(staged / SUMMARY, f"{summary}\n")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_table(path: Path, table: pd.DataFrame, simulated: bool = False) -> None:
    """Write CSV in which no text can be taken for a spreadsheet formula.

    The text is that of pandas' to_csv, which formats every cell anew and so is much slower.
    """
    if simulated and "simulated" not in table:
        table = table.assign(simulated=True)
    header = table[:0].rename(columns=inert).to_csv(index=False, lineterminator="\n")
    empty = '""' if len(table.columns) == 1 else ""  # an empty line would be skipped
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(header.encode())
        for start in range(0, 0 if table.empty else len(table), _ROWS):
            cells = [_cells(column) for _, column in table.iloc[start : start + _ROWS].items()]
            lines = pc.binary_join_element_wise(
                *cells, _text(","), null_handling="replace", null_replacement=empty
            )
            together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
            file.writelines([pc.binary_join(together, _text("\n"))[0].as_buffer(), b"\n"])


def _cells(column: pd.Series) -> pa.Array:
    """A column's cells as CSV holds them, and null where they are empty."""
    if column.dtype == np.float64:
        return _floats(column.to_numpy())
    if column.dtype.kind in "biuM" or isinstance(
        column.dtype, pd.CategoricalDtype | pd.StringDtype
    ):
        codes, found = pd.factorize(column)
        distinct = pd.Series(found)
    else:  # lists have no hash, and True would pass for 1
        codes, distinct = np.arange(len(column)), column
    if distinct.dtype.kind not in "biufmM":
        distinct = distinct.astype(object).map(lambda cell: str(inert(cell)), "ignore")
    texts = distinct.astype(pd.StringDtype("pyarrow"))
    quoted = '"' + texts.str.replace('"', '""') + '"'
    texts = texts.mask(texts.str.contains('[,"\r\n]', na=False), quoted).where(texts.str.len() > 0)
    return pa.chunked_array(texts).combine_chunks().take(pa.array(codes, mask=codes < 0))


def _floats(numbers: Floats) -> pa.Array:
    """As Python prints them. Arrow is quicker, and agrees on fractions of an ordinary size."""
    codes, bits = pd.factorize(numbers.view(np.int64))  # which tell -0.0 from 0.0
    distinct = bits.view(float)
    texts = pa.array(distinct, from_pandas=True).cast(pa.large_string())
    size = np.abs(distinct)
    with np.errstate(invalid="ignore"):  # on some kinds of NaN
        odd = (size < 1e-4) | (size > 1e9) | (np.floor(size) == size)
    printed = pa.array(map(repr, distinct[odd].tolist()), pa.large_string())
    return pc.replace_with_mask(texts, odd, printed).take(codes)


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def inert(cell: object) -> object:
    """The cell itself, unless it is text that a spreadsheet would run.

    Reading takes the apostrophe off again, so text that already has one there gets another.
    """
    formula = isinstance(cell, str) and re.match(r"'*[=+@\t\r]|'+-|-(?!\d+\Z)", cell)
    return f"'{cell}" if formula else cell
