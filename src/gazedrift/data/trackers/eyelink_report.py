"""The fixation report of EyeLink's Data Viewer: one row per fixation, timed within its trial."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.mapping.tables import may_keep
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import (
    SEVERAL,
    Export,
    any_within,
    changes,
    gaze_rows,
    key_columns,
    numbers,
    only,
    texts,
    whole_recordings,
)
from gazedrift.errors import InputError, listed

_START, _END, _DURATION = "current_fix_start", "current_fix_end", "current_fix_duration"
_SUBJECT = ("recording_session_label", "data_file")
_AREA = "current_fix_interest_area"
_LABELS = (f"{_AREA}_label", f"{_AREA}_id", f"{_AREA}s")
_PERIOD_START, _TRIAL_START = "ip_start_time", "trial_start_time"
_PERIOD_NAMES = ("ip_label", "ip_index")
_UNDEFINED = ["UNDEFINED", "UNDEFINEDnull"]  # a variable that a trial never set
_BOOT = 5000  # ms; no trial starts sooner after the tracker's own clock
COLUMNS = (_START, _END, _DURATION)


def recognises(table: Table) -> bool:
    return table.has(_START) or table.has(_DURATION)


def to_export(table: Table, mapping: ColumnMapping) -> Export:
    if not (table.has(_START, _DURATION) or table.has(_START, _END)):
        raise InputError(
            f"{table.source} is an EyeLink fixation report, but does not place its fixations in "
            "time. Export it again with CURRENT_FIX_START and CURRENT_FIX_DURATION."
        )
    table = _without_undefined(table)
    start = table.numbers(_START)
    # CURRENT_FIX_END is the time of the last sample, so the duration is one sample longer.
    length = _DURATION if table.has(_DURATION) else _END
    end = table.numbers(length) + (start if length == _DURATION else 0)
    table.require(~(end < start), length, "makes a negative duration.")
    table.require(np.isnan(start) == np.isnan(end), length, "leaves a fixation without its time.")
    named = [*key_columns(table, mapping), *filter(table.has, (*_SUBJECT, "trial_label"))]
    trial = changes(*(texts(table, name) for name in ("trial_index", _TRIAL_START, *named)))
    numbered = table.has("trial_index") or bool(key_columns(table, mapping, ["trial"]))
    if not numbered and not table.has(_TRIAL_START):
        trial[1:] |= ~(start[1:] > start[:-1])  # the clock restarts with each trial
    opens = trial | changes(*(texts(table, name) for name in (*_PERIOD_NAMES, _PERIOD_START)))
    recording = np.cumsum(opens) - 1
    _require_one_clock(table, recording, start, end)
    origin = _origin(table, mapping, end)

    label = next(filter(table.has, _LABELS), "")
    if "gaze" in mapping.entries and not table.has(label := table.key(mapping.entries["gaze"])):
        raise table.lacks(mapping.entries["gaze"], "for the mapping's key gaze")
    x, y = (numbers(table, f"current_fix_{axis}") for axis in "xy")
    more = {"label": _labels(table, label), "row": table.cells.index}
    gaze = gaze_rows(recording, start - origin, end - origin, x, y, **more)
    if table.has("eye_used"):
        gaze = gaze.assign(eye=[eye.lower() for eye in texts(table, "eye_used")], part=recording)

    columns = only(table, _of_trials(table, mapping, recording), opens)
    onset, notes = np.zeros(opens.sum()), []
    if table.has(_PERIOD_START, _TRIAL_START) and "stimulus_delay" not in mapping.entries:
        onset = (table.numbers(_PERIOD_START) - table.numbers(_TRIAL_START))[opens]
        notes.append("The stimulus is taken to appear at IP_START_TIME.")
    return Export(
        "an EyeLink fixation report",
        gaze[~np.isnan(start)],
        columns,
        whole_recordings(len(onset), onset),
        trialwise=True,
        start_assumed=not (onset > 0).any(),
        subject_columns=_SUBJECT,
        trial_columns=("trial_index",),
        notes=tuple(notes) if (onset > 0).any() else (),
        doubt=_several_periods(columns, mapping, named, trial[opens]),
    )


def _without_undefined(table: Table) -> Table:
    found = {name: table.cells[name].isin(_UNDEFINED) for name in map(str, table.cells)}
    emptied = {name: table.cells[name].mask(rows) for name, rows in found.items() if rows.any()}
    return replace(table, cells=table.cells.assign(**emptied))


def _origin(table: Table, mapping: ColumnMapping, end: Floats) -> Floats:
    """Zero, unless Data Viewer was set to give times on the tracker's own clock."""
    began = np.nan_to_num(numbers(table, _TRIAL_START))
    named = [*key_columns(table, mapping, ["subject"]), *filter(table.has, _SUBJECT)]
    person = np.cumsum(changes(began * 0, *(texts(table, name) for name in named)), dtype=np.int64)
    absolute = any_within(began > _BOOT, person) & ~any_within(end < began, person)
    return np.where(absolute, began, 0.0)


def _labels(table: Table, column: str) -> np.ndarray:
    if column != _LABELS[-1]:
        return texts(table, column)
    codes, lists = table.labels(column)  # of all the areas that a fixation is in, as in [ 1, 3]
    return np.array([SEVERAL.join(re.findall(r"\d+", each)) for each in lists], object)[codes]


def _several_periods(
    columns: Table, mapping: ColumnMapping, named: list[str], opens_trial: Booleans
) -> str:
    """A report of several interest periods has each trial once for each. `keep` must choose."""
    name = next(filter(columns.has, (*_PERIOD_NAMES, _PERIOD_START)), None)
    if name is None:
        return ""
    rows = pd.DataFrame({key: texts(columns, key) for key in (*named, "trial_index", _TRIAL_START)})
    if not any(map(columns.has, ("trial_index", _TRIAL_START, *mapping.spellings("trial")))):
        rows["trial"] = np.cumsum(opens_trial)
    kept = may_keep(columns, mapping)
    rows, periods = rows[kept], pd.Series(texts(columns, name))[kept]
    several = periods.groupby([rows[key] for key in rows]).transform("nunique") > 1
    if not several.any():
        return ""
    found, header = periods[several].unique(), columns.headers[name]
    advice = f'Keep the one in which the choice is made, as in keep = "{header} == {found[-1]!r}".'
    return (
        f"{columns.source} has several interest periods in one trial: its {header} is "
        f"{listed(map(repr, found), most=6)}. "
        f"{advice if name in _PERIOD_NAMES else 'Export it again with IP_LABEL, or one period.'}"
    )


def _require_one_clock(table: Table, recording: Integers, start: Floats, end: Floats) -> None:
    """An eye has one fixation at a time, so those that overlap are of two recordings."""
    eye = pd.factorize(texts(table, "eye_used"))[0]
    order = np.lexsort((start, eye, recording))
    follows = ~changes(recording[order], eye[order])[1:] & (np.diff(start[order]) > 0)
    inside = (start + end)[order][1:] / 2 < end[order][:-1]
    table.require(
        ~np.isin(np.arange(len(start)), order[1:][follows & inside]),
        _START,
        "begins a fixation that lies within another of its trial. If the trial was recorded "
        "twice, remove one of them, or give the two their own blocks.",
    )


def _of_trials(table: Table, mapping: ColumnMapping, recording: Integers) -> list[str]:
    """The trial variables. Those that the mapping uses must not change within a trial."""
    used = mapping.words(["rt", "choice", *mapping.of_options])
    found, continues = [], ~changes(recording)
    for name in map(str, table.cells):
        if name.startswith(("current_fix_", "next_", "previous_")):
            continue
        differs = changes(table.labels(name)[0]) & continues
        if name in used and "trials" not in mapping.entries:
            advice = "Export TRIAL_INDEX, if these are two trials."
            table.require(~differs, name, f"differs from the row above in one trial. {advice}")
        if not differs.any():
            found.append(name)
    return found
