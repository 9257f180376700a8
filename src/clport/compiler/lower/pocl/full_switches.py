"""The workaround for `REPEATS_FULL_SWITCH`: hides the values that a few tests could cover.

LLVM joins the tests of one value into a switch. With a case for each value that its known bits allow, the
default is `unreachable`. PoCL takes that for a second end of the kernel, so it runs the first work-item
ahead, and in a work-group one wide, again: see `peeling.py`. The marks add a zero that folds only later.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise

from clport.catalog import marks
from clport.catalog.builtins import Kind
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.analysis.hosts.host_macros import is_macro_call, statement_macros
from clport.compiler.context import PassContext
from clport.compiler.edits import Edits, Mark, Tier, wrapping, wrappings
from clport.compiler.plan import Plan
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import NAMED, UNKNOWN, is_integer
from clport.compiler.sema.unit import Function, reachable
from clport.syntax import tree
from clport.syntax.tree import Node, options, unwrapped
from clport.targets.quirks import Quirk

_FEWEST_CASES = 4
"""Those of two bits. One bit makes a plain branch."""
_EQUALITIES = ("==", "!=")
_COMPARISONS = (*_EQUALITIES, "<", "<=", ">", ">=")
_LOGICAL = ("!", "&&", "||")
_TESTING = tree.If, tree.Conditional, tree.Unary, tree.Binary, tree.Cast, tree.Declarator, tree.Assignment
_NARROWING = ("%", "&", ">>")
_KEEPS_UNKNOWN_BITS = ("+", "-", "*", "^", "|", "~", "++", "--")


class _Values(IntEnum):
    """Says how many values LLVM may find an expression to have, once it has inlined and unrolled."""

    ONE = 0
    FEW = 1
    MANY = 2


def run(context: PassContext, plan: Plan) -> Edits:
    edits, bodies = Edits(), context.analysis.bodies
    at_risk = [each for each, planned in plan.functions.items() if Quirk.REPEATS_WORK_ITEM in planned.quirks]
    tests: dict[Function, list[tree.Binary]] = {}
    truths: dict[Function, list[Node]] = {}
    handed: dict[Function, list[Node]] = {}
    for body in filter(None, map(bodies.get, reachable(at_risk))):
        values = _ValueCounts(body)
        tests[body.function] = [each for each in _comparisons(body) if values.may_be_case(each)]
        truths[body.function] = list(filter(values.is_small_integer, truth_values(body)))
        handed[body.function] = list(filter(values.is_small_integer, _handed_values(body)))
        for selector in filter(values.is_small_integer, _selectors(body)):
            edits.marks.append(wrapping(selector, edits.use(marks.SELECTOR), Tier.CONDITION))
    beside_many: set[Function] = set()
    for function in at_risk:
        cases = {_case(bodies[each], test) for each in function.reach for test in tests.get(each, ())}
        cases.update(truth for each in function.reach for truth in truths.get(each, ()))
        beside_many.update(function.reach if len(cases) >= _FEWEST_CASES else ())
    for function, found in tests.items():
        joinable = [
            each for each in found if function in beside_many or _may_be_copied(bodies[function], each)
        ]
        _keep_apart(function, joinable, edits)
        body = bodies[function]
        hidden = [each for each in truths[function] if function in beside_many or _may_be_shifted(body, each)]
        if hidden := hidden + handed[function]:
            edits.marks += wrappings(hidden, edits.use(marks.SELECTOR), Tier.TRUTH)
    return edits


def _keep_apart(function: Function, tests: list[tree.Binary], edits: Edits) -> None:
    operators = {test.left.last: test.operator for test in tests}
    for _, item in function.variants if tests else ():
        for previous, token in pairwise(item.tokens):
            if operators.get(previous) == token.text:
                edits.marks.append((Mark(token, after=f" {edits.use(marks.APART)}()"),))


def _case(body: Body, test: tree.Binary) -> object:
    """Returns a key that tests share if they make the same comparison with the same constant."""
    constants = tuple(map(body.symbols.constant, test.children()))
    return test if constants == (None, None) else (test.operator, constants)


def _may_be_copied(body: Body, test: tree.Binary) -> bool:
    """Whether inlining or unrolling may make several cases of one test."""
    symbols = body.symbols
    sides = (symbols.variables.get(unwrapped(side)) for side in test.children())
    if test.operator in _EQUALITIES and any(each and each.is_parameter for each in sides):
        return True
    is_fixed = any(symbols.constant(side) is not None for side in test.children())
    return not is_fixed and flow_of(body).repeats(test)


def _may_be_shifted(body: Body, truth: Node) -> bool:
    """Whether inlining or unrolling may make several cases of one difference, such as `q - i`."""
    is_difference = getattr(unwrapped(truth), "operator", "") in ("+", "-", "^")
    return is_difference and (not body.function.is_kernel or flow_of(body).repeats(truth))


def truth_values(body: Body) -> Iterator[Node]:
    """Yields the values that are compared with zero, although no comparison is written."""
    for node in body.nodes_of(*_TESTING):
        operator = getattr(node, "operator", "")
        if isinstance(node, tree.If | tree.Conditional):
            operands = options(node.condition)
        elif operator in _LOGICAL or (isinstance(node, tree.Cast) and body.types.of(node) == NAMED["bool"]):
            operands = node.children()
        elif isinstance(node, tree.Declarator | tree.Assignment) and _sets_bool(body, node):
            operands = node.children()[-1:]
        else:
            continue
        yield from (each for each in map(_last_of_commas, operands) if _may_exceed_one(body, each))


def _sets_bool(body: Body, node: tree.Declarator | tree.Assignment) -> bool:
    variable = body.symbols.variables.get(node if isinstance(node, tree.Declarator) else node.target)
    return variable is not None and variable.type == NAMED["bool"]


def _may_exceed_one(body: Body, value: Node) -> bool:
    inner = unwrapped(value)
    operator = getattr(inner, "operator", "")
    is_bit = operator == "&" and 1 in map(body.symbols.constant, inner.children())
    is_choice = isinstance(value, tree.Conditional)  # its own test has the mark
    return not (
        is_bit or is_choice or operator in (*_COMPARISONS, *_LOGICAL) or body.types.of(inner) == NAMED["bool"]
    )


def _last_of_commas(value: Node) -> Node:
    return value.right if isinstance(value, tree.Binary) and value.operator == "," else value


def _handed_values(body: Body) -> Iterator[Node]:
    """Returns the remainders and masked values that a host's macro may compare, one in each of its uses.

    It can name a variable that it is not handed.
    """
    has_macros = any(is_macro_call(body, each) for each in body.symbols.calls) or statement_macros(body)
    values: list[Node] = []
    for variable in body.symbols.declared if has_macros else ():
        values += (each.initializer for each in variable.declarators if each.initializer)
        values += (write.value for _, write in variable.writes if isinstance(write, tree.Assignment))
    return filter(narrows, dict.fromkeys(values))


def narrows(value: Node) -> bool:
    """Whether it is a remainder, or has been masked or shifted."""
    return getattr(unwrapped(value), "operator", "") in _NARROWING


def _selectors(body: Body) -> Iterator[Node]:
    for switch in body.symbols.statements:
        if isinstance(switch, tree.Switch):
            yield from map(_last_of_commas, options(switch.condition))


def _comparisons(body: Body) -> Iterator[tree.Binary]:
    """Yields all but those that end a loop, since any may come to decide a branch."""
    for node in body.nodes_of(tree.Binary):
        if node.operator in _COMPARISONS and not isinstance(body.user(node), tree.Loop):
            yield node


class _ValueCounts:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._variables: dict[Variable, _Values] = {}

    def may_be_case(self, test: tree.Binary) -> bool:
        """Whether it may compare an integer that has few values with a constant."""
        fewer, more = sorted(map(self.of, test.children()))
        if more is not _Values.FEW or (fewer is _Values.FEW and test.operator not in _EQUALITIES):
            return False
        types = map(self._body.types.of, test.children())
        return all(each is UNKNOWN or is_integer(each) for each in types)

    def is_small_integer(self, node: Node) -> bool:
        """Whether it may have few values, and is sure to take the marks' `^`."""
        is_selector = isinstance(self._body.user(node), tree.Switch)
        return (is_selector or is_integer(self._body.types.of(node))) and self.of(node) is _Values.FEW

    def of(self, node: Node) -> _Values:
        symbols = self._body.symbols
        match node := unwrapped(node):
            case tree.Name() if node in symbols.variables:
                return self._of_variable(symbols.variables[node])
            case tree.Name() | tree.Literal() | tree.SizeOf():
                return _Values.ONE
            case tree.Call():
                return self._of_call(node)
            case tree.Subscript() | tree.Member() | tree.Unary(operator="*"):
                variable = symbols.root(node)
                return _Values.FEW if variable and variable.is_private else _Values.MANY
            case tree.Cast():
                return self.of(node.operand)
            case tree.Assignment():
                return self._of_operation(node.operator.removesuffix("="), node.children())
            case tree.Binary() | tree.Unary():
                return self._of_operation(node.operator, node.children())
            case tree.Choice():
                found = set(map(self.of, node.options))
                return _Values.FEW if _Values.FEW in found else max(found)
        return _Values.FEW if any(map(self.of, node.children())) else _Values.ONE

    def _of_operation(self, operator: str, operands: list[Node]) -> _Values:
        if operator in ("", ","):
            return self.of(operands[-1])
        found = list(map(self.of, operands))
        divides_by_unknown = operator in ("/", "%") and found[-1] is _Values.MANY
        keeps_bits = operator in _KEEPS_UNKNOWN_BITS or divides_by_unknown
        return max(found) if keeps_bits else min(max(found), _Values.FEW)

    def _of_call(self, call: tree.Call) -> _Values:
        callee = self._body.calls[call]
        if callee.builtin:
            return _Values.FEW if callee.builtin.kind is Kind.QUERY else _Values.MANY
        if callee.standard and callee.name.startswith(("get_", "atom", "vload")):
            return _Values.MANY
        return _Values.FEW if callee.functions or any(map(self.of, call.arguments)) else _Values.ONE

    def _of_variable(self, variable: Variable) -> _Values:
        if variable not in self._variables:
            self._variables[variable] = _Values.ONE  # a value that feeds itself adds nothing
            self._variables[variable] = self._of_sources(variable)
        return self._variables[variable]

    def _of_sources(self, variable: Variable) -> _Values:
        body = self._body
        writes = [write for _, write in variable.writes]
        starts = [each.initializer for each in variable.declarators if each.initializer]
        found = set(map(self.of, starts))
        if variable.is_parameter:
            found.add(_Values.MANY if body.function.is_kernel else _Values.FEW)
        self._variables[variable] = max(found, default=_Values.ONE)
        found.update(map(self.of, writes))
        if variable.escapes or _Values.FEW in found:
            return _Values.FEW
        is_counter = all(isinstance(body.user(write), tree.Loop) for write in writes)
        return max(found, default=_Values.ONE) if is_counter or _Values.MANY in found else _Values.FEW
