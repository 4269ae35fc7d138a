"""jsPsych's data with the WebGazer extension: a row per screen, which holds its samples."""

import io
import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans
from gazedrift.data.files import open_table
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.mapping.shapes import Shape
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import (
    Export,
    gaze_rows,
    hit_labels,
    only,
    sample_ends,
    texts,
    whole_recordings,
)
from gazedrift.errors import InputError

DATA, _TARGETS = "webgazer_data", "webgazer_targets"
COLUMNS = (DATA, _TARGETS)
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)


def recognises(table: Table) -> bool:
    return table.has(DATA)


def to_table(source: str, text: str) -> Table:
    """The JSON or the CSV form, whose cells are too long and too free for the reader of tables."""
    try:
        if text.lstrip().startswith(("[", "{")):
            found = json.loads(text)
            screens = found["trials"] if isinstance(found, dict) else found
            cells = pd.DataFrame([{k: _cell(v) for k, v in each.items()} for each in screens])
            delimiter, first_row = None, 1
        else:
            delimiter, first_row = max(",;\t", key=text.partition("\n")[0].count), 2
            cells = pd.read_csv(io.StringIO(text), sep=delimiter, dtype=object, na_filter=False)
    except _DAMAGE as error:
        raise InputError(f"{source} is jsPsych data, but cannot be read: {error}") from error
    table = open_table(cells, len)
    cells = table.cells.set_axis(table.cells.index + first_row)
    return replace(table, source=source, cells=cells, delimiter=delimiter)


def _cell(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else value


def to_export(table: Table, mapping: ColumnMapping) -> Export:
    tracked = texts(table, DATA) != ""
    if not tracked.any():
        raise InputError(f"{table.source} is jsPsych data, but no row has {DATA}.")
    table = table.take(tracked if mapping.tables("trials") else _like(table, tracked) | tracked)
    samples, labels = [], []
    for i, (data, targets) in enumerate(
        zip(texts(table, DATA), texts(table, _TARGETS), strict=True)
    ):
        try:
            points = [(each["t"], each["x"], each["y"]) for each in json.loads(data or "[]")]
            found = np.array(points, float).reshape(-1, 3)
        except _DAMAGE:
            table.fail(i, DATA, "is not a whole list of x, y and t. A spreadsheet cuts long cells.")
        samples.append(found[np.isfinite(found[:, 0])])
        try:
            hits = [(name, shape.contains(*samples[-1].T[1:])) for name, shape in _shapes(targets)]
        except _DAMAGE:
            table.fail(i, _TARGETS, "does not give each target's left, right, top and bottom.")
        labels.append(hit_labels(hits, len(samples[-1])))
    recording = np.repeat(np.arange(len(samples)), [len(each) for each in samples])
    time, x, y = np.concatenate(samples).T
    more = {"label": np.concatenate(labels), "row": table.cells.index[recording]}
    filled = [name for name in map(str, table.cells) if (texts(table, name) != "").any()]
    used = mapping.words()
    kept = [
        name for name in map(str, table.cells) if name in (*filled, *used) and name not in COLUMNS
    ]
    return Export(
        "jsPsych data with WebGazer samples",
        gaze_rows(recording, time, sample_ends(time, recording), x, y, **more),
        only(table, kept, np.ones(len(samples), bool)),
        whole_recordings(len(samples), 0.0),
        trialwise=True,
        sampled=True,
        subject_columns=("subject_id", "participant", "participant_id", "prolific_pid"),
        trial_columns=("trial_index",),
    )


def _like(table: Table, tracked: Booleans) -> Booleans:
    """Screens with all that the tracked ones have but gaze: trials whose samples were lost."""
    kinds = texts(table, "trial_type")
    filled = [texts(table, name) != "" for name in map(str, table.cells) if name not in COLUMNS]
    usual = [each for each in filled if each[tracked].all()]
    return np.asarray(np.all([np.isin(kinds, kinds[tracked]), *usual], axis=0))


def _shapes(cell: str) -> list[tuple[str, Shape]]:
    found: Any = json.loads(cell or "{}")
    if isinstance(found, list):  # jsPsych 6
        found = {box["selector"]: box for box in found}
    return [
        (name, Shape((box["left"], box["right"]), (box["top"], box["bottom"])))
        for name, box in found.items()
    ]
