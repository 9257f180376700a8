"""Decides the `#if` conditions that the target settles, and simplifies those that it settles in part."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

Known = Mapping[str, bool | str]
"""Says of some macros that they are set, or undefined, or under which condition they are set."""

CONDITIONAL = re.compile(r"#(ifdef|ifndef|if|elif|else|endif)\b(?: (?!//))?(.*?)((?: //.*)?)\Z", re.DOTALL)
"""Matches a conditional directive, as its keyword, its condition and its comment."""
_MACRO_TEST = re.compile(r"defined\((\w+)\)|(\w+)")
_SPLICE = re.compile(r"\s*\\\n\s*")
_WORD = re.compile(r"\w+")


@dataclass
class _Chain:
    """An `#if` that is being read."""

    is_open: bool = False
    """Whether a directive of it has been written."""
    is_settled: bool = False
    """Whether one of its conditions was true, so that no later arm counts."""
    is_taken: bool = False
    """Whether the lines of the present arm are kept."""


def specialised(lines: Iterable[str], known: Known) -> Iterator[str]:
    """Yields the lines without the arms that are never taken, and without the directives that always hold."""
    chains: list[_Chain] = []
    for line in lines:
        is_live = not chains or chains[-1].is_taken
        if not (found := CONDITIONAL.match(line)):
            if is_live:
                yield line
            continue
        keyword, condition, comment = found.groups()
        if keyword == "endif":
            if chains.pop().is_open:
                yield line
            continue
        if keyword.startswith("if"):
            chains.append(_Chain(is_settled=not is_live))
        chain = chains[-1]
        test = not chain.is_settled and _simplified(_as_expression(keyword, condition), known)
        chain.is_taken = test is not False
        if test is True:
            chain.is_settled = True
            if chain.is_open:
                yield "#else" + comment
        elif test:
            yield (f"#elif {test}" if chain.is_open else _opening(test)) + comment
            chain.is_open = True


def negated(directive: str) -> str:
    """Returns the `#if` that holds where this one does not."""
    found = CONDITIONAL.match(directive)
    assert found
    test = _as_expression(found[1], found[2])
    return _opening((f"!({test})" if " " in test else f"!{test}").removeprefix("!!"))


def _as_expression(keyword: str, condition: str) -> str:
    forms = {"ifdef": "defined({})", "ifndef": "!defined({})", "else": "1"}
    return forms.get(keyword, "{}").format(_SPLICE.sub(" ", condition))


def _opening(test: str) -> str:
    found = re.fullmatch(r"(!?)defined\((\w+)\)", test)
    return f"#{'ifndef' if found[1] else 'ifdef'} {found[2]}" if found else f"#if {test}"


def _simplified(test: str, known: Known) -> str | bool:
    """Returns the condition's value, or what is left to decide of it."""
    if known.keys().isdisjoint(_WORD.findall(test)):
        return test == "1" if test in ("0", "1") else test
    for operator, deciding in ((" || ", True), (" && ", False)):
        if len(operands := split(test, operator)) > 1:
            values = [_simplified(each, known) for each in operands]
            left = [each for each in values if isinstance(each, str)]
            return deciding if deciding in values else operator.join(left) or not deciding
    if test.startswith("!"):
        value = _simplified(test[1:], known)
        return f"!{value}".removeprefix("!!") if isinstance(value, str) else not value
    if test.startswith("(") and len(split(test, " ")) == 1:
        value = _simplified(test[1:-1], known)
        return f"({value})" if isinstance(value, str) and len(split(value, " ")) > 1 else value
    found = _MACRO_TEST.fullmatch(test)
    return known[found[1] or found[2]] if found else test


def split(text: str, separator: str) -> list[str]:
    """Returns the pieces between the separators that stand outside all parentheses."""
    pieces: list[str] = []
    for piece in text.split(separator):
        if pieces and pieces[-1].count("(") > pieces[-1].count(")"):
            pieces[-1] += separator + piece
        else:
            pieces.append(piece)
    return pieces
