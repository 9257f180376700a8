"""Translates the PTX of one `asm` statement into statements of OpenCL C, by the catalog's forms."""

import re
from collections.abc import Container
from itertools import accumulate, chain

from clport.catalog import ptx
from clport.catalog.ptx import Form
from clport.catalog.warps import CARRY, PREFIX
from clport.compiler.lower.ptx import memory, parsing
from clport.compiler.lower.ptx.errors import PtxError
from clport.compiler.lower.ptx.folding import folded
from clport.compiler.lower.ptx.parsing import Declaration, Instruction
from clport.compiler.lower.ptx.registers import Registers, as_number, bits_type, number_type, width_of

_CALLED = re.compile(r"\b(\w+)\(")
_PLACEHOLDER = re.compile(r"\$(\w+)")


class Translator:
    def __init__(self, registers: Registers, taken: Container[str]) -> None:
        """`taken` are the names that the source has a meaning of its own for."""
        self._registers, self._taken = registers, taken
        self.sets_carry = False
        self.takes_carry = False
        """Whether it may read the flag that an earlier statement has set."""
        self.always_sets_carry = False

    def lines(self, text: str) -> list[str]:
        """Returns one for each declaration and each instruction."""
        lines: list[str] = []
        pieces = list(parsing.pieces(text))
        depths = list(accumulate((piece == "{") - (piece == "}") for _, piece in pieces))
        for index, (position, piece) in enumerate(pieces):
            try:
                lines += self._piece(piece, stays_in_scope=depths[index] == min(depths[index:]))
            except PtxError as error:
                error.position = position
                raise
        return lines

    def _piece(self, text: str, stays_in_scope: bool) -> list[str]:
        if text == "{":
            self._registers.open_scope()
        elif text == "}" and self._registers.depth:
            self._registers.close_scope()
        elif isinstance(parsed := parsing.parse(text), Declaration):
            declared = (self._registers.declare(name, parsed.type, stays_in_scope) for name in parsed.names)
            return [line] if (line := " ".join(chain.from_iterable(declared))) else []
        else:
            return self._guarded(parsed)
        return []

    def _guarded(self, instruction: Instruction) -> list[str]:
        guard = f"if ({self._registers.read(instruction.guard, 'pred')}) " if instruction.guard else ""
        if (lines := self._instruction(instruction)) is None:
            raise PtxError(f"the PTX instruction `{instruction.name}` is not ported")
        if name := self._taken_name(*lines):
            message = f"`{instruction.name}` becomes a call of OpenCL's `{name}`, and the source has its own"
            raise PtxError(message, "rename it")
        return [f"{guard}{{ {' '.join(lines)} }}"] if lines[1:] else [guard + each for each in lines]

    def _taken_name(self, *code: str) -> str | None:
        return next((name for name in _CALLED.findall(" ".join(code)) if name in self._taken), None)

    def _instruction(self, instruction: Instruction) -> list[str] | None:
        if instruction.opcode in ptx.ACCESSES:
            return memory.access(instruction, self._registers)
        if instruction.opcode in ("atom", "red"):
            return memory.atomic(instruction, self._registers)
        form = ptx.find(instruction.opcode, instruction.modifiers, instruction.types)
        if not form or len(form.operands.split()) != len(instruction.operands):
            return None
        if form.name == "mov" and any(each.startswith("{") for each in instruction.operands):
            return self._packing(instruction)
        if form.plain and self._taken_name(*form.results.values()):
            form = form.plain
        self._note_carry(instruction)
        return self._by_form(folded(form, instruction.operands), instruction)

    def _note_carry(self, instruction: Instruction) -> None:
        if instruction.opcode in ("addc", "subc", "madc"):
            self.takes_carry |= not self.always_sets_carry
        if "cc" in instruction.modifiers:
            self.sets_carry = True
            self.always_sets_carry |= not instruction.guard

    def _by_form(self, form: Form, instruction: Instruction) -> list[str]:
        first, *others = instruction.types or ("b32",)
        width, is_conversion = width_of(first), form.name == "cvt"
        types = {"": first, "second": "".join(others), "wide": f"{first[0]}{2 * width}"}
        words = {"U": bits_type(width), "T": number_type(first), "N": str(width), "carry": f"{CARRY}[0]"}
        results: list[tuple[str, str, str]] = []
        for roles, text in zip(form.operands.split(), instruction.operands, strict=True):
            operands = map(str.strip, text.split("|", roles.count("|")))
            for role, operand in zip(roles.split("|"), operands, strict=False):
                name, _, given = role.partition(":")
                type_ = types.get(given, given)
                if name in form.results:
                    results.append((operand, type_, form.results[name]))
                else:
                    words[name] = self._registers.read(operand, type_, is_conversion)
                    words[name.upper()] = as_number(words[name], type_)

        def filled(code: str) -> str:
            return _PLACEHOLDER.sub(lambda each: words.get(each[1], PREFIX + each[1]), code)

        lines = list(map(filled, form.steps))
        for operand, type_, value in results:
            lines += self._registers.write(operand, type_, filled(value), is_conversion)
        return lines

    def _packing(self, instruction: Instruction) -> list[str] | None:
        """A vector in braces is the parts of the other operand, the lowest first."""
        (type_,), (target, source) = instruction.types, instruction.operands
        parts = parsing.elements(target if target.startswith("{") else source)
        if type_[0] != "b" or len(parts) not in (2, 4) or (width := width_of(type_) // len(parts)) < 8:
            return None
        whole, part, registers = number_type(type_), f"b{width}", self._registers
        if not target.startswith("{"):
            shifted = (
                f"({whole}){registers.read(each, part)} << {at * width}" for at, each in enumerate(parts)
            )
            return registers.write(target, type_, " | ".join(shifted))
        values = (f"({bits_type(width)})({registers.read(source, type_)} >> {at * width})" for at in range(4))
        pairs = zip(parts, values, strict=False)
        return [line for each, value in pairs for line in registers.write(each, part, value)]
