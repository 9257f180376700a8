"""The folders to which a settings file may point."""

import os
from pathlib import Path

_STORES = (".git", ".hg")


class Territory:
    """The repository that has a settings file, or else the file's folder, less `.git` and `.hg`."""

    def __init__(self, settings: Path) -> None:
        folder = Path(os.path.realpath(settings.parent))
        upwards = folder, *folder.parents
        tops = (each for each in upwards if any(os.path.exists(each / store) for store in _STORES))
        self._top = next(tops, folder)

    def objection(self, path: Path) -> str | None:
        """Returns where the path leads if that is out of bounds, and otherwise None."""
        for place in _places(path):
            if not place.is_relative_to(self._top):
                return f"leads outside {self._top}"
            for part in place.relative_to(self._top).parts:
                if part.lower() in _STORES:
                    return f"leads into {part}"
        return None


def is_under(path: Path, folders: tuple[Path, ...]) -> bool:
    """Returns whether the path leads to one of the folders, or into one."""
    tops = [top for folder in folders for top in _places(folder)]
    return all(any(map(place.is_relative_to, tops)) for place in _places(path))


def _places(path: Path) -> tuple[Path, Path]:
    """Returns both ends of a path: the system follows a symlink before a `..`, and `abspath` does not."""
    return Path(os.path.realpath(path)), Path(os.path.realpath(os.path.abspath(path)))
