import shutil
from importlib import metadata

import pytest

from clport.cli import main
from clport.device import runtimes
from clport.doctor import diagnose, examine, installation
from support.drivers import compile_c, fake_driver

WITH_SUB_GROUPS = '-DEXTENSIONS="cl_khr_fp16 cl_khr_subgroups"'


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A healthy installation: a real loader in `lib`, and one driver listed in `vendors`."""
    loader = next(each for each in metadata.files("pyopencl") if each.name.startswith("libOpenCL"))
    (tmp_path / "lib").mkdir()
    (tmp_path / "vendors").mkdir()
    shutil.copy(loader.locate(), tmp_path / "lib" / "libOpenCL.so.1")
    list_driver(tmp_path, "good", fake_driver(tmp_path / "good.so", WITH_SUB_GROUPS))
    for name in ("LD_PRELOAD", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "PYOPENCL_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "lib"))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "vendors"))
    return tmp_path


def list_driver(machine, name, library):
    (machine / "vendors" / f"{name}.icd").write_bytes(f"{library}\n".encode())


def finding(findings, *words):
    [found] = [each for each in findings if all(str(word) in each.problem for word in words)]
    return found


def test_healthy_installation_shows_who_loads_what(machine, capsys):
    assert main(["doctor"]) == 0
    output = capsys.readouterr().out
    assert (
        f"{machine}/lib/libOpenCL.so.1: a loader, from LD_LIBRARY_PATH\n    loaded by: applications" in output
    )
    assert f"good.icd: {machine}/good.so\n    device: Fake-G52 (2 extensions)" in output
    assert "loaded by: pyopencl" in output
    assert output.endswith("No problem found.\n")


def test_two_libraries_that_disagree_on_an_extension(machine, monkeypatch):
    vendor = fake_driver(machine / "mali" / "libOpenCL.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{machine}/mali:{machine}/lib")
    seen = examine()
    [library] = [each for each in seen.libraries if each.path == str(vendor)]
    assert (library.is_loader, library.users) == (False, ("applications that open libOpenCL.so",))
    loader = machine / "lib" / "libOpenCL.so.1"
    found = finding(diagnose(seen), vendor, f"disagree on Fake-G52: only {loader} lists cl_khr_subgroups")
    assert f"take {machine}/mali out of LD_LIBRARY_PATH" in found.fix


def test_vendors_library_that_no_entry_names_is_hidden_from_pyopencl(machine, monkeypatch):
    vendor = fake_driver(machine / "mali" / "libOpenCL.so.1")
    (machine / "vendors" / "good.icd").unlink()
    monkeypatch.setenv("LD_PRELOAD", str(vendor))
    seen = examine()
    assert (seen.libraries[0].path, seen.libraries[0].place.origin) == (str(vendor), "LD_PRELOAD")
    monkeypatch.delenv("LD_PRELOAD")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(vendor.parent))
    found = finding(diagnose(examine()), "pyopencl does not see Fake-G52")
    assert f"echo {vendor} > {machine}/vendors/" in found.fix


def test_program_gets_the_library_on_its_run_path(machine):
    own = fake_driver(machine / "app" / "libOpenCL.so.1", "-Wl,-soname,libOpenCL.so.1")
    source = "int clGetPlatformIDs(int, void*, void*); int main(void) { return clGetPlatformIDs(0, 0, 0); }"
    program = compile_c(source, machine / "app" / "run", own, f"-Wl,--disable-new-dtags,-rpath,{own.parent}")
    seen = examine(str(program))
    assert [each.path for each in seen.libraries if str(program) in each.users] == [str(own)]
    assert (
        f"LD_PRELOAD={machine}/lib/libOpenCL.so.1" in finding(diagnose(seen), own, f"only {machine}/lib").fix
    )


def test_program_that_does_not_exist(machine, capsys):
    assert main(["doctor", "--program", str(machine / "none")]) == 2
    assert "there is no program" in capsys.readouterr().err


def test_dead_icd_path(machine, capsys):
    list_driver(machine, "dead", machine / "gone" / "libmoved.so")
    moved = fake_driver(machine / "lib" / "libmoved.so")
    assert main(["doctor"]) == 1
    expected = (
        f"dead.icd names {machine}/gone/libmoved.so, which does not exist\n    fix: name {moved} instead\n"
    )
    assert capsys.readouterr().out.endswith(expected)


def test_driver_that_lacks_a_library(machine):
    needed = compile_c(
        "void help(void) {}", machine / "away" / "libhelp.so", "-shared", "-Wl,-soname,libhelp.so"
    )
    list_driver(machine, "needy", fake_driver(machine / "needy.so", "-Wl,--no-as-needed", needed))
    [found] = diagnose(examine())
    assert "needy.so, which needs libhelp.so" in found.problem
    assert "install the package that has libhelp.so" in found.fix


def test_each_other_way_in_which_a_driver_fails(machine):
    image = bytearray((machine / "good.so").read_bytes())
    image[4], image[18:20] = 1, (40, 0)  # ELF's class and machine
    (machine / "foreign.so").write_bytes(image)
    (machine / "text.so").write_text("libgood.so.1")
    (machine / "vendors" / "empty.icd").touch()
    list_driver(machine, "foreign", machine / "foreign.so")
    list_driver(machine, "text", machine / "text.so")
    list_driver(machine, "windows", f"{machine}/good.so\r")
    list_driver(machine, "bare", "libnowhere.so.1")
    for name, flag in (("plain", "-DNO_ICD"), ("idle", "-DNO_DEVICE"), ("crash", "-DFIRST=abort()")):
        list_driver(machine, name, fake_driver(machine / f"{name}.so", flag))
    causes = {
        "empty": "is empty",
        "foreign": "is for 32-bit Arm",
        "text": "is not a readable library",
        "windows": "keeps the blanks",
        "bare": "is not on the search path",
        "plain": "offers no clIcdGetPlatformIDsKHR",
        "idle": "finds no device",
        "crash": "crashed (Aborted)",
    }
    findings = diagnose(examine())
    assert {finding(findings, f"{name}.icd", cause) for name, cause in causes.items()} == set(findings)


def test_installed_driver_that_no_entry_names(machine, monkeypatch):
    (machine / "vendors" / "good.icd").unlink()
    driver = fake_driver(machine / "lib" / "libnvidia-opencl.so.1")
    monkeypatch.delenv("OCL_ICD_VENDORS")
    monkeypatch.setenv("OPENCL_VENDOR_PATH", str(machine / "vendors"))
    monkeypatch.setattr(installation, "_KNOWN_DRIVERS", (driver.name,))
    [found] = diagnose(examine())
    assert found.problem == f"{driver} drives Fake-G52, but no .icd file names it"
    assert f"echo {driver} > {machine}/vendors/nvidia-opencl.icd" in found.fix


def test_real_driver_is_examined_when_pyopencl_is_broken(machine, monkeypatch):
    list_driver(machine, "good", dict(runtimes.pocl().environment)["OCL_ICD_VENDORS"])
    (machine / "pyopencl.py").write_text("raise ImportError('undefined symbol: clSVMFree')")
    monkeypatch.syspath_prepend(machine)
    seen = examine()
    assert "cl_khr_fp64" in seen.drivers[0].load_result.devices[0].extensions
    [found] = diagnose(seen)
    assert "pyopencl fails: undefined symbol: clSVMFree" in found.problem
