"""Unpacks Debian's Python and Oclgrind for aarch64, and QEMU, into .cache/arm64.

It needs neither root nor binfmt: each emulated program is started by a script.
"""

import shlex
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from support.environment import ROOT
from support.registries import DownloadError, download_from_suite

FOLDER = ROOT / ".cache" / "arm64"
SUITE, PYTHON = "bookworm", "3.11"
_MARKERS = {"sys_platform": "linux", "platform_machine": "aarch64", "python_version": PYTHON, "extra": ""}
_TEST_TOOLS = ("pytest", "jsonschema", "pypi-simple", "syrupy", "hypothesis")


def emulator():
    """The words that start an aarch64 program, on the processor of a common board."""
    if not FOLDER.is_dir():
        _unpack()
    folder = FOLDER.resolve()
    return [f"{folder}/qemu/usr/bin/qemu-aarch64-static", "-cpu", "cortex-a72", "-L", f"{folder}/root"]


def oclgrind():
    return FOLDER.resolve() / "root/usr/lib/oclgrind/liboclgrind-rt-icd.so"


def interpreter():
    """A script that starts the emulated Python. That is its `sys.executable`, so it can start itself."""
    command, folder = shlex.join(emulator()), FOLDER.resolve()
    home, script = shlex.quote(str(folder / "root/usr")), folder / "python"
    line = f'exec {command} -E PYTHONHOME={home} -0 "$0" {home}/bin/python{PYTHON} "$@"'
    script.write_text(f"#!/bin/sh\n{line}\n")
    script.chmod(0o755)
    return script


def _unpack():
    FOLDER.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER.parent) as partial:
        whole = Path(partial, "whole")
        whole.mkdir()
        for name, packages, architecture in (
            ("qemu", "qemu-user-static", None),
            ("root", f"python{PYTHON} oclgrind ocl-icd-libopencl1", "arm64"),
        ):
            for archive in download_from_suite(packages, SUITE, Path(partial, name), architecture):
                subprocess.run(["dpkg-deb", "--extract", archive, whole / name], check=True)
        _install_wheels(whole / f"root/usr/local/lib/python{PYTHON}/dist-packages")
        whole.rename(FOLDER)


def _install_wheels(folder):
    """Installs what a plain install brings on aarch64 Linux, and the tests' tools."""
    declared = map(Requirement, metadata.requires("clport"))
    needed = [f"{e.name}{e.specifier}" for e in declared if not e.marker or e.marker.evaluate(_MARKERS)]
    platforms = [f"--platform={each}_aarch64" for each in ("manylinux_2_28", "manylinux2014")]
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", *platforms]
    command += [f"--python-version={PYTHON}", f"--target={folder}", *needed, *_TEST_TOOLS]
    if subprocess.run(command).returncode:
        raise DownloadError("pip could not install the wheels for aarch64")


if __name__ == "__main__":
    try:
        print(interpreter())
    except DownloadError as error:
        sys.exit(str(error))
