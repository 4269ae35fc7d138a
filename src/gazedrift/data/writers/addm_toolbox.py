"""The aDDM-Toolbox's pair of files: trials of two options, and their fixations and blanks."""

import numpy as np
import pandas as pd

from gazedrift.arrays import INSTANT, Floats, Integers, owners
from gazedrift.data.absorbed import ABSORBED, Absorbed, absorbed_in
from gazedrift.data.data import Data
from gazedrift.data.shares import require_sequence
from gazedrift.data.thresholds import Thresholds
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.data.writers.columns import (
    note_coding,
    note_left_out,
    offered_only,
    response_times,
    trial_numbers,
    with_covariates,
)
from gazedrift.errors import counted

FILES: tuple[str, ...] = ("expdata.csv", "fixations.csv")
_TOOL = "The aDDM-Toolbox's layout"


def tables(data: Data, notes: list[str]) -> list[pd.DataFrame]:
    require_sequence(data, _TOOL)
    trials, rt = offered_only(data, _TOOL, notes, pairs=True), response_times(data)
    note_coding(data, ["left", "right"], notes)
    note_left_out(data, notes, held=("onset", "blank", ABSORBED))
    owner, item, time = owners(trials.first), trials.gaze + 1, trials.duration
    if (before := data.blanks_before()) is not None:
        inside = data.absorbed_blanks() or absorbed_in([])
        owner, item, time = _with_blanks(trials, before, inside.within(time), rt, notes)
        notes.append(
            "Blanks are rows with fix_item 0. The toolbox adds noise during them, as "
            "ADDM(blanks='noise') does."
        )
    number, held = data.trials["trial"].to_numpy(), ["subject", "rt", "choice"]
    if number.dtype.kind == "i" and not data.trials.duplicated(["subject", "trial"]).any():
        held.append("trial")
    else:
        number = trial_numbers(data)
        notes.append("Each person's trials are numbered from 0, as the toolbox needs.")
    person = data.trials["subject"].array
    own = {
        "parcode": person,
        "trial": number,
        "rt": rt,
        "choice": 2 * trials.choice - 1,
        "item_left": trials.values[:, 0],
        "item_right": trials.values[:, 1],
    }
    looks = {"parcode": person.take(owner), "trial": number[owner], "fix_item": item}
    return [
        with_covariates(own, data, held, notes, reserved="fix_item|fix_time"),
        pd.DataFrame(looks | {"fix_time": time}),
    ]


def _with_blanks(
    trials: TrialArrays, before: Floats, inside: Absorbed, rt: Floats, notes: list[str]
) -> tuple[Integers, Integers, Floats]:
    """The trial, fix_item and time of rows that fill each trial from stimulus to response."""
    owner, count = owners(trials.first), len(rt)
    # Between two attributes of one option, a short blank would be read back as gaze on it.
    opens = (np.diff(trials.gaze, prepend=-1) != 0) | (before >= Thresholds.merged_blank)
    opens[trials.first[:-1]] = True
    look = np.cumsum(opens) - 1
    moved = np.where(opens, 0, before)
    if moved.any():
        notes.append(
            "Joined to the previous one on the same option, with the blank between them moved "
            f"after both: {counted(int((moved > 0).sum()), 'fixation')}."
        )
    lead, after = before[opens], np.bincount(look, moved)
    follows = np.flatnonzero(np.diff(owner[opens]) == 0) + 1
    lead[follows] += after[follows - 1]
    elapsed = pd.Series(trials.duration).groupby(look).cumsum().to_numpy()
    into_look = (elapsed - trials.duration)[inside.fixation]
    # A look's edges, in ms from its start, lie between a blank and gaze in turn.
    edges = [-lead, 0 * lead, np.bincount(look, trials.duration)]
    edge = np.concatenate([*edges, into_look + inside.begin, into_look + inside.end])
    look = np.r_[np.tile(np.arange(len(lead)), 3), np.tile(look[inside.fixation], 2)]
    order = np.lexsort((edge, look))
    within = np.diff(look[order]) == 0
    time, look = np.diff(edge[order])[within].round(9), look[order][1:][within]
    item = (trials.gaze[opens][look] + 1) * (np.arange(len(look)) % 2)
    owner = owner[opens][look]
    rest = (rt - np.bincount(owner, time, count)).round(9)
    owner, item, time = np.r_[owner, :count], np.r_[item, np.zeros(count, int)], np.r_[time, rest]
    rows = np.argsort(owner, kind="stable")
    rows = rows[(time[rows] > INSTANT) | (item[rows] > 0)]
    return owner[rows], item[rows], time[rows]
