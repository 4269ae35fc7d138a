"""The attentional drift-diffusion model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.data import Data
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, listed, unknown_name
from gazedrift.kernels.first_passage import MOST_OPTIONS
from gazedrift.kernels.paths import Process
from gazedrift.models import addm_search
from gazedrift.models.diffusion import DiffusionLikelihood
from gazedrift.models.parameters import Domain, as_arrays
from gazedrift.models.protocol import Checked, Likelihood, Params, Repeatable, Search

_STOPPING = ("best_vs_next", "best_vs_average")
_NOISE = Domain(1e-4, 1e3, "from 0.0001 to 1000 (per root millisecond; the papers have 0.02)", 0.02)
_DOMAINS = {
    "d": Domain(),
    "sigma": _NOISE,
    "sigma_option": _NOISE,
    "theta": Domain(),
    "bias": Domain(-1 + 1e-6, 1 - 1e-6, "strictly between -1 and 1"),
    "lapse": Domain(0, 1, "from 0 to 1"),
}


@dataclass(frozen=True, kw_only=True)
class ADDM:
    """The model of Krajbich, Armel & Rangel 2010 and Krajbich & Rangel 2011.

    Each option gathers evidence at d * value per ms while it is looked at, and at
    theta * d * value otherwise. The first to lead the next best by 1 is chosen.

    Parameters are `d`, `theta`, `sigma` (the noise of a difference between two options, or
    `sigma_option` for that of each), and optionally `lapse` and, for two options, `bias`.

    Args:
        stopping: Whether a lead is measured over the next best option or over the mean of the
            others. The second can be simulated, but has no likelihood for more than two options.
        bias: Whether fits estimate a head start for the first option.
        motor: How many ms at the end of each trial's gaze came after the decision.
        lapse_median: The median decision time of a lapse, in ms.
        lapse_log_sd: The standard deviation of its logarithm.
        resolution: How much finer than the default the three-option lattice is. At 2, errors
            are about 8 times smaller and take about 12 times as long.
    """

    stopping: Literal["best_vs_next", "best_vs_average"] = "best_vs_next"
    bias: bool = False
    motor: float = 0.0
    lapse_median: float = 1500.0
    lapse_log_sd: float = 1.5
    resolution: float = 1.0

    def __post_init__(self) -> None:
        if self.stopping not in _STOPPING:
            raise unknown_name("stopping rule", self.stopping, _STOPPING)
        if not isinstance(self.bias, bool):
            raise InputError("bias says whether to fit a bias. Give its value as a parameter.")
        limits = {
            "motor": (0, 1e6),
            "lapse_median": (1, 1e6),
            "lapse_log_sd": (0.01, 10),
            "resolution": (1, 8),
        }
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if not isinstance(value, Real) or not low <= float(value) <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value!r}.")

    @property
    def takes(self) -> type[Data]:
        return Data

    def with_motor(self, milliseconds: float) -> "ADDM":
        return replace(self, motor=milliseconds)

    def process(self, params: Mapping[str, Any], values: Any) -> Process:
        """The drift table, noise and start of each trial, in `jax.numpy`."""

        def per_trial(value: Any) -> Any:
            return jnp.broadcast_to(jnp.asarray(value, values.dtype), len(values))

        d, theta = (per_trial(params[name])[:, None, None] for name in ("d", "theta"))
        attention = jnp.where(jnp.eye(values.shape[1], dtype=bool), 1.0, theta)
        sigma = params["sigma"] if "sigma" in params else math.sqrt(2) * params["sigma_option"]
        drift = d * attention * values[:, None, :]
        return Process(drift, per_trial(sigma), per_trial(params.get("bias", 0.0)))

    def log_guess(self, trials: TrialArrays) -> Floats:
        """The log density of each trial if it is a lapse: any option, at a log-normal time."""
        time = trials.decision_time
        time = np.where(time > 0, time, self.lapse_median)
        deviation = np.log(time / self.lapse_median) / self.lapse_log_sd
        spread = time * self.lapse_log_sd * math.sqrt(2 * math.pi) * trials.offered.sum(axis=1)
        return np.asarray(-0.5 * deviation**2 - np.log(spread))

    def can_fit(self, data: Data) -> bool:
        return bool((data.arrays.offered.sum(axis=1) <= MOST_OPTIONS).all())

    def likelihood(self, data: Data) -> Likelihood:
        trials = data.arrays
        if self not in trials.derived:
            sizes = trials.offered.sum(axis=1)
            if not self.can_fit(data):
                raise InputError(
                    f"The likelihood covers two or three options, but the trial with "
                    f"{data.describe_trial(int(sizes.argmax()))} offers {sizes.max()}."
                )
            if sizes.max() > 2 and self.stopping != "best_vs_next":
                raise InputError(f"{self.stopping} can be simulated, but has no likelihood yet.")
            trials.derived[self] = DiffusionLikelihood(self, trials.without_last(self.motor))
        likelihood: Likelihood = trials.derived[self]
        return likelihood

    def simulator(
        self, data: Any, params: Params, repeats: int, seed: int | None, gaze: Any, rest: Any
    ) -> Repeatable:
        from gazedrift.models.simulation import Simulator  # which needs this class

        gaze = "corrected" if gaze is None else gaze
        return Simulator(self, data, params, repeats, seed, gaze, rest)

    def predictions(
        self, data: Data, params: Checked, repeats: int, seed: int, gaze: Any
    ) -> pd.DataFrame:
        from gazedrift.models.prediction import addm_predictions  # which needs this class

        return addm_predictions(self, data, params, repeats, seed, gaze)

    def check(self, params: Params, trials: TrialArrays, complete: bool) -> Checked:
        checked = as_arrays(params, _DOMAINS, len(trials.choice))
        if "sigma" in checked and "sigma_option" in checked:
            raise InputError("Give sigma or sigma_option, not both: sigma is √2 sigma_option.")
        given = {name.removesuffix("_option") for name in checked}
        if complete and (missing := [n for n in ("d", "sigma", "theta") if n not in given]):
            raise InputError(f"The parameters lack {listed(missing)}.")
        biased = checked["bias"] != 0 if "bias" in checked else self.bias and not complete
        if np.any(biased) and np.any(biased & (trials.offered.sum(axis=1) > 2)):
            raise InputError("bias is defined for two options, but these trials offer more.")
        return checked

    def guard(self, params: Mapping[str, Any], trials: TrialArrays) -> tuple[dict[str, Any], Any]:
        """`check` for traced values: returns stand-ins for invalid ones, and which are valid."""
        self.check({name: _DOMAINS.get(name, Domain()).ordinary for name in params}, trials, True)
        valid = (params.get("bias", 0.0) == 0) | (trials.offered.sum(axis=1) == 2)
        for name, value in params.items():
            valid &= _DOMAINS[name].holds(value)
        return {
            name: jnp.where(valid, x, _DOMAINS[name].ordinary) for name, x in params.items()
        }, valid

    def searches(self, trials: TrialArrays, fixed: Checked) -> list[Search]:
        settled = {name.removesuffix("_option") for name in fixed}
        if not self.bias:
            settled.add("bias")
        return [each for each in addm_search.searches(trials, fixed) if each.name not in settled]

    def observes(self) -> str:
        return f"choices and decision times with motor = {self.motor:g}"

    def in_full(self, params: Mapping[str, Any]) -> tuple["ADDM", dict[str, Any]]:
        full = {"bias": 0.0, **params}
        if "sigma_option" in full:
            full["sigma"] = math.sqrt(2) * full.pop("sigma_option")
        return replace(self, bias=True), full

    def conventions_of_time(self) -> list[str]:
        motor = f", less the last {self.motor:g} ms (motor)" if self.motor else " (motor = 0)"
        return [
            "Time is continuous and in ms, and the bound is 1.",
            "sigma is the noise of the difference between two options' evidence.",
            f"The decision time is the sum of the fixations{motor}.",
            f"A lapse is a random choice at a log-normal time (median {self.lapse_median:g} ms, "
            f"log SD {self.lapse_log_sd:g}).",
        ]

    def conventions(self, data: Data) -> list[str]:
        lines = [
            *self.conventions_of_time(),
            "theta depends on where the value scale has its zero, and is not confined to [0, 1].",
        ]
        if len(data.options) > 2:
            lines.insert(2, "sigma_option, sigma / √2, is each option's, as the 2011 paper prints.")
        if self.bias:
            order = listed(data.options, "then")
            lines.append(f"A positive bias favours the first option on offer ({order}).")
        return lines

    def cautions(self, data: Data, fixed: Checked) -> list[str]:
        trials = data.arrays
        values, lines = trials.values[trials.offered], addm_search.out_of_scale(trials, fixed)
        if (negative := np.mean(values < 0)) >= 0.1:
            centred = abs(values.mean()) < 0.25 * values.std()
            finding = "are centred on 0" if centred else f"are negative in {negative:.0%} of cases"
            lines.append(
                f"The values {finding}. theta multiplies values, so it depends on the scale's "
                "zero: centring pushes it towards 1. Use a scale on which 0 means indifference."
            )
        if ignored := list(np.array(data.options)[trials.ignored]):
            lines.append(
                f"Nobody looks at or chooses {listed(ignored)}. Every value_ column counts as an "
                "option, so rename any that is a covariate."
            )
        return lines

    def equivalents(self, data: Data, table: pd.DataFrame) -> pd.DataFrame:
        if len(data.options) == 2:
            return table[:0]
        rows = table[table["parameter"] == "sigma"].assign(parameter="sigma_option")
        numbers = ["estimate", "se", "low", "high", "se_independent"]
        return rows.assign(**{column: rows[column] / math.sqrt(2) for column in numbers})
