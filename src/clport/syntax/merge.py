"""Merges the trees of one function in several configurations into a tree that has every branch.

Statements are matched by where they are written. One that only some configurations have, or that
differs among them, becomes a `Choice`: at most one of its options is there in any build. Merging a
version costs time in proportion to its own size, however many came before it.
"""

from collections.abc import Hashable, Iterator
from operator import eq

from clport.base.source import Sources
from clport.syntax import tree
from clport.syntax.tokens import Token
from clport.syntax.tree import Choice, Node, options

_SPACES = frozenset({"local", "__local", "global", "__global", "constant", "__constant"})
_Place = tuple[int, int]


class _MergedBlock:
    def __init__(self, block: tree.Block) -> None:
        self.items = {item.first.place: item for item in block.items}
        self.in_all = set(self.items)
        """The places at which every version so far has a statement."""
        self.has_grown = False


class Merger:
    """Merges other versions of a function into the first, which is complete after `finish`."""

    def __init__(self, first: tree.FunctionDefinition, sources: Sources) -> None:
        self._function = first
        self._sources = sources
        self._parameters = {parameter.first.place: parameter for parameter in first.parameters}
        self._blocks: dict[tree.Block, _MergedBlock] = {}
        self._options: dict[Choice, dict[Hashable, Node]] = {}
        self._omitted: dict[Token, Node] = {}
        self._became: dict[Node, Node] = {}
        """For each node of a later version that was like an earlier one's, that one."""

    def add(self, version: tree.FunctionDefinition, omitted: dict[Token, Node]) -> bool:
        """Merges one version, in which the `;` tokens in `omitted` stand for statements of earlier ones.

        Returns whether each of those was found in the place of its statement.
        """
        self._omitted = dict(omitted)
        extra = []
        for parameter in version.parameters:
            known = self._parameters.get(parameter.first.place)
            if known is None:
                extra.append(parameter)
            elif _kind(known) != _kind(parameter):
                self._function.restated.append(parameter)
            else:
                _note_alternative(known, parameter)
        self._function.declarator.derivations[0].parameters.extend(extra)
        self._parameters.update((parameter.first.place, parameter) for parameter in extra)
        self._block(self._function.body, version.body)
        return not self._omitted

    def finish(self) -> tree.FunctionDefinition:
        for block, merged in self._blocks.items():
            places = list(merged.items)
            if merged.has_grown:
                places.sort(key=lambda at: (self._sources.reading_order(at[0]), at[1]))
            block.items = [merged.items[place] for place in places]
        return self._function

    def _block(self, ours: tree.Block, theirs: tree.Block) -> None:
        if ours not in self._blocks:
            self._blocks[ours] = _MergedBlock(ours)
        merged = self._blocks[ours]
        their_items = {item.first.place: item for item in theirs.items}
        for place in merged.in_all.difference(their_items):
            merged.items[place] = _as_choice(merged.items[place])
            merged.in_all.remove(place)
        for place, item in their_items.items():
            known = merged.items.get(place)
            merged.items[place] = self._either(known, item) if known else _as_choice(item)
            merged.has_grown |= known is None

    def _optional(self, ours: Node | None, theirs: Node | None) -> Node | None:
        if ours and theirs:
            return self._either(ours, theirs)
        only = ours or theirs
        return only and _as_choice(only)

    def _either(self, ours: Node, theirs: Node) -> Node:
        """Returns a node that stands for both."""
        is_lone = type(theirs) is tree.ExpressionStatement and theirs.expression is None
        omitted = self._omitted.get(theirs.last) if is_lone else None
        if omitted and self._became.get(omitted, omitted) in options(ours):
            del self._omitted[theirs.last]
        elif same := self._matching_option(ours, theirs):
            self._became[theirs] = same
            self._merge_children(same, theirs)
        else:
            ours = _as_choice(ours)
            ours.options.append(theirs)
        return ours

    def _matching_option(self, ours: Node, theirs: Node) -> Node | None:
        """Returns the option of `ours` that is the same construct as `theirs`, in the same place."""
        if not isinstance(ours, Choice) or len(ours.options) == 1:
            only = options(ours)[0]
            return only if all(map(eq, _signature(only), _signature(theirs))) else None
        index = self._options.setdefault(ours, {})
        for option in ours.options[len(index) :]:
            index.setdefault(tuple(_signature(option)), option)
        return index.get(tuple(_signature(theirs)))

    def _merge_children(self, ours: Node, theirs: Node) -> None:
        match ours, theirs:
            case tree.Block(), tree.Block():
                self._block(ours, theirs)
            case tree.If(), tree.If():
                ours.condition = self._either(ours.condition, theirs.condition)
                ours.then = self._either(ours.then, theirs.then)
                ours.otherwise = self._optional(ours.otherwise, theirs.otherwise)
            case tree.Switch(), tree.Switch():
                ours.condition = self._either(ours.condition, theirs.condition)
                ours.body = self._either(ours.body, theirs.body)
            case tree.Loop(), tree.Loop():
                ours.start = self._optional(ours.start, theirs.start)
                ours.condition = self._optional(ours.condition, theirs.condition)
                ours.step = self._optional(ours.step, theirs.step)
                ours.body = self._either(ours.body, theirs.body)
            case _:
                for (our_part, _), (their_part, _) in zip(_parts(ours), _parts(theirs), strict=True):
                    _note_alternative(our_part, their_part)


def _note_alternative(ours: Node, theirs: Node) -> None:
    """Records the type in `theirs` as an alternative, where two nodes that become one may differ in it."""
    match ours, theirs:
        case tree.Cast(), tree.Cast():
            _note_alternative(ours.type, theirs.type)
        case tree.SizeOf(), tree.SizeOf():
            ours.alternatives += (theirs.operand,)
        case tree.Declaration(), tree.Declaration():
            is_simple = not ours.specifiers.record and not any(each.derivations for each in ours.declarators)
            is_same = ours.specifiers.words == theirs.specifiers.words and _kind(ours) == _kind(theirs)
            if not (is_simple and is_same):
                ours.alternatives += (theirs,)


def _as_choice(node: Node) -> Choice:
    return node if isinstance(node, Choice) else Choice(node.first, node.last, [node])


def _signature(root: Node) -> Iterator[object]:
    """Yields what two nodes must have in common to become one.

    For a compound statement that is only its place and its outline, since its children are merged in turn.
    """
    yield type(root), root.first.place, root.last.place
    if isinstance(root, tree.If):
        yield root.otherwise is None
    elif isinstance(root, tree.Loop):
        yield root.keyword.text, root.condition is None, root.step is None
    elif not isinstance(root, (tree.Block, tree.Switch)):
        yield from _contents(root)


def _contents(root: Node) -> Iterator[object]:
    for node, children in _parts(root):
        detail = getattr(node, "operator", None)
        if isinstance(node, tree.Declaration):
            detail = _kind(node)
        elif isinstance(node, tree.Declarator):
            detail = _derivations(node)
        yield type(node), node.first.text, node.first.place, node.last.text, detail, children


def _parts(root: Node) -> Iterator[tuple[Node, int]]:
    """Yields `root` and all below it, array lengths included, each with the number of its children."""
    pending = [root]
    while pending:
        node = pending.pop()
        children = node.children()
        if isinstance(node, tree.Declarator):
            children = [*(step.length for step in node.derivations if step.length), *children]
        yield node, len(children)
        pending += children


def _kind(declaration: tree.Declaration) -> Hashable:
    spaces = _SPACES.intersection(declaration.specifiers.words)
    return spaces, tuple(map(_derivations, declaration.declarators))


def _derivations(declarator: tree.Declarator) -> Hashable:
    return tuple((step.kind, step.length is None) for step in declarator.derivations)
