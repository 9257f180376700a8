"""Predicts from tokens alone that a template will be divided, which saves analysing it whole first.

A division that was not needed is still right.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from clport.compiler.sema.unit import Unit
from clport.compiler.variability.division import dividing_condition
from clport.syntax.branches import Branches
from clport.syntax.conditions import Condition
from clport.syntax.outline import Item
from clport.syntax.tokens import closing

_WORTH_IT = 5000
"""Below this many tokens, an attempt that fails costs little."""


def likely_division(unit: Unit) -> Condition | None:
    """Returns the condition on which a large template will probably have to be divided."""
    if len(unit.configurations) == 1 or len(unit.configurations[0].tokens) < _WORTH_IT:
        return None
    span = next(chain(_split_blocks(unit), _redefined_kernels(unit)), None)
    return span and dividing_condition(unit, *span)


def _split_blocks(unit: Unit) -> Iterator[tuple[int, int]]:
    """Yields the blocks, in functions with exchanges, that stand under an `if` in only some builds."""
    branches = Branches(unit.program, unit.configurations)
    for function in unit.functions:
        for item in function.items if function.exchanges and len(function.items) > 1 else ():
            for index in item.positions(["if"]):
                if (end := _split_block(item, index, branches)) is not None:
                    yield item.tokens[index].site, item.tokens[end].site


def _redefined_kernels(unit: Unit) -> Iterator[tuple[int, int]]:
    """Yields the macro uses that make a large kernel with exchanges, from one of several definitions.

    Such versions share no statement, so dividing them parses nothing twice.
    """
    braces: defaultdict[int, set[int]] = defaultdict(set)
    for kernel in unit.kernels:
        for item in kernel.items if kernel.exchanges else ():
            use = item.tokens[item.body].invocation
            if use and len(use.tokens) > _WORTH_IT:
                braces[use.start].add(item.tokens[item.body].start)
                if len(braces[use.start]) > 1:
                    yield use.start, use.end


def _split_block(item: Item, keyword: int, branches: Branches) -> int | None:
    """Returns the end of an `if` that begins in one branch of an `#if` and ends outside it."""
    if not branches.around(item.tokens[keyword].site) or item.texts[keyword + 1] != "(":
        return None
    brace = closing(item.tokens, keyword + 1) + 1
    end = closing(item.tokens, brace) if item.texts[brace] == "{" else keyword
    is_whole = branches.go_together(item.tokens[keyword].site, item.tokens[end].site)
    return None if is_whole else end
