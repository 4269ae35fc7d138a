"""gazedrift fit-quantiles"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import gazedrift as gd
from gazedrift.cli.modelling import Variants
from gazedrift.cli.options import Files, Reading, Repeatable, Seed, assignments, progress_bar
from gazedrift.cli.results import SAVED, KeptColumns, kept_columns, results_folder, save
from gazedrift.errors import listed


def fit_quantiles(
    files: Files,
    /,
    *,
    fix: Repeatable = None,
    sets: int = 5000,
    by_choice: Annotated[bool, Parameter(negative="")] = False,
    seed: Seed = None,
    out: Path | None = None,
    keep_column: KeptColumns = None,
    stopping: Literal["best_vs_next", "best_vs_average"] = "best_vs_next",
    motor: float = 0,
    threads: int | None = None,
    refused: Annotated[Variants, Parameter(show=False)] = Variants(),
    reading: Reading = Reading(),
) -> None:
    """Fit the aDDM to RT quantiles, by chi-squared over random parameter sets.

    Args:
        files: Tables with one row per fixation.
        fix: Hold a parameter at a value, as in `--fix theta=0.3`. May be repeated.
        sets: How many parameter sets to draw.
        by_choice: Give each choice its own quantiles, so that choices are fitted too.
        seed: Makes the result repeatable.
        out: A folder for parameters.csv, candidates.csv, quantiles.csv and fit.gazedrift.
        stopping: Whether a lead is over the next best option or the mean of the others.
        motor: The ms spent looking at the choice after deciding.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.inference.saving.result_files import QUANTILE_TABLES

    refused.refuse("A quantile fit", advice="Use gazedrift fit.")
    gd.set_threads(threads)
    fixed, data = assignments("--fix", fix), reading.read(files)
    kept, names = kept_columns(data, keep_column), [*QUANTILE_TABLES, SAVED]
    model = gd.ADDM(stopping=stopping, motor=motor)
    with results_folder(out, names, reading.inputs(files)) as folder:
        with progress_bar("Simulating") as progress:
            result = gd.fit_quantiles(
                model, data, fix=fixed, sets=sets, by_choice=by_choice, seed=seed, progress=progress
            )
        if folder:
            left_out = save(result, folder, kept)
            result.write_tables(folder)
    print(result)
    if out:
        print(f"\nWrote {out / names[0]}, with {listed(names[1:])}.{left_out}")
