"""The files of one run, each read once, and which includes which as they are written."""

import contextlib
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from clport import stamp
from clport.syntax import encoding
from clport.syntax.lines import split_lines
from clport.syntax.source import File, SourceError
from clport.unport import OneWayError, unport

_TARGET = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
_SHIMS = re.compile(r'#include "([^"\r\n]+)"\s*\Z')
_KERNEL = re.compile(r"kernel(?:(?<=\bkernel)|(?<=\b__kernel))\s+(?:void|__attribute__|[A-Z_]+\b)")
_HOSTS_KERNEL = re.compile(r"(?<![^\r\n])\s*KERNEL\s*\(")


def key_of(path: str | Path, follows_links: bool) -> Path:
    """A mirror has a file for each link. In place, all links lead to one."""
    return Path(os.path.realpath(path) if follows_links else os.path.abspath(path))


def real_folder(path: Path) -> Path:
    """Where the name stands, even if it is a link to a file elsewhere."""
    return Path(os.path.realpath(path.parent))


@dataclass(eq=False)
class Source:
    path: Path
    """As the user or an `#include` names it."""
    key: Path
    text: str = ""
    form: encoding.Encoding = field(default_factory=encoding.Encoding)
    fault: str = ""
    """Why it cannot be read."""

    @cached_property
    def stamp(self) -> stamp.Stamp | None:
        return stamp.find(self.text)

    @cached_property
    def has_kernel(self) -> bool:
        return bool(_KERNEL.search(self.text) or ("KERNEL" in self.text and _HOSTS_KERNEL.search(self.text)))

    @cached_property
    def shim_header(self) -> Path | None:
        """The one that this port includes."""
        found = self.stamp and _SHIMS.search(self.text, 0, self.stamp.offset)
        return self.path.parent / found[1] if found else None

    @cached_property
    def original(self) -> str:
        with contextlib.suppress(OneWayError):
            return unport(self.text)
        return self.text

    @cached_property
    def original_digest(self) -> str:
        return stamp.digest(self.original)

    @cached_property
    def included_names(self) -> list[tuple[str, bool]]:
        """In every branch or by its own macros, each with whether it is in quotes."""
        try:
            lines = split_lines(File("", self.text, 0)) if "include" in self.text else []
        except SourceError:
            return []  # porting it says what is wrong
        texts = [each.text.strip() for each in lines if each.name == "include" and not stamp.find(each.text)]
        if macros := {found[0] for each in texts if (found := re.match(r"\w+", each))}:
            definitions = (each.text.split(maxsplit=1) for each in lines if each.name == "define")
            texts += (each[1] for each in definitions if len(each) > 1 and each[0] in macros)
        targets = map(_TARGET.match, texts)
        return [((each[1] or each[2]).replace("\\", "/"), bool(each[1])) for each in targets if each]

    @property
    def names_beside(self) -> list[Path]:
        """The includes that are found from its own folder."""
        names = (Path(os.path.normpath(name)) for name, is_quoted in self.included_names if is_quoted)
        return [each for each in names if not each.is_absolute() and os.path.isfile(self.path.parent / each)]


class Inclusion(NamedTuple):
    header: Source
    path: Path
    real_folder: Path
    missed: tuple[Path, ...]
    """Where the compiler looks first."""


class Shelf:
    def __init__(self, follows_links: bool) -> None:
        self.follows_links = follows_links
        self._sources: dict[Path, Source] = {}
        self._includes: dict[tuple[Source, Path, tuple[Path, ...]], list[Inclusion]] = {}

    def get(self, path: Path) -> Source:
        key = key_of(path, self.follows_links)
        if key not in self._sources:
            try:
                self._sources[key] = Source(path, key, *encoding.read(path))
            except encoding.UnreadableError as error:
                self._sources[key] = Source(path, key, fault=str(error))
        return self._sources[key]

    def headers_of(
        self, root: Source, include_dirs: tuple[Path, ...], name: Path | None = None
    ) -> list[Source]:
        """All that `root` includes, however indirectly, but itself. `name` is another link to it."""
        found = dict.fromkeys(each.header for each in self.inclusions(root, include_dirs, name))
        return [each for each in found if each is not root]

    def inclusions(
        self, root: Source, include_dirs: tuple[Path, ...], name: Path | None = None
    ) -> list[Inclusion]:
        """A linked file finds its includes beside the link, so it is followed once for each folder."""
        found = list(self._direct(root, (name or root.path).parent, include_dirs))
        followed: set[tuple[Source, Path]] = set()
        for each in found:
            if (each.header, each.real_folder) not in followed:
                followed.add((each.header, each.real_folder))
                found += self._direct(each.header, each.path.parent, include_dirs)
        return found

    def _direct(self, source: Source, folder: Path, include_dirs: tuple[Path, ...]) -> list[Inclusion]:
        key = source, folder, include_dirs
        if key not in self._includes:
            found = self._includes[key] = []
            for name, is_quoted in source.included_names:
                candidates = [each / name for each in (*[folder] * is_quoted, *include_dirs)]
                if path := next(filter(os.path.isfile, candidates), None):
                    missed = tuple(candidates[: candidates.index(path)])
                    found.append(Inclusion(self.get(path), path, real_folder(path), missed))
        return self._includes[key]
