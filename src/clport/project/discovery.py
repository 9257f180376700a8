"""Expands the paths that a user names into files."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from clport.project.settings import Finder

SUFFIXES = frozenset({".cl", ".clh", ".ocl", ".opencl"})


def discover(
    paths: Iterable[Path],
    finder: Finder,
    *,
    force_exclude: bool = False,
    suffixes: Collection[str] = SUFFIXES,
    skip: Path | None = None,
) -> list[Path]:
    """Each file under each name that leads to it, in a stable order.

    A named file counts whatever its suffix. What cannot be read is listed too, so that its reader says
    why. Hidden folders, `skip` and links back to an enclosing folder are not entered.
    """
    skipped = {os.path.realpath(skip)} if skip else set()

    def is_excluded(path: Path, is_folder: bool) -> bool:
        return finder.settings_for(path).exclude.match(path, is_folder=is_folder)

    def walk(folder: Path, around: frozenset[str]) -> Iterator[Path]:
        try:
            entries = sorted(folder.iterdir())
        except OSError:
            yield folder
            return
        for path in entries:
            if os.path.isdir(path):
                real = os.path.realpath(path)
                is_loop = any(Path(each).is_relative_to(real) for each in around)
                if not (path.name.startswith(".") or is_loop or real in skipped or is_excluded(path, True)):
                    yield from walk(path, around | {real})
            elif path.suffix.lower() in suffixes or finder.settings_for(path).include.match(path):
                is_special = os.path.exists(path) and not os.path.isfile(path)  # a pipe would block
                if not is_special and not is_excluded(path, False):
                    yield path

    found: dict[str, Path] = {}
    for path in paths:
        is_folder = os.path.isdir(path)
        if not (force_exclude and is_excluded(path, is_folder)):
            for each in walk(path, frozenset({os.path.realpath(path)})) if is_folder else [path]:
                found.setdefault(os.path.abspath(each), each)
    return list(found.values())


def distinct(files: Iterable[Path]) -> list[Path]:
    """One name for each file, and not a link where there is a choice."""
    chosen: dict[str, Path] = {}
    for path in files:
        real = os.path.realpath(path)
        if real not in chosen or real == os.path.abspath(path):
            chosen[real] = path
    return list(chosen.values())
