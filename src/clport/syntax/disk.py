"""Where includes come from."""

from pathlib import Path

from clport.base import encoding
from clport.syntax.bounds import Bounds


class Disk:
    """The file system. A subclass may watch it, or stand in for it."""

    def has(self, path: Path) -> bool:
        return path.is_file()

    def read(self, path: Path) -> str:
        """Raises `UnreadableError`."""
        return encoding.read(path)[0]


class BoundedDisk(Disk):
    """The part of the file system that one source may include."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds

    def read(self, path: Path) -> str:
        """Raises `UnreadableError`, which is an `OutsideError` for a file that is out of bounds."""
        self._bounds.check(path)
        return super().read(path)
