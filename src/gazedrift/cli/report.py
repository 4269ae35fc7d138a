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
    from gazedrift.output import writable_folder

    gd.set_threads(threads)
    data = reading.read(files)
    writable_folder(out.parent if out.suffix.lower() == ".html" else out)
    result = fitting.fit(modelling.model(), data, otherwise_by="subject")
    print(result)
    write_report(result, out, repeats, seed)


def write_report(result: "gd.Fit", out: Path, repeats: int, seed: int | None) -> None:
    with progress_bar("Making the report") as progress:
        page = gd.report(result, out, repeats=repeats, seed=seed, progress=progress)
    print(f"\nWrote {page}, with its figures and tables.")
