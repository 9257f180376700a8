"""What `clport run` decided, for each porter that the command's processes start."""

from __future__ import annotations

from typing import NamedTuple


class Session(NamedTuple):
    profile: str
    """The target, as a saved profile."""
    lowering: str
    vendor: str | None
    """Whose extension macros sources see. None leaves it to be inferred."""
    sub_group_size: int | None
    kernel_sizes: dict[str, int]
    is_simulated: bool
    has_wrong_ids: bool
    """Whether the driver's ids leave out a launch's offset, and are wrong in a short work-group."""
    optimize: bool
    identity: str
    """A digest of all the above and of clport itself: whatever changes a port, but the program."""
    cache: str | None = None
    capture: str | None = None
    is_quiet: bool = False
