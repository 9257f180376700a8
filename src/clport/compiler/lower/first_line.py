"""Finds where code may be added at the top of a block: after whatever C wants first in it."""

from clport.compiler.context import PassContext
from clport.compiler.edits import Conflict, Edits, Mark
from clport.compiler.plan import Plan
from clport.compiler.sema.jumps import LOCAL_LABELS
from clport.compiler.variability.expansions import STEP
from clport.syntax.outline import Item
from clport.syntax.terminals import opens_block
from clport.syntax.tokens import PRAGMA, Token, closing


def run(context: PassContext, plan: Plan) -> Edits:
    """Has the builds ported apart where only some open a function with a pragma."""
    edits = Edits()
    for function in dict.fromkeys((*context.unit.kernels, *plan.functions)):
        ends = [opening(item) for item in function.items]
        if len({each.place for each in ends}) > 1:
            brace = function.item.tokens[function.item.body]
            message = f"the pragmas that open `{function.name}` differ among builds"
            edits.conflicts.append(Conflict(message, brace.site, max(each.site for each in ends)))
    return edits


def opening(item: Item, brace: int | None = None) -> Token:
    """Returns the body's brace, or the last token of the pragmas and `__label__`s that follow it.

    `brace` is the index of another block's.
    """
    tokens, index = item.tokens, brace or item.body
    while True:
        if opens_block(tokens, index + 1):
            index = index + 1 if tokens[index + 1].kind == PRAGMA else closing(tokens, index + 2)
        elif item.texts[index + 1] == LOCAL_LABELS:
            index = item.texts.index(";", index + 1)
        else:
            return tokens[index]


def at_top(item: Item, marks: str) -> Mark:
    """Returns the mark that puts `marks`, which start with a blank, at the top of a function."""
    token = opening(item)
    return Mark(token, after=f"\n{STEP}{marks.lstrip()}" if token.kind == PRAGMA else marks)
