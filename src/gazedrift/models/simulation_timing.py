"""What a simulation takes from the data: gaze among a model's regions, and the time around it."""

from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from gazedrift.arrays import BLANK, Floats, Integers, boundaries
from gazedrift.data.data import DEADLINE, VALUE, Data, value_columns
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError
from gazedrift.gaze import GazeProcess
from gazedrift.gaze.blanks import blank_tables
from gazedrift.kernels.gaze_tables import GazeTables
from gazedrift.models.addm import ADDM


def require_non_decision(given: float | None) -> None:
    if given is not None and not (isinstance(given, Real) and 0 <= given < np.inf):
        raise InputError(f"non_decision must be 0 or more milliseconds, not {given!r}.")


def gaze_tables(
    model: ADDM, gaze: GazeProcess, data: Data, trials: TrialArrays, non_decision: float | None
) -> GazeTables:
    """`trials` are the model's view of `data`."""
    if model.attributes or model.blanks == "noise":
        data = _regions_as_options(model, data, trials)
        trials = data.arrays
    tables = gaze.tables(data, trials.without_last(model.motor))
    if model.blanks != "noise":
        if (tables.script_gaze == BLANK).any():
            raise InputError("A sequence with time on no option needs ADDM(blanks='noise').")
        return tables
    if len(tables.script_gaze):
        if non_decision:
            raise InputError(
                "With blanks='noise', fixed gaze fills the whole trial. Leave out non_decision, "
                f"or begin a sequence with (None, {non_decision:g})."
            )
        return tables
    if non_decision is None:
        return tables._replace(blanks=blank_tables(trials, tables.group))
    stated = np.array([[float(non_decision)], [0.0]])
    return tables._replace(blanks=np.tile(stated, (tables.group.max() + 1, 1, 1)))


def _regions_as_options(model: ADDM, data: Data, trials: TrialArrays) -> Data:
    """For gaze processes alone: its options are such as "left:top", and gaze may be on none."""
    table = data.trials
    if model.attributes:
        names = [f"{VALUE}{each}:{name}" for name in model.attributes for each in data.options]
        values = np.hstack([trials.columns[name] for name in model.attributes])
        table = table.drop(columns=value_columns(table))
        table = pd.concat([table, pd.DataFrame(values, table.index, names)], axis=1)
        trials = replace(trials, values=values, derived={})
    return Data.from_arrays(table, trials, data.seed)


def non_decision_times(
    model: ADDM, data: Data, trials: TrialArrays, group: Integers, given: float | None
) -> tuple[Floats, Integers]:
    """The times to draw from, group by group, and where each group's begin."""
    if model.blanks == "noise" or given is not None or len(trials.gaze) == 0:
        rest = np.full(len(group), 0.0 if model.blanks == "noise" else float(given or 0))
    else:
        rest = np.maximum(data.trials["rt"].to_numpy(float) - trials.decision_time, 0)
        # A missed trial has no response to time, so it counts only in a group with no other.
        answered = trials.choice >= 0
        kept = answered | (np.bincount(group, answered) == 0)[group]
        rest, group = rest[kept], group[kept]
    return rest[np.argsort(group, kind="stable")], boundaries(np.bincount(group))


def deadlines(data: Data) -> Floats:
    """In ms; infinite where there is none."""
    if DEADLINE not in data.trials:
        return np.full(len(data.trials), np.inf)
    given = data.trials[DEADLINE]
    times = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := given.notna().to_numpy() & ~(times > 0)).any():
        at = int(wrong.argmax())
        raise InputError(
            f"The trial with {data.describe_trial(at)} has {given.iloc[at]} as its {DEADLINE}. "
            "Give a positive number of milliseconds, or leave it empty."
        )
    return np.where(np.isnan(times), np.inf, times)
