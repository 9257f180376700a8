"""Runs the analyses in order, over the functions that they concern and no others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from clport.catalog.size_rule import SizeRule
from clport.compiler.analysis.block_pointers import lane_dependent_operands
from clport.compiler.analysis.lockstep.evidence import ORDERS, divergent_barrier, evidence_in
from clport.compiler.analysis.lockstep.fences import missing_fences
from clport.compiler.analysis.memory.barriers import Hazards, find_hazards
from clport.compiler.analysis.memory.exemptions import Exemptions
from clport.compiler.analysis.memory.footprints import Footprints
from clport.compiler.analysis.memory.origins import lies_in
from clport.compiler.analysis.shared_barriers import share_barriers
from clport.compiler.analysis.shared_pixels import narrow_writes
from clport.compiler.analysis.sizes import Assumption, assume
from clport.compiler.analysis.uniformity import Uniformity
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.geometry import UNKNOWN_SHAPE, Attributes, Geometry, attributes, geometry
from clport.compiler.sema.parameters import give_values
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function, Unit, reachable
from clport.options import SUB_GROUP_SIZES, Options
from clport.syntax.language import BARRIERS
from clport.syntax.parser import ParseError


@dataclass
class Kernel:
    function: Function
    stated: list[Attributes]
    geometry: Geometry
    assumed: Assumption
    """Its sub-group size in builds that state none."""
    is_lockstep: bool = False
    """Whether it names no sub-group, and is ported for the widest lockstep that any device has."""


class AnalysisResults:
    def __init__(self, unit: Unit, options: Options) -> None:
        self.unit = unit
        self.kernels: dict[Function, Kernel] = {}
        """Those that use sub-groups, lockstep or a work-group collective, or all if launches are padded."""
        self.evidence = evidence_in(unit)
        """The kernels that rely on lockstep without naming a sub-group, or that have a divergent barrier."""
        self.convergent: set[Function] = set()
        """The functions that reach an exchange, written or implied."""
        self._reader = _Reader(unit, options.specialize)
        self._may_expand = options.optimize and options.defines is not None
        """Whether to write a macro's use out, to spare its other uses an exchange."""
        self._footprints = Footprints(self._reader.body_of)
        self._exemptions = Exemptions(unit)
        for function in unit.kernels:
            is_user = function.uses_sub_groups or function.uses_work_group
            if function in self.evidence:
                self._add_lockstep_kernel(function)
            elif unit.is_padded or is_user or any(each.size for each in attributes(unit, function)):
                self._add_kernel(function, options)
        self._analyse()
        if not self.convergent.isdisjoint(self.kernels.keys() - self.bodies.keys() - self.unparsed.keys()):
            self._analyse()  # with the kernels that only their barriers make convergent
        # A barrier that one kernel needs in a helper is an exchange for the helper's other callers too.
        while joining := [
            each for each in unit.kernels if each in self.convergent and each not in self.kernels
        ]:
            with_lanes = set(reachable(each for each, k in self.kernels.items() if not k.is_lockstep))
            for function in joining:
                if self.convergent.isdisjoint(with_lanes.intersection(function.reach)):
                    self._add_lockstep_kernel(function)
                else:
                    self._add_kernel(function, options)
            self._analyse()

    def _add_kernel(self, function: Function, options: Options) -> None:
        stated = attributes(self.unit, function)
        assumed = assume(self.unit, function, options, self._reader.body_of)
        shape = options.local_size or UNKNOWN_SHAPE
        if self.unit.is_padded:  # a short work-group has another shape
            stated, shape = [replace(each, shape=[]) for each in stated], UNKNOWN_SHAPE
        rule = None if assumed.macro else assumed.rule
        self.kernels[function] = Kernel(function, stated, geometry(stated, rule, shape), assumed)

    def _add_lockstep_kernel(self, function: Function) -> None:
        """The user's sizes are meant for the kernels that name sub-groups, and this port holds for any."""
        stated, size = attributes(self.unit, function), SizeRule.of(max(SUB_GROUP_SIZES))
        if self.unit.is_padded:
            stated = [replace(each, shape=[]) for each in stated]
        self.kernels[function] = Kernel(
            function, stated, geometry(stated, size, UNKNOWN_SHAPE), Assumption(size), True
        )

    def _analyse(self) -> None:
        unit = self.unit
        self.unparsed: dict[Function, ParseError] = {}
        self.bodies = self._read_bodies()
        """Callers come before their callees."""
        self.uniformity = Uniformity(self.bodies)
        for function in self.unparsed:
            self.uniformity.forget_arguments(function.callees)
        self.lane_pointers = lane_dependent_operands(self.bodies.values(), self.uniformity, self._may_expand)
        self.narrow_writes = narrow_writes(self.bodies.values())
        self.exchanging_blocks = [(body, call) for body, call, _ in self.lane_pointers] + self.narrow_writes
        """The block reads and writes for which the port adds an exchange."""
        self.hazards = self._find_hazards(Space.LOCAL)
        """Those in local memory."""
        self.global_hazards = self._find_hazards(Space.GLOBAL)
        direct = {body.function for body, _ in self.exchanging_blocks}
        for hazards in (self.hazards, self.global_hazards):
            direct |= {function for function, found in hazards.items() if found.adds_barriers}
        direct |= {
            function for function in unit.functions if function.exchanges or self._awaits_padding(function)
        }
        direct |= self._with_divergent_barriers(direct)
        self.convergent = {function for function in unit.functions if not direct.isdisjoint(function.reach)}

    def _with_divergent_barriers(self, direct: set[Function]) -> set[Function]:
        """Returns the functions that are convergent because not all work-items may reach their barriers."""
        found: set[Function] = set()
        for kernel in self.kernels:
            holders = [each for each in kernel.reach if not each.words.isdisjoint(BARRIERS)]
            is_left_out = any(direct.isdisjoint(each.reach) for each in holders)
            if (
                is_left_out
                and kernel not in self.evidence
                and (barrier := divergent_barrier(self.unit, kernel))
            ):
                self.evidence[kernel] = barrier
            if kernel in self.evidence and self.evidence[kernel].is_barrier:
                found.update(holders)
        return found

    def _read_bodies(self) -> dict[Function, Body]:
        roots = [
            function
            for function in self.kernels
            if function in self.convergent
            or function in self.evidence
            or function.uses_work_group
            or any(map(self._awaits_padding, function.reach))
            or (
                self._has_lanes(function)
                and (any(map(_needs_analysis, function.reach)) or self._may_conflict(function))
            )
        ]
        # In a library, any function may be called by all work-items.
        if not self.unit.kernels and any(function.builtins for function in self.unit.functions):
            roots = [
                function for function in self.unit.functions if any(map(_needs_analysis, function.reach))
            ]
        shared: dict[Function, Geometry] = {}
        for root in roots:
            own = self.kernels[root].geometry if root in self.kernels else Geometry()
            for function in root.reach:
                shared[function] = shared.get(function, own).common(own)
        bodies = {}
        for function in reachable(roots):
            if body := self._reader.body_of(function):
                body.geometry = shared[function]
                bodies[function] = body
            elif isinstance(error := self.unit.tree_of(function), ParseError):
                self.unparsed[function] = error
        return bodies

    def may_pass_data(self, kernel: Function) -> bool:
        """Whether it may read a buffer that it writes."""
        body = self._reader.body_of(kernel)
        usages = self._footprints.of(body).items() if body else ()
        return not body or any(
            each.is_read and each.stores and lies_in(at, Space.GLOBAL) for at, each in usages
        )

    def body_of(self, function: Function) -> Body | None:
        """Returns any function's body, whether or not it is among `bodies`. None if it cannot be parsed."""
        return self._reader.body_of(function)

    def _may_conflict(self, kernel: Function) -> bool:
        body = self._reader.body_of(kernel)
        return not body or any(self._footprints.contended(body, each) for each in (Space.LOCAL, Space.GLOBAL))

    def _find_hazards(self, space: Space) -> dict[Function, Hazards]:
        """A barrier with the wrong flags may stand between work-items that no sub-group holds together."""
        found = find_hazards(self._entries(), space, self._footprints, self.uniformity, self._exemptions)
        kernels = (each for each, evidence in self.evidence.items() if evidence.reliance is ORDERS[space])
        for body in filter(None, map(self.bodies.get, reachable(kernels))):
            for statement, barrier in missing_fences(body, space):
                found.setdefault(body.function, Hazards()).before.setdefault(statement, barrier)
        for function in found.keys() & self.bodies.keys():
            share_barriers(self.bodies[function], found[function])
        return found

    def _awaits_padding(self, function: Function) -> bool:
        return self.unit.is_padded and not function.words.isdisjoint(BARRIERS)

    def _has_lanes(self, kernel: Function) -> bool:
        """Whether it may rely on lockstep. Padding and work-group collectives are no reason to think so."""
        is_stated = any(each.size for each in self.kernels[kernel].stated)
        is_stated |= self.kernels[kernel].is_lockstep
        return is_stated or kernel.uses_sub_groups or not (self.unit.is_padded or kernel.uses_work_group)

    def _entries(self) -> list[Body]:
        """Returns the kernels that may rely on lockstep, and their helpers whose callers cannot be read."""
        reached = set(reachable(filter(self._has_lanes, self.kernels))) if self.kernels else self.bodies
        called = {callee for function in self.bodies for callee in function.callees}
        bodies = (body for function, body in self.bodies.items() if function in reached)
        return [body for body in bodies if body.function in self.kernels or body.function not in called]


class _Reader:
    def __init__(self, unit: Unit, values: Mapping[str, str]) -> None:
        self._sema = Bodies(unit)
        self._values = values
        self.bodies: dict[Function, Body] = {}

    def body_of(self, function: Function) -> Body | None:
        if function not in self.bodies and (body := self._sema.of(function)):
            self.bodies[function] = body
            give_values(body, self._values)
        return self.bodies.get(function)


def _needs_analysis(function: Function) -> bool:
    """Queries alone are the same wherever they stand."""
    has_local = "local" in function.words or "__local" in function.words
    return has_local or any(
        builtin.kind.is_exchange or builtin.kind.is_transfer for builtin in function.builtins
    )
