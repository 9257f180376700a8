"""Memoizes results within one process. Nothing here is written to disk."""

from collections.abc import Callable
from enum import IntFlag
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

__all__ = ["Memo", "cached_operators", "cached_property"]

K = TypeVar("K")
V = TypeVar("V")
F = TypeVar("F", bound=type[IntFlag])


class Memo(dict[K, V]):
    """A memo caches a function's results. A subscript costs a third of a call to `functools.cache`."""

    __slots__ = ("_capacity", "_function")

    def __init__(self, function: Callable[[K], V], capacity: int = 1 << 15) -> None:
        self._function = function
        self._capacity = capacity

    def __missing__(self, key: K) -> V:
        if len(self) >= self._capacity:
            self.clear()
        value = self[key] = self._function(key)
        return value


def cached_operators(flags: F) -> F:
    """Makes a class of flags remember the results of `|` and `&`, for which `enum` takes four calls each."""
    for name in ("__or__", "__and__"):
        setattr(flags, name, lru_cache(maxsize=4096, typed=True)(getattr(flags, name)))
    return flags


if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """Replaces `functools.cached_property`, which locks before Python 3.12 and slows other attributes."""

        def __init__(self, method):
            self._method = method
            self.__doc__ = method.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = self._method(instance)
            object.__setattr__(instance, self._method.__name__, value)
            return value
