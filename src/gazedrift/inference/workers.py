"""Runs work that splits, such as people, folds and replicates, on threads or on Dask."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from typing import Any, TypeVar

from gazedrift.kernels.threads import thread_count

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]

_here = threading.local()


def run_pieces(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    client: Any = None,
    progress: Progress | None = None,
    keep: Callable[[Piece, Result], None] | None = None,
) -> list[Result]:
    """The results of `work` in the order of `pieces`, wherever and in whatever order they ran.

    For Dask, `work` and the pieces must pickle: use a module's function, with `functools.partial`
    for what all pieces share. `keep` is called in this thread as each piece ends.
    """
    finished: Generator[tuple[int, Result], None, None]
    nested = getattr(_here, "within_piece", False)  # the outer pieces have the cores already
    if client is not None and not nested:
        from gazedrift.inference.cluster import on_cluster

        finished = on_cluster(client, work, pieces)
    elif nested or len(pieces) < 2 or thread_count() == 1:
        finished = ((number, work(piece)) for number, piece in enumerate(pieces))
    else:
        finished = _on_threads(work, pieces)
    results: dict[int, Result] = {}
    with closing(finished):  # so that an error or Ctrl-C cancels what has not begun
        for number, result in finished:
            results[number] = result
            if keep:
                keep(pieces[number], result)
            if progress:
                progress(len(results), len(pieces))
    return [results[number] for number in range(len(pieces))]


def as_piece(work: Callable[[Piece], Result], piece: Piece) -> Result:
    """Do one piece, within which `run_pieces` starts no threads or tasks of its own."""
    _here.within_piece = True
    try:
        return work(piece)
    finally:
        _here.within_piece = False


def _on_threads(
    work: Callable[[Piece], Result], pieces: Sequence[Piece]
) -> Generator[tuple[int, Result], None, None]:
    pool = ThreadPoolExecutor(thread_count())
    try:
        numbers = {pool.submit(as_piece, work, piece): at for at, piece in enumerate(pieces)}
        for future in as_completed(numbers):
            yield numbers[future], future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
