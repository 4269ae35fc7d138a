"""Moves finished files from a staging folder into place: all of them, or none.

The old files move out, then the record is swapped, and then the new files move in. So a folder
never mixes two runs, and after a kill the record's place tells which way `recover` must go.
"""

import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from gazedrift.errors import InputError, listed
from gazedrift.output.ownership import (
    KEPT,
    RECORD,
    SAVED_SUFFIX,
    Claim,
    Entry,
    digest,
    read_record,
    write_record,
)

NEW, _OLD = "new", "old"  # within a staging folder
_LOG = logging.getLogger("gazedrift")


def publish(staging: Path, claim: Claim) -> None:
    folder, new, old = claim.folder, staging / NEW, staging / _OLD
    if not (names := names_in(new)):
        return
    displaced = claim.displaced(names)
    try:
        if claim.role == "saved":  # one file, which needs no record
            (new / names[0]).replace(folder / names[0])
            return
        earlier = read_record(folder)
        record = {name: earlier[name] for name in earlier.keys() - displaced}
        if claim.role == "run":  # and not for each of the thousand files that a loop writes singly
            record = {name: x for name, x in record.items() if os.path.lexists(folder / name)}
        record |= {name: Entry(digest(new / name), claim.role) for name in names}
        superseded = [x for x in displaced if x not in names and earlier[x].role == "run"]
        # A fit may have taken hours, so only another fit takes its place for good.
        fits = {x: f"{KEPT}/earlier-{x}" for x in superseded if x.endswith(SAVED_SUFFIX)}
        record |= {kept: Entry(earlier[name].sha256, "kept") for name, kept in fits.items()}
        write_record(staging / RECORD, record)
        old.mkdir()
        leaving = [*displaced, RECORD] if os.path.lexists(folder / RECORD) else displaced
        _move_all(
            [(folder / name, old / name) for name in leaving]
            + [(staging / RECORD, folder / RECORD)]
            + [(old / name, folder / kept) for name, kept in fits.items()]
            + [(new / name, folder / name) for name in names]
        )
    except OSError as error:
        where = folder / names[0] if len(names) == 1 else folder
        raise InputError(
            f"{where} cannot be written: {error.strerror}. Close any program that has a file "
            "open there."
        ) from error
    removed = [name for name in displaced if name not in names]
    for emptied in sorted({x for name in removed for x in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / emptied).rmdir()
    if superseded:
        _LOG.warning(
            "Removed from %s, with the rest of an earlier run: %s.",
            folder.resolve().name,
            listed(sorted(superseded, key=lambda name: ("/" in name, name)), most=4),
        )
    for kept in fits.values():
        _LOG.warning("That run's fit is kept as %s.", folder / kept)


def recover(staging: Path) -> None:
    """Undo or finish a publication that was cut short. No file is overwritten."""
    folder = staging.parent
    if (staging / _OLD).exists():
        source = staging / (_OLD if (staging / RECORD).exists() else NEW)
        waiting = [name for name in names_in(source) if not os.path.lexists(folder / name)]
        _move_all([(source / name, folder / name) for name in waiting])


def discard(staging: Path) -> None:
    """In an order in which `recover` cannot misread what a kill leaves."""
    for part in (staging / _OLD, staging):
        shutil.rmtree(part, ignore_errors=True)


def names_in(folder: Path) -> list[str]:
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    for parent in {target.parent for _, target in moves}:
        parent.mkdir(parents=True, exist_ok=True)
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:  # Windows, for one, cannot move a file that Excel has open
        for source, target in reversed(done):
            target.replace(source)
        raise
