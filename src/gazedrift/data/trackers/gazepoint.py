"""Gazepoint's all_gaze and fixations files: seconds, and positions as shares of the screen."""

import re

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import (
    Export,
    any_within,
    changes,
    gaze_rows,
    key_columns,
    median_within,
    messages,
    numbers,
    only,
    sample_ends,
    texts,
    whole_recordings,
)
from gazedrift.errors import InputError

_FIXATIONS = ("fpogx", "fpogy", "fpogd", "fpogid", "fpogv")
_SAMPLES = ("bpogx", "bpogy", "bpogv")
COLUMNS = (*_FIXATIONS, *_SAMPLES)
_UNTIMED = (
    "With one row for each fixation, Gazepoint's file cannot time USER messages. "
    "Its _all_gaze.csv can."
)


def recognises(table: Table) -> bool:
    return any(table.has(f"{kind}pogx") for kind in "fblr")


def to_export(table: Table, mapping: ColumnMapping) -> Export:
    if not (table.has(*_FIXATIONS) or table.has(*_SAMPLES)):
        raise InputError(
            f"{table.source} is a Gazepoint export, but lacks fields. It needs FPOGX, FPOGY, "
            "FPOGD, FPOGID and FPOGV, or else BPOGX, BPOGY and BPOGV."
        )
    # The header holds the date, as in TIME(2023/02/22 14:26:24.897).
    clock = next((name for name in map(str, table.cells) if re.match(r"time_?(\(|$)", name)), None)
    if clock is None:
        raise table.lacks("TIME", "which is a Gazepoint export")
    time = (table.numbers(clock) * 1000).round(6)
    table.require(~np.isnan(time), clock, "leaves this row without its time.")
    named = key_columns(table, mapping, ["subject", "block"])
    session = np.cumsum(changes(time * 0, *(texts(table, name) for name in named))) - 1

    sampled = not table.has(*_FIXATIONS)
    x, y, valid = (table.numbers(f"{'b' if sampled else 'f'}pog{part}") for part in "xyv")
    x, y = np.where(valid == 1, x, np.nan), np.where(valid == 1, y, np.nan)
    length, number = (numbers(table, "fpogd") * 1000).round(6), numbers(table, "fpogid")
    media, user = texts(table, "media_name"), texts(table, "user")
    screen = changes(session, texts(table, "media_id"), media)
    opens = changes(session) | (np.diff(time, prepend=np.nan) < 0)
    # A _fixations.csv has only the last row of each fixation, where others repeat its number.
    repeated = 1.0 * ~changes(screen.cumsum(), number)
    by_fixation = (median_within(repeated, session, valid == 1) < 0.5) & (not sampled)
    opens |= _restarts(table, session, screen, np.where(by_fixation, time - length, time), time)
    recording = np.cumsum(opens) - 1

    more = {"label": texts(table, "aoi"), "row": table.cells.index, "sample": sampled}
    if sampled:
        gaze = gaze_rows(recording, time, sample_ends(time, recording, session), x, y, **more)
    else:
        table.require((length >= 0) | (valid != 1), "fpogd", "is no duration.")
        # A fixation grows from row to row, so its last valid row has it whole.
        run = np.cumsum(changes(recording, number))
        gaze = gaze_rows(recording, time - length, time, x, y, **more)
        gaze = gaze[valid == 1].groupby(run[valid == 1]).tail(1)

    said = []
    for words, prefix, when, timed in (
        (media, "media ", np.where(opens, 0, time), opens | ~by_fixation),
        (user, "", time, ~by_fixation),
    ):
        new = changes(recording, words) & (words != "") & timed
        said.append(messages(recording[new], when[new], prefix + words[new]))
    return Export(
        "a Gazepoint export",
        gaze,
        only(table, named, opens),
        whole_recordings(opens.sum()),
        pd.concat(said).sort_values(["recording", "time"], ignore_index=True),
        fractions=True,
        separator="-",
        notes=(_UNTIMED,) if (by_fixation & (user != "")).any() else (),
    )


def _restarts(
    table: Table, session: Integers, screen: Booleans, begin: Floats, end: Floats
) -> Booleans:
    """Which rows are the first on a screen's own clock.

    TIME need not fall there, since a row may be the end of a fixation. But the counters restart
    with the clock, and a session that restarts it for one screen does so for all.
    """
    early = begin < np.roll(end, 1) - 1  # before the row above had ended
    count, number = (np.diff(numbers(table, name), prepend=np.nan) for name in ("cnt", "fpogid"))
    counted_anew = (count < 0) | (number < 0) | ((number == 0) & (begin < end))
    evident = screen & ~changes(session) & (early | counted_anew)
    shown_twice = early & counted_anew & table.has("media_name")
    return np.asarray((screen & any_within(evident, session)) | shown_twice)
