"""Right ports reach the highest level that their launches allow, and say why no higher."""

import numpy as np
import pytest

import clport
from clport.verify import draft_launches

from .samples import HEAD, SHUFFLE, kernel, launches, verdict, verified, write

EVERYTHING = """
typedef struct { int a; float b; } Pair;
kernel void k(read_only image2d_t flat, read_only image3d_t deep, read_only image1d_buffer_t line,
              write_only image2d_t drawn, sampler_t how, global const half* halves, global float4* out,
              global float4* again, local float* t, float3 v, Pair p, global int* absent) {
    const int g = get_global_id(0), i = g - 8;
    t[i] = vload_half(i, halves) + v.z + p.b + (absent == 0);
    const float4 sum = read_imagef(flat, how, (int2)(i, 1)) + read_imagef(deep, how, (int4)(1, 1, i, 0));
    out[i] = sum + read_imagef(line, i) + sub_group_reduce_add(t[i]);
    again[i].x += SCALE;
    write_imagef(drawn, (int2)(i, 0), sum);
}
"""
EVERYTHING_LAUNCH = """
version = 1
defines = [{ SCALE = 2 }, { SCALE = "3.0f" }]
[[launch]]
kernel = "k"
global = [16]
local = [16]
offset = [8]
[launch.args]
flat = { image = "2d", size = [16, 2] }
deep = { image = "3d", size = [2, 2, 16], channel = "unorm_int8" }
line = { image = "1d-buffer", size = [16] }
drawn = { image = "2d", size = [16, 1], channel = "unorm_int8", fill = 0 }
how = { sampler = "clamp_to_edge" }
halves = { file = "halves.npy" }
out = { count = 16, fill = nan }
again = { same = "out" }
8 = { local = 64 }
v = [1, 2, 3.5]
p = { bytes = "0100000000008040" }
absent = { null = true }
"""
MIXED = kernel("out[g] = get_max_sub_group_size();", "unsized", "") + kernel(
    "out[g] = get_max_sub_group_size();", "narrow", "__attribute__((intel_reqd_sub_group_size(4)))\n"
)
DRAFTED = """
#define KERNEL(name) __attribute__((reqd_work_group_size(8 * 2, 2, 1))) __kernel void name
typedef float real;
KERNEL(scale)(__global const real* x, __global const int* at, __global real* y, real by, unsigned n) {
    const uint g = get_global_id(0) + get_global_id(1) * get_global_size(0);
    if (g < n) y[g] = sub_group_reduce_add(x[at[g]] * by);
}
"""
LATEST = """
uint at(const uint* from) { return *from; }
kernel void k(global const uint* in, global uint* out, int n) {
    const uint own = in[get_global_id(0) % 512];
    if (get_local_id(0) % 4 == 0) out[get_local_id(0) / 4] = at(&own);
}
"""
ROUGH = """
kernel void k(global float* p) {
    const float x = p[get_global_linear_id()] + get_global_id(0);
    p[get_global_linear_id()] = native_exp(x) + native_sin(x);
}
"""
ROUGH_LAUNCH = """
version = 1
options = "-cl-std=CL2.0"
tolerance = { relative = 2e-6 }
launch = [{ kernel = "k", global = [16], local = [8], offset = [3], args = [{ count = 16 }] }]
"""


@pytest.fixture(scope="module")
def results(drivers, tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("levels"), {"drafted.cl": DRAFTED})
    draft_launches([folder])
    np.save(folder / "halves.npy", np.arange(16, dtype=np.float16))
    files = {
        "everything.cl": EVERYTHING,
        "everything.launch.toml": EVERYTHING_LAUNCH,
        "mixed.cl": MIXED + kernel("out[g] = 1;", "spare"),
        "mixed.launch.toml": launches("unsized", "narrow", "absent"),
        "idle.cl": HEAD + kernel("if (n > 3) out[g] = get_sub_group_id();"),
        "stamped.cl": clport.rewrite(SHUFFLE).text,
        "one_way.cl": clport.rewrite(
            HEAD + kernel("if (g > 47) return; out[g] = sub_group_any(in[g]);"), target="local"
        ).text,
        "refused.cl": HEAD + kernel("out[g] = arm_get_core_id();"),
        "latest.cl": LATEST,
        "latest.launch.toml": launches("k", top='options = "-cl-std=CL3.0"', local=2048),
        "rough.cl": ROUGH,
        "rough.launch.toml": ROUGH_LAUNCH,
        "header.cl": "int twice(int x) { return 2 * x; }\n",
    }
    return verified(write(folder, files))


@pytest.mark.parametrize("defines", ["SCALE=2", "SCALE=3.0f"])
def test_every_kind_of_argument(results, defines):
    result = results[f"everything k {defines}"]
    assert (result.status, result.level >= 2) == ("passed", True), result


def test_oclgrind_takes_the_latest_standard_and_a_large_work_group(results):
    assert verdict(results["latest k"]) == ("passed", 3), results["latest k"]


def test_the_reference_has_exact_functions_and_true_ids(results):
    result = results["rough k"]
    assert (result.status, result.level >= 2) == ("passed", True), result


def test_a_draft_runs_as_it_is(results):
    assert verdict(results["drafted scale"]) == ("passed", 3)


def test_the_reference_takes_the_ports_size_beside_a_kernel_with_its_own(results):
    assert verdict(results["mixed unsized"]) == verdict(results["mixed narrow"]) == ("passed", 3)
    assert results["mixed unsized"].reference.endswith("at width 32")


def test_a_kernel_with_no_launch_builds(results):
    assert (verdict(results["mixed spare"]), results["mixed spare"].reason) == (
        ("passed", 1),
        "it has no launch",
    )


def test_a_launch_of_no_kernel_is_an_error(results):
    assert verdict(results["mixed absent"]) == ("error", 0, "CP403")


def test_a_launch_that_writes_nothing_proves_nothing(results):
    assert verdict(results["idle k"]) == ("passed", 1, "CP412")


def test_a_port_is_compared_with_the_original_that_it_holds(results):
    assert verdict(results["stamped k"]) == ("passed", 3)
    assert "`local` lowering" in results["stamped k"].notes[0]


def test_a_one_way_port_is_not_compared_with_itself(results):
    assert verdict(results["one_way k"]) == ("passed", 1)
    assert "--port" in results["one_way k"].reason


def test_a_source_that_cannot_be_ported_fails(results):
    assert (results["refused"].status, results["refused"].diagnostics[0].code) == ("failed", "CP101")


def test_a_header_is_left_out(results):
    assert "header" not in results
