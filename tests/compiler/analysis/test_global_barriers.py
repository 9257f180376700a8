"""Where barriers are asked for in global memory, and above all where they are not."""

import pytest

from clport.compiler.analysis.memory.dependence import Dependence
from compiler.analysis.studies import analysis_of

HELPERS = """
void put(global uint* p, uint i, uint x) { p[i] = x; }
uint get(const global uint* p, uint i) { return p[i]; }
void copy(global uint* to, const global uint* from, uint i) { to[i] = from[i]; }
void bump(global uint* p) { *p += 1; }
void meet(void) { barrier(CLK_GLOBAL_MEM_FENCE); }
void locate(global uint** p, global uint* at) { *p = at; }
typedef struct { uint scale, cells[16]; } Row;
"""


def source(body, helpers=HELPERS):
    return f"""{helpers}
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global uint* a, global uint* b, int n) {{
    const uint g = get_global_id(0), lid = get_local_id(0), size = get_local_size(0);
    const uint lane = get_sub_group_local_id(), sg = get_sub_group_id();
    uint v = g;
    {body}
}}"""


def findings(body, helpers=HELPERS):
    """Each kind of finding, with the first token of its place."""
    hazards = analysis_of(source(body, helpers)).global_hazards.values()
    kinds = ("before", "operands", "values", "updates", "unproved", "arms")
    return [(kind, node.first.text) for each in hazards for kind in kinds for node in getattr(each, kind)]


@pytest.mark.parametrize(
    "body",
    [
        "a[g] += v;",
        "a[g] = a[g] * 3;",
        "a[g] = b[g ^ 1];",
        "a[g] = v; a[g + n] = v;",
        "for (int i = 0; i < n; ++i) a[g * n + i] = v;",
        "for (int i = 0; i < 4; ++i) a[i * n + lane] = v;",
        "const global uint* p = n ? b : NULL; v = p[g ^ 1]; a[g] = v; a[g + 16] = v;",
        "a[g] += v; a[g + n] += v; a[g + 2 * n] += v;",
        "a[g] = v; v = a[g + 16];",
        "a[2 * g] = a[2 * g + 1];",
        "vstore4(vload4(g, a) * 2, g, a); v = a[4 * g + 3];",
        "a = (global uint*)((global char*)a + n); global uint* p = a + g; *p = a[g] + 1;",
        "for (int i = lid; i < n; i += size) a[i] = v; for (int j = lid; j < n; j += size) a[j] /= v;",
        "int i; for (i = lane; i < n; i += 16) a[i] = v; for (i = lane; i < n; i += 16) v += a[i];",
        "for (int i = lid; i < n; i += size) a[i] = v; for (int i = lid; i < n; i += size) v += a[i];",
        "for (int i = 0; i < 4; ++i) a[4 * g + i] += v;",
        "for (int i = 0; i < 4; ++i) a[(i + 1) * n + g] = a[i * n + g];",
        "global uint* p = a + g; for (int i = 0; i < 4; ++i, p += n) *p += v;",
        "if (lane == 0) a[sg] = v; if (!lane && n) a[sg] += v;",
        "a += g; v = *a + a[n]; if (v) { *a = v; a += n; } if (v > 1) { *a = v; a += n; } *a = v;",
        "\n#if A\nuint i = g;\n#else\nint i = g;\n#endif\nv = a[i]; a[g] = v;",
        "if (lane != 0) return; a[sg] += v;",
        "if (lane == 0) bump(a + sg);",
        "for (int i = 0; i < 8; ++i) if (lane == i) a[i] += v;",
        "put(a, g, v); v = get(a + g, 0);",
        "copy(a, a, g); copy(a, b + 1, g);",
        "a[g] = v; barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); v = a[g ^ 1];",
        "a[g] = v; meet(); v = a[g ^ 1];",
        "atomic_inc(a + (v & 7)); atomic_add(a, v);",
        "intel_sub_group_block_write(a + sg * 16, v); v = a[sg * 16 + lane];",
        "intel_sub_group_block_write4(a, intel_sub_group_block_read4(a));",
        "if (lane < 8) a[g] = v; else v = a[g];",
        "if (n) a[g] = v; else v = a[g ^ 1];",
        "((global Row*)a)[sg].cells[lane] += v;",
        "int2 p = (int2)(0, n), q = p; q.y += 8; v = a[q.y * n + g]; p.y += 8; p.x++; a[p.y * n + g] = v;",
        "uint i = g; if (n) i += n; else { v = a[i]; a[g] = v; }",
    ],
)
def test_no_barrier_where_lanes_keep_apart(body):
    assert findings(body) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a[g] = v; v = a[g ^ 1];", ("before", "v")),
        ("a[g] = v; v = a[g + n];", ("before", "v")),
        ("a[g] = v; a[g ^ 1] = v;", ("before", "a")),
        ("a[g] = v; a[b[g]] = v;", ("before", "a")),
        ("a[g] += v; a[g + b[0]] += v;", ("before", "a")),
        ("a[HOST_INDEX(g, n)] = a[HOST_INDEX(g, n)] + 1;", ("values", "a")),
        ("a[g] = v; v = *(global uint*)((ulong)a + 4 * (g ^ 1));", ("before", "v")),
        ("a[g] = v; v = (*(global uint* global*)b)[g];", ("before", "v")),
        (
            "global uint *p = a, *q = b, *r; for (; n--; r = p, p = q, q = r) p[g] = q[g ^ 1];",
            ("before", "p"),
        ),
        ("a[g] = 0; atomic_inc(a + (g ^ 1));", ("before", "atomic_inc")),
        ("a[g] = v; barrier(FLAGS); v = a[g ^ 1];", ("before", "v")),
        ("a[g] = a[g + 1];", ("values", "a")),
        ("a[g] = v, v = a[g + 1];", ("operands", "v")),
        ("a[b[g]] += v;", ("updates", "a")),
        ("v = (a[g] = 1) + a[g + 1];", ("unproved", "v")),
        ("if (lane == 0) a[sg] = v; v = a[sg];", ("before", "v")),
        ("if (lid % 16 == 0) a[lid / 16] = v; v = a[lid / 16];", ("before", "v")),
        ("if (lane == 0) a[sg] = v; if (lane == 1) v = a[sg];", ("before", "if")),
        ("uint i = g; a[i] = v; i++; v = a[i];", ("before", "v")),
        ("uint i = g; a[i] = v; if (n) i ^= 1; v = a[i];", ("before", "v")),
        ("uint i = b[g]; a[i] = v; i = b[i]; v = a[i];", ("before", "v")),
        ("a[g] = v; for (int i = 1; i < 4; ++i) v += a[g + i * n];", ("before", "for")),
        ("global uint* const p = a; p[g] = v; v = HOST_READ(p, g ^ 1);", ("before", "v")),
        ("\n#if A\nuint i = g ^ 1;\n#else\nuint i = g;\n#endif\nv = a[i]; a[g] = v;", ("before", "a")),
        ("uint i = g ^ 1;\n#if A\ni = g;\n#endif\nv = a[i]; a[g] = v;", ("before", "a")),
        ("a[g] = v; a++; v = a[g];", ("before", "v")),
        ("int2 p = n; a[p.x + g] = v; p.x++; v = a[p.x + g];", ("before", "v")),
        ("int2 p = n; a[p.x + g] = v; p.s0++; v = a[p.x + g];", ("before", "v")),
        ("int2 p = n; a[p.x + g] = v; p += 1; v = a[p.x + g];", ("before", "v")),
        ("int2 p = (int2)(0, 1); a[p.x + g] = v; v = a[p.y + g];", ("before", "v")),
        ("const global uint* p = n ? a : b; a[g] = v; v = p[g ^ 1];", ("before", "v")),
        ("global uint* p; locate(&p, a); p[g] = v; v = p[g ^ 1];", ("before", "v")),
        ("global uint* p[2] = {a, b}; a[g] = v; v = p[n][g ^ 1];", ("before", "v")),
        ("global Row* r = (global Row*)a; r->cells[lane] = v; v = r->cells[lane ^ 1];", ("before", "v")),
        ("a[g] = v; barrier(CLK_LOCAL_MEM_FENCE); v = a[g ^ 1];", ("before", "v")),
        ("for (int i = 0; i < n; ++i) a[g + i] = v; v = a[g];", ("before", "a")),
        ("put(a, g, v); v = get(a, g + 1);", ("before", "v")),
        ("copy(a, a + 1, g);", ("values", "from")),
        ("if (lane < 8) a[g] = v; else v = a[in[g] & 31];", ("before", "v")),
    ],
)
def test_where_lanes_may_alias(body, expected):
    assert findings(body)[:1] == [expected]


def test_a_kernel_that_reads_no_buffer_that_it_writes_is_not_analysed():
    assert not analysis_of(source("a[g] = b[g ^ 1];")).bodies


def test_helpers_that_call_each_other_twice_take_little_time():
    helpers = "void f0(global uint* p, uint i) { p[i] += 1; }\n" + "".join(
        f"void f{d}(global uint* p, uint i) {{ f{d - 1}(p, i); f{d - 1}(p + {16 << d}, i); }}\n"
        for d in range(1, 20)
    )
    assert ("before", "v") in findings("f19(a, g); v = a[g ^ 1];", helpers)


@pytest.mark.parametrize("index", ["g + 16 * {i}", "g + {i} * n", "g * 400 + {i}"])
def test_many_updates_are_not_compared_in_pairs(index, monkeypatch):
    proofs = []
    prove = Dependence.are_apart
    monkeypatch.setattr(Dependence, "are_apart", lambda *arguments: proofs.append(1) or prove(*arguments))
    updates = "".join(f"if (g + {i} < n) a[{index.format(i=i)}] += v;" for i in range(400))
    assert findings(updates) == []
    assert 400 <= len(proofs) < 4 * 400


def test_a_conflict_is_found_among_many_accesses():
    stores = "".join(f"a[g + {16 * i}] = v;" for i in range(100))
    assert findings(f"{stores} v = a[g + 801];") == [("before", "v")]


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < n; ++i) a[g * n + i] = v; for (int i = 0; i < n; ++i) v += a[g * n + i + 1];",
        "a[g + R] = v; v = a[g];",
        "for (int i = 0; i < 4; ++i) a[i * PLANE + g] = v;",
    ],
)
def test_rows_that_may_overlap_are_ordered(body):
    assert "before" in dict(findings(body))
