"""Finds the symlinks that make one file of two that must differ."""

import os
from collections.abc import Sequence
from pathlib import Path

from clport.base.errors import OptionError
from clport.base.files import Change
from clport.project.include_graph import IncludeGraph, Root


def with_other_headers(root: Root, graph: IncludeGraph) -> Path | None:
    """Returns another name of the file, if under that name it includes headers that its port did not see."""
    for name in graph.names_elsewhere(root.source):
        if not set(graph.cache.headers_of(root.source, root.options.include_dirs, name)) <= set(root.headers):
            return name
    return None


def check_mirror(files: Sequence[Change]) -> None:
    """Raises `OptionError` unless each link in the mirror leads to a file of it with the same bytes."""
    written: dict[str, Change] = {}
    for each in sorted(files, key=lambda each: os.path.islink(each.path)):
        first = written.setdefault(os.path.realpath(each.path), each)
        if first.data != each.data:
            raise OptionError(f"{each.path} and {first.path} must differ, but are one file; delete the link")
        if first is each and os.path.islink(each.path) and each.is_needed:
            raise OptionError(f"{each.path} is a link to a file that is not the mirror's; delete the link")
