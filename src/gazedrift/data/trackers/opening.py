"""Recognises a tracker's export, and opens it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from gazedrift.data.contents import decoded, open_bytes
from gazedrift.data.files import Source, open_table
from gazedrift.data.mapping.columns import with_keys
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.mapping.tracker_keys import TRACKER_KEYS
from gazedrift.data.table import Table
from gazedrift.data.trackers import (
    eyelink_asc,
    eyelink_report,
    gazepoint,
    jspsych_files,
    tobii,
    webgazer,
)
from gazedrift.data.trackers.description import starter
from gazedrift.data.trackers.export import Export, texts, written
from gazedrift.errors import InputError

_TABULAR = (eyelink_report, tobii, gazepoint, webgazer)
FORMATS = (
    "an EyeLink fixation report or .asc file, or an export of Tobii Pro Lab, Gazepoint or "
    "jsPsych's WebGazer"
)
FILE_NAME = "the file's name"
_COLUMNS = {column for module in _TABULAR for column in module.COLUMNS}
_ENDINGS = r"(?i)(_all_gaze|_fixations| data export)?(\.\w+)?(\.gz)?$"
_HEAD = 20_000  # bytes, which hold the header


def read_tracker(source: Source, what: Literal["gaze", "messages"] = "gaze") -> pd.DataFrame:
    """An eye tracker's export as it is, to look at or to draw regions on. It needs no mapping.

    Args:
        source: A file of EyeLink, Tobii Pro Lab, Gazepoint or jsPsych's WebGazer.
        what: "gaze" gives subject, recording, start, duration, x, y, label and perhaps eye, for
            each fixation, or each sample if the export has no fixations. "messages" gives subject,
            recording, time and text. Times are in ms, on the clock of their recording.
    """
    if what not in ("gaze", "messages"):
        raise InputError(f"what must be 'gaze' or 'messages', not {what!r}.")
    export = open_source(source, ColumnMapping({}))
    if not isinstance(export, Export):
        raise InputError(f"{export.source} is not {FORMATS}.")
    found = export.messages
    if what == "gaze":
        found = export.gaze.assign(duration=export.gaze["end"] - export.gaze["start"])
        found = found.assign(label=found["label"].map({x: written(x) for x in set(found["label"])}))
        found = found.filter(["recording", "start", "duration", "x", "y", "label", "eye"])
    named = pd.Series(texts(export.columns, "subject")).replace("", None)
    subjects = named.groupby(export.since["recording"]).first().fillna("").to_numpy()
    found = found.assign(subject=subjects[found["recording"]], recording=found["recording"] + 1)
    found = found[["subject", *found.columns[:-1]]].reset_index(drop=True)
    found.attrs = {"format": export.kind, "screen": export.screen, "samples": export.sampled}
    return found


def starter_mapping(path: Source) -> str | None:
    """A mapping to start from, as TOML with comments, or None if this is no tracker's export."""
    try:
        export = open_source(path, ColumnMapping({}))
    except InputError:
        return None
    return starter(export) if isinstance(export, Export) else None


def open_source(
    source: Source, mapping: ColumnMapping, recognised: Callable[[list[str]], int] = lambda _: 0
) -> Export | Table:
    """An export, or else the table, whose header is the line with most `recognised` names."""
    table = None
    if not isinstance(source, pd.DataFrame) and _is_free_text(path := Path(source).expanduser()):
        text = decoded(open_bytes(path), path, any_bytes=True)
        if re.search(eyelink_asc.MARK, text):
            return _named(eyelink_asc.to_export(str(path), text), source, mapping)
        if re.search(f"(?i){webgazer.DATA}", text):
            table = jspsych_files.to_table(str(path), text)
    if table is None:
        # With keys for a tracker, its sheet of a workbook comes before that of the behaviour.
        weight = 1 if mapping.entries.keys().isdisjoint(TRACKER_KEYS) else 100
        table = open_table(source, lambda x: max(recognised(x), weight * len(_COLUMNS & {*x})))
    module = next((module for module in _TABULAR if module.recognises(table)), None)
    if module is None or _is_mapped_by_hand(table, mapping):
        return table
    if table.cells.empty:
        raise InputError(f"{table.source} has a header but no rows.")
    return _named(module.to_export(table, mapping), source, mapping)


def _is_free_text(path: Path) -> bool:
    """Whether it may be an .asc or jsPsych's file. Other files are not opened twice."""
    if not path.is_file():
        return False
    if {".asc", ".json"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return True
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD).replace(b"\0", b"").lower()
    except OSError:
        return False
    marked = webgazer.DATA.encode() in head or b'"time_elapsed"' in head
    of_jspsych = marked and path.suffix.lower() in (".csv", ".txt")
    return of_jspsych or re.match(rb'[^!-~]*(\*\* converted|\[\s*\{|\{\s*")', head) is not None


def _is_mapped_by_hand(table: Table, mapping: ColumnMapping) -> bool:
    """An export with its gaze and duration named is an ordinary table of fixations."""
    entries = mapping.entries
    named = "duration" in entries or (
        table.has("duration") and ("gaze" in entries or table.has("gaze"))
    )
    return named and entries.keys().isdisjoint(TRACKER_KEYS)


def _named(export: Export, source: Source, mapping: ColumnMapping) -> Export:
    """Give the export's columns a subject, and a trial and block if it has them."""
    columns = export.columns
    columns = columns.with_column(" file", export.source)  # Table needs a column to name its rows
    for key in ("subject", "trial", "block") if not mapping.tables("trials") else ():
        if key in mapping.entries and not any(map(columns.has, mapping.spellings(key))):
            raise columns.lacks(mapping.spellings(key)[0], f"for the mapping's key {key}")
    columns = with_keys(columns, mapping, ("subject", "trial", "block"), 0)
    for key, usual in (("subject", export.subject_columns), ("trial", export.trial_columns)):
        if not columns.has(key) and (found := next(filter(columns.has, usual), None)):
            columns = columns.copied(found, key)
    name = "" if isinstance(source, pd.DataFrame) else Path(source).name
    if pattern := mapping.entries.get("file_name"):
        if not (match := pattern.search(name)):
            raise InputError(
                f"{export.source}: its name does not fit file_name = '{pattern.pattern}'."
            )
        for key, part in zip(("subject", "block"), match.groups(), strict=False):
            columns = columns.derived(key, part, "file_name")
    elif not columns.has("subject"):
        columns = columns.derived("subject", re.sub(_ENDINGS, "", name) or "1", FILE_NAME)
    return replace(export, columns=columns.renamed({}, drop=[" file", eyelink_asc.EDF_NAME]))
