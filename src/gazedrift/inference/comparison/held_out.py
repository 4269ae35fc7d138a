"""Each trial's log-likelihood without its own help: by cross-validation, or by PSIS-LOO."""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.errors import InputError, unknown_name
from gazedrift.inference.bayes.posterior import Posterior
from gazedrift.inference.fit_groups import trial_logliks
from gazedrift.inference.result import Fit
from gazedrift.inference.workers import Progress, run_pieces

_FOLDS = 5
_FEWEST_DRAWS = 25


class LeftOut(NamedTuple):
    elpd: Floats  # by trial, like the next two
    parameters: Floats
    pareto_k: Floats
    largest_safe_k: float


def assign_folds(fits: list[Fit], cv: str, folds: int | None, seed: int) -> Integers:
    """Each trial's fold, or -1 if it is not counted. Every fit gets the same."""
    if cv not in ("trials", "people"):
        raise unknown_name("kind of cross-validation", cv, ("trials", "people"))
    rows, rng = np.flatnonzero(fits[0].counted), np.random.default_rng(seed)
    person, people = pd.factorize(fits[0].data.trials["subject"].iloc[rows])
    most = len(people) if cv == "people" else len(rows)
    if most < 2:
        raise InputError(f"Cross-validation by {cv} needs at least two {cv}.")
    folds = min(_FOLDS, most) if folds is None else folds
    if not isinstance(folds, Integral) or not 2 <= folds <= most:
        raise InputError(f"folds must be a whole number from 2 to {most}, not {folds!r}.")
    fold = np.full(len(fits[0].counted), -1)
    if cv == "people":
        fold[rows] = rng.permutation(len(people))[person] % folds
        return fold
    # Dealt out within each person and condition, so that every fit keeps some of each.
    cells = {
        name: pd.factorize(fit.data.trials[name])[0][rows]
        for fit in fits
        for name in (*fit.by, *fit.conditions)
    }
    order = np.lexsort((rng.random(len(rows)), *map(cells.__getitem__, sorted(cells)), person))
    fold[rows[order]] = np.arange(len(rows)) % folds
    return fold


def cross_validate(
    fits: list[Fit], fold: Integers, client: Any, progress: Progress | None
) -> list[tuple[Floats, int]]:
    """For each fit, the held-out logliks, and in how many folds the search did not converge."""
    folds = fold.max() + 1
    pieces = [(i, number) for i in range(len(fits)) for number in range(folds)]
    found = run_pieces(partial(_one_fold, fits, fold), pieces, client, progress)
    by_fit = [found[at : at + folds] for at in range(0, len(found), folds)]
    return [(np.sum([x for x, _ in own], axis=0), sum(not ok for _, ok in own)) for own in by_fit]


def _one_fold(fits: list[Fit], fold: Integers, piece: tuple[int, int]) -> tuple[Floats, bool]:
    held: Booleans = fold == piece[1]
    trained = fits[piece[0]].repeat(trials=(fold >= 0) & ~held)
    return trial_logliks(trained, held), trained.converged


def require_thinning(posterior: Posterior, thin: int) -> None:
    if not isinstance(thin, Integral) or not 1 <= thin <= max(posterior.size // _FEWEST_DRAWS, 1):
        raise InputError(f"thin must be a whole number that leaves {_FEWEST_DRAWS} draws or more.")


def leave_one_out(posterior: Posterior, thin: int) -> LeftOut:
    from arviz_stats.base import array_stats

    logliks = posterior.pointwise_loglik(thin)
    draws = logliks.shape[0] * logliks.shape[1]
    efficiency = float(np.clip(np.nan_to_num(posterior.table["ess"].mean() / draws, nan=1), 0, 1))
    elpd, (parameters, k) = logliks[0, 0].copy(), np.zeros((2, logliks.shape[2]))
    varies = np.ptp(logliks, axis=(0, 1)) > 1e-10  # a learner's first trial does not
    with np.errstate(all="ignore"):
        elpd[varies], k[varies], parameters[varies] = array_stats.loo(
            logliks[..., varies], chain_axis=0, draw_axis=1, r_eff=efficiency
        )
    return LeftOut(elpd, parameters, k, min(1 - 1 / np.log10(draws), 0.7))
