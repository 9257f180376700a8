"""A function's loads and stores of global memory, and which two of them different lanes can meet at.

Nearly every kernel has both, so unlike in local memory, addresses that are the same function of the
lane are taken to be that lane's own, and two stores meet only where that is proved.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import gcd
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.compiler.analysis.accesses import Access, Summary
from clport.compiler.analysis.addresses import LANE, ONE, Sum, Term, added, by_lane
from clport.compiler.analysis.buffers import Buffers, Use, receivers
from clport.compiler.analysis.offsets import (
    X_ID,
    Context,
    Frozen,
    Offsets,
    Value,
    Values,
    frozen,
    operator_of,
)
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.sema.legacy import ATOMIC_FUNCTION
from clport.compiler.sema.names import Variable
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.language import BARRIERS
from clport.syntax.tree import Node, unwrapped

_MOST_CALLS = 64
"""How many calls of one helper are searched with their own arguments."""
_MERGING = ("/", ">>", "&", "%")
"""Operators that give several lanes one value."""
_PERMUTING = ("^", "&", "%")
_NARROWEST, _WIDEST = 8, 128
"""The sub-groups that a size from the host can give."""


class Guard(NamedTuple):
    """A condition that only some lanes pass."""

    test: Frozen
    holds: bool
    is_one_lane: bool


class Call(NamedTuple):
    """One way in which a function is called."""

    function: Function
    buffers: frozenset[tuple[Variable, Variable]]
    """Parameters, each with a buffer of the kernel's that it points into."""
    context: Context = Context()
    guards: frozenset[Guard] = frozenset()


@dataclass(eq=False)
class BufferAccess(Access):
    guards: frozenset[Guard] = frozenset()

    @cached_property
    def one_lane(self) -> set[Frozen]:
        return {guard.test for guard in self.guards if guard.is_one_lane}


@dataclass
class Shared:
    """What all functions of a unit have in common."""

    uniformity: Uniformity
    buffers: Buffers
    values: Values
    summary_of: Callable[[Call], Summary]
    searches: Counter[Function] = field(default_factory=Counter)


class BufferAccesses:
    def __init__(self, call: Call, shared: Shared) -> None:
        self.after: dict[Node, list[Access]] = {}
        self.unknown: list[Node] = []
        self._call = call
        self._shared = shared
        self._body = body = shared.uniformity.bodies[call.function]
        self._offsets = Offsets(body, shared.uniformity, shared.values, call.context)
        self._forms: dict[Hashable, int] = {}
        self._shapes: dict[Access, tuple[int, int]] = {}
        self._verdicts: dict[tuple[int, int, int], bool] = {}
        self._summaries: dict[Node, list[Summary]] = {}
        self._exits: dict[Node, tuple[list[int], list[frozenset[Guard]]]] = {}
        self._touched: set[tuple[Frozen, bool]] = set()
        self._rows: set[Term | None] = set()
        """The unknown steps that stores take, which are taken to be longer than a sub-group."""
        self._uses: dict[Node, dict[Use, frozenset[Variable]]] = {}
        for parameter, buffer in call.buffers:
            for use in shared.buffers.uses(body, parameter):
                known = self._uses.setdefault(use.node, {})
                known[use] = known.get(use, frozenset()) | {buffer}

    @property
    def suspects(self) -> set[Node]:
        return set(self._uses)

    def is_barrier(self, node: Node) -> bool:
        """One that fences only local memory does not count."""
        if not isinstance(node, tree.Call):
            return False
        if self._body.calls[node].functions:
            return all(each.always_meets for each in self._summaries_of(node))
        flags = [unwrapped(each) for each in node.arguments[:1]]
        is_local = any(
            each.first is each.last and each.first.text in ("CLK_LOCAL_MEM_FENCE", "0") for each in flags
        )
        return self._body.name_called(node) in (*BARRIERS, "sub_group_barrier") and not is_local

    def made_by(self, node: Node) -> Iterator[Access]:
        if isinstance(node, tree.Call) and self._body.calls[node].functions:
            summaries = self._summaries_of(node)
            found = _as_made_by(node, [access for each in summaries for access in each.head])
            self.after[node] = _as_made_by(node, [access for each in summaries for access in each.tail])
        else:
            found = [each for use, buffers in self._uses[node].items() for each in self._made(use, buffers)]
        for access in (*found, *self.after.get(node, ())):
            self._touched.add((frozen(access.address or {}), access.writes))
            if access.writes:
                self._rows.update(map(_step_in, access.address or ()))
        return iter(found)

    def _summaries_of(self, call: tree.Call) -> list[Summary]:
        if call not in self._summaries:
            self._summaries[call] = [self._summary(call, each) for each in self._body.calls[call].functions]
        return self._summaries[call]

    def _summary(self, call: tree.Call, function: Function) -> Summary:
        helper, uses = self._shared.uniformity.bodies.get(function), self._uses.get(call, {})
        if helper is None:
            self.unknown += [call] if uses else []
            return Summary()
        buffers = frozenset(
            (parameter, buffer)
            for use, each in uses.items()
            for parameter in receivers(helper, call, use.argument or 0)
            for buffer in each
        )
        if not buffers:
            return self._shared.summary_of(Call(function, buffers))
        searches = self._shared.searches
        if len(helper.symbols.parameters) == len(call.arguments) and searches[function] < _MOST_CALLS:
            searches[function] += 1
            arguments = tuple(frozen(self._offsets.sum(each)) for each in call.arguments)
            context = Context(arguments, self._offsets.loops_around(call))
            return self._shared.summary_of(Call(function, buffers, context, self._guards(call)))
        summary = self._shared.summary_of(Call(function, buffers))
        anywhere = {self._shared.values.term("unknown", call, by_lane=True): 1}
        head, tail = ([replace(a, address=anywhere) for a in each] for each in (summary.head, summary.tail))
        return Summary(head, tail, summary.always_meets)

    def _made(self, use: Use, buffers: frozenset[Variable]) -> Iterator[Access]:
        node = use.node
        if isinstance(node, tree.Call) and use.argument is not None:
            address, extent = self._passed(node, node.arguments[use.argument])
        else:
            address, extent = self._offsets.place(node)
        is_atomic = bool(ATOMIC_FUNCTION.fullmatch(self._body.name_called(node)))
        for writes in [False] * use.reads + [True] * use.writes:
            yield BufferAccess(node, buffers, address, extent, writes, is_atomic, guards=self._guards(node))

    def _passed(self, call: tree.Call, pointer: Node) -> tuple[Sum, int]:
        callee, offsets, term = self._body.calls[call], self._offsets, self._shared.values.term
        address, step = offsets.sum(pointer), offsets.step_of(pointer)
        if callee.builtin:
            size = self._body.geometry.size
            row = {ONE: size} if size else {term("size", "get_sub_group_size"): 1}
            rows = {term("rounds", "rows", changes=True): 1} if callee.builtin.width > 1 else {}
            return added(address, {LANE: 1, **self._shared.values.product(rows, row)}, step), step
        if callee.name.startswith(("vload", "vstore")):
            extent = step * int("".join(re.findall(r"\d", callee.name)) or 1)
            return added(address, offsets.sum(call.arguments[-2:][0]), extent), extent
        if callee.is_unknown:  # a host's macro, which may add the lane or an index
            return added(address, {term("macro", (), by_lane=True): 1}), step
        return address, step

    def _guards(self, node: Node) -> frozenset[Guard]:
        found, position = set(self._call.guards), self._body.symbols.position
        for inner, outer in pairwise([node, *self._body.ancestors(node)]):
            if isinstance(outer, tree.If) and inner is not outer.condition:
                found.update(self._tests(outer.condition, inner is outer.then))
            elif isinstance(outer, tree.Block):
                starts, passed = self._past_exits(outer)
                found.update(passed[bisect_left(starts, position[inner])])
        return frozenset(found)

    def _past_exits(self, block: tree.Block) -> tuple[list[int], list[frozenset[Guard]]]:
        """Where each `if` that leaves `block` stands, and what holds before the first and after each."""
        if block not in self._exits:
            exits = [each for each in block.items if isinstance(each, tree.If) and _leaves(each.then)]
            passed = [frozenset[Guard]()]
            for each in exits:
                passed.append(passed[-1].union(self._tests(each.condition, False)))
            self._exits[block] = [self._body.symbols.position[each] for each in exits], passed
        return self._exits[block]

    def _tests(self, condition: Node, holds: bool) -> Iterator[Guard]:
        offsets = self._offsets
        variable = self._body.symbols.variables.get(unwrapped(condition))
        match condition := unwrapped((variable and variable.definition) or condition):
            case tree.Unary(operator="!"):
                yield from self._tests(condition.operand, not holds)
                return
            case tree.Binary() if condition.operator == ("&&" if holds else "||"):
                yield from self._tests(condition.left, holds)
                yield from self._tests(condition.right, holds)
                return
            case tree.Binary(operator="==" | "!="):
                test = added(offsets.sum(condition.left), offsets.sum(condition.right), -1)
                holds ^= condition.operator == "=="
            case _:
                test = offsets.sum(condition)
        if by_lane(test):
            yield Guard(frozen(test), holds, not holds and bool(_stride(test)))

    def conflict(self, a: Access, b: Access) -> bool:
        """Whether the order of the two, made by different lanes of a sub-group, can matter."""
        if not (a.writes or b.writes) or (a.is_atomic and b.is_atomic) or a.objects.isdisjoint(b.objects):
            return False
        assert isinstance(a, BufferAccess) and isinstance(b, BufferAccess)
        form, offset = self._shapes.get(a) or self._shape(a)
        other_form, other_offset = self._shapes.get(b) or self._shape(b)
        if (pair := (form, other_form, offset - other_offset)) not in self._verdicts:
            self._verdicts[pair] = self._can_meet(a, b, a.address or {}, b.address or {})
        return self._verdicts[pair]

    def _shape(self, access: BufferAccess) -> tuple[int, int]:
        """The constant in its address, after a number for all else that a verdict depends on."""
        address = dict(access.address or {})
        is_updated, offset = self._is_updated(address), address.pop(ONE, 0)
        form = frozen(address), access.extent, access.writes, access.guards, is_updated
        self._shapes[access] = self._forms.setdefault(form, len(self._forms)), offset
        return self._shapes[access]

    def _can_meet(self, a: BufferAccess, b: BufferAccess, first: Sum, second: Sum) -> bool:
        for test in a.one_lane & b.one_lane:
            turns = {term for term, _ in test if term.changes}
            if not turns or (first == second and turns <= set(first)):
                return False
        passes_data, lanes = a.writes != b.writes, by_lane(first)
        if lanes != by_lane(second):
            return passes_data
        shift = self._shift(first, second)
        constant, stride = shift.pop(ONE, 0), _stride(first)
        steps = [c for term, c in (*first.items(), *second.items()) if operator_of(term) == "rounds"]
        others = [operator_of(term) for term in lanes if term not in (LANE, X_ID)]
        is_merged = all(each in _MERGING for each in others) and a.guards != b.guards
        if not stride and (not others or is_merged or a.one_lane != b.one_lane):
            # Several lanes have this address.
            if not passes_data:
                return first == second and not steps and bool(a.one_lane and b.one_lane)
            return bool(shift) or _overlap(constant, gcd(*steps), a.extent, b.extent)
        # Two updates in place are, like two stores, taken to fill a tile.
        is_suspect = passes_data and not (self._is_updated(first) and self._is_updated(second))
        if shift:
            return is_suspect
        if not stride:
            is_permuted = len(lanes) == 1 and others[0] in _PERMUTING and next(iter(lanes)).changes
            unit = gcd(*lanes.values())
            leaves_cell = not -unit < constant < unit
            return (passes_data and is_permuted) or (is_suspect and leaves_cell)
        if is_suspect and constant and all(self._walks(each, stride) for each in (first, second)):
            return True
        period = gcd(*(step for step in steps if step % stride == 0))
        if not (constant or period or a.extent != b.extent):
            return False
        size = self._body.geometry.size or (_WIDEST if is_suspect and constant else _NARROWEST)
        gaps = (constant + stride * apart for apart in range(1 - size, size) if apart)
        return any(_overlap(gap, period, a.extent, b.extent) for gap in gaps)

    def _shift(self, first: Sum, second: Sum) -> Sum:
        """The difference, less counted steps and whole rows."""
        return {
            term: coefficient
            for term, coefficient in added(first, second, -1).items()
            if operator_of(term) != "rounds"
            and (step := _step_in(term) or term) not in self._rows
            and operator_of(step) != "size"
        }

    def _is_updated(self, address: Sum) -> bool:
        key = frozen(address)
        return (key, False) in self._touched and (key, True) in self._touched

    def _walks(self, address: Sum, stride: int) -> bool:
        """Whether a loop moves it among the elements that lie between two lanes."""
        return any(operator_of(term) == "rounds" and step % stride for term, step in address.items())


def _as_made_by(call: Node, accesses: list[Access]) -> list[Access]:
    distinct = {
        (a.objects, frozen(a.address or {}), a.extent, a.writes, a.is_atomic, getattr(a, "guards", None)): a
        for a in accesses
    }
    return [replace(access, node=call) for access in distinct.values()]


def _leaves(statement: Node) -> bool:
    while isinstance(statement, tree.Block) and statement.items:
        statement = statement.items[-1]
    return isinstance(statement, tree.Jump) and not statement.label


def _stride(address: Sum) -> int:
    """How far it moves from one lane to the next, where that is known."""
    return address.get(LANE, 0) + address.get(X_ID, 0)


def _step_in(term: Term) -> Term | None:
    """For some number of steps of an unknown length, that length."""
    factors = term.key.factors if isinstance(term.key, Value) else ()
    lengths = [each for each in factors if operator_of(each) != "rounds"]
    return lengths[0] if len(lengths) == 1 else None


def _overlap(gap: int, period: int, extent: int, other_extent: int) -> bool:
    """Whether bytes from `gap`, give or take any number of periods, meet bytes from zero."""
    if period:
        return gap % period < other_extent or -gap % period < extent
    return -extent < gap < other_extent
