"""The launch that `clport run` gives a packed port, and which work-items then share a warp."""

from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from clport.layer import facts, plans, wire
from clport.options import Options

from . import model
from . import tree as t

MOST_ITEMS = 128
WARP = 32


class Sizes(NamedTuple):
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]


def planned(port: Any, launch: t.Launch) -> Sizes:
    """As the layer plans it, but for a launch of any size."""
    fields = wire.decode(facts.table(port._plans, Options("nvidia", pack=MOST_ITEMS), {}))
    notes = dict(zip(fields[::3], fields[2::3], strict=True))
    note = notes.get(b"k", notes[b""])
    asked = plans.Launch("k", launch.global_size, launch.local_size, (0, 0, 0), MOST_ITEMS)
    with mock.patch.object(plans, "_LEAST_GROUPS", 0):
        plan = plans.plan(asked, plans.Note.read(note))
    return Sizes(plan.global_size, plan.local_size)


def are_in_step(kernel: t.Kernel, sizes: Sizes) -> bool:
    """Whether a work-item that misses an exchange of its warp stays out of all the later ones."""
    warps = _warps(kernel.launch, sizes)
    has_missed = np.zeros(len(warps), bool)
    for arrived in model.run(kernel).arrivals:
        if (arrived & has_missed).any():
            return False
        has_missed |= ~arrived & np.isin(warps, warps[arrived])
    return True


def _warps(launch: t.Launch, sizes: Sizes) -> np.ndarray:
    """A number for the warp of each of the model's work-items."""
    launched = np.array(sizes.global_size) // sizes.local_size
    held = (np.array(launch.groups) // launched)[:, None]
    group, me = np.divmod(np.arange(np.prod(launch.global_size)), launch.group_items)
    pack, within = np.divmod(np.unravel_index(group, launch.groups, order="F"), held)
    linear_id = np.ravel_multi_index(within, held[:, 0], order="F") * launch.group_items + me
    return np.ravel_multi_index(pack, launched) * MOST_ITEMS + linear_id // WARP
