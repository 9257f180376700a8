"""Finds the symlinks that make one file of two that must differ."""

import os
from collections.abc import Sequence
from pathlib import Path

from clport.base import encoding
from clport.base.errors import OptionError
from clport.base.files import Change
from clport.portfile import stamp
from clport.project.include_graph import IncludeGraph, Root


def with_other_headers(root: Root, graph: IncludeGraph) -> Path | None:
    """Returns another name of the file, if under that name it includes headers that its port did not see."""
    for name in graph.names_elsewhere(root.source):
        if not set(graph.cache.headers_of(root.source, root.options.include_dirs, name)) <= set(root.headers):
            return name
    return None


def with_shared_texts(files: Sequence[Change]) -> list[Change]:
    """Returns a mirror's files, with one text for linked ports that differ only in the name in `#line`."""
    written: dict[str, Change] = {}
    for each in sorted(files, key=lambda each: (os.path.islink(each.path), each.path)):
        written.setdefault(os.path.realpath(each.path), each)
    pairs = ((each, written[os.path.realpath(each.path)]) for each in files)
    return [e._replace(data=first.data) if _is_same_port(e.data, first.data) else e for e, first in pairs]


def _is_same_port(first: bytes | None, second: bytes | None) -> bool:
    if not first or not second or first == second:
        return first == second
    return stamp.erased(encoding.decode(first)[0]) == stamp.erased(encoding.decode(second)[0])


def check_mirror(files: Sequence[Change]) -> None:
    """Raises `OptionError` unless each link in the mirror leads to a file of it with the same bytes."""
    written: dict[str, Change] = {}
    for each in sorted(files, key=lambda each: os.path.islink(each.path)):
        first = written.setdefault(os.path.realpath(each.path), each)
        if first.data != each.data:
            raise OptionError(f"{each.path} and {first.path} must differ, but are one file; delete the link")
        if first is each and os.path.islink(each.path) and each.is_needed:
            raise OptionError(f"{each.path} is a link to a file that is not the mirror's; delete the link")
