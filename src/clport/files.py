"""Writes a file so that an interrupt or a full disk leaves the old one whole."""

import contextlib
import os
import stat
from pathlib import Path


def write_atomically(path: Path, data: bytes, like: Path | None = None) -> None:
    """Keeps the permissions of the file that is there, or takes those of `like`. Follows a symlink."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device, which cannot be replaced
        return
    path = path.resolve()
    draft = path.with_name(f".clport-{os.getpid()}.tmp")
    try:
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if model := path if path.exists() else like:
            draft.chmod(stat.S_IMODE(model.stat().st_mode))
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
