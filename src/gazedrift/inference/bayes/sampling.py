"""Hierarchical Bayesian inference."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from numbers import Integral, Real
from typing import Any

import jax
import numpy as np

from gazedrift.arrays import Floats
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, LimitError
from gazedrift.inference import shared_terms
from gazedrift.inference.bayes import approximation, density, nuts
from gazedrift.inference.bayes.density import Draw, Gaussians, Polynomials, Structure
from gazedrift.inference.bayes.group_priors import GroupPriors, group_priors
from gazedrift.inference.bayes.hierarchy import Hierarchy
from gazedrift.inference.bayes.interpolation import MOST_COORDINATES, Check, Interpolation
from gazedrift.inference.bayes.nuts import Chains, Effort
from gazedrift.inference.bayes.posterior import Posterior
from gazedrift.inference.cautions import cautions
from gazedrift.inference.fitting import fit
from gazedrift.inference.formulas import Formulas, factors_of
from gazedrift.inference.omitted_terms import any_matter
from gazedrift.inference.priors import Priors
from gazedrift.inference.saving.sharing import explaining_dropped_columns
from gazedrift.inference.workers import Progress
from gazedrift.models.protocol import Model, Params, Remembering, TrialBeyondLimits
from gazedrift.models.simulation import chosen_seed
from gazedrift.models.verbs import to_fit

DRAWS = 750
MOST_VALUES = 200_000_000  # draws times coordinates
_ATTEMPTS = 3
_PILOT = Effort(chains=1, tune=80, draws=200, target_accept=0.8)
_Run = tuple[Draw, dict[str, np.ndarray], Check | None]
_LOG = logging.getLogger("gazedrift")


def sample(
    model: Model,
    data: Recording,
    *,
    formulas: Formulas = None,
    fix: Params | None = None,
    priors: Priors | None = None,
    draws: int | None = None,
    tune: int = 250,
    chains: int = 4,
    target_accept: float = 0.8,
    exact: bool = False,
    prior_only: bool = False,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Posterior:
    """Sample a hierarchical model's posterior by NUTS.

    Args:
        model: For example `ADDM()` or `two_step.Hybrid()`.
        data: What `read` or `two_step.read` returns.
        formulas: Such as "theta ~ condition + (1 | subject)". A parameter without one varies by
            person, except that lapse is shared. Other parameters share its terms as in `fit`,
            except one with "d ~ 1 + (1 | subject)".
        fix: Parameters to hold at given values, such as {"theta": 1}.
        priors: scipy.stats distributions in place of the defaults, named as in the result's
            `prior_table`: "theta" for the typical value, "theta_sd" and "theta_effects".
        draws: How many each chain keeps. By default 750; and if the diagnostics then fall short,
            it starts again once, with three times as many, and smaller steps if any diverged.
        tune: How many draws each chain first spends on adapting.
        chains: How many, at least 2.
        target_accept: Nearer 1, steps are smaller and diverge less.
        exact: Evaluates the true likelihood at every step. Otherwise the aDDM's is interpolated
            for each person, checked against the true one, and used only if it passes.
        prior_only: Ignores the choices, and draws from the priors.
        seed: Makes the result repeatable. The one used is kept as the result's `seed`.
        progress: Called with the number of draws done, and of all draws.
    """
    (model, likelihood), seed = to_fit(model, data), chosen_seed(seed)
    fixed = likelihood.check({} if fix is None else fix, complete=False)
    effort = _checked(Effort(chains, tune, DRAWS if draws is None else draws, target_accept))
    searches, several = likelihood.searches(fixed), data.trials["subject"].nunique() > 1
    completed = partial(
        shared_terms.completed, formulas, [each.name for each in searches], fixed, data.trials,
        varying=[each.name for each in searches if each.personal and several],
    )  # fmt: skip
    with explaining_dropped_columns(data):
        complete = completed()
        hierarchy = Hierarchy(likelihood, data, [each.text for each in complete.values()], fixed)
    if not prior_only and (lacking := shared_terms.open_to_terms(formulas, searches, complete)):
        pooled = shared_terms.AsWritten(f"{name} ~ {x.fixed}" for name, x in complete.items())
        if any_matter(fit(model, data, fix=fixed, formulas=pooled, check=False), lacking):
            complete = completed(taking_all=lacking)
            hierarchy = Hierarchy(likelihood, data, [x.text for x in complete.values()], fixed)
    if effort.chains * effort.draws * len(hierarchy.people) * (hierarchy.effects + 1) > MOST_VALUES:
        raise LimitError(f"The draws would hold over {MOST_VALUES:,} numbers. Ask for fewer.")
    tables = group_priors(hierarchy, priors)
    factors = factors_of(part.design for part in hierarchy.parts.values())
    grave, others = cautions(model, data, fixed, factors, check=not prior_only)

    def result(found: Draw, statistics: dict[str, np.ndarray], check: Check | None) -> Posterior:
        return Posterior(
            model=model,
            data=data.snapshot(),
            fixed={name: value if value.ndim else float(value) for name, value in fixed.items()},
            formulas=hierarchy.formulas,
            priors=dict(priors or {}),
            seed=seed,
            prior_only=bool(prior_only),
            coefficient_draws=found.coefficients,
            sd_draws=found.sds,
            correlation_draws=found.correlations,
            effect_draws=found.effects,
            statistics=statistics,
            check=check._asdict() if check else None,
            cautions=(*grave, *shared_terms.explanation(formulas, complete), *others),
        )

    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        if prior_only:
            return result(_from_priors(hierarchy, tables, effort, seed), {}, None)
        # A learner's likelihood has ridges and rival peaks, which no polynomial follows.
        # Nor does one follow GLAM's, which is cheap as it is.
        direct = isinstance(likelihood, Remembering) or getattr(likelihood, "closed_form", False)
        try:
            sampler = _Sampler(hierarchy, tables, bool(exact or direct), seed, progress)
        except TrialBeyondLimits as error:
            trial = data.describe_trial(error.row)
            raise LimitError(f"The sampler cannot start, because of {trial}. {error}") from None
        posterior = result(*sampler.run(effort))
        if draws is None and not posterior.converged:
            _LOG.warning("The first run's diagnostics fell short, so a longer one follows.")
            careful = 0.97 * bool(posterior.statistics["diverging"].any())
            longer = Effort(chains, 2 * tune, 3 * DRAWS, max(target_accept, careful))
            posterior = result(*sampler.run(longer))
    return posterior


class _Sampler:
    def __init__(
        self,
        hierarchy: Hierarchy,
        priors: GroupPriors,
        exact: bool,
        seed: int,
        progress: Progress | None,
    ) -> None:
        self._hierarchy, self._group, self._progress = hierarchy, len(priors.tables), progress
        self._seeds = np.random.default_rng(seed)
        self._structure, self._mode = approximation.near_the_mode(hierarchy, priors)
        exact |= hierarchy.from_effects.shape[1] > MOST_COORDINATES
        self._interpolation = None if exact else Interpolation(hierarchy, self._seeds)
        self._polynomials: Polynomials | None = None

    def run(self, effort: Effort) -> _Run:
        if self._interpolation is not None:
            with suppress(LimitError):  # stuck on a false feature of a polynomial
                if found := self._run_interpolated(self._interpolation, effort):
                    return found
            _LOG.warning("The interpolation failed its check, so the true likelihood is used.")
            self._interpolation = None
        chains = self._chains(self._exact, effort, self._progress)
        return self._unfolded(chains), chains.statistics, None

    def _run_interpolated(self, interpolation: Interpolation, effort: Effort) -> _Run | None:
        """Fit polynomials around draws from the Gaussians, and then around draws from those."""

        def refine(found: Draw) -> None:
            self._polynomials = jax.device_put(interpolation.refined(np.vstack(found.coordinates)))

        for _ in range(2 if self._polynomials is None else 0):
            refine(self._unfolded(self._chains(self._interpolated, _PILOT, None)))
        for attempt in range(_ATTEMPTS):
            assert self._polynomials is not None
            chains = self._chains(self._interpolated, effort, self._progress)
            found, group = (
                self._unfolded(chains),
                np.concatenate(chains.positions)[:, : self._group],
            )
            check = interpolation.check(self._polynomials, np.vstack(found.coordinates), group)
            if check.passed:
                return found, chains.statistics, check
            if attempt + 1 < _ATTEMPTS:
                refine(found)
        return None

    def _chains(
        self, both: Callable[[Floats], Floats], effort: Effort, progress: Progress | None
    ) -> Chains:
        def log_density(position: Floats) -> tuple[float, Floats]:
            with jax.enable_x64(True), np.errstate(all="ignore"):  # each chain has its own thread
                found = both(position)
            return (
                (float(found[0]), found[1:])
                if np.isfinite(found).all()
                else (-np.inf, position * 0)
            )

        jitter = np.where(np.arange(len(self._mode)) < self._group, 0.2, 1.5)
        return nuts.run(
            log_density, self._mode, jitter, effort, int(self._seeds.integers(2**32)), progress
        )

    def _interpolated(self, position: Floats) -> Floats:
        return np.array(density.interpolated_density(position, self._structure, self._polynomials))

    def _exact(self, position: Floats) -> Floats:
        coordinates = np.asarray(density.coordinates_at(position, self._structure))
        if not np.abs(coordinates).max() < 50:  # only a diverging step gets here
            return np.full(1, np.nan)
        try:
            logliks, scores = self._hierarchy.logliks_and_scores(coordinates)
        except TrialBeyondLimits:
            return np.full(1, np.nan)
        both = np.array(
            density.prior_density(position, self._structure, self._hierarchy.by_person(scores))
        )
        both[0] += logliks.sum()
        return both

    def _unfolded(self, chains: Chains) -> Draw:
        return _unfolded(chains.positions, self._structure)


def _unfolded(positions: Floats, structure: Structure) -> Draw:
    found = density.unfold_all(positions.reshape(-1, positions.shape[2]), structure)
    return Draw(*(np.array(part).reshape(*positions.shape[:2], *part.shape[1:]) for part in found))


def _from_priors(hierarchy: Hierarchy, priors: GroupPriors, effort: Effort, seed: int) -> Draw:
    people, size, count = hierarchy.from_effects.shape
    flat = Gaussians(
        np.zeros((people, size)), np.zeros((people, size)), np.zeros((people, size, size))
    )
    structure = Structure(
        priors.tables, priors.pairs, hierarchy.from_coefficients, hierarchy.from_effects, flat
    )
    shape = (effort.chains, effort.draws, len(priors.tables) + people * count)
    return _unfolded(np.random.default_rng(seed).standard_normal(shape), structure)


def _checked(effort: Effort) -> Effort:
    for name, least in (("chains", 2), ("tune", 20), ("draws", 10)):
        count: Any = getattr(effort, name)
        if not isinstance(count, Integral) or not least <= int(count) <= 1_000_000:
            raise InputError(f"{name} must be a whole number from {least}, not {count!r}.")
    if not isinstance(effort.target_accept, Real) or not 0.5 <= effort.target_accept < 1:
        raise InputError(
            f"target_accept must be from 0.5 to below 1, not {effort.target_accept!r}."
        )
    return effort
