"""Keeps other threads, other processes and signals out of a change to a folder."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_STOPPING = [x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP")]
CHANGING = threading.RLock()  # held while any thread changes a folder


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """For a short change, which a signal to stop waits for."""
    with CHANGING, locked(folder, wait=True), _signals_deferred():
        yield


@contextmanager
def locked(folder: Path, wait: bool) -> Iterator[bool | None]:
    """Whether the lock was had, or None where folders have no locks. It ends with the process."""
    with ExitStack() as stack:
        had = None
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                    stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # for forked children
                    had = True
                except BlockingIOError:
                    had = False
        yield had


@contextmanager
def _signals_deferred() -> Iterator[None]:
    arrived: list[int] = []
    handlers = {}
    try:
        if threading.current_thread() is threading.main_thread():  # the only one that may
            for number in _STOPPING:
                if (handler := signal.getsignal(number)) is not None:
                    handlers[number] = handler
                    signal.signal(number, lambda caught, _: arrived.append(caught))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in arrived:
            signal.raise_signal(caught)
