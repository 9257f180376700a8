"""Checks the tables of TOML files with voluptuous, and words its errors for users.

Import this only once there is a file to check: every start of the command looks for settings.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import voluptuous as vol


class ValidationError(ValueError):
    """A table has an unknown key, lacks a required key, or has a value of the wrong kind."""

    def __init__(self, message: str, where: str = "") -> None:
        super().__init__(f"{where}: {message}" if where else message)


class Rule(NamedTuple):
    """A rule says which values a key may have."""

    description: str
    """The words that follow "must be" in a message."""
    schema: Any
    """The voluptuous schema that accepts those values."""


class TableSchema:
    """A schema lists the keys that a table may have, each with its rule."""

    def __init__(self, rules: Mapping[str, Rule], required: Collection[str] = ()) -> None:
        self._rules = rules
        self._schema = vol.Schema(
            {vol.Required(key) if key in required else key: rule.schema for key, rule in rules.items()}
        )

    def check(self, table: dict[str, Any], where: str = "") -> None:
        """Raises `ValidationError` for the first wrong key. `where` names a table that is inside another."""
        try:
            self._schema(table)
        except vol.Invalid as error:
            raise ValidationError(self._explain(str(error.path[0]), table), where) from error

    def _explain(self, key: str, table: dict[str, Any]) -> str:
        if key not in self._rules:
            return f"unknown key `{key}`; the keys are {', '.join(sorted(self._rules))}"
        wanted = self._rules[key].description
        if key not in table:
            return f"`{key}` is missing; it must be {wanted}"
        return f"`{key}` must be {wanted}, not {table[key]!r:.60}"


def check_version(table: dict[str, Any], version: int, files: str) -> None:
    """Refuses another version of a format. Call it first, since a later version may have unknown keys."""
    if table.get("version", version) != version:
        raise ValidationError(f"this clport reads {files} of version {version}, not {table['version']!r}")


def list_of(description: str, item: Rule, shortest: int = 0, longest: int | None = None) -> Rule:
    return Rule(description, vol.All([item.schema], vol.Length(shortest, longest)))


def either(description: str, *rules: Rule) -> Rule:
    return Rule(description, vol.Any(*(rule.schema for rule in rules)))


def one_of(words: Collection[str]) -> Rule:
    return Rule(f"one of {', '.join(words)}", vol.In(tuple(words)))


def matching(description: str, pattern: str) -> Rule:
    """Returns the rule for strings that match a regular expression as a whole."""
    return Rule(description, vol.Match(rf"(?s)(?:{pattern})\Z"))


def narrowed(description: str, rule: Rule, *schemas: object) -> Rule:
    """Returns the rule for those values of `rule` that also pass some voluptuous schemas."""
    return Rule(description, vol.All(rule.schema, *schemas))


STRING = Rule("a string", str)
BOOLEAN = Rule("true or false", bool)
TABLE = Rule("a table", dict)
INTEGER = Rule("a whole number", vol.truth(lambda value: type(value) is int))  # `int` would take a `bool`
NUMBER = Rule("a number", vol.Any(INTEGER.schema, float))
DEFINES = Rule("a table of strings, whole numbers, true or false", {str: vol.Any(str, int, bool)})


def macro_values(defines: dict[str, str | int]) -> dict[str, str | None]:
    """Returns the macros of a table of `DEFINES`. `true` becomes 1, and `false` None, for undefined."""
    return {
        name: None if value is False else "1" if value is True else str(value)
        for name, value in defines.items()
    }
