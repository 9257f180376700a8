"""Reads one item in each build that gives its names other types, and finds what tells those builds apart.

Exploration does not try each definition of a macro that is only a number or a type. A fix that depends on
types must, so it gets a build for each such definition that the item uses.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from clport.base.caching import Memo, cached_property
from clport.base.source import SourceError
from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.catalog.standard import constant_type
from clport.compiler.sema.builds import open_macros
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.unit import Unit, declared_names
from clport.syntax.conditions import Condition, Constraints
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.solver import assignment
from clport.syntax.tokens import Token

_MORE_BUILDS = 16


class Reading(NamedTuple):
    """An item as one build has it."""

    build: Configuration
    item: Item
    declarations: tuple[Item, ...]
    """The items that give its names their types."""


class Readings:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._items = dict(unit.items)
        self._more: dict[Constraints, Configuration | None] = {}
        self._scopes: dict[Configuration, FileScope] = {}
        self._stand_ins: Memo[Configuration, set[int]] = Memo(_stand_ins)
        self._names: Memo[Item, set[str]] = Memo(_names)
        self._declaring = Memo(partial(_index, self._items, self._names))

    def of(self, variants: Iterable[tuple[Configuration, Item]], tokens: Iterable[Token]) -> list[Reading]:
        """Returns the distinct readings of an item. The values of `tokens` matter as well as its types."""
        found = [self._reading(build, item) for build, item in variants]
        sites = {each.item.tokens[0].site for each in found}
        for way in self._untried(found, tokens):
            if build := self._build(way):
                own = (item for item in self._items[build] if item.tokens[0].site in sites)
                found += (self._reading(build, item) for item in own if item.name == found[0].item.name)
        distinct: dict[tuple[Item, tuple[Item, ...]], Reading] = {}
        for each in found:
            if (each.item, each.declarations) not in distinct and not self._lacks_a_constant(each):
                distinct[each.item, each.declarations] = each
        return list(distinct.values())

    def scope(self, build: Configuration) -> FileScope:
        if build not in self._scopes:
            unit = self._unit
            if build not in unit.items:
                unit = unit.revised(items={build: self._items[build]}, configurations=[build])
            self._scopes[build] = FileScope(unit, build)
        return self._scopes[build]

    def dividing_condition(self, answers: Mapping[Reading, Hashable]) -> Condition | None:
        """Returns the condition that best explains why readings give different answers."""

        def confusion(condition: Condition) -> tuple[int, int]:
            sides: defaultdict[bool, set[Hashable]] = defaultdict(set)
            for reading, answer in answers.items():
                sides[bool(condition.value(reading.build.assumed))].add(answer)
            sizes = sorted(map(len, sides.values()))
            return -len(sides), sum(sizes)

        conditions = dict.fromkeys(test for each in answers for way in _ways(each) for test, _ in way)
        best = min(conditions, key=confusion, default=None)
        return best if best and confusion(best)[0] == -2 else None

    def _reading(self, build: Configuration, item: Item) -> Reading:
        declaring, found, seen = self._declaring[build], dict[Item, None](), set[str]()
        pending = sorted(item.words & declaring.keys())
        for word in pending:  # which grows
            if word not in seen:
                seen.add(word)
                for each in declaring[word]:
                    found[each] = None
                    pending += sorted(declaring.keys() & _head(each))
        return Reading(build, item, tuple(found))

    def _lacks_a_constant(self, reading: Reading) -> bool:
        """Whether it has the source's stand-in for a constant such as `M_PI_F`, which every compiler has."""
        stand_ins = self._stand_ins[reading.build]
        return bool(stand_ins) and not stand_ins.isdisjoint(_macros(reading.item.tokens))

    @cached_property
    def _open(self) -> dict[int, tuple[str, bool]]:
        """By where it is defined, each macro that a build may replace unseen, and whether it is a type."""
        return {
            macro.line.start: (macro.name, any(word.isidentifier() for word in macro.words))
            for macro in open_macros(self._unit)
        }

    def _untried(self, readings: list[Reading], tokens: Iterable[Token]) -> Iterator[Constraints]:
        """Yields the ways to the other definitions of the macros that may decide a type."""
        if not self._open:
            return
        items = {item for each in readings for item in (each.item, *each.declarations)}
        used = _macros(token for item in items for token in item.tokens) & self._open.keys()
        direct = _macros(tokens)
        names = {self._open[each][0] for each in used if self._open[each][1] or each in direct}
        taken = {branch.line for build in self._unit.configurations for branch in build.taken}
        excluded = {(condition, not holds) for condition, holds in self._unit.given}
        groups = dict.fromkeys(group for each in readings for group, _ in each.build.decisions)
        for group in groups if names else ():
            if not names.isdisjoint(group.definers):
                ways = (each.constraints for each in group.branches if each.line not in taken)
                yield from filter(excluded.isdisjoint, ways)

    def _build(self, way: Constraints) -> Configuration | None:
        if way not in self._more and len(self._more) < _MORE_BUILDS:
            self._more[way] = None
            program, wanted = self._unit.program, (*self._unit.given, *way)
            assumed = assignment(wanted, (), DEVICE_DEFAULTS)
            try:
                build = program.preprocess(assumed)
                items = program.outline(build.tokens)
            except SourceError:
                return None
            is_met = all(bool(test.value(assumed)) == holds for test, holds in wanted)
            if is_met and len(build.errors) <= len(self._unit.configurations[0].errors):
                self._more[way], self._items[build] = build, items
        return self._more.get(way)


def _stand_ins(build: Configuration) -> set[int]:
    return {
        macro.line.start
        for macro, way in build.definitions.items()
        if way and constant_type(macro.name) and any(macro.name in test.names() for test, _ in way)
    }


def _head(item: Item) -> list[str]:
    return item.texts[: item.body or None]


def _index(
    items: dict[Configuration, list[Item]], names: Memo[Item, set[str]], build: Configuration
) -> dict[str, list[Item]]:
    index: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items[build]:
        for name in names[item]:
            index[name].append(item)
    return index


def _names(item: Item) -> set[str]:
    if item.name:
        return {item.name}
    tags = (tag for keyword, tag in pairwise(item.texts[:3]) if keyword in ("struct", "union", "enum"))
    return declared_names(item).union(filter(str.isidentifier, tags))


def _macros(tokens: Iterable[Token]) -> set[int]:
    uses = {token.invocation for token in tokens}
    return set[int]().union(*(use.macros for use in uses if use))


def _ways(reading: Reading) -> Iterator[Constraints]:
    """Yields the constraints on a reading: of its declarations, its macros, and then its own branches."""
    build = reading.build
    for item in (*reading.declarations, reading.item):
        tokens = item.tokens if item is reading.item else item.tokens[: item.body or None]
        used, start, end = _macros(tokens), tokens[0].site, tokens[-1].site
        yield from (way for macro, way in build.definitions.items() if macro.line.start in used)
        yield from (each.constraints for each in build.taken if each.line.start < end and start < each.end)
