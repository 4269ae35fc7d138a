"""Hashes that tell whether two data sets, or two sets of settings, are the same."""

import dataclasses
import datetime as dt
import hashlib
import json
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.data.recording import Recording
from gazedrift.errors import InputError
from gazedrift.inference.priors import named
from gazedrift.inference.saving import user_rules
from gazedrift.models.rules import Rule, computation

_EXACT = 2**53  # up to which a float holds every whole number


def data_hash(data: Recording) -> str:
    """SHA-256 of the names and values in `trials` and `fixations`, in their order.

    Dtypes and indexes play no part: 1 equals 1.0, a category its label, and one missing value
    another. Saved files are checked against this hash, so its definition must never change.
    """
    digest = hashlib.sha256()
    for table in (data.trials, data.fixations):
        for part in _table_bytes(table):
            digest.update(part)
    return digest.hexdigest()


def fingerprint(value: object) -> str:
    """The same for models, data, results, priors, tables, numbers and containers of these."""
    return hashlib.sha256(json.dumps(_described(value)).encode()).hexdigest()


def _described(x: Any) -> Any:
    if isinstance(x, Recording):
        return {"data": data_hash(x)}
    if isinstance(x, pd.DataFrame):
        return {"table": hashlib.sha256(b"".join(_table_bytes(x))).hexdigest()}
    if isinstance(x, np.ndarray | pd.Series | pd.Index):
        array = np.asarray(x)
        if array.ndim == 0:
            return _described(array[()])
        return [array.shape, _described(pd.DataFrame({"cells": array.ravel()}))]
    if isinstance(x, Rule):
        return {"rule": user_rules.parts(x), "computes": computation(x)}
    if dataclasses.is_dataclass(x) and not isinstance(x, type):
        fields = {field.name: getattr(x, field.name) for field in dataclasses.fields(x)}
        return {type(x).__name__: _described(fields)}
    if isinstance(x, Mapping):
        return {"dict": [[str(key), _described(x[key])] for key in sorted(x, key=str)]}
    if isinstance(x, list | tuple | range):
        return [_described(each) for each in x]
    if distribution := named(x):
        return {"distribution": _described(distribution)}
    if x is None or pd.api.types.is_scalar(x):
        return None if pd.isna(x) else _cell(x)
    raise InputError(
        f"A checkpoint cannot tell whether a {type(x).__name__} has changed since the last run. "
        "Give numbers, tables or scipy.stats distributions in its place, or use no checkpoint."
    )


def _table_bytes(table: pd.DataFrame) -> Iterator[bytes]:
    yield json.dumps([len(table), [str(name) for name in table.columns]]).encode()
    for _, column in table.items():
        if column.dtype == object:  # whose cells may not be hashable, such as lists
            column = column.map(lambda x: x if pd.api.types.is_scalar(x) else str(x))
        codes, distinct = pd.factorize(column)  # in order of appearance, and -1 where missing
        yield json.dumps([_cell(each) for each in distinct.tolist()]).encode()
        yield codes.astype("<i8").tobytes()


def _cell(x: Any) -> Any:
    if isinstance(x, str):
        return x
    if isinstance(x, Integral) and abs(int(x)) > _EXACT:
        return int(x)
    if isinstance(x, Real | np.bool_):
        number = float(x) + 0.0  # which makes -0.0 into 0.0
        return int(number) if number.is_integer() and abs(number) > _EXACT else number
    if isinstance(x, dt.datetime | np.datetime64):
        moment = pd.Timestamp(x)
        return ["time", (moment.tz_convert("UTC") if moment.tz else moment).isoformat()]
    if isinstance(x, dt.timedelta | np.timedelta64):
        return ["duration", pd.Timedelta(x).value]
    if isinstance(x, pd.Interval):
        return ["interval", _cell(x.left), _cell(x.right), x.closed]
    return ["other", str(x)]
