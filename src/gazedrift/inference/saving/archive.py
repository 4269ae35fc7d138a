"""The container of saved results: a zip of one JSON document and the arrays that it names."""

import io
import json
import math
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from gazedrift.errors import InputError
from gazedrift.output import replacing

FORMAT = "gazedrift"
VERSION = 1
_DOCUMENT = "contents.json"
_FOREIGN = "It is not a result saved by gazedrift."
ArrayReader = Callable[[str], np.ndarray]


def write(path: Path, document: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Nothing is compressed, so that `opened` can refuse whatever is larger than its file."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **document}, allow_nan=False)
    with replacing(path, "saved") as partial, partial.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    npy.write_array(member, array, version=(1, 0), allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file


@contextmanager
def opened(path: Path) -> Iterator[tuple[dict[str, Any], ArrayReader]]:
    """The document, and a reader of arrays. Whatever fails within is blamed on the file."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    try:
        with file:
            if file.read(2) != b"PK":
                raise InputError(_FOREIGN)
            with zipfile.ZipFile(file) as archive:
                document = _document(archive, os.fstat(file.fileno()).st_size)
                unread = {member.filename: member for member in archive.infolist()}
                yield document, lambda name: _array(archive.read(unread.pop(name)))
    except InputError as error:
        raise InputError(f"{path} cannot be loaded. {error}") from None
    except Exception as error:  # zipfile, json, NumPy and pandas each have their own kinds
        raise InputError(
            f"{path} is damaged or incomplete ({type(error).__name__}: {error!s:.100}). "
            "Copy or save it again."
        ) from error


def is_archive(path: Path) -> bool:
    """By the name in the first member's header, which a file that was cut short still has."""
    if not os.access(path, os.R_OK) or not path.is_file():  # reading would use up a pipe
        return False
    with path.open("rb") as file:
        return file.read(30).startswith(b"PK") and file.read(64).startswith(_DOCUMENT.encode())


def _document(archive: zipfile.ZipFile, size: int) -> dict[str, Any]:
    members = archive.infolist()
    if _DOCUMENT not in archive.namelist():
        raise InputError(_FOREIGN)
    packed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
    if packed or sum(max(each.file_size, each.compress_size) for each in members) > size:
        raise InputError(
            "Its contents are compressed or larger than the file, and could fill the memory. "
            "gazedrift saves no such file: use the original, or a newer gazedrift."
        )
    document = json.loads(archive.read(_DOCUMENT))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(_FOREIGN)
    if document["version"] > VERSION:
        raise InputError(
            f"It has format {document['version']}, and this gazedrift reads up to {VERSION}. "
            "Upgrade with: pip install --upgrade gazedrift"
        )
    return document


def _array(raw: bytes) -> np.ndarray:
    """Unlike numpy.load, this reserves no memory on the header's word."""
    stream = io.BytesIO(raw)
    npy.read_magic(stream)
    shape, fortran, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biufcmMSU" or not dtype.itemsize:
        raise ValueError(f"an array holds {dtype}")
    if math.prod(shape) * dtype.itemsize != len(raw) - stream.tell():
        raise ValueError("an array is not of the size that it states")
    flat = np.frombuffer(raw, dtype, offset=stream.tell())
    return flat.reshape(shape, order="F" if fortran else "C").copy(order="K")
