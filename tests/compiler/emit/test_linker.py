"""The linker, on libraries small enough to read."""

from textwrap import dedent

import pytest

from clport.compiler.emit.linker import link
from support.compiler import preprocessed


def linked(library, roots, **known):
    return link(dedent(library), known, roots and set(roots.split())).splitlines()


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        ("defined(OFF) || defined(OTHER)", "#ifdef OTHER"),
        ("ON && !defined(OTHER)", "#ifndef OTHER"),
        ("A > 1 && (defined(OFF) || B || C) && !(OFF && D)", "#if A > 1 && (B || C)"),
        ("!ALIAS || (OFF)", "#ifdef FORCED"),
    ],
)
def test_a_condition_keeps_what_is_undecided(condition, left):
    known = {"ON": True, "OFF": False, "ALIAS": "!defined(FORCED)"}
    assert linked(f"#if {condition}\n#define a\n#endif", None, **known) == [left, "#define a", "#endif"]


def test_a_chain_keeps_the_arms_that_can_be_taken():
    arms = "#if OFF\n#define a\n#elif X\n#define b\n#elif ON\n#define c\n#else\n#define d\n#endif"
    assert linked(arms, None, ON=True, OFF=False) == ["#if X", "#define b", "#else", "#define c", "#endif"]


def test_only_effects_and_what_is_reached_stay():
    library = """
        // About the unused one.
        #define CLPORT_UNUSED (1 + 1)
        #define CLPORT_add(a, b) (a + b)
        #define CLPORT_MARK(name) CLPORT_##name
        #ifdef X
        #define CLPORT_ALSO_UNUSED (2 + 2)
        #else
        #pragma kept
        #endif
    """
    kept = ["#define CLPORT_add(a, b) (a + b)", "#define CLPORT_MARK(name) CLPORT_##name"]
    assert linked(library, "CLPORT_MARK") == [*kept, "#ifndef X", "#pragma kept", "#endif"]


def test_a_group_that_ports_share_is_kept_whole_and_untagged():
    library = "#ifndef CLPORT_A\n#define CLPORT_A (1 + 1)\nint clport_b(void) { return 2; }\n#endif"
    assert linked(library, "CLPORT_A") == library.splitlines()
    assert linked(library, "CLPORT_OTHER") == []


def test_macros_expand_alike_once_written_out_and_wrapped(clang):
    library = f"""
        #define CLPORT_OWN
        #define CLPORT_NOTHING(x)
        #define CLPORT_FIRST(a, b) (a)
        #define CLPORT_QUOTED(text) #text
        #define CLPORT_TEXT(text) CLPORT_QUOTED(text)
        #define CLPORT_THREE(a, b, c) c b a
        #define CLPORT_LONG(a, b) \\
            {" + ".join(["f(a, b)"] * 30)}; \\
            b;
        #define CLPORT_MARK(b, a) CLPORT_NOTHING(a) CLPORT_LONG(b, CLPORT_FIRST(a, (0, 1))) g CLPORT_OWN(1)
        #define CLPORT_OTHER(pair) CLPORT_TEXT(N) CLPORT_THREE(pair, 3)
    """
    source = "\n#define g(x) h\n#define N 4\n#define PAIR 1, 2\nCLPORT_MARK(x, y) CLPORT_OTHER(PAIR)"
    lines = linked(library, "CLPORT_MARK CLPORT_OTHER")
    assert preprocessed(clang, "\n".join(lines) + source) == preprocessed(clang, dedent(library) + source)
    assert max(map(len, lines)) <= 120
    assert not [line for line in lines if "LONG" in line or "FIRST" in line or "NOTHING" in line]
