"""Joins tables that have been read into one study, and works out its runs and transitions."""

import numpy as np
import pandas as pd

from gazedrift.arrays import Integers
from gazedrift.data.namesakes import namesakes
from gazedrift.data.recording import pop_seed
from gazedrift.data.repairs import Repair, tally
from gazedrift.data.runs import first_rows
from gazedrift.errors import InputError, listed
from gazedrift.two_step.readers import transitions, unused_columns
from gazedrift.two_step.readers.native import COLUMNS, Part
from gazedrift.two_step.steps import BLOCK_NUMBER, INPUT_ROW, Steps, in_order_of_play, runs


def combine(
    parts: list[Part], practice: list[pd.DataFrame], index: pd.Index, notes: list[str]
) -> Steps:
    """`practice` has the keys of those trials, and `index` a label for every row that was read."""
    for part in parts:
        if odd := set(Steps.KEYS) & (set(part.trials) ^ set(parts[0].trials)):
            raise InputError(f"Only one of {parts[0].source} and {part.source} has {listed(odd)}.")
    trials = pd.concat([part.trials for part in parts], ignore_index=True)
    offsets = np.cumsum([0, *(len(part.trials) for part in parts)])
    moved, owner = [], np.full(len(index), -1)
    done: dict[str, list[Integers]] = {}
    for part, offset in zip(parts, offsets, strict=False):
        for each in part.repairs:
            done.setdefault(each.what, []).append(each.rows + offset)
        moved.append(part.fixations.assign(row=part.fixations["row"] + offset))
        owner[part.input_rows] = part.owner + offset
    fixations = pd.concat(moved, ignore_index=True)
    source = listed(dict.fromkeys(part.source for part in parts))
    notes = [*notes, *(note for part in parts for note in part.notes)]
    repairs = [Repair(what, "fixation", np.concatenate(rows)) for what, rows in done.items()]
    notes += [each.note for each in repairs]
    keys = [key for key in Steps.KEYS if key in trials]
    for key in keys:
        if not pd.api.types.is_integer_dtype(trials[key]):
            trials[key] = pd.Categorical(trials[key].astype(str))
    if (again := trials.duplicated(keys)).any():
        trial = ", ".join(f"{key} {name}" for key, name in trials[again].iloc[0][keys].items())
        raise InputError(
            f"{source}: two tables have {trial}. If they are different trials, add a column named "
            "'session' (values start afresh) or 'block' (learning carries on)."
        )
    notes += namesakes(source, trials[keys], keys)
    keys = _structure(source, trials, keys, notes)
    rows = np.flatnonzero(owner >= 0)
    trials[INPUT_ROW] = rows[first_rows(owner[rows])]

    reason = trials.pop("reason")
    answered = trials[reason == ""].copy()
    if answered.empty:
        raise InputError(f"{source} has no usable trial: all have {listed(reason.unique())}.")
    notes += transitions.complete(source, answered, keys)
    reason[answered.index] = answered.pop("reason")
    kept = (reason == "").to_numpy()
    answered = answered[kept[answered.index]].reset_index(drop=True)
    row = fixations.pop("row").to_numpy()
    named = trials[keys].iloc[row].reset_index(drop=True).join(fixations)
    excluded = [trials.loc[~kept, keys].assign(reason=reason[~kept])] + [
        each.reindex(columns=keys).assign(reason="a practice label") for each in practice
    ]
    steps = Steps(
        answered,
        named[kept[row]].reset_index(drop=True),
        pd.concat(excluded, ignore_index=True),
        tuple(dict.fromkeys(notes)),
        pop_seed(answered),
    )
    steps.repairs = tally(trials[keys], repairs)
    steps.input_rows = trials[[*keys, INPUT_ROW]].convert_dtypes().reindex(owner).set_axis(index)
    _require_uncontradicted(source, steps, set.intersection(*(part.columns for part in parts)))
    return steps


def _require_uncontradicted(source: str, steps: Steps, given: set[str]) -> None:
    """Check whatever was derived, for lack of a column among those `given`."""
    answered = steps.trials
    unused = [str(name) for name in answered if name not in (*COLUMNS, BLOCK_NUMBER, INPUT_ROW)]
    if "trial" not in given:
        blocks = [name for name in ("block", BLOCK_NUMBER) if name in answered]
        unused_columns.require_row_order(source, steps, [*blocks, *unused])
    elif BLOCK_NUMBER in answered and BLOCK_NUMBER not in given:
        unused_columns.require_row_order(source, steps, unused)
    if "state" not in given and "common" in given:  # four symbols show the state themselves
        unused_columns.require_states(source, steps, unused)
    if "common" not in given:
        unused_columns.require_transitions(source, steps, unused)


def _structure(source: str, trials: pd.DataFrame, keys: list[str], notes: list[str]) -> list[str]:
    """Keep `block` and `condition` among the keys only where they divide a person's trials."""
    for key in ("block", "condition"):
        rest = [other for other in keys if other != key]
        if key not in keys or trials.duplicated(rest).any():
            if key == "block" and key in keys and BLOCK_NUMBER not in trials:
                _number_blocks(source, trials, keys, notes)
            continue
        if key == "condition":
            order, first = in_order_of_play(trials, rest)
            own = runs(trials, keys)[order]
            if np.count_nonzero(np.diff(own)) == own.max() >= len(first) - 1:
                continue  # one unbroken stretch of each
        keys = rest
    restarts = [key for key in ("session", "condition") if key in keys]
    if restarts:
        notes.append(f"Values start afresh in each {listed(restarts)}.")
    return keys


def _number_blocks(source: str, trials: pd.DataFrame, keys: list[str], notes: list[str]) -> None:
    """Fix the order of blocks that have names: by a number in them, or else as the rows come."""
    if pd.api.types.is_integer_dtype(trials["block"]):
        return
    names = trials["block"].astype(str)
    if (
        names.str.contains(r"\d").all()
        and names.str.replace(r"\d+", "", n=1, regex=True).nunique() == 1
    ):
        trials[BLOCK_NUMBER] = names.str.extract(r"(\d+)", expand=False).astype(np.int64)
        return
    run = runs(trials, keys)
    first_seen = names.groupby(run).transform(lambda own: pd.factorize(own)[0] + 1).astype(np.int64)
    if (first_seen.groupby(run).diff() < 0).any():
        raise InputError(
            f"{source}: the rows of the blocks {listed(names.unique())} are mixed, so their order "
            f"is unknown. Number the blocks, or give their order in a column {BLOCK_NUMBER!r}."
        )
    trials[BLOCK_NUMBER] = first_seen
    notes.append(
        "Blocks are taken in the order of their rows, as in "
        f"{listed(names[run == 0].unique(), 'then')}. If they were played otherwise, give their "
        f"order in a column {BLOCK_NUMBER!r}."
    )
