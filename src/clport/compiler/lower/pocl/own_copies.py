"""The workaround for `SHARES_CAST_VARIABLES`: uses the address of a private variable as a number.

PoCL takes a variable that is reached only through casts for uniform, and all work-items share it. The casts
may be LLVM's, which turns an aggregate of up to 8 bytes into an integer if it is set as a whole. Whatever
type the variable ends up with, the conversion of its address is a use of another kind.
"""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.analysis.residence import in_memory
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier
from clport.compiler.lower.first_line import at_top
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import UNKNOWN, Pointer, Record, Space, component, innermost, pointer_spaces
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Node

_LARGEST_INTEGER = 8
_ANY_SIZE = 0


def run(context: PassContext, plan: Plan) -> Edits:
    edits, beside_barriers = Edits(), set(reachable(context.analysis.convergent))
    for function, body in context.analysis.bodies.items():
        joined: dict[Token, Mark] = {}  # one declaration may have several
        for variable, most in _at_risk(body) if function in beside_barriers else ():
            for mark in dict.fromkeys(_marks(body, variable, most, edits)):
                earlier = joined.get(mark.token, Mark(mark.token))
                before, after = earlier.before + mark.before, earlier.after + mark.after
                joined[mark.token] = mark._replace(before=before, after=after)
        edits.marks += [(each,) for each in joined.values()]
    return edits


def _at_risk(body: Body) -> Iterator[tuple[Variable, int]]:
    """Yields each variable that may stay in memory behind a cast, with the largest size at which it may."""
    for variable in body.symbols.declared:
        if _holds_private_addresses(body, variable):
            yield variable, _ANY_SIZE
            continue
        is_record = isinstance(variable.type, Record)  # passing it by value reads or sets it as a whole
        if not variable.is_private or not (variable.escapes or variable.writes or is_record):
            continue
        is_cast = any(_is_reinterpreted(body, variable, each) for each in variable.addresses)
        if is_cast and all(index == 0 for index in _indices(body, variable)):
            yield variable, _ANY_SIZE
        elif _may_become_integer(variable) and (variable.escapes or None in _indices(body, variable)):
            yield variable, _LARGEST_INTEGER


def _holds_private_addresses(body: Body, variable: Variable) -> bool:
    """PoCL takes such an address for uniform, and with it an aggregate that has nothing else."""
    is_aggregate = variable.is_private and (variable.is_array or isinstance(variable.type, Record))
    spaces = pointer_spaces(variable.type) if is_aggregate else set()
    return bool(spaces & {Space.GENERIC, Space.PRIVATE} and in_memory(body, [variable]))


def _indices(body: Body, variable: Variable) -> list[int | None]:
    """Returns the value of each subscript that picks a part of a variable, or None where it is not known."""
    symbols = body.symbols
    elements = (node for node in symbols.indirections if isinstance(node, tree.Subscript))
    return [symbols.constant(each.index) for each in elements if symbols.root(each) is variable]


def _may_become_integer(variable: Variable) -> bool:
    is_initialized = variable.is_array and any(each.initializer for each in variable.declarators)
    is_record = isinstance(innermost(variable.type), Record)  # which an assignment sets as a whole
    sizes = (each.type.size or _LARGEST_INTEGER for each in variable.variants)
    return (is_initialized or is_record) and min(sizes) <= _LARGEST_INTEGER


def _is_reinterpreted(body: Body, variable: Variable, address: Node) -> bool:
    """Whether an address becomes a pointer to another type, with an index that may not be a constant."""
    cast = body.user(address)
    if not isinstance(cast, tree.Cast) or not isinstance(pointer := body.types.of(cast), Pointer):
        return False
    element = innermost(variable.type)
    if pointer.target is not UNKNOWN and pointer.target in (element, component(element)):
        return False
    match body.user(cast):
        case tree.Unary(operator="*"):
            return False
        case tree.Subscript(index=index):
            return body.symbols.constant(index) is None
    return True


def _marks(body: Body, variable: Variable, most: int, edits: Edits) -> Iterator[Mark]:
    """Yields a mark where each of a variable's declarations has just taken effect."""
    mark, parent = f" {edits.use(marks.OWN_COPY, variable.name, most)}", body.symbols.parent
    if variable.is_parameter:
        yield from (at_top(item, mark, Tier.CONDITION) for item in body.function.items)
        return
    for declaration in (parent[each] for each in variable.declarators):
        if isinstance(loop := parent[declaration], tree.Loop):
            prefix = edits.use(marks.OWN_COPY_IN, variable.name, most)
            yield Mark(loop.body.first, before=f"{prefix} ", tier=Tier.FLOW)
        else:
            yield Mark(declaration.last, after=mark)
