"""gazedrift compare"""

import os
import re
from pathlib import Path
from typing import Any, Literal

import gazedrift as gd
from gazedrift.cli.modelling import described, from_file
from gazedrift.cli.options import Cluster, Files, Fitting, Reading, Repeatable, Seed, progress_bar
from gazedrift.cli.results import results_folder
from gazedrift.errors import InputError, listed


def compare(
    files: Files,
    /,
    *,
    model: Repeatable = None,
    cv: Literal["trials", "people"] | None = None,
    folds: int | None = None,
    seed: Seed = None,
    thin: int = 1,
    value: Repeatable = None,
    attention: Repeatable = None,
    out: Path | None = None,
    threads: int | None = None,
    fitting: Fitting = Fitting(),
    reading: Reading = Reading(),
    cluster: Cluster = Cluster(),
) -> None:
    """Compare saved fits or posteriors of the same trials, or fit several models and compare them.

    Args:
        files: Two or more saved results. Each is called by its file's name. With --model,
            tables with one row per fixation.
        model: A model to fit, in the options of `fit` without their dashes, as in `--model addm
            --model "attention=additive collapse" --model glam`. Give two or more.
        cv: Cross-validate fits, leaving out some trials of each person or some people.
        folds: Into how many parts those are split. By default 5.
        seed: Makes the split repeatable.
        thin: For posteriors, PSIS-LOO uses every so-manyth draw.
        value: Your own rule that a saved result was fitted with, as in `rules.py:utility`. May be
            repeated.
        attention: Likewise, for a rule of gaze.
        out: A folder for comparison.csv, tests.csv, people.csv and summary.txt.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.inference.saving.result_files import COMPARISON_TABLES

    gd.set_threads(threads)
    texts, rules = model or [], [*(value or []), *(attention or [])]
    models = dict(zip(_model_names(texts), map(described, texts), strict=True))
    if texts and (len(models) < 2 or rules):
        raise InputError("Give two or more different models, and any rule within its --model.")
    if not texts and (fitting, reading) != (Fitting(), Reading()):
        raise InputError("The options for reading and the fit are for data, with --model.")
    if len({each.observes() for each in models.values()}) > 1:
        kinds = listed(dict.fromkeys(each.observes() for each in models.values()))
        raise InputError(f"These models cannot be compared: their likelihoods are of {kinds}.")
    data, results = (reading.read(files), {}) if texts else (None, _saved(files, rules))
    for each in models.values():  # so that the last cannot fail after the first is fitted
        fitting.estimated(each, data)
    with (
        results_folder(out, COMPARISON_TABLES, reading.inputs(files)) as folder,
        cluster.client() as client,
    ):
        if data is not None:
            results = {text: fitting.fit(x, data, client=client) for text, x in models.items()}
        with progress_bar("Comparing") as progress:
            found = gd.compare(
                results, cv=cv, folds=folds, seed=seed, thin=thin, client=client, progress=progress
            )
        if folder:
            found.write_tables(folder)
    print(found)
    if out:
        print(f"\nWrote {out / 'comparison.csv'}, with tests.csv, people.csv and summary.txt.")


def _model_names(texts: list[str]) -> list[str]:
    """Without the folders of rules' files, as far as the models can be told apart so."""
    short = [re.sub(r"=\S*[/\\]", "=", text) for text in texts]
    if len(set(short)) == len(set(texts)):
        return short
    return [f"{name} ({texts.index(text) + 1})" for name, text in zip(short, texts, strict=True)]


def _saved(files: list[Path], texts: list[str]) -> dict[str, Any]:
    """Each is called by the least of its path that tells it from the others."""
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("A file is given twice. Name each result once.")
    parts = [Path(os.path.abspath(file)).parts for file in files]  # noqa: PTH100, links keep their names
    names, depth = [file.stem for file in files], 0
    while len(set(names)) < len(names):
        depth += 1
        names = [Path(*each[-depth:]).as_posix() for each in parts]
    rules = list(map(from_file, texts))
    return {name: gd.load(file, rules) for name, file in zip(names, files, strict=True)}
