"""Built-ins' names in parentheses, and the source's own functions, prototypes and macros under them."""

import numpy as np
import pytest

import clport
from clport.portfile.unport import unport
from support.cases import run_case
from support.compiler import INTEL_MACROS, preprocessed
from support.porting import must_port

KERNEL = """// launch: global=64 local=32 n=3
#define OVERLOAD __attribute__((overloadable))
{}
__attribute__((intel_reqd_sub_group_size(16)))
__kernel void k(__global const uint* in, __global uint* out, int n) {{
    const uint g = get_global_id(0), lane = get_sub_group_local_id();
    uint v = in[g];
    {}
    out[g] = v;
}}
"""
PAIR_SUM = """OVERLOAD uint2 sub_group_reduce_add(uint2 v) {
    return (uint2)(sub_group_reduce_add(v.x), sub_group_reduce_add(v.y));
}"""
SAMPLES = {
    "parentheses": (
        "#define CALL(f, x) (f)(x)\nuint most(uint x) { return (sub_group_reduce_max)(x); }",
        """v = most(v) + CALL(sub_group_scan_inclusive_add, v);
        if (g & 16) v ^= ((sub_group_broadcast))(v, 3) + (intel_sub_group_block_read)(in + 64 - g);
        for (int i = 0; i < 16; ++i) v += (intel_sub_group_shuffle)(lane, i);""",
    ),
    "past a macro": (
        """#define sub_group_reduce_max(x) (sub_group_reduce_max((x) & 255) + 1)
        #define sub_group_reduce_min(x) 7""",
        """v = sub_group_reduce_max(v) + (sub_group_reduce_max)(v);
        v += (sub_group_reduce_min)(v) / sub_group_reduce_min(v);""",
    ),
    "past a macro that is expanded": (
        """#define sub_group_reduce_max(x) (sub_group_reduce_max((x) & 255) + 1)
        #define sub_group_reduce_min(x) ((sub_group_reduce_min)(x) + 1)""",
        "if (g & 16) v = sub_group_reduce_max(in[g + 1]) + sub_group_reduce_min(in[g + 2]);",
    ),
    "undefined": ("#undef sub_group_broadcast", "v = sub_group_broadcast(v, 9);"),
    "tested": (
        """#ifdef sub_group_broadcast
        #define SOURCE 3
        #else
        #define SOURCE 9
        #endif""",
        "if (g & 16) v = sub_group_broadcast(v, SOURCE);",
    ),
    "tested and defined": (
        """#ifndef sub_group_reduce_max
        #define sub_group_reduce_max(x) (sub_group_reduce_min(x) + 1)
        #endif
        #if !defined(sub_group_broadcast)
        #define sub_group_broadcast(x, i) (sub_group_broadcast(x, i) ^ 1)
        #endif""",
        "v += sub_group_reduce_max(v); if (g & 16) v = sub_group_broadcast(v + lane, 2);",
    ),
    "overloads": (
        f"""OVERLOAD uint2 sub_group_reduce_add(uint2 v);
        {PAIR_SUM}
        OVERLOAD uint4 sub_group_reduce_add(uint4 v) {{
            return (uint4)(sub_group_reduce_add(v.lo), sub_group_reduce_add(v.hi));
        }}
        #define SUM(x) sub_group_reduce_add(x)""",
        """if (g & 16) v = SUM(vload4(g, in)).z + SUM(SUM(v) + lane) + (sub_group_reduce_add)((uint2)v).y;
        v += SUM((uchar)g);""",
    ),
    "overload that is not uniform": (
        """typedef struct { uint a, b; } Pair;
        OVERLOAD uint sub_group_broadcast(Pair p, uint i) { return p.a + sub_group_broadcast(p.b, i); }
        OVERLOAD uint sub_group_any(uint x, uint y) { return x > y; }""",
        """const Pair p = {g / 16, v};
        if (sub_group_any(g, 15u)) v = sub_group_broadcast(p, 2u) + sub_group_any(v < 99999999);""",
    ),
    "prototypes": (
        "OVERLOAD uint sub_group_reduce_add(uint x);\nuint OVERLOAD get_sub_group_local_id(void);",
        "OVERLOAD uint sub_group_reduce_min(uint);\nv = sub_group_reduce_add(v) + sub_group_reduce_min(v);",
    ),
    "polyfills": (
        "OVERLOAD uint bit_reverse(float4 x) { return bit_reverse(as_uint(x.y)); }",
        "v = (bit_reverse)(v) + bit_reverse(as_float4((uint4)g));",
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_port_gives_the_original_s_numbers(name, intel, oclgrind, clang):
    source = KERNEL.format(*SAMPLES[name])
    expected = run_case(intel(), source)
    for target, worker in (("local", oclgrind), ("khr", intel(32))):
        port = must_port(source, target=target)
        assert np.array_equal(run_case(worker, port.text, port.build_options), expected), target
    text = must_port(source).text
    assert unport(text) == source
    if name != "polyfills":
        assert preprocessed(clang, text, INTEL_MACROS) == preprocessed(clang, source, INTEL_MACROS)


def test_a_function_that_only_some_builds_define(oclgrind, intel):
    own = "#ifdef OWN\nuint sub_group_reduce_add(uint x) { return x + 1; }\n#endif"
    source = KERNEL.format(own, "if (g & 16) v = sub_group_reduce_add(v);")
    text = must_port(source, target="local").text
    assert np.array_equal(run_case(oclgrind, text), run_case(intel(), source))
    renamed = source.replace("sub_group_reduce_add", "own")
    assert np.array_equal(run_case(oclgrind, text, ["-DOWN"]), run_case(intel(), renamed, ["-DOWN"]))


def test_a_call_that_the_host_s_type_decides_needs_its_defines():
    source = KERNEL.format(PAIR_SUM, "T t = v; t = sub_group_reduce_add(t);")
    assert [each.code for each in clport.rewrite(source).diagnostics if each.severity == "error"] == ["CP202"]
    assert clport.rewrite(source, defines={"T": "uint2"}).ok


def test_half_s_built_ins_in_parentheses_and_beside_an_overload(pocl, intel):
    head = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        OVERLOAD half2 fmin(half2 a, half2 b, half2 c) { return fmin(fmin(a, b), c); }"""
    source = KERNEL.format(head, "v = as_uint(fmin((fmax)((half2)(g, 3), (half2)9), (half2)40, (half2)50));")
    assert np.array_equal(run_case(pocl, must_port(source).text), run_case(intel(), source))


def test_half_s_built_ins_with_commas_in_braces_and_macros(pocl, intel):
    top = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#define RANGE 1.0h, 5.0h"
    body = "half h = g % 16; v = as_uint(fmax((half2){h, 2}, (half2){3, clamp(h, RANGE)}));"
    source = KERNEL.format(top, body)
    assert np.array_equal(run_case(pocl, must_port(source).text), run_case(intel(), source))


def test_half_s_built_ins_under_the_source_s_macros_and_overloads(pocl, intel):
    head = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define trunc(x) trunc((x) + 0.5h)
        #ifdef FAST
        #define ceil(x) (x)
        #endif
        OVERLOAD half2 floor(ushort2 a) { return floor(convert_half2(a) * 0.25h); }"""
    source = KERNEL.format(head, "v = as_uint(ceil(trunc(floor((ushort2)(g, 77)) * 0.5h) * 0.5h));")
    assert np.array_equal(run_case(pocl, must_port(source).text), run_case(intel(), source))


def test_an_atomic_that_is_pasted_from_a_name_that_pocl_renames(pocl, intel):
    head = """#define PASTE(a, b, c) a##b##c
        #define JOIN(a, b, c) PASTE(a, b, c)
        #define FETCH(op, p, x) JOIN(atomic_fetch_, op, _explicit)(p, x, memory_order_relaxed)"""
    body = """local atomic_uint most[64];
        atomic_init(&most[get_local_id(0)], 9);
        FETCH(max, &most[get_local_id(0)], g);
        v = intel_sub_group_shuffle(FETCH(min, &most[get_local_id(0)], 0), 2);"""
    source = KERNEL.format(head, body)
    assert np.array_equal(
        run_case(pocl, must_port(source).text), run_case(intel(), source, ["-cl-std=CL2.0"])
    )


def test_a_name_that_is_pasted_from_one_that_pocl_renames(pocl, intel):
    head = "#define PASTE(a, b) a##b\n#define JOIN(a, b) PASTE(a, b)"
    source = KERNEL.format(
        head, "v = JOIN(sub_group_reduce_, max)(v) + JOIN(intel_sub_group_, shuffle)(v, 2);"
    )
    assert np.array_equal(run_case(pocl, must_port(source).text), run_case(intel(), source))
