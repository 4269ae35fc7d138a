"""The likelihood of any model that fills a drift table, mixed with lapses."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.kernels.first_passage import FirstPassage
from gazedrift.kernels.paths import Process
from gazedrift.models.binding import bind, directional
from gazedrift.models.protocol import Checked, Params, Search, TrialBeyondLimits


class DiffusionModel(Protocol):
    """What the likelihood asks of a model. It must be hashable."""

    @property
    def motor(self) -> float: ...

    @property
    def resolution(self) -> float: ...

    def process(self, params: Mapping[str, Any], values: Any) -> Process: ...

    def log_guess(self, trials: TrialArrays) -> Floats: ...

    def check(self, params: Params, trials: TrialArrays, complete: bool) -> Checked: ...

    def guard(
        self, params: Mapping[str, Any], trials: TrialArrays
    ) -> tuple[dict[str, Any], Any]: ...

    def searches(self, trials: TrialArrays, fixed: Checked) -> list[Search]: ...


class DiffusionLikelihood:
    """Implements `Likelihood`.

    Called from Python, it runs the kernels between two small compiled JAX functions and not
    through a callback. That is faster, and lets data sets of similar size share a compilation.
    """

    starts = 1
    jump = 0.02  # where three-option trials change lattice

    def __init__(self, model: DiffusionModel, trials: TrialArrays) -> None:
        self._model, self._trials = model, trials
        self._count = len(trials.choice)
        self._used = np.diff(trials.first) > 0
        self._padding = _padded_size(self._count) - self._count

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the caches: JAX would unpickle its arrays in single precision."""
        return type(self), (self._model, self._trials)

    @cached_property
    def unusable(self) -> pd.Series:
        reason = f"no gaze before the last {self._model.motor:g} ms (motor)"
        return pd.Series(reason, np.flatnonzero(~self._used), dtype=str)

    def check(self, params: Params, complete: bool = True) -> Checked:
        return self._model.check(params, self._trials, complete)

    def searches(self, fixed: Checked) -> list[Search]:
        return self._model.searches(self._trials, fixed)

    def take(self, rows: Integers) -> "DiffusionLikelihood":
        return DiffusionLikelihood(self._model, self._trials.take(rows))

    def loglik(self, params: Checked) -> Floats:
        with jax.enable_x64(True):
            padded = self._pad(params)
            result, _ = self._kernels(padded, gradient=False)
            if "lapse" in params and params["lapse"].any():
                result = np.array(_mixed(result, padded["lapse"], *self._on_device[1:]))
        return result[: self._count]

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]:
        with jax.enable_x64(True):
            padded = self._pad(params)
            density, slopes = self._kernels(padded, gradient=True)
            result, score = _chained(self._model, padded, density, slopes, *self._on_device)
            return np.array(result)[: self._count], {
                name: np.asarray(score[name])[: self._count] for name in params
            }

    def traced(self, params: Mapping[str, Any]) -> Any:
        values, log_guess, used = self._constants
        safe, valid = self._model.guard(params, self._trials)
        density = bind(self._first_passage)(self._model.process(safe, jnp.asarray(values)))
        return jnp.where(valid, _mixed(density, safe.get("lapse", 0.0), log_guess, used), jnp.nan)

    @cached_property
    def _first_passage(self) -> FirstPassage:
        trials, resolution = self._trials, self._model.resolution
        return FirstPassage.of(
            trials.offered, trials.choice, trials.first, trials.gaze, trials.duration,
            fineness=resolution, arms=resolution ** (1 / 3),
        )  # fmt: skip

    @cached_property
    def _constants(self) -> tuple[Floats, Floats, np.ndarray]:
        return np.nan_to_num(self._trials.values), self._model.log_guess(self._trials), self._used

    @cached_property
    def _on_device(self) -> tuple[jax.Array, ...]:
        return tuple(jax.device_put(self._pad(self._constants), jax.devices("cpu")[0]))

    def _pad(self, arrays: Any) -> Any:
        def pad(array: np.ndarray) -> np.ndarray:
            if array.ndim == 0:
                return array
            return np.concatenate([array, np.repeat(array[-1:], self._padding, axis=0)])

        return jax.tree.map(pad, arrays)

    def _kernels(self, params: Checked, gradient: bool) -> tuple[Floats, Process]:
        density, slopes = self._first_passage(
            _process(self._model, params, self._on_device[0]), gradient
        )
        if not np.isfinite(density).all():
            raise TrialBeyondLimits(
                int(np.argmin(np.isfinite(density))),
                "Drift over noise is too large, or the noise too large for so long a trial. Check "
                "that d and sigma are per millisecond (see convert_units), and suit the values.",
            )
        return density, slopes


def process_on_host(model: DiffusionModel, params: Checked, values: Floats) -> Process:
    count = len(values)
    rows = np.minimum(np.arange(_padded_size(count)), count - 1)
    padded = {name: x[rows] if np.ndim(x) else x for name, x in params.items()}
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        return Process(*(np.array(x)[:count] for x in _process(model, padded, values[rows])))


def _padded_size(count: int) -> int:
    """Few distinct sizes, since JAX compiles anew for each."""
    step = max(256, 2 ** (count.bit_length() - 3))
    return -(-count // step) * step


@partial(jax.jit, static_argnums=0)
def _process(model: DiffusionModel, params: Checked, values: jax.Array) -> Process:
    return model.process(params, values)


@jax.jit
def _mixed(density: Any, lapse: Any, log_guess: Any, used: Any) -> jax.Array:
    # At lapse = 0 the derivative, guess / density, can be too large for a float, and is capped.
    cap = 0.4 * np.log(jnp.finfo(density.dtype).max)
    scale = jax.lax.stop_gradient(jnp.where(lapse > 0, jnp.maximum(density, log_guess), density))
    guess = jnp.exp(jnp.minimum(log_guess - scale, cap))
    mixture = (1 - lapse) * jnp.exp(density - scale) + lapse * guess
    return jnp.where(used, scale + jnp.log(mixture), 0.0)


@partial(jax.jit, static_argnums=0)
def _chained(
    model: DiffusionModel,
    params: Checked,
    density: Floats,
    slopes: Process,
    values: jax.Array,
    log_guess: jax.Array,
    used: jax.Array,
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """Carry the kernels' derivatives through to each parameter, trial by trial."""

    def loglik(params: Checked) -> jax.Array:
        change = jax.tree.map(lambda x: x - jax.lax.stop_gradient(x), model.process(params, values))
        moved = density + directional(slopes, change)
        return jnp.asarray(_mixed(moved, params.get("lapse", 0.0), log_guess, used))

    result, derivative = jax.linearize(loglik, params)
    return result, {
        name: derivative({key: jnp.full_like(x, key == name) for key, x in params.items()})
        for name in params
    }
