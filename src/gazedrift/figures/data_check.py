"""`check`: how data were understood, what was left out, and signs of trouble."""

import os
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from gazedrift.analysis.timelines import Timeline, explanation, timelines
from gazedrift.checking.signs import Sign, signs
from gazedrift.data import screening
from gazedrift.data.data import Data
from gazedrift.data.files import Source
from gazedrift.data.mapping.starter import starter_mapping
from gazedrift.data.readers import listed_sources, read
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, UnknownLayoutError, counted, listed
from gazedrift.output import run, write_table, write_text

if TYPE_CHECKING:
    from gazedrift.figures.plate import Plate

_DRAWN, _PRINTED = 6, 3  # trials
_MOST_PEOPLE = 60  # that are printed
_SHARES = ("tracked", "lost", "best_chosen", "chance")


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `gazedrift.check` found. Print it, or `save` it.

    Attributes:
        data: The data as they were read, with their `notes` and `excluded`.
        understood: Which layout it was, and which column and code became what.
        people: One row per person, with counts and the measures that the rules for people use.
        signs: One row per sign of trouble: its kind, the message and the people concerned.
    """

    data: Recording
    understood: pd.DataFrame
    people: pd.DataFrame
    signs: pd.DataFrame
    timelines: Sequence[Timeline]

    def plate(self) -> "Plate":
        """The picture of a few trials. Its `figure()` is a matplotlib figure."""
        from gazedrift.figures.timelines import timeline_plate  # matplotlib is slow to import

        if not self.timelines:
            raise InputError("There is no picture of two-step trials.")
        return timeline_plate(self.timelines, self.data.simulated)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write check.txt, the tables as CSV, and the picture as trials.png and trials.pdf."""
        tables = {
            "understood": self.understood,
            "people": self.people,
            "excluded": self.data.excluded,
            "signs": self.signs.assign(people=self.signs["people"].map(", ".join)),
        }
        with run(folder, check_files(picture=bool(self.timelines))) as staged:
            write_text(staged / "check.txt", f"{self}\n")
            for name, table in tables.items():
                write_table(staged / f"{name}.csv", table, self.data.simulated)
            if self.timelines:
                self.plate().save(staged)

    def __repr__(self) -> str:
        width = max(map(len, self.understood["matter"]), default=0)
        sections = {
            "Understood as": [
                _wrapped(f"{matter:<{width}}  {meaning}", width + 2)
                for matter, meaning in self.understood.to_numpy()
            ],
            "Repairs": _points(self.data.notes) or ["None."],
            "People": self._people(),
            "Excluded": _points(self._exclusions()) or ["No trial."],
        }
        if self.timelines:
            shown = self.timelines[:: -(-len(self.timelines) // _PRINTED)]
            sections["A few trials"] = [
                textwrap.fill(explanation(shown[0]), 98),
                *(each.text() for each in shown),
            ]
            sections["Signs of trouble"] = _points(self.signs["message"]) or ["None found."]
        parts = [
            f"{title}\n" + textwrap.indent("\n".join(lines), "  ")
            for title, lines in sections.items()
            if lines
        ]
        return "\n\n".join([repr(self.data), *parts])

    def _people(self) -> list[str]:
        formats: dict[Any, Any] = dict.fromkeys(_SHARES, "{:.0%}".format)
        formats |= {"median_rt": "{:,.0f}".format, "p": "{:.2g}".format}
        shown = self.people.head(_MOST_PEOPLE).drop(columns="tested", errors="ignore")
        lines = [shown.to_string(index=False, formatters=formats, na_rep="-")]
        rest = len(self.people) - len(shown)
        return lines + [f"and {rest:,} more, who are in people.csv (--out)"] * (rest > 0)

    def _exclusions(self) -> Iterable[str]:
        for reason, rows in self.data.excluded.groupby("reason", sort=False, observed=True):
            keys = [str(name) for name in rows if name != "reason"]
            names = ["/".join(map(str, row)) for row in rows[keys].to_numpy(object)]
            yield f"{reason}: {counted(len(rows), 'trial')} ({'/'.join(keys)} {listed(names)})"


def check_files(picture: bool) -> list[str]:
    names = ["check.txt", "understood.csv", "people.csv", "excluded.csv", "signs.csv"]
    return [*names, "trials.png", "trials.pdf", "trials.csv"] if picture else names


def check(source: Recording | Source | Sequence[Source], *more: Source, **reading: Any) -> Check:
    """Say how data were understood, what was excluded, and what looks wrong. Nothing is fitted.

    Args:
        source: What `gazedrift.read` takes, or data that have been read, also two-step data.
        *more: Further tables.
        **reading: The other arguments of `gazedrift.read`.

    If the columns or codes are unknown, the error's `starter` is a mapping to start from.
    """
    if not isinstance(source, Recording):
        data: Recording = _read(source, more, reading)
    elif more or reading:
        raise InputError("These data have been read already. Give the other arguments to read.")
    elif source.trials.empty:
        raise InputError("These data have no trials to check.")
    else:
        data = source
    if isinstance(data, Data):
        people = screening.people(data).drop(columns="lowest_p")
        understood, found, trials = data.understood, signs(data, people), timelines(data, _DRAWN)
    else:
        people, understood, found, trials = screening.counts(data), (), [], []
    return Check(
        data,
        pd.DataFrame(list(understood), columns=["matter", "meaning"]),
        people.reset_index(),
        pd.DataFrame(found, columns=list(Sign._fields)),
        trials,
    )


def _read(
    source: Source | Sequence[Source], more: Sequence[Source], reading: dict[str, Any]
) -> Data:
    try:
        return read(source, *more, **reading)
    except UnknownLayoutError as error:
        error.starter = starter_mapping(listed_sources(source, more, None))
        error.advice = f"\n\n{error.starter}" if error.starter else ""
        raise


def _points(lines: Iterable[str]) -> list[str]:
    return [_wrapped(f"- {line}", 2) for line in lines]


def _wrapped(text: str, indent: int) -> str:
    """Paths and names stay whole."""
    return textwrap.fill(
        text, 98, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
