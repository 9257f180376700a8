"""Turns the results of a tree's roots into the new text of each port and header."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from clport.base.diagnostics import Code, Diagnostic, about_file
from clport.compiler.emit import assembly
from clport.portfile import stamp
from clport.portfile.checks import about_port, lost_edits, lost_original, recovery_advice, unchecked_shims
from clport.portfile.unport import OneWayError
from clport.project import headers, links
from clport.project.contents import Contents
from clport.project.headers import HeaderNeeds
from clport.project.include_graph import IncludeGraph, Root
from clport.project.layout import Layout
from clport.project.leftovers import Leftovers
from clport.project.porting import Results
from clport.project.request import Request
from clport.project.roots import Result
from clport.project.shim_files import ShimFiles
from clport.project.sources import Source

_Errors = tuple[Diagnostic, ...]


class Texts:
    """The new texts of a run's files, given one set of results. `build` fills them in."""

    def __init__(
        self, request: Request, graph: IncludeGraph, layout: Layout, contents: Contents, results: Results
    ) -> None:
        self._graph, self._layout, self._results = graph, layout, results
        self._fresh = {root: e for root, e in results.items() if e.draft or e.original is not None}
        inlined = {root: e.draft.body.text for root, e in self._fresh.items() if e.draft and e.is_inlined}
        self.sources = dict.fromkeys(contents.sources(inlined))
        """The files that the run's outputs stand for, in order."""
        self.new: dict[Source, str] = {}
        self.shims = ShimFiles(request, graph, layout)

    def of(self, source: Source) -> str:
        """Returns the file's new text, or its present one if the run leaves it alone."""
        return self.new.get(source, source.text)

    def build(self, leftovers: Leftovers, changed: Collection[Source]) -> dict[Root, _Errors]:
        """Makes the texts, headers first. Returns the roots whose ports cannot be written, and why."""
        refused: dict[Root, _Errors] = {}
        for header, needs in self._header_needs().items():
            includers = [r for r, e in self._fresh.items() if header in r.headers and not e.is_inlined]
            may_lack_original = needs.needs_original and header.stamp and header.stamp.is_intact
            copy = leftovers.shared_copy(header, needs)
            may_write = self._graph.scope.may_write(header.path) and header not in changed
            if (includers or may_lack_original or copy) and may_write:
                errors = self._build_header(header, copy or header, needs)
                refused.update(dict.fromkeys(includers if errors else (), errors))
        for root, result in self._fresh.items():
            text = self.new[root.source] = self._root_text(root, result)
            if errors := self._losses(root.source, text) or self._obstacles(root, result, text):
                refused[root] = errors
        return refused

    def warnings(self) -> list[Diagnostic]:
        """Returns a warning for each edited port whose shims may hold an edit that its new text drops."""
        found = (unchecked_shims(str(each.path), each.text, text) for each, text in self.new.items())
        return [each for some in found for each in some]

    def mirrored(self) -> dict[Source, str]:
        """Returns the text of each file of a mirror.

        A current port is copied, but its stamp must not count the dead headers that the mirror lacks.
        """
        texts = {each: self.of(each) for each in self.sources}
        for root in (each for each in self._results if each.source not in self.new):
            source = root.source
            if source in texts and source.is_port_with_headers and root.is_current:
                texts[source] = stamp.with_fact(source.text, stamp.INCLUDES, self._digest(root, source.text))
        return texts

    def inputs(self) -> defaultdict[Source, set[Path]]:
        """Returns, for each output, the other files whose text it may hold."""
        found: defaultdict[Source, set[Path]] = defaultdict(set)
        for root, result in self._results.items():
            if result.draft and (result.is_inlined or self._layout.mirror):
                found[root.source].update(result.included)
            for path, sources in result.macro_sources.items():
                found[self._graph.cache.get(path)].update(sources)
        return found

    def _header_needs(self) -> dict[Source, HeaderNeeds]:
        found: defaultdict[Source, HeaderNeeds] = defaultdict(HeaderNeeds)
        for root, result in self._results.items():
            if result.draft:
                for key, versions in result.versions.items():
                    needs = found[self._graph.cache.get(key)]
                    needs.versions += versions
                    needs.target = needs.target or result.draft.target
            # In place, the original of a port whose headers are written out still includes them.
            uses_originals = result.original is not None or (result.is_inlined and not self._layout.mirror)
            for header in root.headers:
                if uses_originals:
                    found[header].needs_original = True
                elif not result.draft:
                    found[header].add_unchanged_includer(root.source, root.headers)
        return {header: needs for header, needs in found.items() if not header.fault}

    def _build_header(self, header: Source, start: Source, needs: HeaderNeeds) -> _Errors:
        """Makes a header's text from that of `start`, which is the header or its copy in the mirror."""
        try:
            text = headers.text_for(start, needs, is_numbered=bool(self._layout.mirror and not header.stamp))
        except OneWayError as error:
            message = f"this header cannot be ported again: {error}"
            return about_port(str(header.path), header.text, "error", message, recovery_advice(header.text))
        if not (errors := self._losses(header, text)):
            self.new[header] = text
        return errors

    def _root_text(self, root: Root, result: Result) -> str:
        if not result.draft:
            return root.source.text if result.original is None else result.original
        macros = {
            headers.macro_for(version, self.of(self._graph.cache.get(key)))
            for key, versions in result.versions.items()
            for version in versions
        }
        draft = assembly.defining(result.draft, sorted(macros - {""}))
        if result.included and not (result.is_inlined and self._layout.mirror):
            draft.facts[stamp.INCLUDES] = self._digest(root, draft.body.text)
        return self.shims.complete(root, result, draft)

    def _digest(self, root: Root, port: str) -> str:
        """Returns the `includes` fact of a port, from the headers that it will find in its place."""
        found = self._graph.cache.headers_of(root.source, root.options.include_dirs, None, self._is_kept)
        return headers.digest_of(found, port, self.new)

    def _is_kept(self, header: Source) -> bool:
        """Returns whether a port will find the header. A mirror lacks those that no build reads."""
        return header in self.sources or os.path.isfile(self._layout.place(header.path))

    def _losses(self, source: Source, text: str) -> _Errors:
        """Returns the errors for any work of the user's that `text` would not keep in place of `source`."""
        lost = lost_edits(str(source.path), source.text, text)
        if lost or self._layout.mirror or text == source.text:
            return lost
        return lost_original(str(source.path), source.text, text)

    def _obstacles(self, root: Root, result: Result, text: str) -> _Errors:
        """Returns an error if a link, the file's encoding or its folder keeps `text` from being written."""
        source = root.source
        if result.draft and (other := links.with_other_headers(root, self._graph)):
            message = f"this file is also {other}, where it includes other headers"
            advice = "replace the link with a copy, or use -o"
            return (about_file(Code.PART_OF_PROGRAM, "error", source.path, message, advice),)
        if text != source.text and not _can_encode(source, text):
            message = "a header that is written out in it has text that its encoding cannot hold"
            return (about_file(Code.UNREADABLE, "error", source.path, message, "save both as UTF-8"),)
        if text != source.text and not self._graph.scope.may_write(source.path):
            advice = "make its folder writable, or use -o"
            return (about_file(Code.UNREADABLE, "error", source.path, "cannot write it", advice),)
        return ()


def _can_encode(source: Source, text: str) -> bool:
    try:
        source.form.encode(text)
    except UnicodeEncodeError:
        return False
    return True
