"""Tells from their text what helpers do through the pointers that they are given."""

from __future__ import annotations

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from clport.compiler.analysis.lockstep.read_backs import Handling, handling
from clport.compiler.sema.unit import Unit
from clport.syntax.outline import Item

_NOTHING = Handling(False, False)
_KNOWN: WeakKeyDictionary[Unit, dict[tuple[str, int], Handling]] = WeakKeyDictionary()


class HelperUses:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._known = _KNOWN.setdefault(unit, {})

    def __call__(self, name: str, position: int) -> Handling:
        """Returns what any definition of a name does through the parameter at a position."""
        if (name, position) not in self._known:
            self._known[name, position] = _NOTHING  # in case it calls itself
            items = (item for each in self._unit.named.get(name, ()) for item in each.items)
            found = [each for item in items for each in self._in_item(item, name, position)]
            self._known[name, position] = Handling(any(e.loads for e in found), any(e.stores for e in found))
        return self._known[name, position]

    def _in_item(self, item: Item, name: str, position: int) -> Iterator[Handling]:
        head = item.texts[: item.body]
        start = head.index(name) if name in head else 0
        parameters = " ".join(head[start:]).split(",")
        words = parameters[position].partition("[")[0].split() if position < len(parameters) else []
        if "*" in head[:start]:  # its caller may do anything with the pointer that it returns
            yield Handling(True, True)
        elif names := [each for each in words if each.isidentifier()]:
            yield handling(item.listing[len("\n".join(head)) + 1 :], names[-1], self)
