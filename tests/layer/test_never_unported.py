"""A command gets the layer and its own device, or clport says that it does not."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from clport.device import DeviceError
from clport.layer import library
from layer.running import CLPORT_RUN, call, environment_under, kernel, numbers, succeed
from support.drivers import compile_c, fake_driver

DESCRIBE = """if True:
    import sys
    from clport.doctor.loading import as_application
    for name in sys.argv[1:]:
        (device,) = as_application(name).devices
        print(device.name, "cl_intel_subgroups" in device.extensions)"""
AS_VENDORS = ("-Wl,-soname,libOpenCL.so.1", "-Wl,-Bsymbolic")


def describe(*names):
    """A command that prints the device that each library shows. No name stands for a linked program."""
    return ["--", sys.executable, "-c", DESCRIBE, *names]


def is_presented(host_path, environment):
    return "cl_intel_subgroups" in succeed([host_path, "describe"], environment).stdout


@pytest.fixture
def own_cache(inside, outside, tmp_path):
    """The environment outside, with a copy of the cache that a test may damage."""
    shutil.copytree(outside["CLPORT_CACHE_DIR"], tmp_path / "cache", symlinks=True)
    return {**outside, "CLPORT_CACHE_DIR": str(tmp_path / "cache")}


@pytest.fixture
def board(outside, tmp_path):
    """The environment of a machine with no `.icd` file, whose `libOpenCL.so` is in `lib`."""
    (tmp_path / "vendors").mkdir()
    paths = {"OPENCL_VENDOR_PATH": str(tmp_path / "vendors"), "LD_LIBRARY_PATH": str(tmp_path / "lib")}
    return {**{name: value for name, value in outside.items() if name != "OCL_ICD_VENDORS"}, **paths}


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[:8192] + bytes(len(data) - 8192)],
    ids=["empty", "truncated", "zeroed"],
)
def test_damaged_libraries_are_built_again(host_path, own_cache, tmp_path, damage):
    for each in tmp_path.glob("cache/layer/*.so"):
        each.write_bytes(damage(each.read_bytes()))
    assert is_presented(host_path, environment_under([], own_cache))


def test_the_loaders_folder_holds_nothing_else(own_cache, monkeypatch):
    monkeypatch.setenv("CLPORT_CACHE_DIR", own_cache["CLPORT_CACHE_DIR"])
    link = library.loader_folder() / "libOpenCL.so.1"
    loader = link.resolve()
    link.unlink()
    link.touch()
    assert (library.loader_folder() / link.name).resolve() == loader
    link.with_name("libc.so.6").touch()
    assert not (library.loader_folder() / "libc.so.6").exists()
    link.parent.chmod(0o777)
    assert library.loader_folder().stat().st_mode & 0o077 == 0


def test_the_layer_is_not_loaded_from_a_folder_that_others_can_swap(compiler, tmp_path, monkeypatch):
    for name in ("cache", "temporary"):
        (tmp_path / name).mkdir()
    (tmp_path / "cache").chmod(0o777)
    monkeypatch.setenv("CLPORT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    fallback = tmp_path / f"temporary/clport-{os.geteuid()}"
    assert library.layer().parent == fallback / "layer"
    fallback.chmod(0o777)
    with pytest.raises(DeviceError, match="no private folder"):
        library.layer()


def test_a_cache_with_a_space_in_its_path_is_still_preloaded(own_cache, tmp_path):
    spaced = {**own_cache, "CLPORT_CACHE_DIR": str((tmp_path / "cache").rename(tmp_path / "my cache"))}
    done = succeed([*CLPORT_RUN, *describe("")], spaced)
    assert (done.stdout.split()[-1], done.stderr) == ("True", "")


@pytest.mark.parametrize("name", ["libOpenCL.so", "libOpenCL.so.1"])
def test_a_boards_own_library_is_forwarded_to(board, tmp_path, name):
    fake_driver(tmp_path / "lib" / name, *AS_VENDORS)
    done = succeed([*CLPORT_RUN, *describe("", "libOpenCL.so", "libOpenCL.so.1")], board)
    assert (done.stdout, done.stderr) == ("Fake-G52 True\n" * 3, "")


@pytest.mark.parametrize("flags", [["--device", "fake"], ["--device", "gpu"]])
def test_a_boards_device_can_be_named_and_preloaded(board, tmp_path, flags):
    driver = fake_driver(tmp_path / "elsewhere/libOpenCL.so.1", *AS_VENDORS)
    done = succeed([*CLPORT_RUN, *flags, *describe("")], {**board, "LD_PRELOAD": str(driver)})
    assert done.stdout == "Fake-G52 True\n"


def test_a_library_on_the_commands_run_path_is_forwarded_to(board, tmp_path):
    driver = fake_driver(tmp_path / "app/libOpenCL.so.1", *AS_VENDORS)
    source = "int clGetPlatformIDs(int, void*, void*); int main(void) { return !clGetPlatformIDs(0, 0, 0); }"
    program = compile_c(source, tmp_path / "app/run", driver, f"-Wl,-rpath,{driver.parent}")
    assert call([program], board).returncode == 1
    done = call([*CLPORT_RUN, "--", program], {**board, "OCL_ICD_DEBUG": "7"})
    assert (done.returncode, f"Loading ICD '{driver}'" in done.stderr) == (0, True)


def test_kernels_run_ported_through_a_boards_library(board, outside, host, tmp_path):
    """The stand-in has no code of its own, and gives the entry points of the PoCL that it is linked with."""
    pocl = Path(outside["OCL_ICD_VENDORS"])
    flags = ["-shared", "-Wl,--no-as-needed", pocl, f"-Wl,-rpath,{pocl.parent}", *AS_VENDORS]
    driver = compile_c("", tmp_path / "lib/libOpenCL.so.1", *flags)
    environment = environment_under([], board)
    assert environment["OCL_ICD_VENDORS"] == str(driver)
    (tmp_path / "a.cl").write_text(kernel("sub_group_reduce_add(11)"))
    assert numbers(host("build", "a.cl", "", environment=environment), "words") == [[88] * 16]


def test_a_library_that_no_loader_can_use_stops_the_run(board, tmp_path):
    driver = fake_driver(tmp_path / "lib/libOpenCL.so.1", "-DNO_ICD", *AS_VENDORS)
    for flags in [], ["--target", "mali-g52"]:
        done = call([*CLPORT_RUN, *flags, "--", "echo", "ran"], board)
        assert (done.returncode, done.stdout) == (2, "")
        assert f"{driver} drives Fake-G52" in done.stderr
        assert "clport rewrite" in done.stderr
    assert succeed([*CLPORT_RUN, "--device", "portable", "--", "echo", "ran"], board).stdout == "ran\n"


def test_a_preloaded_loader_gives_way(host_path, outside, tmp_path):
    other = fake_driver(tmp_path / "libOpenCL.so.1", *AS_VENDORS)
    assert is_presented(host_path, environment_under([], {**outside, "LD_PRELOAD": str(other)}))


def test_a_preloaded_driver_that_takes_the_calls_stops_the_run(outside, tmp_path):
    driver = fake_driver(tmp_path / "libmali.so")
    done = call([*CLPORT_RUN, "--", "echo", "ran"], {**outside, "LD_PRELOAD": str(driver)})
    assert (done.returncode, done.stdout) == (2, "")
    assert "nothing would be ported" in done.stderr


def test_a_process_that_gets_past_the_layer_is_named(host, inside):
    assert host("describe").stderr == ""
    stripped = {name: value for name, value in inside.items() if name != "OPENCL_LAYERS"}
    said = host("describe", environment=stripped).stderr
    assert "clport: error: host loaded" in said
    opener = "import ctypes, os; ctypes.CDLL(os.environ['OCL_ICD_VENDORS'])"
    assert "without clport's layer" in succeed([sys.executable, "-c", opener], inside).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_command_that_changes_user_is_refused(outside, tmp_path):
    os.chown(command := Path(shutil.copy("/bin/true", tmp_path)), 54321, -1)
    command.chmod(0o4755)
    done = call([*CLPORT_RUN, "--", command], outside)
    assert (done.returncode, "is setuid" in done.stderr) == (2, True)
