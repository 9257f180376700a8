"""Programs that are compiled in parts."""

from __future__ import annotations

from clport.layer.session import Session
from clport.layer.units import Unit
from clport.layer.verdicts import Verdict


def link(units: list[Unit], options: bytes, session: Session) -> tuple[Verdict, list[Unit]]:
    raise NotImplementedError
