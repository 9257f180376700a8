"""Checks the types of the arguments of the Python API. Each function raises `OptionError`, naming one."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

from clport.base.errors import OptionError

T = TypeVar("T")
Check = Callable[[str, Any], T]
"""A function that takes an argument's name and its value, and returns the value in a plain type."""


def wrong(name: str, wanted: str, value: object) -> OptionError:
    return OptionError(f"`{name}` must be {wanted}, not {value!r:.60}")


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise wrong(name, f"a {kind.__name__}", value)
    return value


def text(name: str, value: object) -> str:
    return instance(name, value, str)


def flag(name: str, value: object) -> bool:
    is_scalar = hasattr(value, "__int__") and getattr(value, "ndim", 0) == 0
    if not is_scalar or value not in (False, True):
        raise wrong(name, "True or False", value)
    return bool(value)


def integer(name: str, value: Any) -> int:
    """Takes NumPy's integers too."""
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise wrong(name, "an integer", value)


def spelling(name: str, value: object) -> str:
    """Returns a string or a number as C spells it."""
    if not isinstance(value, str | Real):
        raise wrong(name, "a string or a number", value)
    return str(int(value) if isinstance(value, bool) else value)


def file_name(name: str, value: object) -> str:
    """Returns a path as it was written."""
    found = os.fspath(value) if isinstance(value, str | os.PathLike) else None
    try:
        if isinstance(found, str) and b"\0" not in os.fsencode(found):
            return found
    except UnicodeEncodeError:
        pass
    raise wrong(name, "a path", value)


def path(name: str, value: object) -> Path:
    return Path(file_name(name, value))


def optional(name: str, value: object, check: Check[T]) -> T | None:
    return None if value is None else check(name, value)


def items(name: str, value: object, check: Check[T]) -> tuple[T, ...]:
    """Takes any iterable but a string, whose letters would pass for items."""

    if (
        not isinstance(value, Iterable)
        or isinstance(value, str | bytes | Mapping)
        or not getattr(value, "ndim", 1)
    ):
        raise wrong(name, "a list", value)
    return tuple(check(f"{name}[{index}]", each) for index, each in enumerate(value))


def integers(name: str, value: object) -> tuple[int, ...]:
    return items(name, value, integer)


def table(name: str, value: object, check: Check[T]) -> dict[str, T]:
    """Takes a mapping from names, or None for an empty one."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise wrong(name, "a mapping from names", value)
    return {key: check(f"{name}[{key!r}]", each) for key, each in value.items()}
