"""Runs a command on a pseudo-terminal, and shows what a person would see there."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

import pyte

ROWS, COLUMNS = 12, 120


class Terminal:
    """A command whose standard streams are a terminal."""

    def __init__(self, command, environment=None):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        modes = termios.tcgetattr(theirs)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, modes)
        variables = {**(environment or os.environ), "TERM": "xterm", "COLUMNS": str(COLUMNS)}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen([str(each) for each in command], env=variables, **streams)
        os.close(theirs)
        self.screen = pyte.HistoryScreen(COLUMNS, ROWS, history=1000)
        self._stream = pyte.ByteStream(self.screen)
        self.written = b""

    @property
    def lines(self):
        """The lines that have scrolled away and those on the screen, less the blank ones at the end."""
        gone = ["".join(line[column].data for column in range(COLUMNS)) for line in self.screen.history.top]
        return "\n".join(each.rstrip() for each in [*gone, *self.screen.display]).rstrip().splitlines()

    def type(self, text):
        os.write(self._ours, text.encode())

    def wait_for(self, text):
        while not any(text in line for line in self.screen.display):
            assert self._read(), f"{text!r} never showed in {self.lines}"

    def finish(self):
        """Reads until no process has the terminal open, and returns the command's status."""
        while self._read():
            pass
        os.close(self._ours)
        return self.process.wait()

    def _read(self):
        data = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal with EIO
            data = os.read(self._ours, 1 << 16)
        self.written += data
        self._stream.feed(data)
        return data
