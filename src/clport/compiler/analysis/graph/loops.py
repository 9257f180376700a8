"""The loop nesting forest of a control-flow graph, by Havlak's algorithm."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from clport.compiler.analysis.graph.blocks import BasicBlock, Layout
from clport.compiler.analysis.graph.dominance import DepthFirstTree
from clport.syntax import tree


@dataclass(eq=False, repr=False)
class Loop:
    """The blocks that lie on a cycle through `header`. One that ends in `break` or `return` is not one."""

    header: BasicBlock
    statement: tree.Loop | None
    """None if `goto` makes it."""
    parent: Loop | None = None
    children: list[Loop] = field(default_factory=list)
    own_blocks: list[BasicBlock] = field(default_factory=list)
    """Those that are in no inner loop."""
    is_natural: bool = True
    """Whether the header is its only entry."""

    def outwards(self) -> Iterator[Loop]:
        """Yields itself and the loops around it, innermost first."""
        loop: Loop | None = self
        while loop:
            yield loop
            loop = loop.parent

    def blocks(self) -> list[BasicBlock]:
        """Returns its blocks with those of its inner loops."""
        loops = [self]
        for loop in loops:
            loops += loop.children
        return [block for loop in loops for block in loop.own_blocks]

    def exits(self) -> list[BasicBlock]:
        """Returns those of its blocks that have a successor outside it."""
        blocks = self.blocks()
        inside = set(blocks)
        return [block for block in blocks if not inside.issuperset(block.successors)]


def innermost_loops(layout: Layout, search: DepthFirstTree) -> dict[BasicBlock, Loop]:
    """Returns the innermost loop of each block that is in one."""
    blocks, statements = layout.blocks, {header: loop for loop, header in layout.headers.items()}
    found: dict[BasicBlock, Loop] = {}
    collapsed: dict[int, int] = {}
    sources = {
        vertex: [each.index for each in blocks[vertex].predecessors if each.index in search.number]
        for vertex in search.preorder
    }
    for header in reversed(search.preorder):
        pending = [each for each in sources[header] if search.is_ancestor(header, each)]
        if not pending:
            continue
        block = blocks[header]
        loop = found[block] = Loop(block, statements.get(block), own_blocks=[block])
        while pending:
            member = _representative(collapsed, pending.pop())
            if not search.is_ancestor(header, member):
                loop.is_natural = False
                sources[header].append(member)  # the loops around this one are entered from there too
            elif member != header:
                collapsed[member] = header
                pending += sources[member]
                _adopt(loop, blocks[member], found)
    return found


def _adopt(loop: Loop, block: BasicBlock, innermost: dict[BasicBlock, Loop]) -> None:
    if inner := innermost.get(block):
        inner.parent = loop
        loop.children.append(inner)
    else:
        innermost[block] = loop
        loop.own_blocks.append(block)


def _representative(collapsed: dict[int, int], vertex: int) -> int:
    """Returns the header of the outermost loop found so far around `vertex`, or else `vertex`."""
    if vertex not in collapsed:
        return vertex
    path = []
    while vertex in collapsed:
        path.append(vertex)
        vertex = collapsed[vertex]
    collapsed.update(dict.fromkeys(path, vertex))
    return vertex
