"""All that inference knows of a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.recording import Recording
from gazedrift.models.links import Link

Params = Mapping[str, ArrayLike]  # each a number, or one number per trial
Checked = dict[str, Floats]
ROUGH = 0.1  # the `jump` of a likelihood whose slope is noisy over short distances
TRIALS_AT_ONCE = 4096  # enough to hide the cost of a call, for the cheapest kernels


@dataclass(frozen=True)
class Search:
    """Where a fit looks for one parameter."""

    name: str
    start: float
    scale: float  # a large change; a standard error beyond it leaves the parameter undetermined
    low: float
    high: float
    at_low: str = ""  # what an estimate at either limit means, and what to do
    at_high: str = ""
    needs: str = "with values that differ between options and gaze that varies"  # to be determined
    if_undetermined: str = ""  # said in place of that, where more trials would not help
    rate: bool = False  # of rare events, whose error grows with it as a count's does
    link: Link = Link()  # noqa: RUF009
    personal: bool = True  # whether a hierarchical model lets it vary by person, unless told
    coefficient: Literal["", "intercept", "effect"] = ""  # of a formula, on the link's scale
    spread: tuple[float, ...] = ()  # evenly spaced quantiles of further starting values


class Likelihood(Protocol):
    """A model's likelihood for a fixed set of trials."""

    starts: int  # how many climbs it takes to find the highest peak
    jump: float  # the most by which a discontinuity of the numerical method can move a sum

    @property
    def unusable(self) -> pd.Series:
        """Why the model cannot use a trial, indexed by row. Those trials add nothing."""

    def check(self, params: Params, complete: bool = True) -> Checked:
        """Return parameters as arrays, or say what is wrong with them."""

    def loglik(self, params: Checked) -> Floats:
        """One log density per trial. Raises `TrialBeyondLimits` rather than lose accuracy."""

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]:
        """The same, with its derivatives in each parameter."""

    def traced(self, params: Mapping[str, Any]) -> Any:
        """`loglik` as a JAX function."""

    def take(self, rows: Integers) -> "Likelihood":
        """The likelihood of some of the trials."""

    def searches(self, fixed: Checked) -> list[Search]:
        """The parameters that are left to fit, with starting values taken from the trials."""


class Sums(NamedTuple):
    """Over the trials of a group, with one row for each set of parameters."""

    loglik: Floats
    gradient: Floats
    outer: Floats  # of each trial's gradient with itself


@runtime_checkable
class Batched(Protocol):
    """A likelihood so cheap that a fit must ask for many groups and starts at once."""

    def sums(
        self, groups: Sequence[Integers], fixed: Checked, free: Sequence[str]
    ) -> Callable[[Integers, Floats], Sums]:
        """A function of some of these groups, and of values of the free parameters for each."""


@runtime_checkable
class Joinable(Protocol):
    """A likelihood that can serve many groups in one call, each with its own parameters."""

    trials_at_once: int  # 0 if a single group is plenty of work


@runtime_checkable
class Remembering(Protocol):
    """A likelihood in which a parameter's value in one trial can matter in later ones."""

    def carries_over(self, name: str, directions: Floats) -> bool:
        """Whether moving by these amounts, as [trial, direction], is more than its score tells."""


@runtime_checkable
class Estimated(Protocol):
    """A likelihood that may be estimated from random draws, which are fixed, and not computed."""

    @property
    def estimated(self) -> Booleans:
        """For which trials."""

    def finer(self, factor: float) -> Likelihood:
        """The same at this multiple of the resolution, and with other draws."""

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]: ...


class Repeatable(Protocol):
    """A simulation that is ready to run."""

    @property
    def data(self) -> Recording: ...

    def run(self, repeats: range, paths: bool = False) -> Recording: ...

    def pick(self, rows: Integers, count: int, rng: np.random.Generator) -> Integers:
        """So many trials for a person whose own are `rows`, in the order in which to play them."""

    def of_trials(self, rows: Integers, person: Integers) -> "Repeatable":
        """The same on these trials, given to new people. Each person's are neighbours."""

    def at(self, params: Checked, seed: int) -> "Repeatable":
        """The same at other values, which must be valid."""


@runtime_checkable
class Watched(Protocol):
    """A model of choices and of the gaze before them."""

    @property
    def motor(self) -> float:
        """How many ms at the end of the gaze came after the decision."""

    def with_motor(self, milliseconds: float) -> "Model": ...


@runtime_checkable
class Valuing(Protocol):
    """A model that may work out what the options are worth, and not take it from the data."""

    @property
    def has_own_values(self) -> bool: ...

    def values(self, data: Any, params: Checked) -> Floats:
        """As [trial, option], before gaze acts on them."""


class Model(Protocol):
    @property
    def takes(self) -> type[Recording]:
        """The kind of data that the methods below are given."""

    def likelihood(self, data: Any) -> Likelihood: ...

    def simulator(
        self, data: Any, params: Params, repeats: int, seed: int | None, gaze: Any, rest: Any
    ) -> Repeatable:
        """Takes the arguments of `simulate`, where `rest` is the non-decision time."""

    def predictions(
        self, data: Any, params: Checked, repeats: int, seed: int, gaze: Any
    ) -> pd.DataFrame:
        """The model's own columns of `predict`, with one row per trial."""

    def observes(self) -> str:
        """What the likelihood is of, in words. Two likelihoods compare only if this is equal."""

    def in_full(self, params: Mapping[str, Any]) -> tuple["Model", dict[str, Any]]:
        """The most general model of which this is a case, and these parameters in its terms.

        Any that this model holds at 0, unless it is given, is included.
        """

    def conventions(self, data: Any) -> list[str]:
        """What a reader must know to interpret the parameters."""

    def cautions(self, data: Any, fixed: Checked) -> list[str]:
        """What about these data, or these fixed parameters, could mislead."""

    def equivalents(self, data: Any, table: pd.DataFrame) -> pd.DataFrame:
        """Rows of a fit's table in other forms that papers print."""


class TrialBeyondLimits(ArithmeticError):
    """The trial in this row cannot be computed accurately at these parameters."""

    def __init__(self, row: int, advice: str) -> None:
        super().__init__(advice)
        self.row = row

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.row, str(self))
