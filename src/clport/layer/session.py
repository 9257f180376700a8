"""The decisions of `clport run`, as passed to each compile server that the command's processes start."""

from __future__ import annotations

from typing import NamedTuple


class Session(NamedTuple):
    profile: str
    """The target, as a saved profile."""
    lowering: str
    vendor: str | None
    """The vendor whose extension macros sources see, or None to infer it."""
    sub_group_size: int | None
    kernel_sizes: dict[str, int]
    is_simulated: bool
    has_wrong_ids: bool
    """Whether the driver's ids leave out a launch's offset, and are wrong in a non-uniform NDRange."""
    optimize: bool
    fingerprint: str
    """A digest of the fields above and of clport itself: all that a port depends on but the program."""
    cache: str | None = None
    capture: str | None = None
    is_quiet: bool = False
