"""Value numbers in plain SSA form, for a whole work-group.

The usual numbering sums up a loop in a closed form, or else gives up on its variables. Here every join is a
symbol that keeps its operands, so that a kernel can be run on the numbers, and a value traced to its inputs.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import cast

from clport.base.caching import cached_property
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.lockstep.aggregates import Subobject, pointer_at, pointers_in
from clport.compiler.analysis.lockstep.functions import ELEMENT
from clport.compiler.analysis.lockstep.lookups import Lookups, is_followed
from clport.compiler.analysis.memory.accesses import Access, Memory
from clport.compiler.analysis.memory.footprints import Footprints
from clport.compiler.analysis.memory.origins import Origin
from clport.compiler.analysis.numbering.algebra import Algebra, object_of
from clport.compiler.analysis.numbering.lanes import DIMENSIONS, Lanes
from clport.compiler.analysis.numbering.locations import Part, Storage
from clport.compiler.analysis.numbering.polynomials import ALL_AXES, ZERO, Source, Symbol, Value
from clport.compiler.analysis.numbering.ssa import Phi
from clport.compiler.analysis.numbering.values import Frame, Numbering, overloads
from clport.compiler.analysis.numbering.variables import Slot, Variables
from clport.compiler.sema.body import Body
from clport.compiler.sema.geometry import Geometry, Shape
from clport.compiler.sema.names import Variable
from clport.compiler.sema.overloads import is_overloadable
from clport.compiler.sema.types import Record, Space
from clport.syntax import tree
from clport.syntax.tree import Node

LOCAL_ID, LOCAL_SIZE, GROUP_ID, GROUPS = "local id", "local size", "group id", "groups"
"""The operators of a work-item's place. Each symbol's subject is its dimension."""

_GLOBAL_PLACE = ("get_global_id", "get_global_size")
_Test = Callable[["GroupNumbering", Symbol], object]


@dataclass(eq=False)
class Join:
    """A value that depends on the way by which a work-item came to a block."""

    frame: Frame
    block: BasicBlock
    find_operands: Callable[[], dict[BasicBlock, Value]]

    @cached_property
    def operands(self) -> dict[BasicBlock, Value]:
        """By the predecessor that each comes from, less those on which the variable has no value."""
        return {block: value for block, value in self.find_operands().items() if not _is_undefined(value)}

    @property
    def on_entry(self) -> list[Value]:
        """The operands that do not come from an earlier round of a loop."""
        return [value for block, value in self.operands.items() if block.index < self.block.index]


class GroupNumbering(Numbering):
    def __init__(self, kernel: Body, shape: Shape) -> None:
        algebra = Algebra()
        super().__init__(algebra, _WorkItems(algebra, shape), {})
        self.shape = shape
        self.joins: dict[Symbol, Join] = {}
        self.unfollowed: dict[Symbol, tuple[Frame, Node]] = {}
        """The expression or the write behind each value that is not worked out."""
        self.objects: dict[Storage | Value, int] = {}
        """A number for each object in memory, which all trials give the same address."""
        self.scattered: dict[Symbol, bool] = {}
        """For each symbol, whether it follows from the work-item's id and trials cannot work it out."""
        self.from_id: dict[Symbol, bool] = {}
        """Whether an id decides a symbol, as far as that has been asked."""
        self.sources: dict[Symbol, tuple[Symbol, ...]] = {}
        """What decides each symbol directly, through data or through control flow."""
        self.choosers: dict[tuple[Frame, BasicBlock], list[Value]] = {}
        """The conditions that choose the operands of a block's joins."""
        self._answers: dict[tuple[Value, _Test], bool] = {}
        self.root = _Frame(self, kernel)
        self._footprints = Footprints(kernel.bodies.of)
        self._accesses: dict[tuple[Space, frozenset[Origin]], list[Access]] = {}

    def close(self) -> None:
        super().close()
        self.joins.clear()
        self.choosers.clear()
        self._accesses.clear()

    def accesses(self, space: Space, names: Collection[str] | None = None) -> list[Access]:
        """Returns the accesses to a memory that could conflict, or only those to some variables."""
        contended = self._footprints.contended(self.root.body, space)
        if names is not None:
            contended = {each for each in contended if isinstance(each, Variable) and each.name in names}
        if contended and (key := (space, frozenset(contended))) not in self._accesses:
            self._accesses[key] = Memory(self.root, space, contended, self._footprints).accesses
        return self._accesses[key] if contended else []

    def inputs(self, values: Iterable[Value]) -> dict[Symbol, None]:
        """Returns the symbols of `values`, with those of their operands and of their joins' operands."""
        return dict.fromkeys(self._walk(values))

    def has_input(self, value: Value, test: _Test) -> bool:
        """Whether one of a value's inputs passes a test. All trials share the answer."""
        if (value, test) not in self._answers:
            self._answers[value, test] = any(test(self, each) for each in self._walk([value]))
        return self._answers[value, test]

    def _walk(self, values: Iterable[Value]) -> Iterator[Symbol]:
        seen, pending = set[Symbol](), list(values)
        while pending:
            for symbol in pending.pop().symbols:
                if symbol not in seen:
                    seen.add(symbol)
                    yield symbol
                    join = self.joins.get(symbol)
                    pending += join.operands.values() if join else symbol.operands


def helpers_called(frame: Frame, call: tree.Call) -> Iterator[Frame]:
    """Yields the frames of the helpers that a call may run, as far as they can be read."""
    return filter(None, (frame.callee(call, each) for each in overloads(frame.body, call)))


def places_of(access: Access) -> Iterator[tuple[Frame, Node]]:
    """Yields an access's own place, and then the calls that lead to it."""
    place: tuple[Frame, Node] | None = access.frame, access.node
    while place:
        yield place
        place = place[0].caller


def is_id(_: GroupNumbering, symbol: Symbol) -> bool:
    return symbol.operator == LOCAL_ID


def _is_undefined(value: Value) -> bool:
    return value.symbol is not None and value.symbol.operator == "undefined"


class _WorkItems(Lanes):
    """The ids and sizes of a launch with no offset."""

    def __init__(self, algebra: Algebra, shape: Shape) -> None:
        super().__init__(algebra, Geometry())
        self._shape = shape

    def query(self, name: str, dimension: int | None) -> Value | None:
        if name == "get_global_linear_id":
            x, y, z, width, height, _ = (
                self.query(e, at) or ZERO for e in _GLOBAL_PLACE for at in DIMENSIONS
            )
            return x + width * (y + height * z)
        if name == "get_local_linear_id":
            return self._id(0) + self._extent(0) * (self._id(1) + self._extent(1) * self._id(2))
        if dimension is None or dimension not in DIMENSIONS:
            return None
        group, groups = self._symbol(GROUP_ID, dimension, 0), self._symbol(GROUPS, dimension, 1)
        id_, extent = self._id(dimension), self._extent(dimension)
        return {
            "get_local_id": id_,
            "get_local_size": extent,
            "get_enqueued_local_size": extent,
            "get_group_id": group,
            "get_num_groups": groups,
            "get_global_id": id_ + group * extent,
            "get_global_size": groups * extent,
            "get_global_offset": ZERO,
        }.get(name)

    def _id(self, dimension: int) -> Value:
        extent = self._shape[dimension] or inf
        return ZERO if extent == 1 else self._symbol(LOCAL_ID, dimension, 0, extent - 1)

    def _extent(self, dimension: int) -> Value:
        extent = self._shape[dimension]
        return Value.of(extent) if extent else self._symbol(LOCAL_SIZE, dimension, 1)

    def _symbol(self, operator: str, dimension: int, low: float, high: float = inf) -> Value:
        axes = 1 << dimension if operator == LOCAL_ID else 0
        source = Source.SIZE if operator in (LOCAL_SIZE, GROUPS) else Source.COMPUTED
        return self._algebra.input(
            Symbol(operator, axes=axes, source=source, low=low, high=high, subject=dimension)
        )


class _Frame(Frame):
    def __init__(
        self, numbering: Numbering, body: Body, caller: tuple[Frame, tree.Call] | None = None
    ) -> None:
        super().__init__(numbering, body, caller)
        self.variables = _Variables(self)
        self.expressions = Lookups(self)

    def only_callee(self, call: tree.Call) -> Frame | None:
        """A helper with a standard function's name is taken to hide that function, unless it overloads it."""
        functions = self.body.calls[call].functions
        if len(functions) == 1 and not is_overloadable(functions[0]):
            return self.callee(call, functions[0])
        return super().only_callee(call)

    def unknown(self, node: Node, part: Part | None = None, low: float = -inf, high: float = inf) -> Value:
        value = super().unknown(node, part, low, high)
        cast(GroupNumbering, self.numbering).unfollowed[value.symbols[0]] = self, node
        return value


class _Variables(Variables):
    @property
    def _numbering(self) -> GroupNumbering:
        return cast(GroupNumbering, self._frame.numbering)

    def _unknown(self, slot: Slot, subject: Hashable, block: BasicBlock) -> Value:
        value = super()._unknown(slot, subject, block)
        if isinstance(subject, Node):
            self._numbering.unfollowed[value.symbols[0]] = self._frame, subject
        return value

    def _after_store(self, slot: Slot, write: tree.Assignment | tree.Unary) -> Value | None:
        """A store to an array at an index that is no constant changes the element that it turns out to be."""
        frame, target = self._frame, write.children()[0]
        found = super()._after_store(slot, write)
        if found or not slot.part:
            return found
        type_, whole = frame.body.types.of(target), slot.storage.variable.type
        if wanted := pointer_at(whole, slot.part):
            pointers = (each for each in pointers_in(Subobject(0, type_)) if each.type == wanted.type)
            parts = [Part(each.offset, slot.part.size) for each in pointers]
        elif is_followed(frame, slot.storage) and type_.size == slot.part.size:
            parts = [Part(0, slot.part.size)]
        else:
            return None
        address, _, is_exact = frame.locations.of(target)
        if not (is_exact and (base := object_of(address)) and base.subject == slot.storage):
            return None
        found = self._before(slot, write)
        for part in parts:
            is_hit = self._algebra.binary(
                "==", address - Value.of(base), Value.of(slot.part.offset - part.offset)
            )
            stored = frame.expressions.stored(write, part if isinstance(type_, Record) else None)
            found = self._algebra.apply(ELEMENT, is_hit, found, stored)
        return found

    def _joined(self, slot: Slot, join: Phi) -> Value:
        def operands() -> dict[BasicBlock, Value]:
            return {block: self._seen_from(block, slot, each) for block, each in join.operands.items()}

        return self._join((slot, join), join.block, operands)

    def _merged(self, values: list[Value], block: BasicBlock) -> Value:
        """Joins the values of a helper's `return` statements."""
        if len(values) == 1:
            return values[0]
        reached = filter(self._frame.flow.is_reachable, block.predecessors)
        returns = [
            each for each in reached if isinstance(each.terminator, tree.Jump) and each.terminator.value
        ]
        return self._join(tuple(values), block, lambda: dict(zip(returns, values, strict=True)))

    def _join(
        self, subject: Hashable, block: BasicBlock, operands: Callable[[], dict[BasicBlock, Value]]
    ) -> Value:
        value = self._frame.opaque(subject, block, ALL_AXES)
        self._numbering.joins.setdefault(value.symbols[0], Join(self._frame, block, operands))
        return value

    def _left_behind(self, value: Value, block: BasicBlock) -> Value:
        return value  # a join keeps the value that it last had
