"""Time on no option, for models in which noise runs on through it."""

from dataclasses import replace

import numpy as np

from gazedrift.arrays import BLANK, Floats, Integers, boundaries, owners
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.gaze.durations import LEVELS


def without_blanks(trials: TrialArrays) -> TrialArrays:
    if (looks := trials.gaze != BLANK).all():
        return trials
    first = boundaries(np.bincount(owners(trials.first)[looks], minlength=len(trials.choice)))
    gaze, duration = trials.gaze[looks], trials.duration[looks]
    return replace(trials, first=first, gaze=gaze, duration=duration, derived={})


def blank_tables(trials: TrialArrays, group: Integers) -> Floats:
    """Quantiles of the blank before a fixation, as [group, first or later fixation, level].

    A fixation that follows no blank counts, with 0. A group with no such fixation takes everyone's.
    """
    owner, looks = owners(trials.first), np.flatnonzero(trials.gaze != BLANK)
    follows = (looks > trials.first[owner[looks]]) & (trials.gaze[looks - 1] == BLANK)
    blank = np.where(follows, trials.duration[looks - 1], 0.0)
    later, member = np.diff(owner[looks], prepend=-1) == 0, group[owner[looks]]
    table = np.zeros((group.max() + 1, 2, len(LEVELS)))
    for which, kind in enumerate((~later, later)):
        times, members = blank[kind], member[kind]
        if len(times):
            table[:, which] = np.quantile(times, LEVELS, method="inverted_cdf")
        for each in np.unique(members):
            table[each, which] = np.quantile(times[members == each], LEVELS, method="inverted_cdf")
    return table
