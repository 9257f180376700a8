"""What a function leaves to the host's macros."""

from collections.abc import Callable

from clport.catalog.arithmetic import is_pure
from clport.catalog.standard import constant_type
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk


def unknown_calls(body: Body) -> list[Node]:
    return [call for call, callee in body.calls.items() if callee.is_unknown and callee.name]


def hidden_writes(body: Body) -> list[Node]:
    """The host's macros that may change a variable, or stand for one that is changed."""
    return [*unknown_calls(body), *(each for each in body.symbols.host_names if _may_be_written(body, each))]


def hides_pointer(body: Body) -> bool:
    """Whether a host's macro may have given the function a pointer to one of its variables."""
    symbols = body.symbols
    macros = {*unknown_calls(body), *symbols.host_names}
    users = (body.user(_whole_place(body, each)) for each in macros)
    if any(isinstance(each, tree.Unary) and each.operator == "&" for each in users):
        return True
    pointers = (
        each
        for each in symbols.declared
        if each.legacy_type.is_pointer and each.legacy_type.space == "private"
    )
    values = (node for each in pointers for node in (*each.declarators, *(write for _, write in each.writes)))
    return any(not macros.isdisjoint(walk(each)) for each in values)


def _may_be_written(body: Body, name: Node) -> bool:
    place = _whole_place(body, name)
    match user := body.user(place):
        case tree.Assignment():
            return user.target is place
        case tree.Unary():
            return user.operator in ("++", "--")
        case tree.Call():  # it may be an array
            return not body.builtin(user) and not is_pure(body.name_called(user))
    return isinstance(user, tree.ExpressionStatement | tree.Assembly)


def _whole_place(body: Body, node: Node) -> Node:
    """With the members, subscripts and casts that pick a part of it."""
    while True:
        parent = body.symbols.parent[node]
        is_followed = isinstance(parent, tree.Unary) and parent.operator == "*"
        is_base = getattr(parent, "base", None) is node
        if not (is_followed or is_base or isinstance(parent, tree.Parenthesized | tree.Cast)):
            return node
        node = parent


def opaque_statement(
    body: Body, is_implied: Callable[[Node], bool], convergent: set[Function]
) -> Node | None:
    """A statement that is only a host's macro, and so may hide a jump past a later exchange."""
    position = body.symbols.position
    unknown = {*unknown_calls(body), *body.symbols.host_names}
    statements = (node for node in body.symbols.statements if isinstance(node, tree.ExpressionStatement))
    opaque = [node for node in statements if node.expression and unwrapped(node.expression) in unknown]
    if not opaque:
        return None
    exchanges = [
        node
        for node in position
        if is_implied(node)
        or (
            (callee := body.calls.get(node))
            and (
                callee.builtin.kind.is_exchange
                if callee.builtin
                else not convergent.isdisjoint(callee.functions)
            )
        )
    ]
    repeated = {outer for node in exchanges for outer in body.ancestors(node) if isinstance(outer, tree.Loop)}
    for node in opaque if exchanges else ():
        if position[node] < position[exchanges[-1]] or not repeated.isdisjoint(body.ancestors(node)):
            return node
    return None


def host_macros(unit: Unit, function: Function, start: int = 0, end: int | None = None) -> set[str]:
    """The open macros that decide the text of `routine`, or of a range in it."""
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
