"""R's rds and RData: data frames, tibbles and matrices with named columns, also within lists."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import DEFAULT_ALTREP_MAP

from gazedrift.data import limits
from gazedrift.data.file_types import Found, Recognised
from gazedrift.errors import InputError

KIND = "an R file"


def tables(raw: bytes, path: Path, recognised: Recognised) -> list[Found]:
    limits.require_size(path, len(raw), limits.MAX_OBJECT_BYTES)
    if not re.match(rb"RD[XAB][23]\r?\n|[XAB]\r?\n", raw):
        raise InputError(f"{path} was not written by R's saveRDS or save, or is damaged.")
    expanded = 0

    def sequence(state: Any) -> Any:
        """R stores 1:n as its ends alone, however long it is."""
        nonlocal expanded
        expanded += 8 * int(state.value[0])
        limits.require_size(path, expanded, limits.MAX_OBJECT_BYTES)
        return state

    compact = {
        name: lambda state, name=name: DEFAULT_ALTREP_MAP[name](sequence(state))
        for name in (b"compact_intseq", b"compact_realseq")
    }
    parsed = rdata.parser.parse_data(raw, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **compact})
    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, **_CLASSES}
    found = list(_within(rdata.conversion.convert(parsed, classes, default_encoding="utf-8"), ""))
    if not found:
        raise InputError(f"{path} holds no data frame. Save one, as in saveRDS(fixations, file).")
    return found


def _within(value: Any, name: str) -> Iterator[Found]:
    if isinstance(value, pd.DataFrame):
        yield Found(value, name)
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value, start=1):
            yield from _within(part, f"{name}.{key}" if name else str(key))
    elif len(getattr(value, "dims", ())) == 2 and value.dims[1] in value.coords:
        yield Found(value.to_pandas(), name)


def _frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    """Lists and matrices among the columns, as from scale(), must not spoil the others."""
    if len(names := attributes.get("names", ())) > len(columns):
        raise ValueError(f"Two columns are named {pd.Series(names).mode()[0]!r}.")
    kept = {}
    for name, cells in dict(columns).items():
        if isinstance(cells, np.ma.MaskedArray):
            cells = np.where(cells.mask, np.nan, cells.data)
        if getattr(cells, "shape", ())[1:] == (1,):
            cells = np.asarray(cells)[:, 0]
        if getattr(cells, "ndim", 0) == 1:
            kept[str(name)] = pd.Series(cells).array
    return pd.DataFrame(kept)


def _factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
    merged, levels = pd.factorize(pd.Series(attributes["levels"], dtype=str))  # NA may be a level
    return pd.Categorical.from_codes(np.r_[-1, merged][np.ma.filled(codes, 0)], levels)


def _times(numbers: Any, unit: Any) -> Any:
    return pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit=unit, errors="coerce")


def _integer64(bits: Any, attributes: Mapping[str, Any]) -> Any:
    """Long timestamps and ids, which data.table keeps in the bits of doubles."""
    numbers = np.asarray(bits, np.float64).view(np.int64)
    return pd.arrays.IntegerArray(numbers, numbers == np.iinfo(np.int64).min)


_CLASSES: dict[Any, Any] = {
    "data.frame": _frame,
    "factor": _factor,
    "ordered": _factor,
    "Date": lambda days, attributes: _times(days, "D"),
    "POSIXct": lambda seconds, attributes: _times(seconds, "s"),
    "integer64": _integer64,
}
