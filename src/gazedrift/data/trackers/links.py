"""Measures what ties recorded trials to their behaviour, if they are paired rightly.

Trials that end with the response last longer when it is slower, and people mostly choose what they
looked at last, or longest. Under a wrong pairing, all of these correlations are zero.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers

LENGTHS = ("length", "last_look", "last_option")  # ways to tell how long a trial was recorded
_SIGNIFICANT = 3  # standard errors
_USUAL_CHOICE_LINK = 0.4  # of two options, the last one looked at is chosen in 70% of trials
_WEAK_CHOICE_LINK, _WEAK_LENGTH_LINK = 0.08, 0.25  # as much may survive sorting within blocks
_MODEST_CHOICE_LINK = 0.3
_LIKELY, _BEYOND_DOUBT = 1e2, 1e4  # odds for no link, to say that it is absent


class Link(NamedTuple):
    """Sums for each person, so that people can be pooled."""

    covariance: Floats
    variance: Floats  # of that covariance, over all pairings
    greatest: Floats  # the covariance of a correlation of 1

    def pooled(self) -> "Link":
        return Link(*(each.sum(keepdims=True) for each in self))

    @property
    def r(self) -> Floats:
        return self.covariance / np.maximum(self.greatest, 1e-9)

    @property
    def z(self) -> Floats:
        return self.covariance / np.sqrt(np.maximum(self.variance, 1e-9))

    def reaches(self, least: float) -> Booleans:
        return (self.z > _SIGNIFICANT) & (self.r > least)

    def log_odds(self, usual: float | Floats) -> Floats:
        """For the `usual` correlation against none."""
        expected = usual * self.greatest
        return expected * (self.covariance - expected / 2) / np.maximum(self.variance, 1e-9)


class Evidence(NamedTuple):
    """All the links. Each method answers for each person, or if pooled for everyone."""

    lengths: list[Link]
    choices: list[Link]

    @classmethod
    def of(cls, trials: pd.DataFrame, looks: pd.DataFrame) -> "Evidence":
        return cls(_length_links(trials), _choice_links(trials, looks))

    def pooled(self) -> "Evidence":
        return Evidence(*([link.pooled() for link in links] for links in self))

    def strongest(self) -> Floats:
        return np.max([link.z for link in (*self.lengths, *self.choices)], axis=0)

    def linked(self) -> Booleans:
        return self.linked_by_length(_WEAK_LENGTH_LINK) | self.linked_by_choice()

    def linked_by_choice(self) -> Booleans:
        return np.any([link.reaches(_WEAK_CHOICE_LINK) for link in self.choices], axis=0)

    def linked_by_length(self, least: float = 0.5) -> Booleans:
        return np.any([link.reaches(least) for link in self.lengths], axis=0)

    def doubts_choices(self) -> Booleans:
        """Whether gaze probably does not predict the choices."""
        return self._lacks(self.choices[0], _USUAL_CHOICE_LINK, _LIKELY)

    def against_choices(self) -> Booleans:
        """Whether it clearly does not."""
        return self._lacks(self.choices[0], _MODEST_CHOICE_LINK, _BEYOND_DOUBT)

    def against_lengths(self, expected: Floats) -> Booleans:
        """Whether lengths clearly lack that correlation, and the choices do not make up for it."""
        absent = [self._lacks(link, 0.8 * expected, _BEYOND_DOUBT) for link in self.lengths]
        return np.all([*absent, self.choices[0].r < _USUAL_CHOICE_LINK / 2], axis=0)

    @staticmethod
    def _lacks(link: Link, usual: float | Floats, odds: float) -> Booleans:
        return link.log_odds(usual) < -np.log(odds * len(link.r))  # each person is another try


def _length_links(trials: pd.DataFrame) -> list[Link]:
    """Spearman's correlations of the response time with each of LENGTHS."""
    person = trials["person"].to_numpy()
    ranks = trials[["rt", *LENGTHS]].groupby(person).rank(pct=True)
    ranks = ranks.fillna(ranks.groupby(person).transform("mean")).fillna(0)
    return [_link(ranks[["rt"]].to_numpy(), ranks[[name]].to_numpy(), person) for name in LENGTHS]


def _choice_links(trials: pd.DataFrame, looks: pd.DataFrame) -> list[Link]:
    """Of the choice with the option looked at last, and longest, before the response.

    Looks are in order of time, and have their trial's position. Options are numbers from 0.
    """
    trial, option = looks["trial"].to_numpy(), looks["option"].to_numpy()
    person, choice = trials["person"].to_numpy(), trials["choice"].to_numpy()
    count = 1 + max(choice.max(initial=0), option.max(initial=0))
    until = np.fmin(looks["end"].to_numpy(), trials["rt"].to_numpy()[trial])
    time = np.maximum(until - np.maximum(looks["onset"].to_numpy(), 0), 0)
    dwell = np.bincount(trial * count + option, time, len(trials) * count).reshape(-1, count)
    last = pd.Series(option[time > 0]).groupby(trial[time > 0]).last()
    used = last.index.to_numpy()[choice[last.index] >= 0]
    one_hot, people = np.eye(count), person.max() + 1
    links = (
        _link(one_hot[choice[used]], one_hot[looked], person[used], people)
        for looked in (last[used].to_numpy(), dwell[used].argmax(axis=1))
    )
    # Codes that are the wrong way round tie gaze to the choice as well. `check` names those.
    return [each._replace(covariance=_upright(each.covariance)) for each in links]


def _upright(covariance: Floats) -> Floats:
    """One sign for everyone, so that people's noise still cancels."""
    return covariance if covariance.sum() >= 0 else -covariance


def _link(x: Floats, y: Floats, person: Integers, people: int = 0) -> Link:
    def summed(values: Floats) -> Floats:
        return np.bincount(person, values, people).astype(float)

    size = np.maximum(summed(np.ones(len(person))), 1)
    x, y = (v - (np.array([*map(summed, v.T)]) / size).T[person] for v in (x, y))
    greatest = np.sqrt(summed((x * x).sum(axis=1)) * summed((y * y).sum(axis=1)))
    freedom = np.maximum(size - 1, 1) * max(x.shape[1] - 1, 1)
    return Link(summed((x * y).sum(axis=1)), greatest**2 / freedom, greatest)
