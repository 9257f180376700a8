"""The warning that a port is slow on its target."""

import pytest

import clport

XOR = "v = intel_sub_group_shuffle_xor(v, 2);"
SUM = "v = sub_group_reduce_add(v);"


def kernel(*lines, size=8, name="k", head=""):
    top = f"__attribute__((intel_reqd_sub_group_size({size}))) {head} kernel void {name}(global int *p, "
    return "\n".join([top + "int n) { int v = p[get_global_id(0)];", *lines, "p[get_global_id(0)] = v; }\n"])


def cliffs(source, target, **options):
    port = clport.rewrite(source, target=target, **options)
    assert port.ok
    return [each for each in port.diagnostics if each.code == "CP320"]


@pytest.mark.parametrize(
    ("line", "size", "target", "cost"),
    [
        (XOR, 8, "mali-g52", "`intel_sub_group_shuffle_xor` becomes a loop of 8 broadcasts"),
        (XOR, 8, "mali-g610", "a loop of 16 broadcasts"),
        ("v = intel_sub_group_shuffle(v, v & 7);", 8, "mali-g52", "a loop of 8 broadcasts"),
        (SUM, 8, "mali-g610", "takes a loop of 16 broadcasts at each step"),
        (SUM, 16, "mali-g52", "the device's sub-groups have 8 lanes and the kernel's 16"),
        (XOR, 64, "nvidia", "the device's sub-groups have 32 lanes and the kernel's 64"),
    ],
)
def test_a_slow_exchange_is_a_warning_at_its_line(line, size, target, cost):
    (found,) = cliffs(kernel("v += 1;", line, size=size), target)
    assert (found.severity, found.line, found.column) == ("warning", 3, 5)
    assert found.message.startswith(f"`k` is slow on {target}: ")
    assert cost in found.message


@pytest.mark.parametrize(
    ("line", "size", "target"),
    [
        ("v = intel_sub_group_shuffle(v, n);", 8, "mali-g52"),
        ("v = sub_group_broadcast(v, 0);", 8, "mali-g52"),
        (SUM, 8, "mali-g52"),
        ("v += get_sub_group_id();", 16, "mali-g52"),
        (XOR, 32, "nvidia"),
        *((XOR, 64, each) for each in ("auto", "khr", "local", "adreno-650", "amd-gcn")),
    ],
)
def test_an_exchange_that_the_target_does_well_is_not(line, size, target):
    assert cliffs(kernel(line, size=size), target) == []


def test_a_scratch_that_takes_many_rounds():
    own = "local int t[2040]; t[get_local_id(0)] = v; barrier(CLK_LOCAL_MEM_FENCE); v = t[n];"
    source = kernel(own, SUM, head="__attribute__((reqd_work_group_size(256, 1, 1)))")
    (found,) = cliffs(source, "local", local_memory=8192)
    assert (found.line, "32 rounds of barriers, since only 32 bytes" in found.message) == (3, True)
    assert cliffs(source, "local", local_memory=16384) == []


def test_each_kernel_gets_one_even_through_a_helper():
    helper = "int next(int v) { return intel_sub_group_shuffle_xor(v, 1); }\n"
    source = helper + kernel(XOR, XOR, name="a") + kernel("v = next(next(v));", name="b")
    assert [(each.message[:3], each.line) for each in cliffs(source, "mali-g52")] == [("`b`", 1), ("`a`", 3)]


def test_a_comment_silences_it_for_the_kernel():
    assert cliffs(kernel(XOR + " // clport: ignore[CP320]", XOR), "mali-g52") == []


def test_looking_for_it_makes_the_port_assume_nothing():
    source = kernel("v = intel_sub_group_shuffle(v, LANE);")
    (plan,) = clport.rewrite(source, target="mali-g52", optimize=False)._plans
    (plain,) = clport.rewrite(source, target="khr", optimize=False)._plans
    assert plan.assumed_constants == plain.assumed_constants
