"""Describes an image that a host makes from a buffer, and checks whether a device supports it."""

from __future__ import annotations

import re
from math import prod
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clport.targets.profile import Profile


class Channel(NamedTuple):
    stored: str
    """The type of a channel's value in the buffer."""
    suffixes: tuple[str, ...]
    """The suffixes of the `read_image` and `write_image` functions that are defined for it."""


ORDERS = {"r": 1, "rg": 2, "rgba": 4}
CHANNELS = {
    "float": Channel("float", ("f",)),
    "half_float": Channel("half", ("f", "h")),
    "unorm_int8": Channel("uchar", ("f", "h")),
    "unorm_int16": Channel("ushort", ("f", "h")),
    "signed_int8": Channel("char", ("i",)),
    "signed_int16": Channel("short", ("i",)),
    "signed_int32": Channel("int", ("i",)),
    "unsigned_int8": Channel("uchar", ("ui",)),
    "unsigned_int16": Channel("ushort", ("ui",)),
    "unsigned_int32": Channel("uint", ("ui",)),
}
_LAYOUT = re.compile(r"([1-9]\d{0,9}(?:x[1-9]\d{0,9})?)(?::(\w+)-(\w+))?", re.ASCII)
_FROM_BUFFER = "cl_khr_image2d_from_buffer"


class Layout(NamedTuple):
    """A layout is an image's size and format. Its rows follow each other with no gap."""

    size: tuple[int, ...]
    order: str
    channel: str

    @property
    def type(self) -> str:
        return "image2d_t" if len(self.size) == 2 else "image1d_buffer_t"

    @property
    def shape(self) -> str:
        return "x".join(map(str, self.size))

    @property
    def format(self) -> str:
        return f"{self.order}-{self.channel}"

    def __str__(self) -> str:
        return f"{self.shape}:{self.format}"


def parse_layout(text: str) -> Layout:
    """Returns the layout that `WIDTH[xHEIGHT][:ORDER-CHANNEL]` describes. Raises `ValueError`."""
    found = _LAYOUT.fullmatch(text)
    if not found:
        raise ValueError(f"{text!r} is not WIDTH[xHEIGHT][:ORDER-CHANNEL], such as 64x32:rgba-float")
    layout = Layout(tuple(map(int, found[1].split("x"))), found[2] or "rgba", found[3] or "float")
    if layout.order not in ORDERS:
        raise ValueError(f"the order must be one of {', '.join(ORDERS)}, not {layout.order!r}")
    if layout.channel not in CHANNELS:
        raise ValueError(f"the channel must be one of {', '.join(CHANNELS)}, not {layout.channel!r}")
    if prod(layout.size) >= 1 << 31:
        raise ValueError(f"{layout.shape} is too many pixels for an `int` to count")
    return layout


def obstacle(layout: Layout, profile: Profile) -> str | None:
    """Returns why the device cannot be relied on to make this image from a buffer, or None if it can."""
    name, images, is_2d = profile.name, profile.images, len(layout.size) == 2
    if not images.is_supported:
        return f"{name} {_lacks(images.is_supported)} images"
    if is_2d and not profile.has(_FROM_BUFFER):
        return f"{name} {_lacks(profile.has(_FROM_BUFFER))} `{_FROM_BUFFER}`"
    largest = images.max_2d if is_2d else images.max_buffer and (images.max_buffer,)
    if not largest:
        return f"the largest image of {name} is not known"
    if any(extent > most for extent, most in zip(layout.size, largest, strict=True)):
        return f"it has {layout.shape} pixels, and {name} allows {'x'.join(map(str, largest))}"
    if is_2d and not images.pitch_alignment:
        return f"the pitch alignment of {name} is not known"
    if is_2d and images.pitch_alignment and layout.size[0] % images.pitch_alignment:
        return (
            f"its rows have {layout.size[0]} pixels, and {name} needs a multiple of {images.pitch_alignment}"
        )
    # A profile lists no formats, and only the full profile of OpenCL 2 demands these orders.
    has_all_orders = (
        profile.language is not None and profile.language[0] == 2 and profile.is_embedded is False
    )
    if layout.order != "rgba" and not has_all_orders:
        return f"{name} is not known to have the format {layout.format}"
    return None


def _lacks(fact: bool | None) -> str:
    return "is not known to have" if fact is None else "has no"
