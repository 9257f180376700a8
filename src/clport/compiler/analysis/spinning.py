"""Kernels in which a work-item may spin until another has gone on.

One that also waited for it, at a barrier of a pack or under the mask of a whole warp, never would.
"""

from __future__ import annotations

import re

from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.sema.body import Body
from clport.compiler.sema.legacy import ATOMIC_FUNCTION, READING_FUNCTION
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tree import Node, walk

_REPEATING = ("for", "while", "goto")
_POLLING = re.compile(rf"(__)?volatile(__)?|(read_)?mem_fence|{ATOMIC_FUNCTION.pattern}")
"""Without one of these, a loop need never see another's store."""


def may_wait(analysis: AnalysisResults, kernel: Function) -> bool:
    types = (each for each in analysis.unit.declarations if not each.name)
    words = set[str]().union(*(each.words for each in kernel.reach), *(each.words for each in types))
    if not any(map(_POLLING.fullmatch, words)):
        return False
    bodies = [analysis.bodies.get(each) for each in kernel.reach if not each.words.isdisjoint(_REPEATING)]
    return any(
        not body or any(_is_open_ended(body, each) for each in body.symbols.statements) for body in bodies
    )


def is_backwards(body: Body, jump: tree.Jump) -> bool:
    position = body.symbols.position
    return bool(jump.label) and position.get(body.targets[jump], 0) < position[jump]


def _is_open_ended(body: Body, node: Node) -> bool:
    if not isinstance(node, tree.Loop):
        return isinstance(node, tree.Jump) and is_backwards(body, node)
    return not node.runs_once and not _counts(body, node)


def _counts(body: Body, loop: tree.Loop) -> bool:
    """Whether its head alone decides when it ends, from private numbers."""
    if not loop.condition or not loop.step:
        return False
    head, inside = [*walk(loop.condition), *walk(loop.step)], set(walk(loop.body))
    variables = filter(None, map(body.symbols.variables.get, head))
    jumps = (each for each in inside if isinstance(each, tree.Jump) and each.keyword.text != "continue")
    return (
        not any(_is_load(body, each) for each in head)
        and not any(each.escapes or any(write in inside for _, write in each.writes) for each in variables)
        and all(body.targets[each] in inside for each in jumps)
    )


def _is_load(body: Body, node: Node) -> bool:
    if isinstance(node, tree.Call):
        callee = body.calls[node]
        is_reading = ATOMIC_FUNCTION.fullmatch(callee.name) or READING_FUNCTION.fullmatch(callee.name)
        is_block = callee.builtin and callee.builtin.kind.is_block
        return bool(callee.functions or callee.is_unknown or is_reading or is_block)
    if variable := body.symbols.variables.get(node):
        return not variable.is_private
    is_followed = isinstance(node, tree.Unary) and node.operator == "*"
    return is_followed or isinstance(node, tree.Subscript) or getattr(node, "through_pointer", False)
