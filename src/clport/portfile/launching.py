"""Turns a launch of an original into one of its port. `clport.host` and `verify` both go through here."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from clport.base import scalars
from clport.portfile.duties import BUFFER, IMAGE, PAD, VALUE, Duty
from clport.targets.images import Layout, parse_layout

ImageMaker = Callable[[Any, Layout, bool], Any]
"""A function that makes a port's argument from the original's, a layout and whether it stays an image."""


class DutyError(ValueError):
    """A launch is not one that the port was made for."""


def fulfil(
    duties: Iterable[Duty],
    kernel: str,
    global_size: Sequence[int],
    local_size: Sequence[int] | None,
    arguments: Sequence[Any],
    make_image: ImageMaker,
) -> tuple[tuple[int, ...], list[Any]]:
    """Returns the port's global size and arguments. Raises `DutyError`."""
    size, passed = tuple(global_size), list(arguments)
    for duty in (each for each in duties if each.kernel == kernel):
        if duty.kind == PAD:
            size = _rounded_up(global_size, local_size)
            passed.append(np.void(struct.pack("=4I", *[*global_size, 1, 1, 1][:4])))
            continue
        if duty.kind not in (IMAGE, BUFFER, VALUE):
            raise DutyError(f"this clport does not know the duty `{duty.kind}`: {duty}")
        position = int(duty.facts["position"])
        try:
            if position >= len(arguments):
                raise DutyError("it is missing")
            if duty.kind == VALUE:
                _check_value(duty, arguments[position])
            else:
                layout = parse_layout(f"{duty.facts['size']}:{duty.facts['format']}")
                passed[position] = make_image(arguments[position], layout, duty.kind == IMAGE)
        except DutyError as error:
            raise DutyError(f"argument `{duty.facts['argument']}` of `{kernel}`: {error}") from error
    return size, passed


def _rounded_up(global_size: Sequence[int], local_size: Sequence[int] | None) -> tuple[int, ...]:
    """Returns the global size in whole work-groups. With no local size, the driver picks one that fits."""
    steps = local_size or [1] * len(global_size)
    if len(steps) != len(global_size) or min(steps, default=0) < 1:
        raise DutyError(f"a global size of {tuple(global_size)} cannot have work-groups of {tuple(steps)}")
    padded = tuple(-(-extent // step) * step for extent, step in zip(global_size, steps, strict=True))
    if max(padded) >= 1 << 32:
        raise DutyError(f"a global size of {tuple(global_size)} does not fit a `uint4`")
    return padded


def _check_value(duty: Duty, given: Any) -> None:
    """Raises `DutyError` unless the argument has the bytes of the value that the port was made for."""
    type_, value = duty.facts["type"], duty.facts["value"]
    if isinstance(given, np.generic | np.ndarray):
        given_bytes: bytes | None = given.tobytes()
    else:
        given_bytes = given if isinstance(given, bytes) else scalars.packed(given, type_)
    if given_bytes != scalars.packed(scalars.number(value), type_):
        raise DutyError(f"the port was made for the `{type_}` {value}, and this launch passes another value")
