"""The standard report on a study: estimates, verdict, figures, tests and methods."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from gazedrift.analysis import Comparison, gaze_preferences
from gazedrift.data.data import Data
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, counted, listed
from gazedrift.figures import estimates, sections
from gazedrift.figures.page import Page, Section
from gazedrift.figures.recovery import write_recovery
from gazedrift.gaze import Empirical
from gazedrift.inference.fitting import fit
from gazedrift.inference.recovery_result import Recovery
from gazedrift.inference.result import Fit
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
    source: Fit | Recording | Recovery,
    out: str | os.PathLike[str] = "report",
    *,
    repeats: int = 50,
    seed: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Write a self-contained HTML report, with its figures and tables, and return its path.

    Args:
        source: A fit or a recovery; or Data or two-step data, which are then fitted by subject.
            Data with more options than the likelihood covers are described without a model.
        out: A folder, in which the page is report.html; or a path that ends in .html.
        repeats: How often each trial is simulated for the model's curves.
        seed: Makes those curves repeatable. The report states the one used.
        progress: Called with the number of steps done, and of all steps.
    """
    if isinstance(source, Recovery):
        return write_recovery(source, page_path(out))
    data = source.data if isinstance(source, Fit) else source
    if not isinstance(data, Data | HasOwnReport):
        raise InputError("report takes a fit, or Data to fit, and then the folder to write to.")
    require_repeats(repeats)
    seed, path, progress = chosen_seed(seed), page_path(out), progress or (lambda *_: None)
    if isinstance(data, HasOwnReport):
        data.reporter()(source, path, repeats, seed, progress)
        return path
    if source is data and not ADDM().can_fit(data):
        parts, tables = _without_model(data)
    else:
        given = source if isinstance(source, Fit) else fit(ADDM(), source, by="subject")
        given.write_tables(path.parent)
        parts, tables = _with_model(given, repeats, seed, progress)
    Page("Gaze and choice: an aDDM report", parts, data.simulated, tables).save(path)
    progress(4, 4)
    return path


def page_path(out: str | os.PathLike[str]) -> Path:
    """Where the page goes, once its folder is known to be writable."""
    path = Path(out) if Path(out).suffix.lower() == ".html" else Path(out) / "report.html"
    return writable_folder(path.parent) / path.name


def _without_model(data: Data) -> tuple[list[Section], Tables]:
    comparison = Comparison(data)
    tables = sections.statistics(data, comparison, random_slopes=True)
    plates = sections.curve_plates(comparison, marks=tables["gaze_preferences"])
    why = "No model was fitted: the likelihood covers two or three options, and these have more."
    return [
        sections.data_section(data, [*data.notes, why], data.excluded, tables["descriptives"]),
        Section("Figures", [_POINTS, *plates]),
        *sections.statistics_sections(tables, random_slopes=True),
        sections.methods_section("The analyses follow Krajbich & Rangel 2011.", []),
    ], tables


def _with_model(
    given: Fit, repeats: int, seed: int, progress: Callable[[int, int], None]
) -> tuple[list[Section], Tables]:
    model, data = given.model, given.data
    if not isinstance(model, ADDM):
        raise InputError("Reports are for fits of the aDDM.")
    fits = estimates.companions(given)
    progress(1, 4)
    by_motor = estimates.theta_by_motor(model, fits[-1])
    progress(2, 4)

    def simulated(**change: float) -> Iterator[Data]:
        gaze, params = Empirical(by=given.by), given.params | change
        for chunk in simulate_in_chunks(model, data, params, repeats, seed, gaze=gaze):
            yield chunk.without_last(model.motor)

    # The fit assumes nothing about gaze after the decision, so the curves must not either.
    compared = data.without_last(model.motor)
    name = "aDDM" + (f", {_held(given, 'theta')} (fixed)" if "theta" in given.fixed else "")
    comparison = Comparison(compared, {name: simulated(), _UNBIASED: simulated(theta=1.0)})
    tables = sections.statistics(data, comparison, random_slopes=True)
    plates = sections.curve_plates(comparison, name, _UNBIASED, gaze_preferences(compared))
    progress(3, 4)

    origin = f"the fit by {listed(given.by)}" if given.by else "the pooled fit"
    curves = f"Curves are simulated from {origin}; that with theta = 1 keeps the other estimates."
    if model.motor:
        curves += f" The last {model.motor:g} ms of gaze are left out of data and curves alike."
    return [
        sections.data_section(data, given.remarks, given.excluded, tables["descriptives"]),
        estimates.estimates_section(fits),
        estimates.motor_section(by_motor),
        Section("Figures", [f"{_POINTS} {curves}", *plates]),
        *sections.statistics_sections(tables, random_slopes=True),
        sections.methods_section(_methods(given, origin, repeats, seed), model.conventions(data)),
    ], tables | {"theta_by_motor": by_motor}


def _held(fitted: Fit, name: str) -> str:
    values = np.unique(fitted.fixed[name])
    return f"{name} = {values[0]:g}" if len(values) == 1 else f"{name} by trial"


def _methods(fitted: Fit, origin: str, repeats: int, seed: int) -> str:
    held = listed(_held(fitted, name) for name in fitted.fixed)
    return (
        "We fitted the attentional drift-diffusion model (Krajbich, Armel & Rangel 2010; "
        f"Krajbich & Rangel 2011) to {counted(int(fitted.groups['trials'].sum()), 'trial')} by "
        f"{fitted.method}. A trial's likelihood was the first-passage density of its choice "
        "and decision time given its fixations, mixed with lapses. "
        + (f"We fixed {held}. " if held else "")
        + f"For the figures we simulated each trial {counted(repeats, 'time')} in continuous time "
        f"from {origin} (seed {seed}). Fixation durations were drawn by value and ordinal from "
        "Kaplan-Meier estimates that treat final fixations as censored, locations from estimated "
        "transition tables, and non-decision times from the data"
        + (f", each by {listed(fitted.by)}." if fitted.by else ".")
    )
