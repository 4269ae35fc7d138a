"""Draws a few trials' gaze over time."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from gazedrift.analysis.timelines import Timeline, explanation, short
from gazedrift.figures.panels import COLOURS
from gazedrift.figures.plate import Panel, Plate

_BLANK = "0.88"
_ROW_INCHES = 0.135
_BARS = (*COLOURS[1:-1], COLOURS[0])


def timeline_plate(trials: Sequence[Timeline], simulated: bool) -> Plate:
    attributes = sorted({name for each in trials for name in each.looks["attribute"].dropna()})
    colours = {name: _BARS[i % len(_BARS)] for i, name in enumerate(attributes)}
    panels = [
        Panel(each.name, each.outcome, each.looks, partial(_draw, each, colours, i == 0))
        for i, each in enumerate(trials)
    ]
    height = 1.25 + _ROW_INCHES * max(len(each.values) for each in trials)
    return Plate("trials", explanation(trials[0]), panels, simulated, height)


def _draw(trial: Timeline, colours: dict[str, str], legend: bool, axes: Axes) -> None:
    options, looks = list(trial.values), trial.looks
    begin, end = looks["begin"].to_numpy(), looks["end"].to_numpy()
    key = [Patch(color=colour, label=short(name)) for name, colour in colours.items()]
    if trial.ordered:
        for start, stop in zip(np.r_[0, end], np.r_[begin, trial.rt], strict=True):
            if stop > start + 1e-3:
                axes.axvspan(start, stop, color=_BLANK, linewidth=0, zorder=0)
        key.append(Patch(color=_BLANK, label="no option" + ", shown last" * (not trial.placed)))
    rows = [options.index(name) for name in looks["gaze"]]
    shades = [colours.get(name, _BARS[0]) for name in looks["attribute"]]
    axes.barh(rows, end - begin, 0.7, begin, color=shades, linewidth=0)
    axes.axvline(trial.rt, color="black", linewidth=0.8, linestyle="-" if trial.choice else ":")
    axes.set_yticks(range(len(options)), [trial.label(name) for name in options])
    if trial.choice is not None:
        row = options.index(trial.choice)
        axes.plot(trial.rt * 1.035, row, "<", color="black", markersize=5, clip_on=False)
        axes.get_yticklabels()[row].set_fontweight("bold")
    axes.set(xlim=(0, trial.rt * 1.07), ylim=(len(options) - 0.5, -0.5))
    axes.set_xlabel("Time (ms)" if trial.ordered else "Share of the gaze, times RT (ms)")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set_axisbelow(True)
    axes.grid(axis="y", color="0.75", linewidth=0.3)
    axes.set_title(f"{short(trial.name, 32)}\n{trial.outcome}", loc="right", size=7)
    if legend and key:
        axes.figure.legend(handles=key, loc="outside lower center", ncols=min(len(key), 5))
