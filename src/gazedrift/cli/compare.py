"""gazedrift compare"""

from pathlib import Path
from typing import Literal

import gazedrift as gd
from gazedrift.cli.modelling import from_file
from gazedrift.cli.options import Cluster, Files, Repeatable, Seed, progress_bar
from gazedrift.errors import InputError


def compare(
    files: Files,
    /,
    *,
    cv: Literal["trials", "people"] | None = None,
    folds: int | None = None,
    seed: Seed = None,
    thin: int = 1,
    value: Repeatable = None,
    attention: Repeatable = None,
    out: Path | None = None,
    threads: int | None = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Compare saved fits, or saved posteriors, of the same trials.

    Args:
        files: Two or more saved results. Each is called by its file's name.
        cv: Cross-validate fits, leaving out some trials of each person or some people.
        folds: Into how many parts those are split. By default 5.
        seed: Makes the split repeatable.
        thin: For posteriors, PSIS-LOO uses every so-manyth draw.
        value: Your own rule that one of them was fitted with, as in `rules.py:utility`. May be
            repeated.
        attention: Likewise, for a rule of gaze.
        out: A folder for comparison.csv, tests.csv, people.csv and summary.txt.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.output import writable_folder

    gd.set_threads(threads)
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("A file is given twice. Name each result once.")
    distinct = len({file.stem for file in files}) == len(files)
    rules = [from_file(text) for text in [*(value or []), *(attention or [])]]
    results = {file.stem if distinct else str(file): gd.load(file, rules) for file in files}
    folder = writable_folder(out) if out else None
    with cluster.client() as client, progress_bar("Comparing") as progress:
        found = gd.compare(
            results, cv=cv, folds=folds, seed=seed, thin=thin, client=client, progress=progress
        )
    if folder:
        found.write_tables(folder)
    print(found)
    if folder:
        print(f"\nWrote {folder / 'comparison.csv'}, with tests.csv, people.csv and summary.txt.")
