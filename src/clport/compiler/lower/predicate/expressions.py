"""Rewrites an expression so that all work-items reach its exchanges, and only active ones the rest."""

from __future__ import annotations

from collections.abc import Callable

from clport.catalog import marks
from clport.catalog.builtins import Kind
from clport.catalog.operations import Effect
from clport.compiler.analysis.hosts.host_macros import bare_macros, is_macro_call, is_operator
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import copy
from clport.compiler.lower.predicate.convergent_ops import ConvergentOps
from clport.compiler.lower.predicate.errors import UnsupportedFlowError, hidden_exchange
from clport.compiler.lower.predicate.inactive_lanes import InactiveLanes
from clport.compiler.lower.predicate.pieces import Pieces, as_argument, braced, in_marks_of, splice
from clport.compiler.lower.predicate.speculation import Speculation
from clport.compiler.sema.places import is_update
from clport.compiler.sema.types import NAMED, Vector
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk

Mask = Level | None
"""How finely work-items may be inactive, or None where all are active."""
_BARRIERS_BEFORE = (marks.SYNC_THEN, marks.GLOBAL_SYNC_THEN)


def narrowed(mask: Mask, level: Level) -> Level:
    return level if mask is None else max(mask, level)


def arms(node: Node) -> list[Node]:
    """Returns the operands that run only for some values of the first."""
    if isinstance(node, tree.Conditional) or (
        isinstance(node, tree.Binary) and node.operator in ("&&", "||")
    ):
        return node.children()[1:]
    return []


def selects_when_built(node: Node) -> bool:
    """Whether it is `_Generic` or `__builtin_choose_expr`, which evaluate only one of their operands."""
    if isinstance(node, tree.Choice):
        return node.first.text == "_Generic" and node.options[0].first is not node.first
    return isinstance(node, tree.Call) and node.callee.first.text == "__builtin_choose_expr"


def _is_void(cast: tree.Cast) -> bool:
    return cast.type.specifiers.words == ["void"]


class Lowering:
    """Rewrites one full expression. The statements that must run first are collected in `steps`."""

    def __init__(
        self,
        ops: ConvergentOps,
        speculation: Speculation,
        inactive: InactiveLanes,
        block: Callable[[tree.Block, Mask, bool], None],
    ):
        self.steps: list[Pieces] = []
        self._ops = ops
        self._speculation = speculation
        self._inactive = inactive
        self._block = block
        self._names = 0

    def splits(self, node: Node) -> bool:
        """Whether an exchange in `node` is under an operator that work-items do not take together."""
        if node not in self._ops or isinstance(node, tree.StatementExpression):
            return False
        if node in self._ops.setting.updates:
            return True
        if any(arm in self._ops for arm in arms(node)) and self._ops.diverges(node.children()[0]):
            return True
        if is_macro_call(self._ops.body, node):  # it may choose among its arguments
            return True
        return any(map(self.splits, node.children()))

    def visit_blocks(self, node: Node, is_value: bool) -> None:
        """Predicates the statement expressions inside an expression that otherwise stays as it is."""
        if node in self._ops:
            if isinstance(node, tree.StatementExpression | tree.Block):
                self._statements(node, None, is_value)
            else:
                for child in node.children():
                    self.visit_blocks(child, is_value or not isinstance(node, tree.Parenthesized))

    def value(self, node: Node, mask: Mask) -> Pieces:
        """Returns `node` as an expression that every work-item may evaluate, once `steps` have run."""
        ops = self._ops
        if self._is_wrapped(node) and node in ops.setting.updates:
            store, old = self._split_update(node, mask)
            is_postfix = isinstance(node, tree.Unary) and node.first is node.operand.first
            result = ["(", *store, f", {old})" if is_postfix else ")"]
            return result if mask is None else self._when(node, result)
        if self._is_wrapped(node):
            return self._marked(node, mask)
        is_needed = mask is Level.LANE and self._inactive.is_needed(node)
        if is_needed and (supplied := self._inactive.supplied(node, self._in_all_lanes)):
            return supplied
        if isinstance(node, tree.Elements) and node.first.text == "{":  # it is no expression
            return splice(node, {item: self.value(item, mask) for item in node.items})
        if isinstance(node, tree.Declaration):  # a type, as the argument of a built-in
            return [copy(node)]
        if not self._holds_convergent(node):
            return [copy(node)] if mask is None else self._guarded(node)
        if isinstance(node, tree.StatementExpression):
            self._statements(node, mask, True)
            return [copy(node)]
        if isinstance(node, tree.Call) and ops.is_exchange(node):
            return self._exchange(node, mask)
        if selects_when_built(node):
            choices = node.arguments[1:] if isinstance(node, tree.Call) else node.children()
            return splice(node, {each: self.whole(each, mask) for each in choices})
        is_ordered = any(arm in ops for arm in arms(node)) or getattr(node, "operator", "") == ","
        if not is_ordered and not arms(node) and self._is_separable(node, mask):
            operands = node.arguments if isinstance(node, tree.Call) else node.children()
            return splice(node, {operand: self.value(operand, mask) for operand in operands})
        rest = self._rest(node, mask)
        is_plain = mask is None or (
            is_ordered
            and all(arm in ops or self._speculation.use(arm) for arm in arms(node))
            and bool(arms(node))
        )
        return rest if is_plain else self._when(node, ["(", *rest, ")"])

    def _marked(self, node: Node, mask: Mask) -> Pieces:
        """Returns a value in its mark. A barrier before the value goes before its steps too."""
        mark = self._ops.setting.wrapped[node]
        if mask is Level.LANE and mark is marks.FIRST_LANE:
            mark = marks.FIRST_LIVE_LANE
        self._ops.outcome.unwrapped[node] = mark
        count = len(self.steps)
        value = self.value(node, mask)
        if mark in _BARRIERS_BEFORE and len(self.steps) > count:
            self.steps.insert(count, [f"(void){mark.macro}(0);"])
            return ["(", *value, ")"]
        return [f"{mark.macro}(", *as_argument(node, value), ")"]

    def _guarded(self, node: Node) -> Pieces:
        """Returns a value with no exchange as one that inactive work-items may evaluate."""
        argument = as_argument(node, [copy(node)])
        if macro := self._speculation.possible_load(node):
            self._speculation.read.update(self._speculation.variables(node))
            return [f"CLPORT_WHEN_VARYING({macro}, ", *argument, ")"]
        return [copy(node)] if self._speculation.use(node) else self._when(node, argument)

    def _is_separable(self, node: Node, mask: Mask) -> bool:
        """Whether an operator's operands can be guarded one by one, which puts them in parentheses."""
        if not self._speculation.is_harmless_operator(node):
            return False
        operands = node.children() if mask is not None and is_operator(node) else ()
        guarded = (
            each
            for each in operands
            if not self._speculation.allows(each) or self._speculation.possible_load(each)
        )
        return not any(any(bare_macros(self._ops.body, each)) for each in guarded)

    def _in_all_lanes(self, node: Node) -> Pieces:
        return self.value(node, Level.LANE)

    def whole(self, node: Node, mask: Mask) -> Pieces:
        """Returns `node` as one expression that every work-item may evaluate, with its steps inside."""
        count = len(self.steps)
        value = self.value(node, mask)
        steps, self.steps[count:] = self.steps[count:], []
        return braced([*steps, [*value, ";"]], "({", "})") if steps else value

    def effect(self, node: Node, mask: Mask) -> None:
        """Adds the steps that evaluate `node` for what it does."""
        inner = unwrapped(node)
        if self._is_wrapped(node) and node in self._ops.setting.updates:
            self._do(self._split_update(node, mask)[0], mask)
        elif self._is_wrapped(node):
            self.steps.append(["(void)", *self.value(node, mask), ";"])
        elif self._is_wrapped(inner):
            self.effect(inner, mask)
        elif mask is Level.LANE and (write := self._inactive.assignment(inner, self._in_all_lanes)):
            self.steps.append([*write, ";"])
        elif isinstance(inner, tree.Cast) and _is_void(inner) and inner in self._ops:
            self.effect(inner.operand, mask)
        elif inner not in self._ops:
            self._do([copy(node)], mask)
        elif isinstance(inner, tree.Binary) and inner.operator == ",":
            self.effect(inner.left, mask)
            self.effect(inner.right, mask)
        elif isinstance(inner, tree.Conditional) and inner.then:
            test = as_argument(inner.condition, self.value(inner.condition, mask))
            self.steps.append(["CLPORT_IF (", *test, ")"])
            self.effect(inner.then, under := self._under(inner.condition, mask))
            self.steps.append(["CLPORT_ELSE"])
            self.effect(inner.otherwise, under)
            self.steps.append(["CLPORT_END_IF"])
        elif isinstance(inner, tree.StatementExpression):
            self._statements(inner, mask, False)
            self.steps.append([copy(node), ";"])
        elif self._ops.calls_barrier(inner):
            self.steps.append([*([] if mask is None else ["if (CLPORT_AT_BARRIER) "]), copy(node), ";"])
        elif self._ops.is_exchange(inner):
            self.steps.append([*self.value(node, mask), ";"])
        elif isinstance(inner, tree.Assignment) and mask is not None and self._is_simple(inner):
            value = self.value(inner.value, mask)
            self.steps.append(["CLPORT_ASSIGN(", copy(inner.target), f" {inner.operator}, ", *value, ");"])
        else:
            self._do(self._rest(node, mask), mask)

    def _split_update(self, update: Node, mask: Mask) -> tuple[Pieces, str]:
        """Adds an update's load and its barrier. Returns its store, and the name of the old value."""
        mark, outer = self._ops.setting.updates[update], self._ops.setting.wrapped[update]
        self._ops.outcome.unwrapped[update] = mark
        if outer in _BARRIERS_BEFORE:
            self.steps.append([f"(void){outer.macro}(0);"])
        elif outer is not mark:
            raise UnsupportedFlowError("lanes share the place that this updates, and its value too", update)
        if isinstance(update, tree.Assignment):
            target, change = update.target, f"{update.operator[:-1]} {self._let(update.value, mask)}"
        else:
            assert isinstance(update, tree.Unary)
            target, change = update.operand, f"{update.operator[0]} 1"
        place, old = self._place(unwrapped(target), mask), self._name()
        load = place if mask is None else f"CLPORT_WHEN({place})"
        self.steps.append([f"CLPORT_LET({old}, {mark.macro}({load}));"])
        return [f"{place} = {old} {change}"], old

    def _place(self, target: Node, mask: Mask) -> str:
        """Returns an lvalue as one that can be evaluated twice. A vector's component has no address."""
        if isinstance(target, tree.Member) and not target.through_pointer:
            return f"({self._place(unwrapped(target.base), mask)}).{target.name}"
        if isinstance(target, tree.Subscript) and isinstance(self._ops.body.types.of(target.base), Vector):
            return f"({self._place(unwrapped(target.base), mask)})[{self._let(target.index, mask)}]"
        address = ["&", *as_argument(target, self._rest(target, mask))]
        pointer = self._name()
        guarded = address if mask is None else self._when(target, address)
        self.steps.append([f"CLPORT_LET({pointer}, ", *guarded, ");"])
        return f"*{pointer}"

    def _is_simple(self, assignment: tree.Assignment) -> bool:
        """Whether all may compute the value, so that only the store needs an active work-item."""
        parts = [part for part in walk(assignment.value) if part in self._ops]
        operators = (part for part in parts if not self._ops.is_exchange(part))
        is_harmless = all(
            self._speculation.is_harmless_operator(part) and not arms(part) for part in operators
        )
        has_commas = any(as_argument(side, []) for side in assignment.children())
        return is_harmless and not has_commas and assignment.target not in self._ops

    def _is_wrapped(self, node: Node) -> bool:
        return node in self._ops.setting.wrapped and node not in self._ops.outcome.unwrapped

    def _holds_convergent(self, node: Node) -> bool:
        ops = self._ops
        return node in ops and (ops.is_exchange(node) or any(child in ops for child in node.children()))

    def _do(self, pieces: Pieces, mask: Mask) -> None:
        self.steps.append([*([] if mask is None else ["if (clport_live) "]), *pieces, ";"])

    def _when(self, node: Node, argument: Pieces) -> Pieces:
        is_event = self._ops.body.types.of(node) == NAMED["event_t"]
        return ["CLPORT_WHEN_EVENT(" if is_event else "CLPORT_WHEN(", *argument, ")"]

    def _under(self, condition: Node, mask: Mask) -> Level:
        return narrowed(mask, self._ops.setting.uniformity.level(condition))

    def _name(self) -> str:
        self._names += 1
        return f"clport_{self._names}"

    def _let(self, node: Node, mask: Mask) -> str:
        pieces = as_argument(node, self.value(node, mask))
        name = self._name()
        self.steps.append([f"CLPORT_LET({name}, ", *pieces, ");"])
        return name

    def _rest(self, node: Node, mask: Mask) -> Pieces:
        """Returns what is left of `node` for active work-items, once `steps` hold its exchanges."""
        ops = self._ops
        if (
            self._is_wrapped(node)
            or ops.is_exchange(node)
            or (node in ops and (isinstance(node, tree.StatementExpression) or selects_when_built(node)))
        ):
            return [self._let(node, mask)]
        if not self._holds_convergent(node):
            return [copy(node)]
        if isinstance(node, tree.Block | tree.Choice) or self._hands_over_an_effect(node):
            raise hidden_exchange(node)
        if isinstance(node, tree.Binary) and node.operator == ",":
            self.effect(node.left, mask)
            return in_marks_of(node, self._rest(node.right, mask))
        if any(arm in ops for arm in arms(node)):
            return self._choose(node, mask)
        return splice(node, {child: self._rest(child, mask) for child in node.children()})

    def _hands_over_an_effect(self, node: Node) -> bool:
        """Whether a host's macro decides how often an exchange runs whose operand updates something."""
        handed = filter(self._ops.is_exchange, walk(node)) if is_macro_call(self._ops.body, node) else ()
        return any(is_update(part) or self._stores(part) for exchange in handed for part in walk(exchange))

    def _stores(self, node: Node) -> bool:
        """Whether it is a call that is known to store, such as an atomic."""
        effects = self._ops.body.effects.own(node, constant_macros=True)
        return bool(effects & Effect.WRITE_MEMORY) and not effects & Effect.UNKNOWN

    def _choose(self, node: Node, mask: Mask) -> Pieces:
        """Rewrites `&&`, `||` or `?:`. Each arm with an exchange runs with only its own work-items active."""
        condition = node.children()[0]
        test = self._let(condition, mask)
        parts: dict[Node, Pieces] = {condition: [test]}
        saved = self._name()
        jumping = [arm for arm in arms(node) if arm in self._ops.exits]
        self.steps.append([f"{'bool' if jumping else 'const bool'} {saved} = clport_live;"])
        for arm in arms(node):
            if arm in self._ops:
                wanted = (
                    arm is node.then
                    if isinstance(node, tree.Conditional)
                    else getattr(node, "operator", "") == "&&"
                )
                runs = f"CLPORT_{'IS' if wanted else 'IS_NOT'}({test})"
                self.steps.append([f"clport_live = {saved} && {runs};"])
                parts[arm] = [self._let(arm, self._under(condition, mask))]
                if arm in jumping:
                    self.steps.append([f"{saved} = clport_live || ({saved} && !{runs});"])
        self.steps.append([f"clport_live = {saved};"])
        return splice(node, parts)

    def _exchange(self, call: tree.Call, mask: Mask) -> Pieces:
        callee, outcome = self._ops.body.calls[call], self._ops.outcome
        if mask is not None and call in self._ops.setting.tentative:
            outcome.guarded_reads.add(call)
            return [copy(call)]
        for function in callee.functions if mask is not None else ():
            outcome.predicated[function] = narrowed(outcome.predicated.get(function), mask or Level.GROUP)
        supplied: dict[Node, Pieces | None] = {}
        for operand in self._inactive.operands(call) if mask is Level.LANE else ():
            supplied[operand] = self._inactive.supplied(operand)
        operands = self._ops.operands(call)
        for operand in filter(self._ops.exits.__contains__, operands if mask is not None else ()):
            supplied[operand] = [self._let(operand, mask)]  # the call copies the active flag first
        is_collective = callee.builtin and callee.builtin.kind is Kind.COLLECTIVE
        for operand in operands if is_collective and mask is not None else ():
            if operand not in self._ops and self._speculation.has_macro(operand):  # it may load
                supplied[operand] = supplied.get(operand) or self._when(operand, [copy(operand)])
        return splice(call, {each: supplied.get(each) or self.value(each, mask) for each in operands})

    def _statements(self, node: Node, mask: Mask, is_value: bool) -> None:
        if not isinstance(node, tree.StatementExpression):
            raise hidden_exchange(node)
        if node.first.text == "^":
            raise UnsupportedFlowError("an exchange is inside a block literal", node)
        self._block(node.body, mask, is_value)
