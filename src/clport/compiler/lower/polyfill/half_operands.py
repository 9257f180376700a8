"""Finds the built-ins that a source may call with `half`. The device's own serve for the rest."""

from collections import Counter
from collections.abc import Iterator

from clport.compiler.analysis.hosts.host_uses import host_words
from clport.compiler.context import PassContext
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import DOUBLE, HALF, VOID, Opaque, Pointer, Type, component
from clport.compiler.sema.unit import Unit, arguments_at
from clport.syntax import tree


def given_half(context: PassContext, names: set[str]) -> set[str]:
    """Returns `names`, less those of which sema proves that no use has a `half` operand."""
    unit = context.unit
    if not names or unit.unexplored or _has_unseen_default(unit) or unit.gaps():
        return names
    found = names & unit.macro_names.union(*(item.words for item in unit.declarations))
    for function in unit.functions:
        if doubted := (names - found) & function.words:
            body = context.analysis.body_of(function)
            is_read = body and not host_words(unit, function, body)
            found.update(_given_half_in(body, doubted) if body and is_read else doubted)
    return found


def _has_unseen_default(unit: Unit) -> bool:
    """Whether the host may replace a macro whose uses sema types by its default."""
    macros = {macro for build in unit.configurations for macro in build.definitions}
    own = (macro for macro in macros if macro.body and macro.line.file is not unit.program.command_line)
    defaults = (macro for macro in own if unit.program.is_open(macro.name))
    return any(
        each.mentions_code or each.parameters is not None or not each.name.isupper() for each in defaults
    )


def _given_half_in(body: Body, names: set[str]) -> Iterator[str]:
    """A call that sema has not typed, as in `sizeof`, may have any operand."""
    spells_double = any(word.startswith("double") for word in body.types.file.unit.words)
    cleared = Counter[tuple[int, int]]()
    for call, callee in body.calls.items():
        if callee.name in names and isinstance(call, tree.Call):
            if any(_may_be_half(body.types.of_value(each), spells_double) for each in call.arguments):
                yield callee.name
            cleared[tree.unwrapped(call.callee).first.place] += 1
    for item in body.function.items:
        calls = [item.tokens[index] for index in item.positions(names) if arguments_at(item, index)]
        untyped = Counter(token.place for token in calls) - cleared
        yield from (token.text for token in calls if token.place in untyped)


def _may_be_half(operand: Type, spells_double: bool) -> bool:
    """A host may define `double` as any type."""
    if isinstance(operand, Opaque):
        return operand == VOID
    scalar = component(operand.target if isinstance(operand, Pointer) else operand)
    return scalar in (None, HALF) or (scalar is DOUBLE and spells_double)
