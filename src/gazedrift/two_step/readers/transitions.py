"""Works out which transitions were common, since labs counterbalance that over people."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtr

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.runs import first_rows
from gazedrift.errors import InputError, counted, listed
from gazedrift.two_step.readers import codes
from gazedrift.two_step.steps import runs

_USUAL = 0.7  # the chance of a common transition
_EVIDENCE = np.log(_USUAL / (1 - _USUAL))  # in one transition, as a log likelihood ratio
_DECISIVE = 5  # more transitions of one kind than of the other
_SURE = np.log(20)  # odds
_COUNTERBALANCED = np.log(50)  # the odds that show it


def complete(source: str, trials: pd.DataFrame, keys: list[str]) -> list[str]:
    """Fill in `state` or `common`, and the `reason` of trials that fit neither. Returns notes."""
    first, state, given = (trials[name].to_numpy() for name in ("choice1", "state", "common"))
    state = np.where(state > 0, state, np.where(given == 1, first, 3 - first))
    run, alike, told = runs(trials, keys), state == first, given >= 0
    crossed = 2 * np.bincount(run, told & (alike != (given == 1))) > np.bincount(run, told)
    unclear, untold = np.zeros(len(crossed), bool), np.bincount(run, told) == 0
    excess = np.bincount(run, 2 * alike - 1)
    person = pd.factorize(trials["subject"])[0]
    crossed[untold], unclear[untold] = _crossed(excess[untold], person[first_rows(run)][untold])
    common = alike != crossed[run]
    odd = told & (common != (given == 1))
    if (many := codes.too_many(odd, person)).any():
        trial = ", ".join(f"{key} {trials[key].iloc[int(many.argmax())]}" for key in keys)
        raise InputError(
            f"{source}: in the trial with {trial}, as in many of this person's, 'common' "
            "disagrees with choice1 and state. choice1 must say which symbol was chosen, and not "
            "on which side it stood."
        )
    _require_structure(source, common, trials["subject"])
    trials["state"], trials["common"] = state, common * 1
    trials["reason"] = codes.first_reason(
        {
            "a transition that contradicts its state": odd,
            "too few others to tell the common state": unclear[run],
        }
    )
    if not (count := int((crossed & untold & ~unclear).sum())):
        return []
    return [
        f"First choice 1 commonly leads to state 2 in {counted(count, 'run')} "
        f"of {untold.sum()}, and is taken so."
    ]


def _crossed(excess: np.ndarray, person: Integers) -> tuple[Booleans, Booleans]:
    """In which runs first choice 1 commonly leads to state 2, and in which that is unknown.

    `excess` is how much more often a run's state had the number of its first choice than not.
    All runs are taken to be alike, unless some go against the rest further than chance would take
    any. The prior odds then come from the decisive runs: the person's own, or else all.
    """
    contrary = _EVIDENCE * (excess if excess.sum() < 0 else -excess)
    if np.maximum(contrary - np.log(max(len(excess), 1)), 0).sum() < _COUNTERBALANCED:
        return np.full(len(excess), excess.sum() <= -_DECISIVE), np.zeros(len(excess), bool)
    straight, crossed = excess >= _DECISIVE, excess <= -_DECISIVE
    vote = straight * 1 - crossed
    own = np.sign(np.bincount(person, vote)[person] - vote)
    prior = np.where(own != 0, own * _SURE, np.log((straight.sum() + 0.5) / (crossed.sum() + 0.5)))
    odds = prior + _EVIDENCE * excess
    return odds < 0, np.abs(odds) < _SURE / 2


def too_rare(common: ArrayLike, count: ArrayLike) -> Floats:
    """The chance of so few common transitions among `count`."""
    return np.asarray(bdtr(np.asarray(common, int), np.asarray(count, int), _USUAL))


def _require_structure(source: str, common: Booleans, subject: pd.Series) -> None:
    own = pd.Series(common).groupby(subject.to_numpy()).agg(["sum", "size"])
    if (reversed := bdtr(own["sum"], own["size"], 0.5) < 1e-3).any():
        raise InputError(
            f"{source}: most transitions of subject {listed(own.index[reversed])} are marked as "
            "rare. 'common' must be 1 for the usual one. Without that column, it is worked out."
        )
    advice = "choice1 must say which symbol was chosen, and not on which side it stood."
    if common.mean() < 0.58 and too_rare(common.sum(), len(common)) < 1e-4:
        raise InputError(
            f"{source}: only {common.mean():.0%} of the transitions are common ones. {advice}"
        )
    share = own["sum"] / own["size"]
    chance = bdtr(own["sum"], own["size"], min(float(share.quantile(0.75)), _USUAL))
    if (even := (share < 0.58) & (chance < 1e-5 / len(own))).any():
        raise InputError(
            f"{source}: the first choices of subject {listed(own.index[even])} lead to both states "
            f"about equally often, unlike the others'. {advice}"
        )
