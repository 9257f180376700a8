"""Estimates the words that a work-item fetches, from memory or from other lanes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from clport.catalog.builtins import Kind
from clport.compiler.analysis.frequencies import Frequencies
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function
from clport.compiler.tuning.excerpt import Excerpt
from clport.compiler.tuning.variance import Variance
from clport.syntax import tree
from clport.syntax.tree import Node, walk


class Fetch(NamedTuple):
    body: Body
    node: Node
    words: float
    """Over a whole run of the kernel."""
    is_load: bool


def fetches(excerpt: Excerpt) -> list[Fetch]:
    found, runs = [], Counter[Function]([excerpt.kernel.function])
    for function, body in excerpt.bodies.items():
        frequencies = Frequencies(body)
        for call, callee in body.calls.items():
            for each in callee.functions:
                runs[each] += runs[function] * frequencies.of(call)
        for node, is_load in _sites(body):
            words = (body.types.of(node).size or 4) / 4 * runs[function] * frequencies.of(node)
            choices = sum(isinstance(each, tree.If) and bool(each.otherwise) for each in body.ancestors(node))
            found.append(Fetch(body, node, words / 2**choices, is_load))
    return found


def _sites(body: Body) -> Iterator[tuple[Node, bool]]:
    for node in (*body.symbols.indirections, *body.symbols.calls):
        builtin = body.builtin(node)
        if builtin and builtin.kind is Kind.SHUFFLE:
            yield node, False
        elif any(each.reads and each.space is Space.GLOBAL for each in body.effects.accesses(node)):
            yield node, True


def held_words(variance: Variance) -> int:
    """Returns about how many registers each of the merged work-groups needs, in the loop that needs most."""
    most = 0
    for body in map(variance.bodies.__getitem__, variance.merged):
        for loop in body.nodes_of(tree.Loop):
            if not loop.runs_once and not body.enclosing(loop, tree.Loop):
                used = variance.varying.intersection(map(body.symbols.variables.get, walk(loop)))
                most = max(most, sum((each.type.size or 4) // 4 for each in used))
    return most
