"""A launch for which a port would be wrong fails, and the others run."""

import sys
from pathlib import Path

import pytest

from clport.compiler.analysis.launch_conditions import LaunchCondition
from layer.running import numbers, succeed


@pytest.mark.slow
def test_a_launch_fails_for_its_offset_its_work_group_or_an_images_format(inside):
    script = Path(__file__).with_name("apps") / "checked_launches.py"
    done = succeed([sys.executable, script], {**inside, "PYOPENCL_NO_CACHE": "1"})
    swapped, read = [0, 10, 2], [0, 108, 112]
    assert numbers(done, "launch") == [swapped, [-54], [-54], swapped, read, [-39], read, [-39]]
    assert done.stderr.count("[CP302]") == done.stderr.count("[CP113]") == 1


@pytest.mark.parametrize(
    ("axes", "group", "holds"),
    [
        ({0}, (8, 2), True),
        ({0}, (12, 1), True),
        ({0}, (12, 2), False),
        ({1}, (1, 16, 2), True),
        ({1}, (1, 4, 2), False),
        ({1}, (3, 8), False),
        ({0, 1}, (3, 4), True),
        ({0, 1}, (8, 8, 2), False),
    ],
)
def test_sub_groups_lie_along_some_axes(axes, group, holds):
    assert LaunchCondition(1, frozenset(axes)).holds(group, [0], 8) == holds
