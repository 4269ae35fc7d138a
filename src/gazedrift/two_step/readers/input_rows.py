"""Numbers a table's rows as pandas does, so that results can be joined to the user's own table."""

import re
from pathlib import Path

import pandas as pd

from gazedrift.data.contents import open_text
from gazedrift.data.files import Source
from gazedrift.data.table import Table

_TEXT = {".csv", ".tsv", ".txt", ".dat"}


def as_in_pandas(source: Source, table: Table) -> pd.Index:
    """The table's numbers of all the rows that pandas reads, of which some may be empty."""
    numbers = table.cells.index
    if isinstance(source, pd.DataFrame):
        return pd.RangeIndex(len(source))
    path = Path(source).expanduser()
    if not (path.is_file() and _TEXT & {suffix.lower() for suffix in path.suffixes}):
        return pd.RangeIndex(numbers[0], numbers[-1] + 1)
    text = open_text(path).rstrip("\n")
    if text.count("\n") == len(numbers):
        return numbers
    delimiter = table.delimiter or ","
    quoted = rf'(?<![^\n{re.escape(delimiter)}]) *(?:"[^"]*")+'  # such a cell may span lines
    lines = pd.Series(re.sub(quoted, "x", text).split("\n"))
    lines.index += 1
    header = lines.loc[: numbers[0] - 1].str.strip(f" {delimiter}").ne("")[::-1].idxmax()
    # pandas skips a blank line, but keeps one with nothing but delimiters.
    blank = lines.str.strip(" \t".replace(delimiter, "")) == ""
    return lines.index[~blank & (lines.index > header)].union(numbers)
