"""The syntax tree. It only locates and explains tokens: nothing is ever printed from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from clport.syntax.tokens import Token


@dataclass(eq=False, slots=True, repr=False)
class Node:
    first: Token
    last: Token

    def children(self) -> list[Node]:
        return []


def walk(root: Node) -> Iterator[Node]:
    """`root` and all below it, in source order."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += node.children()[::-1]


def _present(*nodes: Node | None) -> list[Node]:
    return [node for node in nodes if node is not None]


@dataclass(eq=False, slots=True, repr=False)
class Specifiers(Node):
    words: list[str]
    tokens: list[Token]
    """Those of `words` that are not in `record`."""
    members: Sequence[Declaration] = ()
    enumerators: Sequence[Declarator] = ()
    record: Specifiers | None = None
    """The part from `struct`, `union` or `enum` to the tag or the closing brace."""


@dataclass(eq=False, slots=True, repr=False)
class Derivation:
    """One step from a declared name towards its base type."""

    kind: str
    """`pointer`, `array` or `function`."""
    length: Node | None = None
    parameters: list[Declaration] = field(default_factory=list)
    opening: Token | None = None
    """A pointer's `*`, or a function's `(`."""
    qualifiers: list[str] = field(default_factory=list)
    """Those after a pointer's `*`."""


@dataclass(eq=False, slots=True, repr=False)
class Declarator(Node):
    name: Token | None
    derivations: list[Derivation]
    initializer: Node | None = None

    def children(self) -> list[Node]:
        return [] if self.initializer is None else [self.initializer]


@dataclass(eq=False, slots=True, repr=False)
class Declaration(Node):
    """Also a parameter, a field and, with a nameless declarator, a type name."""

    specifiers: Specifiers
    declarators: list[Declarator]
    alternatives: tuple[Declaration, ...] = ()
    """In a merged tree, the same declaration as other builds have it, where its type may differ."""

    def children(self) -> list[Node]:
        return list(self.declarators)


@dataclass(eq=False, slots=True, repr=False)
class FunctionDefinition(Node):
    specifiers: Specifiers
    declarator: Declarator
    body: Block
    restated: list[Declaration] = field(default_factory=list)
    """Parameters that a macro makes another kind of variable in some builds."""

    @property
    def parameters(self) -> list[Declaration]:
        derivations = self.declarator.derivations
        return [each for each in derivations[0].parameters if each.declarators] if derivations else []

    def children(self) -> list[Node]:
        return [self.body]


@dataclass(eq=False, slots=True, repr=False)
class Name(Node):
    text: str


@dataclass(eq=False, slots=True, repr=False)
class Literal(Node):
    pass


@dataclass(eq=False, slots=True, repr=False)
class Assembly(Node):
    operands: list[Node]

    def children(self) -> list[Node]:
        return self.operands


@dataclass(eq=False, slots=True, repr=False)
class Parenthesized(Node):
    inner: Node

    def children(self) -> list[Node]:
        return [self.inner]


@dataclass(eq=False, slots=True, repr=False)
class Unary(Node):
    """Prefix and postfix operators."""

    operator: str
    operand: Node

    def children(self) -> list[Node]:
        return [self.operand]


@dataclass(eq=False, slots=True, repr=False)
class SizeOf(Node):
    """The operand is not evaluated, so it is not a child."""

    operand: Node
    alternatives: tuple[Node, ...] = ()
    """In a merged tree, the operands that other builds have."""


@dataclass(eq=False, slots=True, repr=False)
class Binary(Node):
    operator: str
    left: Node
    right: Node

    def children(self) -> list[Node]:
        return [self.left, self.right]


@dataclass(eq=False, slots=True, repr=False)
class Assignment(Node):
    operator: str
    target: Node
    value: Node

    def children(self) -> list[Node]:
        return [self.target, self.value]


@dataclass(eq=False, slots=True, repr=False)
class Conditional(Node):
    condition: Node
    then: Node | None
    otherwise: Node

    def children(self) -> list[Node]:
        return _present(self.condition, self.then, self.otherwise)


@dataclass(eq=False, slots=True, repr=False)
class Cast(Node):
    """Also vector and compound literals, whose operand is an `Elements`."""

    type: Declaration
    operand: Node

    def children(self) -> list[Node]:
        return [self.operand]


@dataclass(eq=False, slots=True, repr=False)
class Elements(Node):
    """A braced initializer, or the parts of a vector literal."""

    items: list[Node]
    designators: tuple[tuple[str | Node, ...], ...] = ()
    """If any item has some, each item's names and indices; of a range, its last. They are no children."""

    @property
    def is_designated(self) -> bool:
        return bool(self.designators)

    @property
    def members(self) -> list[str]:
        """For each item, the name in a designator that is just `.name`, or else an empty string."""
        return [each[0] if len(each) == 1 and isinstance(each[0], str) else "" for each in self.designators]

    def children(self) -> list[Node]:
        return self.items


@dataclass(eq=False, slots=True, repr=False)
class Subscript(Node):
    base: Node
    index: Node

    def children(self) -> list[Node]:
        return [self.base, self.index]


@dataclass(eq=False, slots=True, repr=False)
class Member(Node):
    base: Node
    name: str
    through_pointer: bool

    def children(self) -> list[Node]:
        return [self.base]


@dataclass(eq=False, slots=True, repr=False)
class Call(Node):
    callee: Node
    delimiters: list[Token]
    """The parentheses and commas: argument `i` lies between delimiters `i` and `i + 1`."""
    arguments: list[Node]

    def children(self) -> list[Node]:
        return [self.callee, *self.arguments]


@dataclass(eq=False, slots=True, repr=False)
class StatementExpression(Node):
    """GNU's `({ ... })`, and with `^` as its first token, an OpenCL 2.0 block literal."""

    body: Block

    def children(self) -> list[Node]:
        return [self.body]


@dataclass(eq=False, slots=True, repr=False)
class Choice(Node):
    """What one place holds in different configurations."""

    options: list[Node]

    def children(self) -> list[Node]:
        return self.options


@dataclass(eq=False, slots=True, repr=False)
class Block(Node):
    items: list[Node]

    def children(self) -> list[Node]:
        return self.items


@dataclass(eq=False, slots=True, repr=False)
class ExpressionStatement(Node):
    expression: Node | None

    def children(self) -> list[Node]:
        return _present(self.expression)


@dataclass(eq=False, slots=True, repr=False)
class If(Node):
    keyword: Token
    condition: Node
    then: Node
    else_keyword: Token | None
    otherwise: Node | None

    def children(self) -> list[Node]:
        return _present(self.condition, self.then, self.otherwise)


@dataclass(eq=False, slots=True, repr=False)
class Switch(Node):
    keyword: Token
    condition: Node
    body: Node

    def children(self) -> list[Node]:
        return [self.condition, self.body]


@dataclass(eq=False, slots=True, repr=False)
class Loop(Node):
    keyword: Token
    """`for`, `while` or `do`."""
    start: Node | None
    condition: Node | None
    step: Node | None
    body: Node

    @property
    def runs_once(self) -> bool:
        """As `do { ... } while (0)` does, in every build."""
        test = self.condition
        is_word = (
            isinstance(test, Literal | Name) and not test.first.alias and test.first.text in ("0", "false")
        )
        return self.keyword.text == "do" and is_word

    def children(self) -> list[Node]:
        if self.keyword.text == "do":
            return _present(self.body, self.condition)
        return _present(self.start, self.condition, self.step, self.body)


@dataclass(eq=False, slots=True, repr=False)
class Jump(Node):
    keyword: Token
    """`break`, `continue`, `goto` or `return`."""
    label: str
    value: Node | None

    def children(self) -> list[Node]:
        return _present(self.value)


@dataclass(eq=False, slots=True, repr=False)
class Label(Node):
    """A named label, `case` or `default`."""

    keyword: Token
    colon: Token
    values: list[Node]
    statement: Node

    @property
    def is_case(self) -> bool:
        return self.keyword.text in ("case", "default")

    def children(self) -> list[Node]:
        return [self.statement]


def unwrapped(node: Node) -> Node:
    while isinstance(node, Parenthesized):
        node = node.inner
    return node


def options(node: Node) -> list[Node]:
    return node.options if isinstance(node, Choice) else [node]
