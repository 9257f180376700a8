"""Types as lists of words, and built-ins by spelling. Delete this module when nothing imports it."""

from __future__ import annotations

import re

from clport.base.caching import cached_property
from clport.syntax import tree
from clport.syntax.language import SCALAR_TYPES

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
