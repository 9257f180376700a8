"""Finds every file whose text can change a port."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from clport.options import Options
from clport.project.discovery import discover
from clport.project.request import Request
from clport.project.settings import Finder
from clport.project.sources import Source, SourceCache
from clport.targets import TARGETS, lookup


def headers_of(path: Path, text: str, options: Options) -> list[Path]:
    """Returns all that a source may include.

    Headers in branches that no build takes count too, since clport searches them to infer the vendor.
    """
    return SourceCache(False).files_behind(Source(path, path.absolute(), text), options)[1:]


def of_source(path: Path, headers: Iterable[Path], finder: Finder) -> list[Path]:
    """Returns the source, its headers, its settings and its profile. A pipe has no time to compare."""
    found = filter(os.path.isfile, [path, *headers, *finder.files_for(path), *_profile(finder, path)])
    return [_plain(each.absolute() if path.is_absolute() else each) for each in found]


def of_tree(request: Request) -> list[Path]:
    """Returns the same for each source of a tree, and its folders, which change when a source is added."""
    finder, cache = request.finder, SourceCache(False, request.paths)
    found = list(_folders(request.paths, request.mirror))
    for path in discover(request.paths, finder, force_exclude=request.force_exclude, skip=request.mirror):
        source = cache.found(path, finder)
        found += of_source(path, cache.files_behind(source, finder.options_for(path, source.text)), finder)
    return found


def _folders(paths: Iterable[Path], mirror: Path | None) -> Iterator[Path]:
    skipped = mirror and os.path.realpath(mirror)
    for top, names, _ in (each for path in paths for each in os.walk(path)):
        yield Path(top)
        names[:] = sorted(e for e in names if e[0] != "." and os.path.realpath(Path(top, e)) != skipped)


def _profile(finder: Finder, source: Path) -> list[Path]:
    settings = finder.settings_for(source)
    target = settings.flags.target or settings.base.target
    if target is None or target in TARGETS or lookup.PRESENT.fullmatch(target):
        return []
    return [lookup.path_of(target)]


def _plain(path: Path) -> Path:
    """Returns the path with no `..` after a name. Ninja drops the pair, even where the name is a link."""
    short, real = os.path.normpath(path), os.path.realpath(path)
    return Path(short if os.path.realpath(short) == real else real)
