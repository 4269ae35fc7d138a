"""Tests a pairing of behaviour with recorded trials against the data, and refuses a wrong one."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.data import TRIAL_KEYS
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import any_within, texts
from gazedrift.data.trackers.links import LENGTHS, Link, choice_links, length_links
from gazedrift.data.trackers.misorder import misordered
from gazedrift.data.trackers.pairing import HOW_TO_PAIR, Pairing
from gazedrift.errors import InputError, listed

_USUAL_CHOICE_LINK = 0.4  # of two options, the last one looked at is chosen in 70% of trials
_WEAK_CHOICE_LINK, _WEAK_LENGTH_LINK = 0.08, 0.25  # as much may survive sorting within blocks
_LOG_ODDS = np.log(100)
_CLEAR = 5  # standard errors by which another order must tie gaze to behaviour
_STEADY = 150  # ms by which the time from a response to its trial's end may vary, in a proof
_NEARLY_ALL = 0.95
_TRUST = 'If you are sure of the pairing, add pairing = "trust".'


def verify(
    trials: pd.DataFrame, looks: pd.DataFrame, behaviour: Table, pairing: Pairing
) -> list[str]:
    """Refuse a pairing that the data contradict, or that needs their proof and lacks it."""
    links = length_links(trials), choice_links(trials, looks)
    pooled = [each.pooled() for each in links[0]], [each.pooled() for each in links[1]]
    if pairing.by == "time":  # the behaviour itself says how long these trials are
        doubted = ~_linked([], pooled[1]) & _rejected(pooled[1], _USUAL_CHOICE_LINK, _LOG_ODDS)
        note = "Gaze does not predict the choices. Check that start_time is on the tracker's clock."
        return [note] if doubted[0] else []

    _require_lengths_in_order(trials, behaviour)
    if not (linked := _linked(*links)).all():
        _require_no_better_order(trials, looks, behaviour, [*links[0], *links[1]])
    if pairing.needs_proof and not _proven(trials, behaviour, pairing):
        raise _unproven(trials, behaviour, pairing)
    unlinked = not _linked(*pooled)[0]
    if unlinked:
        everyone = np.zeros(len(trials), np.int64)
        _require_link(trials, everyone, pooled, np.array([True]), False, behaviour, pairing)
    if len(linked) > 1:
        timed = any(each.reaches(2 * _WEAK_LENGTH_LINK).any() for each in links[0])
        person = trials["person"].to_numpy()
        _require_link(trials, person, links, ~linked, timed, behaviour, pairing)
    if unlinked and _rejected(pooled[1], _USUAL_CHOICE_LINK, _LOG_ODDS)[0]:
        return ["Gaze does not predict the choices. Check that equal numbers are the same trial."]
    return []


def _linked(of_lengths: list[Link], of_choices: list[Link]) -> Booleans:
    found = [each.reaches(_WEAK_LENGTH_LINK) for each in of_lengths]
    return np.any([*found, *(each.reaches(_WEAK_CHOICE_LINK) for each in of_choices)], axis=0)


def _rejected(links: list[Link], usual: float | Floats, log_odds: float) -> Booleans:
    return np.all([each.log_odds(usual) < -log_odds for each in links], axis=0)


def _require_lengths_in_order(trials: pd.DataFrame, behaviour: Table) -> None:
    if len(wrong := misordered(trials[np.isfinite(trials["rt"] + trials["length"])])):
        row = int(wrong.index[int(np.argmax(wrong["rt"] - wrong["length"]))])
        raise InputError(
            "The behaviour is not in the order of the tracker's trials: the response times fit "
            f"the recorded trials' lengths only in another order. {behaviour.row_names()[row]} "
            f"(subject {texts(behaviour, 'subject')[row]!r}) has a response after "
            f"{wrong['rt'][row]:,.0f} ms, but is paired with a trial of "
            f"{wrong['length'][row]:,.0f} ms. {HOW_TO_PAIR}"
        )


def _require_no_better_order(
    trials: pd.DataFrame, looks: pd.DataFrame, behaviour: Table, given: list[Link]
) -> None:
    def strength(links: list[Link]) -> Floats:
        """For each person, and then for everyone."""
        return np.max([np.r_[each.z, each.pooled().z] for each in links], axis=0)

    needed = np.maximum(_CLEAR, 2 * strength(given) + 1)
    for advice, order in _other_orders(trials, behaviour):
        other = trials.assign(**{key: trials[key].to_numpy()[order] for key in ("rt", "choice")})
        better = strength([*length_links(other), *choice_links(other, looks)]) > needed
        if better.any():
            whose = _whose(trials, behaviour, better[:-1])
            raise InputError(
                f"{behaviour.source} is not paired with its own trials{whose}: gaze fits the "
                f"choices or response times far better {advice}"
            )


def _other_orders(trials: pd.DataFrame, behaviour: Table) -> Iterator[tuple[str, Integers]]:
    """What to say of each, and the position whose behaviour each trial would have."""
    person = trials["person"].to_numpy()
    places = np.argsort(person, kind="stable")

    def ordered_by(key: Floats) -> Integers:
        return np.lexsort((key, person))[np.argsort(places)]

    count = trials.groupby("person").cumcount().to_numpy()
    for name, numbers in _counters(trials, behaviour).items():
        yield (
            f'in the order of {name}. If it numbers the trials, add trial = "{name}".',
            ordered_by(numbers),
        )
    yield f"in the order of its rows. {HOW_TO_PAIR}", ordered_by(trials.index.to_numpy(float))
    for shift in (-1, 1):
        advice = "one trial further on. Check whether one side counts from 0, or has a spare trial."
        yield advice, ordered_by((count + shift) % np.bincount(person)[person])


def _counters(trials: pd.DataFrame, behaviour: Table) -> dict[str, Floats]:
    """The columns that could number each person's trials, by their headers."""
    found = {}
    for name in map(str, behaviour.cells):
        numbers = pd.Series(behaviour.parse(name)[0][trials.index])
        if name in TRIAL_KEYS or not (numbers % 1 == 0).all():
            continue
        each = numbers.groupby(trials["person"].to_numpy()).agg(["min", "max", "nunique", "size"])
        if (
            (each["nunique"] == each["size"]) & (each["max"] - each["min"] < 5 * each["size"])
        ).all():
            found[behaviour.place(name).header] = numbers.to_numpy()
    return found


def _proven(trials: pd.DataFrame, behaviour: Table, pairing: Pairing) -> bool:
    """Whether each person's trials end a steady time after their responses, or none can differ."""
    person, rt = trials["person"].to_numpy(), trials["rt"]
    tolerance = np.minimum(rt.groupby(person).transform("std") / 5, _STEADY)
    proven = ~any_within(~pairing.certain[trials.index], person)
    for name in LENGTHS:
        spare = trials[name] - rt
        steady = (spare - spare.groupby(person).transform("median")).abs() < tolerance
        proven |= (
            steady.where(spare.notna()).astype(float).groupby(person).transform("mean")
            >= _NEARLY_ALL
        )
    cells = behaviour.cells.iloc[trials.index].drop(columns=["trial"])
    alike = cells.astype(str).groupby(person).transform("nunique").le(1).all(axis="columns")
    return bool((proven | alike.to_numpy()).all())


def _unproven(trials: pd.DataFrame, behaviour: Table, pairing: Pairing) -> InputError:
    counters = list(_counters(trials, behaviour))
    advice = (
        f' Its {listed(counters, "or", 3)} may do: trial = "{counters[0]}".' if counters else ""
    )
    return InputError(f"{pairing.needs_proof}{advice}")


def _require_link(
    trials: pd.DataFrame,
    group: Integers,
    links: tuple[list[Link], list[Link]],
    unlinked: Booleans,
    timed_by_responses: bool,
    behaviour: Table,
    pairing: Pairing,
) -> None:
    """Refuse a group, which is a person or everyone, that clearly lacks a link that it should have.

    Gaze need not predict choice. So where trial numbers agree, it takes a second sign as well.
    """
    log_odds = _LOG_ODDS + np.log(len(unlinked))
    rt, length = (_spread(trials, name, group) for name in ("rt", "last_option"))
    varies = length > rt / 2
    # Lengths that are response times plus noise correlate with them as their spreads compare.
    expected = 0.8 * np.minimum(rt / np.maximum(length, 1e-9), 1)
    ends = trials["last_option"]
    tracked = (ends / trials["rt"]).groupby(group).median().to_numpy() > 0.5
    by_lengths = varies & tracked & _rejected(links[0], expected, log_odds)
    by_lengths &= timed_by_responses | _overrun(trials, group)
    by_choices = _rejected(links[1], _USUAL_CHOICE_LINK, log_odds)
    if pairing.by == "number" and (unlinked & by_choices).any():
        by_choices &= (varies & tracked) | _is_sorted(trials, behaviour)
    if (wrong := unlinked & (by_lengths | by_choices)).any():
        whose = _whose(trials, behaviour, wrong) if len(wrong) > 1 else ""
        raise InputError(
            f"{behaviour.source} does not seem to be paired with its own trials{whose}: gaze does "
            "not predict the choices, and the recorded trials' lengths do not follow the response "
            f"times. Its rows may have been sorted, or numbered again. {HOW_TO_PAIR} {_TRUST}"
        )


def _spread(trials: pd.DataFrame, column: str, group: Integers) -> Floats:
    """The interquartile range within people."""
    values = trials[column] - trials.groupby("person")[column].transform("median")
    quartiles = values.groupby(group)
    return np.nan_to_num((quartiles.quantile(0.75) - quartiles.quantile(0.25)).to_numpy())


def _overrun(trials: pd.DataFrame, group: Integers) -> Booleans:
    """Whether several responses come after all gaze, though none would in another order."""

    def judged(own: pd.DataFrame) -> bool:
        rt, end = own["rt"].to_numpy(), own["last_look"].to_numpy() + _STEADY
        return bool((rt > end).sum() >= 3 and (np.sort(rt) <= np.sort(end)).all())

    found = [judged(own.dropna(subset=["rt", "last_look"])) for _, own in trials.groupby(group)]
    return np.array(found)


def _is_sorted(trials: pd.DataFrame, behaviour: Table) -> bool:
    """Whether the trials would have run in the order of their responses, or of some value."""
    person = trials["person"].to_numpy()
    columns = [trials["rt"].to_numpy(), trials["choice"].to_numpy(float)]
    for name in map(str, behaviour.cells):
        if not re.search("trial|block|run|session", name):
            numbers = behaviour.parse(name)[0][trials.index]
            if (
                2
                < pd.Series(numbers).groupby(person).nunique().median()
                < len(person) / (2 * person.max() + 2)
            ):
                columns.append(numbers)
    for numbers in columns:
        step = pd.Series(numbers).groupby(person).diff()
        if (step > 0).any() != (step < 0).any():
            return True
    return False


def _whose(trials: pd.DataFrame, behaviour: Table, people: Booleans) -> str:
    names = texts(behaviour, "subject")[trials.index][people[trials["person"]]]
    return f" for subject {listed(map(repr, pd.unique(names)), most=3)}" if len(names) else ""
