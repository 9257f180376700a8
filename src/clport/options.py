"""What the user says about one port."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from clport.targets import TARGETS

SUB_GROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
ASSUMED_SIZE = 16

_DEFINE = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", re.ASCII)


class OptionError(ValueError):
    """An option has a value that it cannot take."""


@dataclass(frozen=True)
class Options:
    target: str = "auto"
    defines: Mapping[str, str] | None = None
    """None for a template, whose macros the host may define in any way. Otherwise, all of them."""
    include_dirs: tuple[Path, ...] = ()
    sub_group_size: int | None = None
    local_size: tuple[int, int, int] | None = None
    local_memory: int | None = None
    kernel_sizes: Mapping[str, int] = field(default_factory=dict)
    """Sub-group sizes by kernel name, which go before `sub_group_size`."""

    def size_for(self, kernel: str) -> int | None:
        """The sub-group size of a kernel that states none, if the user gave one."""
        return self.kernel_sizes.get(kernel, self.sub_group_size)

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise OptionError(f"the target must be one of {', '.join(TARGETS)}, not {self.target!r}")
        for size in (self.sub_group_size, *self.kernel_sizes.values()):
            if size is not None and size not in SUB_GROUP_SIZES:
                raise OptionError(f"the sub-group size must be a power of two up to 128, not {size}")
        if self.local_size is not None and (len(self.local_size) != 3 or min(self.local_size) < 1):
            raise OptionError(f"the local size must be three positive numbers, not {self.local_size}")
        if self.local_memory is not None and self.local_memory < 1:
            raise OptionError(f"the local memory must be a positive number of bytes, not {self.local_memory}")
        for name, value in (self.defines or {}).items():
            if re.search(r"(?<![\\\r])[\r\n]", value):
                raise OptionError(f"the value of {name} must be one line")
            if not _DEFINE.fullmatch(name):
                raise OptionError(f"{name!r} is not a macro's name")
