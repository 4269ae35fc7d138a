"""Priors on single parameters, given as scipy.stats distributions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.errors import InputError, listed
from gazedrift.models.links import Link
from gazedrift.models.protocol import Checked, Likelihood, Search

Priors = Mapping[str, Any]
_MARGIN = 1e-6  # in the search's scale


def require_distribution(name: str, prior: Any) -> None:
    if not hasattr(prior, "dist") or not hasattr(prior, "logpdf") or np.isnan(prior.median()):
        raise InputError(
            f"The prior of {name} must be a continuous scipy.stats distribution with its "
            "parameters, such as scipy.stats.beta(2, 2)."
        )


def applicable(priors: Priors | None, likelihood: Likelihood, fixed: Checked) -> Priors:
    """The priors of the parameters that are estimated."""
    if not isinstance(priors, Mapping | None):
        raise InputError('Give priors by name, as in {"theta": scipy.stats.norm(0.5, 0.3)}.')
    if not priors:
        return {}
    free = [search.name for search in likelihood.searches(fixed)]
    for name, prior in priors.items():
        require_distribution(name, prior)
        if name not in free:  # harmless if it is fixed or has no effect, but not if misspelt
            likelihood.check({name: 0.5}, complete=False)
    return {name: prior for name, prior in priors.items() if name in free}


class _OnLink(NamedTuple):
    """A prior on a natural value, as a function of the linked one."""

    prior: Any
    link: Link

    def logpdf(self, linked: Any) -> Floats:
        return np.asarray(self.prior.logpdf(self.link.natural(np.asarray(linked))))

    def support(self) -> Floats:
        with np.errstate(divide="ignore"):
            return self.link.of(np.clip(self.prior.support(), *self.link.ends))


def prior_of(search: Search, priors: Priors) -> Any:
    """A parameter's prior holds in each of its conditions, which are named as in theta[easy].

    With any other formula, it holds for the value at the means of the formula's columns.
    """
    prior = priors.get(search.name.partition("[")[0])
    if prior is None or search.coefficient == "effect":
        return None
    return _OnLink(prior, search.link) if search.coefficient else prior


def within_support(search: Search, priors: Priors) -> Search:
    """Stop just short of where the prior ends, since its density there may be 0 or infinite."""
    if not (prior := prior_of(search, priors)):
        return search
    first, last = prior.support()
    margin = _MARGIN * search.scale
    low, high = max(search.low, first + margin), min(search.high, last - margin)
    if not low < high:
        raise InputError(
            f"The prior of {search.name} has no weight from {search.low:g} to {search.high:g}."
        )
    return replace(
        search, low=low, high=high, start=min(max(search.start, low), high),
        # What the model's own limit would mean says nothing about one that the prior sets.
        at_low=search.at_low if low <= search.low + margin else "",
        at_high=search.at_high if high >= search.high - margin else "",
    )  # fmt: skip


def log_prior(prior: Any, values: Floats, scale: Floats) -> tuple[Floats, Floats, Floats]:
    """The log density, its slope, and minus its curvature."""
    first, last = prior.support()
    step = 1e-4 * np.minimum(scale, np.minimum(values - first, last - values))
    before, here, after = prior.logpdf([values - step, values, values + step])
    return here, (after - before) / (2 * step), (2 * here - before - after) / step**2


def described(priors: Priors) -> str:
    def one(prior: Any) -> str:
        given = [*map(str, prior.args), *(f"{key}={value}" for key, value in prior.kwds.items())]
        return f"{prior.dist.name}({', '.join(given)})"

    return listed(f"{name} ~ {one(prior)}" for name, prior in priors.items())


def named(prior: Any) -> tuple[str, list[Any], dict[str, Any]] | None:
    """The name and arguments of one of scipy.stats' own distributions, or None."""
    if not hasattr(prior, "dist") or not hasattr(prior, "kwds"):
        return None
    import scipy.stats

    own = type(prior.dist) is type(vars(scipy.stats).get(prior.dist.name))
    return (prior.dist.name, list(prior.args), prior.kwds) if own else None
