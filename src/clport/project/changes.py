"""The changes that a run over a tree makes, and making them while others may edit the tree."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from clport.base.diagnostics import Diagnostic
from clport.base.files import Change, ChangedError, write_together

if TYPE_CHECKING:
    from clport.project.outcomes import Outcome


@dataclass(frozen=True)
class Plan:
    """The changes of one run, with its diagnostics and counts."""

    changes: list[Change]
    diagnostics: list[Diagnostic]
    base: Path
    """The folder that the mirror stands for."""
    done: int
    """The number of named files that are ported or restored. The next two count named files too."""
    unchanged: int
    failed: int
    outcomes: Callable[[], Iterable["Outcome"]] = field(default=tuple, kw_only=True)
    """Yields what becomes of each root."""
    roots: Mapping[Diagnostic, Collection[Path]] = field(default_factory=dict)
    """For each diagnostic of a port, the roots that drew it. One in a header may have many."""

    @property
    def affected(self) -> dict[Diagnostic, Collection[Path]]:
        """For each diagnostic, its roots, or else its own file."""
        return {each: self.roots.get(each, [Path(each.file)]) for each in self.diagnostics}


Planner = Callable[[Collection[Path]], Plan]
"""A function that makes a plan which leaves alone the given sources, since they have changed."""


def carry_out(planner: Planner) -> Plan:
    """Writes the changes of a plan, planning again for as long as files turn out to have changed."""
    changed: set[Path] = set()
    while True:
        plan = planner(changed)
        try:
            write_together(plan.changes, make_folders=True)
        except ChangedError as error:
            changed.update(error.paths)
        else:
            return plan
