import shutil
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest

from clport.device import DeviceError, Launch, build, run, runtimes
from support.environment import unavailable

KERNEL = "kernel void k(global int* o) { o[0] = 1; }"


@pytest.fixture(autouse=True)
def nothing_selected(monkeypatch):
    for name in runtimes._SELECTORS:
        monkeypatch.delenv(name, raising=False)


def test_import_loads_no_driver():
    code = "import sys, clport.device; print({'numpy', 'pyopencl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.fixture
def no_wheels(monkeypatch):
    def not_installed(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(metadata, "files", not_installed)


@pytest.mark.usefixtures("no_wheels")
@pytest.mark.parametrize("find", [runtimes.pocl, runtimes.oclgrind, runtimes.intel])
def test_missing_runtime_says_what_to_install(find, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    with pytest.raises(DeviceError, match="pip install"):
        find()


@pytest.mark.usefixtures("no_wheels")
def test_the_systems_oclgrind_stands_in_for_the_wheel(monkeypatch, tmp_path):
    if not shutil.which("oclgrind"):
        unavailable("the system has no Oclgrind")
    racing = "kernel void k(global int* o) { o[0] = get_global_id(0); }"
    result = run(racing, [], [Launch("k", (4,), (4,), [np.zeros(1, np.int32)])], runtimes.oclgrind())
    assert "data race" in result.findings[0]

    by_command = runtimes.oclgrind()
    (tmp_path / "oclgrind.icd").write_text(dict(by_command.environment)["OCL_ICD_VENDORS"] + "\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    assert runtimes.oclgrind() == by_command


def test_intel_refuses_an_unknown_width():
    with pytest.raises(DeviceError, match="width 12"):
        runtimes.intel(12)


def test_default_without_a_system_driver_is_the_embedded_pocl(pocl, monkeypatch, tmp_path):
    monkeypatch.setattr(runtimes, "_SYSTEM_VENDORS", tmp_path)
    assert runtimes.default() == pocl.runtime


@pytest.mark.usefixtures("pocl", "oclgrind")
def test_default_passes_over_the_simulator(monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))  # pyopencl adds the runtimes from pip to a folder
    result = build(KERNEL)
    assert result.ok
    assert "Oclgrind" not in result.device


def test_default_honours_the_selected_library(oclgrind, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", dict(oclgrind.runtime.environment)["OCL_ICD_VENDORS"])
    assert "Oclgrind" in build(KERNEL).device


@pytest.mark.usefixtures("oclgrind")
def test_default_honours_the_selected_context(monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.setenv("PYOPENCL_CTX", "oclgrind")
    assert "Oclgrind" in build(KERNEL).device


@pytest.mark.parametrize("variable", ["OCL_ICD_VENDORS", "PYOPENCL_CTX"])
def test_selection_of_nothing_is_named(variable, monkeypatch, tmp_path):
    monkeypatch.setenv(variable, str(tmp_path / "libmissing.so"))
    with pytest.raises(DeviceError, match=variable):
        build(KERNEL)


def test_named_runtime_ignores_the_selection(pocl, monkeypatch):
    monkeypatch.setenv("PYOPENCL_CTX", "another platform")
    assert build(KERNEL, (), pocl.runtime).ok
