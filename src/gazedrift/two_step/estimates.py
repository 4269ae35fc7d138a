"""What a fit of the learner says about each person and each trial."""

import re
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans
from gazedrift.errors import InputError
from gazedrift.inference.estimation import FIXED, UNDETERMINED
from gazedrift.inference.fitting import fit as fit_model
from gazedrift.inference.replicas import Result
from gazedrift.inference.result import Fit
from gazedrift.inference.shared_terms import within_people
from gazedrift.kernels.learning import first_value
from gazedrift.two_step.hybrid import Learner
from gazedrift.two_step.steps import INPUT_ROW, Steps, each_person

MODEL_FREE, MODEL_BASED = GROUPS = ("model-free", "model-based")
ALL = "all"  # in place of a group
_REFITS: WeakKeyDictionary[Result, Fit] = WeakKeyDictionary()  # every analysis asks for the groups


def learned_values(fit: Result) -> pd.DataFrame:
    """The learner's values before each trial, and its prediction errors in it.

    There is one row for each row that was read, with its subject and trial, and with NaN for
    excluded trials. The index is a DataFrame's own, or the one that `pandas.read_csv` gives the
    file. For simulated data there is one row for each trial.

    Columns end in the symbol's number: `q_free_*` and `q_based_*` are the two systems' first-stage
    values, `q1_*` their mixture (without stickiness) and `q2_*` those of the state reached.
    `error1` and `error2` are the two stages' prediction errors.
    """
    steps = steps_of(fit)
    values, rows = values_by_trial(fit), steps.input_rows
    if rows is None or INPUT_ROW not in steps.trials:
        return pd.concat([steps.trials[steps.keys], values], axis=1)
    found = values.set_axis(pd.Index(steps.trials[INPUT_ROW])).reindex(rows[INPUT_ROW].fillna(-1))
    return rows.drop(columns=INPUT_ROW).assign(
        **{name: found[name].to_numpy() for name in found.columns}
    )


def values_by_trial(fit: Result) -> pd.DataFrame:
    steps = steps_of(fit)
    assert isinstance(fit.model, Learner)
    params = {name: np.asarray(value) for name, value in fit.params.items()}
    course, w = fit.model.history(steps).course(params), params["w"][..., None]
    pairs = {
        "q_free": course.free,
        "q_based": course.based,
        "q1": first_value(course.free, course.based, 0, w, 0),
        "q2": course.values[:, 1],
    }
    columns = {f"{name}_{i + 1}": both[:, i] for name, both in pairs.items() for i in (0, 1)}
    errors = {"error1": course.errors[:, 0], "error2": course.errors[:, 1]}
    return pd.DataFrame(columns | errors, steps.trials.index)


def by_person(fit: Result) -> Fit:
    """The fit itself if it is by subject, and otherwise its model fitted to each person."""
    if isinstance(fit, Fit) and "subject" in fit.by:
        return fit
    if fit not in _REFITS:
        if isinstance(fit, Fit):
            within = within_people(fit.formulas, fit.data.trials)
            _REFITS[fit] = fit.refit(by=["subject", *fit.by], formulas=within)
        else:
            _REFITS[fit] = fit_model(fit.model, fit.data, by=each_person(fit.data), fix=fit.fixed)
    return _REFITS[fit]


def _gives_own_w(fit: Result) -> bool:
    if "w" in fit.fixed or fit.data.trials["subject"].nunique() == 1:
        return True
    return not isinstance(fit, Fit) and any(re.match(r"w\s*~.*\|", text) for text in fit.formulas)


def groups(fit: Result) -> pd.DataFrame:
    """Each person's w and group, split at the median w (a reconstruction of the paper's split).

    If the fit pools people's w, as one by age group does, each person is first fitted alone.
    Where there are trials both with and without colour deviations, w is that of those without.
    People at the median count as model-free, unless that would leave nobody model-based. If
    everyone has the same w, the group is empty.
    """
    steps = steps_of(fit)
    own = fit if _gives_own_w(fit) else by_person(fit)
    trials = steps.trials[["subject"]].assign(w=own.params["w"], colored=steps.colored)
    if isinstance(own, Fit):  # the trials that it left out may have been given other people's w
        trials = trials[own.counted]
    trials = trials[trials["colored"] == trials.groupby("subject")["colored"].transform("min")]
    w = trials.groupby("subject")["w"].mean().round(12)
    planners = w > w.median() if w.max() > w.median() else w == w.max()
    codes = np.where(w.nunique() > 1, planners, -1)
    return w.reset_index().assign(group=pd.Categorical.from_codes(codes, pd.Index(GROUPS)))


def people_by_trial(fit: Result) -> pd.DataFrame:
    """The subject, w and group of each trial."""
    trials = steps_of(fit).trials
    return trials[["subject"]].merge(groups(fit), how="left").set_axis(trials.index)


def main_trials(steps: Steps, stage: int | None = None) -> Booleans:
    """The supplement's analyses are of condition 1: the trials without colours, if there are any.

    With a stage, only those of runs in which its gaze was recorded.
    """
    possible = np.ones(len(steps.trials), bool) if stage is None else steps.tracked(stage)
    plain = possible & ~steps.colored
    return plain if plain.any() else possible


def parameter_summary(fit: Fit) -> pd.DataFrame:
    """Table 1: each estimate's and the log-likelihood's mean and SD over people, by condition.

    As in the supplement, everyone counts. `undetermined` says for how many the estimate means
    little. Those pull the mean about, so the median is given too.
    """
    steps_of(fit)
    if not isinstance(fit, Fit) or "subject" not in fit.by:
        raise InputError("A summary over people needs a fit with by='subject'.")
    loglik = fit.groups.assign(parameter="loglik", estimate=fit.groups["loglik"])
    table = pd.concat([fit.table[fit.table["status"] != FIXED], loglik], ignore_index=True)
    others = [*(column for column in fit.by if column != "subject"), *fit.conditions]
    table = table.assign(undetermined=table["status"] == UNDETERMINED)
    summary = table.groupby([*others, "parameter"], sort=False, as_index=False, dropna=False).agg(
        mean=("estimate", "mean"),
        sd=("estimate", "std"),
        median=("estimate", "median"),
        people=("estimate", "size"),
        undetermined=("undetermined", "sum"),
    )
    return summary.sort_values(others[: len(fit.by) - 1], kind="stable", ignore_index=True)


def steps_of(fit: Result) -> Steps:
    if not isinstance(fit, Result) or not isinstance(fit.data, Steps):
        raise InputError(
            "This needs a fit of the two-step task, such as "
            "gazedrift.fit(two_step.Hybrid(), steps, by='subject')."
        )
    return fit.data
