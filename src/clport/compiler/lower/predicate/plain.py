"""Guards the statements with no exchange, which inactive work-items skip, and makes their jumps flags."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from clport.compiler.analysis.hosts.host_macros import is_macro_call
from clport.compiler.edits import Layout, Piece, after, before
from clport.compiler.lower.predicate.errors import differing
from clport.compiler.lower.predicate.flow import Flow
from clport.syntax import tree
from clport.syntax.tree import Node, options

_GOES_ON = (tree.Loop, tree.Switch, tree.StatementExpression)
"""What may have more to do after the last statement inside it."""


def _sole_condition(run: list[Node]) -> Node | None:
    """Returns the condition of a lone `if`, where the guard can join it."""
    only = run[0]
    if len(run) > 1 or not isinstance(only, tree.If) or only.otherwise or only.keyword.invocation:
        return None
    is_whole = not (before(only.condition).is_inside_macro or after(only.condition).is_inside_macro)
    return only.condition if is_whole and not isinstance(only.condition, tree.Choice) else None


def _edge(statement: Node) -> Iterator[Node]:
    """Yields the expressions that end where an expression statement does."""
    nodes = statement.children() if isinstance(statement, tree.ExpressionStatement) else []
    while nodes:
        yield (node := nodes[-1])
        nodes = [each for each in node.children() if each.last is node.last]


class PlainStatements:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._ops = flow.ops

    def emit(self, run: list[Node], jumps: list[tree.Jump], is_guarded: bool) -> None:
        """Guards a run of statements. `jumps` are those of the last one that must become flags."""
        ops = self._ops
        first, last = run[0], run[-1]
        if all(isinstance(each, tree.ExpressionStatement) and not each.expression for each in run):
            return
        final = {last: True}
        resumed = {jump for jump in jumps if not self._is_final(jump, final)}
        label = self._flow.labels.new("resume", last) if resumed else ""
        is_lone_jump = jumps == run and not jumps[0].value
        closing = None
        if is_guarded and not label and (condition := _sole_condition(run)):
            closing = ops.surround(condition, condition, ["clport_live && ("], [")"])
        elif (is_guarded and not is_lone_jump) or label:
            self._require_same_edges(first, last)
            closing = ops.surround(first, last, *self._brackets(run, is_guarded, label))
        for jump in jumps:
            macro = self._flow.as_flag(jump)
            pieces = ["{ ", *macro, f"; goto {label}; }}"] if jump in resumed else [*macro, ";"]
            ops.replace(before(jump.keyword), after(jump), *pieces)
        if closing:
            ops.outcome.edits.append(closing)

    def _brackets(self, run: list[Node], is_guarded: bool, label: str) -> tuple[list[Piece], list[Piece]]:
        resume: list[Piece] = [Layout.LINE, f"{label}:;"] if label else []
        if not is_guarded:
            return [], resume
        if (
            len(run) == 1
            and isinstance(run[0], tree.ExpressionStatement | tree.Block)
            and not label
            and not self._may_be_several(run[0])
        ):
            return ["if (clport_live) "], []
        if not self._ops.setting.expansions.starts_line(run[0].first):
            return ["if (clport_live) { "], [f" {label}:; }}" if label else " }"]
        return ["if (clport_live) {", Layout.INDENT, Layout.LINE], [*resume, Layout.DEDENT, Layout.LINE, "}"]

    def _may_be_several(self, statement: Node) -> bool:
        """Whether a host's macro may make several statements of one."""
        body = self._ops.body
        is_hosts = (each in body.symbols.host_names or is_macro_call(body, each) for each in _edge(statement))
        return any(is_hosts)

    def _require_same_edges(self, first: Node, last: Node) -> None:
        starts, ends = (
            {before(each).key for each in options(first)},
            {after(each).key for each in options(last)},
        )
        if len(starts) > 1 or len(ends) > 1:
            raise differing("a statement", first, last)

    def _is_final(self, jump: tree.Jump, known: dict[Node, bool]) -> bool:
        """Whether nothing more of its statement would run without the jump. Adds the answers to `known`."""
        parent = self._ops.body.symbols.parent
        path: list[Node] = [jump]
        while path[-1] not in known:
            path.append(parent[path[-1]])
        for outer, node in pairwise(reversed(path)):
            is_followed = isinstance(outer, tree.Block) and outer.items[-1] is not node
            known[node] = known[outer] and not is_followed and not isinstance(outer, _GOES_ON)
        return known[jump]
