"""A curve: something observed, averaged in bins within each person, and then over people."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from gazedrift.analysis.totals import Observed, Totals, over_people
from gazedrift.data.data import Data
from gazedrift.data.measures import Measures, Widths
from gazedrift.data.shares import require_sequence

Kind = Literal["choice", "continuous", "shares", "histogram", "categories"]
Observe = Callable[[Measures, Widths], Observed]


@dataclass(frozen=True, eq=False)
class Curve:
    """Call it on Data for a table of series, x, mean, se, people and n.

    `mean` and `se` are over people's own means, or over observations if there is one person.
    Bins in which fewer than half of the people have data are left out.
    """

    name: str
    description: str
    x_label: str  # {left} stands for the first option's name
    y_label: str
    kind: Kind
    observe: Observe
    ticks: tuple[str, ...] = ()  # the names of x = 0, 1, ..., for categories
    ordered: bool = False  # whether it needs the fixations, and not only each option's total

    def __call__(self, data: Data) -> pd.DataFrame:
        measures = measured(data, [self])
        return self.summary(self.totals(measures, measures.widths).table())

    def totals(self, measures: Measures, widths: Widths) -> Totals:
        return Totals.of(self.observe(measures, widths))

    def summary(self, totals: pd.DataFrame, cut: bool = True) -> pd.DataFrame:
        """Of `Totals.table`. Without `cut`, the bins of few people stay."""
        histogram = self.kind == "histogram"
        table = over_people(_with_zeros(totals) if histogram else totals, ["series", "x"])
        if not cut:
            return table
        half = totals["subject"].nunique() / 2
        if histogram:  # loses only its tail
            seen = totals.groupby("x").size()
            return table[table["x"] <= seen.index[seen >= min(half, seen.max())].max()]
        return table[table["people"] >= half].reset_index(drop=True)


def measured(data: Data, curves: Iterable[Curve]) -> Measures:
    """Of data that have what these curves need."""
    measures = Measures(data)
    if ordered := [each.name for each in curves if each.ordered]:
        require_sequence(data, ordered[0])
    return measures


def curve(
    x_label: str, y_label: str, kind: Kind, ticks: tuple[str, ...] = (), ordered: bool = False
) -> Callable[[Observe], Curve]:
    """Make a Curve from a function that says what to observe."""

    def decorate(observe: Observe) -> Curve:
        name, description = getattr(observe, "__name__", ""), observe.__doc__ or ""
        return Curve(name, description, x_label, y_label, kind, observe, ticks, ordered)

    return decorate


def _with_zeros(counts: pd.DataFrame) -> pd.DataFrame:
    """Turn counts into a 0 or 1 for each trial in every bin, empty ones too."""
    wide = counts.pivot(index=["series", "x"], columns="subject", values="n").fillna(0)
    long = wide.melt(value_name="sum", ignore_index=False).reset_index()
    return long.assign(squares=long["sum"], n=long.groupby("subject")["sum"].transform("sum"))
