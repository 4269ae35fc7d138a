"""How simulated people look at the symbols: to compare them, or to find one already chosen."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from gazedrift.arrays import Floats, Integers, boundaries, owners
from gazedrift.gaze.durations import LEVELS, quantiles
from gazedrift.models.parameters import Domain, as_arrays
from gazedrift.two_step.steps import STAGES, Steps

_SHARES = ("planned", "no_gaze", "bars", "aim", "again")


@dataclass(frozen=True, kw_only=True, eq=False)
class Looking:
    """The `gaze` of a simulated two-step study. Gaze alternates between the two symbols.

    A choice that was made beforehand is only searched for: people look until they see the symbol,
    and now and then once more. `Hybrid` makes every choice beforehand. `HybridADDM` compares the
    symbols by the aDDM, except in the share that is `planned`.

    Each share but `first` is a number, or an array with one entry per trial.

    Args:
        duration: Of a look, in ms: one number, several to draw from, or a scipy.stats
            distribution. By default log-normal, with a median of 280 ms.
        first: How often a comparison begins on symbol 1.
        planned: The share of trials that `HybridADDM` chooses beforehand. A rare transition
            upsets the plan, so the second stage is then compared.
        no_gaze: The share of choices made with no look at either symbol.
        bars: The share of trials with colour deviations that begin with a look at the bars.
        aim: How often a search begins on the symbol that it is for.
        again: The chance of each further look after finding it.
    """

    duration: Any = field(default_factory=lambda: 280 * np.exp(0.45 * ndtri(LEVELS)), repr=False)
    first: float = 0.5
    planned: ArrayLike = 0.0
    no_gaze: ArrayLike = 0.0
    bars: ArrayLike = 0.0
    aim: ArrayLike = 0.7
    again: ArrayLike = 0.1

    @classmethod
    def of(cls, steps: Steps) -> "Looking":
        """The durations, first looks and each person's share without gaze that data show."""
        stages = [steps.looks(stage) for stage in STAGES]
        duration = np.concatenate([each.duration for each in stages])
        completed = np.concatenate([np.diff(owners(each.first), append=-1) == 0 for each in stages])
        first = np.concatenate(
            [each.gaze[each.first[:-1][np.diff(each.first) > 0]] for each in stages]
        )
        unwatched = [np.diff(each.first) == 0 for each in stages if len(each.gaze)]
        no_gaze = pd.Series(np.mean(unwatched, axis=0)).groupby(steps.trials["subject"].to_numpy())
        return cls(
            duration=quantiles(duration, completed if completed.any() else ~completed),
            first=float(np.mean(first == 0)),
            no_gaze=no_gaze.transform("mean").to_numpy(),
        )

    def shares(self, trials: int) -> dict[str, Floats]:
        domains = dict.fromkeys(_SHARES, Domain(0, 1, "from 0 to 1"))
        domains["again"] = Domain(0, 0.9, "from 0 to 0.9")
        given = as_arrays({name: getattr(self, name) for name in _SHARES}, domains, trials)
        return {name: np.broadcast_to(value, trials) for name, value in given.items()}


class Looks(NamedTuple):
    row: Integers  # of each one's trial
    gaze: Integers
    duration: Floats


def searches(
    rng: np.random.Generator,
    rows: Integers,
    wanted: Integers,
    shares: dict[str, Floats],
    durations: Floats,
) -> Looks:
    """The looks of people who know which symbol they want."""
    misses = rng.random(len(rows)) >= shares["aim"][rows]
    first = boundaries(misses + rng.geometric(1 - shares["again"][rows]))
    owner = owners(first)
    number = np.arange(len(owner)) - first[owner]
    return Looks(
        rows[owner], ((wanted + misses)[owner] + number) % 2, rng.choice(durations, len(owner))
    )
