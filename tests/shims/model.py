"""What the specifications say that sub-group built-ins return. It shares nothing with clport.

Values have one row for each work-item, in the order of group and then linear local id. A masked
result is one that the specifications leave undefined.
"""

from math import prod

import numpy as np

GROUPS = 2
_COMBINE = {"add": np.add, "min": np.minimum, "max": np.maximum, "mul": np.multiply}
_COMBINE |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


class Grid:
    """`GROUPS` work-groups of one shape, in sub-groups of `size`."""

    def __init__(self, size, shape):
        self.size, self.shape = size, shape
        self.group_items = prod(shape)
        self.item = np.arange(GROUPS * self.group_items)
        self.sub_group, self.lane = np.divmod(self.item % self.group_items, size)
        self.first = self.item - self.lane
        self.lanes = np.minimum(size, self.group_items - self.sub_group * size)
        self.sub_groups = -(-self.group_items // size)


def fetch(grid, values, lane):
    exists = (lane >= 0) & (lane < grid.lanes)
    found = np.ma.array(values[np.where(exists, grid.first + lane, 0)])
    found[~exists] = np.ma.masked
    return found


def fetch_from_pair(grid, low, high, lane):
    """From two values side by side, as if the sub-group were twice as wide."""
    return np.ma.where(
        (lane < grid.size)[:, None], fetch(grid, low, lane), fetch(grid, high, lane - grid.size)
    )


def fold(grid, values, kind, operator):
    counts = {"reduce": grid.lanes, "scan_inclusive": grid.lane + 1, "scan_exclusive": grid.lane}[kind]
    start = _identity(values.dtype, operator)
    return np.array(
        [
            _COMBINE[operator].reduce(values[first : first + count], dtype=values.dtype, initial=start)
            for first, count in zip(grid.first, counts, strict=True)
        ]
    )


def fold_spans(values, active, starts, stops, operator):
    """For each work-item, the fold of the active ones from its start up to its stop."""
    identity = _identity(values.dtype, operator)
    spans = (values[start:stop][active[start:stop]] for start, stop in zip(starts, stops, strict=True))
    return np.array([_COMBINE[operator].reduce(span, dtype=values.dtype, initial=identity) for span in spans])


def block_places(grid, width):
    """Where each element of each work-item's value is, with the sub-groups' blocks end to end."""
    return (grid.first * width + grid.lane)[:, None] + np.arange(width) * grid.size


def _identity(dtype, operator):
    least, greatest = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if operator == "and":
        return ~dtype.type(0)
    return {"mul": 1, "min": greatest, "max": least}.get(operator, 0)
