"""gazedrift fit"""

from pathlib import Path

import gazedrift as gd
from gazedrift.cli.intervals import Intervals
from gazedrift.cli.modelling import Modelling
from gazedrift.cli.options import SAVED, Cluster, Files, Fitting, Reading


def fit(
    files: Files,
    /,
    *,
    out: Path | None = None,
    threads: int | None = None,
    fitting: Fitting = Fitting(),
    intervals: Intervals = Intervals(),
    cluster: Cluster = Cluster(),
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Fit the aDDM, a variant of it or GLAM by maximum likelihood.

    Args:
        files: Tables with one row per fixation.
        out: A folder for parameters.csv, fits.csv, excluded.csv, summary.txt and fit.gazedrift.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.output import writable_folder

    gd.set_threads(threads)
    model, data = modelling.model(), reading.read(files)
    folder = writable_folder(out) if out else None
    if intervals.checkpoint:
        writable_folder(intervals.checkpoint)
    with cluster.client() as client:
        result = fitting.fit(model, data, client=client)
    if folder:
        result.write_tables(folder)
        result.save(folder / SAVED)
    print(result)
    if folder:
        others = f"fits.csv, excluded.csv, summary.txt and {SAVED}"
        print(f"\nWrote {folder / 'parameters.csv'}, with {others}.")
    intervals.show(result, folder, cluster)
