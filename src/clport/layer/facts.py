"""What the layer must know of each kernel, in the form that `c/kernels.c` reads."""

from __future__ import annotations

import re
from collections.abc import Iterable

from clport.layer import wire
from clport.layer.plans import Note
from clport.options import Options
from clport.passes.job import Job

_RAGGED = re.compile(r"-cl-std=CL[2-9]\.\d|-cl-arm-non-uniform-work-group-size", re.IGNORECASE)


def table(jobs: Iterable[Job], options: Options) -> bytes:
    """Three fields for each kernel that has sub-groups, and then for all others under an empty name."""
    if options.target == "auto":  # the device is the vendor's own
        return wire.encode([b"", b"0", b""])
    words = options.host_options
    usual = Note(
        may_be_ragged=any(map(_RAGGED.fullmatch, words)) and "-cl-uniform-work-group-size" not in words
    )
    rows: dict[str, tuple[int, str, Note]] = {}
    for kernel in (each for job in jobs for each in job.study.kernels.values()):
        name, size = kernel.routine.name, kernel.geometry.size or 0
        if name in rows and rows[name][0] != size:
            size = 0  # the device's own macros decide it
        is_stated = any(each.size for each in kernel.stated)
        rows[name] = size, "lanes" + " stated" * is_stated, usual._replace(lanes=size or options.assumed_size)
    rows[""] = options.sub_group_size or options.assumed_size, "", usual
    return wire.encode(
        field
        for name, (size, flags, note) in rows.items()
        for field in (wire.as_field(name), f"{size} {flags}".encode(), note.written())
    )
