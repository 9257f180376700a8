"""What planning and every lowering are given: one version of a source, its analyses and the target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.base.diagnostics import Report
from clport.catalog.builtins import Builtin
from clport.compiler.analysis.idle.idle_reads import IdleReads, entries_of, find_idle_reads
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.analysis.uniformity import Level
from clport.compiler.sema.expressions import Types
from clport.compiler.sema.self_references import self_references
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.expansions import Expansions
from clport.options import Options
from clport.syntax import tree
from clport.syntax.branches import Branches
from clport.syntax.lines import Line
from clport.syntax.tokens import Token
from clport.targets import TARGETS, WARP, Target
from clport.targets.features import ADRENO, NO_SHUFFLE


class TypedCall(NamedTuple):
    types: Types
    call: tree.Call


@dataclass(frozen=True)
class PassContext:
    unit: Unit
    analysis: AnalysisResults
    options: Options
    report: Report
    covered: frozenset[Line] = frozenset()
    """The branches that were read before the template was divided, and so belong to some version."""

    @property
    def target(self) -> Target:
        return TARGETS[self.options.target]

    @property
    def is_for_adreno(self) -> bool:
        return self.options.features is not None and ADRENO in self.options.features.switches

    @cached_property
    def runs_on_hardware_sub_groups(self) -> bool:
        """Whether the target is sure to run the kernels on hardware sub-groups of their own size."""
        if self.options.non_uniform:
            return False  # a short work-group is not laid out as the hardware's sub-groups are
        if self.target.name == "nvidia":
            return self.tolerated is Level.SUB_GROUP
        features = self.options.features
        if not features or not self.target.has_sub_groups:
            return self.target.has_sub_groups
        kernels = [kernel.geometry for kernel in self.analysis.kernels.values()]
        sizes = {size for each in kernels for size in (each.narrowest, each.widest)}
        has_that_width = features.widest is None or sizes <= {None, features.widest}
        return has_that_width and NO_SHUFFLE not in features.switches

    @cached_property
    def tolerated(self) -> Level:
        """The most that control flow may diverge around an exchange. Only warps let sub-groups diverge."""
        sizes = (kernel.geometry.widest or WARP for kernel in self.analysis.kernels.values())
        is_in_warps = self.target.name == "nvidia" and max(sizes, default=0) <= WARP
        return Level.SUB_GROUP if is_in_warps and not self.options.non_uniform else Level.GROUP

    def calls_of(self, is_wanted: Callable[[Builtin], bool]) -> Iterator[tuple[Builtin, TypedCall | None]]:
        """Yields each call of some built-ins. It comes as None if sema has not typed it, as in `sizeof`."""
        calls = self.unit.builtin_calls
        untyped = {(item.tokens[at].place, row) for rows, item, at in calls for row in rows if is_wanted(row)}
        for body in self.analysis.bodies.values():
            for call, callee in body.calls.items():
                for row in filter(is_wanted, callee.builtins):
                    untyped.discard((call.first.place, row))
                    yield row, TypedCall(body.types, call) if isinstance(call, tree.Call) else None
        yield from ((row, None) for _, row in untyped)

    @cached_property
    def idle_reads(self) -> IdleReads:
        return find_idle_reads(self.analysis, entries_of(self.analysis))

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.unit.program, self.unit.configurations)

    @cached_property
    def self_references(self) -> list[Token]:
        return self_references(self.unit)

    @cached_property
    def expansions(self) -> Expansions:
        calls = (item.tokens[index] for _, item, index in self.unit.builtin_calls)
        marked = {each for each in calls if each.inert}.union(self.self_references)
        return Expansions(self.unit.configurations, self.unit.program, marked)
