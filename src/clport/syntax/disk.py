"""Where includes come from."""

from pathlib import Path

from clport.syntax import encoding


class Disk:
    """The file system. A subclass may watch it, or stand in for it."""

    def has(self, path: Path) -> bool:
        return path.is_file()

    def read(self, path: Path) -> str:
        """Raises `UnreadableError`."""
        return encoding.read(path)[0]
