"""Where each file of a run goes: back where it was, or into a mirror."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def common_folder(paths: Iterable[Path]) -> Path:
    folders = [absolute(each if os.path.isdir(each) else each.parent) for each in paths]
    return Path(os.path.commonpath(folders))


class Layout:
    def __init__(self, base: Path, mirror: Path | None, files: Sequence[Path], include_dirs: Sequence[Path]):
        """A header from an outside `-I` folder goes to the mirror's top, so that `-I MIRROR` finds it.

        Where that cannot work, as for `#include "../x.h"`, the mirror starts further up.
        """
        self.base = base
        self._mirror = mirror
        self._folders = [absolute(each) for each in include_dirs]
        places = [self._inside(each) for each in files] if mirror else []
        if None in places or len(set(places)) < len(places):
            self.base = common_folder([base, *files])

    def _inside(self, path: Path) -> Path | None:
        folders = (each for each in (self.base, *self._folders) if absolute(path).is_relative_to(each))
        return next((absolute(path).relative_to(each) for each in folders), None)

    def place(self, path: Path) -> Path:
        return self._mirror / (self._inside(path) or path.name) if self._mirror else path

    def shim_header(self, name: Path) -> Path:
        """Where `--shim-header NAME` is, among the sources."""
        given = absolute(name)
        if self._mirror and given.is_relative_to(absolute(self._mirror)):
            return self.base / given.relative_to(absolute(self._mirror))
        if given.is_relative_to(self.base):
            return given
        above = () if self._mirror else (each / name for each in (self.base, *self.base.parents))
        return next(filter(os.path.isfile, above), self.base / name)
