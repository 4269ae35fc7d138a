"""The result of sampling, and how it prints."""

import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, counted, listed
from gazedrift.inference.bayes import posterior_tables, sampler_verdict
from gazedrift.inference.bayes.hierarchy import Hierarchy
from gazedrift.inference.bayes.posterior_tables import Quantities
from gazedrift.inference.cautions import misread
from gazedrift.inference.fitted_params import fixed_for
from gazedrift.inference.formulas import factors_of
from gazedrift.inference.priors import Priors
from gazedrift.inference.result import as_text, excluded_from, paragraphs, remarks_on
from gazedrift.inference.saving.storage import Saveable
from gazedrift.models.protocol import Model
from gazedrift.models.study_settings import with_settings_of
from gazedrift.output import write_results

MEANINGS = (
    "estimate is the posterior mean, se its SD, and low and high a central 95% interval. A group "
    "row is the typical (median) person's value. Rows ending in _sd are SDs over people, on the "
    "link's scale: {links}."
)


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Saveable):
    """Draws from a hierarchical model. Print it for a summary.

    Attributes:
        formulas: Those of all estimated parameters, defaults included.
        priors: Those that were given. `prior_table` has all.
        coefficient_draws: Like the other draws, as [chain, draw, ...] in the sampler's own terms.
            `trace` has them on the natural scale.
        statistics: The sampler's, each as [chain, draw].
        check: How the interpolated likelihood compared with the true one, if it was used.
    """

    model: Model
    data: Any  # of the kind that the model takes
    fixed: dict[str, float | Floats]
    formulas: tuple[str, ...]
    priors: Priors
    seed: int
    prior_only: bool
    coefficient_draws: Floats
    sd_draws: Floats
    correlation_draws: Floats
    effect_draws: Floats
    statistics: dict[str, np.ndarray]
    check: dict[str, float] | None
    cautions: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The group's rows, which have no subject, and then each person's, by condition."""
        return self._levels.summary()

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """The formulas' differences and slopes for the typical person, on the natural scale."""
        positive = (self._contrasts.draws > 0).mean(axis=(0, 1))
        return self._contrasts.summary().assign(p_positive=positive)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The formulas' terms, on the scale that `link` names."""
        return posterior_tables.coefficients(self).summary()

    @cached_property
    def prior_table(self) -> pd.DataFrame:
        from gazedrift.inference.bayes.group_priors import group_priors  # loads scipy.stats

        return group_priors(self.hierarchy, self.priors).summary

    @cached_property
    def trace(self) -> Any:
        """The draws for ArviZ: a DataTree, or InferenceData if ArviZ is older than version 1."""
        import xarray

        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            import arviz

        coords = {"chain": range(self.shape[0]), "draw": range(self.shape[1])}
        groups = {
            "prior" if self.prior_only else "posterior": xarray.Dataset(
                dict(self._variables()), coords
            )
        }
        if self.statistics:
            groups["sample_stats"] = xarray.Dataset(
                {name: (tuple(coords), x) for name, x in self.statistics.items()}, coords
            )
        old = arviz.__version__.startswith("0.")
        return arviz.InferenceData(**groups) if old else xarray.DataTree.from_dict(groups)

    @cached_property
    def params(self) -> dict[str, float | Floats]:
        """Each trial's values at the posterior means of the coefficients, ready for `loglik`."""
        return self.params_for(self.data)

    def params_for(self, data: Recording, draw: int | None = None) -> dict[str, float | Floats]:
        """The same for any trials, or at one draw, counted on through the chains.

        A person who was not in the fit gets the typical person's values.
        """
        both = [
            x.reshape(self.size, *x.shape[2:]) for x in (self.coefficient_draws, self.effect_draws)
        ]
        if draw is not None and draw not in range(self.size):
            raise InputError(
                f"draw must be a whole number from 0 to {self.size - 1}, not {draw!r}."
            )
        at = [x.mean(axis=0) if draw is None else x[draw] for x in both]
        params = self.hierarchy.params(data.trials, *at) | fixed_for(self.fixed, self.data, data)
        return with_settings_of(self.model, params)

    def pointwise_loglik(self, thin: int = 1) -> Floats:
        """The true log-likelihood as [chain, draw, trial], at every `thin`th draw."""
        hierarchy = self.hierarchy
        shared = np.einsum(
            "pkc,...c->...pk", hierarchy.from_coefficients, self.coefficient_draws[:, ::thin]
        )
        points = shared + np.matvec(hierarchy.from_effects, self.effect_draws[:, ::thin])
        return np.array([[hierarchy.trial_logliks(point) for point in chain] for chain in points])

    @cached_property
    def hierarchy(self) -> Hierarchy:
        fixed = {name: np.asarray(value) for name, value in self.fixed.items()}
        return Hierarchy(self.model.likelihood(self.data), self.data, self.formulas, fixed)

    @property
    def shape(self) -> tuple[int, ...]:
        """Chains, and draws in each."""
        return self.coefficient_draws.shape[:2]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def conditions(self) -> list[str]:
        """The columns of `table` that the formulas' factors add."""
        return factors_of(part.design for part in self.hierarchy.parts.values())

    @property
    def converged(self) -> bool:
        return not sampler_verdict.faults(self)

    @property
    def verdict(self) -> str:
        """Whether the draws can be trusted, and what to do next."""
        grave = misread(self.cautions)
        others = [line for line in self.cautions if line not in grave]
        return "\n".join([*grave, *sampler_verdict.lines(self), *others])

    @property
    def excluded(self) -> pd.DataFrame:
        return excluded_from(self.data, self.hierarchy.likelihood.unusable)

    @property
    def remarks(self) -> list[str]:
        return remarks_on(self.data, self.excluded)

    @property
    def intervals(self) -> str:
        parts = self.hierarchy.parts.items()
        return MEANINGS.format(links=listed(f"{part.link.kind} for {name}" for name, part in parts))

    def write_tables(self, folder: str | os.PathLike[str]) -> None:
        """Write parameters.csv, contrasts.csv, coefficients.csv, priors.csv and the rest."""
        tables = {
            "parameters": self.table,
            "contrasts": self.contrasts,
            "coefficients": self.coefficients,
            "priors": self.prior_table,
            "excluded": self.excluded,
        }
        write_results(folder, tables, str(self))

    def __repr__(self) -> str:
        what = "The priors alone" if self.prior_only else "Hierarchical Bayes"
        chains = f"{counted(self.shape[0], 'chain')} of {self.shape[1]:,} draws"
        how = f"{what}: {chains}, with seed {self.seed}."
        fixed = [f"Fixed: {listed(self.fixed)}."] * bool(self.fixed)
        parts = [
            paragraphs([*misread(self.cautions), f"{self.data}.", *self.remarks]),
            paragraphs([how, *self.formulas, *fixed]),
            as_text(self.table[self.table["subject"].isna()].drop(columns="subject")),
        ]
        if len(self.contrasts):
            parts.append(f"Contrasts:\n{as_text(self.contrasts)}")
        conventions = [*self.model.conventions(self.data), self.intervals]
        parts.append("Conventions\n" + paragraphs(conventions, "  "))
        parts.append("Verdict\n" + paragraphs(self.verdict.splitlines(), "  "))
        return "\n\n".join(parts)

    @cached_property
    def _levels(self) -> Quantities:
        return posterior_tables.levels(self)

    @cached_property
    def _contrasts(self) -> Quantities:
        return posterior_tables.contrasts(self)

    def _variables(self) -> Any:
        """Such as theta, theta_subject and theta_contrast, with a dimension per label."""
        import xarray

        for labels, draws in (self._levels, self._contrasts):
            suffix = (
                "_contrast"
                if "contrast" in labels
                else np.where(labels["subject"].notna(), "_subject", "")
            )
            for name, rows in labels.groupby(labels["parameter"] + suffix, sort=False):
                own = rows.drop(columns="parameter").dropna(axis=1).astype(str)
                own = own.rename(columns={"contrast": f"{name}s"})
                if own.columns.empty:
                    yield name, (("chain", "draw"), draws[..., rows.index[0]])
                else:
                    cells = xarray.Coordinates.from_pandas_multiindex(
                        pd.MultiIndex.from_frame(own), "cell"
                    )
                    yield (
                        name,
                        xarray.DataArray(
                            draws[..., rows.index], cells, ("chain", "draw", "cell")
                        ).unstack(),
                    )
