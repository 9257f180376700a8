"""Reads the library as a tree of definitions and `#if` groups."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from clport.base.caching import cached_property
from clport.compiler.emit.linker.conditions import CONDITIONAL

NAME = re.compile(r"\b(?:CLPORT|clport)_\w*(?:##)?")
"""Matches a private name. One that ends in `##` stands for all that start so."""
MACRO = re.compile(r"#define (\w+)(?:\(([^)]*)\))? ?(.*)", re.DOTALL)
_CHECK = "clport_check"
_STAMPING = "CLPORT_DEFINE"
"""The macro that stamps out a function for several types, and is undefined right after."""
_NOT_CODE = re.compile(r'("(?:\\.|[^"\\\n])*")|//.*|/\*.*?\*/')
_FUNCTION = re.compile(r"(clport_\w*(?:##)?)[\w#]*\((?:[^();{}]|\([^();{}]*\))*\)[ \\\n]*(?:\{|__asm__|;\Z)")
_PROTOTYPE = re.compile(r"void clport_\w+\([^{}]*;")
_TYPE = re.compile(r"typedef\b.*\b(clport_\w+);", re.DOTALL)
_ABSENT = re.compile(r"(?:#ifndef |!defined\()(\w+)")
_ENUMERATOR = re.compile(r"[{,]\s*(clport_\w+)")


@dataclass(frozen=True)
class Item:
    """One definition or directive, with the comments above it."""

    text: str
    comments: str = ""

    @cached_property
    def code(self) -> str:
        return without_comments(self.text)

    @cached_property
    def is_conditional(self) -> bool:
        return self.text.startswith(("#if", "#el"))

    @cached_property
    def macro(self) -> str:
        """The macro that it defines, or undefines."""
        found = re.match(r"#(?:define|undef) (\w+)", self.code)
        return found[1] if found and found[1] != _STAMPING else ""

    @cached_property
    def is_code(self) -> bool:
        """Whether it gives the compiler a definition, which a program may hold only once."""
        if self.code.startswith("#"):
            return _STAMPING in self.code and not self.macro
        return not _PROTOTYPE.fullmatch(self.code)

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The private functions, types and constants that it declares, or that a use of its macro would."""
        found = set(_FUNCTION.findall(self.code))
        if self.code.startswith(("enum", "typedef enum")):
            found.update(_ENUMERATOR.findall(self.code))
        if named := _TYPE.fullmatch(self.code):
            found.add(named[1])
        return frozenset(found)

    @cached_property
    def defines(self) -> frozenset[str]:
        """The private names that it provides. An item with none is an effect."""
        names = {self.macro} if self.macro else self.symbols
        return frozenset(each for each in names if NAME.fullmatch(each) and not each.startswith(_CHECK))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each occurrence of a private name."""
        return tuple(NAME.findall(self.code))

    @cached_property
    def uses(self) -> frozenset[str]:
        return frozenset(self.names) - self.defines


@dataclass
class Arm:
    directive: Item
    nodes: list[Node] = field(default_factory=list)


@dataclass
class Group:
    """An `#if` with its arms."""

    arms: list[Arm]

    @cached_property
    def is_once(self) -> bool:
        """Whether it defines a macro that its condition tests, so that joined ports share the first one's."""
        tested = _ABSENT.findall(self.arms[0].directive.code)
        return bool(tested) and any(each.macro in tested for each in leaves(self.arms[0].nodes))


Node = Item | Group


def without_comments(text: str) -> str:
    return _NOT_CODE.sub(r"\1", text).strip()


def logical_lines(text: str) -> list[str]:
    return [line for line in re.split(r"(?<!\\)\n", text) if line.strip()]


def leaves(nodes: Iterable[Node]) -> list[Item]:
    """Returns every item, and each arm's directive."""
    found: list[Item] = []
    for node in nodes:
        if isinstance(node, Item):
            found.append(node)
        else:
            for arm in node.arms:
                found += arm.directive, *leaves(arm.nodes)
    return found


def written(nodes: Iterable[Node]) -> str:
    return "".join(
        f"{node.comments}{node.text}\n"
        if isinstance(node, Item)
        else "".join(written([arm.directive, *arm.nodes]) for arm in node.arms) + "#endif\n"
        for node in nodes
    )


def parse(lines: Iterable[str]) -> list[Node]:
    top: list[Node] = []
    groups: list[Group] = []
    for each in _items(iter(lines)):
        found = CONDITIONAL.match(each.text)
        keyword, nodes = found[1] if found else "", groups[-1].arms[-1].nodes if groups else top
        if keyword.startswith("if"):
            groups.append(Group([Arm(each)]))
            nodes.append(groups[-1])
        elif keyword.startswith("el"):
            groups[-1].arms.append(Arm(each))
        elif keyword:
            groups.pop()
        else:
            nodes.append(each)
    return top


item = lru_cache(maxsize=4096)(Item)
"""Makes an item. The ports of a tree have most of theirs in common, with all that is known about them."""


def _items(lines: Iterator[str]) -> Iterator[Item]:
    comments = ""
    for text in lines:
        if text.startswith("//"):
            comments += text + "\n"
            continue
        while not _is_complete(text):
            text += "\n" + next(lines)
        yield item(text, comments)
        comments = ""


@lru_cache(maxsize=4096)
def _is_complete(text: str) -> bool:
    if text.startswith(f"#define {_STAMPING}("):
        return text.endswith(f"#undef {_STAMPING}")
    code = without_comments(text)
    return code.startswith("#") or (code.count("{") == code.count("}") and code.endswith((";", "}", ")")))
