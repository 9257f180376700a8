"""What goes above the source: the shims that it can reach, and a check of its build options."""

import re
import zlib

from clport.catalog import extensions
from clport.catalog.builtins import BUILTINS, SIZE_QUERIES
from clport.compiler.analysis.host_macros import unknown_calls
from clport.compiler.analysis.results import Kernel
from clport.compiler.edits import Edits
from clport.compiler.emit import shims
from clport.compiler.lower.context import PassContext
from clport.compiler.lower.polyfill import scopes
from clport.compiler.sema import uses
from clport.syntax.conditions import integer_value
from clport.syntax.tokens import BLOCK_COMMENT
from clport.targets import LOCAL_MEMORY_TIERS

_MANY_SHUFFLES = 100
"""From about here, PoCL needs a minute to compile a kernel that publishes each operand anew."""
_LEADING_COMMENTS = re.compile(
    rf"\ufeff?(?:\s*(?:{BLOCK_COMMENT}|//[^\r\n]*(?<![\\ \t]))[ \t]*(?:\r\n|\r|\n))*"
)


def position(text: str) -> int:
    """Below the licence, or whatever comment the file opens with."""
    found = _LEADING_COMMENTS.match(text)
    return found.end() if found else 0


def needs(context: PassContext, edits: Edits) -> shims.Needs:
    unit, tested, vendor = context.unit, uses.tested_macros(context.unit), context.options.vendor
    pieces = [*(edit.pieces for edit in edits.tokens), *(edit.pieces for edit in edits.text)]
    added = [piece for each in pieces for piece in each if isinstance(piece, str)]
    added += [text for group in edits.marks for mark in group for text in mark.texts]
    found = shims.Needs(
        builtins={builtin.name for function in unit.functions for builtin in function.builtins},
        variadic=scopes.unfoldable(unit),
        parts=shims.parts_used_by(added),
        polyfills=set(context.polyfills),
        claims=set(context.claims),
        attributes={
            name for name in uses.size_attributes(unit) if not (context.is_for_adreno and "qcom_" in name)
        },
        supplied=tested.intersection(extensions.supplied_macros(vendor)),
        hidden=set(filter(context.options.hides, tested)),
        vendors={vendor} - {extensions.DEFAULT_VENDOR},
    )
    found.lacking = _lacking(context, tested)
    features = context.options.features
    is_tight = context.options.local_memory or (
        features and 0 < (features.local_memory or 0) <= LOCAL_MEMORY_TIERS[-1]
    )
    if not is_tight and any(map(_has_many_shuffles, context.analysis.kernels.values())):
        found.parts.add("recent")
    if unit.is_padded:  # a host's macro may ask too
        found.builtins.update(SIZE_QUERIES)
    found.variadic |= uses.called_with_braces(unit)
    found.on_images, on_pointers = _blocks(context)
    found.builtins -= found.on_images - on_pointers
    if "khr" in context.target.lowerings and any(map(unknown_calls, context.analysis.bodies.values())):
        found.withheld = {
            name for name, row in BUILTINS.items() if row.extension == "cl_khr_subgroups"
        } - unit.named.keys()
    found.builtins -= context.barred
    found.withheld |= context.barred
    return found


def _blocks(context: PassContext) -> tuple[set[str], set[str]]:
    """The block reads and writes that are given an image, and those that are given a pointer."""
    on_images: set[str] = set()
    on_pointers: set[str] = set()
    for _, name, arguments in uses.builtin_calls(context.unit) if uses.uses_blocks(context.unit) else ():
        for row in (each for each in context.unit.builtins_named(name) if each.kind.is_block):
            (on_images if row.is_on_image(len(arguments)) else on_pointers).add(row.name)
    return on_images, on_pointers


def _lacking(context: PassContext, tested: set[str]) -> set[str]:
    """What the source uses without a test, less what its vendor's compiler always has."""
    rows = (row for function in context.unit.functions for row in function.builtins if row.extension)
    own = ("cl_intel_", "cl_khr_") if context.options.vendor == "intel" else ("cl_khr_subgroups",)
    found = {row.extension for row in rows if not row.extension.startswith(own)}
    if context.has_hoisted and context.options.vendor == "intel":
        found.add("nested variables")
    return found - tested


def _has_many_shuffles(kernel: Kernel) -> bool:
    names = {builtin.name for builtin in kernel.function.builtins if builtin.result == "index"}
    count = sum(map(kernel.function.item.texts.count, names))
    return count >= _MANY_SHUFFLES and any(each.shape for each in kernel.stated)


def configuration_guard(jobs: list[PassContext]) -> str:
    """A port is not known to be right for other `-D` options, nor if one names the source's own flag."""
    context = jobs[0]
    tested = {name for each in jobs for name in uses.tested_macros(each.unit)}
    command_line = context.unit.program.command_line
    used = {
        macro.name
        for version in jobs
        for each in version.unit.configurations
        for macro, _ in each.uses
        if macro.line.file is command_line
    }
    conditions, integers, texts, given = [], [], [], set()
    for head, value in (context.options.defines or {}).items():
        name = head.partition("(")[0]
        given.add(name)
        if name not in used:
            continue
        if name == head and integer_value(value.strip().removeprefix("-")) is not None:
            conditions.append(f"!defined({name}) || ({name}) != {value.strip()}")
            integers.append(name)
        else:
            conditions.append(f"!defined({name})")
            texts.append((name, head[len(name) :], " ".join(value.split())))
    undefined = (
        name
        for name in sorted(tested - given)
        if name.isidentifier() and not context.unit.program.is_open(name)
    )
    fixed = (
        *context.options.supplied_macros,
        *extensions.LANGUAGE_MACROS,
        "true",
        "false",
        "__LINE__",
        "__FILE__",
    )
    conditions += [
        f"defined({name})"
        for name in undefined
        if name not in fixed and not context.options.hides(name) and not extensions.is_other_language(name)
    ]
    if not conditions:
        return ""
    tag = f"{zlib.crc32(context.unit.sources.main.text.encode(errors='replace')):08x}"
    return shims.render(
        "configuration_guard.cl.j2", conditions=conditions, integers=integers, texts=texts, tag=tag
    )
