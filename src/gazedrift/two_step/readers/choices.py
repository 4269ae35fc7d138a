"""The choices, states and rewards of a two-step table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.runs import first_rows, numbered
from gazedrift.data.table import Table
from gazedrift.errors import InputError
from gazedrift.two_step.readers import codes, kool2016, transitions
from gazedrift.two_step.readers.codes import Coding

_SIZES = {"choice1": (2,), "choice2": (2, 4)}  # how many symbols a column may name
_PAIRINGS = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]])  # the states of four symbols
_CHANCE = 1e-4  # at most, of refusing the right pairing
# Why an answered trial is excluded, and the column and problem to report if there are many.
_FAULTS = {
    "no valid state": ("state", "is no state, though both were chosen"),
    "a second choice from the other state": ("choice2", "is a symbol of the other state"),
    "no valid transition": ("common", "does not say whether the transition was common"),
    "no valid reward": ("reward", "leaves two choices without an outcome"),
}


def codes_in(tables: Sequence[Table]) -> dict[str, set[str]]:
    return {name: {x for table in tables for x in codes.used_codes(table, name)} for name in _SIZES}


def interpret(
    table: Table,
    rows: pd.DataFrame,
    owner: Integers,
    missed: Sequence[str],
    everywhere: Mapping[str, set[str]],
) -> tuple[list[Coding], list[str]]:
    """Add both choices, the state or transition, the reward, and any reason to exclude a row."""
    person = numbered(rows[["subject"]])
    marked = _marked_as_missed(table, person)
    codings = [
        codes.symbols(table.take(~marked), column, sizes, missed, everywhere[column])
        for column, sizes in _SIZES.items()
    ]
    first, second = codings[0].of(table, "choice1"), codings[1].of(table, "choice2")
    if not missed and "2" in codings[0].numbers and {"0", "3"} <= codings[1].numbers.keys():
        problem = "may be a symbol or a missed trial. Give missed=[0], or [-1] if it is a symbol."
        table.require(second != 0, "choice2", problem)
    answered = (first >= 0) & (second >= 0) & ~marked

    four, notes, faults = len(codings[1].numbers) == 4, [], {}
    state, common = second // 2 if four else np.full(len(rows), -1), np.full(len(rows), -1)
    if table.has("state"):
        coding = codes.states(table, answered, missed)
        state, notes = coding.of(table, "state"), [coding.note]
        faults["no valid state"] = state < 0
        if four:
            codings[1] = _by_state(table, codings[1], state, answered & (state >= 0))
            second = codings[1].of(table, "choice2")
            faults["a second choice from the other state"] = second // 2 != state
    elif four:
        _require_usual_pairing(table, person[answered], first[answered], second[answered])
    elif not table.has("common"):
        raise InputError(
            f"{table.source} does not say which state followed the first choice. Add a column "
            "'state' or 'common', or number the second-stage symbols from 1 to 4."
        )
    if table.has("common"):
        common = codes.transitions(table, answered)
        faults["no valid transition"] = (common < 0) & (state < 0)
    reward, more = codes.rewards(table, answered, missed)
    faults["no valid reward"] = reward < 0
    _require_few(table, {why: bad & answered for why, bad in faults.items()}, person, owner)

    rows["choice1"], rows["state"] = first + 1, state + 1
    rows["choice2"] = np.where(second < 0, 0, second % 2 + 1)
    rows["reward"], rows["common"] = reward, common
    left_out = codes.marks(table, kool2016.LEFT_OUT)
    reasons = {"a person whom the study left out": left_out, "no response": ~answered} | faults
    rows["reason"] = codes.first_reason(reasons)
    return codings, [note for note in (*(each.note for each in codings), *notes, *more) if note]


def _marked_as_missed(table: Table, person: Integers) -> Booleans:
    """A column `missed` that changes within nobody describes people, as a count would."""
    if table.has("missed"):
        which = table.labels("missed")[0]
        if (which != which[first_rows(person)][person]).any():
            return codes.marks(table, "missed")
    return np.zeros(len(person), bool)


def _require_few(
    table: Table, faults: dict[str, Booleans], person: Integers, owner: Integers
) -> None:
    """Many bad trials are a wrong coding, and excluding them would hide it."""
    bad = np.bincount(owner, np.any(list(faults.values()), axis=0)) > 0
    many = codes.too_many(bad, person[first_rows(owner)])[owner]
    if many.any():
        why = max(faults, key=lambda why: np.count_nonzero(faults[why] & many))
        column, problem = _FAULTS[why]
        problem += ". This person has too many such trials to leave them out."
        table.fail(faults[why] & many, column, problem, codes.MixedCodesError)


def _by_state(table: Table, coding: Coding, state: Integers, answered: Booleans) -> Coding:
    """Pair four symbols as the states show them."""
    symbol = coding.of(table, "choice2")
    counts = np.bincount((2 * symbol + state)[answered], minlength=8).reshape(4, 2)
    order = np.argsort(np.sign(counts[:, 1] - counts[:, 0]), kind="stable")
    number = np.argsort(np.sort(order.reshape(2, 2)).ravel())
    numbers = {name: int(number[i]) for name, i in coding.numbers.items()}
    return coding if numbers == coding.numbers else Coding.noted(table, "choice2", numbers)


def _require_usual_pairing(
    table: Table, person: Integers, first: Integers, second: Integers
) -> None:
    """The first choice foretells the true states better than any other pairs of symbols.

    Someone who repeats both choices makes other pairs seem better, so the usual ones must also
    give too few common transitions.
    """
    sign = np.where(_PAIRINGS[:, second] == first, 1, -1)
    excess = np.abs([np.bincount(person, each) for each in sign])
    lead, size = excess[1:] - excess[0], np.bincount(person)
    common = (size + excess[0]) // 2
    own = (lead > 4 * np.sqrt(size)) & (transitions.too_rare(common, size) < _CHANCE / len(size))
    pooled = (lead.sum(axis=1) > 3 * np.sqrt(size.sum())).any()
    if own.any() or (pooled and transitions.too_rare(common.sum(), size.sum()) < _CHANCE):
        raise InputError(
            f"{table.source}, column {table.headers['choice2']!r}: by the transitions, the first "
            "two symbols are not those of one state. Add a column 'state'. Also check that "
            "choice1 says which symbol was chosen, and not on which side it stood."
        )
