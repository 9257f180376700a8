"""A port's duties reach the user, and `clport.host` and `clport verify` carry them out."""

import json
import subprocess
import sys
from importlib.resources import files

import jsonschema
import pytest

from clport.device.process import child_environment
from support.command import clport

SOURCE = """
__kernel void k(__read_only image2d_t w, __global float* out, int row, float scale) {
    __local float t[8];
    t[get_local_id(0)] = read_imagef(w, (int2)(get_global_id(0), row)).y * scale;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = t[get_local_size(0) - 1 - get_local_id(0)];
}
"""
FLAGS = ["--non-uniform", "--image", "w=64x2", "--specialize", "k.row=1", "--specialize", "scale=0.1"]
HOST = """
import sys
import numpy as np, pyopencl as cl
import clport, clport.host
from clport.device.selection import choose_device

source, target = sys.argv[1:]
known = {"row": 1, "scale": 0.1}
port = clport.rewrite(source, target=target, non_uniform=True, images={"w": "64x2"}, specialize=known)
context = cl.Context([choose_device()])
queue = cl.CommandQueue(context)
program = cl.Program(context, port.text).build(list(port.build_options))
kernel, pixels, found = cl.Kernel(program, "k"), np.arange(512, dtype="f4") * 10, np.zeros(12, "f4")
w, out = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in (pixels, found))
row, scale = np.int32(1), np.float32(0.1)
for wrong in [(w, out, np.int32(0), scale), (w, out, row, np.float64(0.1)), (out, out, row, scale), (w, out)]:
    try:
        clport.host.launch(port.text, queue, kernel, (11,), (8,), *wrong)
    except ValueError as error:
        print(str(error).split("`")[1])
clport.host.launch(port, queue, kernel, (11,), (8,), w, out, row, scale).wait()
cl.enqueue_copy(queue, found, out)
print(port.duties[-1].kind, *(round(each) for each in found))
"""
LAUNCH = """version = 1
[[launch]]
kernel = "k"
global = [61]
local = [8]
args = [{ image = "2d", size = [64, 2] }, { count = 61 }, 1, 0.1]
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)
    return tmp_path / "k.cl"


@pytest.mark.parametrize(("target", "kind"), [("auto", "buffer"), ("mali-g52", "image")])
def test_the_helper_does_every_duty(target, kind, oclgrind, intel):
    runtime = (intel() if kind == "image" else oclgrind).runtime
    command = [sys.executable, "-c", HOST, SOURCE, target]
    printed = subprocess.check_output(command, env=child_environment(runtime), text=True).split()
    columns = [*range(7, -1, -1), 10, 9, 8]
    assert printed == ["row", "scale", "w", "row", kind, *(str(257 + 4 * x) for x in columns), "0"]


def test_verify_does_them_too(source, intel, oclgrind):
    launch = LAUNCH.partition("\n")[2]
    others = launch.replace("1, 0.1", "0, 0.1") + launch.replace("[64, 2]", "[32, 4]")
    source.with_suffix(".launch.toml").write_text(LAUNCH + others)
    results = json.loads(clport("verify", source, *FLAGS, "--format", "json").stdout)["results"]
    codes = [[each["code"] for each in one["diagnostics"] if each["severity"] != "note"] for one in results]
    assert ([each["level"] for each in results], codes) == ([3, 0, 0], [[], ["CP403"], ["CP403"]])


def test_a_one_way_port_takes_the_launch_of_its_original(source, pocl):
    source.with_suffix(".launch.toml").write_text(LAUNCH)
    source.write_bytes(clport("rewrite", source, *FLAGS).stdout)
    assert "one-way" in source.read_text()
    assert clport("verify", source, "--level", 1).status == 0


def test_rewrite_prints_them(source):
    done = clport("rewrite", source, *FLAGS, "--specialize", "absent=1")
    assert done.status == 0
    for duty in (
        "round the global size up",
        "pass as `w` its buffer",
        "pass 1 as `row`",
        "pass 0.1 as `scale`",
    ):
        assert f"must {duty}" in done.stderr
        assert f"// The host of k must {duty}".encode() in done.stdout
    assert "warning: `absent` names no kernel's parameter [CP314]" in done.stderr


def test_settings_name_parameters_across_a_tree(source, tmp_path):
    (tmp_path / "other.cl").write_text("__kernel void other(int n) {}\n")
    (tmp_path / "clport.toml").write_text(
        'images = { w = "64x2" }\nspecialize = { k.row = 5, k.scale = 2, absent = 1 }\n'
        '[[overrides]]\nfiles = ["k.cl"]\nnon-uniform = true\nspecialize = { scale = 3 }\n'
    )
    done = clport("rewrite", tmp_path, "--in-place", "--specialize", "row=1", "-j1")
    assert (done.status, done.stderr.count("[CP314]")) == (0, 1)
    assert "1 ported, 1 unchanged" in done.stderr
    assert "must pass 1 as `row`" in source.read_text()
    assert "must pass 3.0 as `scale`" in source.read_text()
    assert "CP106" not in clport("rewrite", tmp_path, "--check", "-j1").stderr


def test_scan_reports_them(source):
    def scanned(form):
        return clport("scan", source, "--target", "mali-g52", *FLAGS[1:], "--format", form, "-j1").stdout

    manifest = json.loads(scanned("json"))
    schema = files("clport.scan.formats").joinpath("manifest.schema.json").read_text()
    jsonschema.validate(manifest, json.loads(schema))
    verdict = manifest["files"][0]["kernels"][0]["verdicts"]["mali-g52"]
    assert verdict["status"] == "portable"
    assert [(each["kind"], each["facts"]) for each in verdict["duties"]][1:] == [
        ("value", {"argument": "scale", "position": "3", "type": "float", "value": "0.1"}),
        ("image", {"argument": "w", "position": "0", "size": "64x2", "format": "rgba-float"}),
    ]
    for form in ("text", "github", "sarif", "html"):
        assert b"must pass 1 as" in scanned(form)
        assert b"an image that it makes" in scanned(form)
