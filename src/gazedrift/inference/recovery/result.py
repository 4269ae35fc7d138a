"""The result of a recovery, and how it prints."""

import os
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gazedrift.errors import counted, listed
from gazedrift.inference.recovery import tables as recovery_tables
from gazedrift.inference.recovery import verdict as recovery_verdict
from gazedrift.inference.result import as_text, paragraphs
from gazedrift.inference.saving.storage import Saveable
from gazedrift.output import write_results

MEANINGS = (
    "bias_se is the Monte-Carlo error of the bias, and each share comes with its 95% interval. "
    "A fit that did not converge, or gave no interval, counts as not covering. Neither it nor an "
    "undetermined one counts as a finding. Every estimate enters the bias and the RMSE."
)
TITLES = {
    "recovery": "Parameter recovery",
    "power": "Power: the share of fits whose interval excludes the null",
    "confusion": "Model recovery: the share of studies in which each fitted candidate wins",
    "motor_null": "No gaze bias, but a look of motor ms at the option just chosen",
}


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Saveable):
    """What fits of simulated studies found. Print it for a summary.

    Attributes:
        estimates: Every study's rows: truth, estimate, low, high and status.
        motor_estimates: The same for the parameters of gaze, in the studies with no gaze bias.
        criteria: Each candidate's log-likelihood, AIC and BIC in every study, if there are several.
        null: The values that `power` tests against. Contrasts are tested against 0.
        settings: Each candidate's model and truth, in words.
    """

    by: tuple[str, ...]
    repeats: int
    seed: int
    null: dict[str, float]
    settings: tuple[str, ...]
    cautions: tuple[str, ...]
    estimates: pd.DataFrame
    motor_estimates: pd.DataFrame
    criteria: pd.DataFrame

    @cached_property
    def table(self) -> pd.DataFrame:
        """Bias, RMSE and coverage, by size, level, parameter, condition and contrast."""
        return recovery_tables.accuracy(self.estimates)

    @cached_property
    def power(self) -> pd.DataFrame:
        """The share of fits whose 95% interval excludes the null."""
        return recovery_tables.power(self.estimates, self.null)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The share of each candidate's studies that each `fitted` one wins, by AIC and by BIC."""
        return recovery_tables.confusion(self.criteria)

    @cached_property
    def motor_null(self) -> pd.DataFrame:
        """The spurious theta, bonus or gamma and the share of false positives, by motor time."""
        return recovery_tables.false_positives(self.motor_estimates)

    @property
    def named(self) -> bool:
        """Whether there are several candidates."""
        return len(self.criteria) > 0

    @property
    def verdict(self) -> str:
        """What the design can tell, and what it cannot."""
        return "\n".join(recovery_verdict.lines(self))

    @property
    def heading(self) -> str:
        how = f"by {listed(self.by)}" if self.by else "pooled"
        studies = counted(self.repeats, "study", "studies")
        return f"Simulated with seed {self.seed}: {studies} of each kind, fitted {how}."

    @property
    def summaries(self) -> dict[str, pd.DataFrame]:
        """Those that apply, by the names of their files."""
        tables = zip(TITLES, (self.table, self.power, self.confusion, self.motor_null), strict=True)
        return {name: table for name, table in tables if len(table)}

    def shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without the columns that say nothing."""
        empty = (table.isna() | table.isin([""])).all()
        return table.drop(columns=[*table.columns[empty], *["candidate"] * (not self.named)])

    def write_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write the summaries and every study's rows as CSV, and summary.txt."""
        rows = {name: getattr(self, name) for name in ("estimates", "motor_estimates", "criteria")}
        tables = {
            name: table.assign(simulation_seed=self.seed)
            for name, table in (self.summaries | rows).items()
            if len(table)
        }
        write_results(folder, tables, str(self))

    def __repr__(self) -> str:
        parts = [paragraphs([self.heading, *self.settings])]
        parts += [
            f"{TITLES[name]}\n{self._as_text(table)}" for name, table in self.summaries.items()
        ]
        parts.append(paragraphs([MEANINGS]))
        parts.append("Verdict\n" + paragraphs(self.verdict.splitlines(), "  "))
        return "\n\n".join(parts)

    def _as_text(self, table: pd.DataFrame) -> str:
        """In blocks by size and level, with each share's interval beside it, to fit a terminal."""
        table = self.shown(table)
        for name in table.columns.intersection(["coverage", "power", "false_positives"]):
            ends = table[name], table.pop(f"{name}_low"), table.pop(f"{name}_high")
            table[name] = ["{:.0%} ({:.0%}-{:.0%})".format(*row) for row in zip(*ends, strict=True)]
        counts = table.columns.intersection(["at_limit", "undetermined", "unconverged"])
        keys = [name for name in ("people", "trials", "level") if name in table]
        blocks = []
        for _, rows in table.groupby(keys, sort=False):
            first = rows.iloc[0]
            title = recovery_verdict.size(first) + (
                f": {first['level']}" if "level" in keys else ""
            )
            idle = [name for name in counts if not rows[name].any()]
            own = rows.drop(columns=[*keys, *idle]).dropna(axis=1, how="all")
            blocks.append(f"  {title}\n{as_text(own)}")
        return "\n".join(blocks)
