"""Finds where lanes pass data through memory with no barrier, which needs lockstep.

The walk carries the accesses made since the last barrier. A statement that could meet one of them in
another lane needs a sub-group barrier before it. The outermost such statement is chosen, because a
barrier outside a branch costs less than one inside.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from clport.base.caching import cached_property
from clport.compiler.analysis.accesses import Access, Accesses, Summary
from clport.compiler.analysis.buffer_accesses import BufferAccesses, Call, Shared
from clport.compiler.analysis.buffers import Buffers
from clport.compiler.analysis.offsets import Values
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

Pending = frozenset[Access]


@dataclass
class Hazards:
    before: dict[Node, Node] = field(default_factory=dict)
    """Statements that need a barrier before them, each with the earlier access."""
    operands: dict[Node, Node] = field(default_factory=dict)
    """The same for values where no statement can stand: in a loop's head, or after a comma."""
    values: list[Node] = field(default_factory=list)
    """Values that every lane must have before any lane goes on to use its own."""
    unproved: list[Node] = field(default_factory=list)

    arms: list[Node] = field(default_factory=list)
    """Branches with a store in one arm that another lane may read in the other."""

    @property
    def adds_barriers(self) -> bool:
        return bool(self.before or self.operands or self.values)


def find_hazards(bodies: list[Body], uniformity: Uniformity) -> dict[Function, Hazards]:
    """Those in local memory. `bodies` has callers before their callees."""
    summaries: dict[Function, Summary] = {}
    found = {body.function: Hazards() for body in reversed(bodies)}
    called = {callee for body in bodies for callee in body.function.callees}
    for body in reversed(bodies):
        accesses = Accesses(body, uniformity, summaries)
        if accesses.suspects or body.function in called:
            summaries[body.function] = _Search(body, uniformity, accesses, found[body.function]).run()
    return found


def find_global_hazards(
    entries: list[Body], buffers: Buffers, uniformity: Uniformity
) -> dict[Function, Hazards]:
    """A helper is searched for each way in which it is called, since that decides what its pointers are."""
    summaries: dict[Call, Summary] = {}
    found: dict[Function, Hazards] = {}

    def summary_of(call: Call) -> Summary:
        if call not in summaries:
            summaries[call] = Summary()  # what a recursive call sees
            body, hazards = uniformity.bodies[call.function], found.setdefault(call.function, Hazards())
            summaries[call] = _Search(body, uniformity, BufferAccesses(call, shared), hazards).run()
        return summaries[call]

    shared = Shared(uniformity, buffers, Values(), summary_of)
    for body in entries:
        if both := buffers.read_and_written(body):
            summary_of(Call(body.function, frozenset((each, each) for each in both)))
    del shared.summary_of  # that cycle would leave every tree to the slow garbage collector
    return found


class _Search:
    def __init__(
        self, body: Body, uniformity: Uniformity, accesses: Accesses | BufferAccesses, hazards: Hazards
    ) -> None:
        self.hazards = hazards
        self._body = body
        self._uniformity = uniformity
        self._accesses = accesses
        self._summary = Summary()
        self._entry = Access(body.definition)
        """Pending for as long as no barrier has come since the function began."""
        self._within: dict[Node, list[Access]] = {}
        self._stores: set[Access] = set()
        self._has_barrier: set[Node] = set()
        self._carried: dict[Node, Pending] = {}
        self._arriving: dict[Node, Pending] = {}

    def run(self) -> Summary:
        body = self._body
        suspects = self._accesses.suspects
        within, parent = defaultdict[Node, list[Access]](list), body.symbols.parent
        barriers: list[Node] = []
        for node in sorted({*suspects, *body.calls}, key=body.symbols.position.__getitem__):
            accesses = list(self._accesses.made_by(node)) if node in suspects else []
            if node in body.calls and self._accesses.is_barrier(node):
                barriers.append(node)
            elif not accesses:
                continue
            while node in parent:
                within[node] += accesses
                node = parent[node]
        self._within, self._has_barrier = dict(within), body.symbols.around(barriers)
        made = chain(within[body.definition.body], *self._accesses.after.values())
        self._stores = {access for access in made if access.writes}
        self.hazards.unproved += self._accesses.unknown
        if self._within:
            pending = self._statement(body.definition.body, frozenset({self._entry}))
            pending |= self._arriving.get(body.definition, frozenset())
            self._summary.tail = list(pending - {self._entry})
            self._summary.always_meets = self._entry not in pending
        return self._summary

    def _first_conflict(self, pending: Pending, accesses: list[Access]) -> Node | None:
        conflict, position = self._accesses.conflict, self._body.symbols.position
        stores = [access for access in accesses if access.writes]
        earlier = pending if stores else pending & self._stores
        if not (accesses and earlier):
            return None
        for each in sorted(earlier, key=lambda access: position.get(access.node, 0), reverse=True):
            rivals = () if each is self._entry else accesses if each.writes else stores
            if any(conflict(each, later) for later in rivals):
                return each.node
        return None

    def _statement(self, node: Node, pending: Pending) -> Pending:
        if isinstance(node, (tree.ExpressionStatement, tree.Declaration)):
            return self._expression(node, self._guard(node, pending)) if node in self._within else pending
        if not isinstance(node, (tree.Block, tree.Choice, tree.Label)):
            pending = self._guard(node, pending)
        match node:
            case tree.Block():
                for item in node.items:
                    pending = self._statement(item, pending)
                return pending
            case tree.Choice():
                return pending.union(*(self._statement(option, pending) for option in node.options))
            case tree.Label():
                whole = self._body.definition.body
                jumped = (
                    self._arriving.get(self._body.targets[node], ())
                    if node.is_case
                    else self._within.get(whole, ())
                )
                return self._statement(node.statement, pending.union(jumped))
            case tree.If():
                pending = self._expression(node.condition, pending)
                self._compare_arms(node)
                otherwise = self._statement(node.otherwise, pending) if node.otherwise else pending
                return self._statement(node.then, pending) | otherwise
            case tree.Switch():
                self._arriving[node] = pending = self._expression(node.condition, pending)
                return self._statement(node.body, pending) | self._arriving[node]
            case tree.Loop():
                return self._loop(node, pending)
        pending = self._expression(node, pending)
        if isinstance(node, tree.Jump):
            target = self._body.targets[node]
            self._arriving[target] = pending | self._arriving.get(target, frozenset())
        return pending

    def _compare_arms(self, branch: tree.If) -> None:
        """Lanes that part run one arm after the other, and no barrier can say which comes first."""
        if not branch.otherwise or self._uniformity.level(branch.condition) is not Level.LANE:
            return
        then, otherwise = (self._within.get(arm, []) for arm in (branch.then, branch.otherwise))
        pairs = ((a, b) for a in then for b in otherwise if a.writes != b.writes)
        if branch not in self.hazards.arms and any(self._accesses.conflict(a, b) for a, b in pairs):
            self.hazards.arms.append(branch)

    def _guard(self, node: Node, pending: Pending) -> Pending:
        """Asks for a barrier before `node` if it, or its head where it has barriers inside, needs one."""
        parts, is_split = [node], node in self._split_loops
        if (is_split or node in self._has_barrier) and isinstance(node, tree.If | tree.Switch | tree.Loop):
            parts = [each for each in (getattr(node, "start", None), node.condition) if each]
        accesses = [access for part in parts for access in self._within.get(part, ())]
        if earlier := self._first_conflict(pending, accesses):
            if is_split:
                self.hazards.unproved.append(node)
            else:
                self.hazards.before.setdefault(node, earlier)
        return frozenset() if node in self.hazards.before else pending

    @cached_property
    def _with_steps(self) -> set[Node]:
        """The nodes that hold a block or a helper's call, whose accesses come in some order."""
        symbols = self._body.symbols
        blocks = (each for each in symbols.effects if isinstance(each, tree.Block))
        return symbols.around([*blocks, *self._accesses.after])

    @cached_property
    def _split_loops(self) -> set[Node]:
        """Those with an attribute under `#if`. A barrier before one would part the two in some builds."""
        loops = [each for each in self._body.symbols.statements if isinstance(each, tree.Loop)]
        starts = Counter(keyword for keyword, _ in {(e.keyword.place, e.first.place) for e in loops})
        return {each for each in loops if starts[each.keyword.place] > 1}

    def _loop(self, loop: tree.Loop, pending: Pending) -> Pending:
        if loop.start:
            pending = self._expression(loop.start, pending)
        if loop not in self._carried:
            self._carried[loop] = (
                self._iteration(loop, frozenset()) if self._within.get(loop) else frozenset()
            )
        return pending | self._iteration(loop, pending | self._carried[loop])

    def _iteration(self, loop: tree.Loop, pending: Pending) -> Pending:
        tested = self._within.get(loop.condition, []) if loop.condition else []
        pending = self._statement(loop.body, pending.union(tested))
        pending |= self._arriving.get(loop, frozenset())
        for part in filter(None, (loop.step, loop.condition)):
            pending = self._in_turn(_sequence(part), pending)
        return pending

    def _in_turn(self, operands: list[Node], pending: Pending) -> Pending:
        for operand in operands:
            if earlier := self._first_conflict(pending, self._within.get(operand, [])):
                if self._has_value(operand):
                    self.hazards.operands.setdefault(operand, earlier)
                else:
                    self.hazards.unproved.append(operand)
            pending = self._whole(operand, frozenset() if operand in self.hazards.operands else pending)
        return pending

    def _has_value(self, node: Node) -> bool:
        """Whether `node` is surely one value, which a macro can pass on."""
        node = unwrapped(node)
        if isinstance(node, tree.Call):
            return isinstance(self._body.user(node), tree.Declarator)
        return isinstance(
            node, tree.Assignment | tree.Binary | tree.Unary | tree.Subscript | tree.Member | tree.Name
        )

    def _expression(self, root: Node, pending: Pending) -> Pending:
        """Passes through a full expression or a simple statement, which `_guard` has seen."""
        if root not in self._within:
            return pending
        operands = _sequence(root)
        return self._in_turn(operands, pending) if len(operands) > 1 else self._whole(root, pending)

    def _whole(self, root: Node, pending: Pending) -> Pending:
        """Passes through an expression whose parts are in no stated order."""
        if root not in self._within:
            return pending
        if root not in self._has_barrier and root not in self._with_steps:
            own = self._within[root]
            self._summary.head += own if self._entry in pending else ()
            self._order(root, own, [])
            return pending.union(own)
        nodes = list(self._outside_blocks(root))
        blocks = [node.body for node in nodes if isinstance(node, tree.StatementExpression)]
        inside = [access for block in blocks for access in self._within.get(block, ())]
        own = [access for access in self._within[root] if access not in inside]
        later = [access for node in nodes for access in self._accesses.after.get(node, ())]
        if self._entry in pending:
            self._summary.head += own
        self._order(root, own + later, inside)
        is_conditional = any(map(_is_conditional, nodes))
        for block in blocks:
            pending = self._statement(block, pending).union(pending if is_conditional else ())
        if root in self._has_barrier and not is_conditional and any(map(self._accesses.is_barrier, nodes)):
            return frozenset(later).union(each for each in own if each.node not in self._accesses.after)
        return pending.union(own, later)

    def _outside_blocks(self, node: Node) -> Iterator[Node]:
        """The parts that touch the memory or hold a barrier, down to any statement expressions."""
        if node in self._within:
            yield node
            for child in () if isinstance(node, tree.StatementExpression) else node.children():
                yield from self._outside_blocks(child)

    def _order(self, root: Node, own: list[Access], inside: list[Access]) -> None:
        """`a[i] = a[i + 1]`: in lockstep, every lane has its operands before any lane uses them."""
        for index, a in enumerate(own) if len(own) + len(inside) > 1 else ():
            for b in (*own[index + 1 :], *inside):
                if a.node is b.node or not self._accesses.conflict(a, b):
                    continue
                value = self._operand_with(a.node, b.node) or self._operand_with(b.node, a.node)
                found = self.hazards.values if value else self.hazards.unproved
                if (value or root) not in found:
                    found.append(value or root)

    def _operand_with(self, access: Node, other: Node) -> Node | None:
        """The operand that `access` has to wait for, if `other` is in one."""
        user = self._body.user(access)
        operands: Iterable[Node] = ()
        if isinstance(access, tree.Call):
            builtin = self._body.builtin(access)
            operands = access.arguments[1:] if builtin and builtin.kind.is_block else access.arguments
        elif isinstance(user, tree.Assignment) and unwrapped(user.target) is access:
            operands = [user.value, access.index] if isinstance(access, tree.Subscript) else [user.value]
        return next((operand for operand in operands if other in walk(operand)), None)


def _sequence(node: Node) -> list[Node]:
    """The parts of `node` that are evaluated one after another."""
    inner = unwrapped(node)
    if type(inner) is tree.ExpressionStatement and inner.expression:
        return _sequence(inner.expression)
    if type(inner) is tree.Binary and inner.operator == ",":
        return [*_sequence(inner.left), *_sequence(inner.right)]
    if type(inner) is tree.Declaration:
        return [each.initializer for each in inner.declarators if each.initializer]
    return [node]


def _is_conditional(node: Node) -> bool:
    return isinstance(node, tree.Conditional) or getattr(node, "operator", "") in ("&&", "||")
