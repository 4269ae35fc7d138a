"""A study's trials as bare arrays, which models and analyses compute on."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers, boundaries, owners, ragged_rows


@dataclass(frozen=True, eq=False)
class TrialArrays:
    """Trial i has fixations `first[i]` to `first[i + 1]`. Options count from 0."""

    values: Floats  # [trial, option]; NaN where not offered
    choice: Integers
    first: Integers
    gaze: Integers
    duration: Floats
    derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)  # models' caches

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"derived": {}}

    @property
    def offered(self) -> Booleans:
        return ~np.isnan(self.values)

    @property
    def decision_time(self) -> Floats:
        return np.bincount(owners(self.first), self.duration, len(self.choice)).astype(float)

    @property
    def ignored(self) -> Booleans:
        """Which options are on offer at times, but never looked at or chosen."""
        involved = np.bincount(np.r_[self.choice, self.gaze], minlength=self.values.shape[1])
        return self.offered.any(axis=0) & (involved == 0)

    def dwell(self) -> Floats:
        """Total gaze time on each option, as [trial, option]."""
        cell = owners(self.first) * self.values.shape[1] + self.gaze
        return np.bincount(cell, self.duration, self.values.size).reshape(self.values.shape) * 1.0

    def take(self, rows: Integers) -> "TrialArrays":
        first, kept = ragged_rows(self.first, rows)
        return TrialArrays(
            self.values[rows], self.choice[rows], first, self.gaze[kept], self.duration[kept]
        )

    def without_last(self, milliseconds: float) -> "TrialArrays":
        """Leave out the end of every trial's gaze. A shorter trial is left with no fixation."""
        if milliseconds == 0:
            return self
        owner = owners(self.first)
        backwards = pd.Series(self.duration[::-1]).groupby(owner[::-1]).cumsum().to_numpy()
        duration = np.minimum(self.duration, backwards[::-1] - milliseconds)
        kept = duration > 1e-6
        first = boundaries(np.bincount(owner[kept], minlength=len(self.choice)))
        return TrialArrays(self.values, self.choice, first, self.gaze[kept], duration[kept])
