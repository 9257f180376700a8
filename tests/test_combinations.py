"""Features that are tested apart elsewhere, in one kernel."""

import numpy as np
import pytest

from clport.device import Launch
from clport.portfile.unport import unport
from support.porting import must_port

HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
SIZED = "__attribute__((intel_reqd_sub_group_size(4)))\n"


def run(worker, port, size, group, *arguments):
    result = worker.run(port.text, port.build_options, [Launch("k", (size,), (group,), list(arguments))])
    assert not result.findings, result.findings[0]
    return result.buffers[0][0]


def test_half_in_each_kind_of_exchange(pocl):
    source = f"""{HALF}{SIZED}kernel void k(global half8* out) {{
        const int g = get_global_id(0);
        const half h = g + 1;
        out[g] = (half8)(work_group_scan_inclusive_add(h), work_group_broadcast(h, 2),
            sub_group_clustered_reduce_mul(h, 2), sub_group_rotate(h, 1), sub_group_broadcast_first(h),
            sub_group_non_uniform_all_equal(h), work_group_reduce_min(-h),
            qcom_sub_group_shuffle_up(h, 1, CLK_SUB_GROUP_SHUFFLE_WIDTH_W4_QCOM, 0.5f));
    }}"""
    got = run(pocl, must_port(source, source_vendor="intel"), 8, 8, np.zeros((8, 8), np.float16))
    assert got[4].tolist() == [15, 3, 30, 6, 5, 0, -8, 0.5]
    assert got[7].tolist() == [36, 3, 56, 5, 5, 0, -8, 7]


HOSTED = f"""{HALF}kernel void k(global half4* out, read_only image2d_t weights, float scale) {{
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    const int g = get_global_id(0);
    const half step = 0.25 * scale;
    out[g] = fmax(read_imageh(weights, nearest, (int2)(g, 0)), step) * (half)2.0;
}}
"""
HOSTED_SETTINGS = {"images": {"weights": "3x1:rgba-half_float"}, "specialize": {"scale": 2}, "strict": True}


def test_half_with_an_image_as_a_buffer_a_known_argument_and_literals(pocl):
    weights = np.arange(12, dtype=np.float16)
    got = run(
        pocl, must_port(HOSTED, **HOSTED_SETTINGS), 4, 4, np.zeros(16, np.float16), weights, np.float32(2)
    )
    assert got.tolist() == [1, *range(2, 24, 2), 1, 1, 1, 1]


@pytest.mark.parametrize("non_uniform", [False, True])
def test_such_a_port_is_ported_again_alike(non_uniform):
    text = must_port(HOSTED, non_uniform=non_uniform, **HOSTED_SETTINGS).text
    assert unport(text) == HOSTED
    expected = must_port(HOSTED + "// more\n", non_uniform=non_uniform, **HOSTED_SETTINGS).text
    assert must_port(text + "// more\n").text == expected


@pytest.mark.parametrize(("target", "runtime"), [("local", "oclgrind"), ("khr", "intel")])
def test_a_short_group_with_collectives_ballots_and_a_nested_variable(target, runtime, request):
    source = f"""{SIZED}kernel void k(global int4* out, int n) {{
        const int g = get_global_id(0), l = get_local_id(0);
        int mirrored = -1;
        if (n > 0) {{
            local int tile[8];
            tile[l] = g;
            work_group_barrier(CLK_LOCAL_MEM_FENCE);
            mirrored = tile[get_local_size(0) - 1 - l];
        }}
        const int sum = work_group_reduce_add(g + n);
        out[g] = (int4)(mirrored, sum, sub_group_ballot(1).x, work_group_all(g < 14));
    }}"""
    worker = request.getfixturevalue(runtime)
    port = must_port(source, target=target, non_uniform=True, specialize={"n": 1})
    arguments = np.zeros((16, 4), np.int32), np.int32(1), np.array([14, 1, 1, 0], np.uint32).view("V16")[0]
    got = run(worker() if runtime == "intel" else worker, port, 16, 8, *arguments)
    assert got[[0, 8, 13, 14]].tolist() == [[7, 36, 15, 1], [13, 69, 15, 1], [8, 69, 3, 1], [0, 0, 0, 0]]


def test_an_unpadded_port_keeps_its_sizes_after_a_padded_one(oclgrind):
    padded = must_port("kernel void a(global int* p) { p[0] = get_global_size(0); }\n", non_uniform=True)
    body = "p[get_global_id(0)] = get_global_size(0) + 100 * get_local_size(0) + 0 * get_sub_group_id();"
    text = padded.text + must_port(f"{SIZED}kernel void k(global int* p) {{ {body} }}\n", target="local").text
    result = oclgrind.run(text, (), [Launch("k", (8,), (4,), [np.zeros(8, np.int32)])])
    assert result.buffers[0][0].tolist() == [408] * 8


@pytest.mark.parametrize("settings", [{"non_uniform": True}, {"target": "local"}])
def test_a_mark_stays_apart_from_a_word_that_touches_the_brace(settings, pocl):
    source = HALF + "kernel void k(global half* p) {double d = p[0]; p[1] = d;}\n"
    assert pocl.build(must_port(source, **settings).text).ok
