"""The standard report on a study: estimates, verdict, figures, tests and methods."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from gazedrift.analysis import Comparison, gaze_preferences
from gazedrift.analysis.predictive import outcomes
from gazedrift.data.data import Data
from gazedrift.data.recording import Recording
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted, listed
from gazedrift.figures import estimates, sections
from gazedrift.figures.checks import checks_section, reliability_sections, write_predictions
from gazedrift.figures.page import Page, Section
from gazedrift.figures.recovery import write_recovery
from gazedrift.gaze import Empirical, GazeProcess
from gazedrift.inference.fitting import fit
from gazedrift.inference.recovery.result import Recovery
from gazedrift.inference.replicas import Result
from gazedrift.inference.result import Fit
from gazedrift.kernels.gaze_tables import GazeTables
from gazedrift.models.addm import ADDM
from gazedrift.models.simulation import chosen_seed, require_repeats, simulate_in_chunks
from gazedrift.output import writable_folder

Tables = dict[str, pd.DataFrame]
_UNBIASED = "theta = 1"
_POINTS = (
    "Points and bars are the data, with standard errors over people (over trials, for one person). "
    "Bins in which fewer than half of the people have data are left out."
)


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
            by subject.
        out: A folder, in which the page is report.html; or a path that ends in .html.
        repeats: How often each trial is simulated for the model's curves.
        seed: Makes those curves repeatable. The report states the one used.
        progress: Called with the number of steps done, and of all steps.
    """
    if isinstance(source, Recovery):
        return write_recovery(source, page_path(out))
    data = source.data if isinstance(source, Result) else source
    if not isinstance(data, Data | HasOwnReport):
        raise InputError("report takes a fit, or Data to fit, and then the folder to write to.")
    if getattr(source, "prior_only", False):
        raise InputError("These are draws from the priors, so there is no fit to report.")
    require_repeats(repeats)
    seed, path, progress = chosen_seed(seed), page_path(out), progress or (lambda *_: None)
    if isinstance(data, HasOwnReport):
        data.reporter()(source, path, repeats, seed, progress)
        return path
    given = source if isinstance(source, Result) else fit(ADDM(), source, by="subject")
    given.write_tables(path.parent)
    parts, tables = _with_model(given, path.parent, repeats, seed, progress)
    Page("Gaze and choice: an aDDM report", parts, data.simulated, tables).save(path)
    progress(4, 4)
    return path


def page_path(out: str | os.PathLike[str]) -> Path:
    """Where the page goes, once its folder is known to be writable."""
    path = Path(out) if Path(out).suffix.lower() == ".html" else Path(out) / "report.html"
    return writable_folder(path.parent) / path.name


def _with_model(
    given: Result, folder: Path, repeats: int, seed: int, progress: Callable[[int, int], None]
) -> tuple[list[Section], Tables]:
    model, data = given.model, given.data
    if not isinstance(model, ADDM):
        raise InputError("Reports are for fits of the aDDM.")
    if isinstance(given, Fit):
        fits, by = estimates.companions(given), given.by
        own, pooled = [estimates.estimates_section(fits), *reliability_sections(fits[0])], fits[-1]
        origin = f"the fit by {listed(by)}" if by else "the pooled fit"
    else:
        own, pooled = [estimates.posterior_section(given)], None
        by, origin = ("subject",), "each person's posterior means"
    progress(1, 4)
    if pooled is None or pooled.formulas:
        pooled = fit(model, data, fix=given.fixed)
    by_motor, gaze = estimates.theta_by_motor(model, pooled), _Known(Empirical(by=by))
    write_predictions(given, folder, repeats, seed, gaze)
    progress(2, 4)

    def simulated(**change: float) -> Iterator[Data]:
        params = given.params | change
        for chunk in simulate_in_chunks(model, data, params, repeats, seed, gaze=gaze):
            yield chunk.without_last(model.motor)

    # The fit assumes nothing about gaze after the decision, so the curves must not either.
    compared = data.without_last(model.motor)
    name = "aDDM" + (f", {_held(given, 'theta')} (fixed)" if "theta" in given.fixed else "")
    comparison = Comparison(compared, {name: simulated(), _UNBIASED: simulated(theta=1.0)})
    tables = sections.statistics(data, comparison, random_slopes=True)
    plates = sections.curve_plates(comparison, name, _UNBIASED, gaze_preferences(compared))
    progress(3, 4)

    curves = f"Curves are simulated from {origin}; that with theta = 1 keeps the other estimates."
    if model.motor:
        curves += f" The last {model.motor:g} ms of gaze are left out of data and curves alike."
    return [
        sections.data_section(data, given.remarks, given.excluded, tables["descriptives"]),
        *own,
        estimates.motor_section(by_motor),
        Section("Figures", [f"{_POINTS} {curves}", *plates]),
        checks_section(given, partial(outcomes, motor=model.motor), repeats, seed, gaze),
        *sections.statistics_sections(tables, random_slopes=True),
        sections.methods_section(
            _methods(given, origin, by, repeats, seed), model.conventions(data)
        ),
    ], tables | {"theta_by_motor": by_motor}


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


def _methods(fitted: Result, origin: str, by: tuple[str, ...], repeats: int, seed: int) -> str:
    trials = len(fitted.data.trials) + len(fitted.data.excluded) - len(fitted.excluded)
    trials = int(fitted.counted.sum()) if isinstance(fitted, Fit) else trials
    held = listed(_held(fitted, name) for name in fitted.fixed)
    return (
        "We fitted the attentional drift-diffusion model (Krajbich, Armel & Rangel 2010; "
        "Krajbich & Rangel 2011) to "
        f"{counted(trials, 'trial')} "
        f"by {estimates.method_of(fitted)}. A trial's likelihood was the first-passage density of "
        "its choice and decision time given its fixations, mixed with lapses. "
        + (f"We fixed {held}. " if held else "")
        + f"For the figures we simulated each trial {counted(repeats, 'time')} in continuous time "
        f"from {origin} (seed {seed}). Fixation durations were drawn by value and ordinal from "
        "Kaplan-Meier estimates that treat final fixations as censored, locations from estimated "
        "transition tables, and non-decision times from the data"
        + (f", each by {listed(by)}." if by else ".")
    )
