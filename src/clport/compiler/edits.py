"""Edits of the source, which is what a lowering returns."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import NamedTuple

from clport.base.source import File
from clport.catalog.marks import GROUPED, PortMark
from clport.compiler.needs import Needs
from clport.portfile.duties import Duty
from clport.syntax import tree
from clport.syntax.conditions import Condition
from clport.syntax.tokens import Invocation, Token
from clport.syntax.tree import Node


class Cut(NamedTuple):
    """The point just before or just after a token."""

    token: Token
    after: bool
    far_end: Token | None = None
    """The other end of the value that it bounds, if it lies inside the marks that wrap wider values."""

    @property
    def is_inside_macro(self) -> bool:
        use = self.token.invocation
        return use is not None and self.token.index != (len(use.tokens) - 1 if self.after else 0)

    @property
    def offset(self) -> int:
        """The offset in the file's code, which inside a macro's expansion is the edge of its use."""
        written = self.token.invocation or self.token
        return written.end if self.after else written.start

    @property
    def key(self) -> tuple[int, int, bool]:
        """A value that is equal for the same point in any configuration."""
        return (*self.token.place, self.after) if self.is_inside_macro else (self.offset, -1, self.after)


def before(node: Node | Token) -> Cut:
    return Cut(node.first if isinstance(node, Node) else node, False)


def after(node: Node | Token) -> Cut:
    return Cut(node.last if isinstance(node, Node) else node, True)


class Copy(NamedTuple):
    """The source between two points, with its comments and with any edits inside it."""

    start: Cut
    end: Cut


def copy(node: Node) -> Copy:
    return copy_tokens(node.first, node.last)


def copy_tokens(first: Token, last: Token) -> Copy:
    """Returns a value with its own marks, and without those of a wider value that shares one of its ends."""
    return Copy(Cut(first, False, last), Cut(last, True, first))


class Layout(Enum):
    LINE = "a new line, at the indentation of the edit's own line"
    INDENT = "indent what follows"
    DEDENT = "undo an indent"


Piece = str | Copy | Layout


@dataclass(eq=False, frozen=True)
class Edit:
    """The `pieces` that replace a range, or with no `end` go at a point. A macro that it cuts is expanded."""

    start: Cut
    end: Cut | None
    pieces: tuple[Piece, ...]
    aligned_with: Token | None = None
    """The token whose line gives `Layout.LINE` its indentation, if not that of `start`."""
    changes_tokens: bool = True
    """Whether it must be hidden from the vendor's compiler, as it does not expand to nothing there."""

    @property
    def key(self) -> tuple[object, ...]:
        pieces = (p if not isinstance(p, Copy) else (p.start.key, p.end.key) for p in self.pieces)
        return self.start.key, self.end and self.end.key, *pieces

    @property
    def cuts(self) -> list[Cut]:
        copied = [cut for piece in self.pieces if isinstance(piece, Copy) for cut in piece]
        return [self.start, *([self.end] if self.end else []), *copied]


class Tier(IntEnum):
    """Marks on one side of a token stand in this order, from the token outwards, unless two wrap values."""

    CONTEXT = -11
    MACRO = -10
    ADDRESS = -9
    STORE = -8
    WIDENING = -7
    NARROWING = -6
    PLACE = -5
    TRUTH = -4
    CONJUNCT = -3
    PROBE = -2
    COPY = -1
    VALUE = 0
    CONDITION = 1
    FLOW = 2


class Mark(NamedTuple):
    """Text beside a token, or in place of it. It expands to the original on the vendor's device."""

    token: Token
    before: str = ""
    after: str = ""
    replacement: str | None = None
    tier: Tier = Tier.VALUE
    needs: PortMark | None = None
    """A mark in its text that its pass has not asked for."""

    @property
    def texts(self) -> tuple[str, str, str]:
        return self.before, self.replacement or "", self.after


def wrapping(value: Node, macro: str, tier: Tier = Tier.VALUE) -> tuple[Mark, ...]:
    if value.first is value.last:
        return (Mark(value.first, f"{macro}(", ")", tier=tier),)
    opening, closing, needs = parentheses(value, macro)
    return Mark(value.first, opening, tier=tier, needs=needs), Mark(value.last, after=closing, tier=tier)


def parentheses(value: Node, macro: str) -> tuple[str, str, PortMark | None]:
    """Returns the texts that make a value a macro's one argument, and any other mark that they use."""
    if has_bare_comma(value):
        return f"{macro}({GROUPED.macro}(", "))", GROUPED
    return f"{macro}(", ")", None


def has_bare_comma(value: Node) -> bool:
    """Whether it may have a comma that no parentheses enclose, which would split a macro's argument."""
    pending = [value]
    while pending:
        part = pending.pop()
        if isinstance(part, tree.Binary) and part.operator == ",":
            return True
        if isinstance(part, tree.Elements) and part.first.text == "{":
            return True
        if not isinstance(part, tree.Parenthesized | tree.Call | tree.Elements | tree.StatementExpression):
            pending += part.children()
    return False


def wrappings(values: Collection[Node], macro: str, tier: Tier) -> list[tuple[Mark, ...]]:
    """Wraps each value. A token takes one mark a side in a tier, so of those that share an end, the first."""
    taken: set[Cut] = set()
    found = []
    for value in values:
        if taken.isdisjoint(ends := (before(value), after(value))):
            taken.update(ends)
            found.append(wrapping(value, macro, tier))
    return found


class TextEdit(NamedTuple):
    """An edit between lines or of a directive. A `File` stands for that file's edited text."""

    start: int
    end: int
    pieces: tuple[str | File, ...]
    is_for_vendor: bool = False
    """Whether the copy that the vendor's compiler sees needs it too."""


class Conflict(NamedTuple):
    """A range of a template that needs one edit in some builds, and another or none in the rest."""

    message: str
    start: int
    end: int
    is_hosts: bool = False
    """Whether the edit depends on a macro that only the host defines, whichever branches are taken."""
    condition: Condition | None = None
    """What tells the builds apart, if the pass knows. It may stand elsewhere, as around a `typedef`."""

    @classmethod
    def at(cls, message: str, offset: int) -> Conflict:
        return cls(message, offset, offset)


@dataclass
class Edits:
    tokens: list[Edit] = field(default_factory=list)
    marks: list[tuple[Mark, ...]] = field(default_factory=list)
    """Each group goes where its tokens are spelled, in a macro's body if all its uses agree."""
    text: list[TextEdit] = field(default_factory=list)
    forks: list[tuple[Token, Token]] = field(default_factory=list)
    """Ranges to write twice where the output has a native lowering: as they were, and edited."""
    opened: list[Invocation] = field(default_factory=list)
    """The macro uses to write out, though no edit goes inside them."""
    refused: list[Token] = field(default_factory=list)
    """Where the vendor's compiler needs the edits too. If one is in a fork, it must get the port instead."""
    respelled: list[Token] = field(default_factory=list)
    """The tokens that a mark spells again, in a copy that would lack any other mark."""
    needs: Needs = field(default_factory=Needs)
    duties: list[Duty] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    stand_ins: dict[tuple[Mark, ...], TextEdit] = field(default_factory=dict)
    """What serves for some of the marks, if their macro would have to be written out and cannot."""
    """Where no one edit suits all builds. With any, the other edits are not applied."""

    def use(self, mark: PortMark, *arguments: object) -> str:
        """Returns a use of the mark, and asks for the shim that defines it."""
        if mark.part:
            self.needs.parts.add(mark.part)
        if mark.polyfill:
            self.needs.polyfills.add(mark.polyfill)
        return mark.spelled(*arguments)

    def extend(self, other: Edits) -> None:
        self.tokens += other.tokens
        self.marks += other.marks
        self.text += other.text
        self.forks += other.forks
        self.opened += other.opened
        self.refused += other.refused
        self.respelled += other.respelled
        self.needs.add(other.needs)
        self.duties += other.duties
        self.conflicts += other.conflicts
        self.stand_ins |= other.stand_ins
