"""Decides which shim headers `restore` removes: those that nothing includes, and that nobody has edited."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from clport.base.diagnostics import Code, Diagnostic, about_file
from clport.base.errors import OptionError
from clport.base.files import Change, Expected, contents
from clport.project import shim_header
from clport.project.discovery import every_file
from clport.project.shim_header import StoredHeader
from clport.project.sources import Source, SourceCache
from clport.syntax.bounds import is_repository, repository_of


def plan(
    restored: Collection[Source], others: Sequence[Path], paths: Sequence[Path]
) -> tuple[list[Change], list[Diagnostic]]:
    """Returns the removals, and a warning for each header that stays although no user of it is found.

    The candidates are the headers that the `restored` files included, and `others`.
    """
    included = [each.shim_header for each in restored if each.shim_header]
    shims = sorted({Path(os.path.realpath(each)) for each in (*included, *others)})
    data = {each: contents(each) for each in shims}  # first, so that no later change goes unnoticed
    stored = list(filter(None, map(_load, shims)))
    if not stored:
        return [], []
    folders = [*paths, *(repository_of(each.parent) for each in (*shims, *(e.path for e in restored)))]
    folders += filter(None, map(_top_of_ports, stored))
    needed = set(_included_names(folders, shims, {each.key for each in restored if each.shim_header}))
    removals, warnings = [], []
    for each in (each for each in stored if needed.isdisjoint((each.path, Path(each.path.name)))):
        name = Path(os.path.relpath(each.path))
        if reason := _why_kept(each):
            message = f"this shim header is not removed, since {reason}"
            warnings.append(
                about_file(Code.EDITED_PORT, "warning", name, message, "delete it if you do not need it")
            )
        else:
            removals.append(Change(name, None, expected=Expected(data[each.path]), is_shared=True))
    return removals, warnings


def _load(path: Path) -> StoredHeader | None:
    try:
        return shim_header.load(path)
    except OptionError:
        return None


def _top_of_ports(stored: StoredHeader) -> Path | None:
    """Returns the folder that holds all the header's ports, unless it is unknown or is the whole disk."""
    height, folders = stored.header.height, stored.path.parents
    return folders[height] if height is not None and height < len(folders) - 1 else None


def _why_kept(stored: StoredHeader) -> str:
    """Returns why a header with no known user must stay, or an empty string."""
    if stored.is_edited or stored.preamble.strip():
        return "it was edited"
    if stored.may_be_edited:
        return "it has no checksum, and may have been edited"
    is_within_repository = stored.header.height is None and is_repository(repository_of(stored.path.parent))
    if not (_top_of_ports(stored) or is_within_repository):
        return "ports outside the searched folders may include it"
    return ""


def _included_names(folders: Sequence[Path], shims: Sequence[Path], skipped: set[Path]) -> Iterator[Path]:
    """Yields the real path of each port's shim header, and the last part of the name in other includes."""
    for path in every_file(folders, with_hidden=True):
        source = SourceCache(follows_links=True).get(path)
        if source.key in skipped or not (source.stamp or any(e.name in source.text for e in shims)):
            continue
        if source.shim_header:
            yield Path(os.path.realpath(source.shim_header))
        yield from (Path(Path(name).name) for name, _ in source.included_names)
