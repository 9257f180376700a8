import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clport.base import limits
from clport.base.source import SourceError
from clport.syntax.configurations import explore
from clport.syntax.outline import outline
from clport.syntax.preprocessor import Program
from syntax.reading import spelled


def explored(text):
    program = Program("main.cl", text, {}, is_open=lambda _: True)
    return explore(program, {}, lambda configuration: outline(configuration.tokens))


def builds(text):
    exploration = explored(text)
    assert not exploration.unexplored
    return {spelled(each.tokens) for each in exploration.configurations}


def test_every_branch_of_a_chain_is_taken():
    text = "#if N == 8\na\n#elif N > 100 && defined M\nb\n#elif N == 8\nnever\n#else\nc\n#endif"
    assert {spelled(each.tokens) for each in explored(text).configurations} == {"a", "b", "c"}


def test_a_long_conjunction_leaves_its_macros_free_for_an_inner_test():
    required = " && ".join(f"defined(M{i})" for i in range(16))
    assert builds(f"#if {required}\n#if M0 < 0\nbelow\n#else\nabove\n#endif\n#endif") >= {"below", "above"}


def test_independent_conditions_share_configurations():
    assert len(builds("".join(f"#ifdef M{i}\na{i}\n#else\nb{i}\n#endif\n" for i in range(100)))) == 2


def test_one_macro_has_one_value_in_a_configuration():
    assert builds("#ifdef A\n{\n#endif\nx\n#if defined(A)\n}\n#endif") == {"x", "{ x }"}


def test_every_definition_meets_every_use():
    text = "#ifdef A\n#define F f\n#else\n#define F g\n#endif\n#ifdef B\nF 1\n#else\nF 2\n#endif"
    assert builds(text) == {"f 1", "f 2", "g 1", "g 2"}


def test_a_condition_that_the_source_settles_is_not_open():
    assert builds("#define A 0\n#if A && B\nnever\n#endif\n#if !A || B\na\n#else\nnever\n#endif") == {"a"}


def test_a_broken_branch_does_not_cost_the_others():
    exploration = explored("#ifdef A\n}\n#endif\n#ifdef B\nb\n#endif")
    assert "b" in {spelled(each.tokens) for each in exploration.configurations}
    assert [branch.line.start for branch in exploration.unexplored] == [0]


def test_a_source_that_is_always_broken_is_an_error():
    with pytest.raises(SourceError, match="closes nothing"):
        explored("}")


def test_branches_past_the_limit_are_reported():
    count = limits.SMALL_CONFIGURATIONS + 6
    exploration = explored("".join(f"#if N == {i}\na{i}\n#endif\n" for i in range(count)))
    taken = {token.text for each in exploration.configurations for token in each.tokens}
    assert len(exploration.configurations) == limits.SMALL_CONFIGURATIONS
    assert len(taken) + sum(each.line.name == "if" for each in exploration.unexplored) == count


_TESTS = st.sampled_from(["defined A", "!defined A", "defined B", "A == 2", "B > 2", "A && !B", "A || B"])


@st.composite
def conditionals(draw, depth=3):
    if not depth or draw(st.booleans()):
        return "@\n"
    a, b, c = (draw(conditionals(depth - 1)) for _ in range(3))
    return f"#if {draw(_TESTS)}\n{a}#elif {draw(_TESTS)}\n{b}#else\n{c}#endif\n"


@settings(deadline=None, max_examples=50)
@given(st.lists(conditionals(), max_size=2).map("".join))
def test_all_code_that_some_build_has_is_covered(text):
    program = Program("main.cl", text, {}, is_open=lambda _: True)
    values = (None, 0, 1, 2, 3)
    every = [program.preprocess({"A": a, "B": b}) for a in values for b in values]
    covered = {token.start for each in explored(text).configurations for token in each.tokens}
    assert covered == {token.start for each in every for token in each.tokens}


ROUNDS = """#define LOOP1(i, s) (s); STEP(i);
#define LOOP2(i, s) LOOP1(i, s); (s); STEP(i);
#define PASTE(a, b) a##b
#define LOOP(n, i, s) PASTE(LOOP, n)(i, s)
#ifdef DOWN
#define STEP(i) i--
#else
#define STEP(i) i++
#endif
void f(int i) {
    LOOP(N, i, { work(i); });
#ifdef MORE
    more();
#endif
}"""


def test_configurations_share_a_repeated_block_only_where_its_macros_agree():
    program = Program("main.cl", ROUNDS, {}, is_open=lambda _: True)
    up, more, down = (program.preprocess(each) for each in ({}, {"MORE": 1}, {"DOWN": 1}))
    assert up.invocations == more.invocations
    assert "for" in up.words & down.words
    assert down.words - up.words == {"--"}
    assert [use.name for use, _ in up.uses] == [use.name for use, _ in more.uses]
