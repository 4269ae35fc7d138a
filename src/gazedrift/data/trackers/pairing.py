"""Pairs the tracker's trials with the rows of behaviour, and refuses to do so by guessing."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.data import TRIAL_KEYS
from gazedrift.data.mapping.joins import names, trial_keys
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.mapping.tables import may_keep
from gazedrift.data.table import Table
from gazedrift.data.trackers.export import any_within, texts
from gazedrift.errors import InputError, counted, listed

HOW_TO_PAIR = (
    "Name the column that numbers the trials as they ran, as trial; or put the rows in the order "
    'in which they ran, and add pair_by = "order".'
)


class Pairing(NamedTuple):
    rows: Integers  # for each row of behaviour, its tracked trial or -1
    by: str  # "number", "order" or "time"
    certain: Booleans  # the rows that both sides' own variables show to be rightly paired
    needs_proof: str  # what to ask, if nobody has stated the order and the data do not prove it
    notes: list[str]
    numbered: bool = True  # whether the behaviour numbers its trials


def with_trial_numbers(table: Table) -> Table:
    """Number each person's trials in their order, unless they have numbers."""
    if table.has("trial"):
        return table
    person = pd.Series(table.labels("subject")[0])
    return table.derived("trial", person.groupby(person).cumcount().to_numpy() + 1, "the order")


def paired(tracked: Table, behaviour: Table, mapping: ColumnMapping) -> Pairing:
    """Rows that `keep` leaves out need no key and no partner, but may take one."""
    entries, tables = mapping.entries, (tracked, behaviour)
    keys = [key for key in trial_keys(*tables) if key != "trial"]
    kept = [may_keep(table, mapping) for table in tables]
    if entries.get("pair_by") == "number" and not behaviour.has("trial"):
        raise InputError(f"{behaviour.source} has no trial numbers, for pair_by = 'number'.")
    by, needs_proof = "order", ""
    if "start_time" in entries:
        by = "time"
    elif tracked.has("trial") and behaviour.has("trial") and entries.get("pair_by") != "order":
        by, keys = "number", [*keys, "trial"]
    for key in keys:
        problem = f"leaves this row without a {key}. If it is no trial, leave it out with keep."
        behaviour.require((texts(behaviour, key) != "") | ~kept[1], key, problem)
    both = names(tracked, keys).append(names(behaviour, keys)).factorize()[0]
    ours, theirs = both[: len(tracked.cells)], both[len(tracked.cells) :]
    kept[0] = kept[0] & (np.isin(ours, theirs[kept[1]]) | ~np.isin(ours, theirs))

    if by == "time":
        advice = "has a second recording, with its own clock. Give both tables a block."
        tracked.require(~_repeated(ours, kept[0]), "subject", advice)
        rows = _partners([ours], kept[0], [theirs], np.ones(len(theirs), bool))
    else:
        may_be_trials = _may_be_trials(behaviour, kept[1], mapping)
        taking_part = _taking_part(ours, theirs, kept, may_be_trials, by)
        order: Integers = np.arange(len(theirs))
        if by == "order":
            _require_in_order(tracked.take(taking_part[0]))
            order, needs_proof = _order_run(behaviour, taking_part[1], kept[1], mapping)
        # With the count as part of its name, a trial has a partner only if the counts agree.
        rows = _partners(
            _counted(ours, taking_part[0], np.arange(len(ours))), taking_part[0],
            _counted(theirs, taking_part[1], order), taking_part[1],
        )  # fmt: skip
    spare = ~np.isin(np.arange(len(ours)), rows)
    alone = [spare & kept[0], (rows < 0) & kept[1]]
    if by == "number":
        advice = 'If numbers restart, give both tables a block, or use pair_by = "order".'
        for table, name, used in ((tracked, ours, alone[0]), (behaviour, theirs, kept[1])):
            table.require(
                ~_repeated(name, used), "trial", f"is this person's trial twice. {advice}"
            )
    if not kept[1].any():
        raise InputError(f"In the mapping, keep = {entries['keep']!r} leaves no row.")
    if (rows < 0).all() or (entries.get("unpaired") != "exclude" and any(map(np.any, alone))):
        raise _mismatch(
            tracked, behaviour, alone if any(map(np.any, alone)) else [spare, rows < 0], by
        )

    how = {"time": "by start_time", "order": "in their order"}.get(by)
    how = how or f"by {tracked.place('trial').header} and {behaviour.place('trial').header}"
    notes = [f"The tracker's trials are paired with the rows of behaviour {how}."]
    person = texts(behaviour, "subject")
    if by != "time" and (pd.Series(rows[rows >= 0]).groupby(person[rows >= 0]).diff() < 0).any():
        notes.append(
            "The tracker ran them in another order than the rows have, so their numbers decide."
        )
    for what, which, noun in (
        ("Tracked but not in the behaviour, so left out", spare, _unit(by)),
        ("Not found in the tracker's files, so without gaze", alone[1], "trial"),
    ):
        notes += [f"{what}: {counted(int(which.sum()), noun)}."] if which.any() else []
    checked = (rows >= 0) & kept[1] & (by != "time" and entries.get("pairing") != "trust")
    certain = _agreeing(tracked, behaviour, rows, checked)
    return Pairing(rows, by, certain, needs_proof, notes, behaviour.has("trial"))


def _repeated(name: Integers, used: Booleans) -> Booleans:
    return used & pd.Index(np.where(used, name, -1)).duplicated()


def _may_be_trials(behaviour: Table, kept: Booleans, mapping: ColumnMapping) -> list[Booleans]:
    """Ways to tell practice from instructions, among the rows that `keep` leaves out.

    Practice has a trial number, a response time or a choice. So may instructions that end with a
    key, but they lack what else the kept rows have, such as the options' values.
    """
    if kept.all():
        return []
    filled = {name: texts(behaviour, name) != "" for name in map(str, behaviour.cells)}
    named = (behaviour.key(mapping.entries.get(key, key)) for key in ("rt", "choice"))
    marks = [filled.pop(name) for name in ("trial", *named) if name in filled]
    usual = [rows for rows in filled.values() if rows[kept].all()]
    return [kept | rows for rows in (np.any(marks, axis=0), np.all(usual, axis=0), *marks)]


def _taking_part(
    ours: Integers, theirs: Integers, kept: list[Booleans], may_be_trials: list[Booleans], by: str
) -> tuple[Booleans, Booleans]:
    """The rows of each side to pair, among those of one name. Their counts decide.

    Of the rows that `keep` leaves out, the other side may have practice, but not instructions.
    """
    of_tracker = [np.ones(len(ours), bool), kept[0]]
    of_behaviour = [*may_be_trials, np.ones(len(theirs), bool), kept[1]]
    tried = list(itertools.product(of_tracker, of_behaviour))
    size = 1 + max(ours.max(initial=0), theirs.max(initial=0))
    chosen = kept[0], kept[1]
    for one, other in reversed([chosen, *tried] if by == "number" else tried):
        count = np.bincount(ours, one, size)
        agree = (count == np.bincount(theirs, other, size)) & (count > 0)
        chosen = np.where(agree[ours], one, chosen[0]), np.where(agree[theirs], other, chosen[1])
    return chosen


def _counted(name: Integers, used: Booleans, order: Integers) -> list[Integers]:
    """Each used row's name, its place in `order` among those of its name, and their count."""
    group = pd.Series(order).groupby(np.where(used, name, -1))
    return [name, group.rank().to_numpy(np.int64), group.transform("size").to_numpy(np.int64)]


def _partners(
    ours: list[Integers], offered: Booleans, theirs: list[Integers], asking: Booleans
) -> Integers:
    known = pd.MultiIndex.from_arrays([each[offered] for each in ours])
    found = known.get_indexer(pd.MultiIndex.from_arrays(theirs))
    return np.where(asking, np.append(np.flatnonzero(offered), -1)[found], -1)


def _order_run(
    behaviour: Table, used: Booleans, kept: Booleans, mapping: ColumnMapping
) -> tuple[Integers, str]:
    """The order in which the rows ran, and what to ask unless the data prove it."""
    stated, order = mapping.entries.get("pair_by"), np.arange(len(used))
    number = behaviour.parse("trial")[0] if behaviour.has("trial") else np.full(len(used), np.nan)
    if np.isnan(number[kept]).any():
        return order, "" if stated else (
            f"{behaviour.source} has no trial numbers, and the data do not prove that its rows are "
            f"in the order of the tracker's trials. {HOW_TO_PAIR}"
        )
    groups = [key for key in trial_keys(behaviour) if key != "trial"]
    group, person = names(behaviour, groups).factorize()[0], behaviour.labels("subject")[0]
    trial = names(behaviour, trial_keys(behaviour)).factorize()[0]
    # Practice with numbers of its own, or none, has only its place among the rows.
    numbered = ~any_within(used & np.isnan(number) | _repeated(trial, used), person)
    ranks = np.argsort(np.lexsort((np.where(numbered, number, 0), np.where(numbered, group, 0))))
    _require_rising(behaviour.take(kept & (~numbered | (stated == "order"))))
    if stated == "order" or not (pd.Series(ranks[used]).groupby(person[used]).diff() < 0).any():
        return order, ""
    return ranks, "" if stated else (
        f"The rows of {behaviour.source} are not in the order of their "
        f"{behaviour.place('trial').header}, and the tracker's trials have no numbers. If the "
        'trials ran in the order of that column, add pair_by = "number".'
    )


def _agreeing(tracked: Table, behaviour: Table, rows: Integers, checked: Booleans) -> Booleans:
    """The rows that variables on both sides tell from all others of their person."""
    person = texts(behaviour, "subject")[checked]
    agreeing = [person]
    for name in map(str, tracked.cells):
        if name in TRIAL_KEYS or not behaviour.has(name):
            continue
        ours, theirs = texts(tracked, name)[rows[checked]], texts(behaviour, name)[checked]
        if (ours == theirs).all():
            agreeing.append(theirs)
        elif len(set(ours)) > 2 and sorted(zip(person, ours, strict=True)) == sorted(
            zip(person, theirs, strict=True)
        ):
            behaviour.take(checked).fail(
                ours != theirs,
                name,
                f"is {ours[ours != theirs][0]!r} in the tracker's trial that it is paired with. "
                f"The tracker has the same values in another order. {HOW_TO_PAIR}",
            )
    certain = np.zeros(len(rows), bool)
    certain[checked] = ~pd.MultiIndex.from_arrays(agreeing).duplicated(keep=False)
    return certain


def _unit(by: str) -> str:
    return "recording" if by == "time" else "trial"


def _require_in_order(tracked: Table) -> None:
    """Numbers that restart tell nothing."""
    if tracked.has("trial") and not names(tracked, trial_keys(tracked)).duplicated().any():
        _require_rising(tracked)


def _require_rising(table: Table) -> None:
    groups = [key for key in trial_keys(table) if key != "trial"]
    group = names(table, groups).factorize()[0]
    falls = pd.Series(table.parse("trial")[0]).groupby(group).diff() <= 0
    table.require(
        ~falls.to_numpy(),
        "trial",
        "does not follow the person's trial above it. To be paired by their order, rows must "
        "be in the order in which they ran. If numbers restart, name the column for block.",
    )


def _mismatch(tracked: Table, behaviour: Table, alone: list[Booleans], by: str) -> InputError:
    tables = (tracked, behaviour)
    people = [names(table, ["subject"]).get_level_values(0) for table in tables]
    person = next(each[which][0] for each, which in zip(people, alone, strict=True) if which.any())
    own = [each == person for each in people]
    said = (
        f"Subject {person!r} has {counted(int(own[0].sum()), _unit(by))} in {tracked.source} and "
        f"{counted(int(own[1].sum()), 'row')} in {behaviour.source}."
    )
    if not all(map(np.any, own)):
        known = [listed(map(repr, each.unique()), most=5) for each in people]
        return InputError(
            f"{said} The tracker has {known[0]}, and the behaviour {known[1]}. If they name people "
            "differently, give subject or file_name. To go on without such people, add "
            'unpaired = "exclude".'
        )
    if by != "number":
        return InputError(
            f"{said} They can be paired by {by} only if they agree, in each block if both have "
            "blocks. Give the trials' numbers (trial or trial_message), leave out rows that are "
            'no trials with keep, or go on without these trials with unpaired = "exclude".'
        )
    for table, which, mine, side in zip(tables, alone, own, ("tracker", "behaviour"), strict=True):
        if len(odd := names(table, ["trial"]).get_level_values(0)[which & mine]):
            said += f" Only the {side} has {table.place('trial').header} {listed(odd, most=5)}."
    return InputError(
        f'{said} If they count differently, add pair_by = "order". If equal numbers are the same '
        'trial, and the rest are practice or were not recorded, add unpaired = "exclude".'
    )
