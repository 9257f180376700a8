"""Predicates the expressions and declarations that a statement holds, in each build that it has."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from clport.base.caching import cached_property
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Edit, after, before, copy
from clport.compiler.lower.predicate.errors import differing
from clport.compiler.lower.predicate.expressions import Lowering, Mask, selects_when_built
from clport.compiler.lower.predicate.flow import Flow
from clport.compiler.lower.predicate.inactive_lanes import InactiveLanes
from clport.compiler.lower.predicate.pieces import Pieces, as_argument, braced
from clport.compiler.lower.predicate.redeclarations import Redeclaration
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Qualifier
from clport.syntax import tree
from clport.syntax.tree import Node, options


class FullExpressions:
    def __init__(
        self, flow: Flow, inactive: InactiveLanes, block: Callable[[tree.Block, Mask, bool], None]
    ) -> None:
        """`block` predicates the body of a statement expression."""
        self._flow = flow
        self._ops = flow.ops
        self._symbols = flow.ops.body.symbols
        self._inactive = inactive
        self._block = block

    def _lowering(self) -> Lowering:
        return Lowering(self._ops, self._flow.speculation, self._inactive, self._block)

    def lowered(self, node: Node, mask: Mask) -> Pieces:
        """Returns a full expression as one that all work-items may evaluate."""
        if not isinstance(node, tree.Choice) or selects_when_built(node):
            return self._lowered_option(node, mask)
        results = {option: self._lowered_option(option, mask) for option in options(node)}
        if len({Edit(before(node), None, tuple(each)).key for each in results.values()}) == 1:
            return results[options(node)[0]]
        if all(each == [copy(option)] for option, each in results.items()):
            return [copy(node)]
        if node in self._ops or len({(before(each).key, after(each).key) for each in results}) > 1:
            raise differing("an expression", node, node)
        return ["CLPORT_WHEN((", copy(node), "))"]

    def _lowered_option(self, node: Node, mask: Mask) -> Pieces:
        lowering = self._lowering()
        if mask is None and not lowering.splits(node):
            lowering.visit_blocks(node, True)
            return [copy(node)]
        return lowering.whole(node, mask)

    def replace(self, node: Node, pieces: Pieces) -> None:
        if pieces != [copy(node)] and pieces != [copy(options(node)[0])]:
            self._ops.replace(before(node), after(node), *pieces)

    def value(self, node: Node, mask: Mask) -> None:
        self.replace(node, self.lowered(node, mask))

    def _effect_steps(self, node: Node, mask: Mask) -> list[Pieces] | None:
        """Returns the statements that evaluate `node` for its effects, or None if it stays as it is."""
        lowering = self._lowering()
        if mask is None and not any(map(lowering.splits, options(node))):
            lowering.visit_blocks(node, False)
            return None
        if len(options(node)) > 1 and node in self._ops:
            raise differing("an expression", node, node)
        lowering.effect(node, mask)
        return None if lowering.steps == [[copy(node), ";"]] else lowering.steps

    def expression_statement(self, statement: Node, mask: Mask) -> None:
        for expression in statement.children():
            if steps := self._effect_steps(expression, mask):
                pieces = steps[0] if len(steps) == 1 else braced(steps, "{", "}")
                self._ops.replace(before(expression), after(statement), *pieces)

    def effect(self, node: Node, mask: Mask, prefix: str = "") -> None:
        """Predicates an expression that is evaluated for its effects, where no statement can stand."""
        if node not in self._ops and mask is not None:
            self.replace(node, [prefix, "CLPORT_DO(", *as_argument(node, [copy(node)]), ")"])
        elif steps := self._effect_steps(node, mask):
            self.replace(node, [prefix, *braced([*steps, ["(void)0;"]], "({", "})")])
        elif prefix:
            self._ops.insert(before(node), prefix)

    def declaration(self, declaration: tree.Declaration, mask: Mask) -> None:
        variables = map(self._symbols.variables.get, declaration.declarators)
        if not self._flow.speculation.forbidden.isdisjoint(variables):
            Redeclaration(self._flow, partial(self.lowered, mask=mask), self._constants).rewrite(declaration)
            return
        for declarator in declaration.declarators:
            variable, value = self._symbols.variables.get(declarator), declarator.initializer
            if variable is None or value is None or not variable.is_private:
                continue
            if mask is not None and variable.definition and self._flow.speculation.is_current(value):
                self._flow.speculation.shared.add(variable)
            self._initializer(variable, value, mask)

    def _initializer(self, variable: Variable, value: Node, mask: Mask) -> None:
        if isinstance(value, tree.Elements):
            for item in value.items:
                self._initializer(variable, item, mask)
        elif mask is None or value in self._ops:
            self.value(value, mask)
        elif variable in self._constants or value.first.text == "^":  # a block literal only captures
            return
        else:
            is_read = mask is Level.LANE and variable in self._inactive.variables
            self.replace(value, (is_read and self._inactive.supplied(value)) or self.lowered(value, mask))

    @cached_property
    def _constants(self) -> set[Variable]:
        """The variables that must stay constants, such as those that an array's length or a `case` needs."""
        nodes, variables = self._symbols.statements, self._symbols.declared
        lengths = (
            step.length
            for variable in variables
            for each in variable.declarators
            for step in each.derivations
        )
        cases = (value for node in nodes if isinstance(node, tree.Label) for value in node.values)
        needed = self._symbols.needed_by(filter(None, (*lengths, *cases)))
        return needed | set(filter(self._folds, variables))

    def _folds(self, variable: Variable) -> bool:
        """Whether the compiler takes it for an integer constant, which a type or a designator may need."""
        value = variable.definition
        if not value or not variable.qualifiers & Qualifier.CONST or self._symbols.constant(value) is None:
            return False
        return all(each.qualifiers & Qualifier.CONST for each in self._symbols.needed_by([value]))
