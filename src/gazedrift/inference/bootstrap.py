"""Percentile intervals from fits of resampled people, or of simulations."""

import copy
import logging
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from gazedrift.arrays import Floats, Integers, boundaries, ragged_rows
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, require_own_names
from gazedrift.inference.estimation import FIXED, LEVEL
from gazedrift.inference.fit_groups import pools_people
from gazedrift.inference.fitted_params import group_numbers
from gazedrift.inference.result import Fit
from gazedrift.inference.saving.resume import Folder, resumable
from gazedrift.inference.workers import Progress
from gazedrift.models.parameters import at_rows
from gazedrift.models.simulation import simulate

_LOG = logging.getLogger("gazedrift")
_MANY_FAILURES = 0.05


def bootstrap(
    fit: Fit,
    repeats: int,
    seed: int | None,
    checkpoint: Folder | None,
    client: Any,
    progress: Progress | None,
) -> pd.DataFrame:
    """Implements `Fit.bootstrap`."""
    if not isinstance(repeats, Integral) or repeats < 2:
        raise InputError(f"repeats must be a whole number from 2, not {repeats!r}.")
    require_own_names([*fit.by, *fit.conditions], ["repeats", "failures", "method", "seed"])
    if (table := _quantities(fit)).empty:
        raise InputError("Every parameter is fixed, so there is nothing to bootstrap.")
    names = ("model", "data", "by", "fixed", "formulas", "priors", "starts", "counted")
    seed, pieces = resumable(
        partial(_repeat, fit), int(repeats), seed=seed, checkpoint=checkpoint, client=client,
        identity={"method": "bootstrap"} | {name: getattr(fit, name) for name in names},
        progress=progress,
    )  # fmt: skip
    found = pd.DataFrame([piece["estimate"].to_numpy() for piece in pieces])
    failures = found.isna().sum()
    if (worst := failures.max() / repeats) > _MANY_FAILURES:
        _LOG.warning(
            "Up to %.0f%% of the repeats failed, which may bias the intervals.", 100 * worst
        )
    low, middle, high = found.quantile([(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2]).to_numpy()
    shrinkage, stretch = _for_few_people(fit)
    limits = _limits(fit, table)
    return table.assign(
        se=found.std() * shrinkage,
        low=np.clip(middle + stretch * (low - middle), *limits),
        high=np.clip(middle + stretch * (high - middle), *limits),
        repeats=repeats,
        failures=failures,
        method="resampled people" if pools_people(fit) else "simulated from the fit",
        seed=seed,
    )


def _for_few_people(fit: Fit) -> tuple[float, float]:
    """By how much to multiply the error and the interval, which resampling makes too small.

    Resamples of n people vary less than new studies would, by (n - 1) / n, and their percentiles
    take that variance as known where a t distribution is due (Hesterberg 2015).
    """
    if not pools_people(fit):
        return 1.0, 1.0
    sizes = np.maximum([len(each) for each in _strata(fit)], 2)
    variance = (1 / (sizes - 1)).sum() / (1 / sizes).sum()
    df = (1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1)).sum()  # Welch's
    ratio = stdtrit(df, (1 + LEVEL) / 2) / ndtri((1 + LEVEL) / 2)
    return float(np.sqrt(variance)), float(np.sqrt(variance) * ratio)


def _limits(fit: Fit, quantities: pd.DataFrame) -> Floats:
    """As [low and high, quantity]. A contrast has none."""
    searches = fit.model.likelihood(fit.data).searches(at_rows(fit.fixed))
    ends = {search.name: search.link.ends for search in searches}
    levels = quantities["parameter"].where(quantities["contrast"].isna())
    return np.array([ends.get(name, (-np.inf, np.inf)) for name in levels]).T


def _quantities(fit: Fit) -> pd.DataFrame:
    """The estimated rows of the table, and then the contrasts."""
    levels = fit.table[fit.table["status"] != FIXED]
    columns = [*fit.by, *fit.conditions, "parameter", "contrast", "estimate"]
    parts = [levels, fit.contrasts] if len(fit.contrasts) else [levels]
    return pd.concat(parts, ignore_index=True).reindex(columns=columns)


def _labels(quantities: pd.DataFrame) -> pd.Index:
    rows = quantities.drop(columns="estimate").to_numpy(object)
    return pd.Index(["\t".join(str(x) for x in row if pd.notna(x)) for row in rows])


def _repeat(fit: Fit, seed: int, number: int) -> pd.DataFrame:
    """The estimates in the order of `_quantities`, with NaN for those that failed."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
    if pools_people(fit):
        data, rows = _resampled(fit, rng)
    else:
        data = simulate(fit.model, fit.data, fit.params, seed=int(rng.integers(2**63)))
        rows = np.arange(len(fit.counted))
    wanted = _labels(_quantities(fit))
    try:
        again = fit.repeat(data, fix=at_rows(fit.fixed, rows), trials=fit.counted[rows])
    except InputError:  # such as a resample in which a formula's variable does not vary
        return pd.DataFrame({"estimate": np.full(len(wanted), np.nan)})
    found = _quantities(again)
    converged = again.groups["converged"].to_numpy()[group_numbers(again, found)]
    estimates = found["estimate"].where(converged).set_axis(_labels(found))
    return pd.DataFrame({"estimate": estimates.reindex(wanted).to_numpy(float)})


def _strata(fit: Fit) -> list[list[Integers]]:
    """Each person's rows, within groups of different people such as patients and controls."""
    trials = fit.data.trials
    people = list(trials.groupby("subject", observed=True).indices.values())
    people = [rows for rows in people if fit.counted[rows].any()]
    between = [
        column
        for column in (*fit.by, *fit.conditions)
        if column != "subject" and trials.groupby("subject")[column].nunique().max() == 1
    ]
    first = trials.iloc[[rows[0] for rows in people]].reset_index(drop=True)
    strata = first.groupby(between or np.zeros(len(first)), observed=True).indices.values()
    return [[np.asarray(people[i]) for i in each] for each in strata]


def _resampled(fit: Fit, rng: np.random.Generator) -> tuple[Recording, Integers]:
    """People drawn with replacement, each under a new name, and the rows that they came from."""
    source, trials = fit.data, fit.data.trials
    drawn = [each[i] for each in _strata(fit) for i in rng.choice(len(each), len(each))]
    rows, names = np.concatenate(drawn), np.repeat(np.arange(len(drawn)), [len(x) for x in drawn])

    owner = source.owners()
    order = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
    bounds, looks = ragged_rows(boundaries(np.bincount(owner[order], minlength=len(trials))), rows)
    data = copy.copy(source)
    data.trials = trials.take(rows).reset_index(drop=True).assign(subject=names)
    data.fixations = source.fixations.take(order[looks]).reset_index(drop=True)
    data.fixations["subject"] = np.repeat(names, np.diff(bounds))
    return data, rows
