"""Finds the statements through which the sums of matrix products can stay in the tensor cores' layout.

That layout permutes the sums of a whole warp among its lanes and components. Code cannot tell, if it only
moves whole tiles or works on all their elements alike, and if all lanes do so together.
"""

from __future__ import annotations

from typing import NamedTuple

from clport.compiler.analysis.fragments.control import Control
from clport.compiler.analysis.fragments.operands import A, B, Loaded, Operand
from clport.compiler.analysis.fragments.scope import Bodies, ObstacleError, Scope
from clport.compiler.analysis.fragments.sums import Sums, is_tile_product
from clport.compiler.analysis.parts import Part
from clport.compiler.sema.body import Body
from clport.syntax.tree import Node

__all__ = ["ObstacleError", "Region", "is_tile_product", "region_of"]


class Region(NamedTuple):
    """A statement that runs with all its tiles of sums in fragments."""

    statement: Node
    products: frozenset[Node]
    """The calls that add to those tiles, in it and in its helpers."""
    sums: tuple[Part, ...]
    """The tiles that outlive it, which are converted before it and after it."""
    inputs: tuple[str, ...]
    """The variables that must be the same in all lanes as it starts."""
    loads_rows: bool
    """Whether its 2D block reads load the operand `a` in fragments. Otherwise shuffles convert it."""
    column_places: tuple[Node, ...]
    """If they can load `b` so too, the arguments that place it. The warp must agree on those."""
    shares_columns: bool = False
    """Whether it is known to, so that its sub-groups load one `b` together."""
    needs_whole_rows: bool = False
    """Whether the work-group must be a multiple of the sub-group wide, which gives each block one address."""


def region_of(statement: Node, owner: Body, bodies: Bodies) -> Region:
    """Raises `ObstacleError` if the statement could tell how its sums are laid out."""
    scope = Scope(statement, owner, bodies)
    control = Control(scope)
    web = Sums(scope, control)
    products = [(body, call) for body, call in scope.calls if is_tile_product(body, call)]
    for body, call in products:
        web.add(body, call)
    return Region(
        statement,
        frozenset(call for _, call in products),
        tuple(web.outer),
        tuple(control.inputs),
        bool(_places_of(A, scope, control.inputs)),
        _places_of(B, scope, control.inputs),
    )


def _places_of(operand: Operand, scope: Scope, inputs: list[str]) -> tuple[Node, ...]:
    """Returns where an operand is loaded from, if it can be loaded in fragments.

    That may add no input, since lanes that differed in one would lose the tensor cores altogether.
    """
    control = Control(scope)
    try:
        places = Loaded(scope, control, operand).gather()
    except ObstacleError:
        return ()
    return tuple(places) if set(control.inputs) <= set(inputs) else ()
