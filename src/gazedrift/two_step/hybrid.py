"""The hybrid of model-free and model-based learning, with choices by softmax."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import bdtr

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError, listed
from gazedrift.models.links import Link
from gazedrift.models.parameters import Domain, as_arrays
from gazedrift.models.protocol import Checked, Likelihood, Params, Repeatable, Search, Sums
from gazedrift.models.study_settings import Default, Settings
from gazedrift.two_step.history import History, by_slot, slots
from gazedrift.two_step.memory import traced_values
from gazedrift.two_step.steps import Steps, colors

DEFAULT_COMMON = Default(0.7)
_SHARE = Domain(0, 1, "from 0 to 1", 0.5)
_DOMAINS = {"alpha": _SHARE, "lam": _SHARE, "w": _SHARE}
_NO_LEARNING = "These choices show little sign of learning."
_UNBOUNDED = "The data determine only its product with another parameter. Priors mend that."
_HALF = 0.49  # as a scale, it marks an interval that spans all of 0 to 1 as undetermined
_ENDS = (0.0, 0.05, 0.5, 0.95, 1.0)  # rival peaks mostly lie at the limits
_LEARNING = "with choices that follow the rewards"
_search = partial(Search, needs=_LEARNING, link=Link("logit", 0.5, 1.5))
_SEARCHES = {
    search.name: search
    for search in (
        _search("alpha", 0.4, _HALF, 0, 1, _NO_LEARNING, spread=(0.002, 0.03, 0.25, 0.7, 1)),
        _search(
            "beta", 3, 20, 0, 50, _NO_LEARNING, _UNBOUNDED,
            spread=(0.3, 1.5, 4, 9, 30), link=Link("log", 3, 1),
        ),
        _search("lam", 0.6, _HALF, 0, 1, spread=_ENDS, needs=f"{_LEARNING} and w below 1"),
        _search(
            "p", 0.1, 2, -5, 5, _UNBOUNDED, _UNBOUNDED,
            spread=(-0.2, 0, 0.1, 0.5), link=Link("identity", 0, 0.5),
        ),
        _search("w", 0.4, _HALF, 0, 1, spread=_ENDS),
        _search("v", 0.6, _HALF, 0, 1, spread=(0, 1), needs=f"{_LEARNING} and w well above 0"),
    )
}  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Learner:
    """What the models of the two-step task share: how values are learned."""

    per_stage: bool = False
    common: float = DEFAULT_COMMON

    def __post_init__(self) -> None:
        if not isinstance(self.common, Real) or not 0.5 < self.common <= 1:
            raise InputError(f"common must be above 0.5 and at most 1, not {self.common!r}.")

    @property
    def takes(self) -> type[Steps]:
        return Steps

    @property
    def names(self) -> list[str]:
        """The parameters that the learner itself takes."""
        return [*self._staged("alpha"), "lam", "p", "w", "v"]

    @property
    def domains(self) -> dict[str, Domain]:
        return {name: domain(name) for name in self.names}

    @property
    def defaults(self) -> Settings:
        return {"common": DEFAULT_COMMON}

    def with_settings(self, settings: Settings) -> Self:
        return replace(self, **settings)

    def suggested_by(self, data: Steps) -> Settings:
        share = _contradicting_share(data, DEFAULT_COMMON)
        return {"common": min(max(round(20 * share), 11), 20) / 20 if share else DEFAULT_COMMON}

    def history(self, steps: Steps) -> History:
        return History.of(steps, float(self.common))

    def simulator(
        self, data: Any, params: Params, repeats: int, seed: int | None, gaze: Any, rest: Any
    ) -> Repeatable:
        from gazedrift.two_step.simulation import StepsSimulator  # which needs this class

        return StepsSimulator(self, data, params, repeats, seed, gaze, rest)

    def predictions(
        self, data: Steps, params: Checked, repeats: int, seed: int, gaze: Any
    ) -> pd.DataFrame:
        from gazedrift.two_step.prediction import learner_predictions  # which needs this class

        if gaze is not None:
            raise InputError("A learner's predictions rest on the history alone. Leave out gaze.")
        return learner_predictions(self, data, params)

    def needed(self, colored: bool, given: Checked) -> list[str]:
        """Those that have an effect. With w at 0 or 1, one of the two systems has none."""
        idle = set() if colored else {"v"}
        if "w" in given and (given["w"] == 0).all():
            idle |= {"v"}
        if "w" in given and (given["w"] == 1).all():
            idle |= {"lam", "alpha1"}
        return [name for name in self.names if name not in idle]

    def check(self, params: Params, trials: int, colored: bool, complete: bool) -> Checked:
        domains = {name: domain(name) for name in self.names}
        checked = as_arrays(params, domains, trials)
        if complete and (lacking := [n for n in self.needed(colored, checked) if n not in checked]):
            raise InputError(f"The parameters lack {listed(lacking)}.")
        return checked

    def searches(self, colored: bool, fixed: Checked) -> list[Search]:
        free = [name for name in self.needed(colored, fixed) if name not in fixed]
        return [replace(_SEARCHES[name.rstrip("12")], name=name) for name in free]

    def observes(self) -> str:
        return "choices alone"

    def in_full(self, params: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        full = replace(self, per_stage=True)
        staged = {name: params[name[:-1]] for name in full.names if name[:-1] in params}
        return full, {x: params[x] for x in params if f"{x}1" not in staged} | staged

    def priors(self) -> dict[str, Any]:
        """Weak priors for `fit`, of the forms that Daw et al. 2011 made customary."""
        from scipy import stats

        own = {"beta": stats.gamma(1.2, scale=5), "p": stats.norm(0, 1)}
        return {name: own.get(name.rstrip("12"), stats.beta(1.1, 1.1)) for name in self.names}

    def conventions(self, data: Steps) -> list[str]:
        plus = " + v times the colour deviation" * bool(data.colored.any())
        return [
            "The learner is a reconstruction after Daw et al. 2011. The supplement lacks "
            "equations.",
            "Values start at 0, and both prediction errors are taken before any update.",
            f"The learner takes a common transition's chance as {self.common:g}{plus}.",
            "p adds to the value of the first choice of the last answered trial.",
            "A trial with a missed choice adds nothing and teaches nothing.",
        ]

    def cautions(self, data: Steps, fixed: Checked) -> list[str]:
        if not (share := _contradicting_share(data, self.common)):
            return []
        return [
            f"{share:.0%} of the transitions are common, but the model assumes "
            f"{self.common:.0%}. Give the task's own chance as common (--common)."
        ]

    def equivalents(self, data: Steps, table: pd.DataFrame) -> pd.DataFrame:
        return table[:0]

    def _staged(self, name: str) -> list[str]:
        return [f"{name}1", f"{name}2"] if self.per_stage else [name]


@dataclass(frozen=True, kw_only=True)
class Hybrid(Learner):
    """The learner of Konovalov & Krajbich 2016, reconstructed after Daw et al. 2011.

    Parameters are `alpha` (learning rate), `beta` (inverse temperature), `lam` (eligibility
    trace), `p` (stickiness), `w` (weight of model-based values) and, where there are colour
    deviations, `v` (their weight). Fix `w` at 0 or 1 for pure model-free or model-based learning.

    Args:
        per_stage: Whether each stage has its own rate and temperature: `alpha1`, `alpha2`,
            `beta1` and `beta2`.
        common: The chance of a common transition. Unless it is given, a fit takes it from the
            trials where they contradict 0.7.
    """

    @property
    def names(self) -> list[str]:
        return [*self._staged("alpha"), *self._staged("beta"), "lam", "p", "w", "v"]

    def likelihood(self, data: Steps) -> Likelihood:
        return HybridLikelihood(self, self.history(data))

    def conventions(self, data: Steps) -> list[str]:
        return [*super().conventions(data), "The likelihood covers the choices of both stages."]


class HybridLikelihood:
    """Implements `Likelihood`, `Batched` and `Remembering`."""

    starts = 24
    jump = 1e-9
    unusable = pd.Series(dtype=str, index=pd.Index([], dtype=int))

    def __init__(self, model: Hybrid, history: History) -> None:
        self._model, self._history = model, history
        self._colored = bool(history.experience.color.any())

    def check(self, params: Params, complete: bool = True) -> Checked:
        return self._model.check(params, len(self._history.place), self._colored, complete)

    def searches(self, fixed: Checked) -> list[Search]:
        return self._model.searches(self._colored, fixed)

    def take(self, rows: Integers) -> "HybridLikelihood":
        return HybridLikelihood(self._model, self._history.take(rows))

    def loglik(self, params: Checked) -> Floats:
        return self._history.course(params).loglik

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]:
        course = self._history.course(params)
        return course.loglik, {name: course.scores[:, slots(name)].sum(axis=1) for name in params}

    def sums(
        self, groups: Sequence[Integers], fixed: Checked, free: Sequence[str]
    ) -> Callable[[Integers, Floats], Sums]:
        return self._history.sums(groups, fixed, free)

    def carries_over(self, name: str, directions: Floats) -> bool:
        return self._history.carries_over(name, directions)

    def traced(self, params: Mapping[str, Any]) -> Any:
        import jax
        import jax.numpy as jnp

        self.check({name: domain(name).ordinary + 0.1 for name in params})
        values, own = traced_values(self._history, params), by_slot(params)
        met, total = self._history.experience, jnp.zeros(())
        for stage, choice in enumerate((met.choice1, met.choice2)):
            side = 1 - 2 * choice[self._history.place]
            lead = side * (values[:, stage, 0] - values[:, stage, 1])
            total += jax.nn.log_sigmoid(own[f"beta{stage + 1}"] * lead)
        return jnp.where(within_domains(params), total, jnp.nan)


def _contradicting_share(data: Steps, chance: float) -> float | None:
    """The share of common transitions, if it is clearly not this chance."""
    usual, first = data.trials["common"].to_numpy(float), data.binary("choice1", 1)
    # People pick the symbol whose colour raises its chance, which is no property of the task.
    share = float(usual.mean() - colors(data.trials)[np.arange(len(usual)), first].mean())
    below = bdtr(round(min(share, 1) * len(usual)), len(usual), chance)
    return None if abs(share - chance) < 0.04 or 1e-4 < below < 1 - 1e-4 else share


def domain(name: str) -> Domain:
    return _DOMAINS.get(name.rstrip("12"), Domain(-1e6, 1e6, "under a million"))


def within_domains(params: Mapping[str, Any]) -> Any:
    valid: Any = True
    for name, value in params.items():
        valid &= domain(name).holds(value)
    return valid
