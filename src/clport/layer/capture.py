"""`--capture DIR`: each program as the host built it, in the form that `scan` and `verify` read."""

from __future__ import annotations

from pathlib import Path

from clport.layer.units import Unit
from clport.layer.verdicts import Verdict


def save_program(folder: Path, unit: Unit, verdict: Verdict) -> None:
    (folder / "ports").mkdir(parents=True, exist_ok=True)
    (folder / unit.name).write_bytes(unit.source)
    (folder / unit.name).with_suffix(".options").write_bytes(unit.options)
    (folder / "ports" / unit.name).write_bytes(verdict.text or unit.source)
