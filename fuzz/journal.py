"""A campaign's outcomes so far, one line for each seed, so that it can go on after it was stopped."""

import json
from collections.abc import Sequence
from pathlib import Path

from .checks import Check, Outcome, Trait, Verdict


class Journal:
    def __init__(self, path: Path, settings: str):
        """Lines that were written under other `settings` count for nothing."""
        self.path = path
        self.settings = settings

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def add(self, seed: int, outcomes: list[Outcome]) -> None:
        rows = [
            [
                o.check.name,
                o.verdict.value,
                o.detail,
                o.port_seconds,
                o.device_seconds,
                *(t.value for t in o.traits),
            ]
            for o in outcomes
        ]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write("\n" + json.dumps([self.settings, seed, rows]))  # the last line may have been cut off

    def read(self, checks: Sequence[Check]) -> dict[int, list[Outcome]]:
        by_name, done = {check.name: check for check in checks}, {}
        for line in self.path.read_text().splitlines() if self.path.exists() else ():
            try:
                settings, seed, rows = json.loads(line)
            except ValueError:
                continue
            if settings == self.settings:
                done[seed] = [_outcome(seed, by_name[name], *rest) for name, *rest in rows]
        return done


def _outcome(
    seed: int, check: Check, verdict: str, detail: str, port: float, device: float, *traits: str
) -> Outcome:
    return Outcome(seed, check, Verdict(verdict), detail, None, port, device, frozenset(map(Trait, traits)))
