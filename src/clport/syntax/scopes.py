"""Follows declarations through a stream of terminals, to know what each name means where it stands."""

from enum import Enum, auto

from clport.syntax.language import PRIMITIVES, QUALIFIERS, TYPE_NAMES


class Meaning(Enum):
    TYPE = auto()
    VALUE = auto()
    POINTER = auto()
    """Also an array."""


_Hidden = list[tuple[str, Meaning | None]]
"""Declared names, each with the meaning that returns when its scope ends."""

FILE, BLOCK, LIST, RECORD, ENUM, FOR, CONTROL, HEAD, GROUP, OTHER = range(10)
"""What a pair of brackets holds. HEAD is a function's parameters, GROUP the `(*p)` of a declarator."""

TRACKED = frozenset({*"()[]{},;=:?", "TYPE_NAME", "PRIMITIVE", "RECORD", "enum"})
"""The terminals that `Scopes.see` must be shown."""
_OF_NAMES, _OF_TYPES = frozenset({GROUP, ENUM}), frozenset({RECORD, ENUM})
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_CONTROLS = {"for": FOR, "if": CONTROL, "while": CONTROL, "switch": CONTROL}


class Level:
    """The inside of one pair of brackets."""

    __slots__ = ("declares", "expects_name", "hidden", "holds", "is_typedef", "lingering", "questions", "tag")

    def __init__(self, holds: int, hidden: _Hidden) -> None:
        self.holds = holds
        self.hidden = hidden
        self.lingering: _Hidden = []
        """Names from a function's or a loop's head, which last until its body ends."""
        self.declares = self.is_typedef = False
        self.expects_name = holds in _OF_NAMES
        """A type has been read, so the next name is the one being declared."""
        self.questions = 0
        """The `?` that still wait for their `:`."""
        self.tag = OTHER
        """What a `{` would open, after `struct`, `union` or `enum`."""


class Scopes:
    def __init__(self, typedefs: set[str]) -> None:
        self.meanings: dict[str, Meaning] = {}
        self.level = Level(FILE, [])
        self.closed = OTHER
        """What the last closed brackets held."""
        self.after_label = False
        """Whether the last `:` ended a label."""
        self._outer: list[Level] = []
        self._typedefs = typedefs
        self._in_initializer = self._closed_type = False

    def is_type(self, name: str) -> bool:
        if name in self.meanings:
            return self.meanings[name] is Meaning.TYPE
        return name in TYPE_NAMES or name in self._typedefs

    def declare(self, name: str, is_pointer: bool) -> None:
        self.level.expects_name = False
        owner = self.level
        if owner.holds == GROUP:
            owner = next(each for each in reversed(self._outer) if each.holds != GROUP)
        if owner.holds == RECORD:
            return
        if owner.is_typedef and owner.holds == FILE:
            self._typedefs.add(name)
        self.level.hidden.append((name, self.meanings.get(name)))
        value = Meaning.POINTER if is_pointer else Meaning.VALUE
        self.meanings[name] = Meaning.TYPE if owner.is_typedef else value

    def see(self, kind: str, previous: str, following: str) -> None:
        """`previous` is the terminal before this one, and `following` the text after it."""
        level = self.level
        if kind in _OPENING:
            if kind == "{" or level.expects_name or level.holds == FILE or previous in _CONTROLS:
                holds = self._holds(kind, previous, level.expects_name and not self._starts_type(following))
            else:
                holds = OTHER
            self._outer.append(level)
            self.level = Level(holds, level.hidden if holds in _OF_NAMES else [])
            level.expects_name = holds in _OF_TYPES
            level.tag = OTHER
        elif kind in _CLOSING:
            self.closed, self._closed_type = level.holds, level.holds == OTHER and level.declares
            self.level = self._outer.pop()
            if level.holds == BLOCK:
                self._forget(level.lingering)
                self._forget(level.hidden)
                if following != "else":
                    self._forget(self.level.lingering)
                if self.level.holds == FILE and not self._in_initializer:
                    self.level.declares = False
            elif level.hidden and level.holds not in _OF_NAMES:
                self.level.lingering += level.hidden
        elif kind == ",":
            lists_names = level.declares and level.holds in (FILE, BLOCK, RECORD, FOR)
            level.expects_name = lists_names or level.holds == ENUM
        elif kind == ";":
            level.declares = level.expects_name = level.is_typedef = False
            level.tag = OTHER
            if level.lingering and following != "else":
                self._forget(level.lingering)
            if level.holds == FILE:
                self._in_initializer = False
        elif kind == "=":
            self._in_initializer |= level.holds == FILE
        elif kind == "?":
            level.questions += 1
        elif kind == ":":
            level.expects_name, self.after_label = False, not level.questions
            level.questions = max(level.questions - 1, 0)
        else:
            level.declares = level.expects_name = True
            level.tag = RECORD if kind == "RECORD" else ENUM if kind == "enum" else OTHER

    def _starts_type(self, text: str) -> bool:
        return text in PRIMITIVES or text in QUALIFIERS or text in ("struct", "union") or self.is_type(text)

    def _holds(self, bracket: str, previous: str, groups: bool) -> int:
        level = self.level
        if bracket == "(":
            if level.expects_name and groups:
                return GROUP
            if level.holds == FILE and not self._in_initializer:
                return HEAD
            return HEAD if level.expects_name else _CONTROLS.get(previous, OTHER)
        if bracket == "[":
            return OTHER
        if level.tag != OTHER:
            return level.tag
        is_nested_list = level.holds == LIST and previous in ("{", ",")
        is_compound_literal = previous == ")" and self._closed_type
        return LIST if previous == "=" or is_nested_list or is_compound_literal else BLOCK

    def _forget(self, hidden: _Hidden) -> None:
        while hidden:
            name, meaning = hidden.pop()
            if meaning is None:
                self.meanings.pop(name, None)
            else:
                self.meanings[name] = meaning
