"""Runaway input is refused. Input that is merely long is read: a quadratic reader would take hours."""

import pytest

from clport.base import limits
from clport.base.source import LimitError, SourceError
from clport.syntax.configurations import explore
from clport.syntax.preprocessor import Program
from clport.syntax.tokens import tokenize
from syntax.reading import parsed, preprocess

DEEP = 2000
LONG = 300_000


def nested(macros, name, depth):
    return macros + f"{name}(" * depth + "a" + ")" * depth


RUNAWAYS = {
    "doubling names": "#define A0 a a a a\n"
    + "".join(f"#define A{i + 1} A{i} A{i}\n" for i in range(50))
    + "A50",
    "doubling nothing": "#define A0\n" + "".join(f"#define A{i + 1} A{i} A{i}\n" for i in range(50)) + "A50",
    "wide arguments": nested("#define F(x) " + "x " * 900 + "\n", "F", 9),
    "doubling one name": nested("#define P(x) x##x\n#define F(x) P(x)\n", "F", 60),
    "doubling one string": nested("#define S(x) #x\n#define F(x) S(x)\n", "F", 60),
    "nested calls": nested("#define F(x) x\n", "F", limits.MACRO_NESTING + 2),
    "brackets": "int a = " + "(" * DEEP,
    "parentheses in a condition": "#if " + "(" * DEEP + "\n#endif",
    "signs in a condition": "#if " + "!" * DEEP + "\n#endif",
    "choices in a condition": "#if " + "0 ? 0 :" * DEEP + "\n#endif",
    "size": " " * (limits.FILE_BYTES + 1),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_runaway_is_refused(name):
    with pytest.raises(LimitError):
        parsed(RUNAWAYS[name])


@pytest.mark.parametrize(
    "text",
    ["#if " + "A + " * DEEP + "1\n#endif", "#if A\na\n" * DEEP + "#endif\n" * DEEP],
    ids=["long", "nested"],
)
def test_open_conditions_are_bounded(text):
    with pytest.raises(LimitError):
        explore(Program("main.cl", text, {}, is_open=str.isupper), {}, id)


@pytest.mark.parametrize("limit", ["EXPANDED_TOKENS", "CONFIGURATION_TOKENS"])
def test_many_small_expansions_add_up(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(LimitError):
        preprocess("#define A a a a\n" + "A " * 50)


@pytest.mark.parametrize("limit", ["INCLUSIONS", "INCLUDED_BYTES"])
def test_doubling_includes_are_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    for level in range(30):
        (tmp_path / f"{level}.h").write_text(f'#include "{level + 1}.h"\n' * 2 if level < 29 else "")
    with pytest.raises(LimitError):
        preprocess('#include "0.h"', tmp_path / "main.cl")


@pytest.mark.parametrize("unit", ['\\"', "\\'", "\\\n", " ", "\n", "/**/", "//", "1e+"])
@pytest.mark.parametrize("head", ["", "#define A "])
def test_long_repeats_are_read(head, unit):
    assert preprocess(head + unit * LONG + "\n\nlast")[-1].text == "last"


@pytest.mark.parametrize("unit", ["*", "/* ", "* "])
@pytest.mark.parametrize("read", [tokenize, preprocess])
def test_long_unclosed_comment_is_refused(read, unit):
    with pytest.raises(SourceError, match="never closed"):
        read("\n/* " + unit * LONG)


@pytest.mark.parametrize(
    ("head", "unit", "tail"),
    [
        ("int", "*", "a;"),
        ("int a =", "1 +", "1;"),
        ("int a =", "- ", "1;"),
        ("int a[] = {", "1,", "};"),
        ("void f() {", "if (a) ; else ", "; }"),
        ("void f() {", "a: ", "; }"),
    ],
)
def test_long_constructs_need_no_recursion(head, unit, tail):
    assert len(parsed(head + unit * 5000 + tail)) == 1


def test_long_constant_condition_needs_no_recursion():
    assert preprocess("#if " + "1 + " * 5000 + "0 == 5000\nyes\n#endif")[0].text == "yes"
