"""A kernel's accesses to one address space, with those of its helpers, in the order of their layout."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from clport.base.caching import cached_property
from clport.catalog import warps
from clport.catalog.builtins import Kind
from clport.catalog.operations import Effect
from clport.catalog.tiles import TILES
from clport.compiler.analysis.graph.blocks import Point
from clport.compiler.analysis.memory import tiles
from clport.compiler.analysis.memory.footprints import Footprints, in_caller
from clport.compiler.analysis.memory.guards import Guards
from clport.compiler.analysis.memory.origins import Origin, Origins, Site, lies_in, points_to
from clport.compiler.analysis.memory.regions import Region, any_number
from clport.compiler.analysis.numbering.polynomials import ALL_AXES, ZERO, Symbol, Value
from clport.compiler.analysis.numbering.values import Frame, overloads
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Access as Operand
from clport.compiler.sema.types import NAMED, Space
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.language import BARRIERS
from clport.syntax.tree import Node, unwrapped

_BARRIERS = frozenset({*BARRIERS, "sub_group_barrier", warps.BARRIER})
_FENCES = {Space.LOCAL: ("CLK_LOCAL_MEM_FENCE", 1), Space.GLOBAL: ("CLK_GLOBAL_MEM_FENCE", 2)}


class Access:
    """A site in one call of its function."""

    def __init__(self, index: int, frame: Frame, site: Site, origins: Origins, guards: Guards) -> None:
        self.index = index
        self.frame = frame
        self.node, self.operand, _ = site
        self.origins = origins
        self.reads, self.writes = self.operand.reads, self.operand.writes
        self._guards = guards

    @property
    def is_awaited(self) -> bool:
        """Whether it is an asynchronous copy, whose end the kernel has to wait for by itself."""
        callee = self.frame.body.calls.get(self.node)
        return bool(callee and callee.standard and callee.standard.effects == Effect.BARRIER)

    @cached_property
    def region(self) -> Region:
        frame, guards, block = self.frame, self._guards, self.frame.flow.block_of(self.node)
        if self.operand.is_pointer:
            address, extent = self._through_pointer()
        else:
            locate = frame.locations.written_by if self.writes else frame.locations.of
            address, extent, _ = locate(self.operand.operand)
        if self.operand.is_atomic:  # lanes may share its place without a race, whichever id tells them apart
            return Region(address, extent, lambda: guards.at(frame, block).without_fact(ALL_AXES))
        return Region(address, extent, lambda: guards.at(frame, block), not self.writes)

    def _through_pointer(self) -> tuple[Value, Value]:
        frame, operand = self.frame, self.operand
        address, step = frame.value(operand.operand), frame.locations.step(operand.operand)
        call, tile = self.node, TILES.get(frame.body.name_called(self.node))
        if (
            tile
            and isinstance(call, tree.Call)
            and call.arguments[4:]
            and operand.operand is call.arguments[0]
        ):
            corner, pitch = (
                _in_first_lane(frame, each) for each in tiles.corner(frame, tile, call.arguments)
            )
            return corner + tiles.from_corner(frame, tile, pitch), Value.of(tile.unit_size)
        if operand.elements is None or operand.stride is None:
            return address + any_number(frame.algebra) * step, step
        if (builtin := frame.body.builtin(self.node)) and builtin.kind.is_block:
            step = Value.of(NAMED[builtin.element].size or 1)
            row = any_number(frame.algebra, 0, operand.elements - 1)
            index = Value.of(frame.lanes.lane) + row * frame.lanes.size
            return _in_first_lane(frame, address) + index * step, step
        if operand.offset:
            address += frame.value(operand.offset) * step * Value.of(operand.stride)
        return address, step * Value.of(operand.elements)


@dataclass(eq=False, slots=True)
class Event:
    """What one node does to the memory."""

    node: Node
    point: Point
    first: int
    """The index of its first access, or of the next one after it."""
    accesses: list[Access] = field(default_factory=list)
    callees: list[Activation] = field(default_factory=list)
    """It runs one of these."""
    is_barrier: bool = False
    is_unparsed: bool = False
    """Whether it gives the memory to a helper that cannot be read, and so cannot be given barriers."""


@dataclass(eq=False)
class Activation:
    """The events of one frame, whose accesses have consecutive indices."""

    frame: Frame
    events: list[Event] = field(default_factory=list)
    end: int = 0


class Memory:
    def __init__(
        self, root: Frame, space: Space, contended: Collection[Origin], footprints: Footprints
    ) -> None:
        self.accesses: list[Access] = []
        self._space = space
        self._contended = contended
        self._footprints = footprints
        self._guards = Guards()
        self._unfollowed: list[Function] = []
        self._known: dict[tuple[Frame, Origins], Origins] = {}
        self._calls: dict[Function, list[Node]] = {}
        self.roots = [self._activation(root, is_entry=True)]
        """The kernel, and for any arguments, each helper that has too many calls to follow them all."""
        for function in self._unfollowed:
            if body := footprints.body_of(function):
                self.roots.append(self._activation(Frame(root.numbering, body), is_entry=False))

    def _activation(self, frame: Frame, is_entry: bool) -> Activation:
        body, flow, activation = frame.body, frame.flow, Activation(frame)
        sites: dict[Node, list[Site]] = {call: [] for call in self._calls_that_matter(body)}
        for site in points_to(body).sites:
            if origins := self._relevant(frame, site.origins, is_entry):
                sites.setdefault(site.node, []).append(site._replace(origins=origins))
        for node in sorted(sites, key=lambda each: (flow.block_of(each).index, flow.order(each))):
            event = Event(node, flow.point_of(node), len(self.accesses))
            if not flow.is_reachable(event.point.block):
                continue
            if isinstance(node, tree.Call):
                self._add_call(frame, node, event, is_entry)
            event.accesses += (self._access(frame, site) for site in sites[node])
            if event.accesses or event.callees or event.is_barrier:
                activation.events.append(event)
        activation.end = len(self.accesses)
        return activation

    def _calls_that_matter(self, body: Body) -> list[Node]:
        """Returns the barriers, and the calls of helpers that have one or that may touch the memory."""
        if body.function not in self._calls:
            calls = (each for each in body.symbols.calls if self._matters(body, each))
            self._calls[body.function] = list(calls)
        return self._calls[body.function]

    def _matters(self, body: Body, call: tree.Call) -> bool:
        functions = overloads(body, call)
        if body.calls[call].name in _BARRIERS or any(map(_has_barrier, functions)):
            return True
        passed = (each for function in functions for each in self._footprints.passed(body, call, function))
        return any(each.origins for each in passed)

    def _access(self, frame: Frame, site: Site) -> Access:
        self.accesses.append(Access(len(self.accesses), frame, site, site.origins, self._guards))
        return self.accesses[-1]

    def _relevant(self, frame: Frame, origins: Origins, is_entry: bool) -> Origins:
        """Returns those of the kernel's contended objects that some of a frame's origins stand for."""
        if not origins:
            return origins
        if frame.caller:
            if (key := (frame, origins)) not in self._known:
                caller, call = frame.caller
                given = frozenset().union(*(in_caller(e, frame.body, caller.body, call) for e in origins))
                self._known[key] = self._relevant(caller, given, is_entry)
            return self._known[key]
        if not frame.body.function.is_kernel and (not is_entry or self._space is Space.LOCAL):
            # A helper's pointers may all be to one object.
            return frozenset({self._space} if any(lies_in(each, self._space) for each in origins) else ())
        return frozenset(each for each in origins if each in self._contended)

    def _add_call(self, frame: Frame, call: tree.Call, event: Event, is_entry: bool) -> None:
        functions = overloads(frame.body, call)
        event.is_barrier = not functions and _fences(frame.body, call, self._space)
        sites = {each: list(self._passed(frame, call, each, is_entry)) for each in functions}
        if not any(sites.values()) and not any(map(_has_barrier, functions)):
            return
        helpers = [frame.callee(call, each) for each in functions]
        if all(helpers):
            event.callees = [self._activation(each, is_entry) for each in helpers if each]
            return
        for function, passed in sites.items():
            event.accesses += (self._access(frame, site) for site in passed)
            event.is_unparsed |= bool(passed) and not self._footprints.body_of(function)
            if passed and function not in self._unfollowed:
                self._unfollowed.append(function)

    def _passed(self, frame: Frame, call: tree.Call, function: Function, is_entry: bool) -> Iterator[Site]:
        """Yields accesses at unknown addresses that stand for all those of a helper."""
        for origins, usage in self._footprints.passed(frame.body, call, function):
            if relevant := self._relevant(frame, origins, is_entry):
                operand = Operand(
                    call, self._space, usage.is_read, usage.stores > 0, is_pointer=True, elements=None
                )
                yield Site(call, operand, relevant)


def _has_barrier(function: Function) -> bool:
    return any(not each.words.isdisjoint(_BARRIERS) for each in function.reach)


def _fences(body: Body, call: tree.Call, space: Space) -> bool:
    """Whether a call is a barrier for `space`. A port's own sub-group barrier always is for local memory."""
    builtin = body.builtin(call)
    if builtin and builtin.kind is Kind.BARRIER and space is Space.LOCAL:
        return True
    return body.name_called(call) in _BARRIERS and any(
        _has_flag(body, each, space) for each in call.arguments[:1]
    )


def _has_flag(body: Body, flags: Node, space: Space) -> bool:
    name, bit = _FENCES[space]
    match flags := unwrapped(body.symbols.resolved(flags)):
        case tree.Binary(operator="|" | "+"):
            return _has_flag(body, flags.left, space) or _has_flag(body, flags.right, space)
        case tree.Name() if flags.text == name:
            return True
    return bool((body.types.value(flags) or 0) & bit)


def _in_first_lane(frame: Frame, value: Value) -> Value:
    """Returns the first lane's value. A block read or write takes that lane's pointer."""
    firsts: dict[Symbol, Value] = {}
    for each in value.symbols:
        first = Symbol("first", loops=each.loops, low=each.low, high=each.high, subject=each)
        if each.axes:
            firsts[each] = ZERO if each is frame.lanes.lane else frame.algebra.input(first)
    return value.substituted(firsts)
