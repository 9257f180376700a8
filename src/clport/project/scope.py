"""Which files a run may write."""

import os
from dataclasses import dataclass
from pathlib import Path

from clport.project.settings import Finder

_TOP_MARKS = ("clport.toml", ".git", ".hg")


@dataclass(frozen=True)
class Scope:
    is_in_place: bool
    paths: frozenset[str]
    """Real paths of the files and folders that the user gave. Strings are quick to send to a worker."""
    finder: Finder

    def may_write(self, path: Path) -> bool:
        if not self.is_in_place:
            return True
        real = Path(os.path.realpath(path))
        if not os.access(real.parent, os.W_OK):
            return False
        if str(real) in self.paths:
            return True
        is_inside = not self.paths.isdisjoint(map(str, real.parents))
        return is_inside and not self.finder.settings_for(path).exclude.match(path)


def project_of(path: Path) -> Path:
    """The top of the repository that has the file, or else the file's folder."""
    folders = Path(os.path.abspath(path)).parents
    tops = (each for each in folders if any(os.path.exists(each / mark) for mark in _TOP_MARKS))
    return Path(os.path.relpath(next(tops, folders[0])))
