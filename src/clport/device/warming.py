"""Builds programs only so that their driver caches them. For child processes only: it imports pyopencl."""

from collections.abc import Iterable
from contextlib import suppress

import pyopencl as cl
from pyopencl._cl import _Program

from clport.device.selection import choose_device


def build_all(programs: Iterable[tuple[bytes, bytes]]) -> None:
    """Takes sources with their options. `cl.Program` would add an option, and so miss the driver's key."""
    context = cl.Context([choose_device()])
    for source, options in programs:
        with suppress(cl.Error):
            _Program(context, source)._build(options)
