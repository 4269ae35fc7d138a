"""Trials in which a person guesses: any option, at a log-normal time."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import log_ndtr

from gazedrift.arrays import Floats
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.models.links import Link
from gazedrift.models.protocol import Search
from gazedrift.models.study_settings import Default, Settings

DEFAULT_MEDIAN = Default(1500)
_USUAL_TIMES = (600, 3200)  # median decision times, in ms, that the default suits
_MOST = 0.25
SEARCH = Search(
    "lapse", 0.02, _MOST, 0.0, _MOST,
    at_high="At least a quarter of the trials look like guesses. Check for very short or long "
    "trials and for lost tracking, and consider fitting people separately.",
    link=Link("logit", 0.02, 1.2, 0.0, _MOST), personal=False, rate=True,
)  # fmt: skip


class TimedLapses(ABC):
    """Implements `Adapting` for a dataclass with a `lapse_median`."""

    @abstractmethod
    def decision_times(self, data: Any) -> Floats:
        """Those that its likelihood is of, with any motor time."""

    @property
    def defaults(self) -> Settings:
        return {"lapse_median": DEFAULT_MEDIAN}

    def with_settings(self, settings: Settings) -> Self:
        return replace(self, **settings)  # type: ignore[type-var]

    def suggested_by(self, data: Any) -> Settings:
        return {"lapse_median": median_for(self.decision_times(data))}


def median_for(times: Floats) -> float:
    """For lapses about as slow as trials with these decision times.

    The steps are coarse, so that a subset or a resample of a study mostly gets the same model.
    """
    typical = float(np.median(times[times > 0])) if (times > 0).any() else DEFAULT_MEDIAN
    if _USUAL_TIMES[0] <= typical <= _USUAL_TIMES[1]:
        return DEFAULT_MEDIAN
    return DEFAULT_MEDIAN * 2.0 ** min(max(round(math.log2(typical / DEFAULT_MEDIAN)), -10), 9)


def log_guess(trials: TrialArrays, median: float, log_sd: float) -> Floats:
    """The log density of each trial if it is a lapse, or the log probability of a missed one."""
    time = trials.decision_time
    time = np.where(time > 0, time, median)
    deviation = np.log(time / median) / log_sd
    spread = time * log_sd * math.sqrt(2 * math.pi) * trials.offered.sum(axis=1)
    answered = -0.5 * deviation**2 - np.log(spread)
    return np.where(trials.choice < 0, log_ndtr(-deviation), answered)


@jax.jit
def mixed(density: Any, lapse: Any, log_guess: Any, used: Any) -> jax.Array:
    """The log density with lapses mixed in, and 0 for trials that are not `used`."""
    impossible = (density == -jnp.inf) & (lapse == 0)
    density = jnp.where(impossible, 0.0, density)
    # At lapse = 0 the derivative, guess / density, can be too large for a float, and is capped.
    cap = 0.4 * np.log(jnp.finfo(density.dtype).max)
    scale = jax.lax.stop_gradient(jnp.where(lapse > 0, jnp.maximum(density, log_guess), density))
    guess = jnp.exp(jnp.minimum(log_guess - scale, cap))
    mixture = (1 - lapse) * jnp.exp(density - scale) + lapse * guess
    return jnp.where(used, jnp.where(impossible, -jnp.inf, scale + jnp.log(mixture)), 0.0)
