"""Adds to a profile the known faults of its driver, which the driver does not report itself."""

import re
from dataclasses import replace
from typing import NamedTuple

from clport.targets import fixes
from clport.targets.profile import DIVERGENT_SUB_GROUPS, POCL, Profile


class _Fault(NamedTuple):
    platform: str
    since: int = 0
    """The first major version of the driver that has it."""
    missing: frozenset[str] = frozenset()
    faults: frozenset[str] = frozenset()


_MEDIA_OPS = "bitalign bytealign lerp pack sad sad4 sadhi unpack0 unpack1 unpack2 unpack3".split()
_KNOWN = (
    _Fault(POCL, since=4, faults=frozenset({DIVERGENT_SUB_GROUPS})),
    # Its compiler defines `cl_amd_media_ops`, whether or not the device lists it.
    _Fault("Clover", missing=frozenset(f"amd_{name}" for name in _MEDIA_OPS)),
)

_TOLERATED = {
    POCL: {
        fixes.INLINE,
        fixes.PRAGMAS,
        fixes.KEYWORDS,
        fixes.INLINE_ORDER,
        fixes.IMPLICIT_INT,
        fixes.VARIADIC,
    },
    "NVIDIA CUDA": {fixes.KEYWORDS},
}
"""By platform, the fixes that its compiler was seen to do without."""


def needed_fixes(profile: Profile) -> frozenset[str]:
    """All that the device is not known not to need."""
    needed = fixes.ALL - _TOLERATED.get(profile.platform or "", set())
    if (profile.language or (1, 0)) >= (3, 0):
        needed -= {fixes.VARIADIC}  # they are standard from then on
    if not profile.trusts(fixes.VARIADIC_PROBE):
        needed |= {fixes.VARIADIC}
    if any(map(profile.has, fixes.FP64_MACROS)):
        return needed - {fixes.LITERALS}
    return needed if profile.extensions is None else needed | {fixes.NO_DOUBLE}


def with_known_faults(profile: Profile) -> Profile:
    """A driver of unknown version is not cleared of a fault."""
    major = re.match(r"\d{1,6}", profile.driver or "")
    for known in _KNOWN:
        if known.platform == profile.platform and (not major or int(major[0]) >= known.since):
            profile = replace(
                profile, missing=profile.missing | known.missing, faults=profile.faults | known.faults
            )
    return profile
