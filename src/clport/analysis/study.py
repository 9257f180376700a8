"""Runs the analyses in order, over the functions that they concern and no others."""

from __future__ import annotations

from dataclasses import dataclass

from clport.analysis.geometry import UNKNOWN_SHAPE, Attributes, Geometry, attributes, geometry
from clport.analysis.lockstep import Hazards, find_hazards
from clport.analysis.model import Body, read_body
from clport.analysis.pointers import lane_dependent_blocks
from clport.analysis.symbols import Types
from clport.analysis.uniformity import Uniformity
from clport.analysis.unit import Routine, Unit, reachable
from clport.options import ASSUMED_SIZE, Options
from clport.syntax import tree
from clport.syntax.parser import ParseError


@dataclass
class Kernel:
    routine: Routine
    stated: list[Attributes]
    geometry: Geometry


class Study:
    def __init__(self, unit: Unit, options: Options) -> None:
        self.unit = unit
        self.kernels: dict[Routine, Kernel] = {}
        """Those that depend on their sub-groups."""
        for routine in unit.kernels:
            stated = attributes(unit, routine)
            if any(each.size for each in stated) or any(each.builtins for each in routine.reach):
                size = options.size_for(routine.name) or ASSUMED_SIZE
                shape = options.local_size or UNKNOWN_SHAPE
                self.kernels[routine] = Kernel(routine, stated, geometry(stated, size, shape))
        self.unparsed: dict[Routine, ParseError] = {}
        self.bodies = self._read_bodies()
        """Callers come before their callees."""
        self.uniformity = Uniformity(self.bodies)
        for routine in self.unparsed:
            self.uniformity.forget_arguments(routine.callees)
        self.lane_pointers = lane_dependent_blocks(self.bodies.values(), self.uniformity)
        self.hazards: dict[Routine, Hazards] = find_hazards(list(self.bodies.values()), self.uniformity)
        direct = {body.routine for body, _ in self.lane_pointers}
        direct |= {routine for routine, found in self.hazards.items() if found.adds_barriers}
        direct |= {routine for routine in unit.routines if routine.exchanges}
        self.meeting = {routine for routine in unit.routines if not direct.isdisjoint(routine.reach)}
        """The functions that reach an exchange, written or implied."""

    def _read_bodies(self) -> dict[Routine, Body]:
        roots = [routine for routine in self.kernels if any(map(_needs_analysis, routine.reach))]
        if not self.unit.kernels:  # a library: any function may be called by all work-items
            roots = [routine for routine in self.unit.routines if any(map(_needs_analysis, routine.reach))]
        shared: dict[Routine, Geometry] = {}
        for root in roots:
            own = self.kernels[root].geometry if root in self.kernels else Geometry()
            for routine in root.reach:
                shared[routine] = shared.get(routine, own).common(own)
        types = Types(self.unit) if roots else None
        bodies = {}
        for routine in reachable(roots):
            function = self.unit.tree_of(routine)
            if isinstance(function, tree.Function) and types:
                bodies[routine] = read_body(self.unit, types, routine, function, shared[routine])
            elif isinstance(function, ParseError):
                self.unparsed[routine] = function
        return bodies


def _needs_analysis(routine: Routine) -> bool:
    """Queries alone are the same wherever they stand."""
    has_local = "local" in routine.words or "__local" in routine.words
    return has_local or any(builtin.kind.is_exchange or builtin.kind.is_block for builtin in routine.builtins)
