"""Predicates `if`, `switch` and labels. Each construct returns the mask that holds after it."""

from __future__ import annotations

from clport.compiler.edits import Edit, Layout, after, before, copy
from clport.compiler.lower.predicate.expressions import Mask
from clport.compiler.lower.predicate.flow import Flow, Nested
from clport.compiler.lower.predicate.full_expressions import FullExpressions
from clport.compiler.lower.predicate.pieces import Pieces, as_argument
from clport.compiler.sema.jumps import declaring_block
from clport.syntax import tree
from clport.syntax.tree import Node


class Branches:
    def __init__(self, flow: Flow, expressions: FullExpressions, nested: Nested) -> None:
        self._flow = flow
        self._ops = flow.ops
        self._body = flow.ops.body
        self._expressions = expressions
        self._nested = nested

    def predicate_if(self, node: tree.If, mask: Mask, later: bool) -> Mask:
        ops = self._ops
        arms = [arm for arm in (node.then, node.otherwise) if arm]
        if any(map(self._ops.is_structural, arms)):
            stays = self._stays(node, mask)
        else:
            stays = mask is None and not self._flow.jumps_to_flag(node, mask, later)
        if stays:
            self._expressions.value(node.condition, mask)
            masks = [each for arm in arms if (each := self._nested(arm, mask, later)) is not None]
            return max(masks, default=None)
        closing = self._open(node, mask)
        inner = self._flow.enter(node, mask, self._flow.level(node.condition))
        self._nested(
            node.then, inner, later or any(map(self._ops.is_structural, arms[1:])), needs_braces=False
        )
        if node.else_keyword and node.otherwise:
            ops.require_together(before(node), before(node.else_keyword))
            ops.replace(before(node.else_keyword), after(node.else_keyword), "CLPORT_ELSE")
            self._nested(node.otherwise, inner, later, needs_braces=False)
        ops.outcome.edits.append(closing)
        return self._flow.left_by(node, mask, inner)

    def predicate_switch(self, node: tree.Switch, mask: Mask) -> Mask:
        jumps = self._flow.own_jumps(node)
        is_uniform = mask is None and self._stays(node, mask) and not any(map(self._ops.diverges, jumps))
        if is_uniform and (self._may_keep(node) or node in self._flow.exits):
            self._expressions.value(node.condition, mask)
            self._nested(node.body, mask, True)
            return None
        closing = self._open(node, mask)
        self._flow.predicated.add(node)
        for label in self._cases(node):
            self._ops.add(label)
            inside = self._body.ancestors(label)
            for outer in inside[: inside.index(node)]:
                if isinstance(outer, tree.Loop) and outer.keyword.text != "do":
                    self._flow.case_loops.add(outer)
                self._flow.entered.add(outer)
        self._remove_fallthroughs(node)
        inner = self._flow.enter(node, mask, self._flow.level(node.condition, *jumps))
        self._nested(node.body, inner, True, needs_braces=False)
        self._ops.outcome.edits.append(closing)
        return self._flow.left_by(node, mask, inner)

    def predicate_label(self, label: tree.Label) -> None:
        owner = self._body.targets[label] if label.is_case else label
        if owner not in self._flow.predicated:
            return
        pieces: Pieces
        if not label.is_case and self._flow.gotos:
            name = label.keyword.text
            kept = [f"{name}:"] if declaring_block(self._body, label, name) else []  # it must be defined
            pieces = [" ".join(kept + [f"CLPORT_LABEL({flag})" for flag in self._flow.gotos.flags(label)])]
        elif label.values:
            pieces = ["CLPORT_CASE(", *_matches(label), ")"]
        else:
            cases = {each.keyword.place: each for each in self._cases(owner)}  # builds may each have a copy
            pieces = ["CLPORT_CASE(true"]
            for case in [*cases.values()][[*cases].index(label.keyword.place) + 1 :]:
                self._ops.require_together(before(label), before(case))
                pieces += [" && !", *_matches(case)] if case.values else []
            pieces = [*pieces, ")"] if len(pieces) > 1 else ["CLPORT_DEFAULT"]
        self._ops.replace(before(label.keyword), after(label.colon), *pieces)

    def _remove_fallthroughs(self, switch: tree.Switch) -> None:
        """Removes the attribute of empty statements, which compilers refuse outside a `switch`."""
        if self._body.function.words.isdisjoint(("fallthrough", "__fallthrough__")):
            return
        for node in tree.walk(switch.body):
            is_empty = isinstance(node, tree.ExpressionStatement) and not node.expression
            is_annotated = is_empty and node.first.text.startswith("__attribute")
            if is_annotated and self._body.enclosing(node, tree.Switch) is switch:
                self._ops.replace(before(node), after(node), ";")

    def _stays(self, node: tree.If | tree.Switch, mask: Mask) -> bool:
        if mask is None:
            return not self._ops.diverges(node.condition)
        may_stay = self._may_keep(node) and node not in self._flow.entered
        return may_stay and self._flow.speculation.is_steady(node.condition)

    def _may_keep(self, node: tree.If | tree.Switch) -> bool:
        """Whether a uniform `switch`, or a uniform branch among predicated code, may stay a branch."""
        return self._ops.setting.keeps_uniform_branches or self._flow.speculation.is_fixed(node.condition)

    def _open(self, node: tree.If | tree.Switch, mask: Mask) -> Edit:
        """Turns `if` or `switch` into its macro, and returns the edit that ends it."""
        name = node.keyword.text.upper()
        closing = self._ops.surround(node, node, [], [Layout.LINE, f"CLPORT_END_{name}"])
        self._ops.replace(before(node.keyword), after(node.keyword), f"CLPORT_{name}")
        self._expressions.replace(
            node.condition, as_argument(node.condition, self._expressions.lowered(node.condition, mask))
        )
        return closing

    def _cases(self, switch: Node) -> list[tree.Label]:
        return [
            n for n, target in self._body.targets.items() if target is switch and isinstance(n, tree.Label)
        ]


def _matches(case: tree.Label) -> Pieces:
    if len(case.values) == 1:
        return ["CLPORT_KEY_IS(", copy(case.values[0]), ")"]
    return ["CLPORT_KEY_IN(", copy(case.values[0]), ", ", copy(case.values[1]), ")"]
