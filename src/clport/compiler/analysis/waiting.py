"""Finds the loops that go round until another work-item stores: locks, tickets and flags.

Such a loop ends only if the device runs the other work-item meanwhile. A loop that gets on by itself is
none: one that counts or moves along memory, takes tasks from a queue, or retries a compare-and-exchange.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from clport.base.caching import cached_property
from clport.catalog.operations import Effect
from clport.compiler.analysis.counters import (
    SHARED_READS,
    copied,
    direction_of,
    expected_by,
    is_fresh,
    step_of,
    tested_for_zero,
)
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.graph.loops import Loop
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Access
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_UNCHANGING = (Space.PRIVATE, Space.CONSTANT)
_SHARED_WRITES = Effect.WRITE_LOCAL | Effect.WRITE_GLOBAL
BodyOf = Callable[[Function], Body | None]


def waits(body: Body, body_of: BodyOf) -> Iterator[Node]:
    """Yields the read on which each waiting loop of a function spins."""
    for loop in flow_of(body).loops:
        if poll := _Round(body, loop, body_of).poll():
            yield poll


class _Round:
    """What one round of a loop does."""

    def __init__(self, body: Body, loop: Loop, body_of: BodyOf) -> None:
        self._body, self._loop, self._body_of = body, loop, body_of
        self._flow = flow_of(body)
        self._blocks = set(loop.blocks())
        self._latches = [each for each in loop.header.predecessors if each in self._blocks]
        self._calls = [each for each in body.symbols.calls if self._holds(each)]

    @cached_property
    def _changes(self) -> list[Node]:
        """The loop's assignments, and its calls that store."""
        effects = self._body.effects
        stores = [e for e in self._calls if effects.own(e, constant_macros=True) & Effect.WRITE_MEMORY]
        operators = (each for each in self._body.symbols.effects if not isinstance(each, tree.Block))
        return [*stores, *filter(self._holds, operators)]

    def poll(self) -> Node | None:
        """Returns a read that decides when the loop ends, unless the loop gets on by itself."""
        exits = self._loop.exits()
        deciding = exits + self._flow.controlling(exits, self._blocks.__contains__)
        nodes = self._slice(each.condition for each in deciding if each.condition)
        updates = list(filter(self._is_update, nodes))
        polls = [each for each in nodes if self._polls(each, may_be_plain=not updates)]
        if not polls or any(self._moves(e, polls) for e in polls) or any(map(self._is_barrier, self._calls)):
            return None
        calls = (each for each in self._calls if each in nodes and self._always_runs(each))
        if any(self._call_advances(each) and not self._is_latch(each, deciding) for each in calls):
            return None
        is_bounded = any(self._advances(each, polls) for each in updates)
        return None if is_bounded and self._does_work(nodes, polls) else polls[0]

    def _does_work(self, deciding: Collection[Node], polls: list[Node]) -> bool:
        """Whether the loop is more than a wait that gives up after some rounds."""
        symbols, effects = self._body.symbols, self._body.effects
        if any(each not in deciding for each in self._changes):
            return True
        loads = (each for each in filter(self._holds, symbols.indirections) if each not in polls)
        is_moving = any(self._is_ever_moved(each) for each in polls)
        return is_moving or any(effects.own(each, constant_macros=True) & SHARED_READS for each in loads)

    def _holds(self, node: Node) -> bool:
        return self._flow.block_of(node) in self._blocks

    def _always_runs(self, node: Node) -> bool:
        block = self._flow.block_of(node)
        return block in self._blocks and all(self._flow.block_dominates(block, e) for e in self._latches)

    def _writes(self, variable: Variable) -> list[Node]:
        """Returns the loop's writes of a private variable. A call that has its address may be one."""
        writes = [write for _, write in variable.writes] + variable.declarators * (not variable.is_parameter)
        users = map(self._body.user, variable.addresses)
        writes += [each for each in users if each in self._body.calls]
        return list(filter(self._holds, writes)) if variable.is_private else []

    def _slice(self, roots: Iterable[Node]) -> dict[Node, None]:
        """Returns the nodes in `roots`, and those in the loop that decide their variables."""
        nodes: dict[Node, None] = {}
        seen: set[Variable] = set()
        pending = list(roots)
        while pending:
            for node in walk(pending.pop()):
                nodes[node] = None
                if (variable := self._body.symbols.variables.get(node)) and variable not in seen:
                    seen.add(variable)
                    writes = self._writes(variable)
                    blocks = map(self._flow.block_of, writes)
                    branches = self._flow.controlling(blocks, self._blocks.__contains__)
                    pending += writes + [each.condition for each in branches if each.condition]
        return nodes

    def _polls(self, node: Node, may_be_plain: bool) -> bool:
        """Whether it may see another work-item's store in a later round."""
        body = self._body
        if node in body.calls and body.calls[node].functions:
            return any(_holds_poll(each, self._body_of) for each in body.calls[node].functions)
        for access in body.effects.accesses(node):
            if access.reads and access.space not in _UNCHANGING:
                if access.is_atomic or body.effects.own(node, constant_macros=True) & Effect.VOLATILE:
                    return not self._is_stored_to(access)
                return may_be_plain and self._stores_nothing() and not self._is_ever_moved(access.operand)
        return False

    def _stores_nothing(self) -> bool:
        effects = (self._body.effects.own(each, constant_macros=True) for each in self._changes)
        return not any(each & (_SHARED_WRITES | Effect.WRITE_PRIVATE) for each in effects)

    def _is_ever_moved(self, operand: Node) -> bool:
        return any(map(self._writes, self._variables(operand)))

    def _is_stored_to(self, load: Access) -> bool:
        """Whether each round assigns to the place that it loads."""
        same = (each for each in self._changes if _spelling(each.children()[0]) == _spelling(load.operand))
        return not load.is_pointer and any(map(self._always_runs, same))

    def _variables(self, node: Node) -> list[Variable]:
        return list(filter(None, map(self._body.symbols.variables.get, walk(node))))

    def _moves(self, poll: Node, polls: list[Node]) -> bool:
        """Whether each round reads another address."""
        body, operands = self._body, [each.operand for each in self._body.effects.accesses(poll)[:1]]
        variables = [each for operand in operands for each in self._variables(operand)]
        writes = [write for each in variables for write in self._writes(each)]
        carried = [
            each for each in writes if not isinstance(each, tree.Declarator) and each not in body.calls
        ]
        return any(self._advances(each, polls) for each in carried) or any(map(self._bisects, variables))

    def _advances(self, write: Node, polls: list[Node]) -> bool:
        """Whether each round makes a write that no other takes back, and that no poll can make idle."""
        variable = self._body.symbols.root(write.children()[0]) if write.children() else None
        if not self._always_runs(write) or not variable:
            return self._always_runs(write)
        direction = direction_of(write)
        if direction and any(direction_of(each) == -direction for each in self._writes(variable)):
            return False
        polled = {node for each in polls for node in walk(each)}
        operands = [each for value in write.children()[1:] for each in walk(value) if each not in polled]
        is_step = bool(direction) or variable in map(self._body.symbols.variables.get, operands)
        return not is_step or self._feeding(write.children()[1:], variable).isdisjoint(polls)

    def _feeding(self, roots: Iterable[Node], stepped: Variable) -> set[Node]:
        """Returns the nodes that decide the value of `roots` within one round, apart from a variable."""
        nodes: set[Node] = set()
        pending = list(roots)
        while pending:
            for node in set(walk(pending.pop())) - nodes:
                nodes.add(node)
                variable = self._body.symbols.variables.get(node)
                writes = self._writes(variable) if variable and variable is not stepped else []
                blocks = [self._flow.block_of(each) for each in writes if not self._always_runs(each)]
                branches = self._flow.controlling(blocks, self._blocks.__contains__)
                pending += writes + [each.condition for each in branches if each.condition]
        return nodes

    def _is_latch(self, call: tree.Call, deciding: list[BasicBlock]) -> bool:
        """Whether the loop waits for a counter that it counts up to be zero, which only a reset makes it."""
        tests = (tested_for_zero(self._body, each.condition) for each in deciding if each.condition)
        return step_of(self._body, call) > 0 and any(
            call is each or any(call in map(unwrapped, w.children()) for w in self._writes_to(each))
            for each in tests
        )

    def _writes_to(self, place: Node) -> list[Node]:
        variable = self._body.symbols.variables.get(place)
        return self._writes(variable) if variable else []

    def _bisects(self, middle: Variable) -> bool:
        """Whether a variable is made of two bounds, one of which takes its value in each round."""
        values = [each.children()[-1] for each in self._writes(middle) if each.children()]
        bounds = {each for value in values for each in self._variables(value)} - {middle}
        steps = [
            write
            for bound in bounds
            for write in self._writes(bound)
            if isinstance(write, tree.Assignment) and middle in self._variables(write.value)
        ]
        return len(steps) > 1 and self._one_always_runs(steps)

    def _one_always_runs(self, nodes: Iterable[Node]) -> bool:
        """Whether no round can avoid them all."""
        allowed = self._blocks - set(map(self._flow.block_of, nodes))
        reached = [self._loop.header] if self._loop.header in allowed else []
        for block in reached:  # which grows
            reached += [each for each in block.successors if each in allowed and each not in reached]
        return not any(each in reached for each in self._latches)

    def _is_update(self, node: Node) -> bool:
        """Whether it steps a private variable by something that no other work-item decides."""
        is_step = isinstance(node, tree.Unary) and node.operator in ("++", "--")
        if not is_step and not isinstance(node, tree.Assignment):
            return False
        target, *operands = node.children()
        variable = self._body.symbols.root(target)
        if not variable or not variable.is_private:
            return False
        is_update = getattr(node, "operator", "") != "=" or variable in self._variables(operands[0])
        effects = (self._body.effects.of(each, constant_macros=True) for each in operands)
        return is_update and not any(each & (Effect.ATOMIC | Effect.VOLATILE) for each in effects)

    def _call_advances(self, call: tree.Call) -> bool:
        """Whether it takes a task from a counter, or fails only where another work-item has succeeded."""
        body = self._body
        if step := step_of(body, call):  # a lock can be a counter too, which its loop counts back
            return not any(step_of(body, each) == -step for each in self._calls)
        if expected := expected_by(body, call):
            is_refreshed = "compare_exchange" in body.name_called(call)
            return is_fresh(body, expected, self._writes, call if is_refreshed else None)
        helpers = list(map(self._body_of, body.calls[call].functions))
        return bool(helpers) and all(each and self._helper_advances(each, call) for each in helpers)

    def _helper_advances(self, helper: Body, call: tree.Call) -> bool:
        """Whether a helper's one atomic operation takes a task, or exchanges what was just read."""
        atomics = [each for each in helper.calls if helper.effects.own(each) & Effect.ATOMIC]
        if len(atomics) != 1 or not isinstance(atomic := atomics[0], tree.Call):
            return False
        if not (expected := expected_by(helper, atomic)):
            return bool(step_of(helper, atomic))
        variable = helper.symbols.root(copied(helper, expected))
        passed = dict(zip(helper.symbols.parameters, call.arguments, strict=False))
        if variable and variable in passed and not variable.writes:
            return is_fresh(self._body, passed[variable], self._writes, None)
        return is_fresh(helper, expected, _all_writes, None)

    def _is_barrier(self, call: Node) -> bool:
        """Whether each round waits for the whole work-group, as the original then does too."""
        effects = self._body.effects.own(call, constant_macros=True)
        return bool(effects & Effect.BARRIER) and not effects & Effect.UNKNOWN and self._always_runs(call)


def _holds_poll(function: Function, body_of: BodyOf) -> bool:
    body = body_of(function)
    effects = body.effects.summary(body.definition.body).known if body else Effect.NONE
    return (
        bool(effects & SHARED_READS and effects & (Effect.ATOMIC | Effect.VOLATILE))
        and not effects & Effect.UNKNOWN
    )


def _all_writes(variable: Variable) -> list[Node]:
    return [write for _, write in variable.writes] + variable.declarators * (not variable.is_parameter)


def _spelling(place: Node) -> list[str]:
    return [each.first.text for each in walk(unwrapped(place))]
