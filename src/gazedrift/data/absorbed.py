"""The blanks that merging absorbed into a fixation, which some models treat as blanks still.

They are kept in a column of text, such as "300 to 450, 800 to 950", in ms from the fixation's
start. So they go wherever the fixation goes, and survive any file format.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gazedrift.arrays import INSTANT, Floats, Integers, boundaries, owners
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError

ABSORBED = "absorbed_blanks"
_SPAN = r"\d+(\.\d+)?(e-?\d+)? to \d+(\.\d+)?(e-?\d+)?"


class Absorbed(NamedTuple):
    """One entry for each blank."""

    fixation: Integers
    begin: Floats
    end: Floats

    def within(self, duration: Floats) -> "Absorbed":
        """In order, and cut to the fixations as they now are, which may have been shortened."""
        order = np.lexsort((self.begin, self.fixation))
        fixation = self.fixation[order]
        begin, end = (np.clip(x[order], 0, duration[fixation]) for x in (self.begin, self.end))
        same = np.diff(fixation, prepend=-1) == 0
        begin = np.where(same, np.maximum(begin, np.roll(end, 1)), begin)
        kept = end - begin > INSTANT
        return Absorbed(fixation[kept], begin[kept], end[kept])

    def split(self, trials: TrialArrays, before: Floats) -> tuple[TrialArrays, Floats]:
        """The fixations in parts, and the blank before each."""
        blanks = self.within(trials.duration)
        parts = boundaries(1 + np.bincount(blanks.fixation, minlength=len(trials.gaze)))
        fixation = owners(parts)
        resumed = blanks.fixation + np.arange(len(blanks.fixation)) + 1
        begin, end, before = np.zeros(len(fixation)), trials.duration[fixation], before[fixation]
        begin[resumed], end[resumed - 1] = blanks.end, blanks.begin
        before[resumed] = blanks.end - blanks.begin
        # An edit may have left a blank at a fixation's very end, and so a part of no length.
        duration = np.maximum(end - begin, INSTANT)
        gaze, first = trials.gaze[fixation], parts[trials.first]
        return replace(trials, first=first, gaze=gaze, duration=duration, derived={}), before

    def as_column(self, count: int) -> Any:
        begin, end = (pa.array(x.round(9) + 0.0).cast(pa.string()) for x in (self.begin, self.end))
        spans = pc.binary_join_element_wise(begin, end, " to ")
        first = boundaries(np.bincount(self.fixation, minlength=count))
        texts = pc.binary_join(pa.LargeListArray.from_arrays(first, spans), ", ").to_pandas()
        return texts.astype(str).mask(texts == "").array


def absorbed_in(column: Any) -> Absorbed:
    """The reverse of `as_column`."""
    cells = pd.Series(column)
    rows = np.flatnonzero(cells.notna() & (cells != ""))
    texts = cells.iloc[rows].astype(str)
    if not (readable := texts.str.fullmatch(f"{_SPAN}(, {_SPAN})*")).all():
        raise InputError(
            f"The column {ABSORBED} has {texts[~readable].iloc[0][:60]!r}. It takes the ms of "
            "a fixation that were on no option, as in '300 to 450, 800 to 950'."
        )
    times = pc.split_pattern_regex(pa.array(texts, pa.string()), " to |, ")
    begin, end = np.asarray(pc.list_flatten(times).cast(pa.float64())).reshape(-1, 2).T
    return Absorbed(np.repeat(rows, np.asarray(pc.list_value_length(times)) // 2), begin, end)
