"""The command is run as if by a shell, and nothing is left behind."""

import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from layer.running import CLPORT_RUN, call, compile_servers, succeed, wait_until
from support.environment import unavailable


def test_streams_and_exit_status(outside):
    script = "cat; echo err >&2; grep SigIgn /proc/$$/status; exit 42"
    done = call([*CLPORT_RUN, "--", "sh", "-c", script], outside, input="in\n")
    alone = call(["sh", "-c", script], outside, input="in\n")
    assert (done.returncode, done.stdout, done.stderr) == (42, alone.stdout, "err\n")


def test_the_command_takes_over_the_process_and_its_signals(outside):
    command = [*CLPORT_RUN, "sh", "-c", "echo $$; exec cat"]
    with subprocess.Popen(command, env=outside, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert int(process.stdout.readline()) == process.pid
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_closed_streams(host_path, outside):
    command = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *CLPORT_RUN, "--", host_path, "no_local_size"]
    assert call(command, outside).returncode == 0


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--", "no-such-command"], 127, "cannot run no-such-command"),
        (["--", __file__], 126, "Permission denied"),
        (["--"], 2, "give the command"),
        (["--sub-group-size", "3", "--", "true"], 2, "power of two"),
    ],
)
def test_wrong_usage(outside, words, status, message):
    done = call([*CLPORT_RUN, *words], outside)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_no_compiler(outside, tmp_path):
    bare = {**outside, "PATH": str(tmp_path), "CC": "", "CLPORT_CACHE_DIR": str(tmp_path)}
    done = call([*CLPORT_RUN, "--", "/bin/true"], bare)
    assert done.returncode == 2
    assert "install a C compiler" in done.stderr


def sockets_of(pid):
    links = (os.readlink(each) for each in Path(f"/proc/{pid}/fd").iterdir())
    return {each[len("socket:[") : -1] for each in links if each.startswith("socket:")}


def test_a_killed_compile_server_is_replaced_and_none_outlives_a_killed_run(host_path, inside):
    wait_until(lambda: not compile_servers(inside))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "start_new_session": True}
    with subprocess.Popen([host_path, "on_demand"], env=inside, **pipes) as process:
        assert process.stdout.readline() == b"built\n"
        (first,) = compile_servers(inside)

        rows = (line.split() for line in Path("/proc/net/unix").read_text(errors="replace").splitlines())
        unnamed_pairs = {row[6] for row in rows if len(row) == 7 and int(row[3], 16) == 0}
        assert set() < sockets_of(first) | sockets_of(process.pid) <= unnamed_pairs

        os.kill(first, signal.SIGKILL)
        process.stdin.write(b"\n")
        assert process.stdout.readline() == b"built\n"
        (second,) = compile_servers(inside)
        assert second != first
        assert os.getpgid(second) != process.pid  # so an interrupt from the terminal passes it by
        process.kill()
    wait_until(lambda: not compile_servers(inside))


def test_nothing_is_built_without_a_compile_server(host, inside, tmp_path):
    (tmp_path / "a.cl").write_text("kernel void k(global uint* out) {}")
    done = host("build", "a.cl", "", "a.cl", "", environment={**inside, "CLPORT_LAYER_SERVER": "exit"})
    assert done.stdout.count("status -11") == done.stdout.count("[CP007]") == 2
    assert done.stderr.count("[CP007]") == 1


@pytest.fixture(scope="module")
def cuda_folder(tmp_path_factory):
    """Returns a folder with CUDA's loader, which ignores layers, under both its names."""
    try:
        files = metadata.files("nvidia-cuda-opencl-cu12")
    except metadata.PackageNotFoundError:
        unavailable("nvidia-cuda-opencl-cu12 is not installed")
    folder = tmp_path_factory.mktemp("cuda")
    for name in ("libOpenCL.so", "libOpenCL.so.1"):
        (folder / name).symlink_to(next(each.locate() for each in files if each.name == "libOpenCL.so.1"))
    return folder


def test_a_loader_that_ignores_layers(cuda_folder, host_path, build_host, outside):
    with_rpath = build_host(f"-Wl,--disable-new-dtags,-rpath,{cuda_folder}")
    opener = """if True:
        import ctypes as c
        cl, platform, device = c.CDLL("libOpenCL.so"), c.c_void_p(), c.c_void_p()
        text = c.create_string_buffer(9999)
        cl.clGetPlatformIDs(1, c.byref(platform), None)
        cl.clGetDeviceIDs(platform, c.c_uint64(2), 1, c.byref(device), None)
        cl.clGetDeviceInfo(device, 0x1030, c.c_size_t(len(text)), text, None)
        print(text.value)"""
    environment = {**outside, "LD_LIBRARY_PATH": str(cuda_folder)}
    assert str(cuda_folder) in succeed(["ldd", host_path], environment).stdout
    assert str(cuda_folder) in succeed(["ldd", with_rpath], outside).stdout
    script = '"$1" describe && "$2" describe && "$2" no_local_size && "$3" -S -c "$4"'
    words = ["sh", "-c", script, "sh", host_path, with_rpath, sys.executable, opener]
    found = succeed([*CLPORT_RUN, "--", *words], environment).stdout.splitlines()
    assert sum("cl_intel_subgroups" in line for line in found if not line.startswith("versioned")) == 3


def test_pyopencl_with_the_loader_of_its_wheel(inside):
    script = "import pyopencl as cl; print(cl.create_some_context(False).devices[0].extensions)"
    assert "cl_intel_subgroups" in succeed([sys.executable, "-c", script], inside).stdout
