"""What a person is shown of a run's diagnostics: which of them, and their summary by cause."""

import sys
from collections.abc import Iterable

from clport.base import causes
from clport.base.causes import T
from clport.base.diagnostics import Diagnostic


def worth_showing(diagnostics: Iterable[Diagnostic], is_verbose: bool) -> list[Diagnostic]:
    return [each for each in diagnostics if is_verbose or not each.is_detail]


def show_causes(affected: causes.Affected[T], is_verbose: bool) -> None:
    """Prints the causes, ranked by the files that each affects, and how many notes were left out."""
    shown = {each: affected[each] for each in worth_showing(affected, is_verbose)}
    lines = ["", *causes.table(causes.ranked(shown), _files)] if shown else []
    if hidden := len(affected) - len(shown):
        lines.append(causes.hidden_notes(hidden))
    sys.stderr.writelines(f"{line}\n" for line in lines)


def _files(cause: causes.Cause[T]) -> str:
    return causes.count(len(cause.affected), "file")
