"""The sub-group size of a kernel that states none."""

import numpy as np
import pytest

import clport
from clport.catalog.size_rule import SizeRule
from clport.compiler.analysis.sizes import assumed_sizes
from clport.compiler.pipeline import open_program
from clport.device import BuildError, Launch
from clport.options import Options
from clport.portfile.unport import unport
from support.porting import must_port

ANY = "8, 16 or 32"
LANE, SUB_GROUP, SIZE = "get_sub_group_local_id()", "get_sub_group_id()", "get_sub_group_size()"
ROW_TOTAL = (
    "uint s = 0; for (int i = get_local_id(0); i < n; i += get_local_size(0)) s += in[i];"
    "out[g] = sub_group_reduce_add(s);"
)
WAVE_TOTAL = (
    "uint s = 0; for (int i = get_local_id(0); i < n; i += 64) s += in[i]; s = sub_group_reduce_add(s);"
)
TREE = "uint s = x; for (int i = 8; i; i >>= 1) s += sub_group_shuffle_xor(s, i);"


def kernel(body, shape="", top=""):
    head = shape and f"__attribute__((reqd_work_group_size({shape})))"
    return f"""{top}
{head} kernel void k(global const uint* in, global uint* out, int n) {{
    const uint g = get_global_id(0), x = in[g];
    {body}
}}
"""


def rule_of(source):
    options = Options(defines={})
    return assumed_sizes(open_program("k.cl", source, options), options)["k"]


def launch(group):
    count = 2 * int(np.prod(group))
    arguments = [np.arange(4096, dtype=np.uint32), np.zeros(count, np.uint32), np.int32(100)]
    return Launch("k", (2 * group[0], *group[1:]), group, arguments)


def run(worker, text, group, options=()):
    result = worker.run(text, list(options), [launch(group)])
    assert not result.findings
    return result.buffers[0][1]


SHOWN = [
    # Code that looks like a clue, and suits any size
    ("for (int i = 0; i < 8; ++i) out[g] += sub_group_broadcast(in[get_local_id(0)], i);", ANY),
    (f"out[g] = sub_group_shuffle(x, {LANE} % 8) + sub_group_shuffle(x, {LANE} ^ 5);", ANY),
    (f"for (int i = 1; i < 8; i *= 2) if ({LANE} % 8 >= i) out[g] += sub_group_shuffle_up(x, i);", ANY),
    (f"out[g] = sub_group_reduce_add((x & 1) << {LANE});", ANY),
    # Means and counts
    ("out[g] = x - sub_group_reduce_add(x & 255) / 16;", "16"),
    ("float f = ((global const float*)in)[g], s = sub_group_reduce_add(f); out[g] = f - s / 8.0f;", "8"),
    ("out[g] = sub_group_reduce_add(x + in[g + 64]) / 16;", ANY),
    ("uint s = x; for (int i = 0; i < n; ++i) s += in[g + i]; out[g] = sub_group_reduce_add(s) / 16;", ANY),
    ("uint count = sub_group_reduce_add(x != 3); out[g] = count == 16;", "16"),
    ("out[g] = sub_group_reduce_add(x) == 16;", ANY),
    # The lane that has no next one, and results that are dealt out to the lanes
    (f"uint r = sub_group_shuffle_down(x, 1); if ({LANE} == 15) r = in[g + 1]; out[g] = r;", "16"),
    (f"uint r = sub_group_shuffle(x, {LANE} + 2); out[g] = {LANE} < 6 ? r : 0;", "8"),
    (f"uint r = sub_group_shuffle_down(x, 1); out[g] = {LANE} % 16 < 15 ? r : 0;", ANY),
    (
        f"for (int i = 0; i < 8; ++i) {{ uint s = sub_group_any(in[g + i]); if ({LANE} == i) out[g] = s; }}",
        "8",
    ),
    (
        f"for (int i = 0; i < n; ++i) {{ uint s = sub_group_any(in[g + i]); if ({LANE} == i) out[g] = s; }}",
        ANY,
    ),
    # Loops that the lanes share, rows that run backwards, fields and ballots
    (f"for (int i = n - 1 - {LANE}; i >= 0; i -= 16) out[i] = x;", "16"),
    (f"int i = n - {LANE}, s = 0; while (i > 0) {{ s += i; i -= 8; }} out[g] = sub_group_any(s);", "8"),
    (f"for (int i = {LANE}; i < n; i += 16) out[i * n] = x;", "16"),
    (f"for (int i = {LANE}; i < n; i += 16) out[i / 10 * 64 + i % 10] = x;", "16"),
    (f"for (int i = {LANE} * 4; i < n; i += 32) out[g] += i;", "8"),
    (f"for (int i = {LANE} + {SUB_GROUP} * {SIZE}; i < n; i += 16) out[g] += i;", ANY),
    (f"out[{SUB_GROUP} * 16 + 15 - {LANE}] = x;", "16"),
    (f"out[get_group_id(0) << 5 | {SUB_GROUP} << 4 | {LANE}] = x;", "16"),
    ("const uint4 votes = sub_group_ballot(x); out[g] = votes.x != 0xffff;", "16"),
    ("out[g] = (sub_group_ballot(x).x & 255) == 255;", ANY),
    (f"for (int r = 0;; r++) {{ int i = r * 8 + {LANE}; if (i >= n) break; out[i * n] = x; }}", "8"),
    (f"for (int i = 0; i < n; i += 16) if (i + {LANE} < n) out[g] += i;", "16"),
    (f"for (int i = in[g / 64] + {LANE}; i < in[g / 64 + 1]; i += 16) out[g] += i;", "16"),
    # Tests of the size
    (f"if ({SIZE} != 16) return; out[g] = sub_group_reduce_add(x);", "16"),
    (f"const bool ok = {SIZE} == 8 && g < n; if (ok) out[g] = {LANE};", "8"),
    ("if (get_max_sub_group_size() < 16) return; out[g] = sub_group_reduce_add(x);", "16 or 32"),
    (f"out[g] = {SIZE} == 64 ? sub_group_reduce_add(x) : sub_group_reduce_max(x);", ANY),
    (f"uint y = sub_group_shuffle_xor(x, 16); out[g] = x; if ({SIZE} > 16) out[g] += y;", ANY),
    # A wavefront that shares a row
    (f"{WAVE_TOTAL} if (get_local_id(0) == 0) out[get_group_id(0)] = s;", "64"),
    (f"{WAVE_TOTAL} if ({LANE} == 0) atomic_add(out, s);", ANY),
    # Lanes that are named
    ("out[g] = sub_group_broadcast(x, 7);", ANY),
    ("out[g] = sub_group_broadcast(x, 8);", "16 or 32"),
    ("out[g] = sub_group_shuffle(x, 63);", "64"),
    ("for (int i = 0; i < 32; ++i) out[g] += intel_sub_group_shuffle(x, i);", "32"),
    ("for (int i = 16; i; i >>= 1) out[g] += sub_group_shuffle_xor(x, i);", "32"),
    ("for (uint i = 1; i < 16; i *= 2) out[g] += sub_group_shuffle_down(x, i);", "16 or 32"),
    (f"for (uint i = {SIZE} / 2; i; i /= 2) out[g] += sub_group_shuffle_xor(x, i);", ANY),
    ("for (int i = 0; i < 64; ++i) if (i < n) out[g] += sub_group_shuffle(x, i);", ANY),
    ("if (n == 64) out[g] = sub_group_shuffle_xor(x, 32);", ANY),
    ("out[g] = sub_group_broadcast(x, 0); if (sizeof x == 8) out[g] = sub_group_broadcast(x, 32);", ANY),
    ("out[g] = intel_sub_group_shuffle_down(x, x, 8);", ANY),
    ("for (int i = 16; i; i /= 2) out[g] += intel_sub_group_shuffle_down(x, 0u, i);", "32"),
    ("out[g] = sub_group_clustered_reduce_add(x, 16);", "16 or 32"),
    ("out[g] = sub_group_rotate(x, 40);", ANY),
    (f"out[g] = sub_group_shuffle(x, 15 - {LANE});", "16"),
    (f"out[g] = sub_group_shuffle(x, ({LANE} + 1) & 7);", "8"),
    (f"out[g] = sub_group_shuffle(x, {LANE} % 8);", ANY),
    # Strides
    (f"for (int i = 0; i < {SUB_GROUP}; i++) out += 16; out[{LANE}] = x;", "16"),
    (f"int at = {LANE}; for (int i = {SUB_GROUP}; i > 0; i--) at += 8; out[at] = x;", "8"),
    (f"for (uint i = 1; i <= {SUB_GROUP}; i++) out += 16; out[{LANE}] = x;", "16"),
    (f"for (uint i = 0; i != {SUB_GROUP}; i++) out += 16; out[{LANE}] = x;", "16"),
    (f"for (int i = 0; i < n; i++) out += 16; out[{LANE}] = x;", ANY),
    (f"out[get_group_id(0) * get_local_size(0) + {SUB_GROUP} * 16 + {LANE}] = x;", "16"),
    (f"uint at = {SUB_GROUP} * 32 + {LANE}; out[g] = in[at] + in[at + 16];", "16"),
    (f"uint at = {SUB_GROUP} * 32 + {LANE}; out[g] = in[at] + in[at + 8];", ANY),
    (f"for (int j = 0; j < 4; ++j) out[g] += in[{SUB_GROUP} * 32 + j * 8 + {LANE}];", "8"),
    (f"out[g] = in[{SUB_GROUP} * 32 + get_group_id(0) * 16 + {LANE}];", ANY),
    (f"if ({LANE} < 8) out[{SUB_GROUP} * 8 + {LANE}] = x;", ANY),
    (f"vstore4((uint4)x, {SUB_GROUP} * 8 + {LANE}, out);", "8"),
    (f"for (int i = {LANE}; i < n; i += 16) out[g] += in[i];", "16"),
    (f"for (int i = {LANE} / 2; i < n; i += 4) out[g] += in[i];", "8"),
    (f"for (int i = {LANE}; i < n; i += {SIZE}) out[{SUB_GROUP} * 16 + i] = x;", ANY),
    (f"for (int j = 0; j < n; ++j) out[g] += in[j * 8 + {LANE}];", ANY),
    (f"local uint t[256]; t[{SUB_GROUP} * 17 + {LANE}] = x; out[g] = t[0];", "8 or 16"),
    (f"local uint t[64]; t[{LANE}] = 0; t[{LANE} + 16] = x; out[g] = t[{LANE} + 8];", ANY),
    (f"out[g] = intel_sub_group_block_read2(in + {SUB_GROUP} * 16).y;", "8"),
    ("out[g] = intel_sub_group_block_read(in + n) + intel_sub_group_block_read(in + n + 16);", "8 or 16"),
    (
        f"uint2 v = intel_sub_group_block_read2(in + {SUB_GROUP} * 16);"
        "out[g] = intel_sub_group_shuffle_down(v.x, v.y, 1);",
        ANY,
    ),
    (
        f"uint s = 0; for (int j = 0; j < n; ++j) s += in[j * 16 + {LANE}];out[g] = sub_group_reduce_add(s);",
        "8 or 16",
    ),
    (f"uint at = (g - {LANE}) * 2 + {LANE}; out[at] = x; out[at + 16] = n;", "8 or 16"),
    # Where a sub-group ends
    (f"uint s = sub_group_scan_inclusive_add(x); if ({LANE} == 15) out[g] = s;", "16"),
    (f"uint s = sub_group_scan_exclusive_max(x); if ({LANE} != 63) return; out[g] = s;", "64"),
    ("out[g] = sub_group_broadcast(sub_group_scan_inclusive_add(x), 7);", "8"),
    (f"if ({LANE} == 7) x++; out[g] = sub_group_scan_inclusive_add(x);", ANY),
    (f"uint s = sub_group_scan_inclusive_add(x); if ({LANE} == 7 || {LANE} == 15) out[g] = s;", ANY),
    (f"{TREE} if (!{LANE}) out[g] = s;", "16"),
    (f"{TREE} if ({LANE} % 16 == 0) out[g] = s;", "16 or 32"),
    (f"{TREE} if ({LANE} == 0) out[g] = s; else if ({LANE} < 16) out[g] = 1;", "16 or 32"),
    (f"{TREE} out[g] = s;", "16 or 32"),
    (
        "uint s = x + sub_group_shuffle_down(x, 4); s += sub_group_shuffle_down(s, 2);"
        f"s += sub_group_shuffle_down(s, 1); if ({LANE} == 0 && g < n) out[g] = s;",
        "8",
    ),
    ("out[g] = intel_sub_group_shuffle_down(x, in[g + 16], 1);", "16"),
    (f"out[g] = intel_sub_group_shuffle_up(in[n + {LANE} - 8], in[n + {LANE}], 1);", "8"),
    ("out[g] = intel_sub_group_shuffle_down(x, in[g + n], 1);", ANY),
    # Arrays
    (f"local uint t[16]; t[{LANE}] = x; out[g] = t[0];", "8 or 16"),
    (f"local uint t[8]; t[0] = 1; out[g] = {LANE} < 8 ? t[{LANE}] : 0;", ANY),
    # Ids that are split
    (f"uint s = sub_group_reduce_add(x); if ({LANE} == 0) out[g / 16] = s;", "16"),
    ("uint s = sub_group_reduce_add(x); if ((g & 7) == 0) atomic_add(out, s);", "8"),
    ("uint s = sub_group_reduce_add(x); if (!(get_local_id(0) % 64)) out[g] = s;", "64"),
    (f"uint s = sub_group_reduce_add(x); if ({LANE} == 0) atomic_add(out + g / 64, s);", ANY),
    ("out[g] = intel_sub_group_block_read(in + (g & ~15));", "16"),
    ("uint row = g >> 4, lane = g & 15; out[g] = sub_group_broadcast(in[row * n + lane], 3);", "8 or 16"),
    ("uint row = g / 8, lane = g % 8; out[g] = sub_group_broadcast(in[row * n + lane], 20);", "32"),
    (
        "uint l = get_local_id(0), s = 0; for (int i = l / 8; i < n; i += 4) s += in[i * n + l % 8];"
        "out[g] = sub_group_reduce_add(s);",
        ANY,
    ),
    (
        "uint l = get_local_id(0), s = sub_group_reduce_add(in[l / 8 * n + l % 8]);"
        "if (l == 0) out[get_group_id(0)] = s;",
        ANY,
    ),
    ("uint s = x + sub_group_shuffle_xor(x, 4); if (g % 8 == 0) out[g / 8] = s;", ANY),
]


@pytest.mark.parametrize(("body", "sizes"), SHOWN)
def test_what_the_code_shows(body, sizes):
    assert str(rule_of(kernel(body))) == sizes


def test_the_last_lane_of_a_stencil_is_the_last_of_its_sub_group(pocl):
    body = f"uint next = sub_group_shuffle_down(x, 1); out[g] = {LANE} == 15 ? in[g + 1] : next;"
    assert run(pocl, must_port(kernel(body)).text, (32,)).tolist() == list(range(1, 65))


def test_a_mean_is_over_as_many_lanes_as_it_divides_by(pocl):
    port = must_port(kernel("out[g] = sub_group_reduce_add(x) / 16;"))
    assert run(pocl, port.text, (32,)).tolist() == [g // 16 * 16 + 7 for g in range(64)]


TOTAL = "sub_group_reduce_add(x)"
ROW = f"get_group_id(0) * get_num_sub_groups() + {SUB_GROUP}"
TOTALS = f"local uint t[8]; t[{SUB_GROUP}] = sub_group_reduce_min(x); barrier(CLK_LOCAL_MEM_FENCE);"
MEANT = [
    ("for (int i = 0; i < 8; ++i) out[g] += sub_group_broadcast(x, i) * in[i];", 8),
    (
        f"uint a = in[({ROW}) * n + {LANE}]; for (int i = 0; i < 16; ++i) out[g] += sub_group_shuffle(a, i);",
        16,
    ),
    ("out[g] = sub_group_shuffle(x, 7 - g % 8);", 8),
    (f"out[g] = sub_group_shuffle(x, {LANE} % 4 * 4 + {LANE} / 4);", 16),
    (f"{TREE} out[g] = sub_group_broadcast(s, 0);", 16),
    (
        f"""uint s = x;
        for (int i = 1; i < 16; i *= 2) {{ uint u = sub_group_shuffle_up(s, i); if ({LANE} >= i) s += u; }}
        out[g] = s;""",
        16,
    ),
    (f"uchar m = sub_group_reduce_add((x % 3 & 1) << {LANE}); out[g] = m;", 8),
    ("ushort m = sub_group_ballot(x % 3).x; out[g] = m;", 16),
    (f"out[g] = sub_group_reduce_add(in[99] >> 4 * {LANE} & 15);", 8),
    (f"uint8 v = vload8(1, in); out[g] = sub_group_reduce_add(((uint*)&v)[{LANE}]);", 8),
    (f"out[g] = sub_group_reduce_add({SUB_GROUP} * 16 + {LANE} < 40 ? x : 0);", 16),
    (f"out[g] = {TOTAL} + in[get_group_id(0) * get_local_size(0) + {SUB_GROUP} * 16];", 16),
    (f"uint s = {TOTAL}; if ({LANE} == 0) out[g >> 4] = s + {SIZE};", 16),
    (f"uint s = {TOTAL}; if (g % 16 == 0) out[{ROW}] = s;", 16),
    (f"out[get_group_id(0) * (get_local_size(0) / 16) + {SUB_GROUP}] = {TOTAL};", 16),
    (f"for (uint r = {SUB_GROUP}; r < n; r += get_local_size(0) / 16) out[g] += {TOTAL};", 16),
    (f"for (uint r = {SUB_GROUP}; r < n; r += 4) out[g] += {TOTAL};", 16),
    (f"{TOTALS} out[g] = t[0] + t[1] + t[2] + t[3];", 16),
    (f"{TOTALS} uint s = 0; if ({LANE} < 4) s = t[{LANE}]; out[g] = sub_group_reduce_add(s);", 16),
    (f"out[g] = sub_group_reduce_add(in[(g & ~15u) + {LANE}]);", 16),
    (f"out[g] = sub_group_reduce_add(in[g - g % 8 + {LANE}]);", 8),
    (f"uint s = {TOTAL}; if ({LANE} == 0) out[g & -16] = s;", 16),
    (
        f"""for (uint r = g / 16; r < n; r += get_global_size(0) / 16) {{
            uint s = sub_group_reduce_add(in[r * 20 + {LANE}]);
            if ({LANE} == 0) out[r] = s;
        }}""",
        16,
    ),
    (f"out[g] = sub_group_shuffle(x, min({LANE} + 1, 15u));", 16),
    (f"out[g] = sub_group_shuffle(x, {LANE} < 7 ? {LANE} + 1 : {LANE});", 8),
    (f"for (int d = -2; d < 3; ++d) out[g] += sub_group_shuffle(x, clamp((int){LANE} + d, 0, 15));", 16),
    (f"out[g] = sub_group_scan_inclusive_add(in[g - {LANE} + 15 - {LANE}]);", 16),
    (
        f"local uint t[8][32]; t[{SUB_GROUP}][{LANE}] = x; out[g] = t[{SUB_GROUP}][({LANE} + 1) % 16];",
        16,
    ),
    (
        """uint2 w = intel_sub_group_block_read2(in);
        for (int i = 0; i < 16; ++i) out[g] += sub_group_shuffle(i < 8 ? w.x : w.y, i % 8);""",
        8,
    ),
    (
        f"""global const uint* p = in + g - {LANE};
        uint a = intel_sub_group_block_read(p), b = intel_sub_group_block_read(p + 16);
        out[g] = intel_sub_group_shuffle_down(a, b, 3);""",
        16,
    ),
    (f"out[g] = sub_group_reduce_max((x & ~15u) | {LANE});", 16),
    (
        f"""uint s = x;
        for (int d = 8; d; d /= 2) s += sub_group_shuffle(s, {LANE} ^ d);
        if ({LANE} == 0) out[g] = s;""",
        16,
    ),
    (
        f"""uint s = x;
        for (int d = 1; d < 16; d *= 2) {{
            uint u = sub_group_shuffle(s, max((int){LANE} - d, 0));
            if ({LANE} >= d) s += u;
        }}
        out[g] = s;""",
        16,
    ),
    (f"uint s = {TOTAL}; if ({LANE} == 0) out[get_global_id(1) * 8 + g / 16] = s;", 16),
    (f"int i = 1; while (i < n && !sub_group_any(in[i + {LANE}] == 50)) i += 16; out[g] = i;", 16),
    (f"uint s = sub_group_scan_inclusive_add(x); if ({LANE} + 1 == 16) out[g] = s;", 16),
    (f"out[g] = intel_sub_group_shuffle_down(x, {LANE} < 2 ? in[g + 16] : 0, 2);", 16),
    (f"out[g] = {TOTAL} >> 4;", 16),
    ("out[g] = sub_group_reduce_add(((global const float*)in)[g]) * (1.0f / 8) + g;", 8),
    (f"out[g] = {TOTAL} * 0.0625f;", 16),
    (f"{TOTALS} uint4 v = vload4(0, t); out[g] = v.x + v.y + v.z + v.w;", 16),
    (f"uint s = sub_group_scan_inclusive_add(x); if ({LANE} >= 15) out[g] = s;", 16),
    (f"for (int i = 0; i < n / 16; ++i) out[g] += sub_group_reduce_add(in[{LANE} * (n / 16) + i]);", 16),
    (f"out[g] = sub_group_reduce_add(in[({SUB_GROUP} * 4 + {LANE} / 4) * n + {LANE} % 4]);", 16),
    (
        f"""uint s = 0;
        for (int i = 0; i < n; i += 32) s += in[i + {LANE}] + in[i + 16 + {LANE}];
        out[g] = sub_group_reduce_add(s);""",
        16,
    ),
    # Signs that mislead
    (f"out[g] = sub_group_reduce_add(in[{LANE} * (n / 8) + 1]);", 32),
    (f"out[g] = {TOTAL} * 16 + sub_group_reduce_add(in[n + 7 - {LANE}]);", 32),
    (
        f"""local uint t[8];
        if ({LANE} < 8 && !{SUB_GROUP}) t[{LANE}] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[g] = sub_group_reduce_add(t[({LANE} + n) % 8]);""",
        32,
    ),
    (
        """uint s = 0, l = get_local_id(0);
        for (int b = l / 8; b < 16; b += 8) { s += in[b * 8 + l % 8]; if (n < 0) out[b] = 0; }
        out[g] = sub_group_reduce_add(s);""",
        32,
    ),
    (f"out[g] = {TOTAL} + in[g & ~15u] + in[min({LANE}, 15u)] + in[({LANE} + 1) % 8];", 32),
    (f"out[g] = {TOTAL} + sub_group_shuffle(x, {LANE} % 16 < 15 ? {LANE} + 1 : {LANE});", 32),
    (f"out[g] = {TOTAL}; if ({LANE} < 16) out[g] += in[15 - {LANE}];", 32),
]


@pytest.mark.parametrize(("body", "size"), MEANT)
def test_a_kernel_computes_what_it_would_at_the_size_that_it_is_meant_for(oclgrind, body, size):
    stated = kernel(body, top=f"__attribute__((intel_reqd_sub_group_size({size})))")
    got, want = (run(oclgrind, must_port(e, target="local").text, (64,)) for e in (kernel(body), stated))
    assert got.tolist() == want.tolist()
    assert rule_of(kernel(body)).size_for((64,)) == size


def test_a_hosts_macro_is_the_size_beside_a_constant_pitch(pocl):
    body = f"uint s = 0; for (int i = {LANE}; i < 64; i += SIMD) s += in[{SUB_GROUP} * 64 + i];"
    port = must_port(kernel(f"{body} out[g] = sub_group_reduce_add(s);")).text
    assert run(pocl, port, (32,), ["-DSIMD=8"])[:32:8].tolist() == [2016 + 4096 * row for row in range(4)]


def test_each_lane_gets_one_of_the_sums(pocl):
    body = f"for (int i = 0; i < 8; ++i) {{ uint s = sub_group_reduce_add(i); if ({LANE} == i) out[g] = s; }}"
    assert run(pocl, must_port(kernel(body)).text, (32,)).tolist() == [8 * (g % 8) for g in range(64)]


def test_a_few_sums_for_the_whole_work_group_leave_the_size_to_the_rows(pocl):
    body = f"""for (int i = 0; i < 8; ++i) {{
        uint s = sub_group_reduce_add(1);
        if ({LANE} == i) out[get_group_id(0) * 8 + i] = s;
    }}"""
    assert (run(pocl, must_port(kernel(body)).text, (32,))[:16] == 32).all()


def test_clues_are_followed_through_helpers_and_structs():
    top = """typedef struct { uint lane, step; } Team;
    uint sum(global const uint* p, int n, Team team) {
        uint s = 0;
        for (int i = team.lane; i < n; i += team.step) s += p[i];
        return sub_group_reduce_add(s);
    }"""
    assert rule_of(kernel(f"Team team = {{{LANE}, 16}}; out[g] = sum(in, n, team);", top=top)).constant == 16


@pytest.mark.parametrize(
    ("body", "shape", "size"),
    [
        ("out[g] = sub_group_reduce_add(x);", "8, 4, 1", 8),
        ("out[g] = sub_group_reduce_add(x);", "1, 1, 16", 16),
        (f"out[{SUB_GROUP} * 16 + {LANE}] = x;", "8, 4, 1", 16),
        (f"local uint t[2]; t[{SUB_GROUP}] = x; out[g] = t[0];", "8, 8, 1", 32),
        (ROW_TOTAL, "24, 1, 1", 32),
        (ROW_TOTAL, "64, 1, 1", 32),
    ],
)
def test_a_required_work_group_makes_the_size_a_constant(body, shape, size):
    assert rule_of(kernel(body, shape)).constant == size


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        (f"out[{SUB_GROUP} * 16 + {LANE}] = sub_group_broadcast(x, 20);", ""),
        (f"out[{SUB_GROUP} * 16 + {LANE}] = in[{SUB_GROUP} * 8 + {LANE}];", ""),
        (f"if ({SIZE} != 32) return; for (int i = {LANE}; i < n; i += 16) out[i] = x;", ""),
        ("out[g] = sub_group_broadcast(x, 15);", "8, 1, 1"),
        (
            f"for (int r = {SUB_GROUP}; r < n; r += 4) out[r] = sub_group_reduce_add(in[r * 64 + {LANE}]);",
            "64, 1, 1",
        ),
    ],
)
def test_clues_that_conflict_ask_for_the_size(body, shape):
    port = clport.rewrite(kernel(body, shape))
    [found] = [each for each in port.diagnostics if each.severity == "error"]
    assert (port.ok, found.code) == (False, "CP103")
    assert "--sub-group-size" in found.advice
    assert clport.rewrite(kernel(body, shape), sub_group_size=16).ok


@pytest.mark.parametrize(
    "body",
    [
        f"out[{SUB_GROUP} * PITCH + {LANE}] = x;",
        "out[g] = sub_group_broadcast(sub_group_scan_inclusive_add(x), SIMD - 1);",
        "for (int i = 0; i < SIMD; ++i) out[g] += sub_group_broadcast(x, i);",
        "for (int i = SIMD / 2; i; i /= 2) out[g] += sub_group_shuffle_down(x, i);",
        "for (int i = 0; i < n; ++i) out[g] += intel_sub_group_block_read2(in + 2 * i * SIMD).y;",
        f"for (int i = {LANE}; i < n; i += TILE) out[g] += in[i] + in[i + SIMD];",
        f"\n#ifdef WIDE\nfor (int i = {LANE}; i < n; i += 16) out[g] += in[i];\n#endif\nout[g] += {LANE};",
    ],
)
def test_a_template_whose_builds_may_differ_asks_for_the_size(body):
    [found] = [each for each in clport.rewrite(kernel(body)).diagnostics if each.severity == "error"]
    assert found.code == "CP202"
    assert "--sub-group-size" in found.advice


def test_a_hosts_macro_that_stands_for_the_size_is_the_size(pocl):
    source = kernel("uint s = sub_group_reduce_add(1); out[g] = 0; if (g % SIMD == 0) out[g] = s;")
    port = must_port(source).text
    assert unport(port) == source
    assert [run(pocl, port, (64,), [f"-DSIMD={size}"])[0] for size in (8, 64)] == [8, 64]
    with pytest.raises(BuildError, match="clport_needs_"):
        run(pocl, port, (64,), ["-DSIMD=1"])


SHAPES = {
    (8,): 8,
    (24,): 8,
    (48,): 16,
    (96,): 32,
    (16, 4): 16,
    (1, 1, 16): 16,
    (1, 8, 4): 8,
    (4, 4): 16,
    (4, 6): 8,
    (1,): 8,
    (12,): 16,
    (20,): 32,
    (100,): 32,
}
EVERY_ID = (
    "get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2))"
)
SIZE_AND_LANES = f"out[{EVERY_ID}] = 1000 * get_max_sub_group_size() + sub_group_reduce_add(1);"


@pytest.mark.parametrize(("target", "device"), [("local", "oclgrind"), ("khr", "intel")])
def test_the_launch_chooses_the_size_by_its_rows(target, device, request):
    worker = request.getfixturevalue(device)
    source = kernel(SIZE_AND_LANES)
    port = must_port(source, target=target)
    assert unport(port.text) == source
    worker = worker(16) if device == "intel" else worker
    result = worker.run(port.text, port.build_options, list(map(launch, SHAPES)))
    assert not result.findings
    for (group, size), buffers in zip(SHAPES.items(), result.buffers, strict=True):
        assert buffers[1][0] == 1000 * size + min(size, np.prod(group)), group
        assert SizeRule(8, 32).size_for(group) == size


@pytest.mark.parametrize("length", [5, 16, 20, 24, 32])
def test_a_row_that_is_taken_for_a_sub_group_is_not_split(oclgrind, length):
    assert (run(oclgrind, must_port(kernel(ROW_TOTAL)).text, (length,)) == sum(range(100))).all()


@pytest.mark.parametrize("items", [64, 256])
def test_a_reduction_in_two_steps_has_a_lane_for_each_sub_group(oclgrind, items):
    body = f"""local uint t[16];
    const uint s = sub_group_reduce_add(1);
    if ({LANE} == 0) t[{SUB_GROUP}] = s;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = sub_group_reduce_add(t[{LANE}]);"""
    assert (run(oclgrind, must_port(kernel(body)).text, (items,)) == items).all()


COUNTING = [
    f"out[g] = sub_group_reduce_add(in[(get_group_id(0) * 4 + {SUB_GROUP}) * n] < 4096);",
    f"""local uint t[32];
    t[{SUB_GROUP}] = sub_group_reduce_add(1);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint s = t[0];
    for (int i = 1; i < 4; ++i) s = min(s, t[i]);
    out[g] = s;""",
]


@pytest.mark.parametrize("body", COUNTING)
def test_a_kernel_that_counts_its_sub_groups_gets_that_many(oclgrind, body):
    port = must_port(kernel(body), target="local").text
    for items, size in {32: 8, 64: 16, 128: 32, 256: 32}.items():
        assert (run(oclgrind, port, (items,)) == size).all()
        assert rule_of(kernel(body)).size_for((items,)) == size


PARTS = (
    f"local uint t[8]; t[{SUB_GROUP}] = sub_group_reduce_add(1); barrier(CLK_LOCAL_MEM_FENCE); uint s = 0;"
)


@pytest.mark.parametrize(
    "body",
    [
        f"{PARTS} for (int i = 0; i < get_local_size(0) / 16; ++i) s = max(s, t[i]); out[g] = s;",
        f"{PARTS} int count = (get_local_size(0) + 15) >> 4; if ({LANE} < count) out[g] = t[{LANE}];",
        "uint row = g; row /= 16; out[row] = sub_group_reduce_add(1);",
        "uint row = g; row = row >> 4; out[row] = sub_group_reduce_add(1);",
        f"for (int i = 0; i < {SUB_GROUP}; i++) out += 16; out[{LANE}] = sub_group_reduce_add(1);",
        f"out[(g - {LANE}) / 16] = sub_group_reduce_add(1);",
    ],
)
def test_a_division_by_the_size_shows_it_however_it_is_worded(pocl, body):
    assert run(pocl, must_port(kernel(body), target="local").text, (64,))[0] == 16


@pytest.mark.parametrize("use", ["out[g] += sub_group_broadcast(x, 7);", f"if ({LANE} == 7) out[0] += x;"])
def test_a_lane_that_has_nothing_to_do_with_a_scan_is_not_the_last(use):
    assert rule_of(kernel(f"out[g] = sub_group_scan_inclusive_add(x); {use}")).size_for((64,)) == 32


def test_room_for_more_results_is_no_count_of_sub_groups():
    body = f"out[get_group_id(0) * 8 + {SUB_GROUP}] = sub_group_reduce_add(x);"
    assert rule_of(kernel(body)).size_for((64,)) == 32


def test_results_that_only_wider_sub_groups_have_room_for_are_a_count(oclgrind):
    body = f"out[get_group_id(0) * 4 + {SUB_GROUP}] = sub_group_reduce_add(1);"
    port = must_port(kernel(body), target="local").text
    for items, size in {32: 32, 64: 16, 128: 32}.items():
        assert run(oclgrind, port, (items,))[0] == rule_of(kernel(body)).size_for((items,)) == size


def test_ports_with_and_without_a_size_can_be_joined(oclgrind):
    sized = """__attribute__((intel_reqd_sub_group_size(4)))
    kernel void j(global uint* p) { p[get_global_id(0)] = sub_group_any(1); }"""
    ports = [must_port(each, target="local").text for each in (sized, kernel(SIZE_AND_LANES))]
    for joined in ("\n".join(ports), "\n".join(ports[::-1])):
        assert run(oclgrind, joined, (16,))[0] == 16016
