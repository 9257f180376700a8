"""Addresses in local memory as sums of terms, and whether two lanes can meet at one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.sema.body import Body
from clport.compiler.sema.legacy import LegacyType
from clport.compiler.sema.names import Variable
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_NOMINAL_BYTES = 4
"""The size of a host's type. Any will do, as long as no cast mixes it with a real one."""


class Term(NamedTuple):
    key: Hashable
    by_lane: bool = False
    changes: bool = False
    """It may have another value when the other access runs."""

    @property
    def is_counter(self) -> bool:
        """Whether it counts steps of a known length."""
        return isinstance(self.key, tree.Assignment | tree.Unary)

    @property
    def is_id(self) -> bool:
        """Whether it is known to rise by one from lane to lane."""
        return self is LANE or self in _LOCAL_IDS


Sum = dict[Term, int]
ONE = Term("one")
LANE = Term("lane", by_lane=True)
MOVING = Term("moving")
"""Marks an address whose pointer takes steps. It can be compared only with itself."""
_LOCAL_IDS = [Term(("id", dimension), by_lane=True) for dimension in range(3)]
_LOCAL_SIZES = [Term(("size", dimension), changes=True) for dimension in range(3)]


def added(left: Sum, right: Sum, factor: int = 1) -> Sum:
    total = left.copy()  # keeps the hashes, which are slow to find for an opaque term
    for term, coefficient in right.items():
        total[term] = total.get(term, 0) + factor * coefficient
    return total if all(total.values()) else {term: each for term, each in total.items() if each}


class Index(NamedTuple):
    """A number of elements that is added to a pointer."""

    amount: Node
    factor: int
    element: LegacyType


@dataclass(slots=True)
class Pointer:
    objects: frozenset[Variable]
    """What it may point into. Empty if that could be anything."""
    base: Sum | None
    """In bytes, from the start of the object."""
    target: LegacyType
    indices: tuple[Index, ...] = ()
    """What `Addresses.offset` has still to add. Barriers part most accesses, so few are ever compared."""


ANYWHERE = Pointer(frozenset(), None, LegacyType((), ()))


class Addresses:
    def __init__(self, body: Body, uniformity: Uniformity) -> None:
        self._body = body
        self._symbols = body.symbols
        self._uniformity = uniformity
        self._resolving: set[Variable] = set()
        self._sums: dict[Node, Sum] = {}
        self._pointers: dict[Variable, Pointer | None] = {}

    @cached_property
    def _ids(self) -> set[Term]:
        """The local ids that the function uses, and that can differ within a sub-group."""
        body = self._body
        calls = (call for call in body.calls if body.name_called(call) in ("get_local_id", "get_global_id"))
        dimensions = {self._symbols.constant(child) for call in calls for child in call.children()[1:]}
        return {term for d, term in enumerate(_LOCAL_IDS) if d in dimensions and not body.geometry.fixes(d)}

    def size_of(self, type_: LegacyType) -> int:
        if size := self._symbols.size_of(type_):
            return size
        if not type_.rank:
            return _NOMINAL_BYTES
        length = type_.derivations[0].length
        rest = LegacyType(type_.words, type_.derivations[1:], type_.members)
        # A row of unknown length is taken as longer than any sub-group.
        return ((length and self._symbols.constant(length)) or 1 << 12) * self.size_of(rest)

    def place(self, node: Node) -> Pointer | None:
        """Where the lvalue `node` is, if that is in local memory."""
        match node := unwrapped(node):
            case tree.Name():
                variable = self._symbols.variables.get(node)
                if variable and not variable.is_private and variable.legacy_type.space == "local":
                    return Pointer(frozenset({variable}), {}, variable.legacy_type)
            case tree.Subscript():
                base = self.pointer(node.base)
                return indexed(base, node.index) if base else self.place(node.base)
            case tree.Unary(operator="*"):
                return self.pointer(node.operand)
            case tree.Member():
                return self.pointer(node.base) if node.through_pointer else self.place(node.base)
        return None

    def pointer(self, node: Node) -> Pointer | None:
        """What the value of `node` points to, if that is in local memory."""
        node = unwrapped(node)
        variable = self._symbols.variables.get(node)
        if variable and variable.legacy_type.is_pointer:
            return self._variable(variable)
        match node:
            case tree.Unary(operator="&"):
                return self.place(node.operand)
            case tree.Unary(operator="++" | "--"):
                return self.pointer(node.operand)
            case tree.Binary(operator="+" | "-"):
                if left := self.pointer(node.left):
                    return indexed(left, node.right, -1 if node.operator == "-" else 1)
                right = self.pointer(node.right) if node.operator == "+" else None
                return right and indexed(right, node.left)
            case tree.Cast() if node.type.declarators and (inner := self.pointer(node.operand)):
                return self._retyped(inner, self._symbols.types.of(node.type, node.type.declarators[0]))
            case tree.Conditional() | tree.Choice() | tree.Assignment():
                return any_of([self.pointer(child) for child in node.children()])
            case tree.Member() if node.name in self._symbols.types.local_members:
                return ANYWHERE
            case tree.Call() if any(map(returns_local_pointer, self._body.calls[node].functions)):
                return ANYWHERE
            case tree.Subscript() if (table := self._symbols.root(node)) and table.legacy_type.is_pointer:
                return self._variable(table)
        place = self.place(node)
        if place and self._symbols.types.is_member_array(node):
            return Pointer(place.objects, None, LegacyType((), ()))
        if place and place.target.rank:
            return Pointer(place.objects, place.base, place.target.pointee, place.indices)
        return None

    def moved(self, pointer: Pointer, elements: Sum) -> Pointer:
        if pointer.base is None:
            return pointer
        base = added(pointer.base, elements, self.size_of(pointer.target))
        return Pointer(pointer.objects, base, pointer.target, pointer.indices)

    def offset(self, pointer: Pointer) -> Sum | None:
        """In bytes, from the start of the object."""
        if (total := pointer.base) is not None:
            for amount, factor, element in pointer.indices:
                total = added(total, self.sum(amount), factor * self.size_of(element))
        return total

    def _retyped(self, pointer: Pointer, type_: LegacyType) -> Pointer:
        target = type_.pointee
        is_sized = self._symbols.size_of(target) and self._symbols.size_of(pointer.target)
        is_same = target.words[-1:] == pointer.target.words[-1:]
        return Pointer(
            pointer.objects, pointer.base if is_sized or is_same else None, target, pointer.indices
        )

    def _variable(self, variable: Variable) -> Pointer | None:
        if variable in self._resolving or variable.legacy_type.space in ("global", "constant"):
            return None
        if variable not in self._pointers:
            self._resolving.add(variable)
            values = [each.initializer for each in variable.declarators if each.initializer]
            values += [write.value for _, write in variable.writes if isinstance(write, tree.Assignment)]
            parts = [
                part
                for value in values
                for part in (value.items if isinstance(value, tree.Elements) else [value])
            ]
            found = [self.pointer(part) for part in parts]
            if variable.is_parameter and variable.legacy_type.space == "local":
                differs = self._uniformity.variables[variable].level is Level.LANE
                base = {Term(variable, by_lane=True): 1} if differs else {}
                found.append(Pointer(frozenset({variable}), base, variable.legacy_type.pointee))
            if variable.legacy_type.space == "local" and (variable.escapes or not any(found)):
                found.append(ANYWHERE)
            is_fixed = len(found) == 1 and not variable.writes and not variable.escapes
            pointer = found[0] if is_fixed else self._stepped(variable, found) or any_of(found)
            self._resolving.discard(variable)
            self._pointers[variable] = pointer and self._retyped(pointer, variable.legacy_type)
        return self._pointers[variable]

    def _stepped(self, variable: Variable, values: list[Pointer | None]) -> Pointer | None:
        """`p = t + lane; ... p += 16` is `t + lane` and some multiple of 16."""
        starts = list(filter(None, values))
        if len(starts) != 1 or variable.escapes or variable.legacy_type.rank:
            return None
        steps = self._steps(variable)
        return (
            self.moved(self._retyped(starts[0], variable.legacy_type), {MOVING: 1, **steps})
            if steps
            else None
        )

    def sum(self, node: Node) -> Sum:
        node = self._symbols.resolved(node)
        if node not in self._sums:
            self._sums[node] = {self._opaque(node): 1}  # what a cycle of definitions sees
            if (found := self._linear(node)) is not None:
                self._sums[node] = found
        return self._sums[node]

    def _linear(self, node: Node) -> Sum | None:
        if (value := self._symbols.constant(node)) is not None:
            return added({}, {ONE: value})
        if isinstance(node, tree.Call):
            return self._query(node)
        if variable := self._symbols.variables.get(node):
            return self._counter(variable)
        if not isinstance(node, tree.Binary) or node.operator not in ("+", "-", "*", "<<"):
            return None
        left, right = self.sum(node.left), self.sum(node.right)
        if node.operator in "+-":
            return added(left, right, -1 if node.operator == "-" else 1)
        if node.operator == "*":
            return _product(left, right)
        return added({}, left, 1 << right.get(ONE, 0) % 32) if set(right) <= {ONE} else None

    def _query(self, call: tree.Call) -> Sum | None:
        name, geometry = self._body.name_called(call), self._body.geometry
        if name in ("get_sub_group_local_id", "get_local_linear_id"):
            return {LANE: 1} if "sub" in name else {LANE: 1, Term(name): 1}
        if name in ("mul24", "mad24") and len(call.arguments) > 1:
            left, right, *rest = map(self.sum, call.arguments)
            product = _product(left, right)
            return None if product is None else added(product, rest[0] if rest else {})
        if name == "get_max_sub_group_size" and geometry.size:
            return {ONE: geometry.size}
        dimension = self._symbols.constant(call.arguments[0]) if call.arguments else None
        if dimension is None or not 0 <= dimension < 3:
            return None
        if name == "get_local_id" and not geometry.fixes(dimension):
            return {_LOCAL_IDS[dimension]: 1}
        return {_LOCAL_SIZES[dimension]: 1} if name == "get_local_size" else None

    def _counter(self, variable: Variable) -> Sum | None:
        """`for (i = lane; ...; i += 16)` is `lane` and some multiple of 16."""
        start = variable.declarators[0].initializer
        if start is None or variable.escapes or len(variable.declarators) > 1 or not variable.writes:
            return None
        steps = self._steps(variable)
        return None if steps is None else added(self.sum(start), steps)

    def _steps(self, variable: Variable) -> Sum | None:
        total: Sum = {}
        for _, write in variable.writes:
            is_step = isinstance(write, tree.Assignment) and write.operator in ("+=", "-=")
            if not is_step and not isinstance(write, tree.Unary):
                return None
            step = self.sum(write.value) if isinstance(write, tree.Assignment) else {ONE: 1}
            if len(step) != 1 or next(iter(step)).by_lane:
                return None
            [(term, coefficient)] = step.items()
            rounds = Term(write if term is ONE else (write, term), changes=True)
            total = added(total, {term if term in _LOCAL_SIZES else rounds: coefficient})
        return total

    def _opaque(self, node: Node) -> Term:
        parts = list(walk(node))
        variables = [self._symbols.variables.get(part) for part in parts]
        key: tuple[object, ...] = tuple(
            v or (type(n), n.first.text, n.last.text, getattr(n, "operator", ""))
            for n, v in zip(parts, variables, strict=True)
        )
        loads = any(
            isinstance(part, tree.Subscript) or getattr(part, "operator", "") == "*" for part in parts
        )
        changes = loads or any(
            variable and (variable.writes or variable.escapes or self._in_loop(variable))
            for variable in variables
        )
        return Term(key, self._uniformity.level(node) == Level.LANE, changes)

    def _in_loop(self, variable: Variable) -> bool:
        outer = [] if variable.is_parameter else self._body.ancestors(variable.declarators[0])
        return any(isinstance(node, tree.Loop) for node in outer)

    def lanes_can_meet(self, first: Sum, second: Sum, extent: int) -> bool:
        """Whether two lanes of one sub-group can come within `extent` bytes of each other."""
        lanes = by_lane(first)
        if lanes != by_lane(second):
            return True
        difference = added(first, second, -1)
        constant = difference.pop(ONE, 0)
        changing = [(term, c) for term, c in (*first.items(), *second.items()) if term.changes]
        unknown = [*difference.items(), *changing]
        if lanes and set(lanes) != {LANE} and not (self._ids <= set(lanes) <= set(_LOCAL_IDS)):
            return True  # two lanes may share the address
        if len(lanes) > 1:
            return bool(constant or unknown) or min(map(abs, lanes.values())) < extent
        [(lane, stride)] = lanes.items() or [(None, 0)]
        # No id reaches the work-group's size, so a multiple of that never lands on another lane.
        whole = _LOCAL_SIZES[_LOCAL_IDS.index(lane)] if lane in _LOCAL_IDS else None
        period = gcd(*(c for term, c in unknown if term != whole or constant or c % stride))
        return _come_close(constant, stride, period, extent, self._body.geometry.size or 128)


@lru_cache(maxsize=1024)
def _come_close(shift: int, stride: int, period: int, extent: int, lanes: int) -> bool:
    """Whether `shift + stride * apart` is within `extent` of a multiple of `period`, for two lanes."""
    gaps = (shift + stride * apart for apart in range(1 - lanes, lanes) if apart)
    return any((min(gap % period, -gap % period) if period else abs(gap)) < extent for gap in gaps)


def _product(left: Sum, right: Sum) -> Sum | None:
    if set(right) <= {ONE}:
        return added({}, left, right.get(ONE, 0))
    return added({}, right, left.get(ONE, 0)) if set(left) <= {ONE} else None


def by_lane(address: Sum) -> Sum:
    return {term: coefficient for term, coefficient in address.items() if term.by_lane}


def indexed(pointer: Pointer, amount: Node, factor: int = 1) -> Pointer:
    indices = (*pointer.indices, Index(amount, factor, pointer.target))
    return Pointer(pointer.objects, pointer.base, pointer.target, indices)


def any_of(pointers: Iterable[Pointer | None]) -> Pointer | None:
    found = [pointer for pointer in pointers if pointer]
    if not found:
        return None
    objects = [each.objects for each in found]
    return Pointer(frozenset().union(*objects) if all(objects) else frozenset(), None, found[0].target)


def returns_local_pointer(function: Function) -> bool:
    head = function.item.texts[: function.item.parameters]
    return "local" in head or "__local" in head
