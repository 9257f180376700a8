"""What is known wherever a block runs, from the branches that dominate it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.numbering.integers import may_be_negative
from clport.compiler.analysis.numbering.polynomials import ALL_AXES, ONE, ZERO, Symbol, Value
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.sema.types import UNKNOWN
from clport.syntax import tree

_MOST_FACTS = 12
"""The outermost beyond these are dropped, which keeps each proof small."""


class Fact(NamedTuple):
    """That a value is zero, or that it is not negative."""

    value: Value
    is_equality: bool = False
    limit: Value = ZERO
    """It holds only if this is not negative, which the port has to check."""


class Guard(NamedTuple):
    facts: tuple[Fact, ...] = ()
    axes: int = 0
    """Those along which some lanes may pass it and others not."""
    is_complete: bool = True
    """Whether the facts alone decide which lanes pass it."""
    tested: frozenset[Symbol] = frozenset()
    """The symbols in its uniform tests that give no fact, and that may hold them to any values."""

    def common(self, other: Guard) -> Guard:
        """Returns what holds under either guard."""
        facts = tuple(each for each in self.facts if each in other.facts)
        return Guard(
            facts, self.axes | other.axes, self.is_complete and self == other, self.tested | other.tested
        )

    def substituted(self, replacements: Mapping[Symbol, Value]) -> Guard:
        facts = (each._replace(value=each.value.substituted(replacements)) for each in self.facts)
        return self._replace(facts=tuple(facts))

    def without_fact(self, axes: int) -> Guard:
        """Returns the guard past a test that gives no fact, and whose outcome may differ along `axes`."""
        return self._replace(axes=self.axes | axes, is_complete=self.is_complete and not axes)

    def testing(self, conditions: Iterable[Value]) -> Guard:
        return self._replace(tested=self.tested.union(*map(_uniform_tests, conditions)))


class Guards:
    def __init__(self) -> None:
        self._known: dict[tuple[Frame, BasicBlock], Guard] = {}

    def at(self, frame: Frame, block: BasicBlock) -> Guard:
        """Returns the guard of a block, which includes those of the calls that lead to its frame."""
        path: list[BasicBlock] = []
        above: BasicBlock | None = block
        while above and (frame, above) not in self._known:
            path.append(above)
            above = frame.flow.immediate_dominator(above)
        if above:
            guard = self._known[frame, above]
        else:
            caller = frame.caller
            guard = self.at(caller[0], caller[0].flow.block_of(caller[1])) if caller else Guard()
        for each in reversed(path):
            guard = self._known[frame, each] = self._entering(frame, each, guard)
        return guard

    def _entering(self, frame: Frame, block: BasicBlock, guard: Guard) -> Guard:
        """Returns the guard of a block, given that of its immediate dominator."""
        flow, above = frame.flow, frame.flow.immediate_dominator(block)
        if not above or len(above.successors) == 1:
            return guard
        loops = flow.innermost[above].outwards() if above in flow.innermost else ()
        if left := [each for each in loops if not flow.holds(each, block)]:
            # What held in one round says nothing of the values after the loop.
            guard = self._known[frame, flow.immediate_dominator(left[-1].header) or flow.entry]
        if left or block.predecessors != [above]:
            return guard if flow.block_post_dominates(block, above) else _partly_known(frame, block, guard)
        if not above.condition:
            return guard
        if _compares_floats(frame, above.condition):
            return guard.without_fact(frame.lanes.axes_of(above.condition))
        condition = frame.expressions.condition(above.condition)
        if isinstance(above.terminator, tree.Switch):
            return guard.without_fact(condition.axes).testing([condition])
        found = list(_facts(condition, above.successors[0] is block))
        if _has_host_type(frame, above.condition) and not all(map(_is_about_index, filter(None, found))):
            return guard.without_fact(condition.axes)
        facts = tuple(dict.fromkeys((*guard.facts, *filter(None, found))))
        is_complete = guard.is_complete and (all(found) or not condition.axes) and len(facts) <= _MOST_FACTS
        guard = Guard(facts[-_MOST_FACTS:], guard.axes | condition.axes, is_complete, guard.tested)
        return guard if all(found) else guard.testing([condition])


def _uniform_tests(condition: Value) -> Iterator[Symbol]:
    """Yields the symbols of a condition that all lanes share, or of such parts of its `&&` and `||`."""
    if not condition.axes:
        yield from condition.symbols
        return
    for symbol in condition.symbols:
        for operand in symbol.operands if symbol.operator in ("&&", "||") else ():
            yield from _uniform_tests(operand)


def _compares_floats(frame: Frame, condition: tree.Node) -> bool:
    """Such a test says nothing of an address, and its operands may depend on all that a kernel computes."""
    is_binary = isinstance(tree.unwrapped(condition), tree.Binary)
    return is_binary and frame.body.types.has_floating_operand(condition)


def _has_host_type(frame: Frame, condition: tree.Node) -> bool:
    test = tree.unwrapped(condition)
    return any(frame.body.types.of(each) is UNKNOWN for each in test.children() or [test])


def _is_about_index(fact: Fact) -> bool:
    """Whether it counts work-items or rounds. Any other test in the host's types may compare floats."""
    return any(map(_counts, fact.value.symbols))


def _counts(symbol: Symbol) -> bool:
    if symbol.source or symbol.operator in ("unknown", "load"):
        return False
    return not symbol.operands or any(map(_counts, symbol.operands[0].symbols))


def _partly_known(frame: Frame, block: BasicBlock, guard: Guard) -> Guard:
    """Returns the guard of a block that several branches lead to, and that some ways pass by."""
    branches = frame.flow.branches_before(block)
    tests = (each.condition for each in branches if each.condition)
    guard = guard.testing(frame.value(each) for each in tests if not _compares_floats(frame, each))
    return guard.without_fact(ALL_AXES) if frame.axes_of_branches(branches) else guard


def _facts(condition: Value, holds: bool) -> Iterator[Fact | None]:
    """Yields what follows from a condition's outcome, and None for a part that cannot be stated."""
    symbol = condition.symbol
    if not symbol and (opposite := (ONE - condition).symbol) and opposite.low >= 0 and opposite.high <= 1:
        symbol, holds = opposite, not holds
    operator = symbol.operator if symbol else ""
    if symbol and operator == ("&&" if holds else "||"):
        for operand in symbol.operands:
            yield from _facts(operand, holds)
    elif symbol and operator in ("<", "unsigned<"):
        small, large = symbol.operands if holds else symbol.operands[::-1]
        fact = Fact(large - small - (ONE if holds else ZERO))
        if operator == "<" or large.bounds[0] >= 0:
            yield fact
        else:
            yield None if may_be_negative(large) else fact._replace(limit=large)
    elif symbol and operator == "==":
        left, right = symbol.operands
        yield from _is_zero(left, right, holds)
    else:
        yield from _is_zero(condition if not symbol else Value.of(symbol), ZERO, not holds)


def _is_zero(left: Value, right: Value, holds: bool) -> Iterator[Fact | None]:
    """Yields the facts of `left == right`, or of its opposite."""
    difference = left - right
    low, high = difference.bounds
    if holds:
        yield Fact(difference, True)
    elif low >= 0 or high <= 0:
        yield Fact((difference if low >= 0 else ZERO - difference) - ONE)
    else:
        yield None
