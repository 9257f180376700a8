"""Finds the device that a user names, among those of a file or those that are present."""

from collections.abc import Sequence
from typing import NamedTuple

from clport.targets.profile import POCL, Profile


class Candidate(NamedTuple):
    profile: Profile
    board: str = ""
    """The name that an AMD GPU is sold under, since its device name is a code."""
    kind: str = ""
    """The device's type, such as GPU or CPU."""


def matching(candidates: Sequence[Candidate], wanted: str) -> list[int]:
    """Returns the indices of the candidates that `wanted` names.

    It may be an index, a name, a type, or a part of a platform's or a device's name.
    """
    wanted, numbered = wanted.casefold(), list(enumerate(candidates))
    indices = [i for i, _ in numbered if wanted == str(i)]
    if indices or (len(wanted) == 1 and wanted.isdecimal()):
        return indices
    # A processor's name has its maker in it on any platform, so a match of the platform counts for more.
    return (
        [i for i, each in numbered if wanted in (each.profile.name.casefold(), each.kind.casefold())]
        or [i for i, each in numbered if wanted in _platform_names(each.profile).casefold()]
        or [i for i, each in numbered if wanted in f"{each.profile.name} {each.board}".casefold()]
    )


def _platform_names(profile: Profile) -> str:
    return f"{POCL}, PoCL" if profile.platform == POCL else profile.platform or ""
