"""The nodes for pointers, and for accesses through them. Every pointer points to `uint`."""

from __future__ import annotations

from . import tree as t
from .tree import node

ROW = 272  # words: one for each work-item of a launch, and some that nobody uses
LOCAL_WORDS = 3 * ROW  # in `tile`
GLOBAL_ROWS = range(62 * t.SLOT_WORDS, 62 * t.SLOT_WORDS + 2 * ROW)  # the part of `out` that lanes share


class Pointer(t.Node):
    space: str  # "private", "local", "global" or "input"


class _Derived(Pointer):
    pointer: Pointer

    @property
    def space(self) -> str:
        return self.pointer.space


@node
class Start(Pointer):
    """`tile`, `out` or `in`."""

    space: str


@node
class AddressOf(Pointer):
    variable: t.Var | t.Element
    space = "private"


@node
class Named(Pointer):
    """A pointer that is kept in a private variable."""

    space: str
    name: str
    form: str = "variable"  # or "member" or "element"
    index: t.Expression | None = None


@node
class Held(Pointer):
    """A pointer that is kept in local memory, where each sub-group has one for each space."""

    space: str


@node
class Offset(_Derived):
    pointer: Pointer
    words: t.Expression


@node
class Either(_Derived):
    condition: t.Expression
    pointer: Pointer
    otherwise: Pointer


@node
class ThroughInteger(_Derived):
    """The same pointer, cast to `size_t` and back."""

    pointer: Pointer


@node
class Read(t.Expression):
    pointer: Pointer
    index: t.Expression | None = None


@node
class Write(t.Statement):
    pointer: Pointer
    index: t.Expression | None
    op: str
    value: t.Expression


@node
class Update(t.Statement):
    """An atomic, whose result is added to `result`, or else dropped."""

    pointer: Pointer
    index: t.Expression | None
    op: str  # "add", "xor", "max" or "xchg"
    value: t.Expression
    result: str = ""
    form: t.C11Form | None = None


@node
class DeclarePointer(t.Declaration):
    name: str
    form: str
    targets: tuple[Pointer, ...]  # two for an array


@node
class Repoint(t.Statement):
    kept: Named | Held
    target: Pointer


@node
class CopyOut(t.Statement):
    """An asynchronous copy of the first row of `tile` to `out`, and the wait for it."""

    slot: int
