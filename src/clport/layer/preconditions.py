"""Judges a launch by what its port would check on the device, where it can only print a message.

The layer fails such a launch instead, so the host never goes on with other numbers.
"""

from typing import NamedTuple

from clport.base.diagnostics import Code
from clport.compiler.analysis.launch_conditions import LaunchCondition
from clport.layer.plans import Launch, Note, Sizes

_INVALID_IMAGE_FORMAT, _INVALID_WORK_GROUP_SIZE = -39, -54
_PACKED_TYPES = (0x10D4, 0x10D5, 0x10D6, 0x10E0)
_HALF_FLOAT = 0x10DD
_CHANNEL_BYTES = {
    **dict.fromkeys((0x10D2, 0x10D7, 0x10DA), 1),
    **dict.fromkeys((0x10D3, 0x10D8, 0x10DB, _HALF_FLOAT), 2),
    **dict.fromkeys((0x10D9, 0x10DC, 0x10DE), 4),
}
"""`UNORM`, integers and floats. Not `SNORM`, whose two least values read alike."""
_CHANNEL_COUNTS = {
    **dict.fromkeys((0x10B0, 0x10B1, 0x10B8, 0x10B9), 1),  # R, A, INTENSITY, LUMINANCE
    **dict.fromkeys((0x10B2, 0x10B3), 2),  # RG, RA
    **dict.fromkeys((0x10B5, 0x10B6, 0x10B7), 4),  # RGBA, BGRA, ARGB
}


class Given(NamedTuple):
    """What a launch has besides its sizes."""

    offset: int
    """Along x."""
    formats: list[tuple[int, int]]
    """The channel order and type of each image that blocks use."""

    @classmethod
    def read(cls, field: bytes) -> "Given":
        offset, *numbers = map(int, field.split())
        return cls(offset, list(zip(numbers[::2], numbers[1::2], strict=True)))


class Refusal(NamedTuple):
    status: int
    notice: str


def judge(launch: Launch, group: Sizes, note: Note, given: Given, *, is_pocl: bool) -> Refusal | None:
    """Returns why a launch with that work-group cannot give the original's results, if it cannot."""
    start = f"error: `{launch.kernel}` is not launched"
    if not all(_keeps_bytes(*each, is_pocl=is_pocl) for each in given.formats):
        cause = "its block reads and writes cannot recover the bytes of this image's format"
        return Refusal(_INVALID_IMAGE_FORMAT, f"{start}: {cause} [{Code.IMAGE_FORMAT.value}]")
    if note.condition:
        condition = LaunchCondition.of(note.condition)
        lanes = note.lanes_in(group) if note.rule else note.lanes
        starts = given.offset, given.offset + group[0] * (launch.global_size[0] > group[0])
        if not condition.holds(group, starts, lanes):
            cause = f"its port is right only if {condition}"
            return Refusal(_INVALID_WORK_GROUP_SIZE, f"{start}: {cause} [{Code.INACTIVE_LANE.value}]")
    return None


def _keeps_bytes(order: int, channel_type: int, *, is_pocl: bool) -> bool:
    if is_pocl and channel_type == _HALF_FLOAT:
        return False
    pixel_bytes = _CHANNEL_COUNTS.get(order, 0) * _CHANNEL_BYTES.get(channel_type, 0)
    return channel_type in _PACKED_TYPES or 0 < pixel_bytes <= 4
