"""Translates the PTX instructions that load, store and update memory."""

import re
from collections.abc import Collection

from clport.catalog import ptx
from clport.catalog.warps import PREFIX
from clport.compiler.lower.ptx import parsing
from clport.compiler.lower.ptx.errors import PtxError
from clport.compiler.lower.ptx.parsing import Instruction
from clport.compiler.lower.ptx.registers import Registers, as_number, number_type, width_of

_ADDRESS = re.compile(r"\[\s*([\w$%]+)\s*(?:\+(.*))?\]", re.DOTALL)
_OPERAND = re.compile(r"%\w+")
_AT, _CELL, _OLD, _SEEN = (PREFIX + name for name in ("at", "cell", "old", "seen"))
_POLICY = "L2::cache_hint"
"""With it, an instruction has one more operand."""


def access(instruction: Instruction, registers: Registers) -> list[str] | None:
    """Returns the statements of `ld` or `st`, or None for a form that is not ported."""
    modifiers, type_ = set(instruction.modifiers), ".".join(instruction.types)
    operands = _operands(instruction)
    known = {*ptx.SPACES, *ptx.CACHE_HINTS, *ptx.UNCACHED, *ptx.VECTORS}
    if not modifiers <= known or type_ not in ptx.ACCESSED_TYPES.split() or len(operands) != 2:
        return None
    is_store, type_ = instruction.opcode == "st", type_.replace("f", "b")
    address, data = operands if is_store else operands[::-1]
    elements, space = registers.elements(data), _space(modifiers)
    if len(elements) != max(ptx.VECTORS.get(each, 1) for each in ("", *modifiers)):
        return None
    target = f"{'volatile ' * bool(modifiers & ptx.UNCACHED)}__{space} {_CELL}"
    lines = [
        f"typedef {number_type(type_)} __attribute__((__may_alias__)) {_CELL};",  # memory has no type in PTX
        f"{target} *const {_AT} = ({target} *){_address(address, space, registers)};",
    ]
    for index, element in enumerate(elements):
        if is_store:
            lines.append(f"{_AT}[{index}] = {registers.read(element, type_, may_be_wider=True)};")
        else:
            lines += registers.write(element, type_, f"{_AT}[{index}]", may_be_wider=True)
    return lines


def atomic(instruction: Instruction, registers: Registers) -> list[str] | None:
    """Returns the statements of `atom` or `red`, or None for a form that is not ported."""
    type_, space = ".".join(instruction.types), _space(instruction.modifiers)
    operation = ".".join(set(instruction.modifiers) - {*ptx.SPACES, *ptx.RELAXED, _POLICY})
    types, function = ptx.ATOMICS.get(operation, ("", ""))
    operands = ["_"] * (instruction.opcode == "red") + _operands(instruction)
    if type_ not in types.split() or len(operands) != 3 + (operation == "cas"):
        return None
    result, address, *values = operands
    values = [registers.read(each, type_) for each in values]
    cell = {"f32": "uint", "f64": "atomic_double"}.get(type_) or number_type(type_)
    target = f"volatile __{space} {cell}"
    lines = [f"{target} *const {_AT} = ({target} *){_address(address, space, registers)};"]
    if type_ == "f32":
        return [*lines, *_float_sum(values[0], space == "global"), *registers.write(result, type_, _OLD)]
    arguments = ", ".join([_AT, *(as_number(each, type_) for each in values)])
    call = f"{function}({arguments})"
    if width_of(type_) == 64:
        scope = "device" if space == "global" else "work_group"
        call = f"as_ulong(atomic_fetch_add_explicit({arguments}, memory_order_relaxed, memory_scope_{scope}))"
    return lines + (registers.write(result, type_, call) or [f"(void){call};"])


def _float_sum(addend: str, flushes: bool) -> list[str]:
    """In global memory, the GPU flushes subnormal operands and results to a zero of their sign."""

    def kept(bits: str) -> str:
        return f"{bits} & 0x7f800000u ? {bits} : {bits} & 0x80000000u" if flushes else bits

    total = f"{PREFIX}sum"
    return [
        f"uint {_SEEN}, {_OLD} = 0;",
        "do {",
        f"{_SEEN} = {_OLD};",
        f"const uint {total} = as_uint(as_float({kept(_SEEN)}) + as_float({kept(addend)}));",
        f"{_OLD} = atomic_cmpxchg({_AT}, {_SEEN}, {kept(total)});",
        f"}} while ({_OLD} != {_SEEN});",
    ]


def _operands(instruction: Instruction) -> list[str]:
    return instruction.operands[:-1] if _POLICY in instruction.modifiers else instruction.operands


def _space(modifiers: Collection[str]) -> str:
    return next((ptx.SPACES[each] for each in modifiers if each in ptx.SPACES), "global")


def _address(operand: str, space: str, registers: Registers) -> str:
    """Returns a pointer to bytes, or else an integer."""
    found = _ADDRESS.fullmatch(operand)
    offset = _offset(found[2] or "0", registers) if found else None
    if not found or offset is None:
        raise PtxError(f"the address `{operand}` is not a register and a constant")
    register = registers.named(found[1])
    if register.may_be_pointer and register.space in ("", space):
        register.space = space
    elif space != "global" or register.width != 64:
        message = f"`{found[1]}` is a number, which only on NVIDIA's GPUs is an address in {space} memory"
        raise PtxError(message, "give the `asm` the pointer itself, and any offset as `[%0+4]`")
    base = register.variable if register.space == space else f"(size_t){register.bits}"
    return f"({base} + {offset})" if offset != "0" else base


def _offset(text: str, registers: Registers) -> str | None:
    """It is a number, or a constant that the statement is given."""
    if (number := parsing.integer(text)) is not None:
        return str(number)
    is_given = _OPERAND.fullmatch(text := text.strip()) and not registers.named(text).width
    return f"(long){registers.read(text, 's64')}" if is_given else None
