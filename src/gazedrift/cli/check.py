"""gazedrift check"""

import os
from pathlib import Path

import gazedrift as gd
from gazedrift.cli.options import NATIVE_TWO_STEP, Files, Reading, Switch, TwoStepReading
from gazedrift.cli.results import results_folder
from gazedrift.errors import InputError, UnknownLayoutError


def check(
    files: Files,
    /,
    *,
    out: Path | None = None,
    two_step: Switch = False,
    reading: Reading = Reading(),
    layout: TwoStepReading = NATIVE_TWO_STEP,
) -> None:
    """Show how files were understood, what was excluded, and signs of wrong coding or units.

    If their columns or codes are unknown, print a mapping to start from.

    Args:
        files: Tables with one row per fixation, or a mapping that lists them.
        out: A folder for check.txt, the tables and trials.png; or for mapping.toml.
        two_step: The files are of the two-step task.
    """
    from gazedrift.figures.data_check import check_files

    if not two_step:
        layout.refuse()
    try:
        with results_folder(out, check_files(not two_step), reading.inputs(files)) as folder:
            if two_step:
                found = gd.check(reading.read_two_step(files, layout))
            else:
                found = gd.check(files, **reading.arguments())
            if folder:
                found.save(folder)
    except UnknownLayoutError as error:
        if not error.starter:
            raise
        print(error.starter, end="")
        raise InputError(f"{error.args[0]}\n{_next_step(error.starter, out)}") from None
    print(found)
    if out:
        picture = "" if two_step else " and trials.png"
        print(f"\nWrote {out / 'check.txt'}, with the tables{picture}.")


def _next_step(starter: str, folder: Path | None) -> str:
    from gazedrift.output import write_text

    path = (folder or Path()).expanduser() / "mapping.toml"
    then = f"fill in its blanks, and run: gazedrift check {path}"
    if folder is None:
        return f"A mapping to start from is printed above. Save it as {path}, {then}"
    if os.path.lexists(path):  # the user may have filled it in
        return f"{path} exists and was left as it is. To use it, {then}"
    write_text(path, starter)
    return f"Wrote a mapping to start from. Now {then}"
