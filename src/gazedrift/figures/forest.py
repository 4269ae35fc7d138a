"""A forest plot: each person's estimates, by name, beside the group's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gazedrift.errors import InputError
from gazedrift.figures.panels import COLOURS, MARKERS, parameter_axis, short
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
    conditions = [
        *(name for name in getattr(result, "by", ()) if name != "subject"),
        *result.conditions,
    ]
    table = result.table
    if isinstance(result, Fit):
        group = result.over_people.rename(columns={"mean": "estimate"})
        table, band = table[~table["status"].isin([FIXED, UNDETERMINED])], "mean over people"
    else:
        group, table, band = (
            table[table["subject"].isna()],
            table[table["subject"].notna()],
            "typical person",
        )
    if table.empty:
        raise InputError("No estimate varies by person, so there is no forest to plot.")
    names = list(table["parameter"].unique())
    key = next((name for name in ("theta", "bonus", "gamma", "w") if name in names), names[0])
    order = table[table["parameter"] == key].groupby("subject")["estimate"].mean()
    people = pd.Index(
        order.reindex(table["subject"].unique()).sort_values(na_position="first").index
    )
    series = max(len(rows[conditions].drop_duplicates()) for _, rows in table.groupby("parameter"))
    room = (1 + 0.04 * len(people)) * min(series, 7) * bool(conditions)  # for a legend
    panels = [
        _panel(
            name,
            table[table["parameter"] == name],
            group[group["parameter"] == name],
            people,
            conditions,
            room,
        )
        for name in names
    ]
    caption = (
        f"Each person's estimates with 95% intervals, in order of {key}. Bands are the interval "
        f"of the {band}." + " Undetermined estimates are left out." * isinstance(result, Fit)
    )
    height = float(np.clip(0.7 + 0.085 * len(people), 2.15, 0.7 + 0.085 * _MOST_NAMES))
    return Plate("forest", caption, panels, result.data.simulated, height)


def _panel(
    name: str,
    table: pd.DataFrame,
    group: pd.DataFrame,
    people: pd.Index,
    conditions: list[str],
    room: float,
) -> Panel:
    own = [column for column in conditions if table[column].notna().any()]

    def label(rows: pd.DataFrame) -> pd.Series:
        return pd.Series(
            ["/".join(map(str, row)) for row in rows[own].to_numpy(object)], rows.index, str
        )

    def draw(axes: Axes) -> None:
        series = sorted(set(label(table)))
        for i, each in enumerate(series):
            rows, colour = table[label(table) == each], COLOURS[i % 7] if own else "black"
            y = people.get_indexer(pd.Index(rows["subject"])) + (
                i - (len(series) - 1) / 2
            ) * 0.6 / len(series)
            axes.hlines(y, rows["low"], rows["high"], color=colour, alpha=0.45, linewidth=0.6)
            axes.plot(
                rows["estimate"],
                y,
                MARKERS[i % 7],
                color=colour,
                markersize=2,
                label=f"{short('/'.join(own))} {short(each)}",
            )
            for low, high in group.loc[label(group) == each, ["low", "high"]].dropna().to_numpy():
                axes.axvspan(
                    low, high, color=colour if own else COLOURS[1], alpha=0.15, linewidth=0
                )
        if name in _NO_BIAS:
            axes.axvline(_NO_BIAS[name], color="0.3", linestyle="--", linewidth=0.7)
        named = len(people) <= _MOST_NAMES
        axes.set_yticks(
            range(len(people) * named),
            [short(str(each), 9) for each in people[: len(people) * named]],
            size=5.5,
        )
        axes.tick_params(axis="y", length=0)
        axes.set(ylim=(-0.8, len(people) - 0.2 + room), ylabel="" if named else "People")
        parameter_axis(axes.xaxis, name)
        if own:
            axes.legend(
                *(part[:7] for part in axes.get_legend_handles_labels()),
                loc="upper left",
                borderaxespad=0.1,
                frameon=True,
            )

    return Panel(name, f"Each person's {name}, with its 95% interval.", table, draw)
