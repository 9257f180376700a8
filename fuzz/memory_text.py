"""Writes pointers, and accesses through them, as OpenCL C."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import atomic_text
from . import memory_tree as m
from . import tree as t
from .precedence import ASSIGNMENT, CONDITIONAL, PRECEDENCE, PRIMARY, UNARY

if TYPE_CHECKING:
    from .render import Writer

BUFFERS = {"local": "tile", "global": "out", "input": "in"}
QUALIFIERS = {"private": "", "local": "__local ", "global": "__global ", "input": "__global const "}
# A kernel with generic pointers hands these every kind of memory.
AT = "uint* at(uint* p, uint i) { return p + i; }"
PEEK = "uint peek(const uint* p, uint i) { const uint* q = p + i; return *q; }"


class MemoryText:
    def __init__(self, writer: Writer):
        self.writer = writer
        self.is_volatile = writer.kernel.is_volatile
        self.is_generic = writer.kernel.is_generic and not self.is_volatile

    def word_type(self, space: str) -> str:
        return "volatile " * (self.is_volatile and space in ("local", "global")) + f"{QUALIFIERS[space]}uint"

    def pointer_type(self, space: str) -> str:
        return "const " * (space == "input") + "uint*" if self.is_generic else f"{self.word_type(space)}*"

    def local_variables(self, used: set[str]) -> list[str]:
        """The declarations that open the kernel."""
        launch = self.writer.kernel.launch
        sub_groups = -(-launch.group_items // launch.sub_group_size)
        lines = [f"{self.word_type('local')} tile[{m.LOCAL_WORDS}];"] * ("tile" in used)
        for space in BUFFERS:
            if f"held_{space}" in used:
                qualifiers = "volatile " * self.is_volatile + "__local"
                lines.append(f"{self.pointer_type(space)} {qualifiers} held_{space}[{sub_groups}];")
        return lines

    def pointer(self, node: m.Pointer, at_least: int = ASSIGNMENT) -> str:
        text, precedence = self.bare_pointer(node)
        return text if precedence >= at_least else f"({text})"

    def bare_pointer(self, node: m.Pointer) -> tuple[str, int]:
        writer, additive = self.writer, PRECEDENCE["+"]
        match node:
            case m.Start("global") if self.is_volatile:
                return f"({self.word_type('global')}*)out", UNARY
            case m.Start(space):
                return BUFFERS[space], PRIMARY
            case m.AddressOf(variable):
                return f"&{writer.expression(variable)[0]}", UNARY
            case m.Named(_, name, "element", index):
                return f"{name}[{writer.value(index)}]", PRIMARY
            case m.Named(_, name, form):
                return name + ".to" * (form == "member"), PRIMARY
            case m.Held(space):
                return f"held_{space}[{writer.value(t.Query('get_sub_group_id()'))}]", PRIMARY
            case m.Offset(pointer, words):
                return f"{self.pointer(pointer, additive)} + {writer.value(words, additive + 1)}", additive
            case m.Either(condition, then, otherwise):
                arms = f"{self.pointer(then)} : {self.pointer(otherwise, CONDITIONAL)}"
                return f"{writer.test(condition, UNARY)} ? {arms}", CONDITIONAL
            case m.ThroughInteger(pointer):
                return f"({self.pointer_type(pointer.space)})(size_t){self.pointer(pointer, UNARY)}", UNARY
        raise TypeError(node)

    def place(self, node: m.Read | m.Write | m.Update) -> str:
        if self.is_generic and not isinstance(node.pointer, m.Start):
            is_read = isinstance(node, m.Read)
            self.writer.preamble[PEEK if is_read else AT] = None
            arguments = f"{self.pointer(node.pointer)}, {self.writer.value(node.index or t.Const(0))}"
            return f"peek({arguments})" if is_read else f"*at({arguments})"
        if node.index is None:
            return f"*{self.pointer(node.pointer, UNARY)}"
        return f"{self.pointer(node.pointer, PRIMARY)}[{self.writer.value(node.index)}]"

    def statement(self, node: t.Statement) -> list[str]:
        value = self.writer.value
        match node:
            case m.Write(op=op):
                return [f"{self.place(node)} {op}= {value(node.value)};"]
            case m.Update(pointer, index, op, operand, result):
                address = self.pointer(pointer) if index is None else f"&{self.place(node)}"
                if self.is_generic:  # the atomics of OpenCL C 1.2 take no generic pointer
                    address = f"({self.word_type(pointer.space)}*)({address})"
                update = atomic_text.update(op, pointer.space, address, value(operand), node.form)
                return [f"{result} += " * bool(result) + f"{update};"]
            case m.DeclarePointer():
                return [self.declaration(node)]
            case m.Repoint(kept, target):
                return [f"{self.pointer(kept)} = {self.pointer(target)};"]
            case m.CopyOut(slot):
                source = "(__local uint*)" * self.is_volatile + "tile"
                items = self.writer.kernel.launch.group_items
                copy = f"async_work_group_copy(out + {slot * t.SLOT_WORDS} + (g - me), {source}, {items}, 0)"
                return ["{", f"    event_t copied = {copy};", "    wait_group_events(1, &copied);", "}"]
        raise TypeError(node)

    def declaration(self, node: m.DeclarePointer) -> str:
        pointer_type = self.pointer_type(node.targets[0].space)
        targets = ", ".join(map(self.pointer, node.targets))
        if node.form == "member":
            return f"struct {{ uint tag; {pointer_type} to; }} {node.name} = {{1, {targets}}};"
        if node.form == "element":
            return f"{pointer_type} {node.name}[{len(node.targets)}] = {{{targets}}};"
        return f"{pointer_type} {node.name} = {targets};"
