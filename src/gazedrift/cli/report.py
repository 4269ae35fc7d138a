"""gazedrift report"""

from pathlib import Path

import gazedrift as gd
from gazedrift.cli.options import Files, Fitting, Modelling, Reading, Repeats, Seed, progress_bar


def report(
    files: Files,
    /,
    *,
    out: Path = Path("report"),
    repeats: Repeats = 50,
    seed: Seed = None,
    threads: int | None = None,
    fitting: Fitting = Fitting(),
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Fit the aDDM, by subject unless --by says otherwise, and write an HTML report.

    Args:
        files: Tables with one row per fixation.
        out: A folder for report.html, the figures and the tables.
        repeats: How often each trial is simulated for the model's curves.
        seed: Makes those curves repeatable.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.figures.report import page_path

    gd.set_threads(threads)
    data, model, path = reading.read(files), modelling.model(), page_path(out)
    wanted = model.can_fit(data) or fitting != Fitting()
    source = fitting.fit(model, data, otherwise_by="subject") if wanted else data
    write_report(source, path, repeats, seed, summary=str(source))


def write_report(
    source: "gd.Fit | gd.Data", out: Path, repeats: int, seed: int | None, summary: str
) -> None:
    with progress_bar("Making the report") as progress:
        page = gd.report(source, out, repeats=repeats, seed=seed, progress=progress)
    print(f"{summary}\n\nWrote {page}, with its figures and tables.")
