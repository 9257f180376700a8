"""Which statements keep their sums in the tensor cores' layout, and that the results do not show it.

Only an NVIDIA GPU runs that layout: set `CLPORT_TEST_NVIDIA=1` there. The reference is the `local` port.
"""

import os

import numpy as np
import pytest

from clport import device
from clport.api import port_source
from clport.options import Options
from clport.portfile.unport import unport
from support.compiler import complaints
from support.porting import must_port

KERNEL = """
#define MAD(i, sums) intel_sub_group_i8_u8_matrix_mad_k32(a[(i) * 96 + g], b[(i) * 96 + g], sums)
#define OPERANDS global const short8 *a, global const uint8 *b, int g
typedef struct {{ int first; int8 t[2]; int8 u; }} Sums;
{helpers}
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global const short8 *a, global const uint8 *b, global int8 *out, int n) {{
    const int g = get_global_id(0), sg = g / 16;
    int8 s = out[g], t[2] = {{out[96 + g], out[192 + g]}};
    {body}
    out[g] = s; out[96 + g] = t[0]; out[192 + g] = t[1];
}}
"""
LOOP = "for (int i = 0; i < n; i++) "
STEP = "int8 once(OPERANDS, int i, int8 sums) { return MAD(i, sums); }"
RECORD = "Sums r = {g, {t[0], t[1]}, s}; %s s = r.u + r.first; t[0] = r.t[0]; t[1] = r.t[1];"
KEPT = {
    "plain": LOOP + "s = MAD(i, s);",
    "array": LOOP + "t[i & 1] = MAD(i, t[i & 1]);",
    "pragma": "\n#pragma unroll 2\n" + LOOP + "s = MAD(i, s);",
    "unbraced arm": "if (n > 1) " + LOOP + "s = MAD(i, s); else s = 7;",
    "elementwise": LOOP + "{ t[0] += MAD(i, (int8)0) * n; s = max(s, t[0] >> 1) - (int8)(i); }",
    "swap": LOOP + "{ int8 old = t[0]; t[0] = MAD(i, t[1]); t[1] = i > 1 ? old : s; }",
    "list": LOOP + "{ const int8 both[3] = {MAD(i, s), t[0]}; s = both[i % 3]; t[0] = both[0]; }",
    "zero": "const int8 zero = 0; " + LOOP + "s += MAD(i, zero);",
    "old counter": "int i; for (i = 0; i < n; i++) s = MAD(i, s);",
    "while": "int i = n; while (i--) { if (i == 1) continue; s = MAD(i, s); if (i == 2) break; }",
    "bound of a sub-group": "const int m = sg % 4 / 3 + 2; for (int i = 0; i < m; i++) s = MAD(i, s);",
    "scale of a lane": "const int by = g % 64 < 32 ? 3 : g; " + LOOP + "s = MAD(i, s * by);",
    "return": "if (sg == 2) return; " + LOOP + "s = MAD(i, s);",
    "branch": "if (sg != 3) { " + LOOP + "s = MAD(i, s); } s += sub_group_broadcast(s.s3, 2);",
    "alias": "int8 *p = t; int8 *q = p + 1; " + LOOP + "{ *q = MAD(i, p[0]); t[0] = MAD(i, t[1]); }",
    "inner loop": "for (int j = 0; j < sg % 3; j++) { " + LOOP + "s = MAD(i, s); s.s1 += g; }",
    "another exchange": "int x = g; " + LOOP + "{ x += sub_group_reduce_add(x); s = MAD(i, s); } s.s2 += x;",
    "fewer rows beside": "int2 x = g; "
    + LOOP
    + "{ x = intel_sub_group_i8_u8_matrix_mad_k32(a[g].s12, b[g], x); s = MAD(i, s); } s.s23 += x;",
    "by value": (STEP, LOOP + "s = once(a, b, g, i, s); t[0] = once(a, b, g, 0, t[0]); t[0].s0 += g;"),
    "by pointer": (
        "void repeat(OPERANDS, int n, int8 *p) { " + LOOP + "p[i % 2] = MAD(i, p[i % 2]); }",
        "repeat(a, b, g, n, t);",
    ),
    "member": (
        "void add(OPERANDS, int i, Sums *r) { r->t[1] = MAD(i, r->t[1]); r->u.s1 += r->first++; }",
        RECORD % (LOOP + "add(a, b, g, i, &r);"),
    ),
    "constant member": "struct { const int8 c; int8 u; } r = {s, t[0]}; "
    + LOOP
    + "r.u += MAD(i, r.c); s = r.u; t[1] = r.c;",
    "packed": "struct __attribute__((packed)) { char c; int8 u[2]; } r = {1, {s, t[0]}}; "
    + LOOP
    + "r.u[i & 1] = MAD(i, r.u[0]); s = r.u[0]; t[1] = r.u[1];",
    "macro": ("#define RUN(v) " + LOOP + "v = MAD(i, v);", "RUN(s) s.s1 += g; RUN(t[1])"),
    "structure by value": (
        "Sums add(OPERANDS, int i, Sums r) { r.u = MAD(i, r.u); return r; }",
        RECORD % (LOOP + "r = add(a, b, g, i, r);"),
    ),
    "nested regions": (
        "int8 repeat(OPERANDS, int n, int8 s) { " + LOOP + "s = MAD(i, s); return s; }",
        "for (int j = 0; j < 2; j++) s = repeat(a, b, g, n, s); t[0] = repeat(a, b, g, n, out[g]);",
    ),
}
SEEN = "the sums are used in Intel's layout"
REFUSED = {
    "component": (LOOP + "{ s = MAD(i, s); s.s1 += 1; }", SEEN),
    "swizzle": (LOOP + "s = MAD(i, s.s76543210);", SEEN),
    "store": (LOOP + "{ s = MAD(i, s); out[288 + g] = s; }", "`out` cannot be converted"),
    "operand": (LOOP + "s = intel_sub_group_i8_i8_matrix_mad_k32(a[g], s, s);", SEEN),
    "cast alias": ("int *p = (int *)t; " + LOOP + "{ t[0] = MAD(i, t[0]); p[3] += i; }", SEEN),
    "moved alias": (
        "int8 *p = &s; if (n) p = t; " + LOOP + "{ t[0] = MAD(i, t[0]); p->s1++; }",
        "out of sight",
    ),
    "returned alias": (
        ("int8 *next(int8 *p) { return p + 1; }", "int8 *p = next(t); " + LOOP + "*p = MAD(i, *p);"),
        "comes from an earlier call",
    ),
    "address as a number": (
        "const ulong at = (ulong)b; " + LOOP + "s = MAD(i, s) + *(global int8 *)(at + 32 * i);",
        "made from a number",
    ),
    "name of a macro": ("int8 *p = &s;\n#define s t\n" + LOOP + "*p = MAD(i, *p);\n#undef s", "also a macro"),
    "list of numbers": (LOOP + "{ int8 both[2] = {MAD(i, s), g}; s = both[i & 1]; }", SEEN),
    "list for a structure": (LOOP + "{ struct { int8 u; } r = {MAD(i, s)}; s = r.u.s76543210; }", SEEN),
    "vector of numbers": (LOOP + "s = MAD(i, s) + (int8)(1, 2, 3, 4, 5, 6, 7, 8);", SEEN),
    "index from memory": (LOOP + "t[b[sg].s0 & 1] = MAD(i, t[0]);", "depends on memory"),
    "index from an id": (LOOP + "t[get_sub_group_id() & 1] = MAD(i, t[0]);", "depends on `get_sub_group_id`"),
    "reset by a lane": (
        LOOP + "{ s = MAD(i, s); if (get_local_id(0) & 4) s = 0; }",
        "depends on `get_local_id`",
    ),
    "return": (LOOP + "{ s = MAD(i, s); if (i > 9) return; }", "by a jump"),
    "union": (
        "union { int8 v; int e[8]; } u = {s}; " + LOOP + "{ u.v = MAD(i, u.v); u.e[1]++; } s = u.v;",
        SEEN,
    ),
    "lane's constant": (
        ("int8 pick(int x) { if (get_local_id(0) & 1) return 0; return 5; }", LOOP + "s += MAD(i, pick(i));"),
        "depends on `get_local_id`",
    ),
}
READS = """
#define MATRIX (global void *)b, 152, 41, 192
#define READ(shape, x, y, to) intel_sub_group_2d_block_read_##shape(MATRIX, (int2)(x, y), to)
#define PRODUCT(x, y, sums) intel_sub_group_i8_i8_matrix_mad_k32(x, y, sums)
#define A READ(8b_8r32x1c, 44 * i - 12, 7 * sg - 2, (ushort *)&x)
#define B READ(32b_8r16x1c, 4 * i + 3 * sg - 5, 9 * i, (uint *)&y)
"""
"""The places are inside the matrix, over each of its edges, and not aligned."""
LOADED = {
    "plain": LOOP + "{ short8 x; int8 y; A; B; s = PRODUCT(x, y, s); }",
    "declared before": "short8 x; int8 y; " + LOOP + "{ A; B; s = PRODUCT(x, y, s); }",
    "several blocks": LOOP + "{ short8 x[4]; int8 y; READ(16b_16r16x2c, 14 * i - 4, 5 * sg, (ushort *)x); B;"
    "for (int j = 0; j < 4; j++) t[j / 2] = PRODUCT(x[j], y + j, t[j / 2]); }",
}
SHUFFLED = {
    "looked at": LOOP + "{ short8 x; int8 y; A; B; s = PRODUCT(x, y, s); out[288 + g].s0 = x.s1; }",
    "used later": "short8 x; int8 y; " + LOOP + "{ A; B; s = PRODUCT(x, y, s); } s.s0 += x.s1;",
    "from elsewhere too": LOOP + "{ short8 x; int8 y; A; B; s = PRODUCT(a[g], y, PRODUCT(x, y, s)); }",
    "another read": LOOP + "{ short8 x; int8 y; ushort e[8]; A; B; READ(16b_8r16x1c, 0, i, e);"
    "out[288 + g].s0 = e[1]; s = PRODUCT(x, y, s); }",
    "guarded": LOOP + "{ short8 x = 0; int8 y; if (sg & 1) A; B; s = PRODUCT(x, y, s); }",
}
COMMON = "4 * i + get_group_id(0) - 5, 9 * i - 1"
SHARED = {
    shape: LOOP + f"{{ short8 x; int8 y[{count}]; A; READ({shape}, {COMMON}, (uint *)y);"
    f"for (int j = 0; j < {count}; j++) t[j & 1] = PRODUCT(x, y[j] + j, t[j & 1]); }}"
    for shape, count in {
        "32b_8r16x1c": 1,
        "32b_32r16x1c": 4,
        "transform_16b_32r16x2c": 4,
        "transform_8b_32r16x2c": 2,
        "transpose_32b_16r8x1c": 1,
    }.items()
}
COMMON_B = f"READ(32b_8r16x1c, {COMMON}, (uint *)&y)"
SHARED["with no read of `a`"] = LOOP + f"{{ int8 y; {COMMON_B}; s = PRODUCT(a[g], y, s); }}"
UNSHARED = {
    "of a sub-group": LOADED["plain"],
    "looked at": LOOP + f"{{ short8 x; int8 y; A; {COMMON_B}; s = PRODUCT(x, y, s); out[288 + g] = y; }}",
    "in an outer loop": f"for (int j = 0; j < 2; j++) {{ {SHARED['32b_8r16x1c']} t[0].s1 += g; }}",
    "two lanes of rows": SHARED["32b_32r16x1c"]
    .replace("32b_32r16x1c", "transpose_32b_32r8x1c")
    .replace("y[4]", "y[4] = {0}"),
}
CASES = KEPT | {f"refused {name}": case for name, (case, _) in REFUSED.items()}
CASES |= {f"read {name}": (READS, body) for name, body in (LOADED | SHUFFLED).items()}
CASES |= {f"shared {name}": (READS, body) for name, body in (SHARED | UNSHARED).items()}


def source_of(case):
    helpers, body = ("", case) if isinstance(case, str) else case
    return KERNEL.format(helpers=helpers, body=body)


def remarks(source, **options):
    port = port_source(source, "k.cl", Options(target="nvidia", **options), with_remarks=True)
    assert port.ok, port.diagnostics
    return [each for each in port._remarks if each.optimization == "fragments"]


@pytest.mark.parametrize("name", KEPT)
def test_sums_stay_in_fragments(name):
    assert any(each.applied for each in remarks(source_of(KEPT[name])))


@pytest.mark.parametrize("name", REFUSED)
def test_sums_that_could_be_seen_stay_in_their_lanes(name):
    case, why = REFUSED[name]
    (remark,) = remarks(source_of(case))
    assert not remark.applied
    assert why in remark.message


@pytest.mark.parametrize("name", LOADED | SHUFFLED)
def test_block_reads_load_in_fragments_what_only_products_see(name):
    found = remarks(source_of((READS, (LOADED | SHUFFLED)[name])))
    assert {(each.applied, "also loads `a`" in each.message) for each in found} == {(True, name in LOADED)}


@pytest.mark.parametrize("name", SHARED | UNSHARED)
def test_sub_groups_load_together_a_b_that_they_share(name):
    found = remarks(source_of((READS, (SHARED | UNSHARED)[name])))
    assert {(each.applied, "`b`" in each.message) for each in found} == {(True, name in SHARED)}


def test_packed_work_groups_share_no_b():
    found = remarks(source_of((READS, SHARED["32b_8r16x1c"])), local_size=(16, 1, 1), pack=128)
    assert {(each.applied, "`b`" in each.message) for each in found} == {(True, False)}


@pytest.mark.parametrize(("shape", "pack"), [(None, 0), ((8, 2, 1), 0), ((8, 2, 1), 128)])
def test_a_work_group_with_short_rows_does_not_ask_for_whole_ones(shape, pack):
    source = source_of((READS, LOADED["plain"])).replace("sg = g / 16", "sg = get_local_id(1)")
    text = port_source(source, "k.cl", Options(target="nvidia", local_size=shape, pack=pack)).text
    (mark,) = (line for line in text.splitlines() if "CLPORT_FRAGMENTS(CLPORT_ALIKE" in line)
    assert ("CLPORT_IN_ROWS" in mark) == (shape is None)


def test_a_hosts_macro_may_see_the_sums():
    source = source_of(LOOP + "{ s = MAD(i, s); HOOK(i); }")
    assert not any(each.applied for each in remarks(source))
    assert all(each.applied for each in remarks(source, defines={"HOOK(i)": ""}))


@pytest.mark.parametrize("name", ["pragma", "branch", "nested regions"])
def test_the_marks_build_and_can_be_taken_out(name, clang):
    source = source_of(KEPT[name])
    text = must_port(source).text
    assert "CLPORT_FRAGMENTS(CLPORT_ALIKE(n), CLPORT_SUMS(s))" in text
    assert (
        complaints(clang, text, ["-Werror", "-Wno-unused", "-DCLPORT_FORCE_NVIDIA"], "nvptx64-nvidia-nvcl")
        == ""
    )
    assert unport(text) == source


def test_a_constant_member_is_converted_with_no_warning(clang):
    text = must_port(source_of(KEPT["constant member"])).text
    assert (
        complaints(clang, text, ["-Werror", "-Wno-unused", "-DCLPORT_FORCE_NVIDIA"], "nvptx64-nvidia-nvcl")
        == ""
    )


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("CLPORT_TEST_NVIDIA"), reason="CLPORT_TEST_NVIDIA is not set")
@pytest.mark.parametrize("name", CASES)
def test_the_layout_does_not_show(name):
    random = np.random.default_rng(19)
    buffers = [random.integers(0, 256, 5 * 96 * 32, np.uint8) for _ in range(3)]
    launches = [device.Launch("k", (96,), (items,), [*buffers, np.int32(5)]) for items in (16, 32, 48, 96)]
    ports = (must_port(source_of(CASES[name]), target=each) for each in ("local", "nvidia", "auto"))
    wanted, *others = (
        [each[2] for each in device.run(e.text, e.build_options, launches).buffers] for e in ports
    )
    assert (wanted[0] != buffers[2]).any()
    np.testing.assert_array_equal(others, [wanted] * 2)
