"""The result of a quantile fit, and how it prints."""

import os
from dataclasses import dataclass

import pandas as pd
from scipy.special import chdtrc

from gazedrift.data.data import Data
from gazedrift.errors import counted, listed
from gazedrift.gaze import GazeProcess
from gazedrift.inference.estimation import AT_HIGH, AT_LOW
from gazedrift.inference.result import as_text, paragraphs
from gazedrift.inference.saving.storage import Saveable
from gazedrift.models.addm import ADDM
from gazedrift.output import write_results

_AS_GOOD = 10.0  # in chi-squared: about the 95% region of four parameters


@dataclass(frozen=True, eq=False, repr=False)
class QuantileFit(Saveable):
    """The parameter set whose RT quantiles come nearest the data's. Print it for a summary.

    Attributes:
        params: Estimated and fixed values, without t_er, ready for `simulate`.
        t_er: The non-decision time in ms, which `simulate` takes as `non_decision`.
        gaze: The gaze process that was simulated.
        df: The cells, less one for each bin and each parameter that was searched.
        ranges: The lowest and highest value open to each parameter that was searched.
        table: One row per parameter: estimate and status.
        candidates: Every set, best first, with its chi_squared and the trials simulated for it.
            That of a set which dropped out early is rough, and tends to be too high.
        quantiles: One row per bin of difficulty and quantile level: trials, and the observed and
            predicted RT in ms.
        cautions: What about these data, or the fixed parameters, could mislead.
    """

    model: ADDM
    data: Data
    params: dict[str, float]
    t_er: float
    gaze: GazeProcess
    by_choice: bool
    chi_squared: float
    df: int
    seed: int
    ranges: dict[str, tuple[float, float]]
    table: pd.DataFrame
    candidates: pd.DataFrame
    quantiles: pd.DataFrame
    cautions: tuple[str, ...]

    @property
    def verdict(self) -> str:
        """Whether the estimates can be trusted, and what to do next."""
        lines = [self._agreement(), *self._edges(), *self._rivals()]
        if "theta" in self.ranges:
            evidence = "RTs and choices" if self.by_choice else "RTs alone"
            lines.append(
                f"{evidence} say little about theta, and d makes up for a wrong one. "
                "Fix theta, or fit by maximum likelihood, which uses the fixations."
            )
        return "\n".join([*lines, *self.cautions])

    @property
    def conventions(self) -> list[str]:
        motor = f", which includes {self.model.motor:g} ms after the decision (motor)"
        return [
            "Time is continuous and in ms, and the bound is 1.",
            "sigma is the noise of the difference between two options' evidence.",
            f"An RT is t_er plus the simulated gaze time{motor * bool(self.model.motor)}.",
        ]

    def _agreement(self) -> str:
        # The simulation's own noise adds to the data's.
        inflation = 1 + len(self.data.trials) / self.candidates["simulated"].iloc[0]
        if chdtrc(self.df, self.chi_squared / inflation) >= 0.01:
            return "The best set's quantiles agree with the data's."
        finding = "The best set's quantiles differ from the data's by more than chance (p < 0.01)."
        advice = " Either the model misses, or the sets lie too far apart: try narrower ranges."
        return finding + advice * bool(self.ranges)

    def _edges(self) -> list[str]:
        lines = []
        for name, status in zip(self.table["parameter"], self.table["status"], strict=True):
            if status in (AT_LOW, AT_HIGH):
                low, high = self.ranges[name]
                widest = status == AT_LOW and low == 0 and name != "theta"
                lines.append(
                    f"{name} is at the {'lower' if status == AT_LOW else 'upper'} edge of its "
                    f"range, {low:.3g} to {high:.3g}."
                    + " A better set may lie beyond: widen the range."
                    * (not widest)
                )
        return lines

    def _rivals(self) -> list[str]:
        near = self.candidates[self.candidates["chi_squared"] <= self.chi_squared + _AS_GOOD]
        if len(near) < 2:
            return []
        spans = [f"{x} from {near[x].min():.3g} to {near[x].max():.3g}" for x in self.ranges]
        return [f"The {len(near):,} sets within {_AS_GOOD:g} of the best have {listed(spans)}."]

    def write_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write parameters.csv, candidates.csv, quantiles.csv, excluded.csv and summary.txt."""
        tables = {
            "parameters": self.table,
            "candidates": self.candidates,
            "quantiles": self.quantiles,
            "excluded": self.data.excluded,
        }
        write_results(folder, tables, str(self))

    def __repr__(self) -> str:
        bins = counted(self.quantiles["difficulty"].nunique(), "bin")
        choices = "split by choice" if self.by_choice else "choices pooled"
        method = (
            f"RT quantiles in {bins} of difficulty, {choices}. "
            f"Best of {counted(len(self.candidates), 'set')}, with seed {self.seed}."
        )
        result = f"Chi-squared {self.chi_squared:.1f} on {self.df} degrees of freedom."
        parts = [
            paragraphs([f"{self.data}.", *self.data.notes]),
            paragraphs([method, result]),
            as_text(self.table),
            "Conventions\n" + paragraphs(self.conventions, "  "),
            "Verdict\n" + paragraphs(self.verdict.splitlines(), "  "),
        ]
        return "\n\n".join(parts)
