"""Launches a port with pyopencl, and does all that the port asks of its host."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any, cast

import pyopencl as cl

from clport.api import Port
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
    that it is made from. Raises `ValueError`, and launches nothing, if the port was not made for them.
    """
    text = port if isinstance(port, str) else port.text
    if text is None:
        raise DutyError("an error stopped this port; see its diagnostics")
    size, passed = fulfil(
        _duties_of(text), kernel.function_name, global_size, local_size, arguments, partial(_image, queue)
    )
    group, offset = (tuple(each) if each else None for each in (local_size, global_offset))
    return kernel(queue, size, group, *passed, global_offset=offset, wait_for=wait_for)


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
