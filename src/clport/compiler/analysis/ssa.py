"""Static single assignment on demand: which write of a private variable reaches a point.

It follows Braun et al., "Simple and Efficient Construction of Static Single Assignment Form" (2013), with a
worklist in place of their recursion. A variable that nobody asks about costs nothing.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from clport.base.caching import cached_property
from clport.compiler.analysis.blocks import BasicBlock
from clport.compiler.analysis.flow import flow_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Qualifier, Space
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk


@dataclass(eq=False, slots=True, repr=False)
class Phi:
    """The join of the definitions that reach the start of a block."""

    block: BasicBlock
    operands: dict[BasicBlock, Definition] = field(default_factory=dict)
    """By the predecessor that each comes from."""


Definition = Node | Phi | None
"""A declarator, an operator or a call that may write the variable; a join; or the function's entry."""


def ssa_of(body: Body) -> SingleAssignment:
    if SingleAssignment not in body.analyses:
        body.analyses[SingleAssignment] = SingleAssignment(body)
    return cast(SingleAssignment, body.analyses[SingleAssignment])


class SingleAssignment:
    def __init__(self, body: Body) -> None:
        self.flow = flow_of(body)
        self._symbols = body.symbols
        self._calls = body.calls
        self._effects = body.effects
        self._variables: dict[Variable | None, Definitions] = {}

    def of(self, variable: Variable | None) -> Definitions:
        """Returns the definitions of one of the function's variables, or for None, of any caller's."""
        if variable not in self._variables:
            writes = list(self._indirect_writes) if variable is None or variable.escapes else []
            if variable:
                writes += [] if variable.is_parameter else variable.declarators
                writes += [write for _, write in variable.writes] + self._macro_writes.get(variable, [])
            self._variables[variable] = Definitions(self, writes)
        return self._variables[variable]

    def is_fixed(self, variable: Variable) -> bool:
        """Whether it always holds its argument or its one initializer."""
        is_written = variable.writes or variable.escapes or variable in self._macro_writes
        return not is_written and (variable.is_parameter or len(variable.declarators) == 1)

    def order(self, node: Node) -> tuple[int, int, int]:
        """Returns a key that sorts the nodes of a block as they take effect: operands before operators."""
        last = node
        while children := last.children():
            last = children[-1]
        position = self._symbols.position
        return self.flow.point_of(node).step, position[last], -position[node]

    @cached_property
    def _macro_writes(self) -> dict[Variable, list[Node]]:
        """A host's macro that stands as a statement may assign to the variables in its arguments."""
        writes: dict[Variable, list[Node]] = {}
        for call, callee in self._calls.items():
            if callee.is_unknown and isinstance(self._symbols.parent[call], tree.ExpressionStatement):
                for variable in filter(None, map(self._symbols.variables.get, walk(call))):
                    if not variable.qualifiers & Qualifier.CONST:
                        writes.setdefault(variable, []).append(call)
        return writes

    @cached_property
    def _indirect_writes(self) -> list[Node]:
        """The operators and calls that may write private memory other than by a variable's name."""
        writes = [
            call
            for call, callee in self._calls.items()
            if callee.functions or not callee.name or callee.is_unknown
        ]
        for node in (*self._symbols.effects, *self._calls):
            for access in self._effects.accesses(node):
                is_picked = isinstance(unwrapped(access.operand), tree.Choice | tree.Call)
                if (
                    access.writes
                    and (not access.variable or is_picked)
                    and access.space.may_be(Space.PRIVATE)
                ):
                    writes.append(node)
        addresses = (each for variable in self._symbols.declared for each in variable.addresses)
        users = map(self._symbols.parent.__getitem__, addresses)
        return writes + [user for user in users if isinstance(user, tree.Assembly)]


class Definitions:
    """Those of one variable."""

    def __init__(self, function: SingleAssignment, writes: Iterable[Node]) -> None:
        self._flow = function.flow
        self._order = function.order
        self._writes: dict[BasicBlock, list[tuple[tuple[int, int, int], Node]]] = {}
        for write in dict.fromkeys(writes):
            self._writes.setdefault(self._flow.block_of(write), []).append((self._order(write), write))
        for each in self._writes.values():
            each.sort()
        self._starts: dict[BasicBlock, Definition] = {self._flow.entry: None}

    def before(self, node: Node) -> Definition:
        """Returns the definition that holds when `node` takes effect."""
        block = self._flow.block_of(node)
        if block in self._writes and (index := bisect_left(self._writes[block], (self._order(node),))):
            return self._writes[block][index - 1][1]
        return self.at_start(block)

    def at_start(self, block: BasicBlock) -> Definition:
        if block not in self._starts:
            if (
                len(self._writes) == 1 and self._flow.entry in self._writes
            ):  # as when a kernel first moves its pointers
                return self._writes[self._flow.entry][-1][1]
            joins = self._join_backwards(block)
            replaced = _trivial(joins)
            self._starts.update((each.block, _resolved(each, replaced)) for each in joins)
        return self._starts[block]

    def _join_backwards(self, block: BasicBlock) -> list[Phi]:
        """Gives a join to `block`, and to each block on the way back to a known definition."""
        joins = [Phi(block)]
        self._starts[block] = joins[0]
        for join in joins:
            for source in filter(self._flow.is_reachable, join.block.predecessors):
                if source in self._writes:
                    join.operands[source] = self._writes[source][-1][1]
                    continue
                if source not in self._starts:
                    joins.append(Phi(source))
                    self._starts[source] = joins[-1]
                join.operands[source] = self._starts[source]
        return joins


def _trivial(joins: list[Phi]) -> dict[Definition, Definition]:
    """Returns the definition of each join that has only one. That takes a pass for each level of loops."""
    replaced: dict[Definition, Definition] = {}
    joins = sorted(joins, key=lambda join: join.block.index)
    while True:
        for join in joins:
            join.operands = {source: _resolved(each, replaced) for source, each in join.operands.items()}
            if len(distinct := set(join.operands.values()) - {join}) <= 1:
                replaced[join] = distinct.pop() if distinct else None
                join.operands.clear()
        left = [join for join in joins if join not in replaced]
        if len(left) == len(joins):
            return replaced
        joins = left


def _resolved(definition: Definition, replaced: dict[Definition, Definition]) -> Definition:
    path = []
    while definition in replaced:
        path.append(definition)
        definition = replaced[definition]
    replaced.update(dict.fromkeys(path, definition))
    return definition
