"""The strides at which sub-groups, and the rounds of their loops, tile memory.

In `out[get_sub_group_id() * 16 + lane]`, wider sub-groups would overlap and narrower ones would leave gaps.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple, cast

from clport.catalog.builtins import Builtin, Kind
from clport.compiler.analysis.numbering.algebra import OBJECT, QUOTIENTS
from clport.compiler.analysis.numbering.induction import trip_count, usual_count
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.analysis.numbering.values import Scope
from clport.compiler.analysis.sizes.clues import LIKELY_SIZES, Clue, at_least, at_most, exactly
from clport.compiler.analysis.sizes.named_lanes import ABSOLUTE, permuted
from clport.compiler.analysis.sizes.reading import (
    Address,
    Reading,
    Site,
    host_macro,
    without_wrapping,
)
from clport.compiler.sema.types import Array, Space
from clport.syntax import tree


class _Over(Enum):
    """What a stride leads from one of to the next."""

    SUB_GROUPS = auto()
    SHARES = auto()
    """The rounds of a loop that starts at the lane, and so shares a range out among the lanes."""
    ROUNDS = auto()
    ACCESSES = auto()


class _Stride(NamedTuple):
    elements: int
    over: _Over
    times: int | None = None

    @property
    def deals_out(self) -> bool:
        return self.over in (_Over.SUB_GROUPS, _Over.SHARES)


def clues(reading: Reading, items: int | None) -> list[Clue]:
    """`items` is the size of the work-group that the kernel requires."""
    found = list(_array_clues(reading, items)) if reading.uses("sub_group_local_id", "sub_group_id") else []
    if not reading.uses("sub_group_local_id") and not any(each.kind.is_block for each in reading.builtins):
        return found
    found += [*_team_clues(reading), *_permutation_clues(reading), *_share_clues(reading)]
    families: defaultdict[object, list[Address]] = defaultdict(list)
    for address in reading.addresses:
        if _spacing(reading, address):
            moving = address.value - Value.of(_offset(address))
            families[moving, address.block and address.block.width].append(address)
    of_memory = [clue for family in families.values() for clue in _family_clues(reading, family)]
    return found + (of_memory or list(_loop_clues(reading)))


def _loop_clues(reading: Reading) -> Iterator[Clue]:
    """Yields the size for each loop that counts from the lane by a constant, whatever it does with that."""
    bounds: defaultdict[Value, dict[Value, Site]] = defaultdict(dict)
    for frame in reading.frames if reading.uses("sub_group_local_id") and not reading.asks_for_size else ():
        for block in filter(frame.flow.innermost.get, frame.flow.blocks):
            for test in frame.expressions.condition(block.condition).symbols if block.condition else ():
                if test.operator in ("<", "unsigned<") and block.condition:
                    room = without_wrapping(test.operands[1] - test.operands[0])
                    bounds[room - Value.of(room.terms.get((), 0))][room] = Site(frame, block.condition)
    for room, sites in bounds.items():  # a round with several bounds covers several sub-groups' worth
        lanes, [site, *others] = _lanes_a_round(reading, room), sites.values()
        if lanes in LIKELY_SIZES and not others and reading.is_live(site) and not reading.selects_lanes(site):
            what = f"strides by {lanes} lanes"
            yield Clue(exactly(lanes), site.offset, what, reading.is_conditional(site), is_weak=True)


def _lanes_a_round(reading: Reading, room: Value) -> int:
    """Returns how many times as far a round moves the distance to a bound as the next lane does, or 0."""
    spacing = room.terms.get((reading.lane,), 0)
    moving = [each for each in room.symbols if each is not reading.lane and not _is_limit(each)]
    if not spacing or [each.operator for each in moving] != ["rounds"]:
        return 0
    lanes, rest = divmod(room.terms.get((moving[0],), 0), spacing)
    return 0 if rest else abs(lanes)


def _is_limit(symbol: Symbol) -> bool:
    """Whether the launch or a buffer gives it, as the ends of a sparse matrix's row are."""
    if symbol.source or symbol.operator == "load":
        return True
    return bool(symbol.operands) and all(_is_limit(e) for each in symbol.operands for e in each.symbols)


def _team_clues(reading: Reading) -> Iterator[Clue]:
    """Yields the size for each loop that teams of lanes share: `for (i = lane / 2; i < n; i += 8)`."""
    for counter, site in reading.counters():
        step = (site.frame.value(site.node) - counter).constant or 0
        for team in (each for each in counter.symbols if each.operator == "floor/"):
            dividend, divisor = team.operands
            lanes = step * (divisor.constant or 0)
            is_shared = dividend.symbol is reading.lane and counter.terms.get((team,)) == 1
            if is_shared and lanes in LIKELY_SIZES and not reading.selects_lanes(site):
                what = f"strides by {lanes} lanes"
                yield Clue(exactly(lanes), site.offset, what, reading.is_conditional(site))


def _permutation_clues(reading: Reading) -> Iterator[Clue]:
    """Yields 16 for `p[first + 15 - lane]`, and for `t[first + (lane + 1) % 16]` in local memory."""
    for site, value, access, _ in reading.addresses if not reading.asks_for_size else ():
        place = access.operand
        if reading.lane not in reading.sources(value) or not isinstance(place, tree.Subscript):
            continue
        index = reading.with_quotients(without_wrapping(site.frame.value(place.index)))
        index = _less_first_ids(reading, index)
        terms = index.terms.items()
        own = Value(
            {each: n for each, n in terms if not each or reading.lane in reading.sources(Value({each: 1}))}
        )
        lanes = permuted(reading.lane, own)
        if not lanes or any(each % lanes for each in (index - own).terms.values()):
            continue
        sources = reading.sources(value)
        is_own_part = reading.sub_group in sources or any(each.operator == "id" for each in sources)
        is_exchange = access.space is Space.LOCAL and is_own_part
        is_mirror = reading.lane in own.symbols
        if (is_mirror or is_exchange) and reading.is_live(site) and not reading.selects_lanes(site):
            what = f"permutes {lanes} lanes"
            yield Clue(exactly(lanes), site.offset, what, reading.is_conditional(site), is_weak=True)


def _share_clues(reading: Reading) -> Iterator[Clue]:
    """Yields the size for each access by which lanes share memory out in chunks, or in a tile's rows."""
    for site, value, _, block in reading.addresses if not reading.asks_for_size else ():
        if block or reading.lane not in reading.sources(value):
            continue
        lanes = _chunks(reading, value) or _tiled_lanes(reading, value)
        if lanes and reading.is_live(site) and not reading.selects_lanes(site):
            what = f"shares memory out among {lanes} lanes"
            yield Clue(exactly(lanes), site.offset, what, reading.is_conditional(site), is_weak=True)


def _chunks(reading: Reading, address: Value) -> int | None:
    """Returns 16 for `p[lane * (n / 16) + i]`, where `i` counts to `n / 16`."""
    counters = (each for each in address.symbols if each.operator == "rounds")
    counts = {usual_count(*cast("Scope", each.subject)) for each in counters}
    for count in (each.symbol for each in counts if each):
        if count and count.operator in QUOTIENTS and {count, reading.lane} in map(set, address.terms):
            return count.operands[1].constant if count.operands[1].constant in LIKELY_SIZES else None
    return None


def _tiled_lanes(reading: Reading, address: Value) -> int | None:
    """Returns 16 for `p[(sg * 4 + lane / 4) * n + lane % 4]`, whose lane 16 is the next sub-group's."""
    if reading.lane in address.symbols or reading.sub_group not in address.symbols:
        return None
    following = reading.given(address, {reading.sub_group: 1, reading.lane: 0})
    places = {
        each: reading.given(address, {reading.sub_group: 0, reading.lane: each}) for each in LIKELY_SIZES
    }
    return next((lanes for lanes, place in places.items() if place == following), None)


def _offset(address: Address) -> int:
    return address.value.terms.get((), 0)


def _spacing(reading: Reading, address: Address) -> int:
    """Returns the bytes from one lane's element to the next lane's, or 0 if the lanes lie in no even row."""
    value = _less_first_ids(reading, address.value)
    spacing = address.element_size or value.terms.get((reading.lane,), 0)
    rest = value if address.block else value.plus(Value.of(reading.lane), -spacing)
    sources = reading.sources(rest)
    is_even = reading.lane not in sources and reading.size not in sources
    return abs(spacing) if is_even else 0


def _less_first_ids(reading: Reading, address: Value) -> Value:
    """Returns an address without its multiple of `id - lane`, which is the same in all lanes."""
    if address.terms.get((reading.lane,), 0) >= 0:
        return address
    return address.substituted(
        {e: Value.of(reading.lane) for e in address.symbols if reading.counts_lanes(e)}
    )


def _family_clues(reading: Reading, family: list[Address]) -> Iterator[Clue]:
    """Yields what the accesses say whose addresses differ only by constants."""
    first = family[0]
    spacing, width = _spacing(reading, first), first.block.width if first.block else 1
    strides = _strides(reading, family, spacing)
    macro, over = _macro_stride(reading, first.value, spacing * width)
    is_pitch = over is _Over.SHARES and all(each.over is _Over.SUB_GROUPS for each in strides)
    macro = macro if is_pitch or not strides else ""  # of the row that a sub-group shares out
    if not (strides or macro) or not reading.is_live(first.site):
        return
    if any(reading.selects_lanes(each.site) for each in family):
        return
    is_conditional = all(reading.is_conditional(each.site) for each in family)
    offset, is_stored = first.site.offset, any(each.access.writes for each in family)
    if macro:
        is_sure = over is _Over.SHARES and not any(
            _has_macro_offset(each, spacing) for each in reading.addresses
        )
        yield Clue(frozenset(), offset, f"strides by `{macro}`", is_conditional or not is_sure, macro=macro)
        return
    if width > 1 and not is_stored and reading.uses("shuffle_pair_down", "shuffle_pair_up"):
        return  # the later elements may be the next sub-group's
    lanes, tiling = strides[0].elements // width, _tiling(strides)
    if (
        lanes in LIKELY_SIZES
        and tiling
        and _has_no_padding(reading, first, tiling, strides[0].elements * spacing)
    ):
        yield Clue(exactly(lanes), offset, f"strides by {lanes} lanes", is_conditional)
        return
    if not (tiling or first.block):
        if strides[0].elements in LIKELY_SIZES[:-1] and _cannot_overlap(reading, family, strides):
            what = f"has room for {lanes} lanes"
            yield Clue(at_most(lanes), offset, what, is_conditional, is_weak=True)
        lanes = min((each.elements for each in strides if each.deals_out and is_stored), default=0)
    if LIKELY_SIZES[0] <= lanes < LIKELY_SIZES[-1] and (is_stored or lanes in LIKELY_SIZES):
        yield Clue(at_most(lanes), offset, f"has room for {lanes} lanes", is_conditional, not is_stored)


def _cannot_overlap(reading: Reading, family: list[Address], strides: list[_Stride]) -> bool:
    """Whether wider sub-groups would store over their own results, or combine an element twice."""
    stride, *longer = strides
    if stride.deals_out or family[0].access.space is Space.LOCAL:
        return False
    if all(each.access.writes for each in family):
        return True
    if (
        stride.over is _Over.ACCESSES
        and longer
        and longer[0].elements == stride.elements * (stride.times or 0)
    ):
        stride = longer[0]  # the loop is unrolled
    return stride.over is _Over.ROUNDS and any(map(_combines_lanes, reading.builtins))


def _combines_lanes(builtin: Builtin) -> bool:
    return builtin.kind is Kind.COLLECTIVE and builtin.operation not in ABSOLUTE


def _strides(reading: Reading, family: list[Address], spacing: int) -> list[_Stride]:
    """Returns the constant strides in elements, shortest first, but for those within one lane's element."""
    found = []
    for monomial, step in family[0].value.terms.items():
        if len(monomial) == 1 and step % spacing == 0 and (kind := _over(reading, monomial[0])):
            found.append(_Stride(abs(step) // spacing, *kind))
    offsets = sorted({_offset(each) // spacing for each in family})
    if gaps := {later - earlier for earlier, later in pairwise(offsets)}:
        found.append(_Stride(min(gaps), _Over.ACCESSES, len(offsets) if len(gaps) == 1 else None))
    return sorted(found, key=lambda each: (each.elements, not each.deals_out))


def _over(reading: Reading, symbol: Symbol) -> tuple[_Over, int | None] | None:
    if symbol is reading.sub_group:
        return _Over.SUB_GROUPS, None
    if symbol.operator != "rounds":
        return None
    frame, loop = cast("Scope", symbol.subject)
    tests = (frame.expressions.condition(each.condition) for each in loop.exits() if each.condition)
    if any(reading.sources(test) >= {reading.lane, symbol} for test in tests):
        return _Over.SHARES, None
    return _Over.ROUNDS, trip_count(frame, loop)


def _tiling(strides: list[_Stride]) -> _Stride | None:
    """Returns the stride that deals the memory out, if the shorter ones fill it exactly."""
    for stride, following in pairwise([*strides, strides[-1]]):
        if stride.deals_out:
            is_cut_short = stride.over is _Over.SUB_GROUPS and any(
                each.over is _Over.SHARES and stride.elements % each.elements == 0 for each in strides
            )
            return None if is_cut_short and following.elements > stride.elements else stride
        if stride.elements * (stride.times or 0) != following.elements or following is stride:
            return None
    return None


def _has_no_padding(reading: Reading, address: Address, tiling: _Stride, step: int) -> bool:
    """Whether nothing else can fill, or be meant to leave, a gap after each sub-group's `step` bytes."""
    for monomial, coefficient in address.value.terms.items():
        is_index = any(each is not reading.lane and each.operator != OBJECT for each in monomial)
        is_launchs = all(each.source for each in monomial)
        if is_index and not is_launchs and len(monomial) == 1 and abs(coefficient) < step:
            return False
    may_be_padded = reading.asks_for_size or address.access.space is Space.LOCAL
    return tiling.over is _Over.SHARES or not may_be_padded


def _macro_stride(reading: Reading, address: Value, spacing: int) -> tuple[str, _Over | None]:
    """Returns the host's macro that counts the elements from one sub-group's share to the next."""
    for monomial, step in address.terms.items():
        for index, factor in (monomial, monomial[::-1]) if len(monomial) == 2 and step == spacing else ():
            over, _ = (host_macro(factor) and _over(reading, index)) or (None, None)
            if over is _Over.SHARES or (over is _Over.SUB_GROUPS and not reading.asks_for_size):
                return host_macro(factor), over
    return "", None


def _has_macro_offset(address: Address, spacing: int) -> bool:
    """Whether a host's macro moves an access, as in `p[i + SIMD]`. A stride may then be two sizes."""
    terms = address.value.terms.items()
    return any(len(each) == 1 and host_macro(each[0]) and step == spacing for each, step in terms)


def _array_clues(reading: Reading, items: int | None) -> Iterator[Clue]:
    """Yields the bounds that an array has room for, with one element for each lane or for each sub-group."""
    for frame in reading.frames:
        for node in (each for each in frame.body.symbols.position if type(each) is tree.Subscript):
            array, site = frame.body.types.of(node.base), Site(frame, node)
            if not isinstance(array, Array) or not array.length or array.length >= LIKELY_SIZES[-1]:
                continue
            index, length = frame.value(node.index).symbol, array.length
            if index is reading.lane and length >= LIKELY_SIZES[0]:
                sizes, what = at_most(2 * length - 1), f"has an array for {length} lanes"
            elif index is reading.sub_group and items:
                sizes, what = at_least(-(-items // length)), f"has an array for {length} sub-groups"
            else:
                continue
            is_tested = any(index in reading.sources(each) for each in reading.conditions(site))
            if sizes and reading.is_live(site) and not is_tested and not reading.selects_lanes(site):
                yield Clue(sizes, site.offset, what, reading.is_conditional(site))
