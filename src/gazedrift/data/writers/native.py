"""The native table, which holds everything."""

import numpy as np
import pandas as pd

from gazedrift.arrays import INSTANT
from gazedrift.data.data import VALUE, Data
from gazedrift.data.thresholds import Thresholds
from gazedrift.data.writers.columns import response_times
from gazedrift.errors import InputError, counted, listed
from gazedrift.output import inert

FILES: tuple[str, ...] = ("fixations.csv",)


def tables(data: Data, notes: list[str]) -> list[pd.DataFrame]:
    if twice := [name for name in data.fixations if name in data.trials and name not in data.keys]:
        raise InputError(f"Both the trials and the fixations have {listed(twice)}. Rename one.")
    rt, trials, before = response_times(data), data.arrays, data.blanks_before()
    if before is not None:
        again = np.diff(trials.gaze, prepend=-1) == 0
        again[trials.first[:-1]] = False
        if "attribute" in data.fixations:
            again &= np.diff(pd.factorize(data.per_fixation("attribute"))[0], prepend=-1) == 0
        short = (before > 0) & (before < Thresholds.merged_blank - INSTANT)
        if count := int((again & short).sum()):
            notes.append(
                "Reading this again merges with the previous one, blank included, and so changes "
                f"the likelihood: {counted(count, 'fixation')}. merged_blank=0 prevents that."
            )
    if "onset" in data.fixations:
        onset = data.per_fixation("onset").astype(float)
        gap = np.maximum(
            onset[trials.first[:-1]], rt - (onset + trials.duration)[trials.first[1:] - 1]
        )
        if count := int((gap > Thresholds.max_gap).sum()):
            notes.append(
                "Read this with max_gap=None (--max-gap inf), to keep the "
                f"{counted(count, 'trial')} with over {Thresholds.max_gap:g} ms without gaze at "
                "either end."
            )
    # Without its apostrophe, the - of value_-b would be read as part of the prefix.
    names = {VALUE + name: f"{VALUE}{inert(name)}" for name in data.options if name[:1] == "-"}
    return [data.to_table().rename(columns=names)]
