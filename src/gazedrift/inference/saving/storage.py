"""Saves and loads results, without pickle. docs/saving.md defines the format."""

import dataclasses
import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, Self

import numpy as np

import gazedrift
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError
from gazedrift.inference.priors import named
from gazedrift.inference.saving import archive, sharing, user_rules
from gazedrift.inference.saving.encoded_values import ValueDecoder, ValueEncoder, unknown_kind
from gazedrift.inference.saving.hashes import data_hash
from gazedrift.models.rules import Rule
from gazedrift.models.study_settings import Default
from gazedrift.output.ownership import SAVED_SUFFIX as SUFFIX

# All that a file can name, each with its module: dataclasses, named tuples and Recordings.
# Old files must go on opening, so a class keeps its name and fields, and a new field has a default.
CLASSES = {
    "ADDM": "models.addm",
    "Data": "data.data",
    "Empirical": "gaze.processes",
    "EvidenceDriven": "gaze.evidence_driven",
    "Fit": "inference.result",
    "Fixed": "gaze.processes",
    "GLAM": "models.glam",
    "Hybrid": "two_step.hybrid",
    "HybridADDM": "two_step.joint",
    "ModelComparison": "inference.comparison.result",
    "Posterior": "inference.bayes.posterior",
    "QuantileFit": "inference.quantiles.result",
    "Recovery": "inference.recovery.result",
    "Stated": "gaze.processes",
    "Steps": "two_step.steps",
}
_CONTENTS = ("result", "rules", "data_origins")
_LIBRARIES = ("arviz-stats", "formulae", "jax", "numba", "numpy", "nutpie", "pandas", "scipy")


class Saveable:
    """Gives `save` to a dataclass that is listed in `CLASSES`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this result, with its model and data, to one file for `gazedrift.load`.

        The file has every column of the data. To pass it on, save `for_sharing()`.
        """
        path, encode = Path(path).expanduser(), _Encoder()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file, such as {path / f'fit{SUFFIX}'}.")
        contents = {"result": encode(self), "data_origins": encode.origins}
        if record := user_rules.record_of(self):
            contents["rules"] = encode(record)
        about = {
            "kind": type(self).__name__,
            "seed": None if (seed := getattr(self, "seed", None)) is None else int(seed),
            "conventions": list(dict.fromkeys(encode.conventions)),
            "data_hashes": encode.hashes,
            "versions": _versions(),
        }
        archive.write(path, about | contents, encode.arrays)

    def for_sharing(self, keep: Iterable[str] = ()) -> Self:
        """This result with only the columns that it used, and no folders in its notes.

        Args:
            keep: Further columns, such as those that a later refit will need.
        """
        return sharing.for_sharing(self, keep)

    def __getstate__(self) -> dict[str, Any]:
        """What goes to a cluster's workers: the fields, without what was cached from them."""
        return _fields(self)


def load(path: str | os.PathLike[str], rules: Iterable[user_rules.Function] = ()) -> Any:
    """The result that its `save` method wrote. Nothing in the file is run as code.

    Args:
        path: The file.
        rules: Your own functions or rules, if its model had any. Without them it has its tables,
            but can compute nothing more.
    """
    with archive.opened(Path(path).expanduser()) as (document, read_array):
        decode = _Decoder(read_array)
        decode.builders["rule"] = partial(user_rules.without_code, decode(document.get("rules")))
        result = decode(_of_result(document)["result"])
        if list(map(data_hash, decode.data)) != document["data_hashes"]:
            raise InputError("Its data do not match their hash: they changed after it was saved.")
        for data, origin in zip(decode.data, document.get("data_origins", ()), strict=False):
            _restore_origin(data, origin)
        if not isinstance(result, Saveable):
            raise InputError("It holds no result.")
        result = user_rules.outlined(result)
    return user_rules.restored(result, rules)  # whose faults are not the file's


def provenance(path: str | os.PathLike[str]) -> dict[str, Any]:
    """A saved result's kind, seed, conventions, data_hashes and versions, without loading it.

    The hashes are of the data that were fitted, with any columns that the file leaves out.
    """
    with archive.opened(Path(path).expanduser()) as (document, _):
        about = {key: x for key, x in _of_result(document).items() if key not in _CONTENTS}
        for at, origin in enumerate(document.get("data_origins", ())):
            about["data_hashes"][at] = origin.get("hash", about["data_hashes"][at])
        return about


def is_saved(path: Path) -> bool:
    """Whether a file is meant as a saved result, be it damaged or not."""
    return path.suffix == SUFFIX or archive.is_archive(path)


def _of_result(document: dict[str, Any]) -> dict[str, Any]:
    if "result" not in document:
        raise InputError("It is part of a checkpoint. To resume, give its folder as checkpoint.")
    return document


def _origin(data: Recording, saved_hash: str) -> dict[str, Any]:
    """Kept beside the result, where readers of format 1 that do not know it pass it over."""
    origin: dict[str, Any] = {}
    if understood := vars(sharing.without_folders(data)).get("understood"):
        origin["understood"] = dict(understood)
    if hasattr(data, sharing.HASHES):
        origin["hash"] = sharing.hash_before_sharing(data, saved_hash)
    return origin


def _restore_origin(data: Recording, origin: dict[str, Any]) -> None:
    if "understood" in origin:
        vars(data)["understood"] = tuple((x, str(y)) for x, y in origin["understood"].items())
    if "hash" in origin:
        vars(data)[sharing.HASHES] = (data_hash(data), origin["hash"])


class _Encoder(ValueEncoder):
    def __init__(self) -> None:
        super().__init__()
        self.hashes: list[str] = []
        self.origins: list[dict[str, Any]] = []
        self.conventions: list[str] = []

    def parts(self, x: Any) -> tuple[str, dict[str, Any]]:
        if distribution := named(x):
            return "distribution", dict(zip(("name", "args", "kwds"), distribution, strict=True))
        if isinstance(x, Default):  # so that a refit may still suit it to its own study
            return "default", {"value": float(x)}
        if isinstance(x, Rule):
            return "rule", user_rules.parts(x)
        if not (dataclasses.is_dataclass(x) or isinstance(x, Recording) or _is_named_tuple(x)):
            return super().parts(x)
        name = type(x).__name__
        if name not in CLASSES or _class(name) is not type(x):
            raise InputError(
                f"A {name} cannot be saved, since it is not one of gazedrift's own classes and "
                "files hold no code. Use write_tables to keep the tables."
            )
        fields = _fields(x)
        if isinstance(x, Recording):
            self.hashes.append(data_hash(x))
            self.origins.append(_origin(x, self.hashes[-1]))
        elif isinstance(own := getattr(x, "conventions", None), list):
            self.conventions += own
        elif hasattr(fields.get("model"), "conventions") and fields.get("data") is not None:
            self.conventions += fields["model"].conventions(fields["data"])
        return "instance", {"name": name, "fields": fields}


class _Decoder(ValueDecoder):
    def __init__(self, read_array: archive.ArrayReader) -> None:
        super().__init__(read_array)
        self.builders |= {"instance": self._instance, "distribution": _distribution}
        self.builders["default"] = lambda value: Default(value)
        self.data: list[Recording] = []

    def _instance(self, name: str, fields: dict[str, Any]) -> Any:
        cls = _class(name)
        if not issubclass(cls, Recording):
            known = cls.__dataclass_fields__ if dataclasses.is_dataclass(cls) else cls._fields
            if strange := [field for field in fields if field not in known]:
                raise unknown_kind(f"{name}.{strange[0]}")
            return cls(**fields)
        optional = {key: fields.pop(key) for key in _optional_tables(cls) if key in fields}
        data = cls(**fields)
        vars(data).update(optional)
        self.data.append(data)
        return data


def _class(name: str) -> Any:
    if name not in CLASSES:
        raise unknown_kind(name)
    return getattr(import_module(f"gazedrift.{CLASSES[name]}"), name)


def _is_named_tuple(x: Any) -> bool:
    return isinstance(x, tuple) and hasattr(x, "_fields")


def _fields(x: Any) -> dict[str, Any]:
    if isinstance(x, Recording):
        names = ["trials", "fixations", "excluded", "notes", "seed", *_optional_tables(type(x))]
    elif _is_named_tuple(x):
        names = x._fields
    else:
        names = [field.name for field in dataclasses.fields(x)]
    return {name: getattr(x, name) for name in names}


def _optional_tables(cls: type[Recording]) -> list[str]:
    """Such as `paths` and `input_rows`, which are None unless they are set after construction."""
    return [key for key in dir(cls) if not key.startswith("_") and getattr(cls, key) is None]


def _distribution(name: str, args: list[Any], kwds: dict[str, Any]) -> Any:
    import scipy.stats

    family = vars(scipy.stats).get(name)
    if not isinstance(family, scipy.stats.rv_continuous | scipy.stats.rv_discrete):
        raise InputError(f"It names a distribution {name!r:.60}, which scipy.stats does not have.")
    if any(np.asarray(number).dtype.kind not in "iuf" for number in (*args, *kwds.values())):
        raise InputError(f"It gives the distribution {name} arguments that are not numbers.")
    return family(*args, **kwds)


def _versions() -> dict[str, str]:
    versions = {"gazedrift": gazedrift.__version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
