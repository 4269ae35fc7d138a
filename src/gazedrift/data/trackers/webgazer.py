"""jsPsych's data with the WebGazer extension: a row per screen, which holds its samples."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.mapping.shapes import Shape
from gazedrift.data.table import Table, column_key
from gazedrift.data.trackers.export import (
    Export,
    any_within,
    changes,
    gaze_rows,
    hit_labels,
    key_columns,
    numbers,
    only,
    sample_ends,
    texts,
    whole_recordings,
)
from gazedrift.data.trackers.jspsych_files import DAMAGE, RESULT
from gazedrift.errors import InputError, counted

DATA, _TARGETS = "webgazer_data", "webgazer_targets"
COLUMNS = (DATA, _TARGETS)
_SUBJECT = ("subject_id", "participant", "participant_id", "prolific_pid")


def recognises(table: Table) -> bool:
    return table.has(DATA)


def to_export(table: Table, mapping: ColumnMapping) -> Export:
    tracked = texts(table, DATA) != ""
    if not tracked.any():
        raise InputError(f"{table.source} is jsPsych data, but no row has {DATA}.")
    table, person, doubt = _people(table, mapping, tracked)
    used = tracked if mapping.tables("trials") else _like(table, tracked, person) | tracked
    table, person = table.take(used), person[used]
    samples, labels, untimed, unplaced = [], [], np.zeros(len(person), np.int64), 0
    for i, (data, targets) in enumerate(
        zip(texts(table, DATA), texts(table, _TARGETS), strict=True)
    ):
        found = _samples(table, i, data)
        untimed[i] = np.count_nonzero(~np.isfinite(found[:, 0]))
        found = found[np.argsort(found[:, 0], kind="stable")][: len(found) - untimed[i]]
        shapes = _shapes(table, i, targets)
        if "regions" not in mapping.entries and len(found) and _has_no_size(shapes, mapping):
            found, unplaced = found[:0], unplaced + 1
        samples.append(found)
        hits = [(name, shape.contains(*found.T[1:])) for name, shape in shapes.items()]
        labels.append(hit_labels(hits, len(found)))
    count = np.array([len(each) for each in samples])
    table.require(
        (untimed == 0) | any_within(count > 0, person),
        DATA,
        "has samples with no times: t is null or missing, as in all of this person's trials.",
    )
    recording = np.repeat(np.arange(len(samples)), count)
    time, x, y = np.concatenate(samples).T
    more = {"label": np.concatenate(labels), "row": table.cells.index[recording], "sample": True}
    words = mapping.words()
    kept = [name for name in _own_columns(table) if name in words or any(texts(table, name) != "")]
    left_out = (
        ("with no time, so left out", int(untimed.sum()), "sample"),
        ("with a target of no size, as before it has loaded, so without gaze", unplaced, "trial"),
    )
    name = Path(table.source).name
    return Export(
        "jsPsych data with WebGazer samples",
        gaze_rows(recording, time, sample_ends(time, recording, person[recording]), x, y, **more),
        only(table, kept, np.ones(len(samples), bool)),
        whole_recordings(len(samples), 0.0),
        trialwise=True,
        subject_columns=_SUBJECT,
        trial_columns=("trial_index",),
        notes=tuple(f"{name}: {what}: {counted(n, noun)}." for what, n, noun in left_out if n),
        doubt=doubt,
    )


def _own_columns(table: Table) -> list[str]:
    return [name for name in map(str, table.cells) if name not in (*COLUMNS, RESULT)]


def _people(table: Table, mapping: ColumnMapping, tracked: Booleans) -> tuple[Table, Integers, str]:
    """Name each row's person, number them, and say so if the file does not tell them apart."""
    run = _runs(table)
    named = [*key_columns(table, mapping, ["subject"]), *filter(table.has, _SUBJECT)]
    if not named:
        several = len(set(run[tracked])) > 1 and not key_columns(table, mapping, ["block"])
        doubt = (
            f"{table.source} holds {len(set(run[tracked]))} runs of the experiment, and no column "
            "says whose they are. Name that column as subject, or save each run to its own file."
        )
        return table, run * 0, doubt if several else ""
    # An ID may have been saved only with the screen that asked for it.
    name = pd.Series(texts(table, named[0])).replace("", None)
    if name.isna().any():
        of_run = name.groupby(run).transform("first")
        name = name.fillna(of_run.where(name.groupby(run).transform("nunique") == 1))
        table = table.with_column(named[0], name.to_numpy())
    return table, pd.factorize(name, use_na_sentinel=False)[0], ""


def _runs(table: Table) -> Integers:
    """Number the runs of the experiment. In each, trial_index counts the screens once."""
    index, result = numbers(table, "trial_index"), texts(table, RESULT)
    opens = changes(result) & ~(np.diff(index, prepend=np.nan) > 0) & table.has("trial_index")
    seen: set[float] = set()
    for row, number in enumerate(index.tolist()):
        opens[row] |= number in seen
        if opens[row]:
            seen.clear()
        seen.add(number)
    return np.cumsum(opens)


def _like(table: Table, tracked: Booleans, person: Integers) -> Booleans:
    """Screens with all that the tracked ones have but gaze: trials whose samples were lost."""
    kinds = texts(table, "trial_type")
    like = np.isin(kinds, kinds[tracked])
    has_own = any_within(tracked, person)
    for name in _own_columns(table):
        empty = texts(table, name) == ""
        unusual = np.where(has_own, any_within(empty & tracked, person), (empty & tracked).any())
        like &= ~empty | unusual
    return like


def _samples(table: Table, row: int, cell: str) -> Floats:
    try:
        points = [(each.get("t"), each["x"], each["y"]) for each in json.loads(cell or "[]")]
        return np.array(points, float).reshape(-1, 3)
    except DAMAGE:
        table.fail(row, DATA, "is not a whole list of x, y and t. A spreadsheet cuts long cells.")


def _shapes(table: Table, row: int, cell: str) -> dict[str, Shape]:
    try:
        found: Any = json.loads(cell or "{}")
        if isinstance(found, list):  # jsPsych 6
            found = {box["selector"]: box for box in found}
        return {
            name: Shape(
                (float(box["left"]), float(box["right"])), (float(box["top"]), float(box["bottom"]))
            )
            for name, box in found.items()
        }
    except DAMAGE:
        table.fail(row, _TARGETS, "does not give each target's left, right, top and bottom.")


def _has_no_size(shapes: dict[str, Shape], mapping: ColumnMapping) -> bool:
    """Whether an option could not be looked at, so that the other would seem to get all gaze."""
    codes = mapping.codes("gaze") or {}
    return any(
        codes.get(column_key(name), codes.get("other")) and (x[0] == x[1] or y[0] == y[1])
        for name, (x, y, _) in shapes.items()
    )
