"""Finds kernels in which a work-item may spin until another has gone on.

If that other also waited for it, at a barrier of a pack or under the mask of a whole warp, neither would end.
"""

from __future__ import annotations

from clport.catalog.operations import Effect
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.numbering.induction import is_counted
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function

_POLLING = Effect.VOLATILE | Effect.ATOMIC | Effect.FENCE
"""Without one of these, a loop need never see another's store."""


def may_wait(analysis: AnalysisResults, kernel: Function) -> bool:
    """Whether the kernel polls memory, and has a loop that what it loads may keep running."""
    bodies = [analysis.body_of(each) for each in kernel.reach]
    if None in bodies:
        return True
    known = list(filter(None, bodies))
    return any(map(_has_open_loop, known)) and any(map(_polls, known))


def _has_open_loop(body: Body) -> bool:
    return not all(is_counted(body, loop) for loop in flow_of(body).loops)


def _polls(body: Body) -> bool:
    """A barrier is no way to poll, since the other work-items have to come to it too."""
    unseen = {call for call, callee in body.calls.items() if callee.functions or callee.is_unknown}
    effects = (
        body.effects.own(node, constant_macros=True) for node in body.symbols.position if node not in unseen
    )
    return any(each & _POLLING and not each & Effect.CONVERGENT for each in effects)
