"""The groupdata.mat of Kool, Cushman & Gershman 2016."""

from pathlib import Path

import numpy as np
import pandas as pd

from gazedrift.errors import InputError
from gazedrift.two_step.steps import REWARD_CHANCES

NAMES = {
    "state2": "state",
    "win": "reward",
    **dict(zip(("ps1a1", "ps1a2", "ps2a1", "ps2a2"), REWARD_CHANCES, strict=True)),
}
LEFT_OUT = "left_out_by_study"
_KEPT = ["trial", "choice1", "choice2", "rt1", "rt2", "common", "practice", *NAMES]


def open_groupdata(path: Path, everyone: bool) -> pd.DataFrame:
    """One row per trial. People are numbered from 1, as in the list of those included."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        group = loadmat(str(path), appendmat=False, simplify_cells=True)["groupdata"]
        people = [group["subdata"]] if isinstance(group["subdata"], dict) else group["subdata"]
        tables = {
            number: pd.DataFrame({name: person[name] for name in _KEPT if name in person})
            for number, person in enumerate(people, start=1)
        }
        table = pd.concat(tables, names=["subject"]).reset_index("subject").reset_index(drop=True)
    except (
        OSError,
        MatReadError,
        ValueError,
        LookupError,
        TypeError,
        NotImplementedError,
    ) as error:
        why = getattr(error, "strerror", None) or "it has no groupdata.subdata as Kool's file does"
        raise InputError(f"{path} cannot be read: {why}. Other tables can be CSV.") from error
    if "i" in group and not everyone:
        table[LEFT_OUT] = ~table["subject"].isin(np.atleast_1d(group["i"]))
    return table
