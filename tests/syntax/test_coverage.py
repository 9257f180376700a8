"""Whatever some build compiles is in a configuration, or that build is stopped."""

from itertools import product
from random import Random

import pytest

from clport.base import limits
from clport.base.source import LimitError
from clport.syntax.configurations import explore
from clport.syntax.preprocessor import Program
from syntax.reading import spelled
from syntax.templates import HOST_MACROS, conditional_template

HIDDEN = "#ifdef A\na\n#elif defined B\n{}\n#endif\n"
EITHER = "#ifdef {0}\n#define {1} {2}\n#else\n#define {1} {3}\n#endif\n"
PASTE = "#define PASTE(a, b) a##b\n#define JOIN(a, b) PASTE(a, b)\n"
CASES = {
    "default": "#ifndef W\n#define W 1\n#endif\n" + HIDDEN.format("#if W == 2\nwanted\n#endif"),
    "chain": EITHER.format("C", "X", 1, 2)
    + "#if X == 1\n#define Y\n#endif\n#ifdef D\n#else\n#ifdef Y\nwanted\n#endif\n#endif",
    "undef": "#define X\n#ifdef C\n#undef X\n#endif\n#ifndef D\n#ifndef X\nwanted\n#endif\n#endif",
    "nested": EITHER.format("A", "F", "G", "f") + EITHER.format("B", "G", "g", "wanted") + "F",
    "unseen use": "#ifdef A\n#define f wanted\n#endif\n#ifdef B\nb\n#else\nf\n#endif",
    "no macro": "#ifdef A\n#define wanted 0\n#endif\n#ifdef B\nwanted\n#endif",
    "pasted": PASTE
    + EITHER.format("A", "F1", "f", "wanted")
    + EITHER.format("B", "G", "JOIN(F, 1)", "g")
    + "G",
    "guessed": PASTE
    + "#define F1 wanted\n#define F2 f\n#ifdef A\nJOIN(F, N)\n#endif\n#if N == 1 && !defined A\nn\n#endif",
    "pasted test": PASTE
    + EITHER.format("A", "X1", 1, 2)
    + "#ifdef B\n#if JOIN(X, 1) == 2\nwanted\n#endif\n#endif",
    "no guard": "#ifndef G\n#define G\n#else\nwanted\n#endif",
}


def program(text, name="main.cl"):
    return Program(str(name), text, {}, is_open=lambda macro: len(macro) == 1 and macro not in "XY")


def words(exploration):
    return {word for each in exploration.configurations for word in spelled(each.tokens).split()}


@pytest.mark.parametrize("name", CASES)
def test_text_that_the_first_configurations_hide_is_found(name):
    exploration = explore(program(CASES[name]), {}, id)
    assert "wanted" in words(exploration)
    assert (exploration.unexplored, exploration.gaps()) == ([], [])


def test_each_file_that_a_macro_names_is_read(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(f"in_{name}\n")
    text = EITHER.format("A", "X", '"a"', '"b"') + "#ifdef B\n#include X\n#endif"
    assert words(explore(program(text, tmp_path / "main.cl"), {}, id)) == {"in_a", "in_b"}


def test_a_branch_that_no_values_reach_is_no_gap():
    text = "#if N > 4\n#define X\n#endif\n#if N == 2\nn\n#ifdef X\nnever\n#endif\n#endif"
    assert explore(program(text), {}, id).gaps() == []


def test_a_branch_that_the_solver_cannot_reach_is_a_gap():
    text = CASES["default"].replace("W == 2", "W * W == 1369")
    (gap,) = explore(program(text), {}, id).gaps()
    assert [bool(gap.condition.value({"B": 1, "W": each})) for each in (37, 36)] == [True, False]


def test_conditions_that_are_too_entangled_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "COVERAGE_STEPS", 5)
    with pytest.raises(LimitError, match="too many ways"):
        explore(program(CASES["default"]), {}, id).gaps()


def pieces(configuration):
    return {(token.start, token.site) for token in configuration.tokens}


@pytest.mark.parametrize("limit", [3, 64])
@pytest.mark.parametrize("seed", range(60))
def test_every_build_is_represented_or_stopped(seed, limit, monkeypatch):
    for name in ("CONFIGURATIONS", "SMALL_CONFIGURATIONS"):
        monkeypatch.setattr(limits, name, limit)
    monkeypatch.setattr(limits, "CONFIGURATIONS_PER_BRANCH", 0)
    source = program(conditional_template(Random(seed), "s{}".format, "m{}".format))
    exploration = explore(source, {}, id)
    known = set().union(*map(pieces, exploration.configurations))
    stops, gaps = {branch.line for branch in exploration.unexplored}, exploration.gaps()
    for values in product((None, 0, 1, 2), repeat=len(HOST_MACROS)):
        build = source.preprocess(dict(zip(HOST_MACROS, values, strict=True)))
        is_in_gap = any(gap.condition.value(build.assumed) for gap in gaps)
        assert pieces(build) <= known or is_in_gap or stops.intersection(build.choices.values())
    assert limit == 3 or not gaps
