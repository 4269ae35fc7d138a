"""Notices behaviour that is paired with the wrong trials, by the lengths of the recorded ones.

A trial may end with its response, at any time after it, or early where gaze was lost, so a
response time that does not fit proves nothing. It takes another order that fits far better.
"""

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers

_GAIN = 5  # how many times better the other order must fit, at the least
_ODDS = 1e8  # against an accidental fit, which matters where trials are few
_MOST = 0.8  # the share of trials that must fit; breaks and lost gaze spoil the others
_OFTEN = 0.15  # a share of trials
_SEVERAL = 3  # distinct response times, since one may be a code for no response
_RELATED = 0.35  # a correlation of ranks
_RESOLUTION = 2  # ms


def misordered(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials of a person whose pairing is wrong, or everyone's, or none."""
    if trials.empty:
        return trials
    person = pd.factorize(trials["person"])[0]
    rt, length, until_next = trials[["rt", "length", "until_next"]].to_numpy(float).T

    def matched(times: Floats) -> Floats:
        """Each person's shortest time for their quickest response, and so on."""
        return times[np.lexsort((times, person))][np.argsort(np.lexsort((rt, person)))]

    # Unrelated lengths that are spread as the response times are gain about √n from matching.
    by_chance = np.sqrt(np.bincount(person))
    spare = pd.DataFrame({"given": length - rt, "matched": matched(length) - rt})
    if (wrong := _gain(spare, person) > _GAIN + 4 * by_chance).any():
        return trials[person == wrong.argmax()]

    gain = _gain(spare, np.zeros_like(person))[0]
    if gain > _GAIN + (1 + 3 / len(by_chance)) * by_chance.max():  # people's luck averages out
        return trials

    # Less will do where responses come after their trials have ended.
    astray = gain > _GAIN and min((length < rt).mean(), (length > rt).mean()) > _OFTEN
    too_late = len(set(rt[rt > until_next])) >= _SEVERAL and (rt <= matched(until_next)).all()
    return trials if (astray or too_late) and _unrelated(trials, person) else trials[:0]


def _gain(spare: pd.DataFrame, group: Integers) -> Floats:
    """How many times steadier matching makes each group's time to spare, less what luck may do."""
    deviations = (spare - spare.groupby(group).transform("median")).abs().groupby(group)
    misfits = (deviations.quantile(share).to_numpy().T for share in (0.5, _MOST))
    gains = [given / np.maximum(matched, _RESOLUTION) for given, matched in misfits]
    return np.asarray(np.min(gains, axis=0) / _ODDS ** (1 / (_MOST * np.bincount(group))))


def _unrelated(trials: pd.DataFrame, person: Integers) -> bool:
    """Whether a person's longer trials hardly have the later responses."""
    ranks = trials[["rt", "length"]].groupby(person).rank()
    rt, length = (ranks - ranks.groupby(person).transform("mean")).to_numpy().T
    return bool(rt @ length < _RELATED * (rt @ rt))
