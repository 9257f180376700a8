"""Tracks what the configurations found so far leave uncovered, and picks the goals of the next one.

A goal is a set of constraints. Goals wait in queues, and one configuration takes at most one goal from
a queue of alternatives, so choosing the next costs the same however long an `#elif` chain is.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse

from clport.base.caching import Memo
from clport.syntax.chains import AnyOf, Chain, long_chain_branch
from clport.syntax.conditions import Condition, Constraints, number
from clport.syntax.groups import Branch, Group
from clport.syntax.macros import Macro
from clport.syntax.preprocessor import Configuration
from clport.syntax.solver import Solution, holds, may_be_met


class Batch:
    """Up to `size` goals that one assignment of values meets, together with `given`."""

    def __init__(self, given: Constraints, size: int) -> None:
        self.goals: list[Constraints] = []
        self.branches: dict[Chain, AnyOf] = {}
        """The branch of each long chain that the goals have settled on."""
        self._given = given
        self._size = size
        self._solution = Solution()
        self._tried: dict[Constraints, bool] = {}

    def add(self, goal: Constraints) -> bool:
        """Adds the goal if it agrees with the others, and returns whether the batch has it."""
        if goal not in self._tried and len(self.goals) < self._size:
            self._tried[goal] = self._solution.extend(goal if self.goals else self._given + goal)
            if self._tried[goal]:
                self.goals.append(goal)
                if branch := long_chain_branch(goal):
                    self.branches[branch.chain] = branch
        return self._tried.get(goal, False)


class Goals:
    """Every branch is to be taken, every definition to reach every use, and every pasted name to be tried."""

    def __init__(self, given: Constraints) -> None:
        self.valid: list[Configuration] = []
        self.longest_group = 0
        """The most branches that any one group has."""
        self._given = given
        self._retired: set[Constraints] = set()
        self._groups: set[Group] = set()
        self._branches: list[Branch] = []
        self._taken: set[int] = set()
        self._alternatives: list[deque[Branch]] = []
        self._pairs = _Pairs()
        self._guesses: dict[Constraints, None] = {}
        self._valid_in: defaultdict[AnyOf, list[Configuration]] = defaultdict(list)
        """The valid configurations that take each branch of a long chain."""
        self._checked: dict[Constraints, int] = {}
        """For each goal, how many of the configurations that could meet it are known to miss it."""
        self._is_feasible: dict[Constraints, bool] = Memo(lambda goal: may_be_met(given + goal))

    def discover(self, configuration: Configuration) -> None:
        """Adds the branches of the groups that no earlier configuration reached. It need not be valid."""
        new = [each for each in configuration.decisions if each.group not in self._groups]
        self._groups.update(group for group, _ in new)
        skipped = [[each for each in group.branches if each is not taken] for group, taken in new]
        for branches in (*skipped, *([taken] for _, taken in new)):
            with_code = [branch for branch in branches if branch.has_code]
            self._branches += with_code
            self._alternatives.append(deque(with_code))
        self.longest_group = max([self.longest_group, *(len(group.branches) for group, _ in new)])

    def accept(self, configuration: Configuration) -> None:
        """Counts all that a valid configuration covers."""
        self.valid.append(configuration)
        self._taken.update(branch.line.start for branch in configuration.taken)
        for branch in filter(None, {long_chain_branch(each.constraints) for each in configuration.taken}):
            self._valid_in[branch].append(configuration)
        self._pairs.add(configuration)
        for name, values in {each.name: each.numbers for each in configuration.guesses}.items():
            macro = Condition("value", name=name)
            for value in values[1:]:
                self._guesses[((Condition("==", (macro, number(value))), True),)] = None

    def retire(self, goals: Iterable[Constraints]) -> None:
        """Never offers these goals again, whether or not they were met."""
        self._retired.update(goals)

    def next_batch(self, size: int) -> list[Constraints]:
        """Returns up to `size` goals that one configuration can meet."""
        batch = Batch(self._given, size)
        self._alternatives = [queue for queue in self._alternatives if queue]
        for queue in self._alternatives:
            for branch in _pending(queue, self._is_covered):
                if batch.add(branch.constraints):
                    break
        self._offer(batch, list(self._pairs.pending(None, self._is_settled)))
        for chain, branches in self._pairs.branches.items():
            for each in [batch.branches[chain]] if chain in batch.branches else list(branches):
                if goals := list(self._pairs.pending(each, self._is_settled)):
                    self._offer(batch, goals)
                else:
                    branches.pop(each, None)
                if chain in batch.branches:
                    break
        self._offer(batch, filterfalse(self._is_settled, self._guesses))
        return batch.goals

    def _offer(self, batch: Batch, goals: Iterable[Constraints]) -> None:
        """Adds the goals that fit, and retires those that could not be met even alone."""
        for goal in goals:
            if not batch.add(goal) and not (batch.goals and self._is_feasible[goal]):
                self._retired.add(goal)

    def unexplored(self) -> list[Branch]:
        """Returns the branches with code that a build may reach, and that no valid configuration took."""
        excluded = {(condition, not outcome) for condition, outcome in self._given}
        found: dict[int, Branch] = {}
        for branch in self._branches:
            is_doubtful = branch.line.start not in self._taken and excluded.isdisjoint(branch.constraints)
            # If a build met its constraints and did not take it, they do not decide it. `coverage.py` does.
            if is_doubtful and not any(holds(branch.constraints, each.assumed) for each in self.valid):
                found[branch.line.start] = branch
        return list(found.values())

    def _is_covered(self, branch: Branch) -> bool:
        return branch.line.start in self._taken or branch.constraints in self._retired

    def _is_settled(self, goal: Constraints) -> bool:
        return goal in self._retired or self._is_met(goal)

    def _is_met(self, goal: Constraints) -> bool:
        branch = long_chain_branch(goal)
        candidates = self._valid_in[branch] if branch else self.valid
        checked = self._checked.get(goal, 0)
        while checked < len(candidates) and not holds(goal, candidates[checked].assumed):
            checked += 1
        self._checked[goal] = checked
        return checked < len(candidates)


def _pending(queue: deque[Branch], is_done: Callable[[Branch], bool]) -> Iterator[Branch]:
    """Drops what is done from the front of a queue, and yields the rest that is not."""
    while queue and is_done(queue[0]):
        queue.popleft()
    return (each for each in queue if not is_done(each))


class _Pairs:
    """Pairs of a macro's conditional definition and a branch that uses the macro."""

    def __init__(self) -> None:
        self._definitions: defaultdict[str, dict[Macro, Constraints]] = defaultdict(dict)
        self._covered: set[tuple[Macro, Constraints]] = set()
        self._sites: defaultdict[str, dict[Constraints, None]] = defaultdict(dict)
        self._waiting: defaultdict[AnyOf | None, dict[tuple[str, Constraints], set[Macro]]] = defaultdict(
            dict
        )
        """For a name and the constraints of a use, the definitions that may still have to reach it.

        Uses are filed under the branch of a long chain that they are in, or under None.
        """
        self.branches: defaultdict[Chain, dict[AnyOf, None]] = defaultdict(dict)
        """The branches of long chains in which uses may be waiting."""

    def add(self, configuration: Configuration) -> None:
        for macro, constraints in configuration.definitions.items():
            is_new = constraints and self._definitions[macro.name].get(macro) != constraints
            if is_new and macro.mentions_code:
                self._definitions[macro.name][macro] = constraints
                for site in self._sites[macro.name]:
                    self._wait(macro.name, site, [macro])
        for macro, site in configuration.uses:
            if site:
                self._covered.add((macro, site))
                if site not in self._sites[macro.name]:
                    self._sites[macro.name][site] = None
                    self._wait(macro.name, site, self._definitions[macro.name])

    def _wait(self, name: str, site: Constraints, definitions: Iterable[Macro]) -> None:
        branch = long_chain_branch(site)
        self._waiting[branch].setdefault((name, site), set()).update(definitions)
        if branch:
            self.branches[branch.chain][branch] = None

    def pending(
        self, branch: AnyOf | None, is_settled: Callable[[Constraints], bool]
    ) -> Iterator[Constraints]:
        """Yields the goal of each pair under `branch` that is still wanted, and forgets the other pairs."""
        for (name, site), waiting in self._waiting[branch].items():
            for macro, defined in self._definitions[name].items() if waiting else ():
                if macro not in waiting:
                    continue
                if (macro, site) in self._covered or is_settled(defined + site):
                    waiting.remove(macro)
                else:
                    yield defined + site
