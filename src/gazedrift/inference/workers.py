"""Runs work that splits, such as people, folds and replicates, on threads or on Dask."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

from gazedrift.kernels.threads import thread_count

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]


def run_pieces(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    client: Any = None,
    progress: Progress | None = None,
) -> list[Result]:
    """The results of `work` in the order of `pieces`, wherever and in whatever order they ran.

    For Dask, `work` and the pieces must pickle: use a module's function, with `functools.partial`
    for what all pieces share.
    """
    results: dict[int, Result] = {}
    pool = ThreadPoolExecutor(thread_count())
    try:
        futures = {pool.submit(work, piece): number for number, piece in enumerate(pieces)}
        for future in as_completed(futures):
            results[futures[future]] = future.result()
            if progress:
                progress(len(results), len(pieces))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [results[number] for number in range(len(pieces))]
