"""Tables beside the fixations: one row per trial, or one row per rated item."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.data import TRIAL_KEYS
from gazedrift.data.mapping.arithmetic import Lookup
from gazedrift.data.table import MISSING, Place, Table, column_key
from gazedrift.errors import InputError, counted, listed

_ENOUGH = 10  # trials to judge a correlation by


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of several tables as one. A column that a table lacks is empty there."""
    if len(tables) == 1:
        return tables[0]
    for twin in {str(name) for table in tables for name in table.cells}:
        if (key := column_key(twin)) != twin:  # RT beside rt in one table, and alone in another
            tables = [
                t.with_column(twin, t.cells[key]) if t.headers.get(key) == twin else t
                for t in tables
            ]
    cells = pd.concat([table.cells.astype(object) for table in tables], ignore_index=True)
    rows = pd.Series([row for table in tables for row in table.row_names()])
    headers = {key: name for table in tables[::-1] for key, name in table.headers.items()}
    places = {
        key: Place(next(table for table in tables if table.has(key)).place(key).header, rows)
        for key in map(str, cells)
    }
    delimiter = next((table.delimiter for table in tables if table.delimiter), None)
    source = listed((table.source for table in tables), most=3)
    notes = tuple(note for table in tables for note in table.notes)
    return Table(source, cells, headers, delimiter, places, notes)


def names(table: Table, columns: Sequence[str]) -> pd.MultiIndex:
    """What these columns call each row."""
    codes, levels = zip(*map(table.labels, columns), strict=True)
    return pd.MultiIndex(levels, codes, names=list(columns))


def nameless(keys: pd.DataFrame) -> Booleans:
    """Which rows of `names` lack a subject or a trial."""
    missing = keys["trial"].str.lower().isin(MISSING)
    return (missing | (keys["subject"] == "") if "subject" in keys else missing).to_numpy()


def trial_keys(*tables: Table) -> list[str]:
    return [key for key in TRIAL_KEYS if all(table.has(key) for table in tables)]


def trial_rows(fixations: Table, trials: Table) -> Integers:
    """Each fixation's position in the table of trials, or -1 if it has none."""
    keys = trial_keys(fixations, trials)
    known = names(trials, keys)
    for key in ("subject", "trial"):
        trials.require(known.get_level_values(key) != "", key, without_key(key))
    trials.require(
        ~known.duplicated(),
        "trial",
        "is this person's trial in an earlier row too. If trial numbers restart in each block, "
        "both the trials and the fixations need a column 'block'.",
    )
    return np.asarray(known.get_indexer(names(fixations, keys)), np.int64)


def without_key(key: str) -> str:
    return (
        f"leaves this row without a {key}. If such rows are no trials, leave them out with a "
        f"""mapping's keep, as in keep = "{key} != ''"."""
    )


def told_apart(
    fixations: Table, trials: Table, rows: Integers, own: Collection[str], rt: str
) -> tuple[Table, Table]:
    """Keep both of two columns that have one name, or names such as rt and RT, but other cells."""
    shared = [name for name in map(str, trials.cells) if fixations.has(name)]
    for name in (name for name in shared if name not in own and name not in TRIAL_KEYS):
        if not (differ := _differing(fixations, trials, rows, name)).any():
            continue
        ours, theirs = fixations.headers[name], trials.headers[name]
        if ours == name != theirs:
            trials = trials.renamed({name: theirs})
            continue
        if ours != theirs:
            fixations = fixations.renamed({name: ours})
            continue
        if name == trials.key(rt):
            _require_same_trials(fixations, trials, rows, name)
        note = (
            f"Both tables have {ours!r}, and they differ in {counted(int(differ.sum()), 'row')}. "
            f"That of the trials is used, and that of the fixations is kept as other_{name}."
        )
        fixations = fixations.copied(name, f"other_{name}")
        fixations = replace(fixations, notes=(*fixations.notes, note))
    return fixations, trials


def _differing(fixations: Table, trials: Table, rows: Integers, column: str) -> Booleans:
    """The fixations whose cell is filled, and is not what their trial has."""
    (codes, labels), (of_trials, others) = fixations.labels(column), trials.labels(column)
    ours, theirs = (np.array([column_key(name) for name in x], object) for x in (labels, others))
    differ = (rows >= 0) & ~np.isin(ours, MISSING)[codes]
    differ[differ] = ours[codes[differ]] != theirs[of_trials[rows[differ]]]
    if differ.any():
        numbers = fixations.parse(column)[0][differ], trials.parse(column)[0][rows[differ]]
        differ[differ] = ~np.isclose(*numbers)
    return np.asarray(differ)


def _require_same_trials(fixations: Table, trials: Table, rows: Integers, rt: str) -> None:
    """Two records of the response times may differ in unit or origin, but must rise together."""
    ours = pd.Series(fixations.parse(rt)[0]).groupby(rows).median().drop(-1, errors="ignore")
    both = pd.DataFrame({"ours": ours, "theirs": trials.parse(rt)[0][ours.index]}).dropna()
    if len(both) >= _ENOUGH and (r := both.corr("spearman").to_numpy()[0, 1]) < 0.5:
        raise InputError(
            f"{fixations.source} and {trials.source} both have {trials.headers[rt]!r}, but for "
            f"trials of the same name these hardly agree (r = {r:.2f}). Check that both number "
            "the trials alike. If the columns mean different things, rename one."
        )


def joined(fixations: Table, trials: Table, rows: Integers, own: Collection[str]) -> Table:
    """Give fixations their trial's columns. Those in `own` describe a fixation, and never come."""
    keys = trial_keys(fixations, trials)
    taken = [name for name in map(str, trials.cells) if name not in own and name not in keys]
    index = fixations.cells.index
    cells = trials.cells[taken].reset_index(drop=True).reindex(rows).set_axis(index)
    where = pd.Series(trials.row_names()).reindex(rows).set_axis(index)
    here = pd.Series(fixations.row_names(), index)
    places = {name: Place(fixations.place(name).header, here) for name in map(str, fixations.cells)}
    return replace(
        fixations,
        source=f"{fixations.source} with {trials.source}",
        cells=pd.concat([fixations.cells.drop(columns=taken, errors="ignore"), cells], axis=1),
        headers={**fixations.headers, **{name: trials.headers[name] for name in taken}},
        delimiter=fixations.delimiter or trials.delimiter,
        notes=tuple(dict.fromkeys((*fixations.notes, *trials.notes))),
        places=places | {name: Place(trials.place(name).header, where) for name in taken},
    )


def rating_lookups(ratings: Table) -> dict[str, Lookup]:
    """A function for each column of ratings. Without a subject, they hold for everyone."""
    ratings = ratings.take(~_items(ratings, [], "item").get_level_values(0).isin(MISSING))
    person = ["subject"] if ratings.has("subject") else []
    advice = "Keep one row for each." if person else "If people differ, add a column 'subject'."
    ratings.require(
        ~_items(ratings, person, "item").duplicated(), "item", f"is rated twice. {advice}"
    )
    columns = [name for name in map(str, ratings.cells) if name not in ("subject", "item")]
    return {name: partial(_rated, ratings, person, name) for name in columns}


def _items(table: Table, person: list[str], column: str) -> pd.MultiIndex:
    found = names(table, [*person, column])
    people = [found.get_level_values(key) for key in person]
    return pd.MultiIndex.from_arrays([*people, found.get_level_values(-1).map(column_key)])


def _rated(ratings: Table, person: list[str], rating: str, table: Table, column: str) -> Floats:
    wanted = _items(table, person, column)
    rows = _items(ratings, person, "item").get_indexer(wanted)
    values = np.append(ratings.numbers(rating), np.nan)[rows]
    shown = ~wanted.get_level_values(-1).isin(MISSING)
    whose = " by this person" if person else ""
    table.require(
        ~shown | ~np.isnan(values), column, f"has no {rating}{whose} in {ratings.source}."
    )
    return np.where(shown, values, np.nan)
