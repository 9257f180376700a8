"""Static single assignment on demand: which write of a private variable reaches a point.

A variable has a join at the iterated dominance frontier of its writes, as in Cytron et al. (1991). Elsewhere
a block inherits from its immediate dominator. A variable that nobody asks about costs nothing.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from clport.base.caching import cached_property
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.graph.flow import ControlFlowGraph, flow_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Space
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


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
                writes += [write for _, write in variable.writes]
            self._variables[variable] = Definitions(self.flow, writes)
        return self._variables[variable]

    def is_fixed(self, variable: Variable) -> bool:
        """Whether it always holds its argument or its one initializer."""
        is_written = variable.writes or variable.escapes
        return not is_written and (variable.is_parameter or len(variable.declarators) == 1)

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

    def __init__(self, flow: ControlFlowGraph, writes: Iterable[Node]) -> None:
        self._flow = flow
        self._order = flow.order
        self._writes: dict[BasicBlock, list[tuple[tuple[int, int, int], Node]]] = {}
        for write in dict.fromkeys(writes):
            self._writes.setdefault(self._flow.block_of(write), []).append((self._order(write), write))
        for each in self._writes.values():
            each.sort()
        self._starts: dict[BasicBlock, Definition] = {self._flow.entry: None}

    def __del__(self) -> None:
        """Unlinks the joins, whose cycles would leave the whole tree to the slow garbage collector."""
        for definition in vars(self).get("_starts", {}).values():
            if isinstance(definition, Phi):
                definition.operands.clear()

    def before(self, node: Node) -> Definition:
        """Returns the definition that holds when `node` takes effect."""
        block = self._flow.block_of(node)
        if block in self._writes and (index := bisect_left(self._writes[block], (self._order(node),))):
            return self._writes[block][index - 1][1]
        return self.at_start(block)

    def at_start(self, block: BasicBlock) -> Definition:
        """Returns the definition that holds at the start of a block, with the operands of all its joins."""
        entry = self._flow.entry
        if block is not entry and self._writes.keys() == {entry}:  # as when a kernel first moves its pointers
            return self._writes[entry][-1][1]
        fresh: list[Phi] = []
        definition = self._reaching(block, fresh)
        for join in fresh:  # which grows
            for source in filter(self._flow.is_reachable, join.block.predecessors):
                is_written = source in self._writes
                join.operands[source] = (
                    self._writes[source][-1][1] if is_written else self._reaching(source, fresh)
                )
        return definition

    def _reaching(self, block: BasicBlock, fresh: list[Phi]) -> Definition:
        """Climbs the dominator tree to a write or a join. A new join is added to `fresh`."""
        path: list[BasicBlock] = []
        while block not in self._starts:
            above = self._flow.immediate_dominator(block)
            if block in self._joins:
                fresh.append(Phi(block))
                self._starts[block] = fresh[-1]
            elif not above or above in self._writes:
                self._starts[block] = self._writes[above][-1][1] if above else None
            else:
                path.append(block)
                block = above
        self._starts.update(dict.fromkeys(path, self._starts[block]))
        return self._starts[block]

    @cached_property
    def _joins(self) -> set[BasicBlock]:
        return self._flow.joins_of(self._writes)
