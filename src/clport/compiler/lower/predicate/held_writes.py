"""Lets inactive lanes make the assignments that a shuffle may read from them, and undoes those in time.

A variable is saved before the statement that leads to the assignment, and put back at the end of that block,
which is the first place where a lane that skipped the statement can become active again.
"""

from __future__ import annotations

from clport.compiler.edits import Edit, Layout, Piece
from clport.compiler.lower.predicate.flow import Flow
from clport.compiler.lower.predicate.inactive_lanes import InactiveLanes
from clport.compiler.sema.names import Variable
from clport.compiler.sema.records import may_have_const_member
from clport.syntax import tree
from clport.syntax.tree import Node

_UNBRANCHED = (tree.Block, tree.Loop, tree.ExpressionStatement, tree.Parenthesized, tree.Choice)


class HeldWrites:
    def __init__(self, flow: Flow, inactive: InactiveLanes) -> None:
        self._flow = flow
        self._held = inactive.held
        self._ops = flow.ops
        self._body = flow.ops.body
        self._position = flow.ops.position
        self._needs = flow.ops.setting.idle
        self._below: dict[Node, list[Node]] = {}
        """For each statement, the needed assignments that only blocks and loops part from it."""
        for write in filter(self._position.__contains__, self._needs.writes):
            for outer in self._body.ancestors(write) if self._is_statement(write) else ():
                if not isinstance(outer, _UNBRANCHED):
                    break
                self._below.setdefault(outer, []).append(write)

    def _is_statement(self, write: Node) -> bool:
        statement = self._body.user(write)
        is_in_head = getattr(self._body.symbols.parent[statement], "start", None) is statement
        is_operator = isinstance(write, tree.Assignment | tree.Unary)
        return is_operator and isinstance(statement, tree.ExpressionStatement) and not is_in_head

    def open(self, items: list[Node], index: int) -> list[Edit]:
        """Saves what one of a block's items changes. Returns the edits to add at the end of the block."""
        item = items[index]
        if item not in self._below or self._is_held_outside(item):
            return []
        saved: dict[Variable, None] = {}
        for write in self._below[item]:
            self._held.discard(write)
            variable = self._body.symbols.root(write.children()[0])
            if not variable or not self._lasts(write, items[index:], variable):
                continue
            if not self._outlives(variable, item) or self._can_save(variable, items[index:]):
                self._held.add(write)
                self._flow.speculation.read.add(variable)
                saved |= {variable: None} if self._outlives(variable, item) else {}
        return [self._save(list(saved), item, items[-1])] if saved else []

    def _is_held_outside(self, item: Node) -> bool:
        """Whether an enclosing statement has saved for `item`, with no lane waking in between."""
        parent = self._body.symbols.parent
        block = parent[item]
        owner = parent[block] if isinstance(block, tree.Block) else block
        is_entered_by_all = isinstance(owner, _UNBRANCHED) and owner not in self._flow.predicated
        return is_entered_by_all and self._held.issuperset(self._below[item])

    def _lasts(self, write: Node, rest: list[Node], variable: Variable) -> bool:
        """Whether all that needs the write lies in the rest of the block, which no label leads into."""
        parent = self._body.symbols.parent
        block = parent[rest[0]]
        if self._flow.gotos or block in self._flow.entered or isinstance(parent[block], tree.Switch):
            return False
        inside = set(rest)
        paths = ([each, *self._body.ancestors(each)] for each in self._needs.spans[write])
        return variable.is_private and not any(map(inside.isdisjoint, paths))

    def _outlives(self, variable: Variable, item: Node) -> bool:
        """Whether a lane that is inactive at `item` can become active while the variable is in scope."""
        block = self._body.symbols.parent[item]
        return block is not self._body.definition.body and variable.position <= self._position[block]

    def _can_save(self, variable: Variable, rest: list[Node]) -> bool:
        """Whether it can be assigned as a whole, by a name that still means it at the end of the block."""
        symbols, start = self._body.symbols, self._position[rest[0]]
        namesakes = (
            each for each in symbols.declared if each.name == variable.name and each.position > start
        )
        declarations = (symbols.parent[declarator] for each in namesakes for declarator in each.declarators)
        is_hidden = not set(rest).isdisjoint(declarations)
        return not (
            is_hidden or variable.is_array or may_have_const_member(variable.type, symbols.types.file)
        )

    def _save(self, variables: list[Variable], first: Node, last: Node) -> Edit:
        was = f"clport_was_{list(self._below).index(first) + 1}"
        opening: list[Piece] = [f"const bool {was} = clport_live;", Layout.LINE]
        closing: list[Piece] = []
        for name in (each.name for each in variables):
            opening += f"CLPORT_LET({was}_{name}, {name});", Layout.LINE
            closing += Layout.LINE, f"if (!{was}) {name} = {was}_{name};"
        return self._ops.surround(first, last, opening, closing)
