"""Kernels that work out their own sub-group and lane, as `id / 16` and `id % 16`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from clport.catalog.builtins import Kind
from clport.compiler.analysis.numbering.algebra import QUOTIENTS
from clport.compiler.analysis.numbering.polynomials import ZERO, Symbol, Value
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.analysis.sizes.clues import LIKELY_SIZES, Clue, at_most, exactly
from clport.compiler.analysis.sizes.layouts import strides_by_row
from clport.compiler.analysis.sizes.reading import Address, Reading, Site, host_macro, is_part_of_id
from clport.syntax import tree

_OPERANDS = {
    "/": LIKELY_SIZES,
    "%": LIKELY_SIZES,
    ">>": [size.bit_length() - 1 for size in LIKELY_SIZES],
    "&": [mask for size in LIKELY_SIZES for mask in (size - 1, -size, (1 << 32) - size)],
}
"""For each operator, the right operands with which it divides by a size."""
_WITHIN_CLUSTERS = ("shuffle_xor", "shuffle_down", "shuffle_up")
"""These give the same results in any sub-group that holds whole clusters."""


def clues(reading: Reading) -> Iterator[Clue]:
    operations = [
        each for each in reading.builtins if each.kind not in (Kind.QUERY, Kind.BARRIER, Kind.WORK_GROUP)
    ]
    needs_size = any(each.operation not in _WITHIN_CLUSTERS and not each.is_clustered for each in operations)
    if not needs_size:
        return
    is_aware = reading.asks_for_size or reading.uses("sub_group_id")
    splits = _splits(reading)
    blocks = [each for each in reading.addresses if each.block] if splits else []
    in_blocks = {
        _divisor(each) for block in blocks for each in _varying(reading, block.value) if each.operands
    }
    for divisor, parts in splits.items():
        site, number, macro = next(iter(parts.values())), divisor.constant or 0, host_macro(divisor.symbol)
        clue = Clue(exactly(number), site.offset, f"splits its id by {f'`{macro}`' if macro else number}")
        clue = clue._replace(is_conditional=all(map(reading.is_conditional, parts.values())), macro=macro)
        if is_aware:
            if _mixes_ids(reading, set(parts)):
                yield clue._replace(is_weak=True)
        elif divisor in in_blocks:  # a larger one may pick a tile for several sub-groups
            if number and not any(0 < (each.constant or 0) < number for each in in_blocks):
                yield clue
        elif _joins_parts(reading, set(parts)):
            continue
        elif not reading.uses(*_WITHIN_CLUSTERS) and _stores_once_for_each(reading, set(parts)):
            yield clue
        elif number and _stands_for_lanes(reading, set(parts)):
            yield clue._replace(sizes=at_most(number), is_weak=True)


def _splits(reading: Reading) -> dict[Value, dict[Symbol, Site]]:
    """Returns the quotients and remainders of ids, by each divisor that could be a size."""
    found: defaultdict[Value, dict[Symbol, Site]] = defaultdict(dict)
    for frame in reading.frames:
        for node in frame.body.symbols.position:
            if isinstance(node, tree.Binary | tree.Assignment) and _may_split(frame, node):
                for part in filter(is_part_of_id, reading.with_quotients(frame.value(node)).symbols):
                    divisor = _divisor(part)
                    if divisor.constant in LIKELY_SIZES or host_macro(divisor.symbol):
                        found[divisor].setdefault(part, Site(frame, node))
    in_addresses = (
        {part for each in reading.addresses for part in _varying(reading, each.value)} if found else ()
    )
    for parts in found.values():
        for part, site in list(parts.items()):  # `id - id % 16` has no division
            quotient = reading.root.algebra.partner(part).symbol
            if quotient and quotient.operator in QUOTIENTS and quotient in in_addresses:
                parts.setdefault(quotient, site)
    return found


def _may_split(frame: Frame, division: tree.Binary | tree.Assignment) -> bool:
    """Whether its operands can be an id and a size. That costs far less than their values do."""
    body, divisors = frame.body, _OPERANDS.get(division.operator.removesuffix("="))
    if not divisors or body.types.value(division.children()[1]) not in (None, *divisors):
        return False
    variables = filter(None, map(body.symbols.variables.get, tree.walk(division)))
    changing = (each for each in variables if len(each.writes) + bool(each.declarators[0].initializer) > 1)
    return not any(frame.flow.loops_around(write) for each in changing for _, write in each.writes)


def _divisor(part: Symbol) -> Value:
    return part.operands[1]


def _varying(reading: Reading, value: Value) -> set[Symbol]:
    """Returns the lane, the ids that count lanes and the parts of ids, as far as a value is made of them."""
    sources = reading.sources(reading.with_quotients(value))
    return {each for each in sources if each.operands or reading.counts_lanes(each)}


def _stores(reading: Reading) -> list[Address]:
    return [each for each in reading.addresses if each.access.writes]


def _joins_parts(reading: Reading, parts: set[Symbol]) -> bool:
    """Whether work-items of several quotients make one result: they share a loop, or one stores for all."""
    if strides_by_row(reading):
        return True
    for counter, step in reading.counters():
        if not _quotients(parts).isdisjoint(counter.symbols) and not _deals_rows(reading, counter, step):
            return True
    leaders = (each for each in _stores(reading) if not _varying(reading, each.value))
    return any(not _is_for_first_of(reading, each.site, parts) for each in leaders)


def _deals_rows(reading: Reading, counter: Value, step: Site) -> bool:
    """Whether each round has a result of its own: the loop holds all collectives and stores at `counter`."""
    collectives = (site for site, builtin, _ in reading.calls() if builtin.kind is Kind.COLLECTIVE)
    is_stored = any(set(counter.symbols) <= set(each.value.symbols) for each in _stores(reading))
    return is_stored and all(_is_in_loop(each, step) for each in collectives)


def _is_in_loop(site: Site, step: Site) -> bool:
    """Whether a node, or a call that leads to it, lies in the loop that has `step`."""
    frame, node = site
    if frame is not step.frame:
        return frame.caller is not None and _is_in_loop(Site(*frame.caller), step)
    return set(frame.flow.loops_around(step.node)) <= set(frame.flow.loops_around(node))


def _quotients(parts: set[Symbol]) -> set[Symbol]:
    return {each for each in parts if each.operator in QUOTIENTS}


def _stores_once_for_each(reading: Reading, parts: set[Symbol]) -> bool:
    """Whether a store has one place for each quotient, or is left to the first work-item of each."""
    for store in _stores(reading):
        varying = _varying(reading, store.value) - {reading.lane}
        is_by_quotient = bool(varying) and varying <= _quotients(parts) and not store.access.is_atomic
        if is_by_quotient or _is_for_first_of(reading, store.site, parts):
            return True
    return False


def _mixes_ids(reading: Reading, parts: set[Symbol]) -> bool:
    """Whether lane 0 stores at `id / 16`, or the work-item with `id % 16 == 0` at its sub-group's number."""
    for store in (each for each in _stores(reading) if not each.access.is_atomic):
        varying, tests = _varying(reading, store.value), reading.conditions(store.site)
        if any(reading.sub_group in reading.sources(each) for each in tests):
            continue  # it may be for several sub-groups
        if reading.sub_group in reading.sources(store.value):
            if not varying and _is_for_first_of(reading, store.site, parts):
                return True
        elif (
            varying and varying <= _quotients(parts) and _is_for_first_of(reading, store.site, {reading.lane})
        ):
            return True
    return False


def _is_for_first_of(reading: Reading, site: Site, parts: set[Symbol]) -> bool:
    """Whether a node stands under a test of a remainder for zero."""
    remainders = [Value.of(each) for each in parts - _quotients(parts)]
    for condition in reading.conditions(site):
        comparisons = (set(each.operands) for each in condition.symbols if each.operator == "==")
        if condition in remainders or any({ZERO, each} in comparisons for each in remainders):
            return True
    return False


def _stands_for_lanes(reading: Reading, parts: set[Symbol]) -> bool:
    """Whether a quotient goes with its remainder, or in a kernel that asks for its lane, with that."""
    quotients = _quotients(parts)
    if not reading.uses("sub_group_local_id"):
        return bool(quotients) and quotients != parts
    addresses = (_varying(reading, each.value) for each in reading.addresses)
    return any(reading.lane in each and quotients & each for each in addresses)
