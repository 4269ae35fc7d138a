"""A study's curves beside those of simulated models, and how well they agree."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr

from gazedrift.analysis.curve import Curve, measured
from gazedrift.analysis.curves import curves_for
from gazedrift.analysis.totals import Totals
from gazedrift.data.data import Data
from gazedrift.data.measures import Widths
from gazedrift.errors import InputError

DATA = "data"
Simulations = Data | Iterable[Data]


class Comparison:
    """The curves of a study, and of any simulations of it in the same bins.

    Args:
        data: The study.
        models: By name, simulated Data, or chunks of it from `simulate_in_chunks`. Each chunk
            is summed and then let go.
        curves: Which curves to compute. By default, all that suit the data.
    """

    def __init__(
        self,
        data: Data,
        models: Mapping[str, Simulations] | None = None,
        curves: Sequence[Curve] | None = None,
    ) -> None:
        if not isinstance(models, Mapping | None):
            raise InputError('Give simulations by name, as in {"aDDM": simulated}.')
        measures = measured(data, curves or ())
        curves = curves_for(measures) if curves is None else curves
        self.curves, self.options, self.simulated = tuple(curves), data.options, data.simulated
        self.models = list(models or {})
        if DATA in self.models:
            raise InputError(f"Give the model another name than {DATA!r}.")
        widths = measures.widths
        self._summaries: dict[tuple[Curve, str], pd.DataFrame] = {}
        self._totals = {DATA: {each: each.totals(measures, widths).table() for each in curves}}
        for name, chunks in (models or {}).items():
            self._totals[name] = self._summed(name, chunks, widths)

    def table(self, curve: Curve) -> pd.DataFrame:
        """The curve for the data, and for each model in the data's bins, named in `source`."""
        tables = {source: self._summary(curve, source) for source in self._totals}
        return pd.concat(tables, names=["source"]).reset_index("source").reset_index(drop=True)

    def excess(self, curve: Curve, model: str) -> float:
        """A model's mean minus the data's, over all of a curve's observations."""
        simulated, observed = (self._totals[source][curve] for source in (model, DATA))
        return float(
            simulated["sum"].sum() / simulated["n"].sum()
            - observed["sum"].sum() / observed["n"].sum()
        )

    def goodness_of_fit(self) -> pd.DataFrame:
        """The 2011 paper's tests, as reconstructed from its text. A small p means a misfit.

        Choice curves get χ² over bins, against the simulated probability. Continuous curves get
        weighted least squares of data minus model on x, with t tests of slope and intercept.
        """
        tests = {"choice": self._chi_squared, "continuous": self._weighted_line}
        rows = [
            (name, curve.name, *row)
            for name in self.models
            for curve in self.curves
            if curve.kind in tests
            for row in tests[curve.kind](curve, name)
        ]
        return pd.DataFrame(rows, columns=["model", "curve", "test", "statistic", "df", "p"])

    def _summed(self, name: str, chunks: Simulations, widths: Widths) -> dict[Curve, pd.DataFrame]:
        totals: dict[Curve, Totals] = {}
        for chunk in [chunks] if isinstance(chunks, Data) else chunks:
            if chunk.options != self.options:
                raise InputError(f"{name} was simulated with other options than the data's.")
            simulated = measured(chunk, self.curves)
            for curve in dict.fromkeys(self.curves):  # one that is listed twice counts once
                more = curve.totals(simulated, widths)
                totals[curve] = totals[curve].plus(more) if curve in totals else more
        if not totals:
            raise InputError(f"{name} has no simulations left: chunks can be used only once.")
        return {curve: each.table() for curve, each in totals.items()}

    def _summary(self, curve: Curve, source: str) -> pd.DataFrame:
        """Computed once, since every test and panel of a curve asks for it."""
        if (curve, source) not in self._summaries:
            table = curve.summary(self._totals[source][curve], cut=source == DATA)
            if source != DATA:
                table = self._summary(curve, DATA)[["series", "x"]].merge(table)
            self._summaries[curve, source] = table
        return self._summaries[curve, source]

    def _chi_squared(self, curve: Curve, name: str) -> list[tuple[str, float, int, float]]:
        shown = self._summary(curve, DATA)["x"]
        observed, simulated = (
            self._totals[source][curve].groupby("x")[["n", "sum"]].sum().reindex(shown)
            for source in (DATA, name)
        )
        # Half a case on each side keeps a probability of 0 or 1 from dividing by zero.
        chance = (simulated["sum"] + 0.5) / (simulated["n"] + 1)
        expected = observed["n"] * chance
        terms = ((observed["sum"] - expected) ** 2 / (expected * (1 - chance))).dropna()
        statistic = float(terms.sum()) if len(terms) else np.nan
        return [("chi-squared", statistic, len(terms), float(chdtrc(len(terms), statistic)))]

    def _weighted_line(self, curve: Curve, name: str) -> list[tuple[str, float, int, float]]:
        observed, simulated = self._summary(curve, DATA), self._summary(curve, name)
        both = observed.merge(simulated, on="x", suffixes=("", "_model"))
        df, t = len(both) - 2, np.full(2, np.nan)
        if df > 0:
            # Standard errors from a few people are too noisy to weigh by.
            weight = np.sqrt(both["n"].to_numpy())
            design = np.column_stack([both["x"] * weight, weight])
            difference = (both["mean"] - both["mean_model"]).to_numpy() * weight
            inverse = np.linalg.pinv(design)
            line = inverse @ difference
            variance = ((difference - design @ line) ** 2).sum() / df
            t = line / np.sqrt(variance * (inverse**2).sum(axis=1) + 1e-300)
        p = 2 * stdtr(max(df, 1), -np.abs(t))
        return [
            (f"{term} t", t[i], max(df, 0), p[i]) for i, term in enumerate(("slope", "intercept"))
        ]


def goodness_of_fit(data: Data, simulated: Simulations) -> pd.DataFrame:
    """Test each choice curve and continuous curve of a study against a simulation of it."""
    return Comparison(data, {"model": simulated}).goodness_of_fit().drop(columns="model")
