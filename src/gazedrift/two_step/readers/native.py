"""The native two-step table: one row per trial, or one per fixation with its stage."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Integers
from gazedrift.data.recording import pop_seed
from gazedrift.data.study import covariate, key_names, require_constant
from gazedrift.data.table import Table
from gazedrift.data.time_units import TimeUnit
from gazedrift.errors import InputError, listed
from gazedrift.two_step import codes, transitions
from gazedrift.two_step.readers import gaze, kool2016
from gazedrift.two_step.steps import COLORS, REWARD_CHANCES, Steps, crossed, in_order_of_play, runs

REQUIRED = ("subject", "choice1", "choice2", "reward")
COLUMNS = (
    *Steps.KEYS, "choice1", "state", "choice2", "reward", "common", "rt1", "rt2", *COLORS,
    *REWARD_CHANCES, *gaze.COLUMNS, "practice", "missed",
)  # fmt: skip
_PRACTICE = ("practice", "practise", "training", "train")
_WIDEST_COLOR = 0.5


class Part(NamedTuple):
    """One table, read. Its trials include those with a `reason` to be excluded."""

    source: str
    trials: pd.DataFrame
    fixations: pd.DataFrame  # `row` is the position of each one's trial
    input_rows: pd.DataFrame  # `row` likewise
    practice: pd.DataFrame  # the keys of those trials, which are not among the others
    notes: list[str]


def interpret(table: Table, missed: Sequence[str], time_unit: TimeUnit) -> Part:
    practice = codes.marks(table, "practice")
    for column in ("phase", "session", "condition", "block"):
        if table.has(column):
            which, names = codes.labels(table, column)
            practice |= np.isin(names, _PRACTICE)[which]
    if practice.all():
        raise InputError(f"{table.source} has only practice trials.")
    real, rehearsed = (replace(table, cells=table.cells[rows]) for rows in (~practice, practice))

    rows = _keys(real)
    owner = rows.groupby(list(rows), sort=False, observed=True).ngroup().to_numpy()
    opening = np.unique(owner, return_index=True)[1]
    if not real.has("gaze"):
        real.require(
            ~rows.duplicated().to_numpy(),
            "trial",
            "is in this person's data twice. If numbers restart, add a column named 'session' "
            "(values start afresh) or 'block' (learning carries on).",
        )
    codings, notes = _choices(real, rows, missed)
    for column in (*COLORS, *REWARD_CHANCES):
        if real.has(column):
            rows[column] = _probabilities(real, column, rows["reason"] == "")
    for column in rows.columns.difference(list(Steps.KEYS)):
        if real.has(column):
            require_constant(real, rows, owner, column)
    times, fixations, more = gaze.interpret(real, rows, owner, codings, time_unit)
    rows = rows.assign(**times)
    for column in real.cells.columns.difference([*COLUMNS, kool2016.LEFT_OUT], sort=False):
        values = pd.Series(covariate(real, column))
        cells = pd.factorize(values)[0]
        name = real.headers[column] + "_as_given" * (real.headers[column] in (*rows, "row"))
        if (cells == cells[opening][owner]).all():
            rows[name] = values

    skipped = pd.DataFrame(
        {key: covariate(rehearsed, key) for key in Steps.KEYS if rehearsed.has(key)}
        if practice.any()
        else {}
    )
    skipped = skipped.drop_duplicates() if table.has("gaze") else skipped
    position = pd.DataFrame({"row": owner}, real.cells.index).reindex(table.cells.index)
    trials = rows.iloc[opening].reset_index(drop=True)
    return Part(table.source, trials, fixations, position, skipped, [*notes, *more])


def combine(parts: list[Part], keep_index: bool) -> Steps:
    for part in parts:
        if odd := set(Steps.KEYS) & (set(part.trials) ^ set(parts[0].trials)):
            raise InputError(f"Only one of {parts[0].source} and {part.source} has {listed(odd)}.")
    trials = pd.concat([part.trials for part in parts], ignore_index=True)
    offsets = np.cumsum([0, *(len(part.trials) for part in parts)])
    fixations, input_rows = (
        pd.concat(
            [
                table.assign(row=table["row"] + at)
                for table, at in zip(tables, offsets, strict=False)
            ],
            ignore_index=not keep_index,
        )
        for tables in ([part.fixations for part in parts], [part.input_rows for part in parts])
    )
    source, notes = listed(part.source for part in parts), [n for part in parts for n in part.notes]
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
    keys = _structure(trials, keys, notes)

    reason = trials.pop("reason")
    kept = (reason == "").to_numpy()
    if not kept.any():
        raise InputError(f"{source} has no usable trial: all have {listed(reason.unique())}.")
    answered = trials[kept].reset_index(drop=True)
    _complete_transitions(source, answered, keys, notes)
    row = fixations.pop("row").to_numpy()
    named = trials[keys].iloc[row].reset_index(drop=True).join(fixations.reset_index(drop=True))
    excluded = [trials.loc[~kept, keys].assign(reason=reason[~kept])] + [
        part.practice.reindex(columns=keys).assign(reason="a practice label")
        for part in parts
        if len(part.practice)
    ]
    steps = Steps(
        answered,
        named[kept[row]].reset_index(drop=True),
        pd.concat(excluded, ignore_index=True),
        tuple(dict.fromkeys(notes)),
        pop_seed(answered),
    )
    steps.input_rows = trials[keys].convert_dtypes().reindex(input_rows["row"])
    steps.input_rows.index = input_rows.index
    return steps


def _keys(table: Table) -> pd.DataFrame:
    rows = pd.DataFrame({key: key_names(table, key) for key in Steps.KEYS[:-1] if table.has(key)})
    if table.has("trial"):
        number = table.numbers("trial")
        table.require(number % 1 == 0, "trial", "is not a whole number, which orders the trials.")
        return rows.assign(trial=number.astype(np.int64))
    if table.has("gaze"):
        raise InputError(f"{table.source} has fixations, and so needs a column 'trial'.")
    return rows.assign(trial=rows.groupby("subject", observed=True).cumcount() + 1)


def _choices(
    table: Table, rows: pd.DataFrame, missed: Sequence[str]
) -> tuple[list[codes.Coding], list[str]]:
    """Add both choices, the state or transition, the reward, and any reason to exclude a row."""
    codings = [codes.symbols(table, "choice1", (2,), missed)]
    codings.append(codes.symbols(table, "choice2", (2, 4), missed))
    first, second = codings[0].of(table, "choice1"), codings[1].of(table, "choice2")
    if not missed and "2" in codings[0].numbers and {"0", "3"} <= codings[1].numbers.keys():
        problem = "may be a symbol or a missed trial. Give missed=[0], or [-1] if it is a symbol."
        table.require(second != 0, "choice2", problem)
    answered = (first >= 0) & (second >= 0) & ~codes.marks(table, "missed")
    notes = [coding.note for coding in codings]

    state: Integers | None = second // 2 if len(codings[1].numbers) == 4 else None
    if table.has("state"):
        part = replace(table, cells=table.cells[answered])
        coding = codes.symbols(part, "state", (2,), missed)
        given = coding.of(table, "state")
        table.require(~answered | (given >= 0), "state", "is no state, though both were chosen.")
        if state is not None:
            agrees = (given == state) == (np.mean((given == state)[answered]) >= 0.5)
            table.require(agrees | ~answered, "choice2", "is a symbol of the other state.")
        state = given
        notes.append(coding.note)
    if state is None and not table.has("common"):
        raise InputError(
            f"{table.source} does not say which state followed the first choice. Add a column "
            "'state' or 'common', or number the second-stage symbols from 1 to 4."
        )
    reward, more = codes.rewards(table, answered)
    rows["choice1"] = first + 1
    rows["state"] = 0 if state is None else state + 1
    rows["choice2"] = np.where(second < 0, 0, second % 2 + 1)
    rows["reward"] = reward * 1
    rows["common"] = -1
    if table.has("common"):
        rows["common"] = codes.flags(table, "common", answered, "common", "rare") * 1
    left_out = codes.marks(table, kool2016.LEFT_OUT)
    reasons = ["a person whom the study left out", "no response"]
    rows["reason"] = np.select([left_out, ~answered], reasons, "")
    return codings, [note for note in (*notes, *more) if note]


def _probabilities(table: Table, column: str, answered: "pd.Series[bool]") -> np.ndarray:
    values = np.where(answered, table.numbers(column), np.nan)
    if column in COLORS:
        if not table.has(*COLORS):
            raise InputError(f"{table.source} needs both {listed(COLORS)}, or neither.")
        problem = "is not a deviation from the usual chance of the transition, such as -0.25."
        table.require(~(np.abs(values) > _WIDEST_COLOR), column, problem)
    else:
        table.require(~(np.abs(values - 0.5) > 0.5), column, "is not a probability from 0 to 1.")
    return values


def _structure(trials: pd.DataFrame, keys: list[str], notes: list[str]) -> list[str]:
    """Keep `block` and `condition` among the keys only where they divide a person's trials."""
    for key in ("block", "condition"):
        rest = [other for other in keys if other != key]
        if key not in keys or trials.duplicated(rest).any():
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


def _complete_transitions(
    source: str, trials: pd.DataFrame, keys: list[str], notes: list[str]
) -> None:
    """Fill in the state from the kind of transition, or the kind from the state."""
    first, state, given = (trials[name].to_numpy() for name in ("choice1", "state", "common"))
    state = np.where(state > 0, state, np.where(given == 1, first, 3 - first))
    run, common = runs(trials, keys), given == 1
    if (unknown := given < 0).any():
        alike = (state == first)[unknown]
        common[unknown], more = transitions.common_transitions(alike, pd.factorize(run[unknown])[0])
        notes += more
    trials["state"], trials["common"] = state, common * 1
    swapped = crossed(trials)
    odd = swapped != (np.bincount(run, swapped) > np.bincount(run) / 2)[run]
    if odd.any():
        trial = ", ".join(f"{key} {trials[key].iloc[int(odd.argmax())]}" for key in keys)
        raise InputError(
            f"{source}: in the trial with {trial}, 'common' disagrees with choice1 and state, "
            "as this person's other trials pair them."
        )
    transitions.require_structure(source, common)
