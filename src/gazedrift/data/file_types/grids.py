"""Cells that each have their own type, as in a sheet or in MATLAB's cell arrays."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.data.file_types import HEADER_WITHIN, Found, Recognised, score


def below_header(
    rows: Sequence[Sequence[Any]], name: str, first_row: int, recognised: Recognised
) -> Found:
    """The table under the row with the most recognised names. Titles may stand above it."""
    texts = [[text(cell) or "" for cell in row] for row in rows[:HEADER_WITHIN]]
    at = max(
        range(len(texts)), key=lambda i: (score(texts[i], recognised), sum(map(bool, texts[i])) > 1)
    )
    named = [i for i, header in enumerate(texts[at]) if header]
    cells = pd.DataFrame({i: column([row[i] for row in rows[at + 1 :]]) for i in named})
    return Found(cells.set_axis([texts[at][i] for i in named], axis=1), name, first_row + at + 1)


def column(cells: Sequence[Any]) -> Any:
    """Numbers if all cells are numbers or empty, and otherwise text, so that 007 stays 007."""
    kind = pd.api.types.infer_dtype(cells)
    if kind in ("integer", "floating", "mixed-integer-float", "boolean"):
        return np.array(cells, float if None in cells else None)
    return pd.Categorical(cells if kind == "string" else [text(cell) for cell in cells])


def text(cell: Any) -> str | None:
    """A cell as a CSV file would hold it."""
    if isinstance(cell, float):
        return None if np.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return None if cell is None else str(getattr(cell, "value", cell))  # #DIV/0! has a value
