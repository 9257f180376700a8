"""Editors, other runs and signals that come while clport works on a tree."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from filelock import FileLock

from clport import api
from clport.base import files
from clport.project import roots
from support.command import clport

from .samples import DIVERGENT, HELPER, kernel, results, snapshot, sums, write

CALL = "p[g] = sum(p[g]);"
TREE = {
    "a.cl": kernel(CALL, include="h.h"),
    "b.cl": kernel(CALL, include="h.h"),
    "c.cl": kernel(),
    "h.h": HELPER,
}


def meanwhile(monkeypatch, module, name, action):
    """Runs `action` once, when clport first comes back from a function."""
    function = getattr(module, name)

    def interrupted(*arguments, **keywords):
        monkeypatch.setattr(module, name, function)
        result = function(*arguments, **keywords)
        action()
        return result

    monkeypatch.setattr(module, name, interrupted)


def append(name):
    with open(name, "a") as stream:
        stream.write("// Saved meanwhile.\n")


@pytest.mark.parametrize("moment", [(roots, "_run"), (files, "_write")], ids=["porting", "writing"])
@pytest.mark.parametrize(("name", "left"), [("a.cl", {"a.cl"}), ("h.h", {"a.cl", "b.cl"})])
def test_a_file_that_changed_is_left_alone_and_named(name, left, moment, monkeypatch, intel):
    write(TREE)
    meanwhile(monkeypatch, *moment, lambda: append(name))
    status, _, stderr = clport("rewrite", ".", "--in-place", "--target", "local", "-j1")
    assert (status, f"{name}: error: this file changed" in stderr) == (2, True)
    assert Path(name).read_text() == TREE[name] + "// Saved meanwhile.\n"
    for each in ("a.cl", "b.cl", "c.cl"):
        assert (b"Ported by" in snapshot()[each]) == (each not in left)
    assert results(intel(), "a.cl") == sums()


def test_a_file_that_was_deleted_stays_so(monkeypatch):
    write(TREE)
    meanwhile(monkeypatch, roots, "_run", lambda: os.remove("c.cl"))
    assert (clport("rewrite", ".", "--in-place", "-j1").status, "c.cl" in snapshot()) == (2, False)


def test_a_source_that_is_its_own_output_is_left_alone_too(monkeypatch):
    write({"k.cl": kernel()})
    meanwhile(monkeypatch, api, "port_source", lambda: append("k.cl"))
    assert clport("rewrite", "k.cl", "-o", "k.cl").status == 2
    assert Path("k.cl").read_text() == kernel() + "// Saved meanwhile.\n"


def test_restore_leaves_a_changed_port_what_it_needs(monkeypatch, oclgrind):
    write(TREE)
    clport("rewrite", ".", "--in-place", "--target", "local", "--shim-header", "shims.h", "-j1")
    meanwhile(monkeypatch, files, "_write", lambda: append("a.cl"))
    assert clport("restore", ".", "--in-place").status == 2
    assert Path("a.cl").read_text().endswith("// Saved meanwhile.\n")
    assert (Path("b.cl").read_text(), results(oclgrind, "a.cl")) == (TREE["b.cl"], sums())


@pytest.mark.parametrize("mode", [["--in-place"], ["-o", "out/"]])
def test_two_runs_keep_each_other_s_shims(mode, monkeypatch, oclgrind):
    write({"k/a.cl": kernel(), "k/b.cl": kernel("p[g] = sub_group_reduce_max(p[g]);")})
    flags = [*mode, "--target", "local", "--shim-header", "shims.h"]
    meanwhile(monkeypatch, files, "_write", lambda: clport("rewrite", "k/b.cl", *flags))
    assert clport("rewrite", "k/a.cl", *flags).status == 0
    assert clport("rewrite", "k", *flags, "--check").status == 0
    folder = "k" if mode == ["--in-place"] else "out"
    assert results(oclgrind, f"{folder}/a.cl") == sums()
    assert results(oclgrind, f"{folder}/b.cl") == [n + 8 - n % 8 for n in range(32)]
    assert snapshot(folder).keys() == {"a.cl", "b.cl", "shims.h"}


def test_a_shared_file_is_compared_only_once_its_lock_is_held(monkeypatch):
    outcome, is_waiting = [], threading.Event()

    def run():
        try:
            files.write_together(
                [files.Change(Path("s.h"), b"b", expected=files.Expected(None), is_shared=True)]
            )
        except files.ChangedError as error:
            outcome.extend(error.paths)

    with FileLock(".clport.lock"):
        monkeypatch.setattr("time.sleep", lambda _: is_waiting.set())
        (second := threading.Thread(target=run)).start()
        assert is_waiting.wait(60)
        write({"s.h": "a"})
    second.join()
    assert (outcome, snapshot()) == ([Path("s.h")], {"s.h": b"a"})


def killed_at(call, count, number, *arguments):
    """Runs the command in a process that gets a signal at that call of a function of `os`."""
    script = f"""
import itertools, os, sys
from clport.cli import main
function, calls = os.{call}, itertools.count(1)
def fatal(*arguments, **keywords):
    if next(calls) == {count}:
        os.kill(os.getpid(), {int(number)})
    return function(*arguments, **keywords)
os.{call} = fatal
sys.exit(main())
"""
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True).returncode


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("command", ["rewrite", "restore"])
def test_a_terminated_run_changes_all_files_or_none(command, call):
    write({**TREE, "c.cl": kernel(DIVERGENT)})
    original, flags = snapshot(), ["--target", "khr", "--shim-header", "shims.h", "-j1"]
    clport("rewrite", ".", "--in-place", *flags)
    before, after = original, snapshot()
    if command == "rewrite":
        clport("restore", ".", "--in-place")
    else:
        before, after, flags = after, original, []
    assert killed_at(call, 2, signal.SIGTERM, command, ".", "--in-place", *flags) == -signal.SIGTERM
    assert snapshot() == (before if call == "fsync" else after)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_run_that_is_killed_between_two_files_loses_nothing(count):
    write({**TREE, "c.cl": kernel(DIVERGENT)})
    original, flags = snapshot(), ["--in-place", "--target", "khr", "--shim-header", "shims.h", "-j1"]
    assert killed_at("replace", count, signal.SIGKILL, "rewrite", ".", *flags) == -signal.SIGKILL
    assert clport("restore", ".", "--in-place").status == 0
    assert {name: data for name, data in snapshot().items() if not name.startswith(".")} == original
