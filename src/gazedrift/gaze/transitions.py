"""Where gaze goes next, as weights on [stage, one before last, last, next]."""

import numpy as np

from gazedrift.arrays import Booleans, Floats, Integers, owners
from gazedrift.data.trial_arrays import TrialArrays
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
    targets = np.where((stage == COMPARING)[:, None], ranks[owner], np.arange(options))
    available = np.zeros(unseen.shape, bool)
    np.put_along_axis(available, targets, trials.offered[owner], axis=1)
    available &= np.arange(options) != context[3][:, None]
    moved = available[index, looked_at(0)]  # a return after a long blank is no transition

    groups, table = int(group.max()) + 1, np.full(options, 1 / options)
    shapes = [(1, len(STAGES), 1, options + 1), (1, len(STAGES), options + 1, options + 1)]
    for shape in shapes + [(groups, *shapes[1][1:])] * (groups > 1):
        cell = np.ravel_multi_index(context, shape, mode="clip")
        coarser = np.broadcast_to(table, (*shape, options)).reshape(-1, options)
        rounds = 1 if trials.offered.all() else 40
        weights = _weights(cell[moved], looked_at(0)[moved], available[moved], coarser, rounds)
        table = weights.reshape(*shape, options)

    # With more than three options, the last two fixations do not tell which are still unseen.
    novelty = np.ones(options + 1)
    if options > 3:
        weights = table[context] * available
        new, old = (weights * unseen).sum(axis=1), (weights * ~unseen).sum(axis=1)
        known = (first_look[owner] < index[:, None]).sum(axis=1)
        went_new = unseen[index, gaze]
        for count in range(2, options):
            rows = known == count
            for _ in range(20):  # matches the odds of a new option, with half a case on each side
                chance = novelty[count] * new[rows] / (novelty[count] * new[rows] + old[rows])
                novelty[count] *= _odds(went_new[rows] * 1.0) / _odds(chance)
    return table, novelty


def _weights(
    cell: Integers, chosen: Integers, available: Booleans, coarser: Floats, rounds: int
) -> Floats:
    """Each cell's weights for choosing among whatever is available, by Luce's rule.

    Plain counts would favour options that are offered often. One round is exact when every
    trial offers the same.
    """
    options = coarser.shape[1]
    places = (cell[:, None] * options + np.arange(options)).ravel()
    counts = np.bincount(cell * options + chosen, minlength=coarser.size).reshape(coarser.shape)
    weights = coarser
    for _ in range(rounds):
        chances = available / (weights[cell] * available).sum(axis=1, keepdims=True)
        exposure = np.bincount(places, chances.ravel(), coarser.size).reshape(coarser.shape)
        weights = (counts + _BORROWED * coarser) / (exposure + _BORROWED)
        weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _odds(chances: Floats) -> float:
    return float((chances.sum() + 0.5) / ((1 - chances).sum() + 0.5))
