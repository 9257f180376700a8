"""Gives a source's pointers and variables their address spaces, and returns the text to port in its place."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from clport.base.diagnostics import Code, Report
from clport.base.source import NEWLINE, File, Origins, Sources
from clport.catalog import space_marks
from clport.catalog.extensions import GENERIC_SPACE, PROGRAM_VARIABLES
from clport.compiler.analysis.spaces.instances import inference_of, needs_of
from clport.compiler.analysis.spaces.templates import Fault, Problem
from clport.compiler.edits import Conflict
from clport.compiler.emit import shims
from clport.compiler.emit.assembly import top_of
from clport.compiler.emit.output import Output, interleave
from clport.compiler.emit.placement import Placement
from clport.compiler.emit.render import Renderer
from clport.compiler.lower.language.spaces.changes import StuckError
from clport.compiler.lower.language.spaces.instances import edits_for
from clport.compiler.lower.language.spaces.triggers import TRIGGER, is_built_as_2_0
from clport.compiler.lower.triggers import suspected
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.division import dividing_condition
from clport.compiler.variability.expansions import Expansions
from clport.options import Options
from clport.syntax.conditions import Condition
from clport.syntax.preprocessor import Constraints
from clport.targets import TARGETS

_DIVISIONS = 4
_MARK = re.compile(r"\bCLPORT_\w+")
_NO_GENERIC_SPACE = "no generic space"
_REFUSALS = {
    Problem.RUN_TIME_SPACE: (
        Code.RUN_TIME_SPACE,
        "only a compiler with the generic address space can follow that",
        "give each address space a pointer of its own, or give the host's -D options",
    ),
    Problem.WRITTEN_VARIABLE: (
        Code.WRITTEN_VARIABLE,
        "before OpenCL C 2.0 such a variable can only be `__constant`",
        "keep the value in a buffer that the host passes to the kernels",
    ),
}


@dataclass
class Qualified:
    """A source whose spaces are written out, or with no texts, one that is left to a compiler for 2.0."""

    texts: dict[str, tuple[str, Origins]] = field(default_factory=dict)
    """The new text of each file that has one, by its name."""
    macros: dict[str, str] = field(default_factory=dict)
    """What the marks in them mean."""
    lacking: set[str] = field(default_factory=set)
    """What the vendor's compiler must have to take the original."""
    head: str = ""


def qualify(
    unit: Unit, options: Options, report: Report, side: Callable[[Constraints], Unit]
) -> Qualified | None:
    """Returns None if nothing has to change, or after an error. `side` gives the unit for some builds."""
    if not suspected([TRIGGER], unit.program, options):
        return None
    needs = needs_of(unit)
    causes = {GENERIC_SPACE: needs.generic_pointers, PROGRAM_VARIABLES: needs.variables}
    features = sorted(name for name, places in causes.items() if places)
    if not features and not needs.narrowings:
        return None
    if faults := inference_of(unit).faults:
        return _left_to_compiler(faults, features, options, report)
    try:
        outputs = _Sides(unit, side).outputs(unit, ())
    except StuckError as error:
        if _has_features(options, features):
            return Qualified(lacking=set(features))
        advice = "write the address spaces in the source, as OpenCL C 1.2 wants them"
        report.error(Code.UNQUALIFIED, error.offset, str(error), advice)
        return None
    if isinstance(outputs, Conflict):
        report.error(Code.NEEDS_DEFINES, outputs.start, outputs.message, "give the host's -D options")
        return None
    return _qualified(
        unit.sources, outputs, {*features, *[_NO_GENERIC_SPACE] * bool(needs.narrowings)}, options.target
    )


def _has_features(options: Options, features: list[str]) -> bool:
    """Whether the port is built as OpenCL C 2.0, for a device that is not known to lack them."""
    profile = options.profile
    if profile and profile.language and profile.language < (2, 0):
        return False
    is_optional = profile is not None and profile.language != (2, 0)
    return is_built_as_2_0(options) and not (profile and is_optional and False in map(profile.has, features))


def _left_to_compiler(
    faults: list[Fault], features: list[str], options: Options, report: Report
) -> Qualified | None:
    """What has no port is refused, unless a compiler that the port is for can take it as it is."""
    is_for_vendor = options.target == "auto" and not options.profile
    is_for_vendor &= all(each.problem is Problem.WRITTEN_VARIABLE for each in faults)
    is_kept = is_for_vendor or _has_features(options, features)
    for problem, token, message in faults:
        code, reason, advice = _REFUSALS[problem]
        message = f"{message}; {reason}" + ", so the port stops its build on any other" * is_kept
        report.add(code, "warning" if is_kept else "error", token.shown_at, message, advice)
    if not is_kept:
        return None
    reason = f"line {report.line_of(faults[0].token.shown_at)}: {faults[0].message.replace('`', '')}"
    return Qualified(
        lacking=set(features), head=shims.render("features.cl.j2", names=features, reason=reason)
    )


class _Sides:
    """Edits a template, in several versions where its builds need different spaces."""

    def __init__(self, whole: Unit, side: Callable[[Constraints], Unit]) -> None:
        self._main = whole.sources.main
        self._side = side

    def outputs(self, unit: Unit, given: Constraints) -> dict[File, Output] | Conflict:
        result = _edited(unit)
        if not isinstance(result, Conflict) or len(given) == _DIVISIONS:
            return result
        condition = _dividing(unit, result)
        if not condition:
            return result
        sides = []
        for side in ((*given, (condition, holds)) for holds in (True, False)):
            if isinstance(outputs := self.outputs(self._side(side), side), Conflict):
                return outputs
            sides.append(outputs)
        macro, (first, second) = f"CLPORT_VERSION_{zlib.crc32(str(condition).encode()):08X}", sides
        files = {**first, **second}
        files.update(
            (file, interleave(macro, first[file], second[file])) for file in first.keys() & second.keys()
        )
        choice = f"#if !CLPORT_NATIVE\n#undef {macro}\n#if {condition}\n#define {macro}\n#endif\n#endif\n"
        return {**files, self._main: files[self._main].with_lines(choice, top_of(files[self._main].text))}


def _dividing(unit: Unit, conflict: Conflict) -> Condition | None:
    """The cause lies where the builds disagree, or else in what gives them their spaces."""
    ranges = [(conflict.start, conflict.end), *((each.base, each.end) for each in unit.sources.files)]
    return next(filter(None, (dividing_condition(unit, *each) for each in ranges)), None)


def _edited(unit: Unit) -> dict[File, Output] | Conflict:
    inference = inference_of(unit)
    if inference.faults:
        raise StuckError(inference.faults[0].message, inference.faults[0].token)
    expansions = Expansions(unit.configurations, unit.program)
    edits = edits_for(unit, inference, expansions)
    placement = Placement(edits, unit.program, expansions)
    renderer = Renderer(unit.program, placement, expansions, placement.fork_ranges(edits.forks))
    if conflicts := edits.conflicts + placement.conflicts:
        return conflicts[0]
    files = dict.fromkeys(
        [unit.sources.main, *(file for each in unit.configurations for file in each.inclusions)]
    )
    outputs = {file: renderer.render(file) for file in files}
    texts: dict[Path, str] = {}
    for file, output in outputs.items():
        if texts.setdefault(Path(file.name).resolve(), output.text) != output.text:
            return Conflict.at(
                "this file is included twice, and needs other address spaces each time", file.base
            )
    return next(iter(renderer.conflicts), outputs)


def _qualified(sources: Sources, outputs: dict[File, Output], lacking: set[str], target: str) -> Qualified:
    changed = {
        file: output for file, output in outputs.items() if output.text != file.text or file is sources.main
    }
    texts = {file.name: (output.text, _origins(sources, output)) for file, output in changed.items()}
    names = {name for output in changed.values() for name in _MARK.findall(output.text)}
    macros, has_native = space_marks.meanings(names), "native" in TARGETS[target].lowerings
    head = shims.render(
        "spaces.cl.j2", has_native=has_native, native=space_marks.originals(names), macros=macros
    )
    return Qualified(texts, {"CLPORT_NATIVE": "0", **macros}, lacking, head)


def _origins(sources: Sources, output: Output) -> Origins:
    """A line comes from where its first character does."""
    starts = [0, *(each.end() for each in NEWLINE.finditer(output.text))]
    offsets = (output.cut(at, at + 1).parts[0][1] for at in starts)
    return Origins([sources.file_at(each).line_number(each) for each in offsets], [])
