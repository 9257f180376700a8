"""Makes a build fail where a host's macro in an expression does more than read an object that it is handed.

Barrier insertion takes `t[i] = OP(t[i], t[i + 8])` to read its operands, so the port makes them `const`,
and checks that the macro needs no address, from which it could reach other elements.
"""

from collections.abc import Iterator
from functools import partial

from clport.catalog import marks
from clport.compiler.analysis.hosts.exposure import Exposure
from clport.compiler.analysis.hosts.host_macros import bare_macros, has_exchange, is_macro_call, is_operator
from clport.compiler.analysis.memory.footprints import Footprints
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Tier, wrapping
from clport.compiler.sema.body import Body
from clport.compiler.sema.places import exposed_places, may_be_array
from clport.compiler.sema.types import Array, Pointer, Qualifier, Space
from clport.compiler.sema.unit import Function, reachable
from clport.compiler.variability.written import WrittenExpressions
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_MARKS = {Space.LOCAL: marks.LOCAL_OPERAND, Space.GLOBAL: marks.GLOBAL_OPERAND}


def protections(context: PassContext) -> Edits:
    edits, analysis = Edits(), context.analysis
    footprints = Footprints(analysis.body_of)
    for body in filter(None, map(analysis.body_of, reachable(analysis.kernels))):
        exposure, written = Exposure(body, footprints), WrittenExpressions(body, context.expansions)
        places: dict[Node, Space] = {}
        probed: dict[Node, None] = {}
        for call, place in _handed(body):
            space = body.types.space_of(place)
            if space not in _MARKS or may_be_array(place, body.types) or _is_input(body, place, exposure):
                continue
            places |= dict.fromkeys([] if place in places else _with_copies(body, written, place), space)
            probed[_enclosure(body, call, analysis.convergent)] = None
        edits.marks += [
            wrapping(each, edits.use(_MARKS[space]), Tier.PLACE) for each, space in places.items()
        ]
        suits = partial(_can_be_probed, body, analysis.convergent)
        values = (written.around(each, suits) or each for each in probed)
        edits.marks += [wrapping(each, edits.use(marks.BY_VALUE), Tier.PROBE) for each in values]
    return edits


def _with_copies(body: Body, written: WrittenExpressions, place: Node) -> list[Node]:
    """A macro's argument is one text, which can take the mark if all builds only read it."""
    copies = written.copies(place)
    is_alike = all(body.types.space_of(each) is body.types.space_of(place) for each in copies)
    return copies if copies and is_alike and all(_is_only_read(body, each) for each in copies) else [place]


def _can_be_probed(body: Body, convergent: set[Function], value: Node) -> bool:
    """Whether a copy of it can stand in its place, and takes nothing from a host's macro beside it."""
    macros = [each for each in bare_macros(body, value) if is_macro_call(body, each)]
    is_enclosed = all(_enclosure(body, each, convergent) in walk(value) for each in macros)
    return is_enclosed and _is_only_read(body, value) and not has_exchange(body, value, convergent)


def _is_only_read(body: Body, node: Node) -> bool:
    use = body.symbols.use_of(node)
    return not (use.writes or use.takes_address)


def _handed(body: Body) -> Iterator[tuple[Node, Node]]:
    for call in body.symbols.calls:
        if is_macro_call(body, call) and not isinstance(body.symbols.parent[call], tree.ExpressionStatement):
            places = (place for each in call.arguments for place in exposed_places(each))
            yield from ((call, _addressable(body, each)) for each in places)


def _is_input(body: Body, place: Node, exposure: Exposure) -> bool:
    """Whether it is `const`, in global memory that the function has no way to store to."""
    _, space, qualifiers, _ = body.types.qualified(place)
    if space is not Space.GLOBAL or not qualifiers & Qualifier.CONST:
        return False
    return exposure.stores().isdisjoint(map(body.symbols.variables.get, walk(place)))


def _enclosure(body: Body, call: Node, convergent: set[Function]) -> Node:
    """Returns the nearest expression around a macro that parentheses leave as it is, whatever it holds."""
    node = call
    while _may_regroup(body, parent := body.symbols.parent[node]) and not has_exchange(
        body, parent, convergent
    ):
        node = parent
    return node


def _may_regroup(body: Body, user: Node) -> bool:
    """Whether a macro's operators or commas can reach its other operands."""
    if isinstance(user, tree.Elements | tree.Parenthesized):  # either may be a vector's literal
        return user.first.text == "(" and isinstance(body.symbols.parent[user], tree.Cast)
    return is_operator(user) or isinstance(user, tree.Call)


def _addressable(body: Body, place: Node) -> Node:
    """Returns an lvalue without the components that it picks of what may be a vector."""
    match place := unwrapped(place):
        case tree.Member(through_pointer=False):
            return _addressable(body, place.base)
        case tree.Subscript() if not isinstance(body.types.of(place.base), Array | Pointer):
            return _addressable(body, place.base)
    return place
