"""Turns the codes that labs give to symbols, states and rewards into numbers."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.table import MISSING, Table, column_key
from gazedrift.errors import InputError, listed

_MISSED = (*MISSING, "miss", "missed", "timeout", "no_response")
YES = ("1", "true", "yes", "y")
NO = ("0", "false", "no", "n")
_ADVICE = "If some code means a missed trial, name it with missed (--missed)."
_MOST_BAD = 0.1  # of a person's trials; more show a wrong coding
_STRAY = 0.03  # of a column's cells


class MixedCodesError(InputError):
    """The codes fit no one scheme, though each person's may fit their own."""


def naming(ours: str, theirs: str) -> str:
    return f"columns={{{ours!r}: {theirs!r}}} (--column {shlex.quote(f'{ours}={theirs}')})"


def ignoring(column: str) -> str:
    return f"columns={{{column!r}: None}} (--column {shlex.quote(f'{column}=')})"


def too_many(bad: Booleans, person: Integers) -> Booleans:
    """Which bad trials are of a person who has more than a few."""
    count = np.bincount(person, bad)
    return bad & (count > np.maximum(_MOST_BAD * np.bincount(person), 2))[person]


def first_reason(reasons: Mapping[str, Booleans]) -> Any:
    """For each row the first reason that holds, or ""."""
    which = np.select(list(reasons.values()), list(range(len(reasons))), len(reasons))
    return pd.array([*reasons, ""], dtype=str).take(which)


def strays(values: pd.Series, named: Booleans) -> Booleans:
    """In a column of two outcomes, other values that are very rare, or `named` as missed."""
    counts = values.value_counts().loc[lambda counts: counts > 0]
    if len(counts) <= 2:
        return np.zeros(len(values), bool)
    own = values.map(counts).to_numpy(float)
    stray = (own < counts.iloc[1]) & (named | (own <= max(_STRAY * len(values), 1)))
    return stray if stray.mean() <= _MOST_BAD else stray & named


class Coding(NamedTuple):
    """The number, from 0, of each code. Any other is a missed trial."""

    numbers: dict[str, int]
    note: str = ""

    @classmethod
    def noted(cls, table: Table, column: str, numbers: dict[str, int]) -> "Coding":
        meanings = listed(f"{name} is {i + 1}" for name, i in numbers.items())
        return cls(numbers, f"In {table.headers.get(column, column)}, {meanings}.")

    def of(self, table: Table, column: str) -> Integers:
        codes, names = labels(table, column)
        return np.array([self.numbers.get(name, -1) for name in names])[codes]


def labels(table: Table, column: str) -> tuple[Integers, list[str]]:
    codes, names = table.labels(column)
    return codes, [column_key(name).replace("\N{MINUS SIGN}", "-") for name in names]


def _cells(table: Table, column: str) -> pd.Series:
    """The column's labels as categories, which are quick to count. Empty cells are NaN."""
    which, names = labels(table, column)
    merged, distinct = pd.factorize(pd.Series(names).mask(np.isin(names, _MISSED)))
    return pd.Series(pd.Categorical.from_codes(merged[which], distinct))


def used_codes(table: Table, column: str) -> set[str]:
    return set(labels(table, column)[1]).difference(_MISSED)


def symbols(
    table: Table,
    column: str,
    sizes: Sequence[int],
    missed: Sequence[str],
    everywhere: Collection[str] = (),
) -> Coding:
    """Work out a column whose codes name one of `sizes` symbols, or a missed trial.

    Unless `missed` says otherwise, negative numbers are missed trials, and so is 0 where the
    symbols count from 1. The codes `everywhere` in the study supply one that is never chosen here.
    """
    cells = _cells(table, column)
    counts = cells.value_counts().loc[lambda counts: counts > 0]
    counts.index = counts.index.astype(str)
    if len(counts) != sizes[0] or counts.min() < 0.1 * len(cells):  # or both are its symbols
        counts = counts[~counts.index.isin(missed)]
    number = pd.to_numeric(counts.index.to_series(), errors="coerce").astype(float)
    found = _in_order(list(counts.index))
    if not missed and found != ["-1", "1"]:
        size = sizes[-1] if (number > 0).sum() > sizes[0] or number.max() == 3 else sizes[0]
        from_zero = number.notna().all() and number.max() < size
        skipped = number.index[number < 0 if from_zero else number <= 0]
        _require_rare(table, column, cells, list(skipped), found)
        found = [name for name in found if name not in skipped]
    if len(found) not in sizes:
        others = [name for name in everywhere if name not in missed and not name.startswith("-")]
        if len(others) in sizes and set(found) <= set(others):
            found = _in_order(others)
    for size in sizes:
        for lowest in (1, 0):
            if set(found) <= (usual := {str(lowest + i): i for i in range(size)}).keys():
                return Coding(usual)
    if len(found) not in sizes:
        problem = f"is one of the codes {listed(found)}, but there must be {listed(sizes, 'or')}."
        rarest = (cells == counts[found].idxmin()).to_numpy()
        table.fail(rarest, column, f"{problem} {_ADVICE}", MixedCodesError)
    return Coding.noted(table, column, {name: i for i, name in enumerate(found)})


def _in_order(names: list[str]) -> list[str]:
    number = pd.to_numeric(pd.Series(names, names), errors="coerce")
    return list(number.sort_values().index) if number.notna().all() else sorted(names)


def _require_rare(
    table: Table, column: str, cells: pd.Series, skipped: list[str], found: list[str]
) -> None:
    """A code is no missed trial if someone has it often, and more often than some symbol."""
    for code in skipped if len(found) > 2 else ():
        counts = cells.groupby(table.labels("subject")[0]).value_counts().unstack(fill_value=0)
        often = counts[code] > np.maximum(0.15 * counts.sum(axis=1), 10)
        lacking = (counts[[name for name in found if name not in skipped]] == 0).any(axis=1)
        if (often & lacking).any() or counts[code].sum() > max(0.3 * len(cells), 10):
            raise InputError(
                f"{table.source}, column {table.headers.get(column, column)!r}: it is unclear "
                f"which of the codes {listed(found)} are symbols, since {code} is too frequent "
                f"for a missed trial. Code everyone's choices alike. {_ADVICE}"
            )


def flags(table: Table, column: str, rows: Booleans, yes: str = "1", no: str = "0") -> Booleans:
    """A column of yes and no, which may be anything outside `rows`."""
    codes, names = labels(table, column)
    marked, unmarked = (np.isin(names, words)[codes] for words in ((*YES, yes), (*NO, no)))
    advice = f"If the column means something else, give {ignoring(table.headers[column])}."
    problem = f"is not {yes} or {no}. {advice if column != 'reward' else ''}"
    table.require(marked | unmarked | ~rows, column, problem.strip())
    return marked


def marks(table: Table, column: str) -> Booleans:
    """An optional column that marks some rows, and may leave the others empty."""
    if not table.has(column):
        return np.zeros(len(table.cells), bool)
    codes, names = labels(table, column)
    return flags(table, column, ~np.isin(names, MISSING)[codes])


def empty(table: Table, column: str) -> Booleans:
    codes, names = labels(table, column)
    return np.isin(names, _MISSED)[codes]


def states(table: Table, answered: Booleans, missed: Sequence[str]) -> Coding:
    cells = _cells(table, "state").where(answered)
    return symbols(
        table.take(answered & ~strays(cells, cells.isin(missed).to_numpy())), "state", (2,), missed
    )


def transitions(table: Table, answered: Booleans) -> Integers:
    """1 if common, 0 if rare, and -1 if unknown."""
    cells = _cells(table, "common").where(answered)
    known = cells.notna().to_numpy(copy=True)
    known &= ~strays(cells, np.zeros(len(cells), bool)) | cells.isin([*YES, *NO]).to_numpy()
    return np.where(known, flags(table, "common", known, "common", "rare"), -1)


def rewards(table: Table, answered: Booleans, missed: Sequence[str]) -> tuple[Integers, list[str]]:
    """1 if rewarded, 0 if not, and -1 if unknown. Any one amount may stand for 1, and -1 for 0."""
    amount, unreadable = table.parse("reward")
    known = answered & ~empty(table, "reward")
    if unreadable[known].any() or pd.api.types.is_bool_dtype(table.cells["reward"]):
        return np.where(known, flags(table, "reward", known), -1), []
    which, names = labels(table, "reward")
    known &= ~strays(pd.Series(amount).where(known), np.isin(names, missed)[which])
    found: Floats = np.unique(amount[known])
    reward = np.where(known, amount > 0, -1)
    if set(found) <= {0, 1}:
        return reward, []
    if len(found) == 2 and found[1] > 0 and found[0] in (0, -found[1]):
        return reward, [f"A reward of {found[1]:g} is read as 1, and {found[0]:g} as 0."]
    raise MixedCodesError(
        f"{table.source}, column {table.headers['reward']!r}: the rewards are "
        f"{listed(f'{each:g}' for each in found)}. Write 1 for a rewarded trial and 0 for an "
        "unrewarded one. Graded rewards are not supported."
    )
