"""What came of loading one library."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class Trouble(Enum):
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
class Sighting:
    path: str | None = None
    devices: tuple[Device, ...] = ()
    trouble: Trouble | None = None
    detail: str = ""
