"""EyeLink's .asc, as edf2asc writes it: one line per sample, event or message."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from gazedrift.data.files import open_table
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import (
    Export,
    Size,
    any_within,
    gaze_rows,
    messages,
    sample_ends,
)
from gazedrift.errors import InputError, counted, listed

_NUMBER = r"-?\d+(?:\.\d+)?"
# The engine skips from one line's end to the next, so samples cost no Python.
_EVENT = re.compile(r"\n(MSG|EFIX|SFIX|START|END|EVENTS|SAMPLES|\*\* CONVERTED)[ \t]+([^\n]*)")
_SAMPLE = re.compile(r"\n\d+(?:\.\d+)?\t[^\n]*")
_FIXATION = re.compile(rf"([LR])\s+({_NUMBER})\s+{_NUMBER}\s+({_NUMBER})((?:\s+\S+){{3,}})")
_MESSAGE = re.compile(rf"({_NUMBER})\s*(?:([-+]?\d+)\s+(?=\S))?(.*)")
_SCREEN = re.compile(r"(?:DISPLAY|GAZE)_COORDS[\s=]+" + r"[\s,]+".join(4 * [f"({_NUMBER})"]))
_VARIABLE = re.compile(r"!V\s+TRIAL_VAR\s+(\S+)\s*(.*)")
_ALL_VARIABLES = re.compile(r"(?:!V\s+)?TRIAL_VAR_(LABELS|DATA)\s+(.*)")
_EYES = {"L": "left", "R": "right"}
_COUNTING = 20  # so many numbers that rise by 1 count trials; fewer may be offsets within a frame
EDF_NAME = "name of the .edf"  # a column, for several files that were put end to end
MARK = r"(?m)\A\*\* CONVERTED|^(?:START|MSG)\s+\d"


@dataclass
class _Block:
    """From one START to the next. Its lines EVENTS and SAMPLES say what their columns hold."""

    recording: int
    begin: int  # in the text
    start: str = ""
    events: str = ""
    samples: str = ""


@dataclass
class _Lines:
    blocks: list[_Block] = field(default_factory=lambda: [_Block(0, 0)])
    fixations: list[tuple[object, ...]] = field(default_factory=list)
    said: list[tuple[int, float, str | None, str, int]] = field(default_factory=list)
    unended: set[tuple[str, ...]] = field(default_factory=set)
    edf_names: list[str] = field(default_factory=lambda: [""])  # one for each recording


def to_export(source: str, text: str) -> Export:
    text = "\n" + text
    lines = _parsed(source, text)
    fixations = _fixations(source, lines.fixations)
    gaze = [fixations, *_samples(source, text, lines.blocks, set(fixations["recording"]))]
    if not any(map(len, gaze)):
        raise InputError(
            f"{source} is an EyeLink .asc file with no fixations, and no samples after a START. "
            "Convert it again with its events: without edf2asc's -s, -ne or -neye."
        )
    said = _without_offsets(lines)
    columns, since = _variables(source, said, lines.edf_names)
    screens: list[Size | None] = [None] * len(lines.edf_names)
    for recording, words in said[["recording", "text"]].to_numpy()[::-1]:
        if corners := _SCREEN.match(words):
            left, top, right, bottom = map(float, corners.groups())
            screens[recording] = (right - left + 1, bottom - top + 1)
    notes = []
    if lines.fixations and lines.unended:
        lost = counted(len(lines.unended), "fixation")
        notes.append(f"{Path(source).name}: begun but never ended, so left out: {lost}.")
    return Export(
        "an EyeLink .asc file",
        pd.concat([each for each in gaze if len(each)]).sort_values(
            "part", kind="stable", ignore_index=True
        ),
        columns,
        since,
        messages(said["recording"], said["time"], said["text"]),
        screens=tuple(screens),
        subject_columns=(EDF_NAME,),
        notes=tuple(notes),
    )


def _parsed(source: str, text: str) -> _Lines:
    lines, row, at = _Lines(), 0, 0
    for event in _EVENT.finditer(text):
        row, at = row + text.count("\n", at, event.start(1)), event.start(1)
        kind, rest, block = event[1], event[2].strip(), lines.blocks[-1]
        if kind == "** CONVERTED":
            if lines.said or lines.fixations:  # another file, with a clock of its own
                lines.blocks.append(_Block(block.recording + 1, event.end()))
                lines.edf_names.append("")
            edf = re.match(r"(?i)FROM (.*?)\.edf\b", rest)
            lines.edf_names[-1] = PureWindowsPath(edf[1]).name if edf else ""
        elif kind in ("EVENTS", "SAMPLES"):
            setattr(block, kind.lower(), rest)
        elif kind == "SFIX":
            lines.unended.add(tuple(rest.split()[:2]))
        elif not (found := (_FIXATION if kind == "EFIX" else _MESSAGE).match(rest)):
            if event.end() < len(text):  # a crash may cut the last line short
                raise InputError(f"{source}, line {row} is not a whole {kind} line: {rest[:80]!r}.")
        elif kind == "EFIX":
            x, y = _position(source, row, found[4].split(), block.events)
            lines.fixations.append((*found.groups()[:3], x, y, row, block.recording, block.begin))
            lines.unended.discard(found.group(1, 2))
        elif kind == "MSG":
            lines.said.append((block.recording, float(found[1]), found[2], found[3], row))
        else:
            if kind == "START":
                _open_block(lines, event.end(), rest, float(found[1]))
            elif not block.start:
                lines.blocks.append(_Block(block.recording, event.end()))
            lines.said.append((lines.blocks[-1].recording, float(found[1]), None, kind, row))
    return lines


def _open_block(lines: _Lines, begin: int, header: str, time: float) -> None:
    """A block that starts before the last one did is on another clock, as are its messages."""
    last = lines.blocks[-1]
    recording = last.recording
    if last.start and time < (started := float(re.split(r"[^-\d.]", last.start)[0])):
        recording += 1
        lines.edf_names.append(lines.edf_names[-1])
        at = len(lines.said)
        while lines.said[at - 1][1] < started:
            at -= 1
            lines.said[at] = (recording, *lines.said[at][1:])
    lines.blocks.append(_Block(recording, begin, header))


def _position(source: str, row: int, cells: list[str], header: str) -> list[str]:
    """x and y on the screen. The pupil follows them, and with -res the resolution too."""
    if not header.startswith("HREF"):
        return cells[:2]
    if len(cells) < 5 + 2 * ("RES" in header.split()):
        raise InputError(
            f"{source}, line {row} gives a fixation only in HREF, which is relative to the head. "
            "Record events with their gaze on the screen, or convert with -neye to use samples."
        )
    return cells[2:4]


def _fixations(source: str, lines: list[tuple[object, ...]]) -> pd.DataFrame:
    names = ["eye", "start", "length", "x", "y", "row", "recording", "part"]
    found = pd.DataFrame(lines, columns=names)
    start, length, x, y = (
        pd.to_numeric(found[name], errors="coerce").to_numpy(float) for name in names[1:5]
    )
    if (length < 0).any():
        raise InputError(f"{source}, line {found['row'][length.argmin()]} has a negative duration.")
    more = {"row": found["row"], "eye": found["eye"].map(_EYES), "part": found["part"]}
    return gaze_rows(found["recording"], start, start + length, x, y, **more)


def _samples(source: str, text: str, blocks: list[_Block], done: set[int]) -> list[pd.DataFrame]:
    """Those of the recordings that are not `done`. Blocks with the same eyes are read at once."""
    by_eyes: dict[tuple[str, ...], list[tuple[_Block, list[str]]]] = {}
    ends = [*(each.begin for each in blocks[1:]), text.rfind("\n")]  # a crash cuts the last line
    for block, end in zip(blocks, ends, strict=True):
        eyes = tuple(eye for eye in _EYES.values() if eye.upper() in (block.samples or block.start))
        if block.recording in done or not eyes:
            continue
        if not (lines := _SAMPLE.findall(text, block.begin, end)):
            continue
        if block.samples.startswith(("HREF", "PUPIL")):
            raise InputError(
                f"{source} has no fixations, and its samples are {block.samples.split()[0]} "
                "positions, not gaze on the screen. Convert it again without -sh or -sp."
            )
        by_eyes.setdefault(eyes, []).append((block, lines))
    return [part for eyes, alike in by_eyes.items() for part in _of_each_eye(source, eyes, alike)]


def _of_each_eye(
    source: str, eyes: tuple[str, ...], blocks: list[tuple[_Block, list[str]]]
) -> Iterator[pd.DataFrame]:
    """Each eye has x, y and pupil after the time. All options add columns only after those."""
    try:
        written = pd.read_csv(
            io.StringIO("".join("".join(lines) for _, lines in blocks)), sep="\t", header=None,
            usecols=range(1 + 3 * len(eyes)), na_values=".", skipinitialspace=True,
            low_memory=False, quoting=csv.QUOTE_NONE,
        )  # fmt: skip
    except ValueError as error:
        raise InputError(f"{source}: some of its samples are damaged ({error}).") from error
    cells = written.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    block = np.repeat(np.arange(len(blocks)), [len(lines) for _, lines in blocks])
    recording, part = np.array([(each.recording, each.begin) for each, _ in blocks])[block].T
    time = cells[:, 0]
    until = sample_ends(time, block)
    for i, eye in enumerate(eyes):
        x, y, pupil = cells[:, 1 + 3 * i : 4 + 3 * i].T
        lost = (pupil == 0) & any_within(pupil > 0, recording)  # -miss may put a number for x and y
        x, y = np.where(lost, np.nan, x), np.where(lost, np.nan, y)
        yield gaze_rows(recording, time, until, x, y, row=0, eye=eye, part=part, sample=True)


def _without_offsets(lines: _Lines) -> pd.DataFrame:
    """A whole number before a message's text says how many ms late the message is."""
    said = pd.DataFrame(lines.said, columns=["recording", "time", "number", "text", "row"])
    offset = said["number"].astype(float)
    alike = [said["recording"], said["text"]]
    rises = (offset.groupby(alike).diff() == 1).groupby(alike).transform("mean") >= 0.8
    counts = rises & (offset.groupby(alike).transform("nunique") >= _COUNTING) & offset.notna()
    said.loc[counts, "text"] = said["number"][counts].astype(str) + " " + said["text"][counts]
    return said.assign(time=said["time"] - offset.where(~counts).fillna(0))


def _variables(source: str, said: pd.DataFrame, edf_names: list[str]) -> tuple[Table, pd.DataFrame]:
    """As in Data Viewer, a TRIAL_VAR belongs to the TRIALID before it."""
    opened = [(recording, -np.inf, -recording) for recording in range(len(edf_names))]
    trials: list[dict[str, str]] = [{} for _ in opened]
    labels: list[str] = []
    rewritten: dict[str, None] = {}
    for recording, time, words, row in said[["recording", "time", "text", "row"]].to_numpy():
        given = {}
        if words.startswith("TRIALID"):
            opened.append((recording, time, row))
            trials.append({})
        elif found := _VARIABLE.match(words):
            given = {found[1]: found[2]}
        elif (found := _ALL_VARIABLES.match(words)) and found[1] == "LABELS":
            labels = found[2].split()
        elif found:
            given = dict(zip(labels, found[2].split(), strict=False))
        if given and opened[-1][2] > 0 and opened[-1][0] == recording:
            rewritten |= {k: None for k, v in given.items() if trials[-1].get(k, v) != v}
            trials[-1] |= given
    since = pd.DataFrame(opened, columns=["recording", "time", "row"])
    since = since.sort_values(["recording", "time"])
    cells = pd.DataFrame(trials, dtype=object).loc[since.index].assign(_row="kept even if empty")
    table = open_table(cells, len)
    cells = table.cells.drop(columns="_row").set_axis(pd.Index(since["row"].to_numpy()))
    if len(set(edf_names)) > 1:
        cells[EDF_NAME] = np.array(edf_names, object)[since["recording"]]
    note = f"{Path(source).name}: set twice in a trial, so the last counts: {listed(rewritten)}."
    table = replace(table, source=source, cells=cells, delimiter=",")
    table = replace(table, notes=(note,) if rewritten else ())
    return table, since[["recording", "time"]].reset_index(drop=True)
