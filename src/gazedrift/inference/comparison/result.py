"""The result of comparing models, and how it prints."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.errors import counted, listed
from gazedrift.inference.comparison.ranking import tied_with
from gazedrift.inference.estimation import LEVEL
from gazedrift.inference.result import as_text, paragraphs
from gazedrift.inference.saving.storage import Saveable
from gazedrift.output import write_results

TEST_COLUMNS = [
    "model", "against", "test", "difference", "se", "statistic", "df", "p", "p_naive_chi2", "note",
]  # fmt: skip
_NESTED = ("likelihood ratio", "Rao-Scott")
_CRITERIA = {"aic": "AIC", "held_out": "held-out log-likelihood", "elpd_loo": "PSIS-LOO"}
_SUMS = ("loglik", "aic", "bic", "held_out", "elpd_loo", "difference")


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Saveable):
    """What `compare` returns. Print it for a summary.

    Attributes:
        table: One row per model, the best by `criterion` first. Of those that tie within
            their Monte-Carlo `loglik_error`, the simplest is first, unless a test rejects it.
        tests: One row per pair of models and test. `difference` is what `model` gains over
            `against`, in log-likelihood. With several people, its `se` is from their spread.
        people: Each person's share of the criterion under each model, as a log-likelihood.
        seed: What split the data for cross-validation, or None.
        notes: The data, and then what a reader should know about this comparison.
    """

    table: pd.DataFrame
    tests: pd.DataFrame
    people: pd.DataFrame
    criterion: str
    seed: int | None
    notes: tuple[str, ...]

    @property
    def verdict(self) -> str:
        """Which model is better, how sure that is, and what could mislead."""
        if self.table[self.criterion].isna().any():
            lines = ['Fits with priors can be ranked by cross-validation alone: give cv="trials".']
        else:
            best, criterion = self.table["model"].iloc[0], _CRITERIA[self.criterion]
            lines = [f"{best!r} comes first by {criterion}."]
            if len(tied := self.table["model"][tied_with(self.table, self.criterion, 0)]) > 1:
                lines = [
                    f"{listed(map(repr, tied))} tie by {criterion}, within their numerical "
                    f"error. {best!r} is listed first: the simplest that no test below rejects."
                ]
            elif "best_for" in self.table:
                wins = self.table["best_for"].iloc[0]
                lines[0] += f" It is the best for {wins} of {len(self.people)} people."
            best_by_bic = int(self.table["bic"].argmin()) if self.criterion == "aic" else 0
            if best_by_bic and not tied_with(self.table, "bic", best_by_bic)[0]:
                lines.append(f"BIC prefers {self.table['model'].iloc[best_by_bic]!r}.")
            tests = self.tests[(self.tests[["model", "against"]] == best).any(axis=1)]
            if self.criterion == "held_out":
                tests = tests[tests["test"] == "held out"]
            lines += [_finding(test) for test in tests.itertuples()]
        return "\n".join([*lines, *self.notes[1:]])

    def write_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write comparison.csv, tests.csv, people.csv and summary.txt."""
        tables = {"comparison": self.table, "tests": self.tests, "people": self.people}
        write_results(folder, tables, str(self))

    def __repr__(self) -> str:
        parts = [paragraphs(self.notes[:1]), _as_text(self.table)]
        if len(self.tests):
            parts.append(f"Tests:\n{_as_text(self.tests.drop(columns='note'))}")
        return "\n\n".join([*parts, "Verdict\n" + paragraphs(self.verdict.splitlines(), "  ")])


def _as_text(table: pd.DataFrame) -> str:
    """Sums keep their decimals, since it is their differences that matter."""
    table = table.dropna(axis=1, how="all")
    sums = [name for name in _SUMS if name in table]
    return as_text(table.assign(**{x: table[x].map("{:.2f}".format, "ignore") for x in sums}))


def _finding(test: Any) -> str:
    if np.isnan(test.p):
        return f"{test.model!r} cannot be tested against {test.against!r}. {test.note}"
    clear = test.p < 1 - LEVEL
    evidence = f"{test.test}, " + ("p < 0.0001" if test.p < 1e-4 else f"p = {test.p:.2g}")
    if test.test in _NESTED:
        extra = counted(int(test.df), "extra parameter")
        found = "fits better than" if clear else "does not fit clearly better than"
        line = f"With its {extra}, {test.model!r} {found} {test.against!r} ({evidence})."
    else:
        found = "is better than" if clear else "cannot be told from"
        gain = f"a gain of {test.difference:.1f} with se {test.se:.1f}"
        line = f"{test.model!r} {found} {test.against!r} ({gain}; {evidence})."
    return f"{line} {test.note}".strip()
