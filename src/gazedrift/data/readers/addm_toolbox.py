"""The aDDM-Toolbox's pair of files, expdata.csv and fixations.csv, as a mapping."""

from typing import Any

from gazedrift.data.mapping.tables import Tables
from gazedrift.errors import InputError

NAME = "The aDDM-Toolbox's pair of files, expdata.csv and fixations.csv, as a mapping"
_TRIALS = ("parcode", "trial", "rt", "choice", "item_left", "item_right")
_FIXATIONS = ("parcode", "trial", "fix_item", "fix_time")
COLUMNS = (*_TRIALS, *_FIXATIONS)
_MAPPING = {
    "subject": "parcode",
    "gaze": "fix_item",
    "duration": "fix_time",
    "value": "item_{option}",
    "options": ["left", "right"],
    "choice_codes": {"-1": "left", "1": "right"},
    "gaze_codes": {"1": "left", "2": "right", "other": ""},
}


def recognise(tables: Tables, entries: dict[str, Any]) -> tuple[Tables, dict[str, Any]]:
    """If these are such files, tell them apart and complete the user's mapping."""
    given = [*tables.fixations, *tables.trials]
    fixations = [table for table in given if table.has(*_FIXATIONS)]
    trials = [table for table in given if table.has(*_TRIALS) and not table.has(*_FIXATIONS)]
    if len(fixations) + len(trials) < len(given):
        return tables, entries
    if not fixations or not (trials or entries or fixations[0].has(*_TRIALS)):
        raise InputError(
            f"{given[0].source} is one of the aDDM-Toolbox's two files. Give both the trials "
            "(expdata.csv) and the fixations (fixations.csv)."
        )
    if not trials and not fixations[0].has(*_TRIALS):
        return tables, entries
    return Tables(fixations, trials, tables.ratings), _MAPPING | entries
