"""Moves the operands of an `asm` statement into their registers, and the results out again.

As in the original, each operand is evaluated once, before any instruction, and the outputs are stored last.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from clport.catalog import ptx
from clport.catalog.operations import Effect
from clport.catalog.warps import PREFIX
from clport.compiler.analysis.extents import address_operands
from clport.compiler.edits import Copy, Cut, after, before, copy
from clport.compiler.lower.ptx.errors import PtxError, needs_defines
from clport.compiler.lower.ptx.registers import Register, bits_type, width_of
from clport.compiler.lower.ptx.statements import Operand, Statement, statements_in
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.types import UNKNOWN, Array, Pointer, Scalar, Space, Type
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.tokens import PUNCTUATOR, Token, new_token
from clport.syntax.tree import Node, unwrapped, walk

Line = tuple[str | Copy, ...]

_OPERATORS = (tree.Literal, tree.SizeOf, tree.Parenthesized, tree.Binary, tree.Cast)


class Expressions:
    """The operands of a function's `asm` statements. The parser folds those, so it is given only these."""

    def __init__(self, unit: Unit, bodies: Bodies, function: Function) -> None:
        items = {item: _with_bare_operands(item) for _, item in function.variants}
        bare = Function(function.name, [(build, items[item]) for build, item in function.variants])
        if not (body := bodies.of(bare)):
            raise needs_defines(f"`{function.name}` has PTX, and cannot be parsed: {unit.tree_of(bare)}")
        self.body = body
        self._nodes: dict[tuple[int, int], list[tree.Parenthesized]] = {}
        for node in body.nodes_of(tree.Parenthesized):
            self._nodes.setdefault(node.first.place, []).append(node)

    def nodes_for(self, statement: Statement) -> list[Node]:
        """Returns what stands for a statement in the tree: its last operand, if it has any."""
        places = [statement.item.tokens[opening].place for opening, _ in statement.groups]
        return [each for place in places[-1:] for each in self._nodes.get(place, ())]

    def readings(self, operands: Sequence[Operand]) -> Iterator[list[tuple[Operand, Node]]]:
        """Yields the operands with their expressions, once for each tree that a template's builds give."""
        found = [[each.inner for each in self._nodes.get(e.tokens[0].place, ())] for e in operands]
        outputs = (node for each, own in zip(operands, found, strict=True) if each.is_output for node in own)
        if not all(found) or any(isinstance(unwrapped(each), tree.Choice) for each in outputs):
            raise needs_defines("an operand of this `asm` differs among builds")
        for index in range(max(map(len, found), default=1)):
            yield [(each, own[index % len(own)]) for each, own in zip(operands, found, strict=True)]


def _with_bare_operands(item: Item) -> Item:
    """Returns the function with `(a), (b)` for each `asm("..." : "=r"(a) : "r"(b))`."""
    kept: list[Token | None] = list(item.tokens)
    for statement in statements_in(item):  # each comes before those in its operands
        kept[statement.start : statement.end + 1] = [None] * (statement.end + 1 - statement.start)
        for index, (opening, end) in enumerate(statement.groups):
            kept[opening - 1] = _comma_for(item.tokens[opening - 1]) if index else None
            kept[opening : end + 1] = item.tokens[opening : end + 1]
    tokens = list(filter(None, kept))
    texts = [each.text for each in tokens]
    return Item(tokens, texts, item.name, item.name_token, item.host_named, item.parameters, item.body)


def _comma_for(token: Token) -> Token:
    comma = new_token(PUNCTUATOR, ",", token.start, token.end, False)
    comma.invocation, comma.index = token.invocation, token.index
    return comma


class Binding:
    """The binding of one statement's operands. `entry` needs to know how its instructions use `registers`."""

    def __init__(self, operands: Sequence[tuple[Operand, Node]], body: Body) -> None:
        self._body, self._operands = body, operands
        self._own: list[Register] = []
        self.registers: dict[str, Register] = {}
        for index, (operand, node) in enumerate(self._operands):
            self._own.append(register := self._register(index, operand, node))
            self.registers |= {f"%{name}": register for name in (str(index), operand.name) if name}
        self._pinned = {node: self._changing(node) for each, node in self._operands if each.is_output}

    def _register(self, index: int, operand: Operand, node: Node) -> Register:
        letter = operand.constraint.lstrip("=+&")
        if letter.isdecimal() and int(letter) < index and self._operands[int(letter)][0].is_output:
            return self._own[int(letter)]
        if letter not in ptx.CONSTRAINTS or (operand.is_output and not ptx.CONSTRAINTS[letter]):
            raise PtxError(f'the constraint "{operand.constraint}" is not ported')
        width = width_of(ptx.CONSTRAINTS[letter]) if ptx.CONSTRAINTS[letter] else 0
        type_ = self._body.types.of_value(node)
        if isinstance(type_, Scalar) and type_.is_floating and type_.bits != width:
            raise PtxError(f'the constraint "{letter}" does not fit a `{type_}`', "cast the operand")
        may_be_pointer = width >= 32 and not operand.is_output and self._pointer_in(node) is not None
        return Register(f"{PREFIX}{index}", width, may_be_pointer)

    def _pointer_in(self, node: Node) -> Node | None:
        """Returns the operand without its casts to integers, if that may be a pointer."""
        type_, node = self._body.types.of_value(node), unwrapped(node)
        if isinstance(node, tree.Cast) and isinstance(type_, Scalar) and not type_.is_floating:
            return self._pointer_in(node.operand) if type_.bits >= 32 else None
        return node if isinstance(type_, Pointer) or type_ is UNKNOWN else None

    def _changing(self, output: Node) -> list[Node]:
        """Returns the pointer and the indices of an output that may have other values by its store."""
        body, nodes = self._body, [node for _, node in self._operands]
        has_effects = any(body.effects.of(each, constant_macros=True) & Effect.SIDE_EFFECT for each in nodes)
        outputs = (node for each, node in self._operands if each.is_output)
        written = {body.symbols.variables.get(self._whole(each)) for each in outputs}

        def stays(node: Node) -> bool:
            if not isinstance(node, tree.Name):
                return isinstance(node, _OPERATORS)
            variable = body.symbols.variables.get(node)
            if not variable or isinstance(variable.type, Array) or not variable.may_change:
                return True
            return variable.is_private and not (has_effects or variable.escapes or variable in written)

        return [each for each in address_operands(output, body.types) if not all(map(stays, walk(each)))]

    def _whole(self, place: Node) -> Node:
        """Returns the object that an lvalue is a part of."""
        while isinstance(place := unwrapped(place), tree.Member | tree.Subscript):
            if isinstance(self._body.types.of(place.base), Pointer):
                break
            place = place.base
        return place

    def entry(self) -> list[Line]:
        lines: list[Line] = []
        tied = {int(e.constraint) for e, _ in self._operands if e.constraint.isdecimal()}
        for index, ((operand, node), register) in enumerate(zip(self._operands, self._own, strict=True)):
            for part in self._pinned.get(node, ()):
                lines.append((*_typeof(copy(part)), f" {self._pin(node, part)} = (", copy(part), ");"))
            if register.space:
                lines.append(self._as_pointer(register, node))
            elif not operand.constraint.startswith("="):
                lines += self._as_bits(register, node, f"{PREFIX}in{index}")
            elif index not in tied:
                lines.append((f"{bits_type(register.width)} {register.variable} = 0;",))
        return lines

    def _as_pointer(self, register: Register, node: Node) -> Line:
        pointer = self._pointer_in(node) or node
        space, target = self._body.types.pointer(pointer).space, f"__{register.space} uchar *"
        if register.is_written:
            raise PtxError("this PTX changes an input that is a pointer", 'make it an output, with "+l"')
        if space not in (Space(register.space), Space.GENERIC, Space.UNKNOWN):
            raise PtxError(f"this PTX accesses {register.space} memory through a {space.value} pointer")
        return f"{target}const {register.variable} = ({target})(", copy(pointer), ");"

    def _as_bits(self, register: Register, node: Node, union: str) -> list[Line]:
        type_, value = self._body.types.of_value(node), self._spelled(node)
        bits = bits_type(register.width or 64)
        head = f"{bits} {register.variable} = "
        if isinstance(type_, Pointer):
            return [(f"{head}({bits})(size_t)(", *value, ");")]
        if _is_number(type_):
            return [(f"{head}as_{bits}(" if _is_floating(type_) else f"{head}({bits})(", *value, ");")]
        if not register.width:
            return [(f"{head}({bits})(", *value, ");")]
        return [
            (f"union {{ ulong {PREFIX}bits; ", *_typeof(*value), f" {PREFIX}value; }} {union} = {{0}};"),
            (f"{union}.{PREFIX}value = (", *value, ");"),
            (f"{head}({bits}){union}.{PREFIX}bits;",),
        ]

    def exit(self) -> list[Line]:
        lines: list[Line] = []
        for index, ((operand, node), register) in enumerate(zip(self._operands, self._own, strict=True)):
            if operand.is_output:
                lines += self._stored(register.variable, node, f"{PREFIX}out{index}")
        return lines

    def _stored(self, bits: str, node: Node, union: str) -> list[Line]:
        type_, place = self._body.types.of_value(node), self._spelled(node)
        if isinstance(type_, Pointer):
            return [(*place, " = (", *_typeof(*place), f")(size_t){bits};")]
        if _is_number(type_):
            return [(*place, f" = as_{type_}({bits});" if _is_floating(type_) else f" = {bits};")]
        return [
            (f"union {{ ulong {PREFIX}bits; ", *_typeof(*place), f" {PREFIX}value; }} {union} = {{{bits}}};"),
            (*place, f" = {union}.{PREFIX}value;"),
        ]

    def _spelled(self, node: Node) -> Line:
        """Returns an operand, with variables for the parts that `entry` has evaluated."""
        parts = sorted(self._pinned.get(node, ()), key=self._body.symbols.position.__getitem__)
        cuts: list[Cut] = [before(node), *(cut for each in parts for cut in copy(each)), after(node)]
        pieces: list[str | Copy] = [Copy(*each) for each in pairwise(cuts)]
        pieces[1::2] = [self._pin(node, each) for each in parts]
        return tuple(each for each in pieces if isinstance(each, str) or each.start != each.end)

    def _pin(self, output: Node, part: Node) -> str:
        return f"{PREFIX}place{list(self._pinned).index(output)}_{self._pinned[output].index(part)}"


def _typeof(*value: str | Copy) -> Line:
    """The comma drops the qualifiers and the address space."""
    return "__typeof__(((void)0, (", *value, ")))"


def _is_number(type_: Type) -> bool:
    """Whether C can convert it. Any other type, and one that the host decides, goes through a union."""
    return isinstance(type_, Scalar) and not (type_.is_floating and type_.bits == 16)


def _is_floating(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.is_floating
