"""The public data of five studies, downloaded on first use.

The files are their authors', and are not part of gazedrift. Cite the papers when you use them.
"""

import hashlib
import os
from importlib import resources
from pathlib import Path
from typing import Any

from gazedrift.data.data import Data
from gazedrift.data.files import expanded
from gazedrift.data.readers import read
from gazedrift.errors import InputError, unknown_name

_HOST = "https://raw.githubusercontent.com"
_MANY = (
    f"{_HOST}/fredcallaway/optimal-fixations-many-items/2955cd10573e655446782b704f7ac9bb60e86225"
)
# Where each of our folders is published. datasets.sha256 lists their files.
_URLS = {
    "krajbich2010": f"{_MANY}/data/krajbich_NatNeu_2010",
    "krajbich2011": f"{_HOST}/fredcallaway/optimal-fixations-simple-choice"
    "/b341d8074ad283dfa8889397ed6d7339001051c4/data/krajbich_PNAS_2011",
    "smith2018": f"{_HOST}/shenlirobot/linear_bandits_response_time"
    "/fa93263695c51e30e14b9e32dc44446fd47b86cb/data",
    "tavares2017": f"{_HOST}/goptavares/aDDM-Toolbox"
    "/714b0803db45e106b03533f1873e2c521ee558b0/addm_toolbox/data",
    "thomas2021": f"{_MANY}/data/thomas-elife/summary_files",
    "thomas2021/gazes": f"{_MANY}/data/thomas-elife/subject_files",
}
NAMES = tuple(name for name in _URLS if "/" not in name)

_SMITH = {
    "subject": "subj",
    "gaze": "roi",
    "duration": "fixdur",
    "fix_num": "fixnum",
    "top": "up{option}val",
    "bottom": "down{option}val",
    "value": "mean(top_{option}, bottom_{option})",
    "choice_codes": {1: "left", 0: "right"},
    "gaze_codes": {1: "left/top", 2: "right/top", 3: "left/bottom", 4: "right/bottom"},
}
_TAVARES = {"value": "3 - abs(item_{option}) / 5"}
_THOMAS: dict[str, Any] = {"gaze": "item", "duration": "dur", "value": "item_value_{option}"}


def path(name: str, folder: str | os.PathLike[str] | None = None) -> Path:
    """Where a data set's file is, or its folder if it has several, once their hashes are checked.

    It is under `name` in `folder`, or else in the folder that GAZEDRIFT_DATA names. With
    neither, it is downloaded to the user's cache.
    """
    if name not in NAMES:
        raise unknown_name("data set", name, NAMES)
    wanted = {file: sha256 for file, sha256 in _hashes().items() if file.startswith(f"{name}/")}
    files = [_file(file, sha256, folder) for file, sha256 in wanted.items()]
    return Path(os.path.commonpath(files))


def _hashes() -> dict[str, str]:
    lines = (resources.files("gazedrift") / "datasets.sha256").read_text("ascii").splitlines()
    return {file: sha256 for sha256, file in map(str.split, lines)}


def _file(name: str, sha256: str, folder: str | os.PathLike[str] | None) -> Path:
    parent, _, base = name.rpartition("/")
    url = f"{_URLS[parent]}/{base}"
    if folder := folder or os.environ.get("GAZEDRIFT_DATA"):
        file = Path(folder).expanduser() / name
        if not file.is_file():
            raise InputError(f"{file} does not exist. It can be downloaded from {url}")
        if hashlib.sha256(file.read_bytes()).hexdigest() != sha256:
            raise InputError(f"{file} differs from the published file, which is at {url}")
        return file

    import pooch

    try:
        cache = pooch.os_cache("gazedrift") / parent
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname=base, path=cache))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} could not be downloaded from {url} ({type(error).__name__}). Save that file "
            f"as {name} in a folder, and name the folder in GAZEDRIFT_DATA."
        ) from error


def load(name: str, folder: str | os.PathLike[str] | None = None) -> Data:
    """Read a data set by name, as its function does. See `path` for where it comes from."""
    found = path(name, folder)
    if name == "tavares2017":
        return read(found / "expdata.csv", found / "fixations.csv", mapping=_TAVARES)
    if name == "thomas2021":
        return _thomas(found, 9)
    return read(found, mapping=_SMITH if name == "smith2018" else None)


def _thomas(folder: Path, options: int) -> Data:
    trials = folder / f"setsize-{options}_desc-data.csv"
    gazes = expanded(f"gazes/sub-*_setsize-{options}_desc-gazes.csv", folder)
    # In a grid of 16 the screen's centre is on no option, so a late first look is no lost gaze.
    return read(gazes, mapping={**_THOMAS, "trials": trials}, max_gap=None)


def krajbich2010() -> Data:
    """Two snacks: Krajbich, Armel & Rangel 2010, Nature Neuroscience 13:1292. 39 people."""
    return load("krajbich2010")


def krajbich2011() -> Data:
    """Three snacks: Krajbich & Rangel 2011, PNAS 108:13852. 30 people."""
    return load("krajbich2011")


def smith2018() -> Data:
    """Two gambles between two foods each: Smith & Krajbich 2018. 42 people.

    The foods' ratings are the attributes top and bottom, and an option's value is their mean.
    """
    return load("smith2018")


def tavares2017() -> Data:
    """Two tilted bars: Tavares, Perona & Rangel 2017. 25 people.

    item_left and item_right are angles from the target, and a value is 3 - abs(angle) / 5.
    """
    return load("tavares2017")


def thomas2021(options: int = 9) -> Data:
    """9 or 16 snacks, rated from -3 to 3: Thomas, Molter & Krajbich 2021. 49 people.

    All the published trials are kept, however late their first fixation begins.
    """
    if options not in (9, 16):
        raise InputError(f"thomas2021 has sets of 9 or 16 options, not {options!r}.")
    return _thomas(path("thomas2021"), int(options))
