"""The tests that need a driver in their own process. `test_building.py` runs them, with two devices."""

import pickle

import numpy as np
import pyopencl as cl
import pytest

import clport
import clport.host

SOURCE = """#include "scale.h"
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global int* p) {
    p[get_global_id(0)] = SCALE * intel_sub_group_shuffle_xor(p[get_global_id(0)], MASK);
}
"""
PLAIN = "kernel void k(global int* p) { p[get_global_id(0)] *= SCALE; }\n"
LANES = np.arange(16, dtype="i4")
DEVICES = cl.get_platforms()[0].get_devices()


@pytest.fixture(scope="module")
def context():
    return cl.Context(DEVICES[:1])


@pytest.fixture
def headers(tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "scale.h").write_text("#define SCALE 3\n")
    return tmp_path / "my headers"


def run(context, program, device=DEVICES[0]):
    queue, found = cl.CommandQueue(context, device), LANES.copy()
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=found)
    cl.Kernel(program, "k")(queue, (16,), (16,), buffer)
    cl.enqueue_copy(queue, found, buffer)
    return list(found)


def test_a_device_is_a_target():
    port = clport.rewrite(SOURCE.partition("\n")[2], target=DEVICES[0], defines={"SCALE": 1, "MASK": 1})
    assert "target local, device " in port.text
    with pytest.raises(ValueError, match="is one already"):
        clport.rewrite(SOURCE, target=DEVICES[0], device="0")


def test_options_as_a_string_and_as_a_list(context, headers):
    for options in (f'-DMASK=2 -I "{headers}"', ["-D", "MASK=2", "-I", str(headers)]):
        program = clport.build(context, SOURCE, options)
        assert isinstance(program, cl.Program)
        assert run(context, program) == list(3 * (LANES ^ 2))


def test_options_that_pyopencl_adds_count(context, headers, monkeypatch):
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-DMASK=2")
    program = clport.build(context, "#include <pyopencl-complex.h>\n" + SOURCE, filename=headers / "k.cl")
    assert run(context, program) == list(3 * (LANES ^ 2))


def test_a_source_with_nothing_to_port_finds_its_headers(context, headers):
    source = '#include "scale.h"\n' + PLAIN
    assert run(context, clport.build(context, source, filename=headers / "k.cl")) == list(3 * LANES)
    assert run(context, clport.build(context, source, ["-I", str(headers)])) == list(3 * LANES)


def test_each_device_gets_its_own_port(headers):
    assert len({each.name for each in DEVICES}) == 2
    both = cl.Context(DEVICES)
    program = clport.build(both, SOURCE, "-DMASK=1", filename=headers / "k.cl")
    assert [run(both, program, each) for each in DEVICES] == [list(3 * (LANES ^ 1))] * 2


def test_what_cannot_be_ported_raises(context):
    with pytest.raises(clport.BuildError, match=r"k\.cl:2:1: error") as raised:
        clport.build(context, "kernel void k() {\narm_get_core_id(); }", filename="k.cl")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert [(each.code, each.line) for each in copy.diagnostics] == [("CP101", 2)]


def test_a_drivers_error_is_at_the_originals_line(context, headers):
    (headers / "scale.h").write_text("#define SCALE 3\nint f(void) { return undeclared; }\n")
    with pytest.raises(clport.BuildError, match="undeclared") as raised:
        clport.build(context, SOURCE, "-DMASK=1", filename=headers / "k.cl")
    (found,) = raised.value.diagnostics
    assert (found.code, found.file, found.line) == ("CP401", str(headers / "scale.h"), 2)
    assert "undeclared" in raised.value.log


def test_a_log_that_is_not_utf8(context):
    with pytest.raises(clport.BuildError, match="caf"):
        clport.build(context, "#error caf\udce9\nkernel void k() {}")


def test_a_drivers_refusal_of_an_option_raises(context):
    with pytest.raises(clport.BuildError, match="no-such-option"):
        clport.build(context, PLAIN, "-DSCALE=1 -no-such-option")


def test_a_warning_is_not_lost(context):
    with pytest.warns(UserWarning, match="CP102"):
        clport.build(context, "kernel void k(global int* p) { p[0] = sub_group_broadcast(p[1], 0); }")


@pytest.mark.parametrize(
    "wrong",
    [
        {"context": DEVICES[0]},
        {"source": b""},
        {"options": 3},
        {"options": [3]},
        {"options": '"'},
        {"filename": 3},
    ],
)
def test_a_wrong_argument_of_build(context, wrong):
    with pytest.raises(ValueError):
        clport.build(**{"context": context, "source": PLAIN, **wrong})


def test_a_wrong_argument_of_launch(context):
    kernel = cl.Kernel(clport.build(context, PLAIN, "-DSCALE=2"), "k")
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=LANES)
    queue = cl.CommandQueue(context)
    right = [PLAIN, queue, kernel, np.array([16]), [16], buffer]
    calls = [(right[:-1], {}), ([*right, buffer], {})]
    for wrong in (object(), 1.5, [None], (-1,), (1, 1, 1, 1), (1 << 70,)):
        calls += (([*right[:index], wrong, *right[index + 1 :]], {}) for index in range(len(right)))
        calls += ((right, {name: wrong}) for name in ("global_offset", "wait_for"))
    for positional, keywords in calls:
        with pytest.raises(ValueError):
            clport.host.launch(*positional, **keywords)
    found = LANES.copy()
    cl.enqueue_copy(queue, found, buffer, wait_for=[clport.host.launch(*right, wait_for=[])])
    assert list(found) == list(2 * LANES)
