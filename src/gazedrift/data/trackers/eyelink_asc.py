"""EyeLink's .asc, as edf2asc writes it: one line per sample, event or message."""

import io
import re

import numpy as np
import pandas as pd

from gazedrift.data.table import Table, column_key
from gazedrift.data.trackers.export import Export, gaze_rows, messages, sample_ends
from gazedrift.errors import InputError, counted

_NUMBER = r"-?\d+(?:\.\d+)?"
# The engine skips from one line's end to the next, so samples cost no Python.
_EVENT = re.compile(r"\n(MSG|EFIX|SFIX|START|END)[ \t]+([^\n]*)")
_SAMPLE = re.compile(r"\n\d+(?:\.\d+)?\t[^\n]*")
_FIXATION = re.compile(
    rf"([LR])\s+({_NUMBER})\s+({_NUMBER})\s+({_NUMBER})" + 2 * rf"\s+({_NUMBER}|\.)" + r"\s+\S"
)
_MESSAGE = re.compile(rf"({_NUMBER})\s*(?:([-+]?\d+)\s+(?=[^\d\s]))?(.*)")
_SCREEN = re.compile(r"(?:DISPLAY|GAZE)_COORDS[\s=]+" + r"[\s,]+".join(4 * [f"({_NUMBER})"]))
_VARIABLE = re.compile(r"!V\s+TRIAL_VAR\s+(\S+)\s*(.*)")
_EYES = {"L": "left", "R": "right"}


def recognises(text: str) -> bool:
    return text.startswith("** CONVERTED") or bool(re.search(r"(?m)^(?:START|MSG)\s+\d", text))


def to_export(source: str, text: str) -> Export:
    text = "\n" + text
    fixations, said, begun, notes = [], [], set(), []
    blocks: list[tuple[int, str]] = []
    row = at = 0
    for event in _EVENT.finditer(text):
        row, at = row + text.count("\n", at, event.start(1)), event.start(1)
        kind, rest = event[1], event[2].strip()
        if kind == "SFIX":
            begun.add(tuple(rest.split()[:2]))
        elif found := (_FIXATION if kind == "EFIX" else _MESSAGE).match(rest):
            if kind == "EFIX":
                fixations.append((*found.groups(), row, len(blocks)))
                begun.discard(found.group(1, 2))
            elif kind == "MSG":  # an offset before the text says how late the message is
                said.append((float(found[1]) - float(found[2] or 0), found[3], row))
            else:
                said.append((float(found[1]), kind, row))
                blocks += [(event.end(), rest)] * (kind == "START")
        elif event.end() < len(text):  # a crash may cut the last line short
            raise InputError(f"{source}, line {row} is not a whole {kind} line: {rest[:80]!r}.")
    if fixations and begun:
        notes.append(
            f"{source}: begun but never ended, so left out: {counted(len(begun), 'fixation')}."
        )
    gaze = _fixations(source, fixations) if fixations else _samples(source, text, blocks)
    columns, since = _variables(source, said)
    corners = next(filter(None, (_SCREEN.match(words) for _, words, _ in said)), None)
    screen = None
    if corners:
        left, top, right, bottom = map(float, corners.groups())
        screen = (right - left + 1, bottom - top + 1)
    return Export(
        "an EyeLink .asc file",
        gaze,
        columns,
        since,
        messages(np.zeros(len(said)), [each[0] for each in said], [each[1] for each in said]),
        sampled=not fixations,
        screen=screen,
        notes=tuple(notes),
    )


def _fixations(source: str, lines: list[tuple[object, ...]]) -> pd.DataFrame:
    found = pd.DataFrame(lines, columns=["eye", "start", "last", "length", "x", "y", "row", "part"])
    start, length, x, y = (
        pd.to_numeric(found[name], errors="coerce").to_numpy(float)
        for name in ("start", "length", "x", "y")
    )
    if (length < 0).any():
        raise InputError(f"{source}, line {found['row'][length.argmin()]} has a negative duration.")
    eye = found["eye"].map(_EYES)
    return gaze_rows(0, start, start + length, x, y, row=found["row"], eye=eye, part=found["part"])


def _samples(source: str, text: str, blocks: list[tuple[int, str]]) -> pd.DataFrame:
    """Each eye has x, y and pupil after the time. Remote mode adds columns only after those."""
    parts = []
    ends = [*(at for at, _ in blocks[1:]), len(text)]
    for part, ((begin, header), end) in enumerate(zip(blocks, ends, strict=False)):
        eyes = [eye for eye in _EYES.values() if eye.upper() in header]
        lines = "".join(_SAMPLE.findall(text, begin, min(end, text.rfind("\n"))))
        if not lines or not eyes:
            continue
        try:
            cells = pd.read_csv(
                io.StringIO(lines), sep="\t", header=None, usecols=range(3 * len(eyes)),
                na_values=".", skipinitialspace=True, dtype=float,
            ).to_numpy()  # fmt: skip
        except ValueError as error:
            raise InputError(
                f"{source}: the samples after START {header.split()[0]} are damaged ({error})."
            ) from error
        time = cells[:, 0]
        until = sample_ends(time, np.zeros(len(time), np.int64))
        for i, eye in enumerate(eyes):
            x, y = cells[:, 1 + 3 * i], cells[:, 2 + 3 * i]
            parts.append(gaze_rows(0, time, until, x, y, row=0, eye=eye, part=part))
    if not parts:
        raise InputError(
            f"{source} is an EyeLink .asc file with no fixations and no samples. "
            "Convert it again with its events."
        )
    return pd.concat(parts, ignore_index=True)


def _variables(source: str, said: list[tuple[float, str, int]]) -> tuple[Table, pd.DataFrame]:
    """As in Data Viewer, a TRIAL_VAR belongs to the TRIALID before it."""
    trials: list[dict[str, str]] = [{}]
    times, rows, headers = [-np.inf], [0], {}
    for time, words, row in said:
        if words.startswith("TRIALID"):
            trials.append({})
            times.append(time)
            rows.append(row)
        elif rows[-1] and (found := _VARIABLE.match(words)):
            headers[column_key(found[1])] = found[1]
            trials[-1][column_key(found[1])] = found[2]
    cells = pd.DataFrame(trials, index=rows, dtype=object)
    return Table(source, cells, headers, ","), pd.DataFrame({"recording": 0, "time": times})
