"""The result of a fit, and how it prints."""

import os
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats
from gazedrift.data.recording import Recording
from gazedrift.errors import counted, listed
from gazedrift.inference import over_people
from gazedrift.inference.cautions import misread
from gazedrift.inference.estimation import COLUMNS, FIXED, UNDETERMINED
from gazedrift.inference.fitted_params import fitted_params, fixed_for
from gazedrift.inference.priors import Priors, described
from gazedrift.inference.saving.storage import Saveable
from gazedrift.inference.shared_terms import AsWritten
from gazedrift.inference.workers import Progress
from gazedrift.models.protocol import Model
from gazedrift.models.study_settings import with_settings_of
from gazedrift.output import write_results

_LISTED_IN_FULL = 6  # groups


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Saveable):
    """Maximum-likelihood or, with priors, maximum a posteriori estimates. Print it for a summary.

    Attributes:
        model: As it was fitted, with any settings that it took from the study.
        formulas: With the terms that compare people, which `given_formulas` may lack.
        counted: Which trials the likelihood counted.
        table: One row per group, parameter and condition of its formula: estimate, se, low and
            high (95%), se_independent and status.
        contrasts: The formulas' differences between conditions and their slopes, on the natural
            scale, with p values.
        coefficients: The formulas' terms, on the scale that `link` names.
        groups: One row per group: trials, people, parameters, loglik, converged and verdict;
            and, where the likelihood is estimated, its Monte-Carlo error, loglik_error.
        excluded: Trials left out in reading or by the model, with the reasons.
        verdict: Whether the estimates can be trusted, and what to do next.
    """

    model: Model
    data: Any  # of the kind that the model takes
    by: tuple[str, ...]
    fixed: dict[str, float | Floats]
    formulas: tuple[str, ...]
    priors: Priors
    starts: int
    counted: Booleans
    table: pd.DataFrame
    contrasts: pd.DataFrame
    coefficients: pd.DataFrame
    groups: pd.DataFrame
    excluded: pd.DataFrame
    verdict: str
    given_formulas: tuple[str, ...] | None = None  # None if `formulas` were taken as written

    @cached_property
    def params(self) -> dict[str, float | Floats]:
        """Estimated and fixed values, for `loglik`. After `by` or a formula, one per trial."""
        return self.params_for(self.data)

    def params_for(self, data: Recording) -> dict[str, float | Floats]:
        """The same for any trials. Those of a group that was not fitted get the groups' median."""
        params = fitted_params(self, data.trials) | fixed_for(self.fixed, self.data, data)
        return with_settings_of(self.model, params)

    def refit(self, data: Recording | None = None, **changes: Any) -> "Fit":
        """The same fit of other data, or with other arguments of `fit`."""
        from gazedrift.inference.fitting import fit  # which needs this class

        data = self.data if data is None else data
        same: dict[str, Any] = {
            "by": self.by,
            "formulas": AsWritten(self.formulas)
            if self.given_formulas is None
            else self.given_formulas,
            "priors": self.priors,
            "starts": self.starts,
        }
        if "fix" not in changes:
            same["fix"] = fixed_for(self.fixed, self.data, data)
        if data is self.data:
            same["trials"] = self.selected
        return fit(changes.pop("model", self.model), data, **same | changes)

    def profile(
        self,
        parameters: str | Sequence[str] | None = None,
        *,
        client: Any = None,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """95% profile-likelihood intervals, widened by the clustering if the fit pools people."""
        from gazedrift.inference.profile import profile  # which needs this class

        return profile(self, parameters, client, progress)

    def bootstrap(
        self,
        repeats: int = 1000,
        seed: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        client: Any = None,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """95% percentile intervals for the estimates and the contrasts.

        A fit that pools people resamples them. Any other is simulated from its estimates.
        With a `checkpoint` folder, an interrupted run goes on where it stopped.
        """
        from gazedrift.inference.bootstrap import bootstrap  # which needs this class

        return bootstrap(self, repeats, seed, checkpoint, client, progress)

    def repeat(self, data: Recording | None = None, **changes: Any) -> "Fit":
        """`refit` for a part or a resample of the data: with these very formulas, and no check."""
        return self.refit(data, formulas=AsWritten(self.formulas), check=False, **changes)

    @property
    def selected(self) -> Booleans | None:
        """The trials that it counted or could not use. None if it counted all."""
        if self.counted.all():
            return None
        selected = self.counted.copy()
        selected[self.model.likelihood(self.data).unusable.index] = True
        return selected

    @property
    def conditions(self) -> list[str]:
        """The columns of `table` that the formulas' factors add."""
        return list(self.table.columns[len(self.by) : -len(COLUMNS)])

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
        """After a fit by subject: each parameter's mean and median, with 95% intervals.

        Everyone counts. `undetermined` says for how many of the `people` the estimate is so, or
        did not converge. A parameter on which nobody's trials bear at all is left out.
        """
        table = self.with_equivalents
        table = table[table["status"] != FIXED]
        return self._over_people(table, [*self.conditions, "parameter"], tests=False)

    @property
    def contrasts_over_people(self) -> pd.DataFrame:
        """The same for each contrast, over those who have it, with a t test and a sign test."""
        vague = self.table.loc[self.table["status"] == UNDETERMINED, [*self.by, "parameter"]]
        marked = vague.drop_duplicates().assign(status=UNDETERMINED)
        table = self.contrasts.merge(marked, how="left")
        return self._over_people(table, ["parameter", "contrast"], tests=True)

    def _over_people(self, table: pd.DataFrame, keys: list[str], tests: bool) -> pd.DataFrame:
        if "subject" not in self.by:
            raise AttributeError("A summary over people needs a fit with by='subject'.")
        table = table.merge(self.groups[[*self.by, "converged"]])
        vague = table["status"] == UNDETERMINED
        table["undetermined"] = vague | ~table["converged"]
        table["arbitrary"] = vague & table["se"].isna()
        keys = [*(column for column in self.by if column != "subject"), *keys]
        return over_people.summarised(table, keys, tests)

    @property
    def with_equivalents(self) -> pd.DataFrame:
        """`table`, with the other forms in which papers print some parameters."""
        rows = pd.concat([self.table, self.model.equivalents(self.data, self.table)])
        return rows.sort_index(kind="stable").reset_index(drop=True)

    @property
    def remarks(self) -> list[str]:
        """What was repaired in reading, and how many trials were excluded for each reason."""
        return remarks_on(self.data, self.excluded)

    @property
    def intervals(self) -> str:
        clustered = " It and se are clustered by person; se_independent is not."
        return "low and high are a 95% interval." + clustered * bool(
            (self.groups["people"] > 1).any()
        )

    def write_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write parameters.csv, fits.csv, excluded.csv, summary.txt and any formulas' tables."""
        tables = {"parameters": self.table, "fits": self.groups, "excluded": self.excluded}
        if self.formulas:
            tables |= {"contrasts": self.contrasts, "coefficients": self.coefficients}
        write_results(folder, tables, str(self))

    def __repr__(self) -> str:
        how = f"by {listed(self.by)}" if self.by else "pooled"
        how += f", with {listed(self.formulas)}" * bool(self.formulas)
        grave = misread(self.verdict.splitlines())
        parts = [paragraphs([*grave, f"{self.data}.", *self.remarks])]
        parts.append(
            paragraphs([f"{self.method.capitalize()}, {how}. Log-likelihood {self.loglik:.2f}."])
        )
        if "subject" not in self.by or len(self.groups) <= _LISTED_IN_FULL:
            parts.append(as_text(self.with_equivalents))
        if "subject" in self.by and len(self.over_people) and len(self.groups) > 1:
            parts.append(f"Over people:\n{as_text(self.over_people)}")
        if len(self.contrasts) and "subject" in self.by and len(self.groups) > 1:
            parts.append(f"Contrasts over people:\n{as_text(self.contrasts_over_people)}")
        elif len(self.contrasts):
            parts.append(f"Contrasts:\n{as_text(self.contrasts)}")
        conventions = [*self.model.conventions(self.data), self.intervals]
        if "subject" in self.by and len(self.groups) > 1:
            conventions.append(over_people.MEANING)
        parts.append("Conventions\n" + paragraphs(conventions, "  "))
        parts.append("Verdict\n" + paragraphs(self.verdict.splitlines(), "  "))
        return "\n\n".join(parts)


def excluded_from(data: Recording, unusable: pd.Series) -> pd.DataFrame:
    """The trials left out in reading, and those that the model cannot use."""
    left_out = data.trials[data.keys].iloc[unusable.index].assign(reason=unusable.to_numpy())
    return pd.concat([data.excluded, left_out], ignore_index=True)


def remarks_on(data: Recording, excluded: pd.DataFrame) -> list[str]:
    reasons = excluded["reason"].value_counts().items()
    return [*data.notes, *(f"Excluded: {counted(n, 'trial')} with {why}." for why, n in reasons)]


def as_text(table: pd.DataFrame) -> str:
    """A table for the terminal, with four significant digits."""
    shown = with_tiny_p(table)
    return shown.to_string(index=False, na_rep="", float_format=lambda x: f"{np.float64(x):.4g}")


def with_tiny_p(table: pd.DataFrame) -> pd.DataFrame:
    """For display: a p too small for a float is not 0."""
    names = [x for x in table if x in ("p", "p_naive_chi2") or str(x).startswith("p, ")]
    return table.replace({name: {0: "<1e-300"} for name in names if "test" in table})


def paragraphs(lines: Iterable[str], indent: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        96, initial_indent=indent, subsequent_indent=indent + "  ", break_long_words=False
    )
    return "\n".join(map(wrapper.fill, lines))
