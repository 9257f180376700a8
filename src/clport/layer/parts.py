"""Reads a unit as its compiler would: what it declares, what it needs, and its text with no includes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import pairwise, takewhile

from clport.base.errors import OptionError
from clport.base.source import File, SourceError
from clport.catalog.extensions import DEVICE_DEFAULTS
from clport.compiler.compilation import Compilation
from clport.layer import porting, shipped, wire
from clport.layer.session import Session
from clport.layer.units import Unit
from clport.portfile.unport import OneWayError
from clport.syntax.conditions import Assumptions
from clport.syntax.configurations import explore
from clport.syntax.lines import CODE, Line
from clport.syntax.outline import Item
from clport.syntax.preprocessor import Configuration
from clport.syntax.terminals import without_annotations
from clport.syntax.tokens import NAME

UNREADABLE = (SourceError, OneWayError, OptionError)
_TAGS = ("struct", "union", "enum")
_READ_ONLY = frozenset({"constant", "__constant", "sampler_t"})


class Part:
    """A part is one unit of a program, with the names and items of all its configurations together.

    Creating one raises one of `UNREADABLE`.
    """

    def __init__(self, unit: Unit, session: Session) -> None:
        self.unit, self.options = unit, porting.options_for(unit, session)
        self.source = shipped.original(wire.as_text(unit.source))
        files = porting.Files(unit, is_live=False)
        self._program = Compilation(unit.name, self.source, self.options, files).program
        self.configurations = explore(self._program, DEVICE_DEFAULTS, self._outline).configurations
        self.items = {item: declared(item) for each in self.configurations for item in self._outline(each)}

    def _outline(self, configuration: Configuration) -> list[Item]:
        return self._program.outline(configuration.tokens)

    def items_with(self, assumed: Assumptions) -> list[Item]:
        return self._outline(self._program.preprocess(assumed))

    @cached_property
    def words(self) -> set[str]:
        return {word for item in self.items for word in item.words}

    @cached_property
    def inline(self) -> set[str]:
        """The inline functions, which other units may define too, or may only declare."""
        heads = [(item, _head(item)) for item in self.items if item.name]
        return {item.name for item, head in heads if item.body and "inline" in head} - {
            item.name for item, head in heads if not {"static", "extern"}.isdisjoint(head)
        }

    @cached_property
    def private(self) -> set[str]:
        """The names that other units may define differently: types, and static or inline definitions."""
        return self.inline | self._names(
            item for item in self.items if "static" in _head(item) or _is_type(item)
        )

    @cached_property
    def public(self) -> set[str]:
        """The names that it defines for other units to use."""
        definitions = (item for item in self.items if item.body or not (item.name or _is_extern(item)))
        return self._names(definitions) - self.private

    @cached_property
    def wanted(self) -> set[str]:
        """The names that it calls or declares, and does not define."""
        pairs = (pair for item in self.items for pair in pairwise(item.texts))
        called = {name for name, following in pairs if following == "("}
        return (called | self._names(self.items)) - self.private - self.public

    @cached_property
    def macros(self) -> set[str]:
        """The names of the macros that its options and its text define."""
        written = (macro for each in self.configurations for macro in each.definitions)
        own = {macro.name for macro in written if macro.line.file is not self._program.command_line}
        return own | {name.partition("(")[0] for name in self.options.defines or ()}

    def _names(self, items: Iterable[Item]) -> set[str]:
        return {name for item in items for name in self.items[item]}

    def text(self, without: Collection[Item] = ()) -> str:
        """Returns the source with its includes written out, less some items. Directives inside those stay."""
        spans = {
            (item.tokens[0].site, (item.tokens[-1].invocation or item.tokens[-1]).end) for item in without
        }
        return "".join(self._pieces(self._program.sources.main, sorted(spans)))

    def _pieces(self, file: File, spans: list[tuple[int, int]]) -> Iterator[str]:
        done = file.base
        for line in self._program.lines(file):
            for start, end, replacement in self._changes(line, spans):
                yield self._program.sources.text(done, start)
                yield replacement
                done = end
        yield self._program.sources.text(done, file.end)

    def _changes(self, line: Line, spans: list[tuple[int, int]]) -> Iterator[tuple[int, int, str]]:
        if line.name in (CODE, "pragma"):
            is_once = line.name == "pragma" and line.text.split()[:1] == ["once"]
            for start, end in [(line.start, line.end)] if is_once else spans:
                if (start := max(start, line.start)) < (end := min(end, line.end)):
                    yield start, end, "\n" * self._program.sources.text(start, end).count("\n")
        elif line.start in self._includes:
            file = self._includes[line.start]
            yield line.start, line.end, "".join(self._pieces(file, spans)) + "\n" if file else ""

    @cached_property
    def _includes(self) -> dict[int, File | None]:
        """The file that each `#include` brings in, by the directive's offset, or None if it has no effect."""
        effective = {file for each in self.configurations for file in each.inclusions}
        places = [(start, file) for (start, _), file in self._program.includes.items()]
        return {**dict.fromkeys(dict(places)), **{start: file for start, file in places if file in effective}}


def declared(item: Item) -> set[str]:
    """Returns the names that an item declares: a function, or variables, types and enumerators."""
    if item.name:
        return {item.name}
    tokens = without_annotations(item.tokens)[0]
    texts = ["", *(token.text for token in tokens), ""]
    names, depth, is_value = set(), 0, False
    for before, token, after in zip(texts, tokens, texts[2:], strict=False):
        if before in _TAGS:
            is_declared = after == "{"
        elif depth:
            is_declared = "enum" in item.words and before in ("{", ",") and after in ("=", ",", "}")
        else:
            is_declared = after in ("=", "[", ",", ";")
        if is_declared and token.kind == NAME and not is_value:
            names.add(token.text)
        if not depth and token.text in ("=", ","):
            is_value = token.text == "="
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
    return names


def has_state(item: Item) -> bool:
    """Returns whether an item holds a variable that outlives a launch, and that kernels can change."""
    if item.name:
        statics = (index for index in item.positions(["static"]) if 0 < item.body < index)
        starts = (index - item.texts[index - 1].isidentifier() for index in statics)
        return any(_is_variable(item.texts[start:]) for start in starts)
    return bool(declared(item)) and not _is_type(item) and _is_variable(item.texts)


def _is_variable(texts: list[str]) -> bool:
    """Whether the declaration that `texts` start with has a declarator that may be written."""
    heads = _declarator_heads(texts)
    specifiers = list(takewhile("*".__ne__, heads[0]))
    owns = (list(takewhile("*".__ne__, reversed(each))) if "*" in each else specifiers for each in heads)
    return any("const" not in own and _READ_ONLY.isdisjoint(own) for own in owns)


def _declarator_heads(texts: list[str]) -> list[list[str]]:
    """Splits a declaration at its commas, and leaves out its members, lengths and initializers."""
    heads: list[list[str]] = [[]]
    opened: list[str] = []
    is_value = False
    for text in texts:
        if text in ("(", "[", "{"):
            opened.append(text)
        elif text in (")", "]", "}"):
            del opened[-1:]
        elif text == ";" and not opened:
            break
        elif text in (",", "=") and not opened:
            is_value = text == "="
            heads += [] if is_value else [[]]
        elif not is_value and set(opened) <= {"("}:
            heads[-1].append(text)
    return heads


def _head(item: Item) -> list[str]:
    return item.texts[: item.body or None]


def _is_type(item: Item) -> bool:
    texts = [] if item.name else [token.text for token in without_annotations(item.tokens)[0]]
    is_initialized = ("=", "{") in pairwise(texts)
    return "typedef" in texts or (texts[-2:] == ["}", ";"] and not is_initialized)


def _is_extern(item: Item) -> bool:
    return "extern" in item.words and "=" not in item.words
