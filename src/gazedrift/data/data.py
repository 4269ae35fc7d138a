"""The Data type."""

import re
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import INSTANT, Booleans, Floats, Integers, boundaries, owners
from gazedrift.data.absorbed import ABSORBED, Absorbed, absorbed_in
from gazedrift.data.recording import Recording
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted, listed

VALUE = "value_"
DEADLINE = "response_deadline"
TRIAL_KEYS = ("subject", "block", "trial")
_DERIVED = "diff|sum|total|mean|av[eg]|max|min|chosen|best|worst|abs|rel|ratio|overall|gap|range"


class Data(Recording):
    """A study's choices and fixations, as `gazedrift.read` returns them.

    Attributes:
        trials: One row per trial: subject, trial, rt, choice, value_* and any covariates.
        fixations: One row per fixation on an option, in order: subject, trial, gaze, duration.
        excluded: One row per trial that was left out, with its reason.
        notes: What was converted or repaired in reading.
        repairs: The notes' counts trial by trial, from which a selection gets its own, or None.
        seed: What simulated these data, or None if they are real.
        paths: The evidence over time, if a simulation was asked to record it.

    The tables may be edited, for example to add a condition or rescale the values.
    """

    KEYS = TRIAL_KEYS
    READER = "gazedrift.read(...)"
    paths: pd.DataFrame | None = None
    understood: tuple[tuple[str, str], ...] = ()  # how `read` took the columns, for `check`
    _converted: tuple[pd.DataFrame, pd.DataFrame, TrialArrays] | None = None

    @classmethod
    def from_arrays(cls, trials: pd.DataFrame, arrays: TrialArrays, seed: int | None) -> "Data":
        """Data whose fixations are those of `arrays`, which must match `trials` row by row."""
        owner = owners(arrays.first)
        keys = ["subject", "trial"]
        if "block" in trials and trials.duplicated(keys).any():
            keys = list(TRIAL_KEYS)
        columns: dict[str, Any] = {key: trials[key].array.take(owner) for key in keys}
        columns["gaze"] = pd.Categorical.from_codes(arrays.gaze, pd.Index(option_names(trials)))
        columns["duration"] = arrays.duration.copy()
        data = cls(trials, pd.DataFrame(columns, copy=False), seed=seed)
        data._remember(arrays)
        return data

    @property
    def options(self) -> list[str]:
        """The options' names, in the order of the value columns."""
        return option_names(self.trials)

    @property
    def arrays(self) -> TrialArrays:
        """The tables as arrays, converted again only after an edit."""
        if self._converted is not None:
            trials, fixations, arrays = self._converted
            if self.trials.equals(trials) and self.fixations.equals(fixations):
                return arrays
        for name, table, needed in (
            ("trials", self.trials, ("subject", "trial", "choice")),
            ("fixations", self.fixations, ("subject", "trial", "gaze", "duration")),
        ):
            if lost := [column for column in needed if column not in table]:
                raise InputError(f"The {name} have lost their column {lost[0]!r}.")
        return self._remember(self._convert())

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers get the tables alone, and convert them again."""
        return vars(self) | {"_converted": None}

    def __copy__(self) -> Self:
        """Unlike pickling, this keeps the converted arrays."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _remember(self, arrays: TrialArrays) -> TrialArrays:
        """Keep arrays that are known to match the tables as they now stand."""
        self._converted = (self.trials.copy(), self.fixations.copy(), arrays)
        return arrays

    def without_last(self, milliseconds: float) -> "Data":
        """Leave out the end of each trial's gaze, and the trials that have no more than that."""
        if milliseconds == 0:
            return self
        shortened = self.arrays.without_last(milliseconds)
        rows = np.flatnonzero(np.diff(shortened.first))
        trials = self.trials.take(rows).reset_index(drop=True)
        data = Data.from_arrays(trials, shortened.take(rows), self.seed)
        if others := [name for name in self.fixations.columns if name not in data.fixations]:
            owner = owners(shortened.first)
            kept = np.arange(len(owner)) + (self.arrays.first - shortened.first)[owner]
            data.fixations[others] = (
                self.fixations[others].take(self._in_order()[1][kept]).reset_index(drop=True)
            )
        return data

    def select(self, keep: ArrayLike) -> Self:
        """The trials for which `keep` is true, with their fixations, notes, exclusions and paths.

        `keep` has one entry for each trial, or is a condition such as "rt < 5000 and block > 1".
        """
        part = super().select(keep)
        if self.paths is not None:
            part.paths = self.paths[part._has_trial(self.paths)].reset_index(drop=True)
        return part

    def answered(self) -> "Data":
        """Without the missed deadlines."""
        answered = self.trials["choice"].notna()
        return self if answered.all() else self.select(answered)

    def per_fixation(self, column: str) -> np.ndarray:
        """A column of either table, with one entry for each fixation of `arrays`."""
        owner, order = self._in_order()
        if column in self.fixations:
            return self.fixations[column].to_numpy()[order]
        return self.trials[column].to_numpy()[owner]

    def blanks_before(self) -> Floats | None:
        """The time on no option before each fixation of `arrays`, if the data tell."""
        trials = self.arrays
        if "onset" in self.fixations:
            onset = self.per_fixation("onset").astype(float)
            before = onset - np.roll(onset + trials.duration, 1)
            before[trials.first[:-1]] = onset[trials.first[:-1]]
        elif "blank" in self.fixations:
            before = self.per_fixation("blank").astype(float)
        else:
            return None
        return np.where(before > INSTANT, before.round(9), 0.0)

    def absorbed_blanks(self) -> Absorbed | None:
        """The blanks that merging made part of the fixations of `arrays`, if there were any."""
        return absorbed_in(self.per_fixation(ABSORBED)) if ABSORBED in self.fixations else None

    def _in_order(self) -> tuple[Integers, Integers]:
        """The trial and the row of each fixation, trial by trial."""
        owner = self.owners()
        order = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
        return owner[order], order

    def _has_trial(self, rows: pd.DataFrame) -> Booleans:
        keys = [key for key in self.keys if key in rows]
        names = pd.MultiIndex.from_frame(self.trials[keys]).unique()
        return np.asarray(names.get_indexer(pd.MultiIndex.from_frame(rows[keys])) >= 0)

    def _extent(self) -> str:
        count = int(self._has_trial(self.fixations).sum())  # trials may have been taken out
        return f"{counted(count, 'fixation')}; options {listed(self.options)}"

    def _convert(self) -> TrialArrays:
        """Check again what the kernels rely on, since the tables may have been edited."""
        (owner, order), options = self._in_order(), pd.Index(self.options)
        arrays = TrialArrays(
            np.ascontiguousarray(
                self.trials[value_columns(self.trials)].to_numpy(float, na_value=np.nan)
            ),
            options.get_indexer(pd.Index(self.trials["choice"])).astype(np.int64),
            boundaries(np.bincount(owner, minlength=len(self.trials))),
            options.get_indexer(pd.Index(self.fixations["gaze"])).astype(np.int64)[order],
            self.fixations["duration"].to_numpy(float, na_value=np.nan)[order],
        )
        offered = np.pad(arrays.offered, ((0, 0), (0, 1)))  # so that -1 is never offered
        self._require(~np.isinf(arrays.values).any(axis=1), "has an infinite value")
        self._require(offered.sum(axis=1) >= 2, "offers fewer than two options")
        chosen = offered[np.arange(len(offered)), arrays.choice]
        if DEADLINE in self.trials:
            chosen |= (self.trials["choice"].isna() & self.trials[DEADLINE].notna()).to_numpy()
        self._require(chosen, "has a choice not on offer")
        self._require(np.diff(arrays.first) > 0, "has no fixation under that name")
        self._require(offered[owner, arrays.gaze], "has gaze on no offered option", owner)
        positive = (arrays.duration > 0) & (arrays.duration < np.inf)
        self._require(positive, "has a duration that is not a positive number", owner)
        for option in () if self.simulated else options[arrays.ignored]:
            if re.search(_DERIVED, option, re.IGNORECASE):
                raise InputError(
                    f"The column {VALUE}{option} makes an option {option!r}, which nobody looks "
                    f"at or chooses. If it is a covariate, give it a name without {VALUE!r}."
                )
        return arrays


def value_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in map(str, table.columns.tolist()) if name.startswith(VALUE)]


def option_names(table: pd.DataFrame) -> list[str]:
    return [name.removeprefix(VALUE) for name in value_columns(table)]
