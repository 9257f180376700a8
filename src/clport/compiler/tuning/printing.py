"""Prints an excerpt for a grid, with the code that differs among merged work-groups once for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from clport.compiler.sema.body import Body
from clport.compiler.tuning.excerpt import SUFFIX, Excerpt
from clport.compiler.tuning.grid import QUERIES, Grid
from clport.compiler.tuning.variance import Variance
from clport.syntax import tree
from clport.syntax.terminals import ANNOTATIONS
from clport.syntax.tokens import PRAGMA, Token, closing
from clport.syntax.tree import Node, unwrapped

_STATEMENTS = tree.ExpressionStatement, tree.If, tree.Switch, tree.Loop, tree.Jump


def printed(excerpt: Excerpt, grid: Grid, variance: Variance | None, edits: Mapping[Token, str]) -> str:
    """`edits` has new text for some tokens, which is the same in every copy."""
    bodies = {each.function.item: each for each in excerpt.bodies.values()}
    parts = list(excerpt.pragmas)
    for item in excerpt.items:
        if not (body := bodies.get(item)):
            parts.append(" ".join(map(_spelled, item.tokens)))
            continue
        printer = _Printer(body, grid, variance, edits)
        is_own = variance and item.name in variance.with_ids and body.function not in variance.merged
        parts += (printer.function(copy) for copy in range(grid.copies if is_own else 1))
    return "\n".join(parts) + "\n"


def parameter_copies(kernel: Body, grid: Grid, variance: Variance) -> Iterator[str]:
    """Yields the declarations that give each merged work-group its own copy of a parameter that it writes."""
    for name in (each.name for each in kernel.symbols.parameters if each in variance.varying):
        yield from (f"__typeof__({name}) {_copy_of(name, copy)} = {name};" for copy in range(1, grid.copies))


def _spelled(token: Token) -> str:
    if token.kind == PRAGMA:
        return f"\n{token.text}\n"
    return token.text + "\n" if token.text in ("{", ";") else token.text


def _copy_of(name: str, copy: int) -> str:
    """The first copy keeps the name, which so serves shared code and the operands of `sizeof`."""
    return f"{name}{SUFFIX}{copy}" if copy else name


class _Printer:
    """Prints ranges of one function's tokens, by their indices."""

    def __init__(self, body: Body, grid: Grid, variance: Variance | None, edits: Mapping[Token, str]) -> None:
        self._body, self._grid, self._variance, self._edits = body, grid, variance, edits
        self._tokens = body.function.item.tokens
        self._index = {token: index for index, token in enumerate(self._tokens)}
        self._renamed = set(self._renamed_tokens())
        """The tokens that have another name in each copy."""
        self._queries = {
            self._index[e.first]: e for e in body.symbols.calls if body.name_called(e) in QUERIES
        }
        self._repeated = {self._first(each): each for each in self._outermost_repeated()}

    def function(self, copy: int) -> str:
        return self._range(0, len(self._tokens) - 1, copy, is_shared=True)

    @property
    def _is_merged(self) -> bool:
        return self._variance is not None and self._body.function in self._variance.merged

    def _renamed_tokens(self) -> Iterator[Token]:
        body, variance = self._body, self._variance
        if not variance:
            return
        calls = (call for call, callee in body.calls.items() if callee.name in variance.with_ids)
        yield from (unwrapped(each.children()[0]).first for each in calls)
        if not self._is_merged:
            yield from filter(None, [body.function.item.name_token])
            return
        # Each copy of a statement is a scope of its own, where a new name could uncover an outer variable.
        declarators = body.nodes_of(tree.Declarator)
        enclosed = {each for each in declarators if not variance.repeated.isdisjoint(body.ancestors(each))}
        for node, variable in body.symbols.variables.items():
            if variable in variance.varying and variable.declarators[0] not in enclosed:
                yield (isinstance(node, tree.Declarator) and node.name) or node.first

    def _outermost_repeated(self) -> Iterator[Node]:
        body, variance = self._body, self._variance
        if not variance or not self._is_merged:
            return
        own = variance.repeated.intersection(body.symbols.position)
        yield from (each for each in own if own.isdisjoint(body.ancestors(each)))
        if not body.function.is_kernel:
            varying = {each.declarators[0] for each in variance.varying}
            yield from (each for each in body.definition.parameters if each.declarators[0] in varying)
        for function, call in variance.merged.items():
            if call and call in body.calls:
                parameters = variance.bodies[function].symbols.parameters
                pairs = zip(call.arguments, parameters, strict=True)
                yield from (argument for argument, parameter in pairs if parameter in variance.varying)

    def _range(self, index: int, last: int, copy: int, *, is_shared: bool = False) -> str:
        words = []
        while index <= last:
            token = self._tokens[index]
            if is_shared and (node := self._repeated.get(index)):
                words.append(self._copies(node))
            elif node := self._queries.get(index):
                axis = self._body.types.value(node.children()[1])
                assert axis is not None
                words.append(self._grid.answer(self._body.name_called(node), axis, copy))
            elif token in self._edits:
                words.append(self._edits[token])
            else:
                words.append(_copy_of(token.text, copy) if token in self._renamed else _spelled(token))
            index = (self._last(node) if node else index) + 1
        return " ".join(words)

    def _copies(self, node: Node) -> str:
        copies = [self._range(self._first(node), self._last(node), copy) for copy in range(self._grid.copies)]
        if not isinstance(node, _STATEMENTS):
            return ", ".join(copies)
        is_in_block = isinstance(self._body.symbols.parent[node], tree.Block)
        return " ".join(copies if is_in_block else ["{", *copies, "}"])

    def _first(self, node: Node) -> int:
        """A declarator starts with any attributes after the comma."""
        siblings = self._body.symbols.parent[node].children() if isinstance(node, tree.Declarator) else [node]
        place = siblings.index(node)
        return self._last(siblings[place - 1]) + 2 if place else self._index[node.first]

    def _last(self, node: Node) -> int:
        """A declarator ends with its initializer, or else with its attributes."""
        if not isinstance(node, tree.Declarator):
            return self._index[node.last]
        last = self._index[(node.initializer or node).last]
        while self._tokens[last + 1].text in ANNOTATIONS:
            last = closing(self._tokens, last + 2)
        return last
