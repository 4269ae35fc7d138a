"""gazedrift report"""

from pathlib import Path

import gazedrift as gd
from gazedrift.cli.options import (
    SAVED,
    Cluster,
    Files,
    Fitting,
    Modelling,
    Reading,
    Repeats,
    Seed,
    progress_bar,
)
from gazedrift.errors import InputError


def report(
    files: Files,
    /,
    *,
    out: Path = Path("report"),
    repeats: Repeats = 50,
    seed: Seed = None,
    threads: int | None = None,
    fitting: Fitting = Fitting(),
    cluster: Cluster = Cluster(),
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Fit the aDDM, by subject unless --by says otherwise, and write an HTML report.

    Args:
        files: Tables with one row per fixation, or a saved fit such as fit.gazedrift.
        out: A folder for report.html, the figures, the tables and fit.gazedrift.
        repeats: How often each trial is simulated for the model's curves.
        seed: Makes those curves repeatable.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.figures.report import page_path
    from gazedrift.inference.saving.storage import is_saved

    gd.set_threads(threads)
    if saved := [file for file in files if is_saved(file)]:
        if len(files) > 1 or (fitting, modelling, reading) != (Fitting(), Modelling(), Reading()):
            raise InputError(
                f"{saved[0]} has its own data, model and estimates. Give it without other files, "
                "and without the options for reading, the model and the fit."
            )
        source = gd.load(saved[0])
        path = page_path(out)
    else:
        source, model, path = reading.read(files), modelling.model(), page_path(out)
        with cluster.client() as client:
            source = fitting.fit(model, source, otherwise_by="subject", client=client)
        source.save(path.parent / SAVED)  # first, so that no failure of the report loses it
    write_report(source, path, repeats, seed, summary=str(source))


def write_report(
    source: "gd.Fit | gd.Data", out: Path, repeats: int, seed: int | None, summary: str
) -> None:
    with progress_bar("Making the report") as progress:
        page = gd.report(source, out, repeats=repeats, seed=seed, progress=progress)
    print(f"{summary}\n\nWrote {page}, with its figures and tables.")
