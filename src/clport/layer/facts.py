"""What the layer must know of each kernel, in the form that `c/kernels.c` reads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from clport.compiler.plan import Optimization, Plan
from clport.layer import wire
from clport.layer.plans import Note
from clport.layer.shipped import Size
from clport.options import Options

_NON_UNIFORM = re.compile(r"-cl-std=CL[2-9]\.\d|-cl-arm-non-uniform-work-group-size", re.IGNORECASE)


def table(plans: Iterable[Plan], options: Options, shipped: Mapping[str, Size]) -> bytes:
    """Three fields for each kernel that has sub-groups, and then for all others under an empty name.

    `shipped` has the sizes of a port that was left as it is.
    """
    if options.target == "auto":  # the device is the vendor's own
        return wire.encode([b"", b"0", b""])
    words = options.host_options
    usual = Note(
        allows_non_uniform=any(map(_NON_UNIFORM.fullmatch, words))
        and "-cl-uniform-work-group-size" not in words
    )
    rows: dict[str, tuple[int, str, Note]] = {}
    for name, (size, is_stated) in shipped.items():
        rows[name] = size, "lanes" + " stated" * is_stated, usual._replace(lanes=size or options.assumed_size)
    for planned in (each for plan in plans for each in plan.kernels.values()):
        kernel = planned.kernel
        name, size = kernel.function.name, kernel.geometry.size or 0
        note = usual._replace(lanes=size or options.assumed_size)
        if planned.applies(Optimization.PACKING):
            shape = [extent or 1 for extent in kernel.geometry.shape]
            note = note._replace(shape=shape, pack=options.pack, axes=sorted(planned.pack_axes))
        elif not any(each.shape for each in kernel.stated):
            pack = options.pack if Optimization.PACKING in planned.awaits_shape else 0
            note = note._replace(pack=pack, waits_for_shape=Optimization.STAGING in planned.awaits_shape)
        if name in rows:  # the device's own macros choose between versions
            size, other = size if rows[name][0] == size else 0, rows[name][2]
            note = note if note == other else note._replace(shape=note.shape or other.shape, axes=())
        flags = "lanes" + " stated" * any(each.size for each in kernel.stated)
        if note.shape or note.pack or note.waits_for_shape:
            flags += " planned for {} {} {}".format(*note.shape or (0, 0, 0))
        rows[name] = size, flags, note
    rows[""] = options.sub_group_size or options.assumed_size, "", usual
    return wire.encode(
        field
        for name, (size, flags, note) in rows.items()
        for field in (wire.as_field(name), f"{size} {flags}".encode(), note.written())
    )


def unstated_sizes(kernels: bytes) -> dict[str, int]:
    """From a table: the sizes of the kernels that state none, where they are not the usual one."""
    fields = wire.decode(kernels)
    rows = {wire.as_text(name): words.split() for name, words in zip(fields[::3], fields[1::3], strict=True)}
    sizes = {name: int(words[0]) for name, words in rows.items() if b"stated" not in words}
    return {name: size for name, size in sizes.items() if size not in (0, sizes.get(""))}
