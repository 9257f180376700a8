"""Writes out the private macros that, in this port, only pass something on or are used just once."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from clport.compiler.emit.linker.conditions import split
from clport.compiler.emit.linker.items import MACRO, Arm, Group, Item, Node, item, leaves

_USE = re.compile(r"\b((?:CLPORT|clport)_\w+)(\(?)")
_PARENTHESIS = re.compile(r"[()]")
_WORD = re.compile(r"\w+")
_SPLICE = " \\\n"
_STEP = "    "
_SEPARATOR = "CLPORT_OWN"
"""The empty macro that works by standing between a name and its parenthesis."""


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: str
    """Its lines, without their backslashes."""
    is_list: bool
    """Whether it starts on a line of its own."""

    @property
    def is_trivial(self) -> bool:
        return not self.body or bool(_WORD.fullmatch(self.body)) or self.body[1:-1] in (self.parameters or ())


def without_trivial_macros(nodes: list[Node], roots: Collection[str]) -> list[Node]:
    return _substituted(nodes, {name: each for name, each in _macros(nodes, roots) if each.is_trivial})


def without_single_uses(nodes: list[Node], roots: Collection[str]) -> list[Node]:
    counts = Counter(chain.from_iterable(each.names for each in leaves(nodes)))
    return _substituted(nodes, {name: each for name, each in _macros(nodes, roots) if counts[name] == 2})


def _macros(nodes: list[Node], roots: Collection[str]) -> Iterator[tuple[str, _Macro]]:
    """Yields the macros that can be written out: those with one definition, which nothing tests.

    One that quotes or pastes stays, and so does one that expands its arguments for such a macro.
    """
    everything = leaves(nodes)
    definitions = Counter(each.macro for each in everything)
    tested = {name for each in everything if each.is_conditional for name in each.uses}
    quoting = {each.macro for each in everything if each.macro and "#" in each.code[1:]}
    kept = {_SEPARATOR, *tested, *roots}
    for each in everything:
        is_free = each.macro in each.defines and each.macro not in kept and definitions[each.macro] == 1
        if is_free and quoting.isdisjoint(each.names) and (macro := _macro(each.code)):
            yield each.macro, macro


@lru_cache(maxsize=4096)
def _macro(directive: str) -> _Macro | None:
    """Returns what a directive defines, unless that is variadic."""
    found = MACRO.fullmatch(directive)
    if not found or "..." in (found[2] or ""):
        return None
    parameters, body = found[2], f" {found[3]}".replace(_SPLICE, "\n")
    is_list = body.startswith("\n")
    if is_list:  # its lines will stand where the use did, and not a step further in
        body = body.replace("\n" + _STEP, "\n")
    return _Macro(None if parameters is None else parameters.split(", "), body.strip(), is_list)


def _substituted(nodes: Iterable[Node], macros: Mapping[str, _Macro]) -> list[Node]:
    found: list[Node] = []
    for node in nodes:
        if isinstance(node, Group):
            found.append(Group([Arm(arm.directive, _substituted(arm.nodes, macros)) for arm in node.arms]))
        elif macros.keys().isdisjoint(node.uses):
            found.append(node)
        elif text := "\n".join(filter(None, (_expanded(line, node, macros) for line in _logical(node.text)))):
            found.append(item(text, node.comments))
    return found


def _logical(text: str) -> list[str]:
    """Returns each directive of an item, and each stretch of code between them."""
    return [each.strip("\n") for each in re.split(r"(?m)^(#(?:.*\\\n)*.*)", text) if each.strip()]


def _expanded(text: str, owner: Item, macros: Mapping[str, _Macro]) -> str:
    line_end = _SPLICE if text.startswith("#") else "\n"
    text, at = text.replace(_SPLICE, "\n"), 0
    while use := _USE.search(text, at):
        macro = macros.get(use[1]) if use[1] != owner.macro else None
        replaced = _replaced(text, use, macro) if macro else None
        text, at = (text, use.end()) if replaced is None else (replaced, use.start())
    return line_end.join(line.rstrip() for line in text.splitlines() if line.strip())


def _replaced(text: str, use: re.Match[str], macro: _Macro) -> str | None:
    """Returns the text with one use written out. None if its arguments come only with a later expansion."""
    start, end, arguments = use.start(), use.end(1), []
    if macro.parameters is not None and use[2]:
        end = _after_arguments(text, end)
        arguments = split(text[use.end() : end - 1], ",")
    if len(arguments) != len(macro.parameters or ()):
        return None
    before = text[text.rfind("\n", 0, start) + 1 : start]
    is_head = before.startswith("#")
    margin = _STEP if is_head else before[: len(before) - len(before.lstrip())]
    body = "\n" + macro.body if is_head and macro.is_list and "\n" in macro.body else macro.body
    body = body.replace("\n", "\n" + (margin if macro.is_list or not is_head else ""))
    body = _with_arguments(body, macro.parameters or [], arguments)
    rest = text[end:].removeprefix(" ") if not body and before.endswith(" ") else text[end:]
    return text[:start] + body + rest


def _with_arguments(body: str, parameters: list[str], arguments: list[str]) -> str:
    values = dict(zip(parameters, map(str.strip, arguments), strict=True))
    return _WORD.sub(lambda word: values.get(word[0], word[0]), body).replace(" ;", ";")


def _after_arguments(text: str, start: int) -> int:
    depth = 0
    for found in _PARENTHESIS.finditer(text, start):
        depth += 1 if found[0] == "(" else -1
        if not depth:
            return found.end()
    raise AssertionError(f"a template leaves a macro's arguments open: {text}")
