"""Finds the loops in which work-items take turns at memory, which no barrier can put in order."""

from __future__ import annotations

from collections.abc import Iterator

from clport.compiler.analysis.graph.loops import Loop
from clport.compiler.analysis.lockstep.buffers import LOCKING, has_atomics
from clport.compiler.analysis.lockstep.id_dependence import conditions, dimensions_of
from clport.compiler.analysis.lockstep.numbering import LOCAL_ID, GroupNumbering, places_of
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.numbering.induction import is_counted
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.analysis.waiting import waits
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node

_OPEN_LOOPS = ("while", "goto", "break")


def wait_in_group(numbering: GroupNumbering, space: Space) -> Node | None:
    """Returns an atomic operation on which a loop spins until another work-item of the group stores."""
    kernel = numbering.root.body
    callers = (each for each in kernel.function.reach if any(map(has_atomics, each.reach)))
    bodies = filter(None, map(kernel.bodies.of, callers))
    polls = {poll for body in bodies for poll in waits(body, kernel.bodies.of)}
    accesses = numbering.accesses(space) if polls else []
    for access in (each for each in accesses if each.operand.is_atomic):
        poll = next((node for _, node in places_of(access) if node in polls), None)
        if poll and (space is Space.LOCAL or (_is_lock(access, accesses) and _is_shared(numbering, access))):
            return poll
    return None


def _is_lock(poll: Access, accesses: list[Access]) -> bool:
    """Whether it takes what another access gives back. Any other wait on a buffer may be for other groups."""
    stores = (each for each in accesses if each.writes and each is not poll)
    is_released = any(each.region.address == poll.region.address for each in stores)
    return is_released and poll.frame.body.name_called(poll.node) in LOCKING


def _is_shared(numbering: GroupNumbering, access: Access) -> bool:
    """Whether it has one place for the whole group, and no test on the id but one like `gid < n`."""
    if next(dimensions_of(numbering, [access.region.address]), None) is not None:
        return False
    for frame, node in places_of(access):
        for test in filter(_has_id, conditions(frame, frame.flow.controlling([frame.flow.block_of(node)]))):
            operators = {each.operator for each in numbering.inputs([test])}
            if "==" in operators or "argument" not in operators:
                return False
    return True


def contested_store(numbering: GroupNumbering, space: Space) -> tuple[Access, Access] | None:
    """Returns a store that a loop repeats until the work-item finds its own tag there, and that load."""
    if not any(map(_may_have_open_loop, numbering.root.body.function.reach)):
        return None
    accesses = numbering.accesses(space)
    loads = {
        (each.frame, each.node): each for each in accesses if not (each.writes or each.operand.is_pointer)
    }
    for store in accesses:
        if not isinstance(store.node, tree.Assignment) or store.node.operator != "=":
            continue
        loops = store.frame.flow.loops_around(store.node)
        if not loops or is_counted(store.frame.body, loops[0]):
            continue
        stored = store.frame.value(store.node.value)
        for found, tag in _comparisons(numbering, store, loops[0]):
            places = (numbering.unfollowed.get(each) for each in numbering.inputs([found]))
            for load in (loads[each] for each in places if each in loads):
                if _reads_back(store, load) and _is_tag(numbering, tag, stored, store.region.address):
                    return store, load
    return None


def _may_have_open_loop(function: Function) -> bool:
    """Whether it has one of the words for that, or a `for` with no step."""
    is_named = not function.words.isdisjoint(_OPEN_LOOPS)
    return is_named or any("\n;\n)\n" in each.listing for each in function.items)


def _comparisons(numbering: GroupNumbering, store: Access, loop: Loop) -> Iterator[tuple[Value, Value]]:
    """Yields the operands, both ways round, of each `==` and `!=` that a loop branches on."""
    for symbol in numbering.inputs(conditions(store.frame, loop.blocks())):
        if symbol.operator == "==":
            left, right = symbol.operands
            yield from ((left, right), (right, left))


def _reads_back(store: Access, load: Access) -> bool:
    is_after = load.frame is store.frame and store.frame.flow.dominates(store.node, load.node)
    return is_after and load.region.address == store.region.address


def _is_tag(numbering: GroupNumbering, tag: Value, stored: Value, address: Value) -> bool:
    """Whether it tells the work-item's store from another's: it is the value, or an id in a shared place."""
    if tag == stored:
        return next(dimensions_of(numbering, [stored]), None) is not None
    return _has_id(tag) and _has_id(stored) and not _has_id(address)


def _has_id(value: Value) -> bool:
    """Whether an id goes into a value other than by way of a load."""
    seen: set[Symbol] = set()
    pending = list(value.symbols)
    while pending:
        if (symbol := pending.pop()).operator == LOCAL_ID:
            return True
        if symbol not in seen and not symbol.operator.startswith("load"):
            seen.add(symbol)
            pending += (each for operand in symbol.operands for each in operand.symbols)
    return False
