"""The lanes that shuffles and broadcasts name, which a sub-group must have."""

from __future__ import annotations

from itertools import product
from math import prod
from typing import cast

from clport.catalog.builtins import Builtin, Kind
from clport.catalog.operations import Role
from clport.compiler.analysis.numbering.induction import trip_count
from clport.compiler.analysis.numbering.polynomials import Source, Symbol, Value
from clport.compiler.analysis.numbering.values import Frame, Scope
from clport.compiler.analysis.sizes.clues import LIKELY_SIZES, Clue, at_least, at_most, exactly
from clport.compiler.analysis.sizes.reading import Reading, Site
from clport.syntax import tree
from clport.syntax.tree import Node

ABSOLUTE = ("shuffle", "broadcast")
_MOST_ROUNDS = 8
"""Of a loop whose counter doubles or halves."""
_MOST_CASES = 256
"""Of the rounds of nested loops, for each of which a lane is worked out."""


def clues(reading: Reading, items: int | None) -> list[Clue]:
    """`items` is the size of the work-group that the kernel requires."""
    if not any(each.positions(Role.LANE) or each.is_clustered for each in reading.builtins):
        return []
    found: list[Clue] = []
    seen: set[object] = set()
    for site, builtin, arguments in reading.calls():
        operand = _operand(builtin, arguments)
        if not operand:
            continue
        value = site.frame.value(operand)
        key = builtin, value, site.frame, site.frame.flow.block_of(site.node)
        if key not in seen and (clue := _clue(reading, site, builtin, value)):
            seen.add(key)
            found += _within_work_group(clue, items) if always_runs(reading, site, value) else ()
    return found


def _operand(builtin: Builtin, arguments: list[Node]) -> Node | None:
    """Returns the lane, the distance to it, or the size of a cluster. A rotation takes any distance."""
    if (
        len(arguments) != builtin.arguments
        or builtin.kind is Kind.WORK_GROUP
        or builtin.operation == "rotate"
    ):
        return None
    positions = [len(arguments) - 1] if builtin.is_clustered else builtin.positions(Role.LANE)
    return arguments[positions[0]] if positions else None


def _clue(reading: Reading, site: Site, builtin: Builtin, value: Value) -> Clue | None:
    is_conditional = reading.is_conditional(site)
    if builtin.operation in ABSOLUTE and (size := permuted(reading.lane, value)):
        return Clue(exactly(size), site.offset, f"permutes {size} lanes", is_conditional)
    if builtin.operation in ABSOLUTE and (size := _rearranged(reading, value)):
        return Clue(exactly(size), site.offset, f"permutes {size} lanes", is_conditional, is_weak=True)
    if builtin.operation in ABSOLUTE and (size := _clamped(_first_sources(reading, site, value))):
        what = f"stops a shift at lane {size - 1}"
        return Clue(exactly(size), site.offset, what, is_conditional, is_weak=True)
    is_halved = any(each.loops and each.operator != "rounds" for each in reading.sources(value))
    may_equal_size = builtin.is_clustered or ("pair" in builtin.operation and not is_halved)
    count = highest(reading, site, value) + (not may_equal_size)
    if count <= LIKELY_SIZES[0] or not at_least(count):
        return None
    # A build that reaches further is most often one for a longer row.
    return Clue(at_least(count), site.offset, f"needs {count} lanes", is_conditional, is_weak=is_conditional)


def _within_work_group(clue: Clue, items: int | None) -> list[Clue]:
    """Returns a clue, and for lanes that the whole work-group does not have, one that contradicts it."""
    if not items or min(clue.sizes) < 2 * items or clue.is_conditional:
        return [clue]
    return [clue, Clue(at_most(2 * items - 1), clue.offset, f"runs in a work-group of {items}")]


def permuted(lane: Symbol, index: Value) -> int | None:
    """Returns `n` for a reversal, `n - 1 - lane`, or for a rotation, `(lane + k) % n`."""
    size = (index + Value.of(lane)).constant
    if size is not None:
        return size + 1 if size + 1 in LIKELY_SIZES else None
    remainder = index.symbol
    if not remainder or remainder.operator not in ("%", "floor%"):
        return None
    dividend, divisor = remainder.operands
    is_rotation = dividend.terms.get((lane,)) == 1 and len(dividend.terms) > 1
    return divisor.constant if is_rotation and divisor.constant in LIKELY_SIZES else None


def _rearranged(reading: Reading, index: Value) -> int | None:
    """Returns `n` where the first `n` lanes trade places and twice as many would not, as in a transpose.

    An id counts as the lane, so that `7 - id % 8` gives 8.
    """
    ids = _inputs(index)
    if not ids or not all(map(reading.counts_lanes, ids)):
        return None
    lanes = list(range(LIKELY_SIZES[-1]))
    sources = [reading.given(index, dict.fromkeys(ids, each)).constant for each in lanes]
    widest = max((n for n in LIKELY_SIZES if set(sources[:n]) == set(lanes[:n])), default=0)
    return widest if widest < LIKELY_SIZES[-1] and sources[:widest] != lanes[:widest] else None


def _first_sources(reading: Reading, site: Site, index: Value) -> list[int]:
    """Returns the lane that each lane reads in the first round of its loops, if that is known."""
    inputs = reading.sources(index)
    if reading.lane not in inputs:
        return []
    ends = {each: _ends(reading, site, each) for each in inputs - {reading.lane}}
    if not all(ends.values()):
        return []
    first = reading.given(index, {each: numbers[0] for each, numbers in ends.items()})
    sources = [reading.given(first, {reading.lane: each}).constant for each in range(LIKELY_SIZES[-1])]
    return [] if None in sources else cast("list[int]", sources)


def _clamped(sources: list[int]) -> int | None:
    """Returns `n` where the first `n` lanes read a neighbour among them and later ones get none."""
    shifts = [source - lane for lane, source in enumerate(sources)]
    for size in LIKELY_SIZES[:-1] if sources else ():
        shift = shifts[size // 2 - 1]
        is_shared = shift and shifts[:size].count(shift) >= size - abs(shift) > size // 2
        if is_shared and max(sources[:size]) < size and shift not in shifts[size + abs(shift) :]:
            return size
    return None


def as_relative(reading: Reading, site: Site, index: Value) -> tuple[str, Value] | None:
    """Returns the operation and the distance of a shuffle from `lane ^ d`, `lane + d` or `lane - d`."""
    if not (sources := _first_sources(reading, site, index)):
        return None
    last, ahead = len(sources) - 1, reading.given(index, {reading.lane: 0})
    if sources[0] and all(source == lane ^ sources[0] for lane, source in enumerate(sources)):
        return "shuffle_xor", ahead
    shifts = [source - lane for lane, source in enumerate(sources)]
    if shifts[0] > 0 and len(set(shifts)) == 1:
        return "shuffle_down", ahead
    if shifts[last] < 0 and len(set(shifts[-shifts[last] :])) == 1:  # the lanes before have no such source
        return "shuffle_up", Value.of(last) - reading.given(index, {reading.lane: last})
    return None


def lanes_named(reading: Reading, index: Value) -> set[int]:
    """Returns the numbers that a value takes in all rounds of its loops, or none if they are unknown."""
    counts = {
        each: (each.operator == "rounds" and trip_count(*cast("Scope", each.subject))) or 0
        for each in reading.sources(index)
    }
    if prod(counts.values()) > _MOST_CASES:
        return set()
    cases = (dict(zip(counts, each, strict=True)) for each in product(*map(range, counts.values())))
    numbers = {reading.given(index, each).constant for each in cases}
    return set() if None in numbers else cast("set[int]", numbers)


def _inputs(value: Value) -> set[Symbol]:
    nested = (_inputs(operand) for each in value.symbols for operand in each.operands)
    return {each for each in value.symbols if not each.operands}.union(*nested)


def highest(reading: Reading, site: Site, value: Value) -> int:
    """Returns the highest number that a value is sure to be in some round of its loops, or 0."""
    ends = {symbol: _ends(reading, site, symbol) for symbol in reading.sources(value)}
    if not all(ends.values()):
        return 0
    cases = ({symbol: numbers[side] for symbol, numbers in ends.items()} for side in (0, -1))
    return max(reading.given(value, case).constant or 0 for case in cases)


def _ends(reading: Reading, site: Site, symbol: Symbol) -> list[int]:
    """Returns the first and the last number of a symbol that counts, with any between, or else none."""
    if symbol.operator == "rounds":
        count = trip_count(*cast("Scope", symbol.subject))
        return [0, count - 1] if count else [0]
    for frame, branch in reading.branches(site):
        loop = branch.terminator
        if not isinstance(loop, tree.Loop) or not isinstance(loop.step, tree.Assignment):
            continue
        if frame.value(loop.step.target).symbol is symbol:
            return _counted(reading, frame, loop, symbol)
    return []


def start_of(frame: Frame, loop: tree.Loop) -> Value | None:
    """Returns what the head of a `for` first gives its one counter."""
    match loop.start:
        case tree.Declaration(declarators=[tree.Declarator(initializer=tree.Node() as start)]):
            return frame.value(start)
        case tree.ExpressionStatement(expression=tree.Assignment() as start) | (tree.Assignment() as start):
            return frame.value(start)
    return None


def _counted(reading: Reading, frame: Frame, loop: tree.Loop, counter: Symbol) -> list[int]:
    """Runs a loop such as `for (int i = 16; i; i /= 2)`, and returns what its counter is in each round."""
    number = start.constant if (start := start_of(frame, loop)) else None
    if not loop.condition or not loop.step:
        return []
    test, following = frame.expressions.condition(loop.condition), frame.value(loop.step)
    numbers: list[int] = []
    while (
        number is not None and len(numbers) < _MOST_ROUNDS and reading.given(test, {counter: number}).constant
    ):
        numbers.append(number)
        number = reading.given(following, {counter: number}).constant
    return numbers


def always_runs(reading: Reading, site: Site, lane: Value) -> bool:
    """Whether nothing could keep a shuffle from a missing lane: a test of the size, the lane or a switch."""
    if not reading.is_live(site):
        return False
    counters = reading.sources(lane) - {reading.lane}
    for frame, branch in reading.branches(site):
        if not branch.condition or reading.outcome(frame, branch, LIKELY_SIZES[0]) is not None:
            continue
        sources = reading.sources(frame.expressions.condition(branch.condition))
        is_switch = all(each.source >= Source.ARGUMENT for each in sources)
        is_loops_own = isinstance(branch.terminator, tree.Loop) and not any(each.source for each in sources)
        if not is_loops_own and (is_switch or not sources.isdisjoint(counters)):
            return False
    return True
