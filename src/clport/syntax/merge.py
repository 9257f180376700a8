"""Merges the trees of one function in several configurations into a tree that has every branch.

Statements are matched by where they are written. One that only some configurations have, or that
differs among them, becomes a `Choice`: at most one of its options is there in any build.
"""

from clport.base.source import Sources
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Choice, Node, options

_SPACES = frozenset({"local", "__local", "global", "__global", "constant", "__constant"})
_TYPED = (tree.Declaration, tree.Cast, tree.SizeOf)


class Merger:
    def __init__(self, sources: Sources, omitted: dict[Token, Node]) -> None:
        """`omitted` has the tokens that stand for statements of ours, and loses each that is in its place."""
        self._sources = sources
        self._omitted = omitted

    def function(self, into: tree.FunctionDefinition, other: tree.FunctionDefinition) -> None:
        known = {parameter.first.place: parameter for parameter in into.parameters}
        pairs = [(known.get(each.first.place), each) for each in other.parameters]
        for ours, theirs in pairs:
            if ours and _kind(ours) == _kind(theirs):
                _note_alternative(ours, theirs)
        into.restated += (theirs for ours, theirs in pairs if ours and _kind(ours) != _kind(theirs))
        extra = [parameter for parameter in other.parameters if parameter.first.place not in known]
        into.declarator.derivations[0].parameters.extend(extra)
        self._block(into.body, other.body)

    def _block(self, into: tree.Block, other: tree.Block) -> None:
        ours = {item.first.place: item for item in into.items}
        theirs = {item.first.place: item for item in other.items}
        places = list(ours | theirs)
        if len(places) > len(ours):
            places.sort(key=lambda at: (self._sources.reading_order(at[0]), at[1]))
        merged = (self._optional(ours.get(place), theirs.get(place)) for place in places)
        into.items = [item for item in merged if item]

    def _optional(self, ours: Node | None, theirs: Node | None) -> Node | None:
        if ours and theirs:
            return self._either(ours, theirs)
        only = ours or theirs
        return only and Choice(only.first, only.last, options(only))

    def _either(self, ours: Node, theirs: Node) -> Node:
        is_lone = type(theirs) is tree.ExpressionStatement and theirs.expression is None
        if is_lone and self._omitted.get(theirs.last) is options(ours)[0]:
            del self._omitted[theirs.last]
            return ours
        if any(self._absorb(option, theirs) for option in options(ours)):
            return ours
        return Choice(ours.first, ours.last, [*options(ours), theirs])

    def _absorb(self, ours: Node, theirs: Node) -> bool:
        """Makes `ours` stand for both, if they are the same construct in the same place."""
        if (ours.first.place, ours.last.place) != (theirs.first.place, theirs.last.place):
            return False
        match ours, theirs:
            case tree.Block(), tree.Block():
                self._block(ours, theirs)
            case tree.If(), tree.If() if bool(ours.otherwise) == bool(theirs.otherwise):
                ours.condition = self._either(ours.condition, theirs.condition)
                ours.then = self._either(ours.then, theirs.then)
                ours.otherwise = self._optional(ours.otherwise, theirs.otherwise)
            case tree.Switch(), tree.Switch():
                ours.condition = self._either(ours.condition, theirs.condition)
                ours.body = self._either(ours.body, theirs.body)
            case tree.Loop(), tree.Loop() if _loop_shape(ours) == _loop_shape(theirs):
                ours.start = self._optional(ours.start, theirs.start)
                ours.condition = self._optional(ours.condition, theirs.condition)
                ours.step = self._optional(ours.step, theirs.step)
                ours.body = self._either(ours.body, theirs.body)
            case _:
                return _alike(ours, theirs)
        return True


def _loop_shape(loop: tree.Loop) -> tuple[str, bool, bool]:
    return loop.keyword.text, loop.condition is None, loop.step is None


def _alike(ours: Node, theirs: Node) -> bool:
    """Whether they differ in types at most. If so, `ours` takes those of `theirs` as alternatives."""
    our_nodes, their_nodes = [ours], [theirs]
    typed: list[tuple[Node, Node]] = []
    while our_nodes and len(our_nodes) == len(their_nodes):
        a, b = our_nodes.pop(), their_nodes.pop()
        if type(a) is not type(b) or a.last.text != b.last.text:
            return False
        if a.first is not b.first and (a.first.text, a.first.place) != (b.first.text, b.first.place):
            return False
        if getattr(a, "operator", "") != getattr(b, "operator", ""):
            return False
        if isinstance(a, tree.Declaration) and isinstance(b, tree.Declaration) and _kind(a) != _kind(b):
            return False
        if isinstance(a, tree.Declarator) and isinstance(b, tree.Declarator):
            if _outline(a) != _outline(b):
                return False
            our_nodes += (step.length for step in a.derivations if step.length)
            their_nodes += (step.length for step in b.derivations if step.length)
        if type(a) in _TYPED:
            typed.append((a, b))
        our_nodes += a.children()
        their_nodes += b.children()
    if len(our_nodes) != len(their_nodes):
        return False
    for a, b in typed:
        _note_alternative(a, b)
    return True


def _note_alternative(ours: Node, theirs: Node) -> None:
    match ours, theirs:
        case tree.Cast(), tree.Cast():
            _note_alternative(ours.type, theirs.type)
        case tree.SizeOf(), tree.SizeOf():
            ours.alternatives += (theirs.operand,)
        case tree.Declaration(), tree.Declaration():
            is_simple = not ours.specifiers.record and not any(each.derivations for each in ours.declarators)
            if (
                not is_simple
                or ours.specifiers.words != theirs.specifiers.words
                or _kind(ours) != _kind(theirs)
            ):
                ours.alternatives += (theirs,)


def _kind(declaration: tree.Declaration) -> object:
    return _SPACES.intersection(declaration.specifiers.words), list(map(_outline, declaration.declarators))


def _outline(declarator: tree.Declarator) -> list[tuple[str, bool]]:
    return [(step.kind, step.length is None) for step in declarator.derivations]
