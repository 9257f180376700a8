"""Puts the known value of a scalar argument into its kernel.

The parameter is renamed, and a variable of its name and type starts with the value, so the kernel may still
write it or take its address. A launch with another value prints a message and returns.
"""

from clport import duties, scalars
from clport.analysis.parameters import Named
from clport.analysis.symbols import Symbols, Types
from clport.diagnostics import Code
from clport.edits.model import Edit, Edits, Layout, Mark, after
from clport.passes.arguments import concern_for, placed
from clport.passes.entry import opening
from clport.passes.job import Job
from clport.syntax.language import QUALIFIERS, TYPE_NAMES
from clport.syntax.parser import ParseError
from clport.syntax.tokens import PRAGMA, Token

CONCERN = concern_for(lambda options: options.specialize)

_MODIFIERS = ("signed", "unsigned", "int")


def run(job: Job) -> Edits:
    edits = Edits()
    for parameter, position in placed(job, job.options.specialize):
        try:
            _specialize(job, parameter, position, edits)
        except ParseError as error:
            advice = "correct it, or give the host's -D options"
            job.report.error(Code.SYNTAX, error.offset, error.message, advice)
    return edits


def _specialize(job: Job, parameter: Named, position: int, edits: Edits) -> None:
    kernel, name, types = parameter.kernel, parameter.name, Types(job.unit)
    variables = [Symbols(job.unit.parse(item), job.unit, types).parameters[position] for item in kernel.items]
    found = {"*" if each.type.derivations else _type_name(each.type.words, job) for each in variables}
    type_, value = " or ".join(sorted(found)), scalars.number(parameter.said)
    if not _can_hold(job, parameter, type_, value):
        return
    value = scalars.rounded(value, type_)
    line = f"CLPORT_SPECIALIZED({type_}, {name}, {scalars.literal(value, type_)})"
    names = (each.declarators[0].name for each in variables)
    edits.marks += [(Mark(each, "CLPORT_GIVEN(", ")"),) for each in names if each]
    braces = {brace.place: brace for brace in map(opening, kernel.items)}
    edits.tokens += [_first_line(each, line) for each in braces.values()]
    job.supplements.add("specialization")
    job.ask(duties.value(kernel.name, name, position, type_, value), parameter.token.shown_at)


def _type_name(words: tuple[str, ...], job: Job) -> str:
    own = [each for each in words if each not in QUALIFIERS and each not in job.unit.types[0]]
    return "u" * ("unsigned" in own) + (" ".join(each for each in own if each not in _MODIFIERS) or "int")


def _can_hold(job: Job, parameter: Named, type_: str, value: int | float) -> bool:
    name, at = parameter.name, parameter.token.shown_at
    if type_ in scalars.TYPES:
        if scalars.packed(value, type_):
            return True
        message = f"`{name}` has the type `{type_}`, which cannot hold {parameter.said}"
        job.report.error(Code.BAD_VALUE, at, message, "give a value of that type")
    elif type_ in TYPE_NAMES or type_.split()[0] in ("*", "half", "bool", "struct", "union", "enum"):
        message = f"`{name}` is not an integer, a `float` or a `double`, so it cannot be specialised"
        job.report.error(Code.BAD_VALUE, at, message, "if another kernel's is meant, give KERNEL.NAME")
    else:
        message = f"the host's macros decide the type of `{name}`"
        job.report.error(Code.NEEDS_DEFINES, at, message, "give the host's -D options")
    return False


def _first_line(brace: Token, line: str) -> Edit:
    return Edit(
        after(brace), None, (Layout.LINE if brace.kind == PRAGMA else " ", line), changes_tokens=False
    )
