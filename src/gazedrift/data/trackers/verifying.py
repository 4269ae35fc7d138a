"""Tests a pairing of behaviour with recorded trials against the data, and refuses a wrong one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.data import TRIAL_KEYS
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import any_within, texts
from gazedrift.data.trackers.links import LENGTHS, Evidence
from gazedrift.data.trackers.misorder import misordered
from gazedrift.data.trackers.pairing import HOW_TO_PAIR, Pairing
from gazedrift.data.trackers.sorted_rows import sorted_people
from gazedrift.errors import InputError, listed

_CLEAR = 5  # standard errors by which another order must tie gaze to behaviour
_STEADY = 150  # ms by which the time from a response to its trial's end may vary, in a proof
_NEARLY_ALL = 0.95
_STRAY = 0.005  # of the responses may come after a recording that was stopped by a timer
_MANY = 1 / 3  # of the people


def verify(
    trials: pd.DataFrame, looks: pd.DataFrame, behaviour: Table, pairing: Pairing
) -> list[str]:
    """Refuse a pairing that the data contradict, or that needs their proof and lacks it."""
    if pairing.certain[trials.index].all():
        return []
    each = Evidence.of(trials, looks)
    doubted = each.pooled().doubts_choices()[0] and not each.pooled().linked_by_choice()[0]
    if pairing.by == "time":  # the behaviour itself says how long these trials are
        note = "Gaze does not predict the choices. Check that start_time is on the tracker's clock."
        return [note] if doubted else []

    _require_lengths_in_order(trials, behaviour)
    if not each.linked().all():
        _require_no_better_order(trials, looks, behaviour, each)
    if not each.linked_by_length().all():  # a recording may go on after the options have gone
        _require_lengths_in_order(trials.assign(length=trials["last_option"]), behaviour)
    if pairing.needs_proof and not _proven(trials, behaviour, pairing):
        counters = [f'trial = "{name}"' for name in _counters(trials, behaviour)]
        advice = f" Perhaps {listed(counters, 'or', 3)} will do." if counters else ""
        raise InputError(pairing.needs_proof + advice)
    if not each.linked().all():
        _require_links(trials, behaviour, each, pairing.numbered)
    if doubted and not each.pooled().linked()[0]:
        return [
            "Gaze does not predict the choices. Check that the trials are numbered as they ran."
        ]
    return []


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
    trials: pd.DataFrame, looks: pd.DataFrame, behaviour: Table, given: Evidence
) -> None:
    def strength(evidence: Evidence) -> Floats:
        return np.append(evidence.strongest(), evidence.pooled().strongest())

    needed = np.maximum(_CLEAR, 2 * strength(given) + 1)
    for advice, order in _other_orders(trials, behaviour):
        other = trials.assign(**{key: trials[key].to_numpy()[order] for key in ("rt", "choice")})
        better = strength(Evidence.of(other, looks)) > needed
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

    def ordered_by(key: np.ndarray) -> Integers:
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
        dense = each["max"] - each["min"] < 5 * each["size"]
        if (dense & (each["nunique"] == each["size"])).all():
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
        share = steady.astype(float).where(spare.notna()).groupby(person).transform("mean")
        proven |= share.to_numpy() >= _NEARLY_ALL
    cells = behaviour.cells.iloc[trials.index].drop(columns=["trial"])
    alike = cells.astype(str).groupby(person).transform("nunique").le(1).all(axis="columns")
    return bool((proven | alike.to_numpy()).all())


def _require_links(trials: pd.DataFrame, behaviour: Table, each: Evidence, numbered: bool) -> None:
    """Refuse a study, or a person in it, that clearly lacks the links that it should have.

    Gaze need not predict choice, nor trials end with the response, so that takes a second sign;
    unless all rests on the order of rows that have no numbers.
    """
    person = trials["person"].to_numpy()
    is_sorted = sorted_people(trials, behaviour, each)
    ends_with_response = each.linked_by_length().mean() >= _MANY
    for group, evidence, rows_sorted, unnumbered in (
        (person * 0, each.pooled(), is_sorted.mean() > 0.5, not numbered),
        (person, each, is_sorted, False),
    ):
        rt = _spread(trials, "rt", group)
        length = np.min([_spread(trials, name, group) for name in LENGTHS], axis=0)
        tracked = (trials["last_option"] / trials["rt"]).groupby(group).median().to_numpy() > 0.5
        should_follow = tracked & (length > rt / 2) & (ends_with_response | _overrun(trials, group))
        # Lengths that are response times plus noise correlate with them as their spreads compare.
        against_lengths = evidence.against_lengths(np.minimum(rt / np.maximum(length, 1e-9), 1))
        wrong = ~evidence.linked() & (
            (should_follow & against_lengths)
            | (rows_sorted & evidence.doubts_choices())
            | (unnumbered & evidence.against_choices())
        )
        if wrong.any():
            whose = _whose(trials, behaviour, wrong) if group.any() else ""
            raise InputError(
                f"{behaviour.source} does not seem to be paired with its own trials{whose}: gaze "
                "does not predict the choices, and the recorded trials' lengths do not follow the "
                f"response times. Its rows may have been sorted, or numbered again. {HOW_TO_PAIR} "
                'If you are sure of the pairing, add pairing = "trust".'
            )


def _spread(trials: pd.DataFrame, column: str, group: Integers) -> Floats:
    """Within people, and among their longer times, since lost gaze shortens any trial."""
    values = trials[column] - trials.groupby("person")[column].transform("quantile", 0.75)
    return np.nan_to_num(values.groupby(group).quantile(0.95).to_numpy())


def _overrun(trials: pd.DataFrame, group: Integers) -> Booleans:
    """Whether several slow responses come after all gaze, though few would in another order."""

    def judged(own: pd.DataFrame) -> bool:
        rt, end = own["rt"].to_numpy(), own["last_look"].to_numpy() + _STEADY
        order, half = np.argsort(rt), len(rt) // 2
        given, least = ((rt[order] > ends)[half:].sum() for ends in (end[order], np.sort(end)))
        return bool(given >= max(3 * (1 + least), _STRAY * len(rt)))

    found = [judged(own.dropna(subset=["rt", "last_look"])) for _, own in trials.groupby(group)]
    return np.array(found)


def _whose(trials: pd.DataFrame, behaviour: Table, people: Booleans) -> str:
    names = texts(behaviour, "subject")[trials.index][people[trials["person"]]]
    return f" for subject {listed(map(repr, pd.unique(names)), most=3)}" if len(names) else ""
