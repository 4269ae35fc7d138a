"""The gaze-weighted linear accumulator model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, owners
from gazedrift.data.data import Data
from gazedrift.data.shares import SHARES_ONLY, require_sequence
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.data.value_cautions import about_ignored, about_zero
from gazedrift.errors import InputError, counted, unknown_name
from gazedrift.models import glam_search, lapses
from gazedrift.models.account import Account
from gazedrift.models.addm import ADDM
from gazedrift.models.glam_likelihood import DOMAINS, GLAMLikelihood
from gazedrift.models.glam_simulation import GLAMSimulator
from gazedrift.models.parameters import Domain
from gazedrift.models.prediction import addm_predictions
from gazedrift.models.protocol import Checked, Likelihood, Params, Repeatable

_TIMES = ("gaze", "rt")
_PAPER = (
    "Thomas, A. W., Molter, F., Krajbich, I., Heekeren, H. R. & Mohr, P. N. C. (2019). Gaze bias "
    "differences capture individual choice behaviour. Nature Human Behaviour 3, 625-635."
)


@dataclass(frozen=True, kw_only=True)
class GLAM(lapses.TimedLapses):
    """The model of Thomas, Molter, Krajbich, Heekeren & Mohr 2019, for any number of options.

    An option's signal is its value times `share + (1 - share) * gamma`, where `share` is its part
    of the trial's gaze. It drifts at `v / (1 + exp(-tau * lead))` per ms, where `lead` is its
    signal less the best of the others', with noise `s`. The first to reach 1 is chosen.

    Parameters are `v`, `s`, `gamma`, `tau`, and optionally `lapse`.

    Args:
        time: What the race lasts for: the sum of the fixations, as in the aDDM, with which it can
            then be compared, or the whole response time, as published.
        once_seen: Whether options that were never looked at are left out of the race.
        motor: How many ms at the end of each trial's gaze came after the decision.
        lapse_median: The median decision time of a lapse, in ms. Unless it is given, a fit of a
            much quicker or slower task takes it from the trials.
        lapse_log_sd: The standard deviation of its logarithm.
    """

    time: Literal["gaze", "rt"] = "gaze"
    once_seen: bool = False
    motor: float = 0.0
    lapse_median: float = lapses.DEFAULT_MEDIAN
    lapse_log_sd: float = 1.5

    def __post_init__(self) -> None:
        if self.time not in _TIMES:
            raise unknown_name("time", self.time, _TIMES)
        if not isinstance(self.once_seen, bool):
            raise InputError(f"once_seen must be True or False, not {self.once_seen!r}.")
        self._addm()  # which checks the settings that the two share

    def _addm(self) -> ADDM:
        return ADDM(
            motor=self.motor, lapse_median=self.lapse_median, lapse_log_sd=self.lapse_log_sd
        )

    @property
    def takes(self) -> type[Data]:
        return Data

    @property
    def domains(self) -> dict[str, Domain]:
        return DOMAINS

    def with_motor(self, milliseconds: float) -> "GLAM":
        return replace(self, motor=milliseconds)

    def decision_times(self, data: Data) -> Floats:
        if self.time == "rt":
            return data.trials["rt"].to_numpy(float, na_value=np.nan)
        return data.arrays.decision_time

    def before_motor(self, data: Data) -> TrialArrays:
        """The gaze that the shares are taken from."""
        if self.motor:
            require_sequence(data, "A motor time")
        return data.arrays.without_last(self.motor)

    @staticmethod
    def stretched(trials: TrialArrays, time: Floats) -> TrialArrays:
        """The same shares, with fixations that sum to `time`."""
        owner = owners(trials.first)
        duration = trials.duration * time[owner] / trials.decision_time[owner]
        return replace(trials, duration=duration, derived={})

    def likelihood(self, data: Data) -> Likelihood:
        trials = self.before_motor(data)
        if self.time == "gaze":
            return GLAMLikelihood(self, trials)
        time = data.trials["rt"].to_numpy(float, na_value=np.nan) - self.motor
        if (wrong := ~((time > 0) & (time < np.inf)) & (np.diff(trials.first) > 0)).any():
            trial = data.describe_trial(int(wrong.argmax()))
            raise InputError(f"The trial with {trial} needs an rt of over {self.motor:g} ms.")
        return GLAMLikelihood(self, self.stretched(trials, time))

    def simulator(
        self, data: Any, params: Params, repeats: int, seed: int | None, gaze: Any, rest: Any
    ) -> Repeatable:
        return GLAMSimulator(self, data, params, repeats, seed, gaze, rest)

    def predictions(
        self, data: Data, params: Checked, repeats: int, seed: int, gaze: Any
    ) -> pd.DataFrame:
        """The aDDM's columns, which take no more than a simulator and a likelihood."""
        return addm_predictions(cast(Any, self), data, params, repeats, seed, gaze)

    def observes(self) -> str:
        if self.time == "rt":
            return f"choices and response times with motor = {self.motor:g}"
        return self._addm().observes()

    def in_full(self, params: Mapping[str, Any]) -> tuple["GLAM", dict[str, Any]]:
        return self, dict(params)

    def account(self, data: Data) -> Account:
        time = "response time" if self.time == "rt" else "total gaze time"
        return Account(
            name="GLAM",
            title="the gaze-weighted linear accumulator model (GLAM; Thomas et al. 2019)",
            method="Each option's value was discounted by gamma for the share of the gaze that was "
            "elsewhere. Its lead over the best of the others set its drift, through a logistic "
            "function, in an independent race. "
            + "Options that were never looked at did not race. "
            * self.once_seen
            + f"A trial's likelihood was the density of its choice and {time} given its gaze "
            "shares, from inverse Gaussian finishing times, mixed with lapses.",
            simulated_gaze="Each kept its observed gaze shares.",
            citations=[_PAPER],
            gaze_parameters=["gamma"],
            no_bias={"gamma": 1.0},
            gaze_forms={},
            as_shares=self._as_shares,
        )

    def _as_shares(self, data: Data) -> Data:
        arrays, trials = data.arrays, data.trials.assign(**{SHARES_ONLY: 1})
        if self.time == "rt":
            arrays = self.stretched(arrays, trials["rt"].to_numpy(float))
        return Data.from_arrays(trials, arrays, data.seed)

    def conventions(self, data: Data) -> list[str]:
        time = "whole response time" if self.time == "rt" else "sum of the fixations"
        motor = f", less the last {self.motor:g} ms (motor)" if self.motor else " (motor = 0)"
        return [
            "Time is continuous and in ms, and the bound is 1.",
            "s is the noise of each option's evidence.",
            f"The decision time is the {time}{motor}.",
            "Gaze shares are of the time on any option. They are taken as given, although they "
            "depend on when the trial ended.",
            *["An option that was never looked at is not in the race."] * self.once_seen,
            f"A lapse is a random choice at a log-normal time (median {self.lapse_median:g} ms, "
            f"log SD {self.lapse_log_sd:g}).",
            "gamma depends on where the value scale has its zero, and is not confined to [0, 1].",
        ]

    def cautions(self, data: Data, fixed: Checked) -> list[str]:
        trials = self.before_motor(data)
        lines = glam_search.out_of_scale(data.arrays, fixed)
        # gamma multiplies the values just as theta does
        lines += [line.replace("theta", "gamma") for line in about_zero(data)]
        lines += about_ignored(data)
        dwell = trials.dwell()
        unseen = (dwell[np.arange(len(dwell)), trials.choice] == 0) & dwell.any(axis=1)
        if self.once_seen and (count := int((unseen & (trials.choice >= 0)).sum())):
            lines.append(
                f"In {counted(count, 'trial')} the choice was never looked at. "
                "With once_seen, those count as lapses."
            )
        return lines

    def equivalents(self, data: Data, table: pd.DataFrame) -> pd.DataFrame:
        return table[:0]
