"""Value numbers, through variables, aggregates and calls, and the counters of loops."""

import pytest

from clport.compiler.analysis.numbering.induction import counter_of, trip_count
from clport.compiler.analysis.numbering.values import values_of
from compiler.analysis.marked import Marked

HELPERS = """
typedef struct { int a, b[2]; } Pair;
int twice(int x) { return 2 * x; }
int either(int x, int y) { if (x) return y; return y; }
void set(int* to, int x) { *to = x; }
void advance(Pair* pair, int by) { pair->a += by; }
int second(const Pair* pair) { return pair->b[1]; }
Pair pair_of(int x) { Pair made; made.a = x; made.b[0] = x + 1; return made; }
"""


def are_equal(code):
    """Whether the arguments of `A` and `B` have one number."""
    kernel = Marked(f"int r; {code}", HELPERS)
    frame = values_of(kernel.body)
    return frame.value(kernel["A"].arguments[0]) == frame.value(kernel["B"].arguments[0])


@pytest.mark.parametrize(
    ("code", "first", "second"),
    [
        ("", "(n + m) * 2", "m + n + (n + m)"),
        ("", "n / m + (n << 2)", "4 * n + n / m"),
        ("", "mad24(n, m, 1)", "1 + m * n"),
        ("int i = n; i += 2; i++;", "i", "n + 3"),
        ("int i = n, j = i++;", "j", "n"),
        ("int i; if (m) i = n; else i = n;", "i", "n"),
        ("int i = n; if (m) { i++; i--; }", "i", "n"),
        ("int i = n; for (int k = 0; k < 4; ++k) i += m;", "i", "n + 4 * m"),
        ("int i = 0; for (int k = 0; k < 4; ++k) for (int j = 3; j; --j) i++;", "i", "12"),
        ("global int* q = p + n; q++;", "q", "&p[n + 1]"),
        ("", "(global char*)p + 4 * n", "p + n"),
        ("int2 v = (int2)(n, m); v += 1; v.x = 0;", "v.s1", "m + 1"),
        ("int a[3] = {1, n, m}; a[0] = m;", "a[1] + a[0]", "n + m"),
        ("Pair s = {n, {1, 2}}, t = s; t.b[0] = m;", "t.a + t.b[0] + t.b[1]", "n + m + 2"),
        ("int2 v = n; while (m--) v.x++;", "v.y", "n"),
        ("", "twice(n) + twice(m)", "2 * (n + m)"),
        ("", "either(n, m)", "m"),
        ("int i, j = m; set(&i, n); set(&j, i + j);", "j", "n + m"),
        ("int i = 0, *q = &i; *q = n;", "i", "n"),
        ("Pair s = {n, {1, m}}; advance(&s, 2);", "s.a + second(&s)", "n + m + 2"),
        ("", "pair_of(n).a", "n"),
        ("", "({ int i = n; i + 1; })", "n + 1"),
        ("uint x = get_sub_group_local_id();", "(x + 64 * (uint)get_group_id(0)) % 32", "x"),
        ("\n#if X\nint i = n;\n#else\nuint i = n;\n#endif\n", "i", "n"),
    ],
)
def test_equal_values_have_one_number(code, first, second):
    # A variable at the edge of a host macro's argument would count as written.
    assert are_equal(f"{code} r = A(0 + ({first}) + 0) + B(0 + ({second}) + 0);")


@pytest.mark.parametrize(
    "code",
    [
        "r = A(p[0]); p[m] = 1; r = B(p[0]);",
        "int i = n; if (m) i++; r = A(i) + B(n);",
        "int i = n; if (m) goto end; i = 0; end: r = A(i) + B(0);",
        "int i = n; while (m--) i++; r = A(i) + B(n);",
        "int i = 0; for (int k = 0; k < 4; ++k) { if (p[k]) break; i++; } r = A(i) + B(4);",
        "int i = n; switch (m) { case 1: i = 0; } r = A(i) + B(n);",
        "int i = n; m && i++; r = A(i) + B(n + 1);",
        "int i = n;\n#if X\ni = 0;\n#endif\nr = A(i) + B(0);",
        "int i = n; HOST_SET(i); r = A(i) + B(n);",
        "int i = n, j = n; set(m ? &i : &j, 0); r = A(i) + B(n);",
        "int a[2] = {n, n}; a[m] = 0; r = A(a[0]) + B(n);",
        "int2 v = (int2)(n, m); v.yx = v; r = A(v.x) + B(n);",
        "Pair s = {.b = {1, 2}, .a = 3}; r = A(s.b[0]) + B(3);",
        "union { int i; char c; } u; u.i = n; u.c = 0; r = A(u.i) + B(n);",
        "r = A((uchar)n) + B(n);",
        "HOST_TYPE i = 257; r = A(i) + B(257);",
        "uint i = n - 1; long j = i; r = A(j) + B(n - 1);",
        "int a[100000000] = {1}; r = A(a[1]) + B(1);",
        "r = A((int)(float)n) + B(n);",
        "r = A(n / 2) + B(n >> 1);",
        "volatile int i = n; r = A(i) + B(n);",
    ],
)
def test_values_that_may_differ_have_two(code):
    assert not are_equal(code)


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("for (int i = 0; i < 8; ++i) {}", range(8)),
        ("for (uint i = 2; i <= 8; i += 3) {}", range(2, 9, 3)),
        ("for (int i = 3; i >= 0; i = i - 1) {}", range(3, -1, -1)),
        ("int i = 0; while (i != 6) i += 2;", range(0, 6, 2)),
        ("int i = 0; do {} while (++i < 4);", range(4)),
        ("int i = 0; again: if (++i < 4) goto again;", range(4)),
        ("for (int i = 0; i < 8 && p[i]; ++i) {}", range(8)),
        ("for (int i = 0; i < n; ++i) {}", None),
        ("for (int i = 0; i != 5; i += 2) {}", None),
        ("for (uint i = 3; i >= 0; --i) {}", None),
        ("for (uchar i = 0; i < 300; ++i) {}", None),
        ("for (int i = 1; i < 8; i *= 2) {}", None),
        ("for (int i = 0; i < 8; ++i) if (p[i]) --i;", None),
    ],
)
def test_the_values_of_a_counter(code, values):
    frame = values_of(Marked(code).body)
    [loop] = frame.flow.loops
    counter = counter_of(frame, loop)
    assert (counter.variable.name, counter.values) == ("i", values)
    assert trip_count(frame, loop) == (values and len(values))
