"""Stata's dta. A column with value labels keeps its codes, which layouts and mappings name."""

import io
from pathlib import Path

import pandas as pd

from gazedrift.data import limits
from gazedrift.data.file_types import Found, Recognised

KIND = "a Stata file"


def tables(raw: bytes, path: Path, recognised: Recognised) -> list[Found]:
    cells = pd.read_stata(io.BytesIO(raw), convert_categoricals=False)
    limits.require_shape(path, *cells.shape)
    try:
        labelled = pd.read_stata(io.BytesIO(raw), order_categoricals=False)
    except ValueError:  # two codes share a label
        return [Found(cells)]
    labels = {}
    for name in labelled.select_dtypes("category"):
        codes = cells[name].dropna().drop_duplicates()
        texts = labelled[name].loc[codes.index]
        labels[str(name)] = dict(zip(codes.map("{:g}".format), map(str, texts), strict=True))
    return [Found(cells, value_labels=labels)]
