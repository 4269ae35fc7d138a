"""The onset arrays of HSSM and efpt: one row per trial of two options, whose gaze alternates."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers, boundaries, owners, ragged_rows
from gazedrift.data.contents import open_bytes
from gazedrift.data.data import DEADLINE
from gazedrift.data.deadlines import in_milliseconds, with_deadline
from gazedrift.data.files import open_table, reading
from gazedrift.data.limits import require_size
from gazedrift.data.mapping.tables import Tables
from gazedrift.data.table import ORDINAL, Table
from gazedrift.data.time_units import TimeUnit
from gazedrift.errors import InputError, listed

_ONSETS = "sacc_array"
_NEEDED = ("rt", "response", "r1", "r2", "flag", _ONSETS, "d")
_SPELLINGS = {
    **{name: (f"{name}_data",) for name in _NEEDED},  # efpt's
    "response": ("choice_data", "choice"),
    "subject": ("participant_id", "subj_idx"),
}
COLUMNS = (*_NEEDED, *(name for names in _SPELLINGS.values() for name in names))
UNDERSTOOD = {
    "layout": "HSSM's or efpt's onset arrays",
    "choice": "response: 1 is the option of r1, and -1 that of r2",
    "gaze": "alternating, from flag: 0 starts on the option of r1",
}
_NO_RESPONSE = (-999, -1)  # the rt that HSSM and efpt give it
# What Python, NumPy and R print around the numbers of an array, as in (np.float64(0.0), ...
_WRAPPING = re.compile(r"dtype=\w+|\b(?:np\.float\d+|array|c)\(|[][(),;]")


def recognises(table: Table) -> bool:
    return (table.has(_ONSETS) or table.has(*_SPELLINGS[_ONSETS])) and not table.has("duration")


def recognise(
    tables: Tables, time_unit: TimeUnit, deadline: float | str | None
) -> tuple[Tables, TimeUnit]:
    """Turn any such tables into native ones. Unless the user says otherwise, they have seconds."""
    found = list(map(recognises, tables.fixations))
    native = [
        _to_native(t, time_unit, deadline) if is_one else t
        for t, is_one in zip(tables.fixations, found, strict=True)
    ]
    return tables._replace(fixations=native), time_unit or ("s" if all(found) else None)


def open_archive(path: Path) -> Table:
    """A file of NumPy arrays with a row for each trial, such as efpt's save_addm_experiment's."""
    raw = io.BytesIO(open_bytes(path))
    with (
        reading(path, "plain NumPy arrays"),
        np.lib.npyio.NpzFile(raw, allow_pickle=False) as archive,
    ):
        require_size(path, sum(member.file_size for member in zipfile.ZipFile(raw).infolist()))
        arrays = {
            name.rpartition("/")[2]: np.asarray(archive[name])
            for name in archive.files
            if not name.startswith(("params/", "config/"))
        }
    onsets = arrays.get(_ONSETS, arrays.get(f"{_ONSETS}_data"))
    if onsets is None or onsets.ndim != 2:
        raise InputError(
            f"{path} has no {_ONSETS} with a row of onsets for each trial, as HSSM and efpt have. "
            f"It has {listed(arrays) or 'nothing'}."
        )
    cells = {name: x.tolist() for name, x in arrays.items() if x.shape[:1] == onsets.shape[:1]}
    return replace(open_table(pd.DataFrame(cells), lambda names: 0), source=str(path))


def _to_native(table: Table, time_unit: TimeUnit, deadline: float | str | None) -> Table:
    """One row per fixation. The options are named 1 and 2, as in r1 and r2."""
    for name, others in _SPELLINGS.items():
        if not table.has(name) and (found := next(filter(table.has, others), None)):
            table = table.renamed({found: name})
    if missing := [name for name in _NEEDED if not table.has(name)]:
        raise InputError(
            f"{table.source} has HSSM's {_ONSETS}, but no column {listed(missing, 'or')}. "
            f"That layout needs {listed(_NEEDED)}."
        )
    if table.cells.empty:
        raise InputError(f"{table.source} has a header but no rows.")
    rt = table.numbers("rt")
    rt = np.where(np.isin(rt, _NO_RESPONSE), np.nan, rt)
    table = table.with_column("response", table.cells["response"].mask(np.isnan(rt)))
    choice = table.coded("response", {1: "1", -1: "2"})
    flag = table.numbers("flag")
    table.require(np.isin(flag, (0, 1)), "flag", "is not 0 (r1 is looked at first) or 1 (r2).")
    first, onset = _onsets(table)

    owner = owners(first)
    number = np.arange(len(owner)) - first[owner]
    end = np.roll(onset, -1)
    if deadline is None and table.has("deadline") and np.isnan(rt).any():  # HSSM's name for it
        deadline = "deadline"
    table, over = with_deadline(table, deadline), rt
    if table.has(DEADLINE):
        allowed = in_milliseconds(table)[0] / (1 if time_unit == "ms" else 1000)
        over = np.where(np.isnan(rt), allowed, rt)
    end[first[1:] - 1] = np.fmax(over, onset[first[1:] - 1])
    gaze = pd.Categorical.from_codes((flag.astype(int)[owner] + number) % 2, pd.Index(["1", "2"]))
    for key, names in (("subject", 1), ("trial", np.arange(1, len(rt) + 1))):
        if not table.has(key):
            table = table.derived(key, names, key)
    table = table.with_column("rt", rt).derived("choice", choice, "response")
    table = table.copied("r1", "value_1").copied("r2", "value_2")
    table = table.renamed({}, drop=[*_NEEDED[1:], "sigma"])
    table = replace(table, cells=table.cells.take(owner))
    for name, column in (("gaze", gaze), ("duration", end - onset), (ORDINAL, number + 1)):
        table = table.derived(name, column, _ONSETS)
    return table


def _onsets(table: Table) -> tuple[Integers, Floats]:
    """The first d numbers of each cell, end to end, and where each trial's begin."""
    codes, texts = table.distinct(_ONSETS)
    cells = [_numbers(text) for text in texts]
    lengths = np.array([len(cell) for cell in cells])
    table.require(lengths[codes] > 0, _ONSETS, "is not a list of onsets, such as [0, 0.318].")
    count = table.numbers("d")
    table.require(
        (count >= 1) & (count <= lengths[codes]) & (count % 1 == 0),
        "d",
        f"is not a number of fixations, from 1 to as many as {_ONSETS} has onsets.",
    )
    given, at = ragged_rows(boundaries(lengths), codes)
    owner = owners(given)
    onset = np.concatenate(cells)[at[np.arange(len(at)) - given[owner] < count[owner]]]
    first = boundaries(count.astype(np.int64))
    rising = np.isfinite(onset) & (onset >= np.roll(onset, 1))
    rising[first[:-1]] = onset[first[:-1]] == 0
    table.require(
        np.logical_and.reduceat(rising, first[:-1]),
        _ONSETS,
        "does not begin with d onsets that rise from 0. Count time from the first fixation.",
    )
    return first, onset


def _numbers(text: str) -> list[float]:
    """None at all, if any is not a number."""
    try:
        return [float(word) for word in re.sub(r"\bNA\b", "nan", _WRAPPING.sub(" ", text)).split()]
    except ValueError:
        return []
