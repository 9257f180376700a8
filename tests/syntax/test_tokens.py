import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clport.base.source import File, SourceError, Sources
from clport.syntax import tokens as kinds
from clport.syntax.lines import CODE, split_lines
from clport.syntax.splices import SPLICE
from clport.syntax.tokens import tokenize
from syntax.reading import preprocess, spelled

SAMPLE = """/* a */ # define F(x) x##1 /* b
*/ "s\\"//" // c
#if 1 <= 2
#endif
"""
SAMPLE += "a >>= F(b) + '\\\\' - 0x1p+2f; // d\ne"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a+++++b", "a ++ ++ + b"),
        ("a<<=b>>=c->d...e..f", "a <<= b >>= c -> d ... e . . f"),
        ("1.0h 1e+5f 0xe+1 .5.x v.s01", "1.0h 1e+5f 0xe+1 .5.x v . s01"),
        ("<: :> <% %> %: %:%:", "[ ] { } # ##"),
        ("a/**/b/***/c/*/*/d//e\rf", "a b c d f"),
        ('"/*" \'"\' "\\\\"x', '"/*" \'"\' "\\\\" x'),
        ("don't /* \nx", "don 't /*  x"),
        ("\ufeffé $a @", "é $a @"),
    ],
)
def test_spellings(text, expected):
    assert spelled(tokenize(text)) == expected


def test_kinds():
    found = [token.kind for token in tokenize("a 1 \"s\" 'c' + @")]
    assert found == [kinds.NAME, kinds.NUMBER, kinds.STRING, kinds.CHARACTER, kinds.PUNCTUATOR, kinds.OTHER]


@pytest.mark.parametrize("splice", ["\\\n", "\\\r\n", "\\ \t\n", "\\\n\\\n"])
def test_a_splice_anywhere_changes_nothing(splice):
    expected = spelled(preprocess(SAMPLE))
    assert expected == 'a >>= b1 "s\\"//" + \'\\\\\' - 0x1p+2f ; e'
    for at in range(len(SAMPLE) + 1):
        text = SAMPLE[:at] + splice + SAMPLE[at:]
        assert spelled(preprocess(text)) == expected, text
        assert all(SPLICE.sub("", text[each.start : each.end]) == each.text for each in tokenize(text))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_ends(newline):
    text = "a\n#define X 1 \\\n 2\n  %:undef Y\nb # c\n".replace("\n", newline)
    lines = split_lines(File("f", text, 0))
    assert [line.name for line in lines] == [CODE, "define", "undef", CODE]
    assert text[lines[1].start : lines[1].end] == f"#define X 1 \\{newline} 2"
    where = Sources("f", text).locate(text.index("c"))
    assert (where.line, where.column, where.source_line) == (5, 5, "b # c")


@pytest.mark.parametrize("read", [tokenize, preprocess])
def test_unclosed_comment_is_located(read):
    with pytest.raises(SourceError, match="never closed") as caught:
        read("a\\\nb /* c")
    assert caught.value.offset == 5


@settings(deadline=None)
@given(st.text("ab1.e+-/*\\\"' \t\r\n#<=", max_size=30))
def test_only_blanks_and_comments_lie_between_tokens(text):
    text += "\n\n*/"
    tokens = tokenize(text, 100)
    edges = [0, *(edge - 100 for token in tokens for edge in (token.start, token.end)), len(text)]
    assert edges == sorted(edges)
    parts = [SPLICE.sub("", text[start:end]) for start, end in pairwise(edges)]
    assert parts[1::2] == [token.text for token in tokens]
    assert all(re.fullmatch(r"(\s|/\*.*?\*/|//[^\r\n]*)*", gap, re.DOTALL) for gap in parts[::2])
