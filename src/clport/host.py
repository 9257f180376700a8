"""Launches a port with pyopencl, and does all that the port asks of its host."""

from __future__ import annotations

import struct
import sys
from collections.abc import Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any, cast

import pyopencl as cl

from clport.api import Port
from clport.base import arguments as checks
from clport.portfile import duties
from clport.portfile.launching import DutyError, fulfil
from clport.syntax.language import SCALAR_BYTES
from clport.targets.images import CHANNELS, ORDERS, Layout

__all__ = ["launch"]

_duties_of = lru_cache(maxsize=64)(duties.read)


def launch(
    port: Port | str,
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    global_size: Sequence[int],
    local_size: Sequence[int] | None,
    *arguments: Any,
    global_offset: Sequence[int] | None = None,
    wait_for: Sequence[cl.Event] | None = None,
) -> cl.Event:
    """Enqueues a kernel that was built from `port`, like `kernel(queue, global_size, local_size, ...)`.

    The sizes and arguments are the original's, but for an image that was named in `images`: give the buffer
    that it is made from. Raises `ValueError`, and launches nothing, if they are wrong or the port was not
    made for them.
    """
    if not isinstance(port, Port | str):
        raise checks.wrong("port", "a Port or its text", port)
    checks.instance("queue", queue, cl.CommandQueue)
    checks.instance("kernel", kernel, cl.Kernel)
    size = _extents("global_size", global_size)
    group = checks.optional("local_size", local_size, _extents) or None
    offset = checks.optional("global_offset", global_offset, _extents) or None
    if not size or any(each and len(each) != len(size) for each in (group, offset)):
        raise DutyError("`global_size` must have a number, and `local_size` and `global_offset` as many")
    events = None if wait_for is None else checks.items("wait_for", wait_for, _event)
    text = port if isinstance(port, str) else port.text
    if text is None:
        raise DutyError("an error stopped this port; see its diagnostics")
    size, passed = fulfil(
        _duties_of(text), kernel.function_name, size, group, arguments, partial(_image, queue)
    )
    if missing := kernel.num_args - len(passed):
        raise DutyError(
            f"`{kernel.function_name}` takes {len(arguments) + missing} arguments, not {len(arguments)}"
        )
    try:
        kernel.set_args(*passed)
    except (cl.LogicError, TypeError, AttributeError, struct.error) as error:
        raise DutyError(f"an argument of `{kernel.function_name}` is wrong: {error}") from error
    return cl.enqueue_nd_range_kernel(queue, kernel, size, group, offset, events)


def _extents(name: str, value: object) -> tuple[int, ...]:
    found = checks.integers(name, value)
    if len(found) > 3 or not all(0 <= each <= sys.maxsize for each in found):
        raise checks.wrong(name, "up to three sizes", value)
    return found


def _event(name: str, value: object) -> cl.Event:
    return checks.instance(name, value, cl.Event)


def _image(queue: cl.CommandQueue, buffer: Any, layout: Layout, is_possible: bool) -> cl.Buffer | cl.Image:
    if getattr(buffer, "type", None) != cl.mem_object_type.BUFFER:
        raise DutyError("give the buffer that the image is made from")
    needed = prod(layout.size) * ORDERS[layout.order] * SCALAR_BYTES[CHANNELS[layout.channel].stored]
    if buffer.size < needed:
        raise DutyError(f"an image of {layout} takes {needed} bytes, and the buffer has {buffer.size}")
    if not is_possible:
        return cast(cl.Buffer, buffer)
    order, channel = (
        getattr(cl.channel_order, layout.order.upper()),
        getattr(cl.channel_type, layout.channel.upper()),
    )
    # `create_image` refuses a buffer for two dimensions.
    described: Any = cl.ImageDescriptor()
    kinds = cl.mem_object_type
    described.image_type = kinds.IMAGE2D if len(layout.size) == 2 else kinds.IMAGE1D_BUFFER
    described.shape, described.pitches, described.buffer = layout.size, (0, 0), buffer
    described.num_mip_levels = described.num_samples = 0
    flags = cast(cl.mem_flags, 0)  # the image inherits the buffer's flags
    return cl.Image(queue.context, flags, cl.ImageFormat(order, channel), desc=described)
