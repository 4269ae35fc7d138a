"""GLAM's likelihood, mixed with lapses."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, listed
from gazedrift.models import glam_search
from gazedrift.models.glam_race import Field, log_density
from gazedrift.models.lapses import log_guess, mixed
from gazedrift.models.parameters import Domain, as_arrays
from gazedrift.models.protocol import TRIALS_AT_ONCE, Checked, Params, Search, TrialBeyondLimits

if TYPE_CHECKING:
    from gazedrift.models.glam import GLAM

DOMAINS = {
    "v": Domain(0, 1e3, "from 0 to 1000 (per millisecond; about 0.001 is usual)", 1e-3, 1),
    "s": Domain(
        1e-4, 1e3, "from 0.0001 to 1000 (per root millisecond; about 0.01 is usual)", 0.01, 0.5
    ),
    "gamma": Domain(),
    "tau": Domain(0, 1e30, "0 or more", 1.0),
    "lapse": Domain(0, 1, "from 0 to 1"),
}
_PIECE = 256  # trials per call, so that one compilation serves data of every size


def checked(params: Params, count: int, complete: bool) -> Checked:
    arrays = as_arrays(params, DOMAINS, count)
    if complete and (missing := [name for name in DOMAINS if name not in {*arrays, "lapse"}]):
        raise InputError(f"The parameters lack {listed(missing)}.")
    return arrays


class _Observed(NamedTuple):
    field: Field
    chosen: Booleans  # [trial, option]; none in a missed trial
    time: Floats
    log_guess: Floats
    used: Booleans


class GLAMLikelihood:
    """Implements `Likelihood` and `Joinable`. Durations must sum to the decision times."""

    starts = 3
    jump = 0.0
    trials_at_once = TRIALS_AT_ONCE
    closed_form = True  # so the sampler needs no interpolation

    def __init__(self, model: "GLAM", trials: TrialArrays) -> None:
        self._model, self._trials = model, trials
        self._count = len(trials.choice)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the caches: JAX would unpickle its arrays in single precision."""
        return type(self), (self._model, self._trials)

    @cached_property
    def unusable(self) -> pd.Series:
        reason = f"no gaze before the last {self._model.motor:g} ms (motor)"
        return pd.Series(reason, np.flatnonzero(np.diff(self._trials.first) == 0), dtype=str)

    def check(self, params: Params, complete: bool = True) -> Checked:
        return checked(params, self._count, complete)

    def searches(self, fixed: Checked) -> list[Search]:
        found = glam_search.searches(self._trials, fixed)
        return [search for search in found if search.name not in fixed]

    def take(self, rows: Integers) -> "GLAMLikelihood":
        return GLAMLikelihood(self._model, self._trials.take(rows))

    def loglik(self, params: Checked) -> Floats:
        return self._evaluated(params)[0]

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]:
        loglik, *slopes = self._evaluated(params)
        if np.isneginf(loglik).any():
            raise TrialBeyondLimits(
                int(loglik.argmin()),
                "Its choice was never looked at, which with once_seen only a lapse explains. "
                "Let lapse be above 0, or leave the trial out.",
            )
        score = dict(zip(DOMAINS, slopes, strict=True))
        return loglik, {name: score[name] for name in params}

    def traced(self, params: Mapping[str, Any]) -> Any:
        self.check({name: DOMAINS.get(name, Domain()).ordinary for name in params})
        valid: Any = np.ones(self._count, bool)
        for name, value in params.items():
            valid &= DOMAINS[name].holds(value)
        safe = {name: jnp.where(valid, x, DOMAINS[name].ordinary) for name, x in params.items()}
        observed = jax.tree.map(jnp.asarray, self._observed)
        return jnp.where(valid, _loglik({"lapse": 0.0} | safe, observed), jnp.nan)

    @cached_property
    def _observed(self) -> _Observed:
        model, trials = self._model, self._trials
        used = np.diff(trials.first) > 0
        return _Observed(
            Field.of(trials, model.once_seen),
            np.arange(trials.values.shape[1]) == trials.choice[:, None],
            np.where(used, trials.decision_time, 1.0),
            log_guess(trials, model.lapse_median, model.lapse_log_sd),
            used,
        )

    @cached_property
    def _pieces(self) -> list[tuple[Integers, _Observed]]:
        """The last is filled up with copies of the last trial."""
        rows = np.minimum(np.arange(-(-self._count // _PIECE) * _PIECE), self._count - 1)
        cpu, whole = jax.devices("cpu")[0], self._observed
        return [
            (own, jax.device_put(jax.tree.map(lambda x, own=own: x[own], whole), cpu))
            for own in rows.reshape(-1, _PIECE)
        ]

    def _evaluated(self, params: Checked) -> Floats:
        """The log densities, and below them their derivatives in each of `DOMAINS`."""
        table = np.zeros((len(DOMAINS), self._count))
        for row, name in zip(table, DOMAINS, strict=True):
            row[:] = params.get(name, 0.0)
        with jax.enable_x64(True):
            parts = [_with_slopes(table[:, rows], observed) for rows, observed in self._pieces]
            return np.concatenate([np.asarray(part) for part in parts], axis=1)[:, : self._count]


@jax.jit
def _loglik(params: Mapping[str, Any], observed: _Observed) -> jax.Array:
    field, chosen, time, guess, used = observed
    unseen = (chosen & ~field.racing).any(axis=1)
    density = jnp.where(unseen, -jnp.inf, log_density(params, field, chosen, time))
    return jnp.asarray(mixed(density, params["lapse"], guess, used))


@jax.jit
def _with_slopes(table: Floats, observed: _Observed) -> jax.Array:
    """Each trial has its own column of parameters, so one backward pass gives every score."""
    loglik, backward = jax.vjp(
        lambda table: _loglik(dict(zip(DOMAINS, table, strict=True)), observed), table
    )
    return jnp.concatenate([loglik[None], *backward(jnp.ones_like(loglik))])
