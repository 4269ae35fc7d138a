"""Checks the numbers that users give for parameters."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gazedrift.arrays import Integers
from gazedrift.errors import InputError, unknown_name
from gazedrift.models.protocol import Checked, Params


class Domain(NamedTuple):
    """The values at which a parameter makes sense, ends included."""

    low: float = -1e30
    high: float = 1e30
    in_words: str = "a finite number"
    ordinary: float = 0.0  # any value inside
    per_time: float = 0.0  # the power of time in its unit's denominator: 1 for a rate

    def holds(self, value: Any) -> Any:
        return (self.low <= value) & (value <= self.high)


def as_arrays(params: Params, domains: Mapping[str, Domain], trials: int) -> Checked:
    if not isinstance(params, Mapping):
        raise InputError(f"Give parameters as a dict of names and values, not as {params!r:.80}.")
    checked: Checked = {}
    for name, value in params.items():
        if name not in domains:
            raise unknown_name("parameter", name, domains)
        try:
            array = np.asarray(value, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be a number, not {value!r:.80}.") from None
        if array.shape not in ((), (trials,)):
            raise InputError(
                f"{name} must be one number, or one for each of the {trials} trials, "
                f"but has shape {array.shape}."
            )
        inside, in_words = domains[name].holds(array), domains[name].in_words
        if not inside.all():
            raise InputError(f"{name} must be {in_words}, not {array.flat[np.argmin(inside)]:g}.")
        checked[name] = array
    return checked


def at_rows(params: Params, rows: Integers | slice = slice(None)) -> Checked:
    """The parameters of some of the trials. One that all share stays a single number."""
    return {
        name: np.asarray(x)[rows] if np.ndim(x) else np.asarray(x) for name, x in params.items()
    }
