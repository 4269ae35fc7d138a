"""gazedrift fit"""

from pathlib import Path

import gazedrift as gd
from gazedrift.cli.intervals import Intervals
from gazedrift.cli.options import Files, Fitting, Modelling, Reading


def fit(
    files: Files,
    /,
    *,
    out: Path | None = None,
    threads: int | None = None,
    fitting: Fitting = Fitting(),
    intervals: Intervals = Intervals(),
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Fit the aDDM by maximum likelihood.

    Args:
        files: Tables with one row per fixation.
        out: A folder for parameters.csv, fits.csv, excluded.csv and summary.txt.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.output import writable_folder

    gd.set_threads(threads)
    data = reading.read(files)
    folder = writable_folder(out) if out else None
    result = fitting.fit(modelling.model(), data)
    if folder:
        result.write_tables(folder)
    print(result)
    if folder:
        print(f"\nWrote {folder / 'parameters.csv'}, with fits.csv, excluded.csv and summary.txt.")
    intervals.show(result, folder)
