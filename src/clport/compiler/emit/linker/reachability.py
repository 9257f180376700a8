"""Keeps the definitions that a port refers to, and those that they refer to in turn."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from clport.compiler.emit.linker.conditions import negated
from clport.compiler.emit.linker.items import Arm, Group, Item, Node, leaves


class _Section(NamedTuple):
    """What is kept or dropped as a whole: an item, or a group that joined ports share."""

    node: Node
    defines: frozenset[str]
    uses: frozenset[str]
    """With the names in the conditions around it."""
    is_effect: bool


def reached(nodes: list[Node], roots: Collection[str]) -> list[Node]:
    sections = list(_sections(nodes, frozenset()))
    providers: dict[str, list[_Section]] = defaultdict(list)
    for section in sections:
        for name in section.defines:
            providers[name].append(section)
    kept = {id(each.node) for each in sections if each.is_effect}
    wanted = [*roots, *(name for each in sections if each.is_effect for name in each.uses)]
    while wanted:
        name = wanted.pop()
        if name.endswith("##"):
            wanted += _completions(name[:-2], providers)
        for section in providers.pop(name, ()):
            kept.add(id(section.node))
            wanted += section.uses
    return _kept(nodes, kept)


def _completions(prefix: str, names: Iterable[str]) -> list[str]:
    """Returns the names that pasting could make. The bare prefix takes only an operator, such as `add`."""
    found = [name for name in names if name.startswith(prefix)]
    return [name for name in found if prefix != "CLPORT_" or name.removeprefix(prefix).islower()]


def _sections(nodes: Iterable[Node], tested: frozenset[str]) -> Iterator[_Section]:
    for node in nodes:
        if isinstance(node, Item) or node.is_once:
            members = list(leaves([node]))
            is_effect = any(not each.defines and not each.is_conditional for each in members)
            defines = frozenset[str]().union(*(each.defines for each in members))
            yield _Section(node, defines, tested.union(*(each.uses for each in members)), is_effect)
        else:
            around = tested
            for arm in node.arms:
                around |= arm.directive.uses
                yield from _sections(arm.nodes, around)


def _kept(nodes: Iterable[Node], kept: set[int]) -> list[Node]:
    found: list[Node] = []
    for node in nodes:
        if id(node) in kept:
            found.append(node)
        elif isinstance(node, Group) and not node.is_once:
            arms = [Arm(arm.directive, _kept(arm.nodes, kept)) for arm in node.arms]
            while arms and not arms[-1].nodes:
                arms.pop()
            if len(arms) == 2 and not arms[0].nodes and arms[1].directive.code == "#else":
                arms = [Arm(Item(negated(arms[0].directive.text)), arms[1].nodes)]
            found += [Group(arms)] * bool(arms)
    return found
