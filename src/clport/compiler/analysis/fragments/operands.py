"""The web of a product's operand, which 2D block reads can load in fragments with far fewer instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clport.catalog.tiles import TILES, Style, Tile
from clport.compiler.analysis.aliases import uses_of
from clport.compiler.analysis.fragments.control import Control
from clport.compiler.analysis.fragments.scope import ObstacleError, Scope
from clport.compiler.analysis.fragments.sums import is_tile_product
from clport.compiler.analysis.fragments.web import SEEN, Path, Web
from clport.compiler.analysis.graph.flow import flow_of
from clport.compiler.sema.body import Body
from clport.compiler.sema.names import Variable
from clport.compiler.sema.types import Pointer
from clport.syntax import tree
from clport.syntax.tree import Node, unwrapped

_PLACING = 5
"""A read's first arguments are the address, the width, the height, the pitch and the coordinate."""


class Operand(NamedTuple):
    position: int
    """Among a product's arguments."""
    size: int
    """The bytes of it that a lane holds."""
    is_filled_by: Callable[[Tile], bool]


A = Operand(0, 16, lambda tile: tile.fills_rows)
B = Operand(1, 32, lambda tile: bool(tile.fragment_places))


class Loaded(Web):
    """It holds one operand of all the scope's products, and all that its reads of such a shape load."""

    def __init__(self, scope: Scope, control: Control, operand: Operand) -> None:
        super().__init__(scope, control, operand.size)
        self._operand = operand

    def gather(self) -> list[Node]:
        """Returns the arguments that say where those reads load from."""
        places: list[Node] = []
        for body, call in self._scope.calls:
            if tile := self._read(body, call):
                self._control.keep_in_step(body, call)
                self.add(body, _destination(call) if tile.style is Style.ARRAY else call)
                places += call.arguments[:_PLACING]
        if not places:
            raise ObstacleError("no 2D block read loads it", self._scope.owner.definition)
        for body, call in self._scope.calls:
            if is_tile_product(body, call):
                self.add(body, call.arguments[self._operand.position])
        return places

    def _read(self, body: Body, call: Node) -> Tile | None:
        tiles = (TILES.get(each.name) for each in body.calls[call].builtins)
        return next((each for each in tiles if each and self._operand.is_filled_by(each)), None)

    def _add_builtin(self, body: Body, call: tree.Call) -> None:
        if not self._read(body, call):
            raise ObstacleError(SEEN, call)

    def _add_argument(self, body: Body, argument: Node) -> bool:
        user = body.symbols.parent[argument]
        if isinstance(user, tree.Call) and is_tile_product(body, user):
            return argument is user.arguments[self._operand.position]
        while isinstance(user, tree.Cast | tree.Parenthesized):
            user = body.symbols.parent[user]
        return isinstance(user, tree.Call) and bool(self._read(body, user)) and argument is _destination(user)

    def _add_outer(self, variable: Variable, path: Path) -> None:
        """It must hold nothing before the scope or after it, since nothing converts it."""
        owner, uses = self._scope.owner, self._scope.uses(self._scope.owner, variable)
        is_fresh = not (
            variable.is_parameter or variable.declarators[0].initializer or isinstance(variable.type, Pointer)
        )
        if not is_fresh or uses != uses_of(owner, variable) or flow_of(owner).repeats(self._scope.statement):
            raise ObstacleError(f"`{variable.name}` outlives the statement", variable.declarators[0])


def _destination(read: tree.Call) -> Node:
    """Returns the pointer that a read stores through, as it was before any casts."""
    pointer = unwrapped(read.arguments[-1])
    while isinstance(pointer, tree.Cast):
        pointer = unwrapped(pointer.operand)
    return pointer
