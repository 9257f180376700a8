"""Configurations share what they expand alike, and nothing else."""

import pytest

from clport.syntax.preprocessor import Configuration, Program


def both(text: str) -> tuple[Program, Configuration, Configuration]:
    program = Program("<source>", text, {}, is_open=lambda name: name == "OPEN")
    return program, program.preprocess({}), program.preprocess({"OPEN": 1})


def test_an_unaffected_function_is_one_item() -> None:
    program, first, second = both("#define F(x) x + x\n#ifdef OPEN\nint a;\n#endif\nint f() { return F(1); }")
    assert program.outline(first.tokens)[-1] is program.outline(second.tokens)[-1]
    assert [macro.name for macro, _ in second.uses] == ["F"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#ifdef OPEN\n#define A 1\n#endif\n#define F A\nF", ["A", "1"]),
        ("#ifdef OPEN\n#define A 1\n#endif\n#define F(x) x\nF(A)", ["A", "1"]),
        ("#ifdef OPEN\n#define AB 1\n#endif\n#define F(x) x##B\nF(A)", ["AB", "1"]),
        ("#define F(x) x\nF(\n#ifdef OPEN\n1\n#else\n2\n#endif\n)", ["2", "1"]),
        ("#define F __COUNTER__\n#ifdef OPEN\nF\n#endif\nF", ["0", "1"]),
    ],
)
def test_a_use_that_differs_is_expanded_again(text: str, expected: list[str]) -> None:
    assert [each.tokens[-1].text for each in both(text)[1:]] == expected


def test_a_use_that_pastes_an_open_macro_is_shared_for_each_value() -> None:
    text = "#define F1 one\n#define F2 two\n#define J(a, b) a##b\n#define C(a, b) J(a, b)\nC(F, N)"
    program = Program("<source>", text, {}, is_open=lambda name: name in ("N", "OTHER"))
    builds = [program.preprocess({"N": value, "OTHER": other}) for other in (0, 1) for value in (1, 2)]
    assert [each.tokens[-1].text for each in builds] == ["one", "two"] * 2
    assert [each.tokens for each in builds[:2]] == [each.tokens for each in builds[2:]]
    assert all([guess.name for guess in each.guesses] == ["N"] for each in builds)


def test_a_use_that_pastes_is_shared() -> None:
    _, first, second = both("#define AB 1\n#define F(x) x##B\n#ifdef OPEN\n#endif\nF(A)")
    assert first.tokens == second.tokens


@pytest.mark.parametrize(
    ("change", "condition"),
    [
        ("#define A 1", "A"),
        ("#define A 1", "INDIRECT"),
        ("#define AB 1", "PASTE(A, B)"),
        ("#undef ZERO", "!defined ZERO"),
        ("__COUNTER__", "__COUNTER__"),
    ],
)
def test_a_condition_whose_macros_differ_is_read_again(change: str, condition: str) -> None:
    head = "#define INDIRECT A\n#define PASTE(a, b) a##b\n#define ZERO 0\n"
    text = f"{head}#ifdef OPEN\n{change}\n#endif\n#if {condition}\nyes\n#else\nno\n#endif"
    assert [each.tokens[-1].text for each in both(text)[1:]] == ["no", "yes"]
