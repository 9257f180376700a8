"""What a lane that skips a shuffle would have to compute to supply its operand: a backward slice.

The slice stops at the writes that the lane made itself. If it comes to a load or a shuffle that the lane
skipped, the operand has no value in that lane on any device.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from clport.catalog import builtins
from clport.catalog.operations import Effect
from clport.compiler.analysis.agreement import SHARED_SPACES
from clport.compiler.analysis.extents import WHOLE, Bytes, address_operands, extent_of
from clport.compiler.analysis.idle.source_lanes import Parting, SourceLanes
from clport.compiler.analysis.numbering.algebra import object_of
from clport.compiler.analysis.numbering.locations import Storage
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.analysis.numbering.ssa import Definition, Phi, ssa_of
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.analysis.repeated_loads import before, can_repeat, is_same_load
from clport.compiler.sema.names import Variable
from clport.compiler.sema.places import accessed_space, is_update, may_be_array, whole_of
from clport.compiler.sema.types import Opaque, Pointer, Record
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_SHARED_READS = Effect.READ_MEMORY & ~Effect.READ_PRIVATE


class Kind(Enum):
    COMPUTED = auto()
    """An expression that follows from its inputs."""
    CALLED = auto()
    """A standard function or a division by a variable, which Intel's compilers may skip in inactive lanes."""
    UNIFORM = auto()
    """An expression that the active lanes agree on, however they came by it."""
    POINTED = auto()
    """A read through a pointer: of one place in each lane's variable, or of what all have loaded before."""
    WRITE = auto()
    """A write that the lane skipped."""
    UNDEFINED = auto()
    """A load, or another result that exists only in the lanes that ask for it."""
    UNKNOWN = auto()
    """It may have a value, which cannot be followed."""


class Step(NamedTuple):
    """A node of the slice, in one call of its function."""

    frame: Frame
    node: Node
    is_write: bool = False
    is_optional: bool = False
    """Whether it is a write that the read may not see, which then has the value from before it."""


_Reaching = tuple[Node | None, frozenset[Node]]
"""A write, or None for the function's entry, and the outermost loop whose back edge its value takes."""


class Slices:
    def __init__(self, sources: SourceLanes) -> None:
        self._sources = sources
        self._partings = sources.partings
        self._explained: dict[Step, tuple[Kind, list[Step]]] = {}
        self._is_defined: dict[tuple[frozenset[Parting], bool], dict[Step, bool]] = {}
        self._reaching: dict[Hashable, list[_Reaching]] = {}
        self.spans: dict[Node, set[Node]] = {}
        """For each write: the reads that it reaches, and the loops whose back edges it takes to them."""

    def explain(self, step: Step) -> tuple[Kind, list[Step]]:
        """Returns what a step is, and its inputs."""
        if step not in self._explained:
            frame, node, is_write, _ = step
            self._explained[step] = self._write(frame, node) if is_write else self._expression(frame, node)
        return self._explained[step]

    def is_defined(self, root: Step, trusts_calls: bool = True) -> bool:
        """Whether it may do without anything undefined that every lane which skips it has skipped too."""
        partings = self._partings(root.frame, root.frame.flow.block_of(root.node))
        known = self._is_defined.setdefault((partings, trusts_calls), {})
        users: dict[Step, Step | None] = {root: None}
        pending = [root]
        while pending:
            step = pending.pop()
            if known.get(step) or not self._is_under(step, partings):
                continue
            kind, inputs = self.explain(step) if step not in known else (Kind.UNDEFINED, [])
            if kind is Kind.UNDEFINED or (kind is Kind.CALLED and not trusts_calls):
                user: Step | None = step
                while user:
                    known[user], user = False, users[user]
                return False
            fresh = [each for each in inputs if each not in users and not each.is_optional]
            users.update(dict.fromkeys(fresh, step))
            pending += fresh
        known.update(dict.fromkeys(users, True))
        return True

    def behind(self, roots: list[Step]) -> set[Node]:
        """Returns the nodes of the slices of some steps."""
        steps, pending = set(roots), list(roots)
        while pending:
            fresh = set(self.explain(pending.pop())[1]) - steps
            steps |= fresh
            pending += fresh
        return {each.node for each in steps}

    def _is_under(self, step: Step, partings: frozenset[Parting]) -> bool:
        return partings <= self._partings(step.frame, step.frame.flow.block_of(step.node))

    def _expression(self, frame: Frame, node: Node) -> tuple[Kind, list[Step]]:
        types = frame.body.types
        if not frame.lanes.axes_of(node) and _is_plain_value(frame, node):
            return Kind.UNDEFINED if _is_shuffled(frame, node) else Kind.UNIFORM, []
        if isinstance(node, tree.Name):
            return self._name(frame, node)
        if isinstance(node, tree.Call):
            return self._call(frame, node)
        inputs = [Step(frame, each) for each in node.children()]
        if isinstance(node, tree.Binary) and frame.body.effects.own(node, constant_macros=True) & Effect.TRAP:
            return Kind.CALLED, inputs
        is_place = isinstance(node, tree.Subscript | tree.Member) or getattr(node, "operator", "") == "*"
        if not is_place or isinstance(node, tree.Binary) or frame.body.symbols.use_of(node).takes_address:
            return Kind.COMPUTED, inputs
        if accessed_space(node, types) in SHARED_SPACES:
            return self._load(frame, node)
        if whole_of(node, types) is not node:
            return Kind.COMPUTED, inputs
        kind, contents = self._pointed(frame, node)
        if kind is Kind.UNKNOWN and self._was_followed(frame, node):
            kind = Kind.POINTED
        return kind, inputs + contents

    def _repeated(self, frame: Frame, load: Node) -> list[frozenset[Parting]]:
        """Returns the partings of each access by more lanes, whose value a compiler may reuse for a load."""
        ours = self._partings(frame, frame.flow.block_of(load))
        found = []
        for other_frame, other in before(frame, load):
            theirs = self._partings(other_frame, other_frame.flow.block_of(other))
            if theirs < ours and is_same_load(frame, load, other_frame, other):
                found.append(theirs)
        return found

    def _load(self, frame: Frame, load: Node) -> tuple[Kind, list[Step]]:
        """Explains a load from shared memory. One that all lanes have made before is safe to make again."""
        earlier = self._repeated(frame, load)
        if frozenset() in earlier and can_repeat(frame, load):
            return Kind.POINTED, [Step(frame, each) for each in address_operands(load, frame.body.types)]
        return Kind.UNKNOWN if earlier else Kind.UNDEFINED, []

    def _was_followed(self, frame: Frame, place: Node) -> bool:
        """Whether all lanes have been to a private place before, by variables that they still have."""
        if frozenset() not in self._repeated(frame, place) or frame.body.types.file.unit.is_padded:
            return False
        parts = [each for operand in place.children() for each in walk(operand)]
        if any(whole_of(each, frame.body.types) in frame.body.symbols.indirections for each in parts):
            return False
        names = (each for each in parts if isinstance(each, tree.Name))
        has_call = any(isinstance(each, tree.Call) for each in parts)
        return not has_call and not any(self._name(frame, each)[1] for each in names)

    def _name(self, frame: Frame, name: tree.Name) -> tuple[Kind, list[Step]]:
        variable = frame.body.symbols.variables.get(name)
        if not variable or (variable.escapes and frame.body.symbols.use_of(name).takes_address):
            return Kind.COMPUTED, []
        return Kind.COMPUTED, list(self._skipped_writes(frame, variable, name, _part_read(frame, name)))

    def _pointed(self, frame: Frame, place: Node) -> tuple[Kind, list[Step]]:
        """Explains a read through a pointer that may lead to private memory."""
        address = frame.locations.of(place).address
        base = object_of(address)
        if not base:
            return Kind.UNKNOWN, self._any_contents(frame, place)
        storage = base.subject
        if not isinstance(storage, Storage) or not storage.frame or not storage.variable.is_private:
            return Kind.UNDEFINED, []
        contents: list[Step] = []
        part = _part_read(frame, place)
        while frame is not storage.frame and frame.caller:
            contents += self._skipped_writes(frame, None, place, part, base)
            frame, place = frame.caller
        if frame is not storage.frame:
            return Kind.UNKNOWN, contents
        contents += self._skipped_writes(frame, storage.variable, place, part, base)
        return Kind.UNKNOWN if (address - Value.of(base)).axes else Kind.POINTED, contents

    def _any_contents(self, frame: Frame, reader: Node) -> list[Step]:
        escaping = [each for each in frame.body.symbols.declared if each.escapes and each.is_private]
        own = [step for each in (*escaping, None) for step in self._skipped_writes(frame, each, reader)]
        return own + (self._any_contents(*frame.caller) if frame.caller else [])

    def _call(self, frame: Frame, call: tree.Call) -> tuple[Kind, list[Step]]:
        callee, inputs = frame.body.calls[call], [Step(frame, each) for each in call.arguments]
        if callee.builtin and callee.builtin.kind.is_exchange:
            return Kind.UNDEFINED, []
        effects = frame.body.effects.own(call, constant_macros=True)
        if _loads(frame, call, effects):
            return (Kind.UNDEFINED, []) if effects & Effect.CONVERGENT else self._load(frame, call)
        if effects & Effect.READ_PRIVATE:
            inputs += self._any_contents(frame, call)
        if callee.standard and not (callee.standard.is_conversion or callee.standard.is_work_item_id):
            return Kind.CALLED, inputs
        if not callee.functions or not effects & Effect.CONVERGENT:
            return Kind.COMPUTED, inputs
        helper = frame.only_callee(call)
        if not helper or not (result := _only_result(helper)):
            return Kind.UNKNOWN, inputs
        return Kind.COMPUTED, [Step(helper, result)]

    def _write(self, frame: Frame, write: Node) -> tuple[Kind, list[Step]]:
        if isinstance(write, tree.Call):
            if _loads(frame, write, frame.body.effects.own(write, constant_macros=True)):
                return Kind.UNDEFINED, []
            return Kind.UNKNOWN, [Step(frame, each) for each in write.arguments]
        operands = write.children()
        if isinstance(write, tree.Declarator):
            operands = [write.initializer] if write.initializer else []
        elif isinstance(write, tree.Assignment) and write.operator == "=":
            operands = [write.value] if isinstance(unwrapped(write.target), tree.Name) else operands
        return Kind.WRITE, [Step(frame, each) for each in operands]

    def _skipped_writes(
        self,
        frame: Frame,
        variable: Variable | None,
        reader: Node,
        part: Bytes = WHOLE,
        base: Symbol | None = None,
    ) -> Iterator[Step]:
        """Yields the writes that reach `reader` before the lanes that skip both have joined the others.

        `base` is the object that a read through a pointer leads to.
        """
        if not (parted := self._partings(frame, frame.flow.block_of(reader))):
            return
        key = frame, variable, ssa_of(frame.body).of(variable).before(reader), parted, part
        if key not in self._reaching:
            self._reaching[key] = list(self._writes_behind(*key))
        for write, loops in self._reaching[key]:
            if not write:
                yield from self._arguments(frame, variable)
            elif not base or _object_written(frame, write) in (None, base):
                self.spans.setdefault(write, set()).update(loops, [reader])
                is_hit = _names(frame, write, variable) or (
                    (variable or base) and _object_written(frame, write)
                )
                is_sure = is_hit and _replaces(frame, write, reader)
                yield Step(frame, write, is_write=True, is_optional=not is_sure)

    def _writes_behind(
        self,
        frame: Frame,
        variable: Variable | None,
        start: Definition,
        parted: frozenset[Parting],
        part: Bytes,
    ) -> Iterator[_Reaching]:
        """Yields the writes behind a definition, as far as one of `parted` decides whether they run."""
        pending: list[tuple[Definition, frozenset[Node]]] = [(start, frozenset())]
        seen = set()
        while pending:
            definition, loops = entry = pending.pop()
            if entry in seen:
                continue
            seen.add(entry)
            if definition is None:
                yield None, loops
                continue
            block = definition.block if isinstance(definition, Phi) else frame.flow.block_of(definition)
            if parted.isdisjoint(self._partings(frame, block)):
                continue
            if isinstance(definition, Phi):
                pending += _operands(frame, definition, loops)
                continue
            misses = _misses(frame, definition, part)
            if not misses and _may_write(frame, definition, variable):
                yield definition, loops
            if misses or not _names(frame, definition, variable):
                pending.append((ssa_of(frame.body).of(variable).before(definition), loops))

    def _arguments(self, frame: Frame, variable: Variable | None) -> list[Step]:
        """Returns what a parameter starts with, if some lanes may have skipped the call."""
        parameters = frame.body.symbols.parameters
        if not frame.caller or variable not in parameters or not self._sources.branches(*frame.caller):
            return []
        caller, call = frame.caller
        lines_up = len(parameters) == len(call.arguments)
        pairs = zip(parameters, call.arguments, strict=False)
        arguments = [argument for each, argument in pairs if each is variable] if lines_up else call.arguments
        return [Step(caller, each) for each in arguments]


def _is_plain_value(frame: Frame, node: Node) -> bool:
    """Whether an exchange could move it."""
    types = frame.body.types
    is_compound = isinstance(node, tree.Elements) or isinstance(types.of(node), Pointer | Record | Opaque)
    return not is_compound and not may_be_array(unwrapped(node), types)


def _is_shuffled(frame: Frame, node: Node) -> bool:
    """Whether it holds a shuffle. Unlike a broadcast, that gives its result only to the lanes that run it."""
    rows = filter(None, map(frame.body.builtin, walk(node)))
    return any(each.kind is builtins.Kind.SHUFFLE for each in rows)


def _loads(frame: Frame, call: tree.Call, effects: Effect) -> bool:
    """Whether a call reads shared memory. A generic pointer or a host's macro alone does not show that."""
    if effects & Effect.READ_PRIVATE:
        pointers = (frame.body.types.of_value(each) for each in call.arguments)
        return any(isinstance(each, Pointer) and each.space in SHARED_SPACES for each in pointers)
    return bool(effects & _SHARED_READS)


def _only_result(helper: Frame) -> Node | None:
    """Returns the value of a helper whose one `return` is its last statement."""
    body = helper.body
    returns = [jump for jump, target in body.targets.items() if target is body.definition]
    is_last = returns == body.definition.body.items[-1:]
    return returns[0].value if returns and is_last and isinstance(returns[0], tree.Jump) else None


def _operands(
    frame: Frame, join: Phi, loops: frozenset[Node]
) -> Iterator[tuple[Definition, frozenset[Node]]]:
    """Yields each operand with the outermost loop whose back edge lies between it and the reader."""
    loop = frame.flow.innermost.get(join.block)
    for source, operand in join.operands.items():
        if loop and loop.header is join.block and frame.flow.holds(loop, source):
            position = frame.body.symbols.position
            crossed = [*loops, loop.statement or frame.body.definition.body]
            yield operand, frozenset([min(crossed, key=position.__getitem__)])
        else:
            yield operand, loops


def _part_read(frame: Frame, whole: Node) -> Bytes:
    """Returns the bytes of a variable that a use needs. A store to a part keeps, and so needs, the rest."""
    use = frame.body.symbols.use_of(whole)
    if use.writes or use.takes_address or use.place is whole:
        return WHOLE
    return extent_of(frame.locations.of(use.place))[1]


def _misses(frame: Frame, write: Node, part: Bytes) -> bool:
    """Whether an assignment is to other bytes than `part`, in whichever variable."""
    if part == WHOLE or not is_update(write):
        return False
    return not extent_of(frame.locations.of(write.children()[0]))[1].meets(part)


def _names(frame: Frame, write: Node, variable: Variable | None) -> bool:
    """Whether a write is to the variable by its name, so that it reads whatever it leaves alone."""
    if isinstance(write, tree.Call | tree.Assembly):
        return False
    return isinstance(write, tree.Declarator) or (
        variable is not None and frame.body.symbols.root(write.children()[0]) is variable
    )


def _object_written(frame: Frame, write: Node) -> Symbol | None:
    """Returns the object that an assignment stores to, if that is known."""
    return object_of(frame.locations.of(write.children()[0]).address) if is_update(write) else None


def _replaces(frame: Frame, write: Node, reader: Node) -> bool:
    """Whether every way to `reader` leads past a write of a whole variable, or past a loop that fills one."""
    flow, block = frame.flow, frame.flow.block_of(reader)
    ended = (each.header for each in flow.loops_around(write) if not flow.holds(each, block))
    if _is_partial(frame, write):
        return any(flow.block_dominates(each, block) for each in ended)
    return flow.dominates(write, reader)


def _is_partial(frame: Frame, write: Node) -> bool:
    """Whether a write may leave some of its variable as it was."""
    if isinstance(write, tree.Declarator) or isinstance(unwrapped(write.children()[0]), tree.Name):
        return False
    base, size = _object_written(frame, write), frame.body.types.of(write.children()[0]).size
    return not (
        size and base and isinstance(base.subject, Storage) and base.subject.variable.type.size == size
    )


def _may_write(frame: Frame, write: Node, variable: Variable | None) -> bool:
    if isinstance(write, tree.Call):
        return bool(frame.body.effects.own(write, constant_macros=True) & Effect.WRITE_PRIVATE)
    if isinstance(write, tree.Assembly) or _names(frame, write, variable):
        return True
    if not (base := _object_written(frame, write)):
        return True
    storage = base.subject
    return isinstance(storage, Storage) and storage.frame is not None and variable in (None, storage.variable)
