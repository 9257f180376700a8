"""Finds the sources that the user's paths stand for."""

from contextlib import suppress
from pathlib import Path

from clport.base.errors import OptionError
from clport.project.discovery import discover, distinct
from clport.project.settings import Finder
from clport.project.sources import Source, SourceCache
from clport.verify import launch_file
from clport.verify.builds import builds_of
from clport.verify.launches import Buffer, Image, LaunchError, Stored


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


def files_read(source: Source, finder: Finder, cache: SourceCache) -> list[Path]:
    """Returns the files whose text or data may show in a source's report or recording."""
    if source.fault:
        return []
    settings, folder = finder.settings_for(source.path), source.path.parent
    options = settings.options_for(source.path, source.text)
    files = [launch_file.path_for(source.path), *cache.files_behind(source, options)]
    with suppress(LaunchError):
        file = launch_file.find(source.path, source.text)
        files += [folder / file.port] if file.port else []
        for launch in file.launches:
            data = (each.data for each in launch.arguments.values() if isinstance(each, Buffer | Image))
            files += (folder / each.path for each in data if isinstance(each, Stored))
        for build in builds_of(file, options, settings.flags, folder):
            files += cache.files_behind(source, build.options)
    return files
