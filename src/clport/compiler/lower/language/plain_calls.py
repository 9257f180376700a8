"""Clears the commonest calls of overloaded built-ins from their tokens, so that a function is not parsed.

The arguments of such a call are all spelled with one type, or one of them with a vector or a host's type.
"""

import re

from clport.catalog import standard
from clport.catalog.operations import Role
from clport.compiler.sema.ambiguity import OVERLOADED
from clport.compiler.sema.literals import NUMBER_TYPES, swizzled
from clport.compiler.sema.types import NAMED, UNKNOWN, Type, Vector, component
from clport.compiler.sema.unit import Unit
from clport.syntax.language import KEYWORDS, PRIMITIVES, QUALIFIERS
from clport.syntax.outline import Item

_Spelled = tuple[Type, str]
"""A type, which is unknown if it is the host's. If other builds may have another, also its spelling."""

_ARITHMETIC = frozenset("+-*/")
_UNPROMOTED = re.compile(r"u?int|u?long|size_t|float|double|\w+\d")
_FIRST_OF_TWO = ("unsigned", "struct", "union", "enum")
"""The words that change what the type after them means."""
_INT = (NAMED["int"], "")
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class _NotPlainError(Exception):
    pass


class PlainCalls:
    """These are the calls in one build of a function."""

    def __init__(self, unit: Unit, item: Item) -> None:
        self._unit, self._item, self._texts = unit, item, item.texts
        self._variables: dict[str, tuple[_Spelled, bool] | None] = {}

    def clears(self, name: str, opening: int) -> bool:
        """Whether the call whose `(` is at an index is ambiguous in no build."""
        roles = [each.role for each in standard.FUNCTIONS[name].operands]
        try:
            found = [self._argument(each) for each in self._arguments(opening)]
        except IndexError:  # brackets that do not match
            return False
        values = [each for each, role in zip(found, roles, strict=False) if each and role is Role.VALUE]
        for type_, alias in values:
            if not alias and (type_ is UNKNOWN or (isinstance(type_, Vector) and name != "select")):
                return True
        is_alike = len(values) == len(found) and len(set(values)) == 1
        return is_alike and component(values[0][0]) in OVERLOADED[name]

    def _arguments(self, opening: int) -> list[range]:
        found, index = [], opening + 1
        start = index
        while True:
            if (text := self._texts[index]) in (",", ")"):
                found.append(range(start, index))
                if text == ")":
                    return found
                start = index + 1
            index = self._after(index)

    def _after(self, index: int) -> int:
        """Returns the index after a token, or after the brackets that it opens."""
        depth = _NESTING.get(self._texts[index], 0)
        while depth > 0:
            index += 1
            depth += _NESTING.get(self._texts[index], 0)
        return index + 1

    def _argument(self, tokens: range) -> _Spelled | None:
        try:
            return self._sum(tokens)
        except _NotPlainError:
            return None

    def _sum(self, tokens: range) -> _Spelled:
        """Returns the type of operands that only arithmetic joins."""
        found, index, has_operator = set(), tokens.start, False
        while index < tokens.stop:
            if self._texts[index] in _ARITHMETIC:
                has_operator, index = True, index + 1
            else:
                spelled, index = self._operand(index)
                found.add(spelled)
        if len(found := found - {_INT} or found) != 1:
            raise _NotPlainError
        ((type_, alias),) = found
        if has_operator and type_ is not UNKNOWN and (alias or not _UNPROMOTED.fullmatch(repr(type_))):
            raise _NotPlainError
        return type_, alias

    def _operand(self, index: int) -> tuple[_Spelled, int]:
        """Returns the type of the operand at an index, and the index after it."""
        texts, end, is_array = self._texts, self._after(index), False
        if texts[index] == "(" and end == index + 3 and texts[index + 1] in NAMED:
            end = self._after(end) if texts[end] == "(" else self._operand(end)[1]
            spelled = self._type_at(index + 1)
        elif texts[index] == "(":
            spelled = self._sum(range(index + 1, end - 1))
        elif texts[index][0].isdigit() and not self._item.tokens[index].alias:
            spelled = NUMBER_TYPES[texts[index]], ""
        elif variable := self._variable(texts[index]):
            spelled, is_array = variable
        else:
            raise _NotPlainError
        while is_array and texts[end] == "[":
            end = self._after(end)
        type_, alias = spelled
        while texts[end] == "." and (type_ is UNKNOWN or isinstance(type_, Vector)):
            type_, end = swizzled(type_, texts[end + 1]) if isinstance(type_, Vector) else type_, end + 2
        if texts[end] not in _ARITHMETIC and texts[end] not in (",", ")"):
            raise _NotPlainError
        return (type_, alias), end

    def _variable(self, name: str) -> tuple[_Spelled, bool] | None:
        if name not in self._variables:
            self._variables[name] = self._declared(name)
        return self._variables[name]

    def _declared(self, name: str) -> tuple[_Spelled, bool] | None:
        """Returns a variable's type and whether it takes subscripts, if all its declarations spell that."""
        texts, found = self._texts, set()
        is_own = name.isidentifier() and name not in self._unit.global_names
        is_spelled = self._item.words.isdisjoint(("typedef", "__auto_type"))
        for index in self._item.positions([name]) if is_own and is_spelled else ():
            start = index - 1
            while texts[start] == "*" or texts[start] in QUALIFIERS:
                start -= 1
            word, is_pointer = texts[start], "*" in texts[start:index]
            if word == "," and self._may_be_listed(start):
                return None
            is_type = word in NAMED or word in PRIMITIVES or word in self._unit.type_names
            if is_type or (word.isidentifier() and word not in KEYWORDS and not is_pointer):
                if (word not in NAMED and is_type) or texts[start - 1] in _FIRST_OF_TWO:
                    return None
                found.add((self._type_at(start), is_pointer or texts[index + 1] == "["))
        return found.pop() if len(found) == 1 else None

    def _may_be_listed(self, comma: int) -> bool:
        """Whether a comma may part declarators, as against arguments or parameters."""
        depth = 0
        while self._texts[comma] != ";" and depth <= 0 and comma:
            comma -= 1
            depth += _NESTING.get(self._texts[comma], 0)
        return self._texts[comma] != "(" or self._texts[comma - 1] == "for"

    def _type_at(self, index: int) -> _Spelled:
        token = self._item.tokens[index]
        type_ = NAMED.get(token.text, UNKNOWN)
        is_made = token.stem if type_ is not UNKNOWN else token.text in self._unit.macro_names
        return type_, token.alias or (token.text if is_made else "")
