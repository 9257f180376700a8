"""Finds the files that a run's outputs stand for, and those of them that a mirror needs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from clport.compiler.confinement import widest_reach_of
from clport.portfile.shared_shims import is_shim_header
from clport.project.include_graph import IncludeGraph, Root
from clport.project.layout import Layout
from clport.project.sources import Source
from clport.syntax.reach import Lookup


class Contents:
    """The named files, and the headers that some build of them reads."""

    def __init__(self, graph: IncludeGraph, roots: Iterable[Root]) -> None:
        self._inputs, self._cache = graph.inputs, graph.cache
        self._roots = dict.fromkeys(each for each in roots if each.is_named)
        sources = [each.source for each in self._inputs]
        sources += (source for root in self._roots for source in (root.source, *root.headers))
        self._written = [each for each in dict.fromkeys(sources) if not each.fault]
        self._reached: dict[tuple[Root, str], dict[Lookup, Source]] = {}

    def layout(self, base: Path, mirror: Path | None) -> Layout:
        """Returns where the files go, such that a mirror's includes find the mirror's headers."""
        folders = list(dict.fromkeys(each for root in self._roots for each in root.options.include_dirs))
        if not mirror:
            return Layout(base, None, self._written, folders)
        lookups = self._lookups({})
        sources = dict.fromkeys([*self._written, *(each for each in lookups.values() if not each.fault)])
        return Layout(base, mirror, list(sources), folders, list(lookups))

    def sources(self, inlined: Mapping[Root, str] | None = None) -> list[Source]:
        """Returns the files to write. `inlined` has the ports whose headers are written out in them."""
        if self._cache.follows_links:
            return self._written
        needed = [*(each.source for each in self._inputs), *self._lookups(inlined or {}).values()]
        return [each for each in dict.fromkeys(needed) if not each.fault]

    def _lookups(self, inlined: Mapping[Root, str]) -> dict[Lookup, Source]:
        """Returns the includes that some build may reach, each with its header."""
        found: dict[Lookup, Source] = {}
        included: set[Source] = set()
        for root in dict.fromkeys([*self._roots, *self._inputs]):
            # A host may also build a named header alone, or join it to a source as text.
            if root not in self._roots and root.source in included and not root.source.has_kernel:
                continue
            is_computed = any(each.has_computed_include for each in (root.source, *root.headers))
            if is_computed or self._as_written(root).keys() - found.keys():
                reached = self._reach(root, inlined.get(root, root.source.text))
                found.update(reached)
                included.update(reached.values())
        return found

    def _as_written(self, root: Root) -> dict[Lookup, Source]:
        return {e.lookup: e.header for e in self._cache.inclusions(root.source, root.options.include_dirs)}

    def _reach(self, root: Root, text: str) -> dict[Lookup, Source]:
        if (root, text) not in self._reached:
            found = widest_reach_of(str(root.source.path), text, root.options)
            reached = {each: self._cache.get(each.path) for each in found.lookups}
            if not found.is_complete:
                reached.update(self._as_written(root))
                reached.update((Lookup(e.path.parent, e.path.name), e) for e in root.headers)
            self._reached[root, text] = {
                lookup: each for lookup, each in reached.items() if not is_shim_header(each.text)
            }
        return self._reached[root, text]
