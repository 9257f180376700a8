"""The workaround for `SHARES_NEGATIONS`: passes each negated floating-point value through memory.

Intel's CPU runtime takes the result of LLVM's `fneg` for uniform. If it is used after a barrier, every
sub-group gets the last one's. The shims do the same with an exchange's operands, for the negations that
take no mark.
"""

import re

from clport.catalog import marks
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, wrapping
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import component
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.targets.drivers import Driver

_ZERO = re.compile(r"(0+\.0*|\.0+)[fFhH]?")


def run(context: PassContext, plan: Plan) -> Edits:
    edits, analysis = Edits(), context.analysis
    for function in reachable(analysis.convergent) if Driver.INTEL_CPU in context.options.drivers else ():
        if "-" in function.words and (body := analysis.bodies.get(function)):
            negations = (each for each in body.nodes if _negates(each) and _takes_mark(context, body, each))
            varying = (each for each in negations if analysis.uniformity.level(each) is not Level.GROUP)
            edits.marks += (wrapping(each, edits.use(marks.NEGATED)) for each in varying)
    return edits


def _negates(node: tree.Node) -> bool:
    """Whether it is `-x`, or `-0.0 - x`, which LLVM takes for the same."""
    if isinstance(node, tree.Binary) and node.operator == "-":
        left = tree.unwrapped(node.left)
        return isinstance(left, tree.Unary) and _negates(left) and bool(_ZERO.fullmatch(left.last.text))
    return isinstance(node, tree.Unary) and node.operator == "-"


def _takes_mark(context: PassContext, body: Body, node: tree.Node) -> bool:
    """Whether its type is floating, or is the host's and no macro around it needs the host's defines."""
    if element := component(body.types.of(node)):
        return element.is_floating
    uses = filter(None, (node.first.invocation, node.last.invocation))
    return not any(map(context.expansions.conflict_in, uses))
