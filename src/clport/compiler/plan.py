"""The plan: every decision about a port, made before the first edit and never changed.

`planning/` makes it. The lowerings, `scan` and the layer only read it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from clport.catalog.marks import FIRST_LIVE_LANE, PortMark
from clport.compiler.analysis.fragments import Region
from clport.compiler.analysis.launch_conditions import LaunchCondition
from clport.compiler.analysis.parts import Part
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.staging import StagedValue
from clport.compiler.analysis.tracing import Link, Trace
from clport.compiler.edits import Edit, Mark
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.tree import Node, walk
from clport.targets.quirks import Quirk


class Mode(Enum):
    """How a kernel's work-items come to its convergent operations."""

    INDEPENDENT = auto()
    """It has none."""
    CONVERGENT = auto()
    """All work-items come to each one, by predication where they would diverge."""
    UNPREDICATED = auto()
    """Its control flow is not known, so it must run on the hardware's own sub-groups."""
    WITHHELD = auto()
    """It cannot be ported, and the builds that have it stop with `#error`."""


class Optimization(Enum):
    STAGING = "staging"
    DOUBLE_BUFFERING = "double buffering"
    WHOLE_WARP_MASKS = "whole-warp masks"
    PACKING = "packing"
    FRAGMENTS = "fragments"


class Slot(NamedTuple):
    """A staged variable's bytes in the staging buffer, for each work-item."""

    start: int
    """Counted back from the scratch."""
    size: int


@dataclass(frozen=True)
class StagingBuffer:
    """The variables that one function stages. The buffer ends where the scratch begins."""

    end: int
    """The bytes for each work-item, with those of other functions' buffers that may be in use."""
    is_tentative: bool
    """Whether only the device's compiler can tell that there is room, so that the shuffles stay exchanges."""
    values: tuple[StagedValue, ...] = ()
    slots: Mapping[str, Slot] = field(default_factory=dict)
    """By the variable's name."""
    alignment: int = 16
    traces: tuple[Trace, ...] = ()
    """Those that start in this function, or pass through it, and that some function's buffer serves."""
    links: tuple[Link, ...] = ()
    """The declarations and calls in it that hand on where a staged value lies."""
    received: tuple[Part, ...] = ()
    """The handles among its parameters, for which each call does that."""
    reads: frozenset[Node] = frozenset()
    """Its own shuffles that read a staged value."""

    @property
    def served(self) -> set[Node]:
        """The shuffles that read its values, here and in helpers."""
        return {read.call for each in self.values for read in each.reads}


@dataclass(frozen=True)
class Predication:
    """How one function brings all work-items to its convergent operations.

    Whether a region can be predicated depends on where `#if` and macros let its edits go, so the plan
    keeps the edits that showed it.
    """

    edits: tuple[Edit, ...] = ()
    guards: tuple[tuple[Mark, ...], ...] = ()
    """The guards in the arguments of macros that stay unexpanded."""
    uses_active_flag: bool = False
    votes: int = 0
    """How many work-group votes keep its loops turning."""
    barriers: tuple[PortMark, ...] = ()
    """One for each statement that `edits` puts a sub-group barrier before."""
    exchanged: Mapping[Node, PortMark] = field(default_factory=dict)
    """The values that pass through an exchange or a barrier which the source leaves implicit."""
    rewritten: frozenset[Node] = frozenset()
    """The values among them whose mark is part of `edits`."""
    voted: frozenset[Node] = frozenset()
    """The values for which `edits` looks for the first active lane."""
    speculated: frozenset[str] = frozenset()
    """The host's macros that inactive work-items evaluate too."""
    vote_sites: tuple[int, ...] = ()
    """The offsets of the statements that have the votes."""
    guarded_reads: frozenset[Node] = frozenset()
    """The shuffles of tentatively staged values that inactive work-items come to."""

    @property
    def implied(self) -> list[tuple[Node, PortMark]]:
        """Each value that gets an exchange or a barrier, with its mark. A value may have two."""
        return [*self.exchanged.items(), *((each, FIRST_LIVE_LANE) for each in self.voted)]

    @property
    def is_restructured(self) -> bool:
        return any(edit.changes_tokens for edit in self.edits)


class FunctionPlan(NamedTuple):
    """The plan for a function that reaches a convergent operation."""

    predication: Predication
    staging: StagingBuffer | None
    quirks: frozenset[Quirk]
    """The target's quirks that can affect it."""
    exchanges: tuple[Node, ...]
    """Its calls of the built-ins that exchange."""


class Versions(NamedTuple):
    """How a kernel that states no work-group chooses, as it starts, between staging and not."""

    items: int
    """The largest work-group that stages."""
    needs_whole_rows: bool
    """Whether it must be a multiple of the sub-group wide, which gives each block one address."""


class StagingRoom(NamedTuple):
    """How a kernel's staging buffers share local memory with its scratch, in bytes."""

    each: int
    """For each work-item."""
    most: int
    """The largest buffer that there is room for."""
    scratch: int
    """What is left beside it for other exchanges."""
    is_overlaid: bool = False
    """Whether those use the buffers' own memory instead, while nothing is staged there."""


class Scratch(NamedTuple):
    """The local memory that a kernel's exchanges get."""

    size: int = 0
    """In bytes."""
    slots: int | None = None
    """The launched work-items, rounded up to whole sub-groups, if that is known."""
    staging: StagingRoom | None = None
    versions: Versions | None = None


class Cliff(NamedTuple):
    """A place where the port is far slower on its target than the source suggests."""

    offset: int
    message: str
    advice: str


@dataclass(frozen=True)
class KernelPlan:
    kernel: Kernel
    """Its function, sub-group size and work-group."""
    mode: Mode
    lowerings: tuple[str, ...]
    """Those of the target's that it may run with."""
    functions: Mapping[Function, FunctionPlan]
    """The plans of the functions that it reaches, itself included."""
    items: int | None
    """The most work-items in a work-group as it is launched, if that is known."""
    scratch: Scratch
    pack_axes: frozenset[int]
    """The axes along which the host may pack its work-groups."""
    obstacles: Mapping[Optimization, str]
    """For each optimisation that was not applied, why not."""
    awaits_shape: frozenset[Optimization]
    """The optimisations that a port for a known work-group could apply. Planned only for the layer."""
    launch: LaunchCondition | None
    """What it checks as it starts, since only that keeps its shuffles from reading inactive lanes."""
    cliff: Cliff | None = None
    reserves_registers: bool = False
    """Whether it asks NVIDIA's compiler for the registers to load ahead of its staged reads."""

    def applies(self, optimization: Optimization) -> bool:
        return optimization not in self.obstacles


@dataclass(frozen=True)
class Fragments:
    """Where the sums of matrix products stay in the tensor cores' layout."""

    regions: tuple[Region, ...] = ()
    obstacles: Mapping[Node, str] = field(default_factory=dict)
    """For a product, why the innermost loop around it that is no region is none."""


@dataclass(frozen=True)
class Plan:
    """The plan for one version of a source."""

    unit: Unit
    kernels: Mapping[Function, KernelPlan]
    functions: Mapping[Function, FunctionPlan]
    barred: frozenset[str]
    """The built-ins that a pasted name could be, and that would be wrong in an unpredicated kernel."""
    assumed_constants: frozenset[str]
    """The host's macros that must be constants for the plan to hold."""
    unstaged: Mapping[Node, str]
    """For each exchange that reads no staged value, why not."""
    fragments: Fragments = field(default_factory=Fragments)

    def keeps_whole(self, function: Function, expression: Node) -> bool:
        """Whether predication neither cuts an expression nor puts a barrier or an exchange into it."""
        if not (planned := self.functions.get(function)):
            return True
        first, last, parts = expression.first, expression.last, set(walk(expression))
        cuts = (cut for edit in planned.predication.edits for cut in edit.cuts)
        inner = (each for each in cuts if each.after or each.token is not first)
        is_cut = any(first.site <= each.token.site <= last.site for each in inner)
        return not is_cut and parts.isdisjoint(value for value, _ in planned.predication.implied)
