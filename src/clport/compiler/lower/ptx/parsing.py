"""Parses the PTX of one `asm` statement into braces, declarations and instructions."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.lower.ptx.errors import PtxError
from clport.syntax.conditions import BINARY, UNARY
from clport.syntax.tokens import BLOCK_COMMENT

TYPE = re.compile(r"pred|[bus](8|16|32|64)|f(32|64)")
COMPONENTS = "xyzw"

_COMMENT = re.compile(rf"{BLOCK_COMMENT}|//[^\n]*")
_UNIQUE = re.compile(r"(?<!%)((?:%%)*)%=")
_PIECE = re.compile(r"[{}]|[^\s;][^;]*")
_INSTRUCTION = re.compile(
    r"(?:@\s*(!?\s*[\w$%]+)\s*)?([a-z]\w*(?:\.\w+(?:::\w+)*)*)(?!\w|\s*:)\s*(.*)", re.DOTALL
)
_DECLARATION = re.compile(
    rf"\.reg\s*(?:\.v(?P<count>[24])\s*)?\.(?P<type>{TYPE.pattern})\b(?P<names>.*)", re.DOTALL
)
_DECLARED = re.compile(r"([A-Za-z_$%][\w$%]*)\s*(?:<\s*(\d{1,3})\s*>)?")
_OPERAND = re.compile(r"(?:\{[^}]*\}|[^,])+")
_NUMBER = re.compile(r"\b(0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)[uU]?\b")
_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.UAdd: "+",
    ast.USub: "-",
    ast.Invert: "~",
}
"""Python gives these the precedence that PTX does."""


class Declaration(NamedTuple):
    type: str
    names: list[str]
    """A vector's are those of its components, as in `v.x`."""


class Instruction(NamedTuple):
    name: str
    """The opcode with all its suffixes."""
    guard: str
    """The predicate after `@`, with any `!`."""
    operands: list[str]

    @property
    def opcode(self) -> str:
        return self.name.partition(".")[0]

    @property
    def modifiers(self) -> tuple[str, ...]:
        return tuple(each for each in self.name.split(".")[1:] if not TYPE.fullmatch(each))

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(filter(TYPE.fullmatch, self.name.split(".")))


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """Yields each brace and statement, with its position. `%=` is a number that makes a name unique."""
    bare = _UNIQUE.sub(r"\1$$", _COMMENT.sub(lambda each: " " * len(each[0]), text))
    return ((each.start(), each[0].strip()) for each in _PIECE.finditer(bare))


def words(text: str) -> set[str]:
    """Returns all that may be the names of registers."""
    return set(re.findall(r"[\w$%]+", text.replace("%%", "%")))


def instruction_names(text: str) -> Iterator[tuple[int, str]]:
    """Yields the name of each instruction, ported or not, with its position."""
    return ((at, found[2]) for at, piece in pieces(text) if (found := _INSTRUCTION.fullmatch(piece)))


def parse(statement: str) -> Declaration | Instruction:
    statement = re.sub(r"%\[(\w+)\]", r"%\1", statement)
    if found := _INSTRUCTION.fullmatch(statement):
        return Instruction(found[2], found[1] or "", split(found[3]))
    if found := _DECLARATION.fullmatch(statement):
        declared = list(map(_DECLARED.fullmatch, split(found["names"])))
        if all(declared):
            names = (name for each in declared if each for name in _names(*each.groups()))
            parts = [f".{each}" for each in COMPONENTS[: int(found["count"] or 0)]] or [""]
            return Declaration(found["type"], [name + part for name in names for part in parts])
    if re.match(r"[\w$%=]+\s*:", statement):
        raise PtxError("a label in PTX is not ported")
    raise PtxError(f"the PTX `{' '.join(statement.split())}` is not ported")


def _names(stem: str, count: str | None) -> list[str]:
    return [f"{stem}{index}" for index in range(int(count))] if count else [stem]


def split(operands: str) -> list[str]:
    return [each.strip() for each in _OPERAND.findall(operands)]


def elements(operand: str) -> list[str]:
    """Returns those of a vector in braces, or any other operand alone."""
    return split(operand[1:-1]) if operand.startswith("{") and operand.endswith("}") else [operand]


def integer(text: str) -> int | None:
    """Returns the value of a constant expression of integers."""

    def decimal(number: re.Match[str]) -> str:
        return str(int(number[1], 8 if re.fullmatch(r"0\d+", number[1]) else 0))

    try:
        return _value(ast.parse(_NUMBER.sub(decimal, " ".join(text.split())), mode="eval").body)
    except (SyntaxError, ValueError, KeyError):
        return None


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            return number
        case ast.UnaryOp():
            return UNARY[_OPERATORS[type(node.op)]](_value(node.operand))
        case ast.BinOp() if (left := _value(node.left)) >= 0 or not isinstance(node.op, ast.RShift):
            return BINARY[_OPERATORS[type(node.op)]](left, _value(node.right))
    raise ValueError(node)
