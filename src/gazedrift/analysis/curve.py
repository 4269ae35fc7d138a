"""A curve: something observed, averaged in bins within each person, and then over people."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from gazedrift.analysis.measures import Measures, Widths, nearest_bin
from gazedrift.arrays import Floats, Integers
from gazedrift.data.data import Data
from gazedrift.data.shares import require_sequence

_CELL = ["series", "x", "subject"]
Kind = Literal["choice", "continuous", "shares", "histogram", "categories"]


class Observed(NamedTuple):
    """Observations for one line of a curve. Those with a NaN are left out."""

    x: Floats | Integers
    y: Floats
    person: Integers
    width: float = 1.0
    series: str = ""
    chance: Floats | float = 0.0  # what y would be on average without any preference


Observe = Callable[[Measures, Widths], Sequence[Observed]]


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
        return self.summary(self.totals(measures, measures.widths))

    def totals(self, measures: Measures, widths: Widths) -> pd.DataFrame:
        """Sums for each series, bin and person. Those of several simulations add up."""
        tables = []
        for x, y, person, width, series, _ in self.observe(measures, widths):
            known, people = ~np.isnan(x + y), len(measures.people)
            code, cells = pd.factorize(
                nearest_bin(x[known], width) * people + person[known], sort=True
            )
            sums = {
                name: np.bincount(code, y[known] ** power, len(cells))
                for power, name in enumerate(("n", "sum", "squares"))
            }
            place = {"x": np.round(cells // people * width, 12), "subject": cells % people}
            tables.append(pd.DataFrame({"series": series} | place | sums))
        return pd.concat(tables, ignore_index=True)

    def summary(self, totals: pd.DataFrame, cut: bool = True) -> pd.DataFrame:
        everyone = totals["subject"].nunique()
        if self.kind == "histogram":
            seen = totals.groupby("x")["subject"].size()
            totals = _with_zeros(totals)
        cells = totals.assign(mean=totals["sum"] / totals["n"]).groupby(_CELL[:2], sort=False)
        table = cells.agg(mean=("mean", "mean"), se=("mean", "sem"), people=("mean", "size"))
        table["n"] = cells["n"].sum().astype(int)
        if everyone == 1:
            variance = (cells["squares"].sum() / table["n"] - table["mean"] ** 2).clip(lower=0)
            table["se"] = np.sqrt(variance / (table["n"] - 1).where(table["n"] > 1))
        table = table.reset_index()
        if cut and self.kind == "histogram":
            table = table[table["x"] <= seen.index[seen >= min(everyone / 2, seen.max())].max()]
        elif cut:
            table = table[table["people"] >= everyone / 2]
        order = pd.factorize(table["series"])[0]
        return table.iloc[np.lexsort((table["x"], order))].reset_index(drop=True)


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


def added(totals: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(totals).groupby(_CELL, sort=False, as_index=False).sum()


def _with_zeros(counts: pd.DataFrame) -> pd.DataFrame:
    """Turn counts into a 0 or 1 for each trial in every bin, empty ones too."""
    wide = counts.pivot(index=["series", "x"], columns="subject", values="n").fillna(0)
    long = wide.melt(value_name="sum", ignore_index=False).reset_index()
    return long.assign(squares=long["sum"], n=long.groupby("subject")["sum"].transform("sum"))
