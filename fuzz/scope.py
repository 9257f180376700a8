"""What the generator knows at a point in a kernel, which is what keeps its kernels well-defined."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

from . import memory_tree as m
from . import tree as t


class Level(IntEnum):
    """The largest set of work-items that is sure to agree on a value, or to take a branch together."""

    GROUP = 0
    SUB_GROUP = 1
    CLUSTER = 2  # a few adjacent lanes: they may shuffle among themselves while the others are inactive
    LANE = 3


@dataclass(frozen=True)
class Variable:
    name: str
    level: Level
    writable: bool = True
    length: int = 0  # of an array


@dataclass(frozen=True)
class Handle:
    """A pointer that is kept somewhere. One to shared memory points to the first lane's word of a row."""

    pointer: m.Named | m.Held
    level: Level  # of the pointer; and for a private one, of the variables that it may point to
    targets: tuple[Variable, ...] = ()  # those variables
    is_own: bool = False  # instead, it points to a word of the row that no other lane's points to


@dataclass(frozen=True)
class Exit:
    """A jump that is allowed here. The code it skips was generated for control as divergent as `level`."""

    jump: t.Jump
    level: Level
    survivors: frozenset[Variable]


@dataclass(frozen=True)
class Signature:
    helper: t.Helper
    control: Level  # the most divergent control it may be called under
    parameters: tuple[Level, ...]
    result: Level
    stores: bool = False  # to memory that its caller may read, so its call must be a whole statement


@dataclass
class Function:
    """The state of the function being generated."""

    is_kernel: bool
    sink: str  # the variable that every value ends up in
    result: Level | None
    statements_left: int
    returned: Level = Level.GROUP  # a divergent return makes all later code divergent
    slot: int = 0  # of `out`, for the sink of a kernel that another calls


@dataclass(frozen=True)
class Scope:
    function: Function
    branch: Level
    variables: tuple[Variable, ...]
    exits: tuple[Exit, ...] = ()
    may_return: Level | None = Level.LANE  # in a loop, a return also affects the statements before it
    guards: tuple[t.Expression, ...] = ()  # not 0 here, and free of effects
    effect: Variable | None = None  # the variable that the expression being generated may change
    depth: int = 0
    in_macro: bool = False
    takes_arguments: bool = False  # directly in a macro's body
    labels_allowed: bool = True
    typed: tuple[tuple[t.Declare, int], ...] = ()  # the typed variables in sight, with their depths
    handles: tuple[Handle, ...] = ()
    records: tuple[str, ...] = ()  # the prefixes of the structs that have been declared
    permutations: tuple[t.Var, ...] = ()  # constants that hold another lane's number in each lane

    @property
    def control(self) -> Level:
        return max(self.branch, self.function.returned)

    def under(self, level: Level, guard: t.Expression | None = None) -> Scope:
        guards = self.guards if guard is None else (*self.guards, guard)
        return replace(self, branch=max(self.branch, level), guards=guards)

    def declaring(self, variable: Variable) -> Scope:
        return replace(self, variables=(*self.variables, variable))

    def hiding(self, name: str) -> Scope:
        def names_it(node: t.Node) -> bool:
            return isinstance(node, t.Var | t.Element) and node.name == name

        return replace(
            self,
            variables=tuple(variable for variable in self.variables if variable.name != name),
            guards=tuple(guard for guard in self.guards if not any(map(names_it, guard.walk()))),
            handles=tuple(handle for handle in self.handles if not handle.targets),  # they may point to it
        )

    def without_effect(self) -> Scope:
        """An operand that is unsequenced with the effect may not even read its variable."""
        return self if self.effect is None else replace(self.hiding(self.effect.name), effect=None)

    def allowing(self, jump: t.Jump) -> Scope:
        exits = [other for other in self.exits if other.jump != jump]
        return replace(self, exits=(*exits, Exit(jump, self.control, frozenset(self.variables))))

    def repeating(self) -> Scope:
        return replace(
            self, may_return=None if self.may_return is None else min(self.may_return, self.control)
        )

    def writable(self) -> list[Variable]:
        return [
            variable for variable in self.variables if variable.writable and variable.level >= self.control
        ]
