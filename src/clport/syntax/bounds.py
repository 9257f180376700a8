"""The files that a source may include, so that someone else's tree cannot make clport read the user's."""

import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from clport.base.caching import cached_property
from clport.base.encoding import UnreadableError

VERSION_CONTROL = (".git", ".hg")


class OutsideError(UnreadableError):
    """A file is out of bounds. The message says where it is, and `advice` names the `-I` that allows it."""

    def __init__(self, real: Path) -> None:
        store = next((part for part in real.parts if part.lower() in VERSION_CONTROL), None)
        where = f"inside {store}" if store else "outside the repository, the named paths and the -I folders"
        super().__init__(f"it is {real}, which is {where}")
        self.path = real
        self.advice = f"to allow that, give -I {shlex.quote(str(real.parent))}"


class Bounds:
    """The repository of a folder, the named paths and the `-I` folders, less version control's own files.

    `named` holds real paths, as `real_paths` gives them.
    """

    def __init__(
        self, folder: Path, include_dirs: Sequence[Path] = (), named: frozenset[str] = frozenset()
    ) -> None:
        self._folder, self._include_dirs, self._named = folder, include_dirs, named

    @cached_property
    def _tops(self) -> frozenset[str]:
        return real_paths([repository_of(self._folder), *self._include_dirs])

    def holds(self, path: Path) -> bool:
        """Returns whether the file that the path really leads to may be read."""
        return self.holds_real(os.path.realpath(path))

    def holds_real(self, place: str) -> bool:
        """Returns whether a file may be read, given a path that has no links and no `..` in it."""
        while place not in self._named and place not in self._tops:
            place, name = os.path.split(place)
            if not name or name.lower() in VERSION_CONTROL:
                return False
        return True

    def check(self, path: Path) -> None:
        """Raises `OutsideError` unless the file may be read."""
        if not self.holds(path):
            raise OutsideError(Path(os.path.realpath(path)))


def real_paths(paths: Iterable[Path]) -> frozenset[str]:
    """Returns where the paths lead, as strings, which are quick to send to a worker."""
    return frozenset(map(os.path.realpath, paths))


def repository_of(folder: Path) -> Path:
    """Returns the nearest folder with `.git` or `.hg`, else with `clport.toml`, else the folder itself."""
    real = Path(os.path.realpath(folder))
    for marks in (VERSION_CONTROL, ("clport.toml",)):
        for each in (real, *real.parents):
            if any(os.path.exists(each / mark) for mark in marks):
                return each
    return real


def is_repository(folder: Path) -> bool:
    """Returns whether the folder is the top of a tree that is under version control."""
    return any(os.path.exists(folder / each) for each in VERSION_CONTROL)


def why_outside(path: Path, top: Path) -> str:
    """Returns how a path leaves the real folder `top` or enters `.git` or `.hg`, or an empty string."""
    for place in _destinations(path):
        if not place.is_relative_to(top):
            return f"leads outside {top}"
        for part in place.relative_to(top).parts:
            if part.lower() in VERSION_CONTROL:
                return f"leads into {part}"
    return ""


def is_under(path: Path, folders: Iterable[Path]) -> bool:
    """Returns whether the path leads to one of the folders, or into one."""
    tops = [top for folder in folders for top in _destinations(folder)]
    return all(any(map(place.is_relative_to, tops)) for place in _destinations(path))


def _destinations(path: Path) -> tuple[Path, Path]:
    """Returns both readings of a path: the system follows a link before a `..`, and `abspath` does not."""
    return Path(os.path.realpath(path)), Path(os.path.realpath(os.path.abspath(path)))
