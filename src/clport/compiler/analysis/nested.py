"""Finds `__local` and `__constant` variables outside a kernel's outermost scope, which OpenCL C forbids."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clport.compiler.sema.body import Bodies
from clport.compiler.sema.names import Symbols, Variable
from clport.compiler.sema.types import NAMED, Space
from clport.compiler.sema.unit import Function, Unit
from clport.syntax import tree
from clport.syntax.outline import Item
from clport.syntax.tokens import BLOCK_COMMENT

_SPACES = ("local", "__local", "constant", "__constant")
_DECIDING = frozenset("*[;=")
_SPACE = r"(?:local|constant)"
_DECLARES = r"\b(?:[\w\s]|\([\w\s,()]*\)\s*(?=\w))+[\[;=,]"
"""What follows the address space of a variable: no `*`, and no function's parameters."""
_ALIAS = re.compile(rf"define[ \t]+(\w+)[ \t]+_*{_SPACE}[ \t]*(?![^\r\n/])")
_COMMENT = re.compile(rf"{BLOCK_COMMENT}|//[^\r\n]*")
_DEFINE = re.compile(r"[ \t]*#[ \t]*define")


class Nested(NamedTuple):
    function: Function
    symbols: Symbols
    declaration: tree.Declaration
    variables: list[Variable]


class Hint:
    """Searches a text for such variables. It counts braces, since most are in the right place."""

    def search(self, text: str) -> bool:
        spaces = "|".join([_SPACE, *_ALIAS.findall(text)])
        pattern = re.compile(f"({spaces}){_DECLARES}")
        if not pattern.search(text):
            return False
        code = re.sub(r"\\\r?\n", "", _COMMENT.sub(" ", text))
        depth = done = head = 0
        for found in pattern.finditer(code):
            at = found.start()
            for brace in re.compile("[{}]").finditer(code, done, at):
                head = head if depth or brace[0] == "}" else brace.start()
                depth += 1 if brace[0] == "{" else -1
            done = at
            line = code[code.rfind("\n", 0, at) + 1 : at]
            if re.search(r"[^\W_]_*\Z", line[-8:]):
                continue  # the end of a longer name
            is_in_kernel = "kernel" in code[code.rfind("}", 0, head) + 1 : head].lower()
            if depth > 1 or (depth == 1 and not is_in_kernel) or _DEFINE.match(line):
                return True
        return False


def find(unit: Unit) -> Iterator[Nested]:
    """Yields the misplaced declarations, and parses only the functions whose tokens suggest one."""
    bodies = Bodies(unit)
    for function in unit.functions:
        if not any(_is_suspect(item) for item in function.items):
            continue
        if not (body := bodies.of(function)):
            continue
        symbols, definition = body.symbols, body.definition
        for node in symbols.statements:
            if not isinstance(node, tree.Declaration) or not {"static", "extern"}.isdisjoint(
                node.specifiers.words
            ):
                continue
            variables = [symbols.variables[each] for each in node.declarators if each in symbols.variables]
            is_outermost = holder(symbols, node) is definition.body and may_be_kernel(function)
            if any(map(is_shared, variables)) and not is_outermost:
                yield Nested(function, symbols, node, variables)


def is_shared(variable: Variable) -> bool:
    """Whether some build puts it in local or constant memory. A sampler may stand anywhere."""
    variants = (each for each in variable.variants if each.type != NAMED["sampler_t"])
    return any(each.space in (Space.LOCAL, Space.CONSTANT) for each in variants)


def holder(symbols: Symbols, statement: tree.Node) -> tree.Node:
    parent = symbols.parent[statement]
    return holder(symbols, parent) if isinstance(parent, tree.Choice) else parent


def may_be_kernel(function: Function) -> bool:
    return any(map(_may_be_kernel, function.items))


def _may_be_kernel(item: Item) -> bool:
    """A host's macro before `void` may hold the keyword."""
    head = item.texts[: item.parameters]
    return item.is_kernel or ("void" in head and any(word.isupper() for word in head[: head.index("void")]))


def _is_suspect(item: Item) -> bool:
    texts, depth, done = item.texts, 0, item.body
    for index in (each for each in item.positions(_SPACES) if each > item.body):
        if next(filter(_DECIDING.__contains__, texts[index : index + 32]), "") != "*":
            passed, done = "\n".join(["", *texts[done:index]]), index
            depth += passed.count("\n{") - passed.count("\n}")
            if depth > 1 or not _may_be_kernel(item):
                return True
    return False
