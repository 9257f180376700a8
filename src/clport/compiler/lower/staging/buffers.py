"""Where one function's published variables lie. The board ends where the scratch begins."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from clport.compiler.analysis.staging import StagedValue
from clport.compiler.sema.body import Body
from clport.syntax.tree import Node


class UnpublishableError(Exception):
    """What the passes found later leaves no room or no scratch for the publications that were planned."""


@dataclass(frozen=True)
class StagingBuffer:
    end: int
    """The bytes for each work-item, with those of other functions' boards that may be in use."""
    is_tentative: bool
    staged_values: tuple[StagedValue, ...] = ()
    places: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """By the variable's name: how far from the scratch it starts, and its bytes."""
    alignment: int = 16

    def with_added(self, staged_value: StagedValue, body: Body) -> StagingBuffer | None:
        """None if its reads are served already, or if another variable of that name needs the place."""
        if not self.reads.isdisjoint(read.call for read in staged_value.reads):
            return None
        name, element = staged_value.name, staged_value.element
        added = replace(self, staged_values=(*self.staged_values, staged_value))
        if name not in self.places:
            end = -(-(self.end + staged_value.size) // element) * element
            places = {**self.places, name: (end, staged_value.size)}
            return replace(added, end=end, places=places, alignment=max(self.alignment, element))
        namesakes = [each for each in self.staged_values if each.name == name]
        is_alike = (namesakes[0].element, namesakes[0].size) == (element, staged_value.size)
        return (
            added if is_alike and not any(_overlap(body, each, staged_value) for each in namesakes) else None
        )

    @staticmethod
    def suffix(staged_value: StagedValue) -> str:
        return (
            "_GATHER"
            if staged_value.gather
            else ("", "_ARRAY", "_MATRIX")[staged_value.variable.legacy_type.rank]
        )

    @property
    def declarations(self) -> str:
        """What goes at the top of the function."""
        return "".join(
            f" CLPORT_PLACE({name}, {start}, {size})" for name, (start, size) in self.places.items()
        )

    @property
    def statements(self) -> dict[Node, str]:
        """What goes before each statement."""
        stores: dict[Node, list[str]] = {}
        for each in self.staged_values:
            names = f"{each.name}, {each.variable.name}" if each.gather else each.name
            stores.setdefault(each.before, []).append(f"CLPORT_PUBLISH{self.suffix(each)}({names})")
        return {node: " ".join(["CLPORT_MEET", *marks, "CLPORT_MEET"]) for node, marks in stores.items()}

    @property
    def loads(self) -> set[Node]:
        """The shuffles that are no longer exchanges, in any build."""
        return set() if self.is_tentative else self.reads

    @property
    def reads(self) -> set[Node]:
        return {read.call for each in self.staged_values for read in each.reads}


def _overlap(body: Body, *staged_values: StagedValue) -> bool:
    position = body.symbols.position

    def extent(staged_value: StagedValue) -> tuple[int, int]:
        """To the end of the statement that holds the last read, since that may be a loop."""
        block, last = body.symbols.parent[staged_value.before], staged_value.reads[-1].call
        node = next(each for each in body.ancestors(last) if body.symbols.parent[each] is block)
        while children := node.children():
            node = max(children, key=position.__getitem__)
        return position[staged_value.before], position[node]

    earlier, later = sorted(map(extent, staged_values))
    return later[0] <= earlier[1]
