"""Quick answers about the rows of trials, which mostly stand together."""

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Integers


def numbered(keys: pd.DataFrame) -> Integers:
    """Number the distinct rows from 0, in order of appearance."""
    opens = np.zeros(len(keys), bool)
    opens[:1] = True
    columns = [_comparable(keys[name]) for name in keys]
    for codes in columns:
        opens[1:] |= codes[1:] != codes[:-1]
    first = np.flatnonzero(opens)
    numbers = np.zeros(len(first), np.int64)
    for codes in columns:
        own, found = pd.factorize(codes[first])
        numbers = numbers * len(found) + own
        steps = np.diff(numbers, prepend=numbers[:1])
        numbers = np.cumsum(steps > 0) if (steps >= 0).all() else pd.factorize(numbers)[0]
    return np.repeat(numbers, np.diff(first, append=len(keys)))


def first_rows(owner: Integers) -> Integers:
    """The first row of each trial, in the order of their numbers."""
    first = np.full(owner.max(initial=-1) + 1, len(owner))
    np.minimum.at(first, owner, np.arange(len(owner)))
    return first[first < len(owner)]


def differs(column: pd.Series, opening: Integers) -> Booleans:
    """Which cells differ from the one in their row of `opening`. Empty cells are equal."""
    codes = _comparable(column)
    changed = codes != codes[opening]
    if codes.dtype.kind == "f" and changed.any():
        changed &= ~(np.isnan(codes) & np.isnan(codes[opening]))
    return changed


def _comparable(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "ifb":
        return column.to_numpy()
    return pd.factorize(column)[0]
