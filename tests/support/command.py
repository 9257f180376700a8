"""The `clport` command, as a user runs it."""

import io
import sys
from typing import NamedTuple
from unittest import mock

from clport.cli import main


class Outcome(NamedTuple):
    status: int
    stdout: bytes
    stderr: str


def clport(*arguments, stdin=b""):
    """In this process, since starting Python takes longer than most ports."""
    streams = {
        "stdin": io.TextIOWrapper(io.BytesIO(stdin)),
        "stdout": io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True),
        "stderr": io.StringIO(),
    }
    with mock.patch.multiple(sys, **streams), mock.patch("gc.set_threshold"):
        try:
            status = main([str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, streams["stdout"].buffer.getvalue(), streams["stderr"].getvalue())
