"""What a fit climbs: several groups' log-likelihoods, with any priors, over the free parameters."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from gazedrift.arrays import Floats, Integers, boundaries
from gazedrift.inference.formulas import independent_columns
from gazedrift.inference.optimiser import Points
from gazedrift.inference.priors import Priors, log_prior, prior_of, within_support
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import (
    ROUGH,
    Batched,
    Checked,
    Joinable,
    Search,
    Sums,
    TrialBeyondLimits,
)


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
        loglik, scores = _evaluated(self.likelihood, self.names, values, self.fixed)
        return float(loglik.sum()), scores.T

    def rank(self) -> int:
        """How many of the parameters have an effect of their own, as AIC should count them.

        That is judged away from the estimates, since one at a limit can idle another by chance.
        """
        start, low, high, scale = np.array(
            [(each.start, each.low, each.high, each.scale) for each in self.searches]
        ).T
        inwards = np.where(start < (low + high) / 2, 1, -1)
        step = 0.01 * np.minimum(scale, high - low) * np.sqrt(1 + np.arange(len(start)))
        try:
            scores = self.loglik_and_scores(start + inwards * step)[1] * scale
        except TrialBeyondLimits:
            return len(self.searches)
        scores = scores[:, np.abs(scores).max(axis=0) > 1e-9]
        return len(independent_columns(scores)) if scores.size else 0


def _evaluated(
    likelihood: Climbable, names: Sequence[str], values: Floats, fixed: Checked
) -> tuple[Floats, Floats]:
    """Each trial's log-likelihood, and the gradients as [free parameter, trial]."""
    free = dict(zip(names, map(np.asarray, values), strict=True))
    loglik, score = likelihood.loglik_and_score(free | fixed)
    scores = np.array([score[name] for name in free]).reshape(len(free), len(loglik))
    return loglik, np.clip(scores, -1e50, 1e50)


class _Joined:
    """All groups' trials in one likelihood. A group that is not asked for stays where it was."""

    def __init__(self, whole: Climbable, groups: Sequence[Group], fixed: Checked) -> None:
        rows = np.concatenate([group.rows for group in groups])
        self._likelihood = whole.take(rows) if len(groups) > 1 else groups[0].likelihood
        self._names, self._fixed = groups[0].names, at_rows(fixed, rows)
        self._sizes = np.array([len(group.rows) for group in groups])
        self._first = boundaries(self._sizes)[:-1]
        self._values = np.array([[search.start for search in each.searches] for each in groups])

    def scores(self, values: Floats) -> list[tuple[float, Floats]]:
        """`Group.loglik_and_scores` of every group."""
        loglik, scores = self._moved(np.arange(len(values)), values)
        sums = np.add.reduceat(loglik, self._first).tolist()
        return list(zip(sums, np.split(scores.T, self._first[1:]), strict=True))

    def sums(self, group: Integers, values: Floats) -> Sums:
        """No group may be named twice."""
        loglik, scores = self._moved(group, values)

        def summed(by_trial: Floats) -> Floats:
            return np.add.reduceat(by_trial, self._first, axis=-1).T[group]

        outer = np.zeros((len(group), len(scores), len(scores)))
        for i, score in enumerate(scores):
            outer[:, i] = summed(score * scores)
        return Sums(summed(loglik), summed(scores), outer)

    def _moved(self, group: Integers, values: Floats) -> tuple[Floats, Floats]:
        moved = self._values.copy()
        moved[group] = values
        by_trial = np.repeat(moved.T, self._sizes, axis=1)
        found = _evaluated(self._likelihood, self._names, by_trial, self._fixed)
        self._values = moved  # only now, so that no group rests where it cannot be computed
        return found


class Surface:
    """For groups with the same free parameters, each measured in its search's scale."""

    def __init__(
        self, whole: Climbable, groups: Sequence[Group], fixed: Checked, priors: Priors
    ) -> None:
        self.groups, self.names, self.jump = groups, groups[0].names, whole.jump
        self._priors, self.rough = priors, whole.jump >= ROUGH
        # The least gain that is worth a step, which is far below the likelihood's own error
        self.tolerance = 0.01 if self.rough else max(self.jump / 2000, 1e-8)
        self.scale, low, high = (
            np.array(
                [[getattr(search, name) for search in group.searches] for group in groups], float
            )
            for name in ("scale", "low", "high")
        )
        self.low, self.high = low / self.scale, high / self.scale
        self._joined = _Joined(whole, groups, fixed) if isinstance(whole, Joinable) else None
        self._sums = self._in_turns
        if isinstance(whole, Batched):
            self._sums = whole.sums([group.rows for group in groups], fixed, self.names)

    def __call__(self, group: Integers, position: Floats) -> Points:
        scale = self.scale[group]
        values = position * scale
        height, gradient, outer = self._sums(group, values)
        for i, search in enumerate(self.groups[0].searches):
            if prior := prior_of(search, self._priors):
                density, slope, bend = log_prior(prior, values[:, i], scale[:, i])
                height += density
                gradient[:, i] += slope
                outer[:, i, i] += np.maximum(bend, 0)
        return Points(position, height, gradient * scale, outer * scale[..., None] * scale[:, None])

    def scores(self, position: Floats) -> list[tuple[float, Floats]]:
        """Each group's log-likelihood, and its trials' gradients in the natural scales."""
        values = position * self.scale
        if self._joined:
            return self._joined.scores(values)
        return [group.loglik_and_scores(x) for group, x in zip(self.groups, values, strict=True)]

    def starts(self, count: int) -> Floats:
        """Positions as [group, start, parameter]."""
        values = np.array([starting_values(group.searches, count) for group in self.groups])
        return np.clip(values / self.scale[:, None], self.low[:, None], self.high[:, None])

    def _in_turns(self, group: Integers, values: Floats, /) -> Sums:
        """Every group's first set of values together, then their second ones, and so on."""
        count, size = values.shape
        sums = Sums(np.full(count, -np.inf), np.zeros((count, size)), np.zeros((count, size, size)))
        left = np.arange(count)
        with suppress(TrialBeyondLimits):  # the others must not fail with the group at fault
            while self._joined and len(left):
                turn = np.unique(group[left], return_index=True)[1]
                rows = left[turn]
                found = self._joined.sums(group[rows], values[rows])
                sums.loglik[rows], sums.gradient[rows], sums.outer[rows] = found
                left = np.delete(left, turn)
        for i in left:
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
