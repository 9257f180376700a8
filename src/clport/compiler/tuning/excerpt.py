"""Cuts one kernel out of its program, with all that it needs."""

from __future__ import annotations

import re
from typing import NamedTuple

from clport.compiler.analysis.lockstep.evidence import evidence_of
from clport.compiler.lower.overruns import may_overrun
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.unit import Function, Unit
from clport.compiler.tuning.grid import QUERIES
from clport.syntax.outline import Item
from clport.syntax.tokens import PRAGMA

SUFFIX = "__tuned"
"""It is in every name that a rewriting makes up, and so in none of an excerpt's."""
_OPAQUE = frozenset("asm __asm __asm__ enqueue_kernel __func__ get_global_linear_id get_work_dim".split())
"""The words with which a kernel could tell that it was rewritten."""
_PLACELESS = re.compile(r"OPENCL\s+EXTENSION|diagnostic")
"""The pragmas whose place does not change what the code computes."""


class Excerpt(NamedTuple):
    kernel: Body
    bodies: dict[Function, Body]
    """The kernel and its helpers, with callers first."""
    items: list[Item]
    """Their definitions, among the declarations, in the source's order."""
    pragmas: list[str]
    """Those that enable extensions."""


def excerpt_of(unit: Unit, name: str) -> Excerpt | None:
    """Returns None unless the kernel is the same whatever macros the device's compiler defines.

    Nor may it rely on lockstep without saying so, or on the program's other kernels for a guard of its
    stores, since the excerpt could lose the evidence.
    """
    named = unit.named.get(name, [])
    is_covered = not unit.unexplored and (len(unit.configurations) == 1 or not unit.gaps())
    if len(named) != 1 or not is_covered or evidence_of(unit, named[0]):
        return None
    sema, reach = Bodies(unit), named[0].reach
    bodies = {each: body for each in reach if _is_certain(unit, each) and (body := sema.of(each))}
    if len(bodies) < len(reach) or not all(map(_is_transparent, bodies.values())):
        return None
    if any(each.is_kernel for each in reach[1:]) or may_overrun(bodies[named[0]]):
        return None
    first, *others = (_needed(items, reach) for items in unit.items.values())
    if any([each.texts for each in other] != [each.texts for each in first] for other in others):
        return None
    if any(SUFFIX in word for item in first for word in item.words):
        return None
    pragmas = _outer_pragmas(unit)
    if any(not each.body and each.name == name for each in first) or not all(map(_PLACELESS.search, pragmas)):
        return None
    return Excerpt(bodies[named[0]], bodies, first, [each for each in pragmas if "enable" in each])


def _is_certain(unit: Unit, function: Function) -> bool:
    uses = {token.invocation for token in function.item.tokens}
    is_guessed = any(use and use.is_guessed for use in uses)
    return len(function.items) == 1 and len(function.variants) == len(unit.configurations) and not is_guessed


def _is_transparent(body: Body) -> bool:
    """Whether all that it does is in sight."""
    is_opaque = not _OPAQUE.isdisjoint(body.function.words)
    has_block = any(each.first.text == "^" for each in body.symbols.branching)
    calls = body.calls.values()
    is_external = any(not (e.functions or e.builtins or e.standard or e.is_pure) for e in calls)
    queries = (call.arguments for call in body.symbols.calls if body.name_called(call) in QUERIES)
    has_axes = all(len(each) == 1 and body.types.value(each[0]) in range(3) for each in queries)
    return has_axes and not (is_opaque or has_block or is_external)


def _needed(items: list[Item], reach: list[Function]) -> list[Item]:
    names = {each.name for each in reach}
    return [each for each in items if each.name in names or not each.name]


def _outer_pragmas(unit: Unit) -> list[str]:
    """Returns the pragmas that stand between the items, in any configuration."""
    inner = {token for item in unit.distinct_items for token in item.tokens[1:] if token.kind == PRAGMA}
    tokens = (token for build in unit.configurations for token in build.tokens if token.kind == PRAGMA)
    operators = (each.texts[0] for each in unit.distinct_items if each.texts[0] == "_Pragma")
    return list(dict.fromkeys([*(each.text for each in tokens if each not in inner), *operators]))
