"""Variables whose address is taken only to pick a part of them at once, as in `((float*)&vector)[i]`.

No pointer to such a variable is kept, so all that changes it is in sight.
"""

from __future__ import annotations

from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer, Qualifier, Space, is_plain_data
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped


def viewed_bytes(cast: tree.Cast, body: Body) -> int | None:
    """Returns the size of the plain data that a cast points to, if a mark can give it an address space."""
    pointer, words = body.types.of(cast), cast.type.specifiers.words
    if not isinstance(pointer, Pointer) or not cast.type.declarators or not is_plain_data(pointer.target):
        return None
    names_space = pointer.space is not Space.GENERIC or "generic" in words or "__generic" in words
    return None if names_space or pointer.qualifiers & Qualifier.VOLATILE else pointer.target.size


def writes_of(variable: Variable, body: Body) -> list[Node] | None:
    """Returns the writes, direct and through views. None if the variable's address may go anywhere else."""
    writes = [write for _, write in variable.writes]
    for address in variable.addresses:
        cast = body.user(address)
        if not isinstance(cast, tree.Cast) or not viewed_bytes(cast, body):
            return None
        part = body.user(cast)
        if not isinstance(part, tree.Subscript | tree.Member) or unwrapped(part.base) is not cast:
            return None
        use = body.symbols.use_of(part)
        if use.takes_address:
            return None
        if use.writes:
            writes.append(use.user)
    return writes
