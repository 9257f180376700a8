"""What goes above the source: the shims that it can reach, and a check of its build options."""

import re
import zlib

from clport import shims
from clport.analysis import uses
from clport.analysis.hosts import unknown_calls
from clport.analysis.study import Kernel
from clport.catalog import extensions
from clport.catalog.builtins import BUILTINS, SIZE_QUERIES
from clport.edits.model import Edits
from clport.passes import scopes
from clport.passes.job import Job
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


def needs(job: Job, edits: Edits) -> shims.Needs:
    unit, tested, vendor = job.unit, uses.tested_macros(job.unit), job.options.vendor
    pieces = [*(edit.pieces for edit in edits.tokens), *(edit.pieces for edit in edits.text)]
    added = [piece for each in pieces for piece in each if isinstance(piece, str)]
    added += [text for group in edits.marks for mark in group for text in mark.texts]
    found = shims.Needs(
        builtins={builtin.name for routine in unit.routines for builtin in routine.builtins},
        variadic=scopes.unfoldable(unit),
        parts=shims.parts_used_by(added),
        supplements=set(job.supplements),
        claims=set(job.claims),
        attributes={
            name for name in uses.size_attributes(unit) if not (job.is_for_adreno and "qcom_" in name)
        },
        supplied=tested.intersection(extensions.supplied_macros(vendor)),
        hidden=set(filter(job.options.hides, tested)),
        vendors={vendor} - {extensions.DEFAULT_VENDOR},
    )
    found.lacking = _lacking(job, tested)
    fit = job.options.fit
    is_tight = job.options.local_memory or (fit and 0 < (fit.local_memory or 0) <= LOCAL_MEMORY_TIERS[-1])
    if not is_tight and any(map(_has_many_shuffles, job.study.kernels.values())):
        found.parts.add("recent")
    if unit.is_padded:  # a host's macro may ask too
        found.builtins.update(SIZE_QUERIES)
    found.variadic |= uses.called_with_braces(unit)
    found.on_images, on_pointers = _blocks(job)
    found.builtins -= found.on_images - on_pointers
    if "khr" in job.target.lowerings and any(map(unknown_calls, job.study.bodies.values())):
        found.withheld = {
            name for name, row in BUILTINS.items() if row.extension == "cl_khr_subgroups"
        } - unit.named.keys()
    found.builtins -= job.barred
    found.withheld |= job.barred
    return found


def _blocks(job: Job) -> tuple[set[str], set[str]]:
    """The block reads and writes that are given an image, and those that are given a pointer."""
    on_images: set[str] = set()
    on_pointers: set[str] = set()
    for _, name, arguments in uses.builtin_calls(job.unit) if uses.uses_blocks(job.unit) else ():
        for row in (each for each in job.unit.builtins_named(name) if each.kind.is_block):
            (on_images if row.is_on_image(len(arguments)) else on_pointers).add(row.name)
    return on_images, on_pointers


def _lacking(job: Job, tested: set[str]) -> set[str]:
    """What the source uses without a test, less what its vendor's compiler always has."""
    rows = (row for routine in job.unit.routines for row in routine.builtins if row.extension)
    own = ("cl_intel_", "cl_khr_") if job.options.vendor == "intel" else ("cl_khr_subgroups",)
    found = {row.extension for row in rows if not row.extension.startswith(own)}
    if job.has_hoisted and job.options.vendor == "intel":
        found.add("nested variables")
    return found - tested


def _has_many_shuffles(kernel: Kernel) -> bool:
    names = {builtin.name for builtin in kernel.routine.builtins if builtin.result == "index"}
    count = sum(map(kernel.routine.item.texts.count, names))
    return count >= _MANY_SHUFFLES and any(each.shape for each in kernel.stated)


def pins(jobs: list[Job]) -> str:
    """A port is not known to be right for other `-D` options, nor if one names the source's own flag."""
    job = jobs[0]
    tested = {name for each in jobs for name in uses.tested_macros(each.unit)}
    command_line = job.unit.program.command_line
    used = {
        macro.name
        for version in jobs
        for each in version.unit.configurations
        for macro, _ in each.uses
        if macro.line.file is command_line
    }
    conditions, integers, texts, given = [], [], [], set()
    for head, value in (job.options.defines or {}).items():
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
        name for name in sorted(tested - given) if name.isidentifier() and not job.unit.program.is_open(name)
    )
    fixed = (
        *job.options.supplied_macros,
        *extensions.LANGUAGE_MACROS,
        "true",
        "false",
        "__LINE__",
        "__FILE__",
    )
    conditions += [
        f"defined({name})"
        for name in undefined
        if name not in fixed and not job.options.hides(name) and not extensions.is_other_language(name)
    ]
    if not conditions:
        return ""
    tag = f"{zlib.crc32(job.unit.sources.main.text.encode(errors='replace')):08x}"
    return shims.render("pins.cl.j2", conditions=conditions, integers=integers, texts=texts, tag=tag)
