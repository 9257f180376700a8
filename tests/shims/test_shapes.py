"""Each kind of built-in, over sub-group sizes and work-group shapes."""

import pytest

from . import probes
from .data import Type
from .probes import INT, UINT
from .routes import (
    KHR,
    KHR_BY_BROADCASTS,
    KHR_IN_ROWS,
    KHR_WITHOUT_SHUFFLE,
    NATIVE_WIDTH,
    OCLGRIND,
    ORIGINAL,
    POCL,
    over,
)

SIZES = [4, 8, 16, 32, 64]
AROUND_NATIVE = [NATIVE_WIDTH // 2, NATIVE_WIDTH, NATIVE_WIDTH * 2]
SAMPLE = [
    *probes.queries(),
    *probes.intel_shuffles(UINT),
    *probes.broadcast(Type("long")),
    *probes.fold(Type("float"), "reduce", "add"),
    *probes.fold(INT, "scan_inclusive", "max"),
    *probes.fold(Type("uchar"), "scan_exclusive", "min"),
    *probes.votes(),
    *probes.barrier(),
]


def shapes(size):
    """Whole sub-groups, a partial one, less than one, sub-groups that span rows, and lanes along z."""
    return [(2 * size,), (size + 3,), (size - 1,), (1,), (3, 5, 2), (1, 1, size)]


@over(ORIGINAL, OCLGRIND, KHR)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.slow
def test_size(mismatches, size):
    assert not mismatches(SAMPLE, size, shapes(size))


@over(KHR_WITHOUT_SHUFFLE, KHR_BY_BROADCASTS, KHR_IN_ROWS)
@pytest.mark.parametrize("size", AROUND_NATIVE[:2])
@pytest.mark.slow
def test_lesser_hardware(mismatches, size):
    assert not mismatches(SAMPLE, size, shapes(size))


@over(POCL)
def test_partial_sub_group_across_short_rows(mismatches):
    """PoCL unrolls such rows and vectorizes across them, which is where it miscompiles."""
    assert not mismatches(SAMPLE, 16, [(3, 5, 2)])


@over(OCLGRIND, POCL, KHR)
def test_work_group_larger_than_the_scratch(mismatches):
    """The scratch holds 64 of these vectors or 128 of these sums, so sub-groups pass in rounds."""
    wide = [*probes.broadcast(Type("float", 4)), *probes.fold(Type("ulong"), "scan_exclusive", "add")]
    assert not mismatches([*wide, *probes.votes()], 64, [(300,)])


@over(ORIGINAL, OCLGRIND)
@pytest.mark.parametrize("size", [8, 32])
def test_blocks(mismatches, size):
    found = [
        probe for space in ("__global", "__local") for probe in probes.blocks("_us", Type("ushort", 4), space)
    ]
    assert not mismatches(found, size, [(2 * size,), (2, size // 2, 2)])
