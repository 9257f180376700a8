"""The workaround for `SHARES_NEGATIONS`: passes each negated floating-point value through memory.

Intel's CPU runtime takes the result of LLVM's `fneg` for uniform. If it is used after a barrier, every
sub-group gets the last one's. The shims do the same with an exchange's operands, for the negations that
take no mark.
"""

import re
from collections.abc import Iterator

from clport.catalog import marks
from clport.compiler.analysis.hosts.host_uses import host_words
from clport.compiler.analysis.uniformity import Level
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Tier, wrapping
from clport.compiler.needs import Trait
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Pointer, component, innermost
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.targets.drivers import Driver

_ZERO = re.compile(r"(0+\.0*|\.0+)[fFhH]?")


def run(context: PassContext, plan: Plan) -> Edits:
    edits, analysis = Edits(), context.analysis
    for function in reachable(analysis.convergent) if Driver.INTEL_CPU in context.options.drivers else ():
        body, has_minus = analysis.bodies.get(function), "-" in function.words
        if host_words(context.unit, function, body) or (has_minus and not body):
            edits.needs.traits.add(Trait.HIDDEN_NEGATIONS)
        if not body:
            continue
        written = (each for each in body.nodes if _negates(each)) if has_minus else ()
        hidden = _kept_results(body) if "native" not in context.target.lowerings else ()
        for node in dict.fromkeys(each for each in (*written, *hidden) if _may_be_floating(body, each)):
            if analysis.uniformity.level(node) is Level.GROUP:
                continue
            if _takes_mark(context, body, node):
                edits.marks.append(wrapping(node, edits.use(marks.NEGATED), Tier.COPY))
            else:
                edits.needs.traits.add(Trait.HIDDEN_NEGATIONS)
    return edits


def _negates(node: tree.Node) -> bool:
    """Whether it is `-x`, or `-0.0 - x`, which LLVM takes for the same."""
    if isinstance(node, tree.Binary) and node.operator == "-":
        left = tree.unwrapped(node.left)
        return isinstance(left, tree.Unary) and _negates(left) and bool(_ZERO.fullmatch(left.last.text))
    return isinstance(node, tree.Unary) and node.operator == "-"


def _kept_results(body: Body) -> Iterator[tree.Node]:
    """Yields the values that a host's macro may have negated, and that a variable takes.

    Each is a whole operand, so a macro without parentheses keeps its meaning.
    """
    for call in (each for each, callee in body.calls.items() if callee.may_assign):
        value, user = call, body.symbols.parent[call]
        while isinstance(user, tree.Parenthesized | tree.Conditional | tree.Cast):
            value, user = user, body.symbols.parent[user]
        if _keeps(body, user, value):
            yield value


def _keeps(body: Body, user: tree.Node, value: tree.Node) -> bool:
    match user:
        case tree.Assignment(operator="=", target=target) if user.value is value:
            variable = body.symbols.root(target)
        case tree.Declarator(derivations=[]):
            variable = body.symbols.variables.get(user)
        case tree.Call():
            return bool(body.calls[user].functions)
        case _:
            return isinstance(user, tree.Jump)
    element = variable and component(innermost(variable.type))
    is_pointer = variable and isinstance(variable.type, Pointer)
    return bool(variable and variable.is_private and not is_pointer) and (not element or element.is_floating)


def _may_be_floating(body: Body, node: tree.Node) -> bool:
    element = component(body.types.of(node))
    return not element or element.is_floating


def _takes_mark(context: PassContext, body: Body, node: tree.Node) -> bool:
    """One of a host's type is not worth a refusal, if a macro around it cannot be written out."""
    uses = filter(None, (node.first.invocation, node.last.invocation))
    return bool(component(body.types.of(node))) or not any(map(context.expansions.conflict_in, uses))
