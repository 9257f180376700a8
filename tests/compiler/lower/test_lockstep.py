"""Kernels that name no sub-group are ported on evidence, and then treated as any port."""

import numpy as np
import pytest

import clport
from clport.device import BuildError, Launch
from support.cases import INPUT, case, run_case
from support.command import clport as command
from support.compiler import INTEL_MACROS, preprocessed
from support.porting import must_port

HEAD = """// launch: global=256 local=128 n=200
#define B barrier(CLK_LOCAL_MEM_FENCE);
#define STEP(d) p[l] += p[l + d]
void tail(volatile local uint *p, uint l) { STEP(32); STEP(16); STEP(8); STEP(4); STEP(2); STEP(1); }
void put(global uint *p, uint i, uint x) { p[i] = x; }
uint get(const global uint *p, uint i) { return p[i]; }
uint swapped(local uint *p, uint l, uint x) { p[l] = x; B x = p[l ^ 1]; B return x; }
"""
HOLDERS = """
typedef struct { SPACE uint *p; } One;
typedef struct { uint n; One in[2]; } Nest;
void store(One *b, uint i, uint x) { b->p[i] = x; }
uint load(One b, uint i) { return b.p[i]; }
uint nested(const Nest *b, uint j, uint i) { return load(b->in[j], i); }
uint picked(SPACE uint **q, uint j, uint i) { return q[j][i]; }
"""
HELD = [
    "One b = {AT}; store(&b, l, x); y = load(b, l ^ 1);",
    "Nest b = {.in[1].p = AT}; store(&b.in[1], l, x); y = nested(&b, n > 0, l ^ 1);",
    "SPACE uint *q[] = {AT, AT + 1}; q[0][l] = x; y = picked(q, ~l & 1, l & ~1);",
]
RANK = "uint r = 0; for (int i = 0; i < 128; i++)"
FLAGS = f"local uint f[128]; f[l] = x & 1; t[l] = 0; B uint ones = 0; {RANK}"
ORDERED = {
    "rank_in_place": f"t[l] = x; B {RANK} r += t[i] < x || (t[i] == x && i < l); @ t[r] = x; B y = t[l];",
    "rank_by_a_branch": f"""{RANK} if (in[g - l + i] % 9 * 128 + i < x % 9 * 128 + l) r++;
        t[r] = x; @ y = t[l];""",
    "compaction": f"{FLAGS} if (i < l) r += f[i]; if (x & 1) t[r] = x; @ y = t[l];",
    "split": f"""{FLAGS} {{ ones += f[i]; if (i < l) r += f[i]; }}
        t[x & 1 ? 128 - ones + r : l - r] = x; @ y = t[l];""",
    "atomic_total": "t[l] = 0; B atomic_add(t, x); @ y = atomic_or(t, 0);",
    "atomic_peek": "t[l] = 0; B uint at = atomic_inc(t); @ y = atomic_cmpxchg(t, 0, 0) - at / 128;",
    "atomic_take": "t[l] = 0; B atomic_max(t, x); @ if (l == 0) y = atomic_xchg(t, 0);",
}
"""Each lacks a barrier at its `@`."""
TWINS = {
    **{name: (body.replace("@", ""), body.replace("@", "B")) for name, body in ORDERED.items()},
    "tail_in_helper": (
        "t[l] = x; B if (l < 64) t[l] += t[l + 64]; B if (l < 32) tail(t, l); B y = t[0];",
        "t[l] = x; B for (uint s = 64; s; s /= 2) { if (l < s) t[l] += t[l + s]; B } y = t[0];",
    ),
    "scan_of_warps": (
        "t[l] = x; for (uint d = 1; d < 32; d *= 2) if ((l & 31) >= d) t[l] += t[l - d]; y = t[l];",
        "t[l] = x; B for (uint i = l & ~31; i <= l; i++) y += t[i];",
    ),
    "computed_indices": (
        "t[convert_uchar_sat(l)] = x; y = t[hadd(l, (uint)(l * 0.5f))];",
        "y = in[g - l + (l + l / 2) / 2];",
    ),
    "array_of_buffers": (
        "local uint u[128]; local uint *q[2] = {t, u}; t[l] = x; B "
        "for (int i = 0; i < 2; i++) q[~i & 1][l] = q[i & 1][l ^ (i + 1)]; y = t[l];",
        "y = in[g ^ 3];",
    ),
    "vector_from_a_buffer": ("out[g] = x; y = vload4(g / 4, out).y;", "y = in[g / 4 * 4 + 1];"),
    "array_in_a_member": (
        "typedef struct { uint v[128]; } Row; global Row *r = (global Row *)out; "
        "r[g / 128].v[l] = x; y = r[g / 128].v[l ^ 1]; r[g / 128].v[l] = y; return;",
        "y = in[g ^ 1];",
    ),
    "buffer_through_helpers": ("put(out, g, x); y = get(out, g ^ 1);", "y = in[g ^ 1];"),
    "base_from_an_array": (
        "local uint s[1], u[256]; if (!l) s[0] = in[0] & 16; B u[s[0] + l] = x; y = u[s[0] + (l ^ 1)];",
        "y = in[g ^ 1];",
    ),
    "mask_from_a_second_element": (
        "local uint s[2], u[256]; if (l < 2) s[l] = n / 8 + l; B u[s[0] + l] = x; y = u[s[0] + (l ^ s[1])];",
        "y = in[g ^ 26];",
    ),
    "late_round": (
        "for (int i = 0; i < 64; i++) if (i == 50) { t[l] = x + i; y = t[l ^ 1]; }",
        "y = in[g ^ 1] + 50;",
    ),
    "later_work_group": ("t[l] = x; if (g >= 128) y = t[l ^ 1];", "if (g >= 128) y = in[g ^ 1];"),
    "loaded_writer": ("if (l == (in[0] & 31)) t[0] = x; y = t[0];", "y = in[g - l + (in[0] & 31)];"),
    "high_bits": ("t[l] = x; y = t[l ^ x >> 28];", "y = in[g ^ x >> 28];"),
    "later_store_wins": ("t[l] = x; t[l ^ 32] = ~x; B y = t[l];", "y = ~in[g ^ 32];"),
    "store_over_a_shifted_one": (
        "volatile local uint u[144]; u[l] = 0; u[l + 16] = x; B y = u[l];",
        "y = l < 16 ? 0 : in[g - 16];",
    ),
    "barrier_for_the_other_memory": (
        "t[l] = x; barrier(CLK_GLOBAL_MEM_FENCE); y = t[127 - l];",
        "y = in[g ^ 127];",
    ),
    "tail_in_a_buffer": (
        "global uint *p = out + g - l; p[l] = x; for (uint s = 64; s; s /= 2) if (l < s) STEP(s); y = p[0];",
        "for (uint i = 0; i < 128; i++) y += in[g - l + i];",
    ),
    "buffer_past_a_local_barrier": ("out[g] = x; B y = out[g ^ 5]; B", "y = in[g ^ 5];"),
    "return_before_helper": (
        "if (g >= n) return; y = swapped(t, l, x);",
        "if (g >= n) return; y = in[g ^ 1];",
    ),
    "uneven_rounds": (
        "for (uint i = l; i < n; i += 128) y += swapped(t, l, x + i);",
        "for (uint i = l; i < n; i += 128) y += in[g ^ 1] + (i ^ 1);",
    ),
    "idle_arm": (
        "if (g < n) { t[l] = x; B y = t[l ^ 2]; } else { B }",
        "if (g < n) y = in[g ^ 2];",
    ),
    "beside_a_collective": (
        "t[l] = x; y = t[l ^ 8] + work_group_broadcast(x, 3);",
        "y = in[g ^ 8] + in[g - l + 3];",
    ),
    "barrier_beside_lanes": (
        "if (g >= n) return; y = swapped(t, l, x) + get_sub_group_local_id() % 2;",
        "if (g >= n) return; y = in[g ^ 1] + l % 2;",
    ),
}
WITH_SUB_GROUPS = """
__attribute__((intel_reqd_sub_group_size(16)))
kernel void other(global uint *p) {
    local uint t[64];
    if (get_local_id(0) < 16) p[get_global_id(0)] = sub_group_reduce_add(p[0]);
    if (get_local_id(0) < 32) tail(t, get_local_id(0));
}
"""
NAMES = ["return_before_barrier", "volatile_tail", "wave64_tail"]


def kernel(body):
    return f"""{HEAD}kernel void k(global const uint *in, global uint *out, int n) {{
    local uint t[128];
    const uint g = get_global_id(0), l = get_local_id(0);
    uint x = in[g], y = 0;
    {body}
    out[g] = y;
}}
"""


def check(worker, name, target, more=""):
    original, portable = map(kernel, TWINS[name])
    port = must_port(original + more, target=target)
    assert run_case(worker, port.text, port.build_options).tolist() == run_case(worker, portable).tolist()


@pytest.mark.parametrize("name", TWINS)
def test_local_in_oclgrind(oclgrind, name):
    check(oclgrind, name, "local")


@pytest.mark.parametrize("body", HELD)
@pytest.mark.parametrize(("space", "start"), [("global", "out + g - l"), ("local", "t")])
def test_a_pointer_in_an_aggregate(oclgrind, space, start, body):
    source = kernel(body).replace(HEAD, HEAD + HOLDERS).replace("SPACE", space).replace("AT", start)
    port = must_port(source, target="local").text
    assert run_case(oclgrind, port).tolist() == run_case(oclgrind, kernel("y = in[g ^ 1];")).tolist()


NUMBERS = {
    "a buffer": ("", "s[0]", "s[1]"),
    "arguments": ("", "a", "b"),
    "members of an argument": ("", "two.a", "two.b"),
    "a vector from a buffer": ("const uint2 v = *(global uint2 *)s;", "v.x", "v.y"),
    "a structure from a buffer": ("const Two c = *(global const Two *)s;", "c.a", "c.b"),
    "a structure in local memory": ("local Two t; if (!l) t = two; B const Two c = t;", "c.a", "t.b"),
}
MISMATCHES = {
    "strides": "u[l] = u[l + 128] = 0; B u[l * {0}] = x; /*sync*/ y = u[l * {1}];",
    "one stride": "u[l] = u[l + 128] = 0; B u[l] = x; /*sync*/ y = u[l * {1}];",
    "masks": "u[l ^ {0}] = x; /*sync*/ y = u[l ^ {1}];",
    "bases": "u[{0} + l] = x; /*sync*/ if (l < 126) y = u[{1} + (l ^ 1)];",
    "shifts": "u[{0} + l] = x; /*sync*/ if (l < 126) y = u[{1} + l];",
    "after a fill": "u[l] = u[l + 128] = 0; B u[{0} + 65 + l] = x; /*sync*/ y = u[{1} + 64 + (l ^ 1)];",
}


@pytest.mark.parametrize("form", MISMATCHES)
@pytest.mark.parametrize("numbers", NUMBERS)
def test_accesses_that_depend_on_different_numbers(oclgrind, numbers, form):
    start, *names = NUMBERS[numbers]
    source = f"""{HEAD}typedef struct {{ uint a, b; }} Two;
kernel void k(global const uint *in, global uint *out, global uint *s, uint a, uint b, Two two) {{
    local uint u[256];
    uint l = get_local_id(0), x = in[l], y = 0;
    {start} {MISMATCHES[form].format(*names)}
    out[l] = y;
}}"""
    pair = np.array([1, 2], np.uint32)
    arguments = [INPUT, np.zeros(128, np.uint32), pair, *pair, pair.view(np.uint64)[0]]
    expected, ported = (
        oclgrind.run(each, [], [Launch("k", (128,), (128,), arguments)])
        for each in (source.replace("/*sync*/", "B"), must_port(source, target="local").text)
    )
    assert not ported.findings
    assert ported.buffers[0][1].tolist() == expected.buffers[0][1].tolist()


@pytest.mark.parametrize(
    "body", ["y = u[n + (l ^ 1)]; u[m + 128 + l] = y;", "u[m + 128 + l] = x; u[l] = u[n + (l ^ 1)];"]
)
def test_bases_that_coincide_for_some_arguments(oclgrind, body):
    fill, result = "local uint u[256]; u[l] = u[l + 128] = x; B", "B y = u[l] + u[l + 128];"
    source = kernel(f"{fill} {body} {result}").replace("int n)", "int n, int m)")
    launch = Launch("k", (128,), (128,), [INPUT, np.zeros(128, np.uint32), np.int32(128), np.int32(0)])
    ported = oclgrind.run(must_port(source, target="local").text, [], [launch])
    assert not ported.findings
    assert ported.buffers[0][1].tolist() == (INPUT[:128] + INPUT[np.arange(128) ^ 1]).tolist()


def test_a_row_along_the_second_dimension(oclgrind):
    def column(body):
        return kernel(body).replace("_id(0)", "_id(1)").replace("=256 local=128", "=1,256 local=1,128")

    source = column("t[l] = x; y = t[l ^ 7] + t[l + FIRST];").replace("FIRST", "get_local_id(0)")
    port = must_port(source, target="local").text
    assert run_case(oclgrind, port).tolist() == run_case(oclgrind, column("y = in[g ^ 7] + x;")).tolist()


TILE = """// launch: global=32,4 local=32,4 n=0
__kernel void k(__global const uint* in, __global uint* out, int n) {
    int x = get_local_id(0), y = get_local_id(1);
    %s
}"""


@pytest.mark.parametrize(
    "body",
    [
        "__local uint s[4][32]; s[y][x] = x; out[y * 32 + x] = s[y][31 - x];",
        "__local uint s[128]; s[y * 32 + x] = x; out[y * 32 + x] = s[y * 32 + 31 - x];",
        """volatile __local uint s[8][33]; s[y][x] = x < 16 ? 15 - 2 * x : x;
        if (x < 16) s[y][x] += s[y][x + 16];
        out[y * 32 + x] = x < 16 ? s[y][x] : 31 - x;""",
    ],
)
def test_a_row_of_a_tile_that_is_a_warp(oclgrind, body):
    port = must_port(TILE % body, target="local").text
    assert run_case(oclgrind, port)[:128].tolist() == [*range(31, -1, -1)] * 4


def test_a_square_work_group_that_fills_wide_rows_is_left_alone():
    source = (
        TILE
        % """__local uint s[16][64];
        for (int i = 0; i < 4; ++i) s[y][x + 16 * i] = in[x + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[y * 16 + x] = s[x][y + n];"""
    )
    assert must_port(source).text == source


def test_a_race_counts_although_a_later_address_is_only_guessed(oclgrind):
    source = """// launch: global=128 local=128 n=0
    __attribute__((reqd_work_group_size(128, 1, 1)))
    __kernel void k(__global const uint* in, __global uint* out, int n) {
        __local uint tile[128];
        __local uint* __local rows[4];
        const uint me = get_local_id(0), lane = me % 32;
        tile[me] = me;
        const uint other = tile[me ^ 31];
        if (lane == 9) rows[me / 32] = (__local uint*)(size_t)(tile + (me - lane));
        __local uint* both[2] = {tile + (me - lane), rows[me / 32]};
        out[me] = other + 1000 * rows[me / 32][lane] + both[me / 32 % 2][lane] - me;
    }"""
    port = must_port(source, target="local").text
    assert run_case(oclgrind, port)[:128].tolist() == [(me ^ 31) + 1000 * me for me in range(128)]


def test_a_hosts_barrier_needs_its_definition(oclgrind):
    source = kernel("t[l] = x; SYNC; y = t[l ^ 1];")
    assert "CP202" in {each.code for each in clport.rewrite(source).diagnostics}
    assert must_port(source, defines={"SYNC": "barrier(CLK_LOCAL_MEM_FENCE)"}).text == source
    ported = run_case(oclgrind, must_port(source, defines={"SYNC": ""}).text, ["-DSYNC="])
    assert ported.tolist() == run_case(oclgrind, kernel("y = in[g ^ 1];")).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", TWINS)
def test_auto_on_pocl(pocl, name):
    check(pocl, name, "auto")


@pytest.mark.slow
@pytest.mark.parametrize("target", ["auto", "khr"])
@pytest.mark.parametrize("name", [each for each in TWINS if each != "barrier_beside_lanes"])
def test_on_intel(intel, name, target):
    check(intel(8), name, target)


def test_it_may_share_a_file_and_a_helper_with_sub_groups(oclgrind):
    check(oclgrind, "tail_in_helper", "local", WITH_SUB_GROUPS)


def test_a_barrier_for_the_other_memory_is_mended_for_the_whole_group(oclgrind):
    source = kernel("local uint u[256]; u[l] = x; barrier(FLAGS); y = u[255 - l];").replace("=128", "=256")
    port = must_port(source.replace("FLAGS", "CLK_GLOBAL_MEM_FENCE"), target="local")
    expected = run_case(oclgrind, source.replace("FLAGS", "CLK_LOCAL_MEM_FENCE"))
    assert run_case(oclgrind, port.text, port.build_options).tolist() == expected.tolist()


def test_the_size_that_is_given_does_not_narrow_the_port():
    source = case("ordering/wave64_tail").source
    bodies = {must_port(source, sub_group_size=size).text.partition("__kernel")[2] for size in (None, 8)}
    assert len(bodies) == 1


def test_barriers_that_stand_for_each_other_are_refused():
    port = clport.rewrite(kernel("if (l < 64) { B y = t[l + 64]; } else { t[l] = x; B }"))
    assert ("CP201", 12) in [(each.code, each.line) for each in port.diagnostics if each.severity == "error"]


@pytest.mark.parametrize(
    "body",
    [
        "while (!y) if (!atomic_cmpxchg(t, 0, 1)) { t[1] += x; atomic_xchg(t, 0); y = 1; } B y = t[1];",
        "volatile local uint *h = t + x % 8; do { y = l << 24 | (*h & 255) + 1; *h = y; } while (*h != y);",
        "volatile local uint *turn = t; while (*turn != l); y = t[1]++; *turn = l + 1;",
        "volatile global uint *flag = out + g - l; if (l == 9) *flag = 1; while (!*flag);",
    ],
)
def test_taking_turns_is_refused_at_the_loop(body):
    port = clport.rewrite(kernel(body))
    assert [(each.code, each.line) for each in port.diagnostics if each.severity == "error"] == [
        ("CP309", 12)
    ]


@pytest.mark.parametrize("name", NAMES)
def test_only_force_gives_a_compiler_the_original(clang, name):
    source = case(f"ordering/{name}").source
    port, on_intel = must_port(source).text, [*INTEL_MACROS, "-D__SPIR__"]
    assert preprocessed(clang, port, on_intel) != preprocessed(clang, source)
    assert preprocessed(clang, port, ["-DCLPORT_FORCE_NATIVE"]) == preprocessed(clang, source)


def test_a_file_with_sub_group_kernels_keeps_its_vendor(clang):
    source = (
        case("ordering/volatile_tail").source + "kernel void j(global uint *p) { *p = sub_group_all(1); }\n"
    )
    on_intel = [*INTEL_MACROS, "-D__SPIR__"]
    assert preprocessed(clang, must_port(source).text, on_intel) == preprocessed(clang, source)


def test_it_stops_a_build_in_which_an_earlier_port_chose_the_original(intel):
    first = must_port("kernel void first(global uint *p) { *p = sub_group_reduce_add(1); }\n").text
    with pytest.raises(BuildError, match="relies on lockstep"):
        run_case(intel(), first + must_port(case("ordering/wave64_tail").source).text)


@pytest.mark.parametrize("name", NAMES)
def test_commands_treat_it_as_any_port(tmp_path, name):
    path, source = tmp_path / "k.cl", case(f"ordering/{name}").source
    path.write_text(source)
    assert b"runs as it is" not in command("scan", path).stdout
    assert "[CP107]" in command("check", path).stderr
    command("rewrite", "--in-place", "--target", "local", tmp_path)
    assert "CLPORT_LOCKSTEP(" in path.read_text()
    assert command("check", path).status == 0
    command("restore", "--in-place", path)
    assert path.read_text() == source
