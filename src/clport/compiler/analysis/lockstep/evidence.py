"""The evidence for each kernel: a barrier that only some work-items reach, or two that meet without one."""

from __future__ import annotations

import re
from collections.abc import Hashable
from contextlib import closing
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clport.compiler.analysis.lockstep.builds import Build, builds_of
from clport.compiler.analysis.lockstep.divergent_barriers import DivergentBarriers, has_barrier
from clport.compiler.analysis.lockstep.numbering import GroupNumbering
from clport.compiler.analysis.lockstep.paired_barriers import crossed_barrier
from clport.compiler.analysis.lockstep.screen import IDS, local_words, suspicion
from clport.compiler.analysis.lockstep.search import Search
from clport.compiler.analysis.lockstep.slices import slice_for
from clport.compiler.analysis.memory.exemptions import Exemptions
from clport.compiler.sema.geometry import attributes
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.preprocessor import Program

HINT = re.compile(r"local(?<![^\W_]local)\b|barrier")
"""A source with evidence has one of these."""


class Evidence(NamedTuple):
    offset: int
    """That of the barrier, or of the later access."""
    cause: int
    """That of the branch, or of the earlier access."""
    is_barrier: bool
    is_crossed: bool = False
    """Whether the barrier stands for one in another arm, so that predication would change the order."""


_KNOWN: WeakKeyDictionary[Program, dict[tuple[Hashable, bool], Evidence | None]] = WeakKeyDictionary()
"""By a build's code, and whether races were sought. The sides of a divided template share most builds."""


def evidence_in(unit: Unit) -> dict[Function, Evidence]:
    """Returns the kernels that name no sub-group and are still not portable, each with why."""
    found = ((each, _of_kernel(unit, each)) for each in unit.kernels if _is_suspect(unit, each))
    return {kernel: evidence for kernel, evidence in found if evidence}


def divergent_barrier(unit: Unit, kernel: Function) -> Evidence | None:
    """Returns a barrier that only some work-items reach, in a kernel that may use sub-groups."""
    return _of_kernel(unit, kernel, seeks_races=False)


def _is_suspect(unit: Unit, kernel: Function) -> bool:
    """A kernel that asks for no id is meant for one work-item."""
    if kernel.uses_sub_groups or all(each.words.isdisjoint(IDS) for each in kernel.reach):
        return False
    if not has_barrier(kernel) and kernel.words.isdisjoint(local_words(unit)):
        return False
    return not any(each.size for each in attributes(unit, kernel))


def _of_kernel(unit: Unit, kernel: Function, seeks_races: bool = True) -> Evidence | None:
    """Returns a barrier rather than a race, since the port has more to do for one."""
    known, race = _KNOWN.setdefault(unit.program, {}), None
    for build in builds_of(unit, kernel):
        if (key := (build.code, seeks_races and not race)) not in known:
            known[key] = _of_build(unit, kernel, build, key[1])
        if (found := known[key]) and found.is_barrier:
            return found
        race = race or found
    return race


def _of_build(unit: Unit, kernel: Function, build: Build, seeks_races: bool) -> Evidence | None:
    of_barriers, arrays = suspicion(unit, kernel, build.item_of(kernel) or kernel.item)
    seeks_races &= arrays != frozenset()
    if not (of_barriers or seeks_races) or not (body := build.of(kernel)):
        return None
    with closing(GroupNumbering(body, build.shape)) as numbering:
        barrier = _barrier(numbering) if of_barriers else None
        return barrier or (_race(unit, numbering, arrays) if seeks_races else None)


def _barrier(numbering: GroupNumbering) -> Evidence | None:
    if not (found := list(DivergentBarriers(numbering).below(numbering.root))):
        return None
    (_, branch, calls), crossed = found[0], crossed_barrier(found)
    barrier, test = crossed or calls[0], branch.condition or calls[0]
    return Evidence(barrier.first.shown_at, test.first.shown_at, True, crossed is not None)


def _race(unit: Unit, numbering: GroupNumbering, arrays: frozenset[str] | None) -> Evidence | None:
    slice_ = slice_for(numbering, numbering.local_accesses(arrays))
    race = Search(slice_, Exemptions(unit).covers).race() if slice_ else None
    return race and Evidence(race.later.node.first.shown_at, race.earlier.node.first.shown_at, False)
