"""Finds the tokens that other builds of a template spell otherwise, though no configuration shows it.

Exploration does not try each definition of a macro that is only a number or a type, nor the host's
replacement for a default under `#ifndef`. A tree has one of them, which must not be taken for the only one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from weakref import WeakKeyDictionary

from clport.compiler.sema.unit import Unit
from clport.syntax.language import PRIMITIVES, TYPE_NAMES
from clport.syntax.macros import Macro
from clport.syntax.tokens import NAME, Token

_OPEN: WeakKeyDictionary[Unit, list[Macro]] = WeakKeyDictionary()


class OpenTokens:
    """A container of such tokens. It is false if there can be none."""

    def __init__(self, macros: list[Macro], is_hosts: Callable[[str], bool]) -> None:
        self._defaults = [each for each in macros if is_hosts(each.name) and not each.mentions_code]
        self._ends = {macro.line.start: macro.line.end for macro in macros}

    def __bool__(self) -> bool:
        return bool(self._ends)

    def __contains__(self, token: Token) -> bool:
        if not self._ends or not token.invocation:
            return False
        used = token.invocation.macros & self._ends.keys()
        return any(token.stem or start <= token.start < self._ends[start] for start in used)

    def default_of(self, token: Token) -> str:
        """Returns the macro that has a token in its default, a number that the host may replace, if any."""
        holders = (each for each in self._defaults if each.line.start <= token.start < each.line.end)
        return next((each.name for each in holders), "")


def open_macros(unit: Unit) -> list[Macro]:
    """Returns the definitions that another build may replace unseen."""
    if unit not in _OPEN:
        _OPEN[unit] = _open_macros(unit)
    return _OPEN[unit]


def _open_macros(unit: Unit) -> list[Macro]:
    conditional = {macro for each in unit.configurations for macro, way in each.definitions.items() if way}
    simple = [macro for macro in conditional if macro.body and macro.parameters is None]
    if not simple:
        return []
    bodies = _skipped_bodies(unit)
    return [
        macro
        for macro in simple
        if (unit.program.is_open(macro.name) and macro.name.isupper())
        or (_is_number_or_type(macro) and bodies[macro.name] - {_spelling(macro)})
    ]


def _skipped_bodies(unit: Unit) -> defaultdict[str, set[str]]:
    """Returns each macro's definitions in the branches that only other builds take."""
    excluded = {(condition, not holds) for condition, holds in unit.given}
    skipped = set().union(*(each.skipped for each in unit.configurations))
    ranges = {(each.line.start, each.end) for each in skipped if excluded.isdisjoint(each.constraints)}
    bodies: defaultdict[str, set[str]] = defaultdict(set)
    for start, end in ranges:
        for line in unit.program.lines_between(start, end):
            if line.name == "define" and line.tokens:
                bodies[line.tokens[0].text].add(" ".join(token.text for token in line.tokens[1:]))
    return bodies


def _spelling(macro: Macro) -> str:
    return " ".join(token.text for token in macro.body)


def _is_number_or_type(macro: Macro) -> bool:
    return all(
        token.text in TYPE_NAMES or token.text in PRIMITIVES for token in macro.body if token.kind == NAME
    )
