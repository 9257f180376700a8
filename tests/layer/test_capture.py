"""`--capture`, and `scan` and `verify` on what it saves."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from clport.device.jobs import LocalMemory, Sampler
from clport.layer import capture
from clport.layer.compile_server import CompileServer
from clport.verify import launch_file
from clport.verify.launches import Buffer, Null, Same, Scalar
from layer.running import CLPORT_RUN, call, environment_under, kernel
from support.command import clport


def test_real_launches_are_verified_with_no_flags(host, outside, intel, tmp_path, monkeypatch):
    intel()
    folder, header = tmp_path / "saved", tmp_path / "headers/pair.h"
    header.parent.mkdir()
    header.write_text("typedef struct { uint first, second; } Pair;")
    assert host("every_argument", environment=environment_under(["--capture", folder], outside)).stderr == ""
    header.unlink()

    padded, plain = sorted(folder.glob("*.cl"))
    assert plain.with_suffix(".options").read_text() == "-I headers -DTWICE(x)=(2*x) -cl-std=CL2.0"
    assert "clport" in (folder / "ports" / plain.name).read_text()
    first, gated, _ = launches = launch_file.load(launch_file.path_for(plain)).launches
    assert [(*each.global_size, *each.local_size) for each in launches] == [(32, 16), (48, 16), (16, 16)]
    _, given, *middle, image, sampler = first.arguments.values()
    assert np.load(folder / given.data.path).view("u4").tolist() == [each**2 for each in range(256)]
    pair, wide = np.array([1, 2], "u4").tobytes(), np.uint64(3).tobytes()
    assert middle == [Same(1), Null(), LocalMemory(64), Scalar(pair), Scalar(wide)]
    assert (image.size, image.channel, sampler) == ((4, 2), "unsigned_int32", Sampler("clamp_to_edge"))
    assert (gated.name, gated.arguments["in"]) == ("seeded", Buffer(256))
    assert len(list((folder / "data").iterdir())) == 3

    monkeypatch.setenv("OCL_ICD_VENDORS", outside["OCL_ICD_VENDORS"])
    scanned = clport("scan", folder)
    assert scanned.status == 0
    assert "ports/" not in scanned.stdout.decode()
    done = clport("verify", folder, "--format", "json")
    results = [(Path(each["file"]).name, each["level"] >= 2) for each in json.loads(done.stdout)["results"]]
    assert (done.status, results) == (0, [(padded.name, True), *[(plain.name, True)] * 3])


def test_a_folder_that_will_not_do_stops_the_run(outside, tmp_path):
    (tmp_path / "clport.toml").write_text("target = 'local'")
    done = call([*CLPORT_RUN, "--capture", tmp_path, "--", "echo", "ran"], outside)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot capture to" in done.stderr
    assert (tmp_path / "clport.toml").read_text() == "target = 'local'"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "saved"


@pytest.fixture
def ask(session, folder):
    """Returns a function that sends each request to a new compile server."""
    session = session._replace(capture=str(folder))
    capture.Capture(session).prepare()
    return lambda *fields: CompileServer(session).answer(
        [each.encode() if isinstance(each, str) else each for each in fields]
    )


def test_every_program_is_saved_where_it_belongs(ask, folder, tmp_path):
    def build(source, options="", step="build"):
        return ask(step, str(tmp_path), options, source)[5]

    def texts(pattern):
        return sorted(each.read_text() for each in folder.glob(pattern))

    for value in "12":
        Path("value.h").write_text(f"#define VALUE {value}")
        build('#include "value.h"\nkernel void k(global int* p) { *p = VALUE; }')
    assert [each.split("\n")[0] for each in texts("*.cl")] == ["#define VALUE 1", "#define VALUE 2"]

    for each in folder.glob("program-*"):
        each.unlink()
    build('#include "value.h"\nkernel void k(global int* p) { *p = VALUE; }')  # from the cache
    build(refused := kernel("intel_sub_group_media_block_read_ui(0)"))
    build("not OpenCL C", "-cmc")
    parts = ["uint f() { return get_sub_group_id(); }", kernel("f()", "uint f();")]
    ask("link", "/", "", *(build(each, step="compile") for each in parts))
    assert texts("others/*.cl") == sorted([*parts, "not OpenCL C"])
    first, second, joined = texts("*.cl")
    assert (first, second.split("\n")[0]) == (refused, "#define VALUE 2")
    assert all(each in joined for each in parts)
    assert len(texts("ports/*.cl")) == 1


def test_compile_servers_share_a_launch_file_within_its_bound(ask, folder):
    recipe = ask("build", "/", "", "kernel void k(global float4* p) {}")[5]

    def launch(size):
        return ask("capture", recipe, "k", "", size, "", "", size, "", "buffer 16", bytes(16))

    assert ask("parameters", recipe, "k")[0] == b"b"
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(launch, (str(each // 2 + 1) for each in range(24)))) == [[b""]] * 24
    (path,) = folder.glob("*.launch.toml")
    sizes = [each.global_size for each in launch_file.load(path).launches]
    assert len(sizes) == len(set(sizes)) == capture.MOST_LAUNCHES


def test_a_port_for_other_settings_gets_its_own_launches(ask, folder, session, tmp_path):
    request = [b"build", bytes(tmp_path), b"", b"kernel void k(global uint* p) { *p = get_sub_group_id(); }"]
    for size in (8, 32, 8):
        CompileServer(
            session._replace(capture=str(folder), sub_group_size=size, fingerprint=str(size))
        ).answer(request)
    ports = [(folder / launch_file.load(each).port).read_text() for each in folder.glob("*.launch.toml")]
    assert sorted("CLPORT_SUB_GROUPS(8)" in each for each in ports) == [False, True]


def test_what_cannot_be_saved_is_a_warning(ask, folder):
    source = kernel("get_sub_group_id()")
    recipe = ask("build", "/", "", source)[5]
    assert b"[CP122]" in ask("capture", recipe, "k", "", "8", "", "", "8", "", "shared", "")[-1]
    folder.rename(folder.with_name("gone"))
    verdict, *_, notices = ask("build", "/", "", source)
    assert verdict == b"ported"
    assert b"[CP122]" in notices
