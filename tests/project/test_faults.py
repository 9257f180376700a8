"""Odd paths, and failures that are not the kernel's."""

import os
from pathlib import Path

import pytest

from clport.project import parallel
from support.command import clport

from .samples import HELPER, kernel, snapshot, write


@pytest.mark.parametrize("command", [["scan"], ["check"], ["rewrite", "--in-place"], ["rewrite"]])
def test_a_fault_in_clport_has_one_status(command, monkeypatch):
    write({"a.cl": kernel()})
    monkeypatch.delenv("CLPORT_TRACEBACK")
    monkeypatch.setattr("clport.compiler.pipeline.open_program", lambda *_: 1 / 0)
    status, stdout, stderr = clport(*command, "a.cl")
    assert (status, "CP007" in stdout.decode() + stderr) == (2, True)


def _dies_on_three(number):
    return os._exit(1) if number == 3 else number


def test_a_worker_that_dies_fails_only_its_own_file():
    done = parallel.each_of(_dies_on_three, range(6), 2, int, lambda *_: "crashed")
    assert sorted(done) == list(enumerate([0, 1, 2, "crashed", 4, 5]))


@pytest.mark.parametrize("command", ["rewrite", "scan"])
def test_an_output_that_is_a_loop_of_links(command):
    write({"a.cl": kernel()})
    os.symlink("loop", "loop")
    status, _, stderr = clport(command, "a.cl", "-o", "loop")
    assert (status, "cannot write loop" in stderr) == (2, True)


def test_a_folder_in_the_way_changes_nothing():
    write({"src/a.cl": kernel(), "src/b.cl": kernel(), "out/a.cl": "old", "out/b.cl/kept": ""})
    before = snapshot()
    status, _, stderr = clport("rewrite", "src", "-o", "out")
    assert (status, "b.cl: Is a directory" in stderr, snapshot()) == (2, True, before)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept():
    write({"a.cl": kernel()})
    os.chown("a.cl", 123, 456)
    assert clport("rewrite", "a.cl", "--in-place").status == 0
    assert (Path("a.cl").stat().st_uid, Path("a.cl").stat().st_gid) == (123, 456)


@pytest.mark.parametrize("name", ['a"b.h', "a\nb.h", "a\\b.h"])
def test_a_shim_header_that_no_include_can_name(name):
    write({"a.cl": kernel()})
    assert clport("rewrite", ".", "--in-place", "--shim-header", name).status == 2
    assert snapshot() == {"a.cl": kernel().encode()}


def test_a_files_name_cannot_drive_the_terminal():
    write({"a\x1b[2J\n.cl": kernel(size=None)})
    stderr = clport("rewrite", ".", "--check").stderr
    assert ("\x1b" in stderr, stderr.count(r"a\x1b[2J\n.cl")) == (False, 2)


def test_a_patch_of_files_elsewhere_applies(apply, tmp_path, monkeypatch):
    write({"k/a.cl": kernel("p[g] = sum(p[g]);", include="../i/h.clh"), "i/h.clh": HELPER, "work/x": ""})
    monkeypatch.chdir("work")
    patch = clport("rewrite", "../k", "--diff", "--follow-includes").stdout
    monkeypatch.chdir(tmp_path)
    apply(patch)
    assert clport("rewrite", ".", "--check").status == 0


def test_a_patch_for_an_absolute_output_applies(apply, tmp_path):
    write({"a.cl": kernel()})
    apply(clport("rewrite", "a.cl", "-o", tmp_path / "b.cl", "--diff").stdout)
    assert Path("b.cl").read_bytes() == clport("rewrite", "a.cl").stdout


def test_a_header_that_its_includer_cannot_hold_fails_only_that_file():
    header = ("// \ud800\n" + HELPER).encode("utf-16", "surrogatepass")
    write({"h.h": header, "k/a.cl": kernel("p[g] = sum(p[g]);", include="../h.h"), "k/b.cl": kernel()})
    status, _, stderr = clport("rewrite", "k", "--in-place")
    assert (status, "1 ported, 0 unchanged, 1 failed" in stderr) == (2, True)


def test_a_pyproject_whose_tool_is_no_table_has_no_settings():
    write({"pyproject.toml": "tool = 1 # not tool.clport", "a.cl": kernel()})
    assert clport("rewrite", "a.cl", "--in-place").status == 0
