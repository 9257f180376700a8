"""Variables that several shuffles read while nothing changes them.

Each lane can store such a variable once in local memory, where the shuffles then only load it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from clport.compiler.analysis.frequencies import Frequencies
from clport.compiler.analysis.gathers import Gather, gather_of
from clport.compiler.analysis.hosts.host_macros import hidden_writes, hides_pointer
from clport.compiler.analysis.operands import Operand, is_indexed_shuffle, operand_of
from clport.compiler.analysis.parts import Leaf, Part, leaves_of
from clport.compiler.analysis.tracing import Trace, Tracer, is_aligned
from clport.compiler.analysis.views import viewed_bytes
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Qualifier, Space, dimensions, innermost, is_plain_data
from clport.compiler.sema.unit import Function
from clport.syntax import tree
from clport.syntax.tokens import PRAGMA
from clport.syntax.tree import Node

_MOST_LEAVES = 16
"""Each has a mark that stores it."""


class Unstaged(Enum):
    """Why no staged value could serve a shuffle."""

    NOT_INDEXED = "only a shuffle or a broadcast from a plain index can be"
    DIFFERS = "its function differs among builds"
    NOT_A_PART = "its operand is not a part of a variable that the whole sub-group picks alike"
    READS_INACTIVE = "it may read an inactive lane, and its operand is not simply a variable"
    NOT_PLAIN = "its variable is not plain numbers of a known size, or is read as a wider type"
    ESCAPES = "a pointer to its variable goes out of sight"
    OUT_OF_BOUNDS = "its pointer may be past the end of an array"
    CHANGES = "its variable may change in every statement around it"


class Read(NamedTuple):
    call: tree.Call
    operand: Operand | Trace
    """A trace, unless the operand names a whole variable of numbers."""
    times: int = 1
    """About how often it runs for each store of the variable."""

    @property
    def trace(self) -> Trace | None:
        return self.operand if isinstance(self.operand, Trace) else None

    @property
    def site(self) -> Node:
        """The shuffle, or the call that leads to it from the function that stages."""
        return self.trace.site if self.trace else self.call

    @property
    def uses(self) -> list[Node]:
        """All in that function which needs the stored value."""
        return [*(self.trace.copies if self.trace else ()), self.site]


class StagedValue(NamedTuple):
    part: Part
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
    def variable(self) -> Variable:
        return self.part.variable

    @property
    def name(self) -> str:
        """The name of what the shuffles read."""
        return self.gather.vector.name if self.gather else "__".join([self.variable.name, *self.part.path])

    @property
    def leaves(self) -> list[Leaf] | None:
        """What is stored, unless that is a whole variable of numbers."""
        return None if _sizes(self.variable) else leaves_of(self.part)

    def lifetime(self, body: Body) -> list[Node]:
        """Returns the statements from the store to the last read."""
        parent = body.symbols.parent
        last = next(
            each for each in body.ancestors(self.reads[-1].site) if parent[each] is parent[self.before]
        )
        siblings = parent[self.before].children()
        return siblings[siblings.index(self.before) : siblings.index(last) + 1]


class Candidates:
    """The staged values that would be right, whether or not they pay. A gather competes for reads."""

    def __init__(self, tracer: Tracer, stops: Collection[Part] = (), idle: Collection[Node] = ()) -> None:
        """Traces end at the handles in `stops`. The shuffles in `idle` may read an inactive lane."""
        self._tracer = tracer
        self._frequencies = {function: Frequencies(body) for function, body in tracer.bodies.items()}
        self._reads: defaultdict[Function, dict[Part, list[Read]]] = defaultdict(dict)
        self.traces: list[Trace] = []
        self.obstacles: dict[Node, Unstaged] = {}
        for body in (each for each in tracer.bodies.values() if each.function.exchanges):
            for call in body.symbols.calls:
                if (builtin := body.builtin(call)) and builtin.kind.is_exchange:
                    self._add(call, body, stops, call in idle)

    def of(self, body: Body) -> list[StagedValue]:
        """Returns those that one function would store."""
        if not (parts := self._reads.get(body.function)):
            return []
        unsure, is_hidden = _entries(body) | body.symbols.around(hidden_writes(body)), hides_pointer(body)
        found: list[StagedValue] = []
        for part, reads in parts.items():
            changes = None if is_hidden else self._tracer.changes(part, body)
            sizes = _sizes(part.variable) or _sizes_of_leaves(part)
            if changes is None or not sizes:
                self._note(reads, Unstaged.NOT_PLAIN if changes is not None else Unstaged.ESCAPES)
                continue
            if not self._tracer.is_in_bounds(part, body):
                self._note(reads, Unstaged.OUT_OF_BOUNDS)
                continue
            aligned = [each for each in reads if _is_aligned(each.operand, sizes[0], body)]
            self._note(reads, Unstaged.NOT_PLAIN)
            self._note(aligned, Unstaged.CHANGES)
            found += self._runs(body, part, aligned, _Stretches(body, part.variable, changes, unsure), sizes)
            found += self._gathered(body, part.variable, aligned, unsure)
        for read in (read for each in found for read in each.reads):
            self.obstacles.pop(read.call, None)
        return found

    def _note(self, reads: list[Read], obstacle: Unstaged) -> None:
        self.obstacles.update((each.call, obstacle) for each in reads)

    def _add(self, call: tree.Call, body: Body, stops: Collection[Part], is_idle: bool) -> None:
        if len(body.function.items) > 1 or not is_indexed_shuffle(call, body):
            # A merged tree does not show what each build leaves out.
            self.obstacles[call] = Unstaged.DIFFERS if len(body.function.items) > 1 else Unstaged.NOT_INDEXED
            return
        operand, start = operand_of(call, body, self._tracer.uniformity), self._tracer.start(call, body)
        ways = self._tracer.extended(start, stops) if start and not is_idle else []
        variable = body.symbols.variables[operand.name] if operand else None
        if operand and variable and _sizes(variable) and not any(trace.links for _, trace in ways):
            self._reads[body.function].setdefault(Part(variable), []).append(Read(call, operand))
        elif ways:
            for function, trace in ways:
                self.traces.append(trace)
                self._reads[function].setdefault(trace.part, []).append(Read(call, trace))
        else:
            self.obstacles[call] = Unstaged.READS_INACTIVE if start and is_idle else Unstaged.NOT_A_PART

    def _runs(
        self, body: Body, part: Part, reads: list[Read], stretches: _Stretches, sizes: tuple[int, int]
    ) -> Iterator[StagedValue]:
        position = body.symbols.position
        runs: defaultdict[Node, list[Read]] = defaultdict(list)
        for read in sorted(reads, key=lambda each: position[each.site]):
            statements = list(map(stretches.outermost, read.uses))
            starts = {stretches.start(each) for each in statements if each}
            if all(statements) and len(starts) == 1:
                runs[starts.pop()].append(read)
        for run in runs.values():
            before = stretches.place_before(
                sorted((e for read in run for e in read.uses), key=position.__getitem__)
            )
            if before and not _is_shadowed(part.variable, before, body):
                timed = [self._timed(each, body, before) for each in run]
                yield StagedValue(part, before, timed, *sizes, stretches.start(before))

    def _gathered(
        self, body: Body, vector: Variable, reads: list[Read], unsure: set[Node]
    ) -> Iterator[StagedValue]:
        """The array has to stay as it is for as long as the vector lives."""
        direct = [each for each in reads if not each.trace]
        if not direct or not (gather := gather_of(vector, body, self._tracer.uniformity)):
            return
        array, declaration = gather.array, gather.declaration
        stretches = _Stretches(body, array, [write for _, write in array.writes], unsure)
        sizes, is_invariant = _sizes(array), not stretches.changes(body.symbols.parent[declaration])
        if sizes and is_invariant and (before := stretches.place_before(declaration.children()[:1])):
            timed = [self._timed(each, body, before) for each in direct]
            yield StagedValue(Part(array), before, timed, *sizes, stretches.start(before), gather)

    def _timed(self, read: Read, body: Body, before: Node) -> Read:
        times = self._frequencies[body.function].of(read.site, before)
        if (trace := read.trace) and trace.calls:
            times *= self._frequencies[trace.function].of(read.call)
            for link in trace.calls[:-1]:
                times *= self._frequencies[link.function].of(link.site)
        return read._replace(times=times)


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


def _is_aligned(operand: Operand | Trace, element: int, body: Body) -> bool:
    """A view of more than an element could rely on an alignment that the copy lacks."""
    if isinstance(operand, Trace):
        return is_aligned(operand, element)
    return not operand.view or (viewed_bytes(operand.view, body) or 0) <= element


def _is_shadowed(variable: Variable, statement: Node, body: Body) -> bool:
    """Whether its name means something else there, as it may where only a pointer reads it."""
    position, around = body.symbols.position, set(body.ancestors(statement))
    namesakes: list[Node] = [e.declarators[0] for e in body.symbols.declared if e.name == variable.name]
    namesakes += (declaration for name, declaration in body.symbols.bound if name == variable.name)
    return any(
        variable.position <= position.get(each, -1) < position[statement]
        and body.enclosing(each, tree.Block, tree.Loop) in around
        for each in namesakes
    )


def _sizes_of_leaves(part: Part) -> tuple[int, int] | None:
    """Returns the bytes of the widest element and of the whole, for numbers in structures and arrays."""
    leaves, size = None if part.is_stepped else leaves_of(part), part.type.size
    if not leaves or len(leaves) > _MOST_LEAVES or not size:
        return None
    return max(innermost(each.type).size or 0 for each in leaves), size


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


class _Stretches:
    """The runs of consecutive statements in which one variable keeps its value."""

    def __init__(self, body: Body, variable: Variable, writes: list[Node], unsure: set[Node]) -> None:
        """`unsure` has the statements across which no variable is sure to keep its value."""
        self._body = body
        self._parent = body.symbols.parent
        self._unsure = unsure
        self._writing = body.symbols.around([*variable.declarators, *writes])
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
