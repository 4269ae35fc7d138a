"""R's rds and RData: data frames, tibbles and matrices with named columns, also within lists."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import DEFAULT_ALTREP_MAP, RObjectType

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
    found = list(_within(parsed.object, ""))
    if not found:
        raise InputError(f"{path} holds no data frame. Save one, as in saveRDS(fixations, file).")
    return found


def _within(node: Any, name: str) -> Iterator[Found]:
    """Only tables are converted: a workspace also holds models and functions, which may fail."""
    attributes = _entries(node.attributes)
    classes = list(_converted(attributes["class"])) if "class" in attributes else []
    parts = _entries(node)  # the variables of a workspace
    if "data.frame" in classes:
        yield Found(_converted(node), name)
    elif "dimnames" in attributes and not classes and node.info.type != RObjectType.VEC:
        matrix = _converted(node)
        if matrix.ndim == 2 and matrix.dims[1] in matrix.coords:
            yield Found(matrix.to_pandas(), name)
    elif node.info.type == RObjectType.VEC and not classes:
        names = _converted(attributes["names"]) if "names" in attributes else [""] * len(node.value)
        parts = {str(names[i] or i + 1): part for i, part in enumerate(node.value)}
    for key, part in parts.items():
        yield from _within(part, f"{name}.{key}" if name else key)


def _entries(node: Any) -> dict[str, Any]:
    """The parts of a pairlist by name, and none for anything else."""
    entries = {}
    while node is not None and node.info.type == RObjectType.LIST and node.tag is not None:
        key = str(_converted(node.tag.referenced_object or node.tag))
        entries[key], node = node.value
    return entries


def _converted(node: Any) -> Any:
    return rdata.conversion.convert(node, _CLASSES, default_encoding="utf-8")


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
