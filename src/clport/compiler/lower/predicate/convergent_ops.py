"""Locates one function's convergent operations, and collects predication's edits around them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from clport.base.caching import cached_property
from clport.catalog.marks import PortMark
from clport.compiler.analysis.graph.exits import Exits
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Conflict, Copy, Cut, Edit, Mark, Piece, after, before
from clport.compiler.lower.predicate.errors import ConflictError
from clport.compiler.lower.predicate.setting import Setting
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.language import BARRIERS
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

_HOLDERS = (tree.ExpressionStatement, tree.Declaration, tree.If, tree.Switch, tree.Loop, tree.Jump)


@dataclass
class Outcome:
    edits: list[Edit] = field(default_factory=list)
    marks: list[tuple[Mark, ...]] = field(default_factory=list)
    """Guards in the arguments of macros that stay unexpanded."""
    predicated: dict[Function, Level] = field(default_factory=dict)
    """Callees that inactive work-items enter too, with how finely they can be inactive."""
    unwrapped: dict[Node, PortMark] = field(default_factory=dict)
    """The wrapped values that `edits` already covers."""
    voted: set[Node] = field(default_factory=set)
    """The values for which `edits` looks for the first active lane, whether or not they are wrapped."""
    computed: set[Node] = field(default_factory=set)
    """What inactive lanes compute of all that the shuffles need from them."""
    inactive_macros: set[Node] = field(default_factory=set)
    """The host's macros that inactive work-items evaluate."""
    barriers: dict[tuple[int, int], PortMark] = field(default_factory=dict)
    """The sub-group barriers among `edits`, by the place of their statement."""
    guarded_reads: set[Node] = field(default_factory=set)
    """The tentative reads that inactive work-items come to. Their marks guard the operands."""
    braces: set[Edit] = field(default_factory=set)
    """The edits that only put braces around a statement."""
    votes: dict[tuple[int, int], int] = field(default_factory=dict)
    """How many work-group votes each loop takes for a turn, by its place."""

    @property
    def is_restructured(self) -> bool:
        return any(edit.changes_tokens for edit in self.edits)


class ConvergentOps:
    """Knows which nodes hold an operation that every work-item must reach, and collects the edits."""

    def __init__(self, body: Body, setting: Setting, distrusted: Collection[Node] = ()) -> None:
        """Conditions and jumps in `distrusted` count as divergent, whatever the analysis says."""
        self._distrusted = set(distrusted)
        self.divergent: set[Node] = set()
        self.body = body
        self.setting = setting
        self.outcome = Outcome()
        self.position = body.symbols.position
        self._nodes: set[Node] = set()
        parent = body.symbols.parent
        for call in body.calls:
            if self.is_exchange(call):
                self.add(call)
            elif self.is_barrier(parent[call]):
                self.add(parent[call])
            elif self.calls_barrier(call):
                self.add(call)
        for node in filter(parent.__contains__, setting.wrapped):
            self.add(node)
        for node in filter(parent.__contains__, setting.synced):
            self.add(parent[node])
        self._add_supplying_statements()
        self._distrust_nested_cases()
        self._distrust_returns_from_values()
        self._distrust_dependent_jumps()

    def _add_supplying_statements(self) -> None:
        """Adds those that compute what a shuffle may read from an inactive lane."""
        idle, parent = self.setting.idle, self.body.symbols.parent
        results = (each for each in idle.values if isinstance(parent.get(each), tree.Jump))
        for node in filter(parent.__contains__, (*idle.declarators, *idle.writes, *results)):
            if isinstance(
                user := self.body.user(node), tree.Declaration | tree.ExpressionStatement | tree.Jump
            ):
                self.add(user)

    def _distrust_nested_cases(self) -> None:
        """Has a `switch` predicated if it leads into a branch or a loop, which may be predicated itself."""
        for label, switch in self.body.targets.items():
            if not isinstance(label, tree.Label) or not isinstance(switch, tree.Switch) or switch not in self:
                continue
            if self.body.enclosing(label, tree.If, tree.Loop, tree.Switch) is not switch:
                self._distrusted.update((switch.condition, *self.exits.of(switch.body)))

    def _distrust_returns_from_values(self) -> None:
        """A statement expression beside an exchange may come to be predicated, and its `return` a flag."""
        for value in self.body.symbols.branching if self.setting.tolerated < Level.LANE else ():
            if isinstance(value, tree.StatementExpression) and self.body.enclosing(value, *_HOLDERS) in self:
                self._distrusted.update(
                    each for each in self.exits.of(value) if each.keyword.text == "return"
                )

    def _distrust_dependent_jumps(self) -> None:
        """Adds the jumps out of each construct that is predicated for a distrusted condition or jump."""
        pending = list(self._distrusted)
        seen: set[Node] = {self.body.definition}
        while pending:
            node = pending.pop()
            construct = self.body.targets.get(node) or self.body.symbols.parent[node]
            if construct not in seen:
                seen.add(construct)
                pending += (jumps := self.exits.of(construct))
                self._distrusted.update(jumps)

    def __contains__(self, node: Node | None) -> bool:
        return node in self._nodes

    @property
    def nodes(self) -> list[Node]:
        """The nodes, in source order."""
        return sorted(self._nodes, key=self.position.__getitem__)

    def add(self, node: Node) -> None:
        while node not in self._nodes and node is not self.body.definition:
            self._nodes.add(node)
            node = self.body.symbols.parent[node]

    def is_exchange(self, node: Node) -> bool:
        callee = self.body.calls.get(node)
        return bool(
            callee and node not in self.setting.exempt and callee.is_exchange(self.setting.convergent)
        )

    def is_structural(self, item: Node) -> bool:
        """Whether all work-items must come to `item`."""
        return item in self or item in self.setting.synced

    @cached_property
    def points(self) -> list[Node]:
        """The exchanges, and the statements that have one before them, in source order."""
        synced = (node for node in self.setting.synced if node in self.position)
        return sorted((*filter(self.is_exchange, self.body.calls), *synced), key=self.position.__getitem__)

    @cached_property
    def exits(self) -> Exits:
        return Exits(self.body, self.setting.uniformity)

    def next_point(self, start: int) -> Node | None:
        """Returns the first of `points` at or after a position."""
        index = bisect_left(self.points, start, key=self.position.__getitem__)
        return self.points[index] if index < len(self.points) else None

    def operands(self, call: tree.Call) -> list[Node]:
        """Returns an exchange's arguments, less a cluster's size, which must stay a constant."""
        builtin = self.body.builtin(call)
        return list(call.arguments[:-1] if builtin and builtin.is_clustered else call.arguments)

    def is_barrier(self, node: Node) -> bool:
        """Whether a statement is a work-group barrier, which inactive work-items must reach too."""
        if not isinstance(node, tree.ExpressionStatement) or not node.expression:
            return False
        return self.calls_barrier(node.expression)

    def calls_barrier(self, node: Node) -> bool:
        return self.body.name_called(node) in BARRIERS and self.setting.tolerated < Level.LANE

    def diverges(self, node: Node | None) -> bool:
        if node is None or not self.setting.uniformity.exceeds(node, self.setting.tolerated):
            return node in self._distrusted
        self.divergent.add(node)
        return True

    def are_adjacent(self, last: Node, following: Node) -> bool:
        """Whether one guard can cover both: in a template, no `#if` may come between."""
        use = last.last.invocation
        if use and use is following.first.invocation:
            return True
        start, end = (use or last.last).end, following.first.site
        file_at = self.setting.sources.file_at
        return file_at(start) is file_at(end) and not self.setting.branches.between(start, end)

    def insert(self, at: Cut, *pieces: Piece, aligned_with: Token | None = None) -> None:
        self.outcome.edits.append(Edit(at, None, pieces, aligned_with))

    def surround(self, first: Node, last: Node, opening: list[Piece], closing: list[Piece]) -> Edit:
        """Inserts `opening`, and returns the edit to add once all that lies inside is done."""
        self.require_together(before(first), after(last))
        self.insert(before(first), *opening)
        return Edit(after(last), None, tuple(closing), first.first)

    def replace(self, start: Cut, end: Cut, *pieces: Piece) -> None:
        for span in (Copy(start, end), *(piece for piece in pieces if isinstance(piece, Copy))):
            self._require(self.setting.branches.are_level, *span)
        self.outcome.edits.append(Edit(start, end, pieces))

    def require_together(self, start: Cut, end: Cut) -> None:
        self._require(self.setting.branches.go_together, start, end)

    def _require(self, holds: Callable[[int, int], bool], start: Cut, end: Cut) -> None:
        if not holds(start.offset, end.offset):
            message = "`#if` splits a construct that has to change"
            raise ConflictError(Conflict(message, start.offset, end.offset))
