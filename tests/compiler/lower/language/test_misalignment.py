"""Accesses through cast pointers. Oclgrind loads from any address, and reports those that are misaligned."""

import re
import subprocess

import pytest

import clport
from clport.portfile.unport import unport
from compiler.lower.sketches import kernel, reference
from support.cases import launch_of, run_case
from support.porting import must_port

ROW = "(global const uint4*)(in + g * n)"
TO = "(global uint4*)((global uchar*)out + g * 49 + 1)"
BLOCK = "typedef struct { ushort d; uchar high[4]; uchar low[16]; } Block;"


def plain(body, head=""):
    return f"""// launch: global=32 local=16 n=9
{head}
kernel void k(global const uint* in, global uint* out, int n) {{
    const uint g = get_global_id(0), l = get_local_id(0);
    uint4 v = g;
    {body}
    vstore4(v, g + 2048, out);
}}
"""


MISALIGNED = {
    "a load": plain(f"v = *{ROW} + ({ROW})[1].yzwx;"),
    "bytes": plain("v = *(global const uint4*)((global const char*)in + g * 3);"),
    "stores": plain(f"global uint4* p = {TO}; p[0] = v; p[0] *= v; v = p[2] = p[0]++;"),
    "a component": plain("global uint4* p = (global uint4*)(out + 5 * g); p[0].y = 7; (*p).zw += v.xy;"),
    "an arrow": plain(
        f"global uint4* p = (global uint4*)(out + 5 * g); p->y = ({ROW})->w; p->zw = v.xy; v.x = p->y++;"
    ),
    "side effects": plain(f"global const uint4* p = {ROW}; int i = 0; v = *p++; v += p[i++]; v += i;"),
    "helpers": plain(
        "v = sum(row(in, g * n)) + sum((global const uint4*)in);",
        """global const uint4* row(global const uint* p, int i) { return (global const uint4*)&p[i]; }
        uint4 sum(global const uint4 p[]) { return p[0] + p[1]; }""",
    ),
    "a typedef": plain("v = *(Row)(in + g);", "typedef global const uint4* Row;"),
    "no cast": plain("global const void* any = in + g; global const uint4* p = any; v = *p;"),
    "a macro": plain("v = AT(in + g) + AT(in); ", "#define AT(p) (*(global const uint4*)(p))"),
    "a stored macro": plain(f"global uint4* p = {TO}; P(0) = v; v += P(0);", "#define P(i) p[i]"),
    "a structure's pointer": plain(
        f"Rows r = {{{ROW}}}; v = first(&r);",
        "typedef struct { global const uint4* p; } Rows; uint4 first(const Rows* r) { return r->p[0]; }",
    ),
    "an out parameter": plain(
        "global const uint4* p = 0; find(&p, in + g); v = *p;",
        "void find(global const uint4** p, global const uint* q) { *p = (global const uint4*)q; }",
    ),
    "a union": plain("union { global const uint* a; global const uint4* b; } u; u.a = in + g; v = *u.b;"),
    "an integer": plain("v = *(global const uint4*)((size_t)in + 4 * g);"),
    "a member": plain(
        "global const Pair* p = (global const Pair*)(in + g); Pair q = p[1]; v = p->b + q.a;",
        "typedef struct { uint4 a, b; } Pair;",
    ),
    "a loop": plain("global const uint* p = in; for (int i = 0; i < n; i++, p += 6) v += *(global uint4*)p;"),
    "a later value": plain(
        "int at = 4 * g; for (int i = 0; i < n; i++) { v += *(global uint4*)(in + at); at++; }"
    ),
    "local memory": plain(
        "local uint t[128]; *(local uint4*)(t + 5 * l) = v; barrier(CLK_LOCAL_MEM_FENCE);"
        "v = *(local uint4*)&t[5 * (l ^ 1)];"
    ),
    "private memory": plain("uint a[8] = {1, 2, 3, 4, 5, 6, 7, 8}; v = *(uint4*)(a + g % 4);"),
    "constant memory": plain(
        "v = *(constant uint4*)(t + g % 4);", "constant uint t[8] = {1, 2, 3, 4, 5, 6, 7, 8};"
    ),
    "a scalar in a block": plain(
        "global uchar* p = ((global Block*)in)[g].high; v.x = *(global uint*)p;", BLOCK
    ),
    "a scalar among shorts": plain("v.x = *(global const uint*)((global const ushort*)in + g);"),
}

ALIGNED = [
    "v = ((global const uint4*)in)[g + n];",
    "v.x = ((global const uint4*)(in + 4 * g))->y;",
    "v = *(global const uint4*)(in + 4 * (g + n)) + *(global const uint4*)&in[(g << 3) + (n & ~3)];",
    "for (int i = g * 4; i < n; i += 64) v += *(global const uint4*)(in + i);",
    "v.xy = *(global const uint2*)(in + mad24(g, 2u, n > 3 ? 4u : 6u));",
    "v.x = *(global const uint*)((global const char*)in + n * g);",
    "global const uint4* p = (global const uint4*)(in + g); v = vload4(0, (global const uint*)p);",
    "\n#ifdef A\nglobal const int* p = (global const int*)in + 1;\n#else\nglobal const uint* p = in + 1;\n"
    "#endif\nv = p[g];",
    "uchar a[8] = {0}; v.x = *(uint*)(a + 4);",
]


def unchecked(oclgrind, source, options=()):
    result = oclgrind.run(source, list(options), [launch_of(source)])
    assert any("aligned" in each for each in result.findings)
    return result.buffers[0][1].tolist()


@pytest.mark.parametrize("name", MISALIGNED)
def test_a_port_is_right_at_any_address(name, oclgrind, pocl):
    source, options = MISALIGNED[name], ["-cl-opt-disable"]
    expected, port = unchecked(oclgrind, source, options), must_port(source).text
    assert run_case(oclgrind, port, options).tolist() == expected
    assert run_case(pocl, port).tolist() == expected
    assert unport(port) == source


@pytest.mark.parametrize("target", ["auto", "khr"])
def test_intels_processors_need_the_port_too(target, intel, oclgrind):
    source = MISALIGNED["stores"]
    expected = unchecked(oclgrind, source, ["-cl-opt-disable"])
    assert run_case(intel(), must_port(source, target=target).text).tolist() == expected


@pytest.mark.parametrize("body", ALIGNED)
def test_what_is_proved_aligned_comes_back_as_it_is(body):
    assert clport.rewrite(plain(body)).text == plain(body)


def test_an_array_is_aligned_in_place_of_its_accesses(oclgrind):
    source = plain("local uint t[64]; *(local uint4*)&t[4 * l] = v; v = ((local uint4*)t)[l] + 1;")
    port = must_port(source, target="local").text
    assert "local uint CLPORT_ALIGNED_TO(16) t[64]; *(local uint4*)&t[4 * l] = v;" in port
    assert run_case(oclgrind, port).tolist() == run_case(oclgrind, source).tolist()


@pytest.mark.parametrize("body", ["v = *(global T*)(in + g);", "int at = N; v = *(global uint4*)(in + at);"])
def test_a_hosts_type_may_be_a_vector_and_its_number_odd(body, oclgrind):
    source, options = plain(body), ["-cl-opt-disable", "-DT=uint4", "-DN=1"]
    port = must_port(source, target="local").text
    assert run_case(oclgrind, port, options).tolist() == unchecked(oclgrind, source, options)


def template(body, head=""):
    return plain(body, head).replace("const uint* in", "const T* in")


RETYPED = {
    "a load": template("v = *(global const VEC_T*)(in + g);"),
    "a store": template("global T* p = (global T*)out; *(global VEC_T*)&p[5 * g] = v;"),
    "a moved pointer": template("in++; global const VEC_T* p = (global const VEC_T*)in; v = p[g];"),
    "by way of bytes": template("v = *(global const VEC_T*)((global const char*)(in + g) + 16);"),
    "by way of void": template("global const void* any = in + g; global const VEC_T* p = any; v = *p;"),
    "a helper": template(
        "v = at(in + g);", "VEC_T at(global const T* p) { return *(global const VEC_T*)p; }"
    ),
    "a macro": template("v = AT(in + g);", "#define AT(p) (*(global const VEC_T*)(p))"),
    "a member": template(
        "global T* p = ((global S*)in)->b; v = *(global VEC_T*)p;", "typedef struct { T a, b[4]; } S;"
    ),
    "no cast": template("global const VEC_T* p = in + g; v = *p;"),
    "an assignment": template("global VEC_T* p; global T* q = out; p = &q[5 * g]; p[0] = v;"),
    "an argument": template("v = at(in + g);", "VEC_T at(global const VEC_T* p) { return *p; }"),
    "a result": template(
        "v = *row(in, g);", "global const VEC_T* row(global const T* p, int i) { return p + i; }"
    ),
    "a choice": template("global const VEC_T* p = n ? in + g : in; v = *p;"),
    "a member that is set": template(
        "struct R r; r.p = in + g; v = *r.p;", "struct R { global const VEC_T* p; };"
    ),
    "a member's initializer": template(
        "R r = {in + g}; v = r.p[0];", "typedef struct { global const VEC_T* p; } R;"
    ),
    "an array of pointers": template("global const VEC_T* p[2] = {in, in + g}; v = *p[n & 1];"),
    "to a named vector": template("global const uint4* p = in + g; v = *p;"),
    "from a named scalar": plain("global const VEC_T* p = in + g; v = *p;"),
    "a private array": template("T a[8] = {1, 2, 3, 4, 5, 6, 7, 8}; VEC_T* p = a + g % 4; v = *p;"),
    "a scalar": template("v.x = *(global const ulong*)(in + g);"),
    "private memory": template("T a[8] = {1, 2, 3, 4, 5, 6, 7, 8}; v = *(VEC_T*)(a + g % 4);"),
}


@pytest.mark.parametrize("name", RETYPED)
def test_one_of_the_hosts_types_may_be_wider_than_another(name, oclgrind):
    source, options = RETYPED[name], ["-cl-opt-disable", "-DT=uint", "-DVEC_T=uint4"]
    port = must_port(source, target="local").text
    assert run_case(oclgrind, port, options).tolist() == unchecked(oclgrind, source, options)


@pytest.mark.parametrize(
    "body",
    [
        "v = ((global const VEC_T*)in)[g];",
        "v = *(global const VEC_T*)&in[0];",
        "v.x = *(global T*)(in + g);",
        "global const VEC_T* p = in; v = p[g];",
        "global const T* p = n ? in + g : in + 1; p += 2; global const T* q; q = p++; v.x = *q;",
        "global const T* p[2] = {in, in + g}; v.x = *p[n & 1];",
        "v.x = *(global const T*)((global const char*)(in + g) + n);",
        "global const char* p = NULL; if (n) p = (global const char*)in + n; v.x = *(global const uint*)p;",
    ],
)
def test_a_hosts_type_stays_at_a_buffers_start_and_at_its_own_elements(body):
    assert clport.rewrite(template(body)).text == template(body)


def test_a_hosts_type_stays_through_helpers_and_members():
    head = """typedef struct { global const T* p; } R;
    global const T* next(global const T* p) { return p + 1; }"""
    source = template("R r = {next(in + g)}; r.p++; global const T* p = next(r.p); v.x = *p + *r.p;", head)
    assert clport.rewrite(source).text == source


@pytest.mark.parametrize(
    "body",
    [
        "if (sg) AT(in + lane).x + v > 7 ? v = sub_group_reduce_add(AT(in + g).y) : 0;",
        "if (g & 16) AT(out + 64 + 5 * g) = sub_group_reduce_max(v) + AT(in + sub_group_broadcast(lane, 3));",
        "uint at = 5 * g; AT(out + 64 + at) = v; AT(out + 64 + at) += 1; /*sync*/"
        "v = AT(out + 64 + 5 * (g ^ 1)).z;",
        "if (sg) return; AT(out + 64 + 5 * g) = v; v = sub_group_reduce_min(v);",
    ],
)
def test_beside_exchanges(body, intel, oclgrind):
    cast = "#define AT(p) (*(global uint4*)(p))"
    packed = "typedef struct __attribute__((packed)) { uint4 v; } P;\n#define AT(p) ((global P*)(p))->v"
    port = must_port(kernel(body, cast), target="local").text
    assert run_case(oclgrind, port, ["-cl-opt-disable"]).tolist() == reference(intel(), kernel(body, packed))


def test_a_gpu_keeps_the_wide_access(clang):
    port = must_port(plain(f"*{TO} = *{ROW};"), target="nvidia").text
    command = [clang, "-x", "cl", "-target", "nvptx64-nvidia-nvcl", "-O2", "-S", "-o", "-", "-"]
    ptx = subprocess.run(command, input=port, capture_output=True, text=True, check=True).stdout
    found = set(re.findall(r"\b(?:ld|st)(?:\.volatile)?\.global(?:\.v4)?\.u\d+", ptx))
    assert {
        "ld.global.v4.u32",
        "st.global.v4.u32",
        "ld.volatile.global.u32",
        "st.volatile.global.u8",
    } <= found
