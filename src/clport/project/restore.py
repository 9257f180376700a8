"""Works out every change that turns a tree's ports back into their originals."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from clport.base.diagnostics import Diagnostic, has_error, unreadable
from clport.base.errors import OptionError
from clport.base.files import Change, Expected, contents
from clport.portfile import stamp
from clport.portfile.checks import about_port, changed_meanwhile, lost_edits
from clport.portfile.shared_shims import is_shim_header
from clport.portfile.unport import OneWayError, restored
from clport.project import headers, links, shim_header
from clport.project.changes import Plan, Planner
from clport.project.contents import Contents
from clport.project.include_graph import IncludeGraph, Root
from clport.project.layout import common_folder
from clport.project.settings import Finder
from clport.project.sources import Source, SourceCache
from clport.syntax.bounds import repository_of


def original(name: str, text: str) -> tuple[str, tuple[Diagnostic, ...]]:
    """The original of a port, with its user's edits; or else `text`, with the reason."""
    try:
        code = restored(text)
    except OneWayError as error:
        message = f"this port cannot be restored: {error}"
        return text, about_port(name, text, "error", message, "take its original from version control")
    lost = lost_edits(name, text, code)
    return text if lost else code, lost


def planner(paths: Sequence[Path], finder: Finder, mirror: Path | None, force_exclude: bool) -> Planner:
    base = common_folder(paths)
    if mirror and mirror.resolve() == base.resolve():
        mirror = None
    return _Planner(paths, finder, mirror, force_exclude).plan


class _Planner:
    def __init__(self, paths: Sequence[Path], finder: Finder, mirror: Path | None, force_exclude: bool):
        self._paths, self._mirror = paths, mirror
        # A file was ported whatever its suffix if it was named, or if a macro names it in an `#include`.
        others = (each for each in _texts_in(paths) if "clport" in each.text)
        others = (each for each in others if not mirror or not each.key.is_relative_to(mirror.resolve()))
        found = [each for each in others if not finder.settings_for(each.path).exclude.match(each.path)]
        ports = [each.path for each in found if each.stamp and each.stamp.is_intact]
        self._loose_shims = [each.path for each in found if is_shim_header(each.text)]
        self._graph = IncludeGraph([*paths, *ports], finder, mirror, force_exclude, follow=True)
        self._named = self._graph.inputs
        reached = (source for root in self._named for source in (root.source, *root.headers))
        self._sources = [each for each in dict.fromkeys(reached) if not is_shim_header(each.text)]
        needed = Contents(self._graph, self._named)
        self._layout = needed.layout(common_folder(paths), mirror)
        if mirror:
            self._sources = [*needed.sources(), *(each for each in self._sources if each.fault)]

    def plan(self, changed: Collection[Path]) -> Plan:
        texts: dict[Source, str] = {}
        found: dict[Source, tuple[Diagnostic, ...]] = {}
        named = {root.source for root in self._named}
        for source in self._sources:
            name = str(source.path)
            if source.fault:
                found[source] = (unreadable(name, source.fault),) * (source in named)
            elif source.path in changed:
                found[source] = (changed_meanwhile(name),)
            else:
                texts[source], found[source] = original(name, source.text)
        refused = {each for each, errors in found.items() if errors}
        refused.update(root.source for root in self._named if not refused.isdisjoint(root.headers))
        texts = {source: text for source, text in texts.items() if source not in refused}
        if self._mirror:
            changes = self._mirrored(texts)
        else:
            found |= self._keep_shared_headers(texts)
            changes = self._in_place(texts) + self._unneeded_shims(texts)
        diagnostics = [each for errors in found.values() for each in errors]
        failed = named & (refused | {source for source, errors in found.items() if has_error(errors)})
        done = sum(texts.get(each, each.text) != each.text for each in named - failed)
        return Plan(changes, diagnostics, self._layout.base, done, len(named - failed) - done, len(failed))

    def _mirrored(self, texts: dict[Source, str]) -> list[Change]:
        place, real = self._layout.place, {os.path.realpath(each.path) for each in self._sources}
        changes = [
            Change(place(each.path), each.form.encode(text), each.path) for each, text in texts.items()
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
                is_shared=_is_header(source),
            )
            for source, text in sorted(texts.items(), key=lambda each: _is_header(each[0]))
            if text != source.text
        ]

    def _keep_shared_headers(self, texts: dict[Source, str]) -> dict[Source, tuple[Diagnostic, ...]]:
        """Leaves a header ported for the ports that stay, beside its original for the files that do not."""
        needs_by_header: defaultdict[Source, headers.HeaderNeeds] = defaultdict(headers.HeaderNeeds)
        users: dict[Source, Root] = {}
        for root in self._graph.roots:
            for header in filter(_is_header, root.headers):
                if root.source in texts:
                    needs_by_header[header].needs_original = True
                else:
                    needs_by_header[header].add_unchanged_includer(root.source, root.headers)
                    if root.source.stamp:
                        users.setdefault(header, root)
        notes = {}
        for header in (each for each, needs in needs_by_header.items() if needs.kept and each in texts):
            needs = needs_by_header[header]
            texts[header] = headers.text_for(header, needs) if needs.needs_original else header.text
            message = f"this header stays ported for {users[header].source.path}"
            notes[header] = about_port(str(header.path), header.text, "warning", message, "restore that too")
        return notes

    def _unneeded_shims(self, texts: dict[Source, str]) -> list[Change]:
        """The removals of the shim headers that no file in their project will include."""
        included = [each.shim_header for each in texts if each.shim_header]
        shims = {Path(os.path.realpath(each)) for each in (*included, *self._loose_shims)}
        data = {each: contents(each) for each in sorted(shims)}
        near = (*self._paths, *(repository_of(e.parent) for e in (*shims, *(each.path for each in texts))))
        folders = {Path(os.path.realpath(each)) for each in near}
        tops = [each for each in folders if folders.isdisjoint(each.parents)]
        gone = {each.key for each in texts if each.shim_header}
        files = (each for each in _texts_in(tops if shims else ()) if each.key not in gone)
        users = (each for each in files if any(shim.name in each.text for shim in shims))
        needed = {name for each in users for name in _included_names(each)}
        return [
            Change(Path(os.path.relpath(each)), None, expected=Expected(data[each]), is_shared=True)
            for each in sorted(shims)
            if _is_ours(each) and needed.isdisjoint((each, Path(each.name)))
        ]


def _is_header(source: Source) -> bool:
    return source.stamp is not None and stamp.HEADER in source.stamp.facts


def _is_ours(shims: Path) -> bool:
    try:
        return shim_header.load(shims) is not None
    except OptionError:
        return False


def _texts_in(paths: Iterable[Path]) -> Iterator[Source]:
    """Each file in the given folders that is neither hidden nor a link, whatever its suffix."""
    for folder, folders, names in chain.from_iterable(map(os.walk, paths)):
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        for path in (Path(folder, each) for each in sorted(names) if not each.startswith(".")):
            if os.path.isfile(path) and not path.is_symlink():
                yield SourceCache(follows_links=True).get(path)


def _included_names(source: Source) -> Iterator[Path]:
    """The real path of the shims that a port includes, and the last part of each name in other includes."""
    if source.shim_header:
        yield Path(os.path.realpath(source.shim_header))
    yield from (Path(Path(name).name) for name, _ in source.included_names)
