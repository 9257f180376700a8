"""A host cannot tell that its work-groups are packed. PoCL stands in for a device with warps."""

from dataclasses import replace

import pytest

from clport.targets import lookup, storage
from layer.running import environment_under, numbers


@pytest.mark.parametrize(
    ("flags", "is_packed"), [([], True), (["--no-optimize"], False)], ids=["packed", "plain"]
)
def test_values_queries_and_refusals_are_those_of_the_kernel(flags, is_packed, host, outside, tmp_path):
    profile = replace(lookup.find_profile("mali-t860", None), sub_group_widths=(32,), max_work_group_size=256)
    (tmp_path / "warps.toml").write_text(storage.dumps(profile))
    inside = environment_under(["--target", tmp_path / "warps.toml", *flags], outside)
    for scenario in ("packs", "sized_packs"):
        launched = numbers(host(scenario, environment=inside), "launched")
        assert [items > 16 for (items,) in launched] == [is_packed] * 2
