"""The waits that a port keeps, since no sub-group of the same work-group has to end them."""

import pytest

import clport
from compiler.lower.sketches import kernel

LOCK = """if (lane == 0) while (atomic_xchg(out + 99, 1)) {}
v = sub_group_reduce_add(v);
if (lane == 0) atomic_xchg(out + 99, 0);"""
LOOK_BACK = """volatile __global uint* flags = (volatile __global uint*)in;
if (lid == 0) while (!flags[get_group_id(0)]) {}
v = sub_group_reduce_add(v);
if (SETTER) flags[get_group_id(0) + 1] = 1;"""


def errors(source, **options):
    return {each.code for each in clport.rewrite(source, **options).diagnostics if each.severity == "error"}


@pytest.mark.parametrize(("target", "expected"), [("nvidia", set()), ("auto", {"CP309"})])
def test_whole_warps_may_wait_for_each_other(target, expected):
    assert errors(kernel(LOCK).replace("size(16)", "size(32)"), target=target) == expected


@pytest.mark.parametrize(("items", "expected"), [(16, set()), (32, {"CP309"})])
def test_a_lone_sub_group_waits_only_for_other_work_groups(items, expected):
    assert errors(kernel(LOCK), local_size=(items, 1, 1)) == expected


@pytest.mark.parametrize(("setter", "is_refused"), [("lid == 0", False), ("lid == 16", True), ("v", True)])
def test_a_work_item_may_wait_on_a_buffer_that_only_it_stores_to(setter, is_refused):
    assert ("CP309" in errors(kernel(LOOK_BACK.replace("SETTER", setter)))) == is_refused


@pytest.mark.parametrize(("otherwise", "is_refused"), [("else high = middle;", False), ("", True)])
def test_a_binary_search_is_no_wait(otherwise, is_refused):
    search = f"""volatile __global uint* keys = out + 64;
    uint low = 0, high = 31;
    while (low < high) {{
        const uint middle = (low + high) / 2;
        if (keys[middle] < v) low = middle + 1; {otherwise}
    }}
    v = sub_group_reduce_add(low);"""
    assert ("CP309" in errors(kernel(search))) == is_refused


@pytest.mark.parametrize(
    ("loop", "is_refused"),
    [
        ("for (uint p = 0; p < 2;) { const uint ready = flags[p]; v += ready; p += ready; }", True),
        ("for (uint p = 0; p < 2;) { v += in[p]; p = flags[p] ? p + 1 : p; }", True),
        ("for (uint p = 0; p < 2;) { uint step = 0; if (flags[p]) step = 1; v++; p += step; }", True),
        ("for (uint p = 0; p < 2; p++) { if (!flags[p]) { p--; continue; } v += in[p]; }", True),
        ("while (atomic_inc(flags) != 0) {}", True),
        ("for (;;) { const uint holders = atomic_add(flags, 1); if (!holders) break; }", True),
        ("for (uint p = 0, i = 1; flags[p]; i++) p = (p + i) % 32;", False),
        ("for (uint p = v % 32; flags[p] != p;) p = flags[p];", False),
        ("while (atomic_dec(flags) > 0) v++;", False),
        ("for (uint task; (task = atomic_inc(flags)) < 9;) if (task == 0) v++;", False),
    ],
)
def test_a_step_that_may_come_to_nothing_does_not_end_a_wait(loop, is_refused):
    body = f"volatile __global uint* flags = out + 64; {loop} v = sub_group_reduce_add(v);"
    assert ("CP309" in errors(kernel(body))) == is_refused
