"""gazedrift sample"""

from pathlib import Path

import gazedrift as gd
from gazedrift.cli.modelling import Modelling
from gazedrift.cli.options import (
    NATIVE_TWO_STEP,
    Files,
    Reading,
    Repeatable,
    Seed,
    Switch,
    TwoStepReading,
    assignments,
    progress_bar,
)
from gazedrift.cli.results import SAVED, KeptColumns, kept_columns, results_folder, save


def sample(
    files: Files,
    /,
    *,
    formula: Repeatable = None,
    fix: Repeatable = None,
    out: Path | None = None,
    keep_column: KeptColumns = None,
    two_step: Switch = False,
    joint: Switch = False,
    draws: int | None = None,
    chains: int = 4,
    target_accept: float = 0.8,
    exact: Switch = False,
    prior_only: Switch = False,
    seed: Seed = None,
    threads: int | None = None,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
    layout: TwoStepReading = NATIVE_TWO_STEP,
) -> None:
    """Sample a hierarchical model's posterior. `gazedrift report` then takes the saved result.

    Args:
        files: Tables with one row per fixation, or two-step data.
        formula: As in `--formula "theta ~ condition + (1 | subject)"`. May be repeated. Other
            parameters vary by person, except lapse.
        fix: Hold a parameter at a value, as in `--fix lapse=0`. May be repeated.
        out: A folder for parameters.csv, contrasts.csv, the other tables and fit.gazedrift.
        two_step: The files are of the two-step task, and the model is its learner.
        joint: The same, with an aDDM on the learned values.
        draws: How many each chain keeps. By default 750, and more if the diagnostics fall short.
        chains: How many chains to run.
        target_accept: Nearer 1, steps are smaller and diverge less.
        exact: Never interpolate the likelihood.
        prior_only: Ignore the choices, and draw from the priors.
        seed: Makes the result repeatable.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.inference.saving.result_files import result_files

    gd.set_threads(threads)
    model, data = modelling.model_and_data(files, reading, layout, two_step, joint)
    fixed, kept = assignments("--fix", fix), kept_columns(data, keep_column)
    names = [*result_files(formulas=True, sampled=True), SAVED]
    with results_folder(out, names, reading.inputs(files)) as folder:
        with progress_bar("Sampling") as progress:
            posterior = gd.sample(
                model, data, formulas=formula, fix=fixed, draws=draws, chains=chains, exact=exact,
                target_accept=target_accept, prior_only=prior_only, seed=seed, progress=progress,
            )  # fmt: skip
        if folder:
            left_out = save(posterior, folder, kept)
            posterior.write_tables(folder)
    print(posterior)
    if out:
        print(f"\nWrote {out / names[0]}, with the other tables and {SAVED}.{left_out}")
