"""A probe is one use of a built-in, in OpenCL C and again in Python."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from clport.targets.profile import Profile

ALL_BITS = 0xFFFFFFFF
SUB_GROUPS = ("cl_khr_subgroups", "__opencl_c_subgroups", "cl_intel_subgroups")
WORK_GROUP_COLLECTIVES = "__opencl_c_work_group_collective_functions"


class Scope(Enum):
    """A scope is the set of work-items that must reach a call together."""

    WORK_GROUP = auto()
    """The whole work-group. Built-ins that have nothing to do with sub-groups have this scope too."""
    SUB_GROUP = auto()
    ANY_LANES = auto()


@dataclass
class Item:
    """A work-item. The kernel has a variable for each number here."""

    x: int
    y: int
    z: int
    id: int
    sub_group: int
    lane: int
    width: int
    size: int
    """The size of its own sub-group, which may be less than `width`."""
    data: bytes = field(repr=False)
    """The kernel's buffer `in`."""
    peers: dict[int, Item] = field(repr=False)
    """The lanes of its sub-group that reach the call, in order."""
    group: list[Item] = field(repr=False)

    def x_of(self, lane: int) -> int | None:
        return self.peers[lane].x if lane in self.peers else None

    def y_of(self, lane: int) -> int | None:
        return self.peers[lane].y if lane in self.peers else None


Model = Callable[[Item], int | None]
"""A model returns a work-item's expected result, or None where the specification leaves it undefined."""


@dataclass(frozen=True)
class Probe:
    name: str
    claims: tuple[str, ...]
    """The extensions or features, any one of which promises it. With none, every device is tested."""
    code: str
    """The OpenCL C expression under test, which is converted to `uint`."""
    model: Model
    scope: Scope = Scope.WORK_GROUP
    before: str = ""
    """The statements that must run before `code`."""
    is_variant: bool = False
    """Whether it differs from another probe only by type, and so runs only in straight code."""

    def is_claimed_by(self, profile: Profile) -> bool:
        if WORK_GROUP_COLLECTIVES in self.claims and (2, 0) <= (profile.language or (1, 0)) < (3, 0):
            return True  # they became optional only in 3.0
        return not self.claims or any(profile.has(claim) for claim in self.claims)


@dataclass(frozen=True)
class Operator:
    name: str
    apply: Callable[[int, int], int]
    identity: int

    def fold(self, values: Iterable[int]) -> int:
        return functools.reduce(lambda a, b: self.apply(a, b) & ALL_BITS, values, self.identity)


ADD, MUL = Operator("add", operator.add, 0), Operator("mul", operator.mul, 1)
MIN, MAX = Operator("min", min, ALL_BITS), Operator("max", max, 0)
AND, OR = Operator("and", operator.and_, ALL_BITS), Operator("or", operator.or_, 0)
XOR = Operator("xor", operator.xor, 0)

Members = Callable[[Item], Sequence[Item]]


def scans(members: Members) -> Iterator[tuple[str, Members]]:
    """Yields the reduction and the two scans, each with the members whose values go into it."""

    def up_to(item: Item, inclusive: bool) -> Sequence[Item]:
        everyone = members(item)
        return everyone[: [each.id for each in everyone].index(item.id) + inclusive]

    yield "reduce", members
    yield "scan_inclusive", functools.partial(up_to, inclusive=True)
    yield "scan_exclusive", functools.partial(up_to, inclusive=False)


def fold(
    name: str, claims: tuple[str, ...], scope: Scope, how: Operator, of: Members, rest: str = ""
) -> Probe:
    # The operands are odd, or a product would soon be zero.
    return Probe(name, claims, f"{name}(x | 1{rest})", lambda w: how.fold(e.x | 1 for e in of(w)), scope)


def vote(
    name: str, claims: tuple[str, ...], scope: Scope, how: Operator, of: Members, rest: str = ""
) -> Probe:
    """Returns a probe that votes three times: where members differ, all say no, and all say yes."""

    def model(w: Item) -> int:
        votes = [(each.x & 1) + 2 * (each.x == each.y) + 4 * (each.x != each.y) for each in of(w)]
        return how.fold(votes) & 7

    code = f"!!{name}((int)(x & 1){rest}) + 2 * !!{name}(x == y{rest}) + 4 * !!{name}(x != y{rest})"
    return Probe(name, claims, code, model, scope)
