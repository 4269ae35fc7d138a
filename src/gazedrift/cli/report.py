"""gazedrift report"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import gazedrift as gd
from gazedrift.cli.modelling import Modelling
from gazedrift.cli.options import Cluster, Files, Fitting, Reading, Repeats, Seed, progress_bar
from gazedrift.cli.results import SAVED, KeptColumns, kept_columns, save
from gazedrift.errors import InputError, listed


def report(
    files: Files,
    /,
    *,
    out: Path = Path("report"),
    keep_column: KeptColumns = None,
    repeats: Repeats = 50,
    seed: Seed = None,
    threads: int | None = None,
    fitting: Fitting = Fitting(),
    cluster: Cluster = Cluster(),
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Fit a model, by subject unless --by says otherwise, and write an HTML report.

    Args:
        files: Tables with one row per fixation, or a saved fit such as fit.gazedrift. One that
            had your own rule needs it again, as `--value` or `--attention`.
        out: A folder for report.html, the figures, the tables and any new fit.gazedrift.
        repeats: How often each trial is simulated for the model's curves.
        seed: Makes those curves repeatable.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.figures.report_folder import report_files
    from gazedrift.inference.saving.storage import is_saved

    gd.set_threads(threads)
    if saved := [file for file in files if is_saved(file.expanduser())]:
        if len(files) > 1 or keep_column or (fitting, reading) != (Fitting(), Reading()):
            raise InputError(
                f"{saved[0]} has its own data, model and estimates. Give it without other files, "
                "and without --keep-column and the options for reading and the fit."
            )
        source = modelling.load(saved[0])
        findings = write_report(source, out, repeats, seed, reading.inputs(files))
        show_report(out, str(source), findings, _unshared(source, saved[0], out))
        return
    model, data = modelling.model(), reading.read(files)

    def fitted() -> "gd.Fit":
        with cluster.client() as client:
            return fitting.fit(model, data, otherwise_by="subject", client=client)

    names, kept = report_files(data, bool(fitting.formula)), kept_columns(data, keep_column)
    fit_and_report(fitted, out, names, reading.inputs(files), kept, repeats, seed)


def _unshared(source: Any, path: Path, out: Path) -> str:
    """An input is never changed, so one that was saved whole stays whole beside its report."""
    from gazedrift.figures.report_folder import page_path
    from gazedrift.inference.saving.sharing import unused_columns

    beside = path.expanduser().resolve().parent == page_path(out).parent.resolve()
    if not beside or not (unused := unused_columns(source)):
        return ""
    return f"\nBefore you share the folder: {path.name} also holds {listed(unused, most=6)}."


def fit_and_report(
    fitted: Callable[[], "gd.Fit"],
    out: Path,
    names: Collection[str],
    inputs: Collection[Path],
    kept: list[str],
    repeats: int,
    seed: int | None,
) -> None:
    from gazedrift.figures.report_folder import staged_page

    with staged_page(out, [*names, SAVED], inputs) as page:
        fit = fitted()
        left_out = save(fit, page.parent, kept)  # first, so that no failure of the report loses it
        findings = write_report(fit, page, repeats, seed)
    show_report(out, str(fit), findings, left_out)


def write_report(
    source: Any, out: Path, repeats: int, seed: int | None, inputs: Collection[Path] = ()
) -> list[str]:
    """Write the report, and return what it adds to the summary of its fit."""
    from gazedrift.figures.report import write

    with progress_bar("Making the report") as progress:
        return write(source, out, repeats, seed, progress, inputs).findings


def show_report(out: Path, summary: str, findings: list[str], closing: str = "") -> None:
    from gazedrift.figures.report_folder import page_path
    from gazedrift.inference.result import paragraphs

    last = f"Wrote {page_path(out)}, with its figures and tables.{closing}"
    print(summary, *(paragraphs([line]) for line in findings), last, sep="\n\n")
