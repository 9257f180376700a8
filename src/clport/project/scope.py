"""Which files a run may write."""

import os
from dataclasses import dataclass
from pathlib import Path

from clport.project.settings import Finder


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
