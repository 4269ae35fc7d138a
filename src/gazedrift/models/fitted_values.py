"""What the options were worth by a model's own rule or attributes, for curves and tests."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.data.data import Data, value_columns
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Params, Valuing


def has_own_values(model: object) -> bool:
    return isinstance(model, Valuing) and model.has_own_values


def revaluing(model: Any, data: Data, params: Params) -> Callable[[Data], Data]:
    """A function that gives these trials, or any repeats of them, the values that were fitted.

    Where people have their own values, as with their own power of money, their scales can differ
    a hundredfold. Each person's are then multiplied to the median person's size.
    """
    if not has_own_values(model):
        return lambda unchanged: unchanged
    own = at_rows(params)
    values = model.values(data, own)
    shared = {name: np.asarray(x.flat[0]) for name, x in own.items()}
    if not np.array_equal(values, model.values(data, shared), equal_nan=True):
        person = pd.factorize(data.trials["subject"])[0]
        squares = pd.Series(np.nanmean(values**2, axis=1)).groupby(person)
        size = np.sqrt(squares.transform("mean").to_numpy())
        typical = np.sqrt(np.median(squares.mean().to_numpy(float)))
        values = values * (typical / np.where(size > 0, size, 1))[:, None]

    def revalued(repeats: Data) -> Data:
        tiled, arrays = np.tile(values, (len(repeats.trials) // len(values), 1)), repeats.arrays
        twin = repeats.snapshot()
        twin.trials[value_columns(twin.trials)] = tiled
        twin._remember(replace(arrays, values=tiled, derived={}))
        return twin

    return revalued
