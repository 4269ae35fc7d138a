"""One module for each type of file. Its `tables(raw, path, recognised)` lists what a file holds."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from gazedrift.data.table import column_key

Recognised = Callable[[list[str]], int]  # how many of these column keys are expected
HEADER_WITHIN = 50  # rows


class Found(NamedTuple):
    """A table in a file, under its headers as they were written."""

    cells: pd.DataFrame
    name: str = ""  # of the sheet or variable
    first_row: int = 1
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    value_labels: Mapping[str, Mapping[str, str]] = {}


def score(headers: Iterable[object], recognised: Recognised) -> int:
    return recognised([column_key(header) for header in headers])
