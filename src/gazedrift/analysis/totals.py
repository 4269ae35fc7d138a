"""Observations summed by bin and person, and their means over people."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.measures import bin_centre, nearest_bin

_SUMS = ("n", "sum", "squares")
_MOST_PEOPLE = 2**24  # so that one whole number names both a bin and a person


class Observed(NamedTuple):
    """Observations for the lines of a curve. Those with a NaN are left out."""

    x: Floats | Integers
    y: Floats | Booleans  # as [series, observation] if there are several series
    person: Integers
    width: float = 1.0
    series: Sequence[str] = ("",)
    chance: Callable[[int], Floats | float] = lambda _: 0.0  # a series' y without any preference


class Totals(NamedTuple):
    """Sums for each series, bin and person. Those of several simulations add up."""

    series: Sequence[str]
    width: float
    cells: Integers  # bin and person, in order
    sums: Floats  # [series, one of _SUMS, cell]

    @classmethod
    def of(cls, observed: Observed) -> "Totals":
        placed = ~np.isnan(observed.x)
        bins = nearest_bin(observed.x[placed], observed.width)
        cell, cells = pd.factorize(bins * _MOST_PEOPLE + observed.person[placed], sort=True)

        def summed(y: Floats) -> list[Floats]:
            known = ~np.isnan(y)
            own, y = cell[known], y[known]
            return [np.bincount(own, weight, len(cells)) * 1.0 for weight in (None, y, y * y)]

        sums = np.array([summed(y[placed]) for y in np.atleast_2d(observed.y)])
        return cls(observed.series, observed.width, cells, sums)

    def plus(self, other: "Totals") -> "Totals":
        cells = np.union1d(self.cells, other.cells)
        sums = np.zeros((*self.sums.shape[:2], len(cells)))
        for part in (self, other):
            sums[..., np.searchsorted(cells, part.cells)] += part.sums
        return self._replace(cells=cells, sums=sums)

    def table(self) -> pd.DataFrame:
        """A row for each series, x and subject with observations, in that order."""
        series, cell = np.nonzero(self.sums[:, 0])
        bins, subject = np.divmod(self.cells[cell], _MOST_PEOPLE)
        return pd.DataFrame(self.sums[series, :, cell], columns=list(_SUMS)).assign(
            series=pd.Index(self.series)[series], x=bin_centre(bins, self.width), subject=subject
        )


def over_people(totals: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """Each cell's mean, se, people and n, from its n, sum and squares for each subject.

    `mean` and `se` are over people's own means, or over observations if there is one person.
    """
    cells = totals.assign(mean=totals["sum"] / totals["n"]).groupby(cell, sort=False)
    table = cells.agg(mean=("mean", "mean"), se=("mean", "sem"), people=("mean", "size"))
    table["n"] = cells["n"].sum().astype(int)
    if totals["subject"].nunique() == 1:
        variance = (cells["squares"].sum() / table["n"] - table["mean"] ** 2).clip(lower=0)
        table["se"] = np.sqrt(variance / (table["n"] - 1).where(table["n"] > 1))
    return table.reset_index()
