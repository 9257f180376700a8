"""Where barriers are asked for, and above all where they are not."""

import pytest

from compiler.analysis.studies import analysis_of
from compiler.lower.sketches import kernel


def findings(body, helpers=""):
    """Each kind of finding, with the first token of its place."""
    hazards = analysis_of(kernel(f"__local uint t[512], u[512];\n{body}", helpers)).hazards.values()
    kinds = ("before", "operands", "values", "unproved", "arms")
    return [(kind, node.first.text) for each in hazards for kind in kinds for node in getattr(each, kind)]


@pytest.mark.parametrize(
    "body",
    [
        "t[lid] = v; v = t[lid];",
        "t[lid] = v; v = u[lid ^ 1];",
        "v = t[lid] + t[lid ^ 1];",
        "t[lid] = v; barrier(CLK_LOCAL_MEM_FENCE); v = t[lid ^ 1];",
        "t[lid] = v; sub_group_barrier(CLK_LOCAL_MEM_FENCE); v = t[lid ^ 1];",
        "t[lane] = v; v = t[lane + 16];",
        "t[2 * lid] = v; t[2 * lid + 1] = v; v = t[2 * lid];",
        "for (int i = lid; i < 512; i += get_local_size(0)) t[i] += v;",
        "for (int i = lid; i < 512; i += HOST_STEP) t[i] = v;",
        "for (int i = 0; i < 8; ++i) t[i * 32 + lid] = v;",
        "for (int i = 0; i < 8; ++i) t[lid * 8 + i] = v;",
        "for (int i = 0; i < 8; ++i) t[i * n + lid] = v;",
        "for (int i = 0; i < 8; ++i) if (lane == i) t[i] = v;",
        "__local uint* p = t + lid; for (int i = 0; i < 8; ++i, p += 32) *p = v;",
        "if (lane < 8) t[lid] = v; else v = t[lid];",
        "if (sg) t[lid] = v; else v = t[lid ^ 1];",
        "if (lane == 0) { t[sg] = v; t[sg] += 1; }",
        "if (!lane) { t[sg] = v; t[sg] += 1; }",
        "atomic_inc(t + (v & 7)); atomic_add(t, v);",
        "intel_sub_group_block_write(t, v); v = t[lane];",
    ],
)
def test_no_barrier_where_lanes_keep_apart(body):
    assert findings(body) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("t[lid] = v; v = t[lid + 1];", ("before", "v")),
        ("v = t[lid + 1]; t[lid] = v;", ("before", "t")),
        ("t[lid] = v; if (lane < 8) { v++; v = t[lid + 8]; }", ("before", "if")),
        ("if (lane == 0) t[sg] = v; v = t[sg];", ("before", "v")),
        ("t[lid] = v; if (n) barrier(CLK_LOCAL_MEM_FENCE); v = t[lid + 1];", ("before", "v")),
        ("t[lid] = v; mem_fence(CLK_LOCAL_MEM_FENCE); v = t[lid + 1];", ("before", "v")),
        ("t[lid] = v; n && (barrier(CLK_LOCAL_MEM_FENCE), 1); v = t[lid + 1];", ("before", "v")),
        ("__local uint* p = t + lid; for (int i = 0; i < 8; ++i) *p++ = v;", ("before", "*")),
        ("if (lane < 8) t[lid] = v; else v = t[lid - 8];", ("arms", "if")),
        ("t[lid] = 2 * t[lid + 1];", ("values", "2")),
        ("t[lid] = v, v = t[lid + 1];", ("operands", "v")),
        ("v = (t[lid] = 1) + t[lid + 1];", ("unproved", "v")),
    ],
)
def test_one_barrier_at_the_outermost_place(body, expected):
    assert findings(body) == [expected]


def test_a_helpers_own_barriers_count():
    helper = "uint f(__local uint* p) { barrier(CLK_LOCAL_MEM_FENCE); return p[0]; }"
    assert findings("t[lid] = v; v = f(t);", helper) == []
    assert findings("v = f(t); t[lid] = v;", helper) == [("before", "t")]


def test_a_helper_that_only_passes_a_pointer_on_is_no_access():
    assert findings("t[lid] = v; f(t);", "void f(__local uint* p) {}") == []


def test_a_generic_pointer_is_reported():
    assert findings("f(t);", "void f(uint* p) { *p = 1; }") == [("unproved", "f")]
