"""Which files gazedrift wrote, and which of them new ones may take the place of.

A hidden record in each folder has the name and hash of what was written there. A file that is
not in it, or has been edited since, is the user's.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from gazedrift.errors import InputError, listed

RECORD = ".gazedrift-files.json"
KEPT = ".gazedrift-kept"  # the folder for work that is no part of the run, but is too dear to lose
SUMMARY = "summary.txt"
SAVED_SUFFIX = ".gazedrift"
_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z]:|(?:^|[/\\])\.\.(?:[/\\]|$)")
_SIGNATURE = b'contents.json{"format": "gazedrift"'  # after the 30 bytes of a zip's first header

# A file is part of a run, or was written singly: as a figure or table, as a study's data, or as a
# saved result. Each role may replace those listed for it.
Role = Literal["run", "single", "data", "saved", "kept"]
_REPLACES: dict[Role, tuple[Role, ...]] = {
    "run": ("run", "single", "saved"),
    "single": ("run", "single"),
    "data": ("data", "single"),
    "saved": ("saved",),
    "kept": ("kept", "saved"),
}


class Entry(NamedTuple):
    sha256: str | None
    role: Role


@dataclass(frozen=True)
class Claim:
    """A wish to write into a folder.

    Attributes:
        inputs: The files that the work reads, which stay as they are.
        summary: How the result prints, if the run only describes a finished one. An earlier run
            on that same result is then added to, and not superseded.
    """

    folder: Path
    role: Role
    inputs: Collection[Path] = ()
    summary: str | None = None

    def displaced(self, names: Collection[str]) -> list[str]:
        """The files that must go to make way for these. Raises InputError if one may not.

        A name such as figures/* stands for those that the earlier run had.
        """
        record = read_record(self.folder)
        if self.role == "run":
            earlier = [name for name, entry in record.items() if entry.role == "run"]
            patterns = [name for name in names if name.endswith("/*")]
            names = [*names, *(x for x in earlier for each in patterns if fnmatchcase(x, each))]
        taken = sorted({name for name in names if os.path.lexists(self.folder / name)})
        self._require_replaceable(taken, record)
        for parent in {(self.folder / name).parent for name in names}:
            if os.path.lexists(parent) and not parent.is_dir():
                raise InputError(f"{parent} is a file, where a folder is needed. {_ELSEWHERE}")
        return [*taken, *self._superseded(names, record)]

    def _require_replaceable(self, names: list[str], record: Mapping[str, Entry]) -> None:
        if read := [self.folder / name for name in names if self._reads(name)]:
            raise InputError(
                f"{read[0]} is one of the files to read, and would be replaced. Give another --out."
            )
        roles = {self.folder / name: _role(self.folder, name, record) for name in names}
        if foreign := [path for path, role in roles.items() if role is None]:
            raise InputError(
                f"This would replace {listed(foreign, most=6)}, which gazedrift has no record of "
                f"writing, or which changed since. {_ELSEWHERE}{'' if record else _UNRECORDED}"
            )
        if other := [path for path, role in roles.items() if role not in _REPLACES[self.role]]:
            raise InputError(
                f"This would replace {listed(other, most=6)}, which gazedrift wrote for another "
                f"purpose. {_ELSEWHERE}"
            )

    def _superseded(self, names: Collection[str], record: Mapping[str, Entry]) -> list[str]:
        if self.role not in ("run", "kept"):
            return []
        roles = {"kept"} if self._adds_to(record) else {"kept", self.role}
        stale = [
            name
            for name, entry in record.items()
            if entry.role in roles and name not in names and not self._reads(name)
            if digest(self.folder / name) == entry.sha256
        ]
        if any(name.endswith(SAVED_SUFFIX) for name in names):
            return stale
        return [x for x in stale if record[x].role == "run" or not x.endswith(SAVED_SUFFIX)]

    def _adds_to(self, record: Mapping[str, Entry]) -> bool:
        if self.summary is None or SUMMARY not in record:
            return False
        return record[SUMMARY].sha256 == hashlib.sha256(f"{self.summary}\n".encode()).hexdigest()

    def _reads(self, name: str) -> bool:
        path = self.folder / name
        return path.exists() and any(each.exists() and path.samefile(each) for each in self.inputs)


_ELSEWHERE = "Nothing was changed. Write somewhere else, or move what is in the way."
_UNRECORDED = " That goes for results of version 0.4.0 too, which kept no record."


def read_record(folder: Path) -> dict[str, Entry]:
    path = folder / RECORD
    if not os.path.lexists(path):
        return {}
    try:
        listing = json.loads(path.read_bytes())["written_by_gazedrift"]
        # A folder may come from someone else, and its record has no say beyond it.
        return {x: Entry(*entry[:2]) for x, entry in listing.items() if not _OUTSIDE.search(x)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} cannot be read as gazedrift's record of the files that it wrote. {_ELSEWHERE}"
        ) from error


def write_record(path: Path, record: Mapping[str, Entry]) -> None:
    path.write_text(json.dumps({"written_by_gazedrift": record}, sort_keys=True), encoding="utf-8")


def digest(path: Path) -> str | None:
    if not _is_plain_file(path):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_saved_result(path: Path) -> bool:
    """These, and the pieces of a checkpoint, say themselves who wrote them."""
    if not _is_plain_file(path):
        return False
    with path.open("rb") as file:
        return file.read(30).startswith(b"PK") and file.read(len(_SIGNATURE)) == _SIGNATURE


def _is_plain_file(path: Path) -> bool:
    """gazedrift writes no links, so those are the user's wherever they lead."""
    return os.access(path, os.R_OK) and path.is_file() and not path.is_symlink()


def _role(folder: Path, name: str, record: Mapping[str, Entry]) -> Role | None:
    """None for a file of the user's."""
    path = folder.resolve() / name
    if is_saved_result(path):
        return "saved"
    sha256 = digest(path)
    if name in record and record[name].sha256 == sha256:
        return record[name].role
    # A report lists figures/a.pdf in its folder, and a plate saved singly lists it in figures.
    for other in path.parents[:2]:
        if os.access(other / RECORD, os.R_OK):
            entry = read_record(other).get(path.relative_to(other).as_posix())
            if entry and entry.sha256 == sha256:
                return entry.role
    return None
