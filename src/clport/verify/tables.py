"""Reads TOML tables strictly: every key must be asked for, and every value must be of its kind."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from clport.verify.launches import LaunchError


class Kind(NamedTuple):
    description: str
    fits: Callable[[Any], bool]


def whole(least: int) -> Kind:
    return Kind(f"a whole number from {least}", lambda value: type(value) is int and least <= value < 1 << 63)


def list_of(description: str, item: Kind, lengths: Collection[int] | None = None) -> Kind:
    def fits(value: object) -> bool:
        if not isinstance(value, list) or (lengths is not None and len(value) not in lengths):
            return False
        return all(map(item.fits, value))

    return Kind(description, fits)


def either(description: str, *kinds: Kind) -> Kind:
    return Kind(description, lambda value: any(kind.fits(value) for kind in kinds))


def one_of(words: Collection[str]) -> Kind:
    return Kind(f"one of {', '.join(words)}", lambda value: isinstance(value, str) and value in words)


TEXT = Kind("a string", lambda value: isinstance(value, str))
FLAG = Kind("true or false", lambda value: isinstance(value, bool))
TABLE = Kind("a table", lambda value: isinstance(value, dict))
NUMBER = Kind("a number", lambda value: type(value) in (int, float))
FINITE = Kind("a finite number", lambda value: NUMBER.fits(value) and abs(value) < math.inf)


class Table:
    def __init__(self, values: dict[str, Any], where: str = "") -> None:
        self.where = where
        self._values = values
        self._asked: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def get(self, key: str, kind: Kind, default: object = None) -> Any:
        self._asked.add(key)
        if key in self._values and not kind.fits(self._values[key]):
            raise self.error(f"`{key}` must be {kind.description}, not {self._values[key]!r:.60}")
        return self._values.get(key, default)

    def require(self, key: str, kind: Kind) -> Any:
        if key not in self._values:
            raise self.error(f"`{key}` is missing")
        return self.get(key, kind)

    def inner(self, name: str, values: dict[str, Any]) -> Table:
        return Table(values, f"{self.where}, {name}" if self.where else name)

    def close(self) -> None:
        if unknown := [key for key in self._values if key not in self._asked]:
            raise self.error(
                f"unknown key `{unknown[0]}`; the keys here are {', '.join(sorted(self._asked))}"
            )

    def error(self, message: str) -> LaunchError:
        return LaunchError(f"{self.where}: {message}" if self.where else message)
