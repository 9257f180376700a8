"""Finds what each later name means in a source: the built-in of OpenCL C 2.0, or a thing of its own."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from clport.base.source import SourceError
from clport.catalog import later, standard
from clport.compiler.sema.unit import Unit, arguments_at
from clport.syntax.conditions import Assumptions, Constraints
from clport.syntax.language import KEYWORDS, QUALIFIERS
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.solver import assignment
from clport.syntax.tokens import NAME, Token

VERSION = "__OPENCL_C_VERSION__"
_AFTER_DECLARATOR = (";", ",", "=", "[", ")", "__attribute__")
_TAGS = ("struct", "union", "enum")
_PASTED = re.compile(r"atomic_[a-z_]*(?=[A-Z])")
_DEPTH = {"(": 1, "{": 1, "[": 1, ")": -1, "}": -1, "]": -1}


@dataclass
class Mentions:
    """The later names in one build."""

    build: Configuration
    declared: dict[str, Token] = field(default_factory=dict)
    """Those that it declares at the top level, each at its first declaration."""
    macros: set[str] = field(default_factory=set)
    uses: dict[str, list[Token]] = field(default_factory=dict)
    """The calls of functions and the uses of types and constants, whoever declares them."""

    @property
    def builtins(self) -> dict[str, list[Token]]:
        """The uses of the names that neither it nor the host gives a meaning."""
        assumed = self.build.assumed
        return {n: uses for n, uses in self.uses.items() if n not in self.declared and not assumed.get(n)}


@dataclass
class LaterNames:
    builds: list[Mentions]
    """The unit's configurations, and those that skip a declaration or lack OpenCL C 2.0."""
    oldest: list[Mentions]
    """Those of them that a compiler of OpenCL C 1.2 makes."""
    gated: dict[str, Token]
    """The feature macros without which the source stops, or only leaves out its atomics."""

    @property
    def declared(self) -> dict[str, Token]:
        return {name: token for each in reversed(self.builds) for name, token in each.declared.items()}

    @property
    def macros(self) -> set[str]:
        return set[str]().union(*(each.macros for each in self.builds))

    @property
    def builtins(self) -> set[str]:
        """The names that are the built-in's in some build."""
        return {name for each in self.builds for name in each.builtins}


_FOUND: WeakKeyDictionary[Unit, LaterNames] = WeakKeyDictionary()


def later_names(unit: Unit) -> LaterNames:
    if unit not in _FOUND:
        is_named = not (later.NAMES.isdisjoint(unit.words) and later.NAMES.isdisjoint(unit.macro_names))
        is_pasted = any(map(_PASTED.match, unit.program.pasted_names))
        _FOUND[unit] = _find(unit) if is_named or is_pasted else LaterNames([], [], {})
    return _FOUND[unit]


def way_to(unit: Unit, build: Configuration, token: Token) -> Constraints:
    """Returns what must hold for a build to compile a token."""
    offset: int | None = token.site
    while offset is not None:
        if around := [each for each in build.taken if each.line.start < offset < each.end]:
            return max(around, key=lambda each: each.line.start).constraints
        included = unit.sources.file_at(offset).included_at
        offset = included[0] if included else None
    return ()


def _find(unit: Unit) -> LaterNames:
    naming = set(filter(_may_mention, unit.distinct_items))
    builds = [_mentions(build, filter(naming.__contains__, items)) for build, items in unit.items.items()]
    found = LaterNames(builds, [], {})
    found.builds += list(_without_declarations(unit, found.builds))
    for each in list(found.builds):
        assumed, tested = each.build.assumed, each.build.outside_names
        features = [name for name in tested if assumed.get(name) and _is_feature(name)]
        if not features and not (VERSION in tested and (assumed.get(VERSION) or 0) >= 200):
            found.oldest.append(each)
        elif each.uses.keys() & later.SHIMMED:
            if old := _rebuilt(unit, {**assumed, **dict.fromkeys(features), VERSION: 120}):
                found.oldest.append(old)
                found.builds.append(old)
            if (gates := later.ATOMIC_MACROS.intersection(features)) and _is_gated(unit, each, gates):
                found.gated |= dict.fromkeys(gates, next(iter(each.builtins.values()))[0])
    return found


def _is_feature(macro: str) -> bool:
    return macro.startswith("__opencl_c_") or macro == later.FLOAT_ATOMICS


def _without_declarations(unit: Unit, builds: list[Mentions]) -> Iterator[Mentions]:
    """Yields builds that skip each conditional declaration, since exploration takes no empty `#else`."""
    ways = {
        way_to(unit, each.build, token): each.build for each in builds for token in each.declared.values()
    }
    turns = {(test, not outcome): build for way, build in ways.items() for test, outcome in way}
    for turn, build in turns.items():
        other = _rebuilt(unit, assignment((*unit.given, turn), (), build.assumed))
        if other and len(other.build.errors) <= len(build.errors):
            yield other


def _is_gated(unit: Unit, having: Mentions, macros: frozenset[str]) -> bool:
    """Whether a compiler without `macros` gets an `#error`, or no other code in place of the atomics."""
    if having.builtins.keys().isdisjoint(later.ATOMIC_FUNCTIONS):
        return False
    lacking = _rebuilt(unit, {**having.build.assumed, **dict.fromkeys(macros)})
    if not lacking or len(lacking.build.errors) > len(having.build.errors):
        return True
    kept, had = ({token.start for token in each.build.tokens} for each in (lacking, having))
    return kept < had


def _rebuilt(unit: Unit, assumed: Assumptions) -> Mentions | None:
    try:
        build = unit.program.preprocess(assumed)
        return _mentions(build, filter(_may_mention, unit.program.items[build]))
    except SourceError:
        return None


def _may_mention(item: Item) -> bool:
    return not later.NAMES.isdisjoint(item.words) or "\natomic_" in item.listing


def _mentions(build: Configuration, items: Iterable[Item]) -> Mentions:
    found = Mentions(build, macros={macro.name for macro in build.definitions} & later.NAMES)
    for item in items:
        places = item.positions(later.NAMES)
        inner = {item.texts[index] for index in places if _is_declared(item, index)}
        for index in places:
            name, token = item.texts[index], item.tokens[index]
            if name == later.KEYWORD:  # as a qualifier, it has a type after it
                if not "".join(item.texts[index + 1 : index + 2]).isidentifier():
                    found.declared.setdefault(name, token)
            elif _declares_at_top(item, index):
                found.declared.setdefault(name, token)
            elif _is_use(item, index, name in inner):
                found.uses.setdefault(name, []).append(token)
        for name, token in _pasted(item):
            found.uses.setdefault(name, []).append(token)
    return found


def _is_declared(item: Item, index: int) -> bool:
    """Whether the name is a declarator's or a tag, to judge by its neighbours."""
    previous, following = item.tokens[index - 1], "".join(item.texts[index + 1 : index + 2])
    if previous.text in _TAGS:
        return following == "{" or previous.text != "enum"
    if following in ("=", "["):
        return True
    is_type = previous.kind == NAME and previous.text not in KEYWORDS
    is_pointer = previous.text == "*" or (previous.text in QUALIFIERS and item.texts[index - 2] == "*")
    follows_type = is_pointer or (is_type and previous.text not in QUALIFIERS)
    return index > 0 and follows_type and following in _AFTER_DECLARATOR


def _declares_at_top(item: Item, index: int) -> bool:
    texts = item.texts
    if item.name:  # an overloadable prototype only declares the built-in again
        return item.tokens[index] is item.name_token and bool(item.body or not item.is_overloadable)
    previous, following = texts[index - 1], "".join(texts[index + 1 : index + 2])
    if "enum" in item.words and previous in ("{", ",") and following in ("=", ",", "}"):
        return True
    is_declarator = _is_declared(item, index) or (
        previous in ("}", ",", ")") and following in _AFTER_DECLARATOR
    )
    return is_declarator and not sum(_DEPTH.get(text, 0) for text in texts[:index])


def _is_use(item: Item, index: int, is_shadowed: bool) -> bool:
    if item.texts[index - 1] in (".", "->") or item.tokens[index] is item.name_token:
        return False
    return arguments_at(item, index) is not None if standard.function(item.texts[index]) else not is_shadowed


def _pasted(item: Item) -> Iterator[tuple[str, Token]]:
    """Yields each atomic that a host's macro may complete a name to, unless OpenCL C 1.2 may have it."""
    words = [word for word in item.words if word.startswith("atomic_") and not word.islower()]
    for token in (item.tokens[index] for index in item.positions(words)):
        known = _PASTED.match(token.text) if token.stem else None
        if known and known[0] != "atomic_":
            yield from ((name, token) for name in later.ATOMIC_FUNCTIONS if name.startswith(known[0]))
