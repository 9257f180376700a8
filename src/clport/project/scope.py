"""Decides which files a run may write."""

import os
from dataclasses import dataclass
from pathlib import Path

from clport.project.settings import Finder


@dataclass(frozen=True)
class Scope:
    """The files and folders in which a run may replace files."""

    is_in_place: bool
    paths: frozenset[str]
    """The real paths of the named files and folders, as strings, which are quick to send to a worker."""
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
