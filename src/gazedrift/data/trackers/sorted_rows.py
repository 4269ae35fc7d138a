"""Notices behaviour whose trials would have run in an order that looks sorted, and not random."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import texts
from gazedrift.data.trackers.links import Evidence

_OF_THE_ORDER = "subject|trial|block|run|round|session"
_BLOCKS = 8  # a condition with no more levels may well run in their order
_LEVELS = 4  # the same for an option's value
_ONE_WAY = 0.85  # of a column's changes; the others begin a block that is sorted by itself
_SEVERAL = 10  # trials with each choice


def sorted_people(trials: pd.DataFrame, behaviour: Table, evidence: Evidence) -> Booleans:
    """Whose trials would have run in the order of their responses, or of some value or name.

    An order is the design's if most people have it whose gaze does fit their behaviour.
    """
    person, linked = trials["person"].to_numpy(), evidence.linked()
    study_is_linked = evidence.pooled().linked()[0]

    def count(rows: Booleans) -> Integers:
        return np.bincount(person, rows)

    found = np.zeros(len(linked), bool)
    for values, changes in _sort_keys(trials, behaviour):
        step = pd.Series(values).groupby(person).diff().to_numpy()
        up, down = count(step > 0), count(step < 0)
        one_way = (up + down >= changes) & (np.maximum(up, down) >= _ONE_WAY * (up + down))
        if not (study_is_linked and one_way[linked].sum() >= linked.sum() / 2):
            found |= one_way
    return found


def _sort_keys(trials: pd.DataFrame, behaviour: Table) -> Iterator[tuple[Floats, int]]:
    """What the rows may be sorted by, and how often it must change to show that."""
    person, choice = trials["person"].to_numpy(), trials["choice"]
    common = choice.groupby([person, choice]).transform("size") >= _SEVERAL
    yield choice.where(common & (choice >= 0)).to_numpy(float), 1
    yield trials["rt"].to_numpy(), _BLOCKS
    of_options: dict[str, list[Floats]] = {}
    for name in map(str, behaviour.cells):
        numbers, is_text = behaviour.parse(name)
        if is_text.any():
            numbers = pd.factorize(texts(behaviour, name), sort=True)[0].astype(float)
        numbers = numbers[trials.index]
        if (stem := re.sub("left|right|(?<=_)[lrab12]$|(?<=[a-z])[12]$", "", name)) != name:
            of_options.setdefault(stem, []).append(numbers)
        elif not re.search(_OF_THE_ORDER, name):
            distinct = pd.Series(numbers).groupby(person).nunique().sum()
            if distinct < 0.9 * len(person):  # or else it may be a clock
                yield numbers, _BLOCKS
    for first, *others in of_options.values():
        for other in others:
            for key in (first, other, first + other, first - other, np.abs(first - other)):
                yield key, _LEVELS
