"""Numbers the values of expressions on demand, through variables, members, components and calls.

A `Frame` is one call of a function. A helper's parameters have the values of that call's arguments, so code
has the same numbers in a helper as in its caller. What cannot be followed is a symbol of its own.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from itertools import islice
from math import inf

from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.graph.loops import Loop
from clport.compiler.analysis.numbering.algebra import Algebra
from clport.compiler.analysis.numbering.expressions import Expressions
from clport.compiler.analysis.numbering.lanes import Lanes
from clport.compiler.analysis.numbering.locations import Locations, Part
from clport.compiler.analysis.numbering.polynomials import ALL_AXES, Symbol, Value
from clport.compiler.analysis.numbering.variables import Variables
from clport.compiler.sema.body import Body
from clport.compiler.sema.conversions import best_overloads
from clport.compiler.sema.types import UNKNOWN
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node

_DEEPEST = 500
"""How many values may wait for one another. The next is unknown, which bounds the recursion."""
_MOST_FRAMES = 16
"""For one call in the source. Helpers that each call the next twice would else take exponential time."""

Scope = tuple["Frame", Loop]
"""A loop in one call of its function."""


def values_of(body: Body) -> Frame:
    """Returns a frame for a function alone. A helper's parameters are then unknown."""
    algebra = Algebra()
    return Frame(Numbering(algebra, Lanes(algebra, body.geometry), {}), body)


def overloads(body: Body, call: tree.Call) -> list[Function]:
    """Returns the helpers that a call may run, given the types of its arguments."""
    functions = body.calls[call].functions
    if len(functions) < 2:
        return functions
    file, arguments = body.types.file, tuple(body.types.of_value(each) for each in call.arguments)
    if (key := (*functions, *arguments)) not in file.overloads:
        pairs = [(each, signature.parameters) for each in functions for signature in file.signatures(each)]
        lists = [[UNKNOWN] * len(arguments) if each is None else each for _, each in pairs]
        best = dict.fromkeys(pairs[index][0] for index in best_overloads(lists, arguments))
        file.overloads[key] = list(best) or functions
    return file.overloads[key]


class Numbering:
    """What the frames below one function share."""

    def __init__(self, algebra: Algebra, lanes: Lanes, bodies: Mapping[Function, Body]) -> None:
        self.algebra = algebra
        self.lanes = lanes
        self.bodies = bodies
        self.frame_counts: Counter[Node] = Counter()
        self.known: dict[Hashable, Value] = {}
        self.frames: list[Frame] = []
        self._depth = 0

    def close(self) -> None:
        """Empties the frames, whose cycles would leave the whole tree to the slow garbage collector."""
        for frame in self.frames:
            vars(frame).clear()

    @property
    def is_settled(self) -> bool:
        """Whether no value is being worked out, so that none which is found now will be forgotten."""
        return not self._depth

    def remembered(self, key: Hashable, compute: Callable[[], Value]) -> Value | None:
        """Returns the value for `key`, or None if too many others are waiting for it."""
        if key not in self.known:
            if self._depth >= _DEEPEST:
                return None
            self._depth += 1
            self.known[key] = compute()
            self._depth -= 1
        return self.known[key]

    def forget(self, placeholder: Hashable, since: int) -> None:
        """Drops the values that were made from a placeholder, among all but the first `since`."""
        for key in list(islice(reversed(self.known), len(self.known) - since)):
            if any(placeholder in each.placeholders for each in self.known[key].symbols):
                del self.known[key]


class Frame:
    def __init__(
        self, numbering: Numbering, body: Body, caller: tuple[Frame, tree.Call] | None = None
    ) -> None:
        numbering.frames.append(self)
        self.numbering = numbering
        self.algebra = numbering.algebra
        self.lanes = numbering.lanes
        self.body = body
        self.caller = caller
        self.flow = flow_of(body)
        self.locations = Locations(self)
        self.variables = Variables(self)
        self.expressions = Expressions(self)
        self._callees: dict[tuple[Node, Function], Frame | None] = {}
        outside = caller[0].loops_at(caller[0].flow.block_of(caller[1])) if caller else frozenset()
        self._loops: dict[Loop | None, frozenset[Hashable]] = {None: outside}
        self._divergent: dict[Loop, bool] = {}

    def value(self, node: Node, part: Part | None = None) -> Value:
        """Returns the value of an expression, or of some bytes of an aggregate."""
        node = tree.unwrapped(node)
        if type(node) is tree.Literal and not part and (number := self.body.types.value(node)) is not None:
            return Value.of(number)
        found = self.numbering.remembered((self, node, part), lambda: self.expressions.evaluate(node, part))
        return found or self.unknown(node, part)

    def unknown(self, node: Node, part: Part | None = None, low: float = -inf, high: float = inf) -> Value:
        """Returns a symbol for whatever `node` gives."""
        return self.opaque((node, part), self.flow.block_of(node), self.lanes.axes_of(node), low, high)

    def opaque(
        self, subject: Hashable, block: BasicBlock, axes: int, low: float = -inf, high: float = inf
    ) -> Value:
        """Returns a symbol that gets a new value each time that `block` runs."""
        loops = self.loops_at(block)
        return self.algebra.input(
            Symbol("unknown", (), axes, loops, low=low, high=high, subject=(self, subject))
        )

    def callee(self, call: tree.Call, function: Function) -> Frame | None:
        """Returns the frame of a helper that `call` may run, unless it is unparsed or has had too many."""
        if (call, function) not in self._callees:
            numbering = self.numbering
            body = numbering.bodies.get(function) or self.body.bodies.of(function)
            numbering.frame_counts[call] += 1
            is_allowed = numbering.frame_counts[call] <= _MOST_FRAMES * len(self.body.calls[call].functions)
            self._callees[call, function] = (
                type(self)(numbering, body, (self, call)) if body and is_allowed else None
            )
        return self._callees[call, function]

    def only_callee(self, call: tree.Call) -> Frame | None:
        """Returns the frame of the helper that `call` surely runs."""
        functions = overloads(self.body, call)
        is_sure = len(functions) == 1 and not self.body.calls[call].standard
        return self.callee(call, functions[0]) if is_sure else None

    def loops_at(self, block: BasicBlock) -> frozenset[Hashable]:
        """Returns the scopes of the loops around `block`, with those around the calls that lead here."""
        innermost = self.flow.innermost.get(block)
        if innermost and innermost not in self._loops:
            self._loops[innermost] = self._loops[None].union((self, each) for each in innermost.outwards())
        return self._loops[innermost]

    def rounds(self, loop: Loop) -> Value:
        """Returns the symbol that counts the rounds of `loop` from zero."""
        return self.algebra.input(
            Symbol("rounds", loops=self.loops_at(loop.header), low=0, subject=(self, loop))
        )

    def leaves_unevenly(self, loop: Loop) -> bool:
        """Whether lanes may leave `loop` in different rounds."""
        if loop not in self._divergent:
            exits, inside = loop.exits(), set(loop.blocks())
            deciding = exits + self.flow.controlling(exits, inside.__contains__)
            self._divergent[loop] = bool(self.axes_of_branches(deciding))
        return self._divergent[loop]

    def axes_of_branches(self, blocks: list[BasicBlock]) -> int:
        """Returns the axes along which lanes may take different ways out of any of `blocks`."""
        return (
            ALL_AXES if any(each.condition and self.lanes.axes_of(each.condition) for each in blocks) else 0
        )
