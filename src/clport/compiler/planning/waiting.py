"""Refuses a kernel in which one sub-group may wait for another of its work-group.

The vendor's device runs each sub-group on its own. A port does not: its sub-groups meet at every exchange,
may share one hardware thread, or run one after another, so the awaited store might never come.
"""

from __future__ import annotations

from clport.base.diagnostics import Code
from clport.catalog.operations import Effect
from clport.compiler.analysis.memory.guards import Fact, Guards
from clport.compiler.analysis.numbering.algebra import Algebra, object_of
from clport.compiler.analysis.numbering.lanes import Lanes, used_dimensions
from clport.compiler.analysis.numbering.polynomials import Symbol
from clport.compiler.analysis.numbering.values import Frame, Numbering
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.uniformity import Level
from clport.compiler.analysis.waiting import waits
from clport.compiler.context import PassContext
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Access
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function
from clport.syntax.tree import Node
from clport.targets import WARP

_OPEN_LOOPS = ("while", "goto")
_POLLING = ("volatile", "__volatile", "atom")
_SUB_GROUP_IDS = ("get_sub_group_id", "sub-group in row")


def refuse_waits(context: PassContext) -> None:
    analysis = context.analysis
    kernels = [each for each in analysis.kernels.values() if _may_starve(context, each)]
    has_polls = bool(kernels) and any(word.startswith(_POLLING) for word in context.unit.words)
    functions = dict.fromkeys(each for kernel in kernels for each in kernel.function.reach)
    for function in (each for each in functions if _may_loop(each, has_polls)):
        body = analysis.body_of(function)
        for poll in waits(body, analysis.body_of) if body else ():
            if not (body and function.is_kernel and _awaits_other_groups(body, poll)):
                message = "this loop may wait for another sub-group, which a port cannot let run meanwhile"
                advice = "order the sub-groups with `barrier`, or update the data with atomics and no lock"
                context.report.error(Code.WAITING, poll.first.shown_at, message, advice)


def _may_starve(context: PassContext, kernel: Kernel) -> bool:
    """Whether it has several sub-groups that the target may not run independently."""
    function, geometry = kernel.function, kernel.geometry
    if (evidence := context.analysis.evidence.get(function)) and evidence.is_refused:
        return False  # it has its error
    is_warp = context.tolerated is Level.SUB_GROUP and geometry.size == WARP
    has_lanes = function.uses_sub_groups or any(each.size for each in kernel.stated)
    is_ordered = function in context.analysis.convergent and not function.uses_work_group
    return (has_lanes or is_ordered) and not is_warp and not geometry.is_one_sub_group


def _may_loop(function: Function, has_polls: bool) -> bool:
    return not function.words.isdisjoint(_OPEN_LOOPS) or (has_polls and "for" in function.words)


def _awaits_other_groups(kernel: Body, poll: Node) -> bool:
    """Whether the sub-group that polls a buffer is also the only one of its work-group that stores there."""
    polled = kernel.effects.accesses(poll)[:1]
    if not polled or polled[0].space is not Space.GLOBAL:
        return False
    algebra, guards = Algebra(), Guards()
    lanes = Lanes(algebra, kernel.geometry, used_dimensions([kernel]))
    frame = Frame(Numbering(algebra, lanes, {}), kernel)
    shared = {each for each in guards.at(frame, frame.flow.block_of(poll)).facts if _picks_one(each, lanes)}
    buffer = _object(frame, polled[0])
    for node in (*kernel.symbols.effects, *kernel.calls) if shared else ():
        if kernel.effects.own(node, constant_macros=True) & Effect.WRITE_GLOBAL:
            objects = [_object(frame, each) for each in kernel.effects.accesses(node) if each.writes]
            if not buffer or not objects or buffer in objects or None in objects:
                shared &= set(guards.at(frame, frame.flow.block_of(node)).facts)
    frame.numbering.close()
    return bool(shared)


def _picks_one(fact: Fact, lanes: Lanes) -> bool:
    """Whether it is `get_local_id(0) == 0` or its like, which holds in one sub-group at most."""
    others = [each for each in fact.value.symbols if each is not lanes.lane and each is not lanes.size.symbol]
    return fact.is_equality and len(others) == 1 and others[0].operator in _SUB_GROUP_IDS


def _object(frame: Frame, access: Access) -> Symbol | None:
    operand = access.operand
    return object_of(frame.value(operand) if access.is_pointer else frame.locations.of(operand).address)
