"""Looks up targets by name, and reads the profiles that are stored in files."""

import os
import re
from pathlib import Path

from clport.base import encoding
from clport.base.errors import OptionError
from clport.targets import TARGETS, clinfo, storage
from clport.targets.candidates import Candidate
from clport.targets.faults import with_known_faults
from clport.targets.profile import Profile

_BUILT_IN = Path(__file__).with_name("profiles")
PRESENT = re.compile(r"device(?::(.*))?", re.DOTALL)
_SAVED = re.compile(r"^\s*(version|name)\s*=", re.MULTILINE)


def built_in_names() -> list[str]:
    return sorted(each.stem for each in _BUILT_IN.glob("*.toml"))


def is_name(target: str) -> bool:
    """Returns whether a target is a name rather than a path. A name wins over a file of that name."""
    return target in TARGETS or bool(PRESENT.fullmatch(target)) or target in built_in_names()


def check_exists(target: str) -> None:
    if not is_name(target) and not os.path.exists(target):
        names = ", ".join([*TARGETS, *built_in_names(), "device[:NAME]"])
        raise OptionError(f"the target must be one of {names}, or a file, not {target!r}")


def stored_profile(target: str, device: str | None = None) -> Profile:
    """Returns a built-in profile, or the one in a file. `device` picks among a file's devices."""
    return read_profile(path_of(target), device)


def path_of(target: str) -> Path:
    """Returns the file of a built-in profile, or of a target that is a path."""
    return _BUILT_IN / f"{target}.toml" if is_name(target) else Path(target)


def read_profile(path: Path, device: str | None = None) -> Profile:
    """Returns the profile in a saved file, exactly as stated, or in the output of `clinfo`."""
    try:
        text = encoding.text_of(encoding.bytes_of(path), "replace")  # a paste may be damaged anywhere
        if listed := clinfo.read(text):
            return with_known_faults(clinfo.choose(listed, device))
        if path.suffix != ".toml" and not _SAVED.search(text):
            raise OptionError("it is neither a saved profile nor the output of `clinfo` for a device")
        return clinfo.choose([Candidate(storage.loads(text))], device)
    except (OptionError, encoding.UnreadableError) as error:
        raise OptionError(f"cannot take a target from {path}: {error}") from error
