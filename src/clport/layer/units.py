"""The sources that a program was made from.

The layer keeps them as its recipe, and stores that in binaries.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from clport.layer import wire


class Unit(NamedTuple):
    """A unit is one source, with its options and all that its build read."""

    source: bytes
    options: bytes
    headers: Mapping[bytes, bytes]
    """The headers that the host gave `clCompileProgram`, by name."""
    files: Mapping[bytes, bytes]
    """The includes from the disk, by the path at which they were found."""

    @property
    def name(self) -> str:
        """The file name that diagnostics and captures give it."""
        given = wire.encode([self.source, self.options, _encoded(self.headers)])
        return f"program-{hashlib.sha256(given).hexdigest()[:12]}.cl"


def recipe_of(units: Iterable[Unit]) -> bytes:
    return wire.encode(
        wire.encode([unit.source, unit.options, _encoded(unit.headers), _encoded(unit.files)])
        for unit in units
    )


def units_of(recipe: bytes) -> list[Unit]:
    fields = map(wire.decode, wire.decode(recipe))
    return [
        Unit(source, options, paired(wire.decode(headers)), paired(wire.decode(files)))
        for source, options, headers, files in fields
    ]


def paired(fields: list[bytes]) -> dict[bytes, bytes]:
    """Returns alternating names and values as a mapping.

    As with OpenCL's headers, a name's first value wins.
    """
    pairs: dict[bytes, bytes] = {}
    for name, value in zip(fields[::2], fields[1::2], strict=True):
        pairs.setdefault(name, value)
    return pairs


def _encoded(texts: Mapping[bytes, bytes]) -> bytes:
    return wire.encode(field for pair in texts.items() for field in pair)
