"""The standard report on a study: estimates, verdict, figures, tests and methods."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gazedrift.analysis import Comparison
from gazedrift.data.data import Data
from gazedrift.errors import InputError, counted, listed
from gazedrift.figures.page import Block, Page, Section
from gazedrift.figures.panels import people_panel
from gazedrift.figures.plate import Plate
from gazedrift.figures.sections import (
    curve_plates,
    methods_section,
    statistics,
    statistics_sections,
)
from gazedrift.gaze import Empirical
from gazedrift.inference.fitting import fit
from gazedrift.inference.result import Fit
from gazedrift.inference.verdict import POOLED
from gazedrift.models.addm import ADDM
from gazedrift.models.simulation import chosen_seed, require_repeats, simulate_in_chunks
from gazedrift.output import writable_folder, write_table

MOTOR_TIMES = (0, 100, 200, 300)
_MODEL, _UNBIASED = "aDDM", "theta = 1"
_STEPS = 5 + len(MOTOR_TIMES)


def report(
    source: Fit | Data,
    out: str | os.PathLike[str] = "report",
    *,
    repeats: int = 50,
    seed: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Write a self-contained HTML report, with its figures and tables, and return its path.

    Args:
        source: A fit of the aDDM, or Data, which is then fitted by subject.
        out: A folder, in which the page is report.html; or a path that ends in .html.
        repeats: How often each trial is simulated for the model's curves.
        seed: Makes those curves repeatable. The report states the one used.
        progress: Called with the number of steps done, and of all steps.
    """
    if not isinstance(source, Fit | Data):
        raise InputError("report takes a fit, or Data to fit, and then the folder to write to.")
    require_repeats(repeats)
    seed, steps = chosen_seed(seed), iter(range(1, _STEPS + 1))
    page = Path(out) if Path(out).suffix.lower() == ".html" else Path(out) / "report.html"
    page = writable_folder(page.parent) / page.name

    def done() -> None:
        if progress:
            progress(next(steps), _STEPS)

    given = source if isinstance(source, Fit) else fit(ADDM(), source, by="subject")
    model, data = given.model, given.data
    if not isinstance(model, ADDM):
        raise InputError("Reports are for fits of the aDDM.")
    several = data.trials["subject"].nunique() > 1
    fits = [given]
    if several and "subject" not in given.by:
        fits.insert(0, fit(model, data, by=["subject", *given.by], fix=given.fixed))
    done()
    pooled = given if not given.by else fit(model, data, fix=given.fixed)
    if several and given is not pooled:
        fits.append(pooled)
    done()
    by_motor = []
    for motor in MOTOR_TIMES:
        by_motor.append(_theta_at(model, pooled, motor))
        done()

    gaze = Empirical(by="subject" if "subject" in given.by else None)
    comparison = Comparison(
        data,
        {
            name: simulate_in_chunks(model, data, given.params | change, repeats, seed, gaze=gaze)
            for name, change in ((_MODEL, {}), (_UNBIASED, {"theta": 1.0}))
        },
    )
    done()
    tables = statistics(data, comparison, random_slopes=True) | {
        "theta_by_motor": pd.DataFrame(by_motor)
    }
    done()
    origin = f"the fit by {listed(given.by)}" if given.by else "the pooled fit"
    sections = [
        _data_section(given, tables["descriptives"]),
        Section(
            "Estimates", [block for each in fits for block in _estimates(each, each is fits[0])]
        ),
        Section("Motor time", [_MOTOR_TEXT, tables["theta_by_motor"]]),
        Section(
            "Figures",
            [
                _FIGURES_TEXT.format(origin),
                *curve_plates(comparison, _MODEL, _UNBIASED, tables["gaze_preferences"]),
            ],
        ),
        *statistics_sections(tables, random_slopes=True),
        methods_section(_methods(given, origin, repeats, seed), model.conventions(data)),
    ]
    given.write_tables(page.parent)
    for name, table in tables.items():
        write_table(writable_folder(page.parent / "tables") / f"{name}.csv", table)
    Page("Gaze and choice: an aDDM report", sections, data.simulated).save(page)
    done()
    return page


_MOTOR_TEXT = (
    "People look at what they have just chosen, and that imitates a gaze bias. Each row is a "
    "pooled fit that leaves out the last so many ms of gaze. The likelihood cannot choose among "
    "them, so a claim about theta should hold in all."
)
_FIGURES_TEXT = (
    "Points and bars are the data, with standard errors over people (over trials, for one person). "
    "Curves are simulated from {}; the one with theta = 1 keeps the other estimates. Bins in which "
    "fewer than half of the people have data are left out."
)


def _theta_at(model: ADDM, pooled: Fit, motor: int) -> dict[str, object]:
    row: dict[str, object] = {"motor": motor}
    trials = int((pooled.data.arrays.decision_time > motor + 1e-6).sum())
    if trials:
        fixed = {name: value for name, value in pooled.fixed.items() if name != "theta"}
        same = motor == model.motor and "theta" not in pooled.fixed
        refit = pooled if same else fit(replace(model, motor=motor), pooled.data, fix=fixed)
        theta = refit.table.set_index("parameter").loc["theta"]
        row |= {"theta": theta["estimate"]} | {name: theta[name] for name in ("se", "low", "high")}
        row["status"] = theta["status"] if refit.converged else "not converged"
    return row | {"trials": trials}


def _data_section(fitted: Fit, descriptives: pd.DataFrame) -> Section:
    blocks: list[Block] = [f"{fitted.data}."]
    if fitted.remarks:
        blocks.append(fitted.remarks)
    if len(fitted.excluded):
        blocks.append(fitted.excluded)
    return Section("Data", [*blocks, descriptives])


def _estimates(fitted: Fit, leading: bool) -> list[Block]:
    how = f"Fitted by {listed(fitted.by)}" if fitted.by else "All trials pooled"
    blocks: list[Block] = [f"{how}: log-likelihood {fitted.loglik:.2f}. {fitted.intervals}"]
    if "subject" in fitted.by and len(fitted.groups) > 1 and len(fitted.over_people):
        blocks += ["Over people:", fitted.over_people]
        if leading:
            free = [name for name in fitted.params if name not in fitted.fixed]
            panels = [people_panel(fitted, name) for name in free]
            caption = "Each person's estimates, with 95% intervals. Undetermined ones are left out."
            blocks.append(Plate("people", caption, panels, fitted.data.simulated))
    verdict = [line for line in fitted.verdict.splitlines() if line != POOLED]  # we just did
    return [*blocks, fitted.with_equivalents, "Verdict:", verdict]


def _methods(fitted: Fit, origin: str, repeats: int, seed: int) -> str:
    held = f" We held {listed(fitted.fixed)} fixed." if fitted.fixed else ""
    return (
        "We fitted the attentional drift-diffusion model (Krajbich, Armel & Rangel 2010; "
        f"Krajbich & Rangel 2011) to {counted(int(fitted.groups['trials'].sum()), 'trial')} by "
        "maximum likelihood. A trial's likelihood was the first-passage density of its choice "
        f"and decision time given its fixations, mixed with lapses.{held} For the figures we "
        f"simulated each trial {counted(repeats, 'time')} in continuous time from {origin} (seed "
        f"{seed}). Fixation durations were drawn by value and ordinal from Kaplan-Meier estimates "
        "that treat final fixations as censored, locations from estimated transition tables, and "
        "non-decision times from the data."
    )
