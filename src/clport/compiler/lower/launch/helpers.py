"""Passes the sub-group's context to every function that needs it.

It goes first in the parameter list, right after the parenthesis. That one place is the same however
`#if` splits the rest of the list, and whatever macro forms the function's name.
"""

from clport.base.diagnostics import Code
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.context import PassContext
from clport.compiler.sema.unit import Function, call_openings
from clport.syntax.outline import Item
from clport.syntax.tokens import NAME, closing


def run(context: PassContext) -> Edits:
    unit = context.unit
    users = _users(context)
    names = {item.name for function in users if not function.is_kernel for item in function.items}
    kernels = {function.name for function in users if function.is_kernel} - names
    edits = Edits()
    for items in unit.items.values():
        for item in items:
            for name, opening in call_openings(item, names | kernels):
                is_call = 0 < item.body < opening and not _is_prototype(item, opening)
                if name in names and (item.body or opening == item.parameters):
                    edits.marks.append((_mark(context, item, opening, is_call),))
                elif name in kernels and is_call:
                    message = f"`{name}` is a kernel that the port changes, so it cannot also be called"
                    advice = "move its body into a function that both kernels call"
                    context.report.error(
                        Code.CALLED_KERNEL, item.tokens[opening - 1].shown_at, message, advice
                    )
    if "khr" in context.target.lowerings:
        edits.marks += _inlining(context)
    return edits


def _inlining(context: PassContext) -> list[tuple[Mark, ...]]:
    helpers = [
        each for each in context.unit.functions if each in context.analysis.convergent and not each.is_kernel
    ]
    if "native" not in context.target.lowerings:
        names = {each.name for each in helpers}
        for item in (item for items in context.unit.items.values() for item in items if item.name in names):
            _warn_of_noinline(context, item)
    definitions = (item for function in helpers for item in function.items if item.body)
    return [
        (Mark(item.tokens[closing(item.tokens, item.parameters)], after=" CLPORT_INLINED"),)
        for item in definitions
    ]


def _warn_of_noinline(context: PassContext, item: Item) -> None:
    """That attribute overrides `CLPORT_INLINED`."""
    for token in item.tokens[: item.body or None]:
        if token.text in ("noinline", "__noinline__", "optnone", "__optnone__"):
            message = (
                f"`{item.name}` reaches an exchange and is not inlined, so Intel's CPU runtime"
                " can give other results where sub-groups call it unevenly"
            )
            advice = f"remove `{token.text}`, or port for `auto`"
            context.report.warning(Code.UNPROVED_LOCKSTEP, token.shown_at, message, advice)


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


def _is_prototype(item: Item, opening: int) -> bool:
    """A declaration inside a function: only there does a word come right before the name."""
    previous = item.tokens[opening - 2]
    return (
        previous.kind == NAME
        and previous.text not in ("return", "else", "do", "sizeof")
        and not previous.text.isupper()
    )


def _mark(context: PassContext, item: Item, opening: int, is_call: bool) -> Mark:
    parenthesis, following = item.tokens[opening : opening + 2]
    if following.text == ")":
        return Mark(parenthesis, after="CLPORT_SOLE_ARG" if is_call else "CLPORT_NEW_PARAM")
    if item.texts[opening + 1 : opening + 3] == ["void", ")"]:
        return Mark(following, replacement="CLPORT_SOLE_PARAM")
    macro = "CLPORT_ARG" if is_call else "CLPORT_PARAM"
    is_spaced = context.unit.sources.text(parenthesis.end, parenthesis.end + 1) in ("\r", "\n")
    return Mark(parenthesis, after=macro if is_spaced else f"{macro} ")
