"""Maximum-likelihood fits, pooled or by group."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.data.data import Data
from gazedrift.errors import InputError, LimitError, unknown_name
from gazedrift.inference import verdict
from gazedrift.inference.estimation import COLUMNS, FIXED, Estimate, estimate
from gazedrift.inference.result import Fit
from gazedrift.models.protocol import Checked, Model, Params, TrialBeyondLimits
from gazedrift.models.verbs import likelihood_of

_GROUP_COLUMNS = ("trials", "people", "loglik", "converged", "verdict", "mean", "sd", "median")


def fit(
    model: Model,
    data: Data,
    *,
    by: str | Sequence[str] | None = None,
    fix: Params | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Fit:
    """Estimate a model's parameters by maximum likelihood.

    Args:
        model: For example `ADDM()`.
        data: What `read` returns.
        by: Columns of `data.trials` whose groups are fitted separately, such as "subject".
        fix: Parameters to hold at given values, such as {"theta": 1}.
        progress: Called with the number of groups done, and of all groups.
    """
    likelihood = likelihood_of(model, data)
    fixed = likelihood.check({} if fix is None else fix, complete=False)
    columns = [] if by is None else [by] if isinstance(by, str) else list(dict.fromkeys(by))
    unusable = likelihood.unusable
    if len(unusable) == len(data.trials):
        raise InputError(f"No trial is left to fit: all have {unusable.iloc[0]}.")
    groups = _groups(data, columns, np.delete(np.arange(len(data.trials)), unusable.index))
    person = pd.factorize(data.trials["subject"])[0]

    cautions = model.cautions(data, fixed)
    for caution in cautions:  # at once, since a fit with wrong units can take very long
        logging.getLogger("gazedrift").warning(caution)

    estimates, tables = [], []
    for rows in groups:
        own = {name: value[rows] if value.ndim else value for name, value in fixed.items()}
        try:
            estimates.append(estimate(likelihood.take(rows), own, person[rows]))
        except TrialBeyondLimits as error:
            trial = data.describe_trial(int(rows[error.row]))
            raise LimitError(f"The fit cannot start, because of {trial}. {error}") from None
        tables.append(_with_fixed(estimates[-1].table, own))
        if progress:
            progress(len(estimates), len(groups))

    labels = data.trials[columns].iloc[[rows[0] for rows in groups]].reset_index(drop=True)
    names = ["/".join(map(str, label)) for label in labels.to_numpy(object)]
    lines = verdict.of_groups(names, estimates) if columns else verdict.of_one(estimates[0])
    repeated = labels.loc[labels.index.repeat([len(table) for table in tables])]
    left_out = data.trials[data.keys].iloc[unusable.index].assign(reason=unusable.to_numpy())
    return Fit(
        model=model,
        data=data,
        by=tuple(columns),
        fixed=_plain(fixed),
        params=_params(estimates, groups, len(data.trials), bool(columns)) | _plain(fixed),
        table=repeated.reset_index(drop=True).join(pd.concat(tables, ignore_index=True)),
        groups=labels.assign(
            trials=[len(rows) for rows in groups],
            people=[each.people for each in estimates],
            loglik=[each.loglik for each in estimates],
            converged=[each.converged for each in estimates],
            verdict=[" ".join(verdict.of_one(each)) for each in estimates],
        ),
        excluded=pd.concat([data.excluded, left_out], ignore_index=True),
        verdict="\n".join([*lines, *cautions]),
    )


def _groups(data: Data, columns: list[str], usable: Integers) -> list[Integers]:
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


def _with_fixed(table: pd.DataFrame, fixed: Checked) -> pd.DataFrame:
    """Add a row for each fixed parameter. One that varies over trials has no single value."""
    rows = [
        {
            "parameter": name,
            "estimate": value.min() if np.ptp(value) == 0 else np.nan,
            "status": FIXED,
        }
        for name, value in fixed.items()
    ]
    return pd.DataFrame([*table.to_dict("records"), *rows], columns=COLUMNS)


def _params(
    estimates: list[Estimate], groups: list[Integers], trials: int, grouped: bool
) -> dict[str, float | Floats]:
    names = list(estimates[0].table["parameter"])
    if not grouped:
        return dict(zip(names, map(float, estimates[0].table["estimate"]), strict=True))
    found = np.array([each.table["estimate"] for each in estimates], float)
    per_trial = np.tile(np.median(found, axis=0), (trials, 1))  # for trials that no fit could use
    for rows, values in zip(groups, found, strict=True):
        per_trial[rows] = values
    return dict(zip(names, per_trial.T.copy(), strict=True))


def _plain(fixed: Checked) -> dict[str, float | Floats]:
    return {name: value if value.ndim else float(value) for name, value in fixed.items()}
