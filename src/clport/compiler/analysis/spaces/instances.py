"""Finds the instances of a unit's templates: each combination of spaces that one is used with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import permutations
from weakref import WeakKeyDictionary

from clport.base.caching import cached_property
from clport.base.source import SourceError
from clport.catalog.extensions import DEVICE_DEFAULTS, GENERIC_SPACE, PROGRAM_VARIABLES
from clport.compiler.analysis.spaces.cells import CONSTANT, GENERIC, GLOBAL, PRIVATE, SPACES, Cell, Trait
from clport.compiler.analysis.spaces.screen import Screen
from clport.compiler.analysis.spaces.templates import Fault, Meeting, Problem, Template, Use
from clport.compiler.analysis.spaces.top_level import TopLevel, Trees
from clport.compiler.sema.unit import Unit, reachable
from clport.syntax.conditions import Condition, number
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.solver import holds
from clport.syntax.tokens import Token

Key = tuple[str, ...]
"""The spaces of a template's own cells."""
_INFERRED: WeakKeyDictionary[Unit, Inference] = WeakKeyDictionary()
_NEEDED: WeakKeyDictionary[Unit, Inference] = WeakKeyDictionary()
_LATER_LANGUAGE = (
    Condition(">=", (Condition("value", name="__OPENCL_C_VERSION__"), number(200))),
    Condition("defined", name=GENERIC_SPACE),
    Condition("defined", name=PROGRAM_VARIABLES),
)
_OLDER = {"__OPENCL_C_VERSION__": 120, GENERIC_SPACE: None, PROGRAM_VARIABLES: None}


@dataclass(eq=False)
class Instance:
    template: Template
    key: Key
    callees: list[tuple[Use, Instance]] = field(default_factory=list)
    pinned: set[Cell] = field(default_factory=set)
    """The roots of the private cells that OpenCL C 2.0 must be told are private."""

    @cached_property
    def _given(self) -> dict[Cell, str]:
        return {cell.root: space for cell, space in zip(self.template.cells, self.key, strict=True)}

    def space(self, cell: Cell) -> str:
        root = cell.root
        is_given = root in self._given and Trait.SHARED not in root.traits
        return root.space or (self._given[root] if is_given else root.default)

    def key_of(self, use: Use) -> Key:
        return tuple(map(self.space, use.cells))

    def is_apart(self, meeting: Meeting) -> bool:
        spaces = {self.space(meeting.first), self.space(meeting.second)}
        return len(spaces & SPACES.keys()) > 1


def key_as_written(template: Template) -> Key:
    return tuple(map(_in_1_2, template.cells))


def _in_1_2(cell: Cell) -> str:
    return GLOBAL if cell.written == GLOBAL else PRIVATE


class Inference:
    """The instances in all the builds of a unit."""

    def __init__(self, unit: Unit) -> None:
        self.instances: list[Instance] = []
        self.keys: defaultdict[str, dict[Key, None]] = defaultdict(dict)
        """Those that any build needs, by the template's name."""
        self._known: dict[tuple[Template, Key], Instance] = {}
        self._named: defaultdict[str, list[Template]] = defaultdict(list)
        self._run = {item for each in reachable(unit.kernels) for _, item in each.variants}
        trees: Trees = {}
        screen = Screen(unit)
        self._builds: dict[Configuration, tuple[list[Item], set[Template]]] = {}
        templates: list[Template] = []
        read: dict[tuple[Item, ...], list[Template]] = {}
        for build, items in unit.items.items():
            relevant = screen.relevant(items)
            if (key := (*relevant, *(each for each in items if not each.body))) not in read:
                read[key] = TopLevel(unit, items, screen, trees).read_all() if relevant else []
                templates += read[key]
            self._builds[build] = items, set(read[key])
        for template in templates:
            self._named[template.name].append(template)
        for template in reversed(templates):
            if template.keeps_original:
                self._instance(template, key_as_written(template))
            if not any((template, key) in self._known for key in self.keys[template.name]):
                self._instance(
                    template, tuple(cell.root.space or cell.root.default for cell in template.cells)
                )
        self._pin()

    def unread(self, template: Template) -> Iterator[list[Item]]:
        """Yields the items that may be a template's, in the builds where they have nothing open."""
        name = template.items[0].name
        for items, templates in self._builds.values():
            read = {item for each in templates if each.items[0].name == name for item in each.items}
            yield [each for each in items if each.name == name and each not in read]

    def builds_of(self, templates: Collection[Template]) -> list[Configuration]:
        return [build for build, (_, own) in self._builds.items() if not own.isdisjoint(templates)]

    def has_fault(self, build: Configuration) -> bool:
        return any(
            any(self._faults(each)) for each in self.instances if each.template in self._builds[build][1]
        )

    def _instance(self, template: Template, key: Key) -> Instance:
        if (template, key) not in self._known:
            instance = self._known[template, key] = Instance(template, key)
            self.instances.append(instance)
            instance.callees = [
                (use, self._instance(use.template, instance.key_of(use))) for use in template.uses
            ]
            if key not in self.keys[template.name]:
                self.keys[template.name][key] = None
                for other in self._named[template.name]:  # every build compiles a clone's text
                    if len(other.cells) == len(key):
                        self._instance(other, key)
        return self._known[template, key]

    def _pin(self) -> None:
        """Spreads from each narrowing to all the pointers that must have the same type."""
        pending = [(each, cell.root) for each in self.instances for cell, _ in each.template.narrowings]
        links: defaultdict[tuple[Instance | None, Cell], list[tuple[Instance, Cell]]] = defaultdict(list)
        for caller in self.instances if pending else ():
            for use, callee in caller.callees:
                for ours, theirs in zip(use.cells, use.template.cells, strict=True):
                    links[caller, ours.root].append((callee, theirs.root))
                    links[callee, theirs.root].append((caller, ours.root))
            for each in caller.template.declared:
                for first, second in permutations({version.cell.root for version in each.versions}, 2):
                    links[caller, first].append((caller, second))
            for slot in (slot for each in caller.template.declared for slot in each.slots):
                if Trait.SHARED in slot.cell.root.traits:
                    links[None, slot.cell.root].append((caller, slot.cell.root))
        for instance, root in pending:
            if root not in instance.pinned and instance.space(root) == PRIVATE:
                instance.pinned.add(root)
                pending += links[instance, root] + links[None, root]

    @cached_property
    def generic_pointers(self) -> list[Token]:
        """The places that need the generic address space."""
        found = [fault.token for fault in self.faults if fault.problem is Problem.RUN_TIME_SPACE]
        for instance in self.instances:
            found += (query.name for query in instance.template.queries)
            meetings = instance.template.meetings
            found += (each.node.first for each in meetings if instance.is_apart(each))
            for each in instance.template.declared:
                cells = [slot.cell for slot in each.slots] + [version.cell for version in each.versions]
                spaces = {instance.space(cell) for cell in cells if cell.written in (GENERIC, PRIVATE)}
                if spaces - {PRIVATE} or not {GENERIC, "generic"}.isdisjoint(
                    each.declaration.specifiers.words
                ):
                    found.append(each.declaration.first)
        return _distinct(found)

    @cached_property
    def variables(self) -> list[Token]:
        """The declarations of the variables that last as long as the program."""
        declared = (each for instance in self.instances for each in instance.template.declared)
        return _distinct([each.declaration.first for each in declared if each.is_moved])

    @cached_property
    def narrowings(self) -> list[Token]:
        """The places that are valid OpenCL C 1.2, and that clang refuses as OpenCL C 2.0."""
        narrowings = ((each, *pair) for each in self.instances for pair in each.template.narrowings)
        return _distinct([token for instance, cell, token in narrowings if cell.root in instance.pinned])

    @cached_property
    def faults(self) -> list[Fault]:
        found = {fault.token.place: fault for each in self.instances for fault in self._faults(each)}
        return list(found.values())

    def _faults(self, instance: Instance) -> Iterator[Fault]:
        template = instance.template
        for fault in template.faults:
            is_variables = self.variables and CONSTANT in fault.message
            yield fault._replace(problem=Problem.WRITTEN_VARIABLE) if is_variables else fault
        for cell, token in template.writes if self.variables else ():
            if instance.space(cell) == CONSTANT:
                message = "this writes a program-scope or `static` variable, or needs it in global memory"
                yield Fault(Problem.WRITTEN_VARIABLE, token, message)
        for name, pointer in template.queries:
            if not pointer.cell:
                yield Fault(Problem.RUN_TIME_SPACE, name, "a host's macro hides this pointer's address space")
            elif instance.space(pointer.cell) == CONSTANT and name.text == "to_global":
                yield Fault(
                    Problem.WRITTEN_VARIABLE, name, "this needs a program-scope variable in global memory"
                )
        for use, callee in instance.callees:
            if use.template.obstacle and callee.key != key_as_written(use.template):
                message = f"`{use.name.text}` gets a generic pointer, and {use.template.obstacle}"
                yield Fault(Problem.RUN_TIME_SPACE, use.name, message)
        yield from self._untraced(instance) if not self._run.isdisjoint(template.items) else ()

    def _untraced(self, instance: Instance) -> Iterator[Fault]:
        """A compiler for 1.2 takes a pointer that is made from bits for private, and says nothing."""
        template = instance.template
        own = {each.root for each in template.cells if Trait.SHARED not in each.root.traits}
        for declared in template.declared:
            cells = [*(slot.cell for slot in declared.slots), *(declared.use.cells if declared.use else ())]
            for root in (
                cell.root for cell in cells if Trait.FOLLOWED in cell.root.traits and not cell.root.hint
            ):
                is_unset = not root.space and root not in own and root.default == PRIVATE
                if root.forged or (is_unset and Trait.PUNNED in root.traits):
                    message = "this pointer is made from bits, which do not say what memory it is for"
                    yield Fault(Problem.RUN_TIME_SPACE, root.forged or declared.declaration.first, message)


def inference_of(unit: Unit) -> Inference:
    if unit not in _INFERRED:
        _INFERRED[unit] = Inference(unit)
    return _INFERRED[unit]


def needs_of(unit: Unit) -> Inference:
    """Returns that of the builds for OpenCL C 1.2. A source may test for 2.0 before it relies on it."""
    if unit not in _NEEDED:
        if any(test.value(each.assumed) for test in _LATER_LANGUAGE for each in unit.configurations):
            _NEEDED[unit] = Inference(_as_opencl_1_2(unit))
        else:
            _NEEDED[unit] = inference_of(unit)
    return _NEEDED[unit]


def _as_opencl_1_2(unit: Unit) -> Unit:
    """Returns the same builds on an older compiler. Only if one of them then stops are others looked for."""
    program, given = unit.program, (*unit.given, *((each, False) for each in _LATER_LANGUAGE))
    items = {}
    with suppress(SourceError):
        for build, own in unit.items.items():
            older = build if holds(given, build.assumed) else program.preprocess({**build.assumed, **_OLDER})
            if len(older.errors) > len(build.errors) or not holds(given, older.assumed):
                break
            items[older] = own if older is build else program.outline(older.tokens)
        else:
            return unit.revised(items=items, configurations=list(items), given=given)
    return Unit(program, DEVICE_DEFAULTS, given)


def _distinct(tokens: list[Token]) -> list[Token]:
    return sorted({token.place: token for token in tokens}.values(), key=lambda token: token.place)
