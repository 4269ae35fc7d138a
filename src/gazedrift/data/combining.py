"""Makes one study of those in several tables, such as one for each person."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gazedrift.data.data import TRIAL_KEYS, VALUE, option_names
from gazedrift.data.runs import first_rows
from gazedrift.data.study import Study
from gazedrift.data.table import column_key, column_keys
from gazedrift.errors import InputError, listed


def combine(studies: list[Study]) -> Study:
    """Put the trials of several tables one after another."""
    first = studies[0]
    if len(studies) == 1:
        return first
    spelling: dict[str, str] = {}
    studies = [replace(study, rows=_respelt(study.rows, spelling)) for study in studies]
    structural = [[column for column in s.rows if _is_structural(str(column))] for s in studies]
    for study, columns in zip(studies, structural, strict=True):
        if odd := sorted(map(str, set(columns) ^ set(structural[0]))):
            raise InputError(f"Only one of {first.source} and {study.source} has {listed(odd)}.")
    rows = _end_to_end([study.rows for study in studies])
    options = first.rows["gaze"].dtype
    for column in rows.columns[rows.dtypes == np.dtype(object)]:  # numbers here, text there
        rows[column] = rows[column].map(_as_text, na_action="ignore")
    rows = rows.astype({"choice": object, "gaze": object}).astype(
        {"choice": options, "gaze": options}
    )
    if "attribute" in rows:
        rows["attribute"] = rows["attribute"].astype(str).astype("category")
    keys = [key for key in TRIAL_KEYS if key in rows]
    for key in keys:
        if not pd.api.types.is_integer_dtype(rows[key]):
            rows[key] = pd.Categorical(rows[key].astype(str))
    offsets = np.cumsum([0, *(study.owner[-1] + 1 for study in studies)])
    owner = np.concatenate([study.owner + at for study, at in zip(studies, offsets, strict=False)])
    trials = rows[keys].iloc[first_rows(owner)]
    if (again := trials.duplicated().to_numpy()).any():
        study = studies[int(np.searchsorted(offsets, again.argmax(), side="right")) - 1]
        trial = ", ".join(f"{key} {name}" for key, name in trials[again].iloc[0].items())
        raise InputError(
            f"{study.source} has {trial}, as an earlier table does. If they are different "
            "trials, add a column named 'block' that tells them apart."
        )
    if not trials.duplicated(["subject", "trial"]).any():
        keys = ["subject", "trial"]
    notes = [note for study in studies for note in study.notes]
    return Study(listed(study.source for study in studies), rows, owner, keys, notes)


def _end_to_end(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """A covariate that is empty in one table is read there as text, and must not make it all so."""
    empty = [[x for x in t.columns if t[x].dtype == "str" and t[x].isna().all()] for t in tables]
    filled = (table.drop(columns=names) for table, names in zip(tables, empty, strict=True))
    columns = list(dict.fromkeys(name for table in tables for name in table))
    return pd.concat(filled, ignore_index=True).reindex(columns=columns)


def _respelt(rows: pd.DataFrame, spelling: dict[str, str]) -> pd.DataFrame:
    """Spell columns and options as the first table that had them did."""
    keys = dict(zip(rows, column_keys(list(map(str, rows))), strict=True))
    respelt = {name: spelling.setdefault(key, str(name)) for name, key in keys.items()}
    rows = rows.rename(columns={old: new for old, new in respelt.items() if new not in rows})
    options = option_names(rows)
    if "attribute" in rows:
        named = rows["attribute"].cat.categories
        spelt = [spelling.setdefault(f"attribute {column_key(name)}", name) for name in named]
        rows["attribute"] = rows["attribute"].cat.rename_categories(spelt)
    return rows.assign(
        **{name: rows[name].cat.rename_categories(options) for name in ("choice", "gaze")}
    )


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _is_structural(column: str) -> bool:
    return column.startswith(VALUE) or column in ("block", "onset")
