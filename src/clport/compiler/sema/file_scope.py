"""What the names at a unit's top level mean. Each is worked out when it is first asked for."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from clport.base.caching import cached_property
from clport.compiler.sema import declarations
from clport.compiler.sema.attributes import AttributeIndex
from clport.compiler.sema.bindings import Binding, Kind, join_bindings
from clport.compiler.sema.builds import OpenTokens, open_macros
from clport.compiler.sema.callees import Callees
from clport.compiler.sema.expressions import Types
from clport.compiler.sema.types import NAMED, UNKNOWN, Qualified, Signature, Space, Type
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.parser import ParseError, parse
from clport.syntax.preprocessor import Configuration

_PACK_PRAGMA = re.compile(r"ragma\W+pack\b")
_UNKNOWN = Binding(Kind.OBJECT, Qualified(UNKNOWN, Space.UNKNOWN))
_UNKNOWN_SIGNATURE = Signature(UNKNOWN, None)


class FileScope:
    """A name means the join of its declarations in all builds, or with `only`, what it means in that one."""

    def __init__(self, unit: Unit, only: Configuration | None = None) -> None:
        self._builds = [unit.items[only]] if only else list(unit.items.values())
        self._distinct = unit.items[only] if only else unit.distinct_items
        self.unit = unit
        self.callees = Callees(unit)
        self.open_tokens = OpenTokens([] if only else open_macros(unit), unit.program.is_open)
        self.attributes = AttributeIndex(self._distinct, self.open_tokens)
        self.definitions: dict[tree.Specifiers, Type] = {}
        """The record or enumeration that each definition stands for, in any scope."""
        self.plain: dict[tuple[str, ...], Qualified] = {}
        """The meaning of specifiers that are only words, and that no function gives another meaning."""
        self.enumerators: dict[tree.Specifiers, dict[str, Binding]] = {}
        self.overloads: dict[tuple[object, ...], list[Function]] = {}
        """For some functions and the types of some arguments, those that such a call may run."""
        self.cycles = 0
        """How often a name was needed for its own meaning. What was worked out meanwhile is provisional."""
        self._resolving: list[str] = []
        self._bindings: dict[str, Binding | None] = {}
        self._signatures: dict[Function, list[Signature]] = {}

    def lookup(self, name: str) -> Binding | None:
        """Returns the meaning of an identifier, or of a tag with its keyword, such as `struct pair`."""
        if name in self._bindings:
            return self._bindings[name]
        # A record may refer to itself, and the second attempt finds it in `definitions`. A third is a cycle.
        attempts, before = self._resolving.count(name), self.cycles
        self.cycles += attempts
        if attempts > 1:
            return _UNKNOWN
        self._resolving.append(name)
        found = self._resolve(name)
        self._resolving.pop()
        if self.cycles == before or not self._resolving:
            self._bindings[name] = found
        return found

    def signatures(self, function: Function) -> list[Signature]:
        """Returns the function's type in each of its builds."""
        if function not in self._signatures:
            self._signatures[function] = list(dict.fromkeys(map(self._signature, function.items)))
        return self._signatures[function]

    def initializer(self, name: str) -> tree.Node | None:
        """Returns that of a variable, if it has only one."""
        items = self._items.get(name, ())
        try:  # the unit's own trees leave tables out
            parsed = [
                each for item in items for each in parse(item.tokens, self.unit.type_names & item.words)
            ]
        except ParseError:
            return None
        declaring = (each for each in parsed if isinstance(each, tree.Declaration))
        declarators = (each for declaration in declaring for each in declaration.declarators)
        found = [each.initializer for each in declarators if each.name and each.name.text == name]
        return found[0] if len(found) == 1 else None

    @cached_property
    def has_pack_pragma(self) -> bool:
        return any(_PACK_PRAGMA.search(file.text) for file in self.unit.sources.files)

    @cached_property
    def array_members(self) -> Counter[str]:
        """The most dimensions that a record's member of each name has."""
        ranks: Counter[str] = Counter()
        pending = [member for each in self.unit.type_declarations for member in each.specifiers.members]
        for member in pending:
            pending += member.specifiers.members
            for each in member.declarators:
                if each.name:
                    rank = sum(step.kind == "array" for step in each.derivations)
                    ranks[each.name.text] = max(rank, ranks[each.name.text])
        return ranks

    def _signature(self, item: Item) -> Signature:
        try:
            head = self.unit.parse_head(item)
        except ParseError:
            return _UNKNOWN_SIGNATURE
        declaration = tree.Declaration(head.first, head.last, head.specifiers, [head.declarator])
        found = declarations.declared(Types(self), declaration, 0).type
        return found if isinstance(found, Signature) else _UNKNOWN_SIGNATURE

    @cached_property
    def _items(self) -> dict[str, list[Item]]:
        """The declarations that hold each word."""
        index: defaultdict[str, list[Item]] = defaultdict(list)
        for item in self._distinct:
            for word in () if item.body else item.words:
                index[word].append(item)
        return index

    def _resolve(self, name: str) -> Binding | None:
        keyword, _, word = name.rpartition(" ")
        is_type = name in self.unit.type_names
        if not (keyword or is_type or name in self.unit.global_names):
            return None
        items = (each for each in self._items.get(word, ()) if not is_type or "typedef" in each.words)
        found = {item: list(self._bindings_in(item, name)) for item in items}
        bindings = [binding for each in found.values() for binding in each]
        if not bindings:
            return None
        if self._is_missing_somewhere(word, {item for item, each in found.items() if each}):
            otherwise = Qualified(NAMED.get(name, UNKNOWN), bindings[0].qualified.space)
            bindings.append(Binding(bindings[0].kind, otherwise))
        return join_bindings(bindings)

    def _bindings_in(self, item: Item, name: str) -> Iterator[Binding]:
        for declaration in self.unit.parse_declaration(item):
            for declared, binding in declarations.bindings(Types(self), declaration, name):
                if declared == name:
                    yield binding

    def _is_missing_somewhere(self, word: str, declaring: set[Item]) -> bool:
        """Whether a build uses the name without declaring it, which leaves it to the host."""
        lacking = [items for items in self._builds if declaring.isdisjoint(items)]
        users = {item for item in self._distinct if word in item.words} if lacking else set()
        return not all(map(users.isdisjoint, lacking))
