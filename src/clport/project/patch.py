"""Changes as a patch that `git apply` and `patch -p1` take."""

import difflib
import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clport.files import Change

_BYTES = "latin-1"
"""Makes each byte one character, since difflib takes only text."""


def patches(changes: Sequence[Change], top: Path) -> Iterator[bytes]:
    for name, change in zip(names([each.path for each in changes], top), changes, strict=True):
        yield patch(name, change.old, change.data)


def names(paths: Sequence[Path], top: Path) -> list[str]:
    """From here, or else from the folder that holds them all and `top`: git refuses `..` and links."""
    real, start = [Path(os.path.realpath(each)) for each in paths], Path.cwd()
    if not all(each.is_relative_to(start) for each in real):
        start = Path(os.path.commonpath([os.path.realpath(top), *(each.parent for each in real)]))
    return [each.relative_to(start).as_posix() for each in real]


def patch(name: str, old: bytes | None, new: bytes) -> bytes:
    """`old` is None for a new file. Bytes are compared, so that no encoding or line end is touched."""
    names = b"/dev/null" if old is None else _label("a", name), _label("b", name)
    before, after = (io.StringIO(each.decode(_BYTES)).readlines() for each in (old or b"", new))
    lines = difflib.unified_diff(before, after, names[0].decode(_BYTES), names[1].decode(_BYTES))
    ended = (each if each[-1] == "\n" else each + "\n\\ No newline at end of file\n" for each in lines)
    return "".join(ended).encode(_BYTES)


def _label(side: str, name: str) -> bytes:
    label = os.fsencode(f"{side}/{name}")
    escaped = re.sub(rb'["\\\0-\x1f]', lambda found: b"\\%03o" % found[0][0], label)
    if escaped != label:
        return b'"' + escaped + b'"'
    return label + b"\t" * (b" " in label)
