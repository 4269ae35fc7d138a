"""Where a report goes, and which of its files are known before the work on it starts."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazedrift.data.data import Data
from gazedrift.data.shares import has_sequence
from gazedrift.inference.bayes.posterior import Posterior
from gazedrift.inference.saving.result_files import RECOVERY_TABLES, result_files
from gazedrift.output import run


def _figures(*names: str) -> list[str]:
    return [f"figures/{name}.{kind}" for name in names for kind in ("png", "pdf", "csv")]


def _tables(*names: str) -> list[str]:
    return [f"tables/{name}.csv" for name in names]


RECOVERY_FILES = [*RECOVERY_TABLES, *_figures("recovery")]
_OF_EITHER_TASK = ["predictions.csv", *_figures("predictive_by_condition", "predictive_by_person")]
_OF_CHOICES = [
    *_figures("psychometrics", "gaze_and_choice"),
    *_tables("descriptives", "regressions", "goodness_of_fit"),
]
_OF_FIXATIONS = [
    *_figures("fixations", "further_checks"),
    *_tables("duration_contrasts", "first_look_and_choice", "gaze_preferences"),
]
_OF_TWO_STEP = ["stay.csv", "groups.csv", "values.csv", *_figures("stay")]
_OF_TWO_STEP += [f"tables/stay.{kind}" for kind in ("csv", "html", "tex")]


def two_step_files() -> list[str]:
    """The files that every report on the two-step task writes beside its page."""
    return [*result_files(formulas=False), *_OF_EITHER_TASK, *_OF_TWO_STEP]


def report_files(source: Any, formulas: bool = False) -> list[str]:
    """For a result, or for data that are still to be fitted, with or without formulas."""
    data, sampled = getattr(source, "data", source), isinstance(source, Posterior)
    names = result_files(formulas or bool(getattr(source, "formulas", ())), sampled)
    names += [*_OF_EITHER_TASK, *_figures("forest")]
    if isinstance(data, Data):
        return [*names, *_OF_CHOICES, *(_OF_FIXATIONS if has_sequence(data) else ())]
    return [*names, *_OF_TWO_STEP, *([] if sampled else ["parameter_summary.csv"])]


def page_path(out: str | os.PathLike[str]) -> Path:
    path = Path(out).expanduser()
    return path if path.suffix.lower() == ".html" else path / "report.html"


@contextmanager
def staged_page(
    out: str | os.PathLike[str],
    names: Collection[str],
    inputs: Collection[Path] = (),
    summary: str | None = None,
) -> Iterator[Path]:
    """The page's path within a run. The other arguments are those of `output.run`."""
    page = page_path(out)
    names = [page.name, *names, "figures/*", "tables/*"]
    with run(page.parent, names, inputs=inputs, summary=summary) as staged:
        yield staged / page.name
