import random

import pytest

from clport.base.source import IncludeError, SourceError
from clport.syntax.preprocessor import Program
from syntax import reference
from syntax.reading import preprocess, spelled

STRINGS = "#define S(...) #__VA_ARGS__\n#define X(...) S(__VA_ARGS__)\n"
CASES = {
    "rescanning": "#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)",
    "inert names": "#define a a b\n#define b a\n#define I(x) x\nI(a) I(I(b)) I(I)(1)",
    "the standard's example": (
        "#define x 2\n#define f(a) f(x * (a))\n#define g f\n#define z z[0]\n#define h g(~\n"
        "#define m(a) a(w)\n#define w 0,1\n#define t(a) a\n"
        "f(y+1) + f(f(z)) % t(t(g)(0) + t)(1); g(x+(3,4)-w) | h 5) & m\n(f)^m(m);"
    ),
    "deferred calls": "#define E\n#define A() 1\n#define D(f) f E\n#define V(x) x\nD(A)() V(D(A)())",
    "pasting": "#define C(a,b) a##b\n#define ab 7\n#define a 1\nC(a,b) C(1,e) C(<,<=) C(,a) C(,) C(1.,0h)",
    "placemarkers": "#define t(x,y,z) [x ## y ## z]\nt(1,2,3) t(,4,5) t(6,,7) t(8,9,) t(,,1) t(,,)",
    "pasted hashes": STRINGS + "#define H # ## #\nX(a H b)",
    "stringizing": STRINGS + 'S( a  +\nb/**/c ) S("a\\n" \'"\') S() X(__LINE__) S(a , b)',
    "spaces in strings": STRINGS + "#define E\n#define I(x) x\n#define P(x) [ x]\nX(a E+I( b)I(c) P(1))",
    "empty arguments in strings": STRINGS + "#define P(x) [ x]\n#define Q(x) a x+\nX(P() Q()b)",
    "variadics": "#define V(a,...) a(__VA_ARGS__)\n#define N(r...) [r]\nV(f) V(f,) V(f,1,(2,3)) N() N(1,2)",
    "GNU commas": "#define P(f,...) p(f, ## __VA_ARGS__)\n#define M 1\nP(a) P(a,b,M)",
    "options": "#define E\n#define O(a,...) a __VA_OPT__(, a ## 1) __VA_ARGS__\nO(x) O(x,y) O(x,E)",
    "empty arguments": "#define N() n\n#define I(x) [x]\n#define T(x,y) x|y\nN() N( ) I() T(,) T((,),) N I",
    "directives in arguments": "#define I(x) [x]\nI(a\n#if 0\n,b\n#else\nc\n#endif\n#define Z 1\nZ)",
    "suffixes": "#define h 2\n#define f 3\n#define e 4\n1.0h 1.f 1e+e h 'h' \"h\"",
    "a space before parameters": "#define A (x) x\n#define B/**/(x) x\n#define C\\\n(x) x\nA(1) B(1) C(1)",
    "redefinition": "#define A 1\nA\n#undef A\nA\n#define A 2\nA",
    "defined from a macro": "#define A 0\n#define D defined(A) && defined A\n#if D\nyes\n#endif",
    "skipped text": "#if 0\ndon't /* \n#nonsense\n#if (\n#endif\n#elif 1\na\n#elif (\n#else\nb\n#endif",
    "a failed elif": "#define F(x) x\n#define G F(1,2) g\n#if 1\n#elif G\n#endif\n#undef F\nG",
    "pragmas": '#define U _Pragma("unroll 2")\na U b\n#pragma unroll 4\nc',
    "lines": "#define L __LINE__\n#define F(x) x __LINE__\nL\nF(\n__LINE__\n) __COUNTER__ __COUNTER__",
    "null and digraph directives": "#\n%:define A(x) %:x\nA(b)",
}
CONDITIONS = """-1 < 0u; -1 < 0; -7 / 2 == -3; -7 % 2 == -1; 1 << 63 < 0; -1 >> 1 == -1; -1u >> 63 == 1
(1 ? -1 : 0u) > 0; 0 && 1 / 0; 1 || 1 / 0; 010 == 8; 0b11 == 3; 0xffffffffffffffff == -1; 1ul; ~0u == -1
7 / -2 == -3; 7 % -2 == 1; -7 / -2 == 3; -7 % -2 == -1; 0 / -2; 0 % -2; -6 % 2
'a' == 97; '\\n' == 10; '\\377' < 0; '\\x41' == 65; NOTHING; !NOTHING; 0 ? 1 : 0 ? 1 : 0; 2 - 1 - 1; - - 1
1 | 2 & 0; 1 == 2 == 0; !0u - 2 < 0; true; false; defined __LINE__; 18446744073709551615 > 0"""


@pytest.mark.parametrize("name", CASES)
def test_tokens_are_clangs(name, clang):
    assert reference.as_printed(preprocess(CASES[name])) == reference.preprocessed(clang, CASES[name])


def test_conditions_hold_as_in_clang(clang):
    conditions = CONDITIONS.replace("\n", ";").split(";")
    text = "".join(f"#if {each}\nyes{at}\n#else\nno{at}\n#endif\n" for at, each in enumerate(conditions))
    assert reference.as_printed(preprocess(text)) == reference.preprocessed(clang, text)


def random_macros(chance):
    """Macros that call each other and themselves. Every call is whole, so that clang accepts them all."""

    def words(depth, extra):
        def word():
            if depth and chance.random() < 0.4:
                return f"{chance.choice('FGS')}({words(depth - 1, extra)})"
            return chance.choice(["A", "B", "F", "G", "n", "1", "+", "()", *extra])

        return " ".join(word() for _ in range(chance.randrange(4)))

    bodies = {"A": [], "B": [], "F(x)": ["x", "x"], "G(x)": ["x", "#x"]}
    text = "".join(f"#undef {head[0]}\n#define {head} {words(1, extra)}\n" for head, extra in bodies.items())
    return f"{text}{words(2, [])} A F(B) G(F)(A);\n"


def test_random_macros_expand_as_in_clang(clang):
    chance = random.Random(0)
    texts = [random_macros(chance) for _ in range(300)]
    theirs = " ".join(reference.preprocessed(clang, "#define S(x) #x\n" + "".join(texts))).split(";")
    for text, expected in zip(texts, theirs[:-1], strict=True):
        assert spelled(preprocess("#define S(x) #x\n" + text)[:-1]) == expected.strip(), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#if 1", "has no `#endif`"),
        ("#endif", "has no `#if`"),
        ("#if 1\n#else\n#elif 1\n#endif", "follows `#else`"),
        ("#if 1 +\n#endif", "unexpected end of line"),
        ("#if 1.0\n#endif", "unexpected `1.0`"),
        ("#define", "needs a macro name"),
        ("#what", "not a directive"),
        ("#define F(a,a)\nF", "twice"),
        ("#define F(a) ## a\nF(1)", "cannot begin or end"),
        ("#define F(a) a\nF(1,2)", "takes 1 arguments"),
        ("#define F(a) a\nF(1", "never closed"),
        ("#define F(a) a ## /\nF(/)", "not a token"),
    ],
)
def test_errors_name_their_cause(text, message):
    with pytest.raises(SourceError, match=message):
        preprocess(text)


def test_tokens_know_their_origin():
    text = "#define N 4\n#define F(a) a + N + v##a\nx F(y) F(z)"
    x, y, plus, four, _, pasted, *second = preprocess(text)
    use = text.index("F(y)")
    assert (x.invocation, x.site) == (None, use - 2)
    assert (y.invocation.name, y.invocation.start, y.invocation.end) == ("F", use, use + 4)
    assert y.invocation.macros == {0, text.index("#define F")}
    assert (y.start, y.shown_at, y.place) == (use + 2, use + 2, (use, 0))
    assert (plus.start, plus.shown_at, plus.place) == (text.index("+"), use, (use, 1))
    assert (four.start, four.alias) == (text.index("4"), "N")
    assert (pasted.text, pasted.stem) == ("vy", "v")
    assert second[1].start == plus.start and second[1].place != plus.place


def test_command_line_defines():
    assert spelled(preprocess("A F(2) E", defines={"A": "1", "F(x)": "x\n+x", "E": ""})) == "1 2 + 2"


def included(folder, text, **headers):
    for name, content in headers.items():
        (folder / f"{name}.h").write_text(content)
    return spelled(preprocess(text, folder / "main.cl"))


@pytest.mark.parametrize(
    ("header", "expected"),
    [("a", "a a"), ("#ifndef G\n#define G\na\n#endif", "a"), ("#pragma once\na", "a")],
)
def test_header_included_twice(tmp_path, header, expected):
    assert included(tmp_path, '#include "a.h"\n#define H "./a.h"\n#include H', a=header) == expected


def test_guarded_cycle_ends(tmp_path):
    headers = {"a": '#pragma once\n#include "b.h"\na', "b": '#include "a.h"\nb'}
    assert included(tmp_path, '#include "a.h"', **headers) == "b a"


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ('#include "a.h"', "includes itself"),
        ('#include "b.h"', "cannot find the included file `b.h`"),
        ("#include", "does not name a file"),
        ("\0binary", "NUL bytes"),
    ],
)
def test_include_errors(tmp_path, header, message):
    with pytest.raises(IncludeError, match=message):
        included(tmp_path, '#include "a.h"', a=header)


def test_a_call_cannot_leave_its_file(tmp_path):
    with pytest.raises(SourceError, match="never closed"):
        included(tmp_path, '#define F(x) x\n#include "a.h"\n1)', a="F(")


def test_quotes_search_beside_the_file_first(tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/a.h").write_text("\nfar")
    (tmp_path / "a.h").write_text("near")
    program = Program(str(tmp_path / "main.cl"), '#include "a.h"\n#include <a.h>', {}, [tmp_path / "inc"])
    tokens = program.preprocess({}).tokens
    assert spelled(tokens) == "near far"
    where = program.sources.locate(tokens[1].start)
    assert (where.file, where.line) == (str(tmp_path / "inc/a.h"), 2)
