"""Proves that two lanes touch the same byte, by finding two in a first sub-group and a first round."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from clport.compiler.analysis.memory.regions import Region
from clport.compiler.analysis.numbering.lanes import Lanes
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.syntax.conditions import BINARY

_Setting = dict[Symbol, int]
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    **{name: BINARY[name] for name in ("&", "|", "^", "/", "%", "<", "==", "&&", "||")},
    "floor/": int.__floordiv__,
    "floor%": int.__mod__,
    "min": min,
    "max": max,
}
_FROM_ZERO = frozenset({"rounds", "get_local_id", "get_sub_group_id", "sub-group in row"})


def has_witness(lanes: Lanes, earlier: Region, later: Region, carrier: Symbol | None) -> bool:
    """Whether they overlap in some launch. A condition that all lanes share is taken to hold in one."""
    extents = earlier.extent.constant, later.extent.constant
    if not (extents[0] and extents[1] and earlier.guard.is_complete and later.guard.is_complete):
        return False
    common = Value({m: c for m, c in earlier.address.terms.items() if later.address.terms.get(m) == c})
    scope = carrier.subject if carrier else None
    common = Value({m: c for m, c in common.terms.items() if not any(s.axes or scope in s.loops for s in m)})
    for settings in _sub_groups(lanes, earlier.address.axes | later.address.axes):
        firsts = _starts(earlier, common, settings, {})
        seconds = _starts(later, common, settings, {carrier: 1} if carrier else {})
        for (lane, first), (other, second) in ((a, b) for a in firsts.items() for b in seconds.items()):
            if lane != other and -extents[0] < first - second < extents[1]:
                return True
    return False


def _sub_groups(lanes: Lanes, axes: int) -> Iterator[list[_Setting]]:
    """Yields the lanes of a first sub-group, for each id along which it may lie."""
    numbers = range(lanes.count)
    if not lanes.open_ids:
        yield [{lanes.lane: lane, **_ids_of(lanes, lane)} for lane in numbers]
    for along in [each for each in lanes.open_ids if each.axes & axes] or lanes.open_ids[:1]:
        yield [{lanes.lane: lane, along: lane} for lane in numbers]


def _ids_of(lanes: Lanes, lane: int) -> _Setting:
    setting = {}
    for symbol in lanes.ids:
        lane, setting[symbol] = divmod(lane, int(symbol.high) + 1)
    return setting


def _starts(region: Region, origin: Value, settings: list[_Setting], rounds: _Setting) -> dict[int, int]:
    """Returns the offset from `origin` for each lane that is known to make the access."""
    offset, found = region.address - origin, {}
    for lane, setting in enumerate(settings):
        setting = setting | rounds
        if _passes(region, setting) and (start := _evaluated(offset, setting)) is not None:
            found[lane] = start
    return found


def _passes(region: Region, setting: _Setting) -> bool:
    for value, is_equality, _ in region.guard.facts:
        number = _evaluated(value, setting)
        if value.axes if number is None else number < 0 or (is_equality and number):
            return False
    return True


def _evaluated(value: Value, setting: _Setting) -> int | None:
    total = 0
    for monomial, term in value.terms.items():
        factors = [_of_symbol(each, setting) for each in monomial]
        if None in factors and 0 not in factors:
            return None
        for factor in factors:
            term *= factor or 0
        total += term
    return total


def _of_symbol(symbol: Symbol, setting: _Setting) -> int | None:
    if symbol in setting or symbol.operator in _FROM_ZERO:
        return setting.get(symbol, 0)
    if symbol.operator not in _OPERATORS or len(symbol.operands) != 2:
        return None
    left, right = (_evaluated(each, setting) for each in symbol.operands)
    return None if left is None or right is None else int(_OPERATORS[symbol.operator](left, right))
