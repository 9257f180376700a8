"""The places where a function leaves something to the host, found among its tokens.

The tree does not have them all: it takes some of the host's macros for types, qualifiers or loop heads.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clport.catalog import standard
from clport.catalog.builtins import BUILTINS
from clport.compiler.analysis.hosts.host_macros import unknown_calls
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.language import TYPE_NAMES
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.tokens import NAME, Token, closing, split_arguments

_PLACEHOLDER = "clport_given"


class HostUse(NamedTuple):
    token: Token
    spelling: str
    """The name and its arguments, with a placeholder for each that is the source's own code."""
    arguments: int | None
    configuration: Configuration


def host_words(unit: Unit, function: Function, body: Body | None) -> set[str]:
    """Returns the names in a function that nothing declares. Without a tree, only those in capitals."""
    words = {word for word in function.words if word.isupper() and word.isidentifier()}
    words = {
        word for word in words - unit.global_names - unit.named.keys() if not standard.constant_type(word)
    }
    if body:
        words -= {variable.name for variable in body.symbols.declared}
        words.update(each.first.text for each in body.symbols.host_names)
        words.update(body.calls[call].name for call in unknown_calls(body))
    return words & function.words


def host_uses(function: Function, words: set[str]) -> Iterator[HostUse]:
    """Yields each use of one of `words` in a function's body, in any of its builds."""
    builds = {item: configuration for configuration, item in function.variants}
    for item in function.items:
        for index in item.positions(words):
            if index > item.body and item.texts[index - 1] not in (".", "->"):
                yield _use_at(item, index, words, builds[item])


def specifier_macros(unit: Unit, function: Function) -> Iterator[HostUse]:
    """Yields the host's macros before a `void` function's name, of which one could make it a kernel."""
    builds = {item: configuration for configuration, item in function.variants}
    for item in function.items:
        head = item.texts[: item.parameters - 1]
        if "void" in head and not item.host_named:
            words = host_words(unit, function, None)
            yield from (
                _use_at(item, at, words, builds[item]) for at, word in enumerate(head) if word in words
            )


def parameter_macros(body: Body) -> list[str]:
    """Returns the uses of the host's macros that stand for whole parameters, whose names the source lacks."""
    found: dict[str, None] = {}
    for item in body.function.items:
        inside = item.tokens[item.parameters + 1 : closing(item.tokens, item.parameters)]
        for first, *rest in filter(None, split_arguments(inside)):
            is_whole = not rest or (rest[0].text == "(" and closing(rest, 0) == len(rest) - 1)
            if is_whole and first.text.isupper() and first.text not in body.types.file.unit.global_names:
                found[first.text + " ".join(each.text for each in rest)] = None
    return list(found)


def _use_at(item: Item, index: int, words: set[str], configuration: Configuration) -> HostUse:
    token = item.tokens[index]
    if item.texts[index + 1] != "(":
        return HostUse(token, token.text, None, configuration)
    end = closing(item.tokens, index + 1)
    count = len(split_arguments(item.tokens[index + 2 : end]))
    spelling = _call(item.tokens[index : end + 1], words)
    if item.texts[end + 1] == "(" and "sub_group" not in spelling:  # the first call gives a macro's name
        spelling += _arguments(item.tokens[end + 2 : closing(item.tokens, end + 1)], words)
    return HostUse(token, spelling, count, configuration)


def _call(tokens: list[Token], words: set[str]) -> str:
    return tokens[0].text + _arguments(tokens[2:-1], words)


def _arguments(tokens: list[Token], words: set[str]) -> str:
    spelled = (_argument(each, words) for each in split_arguments(tokens))
    return f"({', '.join(spelled)})"


def _argument(tokens: list[Token], words: set[str]) -> str:
    """Keeps what a macro may paste or call, and what may stand for several arguments."""
    if not tokens:
        return ""
    text = tokens[0].text
    if len(tokens) == 1:
        is_kept = tokens[0].kind != NAME or text in words or text in TYPE_NAMES or text in BUILTINS
        return text if is_kept else _PLACEHOLDER
    is_call = text in words and tokens[1].text == "(" and closing(tokens, 1) == len(tokens) - 1
    return _call(tokens, words) if is_call else _PLACEHOLDER
