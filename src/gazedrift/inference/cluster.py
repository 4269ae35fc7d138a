"""Pieces of work on a Dask cluster."""

import pickle
import uuid
from collections.abc import Callable, Generator, Sequence
from typing import Any

from gazedrift.errors import InputError
from gazedrift.inference.workers import Piece, Result, as_piece
from gazedrift.kernels.threads import set_threads


def connect(address: str) -> Any:
    """A client of the scheduler at this address."""
    distributed = _distributed()
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}: {error}. "
            "Give the address that `dask scheduler` prints, such as tcp://node1:8786."
        ) from error


def on_cluster(
    client: Any, work: Callable[[Piece], Result], pieces: Sequence[Piece]
) -> Generator[tuple[int, Result], None, None]:
    """Each piece's number and result, as it ends. Closing the generator cancels the rest."""
    distributed = _distributed()
    if not isinstance(client, distributed.Client):
        raise InputError(f"client must be a dask.distributed.Client, not {client!r:.80}.")
    import cloudpickle

    name = uuid.uuid4().hex
    shared = client.submit(pickle.loads, cloudpickle.dumps(work), key=f"gazedrift-shared-{name}")
    numbers = {
        client.submit(_on_worker, shared, piece, key=f"gazedrift-{name}-{at}"): at
        for at, piece in enumerate(pieces)
    }
    try:
        for future in distributed.as_completed(numbers, loop=client.loop):
            yield numbers[future], future.result()
    finally:
        client.cancel([shared, *numbers])


def _on_worker(work: Callable[[Piece], Result], piece: Piece) -> Result:
    set_threads(1)
    return as_piece(work, piece)


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            'Work on a cluster needs Dask. Install it with: pip install "gazedrift[cluster]"'
        ) from None
    return distributed
