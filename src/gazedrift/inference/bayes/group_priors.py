"""The priors of a hierarchical model's group values, as tables over a standard normal.

The sampler moves standard normal coordinates, which the tables turn into values. So any
scipy.stats distribution will do, and drawing from the priors is drawing normals.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError, unknown_name
from gazedrift.inference.bayes.hierarchy import Hierarchy, Part
from gazedrift.inference.priors import Priors, described, require_distribution

REACH = 6.0  # beyond it a table goes on as a straight line
NODES = np.linspace(-REACH, REACH, 1201)
_SPREAD = 2 / 3  # of effects and of people, in the link's standard deviations
_LKJ = 2.0


class GroupPriors(NamedTuple):
    tables: Floats  # [coefficients, then SDs, then partial correlations; node]
    pairs: Integers  # [partial correlation, 2]: the later effect, and the earlier
    summary: pd.DataFrame


def group_priors(hierarchy: Hierarchy, given: Priors | None) -> GroupPriors:
    if not isinstance(given, Mapping | None):
        raise InputError('Give priors by name, as in {"theta": scipy.stats.norm(0.5, 0.3)}.')
    given, defaults = given or {}, dict[str, Any]()
    for name, part in hierarchy.parts.items():
        defaults |= _defaults(name, part)
    for name, prior in given.items():
        if name not in defaults:
            raise unknown_name("prior", name, defaults)
        require_distribution(name, prior)
    priors = defaults | dict(given)

    coefficients, sds, partials, pairs = [], [], [], []
    for name, part in hierarchy.parts.items():
        coefficients.append(_typical(name, part, priors[name]))
        coefficients += [
            _quantiles(priors[f"{name}_effects"]) for _ in range(part.to_terms.shape[1] - 1)
        ]
        for later in range(count := len(part.sizes)):
            sds.append(_quantiles(priors[f"{name}_sd"]))
            if sds[-1][0] < 0:
                raise InputError(f"The prior of {name}_sd must have no weight below 0.")
            for earlier in range(later * part.design.formula.correlated):
                shape = _LKJ + (count - 2 - earlier) / 2
                partials.append(_quantiles(stats.beta(shape, shape, -1, 2)))
                pairs.append((part.random.start + later, part.random.start + earlier))
    summary = pd.DataFrame(
        [
            (name, described({name: prior}).partition(" ~ ")[2], *prior.ppf([0.5, 0.025, 0.975]))
            for name, prior in priors.items()
        ],
        columns=["prior", "distribution", "median", "low", "high"],
    )
    return GroupPriors(
        np.array(coefficients + sds + partials), np.array(pairs, int).reshape(-1, 2), summary
    )


def _defaults(name: str, part: Part) -> dict[str, Any]:
    link = part.link
    priors: dict[str, Any] = {name: stats.norm(link.typical, link.sd)}
    if link.kind == "log":
        priors[name] = stats.lognorm(link.sd, scale=float(f"{link.typical:.2g}"))
    elif link.kind == "logit":  # Johnson's bounded distribution is a normal on the logit scale
        shapes = np.round([-link.of(link.typical) / link.sd + 0.0, 1 / link.sd], 2).tolist()
        priors[name] = stats.johnsonsb(*shapes, link.low, link.high - link.low)
    spread = round(_SPREAD * link.sd, max(2, 1 - math.floor(math.log10(link.sd))))
    if part.to_terms.shape[1] > 1:
        priors[f"{name}_effects"] = stats.norm(0, spread)
    if len(part.sizes):
        priors[f"{name}_sd"] = stats.halfnorm(scale=spread)
    return priors


def _quantiles(prior: Any) -> Floats:
    return np.asarray(prior.ppf(ndtr(NODES)))


def _typical(name: str, part: Part, prior: Any) -> Floats:
    """On the link's scale, from a prior on the natural one that is cut to the parameter's range."""
    ends = prior.cdf(part.link.ends)
    if not ends[1] - ends[0] > 0.01:
        raise InputError(
            "The prior of {} has next to no weight from {:g} to {:g}.".format(name, *part.link.ends)
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        linked = part.link.of(prior.ppf(ends[0] + (ends[1] - ends[0]) * ndtr(NODES)))
    known = np.isfinite(linked)
    return np.interp(NODES, NODES[known], linked[known])
