"""Works out every file that porting a tree writes. It writes none, so all modes agree."""

import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from clport.base import encoding
from clport.base.diagnostics import Diagnostic, has_error
from clport.base.errors import OptionError
from clport.base.files import Change, Expected
from clport.base.permissions import is_exposed
from clport.portfile import stamp
from clport.portfile.checks import about_port
from clport.project import findings, links, outcomes, porting
from clport.project.changes import Plan, Planner
from clport.project.contents import Contents
from clport.project.include_graph import IncludeGraph
from clport.project.layout import absolute, common_folder
from clport.project.leftovers import Leftovers, base_of_mirror
from clport.project.request import Progress, Request
from clport.project.roots import Result
from clport.project.sources import Source, SourceCache
from clport.project.texts import Texts


def planner(request: Request, progress: Progress = lambda done, total: None) -> Planner:
    """Ports the files, and returns the function that makes the plan for writing them."""
    base = common_folder(request.paths)
    if request.mirror and request.mirror.resolve() == base.resolve():
        request = replace(request, mirror=None)
    return _Planner(request, base, progress).plan


def check(
    request: Request, progress: Progress = lambda done, total: None
) -> dict[Diagnostic, Collection[Path]]:
    """Returns errors for vendor code that is neither ported nor guarded, and for edits that need porting.

    Each comes with the files that it fails.
    """
    made = planner(replace(request, is_check=True, only_guards=True, follow_includes=True), progress)(())
    found, cache = [each for each in made.diagnostics if each.severity == "error"], SourceCache(True)
    for change in made.changes:
        old = cache.get(change.path)
        new = encoding.decode(change.data or b"")[0]
        if stamp.digest(stamp.erased(old.text)) != stamp.digest(stamp.erased(new)):
            message = "an edit since the last port needs porting"
            found += about_port(str(old.path), old.text, "error", message, "run `clport rewrite --in-place`")
    return replace(made, diagnostics=found).affected


class _Planner:
    def __init__(self, request: Request, base: Path, progress: Progress) -> None:
        self._request = request
        self._graph = graph = IncludeGraph(
            request.paths, request.finder, request.mirror, request.force_exclude, request.follow_includes
        )
        self._results = porting.port_roots(graph, request, progress)
        self._contents = Contents(graph, self._results)
        if request.mirror:
            base = base_of_mirror(request.mirror, base, graph)
        self._layout = self._contents.layout(base, request.mirror)
        self._sources = self._contents.sources()
        self._leftovers = Leftovers(graph, self._layout, list(self._results), self._sources)
        self._changed = porting.read_differently(self._results, graph.cache)

    def plan(self, changed: Collection[Path]) -> Plan:
        """Returns a plan that leaves alone the `changed` files, and all that include them."""
        self._changed.update(each for each in self._sources if each.path in changed)
        porting.drop_changed(self._results, self._changed)
        texts = self._texts()
        changes, warnings = texts.shims.changes(self._results)
        changes = self._needed(changes + self._source_changes(texts))
        failed = {root.source for root, result in self._results.items() if has_error(result.diagnostics)}
        diagnostics = self._diagnostics(texts, changes) + warnings
        if not (failed or self._request.only_guards):
            diagnostics += findings.unmatched_parameters(str(self._request.paths[0]), self._results, texts)
        inputs = {each.source for each in (*self._graph.inputs, *self._results) if each.is_named} - failed
        ported = sum(texts.of(each) != each.text for each in inputs)
        unique = list(dict.fromkeys(diagnostics))
        counts = ported, len(inputs) - ported, len(failed)
        each_root = partial(outcomes.of_tree, self._results, texts, self._layout, unique)
        return Plan(
            changes, unique, self._layout.base, *counts, self._roots_by_diagnostic(), outcomes=each_root
        )

    def _roots_by_diagnostic(self) -> dict[Diagnostic, set[Path]]:
        found: dict[Diagnostic, set[Path]] = {}
        for root, result in self._results.items():
            for each in result.diagnostics:
                found.setdefault(each, set()).add(root.source.path)
        return found

    def _texts(self) -> Texts:
        """Returns the new texts. A refused root stays as it is, which changes what its headers must offer."""
        while True:
            texts = Texts(self._request, self._graph, self._layout, self._contents, self._results)
            if not (refused := texts.build(self._leftovers, self._changed)):
                return texts
            for root, reasons in refused.items():
                self._results[root] = Result(self._results[root].diagnostics + reasons)

    def _diagnostics(self, texts: Texts, changes: list[Change]) -> list[Diagnostic]:
        results, severity = self._results, self._request.staleness
        written: dict[Source, str] = {each: texts.of(each) for each in texts.sources}
        return [
            *(each for result in results.values() for each in result.diagnostics),
            *texts.warnings(),
            *findings.unnamed_includers(self._graph, results, texts, severity),
            *findings.included_kernels(results, texts),
            *texts.shims.unshared(results),
            *self._leftovers.findings(changes, written, texts.shims.headers, severity),
        ]

    def _source_changes(self, texts: Texts) -> list[Change]:
        """Returns a change for each file of a mirror, or in place for each that differs. Roots come last."""
        mirror, inputs = self._request.mirror, texts.inputs()
        new = texts.mirrored() if mirror else {each: texts.of(each) for each in texts.sources}
        roots = {root.source for root in self._results}
        real = {os.path.realpath(each.path) for each in new} if mirror else set()
        changes = []
        for source in sorted(new, key=roots.__contains__):
            text, path = new[source], self._layout.place(source.path)
            if os.path.realpath(path) in real:
                raise OptionError(f"{path} is one of the sources; choose another folder for -o")
            change = Change(path, source.form.encode(text), source.path, (source.path, *inputs[source]))
            if mirror:
                changes.append(change)
            elif text != source.text:
                expected = Expected(source.form.encode(source.text))
                changes.append(change._replace(expected=expected, is_shared=source not in roots))
        return changes

    def _needed(self, changes: list[Change]) -> list[Change]:
        """Returns the changes that alter a file's bytes or narrow its permissions, in writing order."""
        mirror = self._request.mirror
        if mirror:
            changes = links.with_shared_texts(changes)
            links.check_mirror(changes)
        if mirror and not mirror.exists():  # its folders take their permissions from the first files in them
            changes.sort(key=lambda e: not (e.like and absolute(e.like).is_relative_to(self._layout.base)))
        is_dry = self._request.is_check
        return [e for e in changes if e.is_needed or (not is_dry and is_exposed(e.path, e.inputs))]
