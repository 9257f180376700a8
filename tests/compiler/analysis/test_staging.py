"""Where a variable may be staged, and which shuffles then read it."""

import pytest

from clport.compiler.analysis.staging import Candidates
from clport.compiler.analysis.tracing import Tracer
from compiler.analysis.studies import analysis_of
from compiler.lower.programs import Piece


def staged_values(body, above=""):
    """Each as its variable, the first word of the statement that it precedes, its reads and its bytes."""
    analysis = analysis_of(Piece(body, above).source(), defines={})
    found = Candidates(Tracer(analysis.bodies, analysis.uniformity)).of(next(iter(analysis.bodies.values())))
    return [
        (each.variable.name, each.before.first.text, sum(read.times for read in each.reads), each.size)
        for each in found
    ]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("n++; v += SH(x, 1); n += SH(x, 2);", [("x", "v", 2, 4)]),
        ("v += SH(x, 1); x++; n += SH(x, 2);", [("x", "v", 1, 4), ("x", "n", 1, 4)]),
        ("for (int i = 0; i < 5; ++i) { v += SH(x, i); }", [("x", "for", 5, 4)]),
        ("for (int i = 0; i < 5; ++i) { v += SH(x, i); x++; }", [("x", "v", 1, 4)]),
        ("for (int i = 15; i >= 2; i -= 2) { v += SH(x, i); }", [("x", "for", 7, 4)]),
        ("int i = 0; while (i != 6) { v += SH(x, i); i++; }", [("x", "while", 6, 4)]),
        ("if (sg) { v += SH(x, 1) + SH(x, 2); }", [("x", "v", 2, 4)]),
        ("if (sg) { v += SH(x, 1); } else { n += SH(x, 2); }", [("x", "if", 2, 4)]),
        ("v += SH(x, 1); here: ; n += SH(x, 2);", [("x", "v", 1, 4), ("x", "n", 1, 4)]),
        ("switch (n) { case 0: v += SH(x, 1); case 1: v += SH(x, 2); }", [("x", "switch", 2, 4)]),
        ("float3 t[2][3] = {}; v += SH(t[sg][n].y, 1);", [("t", "v", 1, 96)]),
        ("unsigned short t = x; v += sub_group_broadcast(convert_int(t), 1);", [("t", "v", 1, 2)]),
        ("v += SH(x, 1); { enum { x = 1 }; v += SH(x, 2); }", [("x", "v", 1, 4)]),
        ("{ typedef ulong Word; } Word t = x + 1; v += SH(t, 1);", [("t", "v", 1, 4)]),
        ("uint t = x; v += SH(t, 1);", [("x", "uint", 1, 4)]),
        ("uint* p = &x; v += SH(x, 1); ++*p; n += SH(*p, 2);", [("x", "v", 1, 4), ("x", "n", 1, 4)]),
        ("uint t[2][2][2] = {}; v += SH(t[0][0][0], 1);", [("t", "v", 1, 32)]),
        ("struct { uint a, b; } t = {x}; v += SH(t.a, 1); t.b++; n += SH(t.a, 2);", [("t", "v", 2, 4)]),
        ("typedef ulong Word; Word t[sizeof(short)] = {}; v += SH(t[1], 1);", [("t", "v", 1, 16)]),
    ],
)
def test_places(body, wanted):
    assert staged_values(body, "typedef uint Word;") == wanted


@pytest.mark.parametrize(
    "body",
    [
        "x += SH(x, 1);",
        "uint* p[1] = {&x}; v += SH(x, 1);",
        "uint* p = sg ? &x : &v; v += SH(x, 1);",
        "v += SH(x + lane, 1);",
        "v += SH(x, n++);",
        "v += SH(in[g], 1);",
        "v += intel_sub_group_shuffle_xor(x, 1);",
        "volatile uint t = x; v += SH(t, 1);",
        "uint t[2] = {}; v += SH(t[lane % 2], 1);",
        "union { uint a; float b; } t = {x}; v += SH(t.a, 1);",
        "struct { volatile uint a; } t = {x}; v += SH(t.a, 1);",
        "__local uint t; v += SH(t, 1);",
    ],
)
def test_what_is_never_staged(body):
    assert staged_values(body) == []
