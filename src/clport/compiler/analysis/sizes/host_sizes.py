"""A host's macro that may be the sub-group size, and may as well count something else.

No port of the template is sure to be right then, so these clues only ask for the defines or the size.
"""

from __future__ import annotations

from collections.abc import Iterator

from clport.catalog.builtins import Kind
from clport.catalog.operations import Role
from clport.compiler.analysis.numbering.polynomials import ONE, Value
from clport.compiler.analysis.sizes.clues import LIKELY_SIZES, Clue
from clport.compiler.analysis.sizes.last_lanes import tests_only_first_lane
from clport.compiler.analysis.sizes.named_lanes import start_of
from clport.compiler.analysis.sizes.reading import Reading, Site, host_macro, without_wrapping
from clport.syntax import tree


def clues(reading: Reading) -> Iterator[Clue]:
    for macro, site, what in () if reading.asks_for_size else (*_lanes(reading), *_blocks(reading)):
        if reading.is_live(site):
            yield Clue(frozenset(), site.offset, what, is_conditional=True, macro=macro)


def _lanes(reading: Reading) -> Iterator[tuple[str, Site, str]]:
    """Yields the macro in a lane `N - 1` or a distance `N / 2`, and in the head of a loop over lanes."""
    for site, builtin, arguments in reading.calls():
        if builtin.kind is Kind.WORK_GROUP or len(arguments) != builtin.arguments:
            continue
        if builtin.operation == "shuffle_xor" and not tests_only_first_lane(reading):
            continue  # a butterfly gives the same in any sub-group that holds its clusters
        for lane in (without_wrapping(site.frame.value(arguments[e])) for e in builtin.positions(Role.LANE)):
            ends = [lane + ONE, lane + ONE + Value.of(reading.lane)]
            ends += (each.operands[0] for each in lane.symbols if each.operator in ("/", "floor/", ">>"))
            symbols = [each.symbol for each in ends]
            if lane.bounds[1] >= LIKELY_SIZES[-1]:
                symbols += (e for each in _loop_ends(reading, site, lane) for e in reading.sources(each))
            for macro in sorted(filter(None, set(map(host_macro, symbols)))):
                yield macro, site, f"counts lanes by `{macro}`"


def _loop_ends(reading: Reading, site: Site, lane: Value) -> Iterator[Value]:
    """Yields the start and the test of each loop whose counter picks a lane."""
    counters = {each for each in reading.sources(lane) if each.loops}
    for frame, branch in reading.branches(site) if counters else ():
        if isinstance(loop := branch.terminator, tree.Loop) and branch.condition:
            test = frame.expressions.condition(branch.condition)
            if counters & reading.sources(test):
                yield test
                yield from [start] if (start := start_of(frame, loop)) else ()


def _blocks(reading: Reading) -> Iterator[tuple[str, Site, str]]:
    """Yields the macro by which a loop steps from block to block, if those would then lie side by side."""
    for address in reading.addresses if any(each.kind.is_block for each in reading.builtins) else ():
        if not address.block:
            continue
        for monomial, step in address.value.terms.items():
            macros = list(filter(None, map(host_macro, monomial)))
            is_stepped = len(monomial) == 2 and any(each.operator == "rounds" for each in monomial)
            if macros and is_stepped and step == address.element_size * address.block.width:
                yield macros[0], address.site, f"strides by `{macros[0]}`"
