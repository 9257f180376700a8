"""The sub-group size of a kernel that states none: what its code shows, and otherwise its rows."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from clport.catalog import amdgcn, tiles
from clport.catalog.builtins import Kind
from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.catalog.size_rule import WARPS, WAVEFRONT, SizeRule
from clport.compiler.analysis.sizes import (
    guards,
    host_sizes,
    last_lanes,
    layouts,
    named_lanes,
    products,
    splits,
    strides,
    widths,
)
from clport.compiler.analysis.sizes.clues import ANY_SIZE, Clue, exactly
from clport.compiler.analysis.sizes.reading import Reading
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.geometry import UNKNOWN_SHAPE, Attributes, Geometry, Shape, attributes, geometry
from clport.compiler.sema.unit import Function, Unit
from clport.options import Options
from clport.syntax.preprocessor import Program


class Assumption(NamedTuple):
    rule: SizeRule
    reason: Clue | None = None
    """The clue that leaves only one size."""
    conflict: tuple[Clue, ...] = ()
    """Clues that no size satisfies together."""
    doubt: Clue | None = None
    """A clue that would decide the size, if the host's macros were known."""

    @property
    def macro(self) -> str:
        """The host's macro that is the size, in place of the rule."""
        return self.reason.macro if self.reason else ""


def assumed_sizes(program: Program, options: Options) -> dict[str, SizeRule]:
    """Returns the rule for each kernel that uses sub-groups. Raises `SourceError`."""
    unit = Unit(program, DEVICE_DEFAULTS)
    return {each.name: assume(unit, each, options).rule for each in unit.kernels if each.uses_sub_groups}


def assume(
    unit: Unit, kernel: Function, options: Options, body_of: Callable[[Function], Body | None] | None = None
) -> Assumption:
    """Returns the size that a kernel gets in the builds that state none."""
    if kernel.uses_only_warps:
        return Assumption(WARPS)
    if given := options.size_for(kernel.name):
        return Assumption(SizeRule.of(given))
    stated, usual = attributes(unit, kernel), options.size_rule
    unsized = [each for each in stated if not each.size]
    if any(row.extension == amdgcn.COMPILER for each in kernel.reach for row in each.builtins):
        return Assumption(WAVEFRONT)
    # A source that only tests for AMD's extensions may as well be written for another size.
    if (usual.constant and options.vendor != "amd") or not unsized:
        return Assumption(usual)
    if not kernel.uses_sub_groups:
        return Assumption(SizeRule.of(usual.most))
    required = geometry(unsized, None, UNKNOWN_SHAPE)
    shape = required.shape if any(each.shape for each in stated) else options.local_size or UNKNOWN_SHAPE
    body = (body_of or Bodies(unit).of)(kernel)
    if not body:
        return Assumption(usual.within(shape))
    # Only the source's own shape is evidence, so that a port for one launch agrees with the port for all.
    with closing(Reading(body, required)) as reading:
        clues = _clues(reading, required)
        if not any(each.macro for each in clues):
            clues += host_sizes.clues(reading)
        usual = usual._replace(layout=layouts.layout_of(reading))
    found = _weighed([each for each in clues if not each.macro], usual, shape)
    by_macro = [each for each in clues if each.macro and not _follows_row(each, unsized, required)]
    if not by_macro or found.conflict or found.doubt or found.reason:
        return found
    doubts = (
        each for each in by_macro if each.macro != by_macro[0].macro or _is_redefined(unit, kernel, each)
    )
    reason = next((each for each in by_macro if not each.is_conditional), None)
    doubt = next(doubts, None if reason else by_macro[0])
    return found._replace(doubt=doubt) if doubt else found._replace(reason=reason)


def _clues(reading: Reading, required: Geometry) -> list[Clue]:
    found = guards.clues(reading)
    if found or not guards.adapts(reading):
        found += named_lanes.clues(reading, required.items)
    found += _tile_clues(reading)
    found += [*last_lanes.clues(reading), *products.clues(reading), *widths.clues(reading)]
    found += [*strides.clues(reading, required.items), *splits.clues(reading)]
    return [*found, *layouts.clues(reading, required.items)]


def _tile_clues(reading: Reading) -> list[Clue]:
    return [
        Clue(exactly(tiles.LANES), site.offset, f"calls `{builtin.name}`", reading.is_conditional(site))
        for site, builtin, _ in reading.calls()
        if builtin.kind is Kind.TILE
    ]


def _follows_row(clue: Clue, unsized: list[Attributes], required: Geometry) -> bool:
    """Whether a kernel's rows show its size, whatever the host's macro in a clue is."""
    rows = (token for each in unsized for extent in each.shape[:1] for token in extent)
    is_the_row = any(clue.macro in (token.text, token.alias) for token in rows)
    return is_the_row or required.items == required.shape[0] == 8


def _is_redefined(unit: Unit, kernel: Function, clue: Clue) -> bool:
    """Whether the macro in a clue may mean something else at the kernel's first line."""
    start, end = sorted((clue.offset, kernel.offset))
    if unit.sources.file_at(start) is not unit.sources.file_at(end):
        return True
    return bool(re.search(rf"#\s*(define|undef)\s+{clue.macro}\b", unit.sources.text(start, end)))


def _weighed(clues: list[Clue], usual: SizeRule, shape: Shape) -> Assumption:
    sizes, taken = ANY_SIZE, list[Clue]()
    for clue in sorted((each for each in clues if not each.is_conditional), key=lambda each: each.is_weak):
        if sizes & clue.sizes:
            sizes &= clue.sizes
            taken.append(clue)
        elif not clue.is_weak:
            rival = next(
                (each for each in taken if not each.sizes & clue.sizes), taken[-1] if taken else clue
            )
            return Assumption(usual.within(shape), conflict=(rival, clue))
    rule = _narrowed(usual, sizes).within(shape)
    for clue in (each for each in clues if each.is_conditional and not each.is_weak):
        if not clue.sizes.issuperset(rule.sizes):
            return Assumption(rule, doubt=clue)
    deciding = (each for each in taken if _narrowed(usual, each.sizes).constant)
    return Assumption(rule, reason=next(deciding, None))


def _narrowed(usual: SizeRule, sizes: frozenset[int]) -> SizeRule:
    """Returns the widest run of the usual sizes that are among `sizes`, or else the nearest of those."""
    left = sizes.intersection(usual.sizes)
    if not left:
        return SizeRule.of(min((each for each in sizes if each > usual.most), default=max(sizes)))
    least = most = max(left)
    while least // 2 in left:
        least //= 2
    return usual._replace(least=least, most=most) if least < most else SizeRule.of(most)
