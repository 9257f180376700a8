"""Whatever the input, only `SourceError` comes out, and it points into the source."""

from hypothesis import given, settings
from hypothesis import strategies as st

from clport.base.source import SourceError
from clport.syntax.configurations import explore
from clport.syntax.outline import outline
from clport.syntax.parser import parse
from clport.syntax.preprocessor import Program
from clport.syntax.tree import walk
from syntax.programs import programs

WORDS = """A F G x T 1 0u 'a' "s" ( ) ( ) , , # ## ... __VA_ARGS__ __VA_OPT__ __LINE__ defined ? : ! - * & /
= ; ; { } [ ] . ^ ++ int const typedef struct enum pipe asm typeof sizeof _Generic __attribute__ for if else
<< do case UNROLL F(x) (T) {} \\ ' /* */""".split()
HEADS = ["", "", "", "#define A", "#define F(x)", "#define G(x, ...)", "#define", "#undef", "#pragma"]

words = st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join)
lines = st.builds("{} {}\n".format, st.sampled_from(HEADS), words)
groups = st.builds("#if {}\n{}#elif {}\n{}#endif\n".format, words, lines, words, lines)


def read_all(text):
    program = Program("main.cl", text, {}, is_open=str.isupper)
    try:
        for configuration in explore(program, {}, lambda each: outline(each.tokens)).configurations:
            items = outline(configuration.tokens)
            assert all(item.parameters < item.body for item in items if item.body)
            for root in parse(configuration.tokens, set()):
                assert all(node.first.start >= 0 and node.last.end > 0 for node in walk(root))
    except SourceError as error:
        assert error.message
        assert 0 <= error.offset <= program.sources.files[-1].end


@settings(deadline=None)
@given(st.text(max_size=40) | st.text("#/*\\\"'\r\n \0%:ifa(", max_size=40))
def test_any_text(text):
    read_all(text)


@settings(deadline=None)
@given(st.lists(lines | groups, max_size=6).map("".join))
def test_any_directives(text):
    read_all(text)


@settings(deadline=None)
@given(programs, st.lists(st.tuples(st.integers(0, 200), st.integers(0, 2), words), max_size=2))
def test_damaged_programs(text, damage):
    parts = text.split()
    for at, length, replacement in damage:
        at %= len(parts)
        parts[at : at + length] = [replacement]
    read_all(" ".join(parts))
