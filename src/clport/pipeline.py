"""Text to syntax to analysis to passes to edits to text, for one source and its includes."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from clport import stamp
from clport.analysis import uses
from clport.analysis.study import Study
from clport.analysis.unit import Unit
from clport.catalog import extensions
from clport.diagnostics import Code, Report, quoted
from clport.edits.model import ConfigurationError, Edits, TextEdit
from clport.edits.placement import Placement
from clport.edits.render import Renderer, Rendering
from clport.options import Options
from clport.passes import prelude
from clport.passes.job import Job
from clport.passes.order import PASSES
from clport.shims import prelude as shim_prelude
from clport.syntax.preprocessor import Program
from clport.syntax.source import IncludeError, LimitError, SourceError

_RECURSION = 12_000


def open_program(name: str, text: str, options: Options) -> Program:
    """The source as the vendor's compiler sees it."""

    def is_open(macro: str) -> bool:
        if extensions.is_never_defined(macro):
            return False
        return options.defines is None or extensions.is_device_macro(macro)

    defines = {
        **dict.fromkeys(extensions.SUPPLIED_MACROS, "1"),
        **extensions.LANGUAGE_MACROS,
        **(options.defines or {}),
    }
    return Program(name, text, defines, options.include_dirs, is_open)


@contextmanager
def reporting(program: Program, report: Report) -> Iterator[None]:
    """Turns whatever stops a port into a diagnostic."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION))
    try:
        yield
    except IncludeError as error:
        report.error(
            Code.INCLUDE, error.offset, error.message, "correct the `#include`, or add its folder with -I"
        )
    except LimitError as error:
        report.error(Code.LIMIT, error.offset, error.message, "look for a macro or an include that runs away")
    except SourceError as error:
        report.error(
            Code.PREPROCESSING,
            error.offset,
            error.message,
            "correct the source, or give the host's -D options",
        )
    except ConfigurationError as error:
        lines = program.lines_between(
            max(error.start - 400, program.sources.file_at(error.start).base), error.end + 400
        )
        names = {
            token.text for line in lines if line.name.startswith(("if", "elif")) for token in line.tokens
        }
        names = {name for name in names if name.isidentifier() and name != "defined"}
        advice = f"give the host's -D options{', such as ' + quoted(names) if names else ''}"
        report.error(Code.NEEDS_DEFINES, error.start, error.message, advice)
    except RecursionError:
        report.error(Code.LIMIT, 0, "expressions or statements nest too deeply", "split the deepest one")
    finally:
        sys.setrecursionlimit(limit)


def plan(program: Program, options: Options, report: Report) -> tuple[Job, Edits] | None:
    """The edits that port `program`; None if it needs none, or if `report` says why there are none."""
    main = program.sources.main
    if found := stamp.find(main.text):
        _check_stamp(found, options, report)
        return None
    if not _may_need_porting(program, options):
        return None
    unit = Unit(program, extensions.DEVICE_DEFAULTS)
    uses.check(unit, report)
    if report.failed or not uses.needs_porting(unit):
        return None
    job = Job(unit, Study(unit, options), options, report)
    edits = Edits()
    for each in PASSES:
        edits.extend(each(job))
    return None if report.failed else (job, edits)


def _check_stamp(found: stamp.Stamp, options: Options, report: Report) -> None:
    advice = "port the original instead"
    if not found.is_intact:
        message = "this port was edited after it was made; it is left as it is, and the edits are not checked"
        report.warning(Code.EDITED_PORT, found.offset, message, advice)
    elif found.target not in ("auto", options.target):
        message = f"this is already a port for `{found.target}`, and is left as it is"
        report.warning(Code.EDITED_PORT, found.offset, message, advice)


def _may_need_porting(program: Program, options: Options) -> bool:
    """A search of the text, so that most files are never preprocessed and none of them is parsed."""
    main = program.sources.main
    lines = program.lines(main)
    if extensions.HINT.search(main.text) or any(
        map(extensions.HINT.search, (options.defines or {}).values())
    ):
        return True
    if "##" not in main.text and not any(line.name == "include" for line in lines):
        return False
    if any(line.name == "include" for line in lines):
        return True
    return any(extensions.HINT.search(token.text) for token in program.preprocess({}).tokens if token.stem)


def render(job: Job, edits: Edits) -> Renderer:
    placement = Placement(edits, job.unit.program, job.expansions)
    forks = placement.fork_ranges(edits.forks) if "native" in job.target.lowerings else []
    return Renderer(job.unit.program, placement, job.expansions, forks)


def self_contained(job: Job, edits: Edits) -> Rendering:
    """One source, with the shims on top and every include written out."""
    main = job.unit.sources.main
    top = (
        stamp.line(job.target.name) + shim_prelude(job.target, prelude.needs(job, edits)) + prelude.pins(job)
    )
    at = prelude.position(main)
    edits.text.insert(0, TextEdit(at, at, (top + "// End of clport's shims.\n",)))
    edits.text += _inlined_includes(job)
    rendering = render(job, edits).render(main)
    return Rendering(stamp.seal(rendering.text), rendering.parts)


def _inlined_includes(job: Job) -> Iterator[TextEdit]:
    unit = job.unit
    effective = {file for each in unit.configurations for file in each.inclusions}
    seen: set[int] = set()
    for (start, _), file in unit.program.includes.items():
        assert file.included_at
        if start in seen:
            raise ConfigurationError("this includes different files in different builds", start)
        seen.add(start)
        comment = "// " + " ".join(unit.sources.text(*file.included_at).split())
        yield TextEdit(*file.included_at, (comment + "\n", file, "\n") if file in effective else (comment,))
        for line in unit.program.lines(file) if file in effective else ():
            if line.name == "pragma" and line.text.split()[:1] == ["once"]:
                yield TextEdit(line.start, line.end, ())
