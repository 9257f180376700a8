"""Keeps child processes from outliving clport."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

STOP_SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGHUP", "SIGINT", "SIGTERM"))
_PR_SET_PDEATHSIG = 1


@contextmanager
def stop_signals_blocked() -> Iterator[None]:
    """Holds the stop signals back until the block ends. Threads and processes that it starts inherit that."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def die_with_parent(parent: int) -> None:
    """Makes this process end when its parent does, even by SIGKILL.

    Linux kills it, so that it ends even inside a driver that holds the interpreter's lock. To Linux the
    parent is the thread that started this process, so that thread must outlive it.
    """
    if sys.platform == "linux" and find_spec("_ctypes"):
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)
    elif os.name == "posix":
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
