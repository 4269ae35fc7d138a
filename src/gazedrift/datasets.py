"""The public data of the two studies, downloaded on first use.

The files are their authors', and are not part of gazedrift. Cite the papers when you use them.
"""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from gazedrift.data.data import Data
from gazedrift.data.readers import read
from gazedrift.errors import InputError, unknown_name


class _Download(NamedTuple):
    url: str
    sha256: str


_HOST = "https://raw.githubusercontent.com/fredcallaway"
_DOWNLOADS = {
    "krajbich2010": _Download(
        f"{_HOST}/optimal-fixations-many-items/2955cd10573e655446782b704f7ac9bb60e86225"
        "/data/krajbich_NatNeu_2010/data.csv",
        "82bf4ff57140d2c358ae02bce71f347dc6d44545c27f66ae1f50e10655bb357c",
    ),
    "krajbich2011": _Download(
        f"{_HOST}/optimal-fixations-simple-choice/b341d8074ad283dfa8889397ed6d7339001051c4"
        "/data/krajbich_PNAS_2011/data.csv",
        "1be6321e21a4b043683e53058265f320ae9836c05084d14539051a7ef47f56bc",
    ),
}
NAMES = tuple(_DOWNLOADS)


def path(name: str, folder: str | os.PathLike[str] | None = None) -> Path:
    """Where a data set's file is, once it has been checked against its hash.

    It is `name`/data.csv in `folder`, or else in the folder that GAZEDRIFT_DATA names. With
    neither, it is downloaded to the user's cache.
    """
    if name not in _DOWNLOADS:
        raise unknown_name("data set", name, NAMES)
    url, sha256 = _DOWNLOADS[name]
    if folder := folder or os.environ.get("GAZEDRIFT_DATA"):
        file = Path(folder).expanduser() / name / "data.csv"
        if not file.is_file():
            raise InputError(f"{file} does not exist. It can be downloaded from {url}")
        if hashlib.sha256(file.read_bytes()).hexdigest() != sha256:
            raise InputError(f"{file} differs from the published file, which is at {url}")
        return file

    import pooch

    try:
        cache = pooch.os_cache("gazedrift") / name
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname="data.csv", path=cache))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} could not be downloaded from {url} ({type(error).__name__}). Save that file "
            f"as {name}/data.csv in a folder, and name the folder in GAZEDRIFT_DATA."
        ) from error


def load(name: str, folder: str | os.PathLike[str] | None = None) -> Data:
    """Read a data set by name. See `path` for where it comes from."""
    return read(path(name, folder))


def krajbich2010() -> Data:
    """Two snacks: Krajbich, Armel & Rangel 2010, Nature Neuroscience 13:1292. 39 people."""
    return load("krajbich2010")


def krajbich2011() -> Data:
    """Three snacks: Krajbich & Rangel 2011, PNAS 108:13852. 30 people."""
    return load("krajbich2011")
