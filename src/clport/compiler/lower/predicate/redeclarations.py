"""Keeps the values of variables whose declarations a backward `goto` runs again.

The work-items that are past such a declaration come to it again, inactive. A single value keeps itself
with `CLPORT_KEEP`. An aggregate or an event cannot, so they jump over its initializer, as C allows.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from clport.compiler.edits import Copy, Layout, after, before
from clport.compiler.lower.predicate.errors import UnsupportedFlowError
from clport.compiler.lower.predicate.flow import Flow
from clport.compiler.lower.predicate.pieces import Pieces, as_argument, end_of, splice
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import NAMED
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped, walk


class Redeclaration:
    """Rewrites one such declaration."""

    def __init__(
        self, flow: Flow, lowered: Callable[[Node], Pieces], constants: Collection[Variable]
    ) -> None:
        """`lowered` gives an expression that all may evaluate, and `constants` must stay as they are."""
        self._flow = flow
        self._ops = flow.ops
        self._variables = flow.ops.body.symbols.variables
        self._lowered = lowered
        self._constants = constants

    def rewrite(self, declaration: tree.Declaration) -> None:
        if not any(map(self._must_be_skipped, declaration.declarators)):
            for declarator in declaration.declarators:
                for value, kept in self._kept(declarator).items():
                    self._ops.replace(before(value), after(value), *kept)
        elif declaration in self._ops:
            self._split(declaration)
        else:
            closing = self._ops.surround(declaration, declaration, *self._jump_over(declaration))
            self._ops.outcome.edits.append(closing)

    def _must_be_skipped(self, declarator: tree.Declarator) -> bool:
        """Whether `?:` cannot choose between its new value and its old one."""
        variable, value = self._variables.get(declarator), declarator.initializer
        if not variable or not value or not variable.is_private:
            return False
        has_braces = any(isinstance(each, tree.Elements) and each.first.text == "{" for each in walk(value))
        declaration = self._ops.body.symbols.parent[declarator]
        is_deduced = (
            isinstance(declaration, tree.Declaration) and "__auto_type" in declaration.specifiers.words
        )
        return has_braces or variable.is_array or variable.type == NAMED["event_t"] or is_deduced

    def _kept(self, declarator: tree.Declarator) -> dict[Node, Pieces]:
        """Returns the initializer with its new text, if it needs one."""
        variable, value = self._variables.get(declarator), declarator.initializer
        if not variable or not value or not variable.is_private:
            return {}
        if variable in self._constants or variable.type == NAMED["sampler_t"]:
            return {}
        return {value: [f"CLPORT_KEEP({variable.name}, ", *as_argument(value, self._lowered(value)), ")"]}

    def _jump_over(self, node: Node) -> tuple[Pieces, Pieces]:
        label = self._flow.labels.new("declared", node)
        return [f"if (!clport_live) goto {label};", Layout.LINE], [Layout.LINE, f"{label}:;"]

    def _split(self, declaration: tree.Declaration) -> None:
        """Gives each variable a declaration of its own, so that exchanges can run between them."""
        declarators, specifiers = declaration.declarators, declaration.specifiers
        if len(declarators) > 1 and (specifiers.members or specifiers.enumerators):
            message = "a `goto` jumps back over this declaration of a type and several variables"
            raise UnsupportedFlowError(message, declaration)
        head = Copy(before(declaration), before(declarators[0]))
        pieces: Pieces = []
        for declarator in declarators:
            pieces += [Layout.LINE, *self._alone(head, declarator)]
        self._ops.replace(before(declaration), after(declaration), *pieces[1:])

    def _alone(self, head: Copy, declarator: tree.Declarator) -> Pieces:
        value = declarator.initializer
        if not value:
            return [head, Copy(before(declarator), after(end_of(declarator, self._ops.body))), ";"]
        start = [head, Copy(before(declarator), before(value))]
        if not self._must_be_skipped(declarator):
            return [*start, *splice(value, self._kept(declarator)), ";"]
        lets: Pieces = []
        names: dict[Node, Pieces] = {}
        for number, item in enumerate(self._convergent_items(value), 1):
            name = f"clport_{self._variables[declarator].name}_{number}"
            lets += [f"CLPORT_LET({name}, ", *as_argument(item, self._lowered(item)), ");", Layout.LINE]
            names[item] = [name]
        opening, closing = self._jump_over(declarator)
        return [*lets, *opening, *start, *splice(value, names), ";", *closing]

    def _convergent_items(self, value: Node) -> Iterator[Node]:
        """Yields the values with an exchange, from inside any braces and compound literals."""
        if isinstance(value, tree.Unary) and value.operator == "&":
            value = unwrapped(value.operand) if isinstance(unwrapped(value.operand), tree.Cast) else value
        if isinstance(value, tree.Elements | tree.Cast | tree.Parenthesized):
            for item in value.children():
                yield from self._convergent_items(item)
        elif value in self._ops:
            yield value
