"""Supplies C11's atomics and the other functions of OpenCL C 2.0 to the compilers that lack them.

Each shim is a set of overloads behind a macro under the built-in's name, so no call needs an edit.
"""

from collections.abc import Collection, Iterator

from clport.base.diagnostics import Code
from clport.catalog import later, marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower import names
from clport.compiler.lower.language import later_hints, own_names
from clport.compiler.lower.language.later_names import VERSION, later_names
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.types import Atomic, Pointer
from clport.compiler.sema.unit import Unit
from clport.compiler.sema.uses import tested_macros
from clport.options import Options
from clport.syntax.tokens import Token


def find_atomics(unit: Unit, _: Options | None = None) -> list[Token]:
    """Returns the uses of C11's atomics that a compiler of OpenCL C 1.2 would meet, or must not miss."""
    return [*find_unguarded_atomics(unit), *later_names(unit).gated.values()]


def find_unguarded_atomics(unit: Unit, _: Options | None = None) -> list[Token]:
    """Returns only those that it would meet."""
    return _unguarded(unit, later.ATOMIC_NAMES)


def find_functions(unit: Unit, _: Options | None = None) -> list[Token]:
    """Returns such uses of the other functions, and of scopes where there are no atomics."""
    return _unguarded(unit, later.FUNCTIONS | (set() if find_atomics(unit) else later.SCOPE_NAMES))


ATOMICS = Trigger(lambda _: later_hints.ATOMICS, lambda unit, _: bool(find_atomics(unit)))
FUNCTIONS = Trigger(lambda _: later_hints.FUNCTIONS, lambda unit, _: bool(find_functions(unit)))


def run_functions(context: PassContext, plan: Plan) -> Edits:
    unit = context.unit
    used = {name for name in later.FUNCTIONS if _unguarded(unit, [name])}
    edits = _reach_past_macros(unit, used)
    edits.needs.polyfills.update(f"language/functions:{name}" for name in used)
    if _unguarded(unit, later.SCOPE_NAMES):
        edits.needs.polyfills.add("language/scopes")
    if find_atomics(unit) or used:
        _warn_of_version_checks(context)
    return edits


def run_atomics(context: PassContext, plan: Plan) -> Edits:
    unit, found = context.unit, later_names(context.unit)
    if not find_atomics(unit):
        return Edits()
    used = found.builtins.union(own_names.extended(unit))
    edits = _reach_past_macros(unit, used & later.ATOMIC_FUNCTIONS.keys())
    needs = edits.needs
    operations = {operation for name, operation in later.ATOMIC_FUNCTIONS.items() if name in used}
    needs.polyfills.update(["language/atomics", *(f"language/atomics:{each}" for each in operations)])
    for operation in operations:
        for scalar in _floating_types(context, operation, used):
            needs.polyfills.add(f"language/atomics:{operation} {scalar}")
            if features := later.feature_macros(operation, scalar):
                needs.claims.update((later.FLOAT_ATOMICS, *features))
    if "atomic_half" in used:
        needs.polyfills.update(("half", "language/atomics:half"))
    if announced := _announced(unit):
        needs.claims.update(announced)
        needs.polyfills.update(f"language/features:{macro}" for macro in announced)
    if operations:
        _warn_of_system_scopes(context)
    return edits


def _unguarded(unit: Unit, wanted: Collection[str]) -> list[Token]:
    found = later_names(unit)
    extended = own_names.extended(unit)
    tokens = (
        token
        for build in found.oldest
        for name, uses in build.uses.items()
        if name in wanted and (name in extended or name in build.builtins)
        for token in uses
    )
    return list({token.place: token for token in tokens}.values())


def _reach_past_macros(unit: Unit, used: set[str]) -> Edits:
    return names.reach_past_macros(unit, used, "language/past_macros", marks.LATER)


def _floating_types(context: PassContext, operation: str, used: set[str]) -> Iterator[str]:
    """Yields the floating types that an operation needs, less those that the source overloads it for."""
    unit = context.unit
    spellings = (f"atomic_{operation}", f"atomic_{operation}_explicit")
    may_be_hosts = context.options.defines is None and _has_open_type(context, spellings)
    pointers = (each[0] for name in spellings for each in own_names.own_parameters(unit, name) if each)
    taken = {
        str(each.target) for each in pointers if isinstance(each, Pointer) and isinstance(each.target, Atomic)
    }
    for scalar in later.floating_types(operation):
        name = f"atomic_{scalar}"
        if (name in used or (may_be_hosts and scalar != "half")) and name not in taken:
            yield scalar


def _has_open_type(context: PassContext, spellings: tuple[str, ...]) -> bool:
    """Whether a call of one of the functions has an object whose type a host's macro may decide."""
    for function in (each for each in context.unit.functions if not each.words.isdisjoint(spellings)):
        if not (body := context.analysis.body_of(function)):
            return True
        calls = (each for each in body.symbols.calls if body.calls[each].name in spellings)
        objects = (body.types.of_value(first) for call in calls for first in call.arguments[:1])
        if not all(isinstance(each, Pointer) and each.target.is_known for each in objects):
            return True
    return False


def _announced(unit: Unit) -> set[str]:
    """Returns the feature macros that the port defines, since the source has no other way to do its work."""
    gated = later_names(unit).gated
    return set(gated) & tested_macros(unit) if gated else set()


def _warn_of_system_scopes(context: PassContext) -> None:
    for token in _unguarded(context.unit, later.SYSTEM_SCOPES):
        message = f"`{token.text}` has no port, so a compiler without C11's atomics stops here"
        advice = (
            "use `memory_scope_device`, unless the host or another device takes part while the kernel runs"
        )
        context.report.warning(Code.SYSTEM_SCOPE, token.shown_at, message, advice)


def _warn_of_version_checks(context: PassContext) -> None:
    errors = (error for each in later_names(context.unit).oldest for error in each.build.errors)
    lines = (line for line, way in errors if any(VERSION in test.names() for test, _ in way))
    for line in dict.fromkeys(lines):
        message = "this stops a compiler of OpenCL C 1.2, to which the port supplies the later built-ins"
        context.report.warning(Code.VERSION_CHECK, line.start, message, "remove it to build the port there")
