"""Applies a mapping to a study's tables: joins them, filters their rows and names the columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.data.data import TRIAL_KEYS, Data
from gazedrift.data.mapping.arithmetic import Formula, Lookup
from gazedrift.data.mapping.columns import mapped, with_keys
from gazedrift.data.mapping.joins import (
    joined,
    names,
    rating_lookups,
    stacked,
    trial_keys,
    trial_rows,
)
from gazedrift.data.mapping.settings import OF_FIXATIONS, ColumnMapping
from gazedrift.data.table import Table
from gazedrift.errors import InputError, counted, listed


class Tables(NamedTuple):
    """A study's tables as they were opened."""

    fixations: list[Table]
    trials: list[Table]
    ratings: list[Table]


class Filtered(NamedTuple):
    """The rows that `keep` left out, by the names of their trials."""

    rows: list[pd.DataFrame]
    condition: str

    def record(self, data: Data) -> Data:
        """List the trials that lost all their rows as excluded."""
        if not self.rows:
            return data
        rows = pd.concat(self.rows, ignore_index=True)
        data.notes += (f"Left out by keep = {self.condition!r}: {counted(len(rows), 'row')}.",)
        gone = rows[data.keys].drop_duplicates()
        read = pd.concat([data.trials[data.keys], data.excluded[data.keys]]).astype(str)
        gone = gone[~pd.MultiIndex.from_frame(gone).isin(pd.MultiIndex.from_frame(read))]
        for key in data.keys:
            if data.trials[key].dtype.kind == "i" and gone[key].str.fullmatch(r"-?\d{1,18}").all():
                gone[key] = gone[key].astype(np.int64)
        gone["reason"] = f"not {self.condition}"
        data.excluded = pd.concat([data.excluded, gone], ignore_index=True)
        return data


def apply(
    mapping: ColumnMapping, tables: Tables, prepare: Callable[[Table], Table]
) -> tuple[list[Table], Filtered]:
    """Native tables, but for spelling. `prepare` sees each after the join, with its own columns."""
    lookups: dict[str, Lookup] = {}
    if tables.ratings:
        ratings = [with_keys(table, mapping, ("item", "subject"), 1) for table in tables.ratings]
        lookups = rating_lookups(stacked(ratings))
    keys = ("subject", "trial", "block")
    fixations, trials = ([with_keys(t, mapping, keys, 2) for t in part] for part in tables[:2])
    if "block" in mapping.entries and not any(t.has("block") for t in (*fixations, *trials)):
        raise fixations[0].lacks(mapping.spellings("block")[0], "for the mapping's key block")
    parts = [(table, np.ones(len(table.cells), bool)) for table in fixations]
    if trials:
        parts = _with_trials(mapping, fixations, trials)

    of_trials = {str(name) for table in trials for name in table.cells}
    of_trials -= {str(name) for table in fixations for name in table.cells}
    result, filtered = [], Filtered([], mapping.entries.get("keep", ""))
    for table, matched in parts:
        keep = np.ones(len(table.cells), bool)
        if filtered.condition:
            keep = Formula(table, "keep", filtered.condition, lookups).holds(~matched, of_trials)
        if not keep.all():
            filtered.rows.append(names(table, trial_keys(table)).to_frame(index=False)[~keep])
        if not (matched | ~keep).all():
            table.fail(
                keep & ~matched,
                "trial",
                f"is no trial of this person in {listed((t.source for t in trials), 'or', 3)}. "
                "Check that the tables name people and trials alike, or leave it out with keep.",
            )
        if keep.any():
            result.append(mapped(prepare(table.take(keep)), mapping, lookups))
    if not result:
        raise InputError(f"In the mapping, keep = {filtered.condition!r} leaves no row.")
    return result, filtered


def _with_trials(
    mapping: ColumnMapping, fixations: list[Table], tables: list[Table]
) -> list[tuple[Table, np.ndarray]]:
    """The joined tables, each with which of its rows have a trial."""
    trials = stacked(tables)
    looks = stacked(fixations)  # at once, since a join costs much the same for any number of rows
    # A trial's own start or duration must not stand in for its fixations'.
    own = {*OF_FIXATIONS, *filter(looks.has, mapping.words(OF_FIXATIONS))} - {*TRIAL_KEYS}
    for table in fixations:
        if odd := [name for name in sorted({*own, "block"}) if looks.has(name) > table.has(name)]:
            raise table.lacks(looks.place(odd[0]).header, "as in the other files of fixations")
    rows = trial_rows(looks, trials)
    file = np.repeat(np.arange(len(fixations)), [len(table.cells) for table in fixations])
    once = (pd.Series(file).groupby(rows).transform("first") == file).to_numpy()
    looks.require(once | (rows < 0), "trial", "is this person's trial in an earlier file too.")
    parts = [(joined(looks, trials, rows, own), rows >= 0)]
    unseen = ~np.isin(np.arange(len(trials.cells)), rows)
    if unseen.any():
        # A row without gaze for each trial that has none, so that it is listed as excluded.
        rest = trials.take(unseen)
        rest = rest.renamed({}, drop=list(own))
        for name in map(str, looks.cells):
            if not rest.has(name):
                orders = name in mapping.spellings("fix_num")
                rest = rest.derived(looks.headers[name], 1 if orders else np.nan, name)
        parts.append((rest, np.ones(len(rest.cells), bool)))
    return parts
