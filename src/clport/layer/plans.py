"""Does the host's side of a port: plans how a launch of an original becomes a launch of its port."""

from __future__ import annotations

import json
import struct
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from clport.catalog.size_rule import SizeRule
from clport.layer import wire

PADDED = "padded"
"""The variant of a program for non-uniform NDRanges, which are rounded up to whole work-groups."""
SIZED = "sized"
"""The variant for work-groups of one shape. Three numbers follow it in the variant's name."""
_INVALID_WORK_GROUP_SIZE = -54
_USUAL_ITEMS = 256
_USUAL_EXTENTS = 256, 256, 64  # NVIDIA's work-groups are no deeper
_LEAST_GROUPS = 512
"""The fewest work-groups that packing leaves. With fewer, a large GPU has idle units anyway."""
_NOTE_KEYS = ("lanes", "may_be_ragged", "shape", "pack", "axes", "waits_for_shape", "rule", "condition")
"""The keys under which binaries store the fields of a `Note`, in order."""

Sizes = tuple[int, ...]


class Note(NamedTuple):
    """A note holds the facts about a kernel that planning its launches needs. Binaries store it too."""

    lanes: int = 0
    """The sub-group size, if the kernel uses its sub-groups."""
    allows_non_uniform: bool = False
    """Whether the host's options allow a global size that is not a multiple of the local size."""
    shape: Sequence[int] = ()
    """The `reqd_work_group_size` that a packed kernel had, and that its driver no longer sees."""
    pack: int = 0
    """The most work-items in a pack."""
    axes: Sequence[int] = ()
    """The axes along which work-groups may be packed."""
    waits_for_shape: bool = False
    """Whether a port for one size of work-group would be faster."""
    rule: Sequence[int] = ()
    """The fields of its `SizeRule`, if the launch chooses its sub-group size. `lanes` is then the widest."""
    condition: Sequence[int] = ()
    """The `numbers` of its `LaunchCondition`, if it has one."""

    def lanes_in(self, local_size: Sizes) -> int:
        """Returns the sub-group size that a launch chooses."""
        return SizeRule(*self.rule).size_for(local_size)

    def written(self) -> bytes:
        return json.dumps(dict(zip(_NOTE_KEYS, self, strict=True))).encode()

    @classmethod
    def read(cls, note: bytes) -> Note:
        stored = json.loads(note or "{}")
        return cls(*(stored.get(key, default) for key, default in zip(_NOTE_KEYS, cls(), strict=True)))


class Launch(NamedTuple):
    kernel: str
    global_size: Sizes
    local_size: Sizes
    """The host's local size, which is empty if it leaves that to the driver."""
    required: Sizes
    """The kernel's `reqd_work_group_size`, or zeros."""
    most_items: int
    has_wrong_ids: bool = False
    """Whether the driver would accept a non-uniform NDRange, and give its work-items wrong ids."""


class Plan(NamedTuple):
    """A plan says what the layer launches in place of what the host asked for."""

    global_size: Sizes = ()
    """The global size to launch with, which is empty if there is no launch to try."""
    local_size: Sizes = ()
    variant: str = ""
    argument: bytes = b""
    """The bytes of an extra, last argument that the variant takes."""
    fallback: int = 0
    """The error to return if that launch fails or there is none, or 0 to launch as the host asked."""

    def reply(self, refusal: int = 0, notices: bytes = b"") -> list[bytes]:
        """`refusal` is an error to return with no launch at all."""
        sizes = map(wire.of_sizes, (self.global_size, self.local_size))
        return [b"%d" % self.fallback, *sizes, self.variant.encode(), self.argument, b"%d" % refusal, notices]


def plan(launch: Launch, note: Note) -> Plan:
    extents, group = launch.global_size, work_group(launch, note)
    refusal = _INVALID_WORK_GROUP_SIZE if note.lanes else 0  # the driver judges other kernels
    if note.shape and list(in_three(group)) != list(note.shape):
        return Plan(fallback=refusal)
    if not any(extent % step for extent, step in zip(extents, group, strict=True)):
        if note.shape and (packed := _packed(extents, note, launch.most_items)):
            return packed._replace(fallback=0 if launch.local_size else refusal)
        if not note.shape and launch.local_size and _gains_by_shape(extents, group, note):
            return Plan(extents, group, " ".join([SIZED, *map(str, in_three(group))]))
        return Plan(extents, group, fallback=refusal)
    refusal = _INVALID_WORK_GROUP_SIZE if launch.has_wrong_ids else refusal
    padded = tuple(-(-extent // step) * step for extent, step in zip(extents, group, strict=True))
    if not note.allows_non_uniform or max(padded) >= 1 << 32:
        return Plan(fallback=refusal)
    return Plan(padded, group, PADDED, struct.pack("=4I", *in_three(extents), 1), refusal)


def for_variant(first: Plan, launch: Launch, kernels: bytes) -> Plan:
    """Returns the final plan for a variant that has been built, packed if its table `kernels` allows."""
    note = note_in(kernels, launch.kernel)
    packed = _packed(launch.global_size, note, launch.most_items) if note.shape else None
    return packed._replace(variant=first.variant) if packed else first


def note_in(kernels: bytes, name: str) -> Note:
    """Returns a kernel's note in a table of `facts.py`."""
    fields = wire.decode(kernels)
    return Note.read(dict(zip(fields[::3], fields[2::3], strict=True)).get(wire.as_field(name), b""))


def _gains_by_shape(extents: Sizes, group: Sizes, note: Note) -> bool:
    is_large = prod(extents) // prod(group) >= 2 * _LEAST_GROUPS
    lanes = note.lanes_in(group) if note.rule else note.lanes
    return note.waits_for_shape or (bool(note.pack) and prod(group) == lanes and is_large)


def in_three(sizes: Sizes) -> Sizes:
    return (*sizes, 1, 1)[:3]


def _packed(extents: Sizes, note: Note, most_items: int) -> Plan | None:
    """Returns a plan that packs several work-groups into one, or None if none can be packed.

    The last axes are packed first: along them, members of a pack most often read the same data.
    """
    counts = [extent // step for extent, step in zip(in_three(extents), note.shape, strict=True)]
    group, room = [note.lanes, 1, 1], min(note.pack, most_items)
    for axis in sorted(note.axes, reverse=True):
        while counts[axis] % 2 == 0 and 2 * prod(group) <= room and prod(counts) >= 2 * _LEAST_GROUPS:
            counts[axis] //= 2
            group[axis] *= 2
    if prod(group) == note.lanes:
        return None
    return Plan(tuple(count * step for count, step in zip(counts, group, strict=True)), tuple(group))


def work_group(launch: Launch, note: Note) -> Sizes:
    """Returns the host's local size, or else one of whole sub-groups where that is possible.

    The driver knows nothing of the port's sub-groups, so its own choice could split them.
    """
    if launch.local_size:
        return launch.local_size
    if all(launch.required):
        return launch.required[: len(launch.global_size)]
    lanes = note.lanes or 1
    room, group = min(launch.most_items, max(_USUAL_ITEMS, lanes)), []
    for extent, most in zip(launch.global_size, _USUAL_EXTENTS, strict=False):
        divisors = [each for each in range(1, min(extent, room, most) + 1) if extent % each == 0]
        whole = [each for each in divisors if each % lanes == 0]
        group.append(max(whole or divisors))
        room //= group[-1]
        lanes = max(lanes // (group[-1] & -group[-1]), 1)
    return tuple(group)
