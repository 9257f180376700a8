"""Names the file and line that a driver should report for each offset of a source."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import PureWindowsPath

from clport.base.source import NEWLINE, File, Sources
from clport.portfile import line_directives
from clport.syntax.line_control import Place, presumed

_RELATIVE = re.compile(r'include\s*["<](?![A-Za-z]:|[/\\])([^">\r\n]+)[">]')


class Locator:
    """Gives places whose names are the same on any machine."""

    def __init__(self, sources: Sources, ports: Mapping[str, tuple[str, str]]) -> None:
        """`ports` has the original and the present text of each file that is already a port."""
        self._sources, self._ports = sources, ports
        self._names: dict[File, str] = {}
        self._stored: dict[str, _StoredPort] = {}

    def __call__(self, offset: int) -> Place | None:
        file = self._sources.file_at(offset)
        if file.name in self._ports:
            if file.name not in self._stored:
                self._stored[file.name] = _StoredPort(*self._ports[file.name])
            place = self._stored[file.name].place_of(file, offset)
        else:
            place = presumed(file, offset)
        return place and Place(place.file or self.name_of(file), place.line)

    def name_of(self, file: File) -> str:
        """Returns a literal with the relative path that a header's `#include` spells, or with a base name."""
        if file not in self._names:
            spelled = file.included_at and _RELATIVE.search(self._sources.text(*file.included_at))
            name = spelled[1] if spelled else PureWindowsPath(file.name).name  # which takes either slash
            self._names[file] = line_directives.literal(name)
        return self._names[file]


class _StoredPort:
    """A file that is a port, and is ported again from the original that it holds."""

    def __init__(self, original: str, port: str) -> None:
        names = line_directives.names_in(port)
        self._name = names.pop() if len(names) == 1 and "// #include" not in port else None
        """The name of its original, if that is one file."""
        self._file = File("", port, 0)
        self._moves = {} if self._name else moves(original, port)

    def place_of(self, original: File, offset: int) -> Place | None:
        """Returns the place in the file that the port was made from, or else in the port as it stands."""
        if self._name:
            place = presumed(original, offset)
            return place and Place(place.file or self._name, place.line)
        line = min(self._moves.get(original.line_number(offset), 1), len(self._file.line_starts))
        return presumed(self._file, self._file.line_starts[line - 1])


def moves(original: str, port: str) -> dict[int, int]:
    """Returns the number that each line of an original has in its port."""
    matcher = SequenceMatcher(None, NEWLINE.split(original), NEWLINE.split(port))
    return {
        line + 1: (max(last - (end - line), first) if kind == "replace" else first + line - start) + 1
        for kind, start, end, first, last in matcher.get_opcodes()
        for line in range(start, end)
    }
