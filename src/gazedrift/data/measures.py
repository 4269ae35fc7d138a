"""What the analyses measure in each trial and each fixation."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers, owners
from gazedrift.data.data import Data
from gazedrift.data.shares import has_sequence
from gazedrift.errors import InputError


class Widths(NamedTuple):
    """Of the bins. Simulations are binned by those of the data that they are compared with."""

    value: float
    time: float


class Measures:
    """Arrays by trial, [trial, option] or by fixation. "Left" is the first option.

    Missed deadlines are left out: they have no choice, and neither their time nor their last
    fixation was ended by one.
    """

    def __init__(self, data: Data) -> None:
        if not isinstance(data, Data) or len(data.trials) == 0:
            raise InputError("An analysis needs Data with trials. Get it from gazedrift.read(...).")
        self.trials, self.options, self.ordered = data.arrays, data.options, has_sequence(data)
        # People are numbered first, so that they keep their numbers in every simulation.
        person, self.people = pd.factorize(data.trials["subject"])
        self.missed = self.trials.choice < 0
        answered = np.flatnonzero(~self.missed)
        if len(answered) == 0:
            raise InputError("Every trial missed its deadline, so there is no choice to analyse.")
        if self.missed.any():
            self.trials = self.trials.take(answered)
        self.values, self.choice = self.trials.values, self.trials.choice
        self.rt, self.person = data.trials["rt"].to_numpy(float)[answered], person[answered]
        self.count = np.diff(self.trials.first)
        self.first, self.last = self.trials.first[:-1], self.trials.first[1:] - 1
        self.gaze, self.duration = self.trials.gaze, self.trials.duration
        self.owner, self.offered = owners(self.trials.first), self.trials.offered

    @cached_property
    def dwell(self) -> Floats:
        return self.trials.dwell()

    @cached_property
    def decision_time(self) -> Floats:
        return self.trials.decision_time

    def of(self, matrix: Floats, option: Integers) -> Floats:
        """One option's entry for each trial."""
        return matrix[np.arange(len(matrix)), option]

    def chance(self, option: int) -> Floats:
        """The share of looks or choices that falls to an option without any preference."""
        return self.offered[:, option] / self.size

    @cached_property
    def widths(self) -> Widths:
        values = self.values[self.offered]
        width = _round_number(float(np.ptp(np.quantile(values, [0.005, 0.995]))) / 10)
        whole = bool((values % 1 == 0).all())
        time = _round_number(float(np.median(self.decision_time)) / 6)
        return Widths(max(width, 1.0) if whole else width, time)

    @cached_property
    def size(self) -> Integers:
        return self.offered.sum(axis=1)

    @cached_property
    def descending(self) -> Floats:
        """Each trial's values from the best down, and then NaN."""
        return -np.sort(-self.values, axis=1)

    @cached_property
    def worst(self) -> Floats:
        return self.of(self.descending, self.size - 1)

    @cached_property
    def total(self) -> Floats:
        return np.nansum(self.values, axis=1)

    @cached_property
    def relative(self) -> Floats:
        """Each option's value minus the mean of the others'."""
        return self.values - (self.total[:, None] - self.values) / (self.size[:, None] - 1)

    @cached_property
    def ease(self) -> Floats:
        """The best value minus the mean of the others', which the paper calls difficulty."""
        return np.nanmax(self.relative, axis=1)

    @cached_property
    def left_chosen(self) -> Floats:
        """NaN where the first option was not offered."""
        return self.is_chosen[:, 0]

    @cached_property
    def left_beyond_values(self) -> Floats:
        """`left_chosen` minus its mean in other trials with like differences in value."""
        others = self.values[:, 1:]
        leads = (self.values[:, 0] - each(others, axis=1) for each in (np.nanmax, np.nanmin))
        cells = [nearest_bin(np.nan_to_num(lead), self.widths.value) for lead in leads]
        alike = pd.Series(self.left_chosen).groupby([*cells, self.size])
        # Counting the trial itself would shrink a small study's curves, and not its simulations'.
        rest = alike.transform("count") - 1
        expected = (alike.transform("sum") - self.left_chosen) / rest.where(rest > 0)
        return self.left_chosen - expected.to_numpy()

    @cached_property
    def time_advantage(self) -> Floats:
        """Each option's gaze time minus the sum of the others'."""
        return 2 * self.dwell - self.decision_time[:, None]

    @cached_property
    def is_chosen(self) -> Floats:
        """As [trial, option], with NaN where it was not offered."""
        chosen = self.choice[:, None] == np.arange(len(self.options))
        return np.where(self.offered, chosen, np.nan)

    @cached_property
    def advantage_before_last(self) -> Floats:
        """The chosen option's time advantage when the last fixation began; NaN with only one."""
        last = np.where(self.gaze[self.last] == self.choice, 1, -1) * self.duration[self.last]
        return np.where(self.count > 1, self.of(self.time_advantage, self.choice) - last, np.nan)

    @cached_property
    def first_chosen(self) -> Floats:
        return (self.gaze[self.first] == self.choice) * 1.0

    @cached_property
    def number(self) -> Integers:
        """Each fixation's place in its trial, from 1."""
        return np.arange(len(self.owner)) - self.first[self.owner] + 1

    @cached_property
    def number_from_end(self) -> Integers:
        """0 for the last fixation, -1 for the one before."""
        return self.number - self.count[self.owner]

    @cached_property
    def rank_shares(self) -> Floats:
        """As [best, middle or worst, fixation]: how far each look is at an option of that rank.

        Tied options share their ranks. Middle ranks are averaged, so chance is the same for all.
        """
        value = self.values[self.owner, self.gaze]
        best, worst = (
            (value == end[self.owner]) / (self.values == end[:, None]).sum(axis=1)[self.owner]
            for end in (self.descending[:, 0], self.worst)
        )
        between = np.where(self.size > 2, self.size - 2, np.nan)[self.owner]
        return np.array([best, (1 - best - worst) / between, worst])

    @cached_property
    def kinds(self) -> dict[str, Booleans]:
        """Which fixations are first, second, middle and last. A last one is of no other kind."""
        last = self.number_from_end == 0
        earlier = {"first": self.number == 1, "second": self.number == 2, "middle": self.number > 2}
        return {kind: which & ~last for kind, which in earlier.items()} | {"last": last}

    def by_person(self, y: Floats | Booleans, person: Integers | None = None) -> Floats:
        """Each person's mean, or NaN if they have no observation."""
        grouped = pd.Series(y * 1.0).groupby(self.person if person is None else person)
        return grouped.mean().reindex(range(len(self.people))).to_numpy()


def nearest_bin(x: Floats | Integers, width: float) -> Integers:
    """Halves go away from zero, so that bins mirror one another."""
    return (np.sign(x) * np.floor(np.abs(x) / width + 0.5 + 1e-9)).astype(np.int64)


def bin_centre(number: Integers, width: float) -> Floats:
    return np.round(number * width, 12)


def _round_number(size: float) -> float:
    """The nearest of 1, 2 or 5 times a power of ten."""
    if not size > 0:
        return 1.0
    power = 10.0 ** math.floor(math.log10(size))
    return min((step * power for step in (1, 2, 5, 10)), key=lambda x: abs(math.log(x / size)))
