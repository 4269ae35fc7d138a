"""The variables of a MAT file, as dicts, lists and arrays, once its size is known to be safe."""

import io
import math
import struct
import zlib
from pathlib import Path
from typing import Any

from gazedrift.data import limits

_MATRIX, _COMPRESSED = 14, 15
_CELL, _STRUCT, _OBJECT, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 5, 16, 17  # classes of arrays
_STEP = 2**14  # bytes, which unpack to at most 17 MB
_COMPLEX = 0x800
_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # the types of numbers and characters


def variables(raw: bytes, path: Path) -> dict[str, Any]:
    limits.require_size(path, len(raw), limits.MAX_OBJECT_BYTES)
    if raw[126:128] not in (b"IM", b"MI"):
        raise ValueError("It does not begin as one does. Save it with -v7.")
    found = _hdf5(path) if raw[124:126] == b"\0\2" else _version_5(raw, path)
    return {name: value for name, value in found.items() if not name.startswith(("__", "#"))}


def _version_5(raw: bytes, path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    order = "<" if raw[126:128] == b"IM" else ">"
    at, size, parts = 128, 0, [raw[:128]]
    while at < len(raw):
        kind, length = struct.unpack_from(f"{order}II", raw, at)
        part = raw[at : at + 8 + length]
        if kind == _COMPRESSED:
            unpacker, unpacked = zlib.decompressobj(), 0
            for start in range(8, len(part), _STEP):  # measured first, with nothing kept
                unpacked += len(unpacker.decompress(part[start : start + _STEP]))
                limits.require_size(path, size + unpacked, limits.MAX_OBJECT_BYTES)
            part = zlib.decompressobj().decompress(part[8:])
        at, size = at + 8 + length, size + len(part)
        _require_sound(_elements(memoryview(part), order), order)
        parts.append(part)
    return loadmat(io.BytesIO(b"".join(parts)), simplify_cells=True)  # type: ignore[arg-type]


def _elements(data: memoryview, order: str) -> list[tuple[int, memoryview]]:
    """The type and the bytes of each element."""
    at, found = 0, []
    while at < len(data):
        kind, length = struct.unpack_from(f"{order}II", data, at)
        start, at = at + 8, at + 8 + length + -length % 8
        if kind >> 16:  # a small element, which lies within its tag
            kind, length, start, at = kind & 0xFFFF, kind >> 16, start - 4, start
        _require(start + length <= min(at, len(data)) and (kind == _MATRIX or kind in _PLAIN))
        found.append((kind, data[start : start + length]))
    return found


def _require_sound(arrays: list[tuple[int, memoryview]], order: str) -> None:
    """Each array must have the parts that it announces. Otherwise scipy ends the process."""
    for kind, data in arrays:
        _require(kind == _MATRIX)
        if not (parts := _elements(data, order)):
            continue
        flags = struct.unpack(f"{order}II", parts[0][1])[0]
        array = flags & 0xFF
        if array == _OPAQUE:
            plain, inner = 4, 1
        else:
            shape = struct.unpack(f"{order}{len(parts[1][1]) // 4}I", parts[1][1])
            count = 1 if array == _SPARSE else math.prod(shape)
            _require(len(shape) > 1 and count <= limits.MAX_OBJECT_BYTES)
            if array in (_STRUCT, _OBJECT):
                plain = 5 + (array == _OBJECT)
                name_length = struct.unpack(f"{order}I", parts[plain - 2][1])[0]
                inner = count * (len(parts[plain - 1][1]) // max(name_length, 1))
            elif array in (_CELL, _FUNCTION):
                plain, inner = 3, count if array == _CELL else 1
            else:
                plain, inner = 4 + 2 * (array == _SPARSE) + bool(flags & _COMPLEX), 0
        _require(len(parts) == plain + inner and all(part[0] in _PLAIN for part in parts[:plain]))
        _require_sound(parts[plain:], order)


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("It is damaged or incomplete.")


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
