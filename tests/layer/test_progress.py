"""`clport run` on a terminal: its line shows while a build lasts, and leaves the program's output whole."""

import contextlib
import os
import signal
import sys

import pytest

from layer.running import CLPORT_RUN, kernel, succeed
from support.terminal import ROWS, Terminal

# Its compile server starts only once the test has opened the gate, so the build lasts until then.
# Meanwhile another thread prints what is typed.
APP = """
import os, shlex, sys, threading

source, gate, lines = sys.argv[1:]
server = os.environ["CLPORT_LAYER_SERVER"]
os.environ["CLPORT_LAYER_SERVER"] = f"(: <{shlex.quote(gate)}; {server}) &"
import pyopencl

def chatter():
    while text := os.read(0, 999).strip():
        os.write(1, text.replace(b"|", b"\\n"))

threading.Thread(target=chatter, daemon=True).start()
context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
os.write(1, b"line\\n" * int(lines) + b"building... ")
pyopencl._cl._Program(context, source).build(b"")
os.write(1, b"done\\n")
"""
SHOWN = "clport: porting and building program 1"
EARLIER = ["line"] * 2 * ROWS


@pytest.fixture
def gate(tmp_path):
    os.mkfifo(tmp_path / "gate")
    with contextlib.ExitStack() as opened:
        yield lambda: opened.callback(os.close, os.open(tmp_path / "gate", os.O_WRONLY))


@pytest.fixture
def building(outside, tmp_path, gate):
    """Returns a terminal on which the application is in the middle of a build, and of a line."""
    (tmp_path / "tmp").mkdir()
    app = [sys.executable, "-c", APP, kernel("sub_group_reduce_add(1u)"), tmp_path / "gate", len(EARLIER)]
    terminal = Terminal([*CLPORT_RUN, "--", *app], {**outside, "TMPDIR": str(tmp_path / "tmp")})
    terminal.wait_for(SHOWN)
    yield terminal
    terminal.process.kill()


def test_the_line_stays_apart_from_what_the_program_writes(building, gate, tmp_path):
    building.type("a|" * ROWS + "halfway \n")
    building.wait_for("halfway")
    assert building.screen.display[-1].startswith(SHOWN)
    gate()
    assert building.finish() == 0
    assert building.lines == [*EARLIER, "building... a", *["a"] * (ROWS - 1), "halfwaydone"]
    assert building.screen.margins is None
    assert not list((tmp_path / "tmp").glob("clport-*/progress"))


def test_a_killed_program_leaves_the_terminal_as_it_was(building, gate):
    building.process.kill()
    gate()
    assert building.finish() == -signal.SIGKILL
    assert (building.lines, building.screen.margins) == ([*EARLIER, "building..."], None)


def test_there_is_none_with_quiet_or_without_a_terminal(outside):
    show = ["--", "sh", "-c", "echo ${CLPORT_LAYER_PROGRESS-none}"]
    inherited = {**outside, "CLPORT_LAYER_PROGRESS": "of an outer run"}
    terminal = Terminal([*CLPORT_RUN, "-q", *show], inherited)
    assert (terminal.finish(), terminal.written) == (0, b"none\r\n")
    done = succeed([*CLPORT_RUN, *show], {**outside, "TERM": "xterm"})
    assert (done.stdout, done.stderr) == ("none\n", "")
