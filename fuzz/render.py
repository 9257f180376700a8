"""Writes a tree as a case: OpenCL C under a header that gives its launch and build options."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from . import tree as t
from .payloads import BLOCKS, NARROW, PAYLOADS, component_type

COMMA, ASSIGNMENT, CONDITIONAL, UNARY, PRIMARY = 0, 1, 2, 13, 14
PRECEDENCE = {",": COMMA, "||": 3, "&&": 4, "|": 5, "^": 6, "&": 7, "==": 8, "!=": 8, "<": 9, ">=": 9}
PRECEDENCE |= {"<<": 10, ">>": 10, "+": 11, "-": 11, "*": 12, "/": 12, "%": 12}
GIVES_INT = ("==", "!=", "<", ">=", "&&", "||")
VOTES = ("any", "all")
KERNEL_PARAMETERS = {"in": "__global const uint* in", "out": "__global uint* out", "n": "int n"}
INHERITED = KERNEL_PARAMETERS | {"ring": "__local uint* ring"}
NAMES_USED_BY = {
    t.Load: {"in"},
    t.BlockRead: {"in"},
    t.Store: {"out", "g"},
    t.BlockWrite: {"out", "g", "lane"},
    t.Atomic: {"out"},
    t.PassRound: {"ring", "me", "lane"},
}


@dataclass(frozen=True)
class Case:
    text: str
    defines: dict[str, str]

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(f"-D{name}={value}" for name, value in self.defines.items())


def render(kernel: t.Kernel) -> Case:
    launch = kernel.launch
    code = "\n".join(_Writer(kernel).program()) + "\n"
    offered = {"SIMD": launch.sub_group_size, "MODE": launch.mode, "STEP": launch.step}
    defines = {name: str(value) for name, value in offered.items() if re.search(rf"\b{name}\b", code)}
    sizes = [",".join(map(str, size)) for size in (launch.global_size, launch.local_size)]
    header = f"// launch: global={sizes[0]} local={sizes[1]} n={launch.n}\n"
    if defines:
        header += f"// options: {' '.join(Case(code, defines).options)}\n"
    return Case(header + code, defines)


def _indented(lines: list[str]) -> list[str]:
    return [line if line.startswith("#") else f"    {line}" for line in lines]


def _linear(query: str, size_query: str, sizes: tuple[int, ...]) -> str:
    text = ""
    for axis in reversed([axis for axis, size in enumerate(sizes) if size > 1] or [0]):
        text = f"{query}({axis})" + (f" + {size_query}({axis}) * ({text})" if text else "")
    return text


def _declares(block: t.Block) -> bool:
    return any(isinstance(statement, t.Declare) for statement in block.statements)


def _has_bare_comma(node: t.Node) -> bool:
    """Whether the text of `node` would count as several arguments of a macro."""
    return any(
        isinstance(n, t.Declare) and (len(n.declarators) > 1 or n.declarators[0].length) for n in node.walk()
    )


class _Writer:
    def __init__(self, kernel: t.Kernel):
        self.kernel = kernel
        self.helpers = {helper.name: helper for helper in kernel.helpers}
        self.preamble: dict[str, None] = {}
        self.macro_names: dict[tuple[str, ...], str] = {}
        self.open_macros: list[list[str]] = []  # the arguments of each macro whose body is being written

    def program(self) -> list[str]:
        launch = self.kernel.launch
        lines = [line for helper in self.kernel.helpers for line in self.helper(helper)]
        size = "SIMD" if launch.size_is_option else launch.sub_group_size
        lines.append(f"__attribute__((intel_reqd_sub_group_size({size})))")
        if launch.size_known_from == "attribute":
            lines.append(f"__attribute__((reqd_work_group_size{launch.local_size}))")
        body = self.function_body(self.kernel.body)
        if "ring" in self.names_used(self.kernel.body):
            body.insert(0, f"    __local uint ring[{launch.group_items}];")
        head = f"__kernel void k({', '.join(KERNEL_PARAMETERS.values())}) {{"
        return [*self.preamble, *lines, head, *body, "}"]

    def names_used(self, body: t.Block) -> set[str]:
        names: set[str] = set()
        for node in body.walk():
            names |= NAMES_USED_BY.get(type(node), set())
            if isinstance(node, t.Query):
                names.add(node.text)
            elif isinstance(node, t.Call):
                names.update(self.inherited(self.helpers[node.name]))
        return names

    def inherited(self, helper: t.Helper) -> list[str]:
        used = self.names_used(helper.body)
        return [name for name in INHERITED if name in used]

    def helper(self, helper: t.Helper) -> list[str]:
        parameters = [f"uint {name}" for name in helper.parameters] + ["uint* p"] * helper.takes_pointer
        parameters += [INHERITED[name] for name in self.inherited(helper)]
        result = "uint" if helper.returns_value else "void"
        head = f"{helper.qualifiers}{result} {helper.name}({', '.join(parameters)}) {{"
        return [head, *self.function_body(helper.body), "}"]

    def function_body(self, body: t.Block) -> list[str]:
        launch, used = self.kernel.launch, self.names_used(body)
        group = _linear("get_group_id", "get_num_groups", launch.groups)
        ids = {
            "lane": "get_sub_group_local_id()",
            "me": _linear("get_local_id", "get_local_size", launch.local_size),
            "g": f"({group}) * {launch.group_items} + me",
        }
        if launch.global_size[1:] == (1, 1):
            ids["g"] = "get_global_id(0)"
        elif "g" in used:
            used.add("me")
        wanted = ", ".join(f"{name} = {text}" for name, text in ids.items() if name in used)
        return _indented([f"const uint {wanted};"] * bool(wanted) + self.statements(body))

    def macro(self, write_body: Callable[[], list[str]]) -> str:
        """Defines a macro, or finds one with the same body, and returns the text of its use."""
        self.open_macros.append([])
        body = write_body()
        arguments = self.open_macros.pop()
        name = self.macro_names.setdefault(tuple(body), f"M{len(self.macro_names)}")
        head = f"#define {name}({', '.join(f'x{i}' for i in range(len(arguments)))})"
        definition = f"{head} {body[0]}" if len(body) == 1 else " \\\n".join([head, *_indented(body)])
        self.preamble[definition] = None
        return f"{name}({', '.join(arguments)})"

    def parameter_for(self, write_argument: Callable[[], str]) -> str:
        arguments = self.open_macros.pop()  # an argument is written where the macro is used
        arguments.append(write_argument())
        self.open_macros.append(arguments)
        return f"x{len(arguments) - 1}"

    def built_in(self, prefix: str, rest: str, pasted: bool) -> str:
        if not pasted:
            return prefix + rest
        self.preamble["#define JOIN(a, b) a##b"] = None
        return f"JOIN({prefix}, {rest})"

    def value(self, node: t.Expression, at_least: int = ASSIGNMENT) -> str:
        """The text of `node`, of type uint."""
        text, precedence = self.expression(node)
        if isinstance(node, t.Exchange) and node.kind in VOTES:
            text, precedence = f"(uint)({text} != 0)", UNARY  # true is any value but 0
        elif isinstance(node, t.Not) or (isinstance(node, t.Binary | t.Sequenced) and node.op in GIVES_INT):
            text, precedence = f"(uint)({text})", UNARY
        return text if precedence >= at_least else f"({text})"

    def test(self, node: t.Expression, at_least: int = COMMA) -> str:
        """The text of `node` where all that matters is whether it is 0."""
        text, precedence = ("0", PRIMARY) if node == t.Const(0) else self.expression(node)
        return text if precedence >= at_least else f"({text})"

    def expression(self, node: t.Expression) -> tuple[str, int]:
        match node:
            case t.Const(value):
                return (f"{value}u" if value < 1 << 16 else f"{value:#x}u"), PRIMARY
            case t.Var(name):
                return name, UNARY if name == "*p" else PRIMARY
            case t.Query(text) if text in ("g", "me", "lane") or "sub_group" in text:
                return text, PRIMARY
            case t.Query(text):
                return f"(uint){text}", UNARY
            case t.Element(name, index):
                return f"{name}[{self.value(index)}]", PRIMARY
            case t.Load(index):
                return f"in[{self.value(index)}]", PRIMARY
            case t.Not(operand):
                return f"!{self.test(operand, UNARY)}", UNARY
            case t.Sequenced(",", left, right):
                return f"({self.value(left)}, {self.value(right)})", PRIMARY
            case t.Sequenced(op, left, right):
                tighter = PRECEDENCE["&&"] + 1
                return f"{self.test(left, tighter)} {op} {self.test(right, tighter)}", PRECEDENCE[op]
            case t.Binary(op, left, right):
                own = PRECEDENCE[op]
                # Compilers warn about bit operators that rely on precedence.
                sides = (own, own + 1) if op in "+-*/%" else (PRECEDENCE["*"],) * 2
                return f"{self.value(left, sides[0])} {op} {self.value(right, sides[1])}", own
            case t.Conditional(condition, then, otherwise):
                arms = f"{self.value(then)} : {self.value(otherwise, CONDITIONAL)}"
                is_test = isinstance(condition, t.Sequenced) or getattr(condition, "op", "") in GIVES_INT
                return f"{self.test(condition, 3 if is_test else UNARY)} ? {arms}", CONDITIONAL
            case t.ByMode(then, otherwise):
                return self.expression(t.Conditional(t.Query("MODE"), then, otherwise))
            case t.Assign(name, op, value, index):
                target = name if index is None else f"{name}[{self.value(index)}]"
                return f"{target} {op}= {self.value(value)}", ASSIGNMENT
            case t.Increment(name, prefix):
                return (f"++{name}" if prefix else f"{self.value(t.Var(name), PRIMARY)}++"), UNARY
            case t.Exchange():
                return self.exchange(node)
            case t.Fetch():
                return self.fetch(node)
            case t.FetchWindow(name, width, component, index):
                operand, type_name = (
                    (name, f"uint{width}") if component is None else (f"{name}.s{component}", "uint")
                )
                return self.unpacked(type_name, f"intel_sub_group_shuffle({operand}, {self.value(index)})")
            case t.Part():
                return "(uint)" * (node.type != "uint") + self.part(node), UNARY
            case t.BlockRead(type_name, offset, pasted):
                suffix, element = BLOCKS[type_name]
                pointer = f"in + {self.value(offset, UNARY)}"
                if element != "uint":
                    pointer = f"(__global const {element}*)({pointer})"
                name = self.built_in("intel_sub_group_block_", f"read{suffix}", pasted)
                return self.unpacked(type_name, f"{name}({pointer})")
            case t.Call(name, arguments, pointee):
                texts = [self.value(argument) for argument in arguments]
                if pointee:
                    texts.append("p" if pointee == "*p" else f"&{pointee}")
                return f"{name}({', '.join(texts + self.inherited(self.helpers[name]))})", PRIMARY
            case t.MacroExpression(body):
                return self.macro(lambda: [self.value(body, PRIMARY)]), PRIMARY
            case t.MacroArgument(body) if self.open_macros:
                return f"({self.parameter_for(lambda: self.value(body, CONDITIONAL))})", PRIMARY
            case t.MacroArgument(body):
                return self.value(body, PRIMARY), PRIMARY
        raise TypeError(node)

    def exchange_name(self, node: t.Exchange | t.Fetch, type_name: str) -> str:
        is_intel = node.kind.startswith("shuffle") or type_name in NARROW
        return self.built_in("intel_sub_group_" if is_intel else "sub_group_", node.kind, node.pasted)

    def typed_place(self, node: t.Fetch | t.Refill) -> str:
        return node.name + "".join(f"[{self.value(subscript)}]" for subscript in node.subscripts)

    def part(self, node: t.Part | t.SetPart) -> str:
        start = "&" * (not node.decays) + node.name + (f"[{self.value(node.row)}]" if node.row else "")
        return f"(({node.type}*){start})[{self.value(node.index)}]"

    def fetch(self, node: t.Fetch) -> tuple[str, int]:
        operand, type_name = self.typed_place(node), node.type
        if node.component is not None:
            operand, type_name = f"{operand}.s{node.component:x}", component_type(node.type)
        name = self.exchange_name(node, type_name)
        return self.unpacked(type_name, f"{name}({operand}, {self.value(node.index)})")

    def exchange(self, node: t.Exchange) -> tuple[str, int]:
        name = self.exchange_name(node, node.type)
        if node.kind in VOTES:
            return f"{name}({self.test(node.data[0], ASSIGNMENT)})", PRIMARY
        arguments = [PAYLOADS[node.type].pack_text.format(self.value(data)) for data in node.data]
        if node.index is not None:
            arguments.append(self.value(node.index))
        return self.unpacked(node.type, f"{name}({', '.join(arguments)})")

    def unpacked(self, type_name: str, call: str) -> tuple[str, int]:
        payload = PAYLOADS[type_name]
        if payload.definition:
            self.preamble[payload.definition] = None
        return payload.unpack_text.format(call), UNARY

    def statements(self, block: t.Block) -> list[str]:
        return [line for statement in block.statements for line in self.statement(statement)]

    def spliced(self, block: t.Block) -> list[str]:
        """The statements of `block`, in braces only if it declares something."""
        return self.statement(block) if _declares(block) else self.statements(block)

    def under(self, head: str, body: t.Block) -> list[str]:
        match body.statements:
            case (t.Evaluate() | t.Jump() | t.Return() | t.Store() | t.Atomic() | t.Barrier() as only,):
                return [f"{head} {self.statement(only)[0]}"]
            case (t.MacroStatement(t.Block((t.Loop("do"),))) as only,):
                return [f"{head} {self.statement(only)[0]}"]
        return [f"{head} {{", *_indented(self.statements(body)), "}"]

    def statement(self, node: t.Statement) -> list[str]:
        match node:
            case t.Block():
                return ["{", *_indented(self.statements(node)), "}"]
            case t.Declare((t.Declarator(width=width) as only,)) if width:
                return [f"uint{width} {self.vectors(only)};"]
            case t.SetPart(value=value):
                return [f"{self.part(node)} = {self.value(value)};"]
            case t.Declare(declarators, const):
                type_name = "const " * const + (declarators[0].type or "uint")
                return [f"{type_name} {', '.join(map(self.declarator, declarators))};"]
            case t.Refill(_, type_name, _, value):
                place = self.typed_place(node)
                return [f"{place} = {PAYLOADS[type_name].pack_text.format(self.value(value))};"]
            case t.Evaluate(expression):
                return [f"{self.test(expression)};"]
            case t.If():
                return self.branch(node)
            case t.Loop():
                return self.loop(node)
            case t.Switch(selector, cases):
                lines = [f"switch ({self.value(selector)}) {{"]
                for case in cases:
                    lines.append("default:" if case.value is None else f"case {case.value}:")
                    lines += _indented(self.spliced(case.body))
                may_end_in_label = lines[-1].endswith((":", "#endif"))
                return [*lines, "    ;", "}"] if may_end_in_label else [*lines, "}"]
            case t.Jump(keyword, label):
                return [f"{keyword} {label}".strip() + ";"]
            case t.Label(name):
                return [f"{name}:;"]
            case t.Return(value):
                return ["return;" if value is None else f"return {self.value(value)};"]
            case t.Store(slot, op, value):
                return [f"out[{slot * t.SLOT_WORDS} + g] {op}= {self.value(value)};"]
            case t.BlockWrite(slot, type_name, value):
                suffix, element = BLOCKS[type_name]
                pointer = f"out + {slot * t.SLOT_WORDS} + 4 * (g - lane)"
                if element != "uint":
                    pointer = f"(__global {element}*)({pointer})"
                data = PAYLOADS[type_name].pack_text.format(self.value(value))
                return [f"intel_sub_group_block_write{suffix}({pointer}, {data});"]
            case t.Atomic(op, cell, value):
                return [f"atomic_{op}(out + {t.ATOMIC_CELLS[op] + cell}, {self.value(value)});"]
            case t.Barrier(whole_group):
                return [f"{'' if whole_group else 'sub_group_'}barrier(CLK_LOCAL_MEM_FENCE);"]
            case t.PassRound(whole_group, name, value, distance):
                barrier = self.statement(t.Barrier(whole_group))
                source = f"me - lane + (lane + {distance}) % get_sub_group_size()"
                if whole_group:
                    source = f"(me + {distance}) % {self.kernel.launch.group_items}"
                return [f"ring[me] = {self.value(value)};", *barrier, f"{name} += ring[{source}];", *barrier]
            case t.IfMode(then, otherwise):
                second = ["#else", *self.spliced(otherwise)] if otherwise.statements else []
                return ["#if MODE", *self.spliced(then), *second, "#endif"]
            case t.MacroStatement(body):
                return [self.macro(lambda: self.without_last_semicolon(body)) + ";"]
            case t.StatementArgument(body) if self.open_macros and not _has_bare_comma(body):
                lines = self.without_last_semicolon
                return [self.parameter_for(lambda: " ".join(line.strip() for line in lines(body))) + ";"]
            case t.StatementArgument(body):
                return self.spliced(body)
        raise TypeError(node)

    def without_last_semicolon(self, block: t.Block) -> list[str]:
        *lines, last = self.spliced(block) or ["{}"]
        return [*lines, last.removesuffix(";")]

    def declarator(self, node: t.Declarator) -> str:
        texts = [PAYLOADS[node.type or "uint"].pack_text.format(self.value(value)) for value in node.values]
        for extent in reversed(node.shape):
            texts = [f"{{{', '.join(texts[i : i + extent])}}}" for i in range(0, len(texts), extent)]
        return f"{node.name}{''.join(f'[{extent}]' for extent in node.shape)} = {texts[0]}"

    def vectors(self, node: t.Declarator) -> str:
        words = [self.value(value) for value in node.values]
        rows = [
            f"(uint{node.width})({', '.join(words[i : i + node.width])})"
            for i in range(0, len(words), node.width)
        ]
        if len(rows) > 1:
            return f"{node.name}[{len(rows)}] = {{{', '.join(rows)}}}"
        return " = ".join([node.name, *rows])

    def branch(self, node: t.If) -> list[str]:
        if isinstance(node.condition, t.ByMode):
            first, second = (f"if ({self.test(test)}) {{" for test in node.condition.children())
            lines = [
                "#if MODE",
                first,
                "#else",
                second,
                "#endif",
                *_indented(self.statements(node.then)),
                "}",
            ]
        else:
            lines = self.under(f"if ({self.test(node.condition)})", node.then)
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
        condition = "" if node.condition is None else self.test(node.condition)
        if node.keyword == "do":
            return ["do {", *_indented(self.statements(node.body)), f"}} while ({condition or 1});"]
        if node.keyword == "while":
            return self.under(f"while ({condition or 1})", node.body)
        start = ";" if node.start is None else self.statement(node.start)[0]
        step = "" if node.step is None else self.test(node.step)
        return self.under(f"for ({start} {condition}; {step})", node.body)
