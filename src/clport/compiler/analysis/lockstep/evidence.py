"""The evidence for each kernel: a barrier that only some work-items reach, or two that meet without one."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable
from contextlib import closing
from enum import Enum, auto
from functools import cache, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clport.compiler.analysis.lockstep.buffers import may_share_buffer
from clport.compiler.analysis.lockstep.builds import Build, builds_of
from clport.compiler.analysis.lockstep.divergent_barriers import DivergentBarriers, has_barrier
from clport.compiler.analysis.lockstep.locks import contested_store, wait_in_group
from clport.compiler.analysis.lockstep.numbering import GroupNumbering
from clport.compiler.analysis.lockstep.paired_barriers import crossed_barrier
from clport.compiler.analysis.lockstep.read_backs import reads_back
from clport.compiler.analysis.lockstep.screen import IDS, local_words, suspicion
from clport.compiler.analysis.lockstep.search import Search
from clport.compiler.analysis.lockstep.slices import slice_for
from clport.compiler.analysis.memory.exemptions import Exemptions
from clport.compiler.sema.geometry import attributes
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.preprocessor import Program
from clport.syntax.tree import Node

_WORDS = re.compile(
    r"local(?<![^\W_]local)\b|barrier|volatile(?! \w+ \w+ =)|CLK_GLOBAL|xchg|_exch|_and_set"
    r"|typedef[\w\s]*global"
)


class _Hint:
    def search(self, text: str, /) -> bool:
        return bool(_WORDS.search(text)) or reads_back(text)


HINT = _Hint()
"""A source with evidence passes this test."""


class Reliance(Enum):
    """What a kernel needs of its device."""

    BARRIER = auto()
    """Only some work-items reach a barrier."""
    CROSSED_BARRIERS = auto()
    """The barrier also stands for one in another arm, so that predication would change the order."""
    LOCAL_ORDER = auto()
    GLOBAL_ORDER = auto()
    WAIT = auto()
    """A work-item spins until another of its group stores."""
    CONTEST = auto()
    """Work-items store to one place at once, and load it to see who has won."""


ORDERS = {Space.LOCAL: Reliance.LOCAL_ORDER, Space.GLOBAL: Reliance.GLOBAL_ORDER}


class Evidence(NamedTuple):
    offset: int
    """That of the barrier, or of the later access."""
    cause: int
    """That of the branch, or of the earlier access."""
    reliance: Reliance

    @property
    def is_barrier(self) -> bool:
        return self.reliance in (Reliance.BARRIER, Reliance.CROSSED_BARRIERS)

    @property
    def is_refused(self) -> bool:
        return self.reliance in (Reliance.CROSSED_BARRIERS, Reliance.WAIT, Reliance.CONTEST)


_KNOWN: WeakKeyDictionary[Program, dict[tuple[Hashable, bool], Evidence | None]] = WeakKeyDictionary()
"""By a build's code, and whether races were sought. The sides of a divided template share most builds."""


def evidence_in(unit: Unit) -> dict[Function, Evidence]:
    """Returns the kernels that name no sub-group and are still not portable, each with why."""
    return {kernel: evidence for kernel in unit.kernels if (evidence := evidence_of(unit, kernel))}


def evidence_of(unit: Unit, kernel: Function) -> Evidence | None:
    return _of_kernel(unit, kernel) if _is_suspect(unit, kernel) else None


def divergent_barrier(unit: Unit, kernel: Function) -> Evidence | None:
    """Returns a barrier that only some work-items reach, in a kernel that may use sub-groups."""
    return _of_kernel(unit, kernel, seeks_races=False)


def _is_suspect(unit: Unit, kernel: Function) -> bool:
    """A kernel that asks for no id is meant for one work-item."""
    if kernel.uses_sub_groups or all(each.words.isdisjoint(IDS) for each in kernel.reach):
        return False
    if not (has_barrier(kernel) or kernel.words & local_words(unit) or may_share_buffer(unit, kernel)):
        return False
    return not any(each.size for each in attributes(unit, kernel))


def _of_kernel(unit: Unit, kernel: Function, seeks_races: bool = True) -> Evidence | None:
    """Returns a barrier or a refusal rather than a race, since the port has more to do for one."""
    known, race = _KNOWN.setdefault(unit.program, {}), None
    shares_buffer = cache(partial(may_share_buffer, unit, kernel))  # it reads all the builds at once
    for build in builds_of(unit, kernel):
        if (key := (build.code, seeks_races and not race)) not in known:
            known[key] = _of_build(unit, kernel, build, key[1], key[1] and shares_buffer())
        if (found := known[key]) and (found.is_barrier or found.is_refused):
            return found
        race = race or found
    return race


def _of_build(
    unit: Unit, kernel: Function, build: Build, seeks_races: bool, in_global: bool
) -> Evidence | None:
    of_barriers, arrays = suspicion(unit, kernel, build.item_of(kernel) or kernel.item)
    in_local = seeks_races and arrays != frozenset()
    if not (of_barriers or in_local or in_global) or not (body := build.of(kernel)):
        return None
    with closing(GroupNumbering(body, build.shape)) as numbering:
        spaces = {Space.LOCAL: arrays} if in_local else {}
        spaces |= {Space.GLOBAL: None} if in_global else {}
        found = _lock(numbering, spaces) or (_barrier(numbering) if of_barriers else None)
        for space, names in spaces.items():
            found = found or _race(unit, numbering, space, names)
        return found


def _lock(numbering: GroupNumbering, spaces: Collection[Space]) -> Evidence | None:
    for space in spaces:
        if poll := wait_in_group(numbering, space):
            return _evidence(poll, poll, Reliance.WAIT)
        if contest := contested_store(numbering, space):
            store, load = contest
            return _evidence(load.node, store.node, Reliance.CONTEST)
    return None


def _barrier(numbering: GroupNumbering) -> Evidence | None:
    if not (found := list(DivergentBarriers(numbering).below(numbering.root))):
        return None
    (_, branch, calls), crossed = found[0], crossed_barrier(found)
    reliance = Reliance.CROSSED_BARRIERS if crossed else Reliance.BARRIER
    return _evidence(crossed or calls[0], branch.condition or calls[0], reliance)


def _race(
    unit: Unit, numbering: GroupNumbering, space: Space, names: Collection[str] | None
) -> Evidence | None:
    slice_ = slice_for(numbering, space, numbering.accesses(space, names))
    race = Search(slice_, Exemptions(unit).covers).race() if slice_ else None
    return race and _evidence(race.later.node, race.earlier.node, ORDERS[space])


def _evidence(node: Node, cause: Node, reliance: Reliance) -> Evidence:
    return Evidence(node.first.shown_at, cause.first.shown_at, reliance)
