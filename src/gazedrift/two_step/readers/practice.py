"""Finds the practice trials. A covariate may use the same words, so their place must fit too."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans
from gazedrift.data.runs import numbered
from gazedrift.data.table import MISSING, Table
from gazedrift.errors import InputError, listed
from gazedrift.two_step.readers import codes
from gazedrift.two_step.steps import Steps

_MARK = re.compile(r"(is_?)?prac(ti[cs]e)?(_?(trial|block))?")  # a column's name
_PRACTICE = re.compile(r"(practi[cs]e|prac|tutorial)(_?(block|trials?|phase|round))?_?\d*")
_REAL = (*codes.NO, *MISSING, "real", "main", "test", "task", "exp", "experiment", "experimental")
_PHASES = ("phase", "block", "trial_type")  # in which "training" may mean practice too
_LARGEST_SHARE = 1 / 3  # of a person's trials
_MOST_STRETCHES = 4  # of practice, for each person


def find(tables: Sequence[Table], stated: bool) -> tuple[list[Booleans], list[str]]:
    """Each table's practice rows, and notes. `stated` is whether the user named the column."""
    found, notes = np.zeros(sum(len(table.cells) for table in tables), bool), []
    names = dict.fromkeys(str(name) for table in tables for name in table.cells)
    for column in ["practice"] if stated else [name for name in names if name != "subject"]:
        labelled = np.concatenate([_labelled(table, column) for table in tables])
        if not labelled.any():
            continue
        if stated or _is_practice(tables, column, labelled):
            found |= labelled
        else:
            header = _holder(tables, column).headers[column]
            notes.append(
                f"Column {header!r} describes whole people or scattered trials, so it was not "
                f"taken to mark practice. If it does, give {codes.naming('practice', header)}."
            )
    if found.all():
        raise InputError(
            f"{listed(table.source for table in tables)} has only practice trials. To read them, "
            f"give {codes.ignoring('practice')}."
        )
    return np.split(found, np.cumsum([len(table.cells) for table in tables])[:-1]), notes


def _labelled(table: Table, column: str) -> Booleans:
    is_mark = bool(_MARK.fullmatch(column))
    if not table.has(column) or not (is_mark or _has_words(table, column)):
        return np.zeros(len(table.cells), bool)
    which, names = codes.labels(table, column)
    training = is_mark or column in _PHASES
    worded = [bool(_PRACTICE.fullmatch(x) or (training and x.startswith("train"))) for x in names]
    if not is_mark:
        return np.array(worded)[which]
    marked = (np.array(worded) | np.isin(names, codes.YES))[which]
    understood = marked | np.isin(names, _REAL)[which]
    if any(worded) or understood.all():
        return marked
    if (pd.Series(which).groupby(table.labels("subject")[0]).nunique() > 1).any():
        advice = f"If it does not mark practice, give {codes.ignoring(table.headers[column])}."
        table.fail(~understood, column, f"is not 1 or 0. {advice}")
    return np.zeros(len(which), bool)  # such as each person's hours of practice


def _has_words(table: Table, column: str) -> bool:
    if pd.api.types.is_numeric_dtype(table.cells[column]):
        return False
    return bool(table.distinct(column)[1].str.contains("(?i)prac|tutorial|train").any())


def _is_practice(tables: Sequence[Table], column: str, labelled: Booleans) -> bool:
    rows = pd.concat([_places(table, column) for table in tables], keys=range(len(tables)))
    rows = rows.reset_index(level=0, names=["table", None]).reset_index(drop=True)
    person = numbered(rows[["subject"]])
    size, count = np.bincount(person), np.bincount(person, labelled)
    partly = (count > 0) & (count < size)
    # Someone who has only a few rows, all labelled, has left after the practice.
    usual = np.median((size - count)[count < size]) if (count < size).any() else 0
    wholly = (count == size) & (size > usual / 2)
    if _says_practice(tables, column):
        if not wholly.any() or labelled.all():
            return True
    elif partly.any() and _opens_its_part(rows, labelled)[labelled].mean() > 0.9:
        if not wholly.any() and count[partly].sum() <= _LARGEST_SHARE * size[partly].sum():
            return True
    elif partly.any() and _is_scattered(rows, person, labelled):
        return False
    if not partly.any():
        return False
    table = _holder(tables, column)
    header = table.headers[column]
    raise InputError(
        f"{table.source}, column {header!r}: it labels {labelled.mean():.0%} of the rows as "
        "practice or training, but they are not a few at the start. To leave them out, give "
        f"{codes.naming('practice', header)}. To keep them, give {codes.ignoring('practice')}."
    )


def _says_practice(tables: Sequence[Table], column: str) -> bool:
    """Whether the column's name shows that it is no covariate. Training may be a task itself."""
    words = codes.labels(_holder(tables, column), column)[1]
    training = any(word.startswith("train") for word in words)
    return bool(_MARK.fullmatch(column)) or (column in _PHASES and not training)


def _places(table: Table, column: str) -> pd.DataFrame:
    """The keys of each row, unchecked, since those of practice rows may be anything."""
    places = pd.DataFrame({"trial": np.arange(len(table.cells), dtype=float)})
    if table.has("trial"):
        places["trial"] = table.parse("trial")[0]
    for key in Steps.KEYS[:-1]:
        if key != column and table.has(key):
            which, names = table.labels(key)
            places[key] = np.array(names, object)[which]
    return places


def _opens_its_part(rows: pd.DataFrame, labelled: Booleans) -> Booleans:
    """Which rows come before the unlabelled ones of their block, or are numbered apart."""
    part, trial = numbered(rows.drop(columns="trial")), rows["trial"]
    first_real = trial.mask(labelled).groupby(part).transform("min")
    shared = pd.Series(~labelled).groupby([part, trial.fillna(-1)]).transform("any")
    return (~(trial >= first_real) | shared).to_numpy()


def _is_scattered(rows: pd.DataFrame, person: np.ndarray, labelled: Booleans) -> bool:
    order = np.lexsort((rows["trial"], numbered(rows.drop(columns="trial")), person))
    stretches = np.count_nonzero(np.diff(labelled[order] * 1, prepend=0) == 1)
    people = len(np.unique(person[labelled]))
    return bool(stretches > _MOST_STRETCHES * people or labelled.sum() < 3 * stretches)


def _holder(tables: Sequence[Table], column: str) -> Table:
    return next(table for table in tables if table.has(column))
