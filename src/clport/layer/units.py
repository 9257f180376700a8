"""What a program was made from. The layer keeps it as the program's recipe, and puts it into binaries."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from clport.layer import wire


class Unit(NamedTuple):
    """One source, with all that its build read."""

    source: bytes
    options: bytes
    headers: Mapping[bytes, bytes]
    """Those that the host gave `clCompileProgram`, by name."""
    files: Mapping[bytes, bytes]
    """Includes from the disk, by the path at which they were found."""

    @property
    def name(self) -> str:
        """For diagnostics and captures."""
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
    """Of two headers with one name, OpenCL takes the first."""
    pairs: dict[bytes, bytes] = {}
    for name, value in zip(fields[::2], fields[1::2], strict=True):
        pairs.setdefault(name, value)
    return pairs


def _encoded(texts: Mapping[bytes, bytes]) -> bytes:
    return wire.encode(field for pair in texts.items() for field in pair)
