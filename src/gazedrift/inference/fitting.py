"""Fits by maximum likelihood or maximum a posteriori, pooled or by group."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, LimitError, unknown_name
from gazedrift.inference import verdict
from gazedrift.inference.estimation import COLUMNS, FIXED, Estimate, estimates
from gazedrift.inference.priors import Priors, applicable
from gazedrift.inference.result import Fit
from gazedrift.inference.surface import Group, Surface
from gazedrift.models.protocol import Batched, Checked, Likelihood, Model, Params, TrialBeyondLimits
from gazedrift.models.verbs import likelihood_of

MOST_STARTS = 10_000
_CLIMBS_AT_ONCE = 8192
_GROUP_COLUMNS = (
    "trials", "people", "loglik", "log_prior", "converged", "verdict", "mean", "sd", "median",
)  # fmt: skip


def fit(
    model: Model,
    data: Recording,
    *,
    by: str | Sequence[str] | None = None,
    fix: Params | None = None,
    priors: Priors | None = None,
    starts: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Fit:
    """Estimate a model's parameters by maximum likelihood or, with priors, maximum a posteriori.

    Args:
        model: For example `ADDM()` or `two_step.Hybrid()`.
        data: What `read` or `two_step.read` returns.
        by: Columns of `data.trials` whose groups are fitted separately, such as "subject".
        fix: Parameters to hold at given values, such as {"theta": 1}.
        priors: A scipy.stats distribution for any of the parameters. The rest have flat priors.
        starts: From how many points each group's search starts. The model knows how many it needs.
        progress: Called with the number of groups done, and of all groups.
    """
    likelihood = likelihood_of(model, data)
    fixed = likelihood.check({} if fix is None else fix, complete=False)
    columns = [] if by is None else [by] if isinstance(by, str) else list(dict.fromkeys(by))
    unusable = likelihood.unusable
    if len(unusable) == len(data.trials):
        raise InputError(f"No trial is left to fit: all have {unusable.iloc[0]}.")
    starts = likelihood.starts if starts is None else starts
    if not isinstance(starts, Integral) or not 1 <= starts <= MOST_STARTS:
        raise InputError(f"starts must be a whole number from 1 to {MOST_STARTS}, not {starts!r}.")
    priors = applicable(priors, likelihood, fixed)
    groups = _groups(data, columns, np.delete(np.arange(len(data.trials)), unusable.index))
    person = pd.factorize(data.trials["subject"])[0]

    cautions = model.cautions(data, fixed)
    for caution in cautions:  # at once, since a fit with wrong units can take very long
        logging.getLogger("gazedrift").warning(caution)

    done: dict[int, Estimate] = {}
    for batch in _batches(likelihood, groups, fixed, priors, starts):
        surface = Surface(likelihood, list(batch.values()), fixed, priors)
        try:
            done.update(zip(batch, estimates(surface, person, starts), strict=True))
        except TrialBeyondLimits as error:
            trial = data.describe_trial(error.row)
            raise LimitError(f"The fit cannot start, because of {trial}. {error}") from None
        if progress:
            progress(len(done), len(groups))
    found = [done[number] for number in range(len(groups))]

    labels = data.trials[columns].iloc[[rows[0] for rows in groups]].reset_index(drop=True)
    names = ["/".join(map(str, label)) for label in labels.to_numpy(object)]
    lines = verdict.of_groups(names, found) if columns else verdict.of_one(found[0])
    table = _table(found, groups, fixed)
    left_out = data.trials[data.keys].iloc[unusable.index].assign(reason=unusable.to_numpy())
    return Fit(
        model=model,
        data=data,
        by=tuple(columns),
        fixed=_plain(fixed),
        priors=priors,
        params=_params(table, groups, len(data.trials), bool(columns)) | _plain(fixed),
        table=labels.join(table).reset_index(drop=True)
        if columns
        else table.reset_index(drop=True),
        groups=labels.assign(
            trials=[len(rows) for rows in groups],
            people=[each.people for each in found],
            loglik=[each.loglik for each in found],
            **({"log_prior": [each.log_prior for each in found]} if priors else {}),
            converged=[each.converged for each in found],
            verdict=[" ".join(verdict.of_one(each)) for each in found],
        ),
        excluded=pd.concat([data.excluded, left_out], ignore_index=True),
        verdict="\n".join([*lines, *cautions]),
    )


def _groups(data: Recording, columns: list[str], usable: Integers) -> list[Integers]:
    for column in columns:
        if column in data.fixations and column not in data.trials:
            raise InputError(f"{column!r} changes within trials, so it cannot group them.")
        if column not in data.trials:
            raise unknown_name("column", column, map(str, data.trials))
        if column in (*COLUMNS, *_GROUP_COLUMNS):
            raise InputError(
                f"Results have their own column {column!r}. Rename yours to fit by it."
            )
        if (empty := data.trials[column].isna().to_numpy()).any():
            trial = data.describe_trial(int(empty.argmax()))
            raise InputError(f"The trial with {trial} has no {column}, so it is in no group.")
    if not columns:
        return [usable]
    grouped = data.trials.iloc[usable].groupby(columns, observed=True)
    number = grouped.ngroup().to_numpy()
    return np.split(usable[np.argsort(number, kind="stable")], np.cumsum(np.bincount(number))[:-1])


def _batches(
    likelihood: Likelihood, groups: list[Integers], fixed: Checked, priors: Priors, starts: int
) -> Iterator[dict[int, Group]]:
    """The groups that are climbed together, by their numbers."""
    size = max(_CLIMBS_AT_ONCE // starts, 1) if isinstance(likelihood, Batched) else 1
    waiting = enumerate(groups)
    while some := list(itertools.islice(waiting, size)):
        alike: dict[tuple[str, ...], dict[int, Group]] = {}
        for number, rows in some:
            group = Group.of(likelihood, rows, fixed, priors)
            alike.setdefault(group.names, {})[number] = group
        yield from alike.values()


def _table(found: list[Estimate], groups: list[Integers], fixed: Checked) -> pd.DataFrame:
    """Indexed by group. A fixed parameter that varies over trials has no single value."""
    rows = []
    for number, (each, trials) in enumerate(zip(found, groups, strict=True)):
        for search, numbers, status in zip(each.searches, each.numbers, each.status, strict=True):
            rows.append((number, search.name, *numbers, status))
        for name, value in fixed.items():
            own = value[trials] if value.ndim else value
            single = own.min() if np.ptp(own) == 0 else np.nan
            rows.append((number, name, single, *np.full(4, np.nan), FIXED))
    return pd.DataFrame(rows, columns=["group", *COLUMNS]).set_index("group")


def _params(
    table: pd.DataFrame, groups: list[Integers], trials: int, grouped: bool
) -> dict[str, float | Floats]:
    free = table[table["status"] != FIXED]
    if not grouped:
        return dict(zip(free["parameter"], map(float, free["estimate"]), strict=True))
    params: dict[str, float | Floats] = {}
    for name, rows in free.groupby("parameter", sort=False):
        per_trial = np.full(trials, rows["estimate"].median())  # where it was not estimated
        for number, value in zip(rows.index, rows["estimate"], strict=True):
            per_trial[groups[number]] = value
        params[str(name)] = per_trial
    return params


def _plain(fixed: Checked) -> dict[str, float | Floats]:
    return {name: value if value.ndim else float(value) for name, value in fixed.items()}
