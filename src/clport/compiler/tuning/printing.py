"""Prints an excerpt for a grid, with the code that differs among merged work-groups once for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.tuning.excerpt import SUFFIX, Excerpt
from clport.compiler.tuning.grid import QUERIES, Grid
from clport.compiler.tuning.unrolling import loops_to_unroll
from clport.compiler.tuning.variance import Variance
from clport.syntax import tree
from clport.syntax.tokens import PRAGMA, Token
from clport.syntax.tree import Node, unwrapped

_STATEMENTS = tree.ExpressionStatement, tree.If, tree.Switch, tree.Loop, tree.Jump


def printed(
    excerpt: Excerpt, grid: Grid, variance: Variance | None, values: Mapping[Variable, str], prologue: str
) -> str:
    """`values` has an expression for some of the kernel's parameters, and `prologue` opens its body."""
    bodies = {each.function.item: each for each in excerpt.bodies.values()}
    parts = list(excerpt.pragmas)
    for item in excerpt.items:
        if not (body := bodies.get(item)):
            parts.append(_joined(item.tokens))
            continue
        printer = _Printer(body, grid, variance)
        if body is excerpt.kernel:
            printer.open_with(values, prologue)
        is_own = variance and item.name in variance.with_ids and body.function not in variance.merged
        parts += (printer.function(copy) for copy in range(grid.copies if is_own else 1))
    return "\n".join(parts) + "\n"


def _spelled(token: Token) -> str:
    if token.kind == PRAGMA:
        return f"\n{token.text}\n"
    return token.text + "\n" if token.text in ("{", ";") else token.text


def _joined(tokens: Sequence[Token]) -> str:
    return " ".join(map(_spelled, tokens))


def _copy_of(name: str, copy: int) -> str:
    """The first copy keeps the name, which so serves shared code and the operands of `sizeof`."""
    return f"{name}{SUFFIX}{copy}" if copy else name


class _Printer:
    """Prints ranges of one function's tokens, by their indices."""

    def __init__(self, body: Body, grid: Grid, variance: Variance | None) -> None:
        self._body, self._grid, self._variance = body, grid, variance
        self._tokens = body.function.item.tokens
        self._index = {token: index for index, token in enumerate(self._tokens)}
        self._fixed: dict[Token, str] = {}
        """New text for tokens, in every copy."""
        self._fixed |= {each.keyword: "\n#pragma unroll\nfor" for each in loops_to_unroll(body)}
        self._renamed = set(self._renamed_tokens())
        """The tokens that have another name in each copy."""
        self._queries = {
            self._index[e.first]: e for e in body.symbols.calls if body.name_called(e) in QUERIES
        }
        self._repeated = {self._index[each.first]: each for each in self._outermost_repeated()}

    def open_with(self, values: Mapping[Variable, str], prologue: str) -> None:
        """Renames some parameters, and declares variables with their names, which the kernel may write."""
        for parameter, value in values.items():
            given = parameter.name + SUFFIX
            self._fixed[_name_of(parameter)] = given
            prologue += f"{parameter.type} {parameter.name} = {value.format(given)};\n"
        for parameter in self._varying_parameters():
            for copy in range(1, self._grid.copies):
                prologue += (
                    f"__typeof__({parameter.name}) {_copy_of(parameter.name, copy)} = {parameter.name};\n"
                )
        self._fixed[self._body.definition.body.first] = "{\n" + prologue

    def function(self, copy: int) -> str:
        return self._range(0, len(self._tokens) - 1, copy, is_shared=True)

    @property
    def _is_merged(self) -> bool:
        return self._variance is not None and self._body.function in self._variance.merged

    def _varying_parameters(self) -> list[Variable]:
        varying = self._variance.varying if self._variance and self._is_merged else ()
        return [each for each in self._body.symbols.parameters if each in varying]

    def _renamed_tokens(self) -> Iterator[Token]:
        body, variance = self._body, self._variance
        if not variance:
            return
        calls = (call for call, callee in body.calls.items() if callee.name in variance.with_ids)
        yield from (unwrapped(each.children()[0]).first for each in calls)
        if not self._is_merged:
            yield from filter(None, [body.function.item.name_token])
            return
        for node, variable in body.symbols.variables.items():
            if variable in variance.varying:
                yield _name_of(variable) if isinstance(node, tree.Declarator) else node.first

    def _outermost_repeated(self) -> Iterator[Node]:
        body, variance = self._body, self._variance
        if not variance or not self._is_merged:
            return
        own = variance.repeated.intersection(body.symbols.position)
        yield from (each for each in own if own.isdisjoint(body.ancestors(each)))
        if not body.function.is_kernel:
            varying = {each.declarators[0] for each in self._varying_parameters()}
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
            elif token in self._fixed:
                words.append(self._fixed[token])
            else:
                words.append(_copy_of(token.text, copy) if token in self._renamed else _spelled(token))
            index = (self._index[_last(node)] if node else index) + 1
        return " ".join(words)

    def _copies(self, node: Node) -> str:
        first, last = self._index[node.first], self._index[_last(node)]
        copies = [self._range(first, last, copy) for copy in range(self._grid.copies)]
        if not isinstance(node, _STATEMENTS):
            return ", ".join(copies)
        is_in_block = isinstance(self._body.symbols.parent[node], tree.Block)
        return " ".join(copies if is_in_block else ["{", *copies, "}"])


def _last(node: Node) -> Token:
    return node.initializer.last if isinstance(node, tree.Declarator) and node.initializer else node.last


def _name_of(variable: Variable) -> Token:
    name = variable.declarators[0].name
    assert name
    return name
