"""Tracks the paths that a build looked at. Those with no file count too: a new file could hide another."""

import os
from collections.abc import Mapping

FileStates = Mapping[bytes, bytes]
"""The state of each path: empty if there was no file, or else `+` and the file's bytes."""
_LARGEST = 64 << 20


def state_of(data: bytes | None) -> bytes:
    return b"" if data is None else b"+" + data


def read_file(path: bytes) -> bytes | None:
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as stream:
            return stream.read(_LARGEST)
    except (OSError, ValueError):
        return None


def are_current(seen: FileStates) -> bool:
    return all(state_of(read_file(path)) == state for path, state in seen.items())


def files(seen: FileStates) -> dict[bytes, bytes]:
    return {path: state[1:] for path, state in seen.items() if state}
