"""What a port needs of the shims."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from clport.catalog.matrices import Overload


class Trait(Enum):
    """Something in a source without which a shim, or a part of one, can be left out."""

    BRANCHES = auto()
    """It has control flow of its own, or calls code that may."""
    COMPUTED_FLAGS = auto()
    """A barrier's or a fence's flags are not written out."""
    LANE_INDEX = auto()
    """It can see its lane, and so may index by it."""
    PASTED_NAMES = auto()
    """A macro may make a built-in's name."""
    COMMON_SOURCE = auto()
    """All the lanes of a shuffle may read the same one."""
    HIDDEN_NEGATIONS = auto()
    """It may negate a number where no mark can stand, as in a host's macro."""
    NAMED_SIZE = auto()
    """A sub-group's size is known only when the port is built."""
    BEYOND_WARP = auto()
    """A sub-group may be wider than a warp."""
    OUT_OF_STEP = auto()
    """The sub-groups of a warp may come to different exchanges."""
    PARTIAL_BARRIERS = auto()
    """Some of them may come to a barrier that the others skip."""


@dataclass
class Needs:
    """The needs of one lowering, one port, or all the ports that share a shim header."""

    builtins: set[str] = field(default_factory=set)
    on_images: set[str] = field(default_factory=set)
    """The block reads and writes that are given an image. `builtins` has those that are given a pointer."""
    variadic: set[str] = field(default_factory=set)
    """The built-ins whose macro must take any number of arguments, which older compilers do not allow."""
    withheld: set[str] = field(default_factory=set)
    """The built-ins that only a host's macro could call. They must not reach the device's own."""
    parts: set[str] = field(default_factory=set)
    """The templates in `shims/common`."""
    polyfills: set[str] = field(default_factory=set)
    """The templates in `shims/polyfills`, each as `name` or `name:argument`."""
    claims: set[str] = field(default_factory=set)
    """The extensions of which the port must know whether the compiler itself has them."""
    attributes: set[str] = field(default_factory=set)
    supplied: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    switches: set[str] = field(default_factory=set)
    """The macros that a profile chose, from `TargetFeatures`."""
    vendors: set[str] = field(default_factory=set)
    """The source's vendor, unless it is Intel."""
    lacking: set[str] = field(default_factory=set)
    """The features that the original calls for, and that its vendor's compiler may lack."""

    operands: set[str] = field(default_factory=set)
    """The values that are exchanged, each as `operation:type`, with no type for any."""
    products: set[tuple[str, Overload]] = field(default_factory=set)
    """The matrix products that are called, by name and overload."""
    traits: set[Trait] = field(default_factory=set)

    def add(self, other: Needs) -> None:
        for name, values in vars(other).items():
            if values:
                getattr(self, name).update(values)
