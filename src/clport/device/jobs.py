"""What is asked of a device, and what it answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from clport.device.logs import DriverMessage

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Argument: TypeAlias = NDArray[Any] | np.generic | "LocalMemory"
    Buffers: TypeAlias = dict[int, NDArray[Any]]


@dataclass(frozen=True)
class LocalMemory:
    """A `__local` pointer argument."""

    size_in_bytes: int


@dataclass(frozen=True)
class Launch:
    """One call of a kernel.

    An array becomes a buffer that starts as its copy, so launches do not see each other's writes. An array
    given twice in one launch is one buffer. A scalar must be NumPy's, which states its size.
    """

    kernel: str
    global_size: Sequence[int]
    local_size: Sequence[int] | None
    arguments: Sequence[Argument]


@dataclass(frozen=True)
class BuildResult:
    """`ok` means that the program built and that each of its kernels could be created.

    When it is false, `messages` holds at least one error.
    """

    ok: bool
    device: str
    log: str
    messages: tuple[DriverMessage, ...]


@dataclass(frozen=True)
class RunResult:
    """`buffers[i][j]` is argument `j` after launch `i`. Only Oclgrind has `findings`."""

    build: BuildResult
    buffers: tuple[Buffers, ...]
    findings: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """Sent to the child process."""

    source: bytes
    options: str
    launches: tuple[Launch, ...]


@dataclass(frozen=True)
class Reply:
    """Sent back by the child process, unless it sends a `DeviceError`."""

    device: str
    built: bool
    log: str
    buffers: tuple[Buffers, ...] = ()
