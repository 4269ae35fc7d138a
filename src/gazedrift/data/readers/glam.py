"""The GLAM toolbox's layout: one row per trial, with each option's share of the gaze."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.data import DEADLINE, TRIAL_KEYS, VALUE, value_columns
from gazedrift.data.deadlines import in_milliseconds, without_miss_codes
from gazedrift.data.shares import SHARES_ONLY, read_shares
from gazedrift.data.table import MISSING, Table, column_key
from gazedrift.data.time_units import in_seconds
from gazedrift.errors import InputError, listed

NAME = "The GLAM toolbox's layout: one row per trial, with each option's share of the gaze"
COLUMNS: tuple[str, ...] = (
    "subject", "trial", "rt", "choice", "item_value_0", "item_value_1", "gaze_0", "gaze_1",
)  # fmt: skip
ON_OPTIONS = "share_on_options"  # optional: the part of rt that the shares divide


def _times(table: Table) -> Floats:
    """The time that the shares divide: rt, or the deadline if that came first."""
    codes, choices = table.labels("choice")
    unanswered = np.isin([column_key(choice) for choice in choices], MISSING)[codes]
    rt = without_miss_codes(table.numbers("rt"), unanswered)
    if not table.has(DEADLINE):
        return rt
    return np.fmin(rt, in_milliseconds(table)[0] / (1000 if in_seconds(rt, "rt") else 1))


def to_native(table: Table) -> Table:
    """One row per option, which lasts for its share of the response time."""
    found = (re.fullmatch(r"(?:item_value|gaze)_(\d+)", str(name)) for name in table.cells)
    options = sorted({match[1] for match in found if match}, key=int)
    values, gazes = ([f"{kind}_{name}" for name in options] for kind in ("item_value", "gaze"))
    if missing := [column for column in (*values, *gazes) if not table.has(column)]:
        raise InputError(
            f"{table.source} has no column {listed(missing, 'or')}. "
            "Each option needs an item_value_ and a gaze_ column."
        )
    if taken := [*value_columns(table.cells), *filter(table.has, ("gaze", "duration", "onset"))]:
        raise InputError(
            f"{table.source} has gaze shares, and so cannot also have {listed(taken)}, which "
            "would describe options or fixations. Rename or remove that."
        )
    keys = pd.DataFrame({key: table.labels(key)[0] for key in TRIAL_KEYS if table.has(key)})
    table.require(
        ~keys.duplicated().to_numpy(),
        "trial",
        "is this person's trial again. Give each trial one row. If trial numbers restart, "
        "add a column named 'block'.",
    )
    offered = ~np.isnan(np.column_stack([table.numbers(column) for column in values]))
    time = _times(table)
    if table.has(ON_OPTIONS):
        part = table.numbers(ON_OPTIONS)
        table.require((part >= 0) & (part <= 1), ON_OPTIONS, "is not a share from 0 to 1.")
        time = time * part
    duration = (read_shares(table, gazes, offered) * time[:, None]).ravel()
    count = len(table.cells)
    gaze = np.where(duration > 0, np.tile(np.arange(len(options)), count), -1)

    known = {*COLUMNS, *values, *gazes, "block", DEADLINE, SHARES_ONLY, ON_OPTIONS}
    names = {key: table.headers[key] for key in map(str, table.cells) if key not in known}
    names |= {column: VALUE + name for column, name in zip(values, options, strict=True)}
    table = table.in_turn(values).renamed(names, drop=[*gazes, ON_OPTIONS])
    cells = table.cells.take(np.repeat(np.arange(count), len(options))).assign(
        gaze=pd.Categorical.from_codes(gaze, pd.Index(options)),
        duration=np.nan_to_num(duration),
        **{SHARES_ONLY: 1},
    )
    return replace(table, cells=cells)
