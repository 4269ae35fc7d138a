"""The variables of a MAT file, as dicts, lists and arrays, once its size is known to be safe."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

from gazedrift.data import limits

_MATRIX, _COMPRESSED = 14, 15
_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # the types of numbers and characters


def variables(raw: bytes, path: Path) -> dict[str, Any]:
    limits.require_size(path, len(raw), limits.MAX_OBJECT_BYTES)
    if raw[126:128] not in (b"IM", b"MI"):
        raise ValueError("It does not begin as one does. Save it with -v7.")
    found = _hdf5(path) if raw[124:126] == b"\0\2" else _version_5(raw, path)
    return {name: value for name, value in found.items() if not name.startswith(("__", "#"))}


def _version_5(raw: bytes, path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    tag = struct.Struct("<II" if raw[126:128] == b"IM" else ">II")
    at, size, parts = 128, 0, [raw[:128]]
    while at < len(raw):
        kind, length = tag.unpack_from(raw, at)
        part = raw[at : at + 8 + length]
        if kind == _COMPRESSED:
            part = zlib.decompressobj().decompress(part[8:], limits.MAX_OBJECT_BYTES + 1 - size)
        at, size = at + 8 + length, size + len(part)
        limits.require_size(path, size, limits.MAX_OBJECT_BYTES)
        _require_sound(part, tag)
        parts.append(part)
    return loadmat(io.BytesIO(b"".join(parts)), simplify_cells=True)


def _require_sound(variable: bytes, tag: struct.Struct) -> None:
    """Check each element's type and length: on a damaged one, scipy ends the process."""
    at = 0
    while at < len(variable):
        kind, length = tag.unpack_from(variable, at)
        if kind >> 16:  # a small element, with its length beside its type
            kind, length = kind & 0xFFFF, 0
        if (kind != _MATRIX and kind not in _PLAIN) or at + 8 + length > len(variable):
            raise ValueError("It is damaged or incomplete.")
        at += 8 if kind == _MATRIX else 8 + length + -length % 8


def _hdf5(path: Path) -> dict[str, Any]:
    """Files saved with -v7.3."""
    import h5py
    from pymatreader import read_mat

    def in_order(value: Any, node: Any) -> Any:
        """pymatreader shuffles a struct's fields, whose order is that of the options."""
        if not isinstance(value, dict) or not isinstance(node, h5py.Group):
            return value
        names = [b"".join(letters).decode() for letters in node.attrs.get("MATLAB_fields", ())]
        return {key: in_order(value[key], node[key]) for key in (*names, *node) if key in value}

    with h5py.File(path) as file:
        sizes: list[int] = []
        file.visititems(lambda name, node: sizes.append(getattr(node, "nbytes", 0)))
        limits.require_size(path, sum(sizes), limits.MAX_OBJECT_BYTES)
        return in_order(read_mat(path, ignore_fields=["#subsystem#"]), file)
