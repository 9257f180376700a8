"""What a build saw of the disk. A path that held no file counts too: a new one could hide another."""

import os
from collections.abc import Mapping

Sightings = Mapping[bytes, bytes]
"""By path: nothing if there was no file, or else `+` and its bytes."""
_LARGEST = 64 << 20


def of_file(data: bytes | None) -> bytes:
    return b"" if data is None else b"+" + data


def look(path: bytes) -> bytes | None:
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as stream:
            return stream.read(_LARGEST)
    except (OSError, ValueError):
        return None


def are_current(seen: Sightings) -> bool:
    return all(of_file(look(path)) == state for path, state in seen.items())


def files(seen: Sightings) -> dict[bytes, bytes]:
    return {path: state[1:] for path, state in seen.items() if state}
