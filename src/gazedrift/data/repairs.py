"""Which trials and people each note is about, so that a selection has notes of its own."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Integers
from gazedrift.errors import counted

_WHOLE_STUDY = "In the whole study, before selecting: "
_COUNTS = re.compile(r"\b\d[\d,]* (?:(?:fixation|trial|row|recording|sample)s?|people|person)\b")


class Repair(NamedTuple):
    """Something that was done in reading. Without a `noun`, its note gives no count."""

    what: str
    noun: str
    rows: Integers  # for each time it was done, the row of the table that names the trials

    @property
    def note(self) -> str:
        return _note(self.what, self.noun, len(self.rows))


def repaired(what: str, noun: str, rows: Integers) -> list[Repair]:
    return [Repair(what, noun, rows)] if len(rows) else []


def tally(
    names: pd.DataFrame, repairs: Iterable[Repair], earlier: pd.DataFrame | None = None
) -> pd.DataFrame | None:
    """A row for each repair and trial, with its count. `names` may name people alone."""
    parts = [] if earlier is None else [earlier]
    for repair in repairs:
        counts = np.bincount(repair.rows)
        rows = np.flatnonzero(counts)
        named = names.take(rows).astype(str)
        parts.append(named.assign(what=repair.what, noun=repair.noun, count=counts[rows]))
    if not parts:
        return None
    table = pd.concat(parts, ignore_index=True)
    return table.astype({name: "category" for name in table if name != "count"})


def notes_within(
    notes: Sequence[str], table: pd.DataFrame | None, selected: Booleans
) -> tuple[str, ...]:
    """The notes on the selected rows of a `tally`. A count that it lacks is labelled as such."""
    anew: dict[str, str | None] = {}
    if table is not None:
        counts = pd.DataFrame({"all": table["count"], "selected": table["count"] * selected})
        totals = counts.groupby([table["what"], table["noun"]], observed=True).sum()
        for (what, noun), (everywhere, here) in zip(totals.index, totals.to_numpy(), strict=True):
            if noun or not here:
                anew[_note(what, noun, everywhere)] = _note(what, noun, here) if here else None

    def within(note: str) -> str | None:
        if note in anew:
            return anew[note]
        unlabelled = _COUNTS.search(note) and not note.startswith(_WHOLE_STUDY)
        return _WHOLE_STUDY + note if unlabelled else note

    return tuple(filter(None, map(within, notes)))


def _note(what: str, noun: str, count: int) -> str:
    return f"{what}: {counted(int(count), noun)}." if noun else what
