"""Installed outside the checkout, with no extras, clport ports a kernel and verifies it."""

import os
import subprocess
import sys
import venv

import pytest

from support.cases import case, digest, run_case
from support.environment import ROOT

pytestmark = pytest.mark.slow


def call(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr


def built_wheel(folder):
    """Built from the sdist, so a file that either leaves out is missed."""
    call(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT)
    (wheel,) = (folder / "dist").glob("*.whl")
    return wheel


def git_url(folder):
    """What is committed, not the working tree."""
    call("git", "clone", "--quiet", "--bare", ROOT, folder / "clport.git")
    return f"git+{(folder / 'clport.git').as_uri()}"


@pytest.mark.parametrize("requirement", [built_wheel, git_url])
def test_installed_command_ports_and_verifies(requirement, tmp_path, pocl):
    programs = tmp_path / "venv" / "bin"
    venv.create(programs.parent, with_pip=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    call(programs / "pip", "install", requirement(tmp_path), cwd=tmp_path, env=environment)

    kernel = case("straight/gemm_tile")
    (tmp_path / "kernel.cl").write_text(kernel.source)
    (tmp_path / "no-drivers").mkdir()
    # A machine with no driver, no compiler, no linker and no cache.
    bare = {"PATH": str(programs), "HOME": str(tmp_path), "OCL_ICD_VENDORS": str(tmp_path / "no-drivers")}
    call(programs / "clport", "rewrite", "kernel.cl", "--verify", "-o", "port.cl", cwd=tmp_path, env=bare)

    assert digest(run_case(pocl, (tmp_path / "port.cl").read_text())) == kernel.expected

    # CMake finds the package beside the command, with no hint.
    on_path = {**environment, "PATH": f"{programs}{os.pathsep}{environment['PATH']}"}
    call("cmake", "-S", ROOT / "examples" / "cmake", "-B", tmp_path / "build", env=on_path)
    call("cmake", "--build", tmp_path / "build", env=on_path)
