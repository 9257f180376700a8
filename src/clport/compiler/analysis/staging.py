"""Variables that several shuffles read while nothing changes them.

Each lane can store such a variable once in local memory, where the shuffles then only load it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from clport.compiler.analysis.frequencies import Frequencies
from clport.compiler.analysis.gathers import Gather, gather_of
from clport.compiler.analysis.hosts.host_macros import hidden_writes, hides_pointer
from clport.compiler.analysis.operands import Operand, operand_of
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.analysis.views import viewed_bytes, writes_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Qualifier, Space, dimensions, innermost, is_plain_data
from clport.syntax import tree
from clport.syntax.tokens import PRAGMA
from clport.syntax.tree import Node


class Read(NamedTuple):
    call: tree.Call
    operand: Operand
    times: int
    """About how often it runs for each store of the variable."""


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
    """Set if the reads are of a vector that was filled from the variable."""

    @property
    def name(self) -> str:
        """The name of the variable that the shuffles read."""
        return (self.gather.vector if self.gather else self.variable).name


def find_staged_values(body: Body, uniformity: Uniformity) -> list[StagedValue]:
    """Returns all that would be right, whether or not they pay. A gather competes for the same reads."""
    if len(body.function.items) > 1:
        return []  # a merged tree does not show what each build leaves out
    by_variable: defaultdict[Variable, dict[tree.Call, Operand]] = defaultdict(dict)
    for call in body.symbols.calls:
        if operand := operand_of(call, body, uniformity):
            by_variable[body.symbols.variables[operand.name]][call] = operand
    if not by_variable or hides_pointer(body):
        return []
    unsure = _entries(body) | body.symbols.around(hidden_writes(body))
    frequencies = Frequencies(body)
    found: list[StagedValue] = []
    for variable, calls in by_variable.items():
        if (sizes := _sizes(variable)) and writes_of(variable, body) is not None:
            calls = {call: operand for call, operand in calls.items() if _is_aligned(operand, sizes[0], body)}
            found += _staged_values(body, variable, calls, unsure, sizes, frequencies)
            if gather := gather_of(variable, body, uniformity):
                found += _gathered(body, gather, calls, unsure, frequencies)
    return found


def in_fewest_places(body: Body, staged_values: list[StagedValue]) -> list[StagedValue]:
    """Moves each store up to an earlier one where it can, so that they share their barriers."""
    position, parent = body.symbols.position, body.symbols.parent
    earliest: dict[Node, int] = {}
    for each in staged_values:
        earliest[each.before] = max(position[each.earliest], earliest.get(each.before, 0))
    kept: defaultdict[Node, list[Node]] = defaultdict(list)
    moved = {}
    for place in sorted(earliest, key=position.__getitem__):
        siblings = kept[parent[place]]
        index = bisect_left(siblings, earliest[place], key=position.__getitem__)
        if index == len(siblings):
            siblings.append(place)
        moved[place] = siblings[index]
    return [each._replace(before=moved[each.before]) for each in staged_values]


def _is_aligned(operand: Operand, element: int, body: Body) -> bool:
    """A view of more than an element could rely on an alignment that the copy lacks."""
    return not operand.view or (viewed_bytes(operand.view, body) or 0) <= element


def _sizes(variable: Variable) -> tuple[int, int] | None:
    """Returns the bytes of an element and of the whole, for plain data in up to two dimensions."""
    type_, element = variable.type, innermost(variable.type)
    is_plain = (
        is_plain_data(element)
        and len(dimensions(type_)) <= 2
        and not variable.qualifiers & Qualifier.VOLATILE
    )
    is_alone = len(variable.declarators) == 1 and variable.space is Space.PRIVATE
    return (element.size, type_.size) if is_plain and is_alone and element.size and type_.size else None


def _entries(body: Body) -> set[Node]:
    """Returns the statements that a jump can enter from outside."""
    labels = [each for each in body.symbols.statements if isinstance(each, tree.Label)]
    found = body.symbols.around(each for each in labels if not each.is_case)
    climbed: set[Node] = set()
    for label in (each for each in labels if each.is_case):
        node: Node = label
        while node is not body.targets[label] and node not in climbed:
            climbed.add(node)
            node = body.symbols.parent[node]
    return found | climbed


def _staged_values(
    body: Body,
    variable: Variable,
    calls: dict[tree.Call, Operand],
    unsure: set[Node],
    sizes: tuple[int, int],
    frequencies: Frequencies,
) -> Iterator[StagedValue]:
    """`unsure` has the statements across which no variable is sure to keep its value."""
    stretches = _Stretches(body, variable, unsure)
    runs: defaultdict[Node, list[tree.Call]] = defaultdict(list)
    for call in calls:
        if statement := stretches.outermost(call):
            runs[stretches.start(statement)].append(call)
    for run in runs.values():
        if before := stretches.place_before(run):
            reads = [Read(call, calls[call], frequencies.of(call, before)) for call in run]
            yield StagedValue(variable, before, reads, *sizes, stretches.start(before))


def _gathered(
    body: Body, gather: Gather, calls: dict[tree.Call, Operand], unsure: set[Node], frequencies: Frequencies
) -> Iterator[StagedValue]:
    """The array has to stay as it is for as long as the vector lives."""
    stretches, declaration = _Stretches(body, gather.array, unsure), gather.declaration
    sizes = _sizes(gather.array)
    is_invariant = not stretches.changes(body.symbols.parent[declaration])
    if sizes and is_invariant and (before := stretches.place_before(declaration.children()[:1])):
        reads = [Read(call, operand, frequencies.of(call, before)) for call, operand in calls.items()]
        yield StagedValue(gather.array, before, reads, *sizes, stretches.start(before), gather)


class _Stretches:
    """The runs of consecutive statements in which one variable keeps its value."""

    def __init__(self, body: Body, variable: Variable, unsure: set[Node]) -> None:
        self._body = body
        self._parent = body.symbols.parent
        self._unsure = unsure
        self._writing = body.symbols.around([*variable.declarators, *(writes_of(variable, body) or ())])
        self._outermost: dict[Node, Node | None] = {body.definition: None}
        self._starts: dict[Node, Node] = {}

    def changes(self, node: Node) -> bool:
        return node in self._writing or node in self._unsure

    def outermost(self, node: Node) -> Node | None:
        """Returns the outermost statement of a block that holds `node` and leaves the variable alone."""
        path = []
        while node not in self._outermost and node not in self._writing:
            path.append(node)
            node = self._parent[node]
        found = self._outermost.get(node)
        for inner in reversed(path):
            if not found and not self.changes(inner) and _is_in_block(self._body, inner):
                found = inner
            self._outermost[inner] = found
        return found

    def start(self, statement: Node) -> Node:
        """Returns the first statement of the run that `statement` is in."""
        if statement not in self._starts:
            siblings = self._parent[statement].children()
            self._starts[siblings[0]] = siblings[0]
            for earlier, later in pairwise(siblings):
                self._starts[later] = later if self.changes(earlier) else self._starts[earlier]
        return self._starts[statement]

    def place_before(self, run: Sequence[Node]) -> Node | None:
        """Returns the latest statement before all of `run` that is in no loop that need not hold it."""
        holding = set(self._path(run[-1]))
        found = None
        for node in reversed(self._path(run[0])):
            if self.changes(node):
                continue
            if _is_in_block(self._body, node) and self._parent[node] in holding:
                found = node
            if found and (node not in holding or isinstance(node, tree.Loop | tree.Switch)):
                break
        is_after_pragma = found and found.first.kind == PRAGMA and not isinstance(found, tree.Loop)
        return None if is_after_pragma else found

    def _path(self, node: Node) -> list[Node]:
        """Returns the ancestors of `node`, as far as the block of its outermost statement."""
        statement, path = self.outermost(node), []
        while statement and node is not self._parent[statement]:
            path.append(node := self._parent[node])
        return path


def _is_in_block(body: Body, node: Node) -> bool:
    """Whether it is a statement of a block. That of a statement expression would need its macro expanded."""
    parent = body.symbols.parent
    return isinstance(parent[node], tree.Block) and not isinstance(
        parent.get(parent[node]), tree.StatementExpression
    )
