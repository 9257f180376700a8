"""Caches ports on the disk. An entry appears whole or not at all, so any number of runs can share them."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from clport.base import resources
from clport.layer import wire

LIMIT = 512 << 20
"""The cache's size in bytes, beyond which the least recently used entries are removed."""
_ABANDONED_S = 3600


def digest(fields: Iterable[bytes]) -> str:
    return hashlib.sha256(wire.encode(fields)).hexdigest()


class Cache:
    """A cache maps keys to lists of fields. With no folder, or one that cannot be written, it stays empty."""

    def __init__(self, folder: str | None, limit: int = LIMIT) -> None:
        self._folder, self._limit = folder, limit

    def get(self, key: str) -> list[bytes] | None:
        if not self._folder:
            return None
        if (body := resources.read_cached(path := Path(self._folder, key))) is None:
            return None
        with suppress(OSError):
            os.utime(path)
        return wire.decode(body)

    def put(self, key: str, fields: Iterable[bytes]) -> None:
        if not self._folder:
            return
        with suppress(OSError):
            resources.write_cached(Path(self._folder, key), wire.encode(fields))
            self._trim(self._folder)

    def _trim(self, folder: str) -> None:
        entries = []
        for entry in os.scandir(folder):
            with suppress(OSError):
                entries.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        total = 0
        for used, size, path in sorted(entries, reverse=True):
            is_temporary = path.endswith(resources.TEMPORARY_SUFFIX)
            total += 0 if is_temporary else size
            if time.time() - used > _ABANDONED_S if is_temporary else total > self._limit:
                with suppress(OSError):
                    os.unlink(path)
