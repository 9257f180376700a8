"""The requests that a device's process takes, and its replies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from clport.device.logs import DriverMessage

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Argument: TypeAlias = NDArray[Any] | np.generic | "LocalMemory" | "Image" | "Sampler" | None
    Buffers: TypeAlias = dict[int, NDArray[Any]]


@dataclass(frozen=True)
class LocalMemory:
    """A `__local` pointer argument."""

    size_in_bytes: int


@dataclass(frozen=True, eq=False)
class Image:
    """An image argument.

    `kind` is `1d`, `1d-buffer`, `2d`, `2d-array` or `3d`. The format has OpenCL's names, without `CL_`.
    """

    kind: str
    size: tuple[int, ...]
    order: str
    channel: str
    pixels: NDArray[Any]


@dataclass(frozen=True)
class Sampler:
    """A sampler argument. Its modes have OpenCL's names, without `CL_ADDRESS_` and `CL_FILTER_`."""

    addressing: str = "none"
    filter: str = "nearest"
    is_normalized: bool = False


@dataclass(frozen=True)
class Launch:
    """One call of a kernel.

    An array becomes a buffer that starts as its copy, so launches do not see each other's writes. An array
    given twice in one launch is one buffer. A scalar must be NumPy's, which states its size. None is a null
    pointer.
    """

    kernel: str
    global_size: Sequence[int]
    local_size: Sequence[int] | None
    arguments: Sequence[Argument]
    offset: Sequence[int] | None = None


@dataclass(frozen=True)
class KernelFacts:
    """The facts that the driver reports of a kernel that it built."""

    local_memory: int
    """The bytes of local memory that it uses, without its `__local` arguments."""
    required_size: tuple[int, ...] | None
    max_work_group_size: int


@dataclass(frozen=True)
class BuildResult:
    """The result of a build. `ok` means that it succeeded and that each kernel could be created.

    When it is false, `messages` holds at least one error.
    """

    ok: bool
    device: str
    log: str
    messages: tuple[DriverMessage, ...]
    kernels: Mapping[str, KernelFacts] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class RunResult:
    """The result of a run. `buffers[i][j]` is argument `j` after launch `i`. Only Oclgrind has `findings`."""

    build: BuildResult
    buffers: tuple[Buffers, ...]
    findings: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """A job asks the child process to build a source and run launches."""

    source: bytes
    options: str
    launches: tuple[Launch, ...]
    is_built: bool = False
    """Whether to reuse the program of the previous job."""


@dataclass(frozen=True)
class Reply:
    """A reply is the child process's answer to a job, unless it sends a `DeviceError`."""

    device: str
    built: bool
    log: str
    buffers: tuple[Buffers, ...] = ()
    kernels: Mapping[str, KernelFacts] = field(default_factory=dict)
    seconds: float = 0.0
    """The time spent on building and running."""
