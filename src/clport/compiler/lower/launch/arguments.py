"""Holds the helpers of the lowerings that change how a kernel is launched."""

import re
from collections.abc import Callable, Iterator, Mapping

from clport.base.diagnostics import Code
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits
from clport.compiler.lower.triggers import Trigger
from clport.compiler.sema.parameters import Named, named_by
from clport.options import Options
from clport.portfile.duties import Duty


def trigger_for(option: Callable[[Options], Mapping[str, str]]) -> Trigger:
    return Trigger(
        lambda options: re.compile("kernel", re.IGNORECASE) if option(options) else None,  # names get pasted
        lambda unit, options: any(named_by(option(options), unit)),
        is_opt_in=True,
    )


def placed(context: PassContext, option: Mapping[str, str]) -> Iterator[tuple[Named, int]]:
    """The named parameters that only the host passes, each with its position. Reports the others."""
    for each in named_by(option, context.unit):
        kernel = each.kernel
        if each.position is None:
            message = f"the host's macros decide whether and where `{kernel.name}` takes `{each.name}`"
            context.report.error(
                Code.NEEDS_DEFINES, each.token.shown_at, message, "give the host's -D options"
            )
        elif any(kernel in caller.callees for caller in context.unit.functions):
            message = f"`{kernel.name}` is a kernel that the port changes, so it cannot also be called"
            advice = "move its body into a function that both kernels call"
            context.report.error(Code.CALLED_KERNEL, each.token.shown_at, message, advice)
        else:
            yield each, each.position


def ask(context: PassContext, duty: Duty, offset: int, edits: Edits) -> None:
    """Gives the host a duty, and notes it at `offset`."""
    edits.duties.append(duty)
    message = f"the host of `{duty.kernel}` must {duty.text}"
    context.report.bind_host(Code.DUTY, offset, message, "with pyopencl, `clport.host.launch` sees to that")
