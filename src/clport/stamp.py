"""The line by which clport knows its own output."""

import re
import zlib
from typing import NamedTuple

FORMAT = 1
END = "// End of clport's shims.\n"
_UNSEALED = "checksum --------"
_STAMP = re.compile(r"// Ported by clport \(format (\d+), target ([\w-]+), (checksum [0-9a-f]{8})\)")


class Stamp(NamedTuple):
    format: int
    target: str
    offset: int
    is_intact: bool


def line(target: str) -> str:
    facts = f"format {FORMAT}, target {target}, {_UNSEALED}"
    return f"// Ported by clport ({facts}). Edit the original, and port it again.\n"


def seal(text: str) -> str:
    return text.replace(_UNSEALED, _checksum(text), 1)


def find(text: str) -> Stamp | None:
    found = _STAMP.search(text)
    if not found:
        return None
    is_intact = found[3] == _checksum(text.replace(found[3], _UNSEALED, 1))
    return Stamp(int(found[1]), found[2], found.start(), is_intact)


def _checksum(text: str) -> str:
    """Blind to white space, which editors and version control change by themselves."""
    dense = "".join(text.lstrip("\ufeff").split())
    return f"checksum {zlib.crc32(dense.encode(errors='replace')):08x}"
