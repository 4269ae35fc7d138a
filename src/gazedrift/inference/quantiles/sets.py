"""The parameter sets that a quantile fit tries: drawn at random, or on a grid."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazedrift.arrays import Floats
from gazedrift.data.data import Data
from gazedrift.errors import InputError, LimitError, listed, unknown_name
from gazedrift.models import addm_search
from gazedrift.models.addm import ADDM
from gazedrift.models.parameters import Domain, as_arrays
from gazedrift.models.protocol import Checked, Params

SEARCHED = ("d", "sigma", "theta", "t_er")
MOST_SETS = 100_000
_T_ER = {"t_er": Domain(0, 1e9, "0 or more milliseconds")}


class Sets(NamedTuple):
    values: dict[str, Floats]  # of each parameter that is not fixed, in each set
    ranges: dict[str, tuple[float, float]]  # of those that vary
    size: int


def fixed_values(model: ADDM, data: Data, fix: Params | None) -> Checked:
    fixed = _checked(model, data, _named("fix", fix))
    for name, value in fixed.items():
        if value.ndim:
            raise InputError(f"A quantile fit can fix {name} at one number, not one per trial.")
    if model.bias and "bias" not in fixed:
        raise InputError('A quantile fit does not estimate bias. Fix it, as in fix={"bias": 0.1}.')
    return fixed


def drawn(
    model: ADDM,
    data: Data,
    fixed: Checked,
    ranges: Mapping[str, ArrayLike] | None,
    count: int,
    rng: np.random.Generator,
) -> Sets:
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"sets must be a whole number from 1, not {count!r}.")
    _require_few(count, "Ask for fewer, within narrower ranges.")
    limits = _default_ranges(model, data, fixed)
    for name, ends in _listed_values(model, data, fixed, "ranges", ranges).items():
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"The range of {name} must be (low, high), with low below high.")
        limits[name] = (float(ends[0]), float(ends[1]))
    limits = {name: limits[name] for name in _free(fixed)}
    values = {name: rng.uniform(*ends, count) for name, ends in limits.items()}
    return Sets(values, limits, count if values else 1)


def on_grid(model: ADDM, data: Data, fixed: Checked, grid: Mapping[str, ArrayLike]) -> Sets:
    given = _listed_values(model, data, fixed, "grid", grid)
    if missing := [name for name in _free(fixed) if name not in given]:
        raise InputError(f"With a grid, give {listed(missing)} in grid or in fix too.")
    axes = {name: np.unique(given[name]) for name in _free(fixed)}
    count = math.prod(map(len, axes.values()))
    _require_few(count, "Use a coarser grid, and then a finer one around its best set.")
    product = np.meshgrid(*axes.values(), indexing="ij")
    ranges = {name: (float(x[0]), float(x[-1])) for name, x in axes.items() if len(x) > 1}
    return Sets(dict(zip(axes, map(np.ravel, product), strict=True)), ranges, count)


def _default_ranges(model: ADDM, data: Data, fixed: Checked) -> dict[str, tuple[float, float]]:
    trials = data.arrays.without_last(model.motor)
    time = trials.decision_time
    if not time.any():
        raise InputError(f"No trial has gaze before the last {model.motor:g} ms. Lower motor.")
    start = {search.name: search.start for search in addm_search.searches(model, trials, fixed)}
    # A fast RT is t_er, motor and a fast decision. The gaze shows roughly how long that takes.
    fast_rt = float(np.quantile(data.trials["rt"], 0.1))
    fast_decision = float(np.quantile(time[time > 0], 0.1))
    latest = max(fast_rt - model.motor - 0.25 * fast_decision, 0.1 * fast_rt)
    # With more than two options, the starting values fall short of the truth.
    crowding = float(trials.offered.sum(axis=1).mean()) / 2
    return {
        "d": (0.0, 2 * crowding**0.5 * start["d"]),
        "sigma": (0.5 * start["sigma"], 1.6 * crowding**0.15 * start["sigma"]),
        "theta": (0.0, 1.0),
        "t_er": (max(latest - 1.5 * fast_decision, 0.0), latest),
    }


def _free(fixed: Checked) -> list[str]:
    settled = {name.removesuffix("_option") for name in fixed}
    return [name for name in SEARCHED if name not in settled]


def _listed_values(
    model: ADDM, data: Data, fixed: Checked, argument: str, given: Params | None
) -> dict[str, Floats]:
    lists = {}
    for name, numbers in _named(argument, given).items():
        if name not in SEARCHED:
            raise unknown_name(f"parameter for {argument} named", name, SEARCHED)
        if name not in _free(fixed):
            raise InputError(f"{name} is in both fix and {argument}. Leave it out of one.")
        try:
            lists[name] = values = np.asarray(numbers, float)
        except (TypeError, ValueError):
            values = np.zeros(0)
        if values.ndim != 1 or len(values) == 0:
            raise InputError(f"{argument} must list numbers for {name}, not {numbers!r:.80}.")
        for extreme in (values.min(), values.max()):
            _checked(model, data, fixed | {name: extreme})
    return lists


def _named(argument: str, given: Params | None) -> Params:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} must be a dict by parameter name, not {given!r:.80}.")
    return given or {}


def _checked(model: ADDM, data: Data, params: Params) -> Checked:
    """`model.check`, extended to t_er, which the model does not know."""
    if close := [name for name in params if str(name).lower() in ("ter", "t0", "ndt")]:
        raise InputError(f"The non-decision time is called t_er, not {close[0]}.")
    own = {name: value for name, value in params.items() if name in _T_ER}
    rest = {name: value for name, value in params.items() if name not in own}
    return model.check(rest, data.arrays, complete=False) | as_arrays(own, _T_ER, len(data.trials))


def _require_few(count: int, advice: str) -> None:
    if count > MOST_SETS:
        raise LimitError(f"At most {MOST_SETS:,} sets can be tried, not {count:,}. {advice}")
