"""Gives each kernel its first line: the sub-group size, and scratch memory if it exchanges."""

import re

from clport.analysis.geometry import Attributes
from clport.analysis.steering import steering_axes
from clport.analysis.study import Kernel
from clport.analysis.uniformity import Level
from clport.diagnostics import Code, quoted
from clport.edits.expansions import STEP, indentation, spell
from clport.edits.model import ConfigurationError, Edits, Mark, TextEdit
from clport.options import SUB_GROUP_SIZES
from clport.passes.job import Job
from clport.passes.scratch import final_sharing, scratch_bytes, takes_turns
from clport.syntax.language import PRIMITIVES, QUALIFIERS
from clport.syntax.lines import Line
from clport.syntax.outline import Item
from clport.syntax.terminals import without_annotations
from clport.syntax.tokens import NAME, PRAGMA, Token
from clport.targets import WARP

REST_OF_LINE = re.compile(r"[ \t]*(//[^\r\n]*(?<![\\ \t]))?[ \t]*(?=[\r\n])")


def run(job: Job) -> Edits:
    edits = Edits()
    markers: set[Line] = set()
    for kernel in job.study.kernels.values():
        is_used = kernel.routine in job.study.meeting or any(each.builtins for each in kernel.routine.reach)
        is_padded = job.options.non_uniform
        needs_no_size = is_padded or kernel.routine.uses_work_group
        _check_size(job, kernel, kernel.routine.uses_sub_groups if needs_no_size else is_used)
        if is_used or is_padded:
            _enter(job, kernel, edits, markers)
        if (
            job.options.local_size
            and not is_padded
            and kernel.routine in job.study.bodies
            and kernel.routine not in job.packs
            and not any(e.shape for e in kernel.stated)
        ):
            _require_local_size(kernel, job.options.local_size, edits)
    edits.text += [TextEdit(line.end, line.end, (f"\n#define {_marker(job, line)}",)) for line in markers]
    return edits


def _check_size(job: Job, kernel: Kernel, is_used: bool) -> None:
    routine, report = kernel.routine, job.report
    for each in kernel.stated:
        if each.size_attribute and (not each.size or each.number not in (None, *SUB_GROUP_SIZES)):
            allowed = '"half" or "full"' if each.is_named else "a power of two up to 128"
            message = f"a sub-group size must be {allowed}"
            report.error(Code.BAD_SIZE, each.size_attribute.shown_at, message, "correct the attribute")
    if not is_used or job.options.size_for(routine.name) or all(each.size for each in kernel.stated):
        return
    if unknown := {word for item in routine.items for word in _unknown_head_words(item)}:
        message = f"the host's {quoted(unknown)} may state the sub-group size of `{routine.name}`"
        report.error(
            Code.NEEDS_DEFINES, routine.offset, message, "define it with -D, or give --sub-group-size"
        )
    else:
        message = f"`{routine.name}` states no sub-group size, so the port uses {kernel.default_size}"
        advice = "give the size that its host assumes with --sub-group-size"
        report.warning(Code.ASSUMED_SIZE, routine.offset, message, advice)


def _unknown_head_words(item: Item) -> list[str]:
    head = without_annotations(item.tokens[: item.tokens.index(item.name_token)] if item.name_token else [])[
        0
    ]
    return [t.text for t in head if t.kind == NAME and t.text not in QUALIFIERS and t.text not in PRIMITIVES][
        :1
    ]


def _enter(job: Job, kernel: Kernel, edits: Edits, markers: set[Line]) -> None:
    scratch = scratch_bytes(job, kernel) if kernel.routine in job.study.meeting - job.ragged else 0
    job.scratch[kernel.routine] = scratch
    padding = f" CLPORT_{'IDLE' if scratch else 'SKIP'}_PADDING" * job.options.non_uniform
    lines = {each.configuration: _line(job, kernel, each, scratch) + padding for each in kernel.stated}
    brace = opening(kernel.routine.item)
    if brace.invocation:
        edits.marks += [
            (Mark(opening(item), after=f" {lines[build]}"),) for build, item in kernel.routine.variants
        ]
        return
    sources = job.unit.sources
    file = sources.file_at(brace.end)
    rest = REST_OF_LINE.match(file.text, brace.end - file.base)
    following = kernel.routine.item.tokens[kernel.routine.item.tokens.index(brace) + 1]
    margin = indentation(sources, following.site) if following.kind != PRAGMA else STEP
    at = file.base + rest.end() if rest else brace.end
    if len(set(lines.values())) == 1:
        text = ("\n" + margin if rest else " ") + next(iter(lines.values()))
    else:
        text = _by_branch(
            job, kernel, [margin + lines[each.configuration] for each in kernel.stated], markers
        )
        text += "" if rest else "\n"
    edits.text.append(TextEdit(at, at, (text,)))


def opening(item: Item) -> Token:
    """The body's brace, or a pragma after it that has to stay first."""
    index = item.body
    while item.tokens[index + 1].kind == PRAGMA and re.search(r"FP_CONTRACT|clang fp", item.texts[index + 1]):
        index += 1
    return item.tokens[index]


def _line(job: Job, kernel: Kernel, stated: Attributes, scratch: int) -> str:
    sources = job.unit.sources
    given = kernel.default_size
    size = (
        str(stated.number) if stated.is_named else spell(stated.size, sources) if stated.size else str(given)
    )
    if kernel.routine in job.ragged:
        final_sharing(job, kernel)
        return f"CLPORT_RAGGED({size})"
    if not scratch:
        return f"CLPORT_SUB_GROUPS({size})"
    macro = "CLPORT_GROUP_EXCHANGES" if kernel.routine.uses_work_group else "CLPORT_EXCHANGES"
    numbers = f"{size}, {scratch}, {_items(job, kernel)}"
    if shared := final_sharing(job, kernel):
        most = f"CLPORT_UNLESS_KHR({shared.most})" if job.target.name == "auto" else shared.most
        macro, numbers = "CLPORT_PUBLISHES", f"{numbers}, {shared.each}, {most}, {shared.scratch}"
    line = f"{macro}({numbers})" + " CLPORT_IN_TURNS" * takes_turns(job, kernel)
    line += " CLPORT_IN_STEP" * _is_in_step(job, kernel)
    line += job.boards[kernel.routine].declarations if kernel.routine in job.boards else ""
    is_unbounded = job.tolerated is Level.SUB_GROUP and kernel.geometry.size is None
    return f"{line} CLPORT_WITHIN_WARP({size})" if is_unbounded else line


def _is_in_step(job: Job, kernel: Kernel) -> bool:
    """Whether the sub-groups in a warp may wait for each other. One that fills the warp always does."""
    routine = kernel.routine
    if "nvidia" not in job.target.lowerings or not job.options.optimize or job.options.non_uniform:
        return False
    if (kernel.geometry.size or 0) >= WARP or any(map(job.is_restructured, routine.reach)):
        return False
    if kernel.geometry.is_one_sub_group and routine not in job.packs:
        return True
    return steering_axes(job.study, routine, may_leave=True) is not None


def _items(job: Job, kernel: Kernel) -> str:
    """The work-group's size as a constant, which lets the device's compiler drop the rounds. Or 0."""
    if items := job.items_of(kernel):
        return str(items)
    shapes = {tuple(spell(extent, job.unit.sources) for extent in each.shape) for each in kernel.stated}
    extents = [each for each in shapes.pop() if each != "1"] if len(shapes) == 1 else []
    return (
        " * ".join(each if each.isalnum() or each.isidentifier() else f"({each})" for each in extents) or "0"
    )


def _by_branch(job: Job, kernel: Kernel, lines: list[str], markers: set[Line]) -> str:
    """Picks the line by markers, which are defined in the branches that the size comes from."""
    needs = [_deciding_branches(each) for each in kernel.stated]
    choices = sorted(dict(zip(needs, lines, strict=True)).items(), key=lambda choice: -len(choice[0]))
    for stated, line in zip(kernel.stated, lines, strict=True):
        taken = {branch.line for branch in stated.configuration.taken}
        if next(text for needed, text in choices if taken.issuperset(needed)) != line:
            raise ConfigurationError("the sub-group size differs among builds", kernel.routine.offset)
    text = ""
    for index, (needed, line) in enumerate(choices):
        markers.update(needed)
        test = " && ".join(f"defined({_marker(job, each)})" for each in needed)
        text += f"\n#{'elif' if index else 'if'} {test}\n{line}" if needed else f"\n#else\n{line}"
    return text + "\n#endif"


def _deciding_branches(stated: Attributes) -> tuple[Line, ...]:
    tokens = [stated.size_attribute, *stated.size] if stated.size_attribute else []
    offsets = {
        at for token in tokens for at in (token.site, *(token.invocation.macros if token.invocation else ()))
    }
    taken = stated.configuration.taken
    return tuple(each.line for each in taken if any(each.line.start < at < each.end for at in offsets))


def _marker(job: Job, line: Line) -> str:
    at = job.unit.sources.locate(line.start)
    stem = re.sub(r"\W", "_", at.file.replace("\\", "/").rpartition("/")[2], flags=re.ASCII).upper()
    return f"CLPORT_IN_{stem}_{at.line}"


def _require_local_size(kernel: Kernel, size: tuple[int, int, int], edits: Edits) -> None:
    """The analysis relied on it, so the driver must refuse any other launch."""
    attribute = "CLPORT_LOCAL_SIZE({}, {}, {})".format(*size)
    for _, item in kernel.routine.variants:
        keyword = next((t for t in item.tokens[: item.parameters] if t.text in ("kernel", "__kernel")), None)
        # Some compilers want the attribute after the keyword.
        mark = (
            Mark(keyword, after=f" {attribute}")
            if keyword
            else Mark(item.name_token or item.tokens[0], before=f"{attribute} ")
        )
        edits.marks.append((mark,))
