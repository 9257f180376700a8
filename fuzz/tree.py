"""The tree that kernels are generated as, run from, and shrunk in. Every value is a `uint`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields

node = dataclass(frozen=True)

WORDS = 1 << 16  # in each of the buffers `in` and `out`
SLOT_WORDS = 1024  # of `out`, for one store: up to four words for each work-item
ATOMIC_CELLS = {"add": WORDS - 12, "xor": WORDS - 8, "min": WORDS - 4}  # apart, so that order cannot matter
PART_BYTES = {"uint": 4, "ushort": 2, "uchar": 1}


class Node:
    def children(self) -> Iterator[Node]:
        for field in fields(self):
            value = getattr(self, field.name)
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Node):
                    yield item

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children():
            yield from child.walk()


class Expression(Node):
    pass


class Statement(Node):
    pass


class Declaration(Statement):
    pass


@node
class Const(Expression):
    value: int


@node
class Var(Expression):
    name: str  # "*p" is what a helper's pointer parameter points to, and "r0.m1" a struct's member


@node
class Query(Expression):
    """A built-in's call, an option's name, `n`, or one of the ids `g`, `me` and `lane`."""

    text: str


@node
class Element(Expression):
    name: str
    index: Expression


@node
class Load(Expression):
    index: Expression


@node
class Not(Expression):
    operand: Expression


@node
class Narrowed(Expression):
    """Converts to an integer type, and back."""

    type: str
    operand: Expression


@node
class Mixed(Expression):
    """An operation on payloads of two types, under the usual arithmetic conversions."""

    op: str
    types: tuple[str, str]
    left: Expression
    right: Expression


@node
class Binary(Expression):
    op: str
    left: Expression
    right: Expression


@node
class Sequenced(Expression):
    op: str  # "&&", "||" or ","
    left: Expression
    right: Expression


@node
class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@node
class Assign(Expression):
    name: str
    op: str  # "" for a plain assignment
    value: Expression
    index: Expression | None = None


@node
class Increment(Expression):
    name: str
    prefix: bool


@node
class Exchange(Expression):
    kind: str  # the built-in's name after "sub_group_"
    type: str
    data: tuple[Expression, ...]
    index: Expression | None = None
    pasted: bool = False
    whole_group: bool = False  # its name starts with "work_group_"


@node
class IdleShuffle(Expression):
    """A shuffle of a variable, whose source lane may have skipped the branch."""

    operand: Expression
    index: Expression
    through_copy: bool = False  # the branch copies the variable, and shuffles the copy


@node
class Fetch(Expression):
    """A shuffle or broadcast straight from a typed variable, or from an element or component of it."""

    kind: str
    name: str
    type: str
    subscripts: tuple[Expression, ...]
    component: int | None
    index: Expression
    pasted: bool = False


@node
class FetchWindow(Expression):
    """A shuffle of a vector of words, or of one of its components."""

    name: str
    width: int
    component: int | None
    index: Expression


@node
class Routed(Expression):
    """A shuffle of a variable or an element, or an assignment to one, that is written as a helper's call."""

    route: str
    tag: str  # ends the helper's name
    access: Expression


@node
class Part(Expression):
    """Of a vector of words or an array of them, through a pointer to `type`."""

    name: str
    type: str
    row: Expression | None  # the vector at which the pointer starts
    index: Expression
    decays: bool  # the array stands without `&`


@node
class BlockRead(Expression):
    type: str
    offset: Expression
    pasted: bool = False


@node
class Call(Expression):
    name: str
    arguments: tuple[Expression, ...]
    pointee: str | None = None
    record: RecordValue | None = None
    pointer: Node | None = None


@node
class RecordValue(Node):
    """One struct, or the first of two if `condition` holds. Each is named by the prefix of its members."""

    prefixes: tuple[str, ...]  # such as "r0.", "r0[1]." and "r->"
    condition: Expression | None = None


@node
class HostMacro(Expression):
    """Means `body`, and is written as the use of a macro that a build option defines."""

    body: Expression


@node
class StatementExpression(Expression):
    """The whole value of an assignment or declaration. Its block ends in a `Yield`."""

    body: Block


@node
class ByMode(Expression):
    """One of two values, by the option MODE. As the condition of an `if`, it splits the head by `#if`."""

    then: Expression
    otherwise: Expression


@node
class MacroExpression(Expression):
    """Means `body`, and is written as the use of a macro."""

    body: Expression


@node
class MacroArgument(Expression):
    """Means `body`, and is written as an argument of the enclosing macro."""

    body: Expression


@node
class Block(Statement):
    statements: tuple[Statement, ...] = ()


@node
class Declarator(Node):
    name: str
    values: tuple[Expression, ...]
    length: int = 0  # of an array, in all
    type: str = ""  # of a typed variable, which holds its values as payloads for `Fetch` and `Refill`
    columns: int = 0  # of a typed array with two dimensions
    width: int = 0  # of the vectors that hold its words. With no values, it is not initialised.

    @property
    def shape(self) -> tuple[int, ...]:
        if self.columns:
            return self.length // self.columns, self.columns
        return (self.length,) if self.length else ()


@node
class Declare(Declaration):
    declarators: tuple[Declarator, ...]
    const: bool = False


@node
class DeclareRecord(Declaration):
    """A struct, or an array of two, with a value for each word."""

    name: str
    count: int
    values: tuple[Expression, ...]

    @property
    def prefixes(self) -> list[str]:
        return [f"{self.name}[{i}]." for i in range(self.count)] if self.count > 1 else [f"{self.name}."]


@node
class CopyRecord(Declaration):
    name: str
    source: RecordValue


@node
class Yield(Statement):
    value: Expression


@node
class Evaluate(Statement):
    expression: Expression


@node
class Refill(Statement):
    """Assigns to a typed variable, or to an element of it."""

    name: str
    type: str
    subscripts: tuple[Expression, ...]
    value: Expression


@node
class SetPart(Statement):
    """Assigns to a `Part`."""

    name: str
    type: str
    row: Expression | None
    index: Expression
    decays: bool
    value: Expression


@node
class If(Statement):
    condition: Expression
    then: Block
    otherwise: Block | None = None


@node
class Loop(Statement):
    keyword: str  # "for", "while" or "do"
    condition: Expression | None
    body: Block
    start: Declare | None = None
    step: Expression | None = None


@node
class Case(Node):
    value: int | None  # None is `default`
    body: Block


@node
class Switch(Statement):
    selector: Expression
    cases: tuple[Case, ...]


@node
class Jump(Statement):
    keyword: str  # "break", "continue" or "goto"
    label: str = ""


@node
class Label(Statement):
    name: str


@node
class Return(Statement):
    value: Expression | None = None


@node
class Store(Statement):
    slot: int
    op: str
    value: Expression


@node
class BlockWrite(Statement):
    slot: int
    type: str
    value: Expression


@node
class C11Form:
    explicit: tuple[str, ...]  # nothing, an order, or an order and a scope
    retries: bool  # it is a loop around a comparison


@node
class Atomic(Statement):
    op: str
    cell: int
    value: Expression
    form: C11Form | None = None


@node
class Barrier(Statement):
    whole_group: bool
    after_exit: bool = False  # it does not wait for work-items that have left the kernel


@node
class PassRound(Statement):
    """Each work-item adds a neighbour's `value` to `name`, through local memory and two barriers."""

    whole_group: bool
    name: str
    value: Expression
    distance: int


@node
class IfMode(Statement):
    then: Block
    otherwise: Block


@node
class MacroStatement(Statement):
    body: Block


@node
class StatementArgument(Statement):
    body: Block


@node
class Helper(Node):
    name: str
    parameters: tuple[str, ...]
    takes_pointer: bool
    returns_value: bool
    body: Block
    qualifiers: str = ""
    record: str = ""  # the prefix of its struct's members: "r." by value, or "r->" by pointer
    space: str = ""  # of its parameter `shared`, a pointer


@node
class Member:
    name: str
    const: bool
    length: int  # of an array


@node
class Launch:
    sub_group_size: int
    local_size: tuple[int, int, int]
    groups: tuple[int, int, int]
    n: int
    mode: int
    step: int
    size_is_option: bool
    size_known_from: str  # how clport learns the work-group size: "attribute", "argument" or "nowhere"
    width_from: str = (
        "attribute"  # or a work-group's "row"; or "lockstep", where no built-in names sub-groups
    )

    @property
    def group_items(self) -> int:
        return math.prod(self.local_size)

    @property
    def global_size(self) -> tuple[int, ...]:
        return tuple(size * count for size, count in zip(self.local_size, self.groups, strict=True))


@node
class Kernel(Node):
    launch: Launch
    helpers: tuple[Helper, ...]
    body: Block
    members: tuple[Member, ...] = ()  # of its one type of struct
    is_volatile: bool = False  # the memory that its lanes share
    is_generic: bool = False  # its pointers name no address space
