"""gazedrift convert"""

from pathlib import Path
from typing import Literal

from gazedrift.cli.options import Files, Reading
from gazedrift.errors import InputError, counted


def convert(
    files: Files,
    /,
    *,
    out: Path,
    to: Literal["native", "hssm", "addm-toolbox", "glam"] = "native",
    keep: str | None = None,
    reading: Reading = Reading(),
) -> None:
    """Write a study, once cleaned, as the native table or for HSSM, the aDDM-Toolbox or GLAMbox.

    Args:
        files: Tables in any layout that can be read.
        out: A .csv file, or a folder. The aDDM-Toolbox's two files need a folder.
        to: The layout to write.
        keep: A condition on the trials, in ms, as in `--keep "rt < 5000 and subject != 's03'"`.
    """
    from gazedrift import output
    from gazedrift.data.writers import converted, destinations, written
    from gazedrift.inference.result import paragraphs

    paths = destinations(out, to)
    names, inputs = [path.name for path in paths], reading.inputs(files)
    with output.files(paths[0].parent, names, "data", inputs) as staged:
        data = reading.read(files)
        notes = list(data.notes)
        if keep is not None:
            count, data = len(data.trials), data.select(keep)
            if data.trials.empty:
                raise InputError(f"--keep {keep!r} leaves no trial. Times are in ms.")
            notes.append(f"Left out by --keep: {counted(count - len(data.trials), 'trial')}.")
        result = written(converted(data, to), paths, staged)
    wrote = f"Wrote {' and '.join(map(str, paths))}."
    print(f"{data}.", paragraphs([*notes, *result.notes]), wrote, sep="\n\n")
