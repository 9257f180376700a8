"""Where a kernel takes its sub-group to end, such as at a scan's total, the top of a tree or a halo.

Each of these could also be meant for a part of a wider sub-group, so any other clue overrules them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from clport.catalog.builtins import Kind
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.analysis.sizes.clues import LIKELY_SIZES, Clue, exactly
from clport.compiler.analysis.sizes.named_lanes import (
    ABSOLUTE,
    always_runs,
    as_relative,
    highest,
    lanes_named,
)
from clport.compiler.analysis.sizes.reading import Reading, Site, is_part_of_id, without_wrapping
from clport.compiler.sema.body import Body
from clport.compiler.sema.callees import Callee
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Space
from clport.syntax import tree

_PAIRS = ("shuffle_pair_down", "shuffle_pair_up")
_DOWN = ("shuffle_down", "shuffle_pair_down")
_UP = ("shuffle_up", "shuffle_pair_up")
_FOLDING = ("shuffle_xor", *_DOWN)
_BALLOT = "sub_group_ballot"
_SUM = "sub_group_reduce_add"
_DIVIDING = ("/", ">>", "*")
_FLOAT = re.compile(r"(\d+\.\d*|\.\d+)[fFhH]?")
_FULL_MASKS = {(1 << lanes) - 1: lanes for lanes in (8, 16, 32)}


def clues(reading: Reading) -> Iterator[Clue]:
    if reading.asks_for_size:
        return
    finders = _scan_total, _tree, _halos, _ballots, _edges, _dealt, _totals, _round_robin, _positions
    for size, site, what in (found for each in finders for found in each(reading)):
        if size in LIKELY_SIZES and reading.is_live(site):
            yield Clue(exactly(size), site.offset, what, reading.is_conditional(site), is_weak=True)


def _scan_total(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size of a kernel that scans, and singles out one lane besides the first."""
    if not any("_scan_" in each.name and each.kind is Kind.COLLECTIVE for each in reading.builtins):
        return
    named = {lane: site for lane, site in _tested_lanes(reading) if lane}
    turns = (
        (_first_turn(reading, test), site) for test, site in _lane_tests(reading) if test.operator != "=="
    )
    named |= {lane: site for lane, site in turns if lane + 1 in LIKELY_SIZES}  # as in `lane >= 15`
    for site, builtin, arguments in reading.calls():
        names_lane = builtin.operation in ABSOLUTE and builtin.kind is not Kind.WORK_GROUP
        if names_lane and len(arguments) == 2 and (lane := site.frame.value(arguments[1]).constant):
            named[lane] = site
    if len(named) == 1:
        [(last, site)] = named.items()
        if _may_have_scanned(site) and _takes_scan(site):
            yield last + 1, site, f"takes a scan's total from lane {last}"


def _may_have_scanned(site: Site) -> bool:
    """Whether a scan can run before the site: earlier in its function, in a loop with it, or in a caller."""
    body, flow = site.frame.body, site.frame.flow
    position, loops = body.symbols.position, set(flow.loops_around(site.node))
    inside = set(tree.walk(site.node))
    return bool(site.frame.caller) or any(
        position[call] < position[site.node] or call in inside or loops.intersection(flow.loops_around(call))
        for call, callee in body.calls.items()
        if _scans(callee)
    )


def _takes_scan(site: Site) -> bool:
    """Whether a broadcast, or the code that a test of the lane picks, may use the result of a scan."""
    body = site.frame.body
    picked = site.node if body.builtin(site.node) else body.enclosing(site.node, tree.If, tree.Conditional)
    if not picked or any(isinstance(each, tree.Jump) for each in tree.walk(picked)):
        return True
    pending, seen = [picked], set[Variable]()
    for node in (each for root in pending for each in tree.walk(root)):  # which grows
        if node in body.calls and _scans(body.calls[node]):
            return True
        if (variable := body.symbols.variables.get(node)) and variable not in seen:
            if variable.escapes or not variable.is_private or (variable.is_parameter and site.frame.caller):
                return True
            seen.add(variable)
            pending += (*variable.declarators, *(write for _, write in variable.writes))
    return False


def _scans(callee: Callee) -> bool:
    helpers = (each for function in callee.functions for each in function.reach)
    return any("_scan_" in row.name for row in (*callee.builtins, *(e for h in helpers for e in h.builtins)))


def _tree(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size of a kernel that only scans by shuffles, or reduces so and takes its first lane's."""
    if any(each.kind is Kind.COLLECTIVE and each.operation not in ABSOLUTE for each in reading.builtins):
        return
    shuffles = list(_shuffles(reading))
    operations = {operation for _, operation, _ in shuffles}
    is_scan = operations.issubset(_UP)
    steps = _UP if is_scan else _FOLDING
    if operations.isdisjoint(steps) or not operations.issubset((*steps, *ABSOLUTE)):
        return
    if not (_tests_whole_lane(reading) if is_scan else _takes_first_lane(reading, shuffles)):
        return
    distances: dict[int, Site] = {}
    is_looped = False
    for site, operation, distance in shuffles:
        if operation in steps:
            distances[highest(reading, site, distance)] = site
            is_looped |= distance.constant is None
    top = max(distances, default=0)
    if top and 0 not in distances and (is_looped or {1, top // 2} <= distances.keys()):
        what = f"scans {2 * top} lanes" if is_scan else f"reduces {2 * top} lanes for its first"
        yield 2 * top, distances[top], what


def _shuffles(reading: Reading) -> Iterator[tuple[Site, str, Value]]:
    """Yields each shuffle and broadcast with its operation, and its lane or, if it has one, its distance."""
    for site, builtin, arguments in reading.calls():
        if builtin.kind in (Kind.SHUFFLE, Kind.COLLECTIVE) and len(arguments) == builtin.arguments:
            operand = site.frame.value(arguments[-1])
            relative = as_relative(reading, site, operand) if builtin.operation == "shuffle" else None
            yield site, *(relative or (builtin.operation, operand))


def _tests_whole_lane(reading: Reading) -> bool:
    """Whether no test takes a part of the lane or of an id, as one for a segment's start would."""
    if any(is_part_of_id(each) for site in _branches(reading) for each in reading.sources(_test(site))):
        return False
    operands = ([without_wrapping(each) for each in test.operands] for test, _ in _lane_tests(reading))
    return all(not each or any(reading.lane in side.symbols for side in each) for each in operands)


def _takes_first_lane(reading: Reading, shuffles: list[tuple[Site, str, Value]]) -> bool:
    """Whether a test or a broadcast picks lane 0, and none picks another."""
    picked = {lane for lane, _ in _tested_lanes(reading)}
    picked |= {lane.constant for _, operation, lane in shuffles if operation in ABSOLUTE}
    return picked == {0}


def _halos(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size for each `shuffle_down(p[i], p[i + 16], 1)`, which takes the two for one row."""
    for site, builtin, arguments in reading.calls() if reading.uses(*_PAIRS) else ():
        if builtin.operation not in _PAIRS or len(arguments) != builtin.arguments:
            continue
        first, second = (_load_in(site.frame.value(each)) for each in arguments[:2])
        if first and second and first.subject == second.subject:
            gap = (second.operands[0] - first.operands[0]).constant
            spacing = _spacing(reading, first.operands[0])
            if gap and spacing and gap % spacing == 0:
                yield gap // spacing, site, f"loads the next sub-group's values {gap // spacing} further on"


def _load_in(value: Value) -> Symbol | None:
    """Returns the one load that a value is, at least in the lanes that a condition picks."""
    loads = [each for each in value.symbols if each.operator == "load"]
    return loads[0] if len(loads) == 1 else None


def _edges(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size of a kernel that reads the next lane, and treats lane 15 apart for having none."""
    distances: set[int | None] = set()
    for site, builtin, arguments in reading.calls() if reading.uses("shuffle", *_DOWN) else ():
        if builtin.operation in ("shuffle", *_DOWN) and len(arguments) == builtin.arguments:
            own = Value.of(0 if builtin.operation in _DOWN else reading.lane)
            distances.add((without_wrapping(site.frame.value(arguments[-1])) - own).constant)
    ahead = {each for each in distances if each and 0 < each < LIKELY_SIZES[0] // 2}
    turns = {_first_turn(reading, test): site for test, site in _lane_tests(reading)} if ahead else {}
    if last := max(turns, default=0):
        for distance in sorted(ahead):
            yield last + distance, turns[last], f"takes lane {last} to have no lane {distance} further on"


def _first_turn(reading: Reading, test: Symbol) -> int:
    """Returns the first lane for which a test differs from lane 0's, or 0 unless it is a plain comparison."""
    if not any(without_wrapping(each).terms.get((reading.lane,)) for each in test.operands):
        return 0
    plain = Value.of(test)
    first, *others = (reading.given(plain, {reading.lane: each}).constant for each in range(LIKELY_SIZES[-1]))
    return next((lane for lane, holds in enumerate(others, 1) if holds != first), 0)


def _dealt(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size of a kernel whose only test of the lane is `lane == i`, in a loop of reductions."""
    if not any(each.kind is Kind.COLLECTIVE for each in reading.builtins):
        return
    tests = dict(_lane_tests(reading))
    for test, site in tests.items() if len(tests) == 1 else ():
        others = set(test.operands) - {Value.of(reading.lane)}
        if test.operator == "==" and len(others) == 1 and (counter := others.pop()).constant is None:
            lanes = highest(reading, site, counter) + 1
            if not _stores_for_work_group(reading):
                yield lanes, site, f"gives a result to each of {lanes} lanes"


def _stores_for_work_group(reading: Reading) -> bool:
    """Whether all sub-groups would store in the same places, so that the work-group must be just one."""
    stores = [each for each in reading.addresses if each.access.writes]
    inputs = {symbol for each in stores for symbol in reading.sources(each.value)}
    is_apart = any(
        each is reading.sub_group or each.operator == "id" or is_part_of_id(each) for each in inputs
    )
    return not is_apart and not any(each.access.is_atomic for each in stores)


def _round_robin(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size of a kernel that only broadcasts each lane's own element or part of a block, in turn.

    A wider sub-group would have lanes whose elements nobody reads.
    """
    exchanges = [each for each in reading.builtins if each.kind in (Kind.SHUFFLE, Kind.COLLECTIVE)]
    if not exchanges or any(each.operation not in ABSOLUTE for each in exchanges):
        return
    widths = [each.block.width for each in reading.addresses if each.block and not each.access.writes]
    sources: dict[int, Site] = {}
    for site, builtin, arguments in reading.calls():
        if builtin not in exchanges or len(arguments) != 2:
            continue
        value, lane = map(site.frame.value, arguments)
        inputs = reading.sources(value)
        is_by_id = any(each.subject == ("get_global_id", 0) for each in inputs)
        is_of_block = min(widths, default=1) > 1 and reading.lane not in inputs
        if not (is_by_id or is_of_block or inputs >= {reading.lane, reading.sub_group}):
            return
        if lane.constant is not None:
            sources[lane.constant] = site
        elif (named := lanes_named(reading, lane)) and always_runs(reading, site, lane):
            sources |= dict.fromkeys(named, site)
        else:
            return
    if sources and sources.keys() == set(range(len(sources))):
        yield len(sources), sources[0], f"reads from each of {len(sources)} lanes in turn"


def _positions(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields 16 for a test of `sg * 16 + lane`, and for an access at `group * row + sg * 16`."""
    if not reading.uses("sub_group_id"):
        return
    group = reading.root.lanes.query("get_group_id", 0)
    sums = [
        (without_wrapping(side), Value.of(reading.lane), site)
        for test, site in _lane_tests(reading)
        for side in test.operands
    ]
    if group and reading.row:
        buffers = (each for each in reading.addresses if each.access.space is not Space.LOCAL)
        sums += ((each.value, group * reading.row, each.site) for each in buffers)
    for value, unit, site in sums:
        spacing, step = value.terms.get(next(iter(unit.terms)), 0), value.terms.get((reading.sub_group,), 0)
        if spacing and step % spacing == 0:
            yield step // spacing, site, f"takes its sub-groups to start {step // spacing} work-items apart"


def _totals(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size for a mean, `sum(p[id]) / 16`, and for a count of all lanes, `sum(x > 0) == 16`."""
    for frame in reading.frames if any(each.name == _SUM for each in reading.builtins) else ():
        body = frame.body
        for node in body.symbols.position:
            if type(node) is not tree.Binary or node.operator not in (*_DIVIDING, "==", "!="):
                continue
            variable = body.symbols.variables.get(call := body.symbols.resolved(node.left))
            call = tree.unwrapped((variable and variable.definition) or call)
            builtin, lanes = body.builtin(call), _divisor(body, node)
            if not (isinstance(call, tree.Call) and builtin and builtin.name == _SUM and lanes):
                continue
            term = frame.value(call.arguments[0])
            if node.operator in _DIVIDING and _is_one_element(term):
                yield lanes, Site(frame, node), f"takes the mean of {lanes} lanes"
            elif node.operator not in _DIVIDING and _is_truth(term):
                yield lanes, Site(frame, node), f"takes a count of {lanes} lanes for all"


def _divisor(body: Body, node: tree.Binary) -> int | None:
    """Returns 16 for `/ 16`, `>> 4`, `* (1.0f / 16)` and `* 0.0625f`, and for a comparison with 16."""
    number = _number(body, node.right)
    if number and node.operator == ">>":
        number = 2 ** min(number, LIKELY_SIZES[-1])
    elif number and node.operator == "*":
        number = 1 / number
    return int(number) if number in LIKELY_SIZES and number else None


def _number(body: Body, node: tree.Node) -> float | None:
    node = tree.unwrapped(node)
    while isinstance(node, tree.Cast):
        node = tree.unwrapped(node.operand)
    if (whole := body.types.value(node)) is not None:
        return whole
    if isinstance(node, tree.Binary) and node.operator == "/":
        left, right = _number(body, node.left), _number(body, node.right)
        return left / right if left and right else None
    literal = _FLOAT.fullmatch(node.first.text) if node.first is node.last else None
    return float(literal[1]) if literal else None


def _is_truth(value: Value) -> bool:
    test = value.symbol or (Value.of(1) - value).symbol
    return test is not None and (test.low, test.high) == (0, 1)


def _is_one_element(value: Value) -> bool:
    """Whether it is made from a single load, and is no sum that a loop has gathered."""
    loads, seen, pending = 0, set[Symbol](), list(value.symbols)
    while pending:
        if (symbol := pending.pop()) in seen:
            continue
        seen.add(symbol)
        if symbol.operator == "load":
            loads += 1
        elif symbol.operands:
            pending += (each for operand in symbol.operands for each in operand.symbols)
        elif not symbol.source:
            return False
    return loads == 1


def _ballots(reading: Reading) -> Iterator[tuple[int, Site, str]]:
    """Yields the size for each `sub_group_ballot(p).x == 0xffff`, which asks whether all lanes have voted."""
    for frame in reading.frames if any(each.name == _BALLOT for each in reading.builtins) else ():
        body = frame.body
        for test in body.symbols.position:
            if type(test) is tree.Binary and test.operator in ("==", "!="):
                for word, mask in ((test.left, test.right), (test.right, test.left)):
                    lanes = _FULL_MASKS.get(body.types.value(mask) or 0)
                    if lanes and _is_ballot(body, word):
                        yield lanes, Site(frame, test), f"takes a ballot of {lanes} lanes for a full one"


def _is_ballot(body: Body, word: tree.Node) -> bool:
    """Whether it is the first word of one, directly or through variables."""
    word = body.symbols.resolved(word)
    if not isinstance(word, tree.Member) or word.name not in ("x", "s0"):
        return False
    variable = body.symbols.variables.get(whole := tree.unwrapped(word.base))
    builtin = body.builtin(tree.unwrapped((variable and variable.definition) or whole))
    return builtin is not None and builtin.name == _BALLOT


def _spacing(reading: Reading, offset: Value) -> int:
    """Returns how far an offset moves from one lane to the next."""
    return sum(offset.terms.get((each,), 0) for each in offset.symbols if reading.counts_lanes(each))


def tests_only_first_lane(reading: Reading) -> bool:
    return {lane for lane, _ in _tested_lanes(reading)} == {0}


def _tested_lanes(reading: Reading) -> Iterator[tuple[int | None, Site]]:
    """Yields the number that each branch on the lane compares it with, or None for another kind of test."""
    return ((_lane_in(reading.lane, test), site) for test, site in _lane_tests(reading))


def _lane_tests(reading: Reading) -> Iterator[tuple[Symbol, Site]]:
    for site in _branches(reading) if reading.uses("sub_group_local_id") else ():
        for symbol in _test(site).symbols:
            if reading.lane in reading.sources(Value.of(symbol)):
                yield symbol, site


def _branches(reading: Reading) -> Iterator[Site]:
    """Yields each condition but those of loops."""
    for frame in reading.frames:
        for block in frame.flow.blocks:
            if block.condition and not isinstance(block.terminator, tree.Loop):
                yield Site(frame, block.condition)


def _test(site: Site) -> Value:
    return site.frame.expressions.condition(site.node)


def _lane_in(lane: Symbol, test: Symbol) -> int | None:
    if test is lane:
        return 0
    if test.operator != "==":
        return None
    gap = without_wrapping(test.operands[0] - test.operands[1])
    sign = gap.terms.get((lane,), 0)
    return Value.of(lane).plus(gap, -sign).constant if abs(sign) == 1 else None
