"""Finds the results that a launch should have: the reference's, or recorded ones."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from clport.base.diagnostics import Code
from clport.device import DeviceError
from clport.verify import recordings
from clport.verify.binding import Call
from clport.verify.builds import Build
from clport.verify.comparison import Expected
from clport.verify.devices import DevicePool
from clport.verify.originals import Original
from clport.verify.recordings import RecordingError
from clport.verify.reference import NoReferenceError, Reference
from clport.verify.results import Result

ReferenceMode = Literal["auto", "record", "recorded"]


class Expectations:
    """This gives the expected results for one build of a source."""

    def __init__(
        self, source: Path, build: Build, original: Original, pool: DevicePool, mode: ReferenceMode
    ) -> None:
        self._recording, self._original = recordings.path_for(source), original
        self._reference, self._is_live = Reference(original, build, pool), mode == "auto"

    def of(self, result: Result, call: Call, timeout: float) -> Expected | None:
        """Returns what a call should leave, or None after telling `result` why that is not known."""
        recorded: Expected | RecordingError | None = None
        if not self._is_live or (self._recording.exists() and self._original.code is not None):
            try:
                recorded = recordings.look_up(self._recording, self._original, call)
            except RecordingError as error:
                recorded = error
        try:
            if self._is_live:
                expected = self._reference.run(call, timeout)
                if isinstance(recorded, RecordingError):
                    result.add(Code.BAD_RECORDING, str(recorded), "warning")
                return expected
        except NoReferenceError as error:
            if not recorded:
                result.stop(str(error))
        except DeviceError as error:
            result.report(Code.REFERENCE_FAILED, f"the original fails on the reference: {error}", "warning")
            return None
        if isinstance(recorded, RecordingError):
            result.report(Code.BAD_RECORDING, str(recorded))
            return None
        return recorded
