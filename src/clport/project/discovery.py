"""Expands the paths that a user names into files."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

from clport.base.files import is_temporary
from clport.project.settings import Finder
from clport.syntax.bounds import VERSION_CONTROL

SUFFIXES = frozenset({".cl", ".clh", ".ocl", ".opencl"})
_Test = Callable[[Path], bool]


def discover(
    paths: Iterable[Path],
    finder: Finder,
    *,
    force_exclude: bool = False,
    suffixes: Collection[str] = SUFFIXES,
    skip: Path | None = None,
) -> list[Path]:
    """Returns each file under each name that leads to it, in a stable order.

    A named file counts whatever its suffix. What cannot be read is listed too, so that its reader says
    why. Hidden files and folders, `skip` and links back to an enclosing folder are passed over.
    """
    skipped = {os.path.realpath(skip)} if skip else set()

    def is_excluded(path: Path, is_folder: bool) -> bool:
        return finder.settings_for(path).exclude.match(path, is_folder=is_folder)

    def enters(folder: Path) -> bool:
        return os.path.realpath(folder) not in skipped and not is_excluded(folder, True)

    def takes(file: Path) -> bool:
        return _is_wanted(file, finder, suffixes) and not is_excluded(file, False)

    found: dict[str, Path] = {}
    for path in paths:
        is_folder = os.path.isdir(path)
        if not (force_exclude and is_excluded(path, is_folder)):
            for each in _walk(path, takes, enters) if is_folder else [path]:
                found.setdefault(os.path.abspath(each), each)
    return list(found.values())


def every_kernel(
    folder: Path, finder: Finder, source_of: Callable[[Path], Path] = lambda path: path
) -> list[Path]:
    """Returns the kernel files in a folder, even those that the settings exclude.

    For a file in a mirror, `source_of` gives the file whose settings count.
    """
    return list(_walk(folder, lambda file: _is_wanted(source_of(file), finder, SUFFIXES), lambda _: True))


def every_file(folders: Iterable[Path], *, with_hidden: bool = False) -> Iterator[Path]:
    """Yields each plain file in the folders once, whatever its suffix, but none in `.git` or `.hg`."""

    def is_visited(name: str) -> bool:
        return name.lower() not in VERSION_CONTROL and (with_hidden or not name.startswith("."))

    done: set[str] = set()
    for folder, below, names in chain.from_iterable(map(os.walk, folders)):
        if (real := os.path.realpath(folder)) in done:
            below.clear()
            continue
        done.add(real)
        below[:] = sorted(filter(is_visited, below))
        for path in (Path(folder, each) for each in sorted(names) if is_visited(each)):
            if os.path.isfile(path) and not path.is_symlink() and not is_temporary(path):
                yield path


def _is_wanted(file: Path, finder: Finder, suffixes: Collection[str]) -> bool:
    return file.suffix.lower() in suffixes or finder.settings_for(file).include.match(file)


def _walk(folder: Path, takes: _Test, enters: _Test, around: frozenset[str] = frozenset()) -> Iterator[Path]:
    try:
        entries = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    except OSError:
        yield folder
        return
    around |= {os.path.realpath(folder)}
    for path in entries:
        if os.path.isdir(path):
            real = os.path.realpath(path)
            is_loop = any(Path(each).is_relative_to(real) for each in around)
            if not is_loop and enters(path):
                yield from _walk(path, takes, enters, around)
        elif takes(path) and (os.path.isfile(path) or not os.path.exists(path)):  # a pipe would block
            yield path


def distinct(files: Iterable[Path]) -> list[Path]:
    """Returns one name for each file, and not a link where there is a choice."""
    chosen: dict[str, Path] = {}
    for path in files:
        real = os.path.realpath(path)
        if real not in chosen or real == os.path.abspath(path):
            chosen[real] = path
    return list(chosen.values())
