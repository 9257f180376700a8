"""Leaving out the statements that versions of a function share never changes their merged tree."""

from itertools import permutations

import pytest

from clport.syntax import tree, variants
from clport.syntax.preprocessor import Program
from clport.syntax.terminals import Terminals

BODIES = [
    "int x = 1;\n#ifdef A\nx += 2;\n#endif\nfor (;;) { x = FUNC(f)(x) + 1; }",
    "#ifdef A\nif (a) {\n#else\nwhile (a) {\n#endif\nb = b + 1; }",
    "#ifndef A\n;\n#else\nif (a)\n#endif\nb = b + 1;",
    "if (a) b = 1;\n#ifdef A\nelse b = 2;\n#endif\nb = 3 + a;",
    "#ifdef A\nreturn\n#endif\nb = b + 1;",
    "#ifdef A\nb =\n#endif\na = b + 1;",
    "{\n#ifdef A\n#pragma unroll\n#endif\nfor (;;) b = b + 1; }",
    "#pragma unroll\nfor (;;) b = b + 1;\n#ifdef A\nb = 2;\n#endif",
    "#ifdef A\ntypedef int t;\n#else\nint t;\n#endif\nt * c;",
    "here: { b = b + 1;\n#ifdef A\nb = 2;\n#endif\n}",
]


LATER_BODIES = [
    "#if A || B\nb = b + 1;\n#endif\n#if B\na = a + 2;\n#endif",
    "#if A\nif (a) {\n#elif B\nwhile (a) {\n#endif\n#if A || B\nb = b + 1; }\n#endif",
    "#if A || B\nif (a) { b = b + 1;\n#if B\nb = b + 2;\n#endif\n}\n#endif",
    "#if B\nif (a)\n#endif\n#if A || B\nb = b + 1;\n#else\n;\n#endif",
    "#if A || B\n#define M a + 1\n#else\n#define M a\n#endif\nb = M;\n#if B\nb = 2;\n#endif",
]
"""In these, two versions share what the one with no macros lacks."""


def described(function):
    return [(type(n), n.first.place, n.last.place, len(n.children())) for n in tree.walk(function)]


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("order", [(None, 1), (1, None)])
def test_the_tree_is_the_same(body, order, monkeypatch):
    program = Program("k.cl", f"void k(int a, int b) {{\n{body}\n}}", {}, is_open=lambda _: True)
    versions = [Terminals(program.preprocess({"A": value}).tokens, set()).stream for value in order]
    quick = described(variants.merged(versions, program.sources))
    monkeypatch.setattr(variants, "_merged_with_omissions", lambda *_: None)
    assert quick == described(variants.merged(versions, program.sources))


@pytest.mark.parametrize("body", LATER_BODIES)
@pytest.mark.parametrize("order", list(permutations([{}, {"A": 1}, {"B": 1}])))
def test_the_tree_of_three_versions_is_the_same(body, order, monkeypatch):
    program = Program("k.cl", f"void k(int a, int b) {{\n{body}\n}}", {}, is_open=lambda _: True)
    versions = [Terminals(program.preprocess(each).tokens, set()).stream for each in order]
    quick = described(variants.merged(versions, program.sources))
    monkeypatch.setattr(variants, "_merged_with_omissions", lambda *_: None)
    assert quick == described(variants.merged(versions, program.sources))
