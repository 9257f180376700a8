"""A padded launch of a port gives what a non-uniform launch of the original gives on Intel's runtime."""

import numpy as np
import pytest

import clport
from clport.device import Launch
from clport.portfile.unport import unport
from support.porting import must_port

HEAD = """
#define ROW (get_global_id(1) + get_global_size(1) * get_global_id(2))
#define ITEM (get_global_id(0) + get_global_size(0) * ROW)
uint items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }
"""
KERNELS = {
    "queries": """__kernel void k(__global const uint* in, __global uint* out, int n) {
        uint v = get_local_linear_id() + 1000 * items() + 7 * get_global_linear_id();
        for (uint d = 0; d < 3; ++d)
            v = v * 31 + get_global_size(d) + 3 * get_local_size(d) + 5 * get_enqueued_local_size(d)
                + 7 * get_num_groups(d) + 11 * get_local_id(d);
        out[ITEM] = v + in[ITEM];
    }""",
    "barriers": """
    void swap(__local uint* t, uint x) { t[get_local_linear_id()] = x; barrier(CLK_LOCAL_MEM_FENCE); }
    __kernel void k(__global const uint* in, __global uint* out, int n) {
        __local uint t[64];
        const uint id = get_local_linear_id();
        uint v = in[ITEM];
        for (int i = 0; i < n; ++i) {
            swap(t, v);
            v += t[items() - 1 - id] / (in[ITEM] | 1);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        t[id] = v;
        for (uint left = items(); left > 1; left = (left + 1) / 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id < left / 2) t[id] += t[id + (left + 1) / 2];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_group_id(0) == 1) return;
        out[ITEM] = v + t[0];
        atomic_inc(out + 4095);
    }""",
    "sub-groups": """__attribute__((intel_reqd_sub_group_size(4)))
    __kernel void k(__global const uint* in, __global uint* out, int n) {
        uint v = sub_group_scan_inclusive_add(in[ITEM]) + get_sub_group_size() + 10 * get_num_sub_groups();
        if (get_sub_group_id() & 1) v += sub_group_reduce_max(v);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[ITEM] = v + intel_sub_group_shuffle(v, get_sub_group_size() - 1) + get_sub_group_local_id();
    }""",
}
SHAPES = [((757,), (8,)), ((8, 5), (4, 4)), ((16,), (8,)), ((7, 5, 9), (4, 2, 4))]


def launches(name, is_padded):
    """The reference starts a sub-group with each row, so those are compared where rows are whole."""
    for size, group in SHAPES[:3] if name == "sub-groups" else SHAPES:
        data = np.arange(np.prod(size), dtype=np.uint32) * 2654435761
        arguments = [data, np.zeros(4096, np.uint32), np.int32(3)]
        if is_padded:
            arguments.append(np.void(np.array([*size, 1, 1, 1][:4], np.uint32).tobytes()))
            size = [-(-extent // step) * step for extent, step in zip(size, group, strict=True)]
        yield Launch("k", size, group, arguments)


def outputs(result):
    assert not result.findings
    return [buffers[1].tolist() for buffers in result.buffers]


@pytest.mark.parametrize(("runtime", "target"), [("pocl", "auto"), ("oclgrind", "local"), ("intel", "khr")])
@pytest.mark.parametrize("name", KERNELS)
def test_short_work_groups(name, runtime, target, intel, intel_in_rows, request):
    source = HEAD + KERNELS[name]
    port = must_port(source, target=target, non_uniform=True)
    worker = intel(4) if runtime == "intel" else request.getfixturevalue(runtime)
    expected = outputs(intel_in_rows().run(source, ["-cl-std=CL2.0"], launches(name, False)))
    assert outputs(worker.run(port.text, port.build_options, launches(name, True))) == expected
    assert all(each.severity == "note" for each in port.diagnostics)
    assert [(duty.kind, duty.kernel) for duty in port.duties] == [("pad", "k")]


@pytest.mark.parametrize("parameters", ["", "void", "int n"])
def test_any_parameter_list_gains_the_size(parameters, pocl):
    source = f"// Licence\n__kernel void k({parameters});\n__kernel void k({parameters}) {{\n    ;\n}}\n"
    port = must_port(source, non_uniform=True)
    assert port.text.startswith("// Licence\n// The host of k must round the global size up")
    assert pocl.build(port.text).ok
    assert unport(port.text) == source
    assert clport.rewrite(port.text + "// edited\n").duties == port.duties


def test_it_is_opt_in():
    source = HEAD + KERNELS["barriers"].replace("get_local_linear_id()", "get_local_id(0)")
    assert (clport.rewrite(source).text, clport.rewrite(source).duties) == (source, ())


def test_a_shared_copy_is_refused():
    body = "__local int t[8];\nevent_t e = async_work_group_copy(t, p, 8, 0); wait_group_events(1, &e);"
    port = clport.rewrite(f"__kernel void k(__global int* p) {{ {body} }}", non_uniform=True)
    assert [(each.code, each.line) for each in port.diagnostics] == [("CP201", 2)]
