"""Keeps a compiler from confusing a standard function with another thing of its name, or stops the build."""

from collections.abc import Iterator

from clport.catalog import standard
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.language import own_names
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.overloads import is_overloadable
from clport.compiler.sema.unit import Unit
from clport.compiler.sema.uses import tested_macros
from clport.syntax import tree


def run(context: PassContext, plan: Plan) -> Edits:
    edits, named = Edits(), context.unit.named if plan.kernels else {}
    names = {
        name for name, own in named.items() if standard.function(name) and all(map(is_overloadable, own))
    }
    names.difference_update(own_names.renamed(context.unit))
    renamed = {name for name in names if _can_be_renamed(context.unit, name)}
    renamed.difference_update(_called_beside_overloads(context, names))
    edits.needs.polyfills.update(f"own_overloads:{name}" for name in renamed)
    edits.needs.polyfills.update(f"overloaded:{name}" for name in names - renamed)
    edits.needs.polyfills.update(f"standard_values:{name}" for name in _hosts_values(context) if plan.kernels)
    return edits


def _can_be_renamed(unit: Unit, name: str) -> bool:
    """Whether every build has the source's overloads, and no directive minds a macro of their name."""
    builds = set(unit.configurations)
    is_everywhere = all(builds == {build for build, _ in each.variants} for each in unit.named[name])
    return is_everywhere and name not in unit.macro_names and name not in tested_macros(unit)


def _called_beside_overloads(context: PassContext, names: set[str]) -> Iterator[str]:
    """Yields those of the overloaded `names` whose standard function the source may call too."""
    unit = context.unit
    for function in unit.functions if names else ():
        body = None if names.isdisjoint(function.words) else context.analysis.body_of(function)
        for call, callee in body.calls.items() if body else ():
            if body and isinstance(call, tree.Call) and callee.name in names and _may_be_standard(body, call):
                yield callee.name


def _may_be_standard(body: Body, call: tree.Call) -> bool:
    callee = body.calls[call]
    arguments = tuple(body.types.of_value(each) for each in call.arguments)
    own = [each.parameters for function in callee.functions for each in body.types.file.signatures(function)]
    is_own = arguments in own and all(each.is_known for each in arguments)
    return not is_own and callee.standard is not None and len(arguments) >= len(callee.standard.operands)


def _hosts_values(context: PassContext) -> set[str]:
    """Returns the host's macros for values that are named like standard functions, as in `-Dstep=4`."""
    defines = context.options.defines or {}
    given = {name for name, value in defines.items() if standard.function(name) and not value.isidentifier()}
    builds = context.unit.configurations if given else ()
    used = {macro.name for build in builds for macro, _ in build.uses if macro.name in given}
    open_names = (
        each.first.text for body in context.analysis.bodies.values() for each in body.symbols.host_names
    )
    return used.union(filter(standard.function, open_names))
