"""What commands do with their results: a folder that takes them whole, and the saved fit."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from gazedrift.errors import listed

SAVED = "fit.gazedrift"  # a command's result within --out

KeptColumns = Annotated[
    list[str] | None,
    Parameter(
        negative="",
        help=f"Keep this column in {SAVED} for later refits, though the fit does not use it. "
        "May be repeated.",
    ),
]


def results_folder(
    out: Path | None, names: Collection[str], inputs: Collection[Path]
) -> AbstractContextManager[Path | None]:
    """The folder to write this run to, or None without --out."""
    from gazedrift.output import run

    return nullcontext() if out is None else run(out, names, inputs=inputs)


def kept_columns(data: Any, keep_column: list[str] | None) -> list[str]:
    """Found before the fit, so that a misspelt one costs no time."""
    from gazedrift.inference.saving.sharing import columns_named

    return columns_named(data, keep_column or [])


def save(result: Any, folder: Path, kept: list[str]) -> str:
    """Save a result that can be shared, and return a paragraph on any columns that it lacks."""
    from gazedrift.inference.result import paragraphs
    from gazedrift.inference.saving.sharing import unused_columns

    result.for_sharing(kept).save(folder / SAVED)
    if not (unused := unused_columns(result, kept)):
        return ""
    said = f"Not used, and so left out of {SAVED}: {listed(unused, most=6)}."
    return "\n" + paragraphs([f"{said} To keep one for later refits, give --keep-column NAME."])


def show_early(text: object) -> None:
    """Print while a run goes on, which must not end because a reader such as `head` has."""
    with suppress(BrokenPipeError):
        print(text)
