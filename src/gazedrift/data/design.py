"""The trials of a planned study, which have values but no choices or fixations yet."""

import numpy as np
import pandas as pd

from gazedrift.data.data import Data, value_columns
from gazedrift.data.files import open_table
from gazedrift.data.readers import native
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError


def planned(design: pd.DataFrame) -> tuple[Data, TrialArrays]:
    """One trial per row. `subject` and `trial` are filled in if they are absent."""
    table = native.to_native(open_table(design, lambda columns: 0))
    if table.has("gaze", "duration"):
        raise InputError("This table has fixations. Pass it through gazedrift.read first.")
    columns = value_columns(table.cells)
    values = np.column_stack([table.numbers(column) for column in columns])
    table.require((~np.isnan(values)).sum(axis=1) > 1, columns[0], "leaves fewer than two options.")
    count = len(values)
    start = {"subject": 1, "trial": np.arange(1, count + 1), "rt": np.nan, "choice": None}
    given = {name: table.cells[name].array for name in table.cells.columns}
    trials = pd.DataFrame(start | given | dict(zip(columns, values.T, strict=True)))
    if trials["subject"].isna().any():
        table.fail(trials["subject"].isna().to_numpy(), "subject", "leaves this row without one.")
    fixations = pd.DataFrame(columns=["subject", "trial", "gaze", "duration"])
    none = np.zeros(0, np.int64)
    arrays = TrialArrays(
        values, np.full(count, -1), np.zeros(count + 1, np.int64), none, np.zeros(0)
    )
    return Data(trials, fixations), arrays
