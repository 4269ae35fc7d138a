"""Signs that data were misread, or cannot answer the question, in plain words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import owners
from gazedrift.checking.reversals import Reversal, reversals
from gazedrift.data.data import Data
from gazedrift.data.measures import Measures
from gazedrift.data.shares import has_sequence
from gazedrift.data.value_cautions import about_ignored, about_zero
from gazedrift.errors import counted, listed

_FEWEST_TIMED = 5  # trials by which to judge a person's times
_FEWEST_TESTED = 30  # with fewer, a fair chooser often fails the test against chance
_USUAL_MS = {"response time": (200, 60_000), "fixation": (50, 10_000)}  # for a person's median
_NO_LEAD = 0.04  # over chance, on average, up to which the whole study is at chance
_MANY_LOST, _LITTLE_TRACKED = 0.25, 0.3

_CHOICE = "Check choice_codes against the task's script."
# By whether choices go against value and against gaze: the kind, what looks so, why, and advice
_REVERSALS = {
    (1, 1): ("choice", "The coding of choice looks", "the worse and the unseen option", _CHOICE),
    (-1, 1): (
        "gaze", "The coding of gaze looks", "the better option, but the unseen one",
        "Check gaze_codes against the tracker's regions.",
    ),
    (1, -1): (
        "values", "The value columns, or else both choice and gaze, look",
        "the option that they look at, but the worse one",
        "Check which column is which option's, and both codings. If less is better, as for a "
        "cost or a rank, turn the values round in the mapping. If they are only part of what an "
        "option is worth, fit a value rule.",
    ),
    (1, 0): (
        "choice or values", "The coding of choice, or the value columns, look", "the worse option",
        f"{_CHOICE} Check too that higher values are better.",
    ),
    (0, 1): (
        "choice or gaze", "The coding of choice or of gaze looks", "the unseen option",
        "Check choice_codes and gaze_codes.",
    ),
}  # fmt: skip


class Sign(NamedTuple):
    kind: str
    message: str
    people: Sequence[str] = ()  # empty if it concerns the whole study

    @property
    def grave(self) -> bool:
        """Whether no estimate from such data can be taken at its face value."""
        return self.kind.startswith("reversed") or (
            self.kind in ("units", "chance") and not self.people
        )


def signs(data: Data, people: pd.DataFrame) -> list[Sign]:
    """`people` is the table of `screening.people`."""
    answered = data.trials["choice"].notna().any()
    mixed_up = [
        _worded(each, data.options) for each in (reversals(Measures(data)) if answered else [])
    ]
    # Whoever is coded the wrong way round seems not to beat chance, which would only mislead.
    explained = [
        name
        for sign in mixed_up
        if sign.kind != "reversed gaze"
        for name in sign.people or people.index
    ]
    at_chance = list(_at_chance(people.drop(explained)))
    if at_chance and len(at_chance[0].people) > max(len(people) / 2, 3):
        message = (
            "The values do not predict most people's choices. Are they what makes an option "
            "better? If they are angles or codes, say, compute the values in the mapping. If "
            "less is better in some conditions, turn those values round."
        )
        lead = (people["best_chosen"] - people["chance"]).mean()
        whose = at_chance[0].people if abs(lead) > _NO_LEAD else ()
        mixed_up, at_chance = [Sign("chance", message, whose), *mixed_up], []
    return [
        *mixed_up,
        *_units(data, people),
        *_values(data),
        *at_chance,
        *_lost_tracking(people),
    ]


def _worded(found: Reversal, options: list[str]) -> Sign:
    kind, what, chosen, advice = _REVERSALS[found.value, found.gaze]
    if found.order:
        pairs = (f"{a} with {b}" for a, b in zip(options, found.order, strict=True) if a != b)
        message = (
            f"{what} out of order: choices go with another option's "
            f"{'value' if found.value > 0 else 'gaze'}, {listed(pairs)}."
        )
    elif found.people:
        message = (
            f"{what} reversed for {_some(found.people)}, who mostly choose {chosen}. Were keys or "
            "sides counterbalanced?"
        )
    else:
        message = f"{what} reversed: people mostly choose {chosen}."
    return Sign(f"reversed {kind}", f"{message} {advice}", found.people)


def _units(data: Data, people: pd.DataFrame) -> Iterator[Sign]:
    medians = {"response time": people["median_rt"]}
    if has_sequence(data):
        person = data.trials["subject"].astype(str).to_numpy()[owners(data.arrays.first)]
        medians["fixation"] = pd.Series(data.arrays.duration).groupby(person).median()
    judged = people.index[people["trials"] >= _FEWEST_TIMED]
    for what, median in medians.items():
        (low, high), median = _USUAL_MS[what], median.reindex(judged)
        for odd, length, unit in (
            (median[median < low], "short", "seconds, samples or frames"),
            (median[median > high], "long", "microseconds, or from the start of the recording"),
        ):
            if len(odd):
                names = list(odd.index) if len(odd) < len(judged) else []
                yield Sign(
                    "units",
                    f"The median {what}{f' of {_some(names)}' if names else ''} is "
                    f"{odd.median():,.10g} ms, which is very {length}. Is it counted in {unit}? "
                    "Give time_unit, or convert the column in the mapping.",
                    names,
                )


def _values(data: Data) -> Iterator[Sign]:
    trials = data.arrays
    values, size = trials.values[trials.offered], trials.offered.sum(axis=1)
    tiny = 1e-9 * np.abs(values).max()
    yield from (Sign("value scale", text) for text in about_zero(data))
    if (np.nanmax(trials.values, axis=1) - np.nanmin(trials.values, axis=1) <= tiny).all():
        yield Sign(
            "undetermined",
            "The options' values are equal in every trial, so these data cannot determine d and "
            "theta. Check that each option has its own value column.",
        )
    elif len(size) >= _FEWEST_TIMED and np.ptp(np.nansum(trials.values, axis=1) / size) <= tiny:
        yield Sign(
            "undetermined",
            "The values have the same sum in every trial, so these data can hardly tell "
            "multiplicative from additive gaze. Fit theta or bonus, not both, and no reference.",
        )
    if len(size) >= _FEWEST_TESTED:
        yield from (Sign("unused option", text) for text in about_ignored(data))


def _at_chance(people: pd.DataFrame) -> Iterator[Sign]:
    if names := list(people.index[(people["tested"] >= _FEWEST_TESTED) & (people["p"] > 0.05)]):
        yield Sign(
            "chance",
            f"The best option is not chosen clearly above chance (p > 0.05) by {_some(names)}. "
            "Check that their values are their own. above_chance=0.05 (--above-chance) "
            "excludes such people.",
            names,
        )


def _lost_tracking(people: pd.DataFrame) -> Iterator[Sign]:
    people = people[people["trials"] + people["excluded"] >= _FEWEST_TIMED]
    lost = (people["lost"] > _MANY_LOST) & (people["excluded"] > 2)
    least = max(_LITTLE_TRACKED, people["tracked"].median() / 2)
    for odd, what, rule in (
        (lost, f"Over {_MANY_LOST:.0%} of trials are lost for lack of gaze", "max_lost"),
        (people["tracked"] < least, f"Gaze covers under {least:.0%} of the time", "min_tracked"),
    ):
        if names := list(people.index[odd]):
            yield Sign(
                "lost tracking",
                f"{what} for {_some(names)}. Check the calibration, the regions, the units, and "
                "that each trial is paired with its own gaze. "
                f"{rule} (--{rule.replace('_', '-')}) excludes such people.",
                names,
            )


def _some(names: Sequence[str]) -> str:
    return f"{counted(len(names), 'person', 'people')} ({listed(names)})"
