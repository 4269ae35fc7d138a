"""Gazepoint's all_gaze and fixations files: seconds, and positions as shares of the screen."""

import numpy as np
import pandas as pd

from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import (
    Export,
    changes,
    gaze_rows,
    key_columns,
    messages,
    only,
    sample_ends,
    texts,
    whole_recordings,
)

_FIXATIONS = ("fpogx", "fpogy", "fpogd", "fpogid", "fpogv")
_SAMPLES = ("bpogx", "bpogy", "bpogv")
COLUMNS = (*_FIXATIONS, *_SAMPLES)


def recognises(table: Table) -> bool:
    return table.has(*_FIXATIONS) or table.has(*_SAMPLES)


def to_export(table: Table, mapping: ColumnMapping) -> Export:
    # The header holds the date, as in TIME(2023/02/22 14:26:24.897).
    clock = next((name for name in map(str, table.cells) if name.split("(")[0] == "time"), None)
    if clock is None:
        raise table.lacks("TIME", "which is a Gazepoint export")
    time = (table.numbers(clock) * 1000).round(6)
    table.require(~np.isnan(time), clock, "leaves this row without its time.")
    named = key_columns(table, mapping, ["subject", "block"])
    opens = changes(time * 0, *(texts(table, name) for name in named))
    opens[1:] |= np.diff(time) < 0
    recording = np.cumsum(opens) - 1

    sampled = not table.has(*_FIXATIONS)
    x, y, valid = (table.numbers(f"{'b' if sampled else 'f'}pog{part}") for part in "xyv")
    x, y = np.where(valid == 1, x, np.nan), np.where(valid == 1, y, np.nan)
    more = {"label": texts(table, "aoi"), "row": table.cells.index}
    media, user = texts(table, "media_name"), texts(table, "user")
    if sampled:
        gaze = gaze_rows(recording, time, sample_ends(time, recording), x, y, **more)
    else:
        length, number = (table.numbers("fpogd") * 1000).round(6), table.numbers("fpogid")
        table.require((length >= 0) | (valid != 1), "fpogd", "is no duration.")
        # A fixation grows from row to row, so its last valid row has it whole.
        run = np.cumsum(changes(recording, number))
        gaze = gaze_rows(recording, time - length, time, x, y, **more)
        gaze = gaze[valid == 1].groupby(run[valid == 1]).tail(1)
        if run[-1] == len(run):  # a row per fixation, at its end: too late to time a message
            media, user = np.where(opens, media, ""), np.full(len(user), "", object)

    said = []
    for words, prefix, when in ((media, "media ", np.where(opens, 0, time)), (user, "", time)):
        new = changes(recording, words) & (words != "")
        said.append(messages(recording[new], when[new], prefix + words[new]))
    return Export(
        "a Gazepoint export",
        gaze,
        only(table, named, opens),
        whole_recordings(opens.sum()),
        pd.concat(said).sort_values(["recording", "time"], ignore_index=True),
        sampled=sampled,
        fractions=True,
    )
