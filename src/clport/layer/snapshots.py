"""Converts a launch from the description that `c/capture.c` sends to the form that a launch file has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.device.jobs import LocalMemory, Sampler
from clport.layer.capture import stored
from clport.layer.parts import Part
from clport.verify.builds import standard_of
from clport.verify.elements import IMAGE_DIMENSIONS, TYPES
from clport.verify.launches import Argument, Buffer, Data, Image, Launch, Null, Same, Scalar, Seeded, Stored
from clport.verify.signatures import Parameter, Signature, signatures


def _numbered(first: int, names: str) -> dict[int, str]:
    return {number: name for number, name in enumerate(names.split(), first) if name != "-"}


IMAGE_KINDS = _numbered(0x10F1, "2d 3d 2d-array 1d - 1d-buffer")
ORDERS = _numbered(0x10B0, "r a rg ra - rgba bgra argb intensity luminance")
CHANNELS = _numbered(
    0x10D0,
    "snorm_int8 snorm_int16 unorm_int8 unorm_int16 - - - signed_int8 signed_int16 signed_int32"
    " unsigned_int8 unsigned_int16 unsigned_int32 half_float float",
)
ADDRESSING = _numbered(0x1130, "none clamp_to_edge clamp repeat mirrored_repeat")
FILTERS = _numbered(0x1140, "nearest linear")


class SnapshotError(ValueError):
    """A launch file cannot hold the launch."""


def signatures_of(part: Part) -> dict[str, Signature]:
    major, minor = standard_of(part.options.host_options) or (1, 2)
    return signatures(part.items_with({**DEVICE_DEFAULTS, "__OPENCL_C_VERSION__": major * 100 + minor * 10}))


def kinds(signature: Signature) -> bytes:
    """Returns a letter for each parameter: `b` for a buffer, `i` an image, `s` a sampler, or else `-`."""
    return "".join(map(_kind, signature.parameters)).encode()


def _kind(parameter: Parameter) -> str:
    if parameter.space:
        return "-" if parameter.space == "local" else "b"
    if parameter.type.startswith("image") and parameter.type.endswith("_t"):
        return "i"
    return "s" if parameter.type == "sampler_t" else "-"


def with_arguments(
    launch: Launch, signature: Signature, fields: Sequence[bytes]
) -> tuple[Launch, dict[Path, bytes]]:
    """Returns the launch with its arguments, and the data files to write.

    Raises `SnapshotError`. `fields` has a description and the contents of each argument.
    """
    arguments: dict[str | int, Argument] = {}
    files, is_seeded = {}, False
    for parameter, description, raw in zip(signature.parameters, fields[::2], fields[1::2], strict=True):
        try:
            argument = arguments[parameter.name] = _argument(parameter, description, raw)
        except KeyError as error:
            raise SnapshotError(f"a launch file has no form for its argument `{parameter.name}`") from error
        if isinstance(argument, Buffer | Image) and isinstance(argument.data, Stored):
            files[argument.data.path] = raw
        is_seeded |= isinstance(argument, Buffer | Image) and not raw
    return replace(launch, arguments=arguments, name="seeded" * is_seeded), files


def _argument(parameter: Parameter, description: bytes, raw: bytes) -> Argument:
    form, *words = description.decode().split()
    data: Data = stored(raw) if raw else Seeded()
    match form, list(map(int, words)):
        case "value", _ if not parameter.type.startswith(("pipe ", "queue_t")):
            return Scalar(raw)
        case "null", [size]:
            return LocalMemory(size) if parameter.space == "local" else Null()
        case "same", [position]:
            return Same(position)
        case "buffer", [size]:
            element = TYPES.get(parameter.type, TYPES["uchar"])
            return Buffer(None if raw else -(-size // (element.dtype.itemsize * element.slots)), data)
        case "image", [number, order, channel, *extents]:
            kind = IMAGE_KINDS[number]
            return Image(
                kind, tuple(extents[: IMAGE_DIMENSIONS[kind]]), ORDERS[order], CHANNELS[channel], data
            )
        case "sampler", [addressing, filtering, is_normalized]:
            return Sampler(ADDRESSING[addressing], FILTERS[filtering], bool(is_normalized))
    raise KeyError(form)
