"""The values that private variables hold, from the definitions that reach them.

After a branch, a value is one arm's plus a selector, zero or one, times the difference to the other's. In a
loop, a variable that only takes steps is its start plus the steps, as in LLVM's scalar evolution.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import gcd, inf
from typing import TYPE_CHECKING, NamedTuple, cast

from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.graph.loops import Loop
from clport.compiler.analysis.numbering.algebra import QUOTIENTS, object_of
from clport.compiler.analysis.numbering.induction import back_edge_count
from clport.compiler.analysis.numbering.integers import range_of
from clport.compiler.analysis.numbering.locations import Location, Part, Storage
from clport.compiler.analysis.numbering.polynomials import ALL_AXES, ZERO, Monomial, Source, Symbol, Value
from clport.compiler.analysis.numbering.ssa import Definition, Definitions, Phi, ssa_of
from clport.compiler.sema.types import UNKNOWN, Pointer, Scalar, Space
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

if TYPE_CHECKING:
    from clport.compiler.analysis.numbering.values import Frame, Scope

_UNDEFINED = Value.of(Symbol("undefined"))
"""What a variable holds before its first write. Where it joins another value, it is taken to be that."""


class Slot(NamedTuple):
    """A private variable, or some bytes of one."""

    storage: Storage
    part: Part | None


class Variables:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._algebra = frame.algebra
        self._ssa = ssa_of(frame.body)

    def read(self, storage: Storage, part: Part | None, user: Node) -> Value:
        """Returns what a variable of this frame or of a caller's holds when `user` takes effect."""
        variable, block = storage.variable, self._frame.flow.block_of(user)
        is_whole = part == (0, variable.type.size) and isinstance(variable.type, Scalar | Pointer)
        slot = Slot(storage, None if is_whole else part)
        if storage.frame is self._frame and self._ssa.is_fixed(variable):
            definition: Definition = None if variable.is_parameter else variable.declarators[0]
        else:
            definition = self._definitions(slot).before(user)
        value = self._seen_from(block, slot, definition)
        return self._unknown(slot, user, block) if value is _UNDEFINED else value

    def at_start(self, storage: Storage, part: Part | None, block: BasicBlock) -> Value:
        """Returns what a variable holds at the start of a block."""
        slot = Slot(storage, part)
        value = self._seen_from(block, slot, self._definitions(slot).at_start(block))
        return self._unknown(slot, block, block) if value is _UNDEFINED else value

    def result(self, part: Part | None) -> Value:
        """Returns the value that this call gives its caller."""
        frame, end = self._frame, self._frame.flow.exit
        signatures = frame.body.types.file.signatures(frame.body.function)
        type_ = signatures[0].result if len(signatures) == 1 else UNKNOWN
        values = [
            self._left_behind(frame.expressions.converted(each.terminator.value, type_, part), end)
            for each in filter(frame.flow.is_reachable, end.predecessors)
            if isinstance(each.terminator, tree.Jump) and each.terminator.value
        ]
        return self._merged(values, end) if values else frame.opaque(part, end, ALL_AXES)

    def _definitions(self, slot: Slot) -> Definitions:
        return self._ssa.of(slot.storage.variable if slot.storage.frame is self._frame else None)

    def _unknown(self, slot: Slot, subject: Hashable, block: BasicBlock) -> Value:
        return self._frame.opaque(
            (slot, subject), block, self._frame.lanes.axes_of_variable(slot.storage.variable)
        )

    def _seen_from(self, block: BasicBlock, slot: Slot, definition: Definition) -> Value:
        key = self._frame, slot, definition
        value = self._frame.numbering.remembered(key, lambda: self._defined(slot, definition))
        return self._left_behind(value, block) if value else self._unknown(slot, (definition, block), block)

    def _defined(self, slot: Slot, definition: Definition) -> Value:
        frame = self._frame
        if definition is None:
            return self._on_entry(slot)
        if isinstance(definition, Phi):
            return self._joined(slot, definition)
        if isinstance(definition, tree.Declarator):
            if not definition.initializer:
                return _UNDEFINED
            variable = slot.storage.variable
            type_ = variable.type
            if type_ is UNKNOWN:  # it may differ among builds, and be known in this one
                type_ = variable.variants[variable.declarators.index(definition)].type
            return frame.expressions.converted(definition.initializer, type_, slot.part)
        found = None
        if isinstance(definition, tree.Assignment | tree.Unary):
            found = self._after_store(slot, definition)
        elif isinstance(definition, tree.Call):
            found = self._after_call(slot, definition)
        return found or self._unknown(slot, definition, frame.flow.block_of(definition))

    def _on_entry(self, slot: Slot) -> Value:
        frame, variable = self._frame, slot.storage.variable
        if slot.storage.frame is not frame and frame.caller:
            return frame.caller[0].variables.read(slot.storage, slot.part, frame.caller[1])
        if not variable.is_parameter:
            return _UNDEFINED
        if not frame.caller:
            return self._input(slot)
        (caller, call), parameters = frame.caller, frame.body.symbols.parameters
        if len(parameters) != len(call.arguments):
            return self._unknown(slot, None, frame.flow.entry)
        return caller.expressions.converted(
            call.arguments[parameters.index(variable)], variable.type, slot.part
        )

    def _input(self, slot: Slot) -> Value:
        """Returns the value of a parameter of the outermost function."""
        frame, variable = self._frame, slot.storage.variable
        if not frame.body.function.is_kernel:
            return frame.opaque(slot, frame.flow.entry, ALL_AXES)
        if isinstance(variable.type, Pointer) and not slot.part:
            return frame.locations.object(Storage(None, variable))
        if variable.given is not None and not slot.part:
            return Value.of(variable.given)
        low = -inf if slot.part else range_of(variable.type)[0]
        return self._algebra.input(Symbol("argument", source=Source.ARGUMENT, low=low, subject=slot))

    def _before(self, slot: Slot, write: Node) -> Value:
        return self._seen_from(self._frame.flow.block_of(write), slot, self._definitions(slot).before(write))

    def _after_store(self, slot: Slot, write: tree.Assignment | tree.Unary) -> Value | None:
        frame, target = self._frame, unwrapped(write.children()[0])
        if slot.storage.frame is frame and frame.body.types.variables.get(target) is slot.storage.variable:
            return frame.expressions.stored(write, slot.part)
        location = frame.locations.of(target)
        if self._misses(slot, location):
            return self._before(slot, write)
        offset, size = (
            (location.address - frame.locations.object(slot.storage)).constant,
            location.size.constant,
        )
        wanted = slot.part or Part(0, slot.storage.variable.type.size or 0)
        if offset is None or not size or not location.is_exact or not wanted.size:
            return None
        if wanted == (offset, size):
            is_scalar = isinstance(frame.body.types.of(target), Scalar | Pointer)
            return frame.expressions.stored(write, None if is_scalar else Part(0, size))
        is_covered = offset <= wanted.offset and wanted.offset + wanted.size <= offset + size
        return (
            frame.expressions.stored(write, Part(wanted.offset - offset, wanted.size)) if is_covered else None
        )

    def _misses(self, slot: Slot, location: Location) -> bool:
        """Whether `location` is sure to hold no byte of `slot`."""
        base = object_of(location.address)
        if not base or base.subject != slot.storage:
            return base is not None
        low, high = (location.address - Value.of(base)).bounds
        part = slot.part
        return bool(
            part and (low >= part.offset + part.size or high + location.size.bounds[1] <= part.offset)
        )

    def _after_call(self, slot: Slot, call: tree.Call) -> Value | None:
        frame, callee = self._frame, self._frame.body.calls[call]
        if callee.functions:
            helper = frame.only_callee(call)
            return helper.variables.at_start(*slot, helper.flow.exit) if helper else None
        if callee.is_unknown or not callee.name:
            return None
        for access in frame.body.effects.accesses(call):
            if access.writes and access.space.may_be(Space.PRIVATE):
                base = object_of(frame.value(access.operand))
                if not base or base.subject == slot.storage:
                    return None
        return self._before(slot, call)

    def _joined(self, slot: Slot, join: Phi) -> Value:
        loop = self._frame.flow.innermost.get(join.block)
        if loop and not all(each.is_natural for each in loop.outwards()):
            return self._unknown(slot, join, join.block)
        if loop and loop.header is join.block:
            return _UNDEFINED if self._is_declared_later(slot, loop) else self._carried(slot, join, loop)
        values = [self._seen_from(join.block, slot, each) for each in join.operands.values()]
        return self._merged(values, join.block)

    def _is_declared_later(self, slot: Slot, loop: Loop) -> bool:
        """Whether a variable is out of scope at a loop's head, though a `Choice` may skip its declaration."""
        if slot.storage.frame is not self._frame or not loop.statement:
            return False
        return slot.storage.variable.position > self._frame.body.symbols.position[loop.statement.body]

    def _merged(self, values: list[Value], block: BasicBlock) -> Value:
        """Returns the value that is one of `values`, according to the way by which a lane came to `block`."""
        merged, branches = _UNDEFINED, None
        for index, value in enumerate(values):
            if merged is _UNDEFINED:
                merged = value
            elif value is not _UNDEFINED and value != merged:
                branches = branches or self._frame.flow.branches_before(block)
                merged = self._algebra.selection(self._selector(block, index, branches), value, merged)
        return merged

    def _selector(self, block: BasicBlock, index: int, branches: list[BasicBlock]) -> Value:
        if all(isinstance(each.terminator, tree.Choice) for each in branches):
            return self._algebra.input(Symbol("build", low=0, high=1, subject=(block, index)))
        return self._frame.opaque((block, index), block, self._frame.axes_of_branches(branches), 0, 1)

    def _carried(self, slot: Slot, join: Phi, loop: Loop) -> Value:
        """Returns the value at a loop's header. A placeholder stands for it while one round is followed."""
        frame, numbering = self._frame, self._frame.numbering
        inside = {each for source, each in join.operands.items() if frame.flow.holds(loop, source)}
        outside = {each for source, each in join.operands.items() if not frame.flow.holds(loop, source)}
        placeholder = self._unknown(slot, join, join.block)
        if len(inside) > 1 or len(outside) > 1:
            return placeholder
        # The start comes first, since an outer loop may ask for this value while it works out its own.
        start = self._seen_from(join.block, slot, outside.pop())
        key, since = (frame, slot, join), len(numbering.known)
        if start is _UNDEFINED or key in numbering.known:
            return numbering.known.get(key, placeholder)
        numbering.known[key], [symbol] = placeholder, placeholder.symbols
        symbol.placeholders = frozenset({key})
        following = self._seen_from(join.block, slot, inside.pop())
        if _keeps_sign(following, placeholder) and start.bounds[0] >= 0:
            symbol.low = 0
        step = following - placeholder
        if symbol in step.symbols:
            return placeholder
        numbering.forget(key, since)
        return self._algebra.bounded(start + self._sum_of_steps(step, loop))

    def _sum_of_steps(self, step: Value, loop: Loop) -> Value:
        """Returns the total of `step` over the earlier rounds. The factors that never change stay factors."""
        frame, scope = self._frame, (self._frame, loop)
        changing: dict[Monomial, dict[Monomial, int]] = {}
        total = ZERO
        for monomial, coefficient in step.terms.items():
            if moving := tuple(each for each in monomial if scope in each.loops):
                changing.setdefault(tuple(each for each in monomial if each not in moving), {})[moving] = (
                    coefficient
                )
            else:
                total += Value({monomial: coefficient}) * frame.rounds(loop)
        for steady, terms in changing.items():
            rest, unit = Value(terms), gcd(*terms.values())
            low = 0 if rest.bounds[0] >= 0 else -inf
            total += Value({steady: unit}) * frame.opaque((loop, rest), loop.header, rest.axes, low)
        return total

    def _left_behind(self, value: Value, block: BasicBlock) -> Value:
        """Returns `value` as it is in `block`, which may lie outside the loops that made it."""
        around = self._frame.loops_at(block)
        finals = {each: self._final(each, around) for each in value.symbols if not each.loops <= around}
        return value.substituted(finals) if finals else value

    def _final(self, symbol: Symbol, around: frozenset[Hashable]) -> Value:
        """Returns what a symbol was in the round in which a lane left its loops."""
        if (
            symbol.operator == "rounds"
            and (count := back_edge_count(*cast("Scope", symbol.subject))) is not None
        ):
            return Value.of(count)
        left = cast("frozenset[Scope]", symbol.loops - around)
        axes = ALL_AXES if any(frame.leaves_unevenly(loop) for frame, loop in left) else symbol.axes
        final = Symbol("final", (), axes, symbol.loops & around, low=symbol.low, high=symbol.high)
        final.placeholders, final.subject = symbol.placeholders, (symbol, left)
        return self._algebra.input(final)


def _keeps_sign(following: Value, present: Value) -> bool:
    """Whether a round divides a variable, so that it is negative only if it started so."""
    quotient = following.symbol
    if not quotient or quotient.operator not in QUOTIENTS:
        return False
    dividend, divisor = quotient.operands
    return quotient.low >= 0 or (dividend == present and divisor.bounds[0] > 0)
