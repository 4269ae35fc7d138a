"""Holds what the reader derived against the columns that it did not use.

The choices tell which of two readings is right, since a learner's follow from the trials before
them only in the true order and with the true states. Where they cannot tell, and the other column's
name or shape makes it a plausible rival, the user is asked.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import bdtr

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.runs import numbered
from gazedrift.data.table import column_key
from gazedrift.errors import InputError
from gazedrift.two_step.readers import codes
from gazedrift.two_step.steps import BLOCK_NUMBER, Steps, in_order_of_play, runs

_COUNTER = re.compile(r"(trials?|block)[_.]?(nr?|no|num|number|index|idx|count(er)?|thisn)?")
_ORDER = re.compile(r"trial|round|order|count|index|time|date|elapsed|onset|clock|start|^[int]$")
_STATE = re.compile(
    r"(_|\d|s|stage|step|level|second|2nd|final|next|end|reached|visited|id|nr?|num(ber)?|state|planet)+"
)
_TRANSITION = re.compile(r"(is_?)?(common|uncommon|rare|trans(ition)?)(_?(type|trans(ition)?))?")
_TYPICAL = {"alpha": 0.5, "beta1": 2.5, "beta2": 2.5, "lam": 0.6, "p": 0.2, "w": 0.5}
_PROOF, _SIGN = 4, 2  # standard errors
_TINY_GAP = 0.35  # of the median gap
_CHANCE_OF_TINY = 1 - 0.5**_TINY_GAP  # among measurements, whose gaps are exponential


def require_row_order(source: str, steps: Steps, columns: Iterable[str]) -> None:
    """No column that counts or times the trials may contradict the order of the rows."""
    order = in_order_of_play(steps.trials, steps.keys)[0]
    run = runs(steps.trials, steps.keys)
    block = numbered(steps.trials.filter(["block"]).assign(run=run))
    for name in columns:
        values = _sortable(steps.trials[name], run)
        if values.nunique() < 2 or values.isna().mean() > 0.2:
            continue
        played = pd.DataFrame({"run": run, "block": block, "value": values}).iloc[order].dropna()
        key = column_key(name)
        if _COUNTER.fullmatch(key):
            contradicts = _falls(played, repeats=key.startswith("trial"))
        elif _falls(played, repeats=False) and _could_order(played):
            rank = values.groupby(run).rank(method="first", na_option="bottom")
            rival = steps.trials.assign(trial=rank, block=0, **{BLOCK_NUMBER: 0})
            lead = _lead_over(rival, steps)
            # A column may also be a shuffled list of stimuli, or a clock that restarts.
            keeps_neighbours = (rank.iloc[order].diff().abs() == 1).mean() > 0.5
            scattered = (played["value"].diff() < 0).mean() > 0.25
            plausible = keeps_neighbours or (scattered and _ORDER.search(key))
            contradicts = lead <= _PROOF if plausible else lead < 1 - _PROOF
        else:
            continue
        if contradicts:
            header = name.removesuffix("_as_given")
            role = "block" if key.startswith("block") else "trial"
            raise InputError(
                f"{source}: column {header!r} contradicts the order of the rows, which would be "
                "taken as the order of play. Sort the rows, or if it numbers the "
                f"{role}s, give {codes.naming(role, header)}, with a 'session' or 'block' where it "
                f"restarts. If the rows are in order, give {codes.ignoring(header)}."
            )


def require_states(source: str, steps: Steps, columns: Iterable[str]) -> None:
    """No column of states may contradict those that follow from `common`."""
    trials, run = steps.trials, runs(steps.trials, steps.keys)
    order = in_order_of_play(trials, steps.keys)[0]
    first, state, common = (trials[own].to_numpy() for own in ("choice1", "state", "common"))

    def switches(values: np.ndarray) -> int:
        return int(np.count_nonzero(np.diff(values[order])))

    for name, (known, second) in _binary(trials, columns).items():
        if switches(second) < 0.15 * len(trials) or any(
            _pairs_with(second[known], own[known], run[known]) for own in (state == 2, common == 1)
        ):
            continue
        key, implied = column_key(name), 1 + (second == (common == 1))
        named = bool(_STATE.fullmatch(key) and re.search("state|planet", key))
        if not named and switches(implied) >= switches(first):
            continue  # people repeat symbols more often than sides
        rival = trials.assign(choice1=implied)
        # Any measure of one choice would help to predict it, but not the other one too.
        both, *stages = (
            _lead_over(rival, steps, **off) for off in ({}, {"beta2": 0}, {"beta1": 0})
        )
        if max(both, stages[0]) <= _PROOF if named else both < -_PROOF and max(stages) < -_SIGN:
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


def _sortable(column: pd.Series, run: Integers) -> pd.Series:
    """Numbers, or times such as 2024-05-01 10:31:02, as floats; NaN for anything else."""
    if pd.api.types.is_numeric_dtype(column):
        return pd.Series(column.to_numpy(float, na_value=np.nan))
    texts = column.astype(str)
    times = texts.where(texts.str.match(r"\d{4}-\d\d-\d\d[ T]\d\d:|\d\d:\d\d:\d\d"))
    overnight = times.str.startswith("23:").groupby(run).transform("any")
    times = times.mask(overnight & times.str.startswith("0"), "next day " + times)
    return times.rank(method="dense")  # such texts sort as their times do


def _could_order(played: pd.DataFrame) -> bool:
    """Counters and clocks never repeat, and leave none of the tiny gaps that measurements do."""
    gaps = played.sort_values("value").groupby("run")["value"].diff().dropna()
    if gaps.empty or (gaps == 0).mean() > 0.02:
        return False
    chance = bdtr(int((gaps < _TINY_GAP * gaps.median()).sum()), len(gaps), _CHANCE_OF_TINY)
    return bool(chance < 1e-4 or (gaps == 1).all())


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
