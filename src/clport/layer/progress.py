"""Shows on a terminal that a command is waiting for ports and builds.

clport becomes the command, so a process of its own draws the line, and takes it away however the command
ends. The layer tells it of each build through a named pipe: `c/progress.c` is that end.
"""

import os
import select
import shutil
import signal
import tempfile
import termios
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clport.layer.status_line import StatusLine

VARIABLE = "CLPORT_LAYER_PROGRESS"
_STDOUT, _STDERR = 1, 2
_TICK_S = 0.2
_PATIENCE_S = 1.0
"""How long a command may wait, in all, before it gets a line."""
_LINGER_S = 0.5
"""How long the line stays after a build, so that it does not flicker between two."""


def start() -> str | None:
    """Starts the display for this process and its children. Returns its pipe, or None if there is none."""
    if not os.isatty(_STDERR) or os.environ.get("TERM", "dumb") == "dumb":
        return None
    command = os.getpid()
    try:
        path = os.path.join(tempfile.mkdtemp(prefix="clport-"), "progress")
        os.mkfifo(path, 0o600)
        pipe = os.open(path, os.O_RDWR)
        if not (child := os.fork()):
            try:
                if not os.fork():  # so that the command has no child to wait for
                    _serve(pipe, path, command)
            finally:
                os._exit(0)
    except OSError:
        return None
    with suppress(ChildProcessError):  # SIGCHLD may be ignored
        os.waitpid(child, 0)
    os.close(pipe)
    return path


@contextmanager
def preparing(path: str | None) -> Iterator[None]:
    """Shows the block as the time that clport takes before the command starts."""
    _tell(path, "prepare")
    try:
        yield
    finally:
        _tell(path, "ready")


def _tell(path: str | None, event: str) -> None:
    if path:
        with suppress(OSError), open(path, "r+b", buffering=0) as pipe:
            pipe.write(f"{event} {os.getpid()}\n".encode())


class Work:
    """What a command's processes are waiting for."""

    def __init__(self) -> None:
        self.waiting = Counter[int]()
        """For each process, how many of its threads wait."""
        self._begun = 0
        self._waited = self._idle = 0.0

    def hear(self, event: str, process: int) -> None:
        self.waiting[process] += 1 if event in ("prepare", "begin") else -1
        self.waiting = +self.waiting
        self._begun += event == "begin"
        if event == "ready":
            self._waited = 0

    def elapse(self, seconds: float) -> None:
        self._waited += seconds * bool(self.waiting)
        self._idle = 0 if self.waiting else self._idle + seconds

    @property
    def text(self) -> str | None:
        if self._waited < _PATIENCE_S or self._idle > _LINGER_S:
            return None
        doing = f"porting and building program {self._begun}" if self._begun else "preparing the device"
        return f"clport: {doing} ({self._waited:.0f} s); a first start is the slowest"


def _serve(pipe: int, path: str, command: int) -> None:
    line, is_piped = StatusLine(_STDERR), not os.isatty(_STDOUT)
    try:
        os.setpgid(0, 0)  # it must outlive an interrupt
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.chdir("/")
        pipe = os.dup2(pipe, _STDERR + 1)
        os.closerange(0, _STDERR)  # the command's pipes must be able to end
        os.closerange(pipe + 1, os.sysconf("SC_OPEN_MAX"))
        for work in _watched(pipe, command):
            if not (text := work.text):
                line.hide()
            elif work.waiting:
                is_welcome = _is_in_foreground(list(work.waiting)) and _scrolls(is_piped)
                line.show(text) if is_welcome else line.hide()
    finally:
        shutil.rmtree(os.path.dirname(path), ignore_errors=True)
        line.hide()


def _watched(pipe: int, command: int) -> Iterator[Work]:
    """Yields the work after each event and each tick, until the command ends."""
    work, before, unread = Work(), time.monotonic(), b""
    while _is_alive(command):
        if select.select([pipe], [], [], _TICK_S)[0]:
            unread += os.read(pipe, 1 << 16)
        now = time.monotonic()
        work.elapse(now - before)
        before = now
        *events, unread = unread.split(b"\n")
        for event, process in map(bytes.split, events):
            work.hear(event.decode(), int(process))
        for each in [each for each in work.waiting if not _is_alive(each)]:
            del work.waiting[each]
        yield work


def _is_alive(process: int) -> bool:
    """Returns whether a process runs. One that has ended, and has not been waited for, does not."""
    try:
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")[2][:1] not in b"ZX"
    except OSError:
        return False


def _is_in_foreground(processes: list[int]) -> bool:
    try:
        foreground = os.tcgetpgrp(_STDERR)
    except OSError:
        return True  # it is not their controlling terminal, so it has no jobs of theirs
    with suppress(ProcessLookupError):
        return foreground in map(os.getpgid, processes)
    return False


def _scrolls(is_piped: bool) -> bool:
    """Returns whether the terminal takes lines, and is not held by a full-screen program or a pager."""
    _, output, _, local, *_ = termios.tcgetattr(_STDERR)
    return bool(
        output & termios.OPOST and output & termios.ONLCR and (local & termios.ICANON or not is_piped)
    )
