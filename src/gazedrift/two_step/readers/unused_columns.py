"""Holds what the reader derived against the columns that it did not use.

The choices tell which of two readings is right, since a learner's follow from the trials before
them only in the true order and with the true states. Where they cannot tell, and the other column's
name or shape makes it a plausible rival, the user is asked.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.runs import numbered
from gazedrift.data.table import column_key
from gazedrift.errors import InputError
from gazedrift.two_step.readers import codes
from gazedrift.two_step.steps import BLOCK_NUMBER, Steps, in_order_of_play, runs

_COUNTER = re.compile(r"(trials?|block)[_.]?(nr?|no|num|number|index|idx|count(er)?|thisn)?")
_CLOCK = re.compile(r"time_?stamp|date|elapsed|onset|clock|start")
_STATE = re.compile(r"state|planet")
_ABOUT_A_STATE = re.compile(r"prev|last|lag|same|side|key|choice|resp")
_TRANSITION = re.compile(r"(is_?)?(common|uncommon|rare|trans(ition)?)(_?(type|trans(ition)?))?")
_TYPICAL = {"alpha": 0.5, "beta1": 2.5, "beta2": 2.5, "lam": 0.6, "p": 0.2, "w": 0.5}
_PROOF = 4  # standard errors


def require_row_order(source: str, steps: Steps, columns: Iterable[str]) -> None:
    """No column that counts or times the trials may contradict the order of the rows."""
    order = in_order_of_play(steps.trials, steps.keys)[0]
    run = runs(steps.trials, steps.keys)
    block = numbered(steps.trials.filter(["block"]).assign(run=run))
    for name in columns:
        values = _sortable(steps.trials[name])
        if values.nunique() < 2 or values.isna().mean() > 0.2:
            continue
        played = pd.DataFrame({"run": run, "block": block, "value": values}).iloc[order].dropna()
        key = column_key(name)
        if _COUNTER.fullmatch(key):
            contradicts = _falls(played, repeats=key.startswith("trial"))
        elif _could_order(key, played) and _falls(played, repeats=False):
            rank = values.groupby(run).rank(method="first", na_option="bottom")
            rival = steps.trials.assign(trial=rank, block=0, **{BLOCK_NUMBER: 0})
            contradicts = _lead_over(rival, steps) <= _PROOF
        else:
            continue
        if contradicts:
            header = name.removesuffix("_as_given")
            role = "block" if key.startswith("block") else "trial"
            raise InputError(
                f"{source}: column {header!r} contradicts the order of the rows, which would be "
                "taken as the order of play. Sort the rows, or if it numbers the "
                f"{role}s, give {codes.naming(role, header)}. If the rows are in order, give "
                f"{codes.ignoring(header)}."
            )


def require_states(source: str, steps: Steps, columns: Iterable[str]) -> None:
    """No column of states may contradict those that follow from `common` or from `choice2`."""
    trials, run = steps.trials, runs(steps.trials, steps.keys)
    for name, (known, second) in _binary(trials, columns).items():
        changes = np.count_nonzero(np.diff(second[in_order_of_play(trials, steps.keys)[0]]))
        state = trials["state"].to_numpy()[known]
        if changes < 0.15 * len(trials) or _pairs_with(second[known], state == 2, run[known]):
            continue
        key = column_key(name)
        named = bool(_STATE.search(key)) and not _ABOUT_A_STATE.search(key)
        rival = trials.assign(choice1=1 + (second == (trials["common"] == 1)))
        # Any measure of the second choice would help to predict it, but not the first one too.
        both, first = _lead_over(rival, steps), _lead_over(rival, steps, beta2=0)
        if max(both, first) <= _PROOF if named else both < -_PROOF and first < -2:
            raise InputError(
                f"{source}: column {name!r} seems to hold the state reached, but contradicts the "
                "one that follows from the choices and transitions. choice1 must say which symbol "
                "was chosen, and not on which side it stood. If it does, give "
                f"{codes.naming('state', name)}, or if that column is no state, "
                f"{codes.ignoring(name)}."
            )


def require_transitions(source: str, steps: Steps, columns: Iterable[str]) -> None:
    """No column of transitions may agree only in part with those that were worked out."""
    trials, run = steps.trials, runs(steps.trials, steps.keys)
    for name, (known, second) in _binary(trials, columns).items():
        words = {column_key(word) for word in trials[name].dropna().unique()}
        if "common" not in words and not _TRANSITION.fullmatch(column_key(name)):
            continue
        common, state = (trials[own].to_numpy()[known] for own in ("common", "state"))
        second = second[known]
        agreement = np.mean(second == common)
        if agreement in (0, 1) or common.all() or _pairs_with(second, state == 2, run[known]):
            continue
        # Without any relation, it is some other trial's transition, such as the previous one's.
        if abs(np.corrcoef(second, common)[0, 1]) > max(_PROOF / np.sqrt(len(common)), 0.2):
            raise InputError(
                f"{source}: column {name!r} seems to say which transitions were common, but "
                "contradicts how choice1 and state are usually paired. If it is right, give "
                f"{codes.naming('common', name)}, and otherwise {codes.ignoring(name)}."
            )


def _lead_over(rival: pd.DataFrame, steps: Steps, **changes: float) -> float:
    """How much better a typical learner fits the trials as read, in standard errors."""
    from gazedrift.two_step.history import History  # loads numba, which most files never need

    params = {name: np.asarray(value) for name, value in (_TYPICAL | changes).items()}
    ours, theirs = (
        History.of(each, 0.7).course(params).loglik
        for each in (steps, Steps(rival, steps.fixations))
    )
    lead = ours - theirs
    return float(lead.sum() / max(float(np.linalg.norm(lead)), 1e-9))


def _sortable(column: pd.Series) -> pd.Series:
    """Numbers, or times such as 2024-05-01 10:31:02, as floats; NaN for anything else."""
    if pd.api.types.is_numeric_dtype(column):
        return pd.Series(column.to_numpy(float, na_value=np.nan))
    texts = column.astype(str)
    times = texts.where(texts.str.match(r"\d{4}-\d\d-\d\d[ T]\d\d:|\d\d:\d\d:\d\d"))
    return times.rank(method="dense")  # such texts sort as their times do


def _could_order(key: str, played: pd.DataFrame) -> bool:
    """Counters and clocks never repeat, and leave none of the tiny gaps that measurements do."""
    gaps = played.sort_values("value").groupby("run")["value"].diff().dropna()
    if gaps.empty or (gaps == 0).mean() > 0.02:
        return False
    regular = len(gaps) >= 30 and gaps.quantile(0.1) > 0.35 * gaps.median()
    return bool(regular or (gaps == 1).all() or _CLOCK.search(key))


def _falls(played: pd.DataFrame, repeats: bool) -> bool:
    """Within a block, or from one to the next by more than a restart would explain."""
    blocks = played.groupby(["run", "block"], sort=False)["value"]
    steps, ranges = blocks.diff(), blocks.agg(["min", "max"])
    earlier = ranges["max"] < ranges["min"].groupby(level="run").shift()
    stalls = repeats and (steps == 0).any() and (steps > 0).any()
    return bool((steps < 0).any() or stalls or earlier.any())


def _binary(trials: pd.DataFrame, columns: Iterable[str]) -> dict[str, tuple[Booleans, Booleans]]:
    """The columns with two values, strays aside: which rows have one, and which the second."""
    found = {}
    for name in columns:
        which = pd.factorize(trials[name])[0]
        usual = np.argsort(-np.bincount(which[which >= 0]), kind="stable")[:2]
        if len(usual) == 2 and (known := np.isin(which, usual)).mean() > 0.9:
            found[name] = known, which == usual[1]
    return found


def _pairs_with(one: Booleans, other: Booleans, run: Integers) -> bool:
    """Whether they are the same or opposite throughout each run."""
    alike = np.bincount(run, one == other)
    return bool(((alike == 0) | (alike == np.bincount(run))).all())
