"""Clears the commonest portable kernels from their tokens alone, so that they are never parsed.

Such a kernel fills its local arrays, passes a barrier that all work-items plainly reach, and only then reads
them. Any other is left to the analyses.
"""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.analysis.lockstep.divergent_barriers import has_barrier
from clport.compiler.analysis.lockstep.fences import may_leave_out_local
from clport.compiler.analysis.lockstep.skim import Construct, Skim
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.language import BARRIERS
from clport.syntax.outline import Item

LOCAL = ("local", "__local")
IDS = ("get_local_id", "get_global_id", "get_local_linear_id", "get_global_linear_id")
_COMPONENTS = re.compile(r"[xyzw]+|[sS][0-9a-fA-F]+|lo|hi|even|odd")
_CONSTANT_POINTER = re.compile(r"\b(const\n(__)?local|(__)?local\n(\w+\n)?const)\b")
_UNSTRUCTURED = ("goto", "switch", "struct", "union", "typedef")


class Suspicion(NamedTuple):
    of_barriers: bool
    arrays: frozenset[str] | None
    """The variables in local memory in which work-items may meet. None for any."""


_ANYTHING = Suspicion(True, None)


def local_words(unit: Unit) -> set[str]:
    """Returns the qualifiers of local memory, and the names of the types that may hide one."""
    types = (each for each in unit.declarations if "typedef" in each.words)
    return {*LOCAL, *(unit.type_names if any(not each.words.isdisjoint(LOCAL) for each in types) else ())}


def suspicion(unit: Unit, kernel: Function, item: Item) -> Suspicion:
    """Returns what one build of a kernel leaves open."""
    if any(map(has_barrier, kernel.callees)) or not item.words.isdisjoint(_UNSTRUCTURED):
        return _ANYTHING
    try:
        screen = _Screen(unit, Skim(item))
        return Suspicion(screen.may_diverge(), screen.arrays())
    except LookupError:
        return _ANYTHING


class _Screen:
    def __init__(self, unit: Unit, skim: Skim) -> None:
        self._unit = unit
        self._skim = skim
        self._texts = skim.texts
        self._barriers = skim.item.positions(BARRIERS)
        self._holders = {each for barrier in self._barriers for each in skim.around(barrier)}
        self._declared = dict(self._declarations())
        self._jumps = skim.item.positions(("return", "break", "continue"))

    def may_diverge(self) -> bool:
        deciding = set(self._holders)
        for jump in filter(self._skips_barrier, self._jumps):
            deciding.update(self._skim.around(jump))
        is_in_expression = any(self._texts[each - 1] not in ";{})" for each in self._barriers)
        return is_in_expression or self._follows_id([each.head for each in deciding])

    def _skips_barrier(self, jump: int) -> bool:
        loops = [each for each in self._skim.around(jump) if each.keyword != "if"]
        if self._texts[jump] != "return":
            return loops[-1] in self._holders
        return bisect(self._barriers, jump) < len(self._barriers) or not self._holders.isdisjoint(loops)

    def _follows_id(self, ranges: list[range]) -> bool:
        """Whether an id may reach some tokens, by any assignment to a variable that they name."""
        skim, seen = self._skim, set[tuple[str, range]]()
        shared = {self._texts[index] for index, rank in self._declared.items() if rank is not None}
        for tokens in ranges:  # which grows
            for name in {*filter(str.isidentifier, self._texts[tokens.start : tokens.stop])} - shared:
                if name in IDS or name in self._unit.named or name.startswith("atom") or "sub_group" in name:
                    return True
                if (name, scope := skim.scope_of(name, tokens.start)) in seen:
                    continue
                seen.add((name, scope))
                places = skim.item.positions([name])
                rank = skim.use_at(places[0]).subscripts
                for index in filter(scope.__contains__, places):
                    use = skim.use_at(index)
                    is_address = use.before == "&" and not self._texts[index - 2][-1].isalnum()
                    if is_address or use.subscripts < rank:
                        return True
                    if use.is_write:
                        ranges += skim.expression_from(index), *self._deciding(index)
        return False

    def _deciding(self, index: int) -> list[range]:
        """Returns the tests that decide how often a token runs: those around it, and its loops' jumps."""
        around = self._skim.around(index)
        loops = [each for each in around if each.keyword != "if"]
        jumps = (each for each in self._jumps if loops and each in loops[0].whole)
        return [
            each.head for each in (*around, *(test for jump in jumps for test in self._skim.around(jump)))
        ]

    def arrays(self) -> frozenset[str] | None:
        declared = self._declared
        if declared and may_leave_out_local(self._skim.item):
            return None
        if None in declared.values() or not self._skim.item.words.isdisjoint(
            local_words(self._unit) - {*LOCAL}
        ):
            return None
        phases, found = self._phases(), set()
        for index, rank in declared.items():
            name = self._texts[index]
            by_phase: defaultdict[int, dict[int, str]] = defaultdict(dict)
            for use in (each for each in self._skim.item.positions([name]) if each not in declared):
                if not (kind := self._kind(use, rank or 0)):
                    return None
                by_phase[phases[bisect(self._barriers, use)]][use] = kind
            if not all(map(self._is_orderly, by_phase.values())):
                found.add(name)
        return frozenset(found)

    def _declarations(self) -> Iterator[tuple[int, int | None]]:
        """Yields where each variable in local memory is named, with its rank, or None if it is not plain."""
        texts, item = self._texts, self._skim.item
        for index in item.positions(LOCAL):
            is_parameter, rank = index < item.body, 0
            while texts[index] not in ((",", ")") if is_parameter else (";",)):
                if texts[index] in ("(", ")", "=") or (texts[index] == "*" and not is_parameter):
                    yield index, None
                    break  # in a cast or a pointer's declaration, the names that follow are private
                if texts[index] in self._unit.type_names or texts[index] == "volatile":
                    yield index, None
                elif texts[index] == "*":
                    rank += 1
                elif texts[index + 1] in ("[", ",", ";", ")") and texts[index].isidentifier():
                    yield index, rank + self._skim.use_at(index).subscripts
                index = self._skim.closing.get(index, index) + 1

    def _phases(self) -> list[int]:
        """Returns a number for the code after each barrier. Code that may follow without one has the same."""
        phases = list(range(len(self._barriers) + 1))
        pairs = [(each.whole.start, each.whole.stop - 1) for each in self._holders]
        for each in (each for each in self._holders if each.keyword == "if"):
            arms = filter(each.whole.__contains__, self._skim.item.positions(["else"]))
            pairs += ((each.whole.start, at) for at in arms)
        for jump in filter(self._skips_barrier, self._jumps):
            pairs += [
                (each.whole.start, jump) for each in self._skim.around(jump) if self._texts[jump] != "return"
            ]
        for pair in pairs:
            first, second = (phases[bisect(self._barriers, each)] for each in pair)
            phases = [first if each == second else each for each in phases]
        return phases

    def _kind(self, index: int, rank: int) -> str:
        """Returns "load", "store" or "both" for a use of a variable, or nothing if its address gets away."""
        use = self._skim.use_at(index)
        if not all(map(_COMPONENTS.fullmatch, use.members)):
            return ""
        if use.subscripts >= rank and use.before != "&":
            return "both" if use.is_update else "store" if use.after == "=" else "load"
        callee = self._skim.call_around(index)
        if callee.startswith(("vload", "vstore")):
            return "load" if callee.startswith("vload") else "store"
        helpers = [item for each in self._unit.named.get(callee, ()) for item in each.items]
        return "load" if helpers and all(map(_only_loads, helpers)) else ""

    def _is_orderly(self, uses: dict[int, str]) -> bool:
        """Whether the uses in one phase are all loads, one store, or a loop in which the group fills it."""
        if set(uses.values()) != {"store"}:
            return set(uses.values()) == {"load"}
        nests = {tuple(self._inner_loops(each)) for each in uses}
        if len(nests) > 1 or len(loops := nests.pop()) > 1:
            return False
        return self._is_shared_out(loops[0]) if loops else len(uses) == 1

    def _inner_loops(self, index: int) -> Iterator[Construct]:
        return (
            each for each in self._skim.around(index) if each.keyword != "if" and each not in self._holders
        )

    def _is_shared_out(self, loop: Construct) -> bool:
        """Whether the work-items share a loop's range: it starts at the id, or steps by the group's size."""
        if loop.keyword != "for":
            return False
        start = self._skim.expression_from(loop.head.start)
        step = range(self._skim.expression_from(start.stop + 1).stop + 1, loop.head.stop)
        words = self._texts[step.start : step.stop]
        if words[1:2] != ["+="] or words[2:] == ["1"]:
            return False
        values = [range(step.start + 2, step.stop), range(self._texts.index("=", start.start), start.stop)]
        return self._is_made_of(values[0], ("get_local_size",)) or self._is_made_of(values[1], IDS)

    def _is_made_of(self, tokens: range, queries: tuple[str, ...]) -> bool:
        """Whether some tokens, or the first value of a variable among them, hold one of `queries`."""
        words = set(filter(str.isidentifier, self._texts[tokens.start : tokens.stop]))
        firsts = (self._skim.item.positions([each])[0] for each in words)
        values = [self._skim.expression_from(each) for each in firsts if self._texts[each + 1] == "="]
        return not words.union(*(self._texts[each.start : each.stop] for each in values)).isdisjoint(queries)


def _only_loads(helper: Item) -> bool:
    return len(_CONSTANT_POINTER.findall(helper.listing)) == len(helper.positions(LOCAL)) > 0
