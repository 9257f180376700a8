"""What a function leaves to the host's macros."""

from collections.abc import Callable, Iterator

from clport.catalog.standard import constant_type
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import Use
from clport.compiler.sema.types import Pointer, Space, innermost
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.branches import Branches
from clport.syntax.tree import Node, unwrapped, walk


def unknown_calls(body: Body) -> list[Node]:
    return [call for call, callee in body.calls.items() if callee.is_unknown and callee.name]


def is_macro_call(body: Body, node: Node) -> bool:
    """Whether it may be a call of a host's macro, which can repeat, skip or assign to its arguments."""
    return node in body.calls and body.calls[node].may_assign


def is_operator(node: Node) -> bool:
    """Whether it is an operator that could take a part of a macro with no parentheses as its operand."""
    return isinstance(node, tree.Binary | tree.Unary | tree.Cast | tree.Conditional)


def bare_macros(body: Body, node: Node) -> Iterator[Node]:
    """Yields the host's macros in an expression that no brackets hold, whose operators mix with its own."""
    if node in body.symbols.host_names or is_macro_call(body, node):
        yield node
    elif is_operator(node):
        for operand in node.children():
            yield from bare_macros(body, operand)


def has_exchange(body: Body, node: Node, convergent: set[Function]) -> bool:
    return any(each.is_exchange(convergent) for each in filter(None, map(body.calls.get, walk(node))))


def hidden_writes(body: Body) -> list[Node]:
    """Returns the host's macros that may change a variable, or stand for one that is changed."""
    return [*unknown_calls(body), *(each for each in body.symbols.host_names if _may_be_written(body, each))]


def hides_pointer(body: Body) -> bool:
    """Whether a host's macro may have given the function a pointer to one of its variables."""
    symbols = body.symbols
    macros = {*unknown_calls(body), *symbols.host_names}
    if any(_use_of_target(body, each).takes_address for each in macros):
        return True
    pointers = (each for each in symbols.declared if macros and _may_point_privately(each))
    values = (node for each in pointers for node in (*each.declarators, *(write for _, write in each.writes)))
    return any(not macros.isdisjoint(walk(each)) for each in values)


def _may_point_privately(variable: Variable) -> bool:
    types = (innermost(each.type) for each in variable.variants)
    return any(isinstance(each, Pointer) and each.space.may_be(Space.PRIVATE) for each in types)


def _may_be_written(body: Body, name: Node) -> bool:
    use = _use_of_target(body, name)
    if callee := body.calls.get(use.user):  # it may be an array
        return not callee.builtin and not callee.is_pure
    return use.writes or isinstance(use.user, tree.ExpressionStatement | tree.Assembly)


def _use_of_target(body: Body, macro: Node) -> Use:
    """Returns how a macro is used, beyond casts and dereferences, since it may be a pointer to a variable."""
    use = body.symbols.use_of(macro)
    while True:
        match use.user:
            case tree.Cast() | tree.Unary(operator="*") | tree.Member():
                use = body.symbols.use_of(use.user)
            case tree.Subscript(base=base) if unwrapped(base) is use.place:
                use = body.symbols.use_of(use.user)
            case _:
                return use


def decides_a_branch(body: Body, macro: Node) -> bool:
    """Whether a macro is in a condition that has no other input, and is around a call."""
    node = macro
    for user in body.ancestors(macro):
        is_logical = isinstance(user, tree.Binary) and user.operator in ("&&", "||") and user.left is node
        if is_logical or getattr(user, "condition", None) is node:
            names = (each for each in walk(node) if each in body.symbols.variables)
            is_fixed = all(body.symbols.constant(each) is not None for each in names)
            return is_fixed and any(map(body.calls.__contains__, walk(user)))
        node = user
    return False


def statement_macros(body: Body) -> list[Node]:
    """Returns the host's macros that stand as whole statements."""
    unknown = {*unknown_calls(body), *body.symbols.host_names}
    statements = (node for node in body.symbols.statements if isinstance(node, tree.ExpressionStatement))
    expressions = (unwrapped(node.expression) for node in statements if node.expression)
    return [node for node in expressions if node in unknown] if unknown else []


def opaque_statement(
    body: Body, branches: Branches, is_implied: Callable[[Node], bool], convergent: set[Function]
) -> Node | None:
    """Returns a statement that is only a host's macro, and so may hide a jump past a later exchange."""
    position = body.symbols.position
    opaque = list(map(body.user, statement_macros(body)))
    if not opaque:
        return None
    exchanges = [
        node
        for node in position
        if is_implied(node) or (node in body.calls and body.calls[node].is_exchange(convergent))
    ]
    for node in opaque:
        built_with = [each for each in exchanges if not _are_alternatives(body, branches, node, each)]
        if not built_with:
            continue
        # The graph lacks the jumps that the macro hides: forwards, or to the next round of a loop.
        loops = (each for each in body.ancestors(node) if isinstance(each, tree.Loop))
        is_in_loop_with_one = not body.symbols.around(built_with).isdisjoint(loops)
        if position[node] < position[built_with[-1]] or is_in_loop_with_one:
            return node
        if flow_of(body).reaching(built_with)(node):
            return node
    return None


def _are_alternatives(body: Body, branches: Branches, first: Node, second: Node) -> bool:
    """Whether two nodes are in different arms of one `#if`, or in different expansions of one macro."""
    arms = {each.opener: each.branch for each in branches.around(first.first.site)}
    if any(
        arms.get(each.opener, each.branch) is not each.branch for each in branches.around(second.first.site)
    ):
        return True
    path = {first, *body.ancestors(first)}
    common = next(each for each in (second, *body.ancestors(second)) if each in path)
    return isinstance(common, tree.Choice) and common is not second


def host_macros(unit: Unit, function: Function, start: int = 0, end: int | None = None) -> set[str]:
    """Returns the open macros that decide the text of `function`, or of a range in it."""
    names: set[str] = set()
    for configuration, item in function.variants:
        tokens = [token for token in item.tokens if end is None or start <= token.site <= end]
        if not tokens:
            continue
        first, last = (tokens[0].site, tokens[-1].site) if end is None else (start, end)
        definitions = {at for token in tokens if token.invocation for at in token.invocation.macros}
        ways = [way for macro, way in configuration.definitions.items() if macro.line.start in definitions]
        for branch in (*configuration.taken, *configuration.skipped):
            if (
                branch.line.start <= last
                and first <= branch.end
                and not branch.line.start < item.tokens[0].site
            ):
                ways.append(branch.constraints[-1:])
        names.update(name for way in ways for condition, _ in way for name in condition.names())
        undeclared = {token.text for token in tokens if token.text[:1].isupper()} - unit.global_names
        names.update(name for name in undeclared if len(name) > 2 and not constant_type(name))
    return names - unit.named.keys()
