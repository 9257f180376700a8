"""A function's loads and stores of local memory, and which two of them different lanes can meet at."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from clport.base.caching import cached_property
from clport.catalog.builtins import Kind
from clport.compiler.analysis.addresses import (
    ANYWHERE,
    LANE,
    MOVING,
    ONE,
    Addresses,
    Pointer,
    Sum,
    Term,
    added,
    any_of,
    by_lane,
    indexed,
    returns_local_pointer,
)
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.legacy import ATOMIC_FUNCTION, READING_FUNCTION, STORING_FUNCTION
from clport.compiler.sema.names import Variable
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.language import BARRIERS
from clport.syntax.tree import Node, unwrapped

_MAY_ACCESS = frozenset({tree.Call, tree.Name, tree.Subscript, tree.Member, tree.Unary})


@dataclass(eq=False)
class Access:
    node: Node
    objects: frozenset[Variable] = frozenset()
    address: Sum | None = None
    extent: int = 0
    writes: bool = False
    is_atomic: bool = False
    sole_lane: Node | None = None
    """An enclosing `if` that only one lane passes, and always the same."""
    takes_turns: bool = False
    """An enclosing `if` lets one lane pass, but not always the same."""


@dataclass
class Summary:
    """What a helper does before its first barrier and after its last."""

    head: list[Access] = field(default_factory=list)
    tail: list[Access] = field(default_factory=list)
    always_meets: bool = False


class Accesses:
    def __init__(self, body: Body, uniformity: Uniformity, summaries: dict[Function, Summary]) -> None:
        self.after: dict[Node, list[Access]] = {}
        """For a call, what the helper does after its last barrier."""
        self.unknown: list[Node] = []
        """Calls of a helper that is unparsed, or that takes local memory by a generic pointer."""
        self._body = body
        self._bodies = uniformity.bodies
        self._summaries = summaries
        self._addresses = Addresses(body, uniformity)
        self._verdicts: dict[tuple[Access, Access], bool] = {}
        self._unlocated: dict[Access, tuple[Pointer, int]] = {}
        """Those that nothing has been compared with, each with its place and its number of elements."""

    @cached_property
    def suspects(self) -> set[Node]:
        """The nodes that could touch local memory: all those around something that can point to it."""
        body, symbols = self._body, self._body.symbols
        if symbols.types.local_members:
            return {node for node in symbols.position if type(node) in _MAY_ACCESS}
        pointers = {each for each in symbols.declared if each.legacy_type.space == "local"}
        seeds = [
            call for call, callee in body.calls.items() if any(map(returns_local_pointer, callee.functions))
        ]
        if pointers or seeds:
            pointers.update(
                each
                for each in symbols.declared
                if each.legacy_type.is_pointer and each.legacy_type.space == "private"
            )
            seeds += (node for node, variable in symbols.variables.items() if variable in pointers)
        return {node for node in symbols.around(seeds) if type(node) in _MAY_ACCESS}

    def is_barrier(self, node: Node) -> bool:
        callee = self._body.calls.get(node)
        if callee and callee.functions:
            return all(self._summaries.get(each, Summary()).always_meets for each in callee.functions)
        return bool(callee) and self._body.name_called(node) in (*BARRIERS, "sub_group_barrier")

    def made_by(self, node: Node) -> Iterator[Access]:
        """Those of `node` itself, not of its operands."""
        if isinstance(node, tree.Call):
            yield from self._made_by_call(node)
            return
        user = self._body.user(node)
        operator = user.operator if isinstance(user, tree.Unary) else ""
        is_part = isinstance(user, (tree.Subscript, tree.Member)) and unwrapped(user.base) is node
        if is_part or operator == "&":
            return
        if (place := self._addresses.place(node)) and not place.target.rank:
            is_target = isinstance(user, tree.Assignment) and unwrapped(user.target) is node
            assignment = getattr(user, "operator", "") if is_target else ""
            if assignment != "=":
                yield self._access(node, place, 1, False)
            if assignment or operator in ("++", "--"):
                yield self._access(node, place, 1, True)

    def _access(self, node: Node, at: Pointer, count: int, writes: bool, atomic: bool = False) -> Access:
        access = Access(node, at.objects, writes=writes, is_atomic=atomic)
        self._unlocated[access] = at, count
        return access

    def _locate(self, access: Access) -> None:
        """Works out its address, and which lanes make it."""
        if access not in self._unlocated:
            return
        at, count = self._unlocated.pop(access)
        access.address = self._addresses.offset(at)
        access.extent = count * self._addresses.size_of(at.target)
        for inner, outer in pairwise(self._body.ancestors(access.node)):
            if (
                isinstance(outer, tree.If)
                and outer.then is inner
                and (test := self._one_lane(outer.condition))
            ):
                if any(term.changes for term in test):
                    access.takes_turns = True
                else:
                    access.sole_lane = access.sole_lane or outer

    def _one_lane(self, condition: Node) -> Sum | None:
        """What `condition` compares with zero, if that holds for at most one lane."""
        match unwrapped(condition):
            case tree.Binary(operator="==", left=left, right=right):
                test = added(self._addresses.sum(left), self._addresses.sum(right), -1)
            case tree.Unary(operator="!", operand=operand):
                test = self._addresses.sum(operand)
            case _:
                return None
        return None if self._addresses.lanes_can_meet(by_lane(test), by_lane(test), 1) else test

    def _made_by_call(self, call: tree.Call) -> Iterator[Access]:
        callee, addresses = self._body.calls[call], self._addresses
        pointers = [pointer for argument in call.arguments if (pointer := addresses.pointer(argument))]
        if callee.functions:
            yield from self._made_by_helper(call, callee.functions, pointers)
            return
        if not pointers or callee.name.startswith("async_work_group"):
            return
        at = pointers[0]
        if callee.builtin and callee.builtin.kind.is_block:
            row = self._body.geometry.size or 1
            rows = {Term(call, changes=True): row} if callee.builtin.width > 1 else {}
            at = addresses.moved(at, {LANE: 1, **rows})
            yield self._access(call, at, 1, callee.builtin.kind is Kind.BLOCK_WRITE)
        elif READING_FUNCTION.fullmatch(callee.name) or STORING_FUNCTION.fullmatch(callee.name):
            width = int("".join(re.findall(r"\d", callee.name)) or 1)
            at = indexed(at, call.arguments[-2:][0], width)
            yield self._access(call, at, width, callee.name.startswith("vstore"))
        else:
            is_atomic = bool(ATOMIC_FUNCTION.fullmatch(callee.name))
            at = at if is_atomic else Pointer(at.objects, None, at.target)
            yield from (self._access(call, at, 1, writes, is_atomic) for writes in (False, True))

    def _made_by_helper(
        self, call: Node, functions: list[Function], pointers: list[Pointer]
    ) -> Iterator[Access]:
        at = any_of([*pointers, ANYWHERE] if self._body.symbols.types.local_members else pointers)
        if at is None:
            return
        summaries = [self._summaries.get(function) for function in functions]
        helpers = filter(None, map(self._bodies.get, functions))
        counts = (
            sum(each.legacy_type.space == "local" for each in body.symbols.parameters) for body in helpers
        )
        if len(pointers) > max(counts, default=0):
            self.unknown.append(call)
        store = [Access(call, writes=True)]
        known = [each or Summary(store, store) for each in summaries]
        head = {access.writes for each in known for access in each.head}
        tail = {access.writes for each in known for access in each.tail}
        yield from (self._access(call, at, 1, writes) for writes in head)
        self.after[call] = [self._access(call, at, 1, writes) for writes in tail]

    def conflict(self, a: Access, b: Access) -> bool:
        """Whether the order of the two, made by different lanes of a sub-group, can matter."""
        if not (a.writes or b.writes):
            return False
        if a.objects and b.objects and a.objects.isdisjoint(b.objects) and self._body.function.is_kernel:
            return False
        if (a, b) not in self._verdicts:
            self._locate(a)
            self._locate(b)
            self._verdicts[a, b] = self._can_meet(a, b)
        return self._verdicts[a, b]

    def _can_meet(self, a: Access, b: Access) -> bool:
        if (a.is_atomic and b.is_atomic) or (a.sole_lane and a.sole_lane is b.sole_lane):
            return False
        if a.objects and b.objects and a.objects.isdisjoint(b.objects):
            return a.writes != b.writes  # a helper's pointers may all be to one array
        both_write = a.writes and b.writes
        if a.address is None or b.address is None:
            return not (both_write and a.node is b.node)
        if (MOVING in a.address or MOVING in b.address) and not (both_write and a.node is b.node):
            return True
        if both_write and by_lane(a.address) == by_lane(b.address):
            return self._overwrite(a, b, a.address, added(a.address, b.address, -1))
        return self._addresses.lanes_can_meet(a.address, b.address, max(a.extent, b.extent))

    def _overwrite(self, a: Access, b: Access, address: Sum, shift: Sum) -> bool:
        """Stores in one pattern fill a tile, unless a known shift or step lands one on another."""
        lanes = by_lane(address)
        changing = {term: coefficient for term, coefficient in address.items() if term.changes}
        if not set(shift) <= {ONE}:
            return False
        if not lanes:
            by_two_lanes = a.node is not b.node and bool(a.sole_lane or b.sole_lane)
            return not shift and (by_two_lanes or (not changing and (a.takes_turns or b.takes_turns)))
        if len(lanes) > 1:
            return False
        [(index, stride)] = lanes.items()
        counters = {term: step for term, step in changing.items() if term.is_counter and index.is_id}
        steps = {term: step for term, step in counters.items() if step % stride == 0}
        # An index that is not known, such as a helper's parameter, may be the lane.
        return self._addresses.lanes_can_meet({LANE: stride, **shift}, {LANE: stride, **steps}, a.extent)
