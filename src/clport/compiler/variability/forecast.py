"""Foresees from tokens alone that a template will be divided, which saves analysing it whole first.

A division that was not needed is still right.
"""

from clport.compiler.sema.unit import Unit
from clport.compiler.variability.division import dividing_condition
from clport.syntax.branches import Branches
from clport.syntax.conditions import Condition
from clport.syntax.outline import Item
from clport.syntax.tokens import closing

_WORTH_IT = 5000
"""Tokens. Below this, an attempt that fails costs little."""


def likely_division(unit: Unit) -> Condition | None:
    """What decides whether a block, in a function with exchanges, stands under an `if`."""
    if len(unit.configurations) == 1 or len(unit.configurations[0].tokens) < _WORTH_IT:
        return None
    branches = Branches(unit.program, unit.configurations)
    for function in unit.functions:
        for item in function.items if function.exchanges and len(function.items) > 1 else ():
            for index in item.positions(["if"]):
                if (end := _split_block(item, index, branches)) is not None:
                    return dividing_condition(unit, item.tokens[index].site, item.tokens[end].site)
    return None


def _split_block(item: Item, keyword: int, branches: Branches) -> int | None:
    """The end of the `if`, where it begins in a branch of `#if` that it does not end in."""
    if not branches.around(item.tokens[keyword].site) or item.texts[keyword + 1] != "(":
        return None
    brace = closing(item.tokens, keyword + 1) + 1
    end = closing(item.tokens, brace) if item.texts[brace] == "{" else keyword
    is_whole = branches.go_together(item.tokens[keyword].site, item.tokens[end].site)
    return None if is_whole else end
