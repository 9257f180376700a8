"""The workaround for `DEAD_ENDS`: keeps the comparisons in a chain of `?:` from becoming a switch.

With a case for every value, the switch has a default that leads nowhere: see `local/dead_ends.cl.j2`.
That shim keeps the tests of `if` statements apart, but no macro can reach an operator.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from clport.catalog import marks
from clport.compiler.analysis.uniformity import Level, Uniformity
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import reachable
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

_FULL_SWITCH = 4
"""The fewest cases that cover a value: the two bits of `x & 3`. One bit makes a plain branch."""


def run(context: PassContext, plan: Plan) -> Edits:
    edits, beside_barriers = Edits(), set(reachable(context.analysis.convergent))
    for function, body in context.analysis.bodies.items():
        tests = _joinable(body, context.analysis.uniformity) if function in beside_barriers else ()
        operators = {test.left.last: test.operator for test in tests}
        for _, item in function.variants if operators else ():
            for previous, token in pairwise(item.tokens):
                if operators.get(previous) == token.text:
                    edits.marks.append((Mark(token, after=f" {edits.use(marks.APART)}()"),))
    return edits


def _joinable(body: Body, uniformity: Uniformity) -> Iterator[tree.Binary]:
    """Yields the comparisons in `?:` of a divergent value that is tested for enough cases."""
    choices = [node for node in body.symbols.position if isinstance(node, tree.Conditional)]
    ifs = [node for node in body.symbols.statements if isinstance(node, tree.If)] if choices else []
    in_choices = {test for choice in choices for test in _tests(choice.condition)}
    by_subject: defaultdict[tuple[str, ...], dict[Node, Node]] = defaultdict(dict)
    for test in (*in_choices, *(test for branch in ifs for test in _tests(branch.condition))):
        for subject in map(unwrapped, test.children() if _is_equality(test) else [test]):
            by_subject[_spelling(subject)][test] = subject
    for tests in by_subject.values():
        if len(tests) >= _FULL_SWITCH and len(set(map(_spelling, tests))) >= _FULL_SWITCH:
            for test in in_choices & tests.keys():
                varies = uniformity.level(tests[test]) > Level.GROUP
                if varies and isinstance(test, tree.Binary) and _is_equality(test):
                    yield test


def _tests(condition: Node) -> Iterator[Node]:
    """Yields the parts of a condition that each become a branch."""
    pending = [condition]
    while pending:
        match part := unwrapped(pending.pop()):
            case tree.Binary(operator="&&" | "||") | tree.Unary(operator="!") | tree.Choice():
                pending += part.children()
            case _:
                yield part


def _is_equality(test: Node) -> bool:
    return isinstance(test, tree.Binary) and test.operator in ("==", "!=")


def _spelling(value: Node) -> tuple[str, ...]:
    parts = (part for part in walk(value) if not isinstance(part, tree.Parenthesized))
    return tuple(part.operator if isinstance(part, tree.Binary) else part.last.text for part in parts)
