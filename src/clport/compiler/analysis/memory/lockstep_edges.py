"""The edges that a sub-group in lockstep takes, and that no single lane does.

Where lanes diverge, the sub-group runs each part in the order of the source, so the lanes of a later part see
what those of an earlier one did.
"""

from collections.abc import Iterator

from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.numbering.values import Frame
from clport.syntax import tree

Edges = dict[BasicBlock, list[BasicBlock]]


def lockstep_edges(frame: Frame) -> tuple[Edges, Edges]:
    """Returns the predecessors and the successors, of the blocks for which they differ from the graph's."""
    sources: Edges = {}
    targets: Edges = {}
    arms = dict(_between_arms(frame))
    reached = (edge for edge in arms.items() if frame.flow.is_reachable(edge[0]))
    for block, following in (*reached, *_past_jumps(frame, arms)):
        sources.setdefault(following, list(following.predecessors)).append(block)
        targets.setdefault(block, list(block.successors)).append(following)
    return sources, targets


def _between_arms(frame: Frame) -> Iterator[tuple[BasicBlock, BasicBlock]]:
    """Yields the end of the first arm of each divergent `if` or `?:`, with the start of the second."""
    symbols, flow = frame.body.symbols, frame.flow
    for branch in (*symbols.statements, *symbols.branching):
        if isinstance(branch, tree.If | tree.Conditional) and branch.then and branch.otherwise:
            start = flow.span_of(branch.otherwise)[0].block
            if flow.is_reachable(start) and frame.lanes.axes_of(branch.condition):
                yield flow.span_of(branch.then)[1].block, start


def _past_jumps(frame: Frame, arms: dict[BasicBlock, BasicBlock]) -> Iterator[tuple[BasicBlock, BasicBlock]]:
    """Yields each jump that only some lanes take, with the code that the others go on with."""
    flow = frame.flow
    for block in flow.blocks:
        if isinstance(jump := block.terminator, tree.Jump) and flow.is_reachable(block):
            target = frame.body.targets[jump]
            deciding = [jump, target.condition] if isinstance(target, tree.Switch) else [jump]
            if any(map(frame.lanes.axes_of, deciding)):
                following = flow.blocks[block.index + 1]
                while not flow.is_reachable(following) and following is not flow.exit:
                    onward = [each for each in following.successors[:1] if each.index > following.index]
                    following = arms.get(following) or (onward or [flow.blocks[following.index + 1]])[0]
                yield block, following
