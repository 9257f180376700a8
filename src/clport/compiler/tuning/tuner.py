"""Proposes the rewritings of a kernel that are likely to suit a launch on a device with warps."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.catalog.operations import Effect
from clport.compiler.sema.geometry import Geometry
from clport.compiler.sema.types import Space, pointer_spaces
from clport.compiler.tuning import banks, traffic
from clport.compiler.tuning.arguments import Argument, known_values
from clport.compiler.tuning.excerpt import Excerpt
from clport.compiler.tuning.grid import Digit, Grid, Three
from clport.compiler.tuning.printing import parameter_copies, printed
from clport.compiler.tuning.traffic import Fetch
from clport.compiler.tuning.unrolling import unrolled
from clport.compiler.tuning.variance import Variance
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.targets import WARP

_POLLING = Effect.ATOMIC | Effect.VOLATILE | Effect.FENCE
_COMMUNICATING = _POLLING | Effect.EXTERNAL | Effect.BARRIER | Effect.UNKNOWN
_OF_GROUP = re.compile(r"\w*(sub_group|work_group)\w*|get_(\w*local\w+|group_id|num_groups)")
"""The words that tie a kernel to the shape of its work-group."""
_LONGEST = 1 << 15
"""The most work-groups along a later axis. NVIDIA allows twice that."""
_PRIME = 1_000_003
"""No constant of a kernel is a multiple of it."""
_MOST_COPIES = 4
_MOST_HELD = 100
"""The registers that merged work-groups may take for their own variables."""
_LEAST_WARPS = 12
"""For each compute unit. With fewer, loads are not hidden, and merging loses more than it saves."""
_LEAST_PACKS = 4
"""For each compute unit."""
_LEAST_PADDED = 32
"""The fewest work-groups along an axis that is rounded up to whole packs."""
_ROOMY = 256, 256, 64
"""The extents of a work-group that leaves a GPU no waiting for the next one to start."""


class Launch(NamedTuple):
    """What is known of the launches that a kernel is tuned for. They have no offset."""

    groups: Three
    local: Three
    arguments: Mapping[int, Argument]
    units: int
    """The device's compute units."""


class Tuner:
    def __init__(self, excerpt: Excerpt, launch: Launch, pack: int = 1, *, may_pad: bool = False) -> None:
        """`pack` is the most work-groups that may be launched as one. With `may_pad`, some may be idle."""
        self._excerpt, self._launch, self._pack, self._may_pad = excerpt, launch, pack, may_pad
        x, y, z = launch.local
        for body in excerpt.bodies.values():
            body.geometry = Geometry(shape=(x, y, z))
        self._values = known_values(excerpt.kernel, launch.arguments)
        self._fetches = traffic.fetches(excerpt)
        digits = [digit for axis in range(3) for digit in self._digits(Digit(axis, 1, launch.groups[axis]))]
        self._shared = {each: self._shared_by(self._variance(each, 2)) for each in digits}
        self.grid = Grid(launch.groups, launch.local, self._arranged(digits))
        """The one in which each work-group does its own work only."""

    def source(self, grid: Grid, *, avoids_conflicts: bool = False) -> str:
        """With `avoids_conflicts`, the local arrays of `paddings` get their gaps."""
        kernel, edits = self._excerpt.kernel, dict[Token, str]()
        variance = self._variance(grid.merged, grid.copies) if grid.merged else None
        paddings = self.paddings if avoids_conflicts else []
        for body in self._excerpt.bodies.values():
            edits |= unrolled(body, {subscript for each in paddings for subscript in each.subscripts})
        for padding in paddings:
            edits |= padding.edits(kernel) | banks.bounded_ids(kernel, grid.local)
        padded = [(axis, count) for axis, count in enumerate(grid.counts) if self._is_padded(count)]
        lines = [f"if (get_group_id({axis}) >= {count}) return;" for axis, count in padded]
        for known in self._values:
            edits |= known.edits
            lines.append(known.declaration)
        lines += parameter_copies(kernel, grid, variance) if variance else ()
        edits[kernel.definition.body.first] = "\n".join(["{", *lines, ""])
        return banks.MOVED * bool(paddings) + printed(self._excerpt, grid, variance, edits)

    @cached_property
    def paddings(self) -> list[banks.Padding]:
        """A kernel with sub-groups has none, since its port needs to see which lanes meet in an array.

        Nor has one with a local argument, which may need all the room that is left.
        """
        kernel = self._excerpt.kernel
        is_shared = any(Space.LOCAL in pointer_spaces(each.type) for each in kernel.symbols.parameters)
        is_fixed = kernel.function.uses_sub_groups or is_shared
        return [] if is_fixed else banks.paddings(kernel, self._launch.local)

    def rewritings(self) -> Iterator[tuple[Grid, str]]:
        """Yields the likeliest first. A kernel with no loop has none, since it does too little to gain."""
        if all(each.runs_once for body in self._excerpt.bodies.values() for each in body.nodes_of(tree.Loop)):
            return
        if merged := self.coarsened():
            yield merged, self.source(merged)
        if self.paddings:
            yield self.grid, self.source(self.grid, avoids_conflicts=True)
        yield self.grid, self.source(self.grid)

    def regrouped(self, most_items: int) -> Three | None:
        """Returns a larger work-group, if the kernel cannot tell which it has."""
        words = (word for each in self._excerpt.bodies for word in each.words)
        if any(map(_OF_GROUP.fullmatch, words)) or not self._is_independent:
            return None
        local, groups = list(self._launch.local), list(self._launch.groups)
        for axis, extent in enumerate(_ROOMY):
            room = min(min(most_items, _ROOMY[0]) // prod(local), extent // local[axis])
            room = min(room, prod(groups) // (_LEAST_PACKS * self._launch.units))
            factor = max((each for each in range(1, room + 1) if groups[axis] % each == 0), default=1)
            local[axis], groups[axis] = local[axis] * factor, groups[axis] // factor
        return tuple(local) if tuple(local) != self._launch.local else None

    def mergers(self) -> Iterator[tuple[Grid, Variance]]:
        """Yields each grid that would be right, in which a work-group does the work of several."""
        for digit in self._shared if self._is_independent else ():
            for copies in range(2, _MOST_COPIES + 1):
                if digit.radix % copies == 0 and (variance := self._variance(digit, copies)).can_merge:
                    yield replace(self.grid, merged=digit, copies=copies), variance

    def coarsened(self) -> Grid | None:
        """Returns the merger that saves most shuffles and loads, among those that leave the device busy."""
        total, best, least = sum(each.words for each in self._fetches), None, 0.75
        for grid, variance in self.mergers():
            shared = sum(each.words for each in self._shared_by(variance))
            left = 1 - shared / total * (1 - 1 / grid.copies) if shared else 1
            fits = grid.copies * traffic.held_words(variance) <= _MOST_HELD
            if left < least and fits and self.warps(grid) >= _LEAST_WARPS * self._launch.units:
                best, least = grid, left
        return best

    def warps(self, grid: Grid) -> float:
        """Returns how many a grid makes, if it is packed."""
        items = prod(grid.local) if self._pack > 1 else -(-prod(grid.local) // WARP) * WARP
        return prod(grid.counts) * items / WARP

    def pack(self, grid: Grid, axes: Collection[int]) -> Three:
        """Returns how many work-groups to launch as one along each axis, so that they load the same."""
        pack, total = [1, 1, 1], prod(grid.counts)
        for axis in sorted(axes, key=lambda each: (self._loaded_alike(grid, each), each), reverse=True):
            count = grid.counts[axis]
            while count % (2 * pack[axis]) == 0 or self._is_padded(count):
                if 2 * prod(pack) > min(self._pack, total // (_LEAST_PACKS * self._launch.units)):
                    break
                pack[axis] *= 2
        return tuple(pack)

    def _loaded_alike(self, grid: Grid, axis: int) -> float:
        """Returns the words that a work-group of the grid loads, and that the next along `axis` does too."""
        loads = (each for digit in grid.axes[axis][:1] for each in self._shared[digit] if each.is_load)
        once = self._shared[grid.merged] if grid.merged else frozenset()
        return sum(each.words * (1 if each in once else grid.copies) for each in loads)

    def _is_padded(self, count: int) -> bool:
        return self._may_pad and count % self._pack != 0 and count >= _LEAST_PADDED

    @property
    def _is_independent(self) -> bool:
        """Whether its work-groups have no memory of their own, and cannot tell in which order they run."""
        kernel, bodies = self._excerpt.kernel, self._excerpt.bodies.values()
        spaces = {
            space for each in kernel.symbols.declared for space in (each.space, *pointer_spaces(each.type))
        }
        has_label = any(not each.is_case for body in bodies for each in body.nodes_of(tree.Label))
        effects = kernel.effects.of(kernel.definition.body, constant_macros=True)
        return not (effects & _COMMUNICATING or has_label or spaces & {Space.LOCAL, Space.UNKNOWN})

    @cached_property
    def _may_wait(self) -> bool:
        """Whether it has a loop that could poll for another work-group's store."""
        for body in self._excerpt.bodies.values():
            loops: list[tree.Node] = [each for each in body.nodes_of(tree.Loop) if not each.runs_once]
            if any(not each.is_case for each in body.nodes_of(tree.Label)):
                loops = [body.definition.body]
            if any(body.effects.of(each, constant_macros=True) & _POLLING for each in loops):
                return True
        return False

    def _variance(self, digit: Digit, copies: int) -> Variance:
        return Variance(self._excerpt, self._launch.local, digit, copies)

    def _shared_by(self, variance: Variance) -> frozenset[Fetch]:
        return frozenset(each for each in self._fetches if not variance.differs(each.body, each.node))

    def _digits(self, whole: Digit) -> list[Digit]:
        """Splits a digit wherever the kernel does, by a quotient or a remainder.

        That may change the order of work-groups, which matters if one waits for an earlier one.
        """
        if whole.radix == 1:
            return []
        may_split = self._pack > 1 and not self._may_wait
        found = self._variance(whole, _PRIME).divisions if may_split else ()
        counts = (each.divisor // each.stride for each in found if each.divisor % each.stride == 0)
        inner = min(
            (each for each in counts if 1 < each < whole.radix and whole.radix % each == 0), default=0
        )
        if not inner:
            return [whole]
        outer = Digit(whole.source, whole.stride * inner, whole.radix // inner)
        return [whole._replace(radix=inner), *self._digits(outer)]

    def _arranged(self, digits: list[Digit]) -> tuple[tuple[Digit, ...], ...]:
        """Gives each spare axis some digits along which work-groups fetch the same, to be packed along."""
        axes = [[each for each in digits if each.source == axis] for axis in range(3)]
        for own in axes:
            while [] in axes and len({self._shared[each] for each in own}) > 1:
                moved = [each for each in own if self._shared[each] == self._shared[own[-1]]]
                if prod(each.radix for each in moved) > _LONGEST:
                    break
                axes[axes.index([])].extend(moved)
                own[:] = [each for each in own if each not in moved]
        return tuple(map(tuple, axes))
