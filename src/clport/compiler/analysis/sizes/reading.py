"""A kernel and its helpers as value numbers, with the lane, the sub-group and the size as plain symbols."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple, cast

from clport.base.caching import cached_property
from clport.catalog.builtins import Builtin
from clport.catalog.tiles import TILES
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.numbering.algebra import QUOTIENTS, Algebra
from clport.compiler.analysis.numbering.induction import usual_count
from clport.compiler.analysis.numbering.lanes import Lanes
from clport.compiler.analysis.numbering.polynomials import ALL_AXES, Source, Symbol, Value
from clport.compiler.analysis.numbering.values import Frame, Numbering, Scope, overloads
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Access
from clport.compiler.sema.geometry import Geometry
from clport.compiler.sema.types import NAMED, Space
from clport.syntax import tree
from clport.syntax.tree import Node

_IDS = ("get_local_id", "get_global_id", "get_local_linear_id", "get_global_linear_id")
_SIZES = ("get_sub_group_size", "get_max_sub_group_size")
_ACCESSES = (tree.Subscript, tree.Unary, tree.Member, tree.Assignment, tree.Call)
_OPERATORS = {
    **{each: each for each in ("<", "==", "&&", "||", "/", "%", "<<", ">>", "&", "|", "^")},
    "unsigned<": "<",
    "floor/": "/",
    "floor%": "%",
}
"""C's operator for each kind of symbol that can be worked out from its operands."""
_LIMITS: dict[str, Callable[[list[int]], int]] = {
    "min": min,
    "max": max,
    "clamp": lambda numbers: min(max(numbers[:2]), numbers[2]),
}


class Site(NamedTuple):
    """A node, in one call of its function."""

    frame: Frame
    node: Node

    @property
    def offset(self) -> int:
        return self.node.first.shown_at


class Address(NamedTuple):
    """An access to memory that lanes share."""

    site: Site
    value: Value
    access: Access
    block: Builtin | None
    """The built-in, if it is a block's. `value` is then the first lane's address."""

    @property
    def element_size(self) -> int:
        return (NAMED[self.block.element].size or 1) if self.block else 0


class _PlainIds(Lanes):
    """`Lanes` writes the ids in terms of the size, which is what is sought here."""

    def query(self, name: str, dimension: int | None) -> Value | None:
        if name in _IDS:
            high = 1023 if "local" in name else 1 << 24
            return self._algebra.input(
                Symbol("id", axes=ALL_AXES, low=0, high=high, subject=(name, dimension))
            )
        if name == "get_sub_group_id":
            return self._algebra.input(Symbol(name, low=0, high=127))
        if name in _SIZES:
            return self._algebra.input(Symbol("size", source=Source.SIZE, low=1, high=127))
        return super().query(name, dimension)


class Reading:
    def __init__(self, kernel: Body, required: Geometry) -> None:
        algebra = Algebra()
        lanes = _PlainIds(algebra, required)
        self.root = Frame(Numbering(algebra, lanes, {}), kernel)
        self.lane = lanes.lane
        self.sub_group = self._symbol("get_sub_group_id")
        self.size = self._symbol("get_sub_group_size")
        self.row = lanes.query("get_local_size", 0)
        self.builtins = {builtin for function in kernel.function.reach for builtin in function.builtins}
        self._sources: dict[Symbol, frozenset[Symbol]] = {}
        self._live: dict[tuple[Frame, int | None], set[BasicBlock]] = {}

    def close(self) -> None:
        self.root.numbering.close()

    def _symbol(self, query: str) -> Symbol:
        value = self.root.lanes.query(query, None)
        assert value
        return value.symbols[0]

    def uses(self, *operations: str) -> bool:
        return any(builtin.operation in operations for builtin in self.builtins)

    @property
    def asks_for_size(self) -> bool:
        return self.uses("sub_group_size", "max_sub_group_size")

    def counts_lanes(self, symbol: Symbol) -> bool:
        """Whether it is the lane, a linear id, or an id along x."""
        is_along_x = isinstance(symbol.subject, tuple) and not symbol.subject[-1]
        return symbol is self.lane or (symbol.operator == "id" and is_along_x)

    @cached_property
    def frames(self) -> list[Frame]:
        found = [self.root]
        for frame in found:
            found += (callee for _, callee in _callees(frame))
        return found

    def calls(self) -> Iterator[tuple[Site, Builtin, list[Node]]]:
        """Yields each call of a built-in, with its arguments."""
        for frame in self.frames:
            for call, callee in frame.body.calls.items():
                if callee.builtin and isinstance(call, tree.Call):
                    yield Site(frame, call), callee.builtin, call.arguments

    def counters(self) -> Iterator[tuple[Value, Site]]:
        """Yields the counter of each `for` that steps by an assignment, with that step."""
        for frame in self.frames:
            for loop in frame.body.symbols.statements:
                if isinstance(loop, tree.Loop) and isinstance(loop.step, tree.Assignment):
                    yield frame.value(loop.step.target), Site(frame, loop.step)

    @cached_property
    def addresses(self) -> list[Address]:
        found: list[Address] = []
        for frame in self.frames:
            for node in frame.body.symbols.position:
                if frame.body.name_called(node) in TILES:  # its base says nothing of where the lanes are
                    continue
                if type(node) in _ACCESSES and not _is_in_private_variable(frame.body, node):
                    shared = (
                        each for each in frame.body.effects.accesses(node) if each.space is not Space.PRIVATE
                    )
                    found += (_address(Site(frame, node), each) for each in shared)
        return found

    def sources(self, value: Value) -> frozenset[Symbol]:
        """Returns the inputs that a value is made of. A quotient or remainder of an id counts as an input."""
        return frozenset().union(*map(self._sources_of, value.symbols))

    def _sources_of(self, symbol: Symbol) -> frozenset[Symbol]:
        if symbol not in self._sources:
            is_input = not symbol.operands or is_part_of_id(symbol)
            parts = [frozenset({symbol})] if is_input else map(self.sources, symbol.operands)
            self._sources[symbol] = frozenset().union(*parts)
        return self._sources[symbol]

    def given(self, value: Value, numbers: Mapping[Symbol, int]) -> Value:
        """Returns what a value comes to where some symbols have known numbers."""
        changed = {}
        for symbol in value.symbols:
            if symbol in numbers:
                changed[symbol] = Value.of(numbers[symbol])
            elif symbol.operator in _OPERATORS and self._depends_on(symbol, numbers):
                left, right = (self.given(each, numbers) for each in symbol.operands)
                changed[symbol] = self.root.algebra.binary(_OPERATORS[symbol.operator], left, right)
            elif symbol.operator in _LIMITS and self._depends_on(symbol, numbers):
                operands = [self.given(each, numbers) for each in symbol.operands]
                changed[symbol] = self._limited(symbol, operands)
        return value.substituted(changed) if changed else value

    def _limited(self, call: Symbol, operands: list[Value]) -> Value:
        """Returns a call of `min`, `max` or `clamp` with other operands."""
        numbers = [each.constant for each in operands if each.constant is not None]
        if len(numbers) == len(operands):
            return Value.of(_LIMITS[call.operator](numbers))
        return self.root.algebra.apply(call.operator, *operands, subject=call.subject)

    def with_quotients(self, value: Value) -> Value:
        """Returns a value with `x / n * n` in place of each `x - x % n`, which is also what `x & -n` is."""
        rounded = {
            each: each.operands[0] - self.root.algebra.partner(each) * each.operands[1]
            for monomial, factor in value.terms.items()
            for each in monomial
            if factor < 0 and each.operator in QUOTIENTS.values()
        }
        result = value.substituted(rounded) if rounded else value
        return result if len(result.terms) < len(value.terms) else value

    def _depends_on(self, symbol: Symbol, inputs: Collection[Symbol]) -> bool:
        sources = self._sources_of(symbol)
        parts = (operand for each in sources for operand in each.operands)  # of ids
        return not sources.isdisjoint(inputs) or any(
            self._depends_on(each, inputs) for part in parts for each in part.symbols
        )

    def outcome(self, frame: Frame, branch: BasicBlock, size: int | None) -> bool | None:
        """Returns whether a two-way branch's condition holds for a sub-group size, if that decides it."""
        if not branch.condition or isinstance(branch.terminator, tree.Switch):
            return None
        value = frame.expressions.condition(branch.condition)
        number = self.given(value, {self.size: size} if size else {}).constant
        return None if number is None else bool(number)

    def is_live(self, site: Site, size: int | None = None) -> bool:
        """Whether a node may run, for one sub-group size or for any."""
        frame = site.frame
        if frame.caller and not self.is_live(Site(*frame.caller), size):
            return False
        if (frame, size) not in self._live:
            live = self._live[frame, size] = {frame.flow.entry}
            pending = [frame.flow.entry]
            while pending:
                block = pending.pop()
                holds = self.outcome(frame, block, size) if len(block.successors) == 2 else None
                taken = block.successors if holds is None else [block.successors[not holds]]
                pending += (each for each in taken if each not in live)
                live.update(taken)
        return frame.flow.block_of(site.node) in self._live[frame, size]

    def branches(self, site: Site) -> Iterator[tuple[Frame, BasicBlock]]:
        """Yields the branches that decide whether a node runs, in its function and in those that call it."""
        frame, node = site
        yield from ((frame, each) for each in frame.flow.controlling([frame.flow.block_of(node)]))
        if frame.caller:
            yield from self.branches(Site(*frame.caller))

    def conditions(self, site: Site) -> list[Value]:
        branches = self.branches(site)
        return [frame.expressions.condition(each.condition) for frame, each in branches if each.condition]

    def selects_lanes(self, site: Site) -> bool:
        """Whether only some lanes of every sub-group may come to a node, as against those before an end."""
        for sources in map(self.sources, self.conditions(site)):
            has_lane = self.lane in sources or any(map(is_part_of_id, sources))
            is_local = any(each.operator == "id" and "local" in str(each.subject) for each in sources)
            moves = any(each is self.sub_group or each.operator == "rounds" for each in sources)
            if (has_lane or is_local) and not moves:
                return True
        return False

    def is_conditional(self, site: Site) -> bool:
        """Whether only some builds have a node."""
        frame, node = site
        is_chosen = frame.body.enclosing(node, tree.Choice) is not None
        return is_chosen or bool(frame.caller and self.is_conditional(Site(*frame.caller)))


def _callees(frame: Frame) -> Iterator[tuple[tree.Call, Frame]]:
    for call, callee in frame.body.calls.items():
        if callee.functions and isinstance(call, tree.Call):
            frames = (frame.callee(call, each) for each in overloads(frame.body, call))
            yield from ((call, each) for each in frames if each)


def is_part_of_id(symbol: Symbol) -> bool:
    """Whether a symbol is a work-item's id divided by something, or the remainder of that."""
    if symbol.operator not in QUOTIENTS and symbol.operator not in QUOTIENTS.values():
        return False
    terms = without_wrapping(symbol.operands[0]).terms
    has_id = any(len(each) == terms[each] == 1 and each[0].operator == "id" for each in terms)
    return has_id and not any(each.loops for each in symbol.operands[0].symbols)


def host_macro(symbol: Symbol | None) -> str:
    """Returns the name of the host's macro that a symbol is, or an empty string."""
    subject = symbol.subject if symbol and symbol.operator == "host" else None
    return str(subject[0]) if isinstance(subject, tuple) else ""


def _is_in_private_variable(body: Body, node: Node) -> bool:
    """Whether it plainly is, or assigns to, a private variable or a member of one. That needs no types."""
    place = node.target if type(node) is tree.Assignment else node
    while type(place) is tree.Member and not place.through_pointer:
        place = place.base
    variable = body.symbols.variables.get(place)
    return variable is not None and variable.qualified.space is Space.PRIVATE


def _address(site: Site, access: Access) -> Address:
    frame = site.frame
    builtin = frame.body.builtin(site.node)
    if not access.is_pointer:
        value = frame.locations.of(access.operand).address
    elif access.offset and access.stride:
        step = frame.locations.step(access.operand) * Value.of(access.stride)
        value = frame.value(access.operand) + frame.value(access.offset) * step
    else:
        value = frame.value(access.operand)
    block = builtin if builtin and builtin.kind.is_block else None
    return Address(site, without_wrapping(_after_loops(without_wrapping(value))), access, block)


def _after_loops(address: Value) -> Value:
    """Returns an address with `n` for the rounds of each `for (i = 0; i < n; i++)` that has stepped it."""
    counts = {}
    for final in (each for each in address.symbols if each.operator == "final"):
        rounds, _ = cast("tuple[Symbol, object]", final.subject)
        if rounds.operator == "rounds" and (count := usual_count(*cast("Scope", rounds.subject))):
            counts[final] = count
    return address.substituted(counts)


def without_wrapping(address: Value) -> Value:
    """Returns an address as it is where no index wraps around, and `|` joins fields that do not overlap."""
    plain: dict[Symbol, Value] = {}
    for each in address.symbols:
        if each.operator == "floor%" and each.high >= (1 << 16) - 1:
            plain[each] = without_wrapping(each.operands[0])
        elif each.operator == "|" and all(operand.constant is None for operand in each.operands):
            plain[each] = without_wrapping(each.operands[0] + each.operands[1])
    return address.substituted(plain)
