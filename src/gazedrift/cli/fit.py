"""gazedrift fit"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import gazedrift as gd
from gazedrift.cli.options import Modelling, Reading, Repeatable, progress_bar


def fit(
    files: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    by: Repeatable = None,
    out: Path | None = None,
    threads: int | None = None,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Fit the aDDM by maximum likelihood.

    Args:
        files: Tables with one row per fixation.
        by: Fit each level of this column separately, as in `--by subject`. May be repeated.
        out: A folder for parameters.csv, fits.csv, excluded.csv and summary.txt.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.output import writable_folder

    gd.set_threads(threads)
    fixed, data = modelling.fixed(), reading.read(files)
    folder = writable_folder(out) if out else None
    with progress_bar("Fitting") as progress:
        result = gd.fit(modelling.model(), data, by=by, fix=fixed, progress=progress)
    print(result)
    if folder:
        write_fit(result, folder)
        print(f"\nWrote {folder / 'parameters.csv'}, with fits.csv, excluded.csv and summary.txt.")


def write_fit(result: "gd.Fit", folder: Path) -> None:
    from gazedrift.output import write_table, write_text

    write_table(folder / "parameters.csv", result.table)
    write_table(folder / "fits.csv", result.groups)
    write_table(folder / "excluded.csv", result.excluded)
    write_text(folder / "summary.txt", f"{result}\n")
