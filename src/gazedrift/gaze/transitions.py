"""Where gaze goes next, as weights on [stage, one before last, last, next]."""

import numpy as np

from gazedrift.arrays import Floats, Integers, owners
from gazedrift.data.data import TrialArrays
from gazedrift.kernels.gaze_tables import COMPARING, FIRST, SEARCHING, STAGES

_BORROWED = 2.0  # how many observations each cell takes from the next coarser one


def value_ranks(trials: TrialArrays) -> Integers:
    """0 for the best option. Ties fall in an arbitrary order that favours no position."""
    arbitrary = np.random.default_rng(0).random(trials.values.shape)
    return np.argsort(np.lexsort((arbitrary, -trials.values)), axis=1)


def without_memory(first: Floats, order: str) -> Floats:
    """After a first look with these weights, "random" or "alternating" ones. [group, option]."""
    groups, options = first.shape
    table = np.ones((groups, len(STAGES), options + 1, options + 1, options))
    if order == "alternating":
        # The next option on offer outweighs all that come after it.
        ahead = (np.arange(options) - np.arange(options + 1)[:, None] - 1) % options
        table[:] = np.maximum(1e-20**ahead, 1e-300)
    table[:, FIRST] = np.maximum(first, 1e-300)[:, None, None]
    return table


def estimated(trials: TrialArrays, group: Integers, ranks: Integers) -> tuple[Floats, Floats]:
    """The 2011 paper's tables for each group, and the extra weight of unseen options.

    The first three fixations go by position, as do later ones while an option is unseen. After
    that they go by the value ranks of the last two.
    """
    options, owner, gaze = trials.values.shape[1], owners(trials.first), trials.gaze
    index = np.arange(len(owner))
    number = index - trials.first[owner]
    first_look = np.full(trials.values.shape, len(owner))
    np.minimum.at(first_look, (owner, gaze), index)
    unseen = trials.offered[owner] & (first_look[owner] >= index[:, None])
    stage = np.where(number < SEARCHING, number, np.where(unseen.any(axis=1), SEARCHING, COMPARING))

    def looked_at(back: int) -> Integers:
        option = np.roll(gaze, back)
        named = np.where(stage == COMPARING, ranks[owner, option], option)
        return np.where(number >= back, named, options)

    context = (group[owner], stage, looked_at(2), looked_at(1))
    counts = np.zeros((group.max() + 1, len(STAGES), options + 1, options + 1, options))
    np.add.at(counts, (*context, looked_at(0)), 1)
    table = np.full(options, 1 / options)
    for axes in ((0, 2), (0,), ())[: 2 + (len(counts) > 1)]:
        finer = counts.sum(axis=axes, keepdims=True) + _BORROWED * table
        table = finer / finer.sum(axis=-1, keepdims=True)

    # With more than three options, the last two fixations do not tell which are still unseen.
    novelty = np.ones(options + 1)
    if options > 3:
        weights = (
            table[context] * trials.offered[owner] * (np.arange(options) != context[3][:, None])
        )
        new, old = (weights * unseen).sum(axis=1), (weights * ~unseen).sum(axis=1)
        known = (first_look[owner] < index[:, None]).sum(axis=1)
        went_new = unseen[index, gaze]
        for count in range(2, options):
            rows = known == count
            for _ in range(20):  # matches the odds of a new option, with half a case on each side
                chance = novelty[count] * new[rows] / (novelty[count] * new[rows] + old[rows])
                novelty[count] *= _odds(went_new[rows] * 1.0) / _odds(chance)
    return table, novelty


def _odds(chances: Floats) -> float:
    return float((chances.sum() + 0.5) / ((1 - chances).sum() + 0.5))
