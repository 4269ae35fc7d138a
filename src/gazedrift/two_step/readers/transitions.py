"""Works out which transitions were common, since labs counterbalance that over people."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.runs import first_rows
from gazedrift.errors import InputError, counted, listed
from gazedrift.two_step.readers import codes
from gazedrift.two_step.steps import runs

_USUAL = 0.7  # the chance of a common transition
_EVIDENCE = np.log(_USUAL / (1 - _USUAL))  # in one transition, as a log likelihood ratio
_DECISIVE = 5  # more transitions of one kind than of the other
_SURE = np.log(20)  # odds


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
    reasons = ["a transition that contradicts its state", "too few others to tell the common state"]
    trials["state"], trials["common"] = state, common * 1
    trials["reason"] = np.select([odd, unclear[run]], reasons, "")
    if not (count := int((crossed & untold & ~unclear).sum())):
        return []
    return [
        f"First choice 1 commonly leads to state 2 in {counted(count, 'run')} "
        f"of {untold.sum()}, and is taken so."
    ]


def _crossed(excess: np.ndarray, person: Integers) -> tuple[Booleans, Booleans]:
    """In which runs first choice 1 commonly leads to state 2, and in which that is unknown.

    `excess` is how much more often a run's state had the number of its first choice than not.
    The prior odds come from the decisive runs: the person's own if there are any, or else all.
    """
    votes = excess >= _DECISIVE, excess <= -_DECISIVE
    straight, crossed = (int(each.sum()) for each in votes)
    if not straight and not crossed:
        return np.full(len(excess), excess.sum() <= -_DECISIVE), np.zeros(len(excess), bool)
    own_straight, own_crossed = (np.bincount(person, each)[person] - each for each in votes)
    counterbalanced = straight > 0 and crossed > 0
    prior = np.log((straight + 0.5) / (crossed + 0.5))
    if counterbalanced:
        own = np.sign(own_straight - own_crossed)
        prior = np.where(own != 0, own * _SURE, prior)
    odds = prior + _EVIDENCE * excess
    return odds < 0, counterbalanced & (np.abs(odds) < _SURE / 2)


def _require_structure(source: str, common: Booleans, subject: pd.Series) -> None:
    own = pd.Series(common).groupby(subject.to_numpy()).agg(["sum", "size"])
    if (reversed := bdtr(own["sum"], own["size"], 0.5) < 1e-3).any():
        raise InputError(
            f"{source}: most transitions of subject {listed(own.index[reversed])} are marked as "
            "rare. 'common' must be 1 for the usual one. Without that column, it is worked out."
        )
    advice = "choice1 must say which symbol was chosen, and not on which side it stood."
    if common.mean() < 0.58 and bdtr(int(common.sum()), len(common), _USUAL) < 1e-4:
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
