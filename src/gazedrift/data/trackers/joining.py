"""Turns exports and behaviour into the tables of fixations and trials that any mapping takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import INSTANT, Floats, Integers, boundaries, owners
from gazedrift.data.data import TRIAL_KEYS
from gazedrift.data.mapping.arithmetic import Formula
from gazedrift.data.mapping.columns import with_keys
from gazedrift.data.mapping.joins import joined, stacked, told_apart, trial_keys
from gazedrift.data.mapping.settings import OF_FIXATIONS, ColumnMapping
from gazedrift.data.mapping.tables import may_keep, spare_rows
from gazedrift.data.mapping.tracker_keys import TRACKER_KEYS
from gazedrift.data.table import Place, Table, column_key
from gazedrift.data.trackers.description import WINDOW_KEYS, require_usable
from gazedrift.data.trackers.dwells import BRIDGE, MIN_DWELL, Repairs, dwells, one_eye
from gazedrift.data.trackers.export import Export, moments, picked
from gazedrift.data.trackers.opening import FILE_NAME, FORMATS
from gazedrift.data.trackers.paired_trials import paired_trials
from gazedrift.data.trackers.pairing import Pairing, paired, with_trial_numbers
from gazedrift.data.trackers.regions import judged, labelled
from gazedrift.data.trackers.verifying import verify
from gazedrift.data.trackers.windows import next_starts, require_stimulus_at_start, windows
from gazedrift.errors import InputError, counted, listed

_SHORTEST = 30  # ms; a usual delay, or time between trials, that is less must be in seconds


class Tracked(NamedTuple):
    """What is kept of an export while the others are read: no samples."""

    source: str
    kind: str
    looks: pd.DataFrame
    windows: pd.DataFrame
    columns: Table  # a row for each window
    placed: pd.DataFrame  # some of the gaze, to judge the regions by
    repairs: Repairs
    notes: tuple[str, ...]


class Joined(NamedTuple):
    fixations: list[Table]
    trials: list[Table]
    entries: dict[str, Any]  # the mapping that is left to apply
    notes: list[str]
    understood: dict[str, str]  # for `check`, what only the exports know


def tracked(export: Export, mapping: ColumnMapping) -> Tracked:
    entries = mapping.entries
    require_usable(export, mapping)
    if odd := [key for key in OF_FIXATIONS if key in entries and key != "gaze"]:
        raise InputError(f"{export.source} is {export.kind}, so the mapping needs no {odd[0]}.")
    if "start_time" in entries and (
        "trials" not in entries or {*entries} & {*WINDOW_KEYS, "end_message"} != {"start_time"}
    ):
        raise InputError("start_time is a column of trials, and takes the place of all messages.")
    repairs: Repairs = Counter()
    found, columns = windows(export, mapping, repairs)
    last = export.gaze.groupby("recording")["end"].max()
    found = found.assign(last_gaze=last.reindex(found["recording"], fill_value=np.inf).to_numpy())
    gaze = one_eye(export.gaze, entries.get("eye"), repairs)
    gaze, placed = labelled(export, gaze.sort_values(["recording", "start"]), mapping)
    if (samples := gaze["sample"]).any():
        thresholds = entries.get("bridge", BRIDGE), entries.get("min_dwell", MIN_DWELL)
        gaze = pd.concat([gaze[~samples], dwells(gaze[samples], *thresholds, repairs)])
        gaze = gaze.sort_values(["recording", "start"])
    notes = (*export.columns.notes, *export.notes)
    return Tracked(export.source, export.kind, gaze, found, columns, placed, repairs, notes)


def join(
    files: Sequence[Tracked | Table], trials: list[Table], entries: dict[str, Any], unit: str | None
) -> Joined:
    """Ordinary tables pass through. `unit` is that of the behaviour's times, if it is stated."""
    exports = [each for each in files if isinstance(each, Tracked)]
    tables = [each for each in files if isinstance(each, Table)]
    given = [key for key in TRACKER_KEYS if key in entries]
    if tables and (exports or given):
        advice = "Give behaviour as trials." if exports else f"Remove {listed(given)}."
        raise InputError(f"{tables[0].source} is not {FORMATS}. {advice}")
    if tables:
        return Joined(tables, trials, entries, [], {})

    mapping, source = ColumnMapping(entries), listed((each.source for each in exports), most=3)
    notes = list(dict.fromkeys(note for each in exports for note in each.notes))
    if "regions" not in entries and not any((each.looks["label"] != "").any() for each in exports):
        raise InputError(f"{source} has no labels for gaze_codes to translate. Draw regions.")
    if "regions" in entries:
        notes += judged([each.placed for each in exports], entries["regions"], source)
    behaviour, pairing = _behaviour(exports, trials, mapping)
    rows = np.where(may_keep(behaviour, mapping), pairing.rows, -1)
    looks, found = _on_one_count(exports)
    found = _timed(found, rows, behaviour, mapping)
    repairs: Repairs = sum((each.repairs for each in exports), Counter())
    repairs["With no start to time them from, so without gaze", "trial"] += int(
        (rows >= 0).sum() - len(found)
    )
    looks = _in_windows(source, looks, found, repairs)
    both_sides = paired_trials(found, looks, behaviour, mapping, unit)
    notes += pairing.notes
    if trials and entries.get("pairing") != "trust":
        notes += verify(*both_sides, behaviour, pairing)
    if found["assumed"].any() and "stimulus_delay" not in entries:
        notes = [*require_stimulus_at_start(*both_sides, source), *notes]
    fixations = _fixations(source, looks, found, behaviour, 1000 if unit == "s" else 1)
    notes += [f"{what}: {counted(count, noun)}." for (what, noun), count in (+repairs).items()]

    done = (*TRACKER_KEYS, *TRIAL_KEYS, "gaze")
    rest = {key: value for key, value in entries.items() if key not in done}
    if "regions" in entries:
        named = {column_key(name): name for name in entries["regions"]}
        codes = entries.get("gaze_codes", {})
        if "other" in codes and named.keys().isdisjoint(codes):
            raise InputError(
                "regions replace the export's labels, and gaze_codes names none of the regions. "
                "Remove one of the two."
            )
        rest["gaze_codes"] = codes if "other" in codes else named | codes
    return Joined(
        [fixations], [behaviour], rest | {"gaze": "gaze"}, notes, _understood(exports, entries)
    )


def _understood(exports: list[Tracked], entries: dict[str, Any]) -> dict[str, str]:
    said = {"layout": listed(dict.fromkeys(each.kind for each in exports))}
    said |= dict.fromkeys(("duration", "onset"), "from the export")
    for key in (*TRIAL_KEYS, *TRACKER_KEYS):
        if key in entries:
            said[key] = str(getattr(entries[key], "pattern", entries[key]))
    if "regions" in entries:
        said["regions"] = listed(entries["regions"])
        said |= {} if "gaze_codes" in entries else {"gaze": "the region that it falls in"}
    return said


def _behaviour(
    exports: list[Tracked], trials: list[Table], mapping: ColumnMapping
) -> tuple[Table, Pairing]:
    """A row per trial with the export's columns too, and each row's window."""
    own = stacked([each.columns for each in exports])
    if trials:
        behaviour, pairing = _with_partners(own, trials, mapping)
    else:
        _require_own_names(exports)
        rows = np.arange(len(own.cells))
        behaviour, pairing = with_trial_numbers(own), Pairing(rows, "number", rows >= 0, "", [])
    if not may_keep(behaviour, mapping).any():
        raise InputError(f"In the mapping, keep = {mapping.entries['keep']!r} leaves no row.")
    needed = ~spare_rows(behaviour, mapping)
    pairing = pairing._replace(rows=pairing.rows[needed], certain=pairing.certain[needed])
    return behaviour.take(needed), pairing


def _with_partners(
    own: Table, trials: list[Table], mapping: ColumnMapping
) -> tuple[Table, Pairing]:
    keys = ("subject", "trial", "block")
    needed = 2 if "trial" in mapping.entries and mapping.entries.get("pair_by") != "order" else 1
    behaviour = stacked([with_keys(table, mapping, keys, needed) for table in trials])
    if "block" in mapping.entries and not behaviour.has("block"):
        raise behaviour.lacks(mapping.spellings("block")[0], "for the mapping's key block")
    pairing = paired(own, behaviour, mapping)
    if not behaviour.has("trial"):  # instructions take no number
        counts = (pairing.rows >= 0) | may_keep(behaviour, mapping)
        pairing = pairing._replace(rows=pairing.rows[counts], certain=pairing.certain[counts])
        behaviour = with_trial_numbers(behaviour.take(counts))
    rows = np.where(pairing.rows >= 0, np.arange(len(pairing.rows)), -1)
    own = replace(picked(own, np.maximum(pairing.rows, 0)), notes=())
    if mapping.entries.get("pairing") != "trust":
        own, behaviour = told_apart(own, behaviour, rows, (), mapping.names("rt")[0])
    both = joined(behaviour, own, rows, {*map(str, behaviour.cells), *TRIAL_KEYS})
    return replace(both, source=behaviour.source), pairing


def _require_own_names(exports: list[Tracked]) -> None:
    """Files of one name in several folders are probably several people."""
    sources: dict[str, str] = {}
    for each in exports:
        if each.columns.place("subject").header == FILE_NAME and len(each.columns.cells):
            name = str(each.columns.cells["subject"].iloc[0])
            if sources.setdefault(name, each.source) != each.source:
                raise InputError(
                    f"{sources[name]} and {each.source} would both be subject {name!r}. Give each "
                    "person's file its own name, or name a subject column."
                )


def _on_one_count(exports: list[Tracked]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The looks and windows of all files, with their recordings numbered on."""
    looks, found, first = [], [], 0
    for each in exports:
        place = each.source + (", row " + each.looks["row"].astype(str))
        looks.append(each.looks.assign(recording=each.looks["recording"] + first, place=place))
        found.append(each.windows.assign(recording=each.windows["recording"] + first))
        first += 1 + np.r_[each.looks["recording"], each.windows["recording"]].max()
    return pd.concat(looks, ignore_index=True), pd.concat(found, ignore_index=True)


def _timed(
    found: pd.DataFrame, rows: Integers, behaviour: Table, mapping: ColumnMapping
) -> pd.DataFrame:
    """The windows that have behaviour and a start, indexed by its position, from the stimulus."""
    entries, behaviour = mapping.entries, behaviour.take(rows >= 0)
    found = found.iloc[rows[rows >= 0]].set_axis(np.flatnonzero(rows >= 0))

    def require_ms(key: str, times: Floats) -> None:
        times = np.abs(times[np.isfinite(times) & (times != 0)])
        limit = _SHORTEST if key == "start_time" else _SHORTEST / 6
        if len(times) and np.median(times) < limit:
            raise InputError(
                f"{key} = {entries[key]!r} seems to be in seconds. It takes ms, so write "
                f'{key} = "({entries[key]}) * 1000".'
            )

    if "start_time" in entries:
        start = Formula(behaviour, "start_time", entries["start_time"]).numbers()
        end = next_starts(found["recording"].to_numpy(), start)
        require_ms("start_time", end - start)
        found = found.assign(start=start, end=end)
    if "stimulus_delay" in entries:
        delay = Formula(behaviour, "stimulus_delay", entries["stimulus_delay"]).numbers()
        require_ms("stimulus_delay", delay)
        found = found.assign(start=found["start"] + delay)
    found = found.dropna()
    return found.iloc[np.argsort(rows[found.index], kind="stable")]  # as the tracker ran them


def _in_windows(
    source: str, looks: pd.DataFrame, found: pd.DataFrame, repairs: Repairs
) -> pd.DataFrame:
    """The looks that fall in each window, timed from its stimulus. One may fall in two."""
    start, end = found["start"].to_numpy(), found["end"].to_numpy()
    reached = looks["end"].groupby(looks["recording"]).cummax()
    first = np.searchsorted(
        moments(looks["recording"], reached), moments(found["recording"], start), "right"
    )
    last = np.searchsorted(
        moments(looks["recording"], looks["start"]), moments(found["recording"], end)
    )
    count = np.where(end > start, np.maximum(last - first, 0), 0)
    if not count.any():
        raise InputError(
            f"{source} has no gaze in any trial. The trials start at {_span(found['start'])}, and "
            f"the gaze at {_span(looks['start'])}. Check that they are on one clock."
        )
    bounds = boundaries(count)
    window = owners(bounds)
    inside = looks.iloc[first[window] + np.arange(len(window)) - bounds[window]]
    begin, until = inside["start"].to_numpy(), np.minimum(inside["end"].to_numpy(), end[window])
    cut = (until < inside["end"].to_numpy() - INSTANT) & (inside["label"] != "").to_numpy()
    repairs["Clipped to the end of the tracker's trial", "fixation"] += int(cut.sum())
    timed = {"onset": (begin - start[window]).round(6), "duration": (until - begin).round(6)}
    return inside[["label", "place"]].reset_index(drop=True).assign(trial=window, **timed)


def _fixations(
    source: str, looks: pd.DataFrame, found: pd.DataFrame, behaviour: Table, per_unit: int
) -> Table:
    """In the order of the behaviour's rows."""
    looks = looks.assign(row=found.index[looks["trial"]]).sort_values("row", kind="stable")
    looks = looks.reset_index(drop=True)
    keys = behaviour.cells[trial_keys(behaviour)].iloc[looks["row"]].reset_index(drop=True)
    cells = keys.assign(
        gaze=looks["label"], onset=looks["onset"] / per_unit, duration=looks["duration"] / per_unit
    )
    headers = {str(name): str(name) for name in cells}
    places = {name: Place(name, looks["place"]) for name in headers}
    return Table(source, cells, headers, None, places)


def _span(times: pd.Series) -> str:
    return f"{times.min():,.0f} to {times.max():,.0f} ms" if len(times) else "no time"
