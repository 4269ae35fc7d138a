"""One likelihood for learning and for the aDDM on the learned values."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.special import expit

from gazedrift.arrays import Floats, Integers, boundaries
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted, listed, unknown_name
from gazedrift.kernels.learning import P
from gazedrift.kernels.paths import Process
from gazedrift.models import lapses
from gazedrift.models.addm import ADDM
from gazedrift.models.addm_text import conventions_of_time
from gazedrift.models.diffusion import DiffusionLikelihood
from gazedrift.models.parameters import Domain
from gazedrift.models.protocol import (
    TRIALS_AT_ONCE,
    Checked,
    Likelihood,
    Params,
    Search,
    TrialBeyondLimits,
)
from gazedrift.models.study_settings import Settings
from gazedrift.two_step.history import History, by_slot, slots
from gazedrift.two_step.hybrid import Learner, domain, within_domains
from gazedrift.two_step.memory import traced_values
from gazedrift.two_step.steps import STAGES, Steps

DECIDING = ("d", "sigma", "theta", "lapse")
_VALUES = ("value_1", "value_2")


@dataclass(frozen=True, kw_only=True)
class HybridADDM(Learner):
    """People who learn as `Hybrid` does, and then compare the symbols on screen by the aDDM.

    Parameters are `alpha`, `lam`, `p`, `w` and perhaps `v`, with `d`, `sigma`, `theta` and
    optionally `lapse` in place of `beta`. A stage with gaze adds the density of its choice and
    decision time. A stage without adds only the probability of its choice, had attention been
    shared equally: a softmax with beta = d (1 + theta) / sigma².

    Args:
        per_stage: Whether each stage has its own rate, `alpha1` and `alpha2`.
        common: The chance of a common transition. Unless it is given, a fit takes it from the
            trials where they contradict 0.7.
        addm: Gives the settings `motor`, `lapse_median` and `lapse_log_sd`.
    """

    addm: ADDM = ADDM()  # noqa: RUF009

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.addm, ADDM) or self.addm.bias:
            raise InputError("addm must be a gazedrift.ADDM(...) without bias. p plays that part.")
        if self.addm.variants:
            raise InputError(f"HybridADDM cannot take an aDDM with {listed(self.addm.variants)}.")

    @property
    def domains(self) -> dict[str, Domain]:
        return super().domains | {name: self.addm.domains[name] for name in DECIDING}

    @property
    def motor(self) -> float:
        return self.addm.motor

    def with_motor(self, milliseconds: float) -> "HybridADDM":
        return replace(self, addm=self.addm.with_motor(milliseconds))

    @property
    def lapse_median(self) -> float:
        return self.addm.lapse_median

    @property
    def defaults(self) -> Settings:
        return {**super().defaults, **self.addm.defaults}

    def with_settings(self, settings: Settings) -> Self:
        deciding = {name: x for name, x in settings.items() if name in self.addm.defaults}
        learning = {name: x for name, x in settings.items() if name not in deciding}
        return replace(self, addm=self.addm.with_settings(deciding), **learning)

    def suggested_by(self, data: Steps) -> Settings:
        times = self.with_motor(0).decisions(data).decision_time
        return {**super().suggested_by(data), "lapse_median": lapses.median_for(times)}

    def likelihood(self, data: Steps) -> Likelihood:
        if not data.has_gaze():
            raise InputError("These data have no gaze. Fit two_step.Hybrid() to their choices.")
        return JointLikelihood(self, self.history(data), self.decisions(data))

    def decisions(self, data: Steps) -> TrialArrays:
        """Every trial's first stage, and then every second one."""
        first, second = (data.looks(stage).without_last(self.addm.motor) for stage in STAGES)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(first, name), getattr(second, name)])
            for name in ("values", "choice", "gaze", "duration")
        }
        return TrialArrays(
            first=boundaries(np.r_[np.diff(first.first), np.diff(second.first)]), **joined
        )

    def check(self, params: Params, trials: int, colored: bool, complete: bool) -> Checked:
        if not isinstance(params, Mapping):
            return super().check(params, trials, colored, complete)
        for name in params:
            if name not in (known := [*self.names, *DECIDING]):
                raise unknown_name("parameter", name, known)
        learning, deciding = split(params)
        none = np.zeros(0, int)
        pairs = TrialArrays(np.zeros((trials, 2)), np.zeros(trials, int), none, none, np.zeros(0))
        checked = super().check(learning, trials, colored, complete)
        return checked | self.addm.check(deciding, pairs, complete)

    def observes(self) -> str:
        return f"both stages' {self.addm.observes()}"

    def conventions(self, data: Steps) -> list[str]:
        unwatched = int((np.diff(self.decisions(data).first) == 0).sum())
        return [
            *super().conventions(data),
            "Both stages are decided by one aDDM on the learned values, stickiness included.",
            *conventions_of_time(self.addm),
            f"For {counted(unwatched, 'choice')} with no gaze on a symbol, only the choice counts: "
            "a softmax with beta = d (1 + theta) / sigma², as if attention were shared equally.",
        ]


def split(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of learning, and those of deciding."""
    deciding = {name: value for name, value in params.items() if name in DECIDING}
    return {name: value for name, value in params.items() if name not in deciding}, deciding


def implied_beta(params: Mapping[str, Any]) -> Any:
    """The aDDM's choices are a softmax of this inverse temperature if attention is shared."""
    return params["d"] * (1 + params["theta"]) / params["sigma"] ** 2


def chance_of_choice(params: Mapping[str, Any], stage: int, lead: Floats) -> Floats:
    """Of a symbol that is worth `lead` more than the other, by either model, if gaze is unknown."""
    beta = implied_beta(params) if "d" in params else by_slot(params)[f"beta{stage}"]
    lapse = params.get("lapse", 0.0)
    return np.asarray((1 - lapse) * expit(beta * lead) + lapse / 2)


@dataclass(frozen=True, kw_only=True)
class _OnLearnedValues(ADDM):
    """Takes the values as parameters, so that they get gradients too."""

    def process(self, params: Mapping[str, Any], inputs: Mapping[str, Any]) -> Process:
        values = jnp.stack([params[name] for name in _VALUES], axis=1)
        return super().process(params, {"value": values})

    def guard(self, params: Mapping[str, Any], trials: TrialArrays) -> tuple[dict[str, Any], Any]:
        safe, valid = super().guard(split(params)[1], trials)
        return safe | {name: jnp.nan_to_num(params[name]) for name in _VALUES}, valid


class JointLikelihood:
    """Implements `Likelihood`, `Joinable` and `Remembering`."""

    starts = 6
    trials_at_once = TRIALS_AT_ONCE // 2
    unusable = pd.Series(dtype=str, index=pd.Index([], dtype=int))

    def __init__(self, model: HybridADDM, history: History, decisions: TrialArrays) -> None:
        self._model, self._history, self._decisions = model, history, decisions
        self._count, self._colored = len(history.place), bool(history.experience.color.any())
        self._watched = DiffusionLikelihood(
            _OnLearnedValues(**asdict(model.addm)), decisions, remembers=True
        )
        self.jump = self._watched.jump
        self._unwatched, self._side = np.diff(decisions.first) == 0, 1 - 2 * decisions.choice

    def check(self, params: Params, complete: bool = True) -> Checked:
        return self._model.check(params, self._count, self._colored, complete)

    def take(self, rows: Integers) -> "JointLikelihood":
        decisions = self._decisions.take(np.r_[rows, rows + self._count])
        return JointLikelihood(self._model, self._history.take(rows), decisions)

    def searches(self, fixed: Checked) -> list[Search]:
        searches = self._model.searches(self._colored, fixed)
        guess = {search.name: np.asarray(search.start) for search in searches} | fixed
        trials = replace(self._decisions, values=_by_decision(self._history.course(guess).values))
        if self._unwatched.all():  # any time will do, since only d (1 + theta) / sigma² matters
            each = np.arange(len(trials.choice) + 1)
            trials = replace(trials, first=each, gaze=each[1:] % 2, duration=each[1:] * 0 + 500.0)
        deciding = self._model.addm.searches(trials, split(fixed)[1])
        return [*searches, *(replace(each, spread=(each.start,) * 2) for each in deciding)]

    def loglik(self, params: Checked) -> Floats:
        return self.loglik_and_score(params)[0]

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]:
        course = self._history.course(params)
        given = self._for_decisions(params, _by_decision(course.values), np)
        try:
            loglik, score = self._watched.loglik_and_score(given)
        except TrialBeyondLimits as error:
            raise TrialBeyondLimits(error.row % self._count, str(error)) from None
        if self._unwatched.any():
            alone, slopes = self._choices_alone(given)
            loglik = np.where(self._unwatched, alone, loglik)
            score = {name: np.where(self._unwatched, slopes[name], score[name]) for name in score}
        by_value = np.column_stack([score.pop(name) for name in _VALUES])
        learning = np.einsum("ds,dsk->dk", by_value, _by_decision(course.slopes))
        for name in split(params)[0]:
            score[name] = learning[:, [i for i in slots(name) if i <= P]].sum(axis=1)
        return self._by_trial(loglik), {name: self._by_trial(score[name]) for name in params}

    def carries_over(self, name: str, directions: Floats) -> bool:
        return self._history.carries_over(name, directions)

    def traced(self, params: Mapping[str, Any]) -> Any:
        learning = split(params)[0]
        self.check({name: domain(name).ordinary + 0.1 for name in params})
        values = _by_decision(traced_values(self._history, learning))
        given = self._for_decisions(params, values, jnp)
        lapse = given.get("lapse", 0.0)
        chosen = jax.nn.sigmoid(implied_beta(given) * self._lead(given))
        alone = jnp.log((1 - lapse) * chosen + lapse / 2 + 1e-300)
        both = self._watched.traced(given) + jnp.where(self._unwatched, alone, 0.0)
        return jnp.where(within_domains(learning), self._by_trial(both), jnp.nan)

    def _for_decisions(self, params: Mapping[str, Any], values: Any, xp: Any) -> dict[str, Any]:
        deciding = split(params)[1].items()
        twice = {name: xp.tile(x, 2) if xp.ndim(x) else x for name, x in deciding}
        return twice | dict(zip(_VALUES, values.T, strict=True))

    def _lead(self, given: Mapping[str, Any]) -> Any:
        return self._side * (given["value_1"] - given["value_2"])

    def _choices_alone(self, given: Checked) -> tuple[Floats, Checked]:
        beta, lead, lapse = implied_beta(given), self._lead(given), given.get("lapse", 0.0)
        chosen = expit(np.maximum(beta * lead, -700))
        chance = (1 - lapse) * chosen + lapse / 2
        slope = (1 - lapse) * chosen * (1 - chosen) / chance
        return np.log(chance), {
            "d": slope * lead * (1 + given["theta"]) / given["sigma"] ** 2,
            "sigma": slope * lead * beta * -2 / given["sigma"],
            "theta": slope * lead * given["d"] / given["sigma"] ** 2,
            "lapse": (0.5 - chosen) / chance,
            "value_1": slope * beta * self._side,
            "value_2": -slope * beta * self._side,
        }

    def _by_trial(self, by_decision: Any) -> Any:
        return by_decision[: self._count] + by_decision[self._count :]


def _by_decision(by_trial_and_stage: Any) -> Any:
    return by_trial_and_stage.swapaxes(0, 1).reshape(-1, *by_trial_and_stage.shape[2:])
