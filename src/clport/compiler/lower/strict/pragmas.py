"""Guards the pragmas of extensions, since some compilers refuse one that they do not know."""

import re
from collections.abc import Iterator

from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, TextEdit
from clport.compiler.lower.triggers import Trigger
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Unit
from clport.compiler.sema.uses import pragma_extension
from clport.options import Options
from clport.syntax.lines import Line
from clport.syntax.preprocessor import Configuration
from clport.targets import fixes

_PRAGMA = re.compile(r"OPENCL\s+EXTENSION\s+(?!cl_khr_fp16\b)(cl\w+)")
"""The shims of `half` deal with its pragma."""
_RARE = re.compile(r"(?!cl_khr_|cles_).+|cl_khr_integer_dot_product")
"""Extensions whose pragmas are guarded in every port. Compilers know most of Khronos's."""

TRIGGER = Trigger(
    lambda options: _PRAGMA if options.needs(fixes.PRAGMAS) else None,
    lambda unit, options: any(_unguarded(unit, options)),
)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    lines = (line for each in context.unit.configurations for line in each.pragmas)
    tests = dict.fromkeys(filter(pragma_extension, lines), "CLPORT_NATIVE")
    for line, name in _unguarded(context.unit, context.options):
        tests[line] = f"CLPORT_NATIVE || CLPORT_CLAIMS_{name}"
        edits.needs.claims.add(name)
    for line, test in tests.items():
        if context.is_for_adreno and pragma_extension(line).startswith("cl_qcom_"):
            continue
        edits.text.append(TextEdit(line.start, line.start, (f"#if {test}\n",)))
        edits.text.append(TextEdit(line.end, line.end, ("\n#endif",)))
    return edits


def _unguarded(unit: Unit, options: Options) -> Iterator[tuple[Line, str]]:
    """Those that a device without the extension would read, but for sub-groups, which no port enables."""
    for build in unit.configurations:
        for line in build.pragmas:
            found = _PRAGMA.search(line.text)
            if not found or pragma_extension(line) or _is_guarded(build, line, found[1]):
                continue
            if options.needs(fixes.PRAGMAS) or _RARE.fullmatch(found[1]):
                yield line, found[1]


def _is_guarded(build: Configuration, line: Line, name: str) -> bool:
    """A test of a macro that the port itself defines is no guard, and is not among the constraints."""
    without = {**build.assumed, name: None}
    around = (each for each in build.taken if each.line.start < line.start < each.end)
    return any(bool(test.value(without)) != holds for each in around for test, holds in each.constraints)
