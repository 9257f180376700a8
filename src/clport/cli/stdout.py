"""Writes to standard output, whole or with an error."""

import errno
import os
import select
import sys


def write(data: bytes) -> None:
    """Writes all the bytes, or raises `OSError`. It leaves none in a buffer, to be lost at exit."""
    if not data:
        return
    if sys.stdout is None:  # it was closed when Python started
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    sys.stdout.flush()
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    rest = memoryview(data)
    while rest:
        count = stream.write(rest)
        if count is None:  # it is non-blocking, and full
            select.select([], [stream], [])
        else:
            rest = rest[count:]


def encode(text: str) -> bytes:
    """Returns the text in the encoding of standard output, with escapes for what that lacks."""
    return text.encode(sys.stdout.encoding if sys.stdout else "utf-8", "backslashreplace")
