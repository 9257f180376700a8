import re
from dataclasses import is_dataclass

import pytest

from fuzz import memory_tree as m
from fuzz import model
from fuzz import tree as t
from fuzz.features import EVERY, PLAIN, Feature, features_of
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
WIDE_CONSTRUCTS = [
    r"atomic_fetch_\w+_explicit\(.*memory_scope_",
    r"atomic_compare_exchange_weak",
    *(r"\bchar char_", r"\bbool bool_", r"\blong long_", r"work_group_\w+\(\((u?char|bool)\)"),
    *(r"typedef struct .*const", r"Record r\d\[2\]", r"Record r[,)]", r"Record\* r", r"r->\S+ \S?= "),
    *(r"uint\* p\d = &", r"\? &\S+ : &", r"__local uint\* to;", r"uint\* p\d\[2\]", r"held_\w+\[.*\] = "),
    *(r"uint\* shared", r"tile\[me \^ ", r"atomic_\w+\(&tile", r"\(size_t\)", "volatile __local"),
    *(r"\(\{.* return; ", r"\(\{.* break;", r"return helper\d", "goto over", "goto keep"),
    *(r"-Dlo=", r"-DHOST\d=in\[", r"-DHOST\d=\S*\+\+", r"-DHOST\d\S*=\S*sub_group_", r"-DHOST\d\(x0\)="),
    r"__kernel void called",
]


@pytest.fixture(scope="module")
def kernels():
    return [generate(seed) for seed in SEEDS]


@pytest.fixture(scope="module")
def wide():
    return [generate(seed, EVERY) for seed in range(160)]


def test_a_seed_always_gives_the_same_kernel(kernels):
    assert generate(7) == kernels[7]
    assert len({render(kernel).text for kernel in kernels}) == len(kernels)


def test_a_seed_takes_only_the_features_that_are_allowed():
    chosen = {features_of(seed, Feature.TYPES | Feature.JUMPS) for seed in SEEDS}
    assert chosen == {PLAIN, Feature.TYPES, Feature.JUMPS, Feature.TYPES | Feature.JUMPS}


def test_every_two_features_meet():
    """Except that a kernel with no sub-group built-in has no shuffle, and takes no size from its rows."""
    chosen = {features_of(seed, EVERY) for seed in range(1000)}
    pairs = {first | second for first in Feature for second in Feature}
    apart = {pair for pair in pairs if not any(pair in each for each in chosen)}
    assert apart == {Feature.UNNAMED | Feature.UNSIZED, Feature.UNNAMED | Feature.IDLE_LANES}


def test_kernels_are_well_formed(kernels, wide):
    assert all(map(is_well_formed, kernels + wide))


def test_every_kind_of_node_is_generated(kernels, wide):
    generated = {type(node) for kernel in kernels + wide for node in kernel.walk()}
    classes = [each for each in (vars(t) | vars(m)).values() if isinstance(each, type)]
    assert {each for each in classes if issubclass(each, t.Node) and is_dataclass(each)} - generated == set()


def test_every_construct_is_written(kernels):
    text = "".join(render(kernel).text for kernel in kernels)
    assert [pattern for pattern in CONSTRUCTS if not re.search(pattern, text)] == []


def test_every_feature_is_written(wide):
    text = "".join(render(kernel).text for kernel in wide)
    assert [pattern for pattern in WIDE_CONSTRUCTS if not re.search(pattern, text)] == []


def test_some_kernels_state_no_size_and_some_name_no_sub_group(wide):
    unsized = [kernel for kernel in wide if kernel.launch.width_from == "row"]
    assert {kernel.launch.sub_group_size for kernel in unsized} == {8, 16, 32}
    assert not any("reqd_sub_group_size" in render(kernel).text for kernel in unsized)
    unnamed = [kernel for kernel in wide if kernel.launch.width_from == "lockstep"]
    assert unnamed
    assert not any("sub_group" in render(kernel).text for kernel in unnamed)


def test_most_kernels_exchange_while_others_are_inactive(kernels):
    """A work-group of one sub-group has no other to leave inactive, and uniform flow leaves none."""
    seeds = (seed for seed in SEEDS if not has_small_groups(seed) and not has_uniform_flow(seed))
    traces = [model.run(kernels[seed]) for seed in seeds]
    assert sum(trace.inactive_sub_groups > 0 for trace in traces) > 0.7 * len(traces)
    assert sum(trace.inactive_lanes > 0 for trace in traces) > 0.2 * len(traces)


def test_some_work_groups_end_in_a_partial_sub_group(kernels):
    assert any(kernel.launch.group_items % kernel.launch.sub_group_size for kernel in kernels)


def test_a_kernel_reads_back_as_a_case_of_the_corpus(kernels, wide):
    for kernel in kernels + wide:
        case = render(kernel)
        launch = launch_of(case.text)
        assert (launch.global_size, launch.local_size) == (
            kernel.launch.global_size,
            kernel.launch.local_size,
        )
        assert defines_of(case.text) == case.defines
