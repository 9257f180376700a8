"""Text to syntax to analysis to passes to edits to text, for one source and its includes."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from clport.base.diagnostics import Code, Report
from clport.base.source import File, IncludeError, LimitError, SourceError
from clport.catalog import extensions
from clport.compiler.analysis import limits
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.edits import ConfigurationError, Edits
from clport.compiler.emit import prelude, shims
from clport.compiler.emit.output import Output, interleave
from clport.compiler.emit.placement import Placement
from clport.compiler.emit.render import Renderer
from clport.compiler.lower import includes
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.passes import PASSES, TRIGGERS
from clport.compiler.lower.staging.buffers import UnpublishableError
from clport.compiler.lower.triggers import suspected
from clport.compiler.sema import uses
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.division import dividing_condition
from clport.compiler.variability.forecast import likely_division
from clport.compiler.variability.unfolding import unfold_large_macros
from clport.options import Options
from clport.syntax.conditions import Condition
from clport.syntax.lines import Line
from clport.syntax.preprocessor import Constraints, Program

_RECURSION = 12_000
_DIVISIONS = 3
"""How many conditions a template may be divided on, one inside another."""


@dataclass
class Ported:
    """A source's new text, still without the shims."""

    files: dict[File, Output]
    """The source, and each header unless they are written out in it."""
    needs: shims.Needs
    head: str
    """Lines of its own that go between the shims and the source."""
    jobs: list[PassContext]


class Analyses:
    """Where a port gets its analyses. None depends on the target, so a subclass may keep them."""

    def unit(self, program: Program, given: Constraints, options: Options) -> Unit:
        return Unit(program, extensions.DEVICE_DEFAULTS, given, is_padded=options.non_uniform)

    def analysis(self, unit: Unit, options: Options) -> AnalysisResults:
        return AnalysisResults(unit, options)


def open_program(name: str, text: str, options: Options) -> Program:
    """The source as the vendor's compiler sees it."""

    def is_open(macro: str) -> bool:
        if options.hides(macro) or extensions.is_other_language(macro):
            return False
        is_hosts = options.defines is None and not program.definitions.owns(macro)
        return is_hosts or extensions.is_device_macro(macro)

    supplied = {
        **dict.fromkeys(options.supplied_macros, "1"),
        **extensions.LANGUAGE_MACROS,
    }
    program = Program(name, text, {**supplied, **(options.defines or {})}, options.include_dirs, is_open)
    return program


@contextmanager
def reporting(report: Report) -> Iterator[None]:
    """Turns whatever stops a port into a diagnostic."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION))
    try:
        yield
    except IncludeError as error:
        advice = "correct the `#include`, or add its folder with -I"
        report.error(Code.INCLUDE, error.offset, error.message, advice)
    except LimitError as error:
        report.error(Code.LIMIT, error.offset, error.message, "look for a macro or an include that runs away")
    except SourceError as error:
        advice = "correct the source, or give the host's -D options"
        report.error(Code.PREPROCESSING, error.offset, error.message, advice)
    except ConfigurationError as error:
        report.error(Code.NEEDS_DEFINES, error.start, error.message, "give the host's -D options")
    except RecursionError:
        report.error(Code.LIMIT, 0, "expressions or statements nest too deeply", "split the deepest one")
    finally:
        sys.setrecursionlimit(limit)


def port(
    program: Program, options: Options, report: Report, *, inline: bool, analyses: Analyses | None = None
) -> Ported | None:
    """None if there is nothing to port, or if `report` says what stopped it."""
    with reporting(report):
        analyses = analyses or Analyses()
        unit = _unit_to_port(program, options, report, analyses)
        if unit is None or report.failed:
            return None
        unfold_large_macros(unit)
        ported = _port(unit, (), _taken(unit), options, report, inline, analyses)
        if not report.failed:
            ported.head = prelude.configuration_guard(ported.jobs) + ported.head
            return ported
    return None


def _unit_to_port(program: Program, options: Options, report: Report, analyses: Analyses) -> Unit | None:
    """Searches of the text come first, so that most files with nothing to port are never parsed."""
    has_vendor_code = uses.may_need_porting(program, options.defines or {})
    triggers = [] if has_vendor_code else suspected(TRIGGERS, program, options)
    if not (has_vendor_code or triggers or limits.may_exceed(program, options)):
        return None
    try:
        unit = analyses.unit(program, (), options)
    except SourceError:
        if has_vendor_code or any(each.is_opt_in for each in triggers):
            raise
        return None  # a fragment with nothing to port is left alone
    is_needed = has_vendor_code and uses.needs_porting(unit, options.vendor)
    if has_vendor_code and not is_needed:
        triggers = suspected(TRIGGERS, program, options)
    is_needed = is_needed or any(each.applies(unit, options) for each in triggers)
    if has_vendor_code or is_needed:
        uses.check(unit, report)
    limits.check(unit, options, report)
    return unit if is_needed else None


def _port(
    unit: Unit,
    given: Constraints,
    covered: frozenset[Line],
    options: Options,
    report: Report,
    inline: bool,
    analyses: Analyses,
) -> Ported:
    """Where no one set of edits suits every build, ports each side of the condition that parts them."""
    condition = None if given else likely_division(unit)
    if condition is None:
        may_divide = len(given) < _DIVISIONS
        try:
            return _port_whole(unit, covered, options, report, inline, analyses, may_divide)
        except ConfigurationError as error:
            condition = dividing_condition(unit, error.start, error.end) if may_divide else None
            if condition is None:
                raise
    sides = [(*given, (condition, holds)) for holds in (True, False)]
    units = (analyses.unit(unit.program, side, options) for side in sides)
    first, second = (
        _port(each, side, covered, options, report, inline, analyses)
        for each, side in zip(units, sides, strict=True)
    )
    return _joined(condition, first, second)


def _port_whole(
    unit: Unit,
    covered: frozenset[Line],
    options: Options,
    report: Report,
    inline: bool,
    analyses: Analyses,
    may_divide: bool,
) -> Ported:
    attempt = Report(unit.sources)
    context = PassContext(
        unit, analyses.analysis(unit, options), options, attempt, may_divide=may_divide, covered=covered
    )
    try:
        ported = _edit(context, inline)
        if context.buffers and (attempt.failed or context.withheld):  # the publications may be why
            raise UnpublishableError
    except (UnpublishableError, ConfigurationError):
        if not context.buffers and not context.packs:
            raise
        return _port_whole(
            unit, covered, replace(options, optimize=False), report, inline, analyses, may_divide
        )
    report.absorb(attempt)
    return ported


def _taken(unit: Unit) -> frozenset[Line]:
    return frozenset(line for build in unit.configurations for line in build.choices.values())


def _edit(context: PassContext, inline: bool) -> Ported:
    edits = Edits()
    for each in (*PASSES, includes.write_out) if inline else PASSES:
        edits.extend(each(context))
    if context.report.failed:
        return Ported({}, shims.Needs(), "", [context])
    program = context.unit.program
    placement = Placement(edits, program, context.expansions)
    keeps_original = "native" in context.target.lowerings or context.options.is_in_place
    forks = placement.fork_ranges(edits.forks) if keeps_original else []
    if not keeps_original:
        sites = (*(first.site for first, _ in edits.forks), *placement.opened)
        context.overwritten = set(map(program.sources.file_at, sites))
    renderer = Renderer(program, placement, context.expansions, forks)
    headers = [] if inline else [file for each in context.unit.configurations for file in each.inclusions]
    files = {file: renderer.render(file) for file in dict.fromkeys([program.sources.main, *headers])}
    return Ported(files, prelude.needs(context, edits), "", [context])


def _joined(condition: Condition, first: Ported, second: Ported) -> Ported:
    macro = f"CLPORT_VERSION_{zlib.crc32(str(condition).encode()):08X}"
    files = {**second.files, **first.files}
    for file in first.files.keys() & second.files.keys():
        files[file] = interleave(macro, first.files[file], second.files[file])
    first.needs.add(second.needs)
    head = f"#undef {macro}\n#if {condition}\n#define {macro}\n#endif\n"
    return Ported(files, first.needs, head + first.head + second.head, first.jobs + second.jobs)
