"""The result of a fit, and how it prints."""

import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gazedrift.arrays import Floats
from gazedrift.errors import counted, listed
from gazedrift.inference.estimation import FIXED, LEVEL, UNDETERMINED
from gazedrift.inference.priors import Priors, described
from gazedrift.models.protocol import Model
from gazedrift.output import writable_folder, write_table, write_text

_LISTED_IN_FULL = 6  # groups


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Maximum-likelihood or, with priors, maximum a posteriori estimates. Print it for a summary.

    Attributes:
        params: Estimated and fixed values, ready for `loglik`. After a fit by groups, each is
            an array that gives every trial its group's value.
        table: One row per group and parameter: estimate, se, low and high (95%),
            se_independent and status.
        groups: One row per group: trials, people, loglik, converged and verdict.
        excluded: Trials left out in reading or by the model, with the reasons.
        verdict: Whether the estimates can be trusted, and what to do next.
    """

    model: Model
    data: Any  # of the kind that the model takes
    by: tuple[str, ...]
    fixed: dict[str, float | Floats]
    priors: Priors
    params: dict[str, float | Floats]
    table: pd.DataFrame
    groups: pd.DataFrame
    excluded: pd.DataFrame
    verdict: str

    @property
    def loglik(self) -> float:
        return float(self.groups["loglik"].sum())

    @property
    def converged(self) -> bool:
        return bool(self.groups["converged"].all())

    @property
    def method(self) -> str:
        if self.priors:
            return f"maximum a posteriori with {described(self.priors)}"
        return "maximum likelihood"

    @property
    def over_people(self) -> pd.DataFrame:
        """After a fit by subject: each parameter's mean over people, with its 95% interval.

        Undetermined estimates, and those of fits that did not converge, are left out.
        """
        if "subject" not in self.by:
            raise AttributeError("over_people needs a fit with by='subject'.")
        table = self.with_equivalents.merge(self.groups[[*self.by, "converged"]])
        table = table[table["converged"] & ~table["status"].isin([FIXED, UNDETERMINED])]
        others = [column for column in self.by if column != "subject"]
        grouped = table.groupby([*others, "parameter"], sort=False, observed=True)["estimate"]
        summary = grouped.agg(mean="mean", se="sem", sd="std", median="median", people="count")
        half = stdtrit(summary["people"] - 1, (1 + LEVEL) / 2) * summary["se"]
        summary.insert(2, "low", summary["mean"] - half)
        summary.insert(3, "high", summary["mean"] + half)
        return summary.reset_index()

    @property
    def with_equivalents(self) -> pd.DataFrame:
        """`table`, with the other forms in which papers print some parameters."""
        rows = pd.concat([self.table, self.model.equivalents(self.data, self.table)])
        return rows.sort_index(kind="stable").reset_index(drop=True)

    @property
    def remarks(self) -> list[str]:
        """What was repaired in reading, and how many trials were excluded for each reason."""
        reasons = self.excluded["reason"].value_counts().items()
        return [
            *self.data.notes,
            *(f"Excluded: {counted(n, 'trial')} with {why}." for why, n in reasons),
        ]

    @property
    def intervals(self) -> str:
        clustered = " It and se are clustered by person; se_independent is not."
        return "low and high are a 95% interval." + clustered * bool(
            (self.groups["people"] > 1).any()
        )

    def write_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write parameters.csv, fits.csv, excluded.csv and summary.txt."""
        path = writable_folder(folder)
        write_table(path / "parameters.csv", self.table)
        write_table(path / "fits.csv", self.groups)
        write_table(path / "excluded.csv", self.excluded)
        write_text(path / "summary.txt", f"{self}\n")

    def __repr__(self) -> str:
        how = f"by {listed(self.by)}" if self.by else "pooled"
        parts = [paragraphs([f"{self.data}.", *self.remarks])]
        parts.append(
            paragraphs([f"{self.method.capitalize()}, {how}. Log-likelihood {self.loglik:.2f}."])
        )
        if "subject" not in self.by or len(self.groups) <= _LISTED_IN_FULL:
            parts.append(as_text(self.with_equivalents))
        if "subject" in self.by and len(self.over_people) and len(self.groups) > 1:
            parts.append(f"Over people:\n{as_text(self.over_people)}")
        conventions = [*self.model.conventions(self.data), self.intervals]
        parts.append("Conventions\n" + paragraphs(conventions, "  "))
        parts.append("Verdict\n" + paragraphs(self.verdict.splitlines(), "  "))
        return "\n\n".join(parts)


def as_text(table: pd.DataFrame) -> str:
    """A table for the terminal, with four significant digits."""
    return table.to_string(index=False, na_rep="", float_format=lambda x: f"{np.float64(x):.4g}")


def paragraphs(lines: Iterable[str], indent: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        96, initial_indent=indent, subsequent_indent=indent + "  ", break_long_words=False
    )
    return "\n".join(map(wrapper.fill, lines))
