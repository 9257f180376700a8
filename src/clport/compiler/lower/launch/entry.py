"""Gives each kernel its first line: the sub-group size, and scratch memory if it exchanges."""

import re

from clport.base.diagnostics import Code, quoted
from clport.compiler.analysis.control_dependence import controlling_axes
from clport.compiler.analysis.results import Kernel
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import ConfigurationError, Edits, Mark, TextEdit
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.launch.scratch import final_sharing, is_double_buffered, scratch_bytes
from clport.compiler.sema.geometry import Attributes
from clport.compiler.variability.expansions import STEP, indentation, spell
from clport.options import SUB_GROUP_SIZES
from clport.syntax.language import PRIMITIVES, QUALIFIERS
from clport.syntax.lines import Line
from clport.syntax.outline import Item
from clport.syntax.terminals import without_annotations
from clport.syntax.tokens import NAME, PRAGMA, Token
from clport.targets import WARP

REST_OF_LINE = re.compile(r"[ \t]*(//[^\r\n]*(?<![\\ \t]))?[ \t]*(?=[\r\n])")


def run(context: PassContext) -> Edits:
    edits = Edits()
    markers: set[Line] = set()
    for kernel in context.analysis.kernels.values():
        is_used = kernel.function in context.analysis.convergent or any(
            each.builtins for each in kernel.function.reach
        )
        is_padded = context.options.non_uniform
        needs_no_size = is_padded or kernel.function.uses_work_group
        _check_size(context, kernel, kernel.function.uses_sub_groups if needs_no_size else is_used)
        if is_used or is_padded:
            _enter(context, kernel, edits, markers)
        if (
            context.options.local_size
            and not is_padded
            and kernel.function in context.analysis.bodies
            and kernel.function not in context.packs
            and not any(e.shape for e in kernel.stated)
        ):
            _require_local_size(kernel, context.options.local_size, edits)
    edits.text += [TextEdit(line.end, line.end, (f"\n#define {_marker(context, line)}",)) for line in markers]
    return edits


def _check_size(context: PassContext, kernel: Kernel, is_used: bool) -> None:
    function, report = kernel.function, context.report
    for each in kernel.stated:
        if each.size_attribute and (not each.size or each.number not in (None, *SUB_GROUP_SIZES)):
            allowed = '"half" or "full"' if each.is_named else "a power of two up to 128"
            message = f"a sub-group size must be {allowed}"
            report.error(Code.BAD_SIZE, each.size_attribute.shown_at, message, "correct the attribute")
    if not is_used or context.options.size_for(function.name) or all(each.size for each in kernel.stated):
        return
    if unknown := {word for item in function.items for word in _unknown_head_words(item)}:
        message = f"the host's {quoted(unknown)} may state the sub-group size of `{function.name}`"
        report.error(
            Code.NEEDS_DEFINES, function.offset, message, "define it with -D, or give --sub-group-size"
        )
    else:
        message = f"`{function.name}` states no sub-group size, so the port uses {kernel.default_size}"
        advice = "give the size that its host assumes with --sub-group-size"
        report.warning(Code.ASSUMED_SIZE, function.offset, message, advice)


def _unknown_head_words(item: Item) -> list[str]:
    head = without_annotations(item.tokens[: item.tokens.index(item.name_token)] if item.name_token else [])[
        0
    ]
    return [t.text for t in head if t.kind == NAME and t.text not in QUALIFIERS and t.text not in PRIMITIVES][
        :1
    ]


def _enter(context: PassContext, kernel: Kernel, edits: Edits, markers: set[Line]) -> None:
    scratch = (
        scratch_bytes(context, kernel)
        if kernel.function in context.analysis.convergent - context.unpredicated
        else 0
    )
    context.scratch[kernel.function] = scratch
    padding = f" CLPORT_{'IDLE' if scratch else 'SKIP'}_PADDING" * context.options.non_uniform
    lines = {each.configuration: _line(context, kernel, each, scratch) + padding for each in kernel.stated}
    brace = opening(kernel.function.item)
    if brace.invocation:
        edits.marks += [
            (Mark(opening(item), after=f" {lines[build]}"),) for build, item in kernel.function.variants
        ]
        return
    sources = context.unit.sources
    file = sources.file_at(brace.end)
    rest = REST_OF_LINE.match(file.text, brace.end - file.base)
    following = kernel.function.item.tokens[kernel.function.item.tokens.index(brace) + 1]
    margin = indentation(sources, following.site) if following.kind != PRAGMA else STEP
    at = file.base + rest.end() if rest else brace.end
    if len(set(lines.values())) == 1:
        text = ("\n" + margin if rest else " ") + next(iter(lines.values()))
    else:
        text = _by_branch(
            context, kernel, [margin + lines[each.configuration] for each in kernel.stated], markers
        )
        text += "" if rest else "\n"
    edits.text.append(TextEdit(at, at, (text,)))


def opening(item: Item) -> Token:
    """The body's brace, or a pragma after it that has to stay first."""
    index = item.body
    while item.tokens[index + 1].kind == PRAGMA and re.search(r"FP_CONTRACT|clang fp", item.texts[index + 1]):
        index += 1
    return item.tokens[index]


def _line(context: PassContext, kernel: Kernel, stated: Attributes, scratch: int) -> str:
    sources = context.unit.sources
    given = kernel.default_size
    size = (
        str(stated.number) if stated.is_named else spell(stated.size, sources) if stated.size else str(given)
    )
    if kernel.function in context.unpredicated:
        final_sharing(context, kernel)
        return f"CLPORT_RAGGED({size})"
    if not scratch:
        return f"CLPORT_SUB_GROUPS({size})"
    macro = "CLPORT_GROUP_EXCHANGES" if kernel.function.uses_work_group else "CLPORT_EXCHANGES"
    numbers = f"{size}, {scratch}, {_items(context, kernel)}"
    if shared := final_sharing(context, kernel):
        most = f"CLPORT_UNLESS_KHR({shared.most})" if context.target.name == "auto" else shared.most
        macro, numbers = "CLPORT_PUBLISHES", f"{numbers}, {shared.each}, {most}, {shared.scratch}"
    line = f"{macro}({numbers})" + " CLPORT_IN_TURNS" * is_double_buffered(context, kernel)
    line += " CLPORT_IN_STEP" * _is_in_step(context, kernel)
    line += context.buffers[kernel.function].declarations if kernel.function in context.buffers else ""
    is_unbounded = context.tolerated is Level.SUB_GROUP and kernel.geometry.size is None
    return f"{line} CLPORT_WITHIN_WARP({size})" if is_unbounded else line


def _is_in_step(context: PassContext, kernel: Kernel) -> bool:
    """Whether the sub-groups in a warp may wait for each other. One that fills the warp always does."""
    function = kernel.function
    if (
        "nvidia" not in context.target.lowerings
        or not context.options.optimize
        or context.options.non_uniform
    ):
        return False
    if (kernel.geometry.size or 0) >= WARP or any(map(context.is_restructured, function.reach)):
        return False
    if kernel.geometry.is_one_sub_group and function not in context.packs:
        return True
    return controlling_axes(context.analysis, function, may_leave=True) is not None


def _items(context: PassContext, kernel: Kernel) -> str:
    """The work-group's size as a constant, which lets the device's compiler drop the rounds. Or 0."""
    if items := context.items_of(kernel):
        return str(items)
    shapes = {tuple(spell(extent, context.unit.sources) for extent in each.shape) for each in kernel.stated}
    extents = [each for each in shapes.pop() if each != "1"] if len(shapes) == 1 else []
    return (
        " * ".join(each if each.isalnum() or each.isidentifier() else f"({each})" for each in extents) or "0"
    )


def _by_branch(context: PassContext, kernel: Kernel, lines: list[str], markers: set[Line]) -> str:
    """Picks the line by markers, which are defined in the branches that the size comes from."""
    needs = [_deciding_branches(each) for each in kernel.stated]
    choices = sorted(dict(zip(needs, lines, strict=True)).items(), key=lambda choice: -len(choice[0]))
    for stated, line in zip(kernel.stated, lines, strict=True):
        taken = {branch.line for branch in stated.configuration.taken}
        if next(text for needed, text in choices if taken.issuperset(needed)) != line:
            raise ConfigurationError("the sub-group size differs among builds", kernel.function.offset)
    text = ""
    for index, (needed, line) in enumerate(choices):
        markers.update(needed)
        test = " && ".join(f"defined({_marker(context, each)})" for each in needed)
        text += f"\n#{'elif' if index else 'if'} {test}\n{line}" if needed else f"\n#else\n{line}"
    return text + "\n#endif"


def _deciding_branches(stated: Attributes) -> tuple[Line, ...]:
    tokens = [stated.size_attribute, *stated.size] if stated.size_attribute else []
    offsets = {
        at for token in tokens for at in (token.site, *(token.invocation.macros if token.invocation else ()))
    }
    taken = stated.configuration.taken
    return tuple(each.line for each in taken if any(each.line.start < at < each.end for at in offsets))


def _marker(context: PassContext, line: Line) -> str:
    at = context.unit.sources.locate(line.start)
    stem = re.sub(r"\W", "_", at.file.replace("\\", "/").rpartition("/")[2], flags=re.ASCII).upper()
    return f"CLPORT_IN_{stem}_{at.line}"


def _require_local_size(kernel: Kernel, size: tuple[int, int, int], edits: Edits) -> None:
    """The analysis relied on it, so the driver must refuse any other launch."""
    attribute = "CLPORT_LOCAL_SIZE({}, {}, {})".format(*size)
    for _, item in kernel.function.variants:
        keyword = next((t for t in item.tokens[: item.parameters] if t.text in ("kernel", "__kernel")), None)
        # Some compilers want the attribute after the keyword.
        mark = (
            Mark(keyword, after=f" {attribute}")
            if keyword
            else Mark(item.name_token or item.tokens[0], before=f"{attribute} ")
        )
        edits.marks.append((mark,))
