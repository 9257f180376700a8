import re

import pytest

from fuzz import model
from fuzz import tree as t
from fuzz.generate import generate, has_small_groups, has_uniform_flow
from fuzz.render import render
from fuzz.wellformed import is_well_formed
from support.cases import defines_of, launch_of

SEEDS = range(120)
CONSTRUCTS = [
    *(
        r"\bfor \(",
        r"\bwhile \(i",
        r"while \(\+\+",
        "break;",
        "continue;",
        "return;",
        "else",
        r"default:\n.*\n *case",
    ),
    *(
        "goto skip",
        "goto again",
        r"while \(0\)",
        "#if MODE",
        r"JOIN\(",
        r"&&.*sub_group_[rsab]",
        r"\? .*_shuffle",
    ),
    *(
        r"shuffle\(",
        "shuffle_up",
        "shuffle_down",
        "shuffle_xor",
        "broadcast",
        "_any",
        "_all",
        "reduce_",
        "scan_",
    ),
    *("sub_group_barrier", r"\bbarrier", "atomic_", "block_read", "block_write", r"uint\* p", "0x3fff0000u"),
    *(r"size\(8\)", r"size\(16\)", r"size\(32\)", "reqd_work_group_size", r"get_local_size\(1\)"),
]


@pytest.fixture(scope="module")
def kernels():
    return [generate(seed) for seed in SEEDS]


def test_a_seed_always_gives_the_same_kernel(kernels):
    assert generate(7) == kernels[7]
    assert len({render(kernel).text for kernel in kernels}) == len(kernels)


def test_kernels_are_well_formed(kernels):
    assert all(map(is_well_formed, kernels))


def test_every_kind_of_node_is_generated(kernels):
    generated = {type(node) for kernel in kernels for node in kernel.walk()}
    assert generated >= {*t.Expression.__subclasses__(), *t.Statement.__subclasses__()}


def test_every_construct_is_written(kernels):
    text = "".join(render(kernel).text for kernel in kernels)
    assert [pattern for pattern in CONSTRUCTS if not re.search(pattern, text)] == []


def test_most_kernels_exchange_while_others_are_inactive(kernels):
    """A work-group of one sub-group has no other to leave inactive, and uniform flow leaves none."""
    seeds = (seed for seed in SEEDS if not has_small_groups(seed) and not has_uniform_flow(seed))
    traces = [model.run(kernels[seed]) for seed in seeds]
    assert sum(trace.inactive_sub_groups > 0 for trace in traces) > 0.7 * len(traces)
    assert sum(trace.inactive_lanes > 0 for trace in traces) > 0.2 * len(traces)


def test_some_work_groups_end_in_a_partial_sub_group(kernels):
    assert any(kernel.launch.group_items % kernel.launch.sub_group_size for kernel in kernels)


def test_a_kernel_reads_back_as_a_case_of_the_corpus(kernels):
    for kernel in kernels:
        case = render(kernel)
        launch = launch_of(case.text)
        assert (launch.global_size, launch.local_size) == (
            kernel.launch.global_size,
            kernel.launch.local_size,
        )
        assert defines_of(case.text) == case.defines
