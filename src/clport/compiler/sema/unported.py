"""Finds the vendor's code that no port replaces, and sets aside the part that no kernel reaches."""

from collections.abc import Container, Iterator
from itertools import dropwhile, takewhile
from typing import NamedTuple

from clport.base.caching import Memo
from clport.catalog import extensions
from clport.catalog.builtins import BUILTINS
from clport.compiler.sema.body import Bodies
from clport.compiler.sema.calls import overloads_called
from clport.compiler.sema.overloads import is_overloadable
from clport.compiler.sema.unit import Function, Unit, arguments_at
from clport.syntax import tree
from clport.syntax.language import QUALIFIERS
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.terminals import ASM
from clport.syntax.tokens import Token, tokenize

_KNOWN = Memo(extensions.unported_extension)
_SPELLED = Memo(extensions.spelled_like)
_USUAL_ORDER = ["0", ",", "1", ",", "2"]


class Call(NamedTuple):
    item: Item
    name: Token
    origin: str
    """The extension or the compiler that has the built-in."""


class Assembly(NamedTuple):
    item: Item
    keyword: Token
    text: str


def calls(unit: Unit) -> Iterator[Call]:
    """Yields each call of a built-in that has no shim, unless only a device that has it compiles the call."""
    origins = {word: origin for word in unit.words if "_" in word and (origin := _origin(unit, word))}
    found = {
        item: tokens
        for item in (unit.distinct_items if origins else ())
        if item.body
        and (tokens := [item.tokens[at] for at in item.positions(origins) if _is_call(unit, item, at)])
    }
    for configuration, items in unit.items.items() if found else ():
        for item in filter(found.__contains__, items):
            for token in found[item]:
                if not is_guarded(configuration, token, origins[token.text]):
                    yield Call(item, token, origins[token.text])


def _origin(unit: Unit, word: str) -> str | None:
    known, spelled = _KNOWN[word], _SPELLED[word]
    if not (known or spelled) or word in BUILTINS or word in unit.named:
        return None
    if word in extensions.ATTRIBUTE_SPELLINGS:
        return None
    return known or (None if word in unit.global_names or word in unit.macro_names else spelled)


def _is_call(unit: Unit, item: Item, index: int) -> bool:
    token = item.tokens[index]
    if token.invocation and token.invocation.stands_in:
        return False
    if not arguments_at(item, index) or unit.builtins_named(token):
        return False
    if token.text == extensions.WALK_ORDER_ATTRIBUTE:
        order = item.inside(index + 1)
        return order != _USUAL_ORDER[: len(order)]
    is_attribute = index < item.body or item.texts[index - 3 : index] == ["__attribute__", "(", "("]
    return bool(_KNOWN[token.text]) or not is_attribute


def is_guarded(configuration: Configuration, token: Token, origin: str) -> bool:
    """Whether only a device that has the built-ins from `origin` compiles a token."""
    defined = (name for name in conditions_around(configuration, token) if configuration.assumed.get(name))
    return any(extensions.guards(name, origin) for name in defined)


def conditions_around(configuration: Configuration, token: Token) -> set[str]:
    """Returns the open macros that decide whether `token` is compiled, where it is used or spelled."""
    offsets = (token.site, token.start)
    inside = [each for each in configuration.taken if any(each.line.start < at < each.end for at in offsets)]
    defining = (
        way
        for macro, way in configuration.definitions.items()
        if macro.line.start <= token.start < macro.line.end
    )
    ways = (*(each.constraints for each in inside), *defining)
    return {name for way in ways for test, _ in way for name in test.names()}


def assembly(unit: Unit) -> Iterator[Assembly]:
    """Yields each `asm` statement that no condition guards, except empty ones, which any compiler accepts."""
    for configuration, items in unit.items.items() if unit.words & ASM else ():
        for item in (each for each in items if each.body):
            for index in item.positions(ASM):
                text = _instructions(item, index)
                if text.strip() and not conditions_around(configuration, item.tokens[index]):
                    yield Assembly(item, item.tokens[index], text)


def _instructions(item: Item, keyword: int) -> str:
    rest = dropwhile(QUALIFIERS.__contains__, item.texts[keyword + 1 :])
    strings = takewhile(lambda word: word.startswith('"'), rest) if next(rest, "") == "(" else ()
    return "".join(each[1:-1] for each in strings)


def set_aside(unit: Unit) -> Unit:
    """Returns the unit with only a prototype for each unreached function that needs such code.

    A file with no kernel is a header or a library, and any of its functions may be called.
    """
    causes = {each.item: each.name.text for each in calls(unit)}
    causes |= {each.item: each.keyword.text for each in assembly(unit)}
    if not causes or not unit.kernels:
        return unit
    reached = _reached(unit, causes)
    unavailable: dict[Function, str] = {}
    for function in (each for each in unit.functions if each not in reached):
        needed = (causes[item] for each in function.reach for _, item in each.variants if item in causes)
        if cause := next(needed, None):
            unavailable[function] = cause
    heads = {item: _prototype(item) for function in unavailable for _, item in function.variants}
    items = {build: [heads.get(each, each) for each in own] for build, own in unit.items.items()}
    return unit.revised(items=items, unavailable=unavailable) if unavailable else unit


def _reached(unit: Unit, causes: Container[Item]) -> set[Function]:
    """Returns what the kernels call. Overloads are told apart where one of them leads to `causes`."""
    bodies, reached, pending = Bodies(unit), set[Function](), unit.kernels
    while pending:
        if (function := pending.pop()) in reached:
            continue
        reached.add(function)
        doubtful = {
            callee.name
            for callee in function.callees
            if len(unit.named[callee.name]) > 1 and is_overloadable(callee)
            if any(item in causes for each in callee.reach for item in each.items)
        }
        body = bodies.of(function) if doubtful else None
        resolved: set[str] = set()
        for call, callee in body.calls.items() if body else ():
            if body and isinstance(call, tree.Call) and callee.name in doubtful:
                resolved.add(callee.name)
                pending += overloads_called(body.types, call)
        pending += (each for each in function.callees if each.name not in resolved)
    return reached


def _prototype(item: Item) -> Item:
    tokens, texts = [*item.tokens[: item.body], *tokenize(";")], [*item.texts[: item.body], ";"]
    return Item(tokens, texts, item.name, item.name_token, item.host_named, item.parameters)
