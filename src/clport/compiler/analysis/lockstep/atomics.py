"""Pairs of atomics whose order a kernel counts on. One in an open loop may be a lock's or a poll's."""

from __future__ import annotations

import re

from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.numbering.induction import is_counted
from clport.compiler.analysis.numbering.polynomials import ZERO, Value
from clport.syntax import tree

_SETS = re.compile(r"(?<!compare)_(xchg|exchange|store|init)")
_COUNTS = re.compile(r"_(add|sub|inc|dec|min|max|and|or|xor)")
_IDEMPOTENT = re.compile(r"_(min|max|and|or)")


def counts_after_reset(earlier: Access, later: Access) -> bool:
    """Whether one atomic sets a counter, and another updates it."""
    is_reset = _is_dropped(earlier) and _SETS.search(_name(earlier))
    return bool(is_reset and _COUNTS.search(_name(later))) and _runs_a_fixed_count(later)


def reads_total(earlier: Access, later: Access) -> bool:
    """Whether one atomic gathers a total, and another is there to fetch it, as `atomic_or(p, 0)` is."""
    if not _COUNTS.search(_name(earlier)) or _only_fetches(earlier) or _is_dropped(later):
        return False
    fetches = _only_fetches(later) or _repeats(earlier, later) or bool(_SETS.search(_name(later)))
    return fetches and _runs_a_fixed_count(later)


def _repeats(earlier: Access, later: Access) -> bool:
    """Whether a work-item makes the same idempotent update again, which can only be for its result."""
    is_same = earlier is not later and (_name(earlier), _operands(earlier)) == (
        _name(later),
        _operands(later),
    )
    return is_same and bool(_IDEMPOTENT.search(_name(later)))


def _operands(atomic: Access) -> list[Value]:
    return [atomic.frame.value(each) for each in atomic.node.children()[2:]]


def _only_fetches(atomic: Access) -> bool:
    """Whether it is a load, an update by 0, or a compare-and-exchange that stores what it expects."""
    name, operands = _name(atomic), _operands(atomic)
    if name.endswith("cmpxchg"):
        return len(set(operands)) == 1
    return "_load" in name or (bool(_COUNTS.search(name)) and operands[:1] == [ZERO])


def _name(access: Access) -> str:
    return access.frame.body.name_called(access.node) if access.operand.is_atomic else ""


def _is_dropped(access: Access) -> bool:
    return isinstance(access.frame.body.user(access.node), tree.ExpressionStatement)


def _runs_a_fixed_count(access: Access) -> bool:
    return all(is_counted(access.frame.body, each) for each in access.frame.flow.loops_around(access.node))
