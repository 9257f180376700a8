"""The workaround for `BARRIERS_IN_CALLS`: every helper that reaches an exchange is inlined.

Each exchange of the `khr` lowering has a barrier in a branch that the hardware never takes, and its
sub-groups may call the helper different numbers of times.
"""

from clport.base.diagnostics import Code
from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.plan import Plan
from clport.syntax.outline import Item
from clport.syntax.tokens import closing

_NEVER_INLINED = ("noinline", "__noinline__", "optnone", "__optnone__")


def run(context: PassContext, plan: Plan) -> Edits:
    edits, unit = Edits(), context.unit
    helpers = [each for each in unit.functions if each in context.analysis.convergent and not each.is_kernel]
    if "native" not in context.target.lowerings:
        names = {each.name for each in helpers}
        for item in (item for item in unit.distinct_items if item.name in names):
            _warn_of_noinline(context, item)
    for item in (item for function in helpers for item in function.items if item.body):
        end = item.tokens[closing(item.tokens, item.parameters)]
        edits.marks.append((Mark(end, after=f" {edits.use(marks.INLINED)}"),))
    return edits


def _warn_of_noinline(context: PassContext, item: Item) -> None:
    for token in item.tokens[: item.body or None]:
        if token.text in _NEVER_INLINED:
            message = (
                f"`{item.name}` reaches an exchange and is not inlined, so Intel's CPU runtime"
                " can give other results where sub-groups call it unevenly"
            )
            advice = f"remove `{token.text}`, or port for `auto`"
            context.report.warning(Code.UNPROVED_LOCKSTEP, token.shown_at, message, advice)
