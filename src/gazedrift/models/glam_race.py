"""GLAM's drifts, and the density of the race between them, in `jax.numpy`."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erfc

from gazedrift.arrays import Booleans, Floats
from gazedrift.data.trial_arrays import TrialArrays

_LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
_FAR = 8.0  # from here on, 12 terms of the continued fraction are exact in double precision


class Field(NamedTuple):
    """What the options bring to each race, as [trial, option]."""

    values: Floats
    shares: Floats
    racing: Booleans

    @classmethod
    def of(cls, trials: TrialArrays, once_seen: bool) -> "Field":
        dwell = trials.dwell()
        total = dwell.sum(axis=1, keepdims=True)
        racing = trials.offered & (dwell > 0) if once_seen else trials.offered
        return cls(np.nan_to_num(trials.values), dwell / np.where(total > 0, total, 1), racing)


def drifts(params: Mapping[str, Any], field: Field, xp: Any = jnp) -> Any:
    """As [trial, option]. `xp` may be numpy, for those who need no derivatives."""
    v, gamma, tau = (xp.reshape(params[name], (-1, 1)) for name in ("v", "gamma", "tau"))
    signal = (field.shares + (1 - field.shares) * gamma) * field.values
    # Picked by position, since at a tie `max` would halve each one's derivative.
    place = xp.argmax(xp.where(field.racing, signal, -xp.inf), axis=1)
    leads = xp.arange(signal.shape[1]) == place[:, None]
    others = field.racing & ~leads
    best = xp.where(leads, signal, 0).sum(axis=1, keepdims=True)
    second = xp.where(others, signal, -xp.inf).max(axis=1, keepdims=True)
    second = xp.where(others.any(axis=1, keepdims=True), second, 0)
    return v * xp.exp(-xp.logaddexp(0, -tau * (signal - xp.where(leads, second, best))))


def log_density(params: Mapping[str, Any], field: Field, chosen: Any, time: Any) -> jax.Array:
    """That the `chosen` option, if there is one, reaches 1 at `time`, and no other has by then."""
    time = time[:, None]
    spread = jnp.reshape(params["s"], (-1, 1)) * jnp.sqrt(time)
    travelled = drifts(params, field) * time
    beyond = (travelled - 1) / spread
    passage = -0.5 * beyond**2 - jnp.log(spread * time) - _LOG_ROOT_2PI
    # The textbook's survival takes a huge exponential times a tiny tail from another tail.
    # Their ratio is that of two Mills ratios, which neither overflow nor underflow.
    below, mills = _log_tail(beyond)
    returned = _log_tail((travelled + 1) / spread)[1] - mills
    survival = below + jnp.log(-jnp.expm1(jnp.minimum(returned, -1e-15)))
    return jnp.where(field.racing, jnp.where(chosen, passage, survival), 0).sum(axis=1)


def passage_times(rng: np.random.Generator, drift: Floats, noise: Floats) -> Floats:
    """Inverse Gaussian times by two roots, in a form that, unlike `rng.wald`, holds at no drift."""
    square = (noise * rng.standard_normal(drift.shape)) ** 2
    with np.errstate(divide="ignore", over="ignore"):
        early = 2 / (2 * drift + square + np.sqrt(square * (square + 4 * drift)))
        late = 1 / (drift**2 * early)
    return np.where(rng.random(drift.shape) * (1 + drift * early) <= 1, early, late)


def _log_tail(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The logarithms of the normal tail above x, and of that over the density at x."""
    is_far = x > _FAR
    near, far = jnp.where(is_far, _FAR, x), jnp.where(is_far, x, _FAR)
    tail = jnp.log(0.5 * erfc(near / math.sqrt(2)))
    fraction = far
    for term in range(12, 0, -1):
        fraction = far + term / fraction
    mills, log_height = -jnp.log(fraction), -0.5 * x**2 - _LOG_ROOT_2PI
    return jnp.where(is_far, mills + log_height, tail), jnp.where(is_far, mills, tail - log_height)
