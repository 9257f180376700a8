"""Makes a load or a store through a cast pointer right at any address, as it is on Intel's GPUs."""

from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.analysis.alignment import casts
from clport.compiler.analysis.alignment.accesses import Access, Misalignments, misalignments
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier, wrapping
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Bodies
from clport.compiler.sema.types import UNKNOWN, Space
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Node, walk


def places(unit: Unit, _: Options) -> Iterator[Token]:
    found = misalignments(unit, Bodies(unit).of)
    yield from (each.place.first for each in found.accesses)
    yield from (name for name, _, _ in _declared(found))


TRIGGER = Trigger(lambda _: casts.HINT, lambda unit, options: any(places(unit, options)))


def run(context: PassContext, plan: Plan) -> Edits:
    edits, found = Edits(), misalignments(context.unit, context.analysis.body_of)
    for access in found.accesses:
        # A scalar in a macro that only the host can expand is left to the host's strides.
        use = access.place.first.invocation
        if access.is_wide or access.is_retyped or not (use and context.expansions.conflict_in(use)):
            edits.marks += _marks(access, plan, edits)
    for name, space, alignment in _declared(found):
        mark = edits.use(marks.ALIGNED_TO, alignment) if space is Space.LOCAL else edits.use(marks.ALIGNED)
        edits.marks.append((Mark(name, before=f"{mark} "),))
    return edits


def _declared(found: Misalignments) -> Iterator[tuple[Token, Space, int]]:
    for variable, alignment in sorted(found.variables.items(), key=lambda each: each[0].position):
        yield from ((each.name, variable.space, alignment) for each in variable.declarators if each.name)


def _marks(access: Access, plan: Plan, edits: Edits) -> Iterator[tuple[Mark, ...]]:
    """A load or a statement that stores can choose the wide access at run time. An lvalue cannot."""
    body, place, use = access.body, access.place, access.use
    is_whole, user = place is use.place, use.user
    is_handed = isinstance(user, tree.Call) and body.calls[user].is_unknown
    if pointer := access.vector_pointer:
        mark, place = marks.UNALIGNED_POINTER, pointer
    elif (
        access.is_private
        or is_handed
        or use.takes_address
        or (not is_whole and body.types.of(place) is UNKNOWN)
    ):
        mark = marks.UNALIGNED  # the test of an address would keep a private variable out of registers
    elif not use.writes:
        mark = marks.LOAD
    elif is_whole and isinstance(user, tree.Assignment) and _stands_alone(access, plan):
        mark, place = marks.AT, user.target
        yield wrapping(user, edits.use(marks.UPDATE if use.reads else marks.STORE), Tier.STORE)
    else:
        mark = marks.UNALIGNED
    yield wrapping(place, edits.use(mark), Tier.ADDRESS)


def _stands_alone(access: Access, plan: Plan) -> bool:
    """Whether an assignment is a statement that fits a macro's argument, and has no barrier within it."""
    body, assignment = access.body, access.use.user
    is_statement = isinstance(body.symbols.parent[assignment], tree.ExpressionStatement)
    return (
        is_statement
        and not any(map(_splits, walk(assignment)))
        and plan.keeps_whole(body.function, assignment)
    )


def _splits(node: Node) -> bool:
    """Whether it has a directive, or a comma that no parentheses enclose."""
    return isinstance(node, tree.Choice) or (isinstance(node, tree.Elements) and node.first.text == "{")
