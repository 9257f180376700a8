"""A specialised port gives the original's numbers for its values, and none for others."""

import numpy as np
import pytest

import clport
from clport.device import Launch
from clport.portfile.unport import unport
from support.porting import must_port

SOURCE = """typedef unsigned char byte;
#define SHAPE(name) const int name##_width, uint name##_rows
void twice(long* p) { *p *= 2; }
__kernel void k(__global float* out, SHAPE(a), long far, float scale, byte last) { // sums rows
    __local float t[4];
    const int i = get_local_id(0);
    t[i] = 0;
    twice(&far);
    while (a_rows--) {
        t[i] += scale * a_width;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = t[3 - i] + (far >> 40) + last + sizeof(last);
}
"""
VALUES = {"a_width": np.int32(-3), "a_rows": np.uint32(2), "far": np.int64(1 << 40)}
VALUES |= {"scale": np.float32(0.1), "last": np.uint8(255)}


def run(worker, code, **changes):
    launch = Launch("k", (4,), (4,), [np.zeros(4, "f4"), *{**VALUES, **changes}.values()])
    result = worker.run(code, [], [launch])
    assert not result.findings
    return result.buffers[0][0].tolist()


@pytest.mark.parametrize("runtime", ["oclgrind", "pocl"])
def test_only_its_own_values_run(runtime, request):
    worker, port = request.getfixturevalue(runtime), must_port(SOURCE, specialize=VALUES)
    assert run(worker, port.text) == run(worker, SOURCE) == [pytest.approx(257.4)] * 4
    assert run(worker, port.text, a_width=np.int32(3)) == [0] * 4
    assert run(worker, port.text, scale=np.nextafter(np.float32(0.1), np.float32(1))) == [0] * 4


def test_the_vendors_compiler_sees_the_original(intel):
    port = must_port(SOURCE, specialize={"a_rows": 7})
    assert run(intel(), port.text) == [pytest.approx(257.4)] * 4


def test_an_edited_port_keeps_its_values():
    port = must_port(SOURCE, specialize={"k.scale": 0.1, "scale": 9, "far": -(1 << 63)})
    assert [each.facts["value"] for each in port.duties] == [str(-(1 << 63)), "0.1"]
    assert unport(port.text) == SOURCE
    assert must_port(port.text + "// edited\n").duties == port.duties
    assert must_port(port.text + "// edited\n", specialize={"scale": 2}).duties[1].facts["value"] == "2.0"


@pytest.mark.parametrize(("change", "is_plain"), [("", True), ("n -= get_group_id(0);", False)])
def test_the_analysis_uses_the_value(change, is_plain, oclgrind):
    source = f"""__attribute__((intel_reqd_sub_group_size(4), reqd_work_group_size(8, 1, 1)))
    __kernel void k(__global uint* out, int n) {{
        {change}
        if (get_local_id(0) / n) out[get_local_id(0)] = sub_group_reduce_add((uint)get_local_id(0));
    }}"""
    assert "CLPORT_IF(" in must_port(source, target="nvidia").text
    port = must_port(source, target="nvidia", specialize={"n": 4})
    assert ("CLPORT_IF(" not in port.text) == is_plain
    launch = Launch("k", (8,), (8,), [np.zeros(8, "u4"), np.int32(4)])
    result = oclgrind.run(must_port(source, specialize={"n": 4}).text, [], [launch])
    assert (result.findings, result.buffers[0][0].tolist()) == ((), [0] * 4 + [22] * 4)


@pytest.mark.parametrize(
    ("parameters", "value", "code"),
    [
        ("uchar n", 256, "CP313"),
        ("unsigned n", -1, "CP313"),
        ("int n", 1.5, "CP313"),
        ("float n", 1e39, "CP313"),
        ("int2 n", 1, "CP313"),
        ("__global int* n", 1, "CP313"),
        ("T n", 1, "CP202"),
        ("ARGUMENTS(a), int n", 1, "CP202"),
        ("\n#ifdef BIAS\nint bias,\n#endif\nint n", 1, "CP202"),
        ("int m", 1, "CP314"),
    ],
)
def test_what_cannot_be_specialised(parameters, value, code):
    port = clport.rewrite(f"__kernel void k({parameters}) {{}}", specialize={"n": value})
    assert ([each.code for each in port.diagnostics], port.ok) == ([code], code == "CP314")


def test_a_called_kernel_is_refused():
    port = clport.rewrite("kernel void k(int n) {}\nkernel void other() { k(2); }", specialize={"n": 1})
    assert [each.code for each in port.diagnostics] == ["CP105"]


@pytest.mark.parametrize("option", [{"n": "nan"}, {"n": "010"}, {"n": "1e999"}, {"n": "1+1"}, {"a.b.c": 1}])
def test_a_wrong_option_is_a_wrong_argument(option):
    with pytest.raises(ValueError, match="is not a"):
        clport.rewrite("", specialize=option)
