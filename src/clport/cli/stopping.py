"""Turns the signals that ask a process to stop into an exception, so that `finally` blocks clean up."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from clport.base.processes import STOP_SIGNALS


class Stopped(KeyboardInterrupt):
    """A signal has asked the process to stop."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@contextmanager
def unwinding() -> Iterator[None]:
    """Raises `Stopped` in the block for each stop signal that is not already ignored, as under `nohup`."""
    is_main = threading.current_thread() is threading.main_thread()
    defaults = signal.SIG_DFL, signal.default_int_handler
    before = {each: old for each in STOP_SIGNALS if is_main and (old := signal.getsignal(each)) in defaults}
    try:
        for each in before:
            signal.signal(each, _stop)
        yield
    finally:
        for each, old in before.items():
            signal.signal(each, old)


def _stop(number: int, frame: object) -> None:
    if hasattr(signal, "pthread_sigmask") and number in signal.pthread_sigmask(signal.SIG_BLOCK, ()):
        # Another thread took it. It waits until the main thread unblocks it.
        signal.pthread_kill(threading.get_ident(), number)
        return
    error = sys.exc_info()[1]
    while error and not isinstance(error, Stopped):
        error = error.__context__
    if not error:  # `timeout` sends two, and the second must not cut the clean-up short
        raise Stopped(number)
