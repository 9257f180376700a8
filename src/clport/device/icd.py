"""Reads the list of drivers that an OpenCL loader would read, without loading any."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")


@dataclass(frozen=True)
class Entry:
    library: str
    """The driver's path, or a name for the dynamic linker. It is empty if the `.icd` file gives none."""
    origin: str
    """The `.icd` file, or the environment variable, that names it."""


def entries() -> list[Entry]:
    """Returns the listed drivers, by ocl-icd's rules.

    `OCL_ICD_VENDORS` replaces the system's list, and `OCL_ICD_FILENAMES` adds to it.
    """
    added = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    return [*(Entry(library, "OCL_ICD_FILENAMES") for library in added if library), *_vendors()]


def vendors_folder() -> Path:
    selected = os.environ.get("OCL_ICD_VENDORS")
    if selected and os.path.isdir(selected):
        return Path(selected)
    return Path(os.environ.get("OPENCL_VENDOR_PATH") or SYSTEM_VENDORS)


def _vendors() -> list[Entry]:
    selected = os.environ.get("OCL_ICD_VENDORS")
    if not selected or os.path.isdir(selected):
        return [_read(file) for file in sorted(vendors_folder().glob("*.icd"))]
    if not selected.endswith(".icd"):
        return [Entry(selected, "OCL_ICD_VENDORS")]
    listed = vendors_folder() / selected
    return [_read(listed if os.sep not in selected and os.path.exists(listed) else Path(selected))]


def _read(file: Path) -> Entry:
    try:
        # Loaders drop the final newline and nothing else, so a stray blank is part of the name.
        return Entry(os.fsdecode(file.read_bytes()).removesuffix("\n").partition("\0")[0], str(file))
    except OSError:
        return Entry("", str(file))
