"""Plain values, arrays and tables as JSON and bare arrays, and back again exactly.

JSON's own null, booleans, text, finite numbers and lists stand for themselves. Anything else is
an object whose "is" names its kind. Saved files rely on these kinds: add to them, but change none.
"""

import datetime as dt
import math
from collections.abc import Mapping
from decimal import Decimal
from importlib.util import find_spec
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from gazedrift.errors import InputError
from gazedrift.inference.saving.archive import ArrayReader

_MASKED = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
_MASKED |= dict.fromkeys("iu", pd.arrays.IntegerArray)


class ValueEncoder:
    """Call it on a value to get JSON. The arrays that this names collect in `arrays`."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def __call__(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if type(value) is list:
            return [self(each) for each in value]
        kind, parts = self.parts(value)
        return {"is": kind, **{name: self(part) for name, part in parts.items()}}

    def parts(self, x: Any) -> tuple[str, dict[str, Any]]:
        """A value's kind, and the simpler values that make it up."""
        match x:
            case np.ndarray() if x.dtype.kind == "O":
                return "objects", {"shape": list(x.shape), "cells": list(x.flat)}
            case np.ndarray() if x.dtype.kind in "biufcmMSU":
                self.arrays[name := f"{len(self.arrays)}.npy"] = x
                return "array", {"file": name}
            case np.generic() if x.dtype.kind in "mM":
                return "scalar", {"dtype": x.dtype.str, "value": int(x.view(np.int64))}
            case np.generic() if x.dtype.kind in "biufU" and x.dtype != np.longdouble:
                return "scalar", {"dtype": x.dtype.str, "value": x.item()}
            case float():
                return "float", {"text": repr(x)}
            case tuple():
                return "tuple", {"items": list(x)}
            case range():
                return "range", {"ends": [x.start, x.stop, x.step]}
            case Mapping():
                return "dict", {"keys": list(x), "values": list(x.values())}
        if found := _table_parts(x) or _column_parts(x) or _cell_parts(x):
            return found
        raise InputError(f"A value of type {type(x).__name__} cannot be saved: {x!r:.80}.")


def _table_parts(x: Any) -> tuple[str, dict[str, Any]] | None:
    match x:
        case pd.DataFrame():
            cells = [_cells(column) for _, column in x.items()]
            return "table", {"columns": x.columns, "index": x.index, "cells": cells}
        case pd.Series():
            return "series", {"name": x.name, "index": x.index, "cells": _cells(x)}
        case pd.RangeIndex():
            return "index", {"name": x.name, "cells": range(x.start, x.stop, x.step)}
        case pd.MultiIndex():
            parts = {"names": list(x.names), "levels": list(x.levels), "codes": list(x.codes)}
            return "multi_index", parts
        case pd.Index():
            return "index", {"name": x.name, "cells": _cells(x)}
    return None


def _cells(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _column_parts(x: Any) -> tuple[str, dict[str, Any]] | None:
    if not isinstance(x, pd.api.extensions.ExtensionArray):
        return None
    dtype: Any = x.dtype
    match x:
        case pd.Categorical():
            return "categorical", {"codes": x.codes, "levels": x.categories, "ordered": x.ordered}
        case pd.arrays.BooleanArray() | pd.arrays.IntegerArray() | pd.arrays.FloatingArray():
            return "nullable", {"values": x.to_numpy(dtype.type, na_value=0), "missing": x.isna()}
        case pd.arrays.DatetimeArray():
            return "zoned", {"utc": pd.DatetimeIndex(x).tz_convert(None), "zone": dtype.tz}
        case pd.arrays.IntervalArray():
            return "intervals", {"left": x.left, "right": x.right, "closed": x.closed}
        case _ if isinstance(dtype, pd.StringDtype):
            texts: dict[str | None, int] = {}
            cells = np.where(x.isna(), np.array(None), x.to_numpy(object))
            codes = np.array([texts.setdefault(cell, len(texts)) for cell in cells], np.int64)
            return "text", {
                "codes": codes.astype(np.min_scalar_type(len(texts))), "texts": list(texts),
                "storage": dtype.storage, "missing": dtype.na_value,
            }  # fmt: skip
    # pandas takes "string[pyarrow]" for its own text, and not for Arrow's.
    name = "utf8[pyarrow]" if str(dtype) == "string[pyarrow]" else str(dtype)
    if not _names(name, dtype):
        raise InputError(f"A column of type {dtype} cannot be saved. Convert it with astype.")
    return "column", {"dtype": name, "cells": list(x)}


def _names(name: str, dtype: Any) -> bool:
    try:
        return bool(pd.api.types.pandas_dtype(name) == dtype)
    except (TypeError, NotImplementedError):
        return False


def _cell_parts(x: Any) -> tuple[str, dict[str, Any]] | None:
    match x:
        case _ if x is pd.NA or x is pd.NaT:
            return "NA" if x is pd.NA else "NaT", {}
        case pd.Timestamp():
            return "timestamp", {"utc": x.to_datetime64(), "zone": x.tz}
        case pd.Timedelta():
            return "duration", {"value": x.to_timedelta64()}
        case pd.Interval():
            return "interval", {"left": x.left, "right": x.right, "closed": x.closed}
        case pd.Period():
            return "period", {"ordinal": x.ordinal, "frequency": x.freqstr}
        case dt.datetime():
            return "datetime", {"text": x.isoformat()}
        case dt.date() | dt.time():
            return "date" if isinstance(x, dt.date) else "time", {"text": x.isoformat()}
        case dt.timedelta():
            return "timedelta", {"parts": [x.days, x.seconds, x.microseconds]}
        case dt.tzinfo() if name := getattr(x, "key", None) or getattr(x, "zone", None):
            return "zone", {"name": name}
        case dt.tzinfo() if (offset := x.utcoffset(None)) is not None:
            return "offset", {"offset": offset}
        case Decimal():
            return "decimal", {"text": str(x)}
        case bytes():
            return "bytes", {"hex": x.hex()}
    return None


class ValueDecoder:
    """Call it on what `ValueEncoder` gave."""

    def __init__(self, read_array: ArrayReader) -> None:
        self.builders: dict[str, Any] = _BUILDERS | {"array": lambda file: read_array(file)}

    def __call__(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self(each) for each in node]
        if not isinstance(node, dict):
            return node
        if node["is"] not in self.builders:
            raise unknown_kind(node["is"])
        parts = {name: self(part) for name, part in node.items() if name != "is"}
        return self.builders[node["is"]](**parts)


def unknown_kind(name: object) -> InputError:
    return InputError(
        f"It holds a {name!r:.60}, which this gazedrift does not know. "
        "If a newer one saved it, upgrade with: pip install --upgrade gazedrift"
    )


def _series(name: Any, index: pd.Index | None, cells: Any) -> pd.Series:
    return pd.Series(cells, index, cells.dtype, name)  # the dtype keeps objects from becoming text


def _table(columns: pd.Index, index: pd.Index, cells: list[Any]) -> pd.DataFrame:
    table = pd.DataFrame({at: _series(None, None, column) for at, column in enumerate(cells)})
    return (table if cells else pd.DataFrame(index=index)).set_axis(index).set_axis(columns, axis=1)


def _index(name: Any, cells: Any) -> pd.Index:
    if isinstance(cells, range):
        return pd.RangeIndex.from_range(cells, name)
    return pd.Index(cells, dtype=cells.dtype, name=name, tupleize_cols=False)


def _text(codes: np.ndarray, texts: list[str | None], storage: Any, missing: Any) -> Any:
    dtype = pd.StringDtype(storage if find_spec("pyarrow") else "python", missing)
    return pd.array(texts, dtype).take(codes.astype(np.intp))


def _column(dtype: Any, cells: list[Any]) -> Any:
    if dtype.endswith("[pyarrow]") and not find_spec("pyarrow"):
        return pd.array(cells)
    return pd.array(cells, dtype)


def _scalar(dtype: str, value: Any) -> Any:
    kind = np.dtype(dtype).kind
    if kind in "mM":
        return np.int64(value).view(dtype)
    if kind not in "biufU":
        raise ValueError(f"a number is of type {dtype}")
    return np.dtype(dtype).type(value)


def _timestamp(utc: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    return pd.Timestamp(utc).tz_localize("UTC").tz_convert(zone)


_BUILDERS: dict[str, Any] = {
    "objects": lambda shape, cells: np.fromiter(cells, object, len(cells)).reshape(shape),
    "scalar": _scalar,
    "float": lambda text: float(text),
    "tuple": lambda items: tuple(items),
    "range": lambda ends: range(*ends),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "table": _table,
    "series": _series,
    "index": _index,
    "multi_index": lambda names, levels, codes: pd.MultiIndex(levels, codes, names=names),
    "categorical": lambda codes, levels, ordered: pd.Categorical.from_codes(codes, levels, ordered),
    "nullable": lambda values, missing: _MASKED[values.dtype.kind](values, missing),
    "zoned": lambda utc, zone: utc.tz_localize("UTC").tz_convert(zone).array,
    "intervals": lambda left, right, closed: pd.arrays.IntervalArray.from_arrays(
        left, right, closed
    ),
    "text": _text,
    "column": _column,
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "timestamp": _timestamp,
    "duration": lambda value: pd.Timedelta(value),
    "interval": lambda left, right, closed: pd.Interval(left, right, closed),
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "datetime": lambda text: dt.datetime.fromisoformat(text),
    "date": lambda text: dt.date.fromisoformat(text),
    "time": lambda text: dt.time.fromisoformat(text),
    "timedelta": lambda parts: dt.timedelta(*parts),
    "zone": lambda name: ZoneInfo(name),
    "offset": lambda offset: dt.timezone(offset),
    "decimal": lambda text: Decimal(text),
    "bytes": lambda hex: bytes.fromhex(hex),
}
