"""Finds the sources that the user's paths stand for."""

from pathlib import Path

from clport.base.errors import OptionError
from clport.project.discovery import discover, distinct
from clport.project.settings import Finder
from clport.project.sources import Source, SourceCache
from clport.verify import launch_file


def programs(paths: list[Path], finder: Finder, force_exclude: bool) -> list[Source]:
    """Returns each named file, and each file in a named folder that is more than a header."""
    files = distinct(discover(paths, finder, force_exclude=force_exclude))
    cache = SourceCache(False, paths)
    sources = [
        each
        for each in (cache.found(path, finder) for path in files)
        if each.path in paths or each.fault or each.has_kernel or launch_file.path_for(each.path).exists()
    ]
    if not sources and not force_exclude:
        raise OptionError(f"there is no kernel in {', '.join(map(str, paths))}")
    return sources
