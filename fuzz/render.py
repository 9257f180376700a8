"""Writes a tree as a case: OpenCL C under a header that gives its launch and build options."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from . import memory_tree as m
from . import route_text
from . import tree as t
from .memory_text import BUFFERS, MemoryText
from .payloads import BLOCKS, NARROW, OPERANDS, PAYLOADS, component_type
from .precedence import ASSIGNMENT, COMMA, CONDITIONAL, PRECEDENCE, PRIMARY, UNARY
from .scalars import common_type, type_of
from .statement_text import StatementText, indented

GIVES_INT = ("==", "!=", "<", ">=", "&&", "||")
VOTES = ("any", "all")
KERNEL_PARAMETERS = {"in": "__global const uint* in", "out": "__global uint* out", "n": "int n"}
COMPONENT_NAMES = ("lo", "hi", "odd")  # which a host may give its constants
NAMES_USED_BY = {
    t.Load: {"in"},
    t.BlockRead: {"in"},
    t.Store: {"out", "g"},
    t.BlockWrite: {"out", "g", "lane"},
    t.Atomic: {"out"},
    t.PassRound: {"ring", "me", "lane"},
    m.CopyOut: {"tile", "out", "g", "me"},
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
    writer = Writer(kernel)
    code = "\n".join(writer.program()) + "\n"
    hosts = {head: body for (body, _), head in writer.host_macros.items()}
    spelled = " ".join([code, *hosts.values()])
    offered = {"SIMD": launch.sub_group_size, "MODE": launch.mode, "STEP": launch.step}
    defines = {name: str(value) for name, value in offered.items() if re.search(rf"\b{name}\b", spelled)}
    defines |= hosts
    sizes = [",".join(map(str, size)) for size in (launch.global_size, launch.local_size)]
    header = f"// launch: global={sizes[0]} local={sizes[1]} n={launch.n}\n"
    if defines:
        header += f"// options: {' '.join(Case(code, defines).options)}\n"
    return Case(header + code, defines)


def _linear(query: str, size_query: str, sizes: tuple[int, ...]) -> str:
    text = ""
    for axis in reversed([axis for axis, size in enumerate(sizes) if size > 1] or [0]):
        text = f"{query}({axis})" + (f" + {size_query}({axis}) * ({text})" if text else "")
    return text


def _type_of(node: t.Expression) -> str:
    return type_of(node.name) if isinstance(node, t.Var | t.Element | t.Assign | t.Increment) else "uint"


def _whole(prefix: str) -> str:
    """The struct whose members have this prefix."""
    return "*r" if prefix == "r->" else prefix.removesuffix(".")


class Writer:
    def __init__(self, kernel: t.Kernel):
        self.kernel = kernel
        self.helpers = {helper.name: helper for helper in kernel.helpers}
        self.preamble: dict[str, None] = {}
        self.macro_names: dict[tuple[str, ...], str] = {}
        self.open_macros: list[list[str]] = []  # the arguments of each macro whose body is being written
        self.host_macros: dict[tuple[str, int], str] = {}  # heads, by body and number of parameters
        self.memory = MemoryText(self)
        self.statement_text = StatementText(self)
        local_memory = {"ring": "__local uint* ring", "tile": f"{self.memory.word_type('local')}* tile"}
        self.inheritable = KERNEL_PARAMETERS | local_memory
        width, items = kernel.launch.sub_group_size, kernel.launch.group_items
        self.stand_ins: dict[str, str] = {}  # for the queries that a kernel which names no sub-group lacks
        if kernel.launch.width_from == "lockstep":
            self.stand_ins = {
                "get_sub_group_local_id()": f"(me % {width}u)",
                "get_sub_group_id()": f"(me / {width}u)",
                "get_sub_group_size()": f"{width}u",
                "get_max_sub_group_size()": f"{width}u",
                "get_num_sub_groups()": f"{items // width}u",
            }

    def program(self) -> list[str]:
        lines = [line for helper in self.kernel.helpers for line in self.helper(helper)]
        used = self.names_used(self.kernel.body)
        variables = [f"__local uint ring[{self.kernel.launch.group_items}];"] * ("ring" in used)
        body = indented(variables + self.memory.local_variables(used)) + self.function_body(self.kernel.body)
        head = f"__kernel void k({', '.join(KERNEL_PARAMETERS.values())}) {{"
        return [*self.preamble, *lines, *self.attributes(), head, *body, "}"]

    def attributes(self) -> list[str]:
        launch, lines = self.kernel.launch, []
        if launch.width_from == "attribute":
            size = "SIMD" if launch.size_is_option else launch.sub_group_size
            lines.append(f"__attribute__((intel_reqd_sub_group_size({size})))")
        if launch.size_known_from == "attribute":
            lines.append(f"__attribute__((reqd_work_group_size{launch.local_size}))")
        return lines

    def record_type(self) -> str:
        members = [
            "const " * each.const
            + f"{type_of(each.name)} {each.name}"
            + f"[{each.length}]" * bool(each.length)
            for each in self.kernel.members
        ]
        self.preamble[f"typedef struct {{ {'; '.join(members)}; }} Record;"] = None
        return "Record"

    def names_used(self, body: t.Block) -> set[str]:
        names: set[str] = set()
        for node in body.walk():
            names |= NAMES_USED_BY.get(type(node), set())
            if isinstance(node, t.Query):
                names.add(node.text)
            elif isinstance(node, m.Start):
                names.add(BUFFERS[node.space])
            elif isinstance(node, m.Held):
                names |= {f"held_{node.space}", "get_sub_group_id()"}
            elif isinstance(node, t.Call):
                names.update(self.inherited(self.helpers[node.name]))
        if self.stand_ins and names & {"lane", "get_sub_group_local_id()", "get_sub_group_id()"}:
            names.add("me")
        return names

    def inherited(self, helper: t.Helper) -> list[str]:
        used = self.names_used(helper.body)
        return [name for name in self.inheritable if name in used]

    def helper(self, helper: t.Helper) -> list[str]:
        parameters = [f"uint {name}" for name in helper.parameters] + ["uint* p"] * helper.takes_pointer
        if helper.record:
            parameters.append(self.record_type() + ("* r" if helper.record == "r->" else " r"))
        if helper.space:
            parameters.append(f"{self.memory.pointer_type(helper.space)} shared")
        parameters += [self.inheritable[name] for name in self.inherited(helper)]
        result = "uint" if helper.returns_value else "void"
        head = f"{helper.qualifiers}{result} {helper.name}({', '.join(parameters)}) {{"
        attributes = self.attributes() if "__kernel" in helper.qualifiers else []
        return [*attributes, head, *self.function_body(helper.body), "}"]

    def function_body(self, body: t.Block) -> list[str]:
        launch, used = self.kernel.launch, self.names_used(body)
        group = _linear("get_group_id", "get_num_groups", launch.groups)
        ids = {
            "lane": "get_sub_group_local_id()",
            "me": _linear("get_local_id", "get_local_size", launch.local_size),
            "g": f"({group}) * {launch.group_items} + me",
        }
        if self.stand_ins:
            ids = {"me": ids["me"], "lane": f"me % {launch.sub_group_size}", "g": ids["g"]}
        if launch.global_size[1:] == (1, 1):
            ids["g"] = "get_global_id(0)"
        elif "g" in used:
            used.add("me")
        wanted = ", ".join(f"{name} = {text}" for name, text in ids.items() if name in used)
        return indented([f"const uint {wanted};"] * bool(wanted) + self.statement_text.statements(body))

    def macro(self, write_body: Callable[[], list[str]]) -> str:
        """Defines a macro, or finds one with the same body, and returns the text of its use."""
        self.open_macros.append([])
        body = write_body()
        arguments = self.open_macros.pop()
        name = self.macro_names.setdefault(tuple(body), f"M{len(self.macro_names)}")
        head = f"#define {name}({', '.join(f'x{i}' for i in range(len(arguments)))})"
        definition = f"{head} {body[0]}" if len(body) == 1 else " \\\n".join([head, *indented(body)])
        self.preamble[definition] = None
        return f"{name}({', '.join(arguments)})"

    def host_macro(self, node: t.HostMacro) -> str:
        """Its body has no space, since the drivers split their options at any."""
        self.open_macros.append([])
        body = self.value(node.body, PRIMARY).replace(" ", "")
        arguments = self.open_macros.pop()
        number = len(self.host_macros)
        is_component = (
            isinstance(node.body, t.Const) and node.body.value % 2 and number < len(COMPONENT_NAMES)
        )
        name = COMPONENT_NAMES[number] if is_component else f"HOST{number}"
        parameters = f"({','.join(f'x{i}' for i in range(len(arguments)))})" * bool(arguments)
        head = self.host_macros.setdefault((body, len(arguments)), name + parameters)
        return head.partition("(")[0] + f"({', '.join(arguments)})" * bool(arguments)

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
        elif _type_of(node) != "uint":
            text, precedence = f"(uint){text}" if precedence >= UNARY else f"(uint)({text})", UNARY
        elif isinstance(node, t.Not) or (
            isinstance(node, t.Binary | t.Sequenced | t.Mixed) and node.op in GIVES_INT
        ):
            text, precedence = f"(uint)({text})", UNARY
        return text if precedence >= at_least else f"({text})"

    def test(self, node: t.Expression, at_least: int = COMMA) -> str:
        """The text of `node` where all that matters is whether it is 0."""
        if _type_of(node).endswith("long"):  # the model holds only its low word
            return self.value(node, at_least)
        text, precedence = ("0", PRIMARY) if node == t.Const(0) else self.expression(node)
        return text if precedence >= at_least else f"({text})"

    def expression(self, node: t.Expression) -> tuple[str, int]:
        match node:
            case t.Const(value):
                return (f"{value}u" if value < 1 << 16 else f"{value:#x}u"), PRIMARY
            case t.Var(name):
                return name, UNARY if name == "*p" else PRIMARY
            case t.Query(text) if text in ("g", "me", "lane") or "sub_group" in text:
                return self.stand_ins.get(text, text), PRIMARY
            case t.Query(text):
                return f"(uint){text}", UNARY
            case t.Element(name, index):
                return f"{name}[{self.value(index)}]", PRIMARY
            case t.Load(index):
                return f"in[{self.value(index)}]", PRIMARY
            case t.Not(operand):
                return f"!{self.test(operand, UNARY)}", UNARY
            case t.Narrowed(type_name, operand):
                return f"(uint)({type_name}){self.value(operand, UNARY)}", UNARY
            case t.Mixed():
                return self.mixed(node)
            case m.Read():
                return self.memory.place(node), UNARY
            case t.StatementExpression(body):
                return (
                    f"({{ {' '.join(line.strip() for line in self.statement_text.statements(body))} }})",
                    PRIMARY,
                )
            case t.HostMacro():
                return self.host_macro(node), PRIMARY
            case t.IdleShuffle(operand, index, through_copy=False):
                return f"intel_sub_group_shuffle({self.value(operand)}, {self.value(index)})", PRIMARY
            case t.IdleShuffle(operand, index):
                shuffle = f"intel_sub_group_shuffle(copy, {self.value(index)})"
                return f"({{ const uint copy = {self.value(operand)}; {shuffle}; }})", PRIMARY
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
                return (f"++{name}" if prefix else "(*p)++" if name == "*p" else f"{name}++"), UNARY
            case t.Exchange():
                return self.exchange(node)
            case t.Fetch():
                return self.fetch(node)
            case t.FetchWindow(name, width, component, index):
                operand, type_name = (
                    (name, f"uint{width}") if component is None else (f"{name}.s{component}", "uint")
                )
                return self.unpacked(type_name, f"intel_sub_group_shuffle({operand}, {self.value(index)})")
            case t.Routed():
                return route_text.expression(self, node)
            case t.Part():
                return "(uint)" * (node.type != "uint") + self.part(node), UNARY
            case t.BlockRead(type_name, offset, pasted):
                suffix, element = BLOCKS[type_name]
                pointer = f"in + {self.value(offset, UNARY)}"
                if element != "uint":
                    pointer = f"(__global const {element}*)({pointer})"
                name = self.built_in("intel_sub_group_block_", f"read{suffix}", pasted)
                return self.unpacked(type_name, f"{name}({pointer})")
            case t.Call():
                return self.call(node), PRIMARY
            case t.MacroExpression(body):
                return self.macro(lambda: [self.value(body, PRIMARY)]), PRIMARY
            case t.MacroArgument(body) if self.open_macros:
                return f"({self.parameter_for(lambda: self.value(body, CONDITIONAL))})", PRIMARY
            case t.MacroArgument(body):
                return self.value(body, PRIMARY), PRIMARY
        raise TypeError(node)

    def mixed(self, node: t.Mixed) -> tuple[str, int]:
        sides = zip(node.types, node.children(), strict=True)
        left, right = (OPERANDS[name].pack_text.format(self.value(side)) for name, side in sides)
        text = f"({left}) {node.op} ({right})"
        if node.op in GIVES_INT:
            return text, PRECEDENCE[node.op]
        return OPERANDS[common_type(*node.types)].unpack_text.format(f"({text})"), UNARY

    def call(self, node: t.Call) -> str:
        helper, texts = self.helpers[node.name], [self.value(argument) for argument in node.arguments]
        if node.pointee:
            texts.append("p" if node.pointee == "*p" else f"&{node.pointee}")
        if node.record:
            texts.append(("&" * (helper.record == "r->") + self.record(node.record)).removeprefix("&*"))
        if node.pointer:
            texts.append(self.memory.pointer(node.pointer))
        return f"{node.name}({', '.join(texts + self.inherited(helper))})"

    def record(self, node: t.RecordValue) -> str:
        first, last = _whole(node.prefixes[0]), _whole(node.prefixes[-1])
        if node.condition is None:
            return first
        if first.endswith("[0]") and last == first.replace("[0]", "[1]"):
            return f"{first.removesuffix('[0]')}[!{self.test(node.condition, UNARY)}]"
        return f"{self.test(node.condition, UNARY)} ? {first} : {last}"

    def exchange_name(self, node: t.Exchange | t.Fetch, type_name: str) -> str:
        if isinstance(node, t.Exchange) and node.whole_group:
            return self.built_in("work_group_", node.kind, node.pasted)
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
