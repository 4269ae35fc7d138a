"""What the layouts with one row per trial have in common."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import INSTANT, Floats, owners
from gazedrift.data.data import Data, value_columns
from gazedrift.data.table import column_key
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted, listed

_SELECT = "with --keep, or data.select"


def offered_only(data: Data, tool: str, notes: list[str], pairs: bool = False) -> TrialArrays:
    """The trials with their options numbered among those on offer, for a tool that needs that."""
    trials = data.arrays
    if (missed := trials.choice < 0).any():
        raise InputError(
            f"{tool} has no place for a missed deadline, and these data have "
            f"{counted(int(missed.sum()), 'such trial')}, the first with "
            f"{data.describe_trial(int(missed.argmax()))}. Leaving them out biases a fit towards "
            "quick decisions. To do so all the same, give --keep \"choice != ''\", or use "
            "data.answered()."
        )
    sizes = trials.offered.sum(axis=1)
    if pairs and (more := sizes > 2).any():
        raise InputError(
            f"{tool} holds two options, but the trial with "
            f"{data.describe_trial(int(more.argmax()))} offers {sizes[more][0]}. Convert to glam "
            f"or native, or keep the trials of two options, {_SELECT}."
        )
    if np.ptp(sizes):
        raise InputError(
            f"{tool} needs the same number of options in every trial, but these data have "
            f"{listed(np.unique(sizes))}. Convert one set size at a time, {_SELECT}."
        )
    if (trials.offered != trials.offered[0]).any():
        notes.append("Each trial's options are numbered among those that it offers, in order.")
    place = np.cumsum(trials.offered, axis=1) - 1
    return replace(
        trials,
        values=trials.values[trials.offered].reshape(len(sizes), -1),
        choice=place[np.arange(len(sizes)), trials.choice],
        gaze=place[owners(trials.first), trials.gaze],
        derived={},
    )


def note_coding(data: Data, codes: list[str], notes: list[str]) -> None:
    """Say what became of the options' names, unless that differs from trial to trial."""
    names = [data.options[at] for at in np.flatnonzero(data.arrays.offered.any(axis=0))]
    if len(names) == len(codes) and names != codes:
        pairs = (f"{name} is {code}" for name, code in zip(names, codes, strict=True))
        notes.append(f"Of the options, {listed(pairs, most=4)}.")


def note_left_out(data: Data, notes: list[str], held: Collection[str] = ()) -> None:
    known = {*data.keys, "gaze", "duration", *held}
    if lost := [name for name in data.fixations if name not in known]:
        notes.append(
            f"Left out, as this layout has no place for it: each fixation's {listed(lost)}."
        )


def response_times(data: Data) -> Floats:
    """Checked, since the tables may have been edited."""
    rt = data.trials["rt"].to_numpy(float, na_value=np.nan)
    if (short := ~(data.arrays.decision_time <= rt + INSTANT)).any():
        trial = data.describe_trial(int(short.argmax()))
        raise InputError(f"The trial with {trial} needs an rt, in ms, that its gaze fits into.")
    return rt


def trial_numbers(data: Data) -> np.ndarray:
    """Each person's trials, counted from 0."""
    return data.trials.groupby("subject", sort=False, observed=True).cumcount().to_numpy()


def with_covariates(
    own: Mapping[str, Any], data: Data, held: Collection[str], notes: list[str], reserved: str = ""
) -> pd.DataFrame:
    """A layout's own columns, and the trials' others but for those that it has `held`.

    One whose name the layout uses, or has `reserved` by a pattern, gets the prefix source_.
    """
    others = data.trials.drop(columns=[*value_columns(data.trials), *held], errors="ignore")
    taken, names = {*own, *map(column_key, others)}, {}
    for name in map(str, others):
        if column_key(name) in own or re.fullmatch(reserved, column_key(name)):
            new = name
            while column_key(new) in taken:
                new = f"source_{new}"
            names[name] = new
            taken.add(column_key(new))
    if names:
        pairs = listed(f"{old} as {new}" for old, new in names.items())
        notes.append(f"Kept under another name, since the layout has its own: {pairs}.")
    others = others.rename(columns=names).reset_index(drop=True)
    return pd.concat([pd.DataFrame(dict(own)), others], axis="columns")
