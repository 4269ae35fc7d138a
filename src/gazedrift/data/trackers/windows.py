"""Finds when each of the tracker's trials starts and ends."""

import numpy as np
import pandas as pd

from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.table import Table
from gazedrift.data.trackers.description import WINDOW_KEYS, commonest_messages
from gazedrift.data.trackers.dwells import Repairs
from gazedrift.data.trackers.export import Export, changes, moments, picked
from gazedrift.errors import InputError, listed

_FRAME = 20  # ms
_LATE = 450  # ms; the usual first look at an option comes sooner after the stimulus
_SOON = 150  # ms after the response, by when a recording that ends with it has ended


def windows(export: Export, mapping: ColumnMapping, repairs: Repairs) -> tuple[pd.DataFrame, Table]:
    """The recording, start and end of each trial, and the export's columns for it.

    With start_time the behaviour has the trials, and these are the whole recordings.
    """
    entries = mapping.entries
    if export.trialwise and (
        odd := [key for key in (*WINDOW_KEYS, "end_message") if key in entries]
    ):
        raise InputError(
            f"{export.source} is {export.kind}, which times each trial by itself, so remove "
            f"{listed(odd)}. If the stimulus came after the trial's start, give stimulus_delay."
        )
    if export.trialwise or "start_time" in entries:
        first = np.flatnonzero(changes(export.since["recording"]))
        found = export.since.iloc[first].rename(columns={"time": "start"})
        return found.assign(end=np.inf, assumed=export.start_assumed), picked(export.columns, first)

    key = "start_message" if "start_message" in entries else "trial_message"
    starts = _matching(export, mapping, key).assign(found=True)
    if not mapping.tables("trials"):
        starts = _one_for_each_trial(export, starts, key)
    recording, start = starts["recording"].to_numpy(), starts["time"].to_numpy()
    # These mark a trial or its recording, which need not begin with the stimulus.
    assumed = starts["text"].astype(str).str.match("TRIALID|START$").to_numpy(bool)
    if assumed.any() and "stimulus_delay" not in entries:
        _require_recorded(export, moments(recording, start)[assumed], key)
    at = moments(recording, start)
    end = next_starts(recording, start)
    if "end_message" in entries:
        ends = _matching(export, mapping, "end_message")
        marks = np.append(moments(ends["recording"], ends["time"]), complex(-1))
        following = marks[np.searchsorted(marks[:-1], at, side="right")]
        ended = (following.real == recording) & (following.imag <= end)
        repairs["Without an end_message, so ended by the response", "trial"] += int((~ended).sum())
        end = np.where(ended, following.imag, end)

    since = moments(export.since["recording"], export.since["time"])
    columns = picked(export.columns, np.searchsorted(since, at, side="right") - 1)
    if "trial_message" in entries:
        numbers = _matching(export, mapping, "trial_message")
        latest = np.searchsorted(moments(numbers["recording"], numbers["time"]), at, "right") - 1
        named = (latest >= 0) & (numbers["recording"].to_numpy()[latest] == recording)
        if not named.all():
            raise InputError(
                f"{export.source}: no trial_message comes before the trial that starts at "
                f"{start[named.argmin()]:.0f} ms. It must come at or before the start_message."
            )
        number = numbers["number"].to_numpy()[latest]
        columns = columns.derived("trial", number, entries["trial_message"].pattern)
    start = np.where(starts["found"], start, np.nan)
    found = pd.DataFrame({"recording": recording, "start": start, "end": end, "assumed": assumed})
    return found, columns


def _require_recorded(export: Export, at: np.ndarray, key: str) -> None:
    """EyeLink's TRIALID is meant to be sent before recording starts, and so before the stimulus."""
    marks = export.messages[export.messages["text"].isin(["START", "END"])]
    following = np.searchsorted(moments(marks["recording"], marks["time"]), at)
    known = following < len(marks)
    marks = marks.iloc[following[known]]
    wait = np.where(marks["text"] == "START", marks["time"] - at.imag[known], 0)
    if len(wait) and np.median(wait) > _FRAME:
        raise InputError(
            f"{export.source}: {key} comes {np.median(wait):,.0f} ms before the recording starts, "
            "so it cannot mark the stimulus. Give the start_message that does, or "
            f"stimulus_delay. {commonest_messages(export)}"
        )


def require_stimulus_at_start(trials: pd.DataFrame, looks: pd.DataFrame, source: str) -> list[str]:
    """Ask for the delay, where nothing has stated it and the data suggest one."""
    spare = (trials["last_option"] - trials["rt"]).median()
    first = looks.groupby("trial")["onset"].min().median()
    if spare > _SOON and first > _LATE:
        raise InputError(
            f"In {source}, the stimulus seems to appear after each trial starts: options are "
            f"first looked at after {first:,.0f} ms, and until {spare:,.0f} ms after the response "
            "time. Give the ms from the start to the stimulus as stimulus_delay, which may be 0."
        )
    return [
        "The stimulus is taken to appear as each trial starts. If it came later, give "
        "stimulus_delay."
    ]


def _one_for_each_trial(export: Export, starts: pd.DataFrame, key: str) -> pd.DataFrame:
    """Where the export lists its trials' behaviour, none may be used twice or go missing."""
    since = export.since.reset_index(drop=True)
    at = moments(starts["recording"], starts["time"])
    row = np.searchsorted(moments(since["recording"], since["time"]), at, side="right") - 1
    is_trial = np.isfinite(since["time"].to_numpy())
    if (again := (np.diff(row, prepend=-1) == 0) & is_trial[row]).any():
        first, second = starts.iloc[again.argmax() - 1], starts.iloc[again.argmax()]
        raise InputError(
            f"{export.source}: {key} fits both {first['text']!r} and {second['text']!r} in one "
            f"trial, at {second['time']:.0f} ms. Make it fit only the stimulus, as with a final $."
        )
    unstarted = since[is_trial & ~since.index.isin(row)].assign(found=False)
    return pd.concat([starts, unstarted]).sort_values(["recording", "time"], ignore_index=True)


def next_starts(recording: np.ndarray, start: np.ndarray) -> np.ndarray:
    """When the next trial of the same recording starts, in whatever order they are given."""
    starts = pd.Series(start).sort_values()
    following = starts.groupby(recording[starts.index]).shift(-1)
    return following.sort_index().fillna(np.inf).to_numpy()


def _matching(export: Export, mapping: ColumnMapping, key: str) -> pd.DataFrame:
    pattern = mapping.entries[key]
    found = [pattern.match(text) for text in export.messages["text"]]
    if not any(found):
        raise InputError(
            f"{export.source} has no message that begins like {key} = '{pattern.pattern}'. "
            f"{' '.join((commonest_messages(export), *export.notes))}"
        )
    numbers = [match[min(pattern.groups, 1)] for match in found if match]
    return export.messages[[bool(match) for match in found]].assign(number=numbers)
