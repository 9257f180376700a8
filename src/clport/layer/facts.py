"""What the layer must know of each kernel, in the form that `c/kernels.c` reads."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clport.catalog.size_rule import SizeRule
from clport.compiler.analysis.block_images import block_images
from clport.compiler.lower.launch.sizes import device_lacks_size
from clport.compiler.plan import KernelPlan, Optimization, Plan
from clport.layer import wire
from clport.layer.plans import Note
from clport.layer.shipped import Size
from clport.options import Options

_NON_UNIFORM = re.compile(r"-cl-std=CL[2-9]\.\d|-cl-arm-non-uniform-work-group-size", re.IGNORECASE)
_SMALL = 64 << 10
"""The longest source that is built again for a launch's shape at once. Others wait for tuning."""


class _Row(NamedTuple):
    rule: SizeRule | None
    """The sub-group size, or None if it depends on the device's macros."""
    is_stated: bool
    note: Note
    has_lanes: bool = True
    images: Sequence[int] = ()
    """The positions of the images that block reads and writes use."""


def table(plans: Sequence[Plan], options: Options, shipped: Mapping[str, Size]) -> bytes:
    """Three fields for each kernel that has sub-groups, and then for all others under an empty name.

    `shipped` has the sizes of a port that was left as it is.
    """
    is_native = not any(
        device_lacks_size(each.kernel, options) for plan in plans for each in plan.kernels.values()
    )
    if options.target == "auto" and is_native:  # the device is the vendor's own
        return wire.encode([b"", b"0", b""])
    words = options.host_options
    usual = Note(
        allows_non_uniform=any(map(_NON_UNIFORM.fullmatch, words))
        and "-cl-uniform-work-group-size" not in words
    )
    rows = {name: _Row(rule, is_stated, usual) for name, (rule, is_stated) in shipped.items()}
    for plan in plans:
        for function, planned in plan.kernels.items():
            if not planned.kernel.is_lockstep:
                row = _planned(planned, options, usual, len(plan.unit.sources.main.text) <= _SMALL)
                row = row._replace(images=block_images(plan.unit, function))
                rows[function.name] = _merged(row, rows[function.name]) if function.name in rows else row
    default = SizeRule.of(options.sub_group_size) if options.sub_group_size else options.size_rule
    rows[""] = _Row(default, False, usual, has_lanes=False)
    return wire.encode(field for name, row in rows.items() for field in _fields(name, row, options))


def _planned(planned: KernelPlan, options: Options, note: Note, is_small: bool) -> _Row:
    kernel, geometry = planned.kernel, planned.kernel.geometry
    if planned.applies(Optimization.PACKING):
        shape = [extent or 1 for extent in geometry.shape]
        note = note._replace(shape=shape, pack=options.pack, axes=sorted(planned.pack_axes))
    elif is_small and not any(each.shape for each in kernel.stated):
        pack = options.pack if Optimization.PACKING in planned.awaits_shape else 0
        note = note._replace(pack=pack, waits_for_shape=bool(planned.awaits_shape - {Optimization.PACKING}))
    if planned.launch:
        note = note._replace(condition=planned.launch.numbers)
    if any(each.size for each in kernel.stated):
        return _Row(SizeRule.of(geometry.size) if geometry.size else None, True, note)
    return _Row(kernel.assumed.rule, False, note)


def _merged(row: _Row, other: _Row) -> _Row:
    """Returns what holds for both versions of a kernel, between which the device's own macros choose."""
    note = row.note
    if row.rule != other.rule or note != other.note:
        note = note._replace(shape=note.shape or other.note.shape, axes=(), condition=())
    images = [each for each in row.images if each in other.images]
    return row._replace(rule=row.rule if row.rule == other.rule else None, note=note, images=images)


def _fields(name: str, row: _Row, options: Options) -> tuple[bytes, bytes, bytes]:
    rule, note = row.rule, row.note
    words = [str(rule.most if rule else 0)]
    if row.has_lanes:
        words.append("lanes")
        note = note._replace(lanes=(rule or options.size_rule).most)
    if row.is_stated:
        words.append("stated")
    if rule and not rule.constant:
        words.append(f"down to {rule.least}")
        note = note._replace(rule=rule)
    if note.shape or note.pack or note.waits_for_shape:
        words.append("planned for {} {} {}".format(*note.shape or (0, 0, 0)))
    if note.condition or row.images:
        words += ["checked with images", *map(str, row.images)]
    return wire.as_field(name), " ".join(words).encode(), note.written()


def unstated_sizes(kernels: bytes) -> dict[str, int]:
    """From a table: the constant sizes of the kernels that state none, where they are not the usual one."""
    fields = wire.decode(kernels)
    rows = {wire.as_text(name): words.split() for name, words in zip(fields[::3], fields[1::3], strict=True)}
    sizes = {name: int(words[0]) for name, words in rows.items() if {b"stated", b"down"}.isdisjoint(words)}
    return {name: size for name, size in sizes.items() if size not in (0, sizes.get(""))}
