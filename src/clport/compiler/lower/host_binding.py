"""Makes a build fail where a host's macro has no parentheses, and the port relies on its being one operand.

The analyses know nothing of a macro's value, but they do know that `M % 4` is less than 4, and that
`lane == 0 && M` holds in one lane. Neither is so for every text of `M`.
"""

from itertools import pairwise

from clport.catalog import marks
from clport.compiler.analysis.hosts.assumptions import assumptions_of
from clport.compiler.analysis.hosts.exposure import Exposure
from clport.compiler.analysis.hosts.host_macros import has_exchange, is_macro_call, is_operator
from clport.compiler.analysis.memory.footprints import Footprints
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, TextEdit, Tier, after, before, wrapping, wrappings
from clport.compiler.lower.checks.check_sites import CheckSites, assertion, under
from clport.compiler.sema.body import Body
from clport.compiler.sema.types import Vector
from clport.compiler.sema.unit import Function, Unit, reachable
from clport.compiler.variability.written import WrittenExpressions
from clport.syntax import tree
from clport.syntax.tree import Node

_BOUNDING = ("%", "&", ">>")


def checks(context: PassContext) -> Edits:
    edits, analysis = Edits(), context.analysis
    footprints = Footprints(analysis.body_of)
    for body in filter(None, map(analysis.body_of, reachable(analysis.kernels))):
        exposure = Exposure(body, footprints)
        conjuncts: dict[Node, None] = {}
        for macro in _open_macros(body):
            chain = _chain(body, macro)
            if any(_bounds(body, each) for each in chain[1:]) and exposure.decides_an_order(macro):
                edits.marks.append(group := wrapping(macro, edits.use(marks.FACTOR), Tier.MACRO))
                edits.stand_ins |= dict(zip([group], _after_the_source(context.unit, macro), strict=False))
            elif conjunct := _conjunct(body, chain, exposure, analysis.convergent):
                conjuncts[conjunct] = None
        if conjuncts:
            written = WrittenExpressions(body, context.expansions)
            values = [_as_written(written, body, each, analysis.convergent) for each in conjuncts]
            edits.marks += wrappings(values, edits.use(marks.CONJUNCT), Tier.CONJUNCT)
    return edits


def _as_written(written: WrittenExpressions, body: Body, conjunct: Node, convergent: set[Function]) -> Node:
    """Returns the conjunct, or its text if that ends in a macro which differs among builds."""
    if before(conjunct).is_inside_macro or after(conjunct).is_inside_macro:
        return conjunct
    return written.around(conjunct, lambda each: not has_exchange(body, each, convergent)) or conjunct


def _after_the_source(unit: Unit, macro: Node) -> list[TextEdit]:
    """Returns the same check of a name that another macro brings, for where that cannot be written out."""
    name = macro.first.text
    if (
        not isinstance(macro, tree.Name)
        or not macro.first.invocation
        or unit.program.definitions.removes(name)
    ):
        return []
    sites = CheckSites(unit)
    check = assertion(f"parentheses_in_{name}", f"sizeof((char)sizeof __extension__ {name}) == 1")
    sites.add([unit.sources.main.end], under(f"defined({name})", check))
    return sites.edits()


def _open_macros(body: Body) -> list[Node]:
    """Returns the uses beside an operator, but for the constants whose values the port checks."""
    symbols = body.symbols
    uses = [*symbols.host_names, *(each for each in symbols.calls if is_macro_call(body, each))]
    checked = assumptions_of(body).ranges
    found = (each for each in uses if is_operator(symbols.parent[each]) and each.first.text not in checked)
    return sorted(found, key=symbols.position.__getitem__)


def _chain(body: Body, macro: Node) -> list[Node]:
    """Returns a macro and the operators around it, as far as any brackets."""
    chain = [macro]
    while is_operator(user := body.symbols.parent[chain[-1]]):
        chain.append(user)
    return chain


def _bounds(body: Body, operation: Node) -> bool:
    """Whether something is known of its result, whatever one of its operands is."""
    if not isinstance(operation, tree.Binary) or operation.operator not in (*_BOUNDING, "*"):
        return False
    return operation.operator != "*" or 0 in map(body.symbols.constant, operation.children())


def _conjunct(body: Body, chain: list[Node], exposure: Exposure, convergent: set[Function]) -> Node | None:
    """Returns the operand of `&&` or the test of `?:` that has the macro, if the port relies on that."""
    for operand, user in pairwise(chain):
        is_test = isinstance(user, tree.Conditional) and user.condition is operand
        if not (is_test or getattr(user, "operator", "") == "&&") or isinstance(body.types.of(user), Vector):
            continue
        is_split = has_exchange(body, chain[-1], convergent)
        is_relied_on = is_split or (not is_test and exposure.decides_an_order(user))
        return operand if is_relied_on and not has_exchange(body, operand, convergent) else None
    return None
