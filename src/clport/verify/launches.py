"""The content of a launch file, as data. `launch_file.py` reads and writes it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from clport.device.jobs import LocalMemory, Sampler

Number: TypeAlias = int | float
Defines: TypeAlias = Mapping[str, str | None]
"""Macros and their values, where None leaves a macro undefined."""


class LaunchError(ValueError):
    """A launch cannot be read, or does not fit its kernel."""


@dataclass(frozen=True)
class Tolerance:
    """A float matches if it is within `absolute + relative * abs(reference)`. None means "not set"."""

    relative: float | None = None
    absolute: float | None = None

    def over(self, other: Tolerance) -> Tolerance:
        return Tolerance(
            other.relative if self.relative is None else self.relative,
            other.absolute if self.absolute is None else self.absolute,
        )


@dataclass(frozen=True)
class Seeded:
    seed: int | str | None = None
    """The seed of the data, or None to use the argument's position."""
    range: tuple[Number, Number] | None = None
    """The lowest value, and the bound that all values stay below."""


@dataclass(frozen=True)
class Fill:
    value: Number


@dataclass(frozen=True)
class Stored:
    """Stored data comes from a `.npy` file. An array of `uint8` is the raw bytes of any type."""

    path: Path
    """The file's path, relative to the launch file's folder."""


Data: TypeAlias = Seeded | Fill | Stored


@dataclass(frozen=True)
class Scalar:
    """A scalar or a vector that is passed by value. Bytes are passed as they are, so they can be a struct."""

    value: Number | tuple[Number, ...] | bytes
    type: str | None = None
    """The OpenCL C type, or None to take the parameter's."""


@dataclass(frozen=True)
class Buffer:
    count: int | None = None
    """The number of elements of `type`. Stored data needs none."""
    data: Data = Seeded()
    type: str | None = None
    tolerance: Tolerance = Tolerance()


@dataclass(frozen=True)
class Image:
    kind: str
    size: tuple[int, ...]
    order: str = "rgba"
    channel: str = "float"
    data: Data = Seeded()
    tolerance: Tolerance = Tolerance()


@dataclass(frozen=True)
class Same:
    """An argument that is the same buffer or image as another argument."""

    argument: str | int


@dataclass(frozen=True)
class Null:
    """A null pointer."""


Argument: TypeAlias = Scalar | Buffer | Image | Sampler | LocalMemory | Same | Null


@dataclass(frozen=True)
class Conditions:
    """Conditions are the build options and limits of all a file's launches, or of one launch."""

    defines: tuple[Defines, ...] = ()
    """The sets of defines. A launch runs once with each."""
    options: str = ""
    timeout: float | None = None
    tolerance: Tolerance = Tolerance()

    def over(self, other: Conditions) -> Conditions:
        return Conditions(
            tuple({**theirs, **ours} for theirs in other.defines or ({},) for ours in self.defines or ({},)),
            f"{other.options} {self.options}".strip(),
            self.timeout or other.timeout,
            self.tolerance.over(other.tolerance),
        )


@dataclass(frozen=True)
class Packed:
    """The sizes at which `clport run` launched a port, with several of the kernel's work-groups in one."""

    global_size: tuple[int, ...]
    local_size: tuple[int, ...]


@dataclass(frozen=True)
class Launch:
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None = None
    arguments: Mapping[str | int, Argument] = field(default_factory=dict)
    """The arguments, by the parameter's name or position."""
    offset: tuple[int, ...] | None = None
    name: str = ""
    conditions: Conditions = Conditions()
    packed: Packed | None = None
    """The packed sizes, which apply only to the port that the file names."""


@dataclass(frozen=True)
class LaunchFile:
    launches: tuple[Launch, ...] = ()
    conditions: Conditions = Conditions()
    port: Path | None = None
    """The port that these launches ran, relative to the launch file's folder."""
