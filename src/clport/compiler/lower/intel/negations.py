"""The workaround for `SHARES_NEGATIONS`: passes each negated floating-point value through memory.

Intel's CPU runtime takes the result of LLVM's `fneg` for uniform. If it is used after a barrier, every
sub-group gets the last one's.
"""

from clport.catalog import marks
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, wrapping
from clport.compiler.plan import Plan
from clport.compiler.sema.types import component
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.targets.drivers import Driver


def run(context: PassContext, plan: Plan) -> Edits:
    edits, analysis = Edits(), context.analysis
    for function in reachable(analysis.convergent) if Driver.INTEL_CPU in context.options.drivers else ():
        body = analysis.bodies.get(function)
        for node in body.symbols.position if body and "-" in function.words else ():
            if body and isinstance(node, tree.Unary) and node.operator == "-":
                element = component(body.types.of(node))
                if element and element.is_floating and analysis.uniformity.level(node) is not Level.GROUP:
                    edits.marks.append(wrapping(node, edits.use(marks.NEGATED)))
    return edits
