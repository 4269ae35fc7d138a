"""Long work in numbered pieces, which a checkpoint folder lets a later run take up again."""

import logging
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import gazedrift
from gazedrift.errors import InputError, listed
from gazedrift.inference.saving import archive
from gazedrift.inference.saving.encoded_values import ValueDecoder, ValueEncoder
from gazedrift.inference.saving.hashes import fingerprint
from gazedrift.inference.workers import Progress, run_pieces
from gazedrift.models.simulation import chosen_seed
from gazedrift.output import writable_folder
from gazedrift.output.ownership import is_saved_result

Folder = str | os.PathLike[str]
_RECORD = "checkpoint.zip"
_ELSEWHERE = f"Name another folder, or delete its {_RECORD} and piece-*.zip to start afresh."


class Pieces(NamedTuple):
    seed: int  # the one given, or else the checkpoint's, or else a fresh one
    tables: list[pd.DataFrame]


def resumable(
    work: Callable[[int, int], pd.DataFrame],
    count: int,
    *,
    identity: Mapping[str, object],
    seed: int | None,
    checkpoint: Folder | None,
    client: Any = None,
    progress: Progress | None = None,
) -> Pieces:
    """`work(seed, number)` for each number below `count`, skipping those in the checkpoint.

    A later run may ask for more pieces, so a piece must not depend on `count`.

    Args:
        identity: All else that the pieces depend on, under names that the user knows, as in
            {"model": model, "data": data}. See `fingerprint` for what it can hold.
        checkpoint: A folder, to which this process saves each piece as soon as it is done.
    """
    seed = seed_of(checkpoint, seed)
    if checkpoint is None:
        return Pieces(seed, run_pieces(partial(work, seed), range(count), client, progress))
    settings = {"seed": seed, "gazedrift version": gazedrift.__version__}
    settings |= {name: fingerprint(value) for name, value in identity.items()}
    folder = writable_folder(checkpoint)
    _claim(folder, settings)
    run = fingerprint(settings)
    found = {number: _saved(folder, run, number) for number in range(count)}
    tables = {number: table for number, table in found.items() if table is not None}
    missing = [number for number in range(count) if number not in tables]

    def keep(number: int, table: pd.DataFrame) -> None:
        encode = ValueEncoder()
        document = {"run": run, "piece": number, "table": encode(table)}
        archive.write(_piece(folder, number), document, encode.arrays)
        tables[number] = table
        if progress:
            progress(len(tables), count)

    if progress and tables:
        progress(len(tables), count)
    run_pieces(partial(work, seed), missing, client, keep=keep)
    return Pieces(seed, [tables[number] for number in range(count)])


def seed_of(checkpoint: Folder | None, seed: int | None) -> int:
    """The seed that `resumable` would use. Pass it on, if you need it before that call."""
    if seed is None and checkpoint is not None:
        seed = _record(Path(checkpoint).expanduser()).get("seed")
    return chosen_seed(seed)


def _record(folder: Path) -> dict[str, Any]:
    if not (folder / _RECORD).exists():
        return {}
    try:
        with archive.opened(folder / _RECORD) as (document, _):
            return dict(document["settings"])
    except InputError as error:
        raise InputError(
            f"{folder / _RECORD} is not a checkpoint's record. {_ELSEWHERE}"
        ) from error


def _claim(folder: Path, settings: dict[str, Any]) -> None:
    if recorded := _record(folder):
        changed = [key for key in recorded | settings if recorded.get(key) != settings.get(key)]
        if changed:
            its = f" Its seed is {recorded.get('seed')}." * ("seed" in changed)
            raise InputError(
                f"The checkpoint {folder} is of a run that differs in {listed(changed)}.{its} "
                + _ELSEWHERE
            )
    elif any(folder.glob("piece-*.zip")):
        raise InputError(f"The checkpoint {folder} has lost its {_RECORD}. {_ELSEWHERE}")
    else:
        archive.write(folder / _RECORD, {"settings": settings}, {})


def _piece(folder: Path, number: int) -> Path:
    return folder / f"piece-{number:06}.zip"


def _saved(folder: Path, run: str, number: int) -> pd.DataFrame | None:
    if not (path := _piece(folder, number)).exists():
        return None
    try:
        with archive.opened(path) as (document, read_array):
            owner, table = (document["run"], document["piece"]), document["table"]
            table = ValueDecoder(read_array)(table)
    except InputError:
        if not is_saved_result(path):
            raise InputError(f"{path} is no piece of a checkpoint. Move it away.") from None
        logging.getLogger("gazedrift").warning("%s is damaged, and is computed again.", path)
        return None
    if owner != (run, number):
        raise InputError(f"{path} belongs to another run or piece. Remove it.")
    return table
