"""The result of loading one OpenCL library."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class LoadFailure(Enum):
    UNNAMED = auto()
    ABSENT = auto()
    FOREIGN = auto()
    UNLOADABLE = auto()
    NO_ENTRY_POINT = auto()
    CRASH = auto()


@dataclass(frozen=True)
class Device:
    name: str
    extensions: frozenset[str]
    driver: str
    """The driver's version."""


@dataclass(frozen=True)
class LoadResult:
    path: str | None = None
    devices: tuple[Device, ...] = ()
    failure: LoadFailure | None = None
    detail: str = ""
