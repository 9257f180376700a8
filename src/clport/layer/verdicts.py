"""The compile server's answers to builds and links."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from clport.layer import wire

PORTED, UNTOUCHED, REFUSED = b"ported", b"untouched", b"refused"
_ERRORS_SHOWN = 3


class Verdict(NamedTuple):
    kind: bytes
    log: bytes = b""
    text: bytes = b""
    options: bytes = b""
    kernels: bytes = b""
    """The table of facts about each kernel: see `facts.py`."""
    notices: bytes = b""
    """The messages that the user must see, whether or not the host shows the log."""

    def reply(self, recipe: bytes = b"") -> list[bytes]:
        return [self.kind, self.log, self.text, self.options, self.kernels, recipe, self.notices]


class Link(NamedTuple):
    verdict: Verdict
    """The verdict on the joined source. If it is `PORTED`, its text and options make one more object."""
    options: bytes = b""
    """The options for the driver's linker."""
    replaced: bytes = b""
    """A byte for each input, which is `+` if the joined object takes its place."""

    def reply(self, recipe: bytes) -> list[bytes]:
        *fields, said = self.verdict.reply(recipe)
        return [*fields, self.options, self.replaced, said]


def notices(texts: Iterable[str]) -> bytes:
    return wire.encode(wire.as_field(f"clport: {text}\n") for text in texts)


def refusal(reason: object) -> Verdict:
    return Verdict(REFUSED, wire.as_field(f"{reason}\n"), notices=notices([str(reason)]))


def failure(name: str, log: str) -> bytes:
    """Returns the notice for a port that the driver did not build."""
    errors = [line.strip()[:200] for line in log.splitlines() if "error" in line.lower()][:_ERRORS_SHOWN]
    advice = "help: the lines are those of the program's source; --capture saves it and its port"
    return notices(
        ["\n  ".join([f"{name}: error: the driver did not build its port [CP401]", *errors, advice])]
    )
