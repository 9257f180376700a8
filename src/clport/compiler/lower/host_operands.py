"""Makes a build fail where a host's macro in an expression stores to an object in memory that it is handed.

Barrier insertion takes `t[i] = OP(t[i], t[i + 8])` to read its operands, so the port makes them `const`.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.analysis.host_macros import is_macro_call
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Tier, wrapping
from clport.compiler.sema.body import Body
from clport.compiler.sema.places import exposed_places, may_be_array
from clport.compiler.sema.types import Array, Pointer, Qualifier, Space
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

_MARKS = {Space.LOCAL: marks.LOCAL_OPERAND, Space.GLOBAL: marks.GLOBAL_OPERAND}


def protections(context: PassContext) -> Edits:
    edits, analysis = Edits(), context.analysis
    for body in filter(None, map(analysis.body_of, reachable(analysis.kernels))):
        for place in _handed(body):
            _, space, qualifiers, _ = body.types.qualified(place)
            is_plain = not qualifiers & (Qualifier.CONST | Qualifier.VOLATILE) and not may_be_array(
                place, body.types
            )
            is_written_out = not (place.first.invocation or place.last.invocation)
            if space in _MARKS and is_plain and is_written_out:
                edits.marks.append(wrapping(place, edits.use(_MARKS[space]), Tier.PLACE))
    return edits


def _handed(body: Body) -> Iterator[Node]:
    for call in body.symbols.calls:
        if is_macro_call(body, call) and not isinstance(body.symbols.parent[call], tree.ExpressionStatement):
            yield from (
                _addressable(body, place) for each in call.arguments for place in exposed_places(each)
            )


def _addressable(body: Body, place: Node) -> Node:
    """Returns an lvalue without the components that it picks of what may be a vector."""
    match place := unwrapped(place):
        case tree.Member(through_pointer=False):
            return _addressable(body, place.base)
        case tree.Subscript() if not isinstance(body.types.of(place.base), Array | Pointer):
            return _addressable(body, place.base)
    return place
