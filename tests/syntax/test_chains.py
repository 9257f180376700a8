"""Every branch of a long `#elif` chain gets a configuration, for work in proportion to the chain."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clport.base import limits
from clport.base.source import LimitError
from clport.syntax.conditions import Condition, ConditionParser
from clport.syntax.configurations import explore
from clport.syntax.groups import SHORT_CHAIN
from clport.syntax.preprocessor import Program
from syntax.reading import spelled

INDEXED = ["N == {n}", "defined(M{n})", "defined N && N == {n} + 1", "N == {n} || M{n} > 3"]


def chain(condition, count, arm="a{n}", last="other"):
    arms = (f"{condition}\n{arm}\n".format(n=n) for n in range(count))
    return f"#if {'#elif '.join(arms)}#else\n{last}\n#endif\n"


def program(text):
    return Program("main.cl", text, {}, is_open=str.isupper)


def builds(text):
    exploration = explore(program(text), {}, id)
    assert not exploration.unexplored
    return [spelled(each.tokens) for each in exploration.configurations if not each.errors]


@pytest.mark.parametrize("condition", [*INDEXED, "N <= {n} * 4", "!defined(M{n})", "N > 500 - {n}"])
def test_each_branch_has_one_configuration(condition):
    assert sorted(builds(chain(condition, 100))) == sorted(["other", *(f"a{n}" for n in range(100))])


@pytest.mark.parametrize("condition", INDEXED)
def test_a_chain_that_ends_in_an_error_is_covered(condition):
    assert set(builds(chain(condition, 100, last="#error none"))) == {f"a{n}" for n in range(100)}


def test_chains_on_different_macros_share_configurations():
    found = builds(chain("N == {n}", 100) + chain("K == {n}", 100, "b{n}"))
    assert len(found) == 101
    assert len({word for each in found for word in each.split()}) == 201


def test_every_definition_reaches_every_branch_of_a_chain():
    text = "#ifdef X\n#define F f\n#else\n#define F g\n#endif\n" + chain("N == {n}", 100, "F {n}")
    assert set(builds(text)) == {"other", *(f"{name} {n}" for name in "fg" for n in range(100))}


@pytest.mark.parametrize("condition", INDEXED)
def test_work_is_linear(condition, monkeypatch):
    calls = []
    for owner, name in ((Condition, "value"), (ConditionParser, "parse")):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, method=method: calls.append(1) or method(*given))

    def work(count):
        calls.clear()
        builds(chain(condition, count))
        return len(calls)

    assert work(400) < 12 * work(40)


def test_a_chain_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="branches of this `#if`"):
        builds(chain("N == {n}", limits.OPEN_BRANCHES + 1))


def test_a_chain_in_a_huge_source_leaves_branches_unexplored(monkeypatch):
    monkeypatch.setattr(limits, "EXPLORED_TOKENS", 80)
    monkeypatch.setattr(limits, "SMALL_CONFIGURATIONS", 0)
    exploration = explore(program(chain("N == {n}", 100)), {}, id)
    assert (len(exploration.configurations), len(exploration.unexplored)) == (80, 21)


_ATOMS = ["defined A", "!defined B", "A == 2", "3 == B", "A == 0", "B > 2", "A", "B == 2u", "A == -1"]
_CONDITIONS = st.recursive(
    st.sampled_from(_ATOMS),
    lambda inner: st.tuples(inner, st.sampled_from([") && (", ") || ("]), inner).map(
        "({0[0]}{0[1]}{0[2]})".format
    ),
    max_leaves=3,
)
_VALUES = st.sampled_from([None, -1, 0, 1, 2, 3])


@settings(deadline=None, max_examples=50)
@given(st.lists(_CONDITIONS, min_size=1, max_size=4), _VALUES, _VALUES)
def test_the_index_picks_the_branch_that_a_scan_would(conditions, a, b):
    arms = "".join(f"#elif {condition}\na{n}\n" for n, condition in enumerate(conditions)) + "#endif"
    padding = "".join(f"#elif UNSET == {n + 1}\n" for n in range(SHORT_CHAIN))
    short, long = (program(f"#if 0\n{each}{arms}").preprocess({"A": a, "B": b}) for each in ("", padding))
    assert spelled(long.tokens) == spelled(short.tokens)
