"""The workaround for `DROPS_NARROWING`: a call that never runs keeps the conversion of `double` to `half`."""

import re

from clport.base.caching import Memo
from clport.catalog import marks
from clport.catalog.standard import constant_type
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.lower.first_line import at_top, opening
from clport.compiler.lower.polyfill import half
from clport.compiler.plan import Plan
from clport.compiler.sema.unit import Function

_DOUBLE = re.compile(
    r"\w*double\w*|DBL_\w+|HUGE_VAL|M_\w+(?<!_[FH])|(?=\d*\.|\d+[eE]|0[xX].*[pP]).*\d\.?[lL]?"
)
_IS_DOUBLE = Memo(_DOUBLE.fullmatch)


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    kernels = [each for each in context.unit.kernels if _may_have_double(context, each)]
    for item in (
        (item for each in kernels for item in each.items) if kernels and half.is_needed(context) else ()
    ):
        brace, mark = opening(item), edits.use(marks.MAY_NARROW)
        if brace.invocation:  # the kernel's first line is a mark on the same side
            edits.marks.append((Mark(brace, replacement=f"{brace.text} {mark}"),))
        else:
            edits.marks.append((at_top(item, f" {mark}"),))
    return edits


def _may_have_double(context: PassContext, kernel: Function) -> bool:
    """Whether the kernel spells a `double`, or in a template, a host's macro that may be one."""
    words = set().union(*(function.words for function in kernel.reach))
    unknown = (word for word in words - context.unit.global_names if word.isupper() and len(word) > 2)
    may_be_hosts = context.options.defines is None and not all(map(constant_type, unknown))
    return may_be_hosts or any(map(_IS_DOUBLE.__getitem__, words))
