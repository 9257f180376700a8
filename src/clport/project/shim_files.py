"""The shim headers of one run: where each goes, which ports include it, and the changes that write it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clport.base import encoding
from clport.base.diagnostics import Code, Diagnostic, about_file
from clport.base.errors import OptionError
from clport.base.files import Change, Expected, contents
from clport.compiler.emit import assembly
from clport.compiler.emit.assembly import Draft
from clport.portfile import stamp
from clport.portfile.shared_shims import is_at
from clport.project import shim_header
from clport.project.include_graph import IncludeGraph, Root
from clport.project.layout import Layout, absolute, common_folder
from clport.project.porting import Results
from clport.project.request import Request
from clport.project.roots import Result
from clport.project.shim_header import ShimHeader, StoredHeader
from clport.project.sources import key_of, real_folder
from clport.syntax.bounds import Bounds, real_paths


class ShimFiles:
    """The shim headers that a run adds to, by their paths among the sources."""

    def __init__(self, request: Request, graph: IncludeGraph, layout: Layout) -> None:
        self._request, self._graph, self._layout = request, graph, layout
        self.headers: dict[Path, ShimHeader] = {}

    def complete(self, root: Root, result: Result, draft: Draft) -> str:
        """Returns the port's text, with its own shims or with an include of a header that gains them."""
        path = None if self._why_not_shared(root, result) else self._path_for(root)
        if not path:
            return assembly.with_shims(draft).text
        own = ShimHeader.empty(draft.target, draft.needs.switches)
        shared = self.headers.setdefault(path, own)
        if shared.kind != own.kind:
            raise OptionError(f"ports for {shared.kind} and for {own.kind} cannot share {path.name}")
        name = self._layout.include_name(path, root.source.path)
        shared.add_port_folder(real_folder(self._layout.place(root.source.path)), self._layout.place(path))
        selector, needs = shared.add(draft, result.own_names)
        draft = replace(draft, facts={**draft.facts, stamp.SHIMS: needs})
        return assembly.with_include(draft, name, selector).text

    def _why_not_shared(self, root: Root, result: Result) -> str:
        """Returns why the port cannot include its shims, or an empty string."""
        names = self._graph.names_elsewhere(root.source)
        linked = f"it is also {names[0]}, and no one path leads to the header from both" if names else ""
        return result.keeps_shims or linked

    def _path_for(self, root: Root) -> Path | None:
        """Returns the shim header that the flags, the settings or the earlier port ask for, if any."""
        if self._request.shim_header:
            return self._layout.shim_header(self._request.shim_header)
        if path := self._request.finder.settings_for(root.source.path).shim_header:
            return absolute(path)
        if not (path := root.source.shim_header):
            return None
        # A port's own text may name any path, and must not have a file made out of bounds.
        cache = self._graph.cache
        is_allowed = cache.bounds(root.source.path.parent, ()).holds(path) or is_at(path)
        return key_of(path, cache.follows_links) if is_allowed else None

    def unshared(self, results: Results) -> Iterator[Diagnostic]:
        """Yields a finding for each port that has its own shims although a shim header is asked for."""
        for root, result in results.items():
            source, path = root.source, root.source.path
            is_left = root.is_named and not (result.draft or result.diagnostics) and result.original is None
            if result.draft and (reason := self._why_not_shared(root, result)) and self._path_for(root):
                advice = "nothing is needed: it builds without the shim header"
                message = f"this port keeps its own shims: {reason}"
                yield about_file(Code.OWN_SHIMS, "warning", path, message, advice)
            elif self._request.shim_header and is_left and source.is_whole_port and not source.shim_header:
                message = "this file keeps its own shims: it is already a port, and is left as it is"
                advice = "to share them if it can, run `clport restore` on it, and port it again"
                yield about_file(Code.OWN_SHIMS, "note", path, message, advice)

    def changes(self, results: Results) -> tuple[list[Change], list[Diagnostic]]:
        """Returns the changes that bring the headers up to date, and warnings about what those may drop."""
        for root, result in results.items() if self._request.mirror else ():
            path = root.source.shim_header
            if path and not result.draft and (old := shim_header.load(path)):
                empty = ShimHeader.empty(old.header.target, old.header.needs.switches)
                self.headers.setdefault(absolute(path), empty)
        changes, warnings = [], []
        for path, shared in self.headers.items():
            place = self._layout.place(path)
            self._check_links(place)
            found = contents(place)  # first, so that no later change of it goes unnoticed
            stored = _stored(path, place, shared.kind)
            text = _updated(shared, stored)
            if found is None or stamp.digest(encoding.decode(found)[0]) != stamp.digest(text):
                data, name = text.encode(errors="surrogateescape"), Path(os.path.relpath(place))
                changes.append(Change(name, data, inputs=(path,), expected=Expected(found), is_shared=True))
                if any(each.path == place and each.may_be_edited for each in stored):
                    message = "this shim header has no checksum, so any edit that was made in it is dropped"
                    advice = "if you edited it, take the edit from version control into a header of your own"
                    warnings.append(about_file(Code.EDITED_PORT, "warning", name, message, advice))
        return changes, warnings

    def _check_links(self, place: Path) -> None:
        """Raises `OptionError` if a link inside the tree would take the header out of it."""
        paths, mirror = self._request.paths, self._request.mirror
        named = real_paths([*paths, self._layout.base, *([mirror] if mirror else [])])
        bounds = Bounds(common_folder(paths), (), named)
        if bounds.holds(place):
            return
        for each in (place.absolute(), *place.absolute().parents):
            if os.path.islink(each) and bounds.holds(each.parent):
                raise OptionError(
                    f"the link {os.path.relpath(each)} leads out of the tree, to {os.path.realpath(each)};"
                    " delete it, or give --shim-header another name"
                )


def _stored(path: Path, place: Path, kind: str) -> list[StoredHeader]:
    """Returns the headers to add to: the one among the sources, and the mirror's if it is of that kind."""
    found = []
    for each in dict.fromkeys((path, place)):
        old = shim_header.load(each)
        if old and old.header.kind == kind:
            found.append(old)
        elif old and (each == path or old.is_edited):
            raise OptionError(f"{each} is for {old.header.kind}; give --shim-header another name")
    return found


def _updated(shared: ShimHeader, stored: list[StoredHeader]) -> str:
    """Returns the header's new text. An edited one stays as it is, and is refused if it must grow."""
    for old in stored:
        shared.merge(old.header)
    for old in (each for each in stored if each.is_edited):
        if shared.served != old.header.served or shared.height != old.header.height:
            raise OptionError(
                f"{os.path.relpath(old.path)} was edited, and adding shims to it would drop the edit;"
                " move the edit to a header of your own, and delete `checksum ...` from its title"
            )
        return old.text
    return next((each.preamble for each in stored if each.preamble), "") + shared.text
