"""Runs the analyses in order, over the functions that they concern and no others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from clport.analysis.buffers import Buffers
from clport.analysis.geometry import UNKNOWN_SHAPE, Attributes, Geometry, attributes, geometry
from clport.analysis.lockstep import Hazards, find_global_hazards, find_hazards
from clport.analysis.model import Body, read_body
from clport.analysis.parameters import give_values
from clport.analysis.pointers import lane_dependent_blocks
from clport.analysis.symbols import Types
from clport.analysis.uniformity import Uniformity
from clport.analysis.unit import Routine, Unit, reachable
from clport.caching import cached_property
from clport.options import Options
from clport.syntax import tree
from clport.syntax.language import BARRIERS
from clport.syntax.parser import ParseError

_SHORT_ROW = 8


@dataclass
class Kernel:
    routine: Routine
    stated: list[Attributes]
    geometry: Geometry
    default_size: int
    """Its sub-group size in builds that state none."""


class Study:
    def __init__(self, unit: Unit, options: Options) -> None:
        self.unit = unit
        self.kernels: dict[Routine, Kernel] = {}
        """Those that use their sub-groups or a work-group collective, or all if launches are padded."""
        self.meeting: set[Routine] = set()
        """The functions that reach an exchange, written or implied."""
        self._reader = _Reader(unit, options.specialize)
        self._may_expand = options.optimize and options.defines is not None
        """Whether to write a macro's use out, to spare its other uses an exchange."""
        self._buffers = Buffers(self._reader.body_of)
        for routine in unit.kernels:
            is_user = routine.uses_sub_groups or routine.uses_work_group
            if unit.is_padded or is_user or any(each.size for each in attributes(unit, routine)):
                self._add_kernel(routine, options)
        self._analyse()
        # A barrier that one kernel needs in a helper is an exchange for the helper's other callers too.
        while joining := [each for each in unit.kernels if each in self.meeting and each not in self.kernels]:
            for routine in joining:
                self._add_kernel(routine, options)
            self._analyse()

    def _add_kernel(self, routine: Routine, options: Options) -> None:
        stated = attributes(self.unit, routine)
        size = options.size_for(routine.name) or _assumed_size(stated, options)
        shape = options.local_size or UNKNOWN_SHAPE
        if self.unit.is_padded:  # a short work-group has another shape
            stated, shape = [replace(each, shape=[]) for each in stated], UNKNOWN_SHAPE
        self.kernels[routine] = Kernel(routine, stated, geometry(stated, size, shape), size)

    def _analyse(self) -> None:
        unit = self.unit
        self.unparsed: dict[Routine, ParseError] = {}
        self.bodies = self._read_bodies()
        """Callers come before their callees."""
        self.uniformity = Uniformity(self.bodies)
        for routine in self.unparsed:
            self.uniformity.forget_arguments(routine.callees)
        self.lane_pointers = lane_dependent_blocks(self.bodies.values(), self.uniformity, self._may_expand)
        in_lockstep = self._in_lockstep()
        self.hazards: dict[Routine, Hazards] = find_hazards(in_lockstep, self.uniformity)
        """Those in local memory."""
        self.global_hazards = find_global_hazards(self._entries(in_lockstep), self._buffers, self.uniformity)
        direct = {body.routine for body, _ in self.lane_pointers}
        for hazards in (self.hazards, self.global_hazards):
            direct |= {routine for routine, found in hazards.items() if found.adds_barriers}
        direct |= {routine for routine in unit.routines if routine.exchanges or self._awaits_padding(routine)}
        self.meeting = {routine for routine in unit.routines if not direct.isdisjoint(routine.reach)}

    def _read_bodies(self) -> dict[Routine, Body]:
        roots = [
            routine
            for routine in self.kernels
            if routine in self.meeting
            or routine.uses_work_group
            or any(map(self._awaits_padding, routine.reach))
            or (
                self._has_lanes(routine)
                and (any(map(_needs_analysis, routine.reach)) or self.may_pass_data(routine))
            )
        ]
        # In a library, any function may be called by all work-items.
        if not self.unit.kernels and any(routine.builtins for routine in self.unit.routines):
            roots = [routine for routine in self.unit.routines if any(map(_needs_analysis, routine.reach))]
        shared: dict[Routine, Geometry] = {}
        for root in roots:
            own = self.kernels[root].geometry if root in self.kernels else Geometry()
            for routine in root.reach:
                shared[routine] = shared.get(routine, own).common(own)
        bodies = {}
        for routine in reachable(roots):
            if body := self._reader.body_of(routine):
                body.geometry = shared[routine]
                bodies[routine] = body
            elif isinstance(error := self.unit.tree_of(routine), ParseError):
                self.unparsed[routine] = error
        return bodies

    @property
    def needs_all_statements(self) -> bool:
        """Whether its findings hold only once it is repeated on the unabridged unit."""
        return any(body.needs_all_statements for body in self._reader.bodies.values())

    def may_pass_data(self, kernel: Routine) -> bool:
        """Whether it may read a buffer that it writes."""
        body = self._reader.body_of(kernel)
        return body is None or bool(self._buffers.read_and_written(body))

    def _awaits_padding(self, routine: Routine) -> bool:
        return self.unit.is_padded and not routine.words.isdisjoint(BARRIERS)

    def _has_lanes(self, kernel: Routine) -> bool:
        """Whether it may rely on lockstep. Padding and work-group collectives are no reason to think so."""
        is_stated = any(each.size for each in self.kernels[kernel].stated)
        return is_stated or kernel.uses_sub_groups or not (self.unit.is_padded or kernel.uses_work_group)

    def _in_lockstep(self) -> list[Body]:
        reached = set(reachable(filter(self._has_lanes, self.kernels))) if self.kernels else self.bodies
        return [body for routine, body in self.bodies.items() if routine in reached]

    def _entries(self, bodies: list[Body]) -> list[Body]:
        """The functions whose pointer parameters are taken to be distinct buffers."""
        called = {callee for routine in self.bodies for callee in routine.callees}
        return [body for body in bodies if body.routine in self.kernels or body.routine not in called]


class _Reader:
    def __init__(self, unit: Unit, values: Mapping[str, str]) -> None:
        self._unit = unit
        self._values = values
        self.bodies: dict[Routine, Body] = {}

    @cached_property
    def _types(self) -> Types:
        return Types(self._unit)

    def body_of(self, routine: Routine) -> Body | None:
        if routine not in self.bodies and isinstance(function := self._unit.tree_of(routine), tree.Function):
            self.bodies[routine] = read_body(self._unit, self._types, routine, function, Geometry())
            give_values(self.bodies[routine], self._values)
        return self.bodies.get(routine)


def _assumed_size(stated: list[Attributes], options: Options) -> int:
    """Kernels with rows of 8, such as OpenCV's matrix products, take each row for a sub-group."""
    may_follow_rows = options.sizes_follow_rows and options.vendor == "intel"
    has_short_rows = may_follow_rows and geometry(stated, _SHORT_ROW, UNKNOWN_SHAPE).shape[0] == _SHORT_ROW
    return _SHORT_ROW if has_short_rows else options.assumed_size


def _needs_analysis(routine: Routine) -> bool:
    """Queries alone are the same wherever they stand."""
    has_local = "local" in routine.words or "__local" in routine.words
    return has_local or any(builtin.kind.is_exchange or builtin.kind.is_block for builtin in routine.builtins)
