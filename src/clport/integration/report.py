"""The report of `rewrite --format json`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from clport.base.diagnostics import Diagnostic
from clport.portfile import duties
from clport.project.outcomes import Outcome

VERSION = 1


def render(status: int, outcomes: Sequence[Outcome], diagnostics: Iterable[Diagnostic] = ()) -> bytes:
    """Returns the report. Those of the run's `diagnostics` that no port has are listed apart."""
    taken = {each for outcome in outcomes for each in outcome.diagnostics}
    report = {
        "version": VERSION,
        "status": status,
        "ports": list(map(_port, outcomes)),
        "diagnostics": [asdict(each) for each in diagnostics if each not in taken],
    }
    return f"{json.dumps(report, indent=1)}\n".encode()


def _port(outcome: Outcome) -> dict[str, object]:
    return {
        "input": str(outcome.source),
        "output": outcome.output and str(outcome.output),
        "status": outcome.status,
        "build_options": outcome.build_options,
        "duties": list(map(asdict, duties.read(outcome.text or ""))),
        "diagnostics": list(map(asdict, outcome.diagnostics)),
        "remarks": list(map(asdict, outcome.remarks)),
    }
