"""One text of a header that gives each of its includers the port that was planned for it.

The version that most ports need stands for all of them. Any other stands under a macro, named from its
text, that its includers define. Includers that are not ported get the original.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from clport.base.source import File, SourceError, Sources
from clport.compiler.emit import assembly
from clport.compiler.emit.output import Output
from clport.compiler.sema.uses import pragma_extension
from clport.compiler.versions import Ported
from clport.portfile import stamp
from clport.portfile.sides import resolve
from clport.portfile.unport import OneWayError, holds, unport, without_shims
from clport.project.sources import Source, key_of
from clport.project.variants import merged
from clport.syntax.lines import Line, split_lines

_UNPORTED = "!defined(CLPORT_PORTED)"
_MACRO = re.compile(r"CLPORT_HEADER_[0-9A-F]{8}")
_GUARD = f"#if {_UNPORTED} || CLPORT_NATIVE"
_GUARDED = re.compile(
    rf"(?:#if CLPORT_NATIVE|{re.escape(_GUARD)})(\r\n|\r|\n)([ \t]*#\s*pragma[^\r\n]*)(?:\r\n|\r|\n)#endif"
)


class Version(NamedTuple):
    """The ported text of a header that one inclusion of it needs."""

    macro: str
    text: str
    """The text without the guards of its pragmas, which suit every includer."""
    has_guards: bool
    is_one_way: bool
    is_selected_at_include: bool
    """Whether the macro is defined around the `#include`, as another inclusion needs another version."""


@dataclass
class HeaderNeeds:
    """What all of a header's includers need its text to offer."""

    versions: list[Version] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """The texts of ports that stay as they are, and of their headers."""
    needs_original: bool = False
    target: str = ""

    def add_unchanged_includer(self, includer: Source, its_headers: Sequence[Source]) -> None:
        """Records what an includer needs if the run leaves it as it is."""
        if not includer.stamp:
            self.needs_original = True
        elif stamp.HEADER not in includer.stamp.facts:
            self.kept += (each.text for each in (includer, *its_headers))


def versions_of(ported: Ported, sources: Sources, follows_links: bool) -> dict[Path, list[Version]]:
    """Returns the versions of each header that a port needs.

    Where it needs several of one header, each `#include` in `ported` gains the macro that selects its own.
    Raises `CycleError` if headers include each other.
    """
    inclusions: dict[Path, list[File]] = {}
    order = TopologicalSorter[Path]()
    for file in ported.files:
        if file.included_at:
            key = key_of(file.name, follows_links)
            inclusions.setdefault(key, []).append(file)
            order.add(key_of(sources.file_at(file.included_at[0]).name, follows_links), key)
    found: dict[Path, list[Version]] = {}
    for key in filter(inclusions.__contains__, order.static_order()):
        texts = {file: _GUARDED.subn(r"\2", ported.files[file].text) for file in inclusions[key]}
        is_selected_at_include = len({text for text, _ in texts.values()}) > 1
        for file, (text, guards) in texts.items():
            version = Version(
                _macro(key, text), text, guards > 0, file in ported.one_way, is_selected_at_include
            )
            found.setdefault(key, []).append(version)
            if is_selected_at_include and file.included_at:
                parent = sources.file_at(file.included_at[0])
                ported.files[parent] = _selecting(ported.files[parent], file.included_at, version.macro)
    return found


def _macro(key: Path, text: str) -> str:
    return f"CLPORT_HEADER_{stamp.digest(key.name + text).upper()}"


def _selecting(parent: Output, span: tuple[int, int], macro: str) -> Output:
    ends = [*(at for at, _, _ in parent.parts[1:]), len(parent.text)]
    starts = [
        at + span[0] - offset
        for (at, offset, is_verbatim), end in zip(parent.parts, ends, strict=True)
        if is_verbatim and 0 <= span[0] - offset < end - at
    ]
    for start in reversed(starts):
        parent = parent.with_lines(f"\n#undef {macro}", start + span[1] - span[0])
        parent = parent.with_lines(f"#define {macro}\n", start)
    return parent


def macro_for(version: Version, header: str) -> str:
    """Returns the macro that an includer defines to get its version, or an empty string if it needs none."""
    return (
        version.macro if f"defined({version.macro})" in header and not version.is_selected_at_include else ""
    )


def offers(header: str, version: Version) -> bool:
    """Returns whether the header, as it is, gives the version."""
    found = stamp.find(header)
    if found and not (found.is_intact and stamp.HEADER in found.facts):
        return False
    is_same = stamp.digest(_side(header, version.macro)) == stamp.digest(version.text)
    return is_same and (not version.has_guards or _GUARD in header)


def digest_of(headers: Sequence[Source], port: str, texts: Mapping[Source, str]) -> str:
    """Returns a digest of the headers' originals, and of the versions of them that `port` sees.

    Both count, since a header may be put back as it was. `texts` has the headers that are about to change.
    """
    found, macros = {each.original_digest for each in headers}, set(_MACRO.findall(port))
    for text in (texts.get(each, each.text) for each in headers):
        found.update(_side_digest(text, macro) for macro in [e for e in macros if e in text] or [""])
    return stamp.digest("".join(sorted(found)))


@lru_cache(maxsize=256)
def _side_digest(header: str, macro: str) -> str:
    with contextlib.suppress(OneWayError, SourceError):
        return stamp.digest(_side(header, macro))
    return stamp.digest(header)


def _side(header: str, macro: str = "") -> str:
    def is_taken(line: Line) -> bool | None:
        is_ours = _UNPORTED in line.text or _MACRO.search(line.text)
        return f"defined({macro})" in line.text if is_ours else None

    return (
        resolve(_GUARDED.sub(r"\2", without_shims(header)), is_taken).text if stamp.find(header) else header
    )


def text_for(header: Source, needs: HeaderNeeds) -> str:
    """Returns the header's new text, which gives each includer the version that it needs."""
    original = _GUARDED.sub(r"\2", unport(header.text)) if header.stamp else header.text
    texts = {each.macro: each.text for each in needs.versions}
    if needs.kept:
        usual = _side(header.text)
        for macro in set(_MACRO.findall(header.text)):
            if any(f"#define {macro}" in text for text in needs.kept):
                texts.setdefault(macro, _side(header.text, macro))
    else:
        votes = Counter(each.macro for each in needs.versions if not each.is_selected_at_include)
        usual = texts[max(sorted(votes), key=votes.__getitem__)] if votes else original
    others = {f"defined({macro})": texts[macro] for macro in sorted(texts)}
    had_original = bool(needs.kept) and _UNPORTED in _GUARDED.sub("", header.text)
    is_one_way = any(each.is_one_way for each in needs.versions)
    needs_original = needs.needs_original or header.has_kernel or is_one_way or had_original
    if needs_original or not holds(merged(usual, others), original):
        others = {_UNPORTED: original, **others}
    output = Output(merged(usual, others))
    if any(each.has_guards for each in needs.versions) or (needs.kept and _GUARD in header.text):
        output = _with_guards(output)
    if output.text == original:
        return original
    target = needs.target or (header.stamp.target if header.stamp else "auto")
    line = assembly.stamp_line(output.text, target, {stamp.HEADER: ""})
    return stamp.seal(output.with_lines(line, assembly.top_of(output.text)).text)


def _with_guards(output: Output) -> Output:
    pragmas = list(filter(pragma_extension, split_lines(File("", output.text, 0))))
    for line in reversed(pragmas):
        output = output.with_lines("\n#endif", line.end).with_lines(f"{_GUARD}\n", line.start)
    return output
