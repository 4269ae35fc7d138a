"""gazedrift fit"""

from pathlib import Path

import gazedrift as gd
from gazedrift.cli.intervals import INTERVALS, Intervals
from gazedrift.cli.modelling import Modelling
from gazedrift.cli.options import Cluster, Files, Fitting, Reading
from gazedrift.cli.results import SAVED, KeptColumns, kept_columns, results_folder, save, show_early
from gazedrift.errors import listed


def fit(
    files: Files,
    /,
    *,
    out: Path | None = None,
    keep_column: KeptColumns = None,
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
    from gazedrift.inference.saving.result_files import result_files
    from gazedrift.output import writable_folder

    gd.set_threads(threads)
    model, data = modelling.model(), reading.read(files)
    kept, names = kept_columns(data, keep_column), [*result_files(bool(fitting.formula)), SAVED]
    if intervals.intervals:
        names.append(INTERVALS)
    with results_folder(out, names, reading.inputs(files)) as folder:
        if intervals.checkpoint:
            writable_folder(intervals.checkpoint)
        with cluster.client() as client:
            result = fitting.fit(model, data, client=client)
        if folder:
            left_out = save(result, folder, kept)  # first, so that no later failure loses it
            result.write_tables(folder)
        show_early(result)
        intervals.show(result, folder, cluster)
    if out:
        print(f"\nWrote {out / names[0]}, with {listed(names[1:])}.{left_out}")
