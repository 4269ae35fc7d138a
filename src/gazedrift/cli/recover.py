"""gazedrift recover"""

from pathlib import Path
from typing import Any

import gazedrift as gd
from gazedrift.cli.modelling import Modelling
from gazedrift.cli.options import (
    NATIVE_TWO_STEP,
    Cluster,
    Files,
    Fitting,
    Reading,
    Repeatable,
    Repeats,
    Seed,
    Switch,
    TwoStepReading,
    assignments,
    progress_bar,
)
from gazedrift.cli.results import show_early
from gazedrift.errors import InputError, unknown_name


def recover(
    files: Files,
    /,
    *,
    out: Path,
    params: Repeatable = None,
    between: Repeatable = None,
    people: Repeatable = None,
    trials: Repeatable = None,
    null: Repeatable = None,
    null_motor: str = "0,100,200,300",
    repeats: Repeats = 100,
    two_step: Switch = False,
    joint: Switch = False,
    seed: Seed = None,
    threads: int | None = None,
    fitting: Fitting = Fitting(),
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
    layout: TwoStepReading = NATIVE_TWO_STEP,
    cluster: Cluster = Cluster(),
) -> None:
    """Could this design tell? Simulate studies on its trials, fit each, and write a report.

    Args:
        files: Tables with one row per fixation, or two-step data; or a saved fit or posterior,
            such as fit.gazedrift, which brings its design, truth and settings.
        out: A folder for report.html and the tables. The same command resumes from it.
        params: The truth, as in `--params d=0.0002,sigma=0.02,theta=0.3`. By default, the
            estimates from a fit of the files.
        between: SDs over people, as in `--between theta=0.2`. Fits are then by subject.
        people: Numbers of people to try, as in `--people 10,20,40`.
        trials: Numbers of trials a person to try, as in `--trials 50,100`.
        null: What to test against, as in `--null theta=1`.
        null_motor: The ms of looking at the choice in studies with no gaze bias, or `none`.
        repeats: How many studies of each kind.
        two_step: The files are of the two-step task.
        joint: The same, with an aDDM on the learned values. Needs gaze.
        seed: Makes the result repeatable.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.figures.report_folder import RECOVERY_FILES, page_path, staged_page
    from gazedrift.inference.saving.sharing import explaining_dropped_columns
    from gazedrift.inference.saving.storage import is_saved

    gd.set_threads(threads)
    truth: dict[str, Any] = assignments("--params", params)
    fixed = assignments("--fix", fitting.fix)
    settings: dict[str, Any] = {
        "formulas": fitting.formula,
        "between": assignments("--between", between) or None,
        "people": _counts("--people", people),
        "trials": _counts("--trials", trials),
        "null": assignments("--null", null) or None,
        "motor": None if null_motor.lower() == "none" else _counts("--null-motor", [null_motor]),
    }
    saved = [file for file in files if is_saved(file.expanduser())]
    as_given = (reading, layout) == (Reading(), NATIVE_TWO_STEP) and not (two_step or joint)
    if saved and (len(files) > 1 or not as_given):
        raise InputError(
            f"{saved[0]} has its own data, model and estimates. Give it without other files, "
            "and without --two-step, --joint and the options for reading."
        )
    data: Any = None
    if saved:
        model = modelling.load(saved[0])
        if not isinstance(model, gd.Fit | gd.Posterior):
            raise InputError(f"{saved[0]} holds a {type(model).__name__}. Give a fit or posterior.")
    else:
        model, data = modelling.model_and_data(files, reading, layout, two_step, joint)
    page, unfitted = page_path(out), not (truth or saved)
    if unfitted:  # recover would find these only after the fit
        free = fitting.estimated(model, data)
        for option, known in (("null", free), ("between", [*free, *fixed])):
            if wrong := [name for name in settings[option] or () if name not in known]:
                raise unknown_name(f"parameter for --{option} named", wrong[0], known)
    with (
        staged_page(out, RECOVERY_FILES, reading.inputs(files)) as staged,
        explaining_dropped_columns(getattr(model, "data", None)),
        cluster.client() as client,
    ):
        if unfitted:
            fit = fitting.fit(model, data, client=client)
            truth = fit.params
            show_early(f"The truth comes from a fit of the files.\n{fit.verdict}\n")
        with progress_bar("Simulating and fitting") as progress:
            recovery = gd.recover(
                model, data, truth, repeats=repeats, by=fitting.by or ..., fix=fixed or None,
                seed=seed, checkpoint=page.parent / "checkpoint", client=client, progress=progress,
                **settings,
            )  # fmt: skip
        gd.report(recovery, staged)
    print(f"{recovery}\n\nWrote {page}, with its figure and tables.")


def _counts(option: str, given: list[str] | None) -> list[int] | None:
    try:
        return [int(part) for each in given or [] for part in each.split(",")] or None
    except ValueError:
        text = ",".join(given or [])
        raise InputError(f"{option} takes whole numbers, such as 50,100, not {text!r}.") from None
