"""Renders changes as a patch that `git apply` and `patch -p1` take."""

import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from clport.base.files import Change
from clport.project.line_diff import Difference, differences

_CONTEXT = 3


def patches(changes: Sequence[Change], top: Path) -> Iterator[bytes]:
    """Yields the patch of each change.

    Those with git's own header come last, since the next file's names would be read as a part of it.
    """
    headed = []
    for name, change in zip(names([each.path for each in changes], top), changes, strict=True):
        body = patch(name, old := change.old, change.data)
        if head := _git_head(name, change) if old is None else b"":
            headed.append(head + body)
        else:
            yield body
    yield from headed


def _git_head(name: str, new: Change) -> bytes:
    """Returns the `diff --git` header that a new file needs if it is empty or executable, or nothing."""
    is_executable = new.like is not None and new.like.stat().st_mode & stat.S_IXUSR
    if new.data and not is_executable:
        return b""
    before, after = (_label(side, name).removesuffix(b"\t") for side in "ab")
    head = b"diff --git %s %s\nnew file mode %o\n" % (before, after, 0o100755 if is_executable else 0o100644)
    return head if new.data else head + b"index 0000000..e69de29\n"  # git's name for no bytes


def names(paths: Sequence[Path], top: Path) -> list[str]:
    """Returns the names of the paths in a patch, which must have no `..` and no link for git to take them.

    They start from the current folder, or else from the folder that holds them all and `top`.
    """
    real, start = [Path(os.path.realpath(each)) for each in paths], Path.cwd()
    if not all(each.is_relative_to(start) for each in real):
        start = Path(os.path.commonpath([os.path.realpath(top), *(each.parent for each in real)]))
    return [each.relative_to(start).as_posix() for each in real]


def patch(name: str, old: bytes | None, new: bytes | None) -> bytes:
    """Returns the patch between two files, or to or from none. It compares bytes, to keep encodings."""
    names = tuple(b"/dev/null" if e is None else _label(side, name) for side, e in (("a", old), ("b", new)))
    before, after = (io.BytesIO(each or b"").readlines() for each in (old, new))
    pieces = []
    for hunk in _hunks(differences(before, after)):
        first, last = hunk[0], hunk[-1]
        above, below = min(_CONTEXT, first.old.start), min(_CONTEXT, len(before) - last.old.stop)
        spans = (_span(a.start - above, b.stop + below) for a, b in zip(first, last, strict=True))
        pieces.append("@@ -{} +{} @@\n".format(*spans).encode())
        done = first.old.start - above
        for removed, added in hunk:
            pieces.append(_marked(b" ", before[done : removed.start]))
            pieces.append(_marked(b"-", before[removed.start : removed.stop]))
            pieces.append(_marked(b"+", after[added.start : added.stop]))
            done = removed.stop
        pieces.append(_marked(b" ", before[done : done + below]))
    return b"--- %s\n+++ %s\n" % names + b"".join(pieces) if pieces else b""


def _hunks(found: Iterable[Difference]) -> list[list[Difference]]:
    hunks: list[list[Difference]] = []
    for each in found:
        if not hunks or each.old.start - hunks[-1][-1].old.stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(each)
    return hunks


def _span(start: int, stop: int) -> str:
    return str(stop) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


def _marked(mark: bytes, lines: list[bytes]) -> bytes:
    text = mark.join([b"", *lines])
    return text + b"\n\\ No newline at end of file\n" if text and not text.endswith(b"\n") else text


def _label(side: str, name: str) -> bytes:
    label = os.fsencode(f"{side}/{name}")
    escaped = re.sub(rb'["\\\0-\x1f]', lambda found: b"\\%03o" % found[0][0], label)
    if escaped != label:
        return b'"' + escaped + b'"'
    return label + b"\t" * (b" " in label)
