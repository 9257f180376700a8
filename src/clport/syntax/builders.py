"""One function for each alias in the grammar. Each gets the rule's tokens and nodes, in order."""

from typing import Any, NamedTuple, TypeVar

from clport.syntax import tree
from clport.syntax.conditions import PRECEDENCE
from clport.syntax.language import SCALAR_TYPES, VECTOR_BYTES
from clport.syntax.terminals import Folded, final
from clport.syntax.tokens import NAME, Token

Children = list[Any]
_T = TypeVar("_T")
_blank = object.__new__
"""The builders of the commonest nodes fill them in themselves, in half the time that a call takes."""


def _all(kind: type[_T], children: Children) -> list[_T]:
    return [child for child in children if isinstance(child, kind)]


def _one(kind: type[_T], children: Children) -> _T | None:
    for child in children:
        if isinstance(child, kind):
            return child
    return None


def _ends(children: Children) -> tuple[Token, Token]:
    first, last = children[0], children[-1]
    return (
        first if isinstance(first, Token) else first.first,
        final(last) if isinstance(last, Token) else last.last,
    )


def nothing(_: Children) -> None:
    return None


def unit(c: Children) -> tuple[tree.Node, ...]:
    return tuple(_all(tree.Node, c))


def function(c: Children) -> tree.Node:
    return tree.FunctionDefinition(*_ends(c), *c)


def macro_headed_function(c: Children) -> tree.Node:
    """`KERNEL(name)(...) {...}`: the host's macro supplies the return type."""
    head = next(index for index, child in enumerate(c) if isinstance(child, tree.Declarator))
    words = tree.Specifiers(*_ends(c[: head + 1]), [token.text for token in c[:head]], c[:head])
    return tree.FunctionDefinition(*_ends(c), words, function_of(c[head:-1]), c[-1])


def declaration(c: Children) -> tree.Node:
    last = final(c[-1]) if isinstance(c[-1], Token) else c[-1].last
    return tree.Declaration(c[0].first, last, c[0], [] if len(c) == 1 else _all(tree.Declarator, c))


parameter = type_name = declaration


def host_parameters(c: Children) -> tree.Node:
    return tree.Declaration(*_ends(c), tree.Specifiers(*_ends(c), [c[0].text], c), [])


def initialized(c: Children) -> Any:
    c[0].initializer = c[2]
    return c[0]


def bit_field(c: Children) -> Any:
    return c[0] if len(c) == 3 else tree.Declarator(*_ends(c), None, [])


def specifiers(c: Children) -> tree.Node:
    tokens = [child for child in c if type(child) is not tree.Specifiers]
    words = [token.text for token in tokens]
    if len(words) < len(c) and (inner := _one(tree.Specifiers, c)):
        return tree.Specifiers(
            *_ends(c), words + inner.words, tokens, inner.members, inner.enumerators, inner
        )
    return tree.Specifiers(c[0], final(c[-1]), words, tokens)


def record(c: Children) -> tree.Node:
    words = [token.text for token in c[:2] if token.kind == NAME]
    return tree.Specifiers(*_ends(c), words, [], _all(tree.Declaration, c), _all(tree.Declarator, c))


enumeration = record


def named(c: Children) -> tree.Node:
    return tree.Declarator(c[0], final(c[0]), c[0], [])


def _derived(c: Children, *derivations: tree.Derivation) -> tree.Declarator:
    inner = _one(tree.Declarator, c)
    steps = inner.derivations if inner else []
    steps += derivations  # in place, which keeps a long declarator linear
    return tree.Declarator(*_ends(c), inner.name if inner else None, steps)


def pointer_to(c: Children) -> tree.Node:
    qualifiers = [child.text for child in c[1:] if isinstance(child, Token)]
    return _derived(c, tree.Derivation("pointer", opening=c[0], qualifiers=qualifiers))


def grouped(c: Children) -> tree.Node:
    return _derived(c)


def array_of(c: Children) -> tree.Node:
    return _derived(c, tree.Derivation("array", length=c[-2] if isinstance(c[-2], tree.Node) else None))


def function_of(c: Children) -> tree.Declarator:
    return _derived(c, tree.Derivation("function", parameters=_all(tree.Declaration, c), opening=c[1]))


def initializer_list(c: Children) -> tree.Node:
    items = [each.value if type(each) is _Designated else each for each in c if not isinstance(each, Token)]
    if not any(type(each) is _Designated for each in c):
        return tree.Elements(c[0], c[-1], items)
    paths = (each.path if type(each) is _Designated else () for each in c if not isinstance(each, Token))
    return tree.Elements(c[0], c[-1], items, tuple(paths))


class _Designated(NamedTuple):
    value: tree.Node
    path: tuple[str | tree.Node, ...]


def designated(c: Children) -> _Designated:
    path: list[str | tree.Node] = []
    for index, each in enumerate(c):
        if isinstance(each, Token) and each.text in (".", "]"):
            path.append(c[index + 1].text if each.text == "." else c[index - 1])
    return _Designated(c[-1], tuple(path))


def block(c: Children) -> tree.Node:
    return tree.Block(c[0], c[-1], c[1:-1])


def empty(c: Children) -> tree.Node:
    return tree.ExpressionStatement(c[0], c[0], None)


def expression_statement(c: Children) -> tree.Node:
    node = _blank(tree.ExpressionStatement)
    node.expression, node.last = c
    node.first = c[0].first
    return node


def if_(c: Children) -> tree.Node:
    else_keyword, otherwise = c[5:] or (None, None)
    return tree.If(c[0], c[-1].last, c[0], c[2], c[4], else_keyword, otherwise)


def switch(c: Children) -> tree.Node:
    return tree.Switch(c[0], c[4].last, c[0], c[2], c[4])


def while_(c: Children) -> tree.Node:
    return tree.Loop(c[0], c[4].last, c[0], None, c[2], None, c[4])


def do_while(c: Children) -> tree.Node:
    return tree.Loop(c[0], c[-1], c[0], None, c[4], None, c[1])


def for_(c: Children) -> tree.Node:
    return tree.Loop(c[0], c[7].last, c[0], c[2], c[3], c[5], c[7])


def jump(c: Children) -> tree.Node:
    return tree.Jump(c[0], c[-1], c[0], c[1].text if c[0].text == "goto" else "", _one(tree.Node, c))


def label(c: Children) -> tree.Node:
    if isinstance(c[-1], Token):  # at the end of a block, which newer compilers allow
        c = [*c, tree.ExpressionStatement(c[-1], c[-1], None)]
    return tree.Label(c[0], c[-1].last, c[0], c[-2], _all(tree.Node, c[:-1]), c[-1])


def comma(c: Children) -> tree.Node:
    return tree.Binary(c[0].first, c[2].last, ",", c[0], c[2])


def assignment(c: Children) -> tree.Node:
    node = _blank(tree.Assignment)
    node.first, node.last = c[0].first, c[2].last
    node.target, node.operator, node.value = c[0], c[1].text, c[2]
    return node


def conditional(c: Children) -> tree.Node:
    return tree.Conditional(c[0].first, c[-1].last, c[0], c[2] if len(c) == 5 else None, c[-1])


def binary(c: Children) -> Any:
    """The operator takes the end of what is on its left, as far back as that binds at least as tightly."""
    left, operator, right = c[0], c[1].text, c[2]
    if type(left) is tree.Binary and PRECEDENCE[left.operator] < PRECEDENCE[operator]:
        left.right, left.last = binary([left.right, c[1], right]), right.last
        return left
    node = _blank(tree.Binary)
    node.first, node.last = left.first, right.last
    node.operator, node.left, node.right = operator, left, right
    return node


def cast(c: Children) -> tree.Node:
    """`(float4)(a, b, c, d).x` looks like a cast of a comma expression's member, but is a vector's."""
    type_, operand = c[1], c[3]
    postfixes = []
    while isinstance(operand, (tree.Member, tree.Subscript)):
        postfixes.append(operand)
        operand = operand.base
    words = type_.specifiers.words
    is_list = isinstance(operand, tree.Parenthesized) and _is_comma(operand.inner)
    may_be_vector = SCALAR_TYPES.isdisjoint(words) if is_list else postfixes and words[-1] in VECTOR_BYTES
    if type_.declarators or not may_be_vector or not isinstance(operand, tree.Parenthesized):
        return tree.Cast(c[0], c[3].last, type_, c[3])
    literal_ = tree.Cast(c[0], operand.last, type_, _components(operand) if is_list else operand)
    if not postfixes:
        return literal_
    postfixes[-1].base = literal_
    for node in postfixes:
        node.first = c[0]
    return postfixes[0]


def _components(parenthesized: tree.Parenthesized) -> tree.Elements:
    items, rest = [], parenthesized.inner
    while isinstance(rest, tree.Binary) and _is_comma(rest):
        items.append(rest.right)
        rest = rest.left
    return tree.Elements(parenthesized.first, parenthesized.last, [rest, *reversed(items)])


def _is_comma(node: tree.Node) -> bool:
    return isinstance(node, tree.Binary) and node.operator == ","


def prefix(c: Children) -> tree.Node:
    return tree.Unary(c[0], c[1].last, c[0].text, c[1])


def postfix(c: Children) -> tree.Node:
    return tree.Unary(c[0].first, c[1], c[1].text, c[0])


def size_of(c: Children) -> tree.Node:
    return tree.SizeOf(*_ends(c), _all(tree.Node, c)[0])


def name(c: Children) -> tree.Node:
    node, token = _blank(tree.Name), c[0]
    node.first, node.text = token, token.text
    node.last = token if type(token) is Token else final(token)
    return node


def literal(c: Children) -> tree.Node:
    node = _blank(tree.Literal)
    node.first, node.last = c[0], c[-1]
    return node


def assembly(c: Children) -> tree.Node:
    folded: Folded = c[0]
    return tree.Assembly(*_ends(c), [name([part]) for part in folded.parts[1:] if part.kind == NAME])


def parenthesized(c: Children) -> tree.Node:
    node = _blank(tree.Parenthesized)
    node.first, node.inner, node.last = c
    return node


def statement_expression(c: Children) -> tree.Node:
    return tree.StatementExpression(c[0], c[2], c[1])


def block_literal(c: Children) -> tree.Node:
    return tree.StatementExpression(c[0], c[-1].last, c[-1])


def generic_selection(c: Children) -> tree.Node:
    """The controlling expression is not evaluated, and only one of the others is."""
    return tree.Choice(c[0], c[-1], c[4::2])


def association(c: Children) -> Any:
    return c[-1]


def subscript(c: Children) -> tree.Node:
    node = _blank(tree.Subscript)
    node.base, _, node.index, node.last = c
    node.first = c[0].first
    return node


def call(c: Children) -> tree.Node:
    delimiters = c[1::2] if len(c) > 3 else c[1:]
    return tree.Call(c[0].first, c[-1], c[0], delimiters, c[2:-1:2])


def member(c: Children) -> tree.Node:
    node, (base, operator, field) = _blank(tree.Member), c
    node.first, node.last = base.first, field
    node.base, node.name, node.through_pointer = base, field.text, operator.text == "->"
    return node
