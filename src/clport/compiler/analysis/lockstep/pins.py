"""Finds the made-up numbers behind which the usual trials may have missed a meeting.

Those trials run the first work-group, with 1 in the buffers and the group's width for a macro. So nobody
passes `gid >= 64` or `lid == LEADER`, and `x >> 28` is 0. Each such expression gets trials of its own, with
one of its inputs pinned to the least number that changes it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.analysis.lockstep.evaluation import (
    GROUP_COUNT,
    FirstRounds,
    Given,
    Launch,
    Numbers,
    has_number,
    made_up,
)
from clport.compiler.analysis.lockstep.numbering import GROUP_ID, LOCAL_ID, GroupNumbering
from clport.compiler.analysis.lockstep.slices import Slice
from clport.compiler.analysis.lockstep.turning_points import (
    BOUNDS,
    COARSE,
    REMAINDERS,
    TESTS,
    outcome,
    turning_point,
)
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.sema.types import Space

_LARGEST = (1 << 32) - 1
_FIELDS = (*COARSE, *REMAINDERS)
"""These take a part of a number, and hide the rest of it if that part is 0."""


class Pin(NamedTuple):
    numbering: GroupNumbering
    expression: Symbol
    number: Given
    most: int

    def apply(self, launch: Launch) -> Launch | None:
        """Returns a launch in which the expression differs: a bound for all work-items, or else for one."""
        usual = self._evaluation(launch)
        before = usual.of(Value.of(self.expression))
        if self.expression.operator in _FIELDS and (before is None or any(usual.spread(before))):
            return None
        at_zero = self._evaluation(self._pinned(launch, 0))
        if self._differs(usual, before, at_zero.of(Value.of(self.expression))):
            return self._pinned(launch, 0)
        start = outcome(at_zero, self.expression)

        def has_turned(number: int) -> bool:
            evaluation = self._evaluation(self._pinned(launch, number))
            return self._differs(usual, start, outcome(evaluation, self.expression))

        number = turning_point(has_turned, self.most)
        return self._pinned(launch, number) if number else None

    def _differs(self, evaluation: FirstRounds, before: Numbers | None, after: Numbers | None) -> bool:
        if before is None or after is None:
            return after is not None
        pairs = zip(evaluation.spread(before), evaluation.spread(after), strict=True)
        return (all if self.expression.operator in BOUNDS else any)(old != new for old, new in pairs)

    def _pinned(self, launch: Launch, number: int) -> Launch:
        return launch._replace(pinned={self.number: number})

    def _evaluation(self, launch: Launch) -> FirstRounds:
        return FirstRounds(self.numbering, Space.LOCAL, launch)


def pins_in(slice_: Slice, open_conditions: list[Value]) -> Iterator[Pin]:
    """`open_conditions` are those of the branches that may still hide something.

    A made-up number may make a buffer's rows overlap, so there only the work-group's id is pinned.
    """
    numbering = slice_.numbering
    placing = numbering.inputs(each.region.address for each in slice_.accesses)
    if slice_.space is not Space.LOCAL:
        symbols = placing | numbering.inputs(open_conditions)
        parts = (each for each in symbols if each.operator in (*_FIELDS, *TESTS))
        of_ids = (each for each in parts if not has_number(numbering, Value.of(each)))
        yield from (pin for each in of_ids for pin in _pins(numbering, each))
        return
    layout = {made_up(numbering, each) for each in placing}
    for symbol in placing:
        if symbol.operator == GROUP_ID:
            yield Pin(numbering, symbol, symbol, GROUP_COUNT - 1)
        elif symbol.operator in (*_FIELDS, *TESTS):  # a macro beside an id is taken to fit the work-group
            fits = _has_id(numbering, symbol)
            yield from (e for e in _pins(numbering, symbol) if not (fits and _is_macro(e.number)))
    choosing = (each for each in numbering.inputs(slice_.conditions.values()) if _picks_one(numbering, each))
    hiding = (each for each in numbering.inputs(open_conditions) if each.operator in (*_FIELDS, *TESTS))
    for test in dict.fromkeys((*choosing, *hiding)):
        for pin in _pins(numbering, test):
            is_group = isinstance(pin.number, Symbol) and pin.number.operator == GROUP_ID
            is_turned = not _has_id(numbering, test)  # as any trial may do to a branch that all take alike
            if is_group or not (is_turned or (_is_macro(pin.number) and pin.number in layout)):
                yield pin


def _pins(numbering: GroupNumbering, expression: Symbol) -> Iterator[Pin]:
    inputs = {made_up(numbering, each): each for each in numbering.inputs(expression.operands)}
    for number, symbol in inputs.items():
        if number:
            most = GROUP_COUNT - 1 if symbol.operator == GROUP_ID else int(min(symbol.high, _LARGEST))
            yield Pin(numbering, expression, number, most)


def _picks_one(numbering: GroupNumbering, test: Symbol) -> bool:
    """Whether it compares the id with a number that the usual trials take no branch on."""
    if test.operator != "==" or not _has_id(numbering, test):
        return False
    inputs = numbering.inputs(test.operands)
    return any(each in numbering.unfollowed or each.operator == "load" for each in inputs)


def _has_id(numbering: GroupNumbering, test: Symbol) -> bool:
    """Whether the id is part of a test, other than in the address of a load."""
    symbols = [symbol for each in test.operands for symbol in each.symbols]
    seen = set(symbols)
    for symbol in symbols:  # which grows
        if symbol.operator == LOCAL_ID:
            return True
        if not made_up(numbering, symbol):
            join = numbering.joins.get(symbol)
            operands = join.on_entry if join else symbol.operands
            symbols += (fresh := {e for operand in operands for e in operand.symbols} - seen)
            seen |= fresh
    return False


def _is_macro(number: Given) -> bool:
    return isinstance(number, Symbol) and number.operator == "host"
