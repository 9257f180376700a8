"""Runs many probes in one kernel, under one shape of control flow, and compares them with their models."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
import numpy as np

from clport.device import BuildError, DeviceError, Launch, Worker
from clport.device.discovery import language_option
from clport.probe.model import ALL_BITS, Item, Probe, Scope
from clport.targets.profile import Profile

_GROUPS = 2
_ROW = 16
"""The width of a work-group. It has two dimensions, since PoCL makes a sub-group of each row."""
_SLACK = 8
"""The slots for each work-item, since a driver that ends sub-groups with a row leaves gaps between them."""
_SPARE_WORDS = 16
_UNWRITTEN = 0xDEADBEEF
_DATA = np.random.default_rng(0).integers(0, 1 << 32, 1 << 14, np.uint32)


@dataclass(frozen=True)
class Flow:
    """A flow is a shape of control flow around a block of probes."""

    name: str
    opening: str
    """The code that leads to the block of probes, and declares `turn`."""
    last_turn: Callable[[Item], int | None]
    """A work-item's last value of `turn`, or None if it never enters the block."""
    scopes: tuple[Scope, ...] = (Scope.SUB_GROUP, Scope.ANY_LANES)
    """The scopes of the built-ins that may be called under it."""

    def admits(self, probe: Probe) -> bool:
        return probe.scope in self.scopes and (self is STRAIGHT or not probe.is_variant)


STRAIGHT = Flow("in straight code", "const uint turn = 0;", lambda w: 0, tuple(Scope))
DIVERGENT = (
    Flow(
        "under a branch that some sub-groups take",
        "const uint turn = 0; if (sub_group % 2)",
        lambda w: 0 if w.sub_group % 2 else None,
    ),
    Flow(
        "after some sub-groups have returned",
        "const uint turn = 0; if (sub_group % 3 == 1) return;",
        lambda w: None if w.sub_group % 3 == 1 else 0,
    ),
    Flow(
        "in a loop that sub-groups leave at different times",
        "for (uint turn = 0; turn <= sub_group % 3; ++turn)",
        lambda w: w.sub_group % 3,
    ),
    Flow(
        "under a branch that some lanes take",
        "const uint turn = 0; if (y % 4)",
        lambda w: 0 if w.y % 4 else None,
        (Scope.ANY_LANES,),
    ),
)


@dataclass(frozen=True)
class TrialFailure:
    """A trial failure says why a kernel of probes did not pass."""

    reason: str
    is_build: bool = False
    suspects: tuple[Probe, ...] = ()
    """The probes that gave wrong numbers, or that the build log names."""
    cleared: tuple[Probe, ...] = ()


@dataclass(frozen=True)
class Runner:
    worker: Worker
    profile: Profile

    @property
    def items(self) -> int:
        """The work-group size: two of the widest sub-groups, yet small enough for a large kernel."""
        wanted = max(64, 2 * max(self.profile.sub_group_widths or (0,)))
        return 1 << min(wanted, 256, self.profile.max_work_group_size or wanted).bit_length() - 1

    def attempt(self, probes: Sequence[Probe], flow: Flow, has_sub_groups: bool) -> TrialFailure | None:
        try:
            places, results = self._run(probes, flow, has_sub_groups)
        except BuildError as error:
            first = next(each for each in error.result.messages if each.severity == "error")
            words = _names_in(error.result.log)
            named = tuple(probe for probe in probes if probe.name in words)
            return TrialFailure(f"does not build: {_first_line(first.text)}", True, named)
        except DeviceError as error:
            return TrialFailure(_first_line(str(error)).rstrip(":"))
        items = _active_items(places, self.items, flow)
        if items is None:
            return TrialFailure("the ids and sizes of sub-groups do not fit together")
        faults = {probe: _mismatch(probe, items, row) for probe, row in zip(probes, results, strict=False)}
        wrong = {probe: text for probe, text in faults.items() if text}
        if not wrong:
            return None
        right = tuple(probe for probe in probes if probe not in wrong)
        return TrialFailure(next(iter(wrong.values())), False, tuple(wrong), right)

    def _run(
        self, probes: Sequence[Probe], flow: Flow, has_sub_groups: bool
    ) -> tuple[list[list[int]], list[list[int]]]:
        items, row = self.items, min(_ROW, self.items)
        claims = {claim for probe in probes for claim in probe.claims}
        claims |= {"cl_khr_subgroups"} if has_sub_groups else set()
        source = _template().render(
            extensions=sorted(claims & (self.profile.extensions or frozenset())),
            has_sub_groups=has_sub_groups,
            flow=flow,
            probes=probes,
            items=items,
            all_items=_GROUPS * items,
            slots=_SLACK * items,
            spare_words=_SPARE_WORDS,
        )
        places = np.zeros((_GROUPS * items, 4), np.uint32)
        results = np.full((len(probes) or 1, _GROUPS * items), _UNWRITTEN, np.uint32)
        spares = np.zeros(_GROUPS * _SLACK * items * _SPARE_WORDS, np.uint32)
        shape = (row, items // row)
        launch = Launch("probe", (_GROUPS * row, shape[1]), shape, [_DATA, places, results, spares])
        buffers = self.worker.run(source, language_option(self.profile), [launch]).buffers[0]
        return buffers[1].tolist(), buffers[2].tolist()


@functools.cache
def _template() -> jinja2.Template:
    text = Path(__file__).with_name("kernel.cl.j2").read_text(encoding="utf-8")
    return jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined).from_string(text)


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _names_in(log: str) -> set[str]:
    """Returns the words of a log, with names demangled from `_Z`, the length, the name and the parameters."""
    mangled = re.findall(r"_Z(\d+)(\w+)", log)
    return {*re.findall(r"\w+", log), *(rest[: int(length)] for length, rest in mangled)}


def _active_items(places: list[list[int]], items: int, flow: Flow) -> list[Item | None] | None:
    """Returns each work-item as it reaches the probes, or None for one that does not.

    The driver chooses who shares a sub-group. The whole result is None if its ids are inconsistent.
    """
    data, words = _DATA.tobytes(), _DATA.tolist()
    active: list[Item | None] = []
    for first in range(0, len(places), items):
        own_places = places[first : first + items]
        if not _are_consistent(own_places):
            return None
        group: list[Item] = []
        peers: dict[int, dict[int, Item]] = {}
        for id, (sub_group, lane, width, size) in enumerate(own_places):
            x, y, z = words[3 * (first + id) : 3 * (first + id + 1)]
            item = Item(
                x, y, z, id, sub_group, lane, width, size, data, peers.setdefault(sub_group, {}), group
            )
            group.append(item)
            turn = flow.last_turn(item)
            active.append(None if turn is None else replace(item, x=(x + turn) & ALL_BITS))
    for member in sorted(filter(None, active), key=lambda each: each.lane):
        member.peers[member.lane] = member
    return active


def _are_consistent(places: list[list[int]]) -> bool:
    """Returns whether sub-groups and lanes are numbered from zero with no gap, and agree with the sizes."""
    sizes = {sub_group: size for sub_group, _, _, size in places}
    width = places[0][2]
    if sum(sizes.values()) != len(places) or not max(sizes.values()) <= width <= 1024:
        return False
    return sorted(places) == [
        [sub_group, lane, width, sizes[sub_group]]
        for sub_group in range(len(sizes))
        for lane in range(sizes.get(sub_group, 0))
    ]


def _mismatch(probe: Probe, active: Sequence[Item | None], results: Sequence[int]) -> str | None:
    for index, (item, result) in enumerate(zip(active, results, strict=True)):
        if item is None:
            if result != _UNWRITTEN:
                return f"work-item {index} makes a call that it should skip"
        elif (expected := probe.model(item)) is not None and result != expected & ALL_BITS:
            return f"work-item {index} gets {result:#x}, not {expected & ALL_BITS:#x}"
    return None
