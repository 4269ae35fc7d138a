"""People whose names differ only in case, as ANNA and anna do."""

import pandas as pd

from gazedrift.errors import InputError, listed


def namesakes(source: str, trials: pd.DataFrame, keys: list[str]) -> list[str]:
    """Notes on those who are shown to be different people. Any others are an error.

    One person cannot have a trial twice. `keys` name a trial, and `trials` may also have its rt.
    """
    spellings: dict[str, list[str]] = {}
    for name in map(str, trials["subject"].unique()):
        spellings.setdefault(name.casefold(), []).append(name)
    notes = []
    for names in (names for names in spellings.values() if len(names) > 1):
        own = trials[trials["subject"].isin(names)]
        within = [key for key in keys if key != "subject"]
        again = own.duplicated(within, keep=False)
        # A slip in one row leaves one trial under both spellings, with one rt.
        unlike = again & ~own.filter([*within, "rt"]).duplicated(keep=False)
        mostly = again.groupby(own["subject"], observed=True).mean().min() > 0.5
        who = listed(map(repr, names))
        if not (mostly or unlike.any()):
            raise InputError(
                f"{source} has the subjects {who}, whose trials could be one person's. Spell them "
                "alike if they are one, and give them clearly different names if they are not."
            )
        notes.append(
            f"{who} differ only in case. They are taken as different people, since they have "
            "trials of the same names."
        )
    return notes
