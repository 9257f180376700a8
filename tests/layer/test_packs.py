"""A host cannot tell that its work-groups are packed. PoCL stands in for a device with warps."""

from pathlib import Path

import pytest

from clport.layer import plans
from clport.project.settings import Finder, Layer
from clport.verify import verify
from layer.running import environment_under, numbers


@pytest.mark.parametrize(
    ("flags", "is_packed"), [([], True), (["--no-optimize"], False)], ids=["packed", "plain"]
)
def test_values_queries_and_refusals_are_those_of_the_kernel(flags, is_packed, host, outside, warps):
    inside = environment_under([*warps, *flags], outside)
    for scenario, count in ("packs", 2), ("sized_packs", 3):
        launched = numbers(host(scenario, environment=inside), "launched")
        assert [items > 16 for (items,) in launched] == [is_packed] * count


def test_a_pack_is_no_larger_than_the_driver_allows_the_kernel():
    note = plans.Note(lanes=16, shape=[16, 1, 1], pack=128, axes=[0])
    assert plans.plan(plans.Launch("k", (1 << 20,), (), (16, 1, 1), 64), note).local_size == (64, 1, 1)


@pytest.mark.slow
def test_a_capture_is_verified_as_it_ran(host, outside, warps, intel, tmp_path):
    """The kernel's last word is the work-group as launched, so it shows the pack to `verify` too."""
    intel()
    inside = environment_under([*warps, "--capture", tmp_path / "saved"], outside)
    for scenario in ("packs", "sized_packs"):
        assert numbers(host(scenario, environment=inside), "launched")[0] == [64]

    def differences(flags):
        results = verify([tmp_path / "saved"], Finder(flags), level=2).results
        return sorted(
            ("-sized-16x1x1" in Path(each.file).name, [(m.count, m.first[0].actual) for m in each.mismatches])
            for each in results
            if each.has_launch and each.reference
        )

    assert differences(Layer()) == [(False, [(1, "64")]), (True, [(1, "64")])]
    assert differences(Layer(optimize=False)) == [(False, []), (True, [])]
