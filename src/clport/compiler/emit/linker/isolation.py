"""Lets a host join ports whose shims differ.

Each port defines all the macros that it uses, so the last one's stand. Its functions and types get a tag from
the shims' text: ports with other shims have their own, and those with the same share the first one's.
"""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from clport.compiler.emit.linker.items import NAME, Arm, Group, Item, Node, leaves, written

_DIGITS = "0123456789bcdfghjklmnpqrstvwxyz"
_TAG_LENGTH = 4
"""Two ports whose tags collide have different guards, so their program fails to build."""
_PREFIX = "clport_"


def isolated(nodes: list[Node], roots: Collection[str]) -> str:
    """Returns the text with its symbols tagged, and a guard around each run of code."""
    digest = zlib.crc32(written(nodes).encode())
    tag = "".join(_DIGITS[digest // len(_DIGITS) ** place % len(_DIGITS)] for place in range(_TAG_LENGTH))
    guard = f"CLPORT_HAS_{digest:08X}"
    text = written(_guarded(nodes, guard))
    text += f"#define {guard}\n" * (guard in text)

    own, shared = set[str](), set(roots)
    for is_shared, each in _by_owner(nodes):
        (shared if is_shared else own).update(each.symbols)
    prefixes = tuple(each.removesuffix("##") for each in own if each.endswith("##"))

    def tagged(found: re.Match[str]) -> str:
        name = found[0]
        is_own = name not in shared and (name in own or name.startswith(prefixes))
        return f"{_PREFIX}{tag}_{name.removeprefix(_PREFIX)}" if is_own else name

    return NAME.sub(tagged, text)


def _by_owner(nodes: Iterable[Node]) -> Iterator[tuple[bool, Item]]:
    """Yields each item, with whether joined ports share it."""
    for node in nodes:
        if isinstance(node, Item) or node.is_once:
            yield from ((node is not each, each) for each in leaves([node]))
        else:
            yield from _by_owner(each for arm in node.arms for each in arm.nodes)


def _guarded(nodes: Iterable[Node], guard: str) -> list[Node]:
    found: list[Node] = []
    for is_code, run in groupby(_macros_first(nodes), _is_code):
        if is_code:
            found.append(Group([Arm(Item(f"#ifndef {guard}"), list(run))]))
            continue
        for node in run:
            if isinstance(node, Group) and not node.is_once:
                node = Group([Arm(arm.directive, _guarded(arm.nodes, guard)) for arm in node.arms])
            found.append(node)
    return found


def _macros_first(nodes: Iterable[Node]) -> list[Node]:
    """Moves private macros and prototypes above the code just before them, which joins its runs."""
    found: list[Node] = []
    run: list[Node] = []
    for node in nodes:
        if _is_code(node):
            run.append(node)
            continue
        if not all(each.is_conditional or (each.defines and not each.is_code) for each in leaves([node])):
            found += run
            run = []
        found.append(node)
    return found + run


def _is_code(node: Node) -> bool:
    """Whether it holds only what a program may define once."""
    return all(each.is_code or each.is_conditional for each in leaves([node]))
