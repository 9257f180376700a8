"""Conditional groups, from `#if` to `#endif`, and the constraints that lead to each of their branches.

A group is read once, and then serves every configuration in which its macros mean the same.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from clport.base import limits
from clport.base.caching import cached_property
from clport.base.source import LimitError, SourceError
from clport.syntax.chains import AnyOf, Chain
from clport.syntax.conditions import Assumptions, Condition, Constraints, number
from clport.syntax.lines import CODE, OPENERS, Line
from clport.syntax.macros import plain_macro_name

SHORT_CHAIN = 16
"""In a group with more open conditions than this, those before each branch become one `AnyOf`."""


@dataclass(frozen=True, eq=False)
class Branch:
    """One way through a conditional group. `line` is the `#endif` for the way that takes no branch."""

    line: Line
    constraints: Constraints
    end: int
    has_code: bool
    index: int
    """The place of `line` among its file's lines."""


class Group:
    """The branches of a group that some build can take, given the macros that the source has defined."""

    def __init__(
        self, lines: list[Line], index: int, outer: Constraints, read_condition: Callable[[int], Condition]
    ) -> None:
        """`lines[index]` opens the group, and `outer` leads to it."""
        self._lines = lines
        self._outer = outer
        self._conditions: list[Condition] = []
        """Those that depend on open macros. The branch that has none comes after theirs."""
        self._error: SourceError | None = None
        self.directives: list[Line] = []
        """Those whose conditions were read."""
        self.branches: list[Branch] = []
        self._add_branches(self._read(index, read_condition))
        self.endif = index
        while lines[self.endif].name != "endif":
            self.endif = lines[self.endif].next_branch

    @property
    def is_open(self) -> bool:
        """Whether the choice of branch depends on open macros."""
        return bool(self._conditions)

    def choose(self, assumed: Assumptions) -> Branch:
        """Returns the branch that a build with these values takes."""
        conditions = self._conditions
        if len(conditions) > SHORT_CHAIN:
            position = self._chain.first_true(assumed)
        else:
            position = 0
            while position < len(conditions) and not conditions[position].value(assumed):
                position += 1
        if self._error and position == len(conditions):
            raise SourceError(self._error.message, self._error.offset)
        return self.branches[position]

    @cached_property
    def definers(self) -> dict[str, list[Branch]]:
        """For each macro, the branches that have a `#define` of it."""
        found: defaultdict[str, dict[Branch, None]] = defaultdict(dict)
        for branch in self.branches:
            for line in self._inside(branch.index):
                if line.name == "define" and (name := plain_macro_name(line)):
                    found[name][branch] = None
        return {name: list(branches) for name, branches in found.items()}

    @cached_property
    def sets_macros(self) -> bool:
        """Whether any branch may define or undefine a macro."""
        lines = self._lines[self.branches[0].index : self.endif]
        return any(line.name in ("define", "undef", "include") for line in lines)

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self._conditions)

    def _read(self, index: int, read_condition: Callable[[int], Condition]) -> list[int]:
        """Reads conditions until one always holds. Returns the index of each directive that can be taken."""
        possible: list[int] = []
        while True:
            line = self._lines[index]
            self.directives.append(line)
            try:
                condition = number(1) if line.name in ("else", "endif") else read_condition(index)
            except LimitError:
                raise
            except SourceError as error:
                # A compiler never reads the conditions after the branch that it takes.
                self._error = error.with_traceback(None)
                return possible
            if condition.names():
                possible.append(index)
                self._conditions.append(condition)
                if len(possible) > limits.OPEN_BRANCHES:
                    message = (
                        f"more than {limits.OPEN_BRANCHES} branches of this `#if` test the host's macros"
                    )
                    raise LimitError(message, line.start)
            elif condition.value({}):
                return [*possible, index]
            index = line.next_branch

    def _add_branches(self, indices: list[int]) -> None:
        group_has_code = False
        for position, index in enumerate(indices):
            line, constraints = self._lines[index], self._constraints(position)
            if len(constraints) > limits.OPEN_CONDITIONS:
                raise LimitError(f"more than {limits.OPEN_CONDITIONS} conditions lead here", line.start)
            matters = group_has_code if line.name == "endif" else has_code(self._inside(index))
            group_has_code |= matters
            end = self._lines[line.next_branch or index].start
            self.branches.append(Branch(line, constraints, end, matters, index))

    def _constraints(self, position: int) -> Constraints:
        is_folded = position > 1 and len(self._conditions) > SHORT_CHAIN
        earlier = [AnyOf(self._chain, position)] if is_folded else self._conditions[:position]
        failing = [(condition, False) for condition in earlier]
        holding = [(condition, True) for condition in self._conditions[position : position + 1]]
        return (*self._outer, *failing, *holding)

    def _inside(self, index: int) -> list[Line]:
        return self._lines[index + 1 : self._lines[index].next_branch]


class Decision(NamedTuple):
    """The branch that one configuration takes in a group that depends on open macros."""

    group: Group
    taken: Branch


def has_code(lines: list[Line]) -> bool:
    """Whether a branch can affect a port. One that opens with `#error` is never built."""
    matters = (line for line in lines if line.name == "error" or line.name in OPENERS or _matters(line))
    first = next(matters, None)
    return first is not None and first.name != "error" and any(map(_matters, lines))


def _matters(line: Line) -> bool:
    if line.name == "pragma":
        return "OPENCL" not in line.text or "FP_CONTRACT" in line.text
    return line.name in ("define", "undef", "include") or (line.name == CODE and line.has_tokens)
