"""Passes the sub-group's context to every function that needs it.

It goes first in the parameter list, right after the parenthesis. That one place is the same however
`#if` splits the rest of the list, and whatever macro forms the function's name.
"""

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Function, Unit, call_openings
from clport.syntax.language import PRIMITIVES, QUALIFIERS, TYPE_NAMES
from clport.syntax.outline import Item
from clport.syntax.tokens import NAME


def run(context: PassContext, plan: Plan) -> Edits:
    unit = context.unit
    users = _users(context)
    names = {item.name for function in users if not function.is_kernel for item in function.items}
    edits = Edits()
    for item in unit.distinct_items:
        for _, opening in call_openings(item, names):
            if unit.calls_builtin(item, opening):
                continue
            is_call = 0 < item.body < opening and not is_prototype(unit, item, opening)
            if item.body or opening == item.parameters:
                edits.marks.append((_mark(context, item, opening, is_call, edits),))
    return edits


def _users(context: PassContext) -> set[Function]:
    """Functions of one name change together, since a call does not say which overload it means."""
    functions = context.unit.functions
    users = {
        function for function in functions if function.builtins or function in context.analysis.convergent
    }
    users.update(context.unit.kernels if context.options.non_uniform else ())
    while True:
        names = {function.name for function in users}
        fresh = {r for r in functions if r.name in names or not users.isdisjoint(r.callees)} - users
        if not fresh:
            return users
        users |= fresh


def is_prototype(unit: Unit, item: Item, opening: int) -> bool:
    """Whether it is a declaration inside a function: a word comes before the name, or a type after it."""
    following = item.texts[opening + 1]
    if following in PRIMITIVES or following in QUALIFIERS or following in ("struct", "union", "enum"):
        return True
    if following in TYPE_NAMES or (following in unit.type_names and item.tokens[opening + 2].kind == NAME):
        return True
    previous = item.tokens[opening - (4 if item.texts[opening - 1] == ")" else 2)]
    return (
        previous.kind == NAME
        and previous.text not in ("return", "else", "do", "sizeof")
        and not previous.text.isupper()
    )


def _mark(context: PassContext, item: Item, opening: int, is_call: bool, edits: Edits) -> Mark:
    parenthesis, following = item.tokens[opening : opening + 2]
    if following.text == ")":
        return Mark(parenthesis, after=edits.use(marks.SOLE_ARG if is_call else marks.NEW_PARAM))
    if item.texts[opening + 1 : opening + 3] == ["void", ")"]:
        return Mark(following, replacement=edits.use(marks.SOLE_PARAM))
    macro = edits.use(marks.ARG if is_call else marks.PARAM)
    is_spaced = context.unit.sources.text(parenthesis.end, parenthesis.end + 1) in ("\r", "\n")
    return Mark(parenthesis, after=macro if is_spaced else f"{macro} ", tier=Tier.CONTEXT)
