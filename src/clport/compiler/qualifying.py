"""Gives a source's pointers and variables their address spaces, and returns the text to port in its place."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from clport.base.caching import cached_property
from clport.base.diagnostics import Code, Report
from clport.base.source import NEWLINE, File, Origins, Sources
from clport.catalog import space_marks
from clport.catalog.extensions import GENERIC_SPACE, PROGRAM_VARIABLES
from clport.compiler.analysis.spaces.instances import Inference, inference_of, needs_of
from clport.compiler.analysis.spaces.templates import Problem
from clport.compiler.edits import Conflict, Edits
from clport.compiler.emit import shims
from clport.compiler.emit.assembly import top_of
from clport.compiler.emit.output import Output, interleave
from clport.compiler.emit.placement import Placement
from clport.compiler.emit.render import Renderer
from clport.compiler.lower.language.spaces import choices, instances
from clport.compiler.lower.language.spaces.changes import StuckError
from clport.compiler.lower.language.spaces.triggers import TRIGGER, is_built_as_2_0
from clport.compiler.lower.triggers import suspected
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.division import dividing_condition
from clport.compiler.variability.expansions import Expansions
from clport.compiler.versions import Analyses
from clport.options import Options
from clport.syntax.conditions import Condition
from clport.syntax.configurations import is_large
from clport.syntax.groups import Branch
from clport.syntax.preprocessor import Constraints
from clport.syntax.tokens import Token
from clport.targets import TARGETS

_DIVISIONS = 4
_LARGE_DIVISIONS = 2
_ROUNDS = 4
_MARK = re.compile(r"\bCLPORT_\w+")
_NO_GENERIC_SPACE = "no generic space"
_REFUSALS = {
    Problem.RUN_TIME_SPACE: (Code.RUN_TIME_SPACE, "give each address space a pointer of its own"),
    Problem.WRITTEN_VARIABLE: (
        Code.WRITTEN_VARIABLE,
        "OpenCL C 1.2 has such variables only in `__constant`; keep the value in a buffer from the host",
    ),
}

Outputs = dict[File, Output]


@dataclass(frozen=True)
class Qualified:
    """What has been done to a source's PTX and spaces so far."""

    texts: Mapping[str, tuple[str, Origins]] = field(default_factory=dict)
    """The new text of each file that has one, by its name."""
    lacking: frozenset[str] = frozenset()
    """What the vendor's compiler must have to take the original."""
    guards: str = ""
    """The lines that stop a compiler which lacks what was left to it."""
    rounds_left: int = _ROUNDS
    """How often the text may be qualified again. It is 0 once the spaces are written out."""
    is_vendor_open: bool = False
    """Whether nobody has named the source's vendor, so that its PTX may."""
    vendor: str | None = None
    """The source's vendor, once its PTX is translated."""

    @cached_property
    def _marks(self) -> set[str]:
        return {name for text, _ in self.texts.values() for name in _MARK.findall(text)}

    @property
    def macros(self) -> dict[str, str]:
        """What the marks in the texts mean."""
        return {"CLPORT_NATIVE": "0", **space_marks.meanings(self._marks)} if self.texts else {}

    def head(self, options: Options) -> str:
        """Returns the lines that go between the shims and the source."""
        native = space_marks.originals(self._marks) if "native" in TARGETS[options.target].lowerings else {}
        macros = space_marks.meanings(self._marks)
        return (shims.render("spaces.cl.j2", native=native, macros=macros) if macros else "") + self.guards


def qualify(unit: Unit, so_far: Qualified, options: Options, report: Report, analyses: Analyses) -> Qualified:
    """The result has the same `texts` if nothing more has to change, or after an error."""
    done = replace(so_far, rounds_left=0)
    if not so_far.rounds_left or not suspected([TRIGGER], unit.program, options):
        return done
    needs = needs_of(unit)
    causes = {GENERIC_SPACE: needs.generic_pointers, PROGRAM_VARIABLES: needs.variables}
    features = sorted(name for name, places in causes.items() if places)
    if not features and (not needs.narrowings or inference_of(unit).faults):
        return done
    if so_far.rounds_left > 1 and (outputs := _without_choices(unit)):
        texts = {**so_far.texts, **texts_of(unit.sources, outputs)}
        return replace(so_far, texts=texts, rounds_left=so_far.rounds_left - 1)
    sides = _Sides(unit, options, report, analyses, features)
    changed = sides.texts()
    lacking = frozenset([*features, *[_NO_GENERIC_SPACE] * bool(needs.narrowings and changed)])
    done = replace(done, lacking=so_far.lacking | lacking, guards=sides.guards)
    return replace(done, texts={**so_far.texts, **changed}) if changed else done


def _without_choices(unit: Unit) -> Outputs:
    """Returns nothing if no `?:` between two spaces can be taken out."""
    found = [choice for fault in inference_of(unit).faults for choice in fault.choices]
    expansions = Expansions(unit.configurations, unit.program)
    with suppress(StuckError):
        if found and (edits := choices.edits_for(unit, found, expansions)).tokens:
            outputs = rendered(unit, edits, expansions)
            return {} if isinstance(outputs, Conflict) else outputs
    return {}


class _Sides:
    """Edits a unit, in several versions where its builds need different spaces."""

    def __init__(
        self, whole: Unit, options: Options, report: Report, analyses: Analyses, features: list[str]
    ) -> None:
        self._whole, self._options, self._report, self._analyses = whole, options, report, analyses
        self._features = features
        self.guards = ""

    def texts(self) -> dict[str, tuple[str, Origins]]:
        try:
            outputs = self._outputs(self._whole, ())
        except StuckError as error:
            advice = "write the address spaces in the source, as OpenCL C 1.2 wants them"
            self._leave(Code.UNQUALIFIED, error.offset, str(error), advice, is_kept=self._has_features)
            return {}
        if isinstance(outputs, Conflict):
            advice = "give the host's -D options"
            self._leave(
                Code.NEEDS_DEFINES, outputs.start, outputs.message, advice, is_kept=self._has_features
            )
            return {}
        is_changed = any(output.text != file.text for file, output in outputs.items())
        return texts_of(self._whole.sources, outputs) if is_changed else {}

    @property
    def _has_features(self) -> bool:
        """Whether the port is built as OpenCL C 2.0, for a device that is not known to lack what it needs."""
        profile = self._options.profile
        if profile and profile.language != (2, 0):
            is_old = profile.language is not None and profile.language < (2, 0)
            if is_old or False in map(profile.has, self._features):
                return False
        return is_built_as_2_0(self._options)

    def _leave(
        self, code: Code, at: int, message: str, advice: str, *, is_kept: bool, given: Constraints = ()
    ) -> None:
        """Refuses what has no port, or else leaves it to the compilers that can take it as it is."""
        if not is_kept:
            self._report.error(code, at, message, advice)
        elif self._features:
            self._report.warning(code, at, f"{message}, so a build that lacks OpenCL C 2.0 stops", advice)
            reason = f"line {self._report.line_of(at)}: {message.replace('`', '')}"
            builds = [f"{'' if holds else '!'}({condition})" for condition, holds in given]
            self.guards += shims.render("features.cl.j2", builds=builds, names=self._features, reason=reason)

    def _outputs(self, unit: Unit, given: Constraints) -> Outputs | Conflict:
        inference, expansions = inference_of(unit), Expansions(unit.configurations, unit.program)
        may_divide = len(given) < (_LARGE_DIVISIONS if is_large(self._whole.configurations) else _DIVISIONS)
        if inference.faults:
            if may_divide and (condition := _faulty_side(unit, inference)):
                return self._divided(condition, given)
            is_for_vendor = self._options.target == "auto" and not self._options.profile
            is_for_vendor &= all(each.problem is Problem.WRITTEN_VARIABLE for each in inference.faults)
            for problem, token, message, _ in inference.faults:
                is_kept = bool(given) or is_for_vendor or self._has_features
                code, advice = _REFUSALS[problem]
                self._leave(code, token.shown_at, message, advice, is_kept=is_kept, given=given)
            return rendered(unit, Edits(), expansions)
        result = rendered(unit, instances.edits_for(unit, inference, expansions), expansions)
        if isinstance(result, Conflict) and may_divide and (condition := _dividing(unit, result)):
            return self._divided(condition, given)
        return result

    def _divided(self, condition: Condition, given: Constraints) -> Outputs | Conflict:
        sides = []
        for side in ((*given, (condition, holds)) for holds in (True, False)):
            outputs = self._outputs(self._analyses.unit(self._whole.program, side, self._options), side)
            if isinstance(outputs, Conflict):
                return outputs
            sides.append(outputs)
        macro, (first, second) = f"CLPORT_VERSION_{zlib.crc32(str(condition).encode()):08X}", sides
        files, main = {**first, **second}, self._whole.sources.main
        for file in first.keys() & second.keys():
            files[file] = interleave(macro, first[file], second[file])
        if any(macro in each.text for each in files.values()):
            choice = f"#if !CLPORT_NATIVE\n#undef {macro}\n#if {condition}\n#define {macro}\n#endif\n#endif\n"
            files[main] = files[main].with_lines(choice, top_of(files[main].text))
        return files


def _faulty_side(unit: Unit, inference: Inference) -> Condition | None:
    """Returns a condition that parts the builds with a fault from some that have none."""
    faulty = [each for each in unit.configurations if inference.has_fault(each)]
    sound = [each for each in unit.configurations if each not in faulty]
    tested = dict.fromkeys(test for each in faulty for branch in each.taken for test, _ in branch.constraints)

    naming = {
        test
        for branch in {branch for each in faulty for branch in each.taken}
        if any(_names_nearby(unit, branch, fault.token) for fault in inference.faults)
        for test, _ in branch.constraints[-1:]
    }

    def spared(test: Condition) -> int:
        outcomes = {bool(test.value(each.assumed)) for each in faulty}
        return sum(bool(test.value(each.assumed)) not in outcomes for each in sound)

    return max(filter(spared, tested), key=lambda test: (test in naming, spared(test)), default=None)


def _names_nearby(unit: Unit, branch: Branch, name: Token) -> bool:
    """Whether a branch in the file of a name has that name too, and so is likely to cause its fault."""
    is_near = branch.line.file is unit.sources.file_at(name.site) and name.text.isidentifier()
    return is_near and name.text in re.findall(r"\w+", unit.sources.text(branch.line.end, branch.end))


def _dividing(unit: Unit, conflict: Conflict) -> Condition | None:
    """The cause lies where the builds disagree, or else in what gives them their spaces."""
    if conflict.condition:
        return conflict.condition
    ranges = [(conflict.start, conflict.end), *((each.base, each.end) for each in unit.sources.files)]
    return next(filter(None, (dividing_condition(unit, *each) for each in ranges)), None)


def rendered(unit: Unit, edits: Edits, expansions: Expansions) -> Outputs | Conflict:
    placement = Placement(edits, unit.program, expansions)
    renderer = Renderer(unit.program, placement, expansions, placement.fork_ranges(edits.forks))
    if conflicts := edits.conflicts + placement.conflicts:
        return conflicts[0]
    headers = (file for each in unit.configurations for file in each.inclusions)
    outputs = {file: renderer.render(file) for file in dict.fromkeys([unit.sources.main, *headers])}
    texts: dict[str, str] = {}
    for file, output in outputs.items():
        if texts.setdefault(os.path.normpath(file.name), output.text) != output.text:
            return Conflict.at("this file is included twice, and needs other spaces each time", file.base)
    return next(iter(renderer.conflicts), outputs)


def texts_of(sources: Sources, outputs: Outputs) -> dict[str, tuple[str, Origins]]:
    changed = (file for file, output in outputs.items() if output.text != file.text or file is sources.main)
    return {
        os.path.normpath(each.name): (outputs[each].text, _origins(sources, outputs[each]))
        for each in changed
    }


def _origins(sources: Sources, output: Output) -> Origins:
    """A line comes from where its first character does."""
    starts = [0, *(each.end() for each in NEWLINE.finditer(output.text))]
    offsets = (output.cut(at, at + 1).parts[0][1] for at in starts)
    return Origins([sources.file_at(each).line_number(each) for each in offsets], [])
