"""How large a file and a study may be. Every limit is far above those of real studies."""

from gazedrift.errors import LimitError

MAX_BYTES = 1_000_000_000  # of one file, after decompression


def require_size(source: object, size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(
            f"{source} holds over {MAX_BYTES // 10**6:,} MB when unpacked, which is the limit for "
            "one file. Split it, for example into one file per person, or save fewer columns."
        )
