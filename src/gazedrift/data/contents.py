"""A file's contents: within the limit of size, unpacked, and decoded if they are text."""

import bz2
import gzip
import io
import lzma
import math
import os
import zlib
from pathlib import Path
from typing import Any

import charset_normalizer

from gazedrift.data import limits
from gazedrift.errors import InputError, LimitError

# How each kind of compressed file begins. R writes all three.
_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def open_text(path: str | os.PathLike[str]) -> str:
    """The text of a file, which may be compressed. Every line ends with \\n alone."""
    path = Path(path).expanduser()
    return decoded(open_bytes(path), path)


def open_bytes(path: Path) -> bytes:
    objects = path.suffix.lower() in (".rds", ".rdata", ".rda", ".mat")
    most = limits.MAX_OBJECT_BYTES if objects else limits.MAX_BYTES
    try:
        return _unpacked(path, most)
    except MemoryError as error:
        raise LimitError(f"{path} is too large for the free memory. {limits.SPLIT}") from error


def _unpacked(path: Path, most: int) -> bytes:
    try:
        limits.require_size(path, path.stat().st_size, most)
        with path.open("rb") as file:
            raw = file.read() if path.is_file() else file.read(most + 1)  # a pipe
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror or error}.") from error
    limits.require_size(path, len(raw), most)
    unpack = next((opener for mark, opener in _PACKED.items() if raw.startswith(mark)), None)
    if unpack is None:
        return raw
    try:
        with unpack(io.BytesIO(raw)) as file:
            limits.require_size(path, file.seek(most + 1), most)  # seeking keeps nothing
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} is compressed, and damaged or incomplete: {error}.") from error


def as_utf8(raw: bytes, path: Path) -> bytes:
    """Like `decoded`, with no copy of a large file that is plain ASCII already."""
    if raw.isascii() and b"\0" not in raw:
        return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw
    return decoded(raw, path).encode()


def decoded(raw: bytes, path: Path, any_bytes: bool = False) -> str:
    """With `any_bytes`, as for a log of free messages, what fits nothing else is Latin-1."""
    encodings = [*_ENCODINGS, "latin_1"] if any_bytes else _ENCODINGS
    found = charset_normalizer.from_bytes(
        raw, cp_isolation=encodings, threshold=math.inf if any_bytes else 1, enable_fallback=False
    )
    if not found:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    # Not the best score: a few symbols of UTF-8 score worse than their garbled Windows reading.
    text = str(min(found, key=lambda match: encodings.index(match.encoding)))
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
