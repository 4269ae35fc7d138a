"""The Data type."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Booleans, Integers, boundaries, owners
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted, listed

VALUE = "value_"
SEED = "simulation_seed"  # the column that keeps a saved simulation labelled as one
TRIAL_KEYS = ("subject", "block", "trial")
_DERIVED = "diff|sum|total|mean|av[eg]|max|min|chosen|best|worst|abs|rel|ratio|overall|gap|range"
_LOOKS = ("gaze", "duration")


class Data:
    """A study's choices and fixations, as `gazedrift.read` returns them.

    Attributes:
        trials: One row per trial: subject, trial, rt, choice, value_* and any covariates.
        fixations: One row per fixation on an option, in order: subject, trial, gaze, duration.
        excluded: One row per trial that was left out, with its reason.
        notes: What was converted or repaired in reading.
        seed: What simulated these data, or None if they are real.
        paths: The evidence over time, if a simulation was asked to record it.

    The tables may be edited, for example to add a condition or rescale the values.
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        fixations: pd.DataFrame,
        excluded: pd.DataFrame | None = None,
        notes: tuple[str, ...] = (),
        seed: int | None = None,
    ) -> None:
        self.trials = trials
        self.fixations = fixations
        self.excluded = trials[self.keys][:0].assign(reason="") if excluded is None else excluded
        self.notes = notes
        self.seed = seed
        self.paths: pd.DataFrame | None = None
        self._converted: tuple[list[np.ndarray], TrialArrays] | None = None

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
    def keys(self) -> list[str]:
        """The columns that name a trial."""
        return [key for key in TRIAL_KEYS if key in self.trials and key in self.fixations]

    @property
    def arrays(self) -> TrialArrays:
        """The tables as arrays, converted again only after an edit."""
        if self._converted is None or not _same(self._contents(), self._converted[0]):
            return self._remember(self._convert())
        return self._converted[1]

    @property
    def simulated(self) -> bool:
        return self.seed is not None

    def _remember(self, arrays: TrialArrays) -> TrialArrays:
        """Keep arrays that are known to match the tables as they now stand."""
        self._converted = ([part.copy() for part in self._contents()], arrays)
        return arrays

    def to_table(self) -> pd.DataFrame:
        """The native table, with one row per fixation, which `read` turns back into these data."""
        table = self.trials.merge(self.fixations, on=self.keys)
        return table.assign(**{SEED: self.seed}) if self.simulated else table

    def select(self, keep: ArrayLike) -> "Data":
        """The trials for which `keep` is true, with their fixations."""
        aligned = isinstance(keep, pd.Series) and not keep.index.equals(self.trials.index)
        keep = np.asarray(pd.Series(keep).reindex(self.trials.index) if aligned else keep)
        if keep.dtype != bool or keep.shape != (len(self.trials),):
            raise InputError(f"Give one true or false for each of the {len(self.trials)} trials.")
        owner = self._owners()
        fixations = self.fixations[keep[owner] & (owner >= 0)].reset_index(drop=True)
        trials = self.trials[keep].reset_index(drop=True)
        return Data(trials, fixations, self.excluded, self.notes, self.seed)

    def without_last(self, milliseconds: float) -> "Data":
        """Leave out the end of each trial's gaze, and the trials that have no more than that."""
        if milliseconds == 0:
            return self
        shortened = self.arrays.without_last(milliseconds)
        rows = np.flatnonzero(np.diff(shortened.first))
        trials = self.trials.take(rows).reset_index(drop=True)
        return Data.from_arrays(trials, shortened.take(rows), self.seed)

    def describe_trial(self, row: int) -> str:
        return ", ".join(f"{key} {self.trials[key].iloc[row]}" for key in self.keys)

    def __repr__(self) -> str:
        people = counted(self.trials["subject"].nunique(), "person", "people")
        origin = f"Simulated with seed {self.seed}: " if self.simulated else ""
        return (
            f"{origin}{people}, {counted(len(self.trials), 'trial')}, "
            f"{counted(len(self.fixations), 'fixation')}; options {listed(self.options)}; "
            f"{counted(len(self.excluded), 'trial')} excluded"
        )

    def _contents(self) -> list[np.ndarray]:
        """All that `arrays` depends on."""
        keys, values = self.keys, value_columns(self.trials)
        contents = [np.array(values)]
        for table, columns in ((self.trials, ("choice", *values)), (self.fixations, _LOOKS)):
            for name in (*keys, *columns):
                contents += _comparable(table[name])
        return contents

    def _owners(self) -> Integers:
        """Each fixation's row in `trials`, or -1 if its trial has been removed."""
        names = pd.MultiIndex.from_frame(self.trials[self.keys])
        self._require(~names.duplicated(), "is listed twice")
        wanted = pd.MultiIndex.from_frame(self.fixations[self.keys])
        return np.asarray(names.get_indexer(wanted), np.int64)

    def _convert(self) -> TrialArrays:
        """Check again what the kernels rely on, since the tables may have been edited."""
        owner, options = self._owners(), pd.Index(self.options)
        order = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
        owner = owner[order]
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
        self._require(offered[np.arange(len(offered)), arrays.choice], "has a choice not on offer")
        self._require(np.diff(arrays.first) > 0, "has no fixation under that name")
        self._require(offered[owner, arrays.gaze], "has gaze on no offered option", owner)
        positive = (arrays.duration > 0) & (arrays.duration < np.inf)
        self._require(positive, "has a duration that is not a positive number", owner)
        for option in options[arrays.ignored]:
            if re.search(_DERIVED, option, re.IGNORECASE):
                raise InputError(
                    f"The column {VALUE}{option} makes an option {option!r}, which nobody looks "
                    f"at or chooses. If it is a covariate, give it a name without {VALUE!r}."
                )
        return arrays

    def _require(
        self, holds: Booleans | np.bool_, problem: str, rows: Integers | None = None
    ) -> None:
        if not holds.all():
            at = int(np.argmin(holds))
            trial = self.describe_trial(at if rows is None else int(rows[at]))
            raise InputError(f"The trial with {trial} {problem}.")


def value_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in map(str, table.columns.tolist()) if name.startswith(VALUE)]


def option_names(table: pd.DataFrame) -> list[str]:
    return [name.removeprefix(VALUE) for name in value_columns(table)]


def _comparable(column: pd.Series) -> list[np.ndarray]:
    """A column as arrays that are quick to compare, and in which NaN equals NaN."""
    cells = column.values
    if isinstance(cells, pd.Categorical):
        return [cells.codes, np.asarray(cells.categories)]
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "if":
        return [cells.view(f"i{cells.itemsize}")]
    return [column.to_numpy(object, na_value=np.inf)]


def _same(now: list[np.ndarray], before: list[np.ndarray]) -> bool:
    return len(now) == len(before) and all(map(np.array_equal, now, before))
