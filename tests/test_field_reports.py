"""One small kernel for each kind of fault that people have reported when porting. Each names its report."""

import re
from dataclasses import replace

import numpy as np
import pytest

import clport
from clport.device import BuildError, Launch
from clport.target_lookup import find_profile
from clport.targets import faults
from clport.targets.profile import Profile
from support.compiler import complaints, preprocessed
from support.porting import must_port

IN = np.arange(64, dtype=np.uint32) ** 2 + 3
G = np.arange(64)
KHR = "-Dcl_khr_subgroups"
STRICT = Profile("strict", language=(1, 2), extensions=frozenset())


def kernel(body, size=None, head=""):
    attribute = f"__attribute__((intel_reqd_sub_group_size({size})))\n" if size else ""
    return f"""{head}
{attribute}__kernel void k(__global const uint* in, __global uint* out) {{
    const uint g = get_global_id(0), l = get_local_id(0);
    {body}
}}
"""


def run(worker, port, options=(), *, items=64, group=32, extra=()):
    launch = Launch("k", (items,), (group,), [IN, np.zeros(64, np.uint32), *extra])
    result = worker.run(port.text, [*port.build_options, *options], [launch])
    assert not result.findings, result.findings[0]
    return result.buffers[0][1].tolist()


def sums(size):
    return np.repeat(IN.reshape(-1, size).sum(axis=1), size).tolist()


def codes(port):
    return [each.code for each in port.diagnostics]


REDUCE = "out[g] = sub_group_reduce_add(in[g]);"


def test_queries_on_a_device_without_sub_groups(oclgrind):
    """openvino_contrib#480"""
    source = kernel("out[g] = get_sub_group_local_id() + 100 * get_sub_group_id();", 8)
    assert run(oclgrind, must_port(source)) == (G % 8 + 100 * (G % 32 // 8)).tolist()


def test_block_reads_in_a_shared_header(oclgrind, tmp_path):
    """oneDNN#1104"""
    header = (
        "#define READ intel_sub_group_block_read\nuint load(const __global uint* p) { return READ(p); }\n"
    )
    (tmp_path / "io.h").write_text(header)
    source = kernel("out[g] = load(in + 56 - g / 8 * 8);", 8, '#include "io.h"')
    assert run(oclgrind, must_port(source, include_dirs=[tmp_path])) == IN[G ^ 56].tolist()


def test_sub_groups_that_only_a_later_language_shows(clang):
    """opencv#27507"""
    port = must_port(kernel(REDUCE, 16), target="mali-g610")
    assert "error" in complaints(clang, port.text, ["-cl-std=CL1.2"])
    assert complaints(clang, port.text, [*port.build_options, "-Wno-unused"]) == ""


def test_khronos_s_built_ins_on_a_device_without_them(oclgrind):
    """llama.cpp#12622 and #21310"""
    source = kernel(REDUCE, head="#pragma OPENCL EXTENSION cl_khr_subgroups : enable")
    assert run(oclgrind, must_port(source, target="apple", sub_group_size=16)) == sums(16)


def test_sub_groups_without_khronos_s_shuffle(intel, clang):
    """llama.cpp#25343"""
    port = must_port(kernel("out[g] = sub_group_shuffle_xor(in[g], 5);", 8), target="adreno-650")
    assert "sub_group_shuffle" not in preprocessed(clang, port.text, [KHR, "-Dcl_khr_subgroup_shuffle"])
    assert run(intel(8), port) == IN[G ^ 5].tolist()


def test_a_reduction_that_crashes_the_compiler(intel, oclgrind, clang):
    """llama.cpp#22006"""
    faulty = replace(find_profile("adreno-650", None), wrong=frozenset({"sub_group_reduce_add"}))
    for target, options in ((faulty, []), ("adreno-650", ["-DCLPORT_FORCE_LOCAL"])):
        port = must_port(kernel(REDUCE, 8), target=target)
        assert "sub_group_reduce_add" not in preprocessed(clang, port.text, [KHR, *options])
        assert run(oclgrind if options else intel(8), port, options) == sums(8)


def test_a_size_that_the_kernel_does_not_state(oclgrind):
    """clvk#654"""
    guessed, given = must_port(kernel(REDUCE)), must_port(kernel(REDUCE), sub_group_size=4)
    assert (codes(guessed), codes(given)) == (["CP102"], [])
    assert (run(oclgrind, guessed), run(oclgrind, given)) == (sums(32), sums(4))


def test_a_kernel_wider_than_the_device(intel):
    """chipStar#1341"""
    assert run(intel(8), must_port(kernel(REDUCE, 32), target="mali-g52")) == sums(32)


def test_a_sub_group_barrier_that_not_all_reach(oclgrind):
    """gpuowl#78"""
    body = """__local uint t[32];
    if (get_sub_group_id() & 1) return;
    t[l] = in[g];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = t[l ^ 7];"""
    assert run(oclgrind, must_port(kernel(body, 8))) == np.where(G & 8, 0, IN[G ^ 7]).tolist()


def test_a_reduction_in_lockstep(oclgrind):
    """gpuowl#81"""
    body = """volatile __local uint t[32];
    const uint lane = get_sub_group_local_id();
    t[l] = in[g];
    for (uint step = 4; step; step /= 2)
        if (lane < step) t[l] += t[l + step];
    out[g] = t[l - lane];"""
    port = must_port(kernel(body, 8))
    assert "CP303" in codes(port) and run(oclgrind, port) == sums(8)


def test_block_reads_from_local_memory(oclgrind):
    """openvino#35661"""
    body = """__local uint t[32];
    t[l] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = intel_sub_group_block_read(t + 24 - 8 * get_sub_group_id());"""
    assert run(oclgrind, must_port(kernel(body, 8))) == IN[G ^ 24].tolist()


def test_work_group_collectives_where_they_are_optional(oclgrind):
    """openvino#37150"""
    assert run(oclgrind, must_port(kernel("out[g] = work_group_reduce_add(in[g]);"), target="apple")) == sums(
        32
    )


def test_an_extension_s_macro_without_its_functions(oclgrind):
    """john#3454. Oclgrind has the same fault as Mesa."""
    body = """
#ifdef cl_amd_media_ops
    out[g] = amd_sad(in[g], 0u, g);
#else
    out[g] = g + (in[g] & 255) + (in[g] >> 8);
#endif"""
    with pytest.raises(BuildError, match="amd_sad"):
        run(oclgrind, clport.Port(kernel(body), (), ("-Dcl_amd_media_ops=1",)))
    clover = faults.with_known_faults(Profile("mesa", platform="Clover"))
    port = must_port(kernel(body), target=clover)
    assert run(oclgrind, port, ["-Dcl_amd_media_ops=1"]) == (G + (IN & 255) + (IN >> 8)).tolist()


def test_arm_s_dot_product(oclgrind):
    """OpenCL-Benchmark#35"""
    port = must_port(kernel("out[g] = arm_dot_acc(as_uchar4(in[g]), (uchar4)(1, 2, 3, 4), g);"))
    assert run(oclgrind, port) == (IN.view(np.uint8).reshape(-1, 4) @ np.arange(1, 5) + G).tolist()


def test_non_uniform_work_groups(oclgrind):
    """ComputeLibrary#926 and #141"""
    body = (
        "__local uint t[8];\nt[l] = in[g];\nbarrier(CLK_LOCAL_MEM_FENCE);\nout[g] = t[get_local_size(0) - 1];"
    )
    port = must_port(kernel(body), non_uniform=True, build_options="-cl-arm-non-uniform-work-group-size")
    size = np.void(np.array([13, 1, 1, 1], np.uint32).tobytes())
    assert run(oclgrind, port, items=16, group=8, extra=[size]) == [IN[7]] * 8 + [IN[12]] * 5 + [0] * 51


def test_an_image_that_cannot_be_made_from_a_buffer(oclgrind):
    """tinygrad#16665"""
    source = """__kernel void k(__read_only image2d_t in, __global uint* out) {
        const int g = get_global_id(0);
        out[g] = read_imageui(in, (int2)(g % 4, g / 4 % 4)).y;
    }"""
    port = must_port(source, target="pocl", images={"in": "4x4:rgba-unsigned_int32"})
    assert run(oclgrind, port) == IN[G % 16 * 4 + 1].tolist()


def test_bare_inline(oclgrind, clang):
    """darktable#9359"""
    source = kernel("out[g] = twice(in[g]);", head="inline uint twice(uint x) { return 2 * x; }")
    port = must_port(source, target=STRICT)
    assert "static inline uint twice" in " ".join(
        preprocessed(clang, port.text, ["-D__OPENCL_C_VERSION__=120"])
    )
    assert run(oclgrind, port, ["-cl-opt-disable"]) == (2 * IN).tolist()


def test_an_attribute_before_the_keyword(oclgrind, clang):
    """CLBlast#88"""
    source = kernel("out[g] = in[g];", head="__attribute__((reqd_work_group_size(32, 1, 1)))")
    port = must_port(source, target=STRICT)
    assert preprocessed(clang, port.text)[:2] == ["__kernel", "__attribute__"]
    assert run(oclgrind, port) == IN.tolist()


def test_local_memory_below_kernel_scope(oclgrind, clang):
    """arrayfire#2803"""
    body = "{\n__local uint t[32];\nt[l] = in[g];\nbarrier(CLK_LOCAL_MEM_FENCE);\nout[g] = t[31 - l];\n}"
    assert "outermost scope" in complaints(clang, kernel(body))
    assert run(oclgrind, must_port(kernel(body))) == IN[G ^ 31].tolist()


def test_half_on_a_device_without_it(pocl):
    """llama.cpp#22762"""
    source = kernel(
        "out[g] = as_ushort(convert_half(in[g]));", head="#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
    )
    assert run(pocl, must_port(source, target="pocl")) == IN.astype(np.float16).view(np.uint16).tolist()


def test_unsuffixed_literals_without_fp64(oclgrind, clang):
    """chunky-opencl#5"""
    source, single = kernel("out[g] = in[g] * 0.25 + l;"), ["-Werror", "-Xclang", "-cl-ext=-cl_khr_fp64"]
    port = must_port(source, target="apple")
    assert "double precision" in complaints(clang, source, single) and not complaints(
        clang, port.text, single
    )
    assert run(oclgrind, port) == (IN // 4 + G % 32).tolist()
    assert codes(clport.rewrite(kernel("out[g] = (double)in[g] / 3;"), target="apple")) == ["CP117"]


def test_an_unknown_extension_s_pragma(clang):
    """OpenWorm#201"""
    source = kernel("out[g] = in[l];", head="#pragma OPENCL EXTENSION cl_intel_printf : enable")
    assert "error" in complaints(clang, source, ["-Werror"])
    assert complaints(clang, must_port(source, target="amd-gcn").text, ["-Werror"]) == ""


def test_no_shim_has_a_built_in_s_name(intel, clang):
    """openmm#3855"""
    port = must_port(kernel(REDUCE + "out[g] += intel_sub_group_shuffle(0u, 1);", 8), target="local")
    defined = re.findall(r"(\w+) \( [^(){};]* \) \{", " ".join(preprocessed(clang, port.text)))
    assert {name for name in defined if not name.startswith("clport_")} <= {"k", "if", "while", "switch"}
    assert run(intel(8), port) == sums(8)  # this compiler declares them all


def test_another_vendor_s_options_and_doubled_spaces(pocl):
    """opencv#14187 and #10710"""
    source, given = kernel("out[g] = in[g] * N;"), "-D N=3  -cl-no-subgroup-ifp  -cl-nv-verbose"
    assert not pocl.build(source, [given]).ok
    port = must_port(source, target="pocl", build_options=given)
    assert " ".join(port.build_options) == "-D N=3" and run(pocl, port) == (3 * IN).tolist()
