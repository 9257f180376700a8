"""Where barriers are asked for, and above all where they are not."""

import pytest

import clport
from compiler.analysis.studies import analysis_of
from compiler.lower.sketches import kernel


def findings(body, helpers=""):
    """Each kind of finding, with the first token of its place."""
    hazards = analysis_of(kernel(f"__local uint t[512], u[512];\n{body}", helpers)).hazards.values()
    kinds = ("before", "operands", "values", "updates", "unproved", "arms")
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
        "for (int i = 0; i < W; ++i) t[lid * W + i] = v; for (int i = 0; i < W; ++i) v += t[lid * W + i];",
        "for (int i = 0; i < n; ++i) t[lid * n + i] = v; for (int i = 0; i < n; ++i) v += t[lid * n + i];",
        "for (int i = lane; i < 512; i += get_sub_group_size()) t[i] += v;",
        "t[lid] = v; v = t[lid + get_local_size(0)];",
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
        "for (int s = 8; s; s /= 2) { if (lid < s) t[lid] += t[lid + s]; barrier(CLK_LOCAL_MEM_FENCE); }",
        "t[lane ^ 5] = v; t[lane ^ 5] += v;",
        "t[(lane + n) & 15] = v; v = t[(lane + n) & 15];",
        "if (lid < TILE) { t[lid] = v; t[lid + TILE] = v; }",
        "if (lane < 8) t[lane] = v; if (lane >= 8) t[23 - lane] = v;",
        "while (!atomic_or(t, 0)) {}",
        "do v = t[0]; while (atomic_cmpxchg(t, v, v + 1) != v);",
        "event_t e = async_work_group_copy(t, in, 32, 0); wait_group_events(1, &e); v = t[lid ^ 1];",
        "\n#if A\nt[lid] = v;\n#endif\n#if !B\n#if A\n#else\nt[lid ^ 1] = v;\n#endif\n#endif\n",
    ],
)
def test_no_barrier_where_lanes_keep_apart(body):
    assert findings(body) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("t[lid] = v; v = t[lid + 1];", ("before", "v")),
        ("__builtin_memcpy(t + lid, &v, 4); v = t[lid + 1];", ("before", "v")),
        ("v = t[lid + 1]; t[lid] = v;", ("before", "t")),
        ("t[lid] = v; if (lane < 8) { v++; v = t[lid + 8]; }", ("before", "if")),
        ("if (lane == 0) t[sg] = v; v = t[sg];", ("before", "v")),
        ("t[lid] = v; if (n) barrier(CLK_LOCAL_MEM_FENCE); v = t[lid + 1];", ("before", "v")),
        ("t[lid] = v; mem_fence(CLK_LOCAL_MEM_FENCE); v = t[lid + 1];", ("before", "v")),
        ("t[lid] = v; n && (barrier(CLK_LOCAL_MEM_FENCE), 1); v = t[lid + 1];", ("before", "v")),
        ("__local uint* p = t + lid; for (int i = 0; i < 8; ++i) *p++ = v;", ("before", "*")),
        ("if (lane < 8) t[lid] = v; else v = t[in[lid] & 31];", ("before", "v")),
        ("if (lane < 8) t[lid] = v; else t[in[lid] & 31] = 0;", ("before", "t")),
        ("if (lane < 8) { t[lid] = v; return; } else v = t[in[lid] & 31];", ("before", "v")),
        ("v = lane < 8 ? (t[lid] = v) : t[in[lid] & 31];", ("operands", "t")),
        ("int l = lane; t[l + n + 8] = v; v = t[l % n + 8];", ("before", "v")),
        ("t[lid] = v; if (1 << n < 0) v = t[lid + 1];", ("before", "if")),
        ("t[lid * n] = v; if (n == 1 || lane > 20) v = t[lid * n + 1];", ("before", "if")),
        (
            "{ typedef A U; ((local U*)t)[lid] = v; } { typedef B U; v = ((local U*)t)[lid]; }",
            ("before", "v"),
        ),
        ("t[lid] = 2 * t[lid + 1];", ("values", "2")),
        ("t[lid] = v, v = t[lid + 1];", ("operands", "v")),
        ("v = (t[lid] = 1) + t[lid + 1];", ("unproved", "v")),
        ("for (int i = 0; i < n; ++i) if (lane == i) { t[sg] = v; break; }", ("before", "if")),
        ("t[sg] += 1;", ("updates", "t")),
        ("t[v & 7]++;", ("updates", "t")),
        ("t[lid] = v; t[lid + n] = v;", ("before", "t")),
        ("t[lid] = v; v = t[lid + HALF];", ("before", "v")),
        ("t[lid * PITCH] = v; v = t[lid];", ("before", "v")),
        ("t[lid * PITCH + 1] = v; v = t[lid * PITCH - 1];", ("before", "v")),
        ("t[lid] = v; barrier(CLK_GLOBAL_MEM_FENCE); v = t[lid ^ 1];", ("before", "v")),
        ("if (lane == 0) { t[sg] = v; return; } v = t[sg];", ("before", "v")),
        ("switch (lane) { case 0: t[sg] = v; break; case 1: v = t[sg]; }", ("before", "v")),
        ("atomic_xchg(t, 0); atomic_add(t, v);", ("before", "atomic_add")),
        ("atomic_add(t, v); v = atomic_add(t, 1);", ("before", "v")),
        ("t[lid] = v; event_t e = async_work_group_copy(out, t, 32, 0);", ("before", "event_t")),
        ("int i = 0; again: t[lid + i] = v; if (++i < n) goto again;", ("before", "t")),
        ("int i = 0; while (in[g + i]) i++; t[lid + i] = v; v = t[lid + i];", ("before", "v")),
        ("t[lid] = v; for (int i = 0; i < n; ++i) { v += t[i]; barrier(1); }", ("before", "for")),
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


def test_a_generic_pointer_is_followed():
    helper = "void f(uint* p) { *p = 1; }"
    assert findings("f(t + lid); v = t[lid];", helper) == []
    assert findings("f(t + lid); v = t[lid ^ 1];", helper) == [("before", "v")]
    assert findings("t[lid] = v; f(&v); f(&v);", helper) == []


@pytest.mark.parametrize(
    ("shape", "body", "expected"),
    [
        ("16, 2, 1", "t[x] = v; v = t[x];", []),
        ("8, 4, 1", "t[x] = v; v = t[x];", [("before", "v")]),
        ("8, 4, 1", "t[8 * y + x] = v; v = t[16 * sg + lane];", []),
        ("8, 4, 1", "t[4 * y + x] = v; v = t[4 * y + x];", [("before", "v")]),
        ("", "t[8 * y + x] = v; v = t[8 * y + x];", []),
        ("", "t[8 * y + x] = v; v = t[8 * y + x + 8];", [("before", "v")]),
        ("", "if (y == 1) t[x] = v; v = t[x];", [("before", "v")]),
        ("", "if (y == 1 || n) t[x] = v; v = t[x];", [("before", "v")]),
        ("", "if (lane == 0) t[y] = v; v = t[y];", [("before", "v")]),
    ],
)
def test_sub_groups_that_span_rows(shape, body, expected):
    attribute = f"__attribute__((reqd_work_group_size({shape})))" if shape else ""
    assert findings(f"const uint x = get_local_id(0), y = get_local_id(1); {body}", attribute) == expected


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < n; ++i) t[lane * n + i] = v; for (int i = 0; i <= n; ++i) v += t[lane * n + i];",
        "for (int i = 0; i < n; ++i) t[lid * n + i] = v; for (int i = 0; i < n; ++i) v = t[lid * n + i + 1];",
        "for (int i = 0; i < W; ++i) t[lid * W + i] = v; for (int i = 0; i < W + 2; ++i) v = t[lid * W + i];",
        "for (int i = 0; i < W; ++i) t[lid * W + i] = v; for (int i = 0; i < W; ++i) v = t[lid * W + i - 1];",
        "t[lane * W] = v; for (int i = 0; i < 2 * W; ++i) v += t[lane * W + i];",
        "t[lane * n] = v; for (int i = 0; i != 2 * n; ++i) v += t[lane * n + i];",
        "t[lane * n] = v; int i = 0; do v += t[lane * n + i]; while (++i <= n);",
        "t[lane * (n / 2)] = v; for (int i = 0; i < n; ++i) v += t[lane * (n / 2) + i];",
        "t[lane * (n & 3)] = v; v = t[lane * (n & 3) + 3];",
        "if (n < 4) { t[lane * n] = v; v = t[lane * n + 3]; }",
        "t[lane * n] = v; v = t[lane * n + v];",
        "t[lane * n] = v; for (int i = 0; i <= n; ++i) v += t[lane * n + (ushort)i];",
        "t[sg * W + lane] = v; v = t[sg * W + lane + W - 15];",
        "t[sg * n + lane] = v; v = t[sg * n + lane + n - 15];",
        "t[lane + R] = v; if (lane < R) t[lane] = 0; v = t[lane + 2 * R];",
        "t[lane + R] = v; v = t[lane];",
        "\n#ifndef R\n#define R 1\n#endif\nt[lane + R] = v; v = t[lane];",
        "\n#ifdef WIDE\n#define R 2\n#else\n#define R 1\n#endif\nt[lane + R] = v; v = t[lane];",
        "((__local uchar*)t)[4 * lane + sizeof(T)] = v; v = t[lane];",
        "for (int i = lid; i < 512; i += HOST_STEP) t[i] = v;",
        "t[lane] = v; v = t[lane + get_local_size(0) - 8];",
        "t[lane] = v; v = t[lane + get_num_sub_groups()];",
        "t[lane] = v; v = t[lane + get_sub_group_size() / 2 - 8];",
        "uint y = get_local_id(1); t[y * 24 + lid] = v; if (y == 1 && lid < 8) v = t[lid + 16];",
    ],
)
def test_rows_that_may_overlap_are_ordered(body):
    assert "before" in dict(findings(body))


@pytest.mark.parametrize(
    "body",
    [
        "v += get_local_id(1); if (lane < 4) t[lid] = v; v = t[lid];",
        "v += get_local_id(1); atomic_add(t + lid, v); v = t[lid];",
        "t[get_local_linear_id()] = v; v = t[lid];",
        "if (lane < 4) t[lid] = get_global_linear_id(); v = t[lid];",
        "if (lane < 16 / get_local_size(1)) t[lid] = v; v = t[lid];",
    ],
)
def test_lanes_in_different_rows_may_share_an_x_id(body):
    assert "before" in dict(findings(body))


@pytest.mark.parametrize(
    "body",
    [
        "int i = lane; t[i] = v; v = t[16 + (i + R) % 16];",
        "int i = lane; t[i] = v; v = t[16 + (i + n * R) % 16];",
        "T i = (int)lane - 1; t[lane] = v; v = t[16 + i % 16];",
        "t[lane + 1] = v; if ((uint)(lane + R) >= 16u) v = t[lane + R + 3];",
        "t[lane + 4] = v; for (int i = R; i; i /= 2) v += t[i + 20];",
    ],
)
def test_a_hosts_macro_or_type_may_make_an_index_negative(body):
    assert "before" in dict(findings(body))


@pytest.mark.parametrize("index", ["(int)(2 * lane * R)", "(int)((T)lane / 2 * 2)"])
def test_a_hosts_macro_or_type_may_have_a_fraction(index):
    assert "before" in dict(findings(f"t[2 * lane + 1] = v; v = t[{index}];"))


@pytest.mark.parametrize(
    "body",
    [
        "if (n == 3) { t[lane * n] = v; v = t[lane * n + 3]; }",
        "if (3 == n) { t[lane * n] = v; v = t[lane * n + 3]; }",
        "t[lane * n] = v; for (int i = 0; i < 8; ++i) if (i == n) v = t[lane * n + i];",
        "t[lane * n] = v; for (int i = 0; i < 8; ++i) if (i >= n) v += t[lane * n + i];",
    ],
)
def test_a_guard_may_keep_a_stride_short(body):
    assert "before" in dict(findings(body))


@pytest.mark.parametrize(
    "body",
    [
        "union { char c; uchar u; } w; w.c = (int)lane - 16; t[lane + 240] = v; v = t[w.u + 1];",
        "char c = (int)lane - 16; t[lane + 240] = v; v = t[*(uchar*)&c + 1];",
        "short c; *(ushort*)&c = 65520 + lane; t[lane] = v; v = t[c + 17];",
    ],
)
def test_an_index_may_be_read_with_the_other_signedness(body):
    assert "before" in dict(findings(body))


@pytest.mark.parametrize("head", ["if (n == 3 || n == 1) {", "switch (n) { case 3: v++;"])
def test_a_test_that_gives_no_fact_may_keep_a_stride_short(head):
    assert "before" in dict(findings(f"{head} t[lane * n] = v; v = t[lane * n + 3]; }}"))


@pytest.mark.parametrize(
    "body",
    [
        "if (lane < 8) t[lid] = v; else v = t[lid - 8];",
        "if (lane < 8) out[g] = v; else out[g - 8] = 0;",
        "v = (t[lid] = 1) + t[lid + 1];",
    ],
)
def test_accesses_in_no_promised_order_are_refused(body):
    port = clport.rewrite(kernel(f"__local uint t[32]; {body}"))
    assert not port.ok
    assert [(each.code, each.line) for each in port.diagnostics if each.severity == "error"] == [("CP304", 8)]


def test_a_template_that_cannot_be_parsed_asks_for_its_macros():
    port = clport.rewrite(kernel("__local uint t[32]; t[lid] = v; FOR_EACH v = t[lid ^ 1];"))
    assert not port.ok
    assert [each.code for each in port.diagnostics if each.severity == "error"] == ["CP202"]


def test_a_proof_for_one_guard_does_not_cover_the_same_address_under_another():
    apart = "if (lane < 4) t[lane] = v; if (lane >= 8) v += t[lane - 4];"
    assert not findings(apart)
    assert findings(f"{apart} if (lane >= 4) v += t[lane - 4];")
