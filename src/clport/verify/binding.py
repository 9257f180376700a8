"""Binds a launch to its kernel's signature, and makes the arguments that a device takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clport.base.diagnostics import quoted
from clport.device import jobs
from clport.device.jobs import LocalMemory, Sampler
from clport.verify.data import contents, exactly, read_array
from clport.verify.elements import CHANNELS, ORDERS, TYPES, Array, Element, image_type
from clport.verify.launches import (
    Argument,
    Buffer,
    Image,
    Launch,
    LaunchError,
    Null,
    Same,
    Scalar,
    Stored,
    Tolerance,
)
from clport.verify.signatures import Parameter, Signature

if TYPE_CHECKING:
    from clport.device.jobs import Argument as Value


@dataclass(frozen=True)
class Memory:
    """A buffer or an image, whose contents are compared after the launch."""

    name: str
    before: Array
    element: Element
    tolerance: Tolerance
    steps: int = 0
    """The most by which integers may differ, where they are rounded floats."""


@dataclass(frozen=True)
class Call:
    launch: jobs.Launch
    memories: dict[int, Memory]
    """The buffers and images, by position. One that is given twice is listed once."""


def bind(launch: Launch, signature: Signature, folder: Path) -> Call:
    """Returns a launch with its arguments' values made. Raises `LaunchError`. Data files are in `folder`."""
    arguments = _by_position(launch, signature)
    values: list[Value] = []
    memories = {}
    for position, (parameter, argument) in enumerate(zip(signature.parameters, arguments, strict=True)):
        shared = arguments[_shared(argument, arguments, signature)] if isinstance(argument, Same) else None
        try:
            _check_kind(shared or argument, parameter)
            value, memory = _value(argument, parameter, position, folder)
        except LaunchError as error:
            raise LaunchError(f"argument `{parameter.name}`: {error}") from error
        values.append(value)
        if memory:
            memories[position] = replace(memory, tolerance=memory.tolerance.over(launch.conditions.tolerance))
    for position, argument in enumerate(arguments):
        if isinstance(argument, Same):
            values[position] = values[_shared(argument, arguments, signature)]
    local_size = _local_size(launch, signature)
    return Call(jobs.Launch(launch.kernel, launch.global_size, local_size, values, launch.offset), memories)


def _local_size(launch: Launch, signature: Signature) -> tuple[int, ...] | None:
    required, dimensions = signature.required_size, len(launch.global_size)
    size = launch.local_size or (required and required[:dimensions])
    if size and required and (*size, 1, 1)[:3] != required:
        raise LaunchError(f"`local` is {list(size)}, and the kernel requires {list(required)}")
    return size


def _position(key: str | int, signature: Signature) -> int:
    names = [each.name for each in signature.parameters]
    if key not in (*names, *range(len(names))):
        raise LaunchError(f"`{signature.name}` has no parameter `{key}`; it has {', '.join(names) or 'none'}")
    return key if isinstance(key, int) else names.index(key)


def _by_position(launch: Launch, signature: Signature) -> list[Argument]:
    found: dict[int, Argument] = {}
    for key, argument in launch.arguments.items():
        if (position := _position(key, signature)) in found:
            raise LaunchError(f"argument `{signature.parameters[position].name}` is given twice")
        found[position] = argument
    if missing := [each.name for position, each in enumerate(signature.parameters) if position not in found]:
        raise LaunchError(f"no argument is given for {quoted(missing)}")
    return [found[position] for position in sorted(found)]


def _shared(argument: Same, arguments: list[Argument], signature: Signature) -> int:
    position = _position(argument.argument, signature)
    if not isinstance(arguments[position], Buffer | Image):
        raise LaunchError(f"`same` names `{argument.argument}`, which is not given as a buffer or an image")
    return position


def _check_kind(argument: Argument, parameter: Parameter) -> None:
    """Raises `LaunchError` for the wrong kind of argument. A driver would take a number for a pointer."""
    if parameter.space == "local":
        fits, wanted = isinstance(argument, LocalMemory), "`{ local = BYTES }`"
    elif parameter.space:
        fits, wanted = isinstance(argument, Buffer | Null), "a buffer, such as `{ count = 64 }`"
    elif parameter.type == "sampler_t":
        fits, wanted = isinstance(argument, Sampler), 'a sampler, such as `{ sampler = "clamp" }`'
    elif parameter.type.startswith("image") and parameter.type.endswith("_t"):
        fits = isinstance(argument, Image) and image_type(argument.kind) == parameter.type
        wanted = f"an `image` that is an {parameter.type}"
    else:
        fits, wanted = isinstance(argument, Scalar), f"a value of {parameter.type}"
    if not fits:
        raise LaunchError(f"the kernel takes {wanted}")


def _value(
    argument: Argument, parameter: Parameter, position: int, folder: Path
) -> tuple[Value, Memory | None]:
    match argument:
        case Scalar():
            return _scalar(argument, parameter), None
        case Buffer():
            element = _element(argument, parameter, folder)
            count = argument.count and argument.count * element.slots
            array = contents(argument.data, element.dtype, count, position, folder)
            return array, Memory(parameter.name, array, element, argument.tolerance)
        case Image(kind, size, order, channel):
            element = Element(np.dtype(CHANNELS[channel]), ORDERS[order])
            pixels = contents(argument.data, element.dtype, prod(size) * element.slots, position, folder)
            memory = Memory(parameter.name, pixels, element, argument.tolerance, steps=int("norm" in channel))
            return jobs.Image(kind, size, order, channel, pixels), memory
        case LocalMemory() | Sampler():
            return argument, None
    return None, None


def _element(buffer: Buffer, parameter: Parameter, folder: Path) -> Element:
    """Returns a buffer's element type.

    For a struct or `void` it is a byte, unless the launch gives a type.
    """
    if known := TYPES.get(buffer.type or parameter.type):
        return known
    stored = read_array(folder / buffer.data.path).dtype if isinstance(buffer.data, Stored) else None
    return next((each for each in TYPES.values() if each.dtype == stored), TYPES["uchar"])


def _scalar(scalar: Scalar, parameter: Parameter) -> np.void:
    declared, element = TYPES.get(parameter.type), TYPES.get(scalar.type or parameter.type)
    if isinstance(scalar.value, bytes):
        raw = scalar.value
    elif element:
        values = list(scalar.value) if isinstance(scalar.value, tuple) else [scalar.value] * element.width
        if len(values) != element.width:
            raise LaunchError(
                f"{scalar.type or parameter.type} has a width of {element.width}, not {len(values)}"
            )
        raw = exactly(values + [0] * (element.slots - element.width), element.dtype).tobytes()
    else:
        raise LaunchError(f"clport does not know the layout of {parameter.type}; give `bytes`, or `type`")
    if declared and len(raw) != (size := declared.dtype.itemsize * declared.slots):
        raise LaunchError(f"{parameter.type} takes {size} bytes, not {len(raw)}")
    return np.void(raw)
