"""A kernel as one build has it. Evidence must hold in one build, and a merged template joins several."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace

from clport.base.caching import cached_property
from clport.compiler.sema.body import Bodies, Body
from clport.compiler.sema.file_scope import FileScope
from clport.compiler.sema.geometry import UNKNOWN_SHAPE, Shape, attributes, integer
from clport.compiler.sema.unit import Function, Unit
from clport.syntax.outline import Item
from clport.syntax.parser import ParseError
from clport.syntax.preprocessor import Configuration


class Build(Bodies):
    """The bodies of a unit's functions in one configuration."""

    def __init__(self, unit: Unit, configuration: Configuration, shape: Shape, code: Hashable) -> None:
        super().__init__(unit)
        self._configuration = configuration
        self.shape = shape
        """The kernel's `reqd_work_group_size`."""
        self.code = code
        """What tells it from the source's other builds and kernels."""
        self.held: dict[Function, Body | None] = {}

    @cached_property
    def file(self) -> FileScope:
        return FileScope(self._unit, self._configuration)

    def item_of(self, function: Function) -> Item | None:
        return _item_in(self._configuration, function)

    def of(self, function: Function) -> Body | None:
        if function not in self.held:
            self.held[function] = self._parsed(function)
        return self.held[function]

    def _parsed(self, function: Function) -> Body | None:
        if not (item := self.item_of(function)):
            return None
        try:
            whole = self._unit.tree_of(function) if len(function.items) == 1 else self._unit.parse(item)
        except ParseError:
            return None
        if isinstance(whole, ParseError):
            return None
        body = self._read(function, whole)
        for call, callee in body.calls.items():
            if len(callee.functions) > 1:  # `#if` may give one name several definitions
                body.calls[call] = replace(callee, functions=list(filter(self.item_of, callee.functions)))
        return body


def builds_of(unit: Unit, kernel: Function) -> Iterator[Build]:
    """Yields the builds that give the kernel or its helpers different code. Each ends with the next."""
    seen = set()
    for stated in attributes(unit, kernel):
        items = (_item_in(stated.configuration, each) for each in kernel.reach)
        if (code := tuple(item and item.listing for item in items)) not in seen:
            seen.add(code)
            x, y, z = map(integer, stated.shape) if stated.shape else UNKNOWN_SHAPE
            build = Build(unit, stated.configuration, (x, y, z), (kernel.offset, code))
            try:
                yield build
            finally:
                build.held.clear()  # each body refers to it


def _item_in(configuration: Configuration, function: Function) -> Item | None:
    return next((item for build, item in function.variants if build is configuration), None)
