"""Results reach standard output whole, or the command fails."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from project.samples import kernel
from support.command import clport

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and Linux's pipes")

COMMANDS = {
    "rewrite": ["rewrite", "k.cl"],
    "diff": ["rewrite", ".", "--diff"],
    "scan": ["scan", "k.cl", "--target", "khr"],
    "verify": ["verify", "empty.cl", "--level", "1"],
    "devices": ["devices"],
    "json": ["devices", "--format", "json"],
    "doctor": ["doctor"],
    "explain": ["explain"],
    "help": ["rewrite", "--help"],
    "version": ["--version"],
}


@pytest.fixture(autouse=True)
def _beside_a_kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(kernel() + "// padding\n" * 10_000)  # more than a pipe holds
    Path("empty.cl").write_text("kernel void k() {}\n")


def start(arguments, unbuffered="1", script="", **settings):
    code = f"import sys, clport.cli\n{script}\nsys.exit(clport.cli.main())"
    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **settings)


def assert_fails(process, cause):
    stderr = process.communicate()[1]
    assert (process.returncode, stderr.splitlines()[-1:]) == (2, [f"clport: error: cannot write {cause}"])


@pytest.mark.parametrize("command", COMMANDS)
def test_a_short_write_fails(command):
    limit = 1 << 26  # the cache and the drivers write files too
    with open("out", "ab") as out:
        out.truncate(limit - 1)
        process = start(
            COMMANDS[command],
            stdout=out,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
    assert_fails(process, "the output: File too large")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", ["rewrite", "explain", "help"])
def test_a_full_device_fails(command, unbuffered):
    with open("/dev/full", "wb") as full:
        assert_fails(start(COMMANDS[command], unbuffered, stdout=full), "the output: No space left on device")


@pytest.mark.parametrize("command", ["rewrite", "explain", "version"])
def test_a_closed_output_fails(command):
    assert_fails(start(COMMANDS[command], preexec_fn=lambda: os.close(1)), "the output: Bad file descriptor")


def test_a_closed_output_that_is_not_needed_does_no_harm():
    process = start(["rewrite", "k.cl", "-o", "port.cl"], preexec_fn=lambda: os.close(1))
    assert (process.communicate()[1], process.returncode) == ("", 0)


def test_messages_stay_out_of_the_results_when_standard_error_is_closed():
    Path("k.cl").write_text(kernel(size=None))
    process = start(["rewrite", "k.cl"], stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2))
    assert process.communicate()[0].encode() == clport("rewrite", "k.cl").stdout


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_non_blocking_pipe_is_waited_for(unbuffered):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    tell = "import os, select; old = select.select; select.select = lambda *a: os.write(2, b'.') and old(*a)"
    process = start(COMMANDS["rewrite"], unbuffered, tell, stdout=writer)
    os.close(writer)
    process.stderr.read(1)  # nothing is read until it has found the pipe full, or has given up
    with open(reader, "rb") as pipe:
        assert pipe.read() == clport("rewrite", "k.cl").stdout
    process.communicate()
    assert process.returncode == 0


def test_a_reader_that_leaves_fails_without_a_message():
    process = start(COMMANDS["rewrite"], stdout=subprocess.PIPE)
    process.stdout.read(1)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 1)


def test_a_named_pipe_or_device_that_takes_a_part_fails():
    os.mkfifo("pipe")
    process = start(["rewrite", "k.cl", "-o", "pipe"])
    open("pipe", "rb").close()
    assert_fails(process, "pipe: Broken pipe")
    assert_fails(start(["rewrite", "k.cl", "-o", "/dev/full"]), "/dev/full: No space left on device")


def test_standard_output_by_name_is_appended_to():
    Path("log").write_bytes(b"kept\n")
    with open("log", "ab") as log:
        start(["rewrite", "k.cl", "-o", "/dev/stdout"], stdout=log).communicate()
    assert Path("log").read_bytes() == b"kept\n" + clport("rewrite", "k.cl").stdout
