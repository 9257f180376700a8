"""Whether each kernel, as it is written, is within the limits of the target's device."""

import re
from math import prod

from clport.base.diagnostics import Code, Report
from clport.compiler.sema.body import Bodies
from clport.compiler.sema.geometry import UNKNOWN_SHAPE, Shape, attributes, geometry
from clport.compiler.sema.types import Space
from clport.compiler.sema.unit import Function, Unit
from clport.options import ASSUMED_SIZE, Options
from clport.syntax.includes import written_texts
from clport.syntax.preprocessor import Program
from clport.targets.features import TargetFeatures

_HINT = re.compile(r"reqd_work_group_size|\b(?:__)?local\b")


def may_exceed(program: Program, options: Options) -> bool:
    """A search of the text, so that most files with nothing to port are never parsed."""
    if not options.features:
        return False
    texts = written_texts(program)
    return texts is None or any(map(_HINT.search, [*texts, *(options.defines or {}).values()]))


def check(unit: Unit, options: Options, report: Report) -> None:
    """An excess is an error if every build has it."""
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
    """In each build. `--local-size` is only for the kernels that are ported."""
    given = options.local_size if any(each.builtins for each in kernel.reach) else None
    return [geometry([each], ASSUMED_SIZE, given or UNKNOWN_SHAPE).shape for each in attributes(unit, kernel)]


def _excess(shape: Shape, features: TargetFeatures) -> str | None:
    items = prod(filter(None, shape))
    if features.max_items and items > features.max_items:
        return f"a work-group of {items}, and {features.device} allows {features.max_items}"
    for dimension, (extent, most) in enumerate(zip(shape, features.max_extents, strict=False)):
        if extent and extent > most:
            return f"{extent} work-items along dimension {dimension}, and {features.device} allows {most}"
    return None


def _own_bytes(unit: Unit, kernel: Function) -> int:
    """Of the arrays whose size is known."""
    if {"local", "__local"}.isdisjoint(kernel.words):
        return 0
    body = Bodies(unit).of(kernel)
    variables = body.symbols.declared if body else []
    return sum(each.variants[0].type.size or 0 for each in variables if each.space is Space.LOCAL)
