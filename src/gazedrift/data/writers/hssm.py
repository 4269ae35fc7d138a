"""HSSM's aDDM: one row per trial, with the onsets of gaze that alternates between two options."""

import numpy as np
import pandas as pd

from gazedrift.arrays import boundaries, owners
from gazedrift.data.data import Data
from gazedrift.data.shares import require_sequence
from gazedrift.data.writers.columns import note_coding, note_left_out, offered_only, with_covariates
from gazedrift.errors import counted

FILES: tuple[str, ...] = ("hssm.csv",)
_TOOL = "HSSM's layout"


def tables(data: Data, notes: list[str]) -> list[pd.DataFrame]:
    require_sequence(data, _TOOL)
    trials = offered_only(data, _TOOL, notes, pairs=True)
    owner = owners(trials.first)
    switch = np.diff(trials.gaze, prepend=-1) != 0
    switch[trials.first[:-1]] = True
    elapsed = pd.Series(trials.duration).groupby(owner).cumsum().to_numpy()
    onset = ((elapsed - trials.duration)[switch] / 1000).round(12)
    stages = np.bincount(owner[switch])

    note_coding(data, ["r1 (response 1)", "r2 (response -1)"], notes)
    notes.append("rt is the sum of the fixations, in seconds. Fix HSSM's non-decision time t at 0.")
    if joined := int((~switch).sum()):
        notes.append(
            "Joined to the previous one on the same option, since HSSM's gaze alternates: "
            f"{counted(joined, 'fixation')}. The likelihood is the same."
        )
    note_left_out(data, notes)
    own = {
        "subject": data.trials["subject"].array,
        "trial": data.trials["trial"].array,
        "rt": (trials.decision_time / 1000).round(12),
        "response": 1 - 2 * trials.choice,
        "r1": trials.values[:, 0],
        "r2": trials.values[:, 1],
        "flag": trials.gaze[trials.first[:-1]],
        "sacc_array": [each.tolist() for each in np.split(onset, boundaries(stages)[1:-1])],
        "d": stages,
        "sigma": 1.0,  # HSSM fixes the noise and fits the bound
    }
    return [with_covariates(own, data, ("subject", "trial", "choice"), notes)]
