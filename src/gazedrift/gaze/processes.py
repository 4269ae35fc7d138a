"""The gaze processes that users choose among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from gazedrift.arrays import BLANK, Floats, Integers, boundaries, owners
from gazedrift.data.data import Data
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, unknown_name
from gazedrift.gaze import transitions
from gazedrift.gaze.blanks import without_blanks
from gazedrift.gaze.durations import LEVELS, duration_tables, value_bins
from gazedrift.kernels.gaze_tables import FIRST, ORDINALS, GazeTables


class GazeProcess(Protocol):
    def tables(self, data: Data, trials: TrialArrays) -> GazeTables:
        """The process for these trials, whose fixations are all those before the decision.

        They are as the model sees them: options may be regions, and gaze may be BLANK.
        """


@dataclass(frozen=True, kw_only=True)
class Empirical:
    """Gaze as the data show it: durations by value and ordinal, and estimated transitions.

    Args:
        by: Columns of `data.trials`, such as "subject", whose groups each get their own process.
        censoring: Whether final fixations count, as cut short by the decision. The papers leave
            them out, which makes simulated fixations too short and too many.
        order: Where gaze goes after the first fixation. "random" and "alternating" also make
            durations independent of value.
    """

    by: str | Sequence[str] | None = None
    censoring: bool = True
    order: Literal["observed", "random", "alternating"] = "observed"

    def __post_init__(self) -> None:
        _require_order(self.order, ("observed", "random", "alternating"))

    def tables(self, data: Data, trials: TrialArrays) -> GazeTables:
        if self.by not in (None, ()):  # those columns may have been edited since
            return self._estimate(data, trials)
        if self not in trials.derived:
            trials.derived[self] = self._estimate(data, trials)
        return trials.derived[self]

    def _estimate(self, data: Data, trials: TrialArrays) -> GazeTables:
        trials = without_blanks(trials)
        _require_fixations(trials)
        group: Integers = np.zeros(len(trials.choice), np.int64)
        if columns := [self.by] if isinstance(self.by, str) else list(self.by or ()):
            for column in columns:
                if column not in data.trials:
                    raise unknown_name("column", column, map(str, data.trials))
            grouped = data.trials.groupby(columns, observed=True, dropna=False)
            group = grouped.ngroup().to_numpy(np.int64).copy()
        ranks = transitions.value_ranks(trials)
        weights, novelty = transitions.estimated(trials, group, ranks)
        if self.order == "observed":
            bins = value_bins(trials)
            tables = _unscripted(trials, weights)._replace(
                label=ranks, value_bin=bins, novelty=novelty
            )
        else:
            first = weights[:, FIRST, -1, -1]
            tables = _unscripted(trials, transitions.without_memory(first, self.order))
        durations = duration_tables(trials, group, tables.value_bin, self.censoring)
        return tables._replace(group=group, durations=durations)


@dataclass(frozen=True, kw_only=True, eq=False)
class Stated:
    """A process that needs no data, for planning an experiment.

    Args:
        duration: In ms: one number, several to draw from, or a scipy.stats distribution.
        first: How often each option is looked at first, by name. Equally often by default.
        order: Where gaze goes next: to any other option, or to each in turn.
    """

    duration: Any = 400.0
    first: Mapping[str, float] | None = None
    order: Literal["random", "alternating"] = "random"

    def __post_init__(self) -> None:
        _require_order(self.order, ("random", "alternating"))
        if not isinstance(self.first, Mapping | None):
            raise InputError('first must name the options, as in {"left": 0.7, "right": 0.3}.')

    def tables(self, data: Data, trials: TrialArrays) -> GazeTables:
        first = np.zeros(len(data.options)) + (self.first is None)
        for name, weight in (self.first or {}).items():
            first[_position(data, name)] = weight
        if not (np.isfinite(first).all() and (first >= 0).all() and first.any()):
            raise InputError(f"first must give the options shares of 0 or more, not {self.first}.")
        quantile = getattr(self.duration, "ppf", None) or getattr(self.duration, "icdf", None)
        given = quantile(LEVELS) if quantile else self.duration
        tables = _unscripted(trials, transitions.without_memory(first[None], self.order))
        return tables._replace(durations=np.tile(_durations(given), (1, ORDINALS, 1, 1)))


@dataclass(frozen=True, eq=False)
class Fixed:
    """Given fixations. The last one is held until the decision, however long that takes.

    Args:
        sequence: Pairs of option and duration that every trial follows. By default each trial
            repeats its own fixations in the data. With `blanks="noise"` it repeats its blanks
            too, and the option None stands for one.
    """

    sequence: Sequence[tuple[str | None, float]] | None = None

    def __post_init__(self) -> None:
        pairs: Any = self.sequence
        if pairs is not None and not all(np.shape(pair) == (2,) for pair in pairs):
            raise InputError('Give fixations as pairs, as in [("left", 300), ("right", 500)].')
        if pairs is not None and (len(pairs) == 0 or pairs[-1][0] is None):
            raise InputError("The sequence must end on an option, which is then held.")

    def tables(self, data: Data, trials: TrialArrays) -> GazeTables:
        count = len(trials.choice)
        if self.sequence is None:
            _require_fixations(trials)
            trials = data.arrays if (np.diff(without_blanks(trials).first) == 0).any() else trials
            # After a final blank, gaze returns to the last option.
            ends = trials.first[1:]
            returns = trials.gaze[ends - 1] == BLANK
            first = boundaries(np.diff(trials.first) + returns)
            gaze = np.insert(trials.gaze, ends[returns], trials.gaze[ends[returns] - 2])
            duration = np.insert(trials.duration, ends[returns], np.inf)
        else:
            first = boundaries(np.full(count, len(self.sequence)))
            once = [BLANK if name is None else _position(data, name) for name, _ in self.sequence]
            gaze = np.tile(once, count)
            duration = np.tile(_durations([length for _, length in self.sequence]), count)
            if not (trials.offered[owners(first), gaze] | (gaze == BLANK)).all():
                raise InputError("The sequence looks at an option that some trials do not offer.")
        duration[first[1:] - 1] = np.inf
        unused = transitions.without_memory(np.ones((1, len(data.options))), "random")
        return _unscripted(trials, unused)._replace(
            script_first=first, script_gaze=gaze.astype(np.int64), script_duration=duration
        )


def _unscripted(trials: TrialArrays, weights: Floats) -> GazeTables:
    """One group and one value bin, with transitions by position throughout."""
    count, options = trials.values.shape
    none: Integers = np.zeros(0, np.int64)
    return GazeTables(
        group=np.zeros(count, np.int64),
        value_bin=np.zeros((count, options), np.int64),
        label=np.tile(np.arange(options), (count, 1)),
        durations=np.full((1, ORDINALS, 1, 1), np.inf),
        transitions=weights,
        novelty=np.ones(options + 1),
        script_first=np.zeros(count + 1, np.int64),
        script_gaze=none,
        script_duration=np.zeros(0),
    )


def _durations(given: Any) -> Floats:
    try:
        durations = np.ravel(np.asarray(given, float))
    except (TypeError, ValueError):
        durations = np.zeros(0)
    if not (len(durations) and (durations > 0).all()):
        raise InputError(
            "Fixation durations must be positive numbers of milliseconds, or a distribution with "
            "no values below 0, such as a gamma or a log-normal."
        )
    return durations


def _position(data: Data, option: str) -> int:
    if str(option) not in data.options:
        raise unknown_name("option", option, data.options)
    return data.options.index(str(option))


def _require_order(order: str, known: tuple[str, ...]) -> None:
    if order not in known:
        raise unknown_name("order", order, known)


def _require_fixations(trials: TrialArrays) -> None:
    if len(trials.gaze) == 0:
        raise InputError(
            "There are no fixations to take a gaze process from. "
            "State one, as in gaze=gazedrift.gaze.Stated(duration=400)."
        )
