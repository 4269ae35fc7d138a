"""All writing goes into a hidden staging folder, and is published once it is complete.

A writer that is given a path within a staging folder joins the work that the folder is for.
"""

import hashlib
import logging
import os
import platform
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from gazedrift.errors import InputError
from gazedrift.output.locks import CHANGING, exclusive, locked
from gazedrift.output.ownership import KEPT, SAVED_SUFFIX, Claim, Role
from gazedrift.output.publishing import NEW, discard, names_in, publish, recover

Folder = str | os.PathLike[str]
_PREFIX = ".gazedrift-staging-"
_STAGING = re.compile(re.escape(_PREFIX) + r"(?P<machine>[0-9a-f]{8})-[0-9a-f]{8}")
_MACHINE = hashlib.sha256(platform.node().encode()).hexdigest()[:8]
_SURELY_DEAD = 7 * 24 * 3600  # seconds, for a staging folder whose lock cannot be tested
_in_use: set[Path] = set()


def writable_folder(folder: Folder) -> Path:
    """Make the folder, and find out before any long work whether it can be written to."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(f"The folder {path} cannot be written to: {error.strerror}.") from error
    return path


def run(
    folder: Folder,
    names: Collection[str] = (),
    *,
    inputs: Collection[Path] = (),
    summary: str | None = None,
) -> AbstractContextManager[Path]:
    """Give a folder to write to, whose files supersede the earlier run in `folder` at the end.

    Args:
        folder: Where the files go. The user's files there stay, and so do those saved singly.
        names: The files that are known to come, so that one in their way is an error at once.
        inputs: The files that the work reads, which are never replaced or removed.
        summary: How the result prints, if the run only describes a finished one. An earlier run
            on that same result is then added to.
    """
    return _staged(Claim(writable_folder(folder), "run", inputs, summary), names)


def files(
    folder: Folder, names: Collection[str], role: Role = "single", inputs: Collection[Path] = ()
) -> AbstractContextManager[Path]:
    """Like `run`, for files that belong together but to no run, such as a figure and its table."""
    if wrong := [name for name in names if Path(name).anchor or ".." in Path(name).parts]:
        raise InputError(f"A file's name must not lead out of its folder, as {wrong[0]!r} does.")
    return _staged(Claim(writable_folder(folder), role, inputs), names)


@contextmanager
def replacing(path: Path, role: Role = "single") -> Iterator[Path]:
    """Give a temporary path, whose file takes the place of `path` once it is complete."""
    with files(path.parent, [path.name], role) as staged:
        staging = _staging_of(staged)
        assert staging is not None
        partial = staging / f"{secrets.token_hex(8)}{path.suffix}"
        try:
            yield partial
            partial.replace(staged / path.name)
        except OSError as error:
            final = staging.parent / staged.relative_to(staging / NEW) / path.name
            raise InputError(f"{final} cannot be written: {error.strerror}.") from error


def abandon_all() -> None:
    """For a program that is about to exit without unwinding. No folder changes after this."""
    CHANGING.acquire()
    for staging in list(_in_use):
        _clear(staging)


@contextmanager
def _staged(claim: Claim, names: Collection[str]) -> Iterator[Path]:
    folder = claim.folder
    if _staging_of(folder):
        yield folder
        return
    with ExitStack() as stack:
        with exclusive(folder):
            for name in os.listdir(folder):  # noqa: PTH208, as a checkpoint has thousands
                if name.startswith(_PREFIX) and _is_abandoned(folder / name):
                    _clear(folder / name)
            claim.displaced(names)
            staging = _new_staging(folder)
            _in_use.add(staging)
            stack.enter_context(locked(staging, wait=False))
            stack.callback(_finish, staging, claim.role)
        yield staging / NEW
        with exclusive(folder):
            try:
                publish(staging, claim)
            except InputError as error:
                if claim.role == "run" and _keep(staging, names_in(staging / NEW)):
                    raise InputError(
                        f"{error} The finished files are kept in {folder / KEPT}."
                    ) from error
                raise


def _new_staging(folder: Path) -> Path:
    staging = folder / f"{_PREFIX}{_MACHINE}-{secrets.token_hex(4)}"
    (staging / NEW).mkdir(parents=True)
    return staging


def _staging_of(path: Path) -> Path | None:
    return next((each for each in path.parents if _STAGING.fullmatch(each.name)), None)


def _is_abandoned(staging: Path) -> bool:
    if not (match := _STAGING.fullmatch(staging.name)) or staging in _in_use:
        return False
    with locked(staging, wait=False) as free, suppress(OSError):
        if free is not None and match["machine"] == _MACHINE:  # a cluster's nodes share no locks
            return free
        return time.time() - staging.stat().st_mtime > _SURELY_DEAD
    return False


def _finish(staging: Path, role: Role) -> None:
    with exclusive(staging.parent):
        _clear(staging, keep_results=role == "run")
        _in_use.discard(staging)


def _clear(staging: Path, keep_results: bool = True) -> None:
    """Remove a staging folder, but not a fit in it, which may have taken hours."""
    with suppress(OSError):  # what cannot be cleared now is left for the next time
        recover(staging)
        saved = [name for name in names_in(staging / NEW) if name.endswith(SAVED_SUFFIX)]
        if saved and keep_results:
            kept = _keep(staging, saved)
            where = (staging.parent / KEPT if kept else staging / NEW) / saved[0]
            logging.getLogger("gazedrift").warning(
                "A run did not finish. Its result is kept as %s.", where
            )
            if not kept:
                return
        discard(staging)


def _keep(staging: Path, names: list[str]) -> bool:
    """Publish these staged files in the folder for kept work."""
    aside = _new_staging(staging.parent)
    try:
        for name in names:
            (target := aside / NEW / KEPT / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(staging / NEW / name, target)
        publish(aside, Claim(staging.parent, "kept"))
    except (InputError, OSError):
        return False
    finally:
        discard(aside)
    shutil.rmtree(staging / NEW)
    return True
