"""Keeps the meaning of what a source declares under a later built-in's name.

A macro of that name moves the declaration and all its uses out of the compiler's way, so no line changes.
"""

from typing import NamedTuple

from clport.catalog import extensions, later, marks
from clport.catalog.builtins import BUILTINS
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.language import later_hints
from clport.compiler.lower.language.later_names import later_names, way_to
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.overloads import is_overloadable
from clport.compiler.sema.types import Record, Type, component
from clport.compiler.sema.unit import Unit
from clport.compiler.sema.uses import tested_macros
from clport.options import Options
from clport.syntax.conditions import Constraints
from clport.syntax.solver import holds
from clport.syntax.tokens import Token

_POCL = "defined(POCL_DEVICE_ADDRESS_BITS)"


class Renaming(NamedTuple):
    declaration: Token
    ways: list[Constraints]
    """The builds that meet any of these have the source's own thing. An empty list stands for all builds."""

    @property
    def is_fallback(self) -> bool:
        """Whether the source asks the compiler before it takes the name."""
        tested = ({name for condition, _ in way for name in condition.names()} for way in self.ways)
        return bool(self.ways) and all(any(map(extensions.is_device_macro, each)) for each in tested)


def find(unit: Unit, _: Options | None = None) -> list[Token]:
    """Returns a declaration of each name that some compiler would take for its own."""
    found = [each.declaration for each in renamed(unit).values() if not each.is_fallback]
    macros = (macro for name in sorted(_defaults(unit)) for macro in unit.program.definitions.of(name))
    return [*found, *(macro.line.tokens[0] for macro in macros)]


TRIGGER = Trigger(lambda _: later_hints.ANY, lambda unit, _: bool(find(unit)))


def run(context: PassContext, plan: Plan) -> Edits:
    """Marks each use of a name that no macro can replace, since its `#ifndef` must find none."""
    unit, edits = context.unit, Edits()
    for name in sorted((_defaults(unit) & renamed(unit).keys()) - {each.name for each in unit.kernels}):
        edits.needs.polyfills.add(f"language/own_names:{name}")
        for token in (item.tokens[index] for item in unit.distinct_items for index in item.positions([name])):
            edits.marks.append((Mark(token, replacement=edits.use(marks.OWN_NAME, name)),))
    return edits


def directives(unit: Unit) -> str:
    """Returns the lines that go between the shims and the source. They suit no other port of a tree."""
    names, defaults, lines = later_names(unit), _defaults(unit), []
    for name in sorted(defaults | (names.macros & later.SHIMMED)):
        if name in defaults or all(name in each.macros for each in names.builds):
            on_pocl = f" || {_POCL}" * (name in defaults)
            lines.append(_under(f"defined(CLPORT_HAS_{name}){on_pocl}", f"#undef {name}\n"))
    for name, renaming in sorted(renamed(unit).items()):
        is_kernel = any(each.is_kernel for each in unit.named.get(name, ()))  # the host knows it by its name
        is_kept = is_kernel or name in defaults
        text = f"#undef {name}\n" + ("" if is_kept else f"#define {name} clport_own_{name}\n")
        if not _is_taken_by_1_2(unit, name):
            text = _under(
                f"!CLPORT_NATIVE || __OPENCL_C_VERSION__ >= 200 || defined(CLPORT_HAS_{name})", text
            )
        lines.append(_under(" || ".join(map(_spelled, renaming.ways)), text))
    return "".join(lines)


def _is_taken_by_1_2(unit: Unit, name: str) -> bool:
    """Whether the vendor's compiler refuses the declaration even in 1.2, where Intel's has sub-groups."""
    if "sub_group" in name:
        return not all(map(is_overloadable, unit.named.get(name, ())))
    return name in ("popcount", later.KEYWORD)


def _under(condition: str, lines: str) -> str:
    return f"#if {condition}\n{lines}#endif\n" if condition else lines


def _spelled(way: Constraints) -> str:
    return " && ".join(f"{'' if outcome else '!'}({condition})" for condition, outcome in way)


def renamed(unit: Unit) -> dict[str, Renaming]:
    """Returns the names that the source takes for itself, where `#if` can tell in which builds it does."""
    names, found = later_names(unit), {}
    if not (declared := names.declared):
        return {}
    called = {row.name for each in unit.functions for row in each.builtins}  # `names.py` tells those apart
    prototypes = BUILTINS.keys() - unit.named.keys()  # those declare the built-in
    for name in declared.keys() - called - prototypes - names.macros - extended(unit):
        declaring = [each for each in names.builds if name in each.declared]
        ways = list(dict.fromkeys(way_to(unit, each.build, each.declared[name]) for each in declaring))
        others = (each.build.assumed for each in names.builds if name in each.builtins)
        if not any(holds(way, assumed) for assumed in others for way in ways):
            is_always = name not in names.builtins and name not in tested_macros(unit)
            found[name] = Renaming(declared[name], [] if is_always or () in ways else ways)
    return found


def extended(unit: Unit) -> set[str]:
    """Returns the built-ins to which the source only adds overloads."""
    names = later_names(unit)

    def is_extended(name: str) -> bool:
        if name in later.ATOMIC_FUNCTIONS:
            return bool(names.builtins & later.ATOMIC_TYPES)
        return name in ("ctz", "popcount") and not any(map(_takes_an_integer, own_parameters(unit, name)))

    functions = names.declared.keys() & unit.named.keys()
    return {name for name in functions if all(map(is_overloadable, unit.named[name])) and is_extended(name)}


def own_parameters(unit: Unit, name: str) -> list[tuple[Type, ...]]:
    """Returns the parameters of each of the source's functions of a name."""
    if name not in unit.named:
        return []
    scope = FileScope(unit)
    return [each.parameters or () for own in unit.named[name] for each in scope.signatures(own)]


def _takes_an_integer(parameters: tuple[Type, ...]) -> bool:
    if len(parameters) != 1 or isinstance(parameters[0], Record):
        return False
    scalar = component(parameters[0])
    return not (scalar and scalar.is_floating)


def _defaults(unit: Unit) -> set[str]:
    """Returns what the source defines under `#ifndef` of its name, which PoCL's own macro would answer."""
    names = later_names(unit)
    own = names.macros | names.declared.keys()
    return {name for name in own & tested_macros(unit) if name.islower()} if own else set()
