"""What the porter answers to a build."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from clport.layer import wire

PORTED, UNTOUCHED, REFUSED = b"ported", b"untouched", b"refused"


class Verdict(NamedTuple):
    kind: bytes
    log: bytes = b""
    text: bytes = b""
    options: bytes = b""
    kernels: bytes = b""
    """See `facts.py`."""
    notices: bytes = b""
    """What the user must see, whether or not the host shows the log."""

    def reply(self, recipe: bytes = b"") -> list[bytes]:
        return [self.kind, self.log, self.text, self.options, self.kernels, recipe, self.notices]


def notices(texts: Iterable[str]) -> bytes:
    return wire.encode(wire.as_field(f"clport: {text}\n") for text in texts)


def refusal(reason: object) -> Verdict:
    return Verdict(REFUSED, wire.as_field(f"{reason}\n"), notices=notices([str(reason)]))
