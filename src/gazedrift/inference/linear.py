"""A likelihood whose parameters are linear in coefficients, through their links."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.models.links import Link
from gazedrift.models.protocol import Checked, Likelihood, Remembering

_STEP = 1e-6


class Basis(NamedTuple):
    columns: Floats  # [trial, coefficient], of a size near 1
    link: Link

    def values(self, coefficients: Floats) -> Floats:
        """`coefficients` are one set for all trials, or one for each."""
        return self.link.natural(np.vecdot(self.columns, coefficients))


def loglik_and_scores(
    likelihood: Likelihood, bases: Mapping[str, Basis], coefficients: Checked, others: Checked
) -> tuple[Floats, Checked]:
    """Scores are [trial, coefficient] for parameters with a basis, and [trial] for the others."""
    params = others | {name: basis.values(coefficients[name]) for name, basis in bases.items()}
    loglik, scores = likelihood.loglik_and_score(params)
    for name, basis in bases.items():
        directions = basis.link.slope(params[name])[:, None] * basis.columns
        if isinstance(likelihood, Remembering) and likelihood.carries_over(name, directions):
            changes = [
                likelihood.loglik(params | {name: params[name] + _STEP * direction})
                - likelihood.loglik(params | {name: params[name] - _STEP * direction})
                for direction in directions.T
            ]
            scores[name] = np.column_stack(changes) / (2 * _STEP)
        else:
            scores[name] = scores[name][:, None] * directions
    return loglik, scores
