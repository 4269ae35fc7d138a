"""Tobii Pro Lab's data export: one row per sample or event, with its fixation's columns."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.table import Table, column_key
from gazedrift.data.trackers.export import (
    Export,
    any_within,
    changes,
    gaze_rows,
    hit_labels,
    key_columns,
    median_within,
    messages,
    numbers,
    only,
    sample_ends,
    texts,
    whole_recordings,
)
from gazedrift.errors import InputError

_TIME, _TYPE = "recording_timestamp", "eye_movement_type"
_DURATION = "(?:gaze|eye_movement)_event_duration"
_RECORDING = ("participant_name", "recording_name")
_STIMULUS = ("presented_stimulus_name", "presented_media_name")
_SAMPLE_IN_MICROSECONDS = 200  # no tracker is as slow as 5 Hz, or as fast as 5,000
_EVENT_IN_MICROSECONDS = 2500  # no usual fixation lasts as many ms
_RAW = 40  # ms; the filter Raw calls each sample a fixation
_PER_MS = {"ms": 1, "s": 0.001}  # and any other letter before the s is a spelling of micro
# Positions, the best first: pixels of the screen or of the picture, or shares of either
_POSITION_UNITS = ("(?:dacs_?)?px|", "mcs_?px", "dacs_?norm", "mcs_?norm")
COLUMNS = (_TIME, _TYPE, "gaze_point_x", "fixation_point_x", f"{_TYPE}_index", _STIMULUS[0])


def recognises(table: Table) -> bool:
    timed = _named(table, "(?:recording|computer|eyetracker)_timestamp")
    return bool(timed and _named(table, f"{_TYPE}|(?:gaze|fixation)_point_x"))


def to_export(table: Table, mapping: ColumnMapping) -> Export:
    if not (clock := _named(table, _TIME)):
        raise table.lacks("Recording timestamp", "which is a Tobii Pro Lab export")
    time = table.numbers(clock)
    table.require(~np.isnan(time), clock, "leaves this row without its time.")
    named = [*filter(table.has, _RECORDING), *key_columns(table, mapping, ["subject", "block"])]
    session = np.cumsum(changes(time * 0, *(texts(table, name) for name in named))) - 1
    event, stimulus = texts(table, "event"), texts(table, _STIMULUS[0])
    of_eyes = (event == "") & np.isin(texts(table, "sensor"), ["", "Eye Tracker"])
    if not of_eyes.any():
        raise InputError(f"{table.source} is a Tobii Pro Lab export with no rows of gaze.")
    kind, kinds = pd.factorize(texts(table, _TYPE))
    fixating = np.array([column_key(name).startswith("fixation") for name in kinds])[kind] & of_eyes

    # Each session has its own rate, and perhaps its own filter or unit.
    stated = numbers(table, _named(table, _DURATION))
    begins = np.zeros(len(time), bool)
    marks = (session, fixating, texts(table, f"{_TYPE}_index"), np.nan_to_num(stated))
    begins[of_eyes] = changes(*(each[of_eyes] for each in marks))
    filtered = any_within(fixating, session)
    by_fixation = median_within(1.0 * begins, session, fixating) > 0.5  # and no row for each sample
    begins |= by_fixation
    time, stated = _in_ms(table, time, stated, session, of_eyes, fixating, by_fixation)
    sampled = ~filtered | (by_fixation & (median_within(stated, session, fixating) < _RAW))
    opens = changes(session) | (np.diff(time, prepend=0) < -1000)  # events may be a little late
    recording = np.cumsum(opens) - 1

    x, y, unit = _positions(table, sampled)
    ends = sample_ends(time[of_eyes], recording[of_eyes], session[of_eyes])
    gaze = gaze_rows(
        recording[of_eyes], time[of_eyes], ends, x[of_eyes], y[of_eyes], sample=sampled[of_eyes],
        label=_labels(table, mapping)[of_eyes], row=table.cells.index[of_eyes],
    )  # fmt: skip
    events = gaze.assign(stated=stated[of_eyes], whole=by_fixation[of_eyes])
    fixations = _fixations(table, events, (begins | opens)[of_eyes], (fixating & ~sampled)[of_eyes])

    said = event + np.where((value := texts(table, "event_value")) == "", "", " " + value)
    shown = np.flatnonzero(of_eyes)[changes(recording[of_eyes], stimulus[of_eyes])]
    shown = shown[stimulus[shown] != ""]
    said[shown] = "stimulus " + stimulus[shown]
    sizes = (
        numbers(table, _named(table, f"recording_resolution_{d}")) for d in ("width", "height")
    )
    screens = [(w, h) if w > 0 and h > 0 else None for w, h in np.c_[*sizes][opens].tolist()]
    of_picture = unit.startswith("mcs") and "regions" in mapping.entries
    note = f"{Path(table.source).name}: positions, and so regions, count from the picture's corner."
    return Export(
        "a Tobii Pro Lab export",
        pd.concat([gaze[gaze["sample"]], fixations[list(gaze)]], ignore_index=True),
        only(table, named, opens),
        whole_recordings(opens.sum()),
        messages(recording[said != ""], time[said != ""], said[said != ""]),
        screens=tuple(screens) if unit == _POSITION_UNITS[0] else (),
        fractions=unit.endswith("norm"),
        subject_columns=_RECORDING,
        notes=(note,) if of_picture else (),
    )


def _named(table: Table, name: str, unit: str = ".*") -> str:
    """The column, which may have a unit in its header: "Gaze point X [DACS px]", or (MCSnorm)."""
    for column in map(str, table.cells):
        found = re.fullmatch(rf"(?:{name})(?:_?[\[(](.*)[\])])?", column)
        if found and re.fullmatch(unit, found[1] or ""):
            return column
    return ""


def _per_ms(table: Table, name: str) -> float | None:
    """By the unit in the header, if it has one."""
    column = _named(table, name)
    if not (unit := re.search(r"[\[(](.*)[\])]", column)):
        return None
    if not re.fullmatch(r"m?s|(?:u|micro|[^a-z]+)s", unit[1]):
        raise InputError(f"{table.source}: the unit of {table.headers[column]!r} is not ms or μs.")
    return _PER_MS.get(unit[1], 1000)


def _in_ms(
    table: Table,
    time: Floats,
    stated: Floats,
    session: Integers,
    of_eyes: Booleans,
    fixating: Booleans,
    by_fixation: Booleans,
) -> tuple[Floats, Floats]:
    """The timestamps and the events' durations. Without a unit, only one is plausible."""
    length = median_within(stated, session, fixating)
    in_microseconds = length > _EVENT_IN_MICROSECONDS
    stated = stated / (_per_ms(table, _DURATION) or np.where(in_microseconds, 1000, 1))
    step = np.full(len(time), np.nan)
    step[of_eyes] = np.where(changes(session[of_eyes]), 0, np.diff(time[of_eyes], prepend=0))
    # Rows that are whole fixations are about as far apart as they last.
    apart = 100 * median_within(stated, session, fixating)
    limit = np.where(by_fixation, np.fmax(apart, _SAMPLE_IN_MICROSECONDS), _SAMPLE_IN_MICROSECONDS)
    in_microseconds = median_within(step, session, step > 0) > limit
    return time / (_per_ms(table, _TIME) or np.where(in_microseconds, 1000, 1)), stated


def _positions(table: Table, sampled: Booleans) -> tuple[Floats, Floats, str]:
    """x, y and their unit. Without any in a unit that regions can have, they are NaN."""
    unit = next(
        (each for each in _POSITION_UNITS if _named(table, "(?:gaze|fixation)_point_x", each)),
        _POSITION_UNITS[0],
    )

    def along(axis: str) -> Floats:
        gaze, fixation = (_named(table, f"{of}_point_{axis}", unit) for of in ("gaze", "fixation"))
        return np.where(sampled, numbers(table, gaze or fixation), numbers(table, fixation or gaze))

    return along("x"), along("y"), unit


def _fixations(table: Table, rows: pd.DataFrame, begins: Booleans, used: Booleans) -> pd.DataFrame:
    """A fixation lasts as long as its rows, and no longer than the export states."""
    fixation = np.cumsum(begins)
    run = np.cumsum(changes(fixation, rows["label"]))  # an area may move from under it
    rows = rows.assign(limit=rows["start"].groupby(fixation).transform("first") + rows["stated"])
    how = dict.fromkeys(rows, "first") | {"end": "last", "x": "mean", "y": "mean"}
    found = rows[used].groupby(run[used]).agg(how)
    if (found["whole"] & found["stated"].isna()).any():
        raise InputError(
            f"{table.source} has one row for each fixation, but not its duration. Export it "
            "again with Gaze event duration, or with all its rows."
        )
    end = np.where(found["whole"], found["limit"], np.fmin(found["end"], found["limit"]))
    return found.assign(end=np.maximum(end, found["start"]))


def _labels(table: Table, mapping: ColumnMapping) -> np.ndarray:
    """Headers are "AOI hit [stimulus - area]". An area has one label on every stimulus."""
    cells = {
        found[1]: table.numbers(str(column))
        for column in table.cells
        if (found := re.fullmatch(r"(?i)AOI[ _]hit[ _]\[(.*)\]", table.headers[str(column)]))
    }
    stimuli = {name for column in filter(table.has, _STIMULUS) for name in table.labels(column)[1]}
    stimuli |= {name.split(" - ")[0] for name in cells if name.count(" - ") == 1}
    codes = mapping.codes("gaze") or {}
    areas = {name: _possible_areas(name, stimuli, codes) for name in cells}
    # A cell is -1 while its area is off the screen. Two that are on it at once are not one area.
    for short in {each[-1] for each in areas.values() if len(each) > 1}:
        alike = [name for name, each in areas.items() if each[-1] == short]
        if (np.sum([cells[name] >= 0 for name in alike], axis=0) > 1).any():
            areas |= {name: areas[name][:1] for name in alike}
    hits = [(areas[name][-1], hit == 1) for name, hit in cells.items()]
    return hit_labels(hits, len(table.cells))


def _possible_areas(name: str, stimuli: set[str], codes: dict[str, str]) -> list[str]:
    """The longest first. Both the stimulus and the area may have " - " in their own names."""
    parts = name.split(" - ")
    splits = [(" - ".join(parts[:at]), " - ".join(parts[at:])) for at in range(1, len(parts))]
    if not splits or column_key(name) in codes:
        return [name]
    areas = [area for stimulus, area in splits if stimulus in stimuli] or [a for _, a in splits]
    return [area for area in areas if column_key(area) in codes][:1] or areas
