"""Data that say how much each option was looked at, but not in which order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats
from gazedrift.data.recording import Recording
from gazedrift.data.table import Table
from gazedrift.errors import InputError

# A column of the trials, so that it goes wherever they go. It is 1 where there is no order.
SHARES_ONLY = "gaze_shares_only"
_ROUNDED_WHOLE = 1.05


def has_sequence(data: Recording) -> bool:
    """Whether every trial's fixations are real ones, and not stand-ins for gaze shares."""
    if SHARES_ONLY not in data.trials:
        return True
    return not (pd.to_numeric(data.trials[SHARES_ONLY], errors="coerce") > 0).any()


def require_sequence(data: Recording, what: str) -> None:
    """`what` begins the message, as in "The aDDM"."""
    if not has_sequence(data):
        raise InputError(
            f"{what} needs the fixations in their order, but these data have only each option's "
            "share of the gaze. Read a table with one row per fixation, or use gazedrift.GLAM()."
        )


def read_shares(table: Table, columns: Sequence[str], offered: Booleans) -> Floats:
    """As [row, option]. A row whose cells are all empty has no gaze."""
    shares = np.column_stack([table.numbers(column) for column in columns])
    tracked = ~np.isnan(shares).all(axis=1)
    for column, share, on_offer in zip(columns, shares.T, offered.T, strict=True):
        table.require(
            ~(np.isnan(share) & tracked & on_offer),
            column,
            "leaves an option without its share. Write 0 if it was not looked at.",
        )
        table.require(
            ~((share < 0) | (share > _ROUNDED_WHOLE)),
            column,
            "is not a share from 0 to 1. Divide each option's gaze by the trial's total.",
        )
    shares = np.nan_to_num(shares)
    total = shares.sum(axis=1)
    table.require(total <= _ROUNDED_WHOLE, columns[0], "and the other shares sum to more than 1.")
    return np.asarray(shares / np.maximum(total, 1)[:, None])
