"""How large a file and a study may be. Every limit is far above those of real studies."""

import numpy as np
import pandas as pd

from gazedrift.arrays import Integers
from gazedrift.data.data import DEADLINE
from gazedrift.errors import LimitError

MAX_BYTES = 1_000_000_000  # of one file, after decompression
MAX_OBJECT_BYTES = 250_000_000  # of R's and MATLAB's files, whose texts each become an object
MAX_ROWS = 30_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 300_000_000
MAX_SHEET_CELLS = 30_000_000  # of a workbook, where empty ones take memory too
MAX_OPTIONS = 500
MAX_FIXATIONS = 100_000  # in one trial
MAX_HOURS = 6  # of one trial

SPLIT = "Split it, for example into one file per person, or save fewer columns."


def require_size(source: object, size: int, most: int | None = None) -> None:
    most = most or MAX_BYTES
    if size > most:
        raise LimitError(
            f"{source} holds over {most // 10**6:,} MB when unpacked, which is the limit for "
            f"such a file. {SPLIT}"
        )


def require_shape(source: object, rows: int, columns: int) -> None:
    require_count(source, columns, MAX_COLUMNS, "columns", "Give each fixation a row of its own.")
    require_count(source, rows, MAX_ROWS, "rows")
    require_count(source, rows * columns, MAX_CELLS, "cells")


def require_options(source: str, count: int) -> None:
    advice = "Name options by their place on the screen, and not by the item shown there."
    require_count(source, count, MAX_OPTIONS, "options", advice)


def require_trials(source: str, rows: pd.DataFrame, owner: Integers, keys: list[str]) -> None:
    """The rows are a study's, in order and in ms."""

    def trial(row: np.intp) -> str:
        return ", ".join([source, *(f"{key} {rows[key].iloc[int(row)]}" for key in keys)])

    length = rows["rt"].to_numpy()
    if DEADLINE in rows:
        length = np.where(rows["choice"].isna(), rows[DEADLINE], np.fmin(length, rows[DEADLINE]))
    if (long := length > MAX_HOURS * 3.6e6).any():
        raise LimitError(
            f"{trial(long.argmax())} lasts {length[long.argmax()] / 3.6e6:.3g} hours, and the "
            f"limit is {MAX_HOURS}. Check that times are in ms and count from the stimulus, or "
            "leave the trial out with a mapping's keep."
        )
    if np.bincount(owner).max() > MAX_FIXATIONS:
        # Rows on one option, such as samples, make one fixation.
        begins = np.diff(rows["gaze"].cat.codes.to_numpy(), prepend=-1) != 0
        counts = np.bincount(owner, begins & rows["gaze"].notna()).astype(int)
        name = trial(np.searchsorted(owner, counts.argmax()))
        advice = "Check that subject, block and trial tell the trials apart."
        require_count(name, int(counts.max()), MAX_FIXATIONS, "fixations", advice)


def require_count(source: object, count: int, most: int, things: str, advice: str = SPLIT) -> None:
    if count > most:
        raise LimitError(f"{source} has {count:,} {things}, and the limit is {most:,}. {advice}")
