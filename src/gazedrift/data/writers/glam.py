"""GLAMbox: one row per trial, with each option's share of the gaze, and all counted from 0."""

import numpy as np
import pandas as pd

from gazedrift.data.data import Data
from gazedrift.data.readers.glam import ON_OPTIONS
from gazedrift.data.shares import SHARES_ONLY, has_sequence
from gazedrift.data.writers.columns import (
    note_coding,
    note_left_out,
    offered_only,
    response_times,
    trial_numbers,
    with_covariates,
)

FILES: tuple[str, ...] = ("glam.csv",)


def tables(data: Data, notes: list[str]) -> list[pd.DataFrame]:
    trials, rt = offered_only(data, "GLAMbox's layout", notes), response_times(data)
    options = list(map(str, range(trials.values.shape[1])))
    shares = trials.dwell() / trials.decision_time[:, None]
    note_coding(data, options, notes)
    if has_sequence(data):
        notes.append("Only each option's share of the gaze is kept, which serves GLAM but no aDDM.")
    notes.append("rt is in seconds. GLAMbox races for all of it, as GLAM(time='rt') does.")
    note_left_out(data, notes)
    numbers = {"subject": pd.factorize(data.trials["subject"])[0], "trial": trial_numbers(data)}
    held = [key for key in numbers if np.array_equal(numbers[key], data.trials[key])]
    if len(held) < len(numbers):
        notes.append("People and their trials are numbered from 0, as GLAMbox needs.")
    own = {
        **numbers,
        "choice": trials.choice,
        "rt": (rt / 1000).round(12),
        **{f"item_value_{name}": x for name, x in zip(options, trials.values.T, strict=True)},
        **{f"gaze_{name}": x for name, x in zip(options, shares.T, strict=True)},
        ON_OPTIONS: np.minimum(trials.decision_time / rt, 1),
    }
    held += ["rt", "choice", SHARES_ONLY]
    return [with_covariates(own, data, held, notes, reserved=r"item_value_.*|gaze_\d+")]
