"""What the data of every task have in common."""

import copy
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.mapping.arithmetic import Formula
from gazedrift.data.repairs import notes_within
from gazedrift.data.runs import numbered
from gazedrift.data.table import Table, column_keys
from gazedrift.errors import InputError, counted

SEED = "simulation_seed"  # the column that keeps a saved simulation labelled as one


class Recording:
    """A table of trials, a table of their fixations, and what was left out in reading."""

    KEYS: ClassVar[tuple[str, ...]]  # the columns that can name a trial
    READER: ClassVar[str]
    repairs: pd.DataFrame | None = None  # the `tally` of the trials that each note counts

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

    @property
    def keys(self) -> list[str]:
        """The columns that name a trial."""
        return [key for key in self.KEYS if key in self.trials and key in self.fixations]

    @property
    def simulated(self) -> bool:
        return self.seed is not None

    def to_table(self) -> pd.DataFrame:
        """The native table, with one row per fixation, which `read` turns back into these data."""
        table = self.trials.merge(self.fixations, on=self.keys, how="left")
        return table.assign(**{SEED: self.seed}) if self.simulated else table

    def snapshot(self) -> Self:
        """A copy that later edits leave as it is. It shares these tables' memory till then."""
        kept = copy.copy(self)
        kept.trials, kept.fixations = self.trials.copy(deep=False), self.fixations.copy(deep=False)
        return kept

    def mask(self, keep: ArrayLike) -> Booleans:
        """One true or false for each trial. A Series is matched by its index."""
        if isinstance(keep, str):
            return self._where(keep)
        aligned = isinstance(keep, pd.Series) and not keep.index.equals(self.trials.index)
        keep = np.asarray(pd.Series(keep).reindex(self.trials.index) if aligned else keep)
        if keep.dtype != bool or keep.shape != (len(self.trials),):
            raise InputError(f"Give one true or false for each of the {len(self.trials)} trials.")
        return keep.copy()

    def select(self, keep: ArrayLike) -> Self:
        """The trials for which `keep` is true, with their fixations, notes and exclusions.

        `keep` has one entry for each trial, or is a condition such as "rt < 5000 and block > 1".
        """
        keep, owner = self.mask(keep), self.owners()
        part = copy.copy(self)
        part.fixations = self.fixations[keep[owner] & (owner >= 0)].reset_index(drop=True)
        part.trials = self.trials[keep].reset_index(drop=True)
        if not keep.all():
            part.excluded = self.excluded[self._within(self.excluded, keep)].reset_index(drop=True)
            selected = np.zeros(0, bool)
            if self.repairs is not None:
                selected = self._within(self.repairs, keep)
                part.repairs = self.repairs[selected].reset_index(drop=True)
            part.notes = notes_within(self.notes, self.repairs, selected)
        return part

    def describe_trial(self, row: int) -> str:
        return ", ".join(f"{key} {self.trials[key].iloc[row]}" for key in self.keys)

    def owners(self) -> Integers:
        """Each fixation's row in `trials`, or -1 if its trial has been removed."""
        names = pd.MultiIndex.from_frame(self.trials[self.keys])
        self._require(~names.duplicated(), "is listed twice")
        wanted = pd.MultiIndex.from_frame(self.fixations[self.keys])
        return np.asarray(names.get_indexer(wanted), np.int64)

    def __repr__(self) -> str:
        people = counted(self.trials["subject"].nunique(), "person", "people")
        origin = f"Simulated with seed {self.seed}: " if self.simulated else ""
        return (
            f"{origin}{people}, {counted(len(self.trials), 'trial')}, {self._extent()}; "
            f"{counted(len(self.excluded), 'trial')} excluded"
        )

    def _where(self, condition: str) -> Booleans:
        headers = list(map(str, self.trials))
        keys = column_keys(headers)
        cells = self.trials.set_axis(keys, axis="columns")
        table = Table("the trials", cells, dict(zip(keys, headers, strict=True)))
        return Formula(table, "keep", condition, origin="the selection").holds()

    def _within(self, rows: pd.DataFrame, keep: Booleans) -> Booleans:
        """Which rows are about the selection: by their trial, or else their block, or person.

        People who have no trials at all belong only to a selection that has everyone else.
        """
        if rows.empty:
            return np.zeros(0, bool)
        people = self.trials["subject"]
        within = np.full(len(rows), people[keep].nunique() == people.nunique())
        keys = [key for key in self.keys if key in rows]
        both = pd.concat([self.trials[keys], rows[keys]], ignore_index=True)
        codes = pd.DataFrame({key: Table("", both).labels(key)[0] for key in keys})
        for depth in range(1, len(keys) + 1):
            group = numbered(codes[keys[:depth]])
            of_trials, of_rows = np.split(group, [len(self.trials)])
            known, chosen = np.isin(of_rows, of_trials), np.isin(of_rows, of_trials[keep])
            within = np.where(known, chosen, within)
        return within

    def _extent(self) -> str:
        raise NotImplementedError

    def _require(
        self, holds: Booleans | np.bool_, problem: str, rows: Integers | None = None
    ) -> None:
        if not holds.all():
            at = int(np.argmin(holds))
            trial = self.describe_trial(at if rows is None else int(rows[at]))
            raise InputError(f"The trial with {trial} {problem}.")


def given_to(trials: pd.DataFrame, rows: Integers, person: Integers) -> pd.DataFrame:
    """These trials as those of new people, who count from 0 and are in order."""
    number = np.arange(len(rows)) - np.searchsorted(person, person)
    return trials.take(rows).reset_index(drop=True).assign(subject=person + 1, trial=number + 1)


def pop_seed(trials: pd.DataFrame) -> int | None:
    """Take out the column that `to_table` gave a simulation. One such row labels them all."""
    if SEED not in trials:
        return None
    seeds = trials[SEED].dropna()
    # A seed too long for a float has been kept as text.
    if pd.api.types.is_numeric_dtype(seeds) or seeds.astype(str).str.isdecimal().all():
        del trials[SEED]
        return int(seeds.iloc[0]) if len(seeds) else None
    return None
