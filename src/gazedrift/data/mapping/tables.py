"""Applies a mapping to a study's tables: joins them, filters their rows and names the columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Integers
from gazedrift.data.data import TRIAL_KEYS, Data
from gazedrift.data.mapping.arithmetic import Formula, Lookup
from gazedrift.data.mapping.columns import mapped, with_keys
from gazedrift.data.mapping.joins import (
    joined,
    nameless,
    names,
    rating_lookups,
    stacked,
    told_apart,
    trial_keys,
    trial_rows,
)
from gazedrift.data.mapping.settings import OF_FIXATIONS, ColumnMapping
from gazedrift.data.repairs import Repair, tally
from gazedrift.data.table import Table
from gazedrift.errors import InputError, listed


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
        repair = Repair(f"Left out by keep = {self.condition!r}", "row", np.arange(len(rows)))
        data.notes += (repair.note,)
        data.repairs = tally(rows[data.keys], [repair], data.repairs)
        gone = rows.loc[~nameless(rows[data.keys]), data.keys].drop_duplicates()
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
    condition = mapping.entries.get("keep", "")

    def allowed(table: Table, matched: Booleans | None = None) -> Booleans:
        rows = np.ones(len(table.cells), bool) if matched is None else matched.copy()
        if condition:
            rows[rows] = Formula(table.take(rows), "keep", condition, lookups).holds()
        return rows

    result, filtered = [], Filtered([], condition)
    parts = _with_trials(mapping, fixations, trials) if trials else [(t, None) for t in fixations]
    for table, matched in parts:
        keep = allowed(table, matched)
        if not keep.all():
            filtered.rows.append(names(table, trial_keys(table)).to_frame(index=False)[~keep])
        if keep.any():
            result.append(mapped(prepare(table.take(keep)), mapping, lookups))
    if not result:
        raise InputError(f"In the mapping, keep = {filtered.condition!r} leaves no row.")
    return result, filtered


def may_keep(table: Table, mapping: ColumnMapping) -> Booleans:
    """The rows that `keep` does not leave out by this table's own columns."""
    if "keep" not in mapping.entries:
        return np.ones(len(table.cells), bool)
    return Formula(table, "keep", mapping.entries["keep"]).may_hold()


def spare_rows(trials: Table, mapping: ColumnMapping, *others: Table) -> Booleans:
    """The rows that `keep` leaves out and that name no trial of their own, such as instructions.

    Any other row that it leaves out is still needed, to leave out that trial's gaze. A trial's
    name has the keys that the `others` have too.
    """
    left_out = ~may_keep(trials, mapping)
    if not left_out.any() or not trials.has("trial"):
        return np.zeros(len(left_out), bool)
    known = names(trials, trial_keys(trials, *others))
    kept_first = np.argsort(left_out, kind="stable")
    again = np.zeros(len(left_out), bool)
    again[kept_first] = known[kept_first].duplicated()
    return left_out & (again | nameless(known.to_frame()))


def _with_trials(
    mapping: ColumnMapping, fixations: list[Table], tables: list[Table]
) -> Sequence[tuple[Table, Booleans | None]]:
    """The joined tables, each with the rows that `keep` is still to judge."""
    trials = stacked(tables)
    looks = stacked(fixations)  # at once, since a join costs much the same for any number of rows
    # A trial's own start or duration must not stand in for its fixations'.
    own = {*OF_FIXATIONS, *filter(looks.has, mapping.words(OF_FIXATIONS))} - {*TRIAL_KEYS}
    for table in fixations:
        if odd := [name for name in sorted({*own, "block"}) if looks.has(name) > table.has(name)]:
            raise table.lacks(looks.place(odd[0]).header, "as in the other files of fixations")
    spare = spare_rows(trials, mapping, looks)
    trials, others = trials.take(~spare), trials.take(spare)
    rows, wanted = trial_rows(looks, trials), may_keep(looks, mapping)
    looks.require(
        (rows >= 0) | ~wanted,
        "trial",
        f"is no trial of this person in {listed((t.source for t in tables), 'or', 3)}. "
        "Check that the tables name people and trials alike, or leave it out with keep.",
    )
    kept = np.append(may_keep(trials, mapping), False)[rows]
    if spare.any():
        # Practice may have had the same numbers as the trials that count.
        keys = trial_keys(looks, trials)
        contested = kept & names(looks, keys).isin(names(others, keys))
        rows = np.where(contested & ~wanted, -1, rows)
        _require_one_run(looks, rows, contested & wanted)
    file = np.repeat(np.arange(len(fixations)), [len(table.cells) for table in fixations])
    once = (pd.Series(file).groupby(rows).transform("first") == file).to_numpy()
    looks.require(
        once | ~kept | (rows < 0), "trial", "is this person's trial in an earlier file too."
    )
    looks, trials = told_apart(looks, trials, rows, own, mapping.names("rt")[0])
    parts: list[tuple[Table, Booleans | None]] = [(joined(looks, trials, rows, own), rows >= 0)]
    unseen = ~np.isin(np.arange(len(trials.cells)), rows)
    if unseen.any():
        # A row without gaze for each trial that has none, so that it is listed as excluded.
        rest = trials.take(unseen)
        rest = replace(rest.renamed({}, drop=list(own)), notes=())
        for name in map(str, looks.cells):
            if not rest.has(name):
                orders = name in mapping.spellings("fix_num")
                rest = rest.derived(looks.headers[name], 1 if orders else np.nan, name)
        parts.append((rest, None))
    return parts


def _require_one_run(looks: Table, rows: Integers, contested: Booleans) -> None:
    opens = np.diff(rows, prepend=-1) != 0
    resumed = np.zeros(len(rows), bool)
    resumed[opens] = pd.Index(rows[opens]).duplicated()
    looks.require(
        ~(resumed & contested),
        "trial",
        "returns to a trial that had ended, and keep leaves out another trial of this name. Give "
        "the fixations the columns that keep uses, or give both tables a column 'block'.",
    )
