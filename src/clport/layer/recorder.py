"""Serves the requests of `--capture`. What cannot be saved is a warning, and never fails the host's call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from clport.base.diagnostics import Code, Diagnostic
from clport.layer import joining, plans, snapshots, wire
from clport.layer.capture import MOST_LAUNCHES, Capture
from clport.layer.joining import JoinError
from clport.layer.session import Session
from clport.layer.units import Unit, units_of
from clport.layer.verdicts import REFUSED, Verdict, notices
from clport.verify.launches import Launch, Packed
from clport.verify.signatures import Signature

_FAULTS = (OSError, ValueError, JoinError)


class Recorder:
    """A recorder saves builds and launches. Each method returns a reply, or only its notices."""

    def __init__(
        self,
        session: Session,
        verdict_of: Callable[[Unit], Verdict],
        variant_of: Callable[[bytes, bytes], Verdict],
    ) -> None:
        self._session, self._capture = session, Capture(session)
        self._verdict_of, self._variant_of = verdict_of, variant_of
        self._read = lru_cache(64)(self._program)

    def built(self, unit: Unit, verdict: Verdict, *, is_whole: bool) -> bytes:
        try:
            if verdict.kind == REFUSED or (is_whole and verdict.kernels):
                self._capture.save_program(unit, verdict)
            else:
                self._capture.save_other(unit)
        except _FAULTS as error:
            return self._warning(unit.name, error)
        return b""

    def linked(self, units: list[Unit]) -> bytes:
        try:
            unit = joining.whole(units, self._session)
        except JoinError as error:
            return self._warning("a linked program", error)
        return self.built(unit, self._verdict_of(unit), is_whole=True)

    def parameters(self, recipe: bytes, kernel: bytes) -> list[bytes]:
        """Returns the kind of each argument, and the most bytes and launches that may be captured."""
        try:
            kinds = snapshots.kinds(self._signature(recipe, kernel))
            return [kinds, wire.of_sizes([self._capture.room(), MOST_LAUNCHES]), b""]
        except _FAULTS as error:
            return [self._warning(f"a launch of `{wire.as_text(kernel)}`", error)]

    def launched(self, recipe: bytes, kernel: bytes, variant: bytes, *fields: bytes) -> list[bytes]:
        """Saves a launch.

        `fields` are the global and local sizes that the kernel sees, its offset, the two sizes that the
        driver gets, and the arguments.
        """
        extents, group, offset, *launched = map(wire.as_sizes, fields[:5])
        launch = Launch(wire.as_text(kernel), extents, group or None, {}, offset if any(offset) else None)
        if variant.decode() != plans.PADDED and launched != [extents, group]:
            launch = replace(launch, packed=Packed(*launched))
        try:
            launch, files = snapshots.with_arguments(launch, self._signature(recipe, kernel), fields[5:])
            unit = self._read(recipe)[0]
            verdict = self._variant_of(variant, recipe) if variant else self._verdict_of(unit)
            program = self._capture.save_program(unit, verdict, variant.decode())
            self._capture.save_launch(program, launch, files)
        except _FAULTS as error:
            return [self._warning(f"a launch of `{launch.kernel}`", error)]
        return [b""]

    def _program(self, recipe: bytes) -> tuple[Unit, dict[str, Signature]]:
        unit = joining.whole(units_of(recipe), self._session)
        return unit, snapshots.signatures_of(joining.read(unit, self._session))

    def _signature(self, recipe: bytes, kernel: bytes) -> Signature:
        if found := self._read(recipe)[1].get(wire.as_text(kernel)):
            return found
        raise snapshots.SnapshotError("only the device's own macros give that kernel")

    def _warning(self, what: str, error: Exception) -> bytes:
        message = f"{what} is not captured: {getattr(error, 'strerror', None) or error}"
        advice = "the run itself is not affected"
        found = Diagnostic(Code.NOT_CAPTURED.value, "warning", message, advice, str(self._session.capture))
        return notices([str(found)])
