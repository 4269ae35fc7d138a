"""Fits by maximum likelihood or maximum a posteriori, pooled or by group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Integers, members
from gazedrift.data.recording import Recording
from gazedrift.errors import (
    InputError,
    LimitError,
    listed,
    require_own_names,
    unknown_name,
)
from gazedrift.inference import shared_terms, verdict
from gazedrift.inference.cautions import cautions
from gazedrift.inference.estimation import COLUMNS, Estimate, estimates
from gazedrift.inference.fit_tables import FittedGroup, tables
from gazedrift.inference.formulas import Design, Formula, Formulas, factors_of
from gazedrift.inference.monte_carlo import ERROR, monte_carlo_error
from gazedrift.inference.omitted_terms import any_matter
from gazedrift.inference.priors import Priors, applicable
from gazedrift.inference.regressed import with_formulas
from gazedrift.inference.result import Fit, excluded_from
from gazedrift.inference.saving.sharing import explaining_dropped_columns
from gazedrift.inference.surface import Climbable, Group, Surface
from gazedrift.inference.workers import Progress, run_pieces
from gazedrift.models.fitted_values import has_own_values
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import (
    Batched,
    Checked,
    Estimated,
    Joinable,
    Likelihood,
    Model,
    Params,
    Remembering,
    TrialBeyondLimits,
)
from gazedrift.models.verbs import to_fit

MOST_STARTS = 10_000
_CLIMBS_AT_ONCE = 2048
_OF_GROUPS = (
    *COLUMNS, "trials", "people", "parameters", "loglik", "log_prior", "converged", "verdict",
    "mean", "sd", "median", "median_low", "median_high", "undetermined", "arbitrary",
)  # fmt: skip
OF_FORMULAS = (*_OF_GROUPS, "p", "p_sign", "contrast", "term", "link")


def fit(
    model: Model,
    data: Recording,
    *,
    by: str | Sequence[str] | None = None,
    fix: Params | None = None,
    formulas: Formulas = None,
    priors: Priors | None = None,
    starts: int | None = None,
    trials: ArrayLike | None = None,
    check: bool = True,
    client: Any = None,
    progress: Progress | None = None,
) -> Fit:
    """Estimate a model's parameters by maximum likelihood or, with priors, maximum a posteriori.

    Args:
        model: For example `ADDM()` or `two_step.Hybrid()`.
        data: What `read` or `two_step.read` returns.
        by: Columns of `data.trials` whose groups are fitted separately, such as "subject".
        fix: Parameters to hold at given values, such as {"theta": 1}.
        formulas: How parameters depend on columns of `data.trials`, such as "theta ~ condition".
            A term that compares people applies to every parameter, except one with "d ~ 1". So
            does any other, if the data show that it moves another parameter.
        priors: A scipy.stats distribution for any of the parameters. The rest have flat priors.
        starts: From how many points each group's search starts. The model knows how many it needs.
        trials: True for each trial that counts. In the two-step task the others still teach.
        check: Whether the verdict lists the signs of misread data that `gazedrift.check` finds.
            Repeated fits of data that are known to be sound are quicker without.
        client: A Dask client to fit the groups on, in place of this machine's threads.
        progress: Called with the number of pieces done, and of all pieces.
    """
    with explaining_dropped_columns(data):
        model, likelihood = to_fit(model, data)
    fixed = likelihood.check({} if fix is None else fix, complete=False)
    columns = [] if by is None else [by] if isinstance(by, str) else list(dict.fromkeys(by))
    counted = np.ones(len(data.trials), bool) if trials is None else data.mask(trials)
    unusable = likelihood.unusable[counted[likelihood.unusable.index]]
    counted[unusable.index] = False
    if not counted.any():
        raise InputError(f"No trial is left to fit: all have {[*unusable, 'been left out'][0]}.")
    starts = likelihood.starts if starts is None else starts
    if not isinstance(starts, Integral) or not 1 <= starts <= MOST_STARTS:
        raise InputError(f"starts must be a whole number from 1 to {MOST_STARTS}, not {starts!r}.")
    priors = applicable(priors, likelihood, fixed)
    with explaining_dropped_columns(data):
        groups = _groups(data, columns, np.flatnonzero(counted))
        _require_whole_runs(likelihood, fixed, groups, columns, len(counted))
        searches = likelihood.searches(fixed) if formulas else []
        completed = partial(
            shared_terms.completed, formulas, [each.name for each in searches], fixed, data.trials,
            pooled="subject" not in columns,
        )  # fmt: skip
        complete = completed()
        designs = _designs(complete, data, columns)
    conditions = [name for name in (*columns, *factors_of(designs.values())) if name != "subject"]
    cautioned = partial(cautions, model, data, fixed, conditions, counted, check)
    grave, others = cautioned()
    labels = data.trials[columns].iloc[[rows[0] for rows in groups]].reset_index(drop=True)

    def estimated(complete: Mapping[str, Formula], designs: Mapping[str, Design]) -> Fit:
        objective = with_formulas(likelihood, designs, data.trials)
        fitted = _fit_groups(objective, data, groups, fixed, priors, int(starts), client, progress)
        lines = _findings([each.estimate for each in fitted], labels)
        if shared_terms.compare_people(complete.values(), data.trials):  # so not by subject next
            lines = [line for line in lines if line != verdict.POOLED]
        found: dict[str, Any] = tables(fitted, labels, designs, bool(priors))
        return Fit(
            model=model,
            data=data.snapshot(),
            by=tuple(columns),
            fixed={name: value if value.ndim else float(value) for name, value in fixed.items()},
            formulas=tuple(design.formula.text for design in designs.values()),
            given_formulas=_as_given(formulas),
            priors=priors,
            starts=int(starts),
            counted=counted,
            excluded=excluded_from(data, unusable),
            verdict="\n".join(lines),
            **found,
        )

    result = estimated(complete, designs)
    lacking = shared_terms.open_to_terms(formulas, searches, complete)
    if lacking and any_matter(result, lacking):
        complete = completed(taking_all=lacking)
        result = estimated(complete, _designs(complete, data, columns))
    if has_own_values(model):
        grave, others = cautioned(result.params)
    lines = result.verdict.splitlines()
    if grave:  # which explains an estimate at a limit better than its own advice would
        lines = [*grave, lines[0]]
    lines += [*shared_terms.explanation(formulas, complete), *others]
    return _with_monte_carlo_error(replace(result, verdict="\n".join(lines)), likelihood, groups)


def _fit_groups(
    objective: Climbable,
    data: Recording,
    groups: list[Integers],
    fixed: Checked,
    priors: Priors,
    starts: int,
    client: Any,
    progress: Progress | None,
) -> list[FittedGroup]:
    batches = _batches(objective, groups, starts, spread=client is not None)
    person = pd.factorize(data.trials["subject"])[0]
    work = partial(_fit_batch, objective, fixed, priors, starts, person)
    try:
        return [each for batch in run_pieces(work, batches, client, progress) for each in batch]
    except TrialBeyondLimits as error:
        trial = data.describe_trial(error.row)
        raise LimitError(f"The fit cannot start, because of {trial}. {error}") from None


def _findings(found: list[Estimate], labels: pd.DataFrame) -> list[str]:
    if labels.columns.empty:
        return verdict.of_one(found[0])
    return verdict.of_groups(["/".join(map(str, each)) for each in labels.to_numpy(object)], found)


def _with_monte_carlo_error(result: Fit, likelihood: Likelihood, groups: list[Integers]) -> Fit:
    if not (isinstance(likelihood, Estimated) and likelihood.estimated[result.counted].any()):
        return result
    free = [name for name in result.params if name not in result.fixed]
    errors, line = monte_carlo_error(likelihood, at_rows(result.params), free, groups)
    result.groups.insert(list(result.groups).index("loglik") + 1, ERROR, errors)
    return replace(result, verdict=f"{result.verdict}\n{line}")


def require_groups(data: Recording, columns: list[str]) -> None:
    for column in columns:
        if column in data.fixations and column not in data.trials:
            raise InputError(f"{column!r} changes within trials, so it cannot group them.")
        if column not in data.trials:
            raise unknown_name("column", column, map(str, data.trials))
        require_own_names([column], _OF_GROUPS)
        if (empty := data.trials[column].isna().to_numpy()).any():
            trial = data.describe_trial(int(empty.argmax()))
            raise InputError(f"The trial with {trial} has no {column}, so it is in no group.")


def _groups(data: Recording, columns: list[str], usable: Integers) -> list[Integers]:
    require_groups(data, columns)
    if not columns:
        return [usable]
    grouped = data.trials.iloc[usable].groupby(columns, observed=True)
    return [usable[own] for own in members(grouped.ngroup().to_numpy())]


def _require_whole_runs(
    likelihood: Likelihood, fixed: Checked, groups: list[Integers], by: list[str], count: int
) -> None:
    """Groups that share a run have no separate likelihoods: each is taught by the others."""
    if not isinstance(likelihood, Remembering):
        return
    rows, number = np.concatenate(groups), np.full((count, 1), -1.0)  # of each trial's group
    number[rows, 0] = np.repeat(np.arange(len(groups)), [len(each) for each in groups])
    for name, value in fixed.items():
        changes = value.ndim and likelihood.carries_over(name, value[:, None])
        if changes and likelihood.carries_over(name, number):
            raise InputError(
                f"{name} is fixed at values that change while a person learns, so all of that "
                "person's trials must be fitted together. Give no trials, and fit by subject."
            )
    if len(groups) > 1:
        counted: Any = likelihood.take(rows)
        for search in likelihood.searches(fixed):
            if counted.carries_over(search.name, number[rows]):
                raise InputError(
                    f"{listed([name for name in by if name != 'subject'], 'or')} changes while a "
                    "person learns, so its levels cannot be fitted apart. Fit by subject with a "
                    f"formula, such as '{search.name} ~ {by[-1]}'."
                )


def _as_given(formulas: Formulas) -> tuple[str, ...] | None:
    if isinstance(formulas, shared_terms.AsWritten):
        return None
    return (formulas,) if isinstance(formulas, str) else tuple(formulas or ())


def _designs(formulas: Mapping[str, Formula], data: Recording, by: list[str]) -> dict[str, Design]:
    designs = {}
    for name, formula in formulas.items():
        if formula.random is not None:
            raise InputError(
                f"{formula.text!r} has a random term, which needs a hierarchical model. "
                "Use sample, or leave the term out and fit by subject."
            )
        design = Design(formula, data.trials)
        require_own_names([*by, *design.levels], OF_FORMULAS)
        for factor in design.variables:
            if factor in by:
                raise InputError(f"A fit by {factor} already gives each its own {name}.")
            if by and data.trials.groupby(by, observed=True)[factor].nunique().max() == 1:
                raise InputError(
                    f"{factor} does not vary within any {listed(by)}, so {formula.text!r} tests "
                    "nothing there. Leave out by, for a pooled fit with errors clustered by "
                    "person, or use sample."
                )
        if design.variables:
            designs[name] = design
    return designs


def _batches(
    likelihood: Climbable, groups: list[Integers], starts: int, spread: bool
) -> list[list[Integers]]:
    """The groups that are climbed together. To be `spread` over a cluster, more go alone."""
    size = 1
    if isinstance(likelihood, Batched):
        size = max(_CLIMBS_AT_ONCE // starts, 1)
    elif isinstance(likelihood, Joinable) and not spread:
        size = max(likelihood.trials_at_once * len(groups) // sum(map(len, groups)), 1)
    return [groups[at : at + size] for at in range(0, len(groups), size)]


def _fit_batch(
    likelihood: Climbable,
    fixed: Checked,
    priors: Priors,
    starts: int,
    person: Integers,
    batch: list[Integers],
) -> list[FittedGroup]:
    """Groups with the same free parameters are climbed together."""
    groups = [Group.of(likelihood, rows, fixed, priors) for rows in batch]
    done: dict[int, Estimate] = {}
    for names in dict.fromkeys(group.names for group in groups):
        alike = [number for number, group in enumerate(groups) if group.names == names]
        surface = Surface(likelihood, [groups[number] for number in alike], fixed, priors)
        done.update(zip(alike, estimates(surface, person, starts), strict=True))
    return [FittedGroup.of(group, done[number]) for number, group in enumerate(groups)]
