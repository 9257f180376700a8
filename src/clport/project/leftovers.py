"""The files in a mirror that a run does not write, and what is wrong with them afterwards."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clport.base.diagnostics import Code, Diagnostic, Severity
from clport.base.files import Change
from clport.portfile import stamp
from clport.project import headers, shim_header
from clport.project.discovery import every_kernel
from clport.project.include_graph import IncludeGraph, Root
from clport.project.layout import Layout, absolute
from clport.project.sources import Source


def base_of_mirror(mirror: Path, base: Path, graph: IncludeGraph) -> Path:
    """Returns the folder that an existing mirror stands for: `base`, or one above it.

    A higher folder is taken if it has the source of each port that the lower one has, and of more.
    """
    if not os.path.isdir(mirror):
        return base
    files = every_kernel(mirror, graph.finder, lambda each: base / each.relative_to(mirror))
    ports = [each.relative_to(mirror) for each in files if graph.cache.get(each).stamp]
    best = {each for each in ports if os.path.isfile(base / each)}
    for folder in base.parents:
        if len(best) == len(ports) or folder.resolve() == mirror.resolve():
            break
        if (found := {each for each in ports if os.path.isfile(folder / each)}) > best:
            base, best = folder, found
    return base


class Leftovers:
    """What earlier runs or the user put in a mirror. There are none in place."""

    def __init__(self, graph: IncludeGraph, layout: Layout, roots: Sequence[Root], sources: Sequence[Source]):
        self._cache, self._paths, self._layout, self._roots = graph.cache, graph.paths, layout, roots
        self._ours = {absolute(layout.place(each.path)) for each in sources if layout.mirror}
        self._headers: dict[Source, list[Source]] = {}
        """Each leftover, with the mirror's headers that it includes."""
        mirror, base = layout.mirror, layout.base
        if mirror and os.path.isdir(mirror):
            given = (absolute(each) for root in roots for each in root.options.include_dirs)
            inside = (mirror / each.relative_to(base) for each in given if each.is_relative_to(base))
            folders = (mirror, *dict.fromkeys(inside))
            found = every_kernel(mirror, graph.finder, lambda each: base / each.relative_to(mirror))
            leftovers = (self._cache.get(each) for each in found if absolute(each) not in self._ours)
            self._headers = {each: self._cache.headers_of(each, folders) for each in leftovers}

    def shared_copy(self, header: Source, needs: headers.HeaderNeeds) -> Source | None:
        """Returns the mirror's header if earlier ports need its versions, and adds those to `needs`."""
        copy = self._cache.get(self._layout.place(header.path)) if self._headers else None
        users = [each for each, found in self._headers.items() if copy in found and not self._is_orphan(each)]
        if not copy or not users or header.stamp or (copy.stamp and not copy.stamp.is_intact):
            return None
        if copy.original != header.text:
            return None
        for each in users:
            needs.add_unchanged_includer(each, self._headers[each])
        return copy

    def findings(
        self,
        changes: Sequence[Change],
        texts: Mapping[Source, str],
        shims: Mapping[Path, shim_header.ShimHeader],
        severity: Severity,
    ) -> list[Diagnostic]:
        """Returns a finding for each leftover that is stale or in the way. `texts` has all the outputs."""
        return [
            Diagnostic(Code.STALE_MIRROR.value, severity, message, advice, str(path))
            for path, message, advice in (*self._stale(changes, texts, shims), *self._hiding())
        ]

    def _is_orphan(self, leftover: Source) -> bool:
        source = self._layout.base / leftover.key.relative_to(absolute(self._layout.mirror or Path()))
        folders = (absolute(each) for each in self._paths if os.path.isdir(each))
        return any(map(source.is_relative_to, folders)) and not os.path.exists(source)

    def _stale(
        self,
        changes: Sequence[Change],
        texts: Mapping[Source, str],
        shims: Mapping[Path, shim_header.ShimHeader],
    ) -> Iterator[tuple[Path, str, str]]:
        """Yields the ports whose source is gone, or whose header changes under them."""
        place, advice = self._layout.place, "delete it, or name its source"
        changed = {absolute(each.path) for each in changes}
        copies = {self._cache.get(place(each.path)): text for each, text in texts.items() if self._headers}
        kinds = {absolute(place(path)): each.kind for path, each in shims.items()}
        for leftover, included in self._headers.items():
            if not (made := leftover.stamp):
                continue
            kind = shim_header.kind_of(made.target, made.features.switches if made.features else ())
            if self._is_orphan(leftover):
                yield leftover.path, "the source of this port is gone", advice
            elif kinds.get(absolute(leftover.shim_header or leftover.path), kind) != kind or (
                any(each.key in changed for each in included)
                and stamp.HEADER not in made.facts
                and made.facts.get(stamp.INCLUDES) != headers.digest_of(included, leftover.text, copies)
            ):
                message = "this port includes a header that changes, and its source was not named"
                yield leftover.path, message, advice

    def _hiding(self) -> Iterator[tuple[Path, str, str]]:
        """Yields the leftovers that a compiler would find before the header that is meant."""
        place = self._layout.place
        for root in (each for each in self._roots if each.is_named and self._layout.mirror):
            for each in self._cache.inclusions(root.source, root.options.include_dirs):
                for path in map(place, each.missed):
                    if absolute(path) not in self._ours and os.path.isfile(path):
                        yield path, f"this file has no source, and hides {place(each.path)}", "delete it"
