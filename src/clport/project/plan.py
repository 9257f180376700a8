"""Works out every file that porting a tree writes. It writes none, so all modes agree."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from clport.base import encoding
from clport.base.diagnostics import Code, Diagnostic, Severity, has_error, unreadable
from clport.base.errors import OptionError
from clport.base.files import Change, Expected, contents
from clport.base.permissions import is_exposed
from clport.catalog.extensions import HINT
from clport.compiler.compilation import checksum
from clport.compiler.confinement import refusals
from clport.compiler.emit import assembly
from clport.portfile import duties, parameter_options, stamp
from clport.portfile.checks import about_port, changed_meanwhile, lost_edits, lost_original, other_target
from clport.portfile.shared_shims import is_at
from clport.portfile.unport import OneWayError
from clport.project import headers, links, parallel, shim_header
from clport.project.changes import Plan, Planner
from clport.project.contents import Contents
from clport.project.include_graph import IncludeGraph, Root
from clport.project.layout import absolute, common_folder
from clport.project.leftovers import Leftovers
from clport.project.roots import Result, Task
from clport.project.settings import Finder
from clport.project.sources import Source, SourceCache, key_of

Progress = Callable[[int, int], None]
"""Is told how many files are done, and of how many."""


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    finder: Finder = field(default_factory=Finder)
    mirror: Path | None = None
    """None to port in place."""
    shim_header: Path | None = None
    force_exclude: bool = False
    follow_includes: bool = False
    is_check: bool = False
    """Whether it is an error that something cannot be brought up to date."""
    only_guards: bool = False
    """Whether files that are not ports are only checked for unguarded vendor code."""
    jobs: int | None = None


def planner(request: Request, progress: Progress = lambda done, total: None) -> Planner:
    """Ports the files, and returns what makes the plan for writing them."""
    base = common_folder(request.paths)
    if request.mirror and request.mirror.resolve() == base.resolve():
        request = replace(request, mirror=None)
    return _Planner(request, base, progress).plan


def check(request: Request, progress: Progress = lambda done, total: None) -> list[Diagnostic]:
    """Vendor code that is neither ported nor guarded, and ports whose edits need porting."""
    made = planner(replace(request, is_check=True, only_guards=True, follow_includes=True), progress)(())
    found, cache = [each for each in made.diagnostics if each.severity == "error"], SourceCache(True)
    for change in made.changes:
        old = cache.get(change.path)
        new = encoding.decode(change.data or b"")[0]
        if stamp.digest(stamp.erased(old.text)) != stamp.digest(stamp.erased(new)):
            message = "an edit since the last port needs porting"
            found += about_port(str(old.path), old.text, "error", message, "run `clport rewrite --in-place`")
    return found


class _Planner:
    def __init__(self, request: Request, base: Path, progress: Progress) -> None:
        self._request, self._progress = request, progress
        self._graph = IncludeGraph(
            request.paths, request.finder, request.mirror, request.force_exclude, request.follow_includes
        )
        self._cache, self._scope = self._graph.cache, self._graph.scope
        self._results: dict[Root, Result] = {}
        self._port_all()
        self._contents = Contents(self._graph, self._results)
        self._layout = self._contents.layout(base, request.mirror)
        self._sources = dict.fromkeys(self._contents.sources())
        self._leftovers = Leftovers(self._graph, self._layout, list(self._results), list(self._sources))
        self._changed: set[Source] = set()
        self._texts: dict[Source, str] = {}
        self._shims: dict[Path, shim_header.ShimHeader] = {}

    def _port_all(self) -> None:
        self._port(self._graph.roots)
        # A file with kernels that only dead branches include is a program of its own after all.
        reached = {root.source for root in self._results}
        for root, result in self._results.items():
            is_known = result.draft or result.original is not None
            reached.update(map(self._cache.get, result.included) if is_known else root.headers)
        self._port([e for e in self._graph.inputs if e.source not in reached and e.source.has_kernel])
        # And one that a macro names in an `#include` is a header.
        included: set[Source] = set()
        for root, result in self._results.items():
            found = [each for each in map(self._cache.get, result.included) if each is not root.source]
            root.headers = list(dict.fromkeys(root.headers + found))
            included.update(found if result.draft else ())
        self._results = {root: each for root, each in self._results.items() if root.source not in included}

    def _port(self, roots: list[Root]) -> None:
        settled = {root: self._settled(root) for root in roots}
        self._results.update((root, each or Result()) for root, each in settled.items())
        waiting = [root for root, each in settled.items() if not each]
        request = self._request
        tasks = [
            Task(
                root.source.path,
                root.source.text,
                root.options,
                self._scope,
                request.is_check,
                request.only_guards and not root.source.stamp,
            )
            for root in waiting
        ]
        for done, (index, result) in enumerate(
            parallel.results(tasks, request.jobs or parallel.processors())
        ):
            self._results[waiting[index]] = result
            self._progress(done + 1, len(tasks))

    def _settled(self, root: Root) -> Result | None:
        """The result of a file that takes no work."""
        source = root.source
        if not root.is_named:
            return Result()
        if source.fault:
            return Result((unreadable(str(source.path), source.fault),))
        is_suspect = self._cache.may_lead_outside(source, root.options.include_dirs)
        if is_suspect and (refused := refusals(str(source.path), source.text, root.options)):
            return Result(refused)
        if source.stamp and root.is_current:
            return Result(other_target(str(source.path), source.text, source.stamp, root.options))
        return None

    def _leave_alone(self, changed: Collection[Path]) -> None:
        """Drops the ports of files that changed after they were read, and of all that include them."""
        self._changed.update(each for each in self._sources if each.path in changed)
        for result in self._results.values():
            read = ((self._cache.get(path), seen) for path, seen in result.checksums.items())
            self._changed.update(
                each for each, seen in read if not each.fault and checksum(each.text) != seen
            )
        for root in (each for each in self._results if each.is_named):
            if found := [each for each in (root.source, *root.headers) if each in self._changed]:
                self._results[root] = Result(tuple(changed_meanwhile(str(each.path)) for each in found))

    def plan(self, changed: Collection[Path]) -> Plan:
        self._leave_alone(changed)
        while refused := self._write_texts():
            # These stay as they are, which changes what their headers must offer.
            for root, reasons in refused.items():
                self._results[root] = Result(self._results[root].diagnostics + reasons)
        changes = self._changes()
        diagnostics = [each for result in self._results.values() for each in result.diagnostics]
        diagnostics += self._unnamed_includers() + self._included_kernels() + self._unshared_shims()
        texts = {each: self._texts.get(each, each.text) for each in self._sources}
        diagnostics += self._leftovers.findings(changes, texts, self._shims, self._severity)
        failed = {root.source for root, result in self._results.items() if has_error(result.diagnostics)}
        inputs = {each.source for each in (*self._graph.inputs, *self._results) if each.is_named} - failed
        ported = sum(self._texts.get(each, each.text) != each.text for each in inputs)
        diagnostics += () if failed or self._request.only_guards else self._unmatched_parameters()
        unique = list(dict.fromkeys(diagnostics))
        return Plan(changes, unique, self._layout.base, ported, len(inputs) - ported, len(failed))

    def _unmatched_parameters(self) -> tuple[Diagnostic, ...]:
        """A name need only be in one of the files."""
        roots = [root for root in self._results if root.is_named]
        texts = (self._texts.get(root.source, root.source.text) for root in roots)
        found = (duty for text in texts for duty in duties.read(text))
        return parameter_options.unmatched(str(self._request.paths[0]), (e.options for e in roots), found)

    def _write_texts(self) -> dict[Root, tuple[Diagnostic, ...]]:
        """Returns the roots whose ports cannot be written, and why."""
        self._texts, self._shims = {}, {}
        fresh = {root: e for root, e in self._results.items() if e.draft or e.original is not None}
        inlined = {root: e.draft.body.text for root, e in fresh.items() if e.draft and e.is_inlined}
        self._sources = dict.fromkeys(self._contents.sources(inlined))
        refused = {}
        for header, needs in self._header_needs().items():
            includers = [r for r, e in fresh.items() if header in r.headers and not e.is_inlined]
            is_wanting = needs.needs_original and header.stamp and header.stamp.is_intact
            copy = self._leftovers.shared_copy(header, needs)
            may_write = self._scope.may_write(header.path) and header not in self._changed
            if (includers or is_wanting or copy) and may_write:
                name = str(header.path)
                try:
                    text = headers.text_for(copy or header, needs)
                    lost = self._losses(header, text)
                except OneWayError as error:
                    message = f"this header cannot be ported again: {error}"
                    lost = about_port(name, header.text, "error", message, "restore its original")
                if lost:
                    refused.update(dict.fromkeys(includers, lost))
                else:
                    self._texts[header] = text
        for root, result in fresh.items():
            source = root.source
            text = self._texts[source] = self._text_of(root, result)
            if lost := self._losses(source, text):
                refused[root] = lost
            elif result.draft and (other := links.with_other_headers(root, self._graph)):
                message = f"this file is also {other}, where it includes other headers"
                advice = "replace the link with a copy, or use -o"
                refused[root] = (_finding(Code.PART_OF_PROGRAM, "error", source.path, message, advice),)
            elif text != source.text and not _can_encode(source, text):
                message = "a header that is written out in it has text that its encoding cannot hold"
                advice = "save both as UTF-8"
                refused[root] = (_finding(Code.UNREADABLE, "error", source.path, message, advice),)
            elif text != source.text and not self._scope.may_write(source.path):
                advice = "make its folder writable, or use -o"
                refused[root] = (_finding(Code.UNREADABLE, "error", source.path, "cannot write it", advice),)
        return refused

    def _losses(self, source: Source, text: str) -> tuple[Diagnostic, ...]:
        """The errors for any work of the user's that `text` would not keep in place of `source`."""
        lost = lost_edits(str(source.path), source.text, text)
        if lost or self._request.mirror or text == source.text:
            return lost
        return lost_original(str(source.path), source.text, text)

    def _header_needs(self) -> dict[Source, headers.HeaderNeeds]:
        needs_by_header: defaultdict[Source, headers.HeaderNeeds] = defaultdict(headers.HeaderNeeds)
        for root, result in self._results.items():
            if result.draft:
                for key, versions in result.versions.items():
                    needs = needs_by_header[self._cache.get(key)]
                    needs.versions += versions
                    needs.target = needs.target or result.draft.target
            for header in () if result.draft else root.headers:
                if result.original is None:
                    needs_by_header[header].add_unchanged_includer(root.source, root.headers)
                else:
                    needs_by_header[header].needs_original = True
        return {header: needs for header, needs in needs_by_header.items() if not header.fault}

    def _text_of(self, root: Root, result: Result) -> str:
        if not result.draft:
            return root.source.text if result.original is None else result.original
        wanted = ((self._cache.get(key), each) for key, some in result.versions.items() for each in some)
        macros = {headers.macro_for(each, self._texts.get(header, header.text)) for header, each in wanted}
        draft = assembly.defining(result.draft, sorted(macros - {""}))
        if result.included and not (result.is_inlined and self._request.mirror):
            written = self._cache.headers_of(root.source, root.options.include_dirs, None, self._is_kept)
            draft.facts[stamp.INCLUDES] = headers.digest_of(written, draft.body.text, self._texts)
        path = None if self._keeps_shims(root) else self._shim_path(root)
        if not path:
            return assembly.with_shims(draft).text
        own = shim_header.ShimHeader.empty(draft.target, draft.needs.switches)
        shared = self._shims.setdefault(path, own)
        if shared.kind != own.kind:
            raise OptionError(f"ports for {shared.kind} and for {own.kind} cannot share {path.name}")
        name = self._layout.include_name(path, root.source.path)
        selector, needs = shared.add(draft, result.own_names)
        draft = replace(draft, facts={**draft.facts, stamp.SHIMS: needs})
        return assembly.with_include(draft, name, selector).text

    def _is_kept(self, header: Source) -> bool:
        """Whether a port will find the header. A mirror lacks those that no build reads."""
        return header in self._sources or os.path.isfile(self._layout.place(header.path))

    def _keeps_shims(self, root: Root) -> str:
        """Returns why the port cannot include its shims, or an empty string."""
        names = self._graph.names_elsewhere(root.source)
        linked = f"it is also {names[0]}, and no one path leads to the header from both" if names else ""
        return self._results[root].keeps_shims or linked

    def _unshared_shims(self) -> list[Diagnostic]:
        """Returns a finding for each port that has its own shims although a shim header is asked for."""
        found = []
        for root, result in self._results.items():
            source, path = root.source, root.source.path
            if result.draft and (reason := self._keeps_shims(root)) and self._shim_path(root):
                advice = "nothing is needed: it builds without the shim header"
                message = f"this port keeps its own shims: {reason}"
                found.append(_finding(Code.OWN_SHIMS, "warning", path, message, advice))
            elif self._request.shim_header and root.is_named and not (result.draft or result.diagnostics):
                is_port = source.stamp and stamp.HEADER not in source.stamp.facts
                if is_port and result.original is None and not source.shim_header:
                    message = "this file keeps its own shims: it is already a port, and is left as it is"
                    advice = "to share them if it can, run `clport restore` on it, and port it again"
                    found.append(_finding(Code.OWN_SHIMS, "note", path, message, advice))
        return found

    def _shim_path(self, root: Root) -> Path | None:
        if self._request.shim_header:
            return self._layout.shim_header(self._request.shim_header)
        if path := self._request.finder.settings_for(root.source.path).shim_header:
            return absolute(path)
        if not (path := root.source.shim_header):
            return None
        # A port's own text may name any path, and must not have a file made out of bounds.
        is_allowed = self._cache.bounds(root.source.path.parent, ()).holds(path) or is_at(path)
        return key_of(path, self._cache.follows_links) if is_allowed else None

    def _inputs(self) -> defaultdict[Source, set[Path]]:
        """Returns the other files whose text each output may hold."""
        found: defaultdict[Source, set[Path]] = defaultdict(set)
        for root, result in self._results.items():
            if result.draft and (result.is_inlined or self._request.mirror):
                found[root.source].update(result.included)
            for path, macro_sources in result.macro_sources.items():
                found[self._cache.get(path)].update(macro_sources)
        return found

    def _changes(self) -> list[Change]:
        """Shims first, and roots last."""
        changes, mirror, inputs = self._shim_changes(), self._request.mirror, self._inputs()
        roots = {root.source for root in self._results}
        real = {os.path.realpath(each.path) for each in self._sources} if mirror else set()
        for source in sorted(self._sources, key=roots.__contains__):
            text, path = self._texts.get(source, source.text), self._layout.place(source.path)
            if os.path.realpath(path) in real:
                raise OptionError(f"{path} is one of the sources; choose another folder for -o")
            change = Change(path, source.form.encode(text), source.path, (source.path, *inputs[source]))
            if mirror:
                changes.append(change)
            elif text != source.text:
                expected = Expected(source.form.encode(source.text))
                changes.append(change._replace(expected=expected, is_shared=source not in roots))
        if mirror:
            links.check_mirror(changes)
        if mirror and not mirror.exists():  # its folders take their permissions from the first files in them
            changes.sort(key=lambda e: not (e.like and absolute(e.like).is_relative_to(self._layout.base)))
        is_dry = self._request.is_check
        return [e for e in changes if e.is_needed or (not is_dry and is_exposed(e.path, e.inputs))]

    def _shim_changes(self) -> list[Change]:
        for root, result in self._results.items() if self._request.mirror else ():
            path = root.source.shim_header
            if path and not result.draft and (old := shim_header.load(path)):
                self._shims.setdefault(
                    absolute(path), shim_header.ShimHeader.empty(old.target, old.needs.switches)
                )
        changes = []
        for path, shared in self._shims.items():
            place = self._layout.place(path)
            found = contents(place)  # first, so that no later change of it goes unnoticed
            for each in dict.fromkeys((path, place)):
                old = shim_header.load(each)
                if old and old.kind == shared.kind:
                    shared.merge(old)
                elif old and each == path:
                    raise OptionError(f"{path} is for {old.kind}; give --shim-header another name")
            text = shared.text
            if found is None or stamp.digest(encoding.decode(found)[0]) != stamp.digest(text):
                data, name = text.encode(errors="surrogateescape"), Path(os.path.relpath(place))
                changes.append(Change(name, data, expected=Expected(found), is_shared=True))
        return changes

    def _unnamed_includers(self) -> list[Diagnostic]:
        """Named headers that this run cannot bring up to date."""
        served = {each for root in self._results if root.is_named for each in root.headers}
        named = {each.source for each in self._graph.inputs}
        found: dict[Source, Diagnostic] = {}
        for root in (each for each in self._results if not each.is_named and not each.is_current):
            is_port = root.source.stamp is not None
            for header in (
                each for each in root.headers if each in named or (is_port and each in self._texts)
            ):
                if is_port or (header not in served and not header.stamp and HINT.search(header.text)):
                    message = (
                        f"{root.source.path} includes this header and was not named, so it is not ported"
                    )
                    advice = "name it too, or give --follow-includes"
                    finding = _finding(Code.PART_OF_PROGRAM, self._severity, header.path, message, advice)
                    found.setdefault(header, finding)
        return list(found.values())

    def _included_kernels(self) -> list[Diagnostic]:
        """A host may build these alone too, and would then get the original."""
        roots = {root.source for root, result in self._results.items() if result.draft}
        message = "this file has a kernel, but another includes it, so built alone it is not ported"
        advice = "if a host builds it alone, move what the others need to a header"
        return [
            _finding(Code.PART_OF_PROGRAM, "warning", source.path, message, advice)
            for source, text in self._texts.items()
            if source not in roots and source.has_kernel and text != source.text and stamp.find(text)
        ]

    @property
    def _severity(self) -> Severity:
        return "error" if self._request.is_check else "warning"


def _can_encode(source: Source, text: str) -> bool:
    try:
        source.form.encode(text)
    except UnicodeEncodeError:
        return False
    return True


def _finding(code: Code, severity: Severity, path: Path, message: str, advice: str) -> Diagnostic:
    return Diagnostic(code.value, severity, message, advice, str(path))
