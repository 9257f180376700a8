"""Variables that several shuffles read while nothing changes them.

Each lane can store such a variable once in local memory, where the shuffles then only load it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from clport.compiler.analysis.gathers import Gather, gather_of
from clport.compiler.analysis.host_macros import hidden_writes, hides_pointer
from clport.compiler.analysis.operands import Operand, operand_of
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.analysis.views import viewed_bytes, writes_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.syntax import tree
from clport.syntax.language import SCALAR_BYTES, VECTOR_BYTES
from clport.syntax.tokens import PRAGMA
from clport.syntax.tree import Node, unwrapped

_NUMBERS = {**SCALAR_BYTES, **VECTOR_BYTES, "unsigned": 4}
_USUAL_TURNS = 4
"""Of a loop that does not plainly count."""


class Read(NamedTuple):
    call: tree.Call
    operand: Operand
    times: int
    """About how often it runs for each publication."""


class StagedValue(NamedTuple):
    variable: Variable
    before: Node
    """A statement of a block. It and those that follow hold the reads."""
    reads: list[Read]
    element: int
    size: int
    """In bytes, as is `element`."""
    earliest: Node
    """The first statement of that block before which it could stand instead."""
    gather: Gather | None = None
    """If the reads are of a vector that was filled from the variable."""

    @property
    def name(self) -> str:
        """That of the variable which the shuffles read."""
        return (self.gather.vector if self.gather else self.variable).name


def find_staged_values(body: Body, uniformity: Uniformity) -> list[StagedValue]:
    """All that would be right, whether or not they pay. A gather is another way to serve the same reads."""
    if len(body.function.items) > 1:
        return []  # a merged tree does not show what each build leaves out
    by_variable: defaultdict[Variable, dict[tree.Call, Operand]] = defaultdict(dict)
    for call in body.symbols.calls:
        if operand := operand_of(call, body, uniformity):
            by_variable[body.symbols.variables[operand.name]][call] = operand
    if not by_variable or hides_pointer(body):
        return []
    unsure = _entries(body) | body.symbols.around(hidden_writes(body))
    found: list[StagedValue] = []
    for variable, calls in by_variable.items():
        if (sizes := _sizes(variable, body)) and writes_of(variable, body) is not None:
            calls = {call: operand for call, operand in calls.items() if _is_aligned(operand, sizes[0])}
            found += _staged_values(body, variable, calls, unsure, sizes)
            if gather := gather_of(variable, body, uniformity):
                found += _gathered(body, gather, calls, unsure)
    return found


def in_fewest_places(body: Body, staged_values: list[StagedValue]) -> list[StagedValue]:
    """Moves each up to an earlier one where it can, so that they share their barriers."""
    position, parent = body.symbols.position, body.symbols.parent
    places = sorted({each.before for each in staged_values}, key=position.__getitem__)
    kept: list[Node] = []
    moved = {}
    for place in places:
        here = [each for each in staged_values if each.before is place]
        earliest = max(position[each.earliest] for each in here)
        earlier = (each for each in kept if parent[each] is parent[place] and position[each] >= earliest)
        moved[place] = next(earlier, place)
        kept.append(moved[place])
    return [each._replace(before=moved[each.before]) for each in staged_values]


def _is_aligned(operand: Operand, element: int) -> bool:
    """A view of more than an element could rely on an alignment that the copy lacks."""
    return not operand.view or (viewed_bytes(operand.view) or 0) <= element


def _sizes(variable: Variable, body: Body) -> tuple[int, int] | None:
    """Of one element and of all, for a number, a vector, or an array of up to two dimensions of them."""
    type_ = variable.legacy_type
    is_plain = (
        not type_.is_pointer and not type_.members and type_.rank <= 2 and "volatile" not in type_.words
    )
    sizes = [_NUMBERS[word] for word in type_.words if word in _NUMBERS and word not in ("int", "unsigned")]
    element = sizes[0] if sizes else 4 * any(word in _NUMBERS for word in type_.words)
    lengths = [body.symbols.constant(step.length) if step.length else None for step in type_.derivations]
    is_certain = body.symbols.has_certain_type(variable, body.function.words)
    if not (is_plain and is_certain and element and all(each and each > 0 for each in lengths)):
        return None
    return element, element * prod(each or 0 for each in lengths)


def _entries(body: Body) -> set[Node]:
    """What a jump can enter from outside."""
    found: set[Node] = set()
    for label in (each for each in body.symbols.statements if isinstance(each, tree.Label)):
        path = [label, *body.ancestors(label)]
        switch = body.targets.get(label)
        found.update(path[: path.index(switch)] if switch in path else path)
    return found


def _staged_values(
    body: Body,
    variable: Variable,
    calls: dict[tree.Call, Operand],
    unsure: set[Node],
    sizes: tuple[int, int],
) -> Iterator[StagedValue]:
    """`unsure` has the statements across which no variable is sure to keep its value."""
    changing = unsure | _changing(body, variable)
    runs: defaultdict[Node, list[tree.Call]] = defaultdict(list)
    for call in calls:
        if start := _start_of_run(body, call, changing):
            runs[start].append(call)
    for run in runs.values():
        if before := _place_before(body, run, changing):
            reads = [Read(call, calls[call], _turns(body, call, before)) for call in run]
            yield StagedValue(variable, before, reads, *sizes, _first_unchanged(body, before, changing))


def _gathered(
    body: Body, gather: Gather, calls: dict[tree.Call, Operand], unsure: set[Node]
) -> Iterator[StagedValue]:
    """The array has to stay as it is for as long as the vector lives."""
    changing, declaration = unsure | _changing(body, gather.array), gather.declaration
    sizes = _sizes(gather.array, body)
    is_steady = body.symbols.parent[declaration] not in changing
    if sizes and is_steady and (before := _place_before(body, declaration.children()[:1], changing)):
        reads = [Read(call, operand, _turns(body, call, before)) for call, operand in calls.items()]
        yield StagedValue(
            gather.array, before, reads, *sizes, _first_unchanged(body, before, changing), gather
        )


def _changing(body: Body, variable: Variable) -> set[Node]:
    return body.symbols.around([*variable.declarators, *(writes_of(variable, body) or ())])


def _start_of_run(body: Body, call: Node, changing: set[Node]) -> Node | None:
    """The first of the longest run of statements around `call` in which the variable stays as it is."""
    statements = [each for each in body.ancestors(call) if each not in changing and _is_in_block(body, each)]
    return _first_unchanged(body, statements[-1], changing) if statements else None


def _first_unchanged(body: Body, statement: Node, changing: set[Node]) -> Node:
    siblings = body.symbols.parent[statement].children()
    index = siblings.index(statement)
    while index and siblings[index - 1] not in changing:
        index -= 1
    return siblings[index]


def _is_in_block(body: Body, node: Node) -> bool:
    """Not in that of a statement expression, whose macro would have to be opened."""
    parent = body.symbols.parent
    return isinstance(parent[node], tree.Block) and not isinstance(
        parent.get(parent[node]), tree.StatementExpression
    )


def _place_before(body: Body, run: Sequence[Node], changing: set[Node]) -> Node | None:
    """The latest statement that comes before all of `run`, and is in no loop that need not hold it."""
    parent, holding = body.symbols.parent, body.symbols.around(run[-1:])
    found = None
    for node in reversed(body.ancestors(run[0])):
        if node in changing:
            continue
        if _is_in_block(body, node) and parent[node] in holding:
            found = node
        if found and (node not in holding or isinstance(node, tree.Loop | tree.Switch)):
            break
    is_after_pragma = found and found.first.kind == PRAGMA and not isinstance(found, tree.Loop)
    return None if is_after_pragma else found


def _turns(body: Body, call: Node, before: Node) -> int:
    start = body.symbols.position[before]
    loops = (each for each in body.ancestors(call) if isinstance(each, tree.Loop) and not each.runs_once)
    return prod(_bound(body, loop) for loop in loops if body.symbols.position[loop] >= start)


def _bound(body: Body, loop: tree.Loop) -> int:
    test = unwrapped(loop.condition) if loop.condition else None
    is_counted = isinstance(test, tree.Binary) and test.operator == "<"
    bound = body.symbols.constant(test.children()[1]) if test and is_counted else None
    return max(bound, 1) if bound is not None else _USUAL_TURNS
