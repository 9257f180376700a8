"""Speculates runs of statements that touch only private variables: inactive work-items run them too.

Each variable that outlives them is saved before and put back after. That costs less than a guard
for every store, and a macro that holds such statements need not be expanded.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from clport.catalog.builtins import Kind
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Layout, Piece, after, before, wrapping
from clport.compiler.lower.predicate.expressions import arms
from clport.compiler.lower.predicate.flow import Flow
from clport.compiler.lower.predicate.inactive_lanes import InactiveLanes
from clport.compiler.sema.names import Variable
from clport.compiler.sema.records import may_have_const_member
from clport.syntax import tree
from clport.syntax.tokens import Token, tokenize
from clport.syntax.tree import Node, options, unwrapped

_MAY_FAULT_OR_BRANCH = ("/", "%", "&&", "||")
_WORTH_IT = 3
"""Statements with an exchange. Fewer read better with a guard each, unless a macro holds them."""


@dataclass
class Footprint:
    read: set[Variable] = field(default_factory=set)
    """The variables that are read before anything here has surely set them."""
    written: set[Variable] = field(default_factory=set)
    declared: set[Variable] = field(default_factory=set)
    exchanges: list[tree.Call] = field(default_factory=list)
    loads: list[Node] = field(default_factory=list)
    """Values in a macro's arguments that only active work-items may evaluate."""
    supplied: list[Node] = field(default_factory=list)
    """Values that a shuffle may read from an inactive lane."""

    def add(self, other: Footprint) -> None:
        self.read |= other.read
        self.written |= other.written
        self.declared |= other.declared
        self.exchanges += other.exchanges
        self.loads += other.loads
        self.supplied += other.supplied


class RunChecker:
    """Each method returns whether inactive work-items can run its node, and records what that does."""

    def __init__(self, flow: Flow, inactive: InactiveLanes, mask: Level) -> None:
        self.footprint = Footprint()
        self._ops = flow.ops
        self._speculation = flow.speculation
        self._symbols = flow.ops.body.symbols
        self._exits = flow.exits
        self._wrapped = flow.ops.setting.wrapped
        self._inactive = inactive
        self._splits_lanes = mask is Level.LANE
        self._set: set[Variable] = set()

    def admit(self, footprint: Footprint) -> None:
        """Commits to speculating the statements that have this footprint."""
        self._speculation.read |= footprint.read - footprint.declared
        self._ops.outcome.marks += (wrapping(load, "CLPORT_WHEN") for load in footprint.loads)
        for value in footprint.supplied:
            self._inactive.record(value)

    def item(self, item: Node) -> bool:
        """Checks a statement that surely runs, so that later ones may read what it assigns."""
        if not self._statement(item):
            return False
        if variable := self._assigned(item):
            self._set.add(variable)
        return True

    def _assigned(self, statement: Node) -> Variable | None:
        """Returns the variable that a statement sets as a whole, in all its builds."""
        if isinstance(statement, tree.Choice):
            assigned = set(map(self._assigned, statement.options))
            return assigned.pop() if len(assigned) == 1 else None
        store = statement.expression if isinstance(statement, tree.ExpressionStatement) else None
        if isinstance(store, tree.Assignment) and store.operator == "=":
            return self._symbols.variables.get(store.target)
        return None

    def _statement(self, node: Node) -> bool:
        if node in self._ops.setting.synced or node in self._exits:
            return False
        match node:
            case tree.ExpressionStatement():
                return not node.expression or self.value(node.expression)
            case tree.Choice() | tree.Block():
                return all(map(self._statement, node.children()))
            case tree.Declaration():
                return all(map(self._declarator, node.declarators))
            case tree.If():
                is_unconditional = node not in self._ops or self._speculation.is_fixed(node.condition)
                return (
                    is_unconditional
                    and self.value(node.condition)
                    and all(map(self._statement, node.children()[1:]))
                )
            case tree.Loop():
                return node.runs_once and self._statement(node.body)
        return False

    def _declarator(self, declarator: tree.Declarator) -> bool:
        variable = self._symbols.variables.get(declarator)
        if variable is None or not variable.is_private:
            return False
        self.footprint.declared.add(variable)
        is_read = declarator in self._ops.setting.idle.declarators
        values = declarator.children()
        return (not is_read or all(map(self._supplies, values))) and all(map(self.value, values))

    def _supplies(self, value: Node) -> bool:
        """Checks that inactive lanes need no edit to supply a value."""
        self.footprint.supplied.append(value)
        return value.first.text != "{" and self._inactive.can_stay(value)

    def value(self, node: Node) -> bool:
        if node in self._wrapped:
            return False
        # Nearly all nodes are of these, in macros that expand to thousands.
        if type(node) is tree.Binary and node.operator not in _MAY_FAULT_OR_BRANCH:
            return self.value(node.left) and self.value(node.right)
        if type(node) is tree.Name:
            return self._symbols.variables.get(node) in self.footprint.read or self._name(node)
        if type(node) is tree.Member and not node.through_pointer:
            return self.value(node.base)
        if type(node) is tree.Parenthesized:
            return self.value(node.inner)
        return type(node) is tree.Literal or self._operation(node)

    def _operation(self, node: Node) -> bool:
        if node in self._ops.setting.idle.writes:
            return False  # its value must outlast the run
        if isinstance(node, tree.Assignment):
            is_safe = not self._speculation.may_trap(node)
            return is_safe and self.value(node.value) and self._store(node.target, node.operator != "=")
        if isinstance(node, tree.Unary) and node.operator in ("++", "--"):
            return self._store(node.operand, True)
        if isinstance(node, tree.Call) and self._ops.is_exchange(node):
            return self._exchange(node)
        if isinstance(node, tree.Subscript):
            return self._element(node) or self._load(node)
        if not self._speculation.is_harmless_operator(node):
            return self._load(node)
        operands = node.arguments if isinstance(node, tree.Call) else node.children()
        if node in self._ops and any(arm in self._ops for arm in arms(node)):
            return self._speculation.is_fixed(operands[0]) and all(map(self.value, operands))
        return all(map(self.value, operands))

    def _name(self, name: tree.Name) -> bool:
        variable = self._symbols.variables.get(name)
        if variable in self._set:
            return True
        allowed = self._speculation.allows(name)
        if variable and allowed:
            self.footprint.read.add(variable)
        return allowed

    def _element(self, node: Node) -> bool:
        """Checks that `node` is an element of a private array, and surely within it."""
        allowed = self._speculation.allows(node)
        self.footprint.read.update(self._speculation.variables(node) if allowed else ())
        return allowed

    def _store(self, place: Node, also_reads: bool) -> bool:
        variable = self._symbols.root(place)
        if variable is None or not variable.is_private or not self._speculation.allows(place):
            return False
        if (
            self._splits_lanes
            and variable in self._inactive.variables
            and variable not in self.footprint.declared
        ):
            return False  # a later shuffle may read the value that an inactive lane had
        self.footprint.written.add(variable)
        if (also_reads or not isinstance(unwrapped(place), tree.Name)) and variable not in self._set:
            self.footprint.read.add(variable)
        return True

    def _exchange(self, call: tree.Call) -> bool:
        builtin = self._ops.body.builtin(call)
        if builtin is None or builtin.kind is Kind.BARRIER or call in self._ops.setting.tentative:
            return False
        if self._splits_lanes and not all(map(self._supplies, self._inactive.operands(call))):
            return False
        self.footprint.exchanges.append(call)
        return all(map(self.value, self._ops.operands(call)))

    def _load(self, node: Node) -> bool:
        use, user = node.first.invocation, self._ops.body.user(node)
        is_operand = isinstance(user, tree.Call | tree.Assignment | tree.Declarator) or (
            isinstance(user, tree.Binary) and user.operator != ","
        )
        if not use or node.last.invocation is not use or node in self._ops or not is_operand:
            return False
        if not use.start < node.first.start <= node.last.start < use.end:
            return False
        written = tokenize(self._ops.setting.sources.text(node.first.start, node.last.end))
        self.footprint.loads.append(node)
        return _texts(written) == _texts(use.tokens[node.first.index : node.last.index + 1])


def _texts(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens]


class SpeculatedRun(NamedTuple):
    run: list[Node]
    last: Node
    """Of all builds' last statements, the one that ends last."""
    checker: RunChecker
    footprint: Footprint
    saved: list[Variable]


class SpeculatedRuns:
    def __init__(self, flow: Flow, inactive: InactiveLanes) -> None:
        self._flow = flow
        self._inactive = inactive
        self._ops = flow.ops
        self._symbols = flow.ops.body.symbols
        self._numbers: dict[tuple[int, int], int] = {}

    def plan(self, items: list[Node], start: int, mask: Level) -> SpeculatedRun | None:
        """Returns the longest run from `start` that can be speculated, if that pays."""
        first = items[start]
        block = self._symbols.parent[first]
        if self._flow.gotos or self._flow.speculation.is_off or not isinstance(block, tree.Block):
            return None
        if before(first).is_inside_macro or not (first in self._ops or first.first.invocation):
            return None
        checker = RunChecker(self._flow, self._inactive, mask)
        run, last, footprint = self._longest_run(block, items, start, checker)
        is_hidden = any(call.delimiters[0].invocation for call in footprint.exchanges)
        if not is_hidden and sum(item in self._ops for item in run) < _WORTH_IT:
            return None
        saved = [each for each in footprint.written - footprint.declared if self._outlives(each, block)]
        declared = {each.name for each in footprint.declared if block in self._scopes(each)}
        if any(each.name in declared for each in saved):
            return None  # where it would be put back, its name means another variable
        return SpeculatedRun(run, last, checker, footprint, sorted(saved, key=lambda each: each.position))

    def apply(self, speculated_run: SpeculatedRun) -> int:
        """Speculates a run, and returns how many statements it covers."""
        self._save(speculated_run.saved, speculated_run.run[0], speculated_run.last)
        speculated_run.checker.admit(speculated_run.footprint)
        for statement in speculated_run.run:
            self._flow.speculation.note_macros(statement)
        return len(speculated_run.run)

    def _longest_run(
        self, block: Node, items: list[Node], start: int, checker: RunChecker
    ) -> tuple[list[Node], Node, Footprint]:
        """Returns a run that ends after an exchange and outside macros, its last node and its footprint."""
        total = Footprint()
        stop, end, last = start, items[start], items[start]
        for index in range(start, len(items)):
            if not self._ops.are_adjacent(last, items[index]) or not checker.item(items[index]):
                break
            if _continues_in_macro(last, items[index]):
                continue
            last = max([last, *options(items[index])], key=_end)
            is_edge = all(_starts_anew(each, last) for each in items[index + 1 : index + 2])
            if is_edge and not after(last).is_inside_macro:
                written = checker.footprint.written - checker.footprint.declared - total.written
                if any(self._outlives(each, block) and not self._can_save(each, last) for each in written):
                    break
                if checker.footprint.exchanges:
                    total.add(checker.footprint)
                    checker.footprint = Footprint(declared=set(total.declared))
                    stop, end = index + 1, last
                elif stop == start:
                    break
        return items[start:stop], end, total

    def _outlives(self, variable: Variable, block: Node) -> bool:
        """Whether a work-item that is inactive in `block` can wake while the variable is in scope."""
        parent = self._symbols.parent
        if variable.is_parameter or block in self._flow.entered or isinstance(parent[block], tree.Switch):
            return True
        return self._scopes(variable) != {block}

    def _scopes(self, variable: Variable) -> set[Node]:
        """Returns the statements that hold a variable's declaration, one for each build."""
        paths = (self._ops.body.ancestors(each)[1:] for each in variable.declarators)
        return {next(node for node in path if not isinstance(node, tree.Choice)) for path in paths}

    def _can_save(self, variable: Variable, at: Node) -> bool:
        """Whether a variable can be assigned as a whole, and is declared in every build that has `at`."""
        around = self._ops.setting.branches.around
        names = (each.name for each in variable.declarators if each.name and not each.name.invocation)
        here = set(around(at.first.site))
        if variable.is_array or may_have_const_member(variable.type, self._symbols.types.file):
            return False
        return any(here.issuperset(around(name.site)) for name in names)

    def _save(self, variables: list[Variable], first: Node, last: Node) -> None:
        if not variables:
            return
        number = self._numbers.setdefault(first.first.place, len(self._numbers) + 1)
        opening: list[Piece] = []
        closing: list[Piece] = []
        for name in (each.name for each in variables):
            opening += f"CLPORT_LET(clport_{name}_{number}, {name});", Layout.LINE
            closing += Layout.LINE, f"if (!clport_live) {name} = clport_{name}_{number};"
        self._ops.outcome.edits.append(self._ops.surround(first, last, opening, closing))


def _continues_in_macro(last: Node, item: Node) -> bool:
    """Whether both end inside one macro's use, where no run can end."""
    use = item.last.invocation
    if not use or use is not last.last.invocation or isinstance(item, tree.Choice):
        return False
    return use.tokens[-1] not in (last.last, item.last)


def _starts_anew(following: Node, last: Node) -> bool:
    """Whether `following` starts past a macro's use and the empty statement that its semicolon makes."""
    return after(last).offset <= following.first.site and following.first.text != ";"


def _end(node: Node) -> tuple[int, bool]:
    return after(node).offset, not after(node).is_inside_macro
