"""The native table: one row per fixation, with options named by the value columns."""

import re
from collections import Counter

import numpy as np

from gazedrift.data.absorbed import ABSORBED
from gazedrift.data.data import DEADLINE, TRIAL_KEYS, VALUE, value_columns
from gazedrift.data.table import GUARDED, Table, column_key
from gazedrift.errors import InputError, UnknownLayoutError

NAME = "The native table: one row per fixation, with options named by the value columns"
COLUMNS: tuple[str, ...] = ("subject", "trial", "rt", "choice", "gaze", "duration")
_PREFIX = r"(?i)^value(?:[\s_]|-(?!\d))+"


def to_native(table: Table) -> Table:
    """Give options and covariates back the spelling that the user gave them."""
    values = value_columns(table.cells)
    if len(values) < 2:
        raise UnknownLayoutError(
            f"{table.source} needs a value column for each of at least two options, "
            f"such as value_left and value_right. It has {len(values)}."
        )
    options = (re.sub(_PREFIX, "", table.headers[column]) for column in values)
    names = {
        column: VALUE + re.sub(GUARDED, r"\1", option)
        for column, option in zip(values, options, strict=True)
    }
    known = {*COLUMNS, *values, "block", "onset", "blank", "attribute", ABSORBED, DEADLINE}
    covariates = {key: table.headers[key] for key in map(str, table.cells) if key not in known}
    keys = Counter(map(column_key, table.cells))
    for name in map(str, table.cells):
        key = column_key(name)
        unsettled = (key in known or key.startswith(VALUE)) and not table.has(key)
        if keys[key] > 1 and key != name and (unsettled or name in values):
            raise InputError(
                f"{table.source} has two columns that could be {key!r}, such as {name!r}. "
                "Rename one."
            )
    if table.has("fix_num", "subject", "trial"):
        place = table.cells.filter([*TRIAL_KEYS, "fix_num"])
        if np.isfinite(table.parse("fix_num")[0]).all() and not place.duplicated().any():
            table = table.in_order_of("fix_num")
    return table.renamed(names | covariates)
