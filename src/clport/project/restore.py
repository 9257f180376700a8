"""Works out every change that turns a tree's ports back into their originals."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from clport.base.diagnostics import Code, Diagnostic, about_file, has_error, unreadable
from clport.base.errors import OptionError
from clport.base.files import Change, Expected
from clport.compiler.confinement import reach_of
from clport.portfile import stamp
from clport.portfile.checks import about_port, changed_meanwhile, lost_edits, recovery_advice, unchecked_shims
from clport.portfile.shared_shims import is_shim_header
from clport.portfile.unport import OneWayError, restored
from clport.project import headers, links, shim_removal
from clport.project.changes import Plan, Planner
from clport.project.contents import Contents
from clport.project.discovery import every_file
from clport.project.include_graph import IncludeGraph, Root
from clport.project.layout import common_folder
from clport.project.settings import Finder
from clport.project.sources import Source, SourceCache
from clport.syntax.bounds import repository_of
from clport.syntax.lines import Line

_Findings = dict[Source, tuple[Diagnostic, ...]]
_BEFORE_STAMP = re.compile(r'(?<![^\r\n])(?:#include "[^"\r\n]+" )?\Z')
_WRITTEN_OUT = re.compile(r"#ifndef CLPORT_PORTED\s*\Z")
"""The line above an `#include` whose header is written out in the port, and so was not ported for it."""


def original(name: str, text: str) -> tuple[str, tuple[Diagnostic, ...]]:
    """Returns a port's original with its user's edits, and any findings. After an error it is `text`."""
    try:
        code = restored(text)
    except OneWayError as error:
        message = f"this port cannot be restored: {error}"
        return text, about_port(name, text, "error", message, recovery_advice(text))
    if lost := lost_edits(name, text, code):
        return text, lost
    return code, unchecked_shims(name, text, code)


def headers_left_ported(source: Source, finder: Finder) -> tuple[Diagnostic, ...]:
    """Returns a warning if a port that is restored by itself has headers that are, or may be, ports."""
    if not source.is_port_with_headers:
        return ()
    options = finder.options_for(source.path, source.text)
    root = Root(source, options, SourceCache(True).headers_of(source, options.include_dirs))
    names = [str(each.path) for each in root.headers if each.stamp] + _unfound_headers(root)
    if not names:
        return ()
    message = f"only this file is restored, so it may not build with its headers: {', '.join(names)}"
    advice = "to restore them too, name the file with --in-place or -o DIR/, and give each -I"
    return about_port(str(source.path), source.text, "warning", message, advice)


def planner(paths: Sequence[Path], finder: Finder, mirror: Path | None, force_exclude: bool) -> Planner:
    """Reads the files, and returns the function that makes the plan for restoring them."""
    base = common_folder(paths)
    if mirror and mirror.resolve() == base.resolve():
        mirror = None
    return _Planner(paths, finder, mirror, force_exclude).plan


class _Planner:
    def __init__(self, paths: Sequence[Path], finder: Finder, mirror: Path | None, force_exclude: bool):
        self._paths, self._mirror = paths, mirror
        # A file was ported whatever its suffix if it was named, or if a macro names it in an `#include`.
        others = (each for each in map(_read, every_file(paths)) if "clport" in each.text)
        others = (each for each in others if not mirror or not each.key.is_relative_to(mirror.resolve()))
        found = [each for each in others if not finder.settings_for(each.path).exclude.match(each.path)]
        ports = [each.path for each in found if each.stamp and each.stamp.is_intact]
        self._loose_shims = [each.path for each in found if is_shim_header(each.text)]
        self._graph = IncludeGraph([*paths, *ports], finder, mirror, force_exclude, follow=True)
        self._named = self._graph.inputs
        reached = (source for root in self._named for source in (root.source, *root.headers))
        self._sources = [each for each in dict.fromkeys(reached) if not is_shim_header(each.text)]
        taken = {Path(os.path.realpath(each.path)) for each in self._sources}
        self._skipped = [each for each in found if each.key not in taken and _starts_line_with_stamp(each)]
        needed = Contents(self._graph, self._named)
        self._layout = needed.layout(common_folder(paths), mirror)
        if mirror:
            self._sources = [*needed.sources(), *(each for each in self._sources if each.fault)]

    def plan(self, changed: Collection[Path]) -> Plan:
        texts: dict[Source, str] = {}
        found: _Findings = {}
        named = {root.source for root in self._named}
        for source in self._sources:
            name = str(source.path)
            if source.fault:
                found[source] = (unreadable(name, source.fault),) * (source in named)
            elif source.path in changed:
                found[source] = (changed_meanwhile(name),)
            else:
                texts[source], found[source] = original(name, source.text)
        found |= self._unfound_header_errors()
        refused = {each for each, some in found.items() if has_error(some)}
        refused.update(root.source for root in self._named if not refused.isdisjoint(root.headers))
        texts = {source: text for source, text in texts.items() if source not in refused}
        diagnostics = [*self._skipped_ports(), *self._unknown_headers()]
        if self._mirror:
            changes = self._mirrored(texts)
        else:
            found |= self._keep_shared_headers(texts)
            removals, warnings = shim_removal.plan(texts, self._loose_shims, self._paths)
            changes = self._in_place(texts) + removals
            diagnostics += warnings
        diagnostics += (each for some in found.values() for each in some)
        failed = named & refused
        done = sum(texts.get(each, each.text) != each.text for each in named - failed)
        return Plan(changes, diagnostics, self._layout.base, done, len(named - failed) - done, len(failed))

    def _skipped_ports(self) -> Iterator[Diagnostic]:
        """Yields a warning for each file with another suffix that is an edited port, or quotes one."""
        message = "this may be an edited port, but it does not have a kernel's suffix, and is left as it is"
        for each in self._skipped:
            yield about_file(Code.EDITED_PORT, "warning", each.path, message, "to restore it, name it")

    def _unknown_headers(self) -> Iterator[Diagnostic]:
        """Yields a warning for each port with a header that a macro names, unless that may be restored."""
        reached = {header for root in self._named for header in root.headers}
        if any(each.is_ported_header and each not in reached for each in self._sources):
            return
        message = "a macro names a header of this port, so that header is not found, and may still be ported"
        for root in self._named:
            source = root.source
            if source.is_port_with_headers and any(
                each.has_hosts_include for each in (source, *root.headers)
            ):
                yield from about_port(str(source.path), source.text, "warning", message, "restore it by name")

    def _unfound_header_errors(self) -> _Findings:
        """Returns an error for each file to restore that an unresolved `#include` may tie to another port."""
        errors: _Findings = {}
        advice = "give the header's folder with -I, as when it was ported"
        for root in self._named:
            if names := _unfound_headers(root):
                message = (
                    f"this port is not restored, since its header {names[0]} is not found, and may be ported"
                )
                errors[root.source] = about_port(
                    str(root.source.path), root.source.text, "error", message, advice
                )
        ported = [each for each in self._sources if each.is_ported_header]
        for root in (*self._named, *self._other_ports) if ported and not self._mirror else ():
            wanted = {Path(each).name for each in _unfound_headers(root)}
            for header in (each for each in ported if each.path.name in wanted):
                message = f"this header is not restored, since the port {root.source.path} may include it"
                errors[header] = about_port(str(header.path), header.text, "error", message, advice)
        return errors

    @cached_property
    def _other_ports(self) -> list[Root]:
        """The unnamed ports, hidden or with any suffix, that may include a header which is to be restored."""
        ported = [each for each in self._sources if each.is_ported_header]
        tops = {repository_of(each.path.parent) for each in ported}
        folders = [*self._paths, *(Path(os.path.relpath(each)) for each in sorted(tops))] if tops else []
        named, cache = {root.source.key for root in self._named}, self._graph.cache
        found = []
        for each in map(_read, every_file(folders, with_hidden=True)):
            if each.is_port_with_headers and each.key not in named and _starts_line_with_stamp(each):
                found.append(self._graph.root_of(cache.get(each.path)))
        return found

    def _mirrored(self, texts: dict[Source, str]) -> list[Change]:
        place, real = self._layout.place, {os.path.realpath(each.path) for each in self._sources}
        changes = [
            Change(place(each.path), each.form.encode(text), each.path, (each.path,))
            for each, text in texts.items()
        ]
        for each in changes:
            if os.path.realpath(each.path) in real:
                raise OptionError(f"{each.path} is one of the sources; choose another folder for -o")
        links.check_mirror(changes)
        return [each for each in changes if each.is_needed]

    def _in_place(self, texts: dict[Source, str]) -> list[Change]:
        return [
            Change(
                source.path,
                source.form.encode(text),
                expected=Expected(source.form.encode(source.text)),
                is_shared=source.is_ported_header,
            )
            for source, text in sorted(texts.items(), key=lambda each: each[0].is_ported_header)
            if text != source.text
        ]

    def _keep_shared_headers(self, texts: dict[Source, str]) -> _Findings:
        """Leaves a header ported for the ports that stay, beside its original for the files that do not."""
        needs_by_header: defaultdict[Source, headers.HeaderNeeds] = defaultdict(headers.HeaderNeeds)
        users: dict[Source, Root] = {}
        for root in (*self._graph.roots, *self._other_ports):
            for header in (each for each in root.headers if each.is_ported_header):
                if root.source in texts:
                    needs_by_header[header].needs_original = True
                else:
                    needs_by_header[header].add_unchanged_includer(root.source, root.headers)
                    if root.source.stamp:
                        users.setdefault(header, root)
        notes = {}
        for header, needs in needs_by_header.items():
            if needs.kept and header in texts:
                texts[header] = headers.text_for(header, needs) if needs.needs_original else header.text
                message = f"this header stays ported for {users[header].source.path}"
                notes[header] = about_port(
                    str(header.path), header.text, "warning", message, "restore that too"
                )
        return notes


def _read(path: Path) -> Source:
    """Returns a file without caching it, since most of a repository is of no interest."""
    return SourceCache(follows_links=True).get(path)


def _starts_line_with_stamp(source: Source) -> bool:
    """Returns whether it has a stamp as a port does, and not as a patch or a sentence quotes one."""
    found = source.stamp
    return bool(found and _BEFORE_STAMP.search(source.text, max(found.offset - 4096, 0), found.offset))


def _unfound_headers(root: Root) -> list[str]:
    """Returns the headers that may have been ported with a port, and are now missing or out of bounds."""
    source = root.source
    if not source.is_port_with_headers or root.has_same_headers:
        return []
    found = reach_of(str(source.path), source.text, root.options)
    names = {**found.missing, **{line: str(error.path) for line, error in found.outside.items()}}
    return [
        name for line, name in names.items() if not stamp.starts_in(line.text) and not _is_written_out(line)
    ]


def _is_written_out(include: Line) -> bool:
    start = include.start - include.file.base
    return bool(_WRITTEN_OUT.search(include.file.text, max(start - 200, 0), start))
