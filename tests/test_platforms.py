"""Porting needs no compiled package, and nothing that Android or Windows lacks."""

import os
import shlex
import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from clport.base import resources
from support.cases import case
from support.command import clport
from support.environment import ROOT

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

BARE = """if True:
    import _multiprocessing, os, signal, sys
    for name in "numpy pyopencl markupsafe._speedups _ctypes fcntl grp pwd resource termios".split():
        sys.modules[name] = None
    del _multiprocessing.SemLock
    del os.chown, os.fork, os.listxattr, os.sched_getaffinity, signal.pthread_sigmask
    from clport.cli import main
    sys.exit(main())"""
"""The command, on a Python that lacks all that either system does."""
SOURCE = case("straight/queries").source


def bare(folder, *arguments):
    command = [sys.executable, "-c", BARE, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def hook(name):
    lines = (ROOT / ".pre-commit-hooks.yaml").read_text().splitlines()
    return next(shlex.split(each)[2:] for each in lines if each.startswith(f"  entry: clport {name}"))


def test_a_tree_is_scanned_ported_checked_and_restored(tmp_path):
    names = [f"k{number}.cl" for number in range(4)]  # enough for two workers
    for name in names:
        (tmp_path / name).write_text(SOURCE)
    scanned = bare(tmp_path, "scan", ".", "--format", "html", "--jobs", "2")
    assert scanned.returncode == 0, scanned.stderr
    assert "k3.cl" in scanned.stdout
    assert bare(tmp_path, *hook("check"), *names).returncode == 1

    ported = bare(tmp_path, *hook("rewrite"), "--jobs", "2", "--shim-header", "shims.h", *names)
    assert ported.returncode == 0, ported.stderr
    assert all("shims.h" in (tmp_path / name).read_text() for name in names)
    assert bare(tmp_path, *hook("check"), *names).returncode == 0

    assert bare(tmp_path, "restore", ".", "--in-place").returncode == 0
    assert [(tmp_path / name).read_text() for name in names] == [SOURCE] * 4


def test_the_port_is_the_same(tmp_path, monkeypatch):
    (tmp_path / "k.cl").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    arguments = "rewrite", "k.cl", "--target", "mali-g52"
    assert bare(tmp_path, *arguments).stdout == clport(*arguments).stdout.decode() != ""


@pytest.mark.parametrize(
    "command", ["verify k.cl", "devices", "rewrite k.cl --verify", "scan . --target device", "run -- true"]
)
def test_a_command_that_needs_a_device_says_what_to_install(command, tmp_path, monkeypatch):
    (tmp_path / "k.cl").write_text("kernel void k(global int* p) { *p = 1; }")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    outcome = clport(*command.split())
    assert (outcome.status, outcome.stdout) == (2, b"")
    (line,) = outcome.stderr.splitlines()
    assert 'pip install "clport[device]"' in line


def test_so_does_one_that_imports_numpy(tmp_path):
    done = bare(tmp_path, "verify", ".")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, 'pip install "clport[device]"' in line) == (2, True)


@pytest.mark.parametrize(
    ("system", "machine", "release", "expected"),
    [
        ("linux", "x86_64", "6.1.0-18-amd64", "numpy pyopencl pocl-binary-distribution"),
        ("linux", "aarch64", "6.6.31+rpt-rpi-v8", "numpy pyopencl"),
        ("darwin", "arm64", "23.4.0", "numpy pyopencl"),
        ("win32", "AMD64", "11", "numpy pyopencl"),
        ("linux", "armv7l", "5.4.0", ""),
        ("linux", "armv8l", "6.6.31+rpt-rpi-v8", ""),
        ("linux", "riscv64", "6.1.15", ""),
        ("win32", "ARM64", "11", ""),
        ("android", "aarch64", "14", ""),
        ("linux", "aarch64", "5.10.198-android12-9-g1234", ""),
    ],
)
def test_compiled_packages_are_installed_only_where_they_have_wheels(system, machine, release, expected):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    markers = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    installed = {e.name for e in map(Requirement, declared) if not e.marker or e.marker.evaluate(markers)}
    assert installed & {"numpy", "pyopencl", "pocl-binary-distribution"} == set(expected.split())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_the_cache_may_be_below_androids_own_folders(tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    (home := data / "home").mkdir(0o700)
    os.chown(data, 1000, 1000)
    data.chmod(0o771)
    assert resources.private_folder(home / "cache") is None
    monkeypatch.setattr(sys, "getandroidapilevel", lambda: 24, raising=False)
    assert resources.private_folder(home / "cache") == home / "cache"
    data.chmod(0o773)
    assert resources.private_folder(home / "cache") is None
