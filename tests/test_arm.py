"""The command and the exported runner work on aarch64, under QEMU."""

import os
import shutil
import subprocess

import pytest

from support import arm
from support.cases import case
from support.command import clport
from support.environment import ROOT, unavailable
from support.registries import DownloadError

pytestmark = pytest.mark.slow
CASE = case("straight/gemm_tile").path
SUITES = [
    f"tests/{each}.py"
    for each in ("cli/test_rewrite", "cli/test_scan", "cli/test_explain", "project/test_hooks")
]
SELECTION = "not damaged_sources"  # a fuzzer, which takes minutes under emulation


@pytest.fixture(scope="module")
def emulated():
    """`emulated(*arguments)` runs the Python for aarch64, with Debian's Oclgrind as its only device."""
    try:
        interpreter = arm.interpreter()
    except DownloadError as error:
        unavailable(error)
    settings = {
        "CI": "",  # the embedded PoCL has no wheel there, so its tests are skipped
        "PYTHONPATH": str(ROOT / "src"),
        "OCL_ICD_VENDORS": str(arm.oclgrind()),
        "PATH": f"{arm.oclgrind().parents[2] / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }

    def run(*arguments, program=(interpreter,)):
        command, environment = [*program, *arguments], {**os.environ, **settings}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    assert run("-c", "import platform; print(platform.machine())").stdout == "aarch64\n"
    return run


def test_the_commands_tests_pass(emulated, tmp_path):
    flags = "-q", "-rs", "-p", "no:cacheprovider", f"--basetemp={tmp_path}", "-k", SELECTION
    done = emulated("-m", "pytest", *flags, *SUITES)
    print(done.stdout)
    assert done.returncode == 0, done.stderr


def test_a_port_is_the_same_as_here(emulated):
    arguments = "rewrite", CASE, "--target", "mali-g610"
    assert emulated("-m", "clport", *arguments).stdout == clport(*arguments).stdout.decode() != ""


def test_verify_reaches_level_3_with_the_systems_oclgrind(emulated):
    done = emulated("-m", "clport", "verify", CASE, "--target", "local", "--level", "3", "--timeout", "600")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_exported_runner_passes_a_port_and_fails_a_broken_one(emulated, tmp_path):
    compiler = shutil.which("aarch64-linux-gnu-gcc") or unavailable("there is no compiler for aarch64")
    assert clport("verify", CASE, "--target", "local", "--recorded", "--export", tmp_path).status == 0
    subprocess.run([compiler, "-O2", "runner.c", "-o", "runner", "-ldl"], cwd=tmp_path, check=True)
    arguments = tmp_path / "runner", tmp_path, "--level", "2", "--timeout", "600"
    done = emulated(*arguments, program=arm.emulator())
    assert done.returncode == 0, done.stdout + done.stderr

    (port,) = tmp_path.glob("ports/*/*.cl")
    port.write_text(port.read_text().replace("out + (row + i)", "out + (row + 3 - i)"))
    done = emulated(*arguments, program=arm.emulator())
    assert (done.returncode, "differs from the original's" in done.stdout) == (1, True)
