"""Which private aggregates a device's compiler must keep in memory, since it cannot split them up."""

from collections.abc import Collection

from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.syntax import tree
from clport.syntax.tree import Node, walk


def in_memory(body: Body, variables: Collection[Variable]) -> list[Variable]:
    """Returns those of `variables` whose address is taken, or that have an index which no unrolling fixes."""
    found = {each for each in variables if each.escapes}
    for node in body.symbols.indirections if variables else ():
        variable = body.symbols.root(node)
        if not variable or variable not in variables:
            continue
        if isinstance(node, tree.Subscript) and not _is_fixed(body, node.index):
            found.add(variable)
    return [each for each in variables if each in found]


def _is_fixed(body: Body, index: Node) -> bool:
    """Whether an index has only constants, and counters of loops whose heads have no other variable."""
    if any(isinstance(node, tree.Call) for node in walk(index)):
        return False
    return all(_is_counter(body, variable) for variable in _variables(body, index))


def _is_counter(body: Body, variable: Variable) -> bool:
    loops = [body.user(write) for _, write in variable.writes]
    return bool(loops) and all(
        isinstance(loop, tree.Loop) and _variables(body, loop.start, loop.condition, loop.step) == {variable}
        for loop in loops
    )


def _variables(body: Body, *parts: Node | None) -> set[Variable]:
    """Returns the variables in `parts` that are not constants."""
    symbols = body.symbols
    names = (node for part in parts if part for node in walk(part) if isinstance(node, tree.Name))
    changing = (each for each in names if symbols.constant(each) is None)
    return set(filter(None, map(symbols.variables.get, changing)))
