"""The workaround for `REPEATS_LOOP_EXIT`: barriers around the test of a loop between constants.

Such a loop is never skipped, so LLVM moves its test to the end, where PoCL has a barrier of its own. But
LLVM may then put code between the test and that barrier, such as the next round's first load. The test
becomes a branch like those in `peeling`, and the first work-item runs the code after the loop twice.
"""

from clport.catalog import marks
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Tier, wrapping
from clport.compiler.lower.pocl.choices import affected, counted_tests
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.pieces import as_argument
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.effects import Effect
from clport.syntax import tree
from clport.syntax.tree import Node, walk
from clport.targets.quirks import Quirk


def run(context: PassContext, plan: Plan) -> Edits:
    edits = Edits()
    for ops, predication in affected(context, plan, Quirk.REPEATS_WORK_ITEM):
        loops = (node for node in ops.nodes if isinstance(node, tree.Loop) and _is_at_risk(ops, node))
        for test in counted_tests(ops, predication, loops):
            if not as_argument(test, []):
                edits.marks.append(wrapping(test, edits.use(marks.TOGETHER), Tier.CONDITION))
    return edits


def _is_at_risk(ops: ConvergentOps, loop: tree.Loop) -> bool:
    """Whether it repeats an exchange, and has a load or a branch that LLVM could move past its test."""
    parts = [part for part in (loop.body, loop.step) if part]
    nodes = (node for part in parts for node in walk(part))
    return any(part in ops for part in parts) and any(_loads_or_branches(ops.body, node) for node in nodes)


def _loads_or_branches(body: Body, node: Node) -> bool:
    match node:
        case tree.If() | tree.Switch() | tree.Loop() | tree.Conditional() | tree.Subscript():
            return True
        case tree.Binary(operator="&&" | "||"):
            return True
        case tree.Call() if body.calls[node].functions:
            return True
    variable = body.symbols.variables.get(node)
    return bool(body.effects.own(node) & Effect.READ_MEMORY or (variable and variable.escapes))
