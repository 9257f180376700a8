"""A translation unit over all its configurations: its functions, what they use and whom they call."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

from clport.base.caching import cached_property
from clport.catalog import arithmetic, standard, warps
from clport.catalog.builtins import BUILTINS, SIZE_QUERIES, Builtin, Kind, candidates
from clport.syntax import tree, variants
from clport.syntax.conditions import Assumptions
from clport.syntax.configurations import explore
from clport.syntax.outline import Item
from clport.syntax.parser import ParseError, parse
from clport.syntax.preprocessor import Configuration, Constraints, Program
from clport.syntax.terminals import Folded, Stream, Terminals
from clport.syntax.tokens import NAME, Token, closing, tokenize


class BuiltinCall(NamedTuple):
    builtins: list[Builtin]
    """There are several if the host's macros complete the name."""
    item: Item
    name: int
    """The index of the name in `item`."""


@dataclass(eq=False)
class Function:
    """One function definition, as each configuration has it."""

    name: str
    variants: list[tuple[Configuration, Item]] = field(default_factory=list)
    callees: list[Function] = field(default_factory=list)
    builtins: dict[Builtin, Token] = field(default_factory=dict)
    """The built-ins that it uses itself, each with its first use."""

    @property
    def item(self) -> Item:
        return self.variants[0][1]

    @cached_property
    def items(self) -> list[Item]:
        """The variants that differ."""
        found: list[Item] = []
        by_text: dict[str, list[Item]] = {}
        for item in dict.fromkeys(item for _, item in self.variants):
            alike = by_text.setdefault(item.listing, [])
            if not any(_sites(item) == _sites(other) for other in alike):
                alike.append(item)
                found.append(item)
        return found

    @cached_property
    def words(self) -> set[str]:
        return set().union(*(item.words for item in self.items))

    @cached_property
    def is_kernel(self) -> bool:
        return any(item.is_kernel for item in self.items)

    @property
    def offset(self) -> int:
        return (self.item.name_token or self.item.tokens[0]).shown_at

    @property
    def reach(self) -> list[Function]:
        """The function itself and all that it calls, however indirectly."""
        return [self, *self._below]

    @cached_property
    def _below(self) -> list[Function]:
        return reachable([self])[1:]

    @property
    def uses_sub_groups(self) -> bool:
        return any(row.family not in ("sizes", "groups") for each in self.reach for row in each.builtins)

    @property
    def uses_warps(self) -> bool:
        """Whether it reaches a lane instruction of PTX."""
        return any(row.extension == warps.PTX for each in self.reach for row in each.builtins)

    @property
    def uses_only_warps(self) -> bool:
        """Whether those are all its use of sub-groups, which then have the size of a warp."""
        rows = (row for each in self.reach for row in each.builtins if row.family not in ("sizes", "groups"))
        return {row.extension for row in rows} == {warps.PTX}

    @property
    def uses_work_group(self) -> bool:
        return any(row.kind is Kind.WORK_GROUP for each in self.reach for row in each.builtins)

    @property
    def exchanges(self) -> bool:
        return any(builtin.kind.is_exchange for builtin in self.builtins)


def _sites(item: Item) -> list[int]:
    return [(token.invocation or token).start for token in item.tokens]


def reachable(roots: Iterable[Function]) -> list[Function]:
    """Returns the roots and all that they call, with callers before their callees."""
    seen: set[Function] = set()
    order: list[Function] = []
    for root in reversed(list(roots)):
        _add_after_callees(root, seen, order)
    return order[::-1]


def _add_after_callees(function: Function, seen: set[Function], order: list[Function]) -> None:
    if function not in seen:
        seen.add(function)
        for callee in function.callees:
            _add_after_callees(callee, seen, order)
        order.append(function)


def call_openings(item: Item, names: set[str]) -> Iterator[tuple[str, int]]:
    """Yields each call or declaration of one of `names`, with the index of its `(`."""
    texts = item.texts
    for index in item.positions(names):
        before, after = texts[index - 1] if index else "", texts[index + 1 : index + 3]
        if after[:1] == ["("] and before not in (".", "->"):
            yield texts[index], index + 1
        elif before == "(" and after == [")", "("]:
            yield texts[index], index + 2  # `FUNC_CALL(name)(` or `(name)(`


def arguments_at(item: Item, name: int) -> int | None:
    """Returns the index of the `(` of a call of the name at an index, which may stand in parentheses."""
    texts, depth = item.texts, 0
    while texts[name + depth + 1 : name + depth + 2] == [")"] and texts[name - depth - 1] == "(":
        depth += 1
    if texts[name + depth + 1 : name + depth + 2] != ["("]:
        return None
    before = item.tokens[name - depth - 1]
    is_argument = depth > 0 and before.kind == NAME and before.text.isupper()  # of a host's macro
    return None if is_argument else name + depth + 1


class Unit:
    def __init__(
        self, program: Program, defaults: Assumptions, given: Constraints = (), *, is_padded: bool = False
    ) -> None:
        self.program = program
        self.given = given
        self.is_padded = is_padded
        self.sources = program.sources
        self.items: dict[Configuration, list[Item]] = {}
        exploration = explore(program, defaults, self._outline, given)
        self.configurations = exploration.configurations
        self.items = {configuration: self.items[configuration] for configuration in self.configurations}
        self.unexplored = exploration.unexplored
        self.gaps = exploration.gaps
        self.builtin_places: set[tuple[int, int]] = set()
        """The calls that reach a built-in, although the source has a function of its name."""
        self.undecided: list[Token] = []
        """Those of them that reach the source's function in some builds."""
        self.unavailable: dict[Function, str] = {}
        """The functions of which the port keeps only a prototype, each with the built-in that it needs."""
        self._index()

    def revised(self, **fields: object) -> Unit:
        """Returns a copy with other values in some fields, whose functions and calls are found anew."""
        unit = copy.copy(self)
        for cached in vars(self).keys() & vars(Unit).keys():
            delattr(unit, cached)
        vars(unit).update(fields)
        unit._index()
        return unit

    def _index(self) -> None:
        self.functions: list[Function] = []
        self.named: dict[str, list[Function]] = {}
        self.builtin_calls: list[BuiltinCall] = []
        """The calls of the catalog's sub-group and work-group built-ins, in all configurations."""
        self._trees: dict[Function, tree.FunctionDefinition | ParseError] = {}
        self._declarations: dict[tuple[object, ...], list[tree.Declaration]] = {}
        self._find_functions()
        for function in self.functions:
            self._find_uses(function)

    def _outline(self, configuration: Configuration) -> None:
        self.items[configuration] = self.program.items[configuration]

    def _find_functions(self) -> None:
        by_place: dict[tuple[int, int], Function] = {}
        by_item: dict[Item, list[tuple[Configuration, Item]]] = {}
        for item in self.distinct_items:
            if item.body:
                function = by_place.setdefault(item.tokens[item.body].place, Function(item.name))
                by_item[item] = function.variants
                if function not in self.named.setdefault(item.name, []):
                    self.named[item.name].append(function)
        for configuration, items in self.items.items():
            for item in filter(by_item.__contains__, items):
                by_item[item].append((configuration, item))
        self.functions = list(by_place.values())

    def _find_uses(self, function: Function) -> None:
        callees: dict[Function, None] = {}
        for item in function.items:
            for name, opening in call_openings(item, self._function_names):
                if opening > item.body and not self.calls_builtin(item, opening):
                    callees.update(dict.fromkeys(self.named[name]))
            for index in item.sub_group_positions:
                builtins = self._builtins_at(item, index)
                if builtins and arguments_at(item, index):
                    self.builtin_calls.append(BuiltinCall(builtins, item, index))
                for builtin in builtins:
                    function.builtins.setdefault(builtin, item.tokens[index])
            for index in item.positions(SIZE_QUERIES.keys() - self.named.keys()) if self.is_padded else ():
                function.builtins.setdefault(SIZE_QUERIES[item.texts[index]], item.tokens[index])
        function.callees = list(callees)

    def _builtins_at(self, item: Item, index: int) -> list[Builtin]:
        token, before, after = item.tokens[index], item.texts[index - 1], item.texts[index + 1]
        if arguments_at(item, index):
            return self.builtins_named(token)
        # An argument of a host's macro, which may paste more to it or call it.
        if before in ("(", ",") and after in (",", ")") and token.text not in self.named:
            is_macro_argument = before == "," or item.texts[index - 2].isupper()
            return _starting_with(token.text) if is_macro_argument and token.text in _STEMS else []
        return []

    @cached_property
    def _function_names(self) -> set[str]:
        return set(self.named) - {""}

    def builtins_named(self, token: Token) -> list[Builtin]:
        """Returns the built-ins that a called name can be. The author's own functions come first."""
        if isinstance(token, Folded):
            stems = [part.text for part in token.parts if part.text in _STEMS and part.text not in self.named]
            return _starting_with(stems[0]) if stems else []
        if token.text in self.program.kept:
            return []
        own = None if token.place in self.builtin_places else self.named.get(token.text)
        return [] if own and not all(function.item.host_named for function in own) else candidates(token)

    def calls_builtin(self, item: Item, opening: int) -> bool:
        """Whether the call at a `(` reaches a built-in, although the source has a function of its name."""
        if not self.builtin_places:
            return False
        return item.tokens[opening - 1 - (item.texts[opening - 1] == ")")].place in self.builtin_places

    def callees_named(self, token: Token) -> list[Function]:
        if isinstance(token, Folded):
            return self.named.get("".join(part.text for part in token.parts[2:-1]), [])
        own = [] if token.place in self.builtin_places else self.named.get(token.text, [])
        return [function for function in own if not function.item.host_named]

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions if function.is_kernel]

    def around(self, functions: set[Function]) -> list[Function]:
        """Returns all the functions of each kernel that reaches one of `functions`.

        In a library, any function counts as a kernel.
        """
        roots = self.kernels or self.functions
        return reachable(each for each in roots if not functions.isdisjoint(each.reach))

    @cached_property
    def distinct_items(self) -> list[Item]:
        """The items of all configurations, which share those that they have alike."""
        return list(dict.fromkeys(chain.from_iterable(self.items.values())))

    @cached_property
    def words(self) -> set[str]:
        return set().union(*(item.words for item in self.distinct_items))

    @cached_property
    def macro_names(self) -> set[str]:
        return {macro.name for macro in set().union(*(each.definitions for each in self.configurations))}

    @cached_property
    def declarations(self) -> list[Item]:
        """Everything at the top level but function definitions, each once."""
        found = {(item.tokens[0].place, item.listing): item for item in self.distinct_items if not item.body}
        return list(found.values())

    @cached_property
    def global_names(self) -> set[str]:
        """Names that the source declares at the top level, as against those that the host defines."""
        return {token.text for item in self.declarations for token in _declared(item)}

    @property
    def type_names(self) -> set[str]:
        """The names of the top-level typedefs."""
        return self._types[0]

    @property
    def type_declarations(self) -> list[tree.Declaration]:
        return self._types[1]

    @cached_property
    def _types(self) -> tuple[set[str], list[tree.Declaration]]:
        names: set[str] = set()
        found: list[tree.Declaration] = []
        for item in self.declarations:
            if "typedef" in item.words or (item.texts[0] in ("struct", "union") and "=" not in item.words):
                try:
                    found += [
                        node for node in parse(item.tokens, names) if isinstance(node, tree.Declaration)
                    ]
                except ParseError:
                    continue  # the name is then judged by its neighbours, like a host's type
        return names, found

    @cached_property
    def _values(self) -> set[str]:
        """The top-level functions and variables, so that `(name)` does not read as a cast."""
        declarations = (item for item in self.declarations if "typedef" not in item.words)
        declared = (token.text for item in declarations for token in _declarators(item))
        builtins = self.words & (BUILTINS.keys() | arithmetic.FUNCTIONS.keys())
        return {*self._function_names, *declared, *builtins} - self.type_names

    def tree_of(self, function: Function) -> tree.FunctionDefinition | ParseError:
        """Returns the function with the branches of all its configurations, or why it cannot be parsed."""
        if function not in self._trees:
            try:
                self._trees[function] = self._merged(function.items, function.words)
            except ParseError as error:
                self._trees[function] = error
        return self._trees[function]

    def parse(self, item: Item) -> tree.FunctionDefinition:
        """Returns one build of a function. Raises `ParseError`."""
        return self._merged([item], item.words)

    def _merged(self, items: list[Item], words: set[str]) -> tree.FunctionDefinition:
        """Parses once for all analyses and all sides of a divided template, which share most functions."""
        trees = self.program.trees
        if (key := self._parser_input(items, words)) not in trees:
            trees[key] = variants.merged(list(map(self._stream, items)), self.sources)
        return trees[key]

    def parse_head(self, item: Item) -> tree.FunctionDefinition:
        """Returns a function with an empty body. Raises `ParseError`."""
        end = item.body + 1
        head = Item([*item.tokens[:end], item.tokens[-1]], [*item.texts[:end], item.texts[-1]])
        return variants.function_in(self._terminals(head))

    def parse_declaration(self, item: Item) -> list[tree.Declaration]:
        """Returns what a top-level item declares, or nothing if it cannot be parsed."""
        key = item.tokens[0].place, *item.texts
        if key not in self._declarations:
            pairs = pairwise(item.texts) if "typedef" in item.words else ()
            own = {word for word, following in pairs if following in _AFTER_TYPEDEF_NAME}
            try:
                nodes = parse(_without_table(item), (self.type_names & item.words) - own)
            except ParseError:
                nodes = []
            self._declarations[key] = [node for node in nodes if isinstance(node, tree.Declaration)]
        return self._declarations[key]

    def parse_operand(self, tokens: list[Token], typedefs: set[str], variables: set[str]) -> tree.Node:
        """Returns the expression or the type name in a pair of parentheses. Raises `ParseError`."""
        declaration = [*tokenize("int _ = sizeof"), *tokens, *tokenize(";")]
        nodes = parse(declaration, (self.type_names | typedefs) - variables, self._values | variables)
        return next(node for node in tree.walk(nodes[0]) if isinstance(node, tree.SizeOf)).operand

    def _parser_input(self, items: list[Item], words: set[str]) -> Hashable:
        """Returns all that the parsing of some items depends on. `words` are theirs."""
        return *items, frozenset(words & self.type_names), frozenset(words & self._values)

    def _stream(self, item: Item) -> Stream:
        """A build of a function may be parsed alone, and merged with others on each side of a division."""
        streams = self.program.streams
        if (key := self._parser_input([item], item.words)) not in streams:
            streams[key] = self._terminals(item)
        return streams[key]

    def _terminals(self, item: Item) -> Stream:
        return Terminals(
            item.tokens, set(self.type_names), self._values, standard.function, item.texts
        ).stream


def _without_table(item: Item) -> list[Token]:
    """Returns the tokens without a braced initializer, unless that gives an array its length."""
    texts = item.texts
    start = texts.index("=") if "=" in item.words and "enum" not in item.words else 0
    if not start or texts[start + 1 : start + 2] != ["{"] or ("[", "]") in pairwise(texts[:start]):
        return item.tokens
    return item.tokens[:start] + item.tokens[closing(item.tokens, start + 1) + 1 :]


_AFTER_TYPEDEF_NAME = (";", ",", "[", "__attribute__")
_STEMS = {*BUILTINS, *(name[: name.rindex("_") + 1] for name in BUILTINS if name.count("_") > 2)}


def _starting_with(stem: str) -> list[Builtin]:
    return [builtin for builtin in BUILTINS.values() if builtin.name.startswith(stem)]


def declared_names(item: Item) -> set[str]:
    """Returns the variables, types and enumerators that a top-level declaration names."""
    return {token.text for token in _declarators(item)}


def _declarators(item: Item) -> Iterator[Token]:
    """Yields the names in a declaration that cannot be its type, which may be the host's."""
    following = dict(zip(item.tokens, item.texts[1:], strict=False))
    return (token for token in _declared(item) if following.get(token) in ("=", "[", ",", ";", "}"))


def _declared(item: Item) -> Iterator[Token]:
    """Yields the names in a declaration, less those in its initializers and array lengths."""
    is_enum = "enum" in item.words
    depth, skipping = 0, None
    for token in item.tokens:
        text = token.text
        if skipping is not None and depth == skipping and text in (",", ";", "}"):
            skipping = None
        elif skipping is None and text in ("=", "["):
            skipping = depth
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        if skipping is None and token.kind == NAME and (is_enum or not depth):
            yield token
