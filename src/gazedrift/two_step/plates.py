"""The figures of staying and of gaze, by group of learners."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gazedrift.data.measures import bin_centre, nearest_bin
from gazedrift.errors import InputError
from gazedrift.figures.legends import legend_above
from gazedrift.figures.panels import COLOURS, LINES, MARKERS, axis_label
from gazedrift.figures.plate import Panel, Plate
from gazedrift.inference.replicas import Result
from gazedrift.two_step.estimates import ALL, GROUPS, groups, main_trials, steps_of
from gazedrift.two_step.measures import first_gazes, gaze_measures, usual_lookers
from gazedrift.two_step.stay import means, probabilities, stay_pairs, steps_in
from gazedrift.two_step.steps import Steps

LAST_SEEN = "Q of last seen - Q of other"
_MOST_GAZES = 4
_POINTS = "Error bars are standard errors over people (over trials, for one person)."


def stay_figure(source: Result | Steps, simulations: Iterable[Steps] = ()) -> Plate:
    """The chance of repeating a first choice, by the previous trial's reward and transition.

    Args:
        source: Data, or a fit of them, which adds a panel for each group of learners.
        simulations: Of the same people, such as from `simulate_in_chunks`, to mark on the bars.
    """
    table = probabilities(stay_pairs(source)).assign(source="data")
    heading = f"Repeating the first choice. {_POINTS}"
    if simulated := [stay_pairs(each) for each in simulations]:
        pairs = pd.concat(simulated, ignore_index=True)
        if isinstance(source, Result):
            pairs = pairs.drop(columns="group").merge(groups(source)[["subject", "group"]])
        table = pd.concat([table, probabilities(pairs).assign(source="model")], ignore_index=True)
        heading += " Diamonds are simulated from the model."
    lowest = (table["mean"] - table["se"].fillna(0)).min()
    floor = float(np.clip(np.floor(10 * lowest - 0.3) / 10, 0, 0.5))
    panels = [
        _stay_panel(str(name), rows, floor) for name, rows in table.groupby("group", sort=False)
    ]
    if not panels:
        raise InputError(
            "No two answered trials have adjacent numbers, so nobody stays or switches."
        )
    return Plate.lettered("stay", heading, panels, steps_in(source).simulated)


def _stay_panel(group: str, table: pd.DataFrame, floor: float) -> Panel:
    def draw(axes: Axes) -> None:
        for i, name in enumerate(("common", "rare")):
            rows = table[table["transition"] == 1 - i]
            x, data = 1 - rows["reward"] + 0.38 * (i - 0.5), rows["source"] == "data"
            axes.bar(
                x[data], rows["mean"][data], 0.36, yerr=rows["se"][data], label=name,
                color=(COLOURS[1], COLOURS[4])[i], error_kw={"elinewidth": 0.7},
            )  # fmt: skip
            axes.plot(
                x[~data] + 0.09, rows["mean"][~data], "D", ms=3, mfc="white", mec="black", mew=0.6
            )
        axes.set_xticks([0, 1], ["rewarded", "unrewarded"])
        ticks = np.arange(1, floor - 0.01, -0.1 if floor > 0.25 else -0.2)
        axes.set(yticks=ticks, ylim=(floor, 1.01), ylabel="P(stay)")
        axes.set_xlabel(axis_label(f"Previous trial ({group[:40]})"))
        legend_above(axes)

    return Panel(
        group, "Everyone." if group == ALL else f"{group[0].upper()}{group[1:]}.", table, draw
    )


def gaze_figure(fit: Result, stage: int = 1, everyone: bool = True) -> Plate:
    """Gaze and choice by group: a reconstruction of the main text's Figs 3 to 5.

    Args:
        fit: Of the learner.
        stage: 1 or 2.
        everyone: If false, people whose share of trials with no gaze is above average are left
            out, as in Supplementary Figs 5 to 7.
    """
    steps = steps_of(fit)
    steps.require_gaze(stage)
    whole, main = gaze_measures(fit, stage), main_trials(steps, stage)
    whole["group"] = whole["group"].astype(object).fillna(ALL)
    kept = everyone | whole["subject"].isin(whole["subject"][main][usual_lookers(whole[main])])
    kept &= whole["w"].notna()  # people whom the fit left out have no group
    rows, colored = whole[main & kept], whole[steps.colored & steps.tracked(stage) & kept]
    seen, several = rows[rows["gazes"] > 0], rows[rows["gazes"] > 1]
    towards_last = np.where(seen["last_b"] == 1, seen["q"], -seen["q"])
    unequal = first_gazes(rows)
    counts = [
        (rows, count, rows["gazes"].clip(upper=_MOST_GAZES) == count)
        for count in range(_MOST_GAZES + 1)
    ]
    dwells = [
        (seen[seen["gazes"] == 1], 0, seen["last_dwell"]),
        (several, 1, several["first_dwell"]),
        (several, 2, several["last_dwell"]),
    ]
    panels = [
        _panel(
            "gaze_counts", "How many gazes the symbols get.", "Gazes per trial", "Share of trials",
            counts, [*map(str, range(_MOST_GAZES)), f"{_MOST_GAZES}+"],
        ),
        _panel(
            "first_gaze_to_better", "Looking first at the symbol with the higher Q-value.",
            "abs(QB - QA)", "P(first gaze to the better)",
            [(unequal, _binned(unequal["gap"], 0.1), unequal["first_better"])],
        ),
        _panel(
            "dwell_times", "Dwell times.", "Gaze", "Dwell time (ms)", dwells,
            ["only", "first", "last"],
        ),
        _panel(
            "last_gaze_chosen", "Choosing the symbol seen last.", LAST_SEEN,
            "P(choose the last seen)",
            [(seen, _binned(towards_last, 0.2), seen["last_b"] == seen["chose_b"])],
        ),
        _panel(
            "choice_by_time_advantage", "Choice by gaze time, with two or more gazes.",
            "Time advantage of B (ms)", "P(choose B)",
            [(several, _binned(several["advantage"], 200), several["chose_b"])],
        ),
    ]  # fmt: skip
    if colored["bars"].any():
        description = "Looking at the colour bars, in trials that have them."
        bars = [(colored, 0, colored["bars"])]
        panels.append(_panel("color_bars", description, "", "P(look at a colour bar)", bars, [""]))
    who = "" if everyone else ", without people whose share of trials with no gaze is above average"
    heading = f"Gaze in stage {stage}{who}. The panels are reconstructions. {_POINTS}"
    name = f"gaze_stage_{stage}" + "_usual_lookers" * (not everyone)
    return Plate.lettered(name, heading, panels, steps.simulated)


def _binned(x: Any, width: float) -> np.ndarray:
    return bin_centre(nearest_bin(np.asarray(x), width), width)


def _panel(
    name: str,
    description: str,
    x_label: str,
    y_label: str,
    parts: list[tuple[pd.DataFrame, Any, pd.Series]],
    ticks: list[str] | None = None,
) -> Panel:
    """`parts` are rows, with their x and y. Bins with under half of a group's people are cut."""
    points = pd.concat(
        [rows[["subject", "group"]].assign(x=x, y=y.loc[rows.index] * 1.0) for rows, x, y in parts],
        ignore_index=True,
    )
    table = means(points, ["group", "x"], "y")
    table = table[table["people"] >= table.groupby("group")["people"].transform("max") / 2]

    def draw(axes: Axes) -> None:
        for i, group in enumerate((*GROUPS, ALL)):
            if len(rows := table[table["group"] == group]):
                joined = not ticks or len(ticks) > 3
                axes.errorbar(
                    rows["x"] + (0 if joined else (-0.12, 0.12, 0)[i]), rows["mean"], rows["se"],
                    color=(*COLOURS[:2], "black")[i], marker=MARKERS[i], markersize=3,
                    linestyle=LINES[i % 2] if joined else "none", elinewidth=0.7, label=group,
                )  # fmt: skip
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks)
            axes.set_xlim(-0.5, len(ticks) - 0.5)
        axes.set(xlabel=axis_label(x_label), ylabel=y_label)
        axes.set_ylim((-0.03, 1.03) if y_label.startswith("P(") else (0, axes.get_ylim()[1]))
        if table["group"].nunique() > 1:
            legend_above(axes)

    return Panel(name, description, table, draw)
