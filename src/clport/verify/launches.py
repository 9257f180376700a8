"""What a launch file says, as data. `launch_file.py` reads and writes it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from clport.device.jobs import LocalMemory, Sampler

Number: TypeAlias = int | float
Defines: TypeAlias = Mapping[str, str | None]
"""A value of None leaves the macro undefined."""


class LaunchError(ValueError):
    """A launch cannot be read, or does not fit its kernel."""


@dataclass(frozen=True)
class Tolerance:
    """A float matches if it is within `absolute + relative * abs(reference)`. None says nothing."""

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
    """The argument's position, unless it is given."""
    range: tuple[Number, Number] | None = None
    """From the first, up to but not including the second."""


@dataclass(frozen=True)
class Fill:
    value: Number


@dataclass(frozen=True)
class Stored:
    """A `.npy` file. An array of `uint8` is the raw bytes of any type."""

    path: Path
    """From the launch file's folder."""


Data: TypeAlias = Seeded | Fill | Stored


@dataclass(frozen=True)
class Scalar:
    """Also a vector. Bytes are passed as they are, so they can be a struct."""

    value: Number | tuple[Number, ...] | bytes
    type: str | None = None
    """In OpenCL C. None takes the parameter's."""


@dataclass(frozen=True)
class Buffer:
    count: int | None = None
    """Of elements of `type`. Stored data needs none."""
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
    """The very buffer or image of another argument."""

    argument: str | int


@dataclass(frozen=True)
class Null:
    """A null pointer."""


Argument: TypeAlias = Scalar | Buffer | Image | Sampler | LocalMemory | Same | Null


@dataclass(frozen=True)
class Conditions:
    """What a file says for all its launches, or a launch for itself."""

    defines: tuple[Defines, ...] = ()
    """A launch runs once with each set."""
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
    """By the parameter's name or position."""
    offset: tuple[int, ...] | None = None
    name: str = ""
    conditions: Conditions = Conditions()
    packed: Packed | None = None
    """Only for the file's `port`."""


@dataclass(frozen=True)
class LaunchFile:
    launches: tuple[Launch, ...] = ()
    conditions: Conditions = Conditions()
    port: Path | None = None
    """The one that these launches ran, from the launch file's folder."""
