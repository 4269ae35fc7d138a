"""Sets each recorded trial beside its behaviour, in ms and by option, for checks before mapping."""

from contextlib import suppress

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.mapping.arithmetic import Formula
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.table import Table, column_key
from gazedrift.data.time_units import in_seconds
from gazedrift.data.trackers.export import texts
from gazedrift.data.trackers.windows import next_starts
from gazedrift.errors import InputError


def paired_trials(
    windows: pd.DataFrame,
    looks: pd.DataFrame,
    behaviour: Table,
    mapping: ColumnMapping,
    unit: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each window with its behaviour, indexed by its position there; and the looks at options."""
    row, start, end = windows.index, windows["start"], windows["end"]
    choice = _options(_choices(behaviour, mapping)[row], mapping.codes("choice"))
    looked = _options(looks["label"].to_numpy(), mapping.codes("gaze"))
    codes, _ = pd.factorize(np.r_[choice, looked])
    looks = looks.assign(option=codes[len(row) :], end=looks["onset"] + looks["duration"])
    at_options = looks[looks["option"] >= 0]
    trials = pd.DataFrame(
        {
            "person": pd.factorize(texts(behaviour, "subject")[row])[0],
            "rt": _response_times(behaviour, mapping, unit)[row],
            "choice": codes[: len(row)],
            "length": end.where(np.isfinite(end), windows["last_gaze"]) - start,
            "until_next": next_starts(windows["recording"].to_numpy(), start.to_numpy()) - start,
        }
    ).replace({"length": {np.inf: np.nan}})
    for name, rows in (("last_look", looks), ("last_option", at_options)):
        trials[name] = rows.groupby("trial")["end"].max().reindex(range(len(row))).to_numpy()
    return trials.assign(rt=trials["rt"].where(trials["rt"] > 0)), at_options


def _choices(behaviour: Table, mapping: ColumnMapping) -> np.ndarray:
    """As text. What is wrong with them is reported later."""
    text = mapping.entries.get("choice", "choice")
    if not behaviour.has(behaviour.key(text)):
        with suppress(InputError):
            behaviour = behaviour.derived(text, Formula(behaviour, "choice", text).numbers(), text)
    return texts(behaviour, behaviour.key(text))


def _options(labels: np.ndarray, codes: dict[str, str] | None) -> np.ndarray:
    """The option that each label stands for, or None."""
    codes = codes or {}
    index, distinct = pd.factorize(labels)
    meant = (x and codes.get(column_key(x), codes.get("other", x)) for x in distinct)
    options = [column_key(name.partition("/")[0]) or None for name in meant]
    return np.array(options, object)[index]


def _response_times(behaviour: Table, mapping: ColumnMapping, unit: str | None) -> Floats:
    """In ms. What is wrong with them is reported later, for the rows that are kept."""
    text, rt = mapping.entries.get("rt", "rt"), np.full(len(behaviour.cells), np.nan)
    if behaviour.has(behaviour.key(text)):
        rt = behaviour.parse(behaviour.key(text))[0]
    else:
        with suppress(InputError):
            rt = Formula(behaviour, "rt", text).numbers()
    return rt * (1000 if unit == "s" or (unit is None and in_seconds(rt, "rt")) else 1)
