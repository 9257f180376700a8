"""Writes the records of `plan.txt`, which `runner.c` reads.

The plan is words between blanks, each with `%XX` escapes as in a URL. A lone `%` is the empty word.

    clport-export VERSION BYTE-ORDER DEMANDED-LEVEL
    program FILE DEFINES PORT OPTIONS TIMEOUT FILE-HAS-LAUNCHES LIMITS
    lost KERNEL
    launch KERNEL TITLE STATUS LEVEL REASON [TIMEOUT DIMENSIONS GLOBAL LOCAL OFFSET COUNT ARGUMENT...]
    end

A launch states the verdict that it gets if the device does no wrong. At level 0 it cannot be run, and ends
there. Whatever can be decided without the device, such as a tolerance, is decided here.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import quote

import numpy as np

from clport.base.diagnostics import visible
from clport.device.jobs import Image, LocalMemory, Sampler
from clport.targets.profile import Profile
from clport.verify.binding import Call, Memory
from clport.verify.comparison import Expected, bounds
from clport.verify.elements import Array, Element
from clport.verify.launches import Tolerance
from clport.verify.results import Result

VERSION = 1
Store = Callable[[bytes], str]
"""A function that keeps some data in the export, and returns its path there."""


def _numbered(first: int, names: str) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split(), first)}


# OpenCL's constants.
_KINDS = _numbered(0x10F1, "2d 3d 2d-array 1d 1d-array 1d-buffer")
_ORDERS = _numbered(0x10B0, "r a rg ra rgb rgba bgra argb intensity luminance")
_CHANNELS = _numbered(0x10D0, "snorm_int8 snorm_int16 unorm_int8 unorm_int16") | _numbered(
    0x10D7,
    "signed_int8 signed_int16 signed_int32 unsigned_int8 unsigned_int16 unsigned_int32 half_float float",
)
_ADDRESSING = _numbered(0x1130, "none clamp_to_edge clamp repeat mirrored_repeat")
_FILTERS = _numbered(0x1140, "nearest linear")


def whole(level: int | None, records: Iterable[str]) -> bytes:
    return "".join([_record("clport-export", VERSION, sys.byteorder, level or 0), *records, "end\n"]).encode()


def program(
    result: Result, port: str, options: Sequence[str], timeout: float, has_launches: bool, limits: Profile
) -> str:
    images = limits.images
    return _record(
        "program",
        *(visible(result.file), visible(result.title), port, " ".join(options), timeout, int(has_launches)),
        *(visible(limits.name), limits.local_memory or 0, limits.max_work_group_size or 0),
        *_three(limits.max_work_item_sizes, 0),
        *(int(images.is_supported is False), *(images.max_2d or (0, 0)), images.max_buffer or 0),
    )


def lost(kernel: str) -> str:
    return _record("lost", kernel)


def without_port(result: Result) -> str:
    """Returns the records of a source that failed before it needed a device."""
    return program(Result(result.file), "", (), 0, False, Profile("")) + not_run(result)


def not_run(result: Result) -> str:
    return _record("launch", *_verdict(result))


def launch(result: Result, call: Call, expected: Expected | None, timeout: float, store: Store) -> str:
    """Returns the records of a launch of the port. With nothing `expected`, it is only run."""
    shape = call.launch
    local = _three(shape.local_size, 1) if shape.local_size else (0, 0, 0)
    sizes = len(shape.global_size), *_three(shape.global_size, 1), *local, *_three(shape.offset, 0)
    head = _record("launch", *_verdict(result), timeout, *sizes, len(shape.arguments))
    return head + "".join(f"  {_argument(call, i, expected, store)}" for i in range(len(shape.arguments)))


def _verdict(result: Result) -> tuple[str, str, str, int, str]:
    return result.kernel, visible(result.title), result.status, result.level, visible(result.reason)


def _argument(call: Call, position: int, expected: Expected | None, store: Store) -> str:
    match value := call.launch.arguments[position]:
        case None:
            return _record("null")
        case LocalMemory(size):
            return _record("local", size)
        case Sampler(addressing, filtering, is_normalized):
            return _record("sampler", int(is_normalized), _ADDRESSING[addressing], _FILTERS[filtering])
        case np.generic():
            return _record("value", value.tobytes())
    owner = next(i for i in (*call.memories, *range(position + 1)) if call.launch.arguments[i] is value)
    if owner != position:
        return _record("same", owner)
    data = value.pixels if isinstance(value, Image) else value
    if not (memory := call.memories.get(position)):  # an image that is given twice, and once as a buffer
        memory, expected = Memory("", data, Element(data.dtype), Tolerance()), None
    words = _memory(memory, expected.changed.get(position, data) if expected else None, store)
    if not isinstance(value, Image):
        return _record("buffer", *words)
    layout = _KINDS[value.kind], _ORDERS[value.order], _CHANNELS[value.channel]
    return _record("image", *words, *layout, *_three(value.size, 1))


def _memory(memory: Memory, wanted: Array | None, store: Store) -> tuple[str | float, ...]:
    before = memory.before
    files = store(before.tobytes()), "" if wanted is None else store(wanted.tobytes())
    tolerance = bounds(memory, wanted) if wanted is not None and wanted.dtype.kind == "f" else (0, 0)
    scalars = before.dtype.kind, before.itemsize, memory.element.width
    return visible(memory.name), before.nbytes, *files, *scalars, memory.steps, *tolerance


def _three(values: Sequence[int] | None, filler: int) -> tuple[int, ...]:
    return (*(values or ()), filler, filler, filler)[:3]


def _record(*words: str | bytes | float) -> str:
    raw = (e if isinstance(e, bytes) else str(e).encode(errors="surrogateescape") for e in words)
    return " ".join(quote(each, safe="/=+,()`'") or "%" for each in raw) + "\n"
