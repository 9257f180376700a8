"""Keeps the definitions that a port refers to, and those that they refer to in turn."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from clport.compiler.emit.linker.conditions import negated
from clport.compiler.emit.linker.items import Arm, Group, Item, Node, leaves

_Section = tuple[Node, frozenset[str]]
"""What is kept or dropped as a whole, with the names in the conditions around it.

That is an item, or a group that joined ports share.
"""


def reached(nodes: list[Node], roots: Collection[str]) -> list[Node]:
    providers: dict[str, list[_Section]] = defaultdict(list)
    pending: list[_Section] = []
    for section in _sections(nodes, frozenset()):
        for each in leaves(section[:1]):
            for name in each.defines:
                providers[name].append(section)
            if not each.defines and not each.is_conditional:  # an effect
                pending.append(section)
    kept: set[int] = set()
    wanted = list(roots)
    while pending or wanted:
        if wanted:
            name = wanted.pop()
            wanted += _completions(name[:-2], providers) if name.endswith("##") else ()
            pending += providers.pop(name, ())
            continue
        node, tested = pending.pop()
        wanted += tested
        if id(node) not in kept:
            kept.add(id(node))
            wanted += (name for each in leaves([node]) for name in each.uses)
    return _kept(nodes, kept)


def _completions(prefix: str, names: Iterable[str]) -> list[str]:
    """Returns the names that pasting could make. The bare prefix takes only an operator, such as `add`."""
    found = [name for name in names if name.startswith(prefix)]
    return [name for name in found if prefix != "CLPORT_" or name.removeprefix(prefix).islower()]


def _sections(nodes: Iterable[Node], tested: frozenset[str]) -> list[_Section]:
    found: list[_Section] = []
    for node in nodes:
        if isinstance(node, Item) or node.is_once:
            found.append((node, tested))
        else:
            around = tested
            for arm in node.arms:
                around |= arm.directive.uses
                found += _sections(arm.nodes, around)
    return found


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
