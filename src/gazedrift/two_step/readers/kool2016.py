"""The groupdata.mat of Kool, Cushman & Gershman 2016."""

from pathlib import Path

import numpy as np
import pandas as pd

from gazedrift.data.contents import open_bytes
from gazedrift.data.file_types.matlab_variables import variables
from gazedrift.data.files import reading
from gazedrift.errors import InputError
from gazedrift.two_step.steps import REWARD_CHANCES

NAMES = {
    "state2": "state",
    "win": "reward",
    **dict(zip(("ps1a1", "ps1a2", "ps2a1", "ps2a2"), REWARD_CHANCES, strict=True)),
}
LEFT_OUT = "left_out_by_study"
_KEPT = ["trial", "choice1", "choice2", "rt1", "rt2", "common", "practice", *NAMES]


def open_groupdata(path: Path, everyone: bool) -> pd.DataFrame | None:
    """One row per trial, or None for another MAT file. People are numbered from 1, as in `i`."""
    with reading(path, "a MAT file"):
        group = variables(open_bytes(path), path).get("groupdata")
    if not isinstance(group, dict) or "subdata" not in group:
        return None
    try:
        people = [group["subdata"]] if isinstance(group["subdata"], dict) else group["subdata"]
        tables = {
            number: pd.DataFrame({name: person[name] for name in _KEPT if name in person})
            for number, person in enumerate(people, start=1)
        }
        table = pd.concat(tables, names=["subject"]).reset_index("subject").reset_index(drop=True)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} has a groupdata.subdata unlike that of Kool's file.") from error
    if "i" in group and not everyone:
        table[LEFT_OUT] = ~table["subject"].isin(np.atleast_1d(group["i"]))
    return table
