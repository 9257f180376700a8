"""The part of a kernel that decides where its work-items may meet: all that a trial has to run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from clport.base.caching import cached_property
from clport.compiler.analysis.graph.blocks import BasicBlock
from clport.compiler.analysis.lockstep.numbering import GroupNumbering, places_of
from clport.compiler.analysis.lockstep.steps import Place, Steps
from clport.compiler.analysis.memory.accesses import Access
from clport.compiler.analysis.memory.origins import Origins
from clport.compiler.analysis.numbering.algebra import OBJECT, object_of
from clport.compiler.analysis.numbering.locations import Storage
from clport.compiler.analysis.numbering.polynomials import Symbol, Value
from clport.compiler.analysis.numbering.values import Frame
from clport.compiler.sema.types import Space
from clport.syntax import tree

_MANY_RIVALS = 100


def slice_for(numbering: GroupNumbering, space: Space, accesses: list[Access]) -> Slice | None:
    """Returns None if barriers part all the accesses. Of those that they part, only the stores are kept."""
    steps = Steps(numbering.root, space, accesses) if accesses else None
    origins = {each: each.origins for each in accesses}
    if not steps or not (rivals := steps.rivals(origins)):
        return None
    # To work out an address may mean to follow a whole cipher, so the loads that are parted keep theirs.
    exact = origins | {each: _origins(numbering, each) for each in accesses if each in rivals or each.writes}
    if exact != origins:
        origins, rivals = exact, steps.rivals(exact)
    contended = frozenset().union(*(origins[each] for each in rivals))
    kept = [each for each in accesses if each in rivals or (each.writes and origins[each] & contended)]
    return Slice(numbering, space, kept, rivals, origins) if rivals else None


def _origins(numbering: GroupNumbering, access: Access) -> Origins:
    """Returns what an access may touch. Its address tells more of a pointer that was in a structure."""
    if not any(isinstance(each, Space) for each in access.origins):
        return access.origins
    address = access.region.address
    symbols = [base] if (base := object_of(address)) else numbering.inputs([address])
    objects = (each.subject for each in symbols if each.operator == OBJECT)
    return frozenset(each.variable for each in objects if isinstance(each, Storage)) or access.origins


def labels_of(frame: Frame, switch: tree.Switch) -> Iterator[tree.Label]:
    targets = frame.body.targets.items()
    return (label for label, owner in targets if owner is switch and isinstance(label, tree.Label))


class Slice:
    def __init__(
        self,
        numbering: GroupNumbering,
        space: Space,
        accesses: list[Access],
        rivals: dict[Access, int],
        origins: dict[Access, Origins],
    ) -> None:
        self.numbering = numbering
        self.space = space
        self.accesses = accesses
        self.rivals = set(rivals)
        """Those of the accesses that could race."""
        self.is_large = len(rivals) > _MANY_RIVALS
        """Whether a trial takes seconds, as in an unrolled cipher, so that it gets fewer."""
        self._followed = rivals
        self.origins = origins
        self.steps = Steps(numbering.root, space, accesses)
        self.joins: defaultdict[Place, list[Symbol]] = defaultdict(list)
        self.conditions: dict[Place, Value] = {}
        """Those of the branches that matter. A trial goes straight to the end of any other."""
        self.cases: dict[Place, list[Value]] = {}
        """For each `switch` among them, the tests that its labels make."""
        self._pending = [each.region.address for each in accesses]
        self._places: set[Place] = set()
        for place in self.steps.barriers:
            self._add_block(*place)
        self.before_barriers = set(self.conditions)
        """The branches that decide whether a barrier runs."""
        for place in list(self.steps.at):
            self._add_block(*place)
        self._add_joins()

    @property
    def values(self) -> list[Value]:
        """The addresses and the tests."""
        tests = (test for each in self.conditions for test in self.tests_at(each))
        return [*(each.region.address for each in self.accesses), *tests]

    @cached_property
    def inputs(self) -> list[Symbol]:
        return list(self.numbering.inputs(self.values))

    def moved_by(self, header: Place) -> set[Symbol]:
        """Returns a loop's variables, and the inputs that follow from them."""
        found = set(pending := list(self.joins.get(header, ())))
        for symbol in pending:  # which grows
            pending += (fresh := self._users[symbol] - found)
            found |= fresh
        return found

    @cached_property
    def _users(self) -> defaultdict[Symbol, set[Symbol]]:
        users: defaultdict[Symbol, set[Symbol]] = defaultdict(set)
        for user in self.inputs:
            join = self.numbering.joins.get(user)
            for operand in join.operands.values() if join else user.operands:
                for symbol in operand.symbols:
                    users[symbol].add(user)
        return users

    def tests_at(self, place: Place) -> list[Value]:
        return [self.conditions[place], *self.cases.get(place, ())]

    def may_follow(self, later: set[Access], earlier: set[Access]) -> bool:
        """Whether one of some accesses could race with one of some earlier ones."""
        bits = sum(1 << each.index for each in earlier)
        return any(self._followed.get(each, 0) & bits for each in later)

    def may_race(self, first: set[Access], second: set[Access]) -> bool:
        return self.may_follow(first, second) or self.may_follow(second, first)

    def conditions_of(self, access: Access) -> set[Value]:
        """Returns those that decide whether an access is made, in its function and in the callers."""
        found: set[Value] = set()
        for frame, node in places_of(access):
            branches = frame.flow.controlling([frame.flow.block_of(node)])
            found.update(
                self.conditions[frame, each] for each in branches if (frame, each) in self.conditions
            )
        return found

    def _add_block(self, frame: Frame, block: BasicBlock) -> None:
        """Adds the calls and the branches that decide whether a block runs."""
        if (frame, block) in self._places or not frame.flow.is_reachable(block):
            return
        self._places.add((frame, block))
        for branch in frame.flow.controlling([block]):
            self._add_branch(frame, branch)
        if frame.caller:
            self.steps.add_frame(frame)
            caller, call = frame.caller
            self._add_block(caller, caller.flow.block_of(call))

    def _add_branch(self, frame: Frame, branch: BasicBlock) -> None:
        if branch.condition and (frame, branch) not in self.conditions:
            self.conditions[frame, branch] = condition = frame.expressions.condition(branch.condition)
            self._pending.append(condition)
            if isinstance(branch.terminator, tree.Switch):
                numbers = (each.values[0] for each in labels_of(frame, branch.terminator) if each.values)
                equals = partial(self.numbering.algebra.binary, "==", condition)
                self.cases[frame, branch] = [equals(frame.value(each)) for each in numbers]

    def _add_joins(self) -> None:
        seen: set[Symbol] = set()
        while self._pending:
            for symbol in self._pending.pop().symbols:
                if symbol in seen:
                    continue
                seen.add(symbol)
                if not (join := self.numbering.joins.get(symbol)):
                    self._pending += () if symbol.operator.startswith(("other", "load")) else symbol.operands
                    continue
                self.joins[join.frame, join.block].append(symbol)
                self._pending += join.operands.values()
                for source in join.block.predecessors:
                    self._add_block(join.frame, source)
                    self._add_branch(join.frame, source)
