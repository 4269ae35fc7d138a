"""The attentional drift-diffusion model, and its variants."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.data import Data
from gazedrift.data.shares import require_sequence
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, listed, unknown_name
from gazedrift.kernels.first_passage import Method
from gazedrift.kernels.paths import ABSOLUTE, AVERAGE, DYNAMICS, NEXT, Process
from gazedrift.models import addm_account, addm_search, addm_text, lapses, regions, rules
from gazedrift.models.account import Account
from gazedrift.models.diffusion import DiffusionLikelihood, process_on_host, require_drift
from gazedrift.models.parameters import Domain, as_arrays
from gazedrift.models.protocol import Checked, Likelihood, Params, Repeatable, Search
from gazedrift.models.rules import Rule

# What each rule measures a lead against, and its own parameters
_STOPPING = {
    "best_vs_next": (NEXT, ()),
    "best_vs_average": (AVERAGE, ()),
    "msprt": (NEXT, ("softness",)),
    "race": (ABSOLUTE, ("baseline",)),
    "lca": (ABSOLUTE, ("baseline", "leak", "inhibition")),
}
_NOISE = Domain(
    1e-4, 1e3, "from 0.0001 to 1000 (per root millisecond; the papers have 0.02)", 0.02, 0.5
)
_DOMAINS = {
    "d": Domain(ordinary=1, per_time=1),
    "sigma": _NOISE,
    "sigma_option": _NOISE,
    "bias": Domain(-1 + 1e-6, 1 - 1e-6, "strictly between -1 and 1"),
    "lapse": Domain(0, 1, "from 0 to 1"),
    "delay": Domain(0, 1e6, "from 0 to a million milliseconds", per_time=-1),
    "softness": Domain(0, 100, "from 0 to 100"),
    "baseline": Domain(per_time=1),
    **dict.fromkeys(
        ("collapse", "leak", "inhibition"), Domain(0, 1, "from 0 to 1, per ms", per_time=1)
    ),
}
_VARIANTS = ("attention", "value", "attributes", "once_seen", "collapse", "delay", "blanks")


@dataclass(frozen=True, kw_only=True, repr=False)
class ADDM(lapses.TimedLapses):
    """The model of Krajbich, Armel & Rangel 2010 and Krajbich & Rangel 2011.

    Each option gathers evidence at d * value per ms while it is looked at, and at
    theta * d * value otherwise. The first to lead the next best by 1 is chosen.

    Parameters are `d`, `theta`, `sigma` (the noise of a difference between two options, or
    `sigma_option` for that of each), and optionally `lapse` and, for two options, `bias`.
    Variants add their own; `parameters` lists them.

    Args:
        stopping: "best_vs_next", "best_vs_average", "msprt" (with `softness`), "race" (with
            `baseline`) or "lca" (with `baseline`, `leak` and `inhibition`).
        attention: What gaze does: "multiplicative" (`theta`), "additive" (`bonus`), "both", or a
            `gazedrift.rule`.
        value: What an option is worth: "given", "referenced" (less `reference`), or a rule.
        attributes: The attributes whose weighted sum is the value, if each has its own region.
            Adds `phi`, and a `weight_` for each but the first.
        once_seen: Whether an option has no drift until it is first looked at.
        collapse: Whether the bound falls, by `collapse` per ms.
        delay: Whether the evidence starts to move only after `delay` ms.
        blanks: Whether time on no option is "paused" out of the trial, or adds "noise".
        bias: Whether fits estimate a head start for the first option.
        motor: How many ms at the end of each trial's gaze came after the decision.
        lapse_median: The median decision time of a lapse, in ms. Unless it is given, a fit of a
            much quicker or slower task takes it from the trials.
        lapse_log_sd: The standard deviation of its logarithm.
        resolution: How much finer than the default a lattice or an estimate is. At 2, it takes
            about ten times as long.
    """

    stopping: Literal["best_vs_next", "best_vs_average", "msprt", "race", "lca"] = "best_vs_next"
    attention: str | Rule = "multiplicative"
    value: str | Rule = "given"
    attributes: tuple[str, ...] = ()
    once_seen: bool = False
    collapse: bool = False
    delay: bool = False
    blanks: Literal["paused", "noise"] = "paused"
    bias: bool = False
    motor: float = 0.0
    lapse_median: float = lapses.DEFAULT_MEDIAN
    lapse_log_sd: float = 1.5
    resolution: float = 1.0

    def __post_init__(self) -> None:
        named: dict[str, Collection[str]] = {
            "stopping": _STOPPING, "attention": rules.ATTENTION, "value": rules.VALUE,
            "blanks": ("paused", "noise"),
        }  # fmt: skip
        for name, known in named.items():
            value = getattr(self, name)
            if isinstance(value, Rule) and name in ("attention", "value"):
                continue
            if callable(value):
                raise InputError(f"Wrap a function as {name}=gazedrift.rule(function, ...).")
            if value not in list(known):
                raise unknown_name(f"{name} rule", value, known)
        for name in ("bias", "collapse", "delay", "once_seen"):
            if not isinstance(getattr(self, name), bool):
                advice = " Give its value as a parameter." * (name != "once_seen")
                raise InputError(f"{name} says whether the model has one: True or False.{advice}")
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
        names = self.attributes
        if not isinstance(names, list | tuple) or len(names) == 1 or len(set(names)) < len(names):
            raise InputError(f"attributes must list two or more different names, not {names!r}.")
        object.__setattr__(self, "attributes", tuple(map(str, names)))
        if clash := set(self.columns) & {*self.parameters, *rules.GIVEN}:
            raise InputError(f"{min(clash)} cannot name both a column and a part of the model.")
        declared = [free.name for free in {free for each in self.rules for free in each.own}]
        if twice := [name for name in declared if declared.count(name) > 1]:
            raise InputError(f"Both rules declare {twice[0]}. Rename one, or declare them alike.")
        if self.collapse and self.method.against == ABSOLUTE:
            raise InputError(f"collapse cannot go with {self.stopping}: baseline plays its part.")

    def __repr__(self) -> str:
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return f"ADDM({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    @property
    def takes(self) -> type[Data]:
        return Data

    @property
    def variants(self) -> list[str]:
        """The settings that give it other parameters or paths than the papers' model has."""
        changed = [name for name in _VARIANTS if getattr(self, name) != getattr(ADDM, name)]
        changed += ["stopping"] * bool(_STOPPING[self.stopping][1])
        return [f"{name}={getattr(self, name)!r}" for name in changed]

    @property
    def rules(self) -> tuple[Rule, Rule]:
        """For value, and for attention."""
        value, attention = self.value, self.attention
        return (
            rules.VALUE[value] if isinstance(value, str) else value,
            rules.ATTENTION[attention] if isinstance(attention, str) else attention,
        )

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of those that must be given or fitted. `lapse` and `bias` are optional."""
        value, attention = self.rules
        names = ["d", "sigma", *attention.parameters, *value.parameters]
        names += ["phi", *rules.weights_of(self.attributes)] * bool(self.attributes)
        names += [*_STOPPING[self.stopping][1], *["collapse"] * self.collapse]
        return tuple(dict.fromkeys(names + ["delay"] * self.delay))

    @property
    def columns(self) -> list[str]:
        """What it needs of each option, besides its value."""
        return [*self.attributes, *(name for each in self.rules for name in each.columns)]

    @property
    def method(self) -> Method:
        against, own = _STOPPING[self.stopping]
        return Method(against, "softness" in own, self.collapse, self.once_seen, self.resolution)

    def with_motor(self, milliseconds: float) -> "ADDM":
        return replace(self, motor=milliseconds)

    def decision_times(self, data: Data) -> Floats:
        if self.blanks == "noise":
            return data.trials["rt"].to_numpy(float, na_value=np.nan)
        return data.arrays.decision_time

    def process(self, params: Mapping[str, Any], inputs: Mapping[str, Any]) -> Process:
        """Each trial's drift table, noise, start and dynamics, from `TrialArrays.inputs`."""
        count, options = inputs["value"].shape

        def per_trial(value: Any) -> Any:
            return jnp.broadcast_to(jnp.asarray(value, inputs["value"].dtype), count)

        looked = np.tile(np.eye(options, dtype=bool), (len(self.attributes) or 1, 1))
        known = {name: per_trial(x)[:, None, None] for name, x in params.items()}
        known |= {name: x[:, None, :] for name, x in inputs.items()} | {"looked": looked}
        if self.attributes:
            known["value"] = rules.weighted_sum(self.attributes, known, options)
        for each in self.rules:
            known["value"] = each(known)
        drift: Any = jnp.broadcast_to(known["d"] * known["value"], (count, *looked.shape))
        if self.blanks == "noise":  # the last region
            drift = jnp.pad(drift, ((0, 0), (0, 1), (0, 0)))
        if "baseline" in self.parameters:
            drift += known["baseline"]

        sigma = params["sigma"] if "sigma" in params else math.sqrt(2) * params["sigma_option"]
        dynamics: Any = jnp.zeros((count, 0), drift.dtype)
        if set(DYNAMICS) & set(self.parameters):
            dynamics = jnp.stack([per_trial(params.get(name, 0.0)) for name in DYNAMICS], axis=1)
        return Process(drift, per_trial(sigma), per_trial(params.get("bias", 0.0)), dynamics)

    @property
    def has_own_values(self) -> bool:
        return bool(self.attributes) or isinstance(self.value, Rule)

    def values(self, data: Data, params: Checked) -> Floats:
        """What each option is worth while it is looked at, with all attributes attended to."""
        plain = replace(self, attention="multiplicative", stopping="best_vs_next")
        ones = {name: np.ones(()) for name in ("d", "phi")}
        known = {"theta": np.ones(())} | params | ones
        trials = self.view(data, data.arrays)
        worth = process_on_host(plain, known, trials.inputs).drift.diagonal(0, 1, 2)
        return np.where(trials.offered, worth, np.nan)

    def log_guess(self, trials: TrialArrays) -> Floats:
        return lapses.log_guess(trials, self.lapse_median, self.lapse_log_sd)

    def view(self, data: Data, trials: TrialArrays) -> TrialArrays:
        """These trials with the model's columns, and their gaze on its regions."""
        require_sequence(data, "The aDDM")
        trials = regions.with_columns(data, trials, self.columns)
        for own in (each for each in (self.value, self.attention) if isinstance(each, Rule)):
            regions.require_no_columns(data, own.constants)
            # Beside the starts, since a power of 1 works for values for which no other does
            moved = {name: start + 1e-6 * (high - start) for name, start, _, high in own.own}
            require_drift(self, data, trials, addm_search.ordinary(self) | moved)
        if self.attributes:
            trials = regions.with_attributes(data, trials, self.attributes)
        return regions.with_blanks(data, trials) if self.blanks == "noise" else trials

    def likelihood(self, data: Data) -> Likelihood:
        trials = data.arrays
        if self not in trials.derived:
            seen = self.view(data, trials).without_last(self.motor)
            trials.derived[self] = DiffusionLikelihood(self, seen)
        likelihood: Likelihood = trials.derived[self]
        return likelihood

    def simulator(
        self, data: Any, params: Params, repeats: int, seed: int | None, gaze: Any, rest: Any
    ) -> Repeatable:
        from gazedrift.models.addm_simulation import Simulator  # which needs this class

        gaze = "corrected" if gaze is None else gaze
        return Simulator(self, data, params, repeats, seed, gaze, rest)

    def predictions(
        self, data: Data, params: Checked, repeats: int, seed: int, gaze: Any
    ) -> pd.DataFrame:
        from gazedrift.models.prediction import addm_predictions  # which needs this class

        return addm_predictions(self, data, params, repeats, seed, gaze)

    @property
    def domains(self) -> dict[str, Domain]:
        names = (*self.parameters, "sigma_option", "bias", "lapse")
        ordinary = addm_search.ordinary(self)
        return {name: _DOMAINS.get(name) or Domain(ordinary=ordinary[name]) for name in names}

    def check(self, params: Params, trials: TrialArrays, complete: bool) -> Checked:
        for name in params if isinstance(params, Mapping) else ():
            if name in addm_text.SETTING_OF and name not in self.parameters:
                raise InputError(f"{self} has no {name}. That needs {addm_text.SETTING_OF[name]}.")
        checked = as_arrays(params, self.domains, len(trials.choice))
        if "sigma" in checked and "sigma_option" in checked:
            raise InputError("Give sigma or sigma_option, not both: sigma is √2 sigma_option.")
        given = {*checked, *["sigma"] * ("sigma_option" in checked)}
        if complete and (missing := [name for name in self.parameters if name not in given]):
            raise InputError(f"The parameters lack {listed(missing)}.")
        biased = checked["bias"] != 0 if "bias" in checked else self.bias and not complete
        if np.any(biased) and np.any(biased & (trials.offered.sum(axis=1) > 2)):
            raise InputError("bias is defined for two options, but these trials offer more.")
        return checked

    def guard(self, params: Mapping[str, Any], trials: TrialArrays) -> tuple[dict[str, Any], Any]:
        """`check` for traced values: returns stand-ins for invalid ones, and which are valid."""
        domains = self.domains
        self.check({name: domains.get(name, Domain()).ordinary for name in params}, trials, True)
        valid = (params.get("bias", 0.0) == 0) | (trials.offered.sum(axis=1) == 2)
        for name, value in params.items():
            valid &= domains[name].holds(value)
        safe = {name: jnp.where(valid, x, domains[name].ordinary) for name, x in params.items()}
        return safe, valid

    def searches(self, trials: TrialArrays, fixed: Checked) -> list[Search]:
        settled = {*fixed, *["sigma"] * ("sigma_option" in fixed), *["bias"] * (not self.bias)}
        found = addm_search.searches(self, trials, fixed)
        return [each for each in found if each.name not in settled]

    def observes(self) -> str:
        time = "response" if self.blanks == "noise" else "decision"
        return f"choices and {time} times with motor = {self.motor:g}"

    def in_full(self, params: Mapping[str, Any]) -> tuple["ADDM", dict[str, Any]]:
        model = replace(
            self,
            stopping="lca" if self.stopping == "race" else self.stopping,
            attention="both" if isinstance(self.attention, str) else self.attention,
            value="referenced" if isinstance(self.value, str) else self.value,
            collapse=self.method.against != ABSOLUTE,
            delay="delay" not in self.columns,
            bias=True,
        )
        added = [name for name in model.parameters if name not in self.parameters]
        full = {"bias": 0.0, **{name: float(name == "theta") for name in added}, **params}
        if "sigma_option" in full:
            full["sigma"] = math.sqrt(2) * full.pop("sigma_option")
        return model, full

    def account(self, data: Data) -> Account:
        return addm_account.account(self, data)

    def conventions(self, data: Data) -> list[str]:
        return addm_text.conventions(self, data)

    def cautions(self, data: Data, fixed: Checked) -> list[str]:
        return addm_text.cautions(self, data, fixed)

    def equivalents(self, data: Data, table: pd.DataFrame) -> pd.DataFrame:
        if len(data.options) == 2:
            return table[:0]
        rows = table[table["parameter"] == "sigma"].assign(parameter="sigma_option")
        numbers = ["estimate", "se", "low", "high", "se_independent"]
        return rows.assign(**{column: rows[column] / math.sqrt(2) for column in numbers})
