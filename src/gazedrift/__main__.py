"""The gazedrift program: settings for the whole process, which a library must leave alone."""

import _thread
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType

_SIGNALLED = 128  # a shell's status is this plus the signal's number
_stopped_by: int = signal.SIGINT


def run() -> None:
    # Our matrices are small, and BLAS's idle threads spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # the libraries' many objects are slow to scan, and never garbage
    sys.setswitchinterval(5e-4)  # a kernel that ends must not wait long for a thread that draws
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    for number in signal.Signals:  # as a cluster sends when time is up, and a terminal that closes
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _interrupt)
    try:
        from gazedrift.cli import main

        status = main()
        gc.freeze()
        sys.exit(status)
    except KeyboardInterrupt:
        _stop()


def _stop() -> None:
    """Without waiting for other threads, one of which may be compiling."""
    try:
        staging = sys.modules.get("gazedrift.output.staging")
        if staging and hasattr(staging, "abandon_all"):  # otherwise nothing was being written
            staging.abandon_all()
        print("Stopped. Any file that was written is complete.", file=sys.stderr, flush=True)
        sys.stdout.flush()
    finally:
        os._exit(_SIGNALLED + _stopped_by)


def _interrupt(number: int, frame: FrameType | None) -> None:
    global _stopped_by
    _stopped_by = number
    _after(1.0, _stop)  # in case a library's callback swallows the error
    # Some extension modules crash on an error while they load.
    if not any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
        raise KeyboardInterrupt
    _after(0.05, lambda: _thread.interrupt_main(signal.Signals(number)))


def _after(seconds: float, action: Callable[[], object]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


if __name__ == "__main__":
    run()
