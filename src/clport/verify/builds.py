"""Groups a file's launches by how its source must be built, so that each build serves all that it can."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from clport.base.errors import OptionError
from clport.options import Options
from clport.portfile.build_options import build_option
from clport.project.settings import Layer
from clport.syntax.bounds import Bounds
from clport.verify.launches import Defines, Launch, LaunchError, LaunchFile


@dataclass
class Build:
    options: Options
    """The options of the settings, overridden by the launches' and then by the command line's."""
    flags: tuple[str, ...] = ()
    """The launches' build options, other than -D and -I."""
    defines: dict[str, str] = field(default_factory=dict)
    """The defines that the launches name, by which a report tells builds apart."""
    launches: list[Launch] = field(default_factory=list)

    @property
    def standard(self) -> tuple[int, int] | None:
        return standard_of(self.flags)

    def driver_options(self, source: Path) -> tuple[str, ...]:
        """Returns the build options for a driver. They name the source's folder, which it cannot know."""
        defines = (f"{name}={value}" for name, value in (self.options.defines or {}).items())
        folders = (source.parent, *self.options.include_dirs)
        return (
            *self.flags,
            *(build_option("-D", each) for each in defines),
            *(build_option("-I", str(each.absolute())) for each in folders),
        )


def builds_of(file: LaunchFile, options: Options, command_line: Layer, folder: Path) -> list[Build]:
    """Returns the builds that a launch file needs.

    Raises `LaunchError`. A file with no launches is still built, with each set of its defines.
    """
    builds: dict[object, Build] = {}
    for launch in _named(file.launches) or [Launch("", ())]:
        conditions = launch.conditions.over(file.conditions)
        defines, folders, flags = _split(conditions.options)
        for name in folders:
            _check_folder(folder / name, folder, command_line)
        for each in conditions.defines:
            layer = Layer(
                defines={**defines, **each} or None, include_dirs=tuple(map(folder.joinpath, folders))
            )
            try:
                merged = command_line.over(layer.over(options))
            except OptionError as error:
                raise LaunchError(f"`defines`: {error}") from error
            values = merged.defines or {}
            named = {name: values[name] for name in layer.defines or () if name in values}
            key = frozenset(values.items()), merged.include_dirs, flags
            build = builds.setdefault(key, Build(merged, flags, named))
            complete = replace(launch, conditions=replace(conditions, defines=()))
            if file.launches and complete not in build.launches:
                build.launches.append(complete)
    return list(builds.values())


def _check_folder(named: Path, home: Path, command_line: Layer) -> None:
    """Refuses an include folder outside the repository, unless the command line names it.

    A launch file may be someone else's.
    """
    if not Bounds(home, command_line.include_dirs).holds(named):
        real = shlex.quote(os.path.realpath(named))
        raise LaunchError(f"`options`: -I leads outside the repository; to allow that, give -I {real}")


def standard_of(options: tuple[str, ...]) -> tuple[int, int] | None:
    versions = {f"-cl-std=cl{major}.{minor}": (major, minor) for major in (1, 2, 3) for minor in (0, 1, 2)}
    return next((versions[each.lower()] for each in reversed(options) if each.lower() in versions), None)


def _named(launches: tuple[Launch, ...]) -> list[Launch]:
    """Returns the launches, with a kernel's unnamed ones named by their numbers if it has several."""
    kernels = [each.kernel for each in launches]
    return [
        replace(each, name=each.name or str(number)) if kernels.count(each.kernel) > 1 else each
        for number, each in enumerate(launches, 1)
    ]


def _split(options: str) -> tuple[Defines, list[str], tuple[str, ...]]:
    try:
        words = iter(shlex.split(options))
    except ValueError as error:
        raise LaunchError(f"`options`: {error}") from error
    defines, folders, flags = {}, [], []
    for word in words:
        if word.startswith("-D"):
            name, equals, value = (word[2:] or next(words, "")).partition("=")
            defines[name] = value if equals else "1"
        elif word.startswith("-I"):
            folders.append(word[2:] or next(words, ""))
        else:
            flags.append(word)
    return defines, folders, tuple(flags)
