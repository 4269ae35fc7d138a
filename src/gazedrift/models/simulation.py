"""Simulated studies, on the choice sets of real or planned ones."""

import secrets
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Integers
from gazedrift.data.data import Data
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, LimitError
from gazedrift.models.protocol import Model, Params
from gazedrift.models.study_settings import suited_to_params
from gazedrift.models.verbs import require_model

MOST_TRIALS = 20_000_000
MOST_TRACED = 10_000
_CHUNK = 50_000


def simulate(
    model: Model,
    data: Recording | pd.DataFrame,
    params: Params,
    repeats: int = 1,
    seed: int | None = None,
    *,
    gaze: Any = None,
    non_decision: ArrayLike | None = None,
    paths: bool = False,
) -> Any:
    """Simulate new choices, response times and fixations on the same choice sets.

    Args:
        model: For example `ADDM()` or `two_step.Hybrid()`. The result is data of its kind.
        data: A study, or a DataFrame of planned trials: with a value_* column per option, or from
            `two_step.task`.
        params: Each a number, or an array with one entry per trial of `data`.
        repeats: How often each trial is simulated.
        seed: Makes the result repeatable. The one used is kept as the result's `seed`.
        gaze: A process from `gazedrift.gaze`, or the name of one in `gazedrift.gaze.NAMED`, by
            default "corrected". In the two-step task, a `two_step.Looking`.
        non_decision: The ms added to each trial's gaze to make its RT. By default it is
            resampled from the data, within the gaze process's groups; for planned trials it is 0.
            With `blanks="noise"` nothing is added, and this is the blank before the first fixation.
        paths: Whether to record the evidence, at least every ms, as the result's `paths`.
    """
    require_model(model)
    model = suited_to_params(model, params)
    shared = model.simulator(data, params, repeats, seed, gaze, non_decision)
    most = MOST_TRACED if paths else MOST_TRIALS
    if repeats * len(shared.data.trials) > most:
        raise LimitError(
            f"At most {most:,} trials can be simulated at once{' with paths' * paths}. "
            "Ask for fewer repeats or trials, or use simulate_in_chunks."
        )
    return shared.run(range(repeats), paths)


def simulate_in_chunks(
    model: Model,
    data: Recording | pd.DataFrame,
    params: Params,
    repeats: int = 1,
    seed: int | None = None,
    *,
    gaze: Any = None,
    non_decision: ArrayLike | None = None,
) -> Iterator[Any]:
    """Like `simulate`, but a few repeats at a time, so that memory does not grow with them."""
    require_model(model)
    model = suited_to_params(model, params)
    shared = model.simulator(data, params, repeats, seed, gaze, non_decision)
    size = max(_CHUNK // len(shared.data.trials), 1)
    return (shared.run(range(at, min(at + size, repeats))) for at in range(0, repeats, size))


def require_repeats(repeats: int) -> None:
    if not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"repeats must be a whole number from 1, not {repeats!r}.")


def chosen_seed(seed: int | None) -> int:
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"seed must be a whole number from 0, not {seed!r}.")
    return secrets.randbits(32) if seed is None else int(seed)


def require_design(data: object) -> None:
    if not isinstance(data, Data | pd.DataFrame):
        raise InputError("Simulate on Data, or on a DataFrame with a value column per option.")
    if len(data.trials if isinstance(data, Data) else data) == 0:
        raise InputError("The data have no trials.")


def in_turn(rows: Integers, count: int, rng: np.random.Generator) -> Integers:
    """So many of `rows` at random, and none again before all have had their turn."""
    return np.sort(np.resize(rng.permutation(rows), count))
