"""Finds options that are mixed up between the choices, the gaze and the values.

People choose what is better and what they look at. A coding looks wrong if the choices would agree
clearly better with the values, or with the gaze, were the options in another order.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.measures import Measures

_LEVEL = 0.002  # of a false alarm, for the study's test and again for all its people's together
_SUGGESTIVE = 2.0  # the z at which the second kind of evidence is heard, once the first is clear
_NO_MIRROR = 3.0  # the z by which another order must beat the mirrored one
_SLIGHT = 0.1  # less gain per trial, as from 47% to 53% chosen, is no reversal in any sample


class Reversal(NamedTuple):
    """Each of `value` and `gaze` is 1 if choices go against it, -1 if with it, and 0 if unclear."""

    value: int
    gaze: int
    people: list[str]  # empty for the whole study
    order: list[str]  # the options that fit in place of the first, second, ...; empty if reversed


class _Evidence(NamedTuple):
    """For another order of the options, as z. The last entry is that of all people together."""

    z: Floats
    large: Booleans


def reversals(m: Measures) -> list[Reversal]:
    offered = m.offered
    value = _ranks(m.values, offered)
    gaze = _ranks(m.dwell, offered)
    if m.ordered:
        gaze = (gaze + _centred(m.gaze[m.last, None] == np.arange(len(m.options)), offered)) / 2
    # One option may draw more gaze and fewer choices throughout, as a gamble beside a sure sum.
    # Among losses, a look makes an option seem worse, so gaze there says nothing on the coding.
    losses = (m.descending[:, 0] <= 0) & (m.worst < 0)
    gaze = np.where(losses[:, None], 0.0, _beyond_habit(gaze, m))

    # Mirrored among the options on offer, since set sizes may differ
    mirror = np.tile(np.arange(len(m.options)), (len(offered), 1))
    rows, columns = np.nonzero(offered)
    mirror[rows, columns] = columns[np.lexsort((-columns, rows))]
    for scores in (value, gaze) if len(m.options) > 2 else ():
        from scipy.optimize import linear_sum_assignment  # slow to import, and every fit gets here

        best = linear_sum_assignment(np.nan_to_num(m.is_chosen).T @ scores, maximize=True)[1]
        order = np.broadcast_to(best, mirror.shape)
        if _evidence(m, scores, order, mirror).z[-1] > _NO_MIRROR:
            # This order was picked by these same trials, so it must beat all that there are.
            orders = math.lgamma(len(m.options) + 1)
            found = _judge(m, value, gaze, order, [m.options[i] for i in best], orders)
            if found and not found[0].people:
                return found
    return _judge(m, value, gaze, mirror, [], 0.0)


def _judge(
    m: Measures, value: Floats, gaze: Floats, order: Integers, names: list[str], orders: float
) -> list[Reversal]:
    """`orders` is the log of the number of orders from which this one was picked."""
    by_value, by_gaze = _evidence(m, value, order), _evidence(m, gaze, order)
    # Someone who mostly takes the lower value, but less so the lower it is, only has a bias.
    lead = _beyond_habit(_centred(np.nan_to_num(m.values), m.offered), m)
    biased = _evidence(m, lead, order).z < -_SUGGESTIVE
    z = np.column_stack([np.where(biased, np.minimum(by_value.z, 0), by_value.z), by_gaze.z])
    tests = np.r_[np.full(len(m.people), len(m.people)), 1]
    clear = -ndtri_exp(np.log(_LEVEL / tests) - orders)[:, None]
    against = (z > clear) & np.column_stack([by_value.large, by_gaze.large])
    signs = [tuple(row) for row in (np.sign(z) * (np.abs(z) > _SUGGESTIVE)).astype(int).tolist()]

    some = np.flatnonzero(against[:-1].any(axis=1)).tolist()
    dissent = (z < -clear)[:-1, against[-1]].any()
    if against[-1].any() and not (dissent and some):
        return [Reversal(signs[-1][0], signs[-1][1], [], names)]
    return [
        Reversal(kind[0], kind[1], [str(m.people[i]) for i in some if signs[i] == kind], names)
        for kind in dict.fromkeys(signs[i] for i in some)
    ]


def _evidence(
    m: Measures, scores: Floats, order: Integers, rival: Integers | None = None
) -> _Evidence:
    """How much higher the chosen option would score in this order than as given, or in a rival."""
    before = scores if rival is None else np.take_along_axis(scores, rival, axis=1)
    gains = _centred(np.take_along_axis(scores, order, axis=1) - before, m.offered)
    gain = m.of(gains, m.choice).round(12)

    def summed(x: Floats) -> Floats:
        return np.r_[np.bincount(m.person, x, len(m.people)), x.sum()]

    # Scaled by its own size, z is at most the root of the number of trials, so few prove nothing.
    z = summed(gain) / np.sqrt(np.maximum(summed(gain**2), 1e-12))
    return _Evidence(z, summed(gain) > _SLIGHT * summed(1.0 * (gain != 0)))


def _ranks(x: Floats, offered: Booleans) -> Floats:
    """Among the options on offer, from -0.5 to 0.5."""
    ranks = pd.DataFrame(np.where(offered, x, np.inf)).rank(axis=1).to_numpy()
    return _centred(ranks / (offered.sum(axis=1, keepdims=True) - 1), offered)


def _centred(x: Floats | Booleans, offered: Booleans) -> Floats:
    mean = (x * offered).sum(axis=1, keepdims=True) / offered.sum(axis=1, keepdims=True)
    return np.where(offered, x - mean, 0.0)


def _beyond_habit(scores: Floats, m: Measures) -> Floats:
    """Less each person's mean for that option."""
    given = pd.DataFrame(np.where(m.offered, scores, np.nan))
    return (given - given.groupby(m.person).transform("mean")).fillna(0).to_numpy()
