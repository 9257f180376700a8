"""Variables whose address is taken only to pick a part of them at once, as in `((float*)&vector)[i]`.

No pointer to such a variable is kept, so all that changes it is in sight.
"""

from __future__ import annotations

from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import picks_operand
from clport.syntax import tree
from clport.syntax.language import SCALAR_BYTES, VECTOR_BYTES
from clport.syntax.tree import Node, unwrapped

_BYTES = {**SCALAR_BYTES, **VECTOR_BYTES}


def viewed_bytes(cast: tree.Cast) -> int | None:
    """The size of a number or vector, if `cast` is to a plain pointer to one."""
    words, declarators = cast.type.specifiers.words, cast.type.declarators
    is_pointer = [step.kind for each in declarators for step in each.derivations] == ["pointer"]
    names = [word for word in words if word != "const"]
    return _BYTES.get(names[0]) if is_pointer and len(names) == 1 else None


def writes_of(variable: Variable, body: Body) -> list[Node] | None:
    """Directly and through views. None if its address may go anywhere else."""
    writes = [write for _, write in variable.writes]
    for address in variable.addresses:
        cast = body.user(address)
        if not isinstance(cast, tree.Cast) or not viewed_bytes(cast):
            return None
        part = _part_picked(cast, body)
        user = body.user(part)
        operator = user.operator if isinstance(user, tree.Unary) else ""
        if part is cast or operator == "&" or isinstance(user, tree.Assembly) or picks_operand(user):
            return None
        if operator in ("++", "--") or (isinstance(user, tree.Assignment) and unwrapped(user.target) is part):
            writes.append(user)
    return writes


def _part_picked(node: Node, body: Body) -> Node:
    """With the subscripts and members that follow it."""
    while isinstance(user := body.user(node), tree.Subscript | tree.Member) and unwrapped(user.base) is node:
        node = user
    return node
