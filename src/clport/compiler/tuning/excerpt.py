"""Cuts one kernel out of its program, with all that it needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from clport.catalog.standard import constant_type
from clport.compiler.analysis.lockstep.evidence import evidence_of
from clport.compiler.lower.overruns import may_overrun
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.unit import Function, Unit
from clport.compiler.tuning.grid import QUERIES
from clport.syntax.outline import Item
from clport.syntax.tokens import PRAGMA, STRING

SUFFIX = "__tuned"
"""It is in every name that a rewriting makes up, and so in none of an excerpt's."""
_OPAQUE = frozenset(
    {"asm", "__asm", "__asm__", "enqueue_kernel", "get_global_linear_id", "get_work_dim"}
    | {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"}
)
"""The words with which a kernel could tell that it was rewritten."""
_PLACELESS = re.compile(r"pragma\s+(OPENCL\s+EXTENSION(?!\s+cl_khr_fp64\s*:\s*disable)|\w+\s+diagnostic)")
"""The pragmas whose place does not change what the code computes."""
_SCOPED = re.compile(r"pragma\s+((no_?)?unroll|ivdep|clang\s+(loop|fp)|\w+\s+FP_CONTRACT)")
"""Those that have no effect beyond the function that they stand in."""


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
    if any(map(_has_unsure_spelling, first)):
        return None
    pragmas = list(dict.fromkeys(_outer_pragmas(unit, {each.name for each in reach})))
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
    overloads_query = body.function.name in QUERIES
    return has_axes and not (is_opaque or has_block or is_external or overloads_query)


def _has_unsure_spelling(item: Item) -> bool:
    """Whether a token may have been made from one of the compiler's macros, which only it expands."""
    for index, token in enumerate(item.tokens):
        if token.kind == STRING and token.invocation and item.texts[index - 2] != "_Pragma":
            return True
    pasted = {(token.stem, token.text) for token in item.tokens if token.stem and token.kind != STRING}
    parts = (part for stem, text in pasted for part in (stem, *(text[at:] for at in range(1, len(text)))))
    return any(each.isupper() and constant_type(each) for each in parts)


def _needed(items: list[Item], reach: list[Function]) -> list[Item]:
    names = {each.name for each in reach}
    return [each for each in items if each.name in names or not each.name]


def _outer_pragmas(unit: Unit, kept: Collection[str]) -> Iterator[str]:
    """Yields the pragmas of all configurations that may act on the functions `kept` from outside them."""
    inner = {token for item in unit.distinct_items for token in item.tokens[1:] if token.kind == PRAGMA}
    tokens = (token for build in unit.configurations for token in build.tokens if token.kind == PRAGMA)
    yield from (each.text for each in tokens if each not in inner)
    for item in unit.distinct_items:
        if item.texts[0] == "_Pragma":
            yield item.texts[0]
        elif item.name and item.name not in kept:
            lines = [token.text for token in item.tokens if token in inner]
            lines += ("#pragma " + item.texts[at + 2][1:-1] for at in item.positions(["_Pragma"]))
            yield from (each for each in lines if not _SCOPED.search(each))
