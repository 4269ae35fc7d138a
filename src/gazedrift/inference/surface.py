"""What a fit climbs: several groups' log-likelihoods, with any priors, over the free parameters."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from gazedrift.arrays import Floats, Integers
from gazedrift.inference.optimiser import Points
from gazedrift.inference.priors import Priors, log_prior, prior_of, within_support
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import ROUGH, Batched, Checked, Search, Sums, TrialBeyondLimits


class Climbable(Protocol):
    """The part of a `Likelihood` that a fit uses."""

    jump: float

    def take(self, rows: Integers) -> "Climbable": ...

    def searches(self, fixed: Checked) -> list[Search]: ...

    def loglik_and_score(self, params: Checked) -> tuple[Floats, Checked]: ...


class Group(NamedTuple):
    """Trials that share their parameters."""

    rows: Integers
    likelihood: Climbable
    fixed: Checked
    searches: list[Search]

    @classmethod
    def of(cls, whole: Climbable, rows: Integers, fixed: Checked, priors: Priors) -> "Group":
        own = at_rows(fixed, rows)
        part = whole.take(rows)
        return cls(rows, part, own, [within_support(each, priors) for each in part.searches(own)])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(search.name for search in self.searches)

    @property
    def designs(self) -> list[Floats]:
        """Each parameter's columns, as [trial, coefficient]. Without a formula, one of ones."""
        columns, names = getattr(self.likelihood, "columns", {}), self.names
        parameters = dict.fromkeys(name.partition("[")[0] for name in names)
        return [columns.get(name, np.ones((len(self.rows), 1))) for name in parameters]

    def loglik_and_scores(self, values: Floats) -> tuple[float, Floats]:
        """The sum, and the gradients as [trial, free parameter]."""
        free = dict(zip(self.names, map(np.asarray, values), strict=True))
        loglik, score = self.likelihood.loglik_and_score(free | self.fixed)
        scores = np.array([score[name] for name in free]).reshape(len(free), len(loglik))
        return float(loglik.sum()), np.clip(scores.T, -1e50, 1e50)


class Surface:
    """For groups with the same free parameters, each measured in its search's scale."""

    def __init__(
        self, whole: Climbable, groups: Sequence[Group], fixed: Checked, priors: Priors
    ) -> None:
        self.groups, self.names, self.jump = groups, groups[0].names, whole.jump
        self._priors, self.rough = priors, whole.jump >= ROUGH
        self.tolerance = 0.01 if self.rough else 1e-8  # the least gain that is worth a step
        self.scale, low, high = (
            np.array(
                [[getattr(search, name) for search in group.searches] for group in groups], float
            )
            for name in ("scale", "low", "high")
        )
        self.low, self.high = low / self.scale, high / self.scale
        self._sums = self._one_by_one
        if isinstance(whole, Batched):
            self._sums = whole.sums([group.rows for group in groups], fixed, self.names)

    def __call__(self, group: Integers, position: Floats) -> Points:
        scale = self.scale[group]
        values = position * scale
        height, gradient, outer = self._sums(group, values)
        for i, name in enumerate(self.names):
            if prior := prior_of(name, self._priors):
                density, slope, bend = log_prior(prior, values[:, i], scale[:, i])
                height += density
                gradient[:, i] += slope
                outer[:, i, i] += np.maximum(bend, 0)
        return Points(position, height, gradient * scale, outer * scale[..., None] * scale[:, None])

    def starts(self, count: int) -> Floats:
        """Positions as [group, start, parameter]."""
        values = np.array([starting_values(group.searches, count) for group in self.groups])
        return np.clip(values / self.scale[:, None], self.low[:, None], self.high[:, None])

    def _one_by_one(self, group: Integers, values: Floats, /) -> Sums:
        count, size = values.shape
        sums = Sums(np.full(count, -np.inf), np.zeros((count, size)), np.zeros((count, size, size)))
        for i in range(count):
            try:
                sums.loglik[i], scores = self.groups[group[i]].loglik_and_scores(values[i])
                sums.gradient[i], sums.outer[i] = scores.sum(axis=0), scores.T @ scores
            except TrialBeyondLimits:
                sums.gradient[i] = np.nan
        return sums


def starting_values(searches: Sequence[Search], count: int) -> Floats:
    """The model's own guess, then points that fill its spreads evenly, as [start, parameter].

    They follow the golden ratio's generalisation to many dimensions, so a fit needs no seed.
    """
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (len(searches) + 1))
    values = np.tile([search.start for search in searches], (count, 1)) * 1.0
    for i, search in enumerate(searches):
        spread = search.spread or (search.start - search.scale / 2, search.start + search.scale / 2)
        shares = (0.5 + np.arange(1, count) / ratio ** (i + 1)) % 1
        values[1:, i] = np.interp(shares, np.linspace(0, 1, len(spread)), spread)
    return values
