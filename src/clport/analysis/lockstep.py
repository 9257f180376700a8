"""Finds where lanes pass data through local memory with no barrier, which needs lockstep.

The walk carries the accesses made since the last barrier. A statement that could meet one of them in
another lane needs a sub-group barrier before it. The outermost such statement is chosen, because a
barrier outside a branch costs less than one inside.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from clport.analysis.addresses import LANE, ONE, Addresses, Pointer, Sum, Term, added, by_lane
from clport.analysis.model import Body
from clport.analysis.symbols import Variable
from clport.analysis.uniformity import Uniformity
from clport.analysis.unit import Routine
from clport.catalog.builtins import Kind
from clport.syntax import tree
from clport.syntax.language import ATOMIC_FUNCTION, BARRIERS, READING_FUNCTION, STORING_FUNCTION
from clport.syntax.tree import Node, unwrapped, walk


@dataclass(eq=False, frozen=True)
class Access:
    node: Node | None
    objects: frozenset[Variable] = frozenset()
    address: Sum | None = None
    extent: int = 0
    writes: bool = False
    is_atomic: bool = False
    sole_lane: Node | None = None
    """An enclosing `if` that only one lane passes."""


_ENTRY = Access(None)
Pending = frozenset[Access]


@dataclass
class Summary:
    """What a helper does before its first barrier and after its last."""

    head: set[bool] = field(default_factory=set)
    tail: set[bool] = field(default_factory=set)
    """Whether each kind of access there writes."""
    always_meets: bool = False


@dataclass
class Hazards:
    before: dict[Node, Node] = field(default_factory=dict)
    """Statements that need a barrier before them, each with the earlier access."""
    values: list[Node] = field(default_factory=list)
    """Assigned values that every lane must read before any stores."""
    unproved: list[Node] = field(default_factory=list)


def find_hazards(bodies: list[Body], uniformity: Uniformity) -> dict[Routine, Hazards]:
    """`bodies` has callers before their callees."""
    summaries: dict[Routine, Summary] = {}
    found = {}
    for body in reversed(bodies):
        search = _Search(body, uniformity, summaries)
        summaries[body.routine] = search.run()
        found[body.routine] = search.hazards
    return found


class _Search:
    def __init__(self, body: Body, uniformity: Uniformity, summaries: dict[Routine, Summary]) -> None:
        self.hazards = Hazards()
        self._body = body
        self._summaries = summaries
        self._addresses = Addresses(body, uniformity)
        self._summary = Summary()
        self._within: dict[Node, list[Access]] = {}
        self._after: dict[Node, list[Access]] = {}
        self._has_barrier: set[Node] = set()
        self._carried: dict[Node, Pending] = {}
        self._arriving: dict[Node, Pending] = {}
        self._verdicts: dict[tuple[Access, Access], bool] = {}

    def run(self) -> Summary:
        body = self._body
        has_local = any(each.type.space == "local" for each in body.symbols.variables.values())
        for node in body.nodes if has_local else body.calls:
            accesses = list(self._accesses(node)) if has_local else []
            is_barrier = self._is_barrier(node)
            for outer in (node, *body.ancestors(node)) if accesses or is_barrier else ():
                self._within.setdefault(outer, []).extend(accesses)
                if is_barrier:
                    self._has_barrier.add(outer)
        pending = self._statement(body.function.body, frozenset({_ENTRY}))
        pending |= self._arriving.get(body.function, frozenset())
        self._summary.tail = {access.writes for access in pending - {_ENTRY}}
        self._summary.always_meets = _ENTRY not in pending
        return self._summary

    def _is_barrier(self, node: Node) -> bool:
        callee = self._body.calls.get(node)
        if callee and callee.routines:
            return all(self._summaries.get(each, Summary()).always_meets for each in callee.routines)
        return bool(callee) and self._body.name_called(node) in (*BARRIERS, "sub_group_barrier")

    def _accesses(self, node: Node) -> Iterator[Access]:
        if isinstance(node, tree.Call):
            yield from self._call_accesses(node)
            return
        if not isinstance(node, tree.Name | tree.Subscript | tree.Member | tree.Unary):
            return
        whole: Node = node
        user = self._body.symbols.parent[node]
        while isinstance(user, tree.Parenthesized):
            whole, user = user, self._body.symbols.parent[user]
        operator = user.operator if isinstance(user, tree.Unary) else ""
        if getattr(user, "base", None) is whole or operator == "&":
            return
        if (place := self._addresses.place(node)) and not place.target.rank:
            is_target = isinstance(user, tree.Assignment) and user.target is whole
            if not (is_target and isinstance(user, tree.Assignment) and user.operator == "="):
                yield self._access(node, place, 1, False)
            if is_target or operator in ("++", "--"):
                yield self._access(node, place, 1, True)

    def _access(self, node: Node, at: Pointer, count: int, writes: bool, atomic: bool = False) -> Access:
        guards = (each for each in self._body.ancestors(node) if self._admits_one_lane(each, node))
        extent = count * self._addresses.size_of(at.target)
        return Access(node, at.objects, at.offset, extent, writes, atomic, next(guards, None))

    def _admits_one_lane(self, outer: Node, node: Node) -> bool:
        if not isinstance(outer, tree.If) or outer.then not in self._body.ancestors(node):
            return False
        test = unwrapped(outer.condition)
        if not isinstance(test, tree.Binary) or test.operator != "==":
            return False
        difference = added(self._addresses.sum(test.left), self._addresses.sum(test.right), -1)
        is_fixed = not any(term.changes for term in difference)
        return is_fixed and not self._addresses.lanes_can_meet(difference, difference, 1)

    def _call_accesses(self, call: tree.Call) -> Iterator[Access]:
        callee, addresses = self._body.calls[call], self._addresses
        pointers = [pointer for argument in call.arguments if (pointer := addresses.pointer(argument))]
        if not pointers or callee.name.startswith("async_work_group"):
            return
        at = pointers[0]
        if callee.routines:
            anywhere = Pointer(frozenset().union(*(each.objects for each in pointers)), None, at.target)
            summaries = [self._summaries.get(routine) for routine in callee.routines]
            if not any(each and (each.head or each.tail or each.always_meets) for each in summaries):
                self.hazards.unproved.append(call)  # it is unparsed, or takes a generic pointer
            known = [each or Summary({True}, {True}) for each in summaries]
            yield from (self._access(call, anywhere, 1, w) for each in known for w in each.head)
            self._after[call] = [self._access(call, anywhere, 1, w) for each in known for w in each.tail]
        elif callee.builtin and callee.builtin.kind.is_block:
            rows = (
                {Term(call, changes=True): self._body.geometry.size or 1} if callee.builtin.width > 1 else {}
            )
            at = addresses.moved(at, {LANE: 1, **rows})
            yield self._access(call, at, 1, callee.builtin.kind is Kind.BLOCK_WRITE)
        elif READING_FUNCTION.fullmatch(callee.name) or STORING_FUNCTION.fullmatch(callee.name):
            width = int("".join(re.findall(r"\d", callee.name)) or 1)
            at = addresses.moved(at, added({}, addresses.sum(call.arguments[-2:][0]), width))
            yield self._access(call, at, width, callee.name.startswith("vstore"))
        else:
            is_atomic = bool(ATOMIC_FUNCTION.fullmatch(callee.name))
            at = at if is_atomic else Pointer(at.objects, None, at.target)
            yield from (self._access(call, at, 1, writes, is_atomic) for writes in (False, True))

    def _conflict(self, earlier: Access, later: Access) -> bool:
        if not (earlier.writes or later.writes) or earlier is _ENTRY:
            return False
        if (earlier, later) not in self._verdicts:
            self._verdicts[earlier, later] = self._can_meet(earlier, later)
        return self._verdicts[earlier, later]

    def _can_meet(self, a: Access, b: Access) -> bool:
        if (a.is_atomic and b.is_atomic) or (a.sole_lane and a.sole_lane is b.sole_lane):
            return False
        if a.objects.isdisjoint(b.objects):
            # A helper's pointers may all be to one array.
            return not self._body.routine.is_kernel and a.writes != b.writes
        both_write = a.writes and b.writes
        if a.address is None or b.address is None:
            return not (both_write and a.node is b.node)
        if both_write and by_lane(a.address) == by_lane(b.address):
            # Stores in one pattern fill a tile. Only a known shift shows that they overwrite each other.
            shift = added(a.address, b.address, -1)
            if set(shift) != {ONE}:
                return (
                    not shift
                    and not by_lane(a.address)
                    and a.node is not b.node
                    and bool(a.sole_lane or b.sole_lane)
                )
            lanes = by_lane(a.address)
            known = all(
                term is LANE or (isinstance(term.key, tuple) and term.key[0] == "id") for term in lanes
            )
            return (
                known
                and len(lanes) == 1
                and self._addresses.lanes_can_meet(added(lanes, shift), lanes, a.extent)
            )
        return self._addresses.lanes_can_meet(a.address, b.address, max(a.extent, b.extent))

    def _first_conflict(self, pending: Pending, accesses: list[Access]) -> Node | None:
        nodes = [
            each.node for each in pending if each.node and any(self._conflict(each, b) for b in accesses)
        ]
        return max(nodes, key=self._body.symbols.position.__getitem__, default=None)

    def _statement(self, node: Node, pending: Pending) -> Pending:
        is_compound = isinstance(node, tree.Block | tree.Choice | tree.Label)
        if not is_compound:
            pending = self._guard(node, pending)
        match node:
            case tree.Block():
                for item in node.items:
                    pending = self._statement(item, pending)
                return pending
            case tree.Choice():
                return pending.union(*(self._statement(option, pending) for option in node.options))
            case tree.Label():
                whole = self._body.function.body
                jumped = (
                    self._arriving.get(self._body.targets[node], ())
                    if node.is_case
                    else self._within.get(whole, ())
                )
                return self._statement(node.statement, pending.union(jumped))
            case tree.If():
                pending = self._expression(node.condition, pending)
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

    def _guard(self, node: Node, pending: Pending) -> Pending:
        """Asks for a barrier before `node` if it, or its head where it has barriers inside, needs one."""
        parts = [node]
        if node in self._has_barrier and isinstance(node, tree.If | tree.Switch | tree.Loop):
            parts = [each for each in (getattr(node, "start", None), node.condition) if each]
        accesses = [access for part in parts for access in self._within.get(part, ())]
        if earlier := self._first_conflict(pending, accesses):
            self.hazards.before.setdefault(node, earlier)
        return frozenset() if node in self.hazards.before else pending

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
            if self._first_conflict(pending, self._within.get(part, [])):
                self.hazards.unproved.append(part)
            pending = self._expression(part, pending)
        return pending

    def _expression(self, root: Node, pending: Pending) -> Pending:
        """Passes through a full expression or a simple statement."""
        accesses = self._within.get(root)
        if accesses is None:
            return pending
        if _ENTRY in pending:
            self._summary.head.update(access.writes for access in accesses)
        self._order_within(root, accesses)
        later = [access for node in walk(root) for access in self._after.get(node, ())]
        is_barrier = (
            isinstance(root, tree.ExpressionStatement | tree.Declaration) and root in self._has_barrier
        )
        if is_barrier and not any(isinstance(node, tree.Conditional | tree.If) for node in walk(root)):
            return frozenset(later).union(each for each in accesses if each.node not in self._after)
        return pending.union(accesses, later)

    def _order_within(self, root: Node, accesses: list[Access]) -> None:
        """`a[i] = a[i + 1]`: in lockstep, every lane reads before any stores."""
        for store in (each for each in accesses if each.writes and each.node):
            assert store.node
            others = [
                each for each in accesses if each.node is not store.node and self._conflict(each, store)
            ]
            if not others:
                continue
            user = store.node
            if not isinstance(user, tree.Call):
                user = next(a for a in self._body.ancestors(user) if not isinstance(a, tree.Parenthesized))
            values = [user.value] if isinstance(user, tree.Assignment) else user.children()[1:]
            value = next((v for v in values if all(each in self._within.get(v, ()) for each in others)), None)
            if value is None:
                self.hazards.unproved.append(root)
            elif value not in self.hazards.values:
                self.hazards.values.append(value)
