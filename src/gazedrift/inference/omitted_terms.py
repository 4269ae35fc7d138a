"""A score test of whether a formula's terms also move the parameters that lack them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from gazedrift.arrays import Floats
from gazedrift.inference.fit_groups import designs_of, rows_by_group
from gazedrift.inference.result import Fit
from gazedrift.models.parameters import at_rows

_LEVEL = 0.01  # for all parameters and terms together
_FEWEST_PEOPLE = 6  # for a test over people to have any power


def any_matter(fit: Fit, tested: Sequence[str]) -> bool:
    """Whether one of these parameters clearly depends on a term of another's formula."""
    trials, groups = fit.data.trials, rows_by_group(fit)
    rows, person = np.concatenate(groups), pd.factorize(trials["subject"])[0]
    likelihood, designs = fit.model.likelihood(fit.data), designs_of(fit)
    # A lapse's scores are too heavy-tailed to regress on.
    searches = [each for each in likelihood.searches(at_rows(fit.fixed)) if each.personal]
    columns = {
        name: designs[name].columns(trials)[0] if name in designs else np.ones((len(trials), 1))
        for name in (each.name for each in searches)
    }
    scores = likelihood.take(rows).loglik_and_score(at_rows(fit.params, rows))[1]
    terms = np.unique(np.hstack([x.columns(trials)[0] for x in designs.values()]), axis=1)[rows]
    residuals = []
    for own in np.split(np.arange(len(rows)), np.cumsum([len(each) for each in groups[:-1]])):
        slope = {
            name: _unit(scores[name][own, None] - scores[name][own].mean()) for name in columns
        }
        fitted = np.hstack([slope[name] * _unit(x[rows[own]]) for name, x in columns.items()])
        omitted = _unit(np.hstack([slope[name] * terms[own] for name in tested]))
        residuals.append(omitted - fitted @ np.linalg.lstsq(fitted, omitted, 1e-8)[0])
    left = np.vstack(residuals)  # what each trial's score for a term has beyond the fitted ones
    left = left[:, np.abs(left).max(axis=0) > 1e-6]
    whose = np.unique(person[rows], return_inverse=True)[1]
    if (people := whose.max() + 1) < _FEWEST_PEOPLE:
        tails = ndtr(-np.abs(_unit(left).sum(axis=0)))
    else:
        sums = np.zeros((people, left.shape[1]))
        np.add.at(sums, whose, left)
        t = sums.mean(axis=0) / (sums.std(axis=0, ddof=1) + 1e-300) * np.sqrt(people)
        tails = stdtr(people - 1, -np.abs(t))
    return bool((2 * tails * len(tails) < _LEVEL).any())


def _unit(columns: Floats) -> Floats:
    columns = np.clip(columns, -1e50, 1e50)
    return np.asarray(columns / (np.linalg.norm(columns, axis=0) + 1e-300))
