"""Types as lists of words, and built-ins by spelling. Delete this module when nothing imports it."""

from __future__ import annotations

import copy
import re

from clport.base.caching import Memo, cached_property
from clport.compiler.sema.unit import Unit
from clport.syntax import tree
from clport.syntax.language import SCALAR_BYTES, SCALAR_TYPES, VECTOR_BYTES
from clport.syntax.tree import Node, unwrapped

_SPACES = {prefix + space: space for space in ("global", "local", "constant") for prefix in ("", "__")}
READING_FUNCTION = re.compile(r"vloada?(_half)?(2|3|4|8|16)?|read_image(f|h|i|ui)|prefetch")
STORING_FUNCTION = re.compile(r"vstorea?(_half)?(2|3|4|8|16)?(_rt[ezpn])?")
ATOMIC_FUNCTION = re.compile(r"(atomic|atom)_\w+")


class LegacyType:
    """A declared type with its typedefs resolved."""

    def __init__(
        self,
        words: tuple[str, ...],
        derivations: tuple[tree.Derivation, ...],
        members: tuple[tree.Declaration, ...] = (),
    ) -> None:
        self.words = words
        self.derivations = derivations
        self.members = members
        self.space = next(filter(None, map(_SPACES.get, words)), "private")
        """The address space of the base type: of the variable, or of what it points to."""
        self.rank = 0
        """How many subscripts stay inside the variable itself."""
        while self.rank < len(derivations) and derivations[self.rank].kind == "array":
            self.rank += 1
        self.is_pointer = self.rank < len(derivations)

    @cached_property
    def pointee(self) -> LegacyType:
        """Of an array, its element."""
        return LegacyType(
            self.words, self.derivations[self.rank + 1 if self.is_pointer else 1 :], self.members
        )

    @property
    def outline(self) -> tuple[int, bool, str]:
        """All that the analyses know of it. To them, `constant` memory is global."""
        return self.rank, self.is_pointer, "global" if self.space == "constant" else self.space

    @property
    def has_scalar_base(self) -> bool:
        return not SCALAR_TYPES.isdisjoint(self.words)


BYTES = {**SCALAR_BYTES, **VECTOR_BYTES, "bool": 1, "size_t": 8, "unsigned": 4, "atomic_int": 4}
VALUE = (0, False, "private")
"""The outline of a private number, vector or structure."""


_PLAIN_TYPES = Memo[tuple[str, ...], LegacyType](lambda words: LegacyType(words, ()))


class LegacyTypes:
    def __init__(self, unit: Unit) -> None:
        self._named: dict[str, LegacyType] = {}
        self.array_members: dict[str, int] = {}
        """Each name with its most dimensions."""
        self.local_members: set[str] = set()
        """Those that point to local memory."""
        for declaration in unit.type_declarations:
            self.define(declaration)

    def for_function(self) -> LegacyTypes:
        """A function's own typedefs end with it."""
        inner = copy.copy(self)
        inner._named = dict(self._named)
        return inner

    def is_member_array(self, place: Node) -> bool:
        """Or a row of one."""
        subscripts = 0
        while isinstance(place := unwrapped(place), tree.Subscript):
            place, subscripts = place.base, subscripts + 1
        return isinstance(place, tree.Member) and subscripts < self.array_members.get(place.name, 0)

    def define(self, declaration: tree.Declaration) -> None:
        specifiers = declaration.specifiers
        for member in specifiers.members:
            self.define(member)
            for each in member.declarators:
                if each.name and (rank := self.of(member, each).rank):
                    self.array_members[each.name.text] = max(rank, self.array_members.get(each.name.text, 0))
            pointers = (each for each in member.declarators if self.of(member, each).space == "local")
            self.local_members.update(each.name.text for each in pointers if each.name)
        if specifiers.members and specifiers.words[-1] not in ("struct", "union"):
            self._named[specifiers.words[-1]] = LegacyType((), (), tuple(specifiers.members))
        if "typedef" in specifiers.words:
            for declarator in declaration.declarators:
                if declarator.name:
                    self._named[declarator.name.text] = self.of(declaration, declarator)

    def of(self, declaration: tree.Declaration, declarator: tree.Declarator | None) -> LegacyType:
        words = tuple(declaration.specifiers.words)
        derivations = tuple(declarator.derivations) if declarator else ()
        members = tuple(declaration.specifiers.members)
        for word in words:
            if named := self._named.get(word):
                return LegacyType(
                    words + named.words, derivations + named.derivations, members or named.members
                )
        return LegacyType(words, derivations, members) if derivations or members else _PLAIN_TYPES[words]
