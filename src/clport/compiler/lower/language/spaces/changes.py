"""Finds the tokens that one instance of a function, a type or a variable spells otherwise than its source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from clport.catalog import space_marks as marks
from clport.catalog.marks import PortMark
from clport.compiler.analysis.spaces.cells import (
    LOCAL,
    PRIVATE,
    SPACES,
    Cell,
    Plain,
    Record,
    Shape,
)
from clport.compiler.analysis.spaces.flows import QUERIES
from clport.compiler.analysis.spaces.instances import Instance, Key
from clport.compiler.analysis.spaces.templates import Declared, Meeting, Query, Template
from clport.compiler.edits import before
from clport.compiler.sema.unit import Unit
from clport.compiler.variability.expansions import spell
from clport.syntax import tree
from clport.syntax.language import QUALIFIERS
from clport.syntax.terminals import Folded
from clport.syntax.tokens import Token

_STORAGE = frozenset("static extern inline __inline __inline__ typedef register".split())


class StuckError(Exception):
    """Says why a declaration or a function cannot be rewritten."""

    def __init__(self, reason: str, token: Token) -> None:
        super().__init__(reason)
        self.offset = token.shown_at


class Change(NamedTuple):
    """Text beside a token, or in place of it and of all up to `last`."""

    token: Token
    before: str = ""
    text: str | None = None
    after: str = ""
    last: Token | None = None
    fork: tuple[Token, Token] | None = None
    """The range that the vendor's compiler needs a copy of, if the text is no mark."""
    partner: Token | None = None
    """For the opening of a mark that wraps a value, the value's last token."""

    @property
    def is_outside(self) -> bool:
        """Whether it can stand before the use of the macro that its token comes from, if any."""
        return (
            self.text is None
            and not self.after
            and not self.partner
            and not before(self.token).is_inside_macro
        )

    @property
    def key(self) -> tuple[object, ...]:
        """A value that is equal for the same change in any build."""
        return (
            self.token.place,
            -1 if self.is_outside else self.token.start,
            self.before,
            self.text,
            self.after,
        )


def suffix_of(key: Key) -> str:
    return "".join(space[2] if space in SPACES else space for space in key)


class Changes:
    """Those of one instance. `is_clone` says whether an instance is written beside the original."""

    def __init__(
        self, unit: Unit, instance: Instance, is_clone: Callable[[Template, Key], bool], *, is_plain: bool
    ) -> None:
        """With `is_plain`, no compiler takes the text for the original, so it needs few marks."""
        self._unit, self._instance, self._is_clone, self._is_plain = unit, instance, is_clone, is_plain
        self._template = instance.template
        self._item = max(self._template.items, key=lambda item: item.body)

    def __iter__(self) -> Iterator[Change]:
        template, instance = self._template, self._instance
        declarations: defaultdict[tree.Declaration, dict[object, Declared]] = defaultdict(dict)
        for each in template.declared:
            declarations[each.declaration][each.declarator] = each
        for group in declarations.values():
            yield from self._declaration(list(group.values()))
        types = {each.use.name for each in template.declared if each.use}
        for use in (each for each in template.uses if each.name not in types):
            if self._is_clone(use.template, key := instance.key_of(use)):
                yield self._renamed(use.name, suffix_of(key), use.template.items[0].host_named)
        yield from map(self._folded, template.queries)
        for meeting in filter(instance.is_apart, template.meetings):
            yield from self._kept_apart(meeting)
        if self._is_clone(template, instance.key):
            yield from (self._renamed(name, suffix_of(instance.key)) for name in template.names)
            own = (item.tokens[at] for item in template.items for at in item.positions(["__func__"]))
            yield from (Change(token, text=f'"{self._item.name}"') for token in own)

    def hoisted(self) -> list[tree.Declaration]:
        """Returns the declarations of `static` variables that must leave their function."""
        return list(dict.fromkeys(e.declaration for e in self._template.declared if self._is_hoisted(e)))

    def _is_hoisted(self, declared: Declared) -> bool:
        is_static = declared.is_moved and "static" in declared.declaration.specifiers.words
        return is_static and declared.item.body > 0 and (declared.is_nested or not declared.item.is_kernel)

    # Declarations

    def _declaration(self, group: list[Declared]) -> Iterator[Change]:
        first = group[0]
        space, suffix = self._head(first)
        keyword = next((e for e in first.declaration.specifiers.tokens if e.text in SPACES), None)
        if space is not None:
            yield self._qualified(space, keyword, _anchor(first.declaration.specifiers))
        if suffix and first.use:
            yield self._renamed(first.use.name, suffix)
        for previous, each in pairwise(group):
            if self._head(previous) != self._head(each):
                yield self._split(each)
        for each in group:
            yield from self._after_stars(each)
            yield from self._variable(each) if each.is_moved else self._versions(each)
        if first.is_moved and first.item.body:
            tokens = first.declaration.specifiers.tokens
            yield from (self._without(each) for each in tokens if each.text == "static")
        if (first.declarator and first.versions) or any(each.versions for each in group):
            yield from self._other_versions(group)

    def _head(self, declared: Declared) -> tuple[str | None, str]:
        """Returns the new space among a declarator's specifiers, and the suffix of its type's name."""
        slot, use = next((each for each in declared.slots if not each.star), None), declared.use
        written = next((SPACES[e] for e in declared.declaration.specifiers.words if e in SPACES), "")
        key = self._instance.key_of(use) if use else ()
        suffix = suffix_of(key) if use and self._is_clone(use.template, key) else ""
        return slot and self._space(slot.cell, written), suffix

    def _space(self, cell: Cell, written: str) -> str | None:
        """Returns the space to write, which may be none at all, or None if the written one stays."""
        space = self._instance.space(cell)
        space = "" if space == PRIVATE and cell.root not in self._instance.pinned else space
        return None if space == written else space

    def _qualified(self, space: str, keyword: Token | None, anchor: Token) -> Change:
        text = space and f"{space if self._is_plain else marks.SPACE.spelled(space)} "
        if keyword:
            return self._without(keyword)._replace(before=text.rstrip() if self._is_plain else text)
        use = anchor.invocation
        if use and anchor.index and anchor.alias and use.tokens[anchor.index - 1].text in "(,;{}":
            return Change(use.tokens[anchor.index - 1], after=text)  # not in the macro that names the type
        return Change(anchor, before=text)

    def _after_stars(self, declared: Declared) -> Iterator[Change]:
        for cell, star in declared.slots:
            if star:
                keyword = _keyword_after(declared, star)
                space = self._space(cell, SPACES[keyword.text] if keyword else "")
                if space is not None and keyword:
                    yield self._qualified(space, keyword, star)
                elif space:
                    yield Change(star, after=self._qualified(space, None, star).before or f"{space} ")

    def _split(self, declared: Declared) -> Change:
        """Starts a new declaration at a declarator that cannot share the specifiers of the last one."""
        node, tokens = declared.declaration, declared.item.tokens
        assert declared.declarator
        if declared.is_in_loop_head:
            raise StuckError(
                "these declarators need different address spaces, in one loop's head", node.first
            )
        index = tokens.index(_plain(declared.declarator.first))
        comma = next(each for each in reversed(tokens[:index]) if each.text == ",")
        text = f"; {self._specifiers(declared, *self._head(declared))}{' ' * (not tokens[index].spaced)}"
        return Change(comma, text=text, fork=(node.first, node.last))

    def _specifiers(self, declared: Declared, space: str | None, suffix: str) -> str:
        specifiers, tokens = declared.declaration.specifiers, declared.item.tokens
        if specifiers.record and specifiers.record.last.text == "}":
            raise StuckError(
                "these declarators need different address spaces, and share a type", specifiers.first
            )
        own = tokens[tokens.index(_plain(specifiers.first)) : tokens.index(specifiers.last) + 1]
        own = [each for each in own if space is None or each.text not in SPACES]
        own = [each for each in own if not (declared.item.body and each.text == "static")]
        if suffix and declared.use:
            return " ".join(
                [space or "", *(e.text + f"_clport_{suffix}" * (e is declared.use.name) for e in own)]
            )
        return f"{space or ''} {spell(own, self._unit.sources)}".lstrip()

    def _variable(self, declared: Declared) -> Iterator[Change]:
        declarator = declared.declarator
        assert declarator and declarator.name
        if not declarator.initializer and "extern" not in declared.declaration.specifiers.words:
            tokens = declared.item.tokens
            rest = range(tokens.index(declarator.last) + 1, len(tokens))
            depths = ((at, declared.item.texts[rest.start : at]) for at in rest if tokens[at].text in ",;=")
            end = next(at for at, between in depths if between.count("(") == between.count(")"))
            if tokens[end].text != "=":  # the tree leaves a table of numbers out
                yield Change(tokens[end - 1], after=f" {marks.ZEROED.macro}")
        if self._is_hoisted(declared):
            namesakes = [
                e for e in self._template.declared if e.is_moved and e.declarator and e.declarator.name
            ]
            number = namesakes.index(declared)
            suffix = f"{declared.item.name}_{number + 1}"
            yield from (self._renamed(each, suffix) for each in (declarator.name, *declared.names))

    def _versions(self, declared: Declared) -> Iterator[Change]:
        """A variable that points to several spaces in turn becomes one for each."""
        for cell, names in declared.versions:
            if (space := self._instance.space(cell)) != self._instance.space(declared.versions[0].cell):
                yield from (self._renamed(name, suffix_of((space,))) for name in names)

    def _other_versions(self, group: list[Declared]) -> Iterator[Change]:
        texts, node = [], group[0].declaration
        for declared in (each for each in group if each.versions):
            assert declared.declarator and declared.declarator.name
            cells = {self._instance.space(cell): cell for cell, _ in declared.versions}
            del cells[self._instance.space(declared.versions[0].cell)]
            for space, cell in cells.items():
                specifiers = self._specifiers(declared, self._space(cell, "?"), self._head(declared)[1])
                texts.append(f" {specifiers} *{declared.declarator.name.text}_clport_{suffix_of((space,))};")
        if texts:
            yield Change(node.last, after="".join(texts), fork=(node.first, node.last))

    # Expressions

    def _renamed(self, name: Token, suffix: str, is_pasted: bool = False) -> Change:
        """`is_pasted` says that a host's macro gets the name, and would paste a mark as it is."""
        use = name.invocation
        macros = (self._unit.program.macros.get(at) for at in (use.macros if use else ()))
        is_argument = use is not None and use.start <= name.start < use.end
        if (
            self._is_plain
            or is_pasted
            or (is_argument and any(each and each.has_operators for each in macros))
        ):
            return Change(name, text=f"{name.text}_clport_{suffix}", fork=(name, name))
        return Change(name, before=f"{marks.CLONE.macro}{suffix}(", text=name.text, after=")")

    def _without(self, word: Token) -> Change:
        return Change(word, text="") if self._is_plain else _marked(word, marks.WITHOUT)

    def _folded(self, query: Query) -> Change:
        name, (cell, target) = query
        assert cell
        space, wanted = self._instance.space(cell), QUERIES[name.text]
        if space not in SPACES:
            raise StuckError(f"`{name.text}` depends on the address space that `{space}` stands for", name)
        if not wanted:
            return _marked(name, marks.LOCAL_FENCE if space == LOCAL else marks.GLOBAL_FENCE)
        if space == wanted:
            return self._without(name)
        return _marked(name, marks.NULL if _has_values(target) else marks.VOID_NULL)

    def _kept_apart(self, meeting: Meeting) -> Iterator[Change]:
        """Pointers to different spaces are equal only if null, and a cast between them never runs."""
        node = meeting.node
        if isinstance(node, tree.Cast):
            operands = [(node.operand, marks.AS_NUMBER)]
        else:
            operands = [(node.left, marks.LEFT_SPACE), (node.right, marks.RIGHT_SPACE)]
        for operand, mark in operands:
            yield Change(_plain(operand.first), before=f"{mark.macro}(", partner=operand.last)


def _marked(word: Token, mark: PortMark) -> Change:
    return Change(word, text=mark.spelled(word.text))


def _plain(token: Token) -> Token:
    return token.parts[0] if isinstance(token, Folded) else token


def _anchor(specifiers: tree.Specifiers) -> Token:
    """Returns the specifier that an address space goes before."""
    tokens = [*specifiers.tokens, *([specifiers.record.first] if specifiers.record else [])]
    return _plain(min((e for e in tokens if e.text not in _STORAGE), key=lambda each: each.place))


def _keyword_after(declared: Declared, star: Token) -> Token | None:
    tokens = declared.item.tokens
    for token in tokens[tokens.index(star) + 1 :]:
        if token.text in SPACES or token.text not in QUALIFIERS:
            return token if token.text in SPACES else None
    return None


def _has_values(target: Shape) -> bool:
    """Whether `typeof` can name a pointer's target without its address space."""
    return isinstance(target, Record) or (isinstance(target, Plain) and target.name not in ("void", "half"))
