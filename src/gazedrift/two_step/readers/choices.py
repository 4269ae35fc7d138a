"""The choices, states and rewards of a two-step table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.table import Table
from gazedrift.errors import InputError
from gazedrift.two_step.readers import codes, kool2016
from gazedrift.two_step.readers.codes import Coding


def interpret(
    table: Table, rows: pd.DataFrame, missed: Sequence[str]
) -> tuple[list[Coding], list[str]]:
    """Add both choices, the state or transition, the reward, and any reason to exclude a row."""
    marked = codes.marks(table, "missed")
    unmarked = replace(table, cells=table.cells[~marked])
    codings = [
        codes.symbols(unmarked, "choice1", (2,), missed),
        codes.symbols(unmarked, "choice2", (2, 4), missed),
    ]
    first, second = codings[0].of(table, "choice1"), codings[1].of(table, "choice2")
    if not missed and "2" in codings[0].numbers and {"0", "3"} <= codings[1].numbers.keys():
        problem = "may be a symbol or a missed trial. Give missed=[0], or [-1] if it is a symbol."
        table.require(second != 0, "choice2", problem)
    answered = (first >= 0) & (second >= 0) & ~marked

    state: Integers | None = second // 2 if len(codings[1].numbers) == 4 else None
    notes = []
    if table.has("state"):
        coding = codes.symbols(replace(table, cells=table.cells[answered]), "state", (2,), missed)
        given = coding.of(table, "state")
        table.require(~answered | (given >= 0), "state", "is no state, though both were chosen.")
        if state is not None:
            codings[1] = _by_state(table, codings[1], given, answered)
            second = codings[1].of(table, "choice2")
        state, notes = given, [coding.note]
    if state is None and not table.has("common"):
        raise InputError(
            f"{table.source} does not say which state followed the first choice. Add a column "
            "'state' or 'common', or number the second-stage symbols from 1 to 4."
        )
    reward, more = codes.rewards(table, answered)
    rows["choice1"] = first + 1
    rows["state"] = 0 if state is None else state + 1
    rows["choice2"] = np.where(second < 0, 0, second % 2 + 1)
    rows["reward"] = reward * 1
    rows["common"] = -1
    if table.has("common"):
        rows["common"] = codes.flags(table, "common", answered, "common", "rare") * 1
    left_out = codes.marks(table, kool2016.LEFT_OUT)
    reasons = ["a person whom the study left out", "no response"]
    rows["reason"] = np.select([left_out, ~answered], reasons, "")
    return codings, [note for note in (*(each.note for each in codings), *notes, *more) if note]


def _by_state(table: Table, coding: Coding, state: Integers, answered: Booleans) -> Coding:
    """Pair four symbols as the states show them."""
    symbol = coding.of(table, "choice2")
    counts = np.bincount((2 * symbol + state)[answered], minlength=8).reshape(4, 2)
    order = np.argsort(np.sign(counts[:, 1] - counts[:, 0]), kind="stable")
    order = np.sort(order.reshape(2, 2)).ravel()
    number = np.argsort(order)
    table.require(
        ~answered | (number[symbol] // 2 == state), "choice2", "is a symbol of the other state."
    )
    numbers = {name: int(number[i]) for name, i in coding.numbers.items()}
    return coding if numbers == coding.numbers else Coding.noted(table, "choice2", numbers)
