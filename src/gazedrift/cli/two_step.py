"""gazedrift two-step"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import gazedrift as gd
from gazedrift.cli.modelling import Modelling
from gazedrift.cli.options import (
    NATIVE_TWO_STEP,
    Cluster,
    Files,
    Fitting,
    Reading,
    Seed,
    Switch,
    TwoStepReading,
)
from gazedrift.cli.report import fit_and_report
from gazedrift.cli.results import KeptColumns, kept_columns


def two_step(
    files: Files,
    /,
    *,
    out: Path = Path("two-step"),
    keep_column: KeptColumns = None,
    time_unit: Literal["ms", "s"] | None = None,
    joint: Switch = False,
    per_stage: Switch = False,
    common: float | None = None,
    priors: Switch = False,
    starts: int | None = None,
    seed: Seed = None,
    threads: int | None = None,
    layout: TwoStepReading = NATIVE_TWO_STEP,
    fitting: Fitting = Fitting(),
    cluster: Cluster = Cluster(),
    refused: Annotated[Modelling, Parameter(show=False)] = Modelling(),
) -> None:
    """Fit the two-step task's learner to each person, and write a report with any gaze analyses.

    Args:
        files: Tables with one row per trial, or per fixation; or Kool's groupdata.mat.
        out: A folder for report.html, parameters.csv, stay.csv, fit.gazedrift, figures and more.
        time_unit: The unit of the file's times. Needed only when it is ambiguous.
        joint: Fit learning together with an aDDM on the learned values. Needs gaze.
        per_stage: Give each stage its own learning rate and temperature.
        common: The task's chance of a common transition. By default 0.7, unless the trials
            contradict that.
        priors: Fit by maximum a posteriori, with weak priors.
        starts: From how many points each person's search starts.
        seed: Makes the report's simulations repeatable.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.figures.report_folder import report_files
    from gazedrift.two_step.hybrid import DEFAULT_COMMON
    from gazedrift.two_step.steps import each_person

    refused.refuse("two-step", advice="That is for choices among options with given values.")
    gd.set_threads(threads)
    steps = layout.read(files, time_unit)
    model = (gd.two_step.HybridADDM if joint else gd.two_step.Hybrid)(
        per_stage=per_stage, common=DEFAULT_COMMON if common is None else common
    )
    weak = model.priors() if priors else None

    def fitted() -> "gd.Fit":
        with cluster.client() as client:
            return fitting.fit(
                model, steps, each_person(steps), starts=starts, priors=weak, client=client
            )

    names, kept = report_files(steps, bool(fitting.formula)), kept_columns(steps, keep_column)
    fit_and_report(fitted, out, names, Reading().inputs(files), kept, 50, seed)
