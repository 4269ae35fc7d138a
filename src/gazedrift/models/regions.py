"""A study's trials as a model sees them: with its regions, its blanks and its columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedrift.arrays import BLANK, INSTANT, Floats, Integers, boundaries, owners
from gazedrift.data.data import Data
from gazedrift.data.table import column_key, column_keys
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, listed


def with_columns(data: Data, trials: TrialArrays, names: Sequence[str]) -> TrialArrays:
    """Add each name's column for each option, or the one column that all options share."""
    if not names:
        return trials
    columns = {name: _per_option(data, trials, name) for name in names}
    return replace(trials, columns=columns, derived={})


def require_no_columns(data: Data, names: Sequence[str]) -> None:
    """A rule's constants must not hide columns of the same names."""
    known = set(map(column_key, data.trials))
    for name in names:
        if known & {column_key(name), column_key(f"{name}_{data.options[0]}")}:
            raise InputError(
                f"Your rule's {name} has a default, so it is a constant, but the trials have such "
                "a column. Remove the default to use the column, or rename one of them."
            )


def _per_option(data: Data, trials: TrialArrays, name: str) -> Floats:
    columns = list(map(str, data.trials))
    spelt = dict(zip(column_keys(columns), columns, strict=True)) | {name: name for name in columns}

    def found(name: str) -> str | None:
        return spelt.get(name, spelt.get(column_key(name)))

    wanted = [f"{name}_{option}" for option in data.options]
    if found(name) and not any(map(found, wanted)):
        wanted = [name] * len(wanted)
    if missing := [each for each in wanted if not found(each)]:
        raise InputError(
            f"The model needs {name} for each option, but the trials have no column "
            f"{listed(missing, 'or')}. If {name} is a parameter of your rule, declare it in "
            "gazedrift.rule."
        )
    table = data.trials[list(map(found, wanted))]
    numbers = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    rows, options = np.nonzero(trials.offered & ~np.isfinite(numbers))
    if len(rows):
        trial = data.describe_trial(int(rows[0]))
        raise InputError(f"The trial with {trial} has no number in {wanted[options[0]]}.")
    return np.where(trials.offered, numbers, np.nan)


def with_attributes(data: Data, trials: TrialArrays, attributes: Sequence[str]) -> TrialArrays:
    """Number the regions through the options of each attribute in turn."""
    if len(trials.gaze) == 0:
        return trials
    if "attribute" not in data.fixations and "attribute" not in data.trials:
        raise InputError(
            "A model with attributes needs a column 'attribute' that says which one each "
            f"fixation is on: {listed(attributes, 'or')}."
        )
    codes, names = pd.factorize(data.per_fixation("attribute"), use_na_sentinel=False)
    keys = pd.Index([column_key(name) for name in attributes])
    attribute = keys.get_indexer(pd.Index([column_key(name) for name in names]))[codes]
    if (attribute < 0).any():
        at = int(attribute.argmin())
        raise InputError(
            f"The trial with {data.describe_trial(int(owners(trials.first)[at]))} has a fixation "
            f"on the attribute {names[codes[at]]!r}. The model has {listed(attributes)}."
        )
    return replace(trials, gaze=trials.gaze + len(data.options) * attribute, derived={})


def with_blanks(data: Data, trials: TrialArrays) -> TrialArrays:
    """Fill each trial, from the stimulus to the response, with the time on no option."""
    if len(trials.gaze) == 0:
        return trials
    owner, count = owners(trials.first), len(trials.choice)
    if (before := data.blanks_before()) is None:
        raise InputError(
            "blanks='noise' needs to know when the blanks were. Give the table an 'onset' column, "
            "or rows with an empty gaze."
        )
    after = data.trials["rt"].to_numpy(float) - np.bincount(owner, before + trials.duration, count)
    if (absorbed := data.absorbed_blanks()) is not None:
        trials, before = absorbed.split(trials, before)
        owner = owners(trials.first)
    place = 2 * np.arange(len(owner)) + owner
    gaze, duration = np.full(2 * len(owner) + count, BLANK), np.zeros(2 * len(owner) + count)
    gaze[place + 1], duration[place + 1], duration[place] = trials.gaze, trials.duration, before
    first: Integers = 2 * trials.first + np.arange(count + 1)
    duration[first[1:] - 1] = after
    kept = (duration > INSTANT) | (gaze != BLANK)
    first = boundaries(np.bincount(owners(first)[kept], minlength=count))
    return replace(trials, first=first, gaze=gaze[kept], duration=duration[kept], derived={})
