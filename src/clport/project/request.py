"""What the user asks of a run over a tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clport.base.diagnostics import Severity
from clport.project.settings import Finder

Progress = Callable[[int, int], None]
"""A callback that is told how many files are done, and of how many."""


@dataclass(frozen=True)
class Request:
    """The paths to port, and the flags that concern the tree and not one source."""

    paths: Sequence[Path]
    finder: Finder = field(default_factory=Finder)
    mirror: Path | None = None
    """The folder that the ports go to, or None to port in place."""
    shim_header: Path | None = None
    force_exclude: bool = False
    follow_includes: bool = False
    is_check: bool = False
    """Whether it is an error that something cannot be brought up to date."""
    only_guards: bool = False
    """Whether files that are not ports are only checked for unguarded vendor code."""
    jobs: int | None = None
    with_remarks: bool = False

    @property
    def staleness(self) -> Severity:
        """The severity of a file that cannot be brought up to date."""
        return "error" if self.is_check else "warning"
