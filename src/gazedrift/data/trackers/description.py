"""Says what an export holds and what its mapping still needs, in words or as TOML."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from gazedrift.data.data import VALUE
from gazedrift.data.mapping.settings import ColumnMapping, toml_text
from gazedrift.data.table import column_key
from gazedrift.data.trackers.export import SEVERAL, Export, texts
from gazedrift.errors import InputError, UnknownLayoutError, counted, listed

WINDOW_KEYS = ("start_message", "trial_message", "start_time")
_OF_THE_TRACKER = (
    r"!|VALIDATE|DRIFTCORRECT|RECCFG|ELCL|GAZE_COORDS|DISPLAY_COORDS|THRESHOLDS|PUPIL_DATA|"
    r"RETRACE_|CAMERA_LENS|FRAMERATE"
)


def require_usable(export: Export, mapping: ColumnMapping) -> None:
    if export.doubt:
        raise InputError(export.doubt)
    entries, needs = mapping.entries, []
    if "trials" not in entries and not any(map(export.columns.has, mapping.words(["choice"]))):
        needs.append('the behaviour (trials = "behaviour.csv", or rt, choice and value)')
    if not export.trialwise and entries.keys().isdisjoint(WINDOW_KEYS):
        needs.append("when each trial starts (start_message or start_time)")
    if entries.keys().isdisjoint({"regions", "gaze_codes"}) and not labels(export):
        needs.append("where the options were (regions)")
    elif not entries and not all(export.columns.has(column_key(VALUE + n)) for n in labels(export)):
        needs.append("which option each label is (gaze_codes)")
    if needs:
        raise UnknownLayoutError(
            f"{holdings(export)} The mapping still needs {listed(needs)}. "
            "`gazedrift check` on this file prints a mapping to start from."
        )


def holdings(export: Export) -> str:
    gaze = export.gaze
    people = counted(len(set(texts(export.columns, "subject")) - {""}), "person", "people")
    parts = counted(
        export.since["recording"].nunique(), "trial" if export.trialwise else "recording"
    )
    rows = counted(len(gaze), "sample" if export.sampled else "fixation")
    said = [f"{export.source} is {export.kind}, with {rows} in {parts} of {people}."]
    if export.screen:
        said.append(f"The screen is {export.screen[0]:g} by {export.screen[1]:g} pixels.")
    if where := gaze_range(gaze):
        said.append(f"Most gaze is at {where}{', as shares of the screen' * export.fractions}.")
    found = labels(export)
    said.append(f"Its labels are {listed(map(repr, found))}." if found else "It has no labels.")
    if not export.trialwise:
        said.append(commonest_messages(export))
    table = export.columns
    columns = dict.fromkeys(table.place(name).header for name in map(str, table.cells))
    columns.pop(table.place("subject").header)
    if columns:
        said.append(f"Its other columns are {listed(columns, most=20)}.")
    return " ".join(said)


def gaze_range(gaze: pd.DataFrame) -> str:
    points = gaze[["x", "y"]].dropna().to_numpy()
    if not len(points):
        return ""
    (left, top), (right, bottom) = np.quantile(points, [0.05, 0.95], axis=0)
    return f"x {left:.4g} to {right:.4g} and y {top:.4g} to {bottom:.4g}"


def labels(export: Export) -> list[str]:
    """The commonest first."""
    found = export.gaze["label"].value_counts().index
    return list(dict.fromkeys(name for label in found for name in label.split(SEVERAL) if name))


def commonest_messages(export: Export) -> str:
    """Those that differ only in their numbers count as one, and the tracker's own come last."""
    said = export.messages["text"].astype(str)
    own = said.str.match(_OF_THE_TRACKER)
    said = said if own.all() else said[~own]
    kinds = said.groupby(said.str.replace(r"-?[\d.]+", "0", regex=True), sort=False)
    found = kinds.agg(["first", "size"]).sort_values("size", ascending=False, kind="stable")
    examples = [f"{text[:50]!r} ({count})" for text, count in found.to_numpy()]
    return (
        f"Its commonest messages are {listed(examples, most=14)}."
        if examples
        else "It has no messages."
    )


def starter(export: Export) -> str:
    lines = [f"# {line}" for line in textwrap.wrap(holdings(export), 98)]
    lines += [
        '# Replace every "?".',
        f"files = {toml_text(Path(export.source).resolve().as_posix())}",
        'trials = "?"  # the file with one row per trial, unless the export has the behaviour',
        'subject = "?"  # these four are columns of the behaviour',
        'trial = "?"',
        'rt = "?"',
        'choice = "?"',
        'choice_codes = "?"  # such as { f = "left", j = "right" }',
        'value = "?"  # such as "rating_{option}", for rating_left and rating_right',
    ]
    if export.trialwise:
        lines.append("# stimulus_delay = 500  # if the stimulus came so many ms into the recording")
    elif len(export.messages):
        lines.append('start_message = "?"  # how the message at the onset of the stimulus begins')
        numbered = export.messages["text"].astype(str).str.match(r"TRIALID \d").any()
        lines.append(
            f"{'# ' * (not numbered)}trial_message = 'TRIALID (\\d+)'  # the trial's number"
        )
    else:
        lines.append('start_time = "?"  # a behaviour column: ms on the tracker\'s clock')
    lines.append(
        '# pair_by = "order"  # if trials have no common numbers, and rows are as they ran'
    )
    if found := labels(export):
        lines += ["", '[gaze_codes]  # each label\'s option, such as "left", or "" for none']
        lines += [f'{toml_text(label)} = "?"' for label in found[:50]]
    else:
        unit = "shares of the screen" if export.fractions else "pixels"
        lines += [
            "",
            f"[regions]  # in {unit}, from the top left; or {{ center = [X, Y], radius = R }}",
            'left = { x = ["?", "?"], y = ["?", "?"] }',
            'right = { x = ["?", "?"], y = ["?", "?"] }',
        ]
    return "\n".join(lines) + "\n"
