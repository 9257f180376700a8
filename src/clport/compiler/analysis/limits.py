"""Whether each kernel, as it is written, is within the limits of the target's device."""

import re
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from clport.base.diagnostics import Code, Report
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.geometry import UNKNOWN_SHAPE, Shape, attributes, geometry
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer, Space
from clport.compiler.sema.unit import Function, Unit
from clport.options import Options
from clport.syntax.includes import written_texts
from clport.syntax.preprocessor import Program
from clport.targets.features import TargetFeatures

_HINT = re.compile(r"reqd_work_group_size|\b(?:__)?local\b")


def may_exceed(program: Program, options: Options) -> bool:
    """Whether the text suggests a limit, so that most files with nothing to port are never parsed."""
    if not options.features:
        return False
    texts = written_texts(program)
    return texts is None or any(map(_HINT.search, [*texts, *(options.defines or {}).values()]))


def check(unit: Unit, options: Options, report: Report) -> None:
    """Reports each excess, as an error if every build has it."""
    if not (features := options.features):
        return
    for kernel in unit.kernels:
        is_always_built = {build for build, _ in kernel.variants} == set(unit.configurations)
        excesses = [_excess(shape, features) for shape in _shapes(unit, kernel, options)]
        if excess := next(filter(None, excesses), None):
            say = report.error if is_always_built and all(excesses) else report.warning
            say(Code.WORK_GROUP, kernel.offset, f"`{kernel.name}` needs {excess}", "use a smaller work-group")
        if (limit := options.memory_limit) and (own := _own_bytes(unit, kernel)) > limit:
            # The tree of a template has the arrays of all its branches.
            say = report.error if is_always_built and len(kernel.items) == 1 else report.warning
            message = f"`{kernel.name}` uses {own} bytes of local memory, and {features.device} has {limit}"
            say(Code.LOCAL_MEMORY, kernel.offset, message, "use less, or give a larger limit")


def _shapes(unit: Unit, kernel: Function, options: Options) -> list[Shape]:
    """Returns each build's work-group shape. `--local-size` is only for the kernels that are ported."""
    given = options.local_size if any(each.builtins for each in kernel.reach) else None
    return [geometry([each], None, given or UNKNOWN_SHAPE).shape for each in attributes(unit, kernel)]


def _excess(shape: Shape, features: TargetFeatures) -> str | None:
    items = prod(filter(None, shape))
    if features.max_items and items > features.max_items:
        return f"a work-group of {items}, and {features.device} allows {features.max_items}"
    for dimension, (extent, most) in enumerate(zip(shape, features.max_extents, strict=False)):
        if extent and extent > most:
            return f"{extent} work-items along dimension {dimension}, and {features.device} allows {most}"
    return None


def _own_bytes(unit: Unit, kernel: Function) -> int:
    body = None if kernel.words.isdisjoint(("local", "__local")) else Bodies(unit).of(kernel)
    return local_memory(body).size if body else 0


class LocalMemory(NamedTuple):
    """The local memory that a kernel declares."""

    size: int
    """In bytes. In a template, it may be an estimate."""
    is_complete: bool
    """Whether that is all of it: the host sizes `__local` arguments, and its macros may size arrays."""
    is_exact: bool
    """Whether it is also the same in every build."""


def local_memory(body: Body, granule: int = 1) -> LocalMemory:
    """Returns a kernel's own local memory, with each variable's size rounded up to `granule`."""

    variables = [each for each in body.symbols.declared if any(e.space is Space.LOCAL for e in each.variants)]
    parameters = (variant.type for each in body.symbols.parameters for variant in each.variants)
    has_argument = any(isinstance(each, Pointer) and each.space is Space.LOCAL for each in parameters)
    is_known = all(variant.type.size is not None for each in variables for variant in each.variants)
    size = sum(-(-max(_sizes(body, each)) // granule) * granule for each in variables)
    is_complete = is_known and not has_argument
    return LocalMemory(size, is_complete, is_complete and all(len(each.variants) == 1 for each in variables))


def _sizes(body: Body, variable: Variable) -> Iterator[int]:
    """Yields each declarator's size: the first build's where builds differ, or 0 if only the host knows."""
    for declarator, variant in zip(variable.declarators, variable.variants, strict=True):
        yield variant.type.size or body.in_first_build(declarator).size or 0
