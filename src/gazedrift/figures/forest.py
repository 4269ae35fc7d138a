"""A forest plot: each person's estimates, by name, beside the group's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gazedrift.analysis.timelines import short
from gazedrift.errors import InputError
from gazedrift.figures.legends import legend_above
from gazedrift.figures.panels import COLOURS, MARKERS, parameter_axis
from gazedrift.figures.plate import Panel, Plate
from gazedrift.inference.estimation import FIXED, UNDETERMINED
from gazedrift.inference.replicas import Result
from gazedrift.inference.result import Fit

_MOST_NAMES = 60
_NO_BIAS = {"theta": 1, "bonus": 0, "phi": 1, "gamma": 1}


def forest_plate(result: Result) -> Plate:
    """One panel per parameter that varies by person, for a posterior or a fit by subject."""
    if isinstance(result, Fit) and "subject" not in result.by:
        raise InputError("A forest plot needs a posterior, or a fit with by='subject'.")
    by = result.by if isinstance(result, Fit) else ()
    conditions = [*(name for name in by if name != "subject"), *result.conditions]
    table = result.table
    if isinstance(result, Fit):
        group, band = result.over_people, "mean over people"
        table = table[(table["status"] != FIXED) & table["parameter"].isin(group["parameter"])]
    else:
        group, band = table[table["subject"].isna()], "typical person"
        table = table[table["subject"].notna()]
    if table.empty:
        raise InputError("No estimate varies by person, so there is no forest to plot.")
    names = list(table["parameter"].unique())
    key = next((name for name in ("theta", "bonus", "gamma", "w") if name in names), names[0])
    order = table[table["parameter"] == key].groupby("subject")["estimate"].mean()
    people = order.reindex(table["subject"].unique()).sort_values(na_position="first").index
    panels = [
        _panel(rows, group[group["parameter"] == name], people, conditions)
        for name, rows in table.groupby("parameter", sort=False)
    ]
    caption = (
        f"Each person's estimates with 95% intervals, in order of {key}. Bands are the interval "
        f"of the {band}."
    )
    if "status" in table and (table["status"] == UNDETERMINED).any():
        caption += " Open marks are undetermined, and have no bar."
    height = float(np.clip(0.7 + 0.085 * len(people), 2.15, 0.7 + 0.085 * _MOST_NAMES))
    return Plate("forest", caption, panels, result.data.simulated, height)


def _panel(
    table: pd.DataFrame, group: pd.DataFrame, people: pd.Index, conditions: list[str]
) -> Panel:
    name = table["parameter"].iloc[0]
    own = [column for column in conditions if table[column].notna().any()]

    def label(rows: pd.DataFrame) -> pd.Series:
        labels = ["/".join(map(str, row)) for row in rows[own].to_numpy(object)]
        return pd.Series(labels, rows.index, str)

    def draw(axes: Axes) -> None:
        series, key = table.groupby(label(table)), {}
        for i, (each, rows) in enumerate(series):
            colour, shift = COLOURS[i % 7] if own else "black", i - (len(series) - 1) / 2
            y = people.get_indexer(pd.Index(rows["subject"])) + shift * 0.6 / len(series)
            vague = rows.reindex(columns=["status"])["status"].eq(UNDETERMINED).to_numpy()
            bars = rows.loc[~vague, ["low", "high"]].to_numpy().T
            axes.hlines(y[~vague], *bars, color=colour, alpha=0.45, linewidth=0.6)
            x, mark = rows["estimate"].to_numpy(), MARKERS[i % 7]
            (points,) = axes.plot(x[~vague], y[~vague], mark, color=colour, markersize=2)
            axes.plot(x[vague], y[vague], mark, color=colour, markersize=3, mfc="none", mew=0.5)
            if i < len(COLOURS):
                key[f"{short('/'.join(own))} {short(each)}"] = points
            shade = colour if own else COLOURS[1]
            for low, high in group.loc[label(group) == each, ["low", "high"]].dropna().to_numpy():
                axes.axvspan(low, high, color=shade, alpha=0.15, linewidth=0)
        if name in _NO_BIAS:
            axes.axvline(_NO_BIAS[name], color="0.3", linestyle="--", linewidth=0.7)
        names = [short(each, 10) for each in people] if len(people) <= _MOST_NAMES else []
        axes.set_yticks(range(len(names)), names, size=5.5)
        axes.tick_params(axis="y", length=0)
        axes.set(ylim=(-0.8, len(people) - 0.2), ylabel="" if names else "People")
        parameter_axis(axes.xaxis, name)
        if own:
            legend_above(axes, key)

    return Panel(name, f"Each person's {name}, with its 95% interval.", table, draw)
