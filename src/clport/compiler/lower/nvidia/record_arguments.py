"""The workaround for `ALIASES_ARGUMENTS`: copies a structure that is passed by value and may be pointed to.

NVIDIA's compiler gives a helper that only reads such a parameter the caller's own object. A store through a
pointer to that object then changes the parameter too.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Tier, wrapping
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Record
from clport.compiler.sema.unit import Function, Unit, reachable
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

_LVALUES = (tree.Name, tree.Member, tree.Subscript, tree.Unary)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for function in reachable(plan.kernels):
        is_at_risk = any(may_take_record(context.unit, each) for each in function.callees)
        if is_at_risk and (body := context.analysis.body_of(function)):
            for argument in _aliased_arguments(body):
                edits.marks.append(wrapping(argument, edits.use(marks.COPIED), Tier.COPY))
    return edits


def may_take_record(unit: Unit, helper: Function) -> bool:
    """Whether it may take a structure by value. Its tokens tell, so that most callers need no parsing."""
    for item in helper.items:
        head = [each for each in item.texts[item.parameters : item.body] if each != "const"]
        for before, type_, after in zip(head, head[1:], head[2:], strict=False):
            if after != "*" and (type_ in unit.type_names or before in ("struct", "union")):
                return True
    return False


def _aliased_arguments(body: Body) -> Iterator[Node]:
    for call in body.symbols.calls:
        for argument in call.arguments if body.calls[call].functions else ():
            place = unwrapped(argument)
            if isinstance(place, _LVALUES) and isinstance(body.types.of(place), Record):
                variable = body.symbols.root(place)
                if variable is None or variable.escapes:
                    yield argument
