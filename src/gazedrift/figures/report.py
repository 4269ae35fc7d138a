"""The standard report on a study: estimates, verdict, figures, tests and methods."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from gazedrift.analysis import Comparison, gaze_preferences
from gazedrift.analysis.predictive import outcomes
from gazedrift.data.data import Data, value_columns
from gazedrift.data.recording import Recording
from gazedrift.data.shares import has_sequence
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted, listed
from gazedrift.figures import estimates, sections
from gazedrift.figures.checks import checks_section, reliability_sections, write_predictions
from gazedrift.figures.gaze_forms import gaze_forms
from gazedrift.figures.page import Page, Section, with_figures_saved
from gazedrift.figures.recovery import write_recovery
from gazedrift.figures.report_folder import RECOVERY_FILES, page_path, report_files, staged_page
from gazedrift.gaze import Empirical, GazeProcess
from gazedrift.inference.cautions import misread
from gazedrift.inference.fitting import fit
from gazedrift.inference.recovery.result import Recovery
from gazedrift.inference.replicas import Result
from gazedrift.inference.result import Fit
from gazedrift.inference.saving.sharing import without_folders
from gazedrift.inference.workers import meanwhile
from gazedrift.kernels.gaze_tables import GazeTables
from gazedrift.models.account import Account
from gazedrift.models.addm import ADDM
from gazedrift.models.fitted_values import has_own_values, revaluing
from gazedrift.models.glam import GLAM
from gazedrift.models.simulation import chosen_seed, require_repeats, simulate_in_chunks

_FEW_OPTIONS = 5
_POINTS = (
    "Points and bars are the data, with standard errors over people (over trials, for one person). "
    "Bins in which fewer than half of the people have data are left out."
)
_SHARES_ONLY = (
    "These data have each option's share of the gaze, but no single fixations. What needs those is "
    "left out: the aDDM, the motor times, and the figures and tests of the order and durations."
)
_FITTED_VALUES = (
    "Values in all curves, tests and summaries, and so which option is the best, are those that "
    "the model fitted. Where people have their own, each person's are scaled to the median "
    "person's size."
)


class Written(NamedTuple):
    page: Path
    findings: list[str]  # what a summary of the fit should add


@runtime_checkable
class HasOwnReport(Protocol):
    """The data of another task than choices among valued options."""

    def reporter(self) -> Callable[..., Any]:
        """A function of the source, the page's path, repeats, seed and progress."""


def report(
    source: Result | Recording | Recovery,
    out: str | os.PathLike[str] = "report",
    *,
    repeats: int = 50,
    seed: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Write a self-contained HTML report, with its figures and tables, and return its path.

    Args:
        source: A fit, a posterior or a recovery; or Data or two-step data, which are then fitted
            by subject: with GLAM, if they have only gaze shares.
        out: A folder, in which the page is report.html; or a path that ends in .html.
        repeats: How often each trial is simulated for the model's curves.
        seed: Makes those curves repeatable. The report states the one used.
        progress: Called with the number of steps done, and of all steps.
    """
    return write(source, out, repeats, seed, progress).page


def write(
    source: Result | Recording | Recovery,
    out: str | os.PathLike[str],
    repeats: int,
    seed: int | None,
    progress: Callable[[int, int], None] | None,
    inputs: Collection[Path] = (),
) -> Written:
    if isinstance(source, Recovery):
        with staged_page(out, RECOVERY_FILES, summary=str(source)) as path:
            write_recovery(source, path)
        return Written(page_path(out), [])
    data = source.data if isinstance(source, Result) else source
    if not isinstance(data, Data | HasOwnReport):
        raise InputError("report takes a fit, or Data to fit, and then the folder to write to.")
    if getattr(source, "prior_only", False):
        raise InputError("These are draws from the priors, so there is no fit to report.")
    require_repeats(repeats)
    seed, progress, findings = chosen_seed(seed), progress or (lambda *_: None), list[str]()
    summary = str(source) if isinstance(source, Result) else None
    with staged_page(out, report_files(source), inputs, summary) as path:
        source = _without_folders(source)
        if isinstance(data, HasOwnReport):
            data.reporter()(source, path, repeats, seed, progress)
        else:
            if not isinstance(source, Result):
                source = fit(ADDM() if has_sequence(data) else GLAM(), source, by="subject")
            page, findings = _with_model(source, path.parent, repeats, seed, progress)
            page.save(path)
            progress(4, 4)
    return Written(page_path(out), findings)


def _without_folders(source: Any) -> Any:
    if isinstance(source, Recording):
        return without_folders(source)
    twin = object.__new__(type(source))  # which keeps the tables that have been worked out
    vars(twin).update(vars(source), data=without_folders(source.data))
    return twin


def _with_model(
    given: Result, folder: Path, repeats: int, seed: int, progress: Callable[[int, int], None]
) -> tuple[Page, list[str]]:
    model: Any = given.model
    data, ordered = given.data, has_sequence(given.data)
    if not hasattr(model, "account"):
        raise InputError("Reports are for fits of the aDDM or of GLAM.")
    model.likelihood(data)  # which says at once if a saved result lacks its rules
    account: Account = model.account(data)
    given.write_tables(folder)
    by: tuple[str, ...]
    by, origin = ("subject",), "each person's posterior means"
    if isinstance(given, Fit):
        by, origin = given.by, f"the fit by {listed(given.by)}" if given.by else "the pooled fit"
    gaze = None if account.as_shares else _Known(Empirical(by=by))
    seen = account.as_shares or (lambda each: each)
    valued = revaluing(model, data, given.params)

    with meanwhile(partial(_refitted, account), given) as refitted:
        write_predictions(given, folder, repeats, seed, gaze)
        comparison, figures = _figures(given, account, valued, origin, repeats, seed, gaze)
        statistics = sections.statistics(valued(data), comparison, True, _unbiased(account))
        checks = checks_section(
            given, lambda x: outcomes(seen(valued(x)), model.motor), repeats, seed, gaze
        )
        progress(1, 4)
        drawn = [with_figures_saved(section, folder) for section in (figures, checks)]
        progress(2, 4)
        own, tables, findings = refitted()
    tables |= statistics
    progress(3, 4)

    remarks = given.remarks + _as_read(data) + [_SHARES_ONLY] * (not ordered)
    if has_own_values(model):
        remarks.append(_FITTED_VALUES)
    summary = tables["descriptives"]
    if len(data.options) > _FEW_OPTIONS:  # the figures and the file have the looks at each position
        summary = summary[~summary["quantity"].str.match("(first|second)_at_")]
    parts = [
        sections.data_section(data, remarks, given.excluded, summary),
        *own,
        *drawn,
        *sections.statistics_sections(tables, random_slopes=True),
        sections.methods_section(
            _methods(given, account, origin, by, repeats, seed),
            model.conventions(data),
            sections.CITATIONS + account.citations,
        ),
    ]
    if grave := misread(given.verdict.splitlines()):
        parts.insert(0, Section("These data look misread", [*grave]))
        findings = []
    article = "an" if account.name[0] in "aeiouAEFHILMNORSX" else "a"  # capitals are spelt out
    title = f"Gaze and choice: {article} {account.name} report"
    return Page(title, parts, data.simulated, tables), findings


def _refitted(
    account: Account, given: Result
) -> tuple[list[Section], dict[str, pd.DataFrame], list[str]]:
    """The sections that need further fits, with their tables and findings."""
    if isinstance(given, Fit):
        fits = estimates.companions(given)
        own = [estimates.estimates_section(fits), *reliability_sections(fits[0])]
    else:
        fits, own = [], [estimates.posterior_section(given)]
    plain = estimates.PlainFits(given, fits, account.gaze_parameters)
    tables, findings = dict[str, pd.DataFrame](), []
    if account.gaze_forms:
        forms = gaze_forms(account.gaze_forms, plain)
        own, tables, findings = [forms.section, *own], forms.tables, [forms.finding]
    if has_sequence(given.data) and account.gaze_parameters:
        by_motor = estimates.by_motor(plain, account.gaze_parameters)
        own.append(estimates.motor_section(by_motor))
        tables |= {f"{name}_by_motor": table for name, table in by_motor.items()}
    return own, tables, findings


def _figures(
    given: Result,
    account: Account,
    valued: Callable[[Data], Data],
    origin: str,
    repeats: int,
    seed: int,
    gaze: Any,
) -> tuple[Comparison, Section]:
    model: Any = given.model

    def compared(data: Data) -> Data:
        """The fit assumes nothing about gaze after the decision, so the curves must not either."""
        data = valued(data)
        return (account.as_shares(data) if account.as_shares else data).without_last(model.motor)

    def simulated(change: Mapping[str, float]) -> Iterator[Data]:
        params = {**given.params, **change}
        return map(
            compared, simulate_in_chunks(model, given.data, params, repeats, seed, gaze=gaze)
        )

    held = [_held(given, name) for name in account.gaze_parameters if name in given.fixed]
    name = account.name + f", {', '.join(held)} (fixed)" * bool(held)
    unbiased = _unbiased(account)
    models = {name: simulated({})} | ({unbiased: simulated(account.no_bias)} if unbiased else {})
    data = compared(given.data)
    comparison = Comparison(data, models)
    marks = gaze_preferences(data) if has_sequence(data) else None

    text = f"{_POINTS} Curves are simulated from {origin}"
    text += f"; that with {unbiased} keeps the other estimates." if unbiased else "."
    if model.motor:
        text += f" The last {model.motor:g} ms of gaze are left out of data and curves alike."
    if (data.arrays.choice < 0).any():
        text += " Missed deadlines are left out of data and curves alike, and of the tests."
    if account.as_shares and has_sequence(given.data):
        text += f" {account.name} predicts no single fixations, so their figures are left out."
    plates = sections.curve_plates(comparison, name, unbiased, marks)
    return comparison, Section("Figures", [text, *plates])


def _unbiased(account: Account) -> str:
    """The name of the model with no gaze bias, if there is one."""
    return ", ".join(f"{key} = {value:g}" for key, value in account.no_bias.items())


def _as_read(data: Data) -> list[str]:
    """Where the values came from, and the cleaning rules."""
    said = dict(data.understood)
    made = [
        f"{name} is {said[name]}"
        for name in value_columns(data.trials)
        if said.get(name, name) != name
    ]
    lines = [f"In the files, {listed(made, most=3)}."] if made else []
    return lines + ([f"Cleaning thresholds: {said['thresholds']}."] if "thresholds" in said else [])


class _Known:
    """A gaze process that is estimated once, for all of a report's simulations."""

    def __init__(self, process: GazeProcess) -> None:
        self._process = process
        self._tables: GazeTables | None = None

    def tables(self, data: Data, trials: TrialArrays) -> GazeTables:
        self._tables = self._tables or self._process.tables(data, trials)
        return self._tables


def _held(fitted: Result, name: str) -> str:
    values = np.unique(fitted.fixed[name])
    return f"{name} = {values[0]:g}" if len(values) == 1 else f"{name} by trial"


def _methods(
    fitted: Result, account: Account, origin: str, by: tuple[str, ...], repeats: int, seed: int
) -> str:
    trials = len(fitted.data.trials) + len(fitted.data.excluded) - len(fitted.excluded)
    trials = int(fitted.counted.sum()) if isinstance(fitted, Fit) else trials
    people = counted(fitted.data.trials["subject"].nunique(), "person", "people")
    held = listed(_held(fitted, name) for name in fitted.fixed)
    missed = int((fitted.data.arrays.choice < 0).sum())
    return (
        f"We fitted {account.title} to {counted(trials, 'trial')} of {people} "
        f"by {estimates.method_of(fitted)}. {account.method} "
        + f"We took {counted(missed, 'missed deadline')} as censored. " * bool(missed)
        + f"We fixed {held}. " * bool(held)
        + f"For the figures we simulated each trial {counted(repeats, 'time')} in continuous time "
        f"from {origin} (seed {seed}). "
        + account.simulated_gaze.format(groups=f", each by {listed(by)}" * bool(by))
    )
