"""Writes statements as lines of OpenCL C."""

from __future__ import annotations

from itertools import groupby, islice
from typing import TYPE_CHECKING

from . import atomic_text
from . import memory_tree as m
from . import tree as t
from .payloads import BLOCKS, PAYLOADS
from .scalars import type_of

if TYPE_CHECKING:
    from .render import Writer


def indented(lines: list[str]) -> list[str]:
    return [line if line.startswith("#") else f"    {line}" for line in lines]


def _declares(block: t.Block) -> bool:
    return any(isinstance(statement, t.Declaration) for statement in block.statements)


def _has_bare_comma(node: t.Node) -> bool:
    """Whether the text of `node` would count as several arguments of a macro."""
    return any(
        len(n.declarators) > 1 or n.declarators[0].length if isinstance(n, t.Declare) else True
        for n in node.walk()
        if isinstance(n, t.Declaration)
    )


class StatementText:
    def __init__(self, writer: Writer):
        self.writer = writer

    def statements(self, block: t.Block) -> list[str]:
        return [line for statement in block.statements for line in self.statement(statement)]

    def spliced(self, block: t.Block) -> list[str]:
        """The statements of `block`, in braces only if it declares something."""
        return self.statement(block) if _declares(block) else self.statements(block)

    def under(self, head: str, body: t.Block) -> list[str]:
        match body.statements:
            case (t.Evaluate() | t.Jump() | t.Return() | t.Store() | t.Atomic() | t.Barrier() as only,):
                return [f"{head} {self.statement(only)[0]}"]
            case (t.MacroStatement(t.Block((t.Loop("do"),))) | m.Write() | m.Update() | m.Repoint() as only,):
                return [f"{head} {self.statement(only)[0]}"]
        return [f"{head} {{", *indented(self.statements(body)), "}"]

    def statement(self, node: t.Statement) -> list[str]:
        match node:
            case t.Block():
                return ["{", *indented(self.statements(node)), "}"]
            case t.Declare((t.Declarator(width=width) as only,)) if width:
                return [f"uint{width} {self.vectors(only)};"]
            case t.SetPart(value=value):
                return [f"{self.writer.part(node)} = {self.writer.value(value)};"]
            case t.Declare(declarators, const):
                runs = groupby(declarators, lambda each: each.type or type_of(each.name))
                return [
                    "const " * const + f"{name} {', '.join(map(self.declarator, run))};" for name, run in runs
                ]
            case t.DeclareRecord(name):
                return [f"{self.writer.record_type()} {name}{self.record_initializer(node)};"]
            case t.CopyRecord(name, source):
                return [f"{self.writer.record_type()} {name} = {self.writer.record(source)};"]
            case t.Yield(value):
                return [f"{self.writer.value(value)};"]
            case t.Refill(_, type_name, _, value):
                place = self.writer.typed_place(node)
                return [f"{place} = {PAYLOADS[type_name].pack_text.format(self.writer.value(value))};"]
            case t.Evaluate(expression):
                return [f"{self.writer.expression(expression)[0]};"]
            case t.If():
                return self.branch(node)
            case t.Loop():
                return self.loop(node)
            case t.Switch(selector, cases):
                lines = [f"switch ({self.writer.value(selector)}) {{"]
                for case in cases:
                    lines.append("default:" if case.value is None else f"case {case.value}:")
                    lines += indented(self.spliced(case.body))
                may_end_in_label = lines[-1].endswith((":", "#endif"))
                return [*lines, "    ;", "}"] if may_end_in_label else [*lines, "}"]
            case t.Jump(keyword, label):
                return [f"{keyword} {label}".strip() + ";"]
            case t.Label(name):
                return [f"{name}:;"]
            case t.Return(value):
                return ["return;" if value is None else f"return {self.writer.value(value)};"]
            case t.Store(slot, op, value):
                return [f"out[{slot * t.SLOT_WORDS} + g] {op}= {self.writer.value(value)};"]
            case t.BlockWrite(slot, type_name, value):
                suffix, element = BLOCKS[type_name]
                pointer = f"out + {slot * t.SLOT_WORDS} + 4 * (g - lane)"
                if element != "uint":
                    pointer = f"(__global {element}*)({pointer})"
                data = PAYLOADS[type_name].pack_text.format(self.writer.value(value))
                return [f"intel_sub_group_block_write{suffix}({pointer}, {data});"]
            case t.Atomic(op, cell, value):
                address, operand = f"out + {t.ATOMIC_CELLS[op] + cell}", self.writer.value(value)
                return [f"{atomic_text.update(op, 'global', address, operand, node.form)};"]
            case t.Barrier(whole_group):
                return [f"{'' if whole_group else 'sub_group_'}barrier(CLK_LOCAL_MEM_FENCE);"]
            case t.PassRound(whole_group, name, value, distance):
                barrier = self.statement(t.Barrier(whole_group))
                source = f"me - lane + (lane + {distance}) % get_sub_group_size()"
                if whole_group:
                    source = f"(me + {distance}) % {self.writer.kernel.launch.group_items}"
                return [
                    f"ring[me] = {self.writer.value(value)};",
                    *barrier,
                    f"{name} += ring[{source}];",
                    *barrier,
                ]
            case t.IfMode(then, otherwise):
                second = ["#else", *self.spliced(otherwise)] if otherwise.statements else []
                return ["#if MODE", *self.spliced(then), *second, "#endif"]
            case t.MacroStatement(body):
                return [self.writer.macro(lambda: self.without_last_semicolon(body)) + ";"]
            case t.StatementArgument(body) if self.writer.open_macros and not _has_bare_comma(body):
                lines = self.without_last_semicolon
                return [
                    self.writer.parameter_for(lambda: " ".join(line.strip() for line in lines(body))) + ";"
                ]
            case t.StatementArgument(body):
                return self.spliced(body)
        return self.writer.memory.statement(node)

    def without_last_semicolon(self, block: t.Block) -> list[str]:
        *lines, last = self.spliced(block) or ["{}"]
        return [*lines, last.removesuffix(";")]

    def declarator(self, node: t.Declarator) -> str:
        texts = [
            PAYLOADS[node.type or "uint"].pack_text.format(self.writer.value(value)) for value in node.values
        ]
        for extent in reversed(node.shape):
            texts = [f"{{{', '.join(texts[i : i + extent])}}}" for i in range(0, len(texts), extent)]
        return f"{node.name}{''.join(f'[{extent}]' for extent in node.shape)} = {texts[0]}"

    def vectors(self, node: t.Declarator) -> str:
        words = [self.writer.value(value) for value in node.values]
        rows = [
            f"(uint{node.width})({', '.join(words[i : i + node.width])})"
            for i in range(0, len(words), node.width)
        ]
        if len(rows) > 1:
            return f"{node.name}[{len(rows)}] = {{{', '.join(rows)}}}"
        return " = ".join([node.name, *rows])

    def branch(self, node: t.If) -> list[str]:
        if isinstance(node.condition, t.ByMode):
            first, second = (f"if ({self.writer.test(test)}) {{" for test in node.condition.children())
            lines = [
                "#if MODE",
                first,
                "#else",
                second,
                "#endif",
                *indented(self.statements(node.then)),
                "}",
            ]
        else:
            lines = self.under(f"if ({self.writer.test(node.condition)})", node.then)
        match node.otherwise:
            case None:
                return lines
            case t.Block((t.If(condition) as chained,)) if not isinstance(condition, t.ByMode):
                first, *rest = self.branch(chained)
                first = f"else {first}"
            case _:
                first, *rest = self.under("else", node.otherwise)
        return [*lines[:-1], f"}} {first}", *rest] if lines[-1] == "}" else [*lines, first, *rest]

    def loop(self, node: t.Loop) -> list[str]:
        condition = "" if node.condition is None else self.writer.test(node.condition)
        if node.keyword == "do":
            return ["do {", *indented(self.statements(node.body)), f"}} while ({condition or 1});"]
        if node.keyword == "while":
            return self.under(f"while ({condition or 1})", node.body)
        start = ";" if node.start is None else self.statement(node.start)[0]
        step = "" if node.step is None else self.writer.expression(node.step)[0]
        return self.under(f"for ({start} {condition}; {step})", node.body)

    def record_initializer(self, node: t.DeclareRecord) -> str:
        words, records = iter([self.writer.value(value) for value in node.values]), []
        for _ in node.prefixes:
            members = [
                f"{{{', '.join(islice(words, each.length))}}}" if each.length else next(words)
                for each in self.writer.kernel.members
            ]
            records.append(f"{{{', '.join(members)}}}")
        return f"[{node.count}] = {{{', '.join(records)}}}" if node.count > 1 else f" = {records[0]}"
