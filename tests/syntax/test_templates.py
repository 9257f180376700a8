"""Code whose types and macros only the host defines. `x`, `y` and the pointer `p` are declared."""

import pytest

from clport.syntax.parser import ParseError, parse
from clport.syntax.tokens import tokenize
from syntax.reading import parsed, shape, statements


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("T a = 1, b;", "(declare T a=1 b)"),
        ("const SPACE T* RESTRICT a = p;", "(declare const SPACE T a*=p)"),
        ("VECTOR(T, 4) a[2];", "(declare VECTOR(T,4) a[])"),
        ("{ UNIT_TYPE x = 1; }", "(block (declare UNIT_TYPE x=1))"),
        ("T a; { T x = 1; }", "(declare T a) (block (declare T x=1))"),
        ("for (T x = 0;;);", "(for (declare T x=0) _ _ ;)"),
        ("(T)x + (global T*)p;", "(+ (cast (declare T) x) (cast (declare global T *) p))"),
        ("(VECTOR(T, 2))(x, y);", "(cast (declare VECTOR(T,2)) (elements x y))"),
        ("FUNC_CALL(f)(x);", "(call FUNC_CALL(f) x)"),
        ("unroll_for (int i = 0; x; i++) y++;", "(for (declare int i=0) x (p++ i) (p++ y))"),
        ("UNROLL for (;;);", "(for ; _ _ ;)"),
        ("LOOP(N, x, { y = 1; }) y = 2;", "(call LOOP N x (block (= y 1))) (= y 2)"),
        ("LOOP(N, x, { break; }) (y)++;", "(call LOOP N x (block (break _))) (p++ y)"),
        ("{ FUSED_OPS }", "(block FUSED_OPS)"),
        (
            "int a[] = { N }; int b = x ? 1 : N * y;",
            "(declare int a[]=(elements N)) (declare int b=(conditional x 1 (* N y)))",
        ),
        ("RETURN_IF(x) int a;", "(call RETURN_IF x) (declare int a)"),
        ("ALIGNED(16) int a;", "(declare ALIGNED(16) int a)"),
        ("M(x = 1)(y);", "(call (call M (= x 1)) y)"),
        ("(M(x++)) - y;", "(- (call M (p++ x)) y)"),
        ("N * f(x++);", "(* N (call f (p++ x)))"),
        ("(N) * x - (N) - y;", "(- (- (* N x) N) y)"),
        ("(T) * p;", "(cast (declare T) (* p))"),
        ("(T)++x;", "(cast (declare T) (++ x))"),
        ("(DATA_PTR) & x;", "(cast (declare DATA_PTR) (& x))"),
        ("y = N + 1; (N) & x;", "(= y (+ N 1)) (& N x)"),
        ("(sub_group_broadcast)(x, 0);", "(call sub_group_broadcast x 0)"),
    ],
)
def test_names_are_judged_by_their_neighbours(body, expected):
    assert statements(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        "SYNC x = 1;",
        "{ CHECK(N) x = 1; }",
        "SYNC *p = 1;",
        "SYNC p[0] = 1;",
        "SYNC f(x);",
        "SYNC return;",
        "FOR_EACH(x) y++;",
        "FOR_EACH(i) { y++; }",
        "M(x++) a;",
        "f((P) & x);",
        "(M(&x)) y;",
        'asm goto("" : : : : out);',
        'asm("" : : "r"(sub_group_broadcast(x, 0)));',
    ],
)
def test_a_guess_that_could_hide_an_effect_is_not_made(body):
    with pytest.raises(ParseError):
        statements(body)


@pytest.mark.parametrize(
    ("head", "name", "parameters"),
    [
        ("KERNEL(k)(const global T* a, T b, MORE_ARGUMENTS)", "KERNEL(k)", ["a", "b"]),
        ("REQD(16) KERNEL(k)(SHAPE_ARGUMENT global T* a)", "KERNEL(k)", ["a"]),
        ("inline VECTOR(T, 4) FUNC(f)(VECTOR(T, 4) a, T* b)", "FUNC(f)", ["a", "b"]),
        ("DECLSPEC T f(SPACE const T* a, T b[2])", "f", ["a", "b"]),
        ("float INLINE f(void)", "f", []),
        ("kernel void TEMPLATE(k, T)(int a)", "TEMPLATE(k,T)", ["a"]),
    ],
)
def test_heads(head, name, parameters):
    (function,) = parsed(head + " {}")
    assert function.declarator.name.text == name
    assert [each.declarators[0].name.text for each in function.parameters] == parameters


def test_names_declared_elsewhere_are_not_types():
    (function,) = parse(tokenize("void k() { (helper)(1); }"), set(), {"helper"})
    assert shape(function.body) == "(block (call helper 1))"
