"""The form that every tracker's export is given, and help in making it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.data import TRIAL_KEYS
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.table import MISSING, Place, Table

Size = tuple[float, float]  # of a screen, in pixels
SEVERAL = "\x1f"  # between the labels of areas that are hit at once; no name has it
_ENOUGH = 8  # intervals to tell a recording's own sampling rate
_SKIPPED = 3  # a pause of this many usual intervals means that samples are missing


def messages(recording: ArrayLike = (), time: ArrayLike = (), text: Any = ()) -> pd.DataFrame:
    columns = {
        "recording": np.asarray(recording, np.int64),
        "time": np.asarray(time, float),
        "text": np.asarray(text, object),
    }
    return pd.DataFrame(columns).sort_values(["recording", "time"], ignore_index=True)


@dataclass(frozen=True, eq=False)
class Export:
    """One file. Times are in ms, on the clock of their recording. Recordings count from 0.

    `gaze` has a row for each fixation or sample: recording, start, end, x, y, label, row (its
    place in the file) and sample (whether it is one). With two eyes it also has eye, and part: the
    stretch to choose one for.
    `columns` has what the file says about its recordings or trials. Each of its rows holds from
    the recording and time in `since` on, and each recording has at least one.
    """

    kind: str
    gaze: pd.DataFrame
    columns: Table
    since: pd.DataFrame
    messages: pd.DataFrame = field(default_factory=messages)
    trialwise: bool = False  # each recording is a trial, which starts at its time in `since`
    start_assumed: bool = False  # that time is only when the tracker began to record
    screens: tuple[Size | None, ...] = ()  # of each recording, if the file says
    fractions: bool = False  # positions are shares of the screen, and not pixels
    separator: str = SEVERAL  # between the labels of areas that are hit at once
    subject_columns: tuple[str, ...] = ()
    trial_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    doubt: str = ""  # what the mapping must settle before the file can be more than looked at

    @property
    def sampled(self) -> bool:
        return bool(self.gaze["sample"].all())

    @property
    def screen(self) -> Size | None:
        """The commonest."""
        return mode([*filter(None, self.screens)] or [None])

    @property
    def source(self) -> str:
        return self.columns.source


def gaze_rows(
    recording: ArrayLike, start: Floats, end: Floats, x: ArrayLike, y: ArrayLike, **more: Any
) -> pd.DataFrame:
    timed = {"recording": recording, "start": start, "end": end}
    return pd.DataFrame({**timed, "x": x, "y": y, "label": "", "sample": False, **more})


def whole_recordings(count: int, time: ArrayLike = -np.inf) -> pd.DataFrame:
    """`since`, for one row of columns per recording."""
    return pd.DataFrame({"recording": np.arange(count), "time": time})


def sample_ends(time: Floats, recording: Integers, person: Integers | None = None) -> Floats:
    """A sample lasts until the next, or for the usual interval where the next is missing.

    That is its recording's, or its person's if the recording is too short to tell.
    """
    step = np.where(np.diff(recording, append=-1) == 0, np.diff(time, append=np.nan), np.nan)
    usual = median_within(step, recording, step > 0)
    if person is not None and (few := np.bincount(recording, step > 0)[recording] < _ENOUGH).any():
        usual = np.where(few, median_within(step, person, step > 0), usual)
    usual = np.nan_to_num(usual)
    return time + np.where((step >= 0) & (step < _SKIPPED * usual), step, usual)


def median_within(values: Floats, group: Integers, used: Booleans) -> Floats:
    """For each row, the median of the used rows of its group, or NaN."""
    return pd.Series(np.where(used, values, np.nan)).groupby(group).transform("median").to_numpy()


def any_within(holds: Booleans, group: Integers) -> Booleans:
    """For each row, whether it holds for any row of its group."""
    return (np.bincount(group, holds) > 0)[group]


def changes(*columns: ArrayLike) -> Booleans:
    """Which rows differ from the one before in any column. The first does."""
    arrays = [np.asarray(column) for column in columns]
    differs = np.ones(len(arrays[0]), bool)
    differs[1:] = np.any([array[1:] != array[:-1] for array in arrays], axis=0)
    return differs


def texts(table: Table, column: str) -> np.ndarray:
    """A column as text, which is "" for an empty cell or a column that is not there."""
    if not table.has(column):
        return np.full(len(table.cells), "", object)
    codes, names = table.labels(column)
    return np.array(["" if name.lower() in MISSING else name for name in names], object)[codes]


def numbers(table: Table, column: str) -> Floats:
    """Likewise as numbers, with NaN."""
    return table.numbers(column) if table.has(column) else np.full(len(table.cells), np.nan)


def key_columns(
    table: Table, mapping: ColumnMapping, keys: Sequence[str] = TRIAL_KEYS
) -> list[str]:
    return [name for key in keys for name in map(table.key, mapping.names(key)) if table.has(name)]


def only(table: Table, columns: Sequence[str], rows: Booleans) -> Table:
    return replace(table, cells=table.cells.loc[rows, list(dict.fromkeys(columns))])


def picked(table: Table, rows: Integers) -> Table:
    """These rows, which may repeat. Errors still name the place in the file."""
    names = pd.Series(np.array(table.row_names(), object)[rows])
    places = {name: Place(table.place(name).header, names) for name in map(str, table.cells)}
    return replace(table, cells=table.cells.iloc[rows].reset_index(drop=True), places=places)


def written(label: str) -> str:
    """A label as users see it."""
    return label.replace(SEVERAL, " + ")


def moments(recording: ArrayLike, time: ArrayLike) -> np.ndarray:
    """Pairs that sort by recording and then by time, as NumPy sorts complex numbers."""
    pairs = np.asarray(recording).astype(complex)
    pairs.imag = np.asarray(time)
    return pairs


def hit_labels(hits: Sequence[tuple[str, Booleans]], count: int) -> np.ndarray:
    """Each row's label, from the rows that each named area is hit in."""
    areas: dict[str, Booleans] = {}
    for name, hit in hits:
        areas[name] = areas.get(name, np.zeros(count, bool)) | hit
    labels = np.full(count, "", object)
    for name, hit in areas.items():
        labels[hit] = np.where(labels[hit] == "", name, labels[hit] + SEVERAL + name)
    return labels
