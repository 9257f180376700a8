"""Reads and writes the stamp: the comment by which clport recognises its own output."""

import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from clport.portfile import line_directives
from clport.portfile.comments import BREAK, GAP, WIDTH, wrapped
from clport.targets.features import TargetFeatures, from_facts

FORMAT = 2
FORMATS = (1, 2)
"""Those that clport reads. The first has a stamp of one line, and no `#line` but for `__LINE__`."""
END = "// End of clport's shims.\n"
_UNSEALED = "checksum --------"
_OPENING = "// Ported by clport (format "
_STAMP = re.compile(
    re.escape(_OPENING)
    + rf"(\d+),{GAP}target{GAP}([\w-]+),((?:[\w ,-]|{BREAK})*?)(checksum [0-9a-f-]{{8}})\)[^\r\n]*"
)
_BLANKS = bytes(code for code in range(128) if chr(code).isspace())

HEADER = "header"
"""The file is ported as a part of those that include it, and has no shims."""
ONE_WAY = "one-way"
"""The port no longer holds the original's code."""
COPIES = "copies"
"""A digest of the branches that porting again replaces."""
INCLUDES = "includes"
"""A digest of the headers that the port was made with: their originals, and its versions of them."""
TOP = "top"
"""A digest of the shims that the port holds, which porting again replaces."""
SHIMS = "shims"
"""A digest of what the port needs of its shim header, which lists those that it serves."""


class Stamp(NamedTuple):
    """Holds a port's parsed stamp. `is_intact` says whether the checksum still matches the text."""

    format: int
    target: str
    offset: int
    is_intact: bool
    facts: Mapping[str, str]
    end: int = 0
    """Where its last line ends."""

    @property
    def features(self) -> TargetFeatures | None:
        return from_facts(self.facts)

    @property
    def target_name(self) -> str:
        return self.facts.get("device") or self.target


def comment(target: str, facts: Mapping[str, str], before: str = "") -> str:
    """Returns an unsealed stamp. `before` is code that goes on its first line."""
    words = [f"{before}{_OPENING}{FORMAT},", f"target {target},"]
    for name, value in facts.items():
        first, *others = value.split() or [""]
        words += f"{name} {first}".strip(), *others
        words[-1] += ","
    text = wrapped([*words, f"{_UNSEALED})."])
    advice = " Edit the original." if ONE_WAY in facts else " Run clport after an edit."
    has_room = len(text.rpartition("\n")[2] + advice) <= WIDTH
    return text + advice * has_room + "\n"


def starts_in(line: str) -> bool:
    """Returns whether a stamp starts in this line, as it does after the `#include` of a shim header."""
    return _OPENING in line


def seal(text: str) -> str:
    """Returns the text with its checksum filled in."""
    return text.replace(_UNSEALED, f"checksum {digest(text)}", 1)


def find(text: str) -> Stamp | None:
    found = _STAMP.search(text)
    if not found:
        return None
    is_intact = found[4] == f"checksum {digest(text.replace(found[4], _UNSEALED, 1))}"
    listed = (each.split() for each in found[3].replace("//", " ").split(","))
    facts = {words[0]: " ".join(words[1:]) for words in listed if words}
    return Stamp(int(found[1]), found[2], found.start(), is_intact, facts, found.end())


def with_fact(text: str, name: str, value: str) -> str:
    """Returns an intact port with another value for a fact that its stamp has, and a checksum to match."""
    found = _STAMP.search(text)
    assert found
    facts = re.sub(rf"\b{name} \w+", f"{name} {value}", found[3])
    return seal(text[: found.start(3)] + facts + _UNSEALED + text[found.end(4) :])


def erased(text: str) -> str:
    """Returns a port without its stamp and its `#line`s, which depend on how it was written out."""
    return line_directives.removed(_STAMP.sub("", text))


def digest(text: str) -> str:
    """Returns a checksum that ignores white space, which editors and version control change by themselves."""
    dense = text if text.isascii() else "".join(text.lstrip("\ufeff").split())
    return f"{zlib.crc32(dense.encode(errors='replace').translate(None, _BLANKS)):08x}"
