"""A study's trials as bare arrays, which models and analyses compute on."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import (
    BLANK,
    INSTANT,
    Booleans,
    Floats,
    Integers,
    boundaries,
    owners,
    ragged_rows,
)


@dataclass(frozen=True, eq=False)
class TrialArrays:
    """Trial i has fixations `first[i]` to `first[i + 1]`. Options count from 0.

    In a model's own view, gaze may also be BLANK, or option + options * attribute.
    """

    values: Floats  # [trial, option]; NaN where not offered
    choice: Integers  # -1 for a missed deadline
    first: Integers
    gaze: Integers
    duration: Floats
    columns: dict[str, Floats] = field(default_factory=dict)  # more like `values`, by name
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
        named = np.r_[self.choice[self.choice >= 0], self.gaze]
        involved = np.bincount(named, minlength=self.values.shape[1])
        return self.offered.any(axis=0) & (involved == 0)

    @property
    def inputs(self) -> dict[str, Floats]:
        """Values and columns, where an option on offer stands in for each that is not."""
        arrays = {"value": self.values, **self.columns}
        if (offered := self.offered).all():
            return arrays
        stand_in = offered.argmax(axis=1)[:, None]
        return {
            name: np.where(offered, x, np.take_along_axis(x, stand_in, axis=1))
            for name, x in arrays.items()
        }

    def dwell(self) -> Floats:
        """Total gaze time on each option, as [trial, option]."""
        options = self.values.shape[1]
        cell = owners(self.first) * options + self.gaze % options
        time = np.bincount(cell, self.duration * (self.gaze != BLANK), self.values.size)
        return time.reshape(self.values.shape) * 1.0

    def take(self, rows: Integers) -> "TrialArrays":
        first, kept = ragged_rows(self.first, rows)
        columns = {name: x[rows] for name, x in self.columns.items()}
        gaze, duration = self.gaze[kept], self.duration[kept]
        return TrialArrays(self.values[rows], self.choice[rows], first, gaze, duration, columns)

    def without_last(self, milliseconds: float) -> "TrialArrays":
        """Leave out the end of every trial's gaze. A shorter trial is left with no fixation."""
        if milliseconds == 0:
            return self
        owner = owners(self.first)
        backwards = pd.Series(self.duration[::-1]).groupby(owner[::-1]).cumsum().to_numpy()
        duration = np.minimum(self.duration, backwards[::-1] - milliseconds)
        kept = duration > INSTANT
        first = boundaries(np.bincount(owner[kept], minlength=len(self.choice)))
        return replace(self, first=first, gaze=self.gaze[kept], duration=duration[kept], derived={})
