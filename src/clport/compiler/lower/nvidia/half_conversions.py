"""The workaround for `FLUSHES_HALF_CONVERSIONS`: converts `half` only to `float` and from it.

LLVM joins two conversions in a row, even through variables, so the `float` between them is hidden from it.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.catalog.marks import PortMark
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Tier, wrappings
from clport.compiler.lower.polyfill import half
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.implicit import conversions
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import BOOL, DOUBLE, FLOAT, HALF, Scalar, Type, component, is_integer
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for function in _with_half(context.unit) if half.is_needed(context) else ():
        found = list(_marked(body)) if (body := context.analysis.body_of(function)) else []
        for mark in dict.fromkeys(mark for _, mark in found):
            values = [value for value, each in found if each is mark]
            tier = Tier.WIDENING if mark is marks.AS_FLOAT else Tier.NARROWING
            edits.marks += wrappings(values, edits.use(mark), tier)
    return edits


def _with_half(unit: Unit) -> list[Function]:
    names = {word for word in unit.words if word.startswith("half")}
    for each in unit.declarations:
        names |= each.words & unit.global_names if names & each.words else set()
    return unit.around({each for each in unit.functions if names & each.words})


def _marked(body: Body) -> Iterator[tuple[Node, PortMark]]:
    for operand, source, result in conversions(body):
        if result is HALF and source is DOUBLE:
            yield from [(operand, marks.AS_HALF)] if _varies(operand) else ()
        elif result is HALF:
            yield from [(operand, marks.AS_FLOAT)] if source is FLOAT and _was(body, operand, DOUBLE) else ()
        elif result not in (FLOAT, BOOL) and source.is_floating and _was(body, operand, HALF):
            yield from [(operand, marks.AS_FLOAT)] if source is not DOUBLE else ()
    for update in body.symbols.effects:
        if isinstance(update, tree.Assignment) and update.operator != "=":
            target, value = body.types.of(update.target), body.types.of(update.value)
            if (target, value) == (HALF, DOUBLE) or (is_integer(target) and value is HALF):
                yield update.value, marks.RELAXED


def _varies(value: Node) -> bool:
    return any(isinstance(each, tree.Name) for each in walk(value))


def _was(body: Body, value: Node, scalar: Scalar) -> bool:
    """Whether a value may be one of that type, after nothing but copies and conversions."""
    pending, seen = [value], set[Variable]()
    for node in pending:
        type_: Type | None = component(body.types.of(node := unwrapped(node)))
        if type_ is scalar and _varies(node):
            return True
        if type_ is not FLOAT:
            continue
        match node:
            case tree.Cast() | tree.Unary(operator="+" | "-") | tree.Assignment(operator="="):
                pending.append(node.children()[-1])
            case tree.Conditional() | tree.Choice():
                pending += node.children()[-2:]
            case tree.Call() if body.calls[node].functions:
                return True
            case _ if (variable := body.symbols.root(node)) and variable not in seen:
                if variable.is_parameter and not body.function.is_kernel:
                    return True
                seen.add(variable)
                initializers = filter(None, (each.initializer for each in variable.declarators))
                pending += (item for each in initializers for item in getattr(each, "items", [each]))
                pending += (write for _, write in variable.writes)
    return False
