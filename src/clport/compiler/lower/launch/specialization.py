"""Specialises a kernel for the known value of a scalar argument.

The parameter is renamed, and a variable of its name and type starts with the value, so the kernel may still
write it or take its address. A launch with another value prints a message and returns.
"""

from clport.base import scalars
from clport.base.diagnostics import Code
from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edit, Edits, Layout, Mark, after
from clport.compiler.lower.first_line import opening
from clport.compiler.lower.launch.arguments import ask, placed, trigger_for
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Bodies
from clport.compiler.sema.conversions import join
from clport.compiler.sema.parameters import Named
from clport.compiler.sema.types import UNKNOWN, Type
from clport.portfile import duties
from clport.syntax.parser import ParseError
from clport.syntax.tokens import PRAGMA, Token

TRIGGER = trigger_for(lambda options: options.specialize)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for parameter, position in placed(context, context.options.specialize):
        try:
            _specialize(context, parameter, position, edits)
        except ParseError as error:
            advice = "correct it, or give the host's -D options"
            context.report.error(Code.SYNTAX, error.offset, error.message, advice)
    return edits


def _specialize(context: PassContext, parameter: Named, position: int, edits: Edits) -> None:
    kernel, name = parameter.kernel, parameter.name
    variables = [body.symbols.parameters[position] for body in Bodies(context.unit).each_build(kernel)]
    declared, value = join(each.type for each in variables), scalars.number(parameter.said)
    if not _can_hold(context, parameter, declared, value):
        return
    type_ = str(declared)
    value = scalars.rounded(value, type_)
    line = edits.use(marks.SPECIALIZED, type_, name, scalars.literal(value, type_))
    names = (each.declarators[0].name for each in variables)
    edits.marks += [(Mark(each, f"{edits.use(marks.GIVEN)}(", ")"),) for each in names if each]
    braces = {brace.place: brace for brace in map(opening, kernel.items)}
    edits.tokens += [_first_line(each, line) for each in braces.values()]
    ask(context, duties.value(kernel.name, name, position, type_, value), parameter.token.shown_at, edits)


def _can_hold(context: PassContext, parameter: Named, type_: Type, value: int | float) -> bool:
    name, at = parameter.name, parameter.token.shown_at
    if str(type_) in scalars.TYPES:
        if scalars.packed(value, str(type_)):
            return True
        message = f"`{name}` has the type `{type_}`, which cannot hold {parameter.said}"
        context.report.error(Code.BAD_VALUE, at, message, "give a value of that type")
    elif type_ is not UNKNOWN:
        message = f"`{name}` is not an integer, a `float` or a `double`, so it cannot be specialised"
        context.report.error(Code.BAD_VALUE, at, message, "if another kernel's is meant, give KERNEL.NAME")
    else:
        message = f"the host's macros decide the type of `{name}`"
        context.report.error(Code.NEEDS_DEFINES, at, message, "give the host's -D options")
    return False


def _first_line(brace: Token, line: str) -> Edit:
    return Edit(
        after(brace), None, (Layout.LINE if brace.kind == PRAGMA else " ", line), changes_tokens=False
    )
