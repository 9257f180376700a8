"""What became of each source of a run, for a build system to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from clport.base.diagnostics import Diagnostic, has_error
from clport.compiler.remarks import Remark
from clport.options import Options
from clport.portfile.build_options import translate
from clport.project.layout import Layout, absolute
from clport.project.porting import Results
from clport.project.texts import Texts

Status = Literal["ported", "unchanged", "failed"]


@dataclass(frozen=True)
class Outcome:
    """The outcome of one source that a host builds. A header has none of its own."""

    source: Path
    output: Path | None
    status: Status
    diagnostics: tuple[Diagnostic, ...]
    text: str | None = None
    build_options: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()


def of_tree(results: Results, texts: Texts, layout: Layout, found: Sequence[Diagnostic]) -> Iterator[Outcome]:
    """Yields the outcome of each named root. `found` has all the diagnostics of the run."""
    for root, result in ((root, result) for root, result in results.items() if root.is_named):
        path, text = root.source.path, texts.of(root.source)
        own = tuple(dict.fromkeys([*result.diagnostics, *(e for e in found if e.file == str(path))]))
        if has_error(result.diagnostics):
            yield Outcome(path, None, "failed", own)
            continue
        built = translate(_in_mirror(root.options, layout), text, str(path))
        status: Status = "unchanged" if text == root.source.text else "ported"
        yield Outcome(
            path, layout.place(path), status, own + built.warnings, text, built.options, result.remarks
        )


def _in_mirror(options: Options, layout: Layout) -> Options:
    """Returns the options with the mirror's include folders, which hold the ported headers."""
    if not layout.mirror:
        return options
    folders = []
    for folder in map(absolute, options.include_dirs):
        if layout.base.is_relative_to(folder) and (below := layout.base.relative_to(folder).parts):
            place = absolute(layout.mirror)
            if place.parts[-len(below) :] == below:  # as `-o out/p` is found by `-I out` for "p/x.h"
                folders.append(place.parents[len(below) - 1])
        folders.append(layout.place(folder))
    return replace(options, include_dirs=tuple(dict.fromkeys(folders)))
