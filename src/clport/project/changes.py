"""The changes that a run over a tree makes, and making them while others may edit the tree."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from clport.base.diagnostics import Diagnostic
from clport.base.files import Change, ChangedError, write_together


@dataclass(frozen=True)
class Plan:
    changes: list[Change]
    diagnostics: list[Diagnostic]
    base: Path
    """The folder that the mirror stands for."""
    done: int
    """How many of the named files are ported or restored. The next two count named files too."""
    unchanged: int
    failed: int


Planner = Callable[[Collection[Path]], Plan]
"""Makes a plan that leaves alone the given sources, which changed after they were read."""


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
