"""Finds where code may be added at the top of a block: after whatever C wants first in it."""

from collections.abc import Iterable, Iterator

from clport.compiler.edits import Conflict, Mark, Tier
from clport.compiler.sema.jumps import LOCAL_LABELS
from clport.compiler.sema.unit import Function
from clport.compiler.variability.expansions import STEP
from clport.syntax.outline import Item
from clport.syntax.terminals import opens_block
from clport.syntax.tokens import PRAGMA, Token, closing


def conflicts(functions: Iterable[Function]) -> Iterator[Conflict]:
    """Yields one for each function that only some builds open with a pragma, which ports those apart."""
    for function in functions:
        ends = [opening(item) for item in function.items]
        braces = [item.tokens[item.body] for item in function.items]
        if ends != braces and len({each.place for each in ends}) > 1:
            message = f"the pragmas that open `{function.name}` differ among builds"
            yield Conflict(message, braces[0].site, max(each.site for each in ends))


def opening(item: Item, brace: int | None = None) -> Token:
    """Returns the body's brace, or the last token of the pragmas and `__label__`s that follow it.

    `brace` is the index of another block's.
    """
    tokens, index = item.tokens, brace or item.body
    last = index
    while tokens[index + 1].kind == PRAGMA or item.texts[index + 1] == "_Pragma":
        must_be_first = opens_block(tokens, index + 1)
        index = index + 1 if tokens[index + 1].kind == PRAGMA else closing(tokens, index + 2)
        last = index if must_be_first else last
    while item.texts[index + 1] == LOCAL_LABELS:
        last = index = item.texts.index(";", index + 1)
    return tokens[last]


def at_top(item: Item, marks: str, tier: Tier = Tier.VALUE) -> Mark:
    """Returns the mark that puts `marks`, which start with a blank, at the top of a function."""
    token = opening(item)
    return Mark(token, after=f"\n{STEP}{marks.lstrip()}" if token.kind == PRAGMA else marks, tier=tier)
