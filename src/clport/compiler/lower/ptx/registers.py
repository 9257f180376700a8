"""The registers of one `asm` statement, as variables of OpenCL C, and the values of PTX's operands."""

import re
import struct
from collections import ChainMap
from collections.abc import Container, Mapping
from dataclasses import dataclass

from clport.catalog import ptx
from clport.catalog.warps import PREFIX
from clport.compiler.lower.ptx import parsing
from clport.compiler.lower.ptx.errors import PtxError

_SIGNED = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOATING = {32: "float", 64: "double"}
_HEXADECIMAL_FLOAT = {32: re.compile(r"0[fF]([0-9a-fA-F]{8})"), 64: re.compile(r"0[dD]([0-9a-fA-F]{16})")}
_DECIMAL_FLOAT = re.compile(r"-?\d{1,20}\.\d*([eE](-\d+|\+?\d))?")


def width_of(type_: str) -> int:
    return 1 if type_ == "pred" else int(type_[1:])


def bits_type(width: int) -> str:
    """Returns the type that holds so many bits. A predicate is a `uint` that is 0 or 1."""
    return "u" + _SIGNED.get(width, "int")


def number_type(type_: str) -> str:
    width = width_of(type_)
    return {"s": _SIGNED, "f": _FLOATING}.get(type_[0], {}).get(width, bits_type(width))


def as_number(bits: str, type_: str) -> str:
    name = number_type(type_)
    return {"s": f"({name}){bits}", "f": f"as_{name}({bits})"}.get(type_[0], bits)


@dataclass
class Register:
    variable: str
    width: int
    """0 for a constant that the statement is given, which suits any."""
    may_be_pointer: bool = False
    """Whether it is an input that can stay a pointer, so that the analyses follow it."""
    space: str = ""
    """The space that it points to, once an instruction has used it as such."""
    is_written: bool = False

    @property
    def bits(self) -> str:
        return f"({bits_type(self.width)})(size_t){self.variable}" if self.space else self.variable


@dataclass(frozen=True)
class Surroundings:
    """A statement's place among those of its function, whose texts the assembler reads as one."""

    scopes: tuple[Mapping[str, Register], ...] = ({},)
    """What the earlier ones have declared in the scopes that are open, innermost first."""
    later_words: Container[str] = ()
    count: int = 0
    """How many registers the function has so far."""


class Registers:
    def __init__(self, operands: Mapping[str, Register], around: Surroundings) -> None:
        self._operands = operands
        self._scopes = ChainMap(*map(dict, around.scopes))
        self._around, self._count = around, 0
        self.lasting: list[Register] = []
        """Those that it declares for later statements, which are variables of the function."""

    @property
    def depth(self) -> int:
        return len(self._scopes.maps) - 1

    @property
    def open_scopes(self) -> tuple[Mapping[str, Register], ...]:
        return tuple(self._scopes.maps)

    def open_scope(self) -> None:
        self._scopes = self._scopes.new_child()

    def close_scope(self) -> None:
        self._scopes = self._scopes.parents

    def declare(self, name: str, type_: str, stays_in_scope: bool) -> list[str]:
        """Returns the declaration, unless the register outlasts the statement."""
        name = _as_assembled(name)
        if stays_in_scope and name.partition(".")[0] in self._around.later_words:
            variable = f"{PREFIX}s{self._around.count + len(self.lasting)}"
            self.lasting.append(register := Register(variable, width_of(type_)))
            self._scopes[name] = register
            return []
        self._count += 1
        register = self._scopes[name] = Register(f"{PREFIX}t{self._count}", width_of(type_))
        return [f"{bits_type(register.width)} {register.variable} = 0;"]

    def _find(self, name: str) -> Register | None:
        return self._operands.get(name) or self._scopes.get(_as_assembled(name))

    def named(self, name: str) -> Register:
        if not (register := self._find(name)):
            raise PtxError(f"`{_as_assembled(name)}` is not a register or a constant that clport knows here")
        return register

    def elements(self, operand: str) -> list[str]:
        """Returns those of a vector, in braces or in a register, or any other operand alone."""
        components = (f"{operand}.{each}" for each in parsing.COMPONENTS)
        return list(filter(self._find, components)) or parsing.elements(operand)

    def read(self, operand: str, type_: str, may_be_wider: bool = False) -> str:
        """Returns an operand's bits, in the unsigned type of their width."""
        width, special = width_of(type_), ptx.SPECIAL_REGISTERS.get(_as_assembled(operand))
        if width == 1 and operand.startswith("!"):
            return f"(uint)!{self.read(operand[1:].strip(), type_)}"
        if not self._find(operand) and (number := _immediate(operand, type_)) is not None:
            return _literal(number, width)
        register = Register(special, 32) if special else self.named(operand)
        if register.width == width:
            return register.bits
        if register.width:
            _check_width(operand, register, width, may_be_wider)
        elif type_[0] == "f":
            raise PtxError(f"`{operand}` is an integer, where the instruction takes `.{type_}`")
        return f"(uint)({register.bits} != 0)" if width == 1 else f"({bits_type(width)}){register.bits}"

    def write(self, operand: str, type_: str, value: str, may_be_wider: bool = False) -> list[str]:
        """Returns the assignment, or none to the sink. A wider register extends `value` by its C type."""
        if operand == "_":
            return []
        register = self.named(operand)
        _check_width(operand, register, width_of(type_), may_be_wider)
        register.is_written = True
        return [f"{register.variable} = {value};"]


def _as_assembled(name: str) -> str:
    """A statement with operands doubles each `%` of a name, and one with none does not."""
    return name.replace("%%", "%")


def _check_width(operand: str, register: Register, width: int, may_be_wider: bool) -> None:
    if register.width != width and not (may_be_wider and register.width > width):
        message = f"`{operand}` has {register.width} bits, where the instruction takes {width}"
        raise PtxError(message, "correct its constraint or its type")


def _immediate(operand: str, type_: str) -> int | None:
    """Returns a constant's bits."""
    width = width_of(type_)
    if width in _FLOATING and (found := _HEXADECIMAL_FLOAT[width].fullmatch(operand)):
        return int(found[1], 16)
    if type_[0] != "f":
        return parsing.integer(operand)
    is_decimal = _DECIMAL_FLOAT.fullmatch(operand)
    return int(struct.pack(">f" if width == 32 else ">d", float(operand)).hex(), 16) if is_decimal else None


def _literal(number: int, width: int) -> str:
    number = int(number != 0) if width == 1 else number % (1 << width)
    digits = str(number) if number < 256 else hex(number)
    return {1: f"{digits}u", 32: f"{digits}u", 64: f"{digits}ul"}.get(width, f"({bits_type(width)}){digits}")
