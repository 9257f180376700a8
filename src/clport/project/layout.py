"""Where each file of a run goes: back where it was, or into a mirror."""

import os
from collections.abc import Iterable, Sequence
from itertools import starmap
from pathlib import Path

from clport.options import OptionError
from clport.project.sources import Source


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def common_folder(paths: Iterable[Path]) -> Path:
    folders = [absolute(each if os.path.isdir(each) else each.parent) for each in paths]
    return Path(os.path.commonpath(folders))


class Layout:
    def __init__(
        self, base: Path, mirror: Path | None, sources: Sequence[Source], include_dirs: Sequence[Path]
    ) -> None:
        """A header from an outside `-I` folder goes to the mirror's top, so that `-I MIRROR` finds it.

        Where that cannot work, as for `#include "../x.h"`, the mirror starts further up.
        """
        self.base = base
        self._mirror = mirror
        self._folders = [absolute(each) for each in include_dirs]
        if not mirror:
            return
        files = [each.path for each in sources]
        beside = [(each.path, name) for each in sources for name in each.names_beside]
        places = [self._inside(each) for each in files]
        if None in places or len(set(places)) < len(places) or not all(starmap(self._stays_in, beside)):
            climbs = (path.parent.joinpath(*[".."] * name.parts.count("..")) for path, name in beside)
            self.base = common_folder([base, *files, *climbs])

    def _stays_in(self, includer: Path, name: Path) -> bool:
        """Whether the mirror's includer finds the mirror's header, and not the source's."""
        place = self._inside(includer) or Path()
        return Path(os.path.normpath(place.parent / name)) == self._inside(includer.parent / name)

    def _inside(self, path: Path) -> Path | None:
        folders = (each for each in (self.base, *self._folders) if absolute(path).is_relative_to(each))
        return next((absolute(path).relative_to(each) for each in folders), None)

    def place(self, path: Path) -> Path:
        return self._mirror / (self._inside(path) or path.name) if self._mirror else path

    def include_name(self, header: Path, includer: Path) -> str:
        """Between real folders, since `..` leads out of a linked folder's target."""
        folder, place = os.path.realpath(self.place(includer).parent), self.place(header)
        real = Path(os.path.realpath(place.parent), place.name)
        name = Path(os.path.relpath(real, folder)).as_posix()
        if not name.isprintable() or '"' in name or "\\" in name:
            raise OptionError(f"no `#include` can name {name}; give --shim-header another name")
        return name

    def shim_header(self, name: Path) -> Path:
        """Where `--shim-header NAME` is, among the sources."""
        given = absolute(name)
        if self._mirror and given.is_relative_to(absolute(self._mirror)):
            return self.base / given.relative_to(absolute(self._mirror))
        if given.is_relative_to(self.base):
            return given
        above = () if self._mirror else (each / name for each in (self.base, *self.base.parents))
        return next(filter(os.path.isfile, above), self.base / name)
