"""Intel's block reads and writes on images, against the bytes of the image."""

import numpy as np
import pytest

import clport
from clport.catalog.builtins import IMAGE_BLOCKS, Kind
from clport.device import Launch
from clport.device.jobs import Image
from clport.portfile.unport import unport
from support.porting import must_port

from .routes import KHR, OCLGRIND, POCL, over

LANES, ROW_BYTES, ROWS = 8, 96, 20
ELEMENTS = {"uchar": np.uint8, "ushort": np.uint16, "uint": np.uint32, "ulong": np.uint64}
CHANNELS = {"R": 1, "A": 1, "INTENSITY": 1, "LUMINANCE": 1, "RG": 2, "RA": 2, "RGBA": 4, "BGRA": 4}
FORMATS = [
    *(("RGBA", each) for each in ("unsigned_int8", "signed_int8", "unorm_int8")),
    ("BGRA", "unorm_int8"),
    *(("R", f"{kind}_int{bits}") for kind in ("unsigned", "signed") for bits in (8, 16, 32)),
    *(("R", each) for each in ("unorm_int8", "unorm_int16", "float")),
    ("RGBA", "snorm_int8"),
    ("R", "snorm_int16"),
]
BEYOND_POCL = [("R", "half_float"), ("RG", "unsigned_int16"), ("RG", "half_float"), ("RG", "unorm_int8")]
BEYOND_POCL += [("A", "float"), ("RA", "half_float"), ("RA", "signed_int8")]
BEYOND_POCL += [("INTENSITY", "unorm_int8"), ("LUMINANCE", "float")]
HEAD = f"__attribute__((intel_reqd_sub_group_size({LANES}))) __kernel void"
SAMPLE = [f"intel_sub_group_block_{{}}{suffix}" for suffix in ("2", "_us4", "_uc", "_ul2")]


def pixel_bytes(order, channel):
    bits = {"half_float": 16, "float": 32}.get(channel) or int(channel.rpartition("int")[2])
    return CHANNELS[order] * bits // 8


def image(order, channel, raw):
    return Image("2d", (ROW_BYTES // pixel_bytes(order, channel), ROWS), order, channel, raw)


def noise(shape, channel=""):
    """For floats, neither NaNs nor subnormal numbers, which a device's images need not keep."""
    raw = np.random.default_rng(6).integers(0, 256, shape, np.uint8)
    if "snorm" in channel:
        return np.where(raw >> 1 == 0x40, 0x82, raw).astype(np.uint8)  # not the two values that stand for -1
    return raw & 0xBF | 0x04 if "float" in channel else raw


def type_of(row):
    return row.element + str(row.width) * (row.width > 1)


def kernels(rows):
    """Each lane has 128 bytes of `data`. All reads share a kernel, since a kernel costs a compilation."""
    reads = [row for row in rows if row.kind is Kind.BLOCK_READ]
    writes = [row for row in rows if row.kind is Kind.BLOCK_WRITE]
    own = "*(__global {} *)(data + 128 * ({} * {} + get_sub_group_local_id()))".format
    lines = [f"{HEAD} get(__read_only image2d_t im, __global uchar *data, int x, int y) {{"]
    lines += (f"{own(type_of(r), i, LANES)} = {r.name}(im, (int2)(x, y));" for i, r in enumerate(reads))
    lines += "}", f"{HEAD} put(__write_only image2d_t im, __global uchar *data, int x, int y, int which) {{"
    lines += (
        f"if (which == {i}) {r.name}(im, (int2)(x, y), {own(type_of(r), 0, LANES)});"
        for i, r in enumerate(writes)
    )
    return "\n".join([*lines, "}"]), reads, writes


def places(row, x, y):
    """The row and the column of each byte of each lane's value."""
    size = np.dtype(ELEMENTS[row.element]).itemsize
    lane, element, byte = np.indices((LANES, row.width, size)).reshape(3, LANES, -1)
    return y + element, x + lane * size + byte


def read(row, raw, x, y):
    rows, columns = places(row, x, y)
    return raw[rows.clip(0, ROWS - 1), (columns // 4).clip(0, ROW_BYTES // 4 - 1) * 4 + columns % 4]


def written(row, raw, data, x, y):
    rows, columns = places(row, x, y)
    inside = (rows >= 0) & (rows < ROWS) & (columns >= 0) & (columns < ROW_BYTES)
    after = raw.copy()
    after[rows[inside], columns[inside]] = data[:, : rows.shape[1]][inside]
    return after


def wrong(worker, target, rows, formats, corners=((12, 2),), skews=(0, 1)):
    source, reads, writes = kernels(rows)
    launches, checks = [], []
    for order, channel in formats:
        raw, data = noise((ROWS, ROW_BYTES), channel), noise((LANES, 128), channel)[::-1].copy()
        for x, y in corners:
            for at in (x + skew for skew in skews):
                out = np.zeros((len(reads), LANES, 128), np.uint8)
                arguments = [image(order, channel, raw), out, *np.int32([at, y])]
                launches.append(Launch("get", (LANES,), (LANES,), arguments))
                checks.append([(r, channel, order, 1, i, read(r, raw, at, y)) for i, r in enumerate(reads)])
            for which, row in enumerate(writes):
                arguments = [image(order, channel, raw), data, *np.int32([x, y, which])]
                launches.append(Launch("put", (LANES,), (LANES,), arguments))
                checks.append([(row, channel, order, 0, ..., written(row, raw, data, x, y))])
    ran = worker.run(must_port(source, target=target).text if target else source, [], launches)
    return [*ran.findings[:1]] + [
        (row.name, order, channel)
        for buffers, some in zip(ran.buffers, checks, strict=True)
        for row, channel, order, argument, index, expected in some
        if not np.array_equal(buffers[argument][index][:, : expected.shape[1]], expected)
    ]


def sample():
    return [IMAGE_BLOCKS[name.format(verb)] for name in SAMPLE for verb in ("read", "write")]


@pytest.fixture
def worker(request, route):
    found = request.getfixturevalue(route.runtime)
    return found() if route.runtime == "intel" else found


@over(OCLGRIND)
def test_every_block(route, worker):
    assert wrong(worker, route.target, IMAGE_BLOCKS.values(), [("R", "unsigned_int8")], skews=(1,)) == []


@over(OCLGRIND, POCL)
def test_every_format(route, worker):
    formats = FORMATS + BEYOND_POCL * (route != POCL)
    assert wrong(worker, route.target, sample(), formats) == []


@over(OCLGRIND)
def test_reads_clamp_to_the_edge_and_writes_stop_there(route, worker):
    corners = [(-8, -1), (ROW_BYTES - 4, ROWS - 1)]
    assert wrong(worker, route.target, sample(), FORMATS[:1], corners, skews=(0,)) == []


def test_the_model_agrees_with_intels_own(intel):
    rows = [row for name, row in IMAGE_BLOCKS.items() if row.extension == "cl_intel_subgroups"]
    assert wrong(intel(), None, rows, FORMATS[:1], skews=(0,)) == []


@over(OCLGRIND)
@pytest.mark.parametrize(("order", "channel"), [("RGBA", "float"), ("RGBA", "unsigned_int16")])
def test_another_format_reads_all_ones_and_is_not_written(order, channel, route, worker):
    source, raw = kernels(sample()[:2])[0], noise((ROWS, ROW_BYTES))
    arguments = [image(order, channel, raw), np.zeros((LANES, 128), np.uint8), *np.int32([0, 0])]
    launches = [Launch("get", (LANES,), (LANES,), arguments)]
    launches.append(Launch("put", (LANES,), (LANES,), [*arguments, np.int32(0)]))
    got, put = worker.run(must_port(source, target=route.target).text, [], launches).buffers
    assert (got[1][:, :8] == 255).all()
    assert np.array_equal(put[0], raw)


@over(OCLGRIND)
@pytest.mark.parametrize(
    ("channel", "fields"),
    [
        ("CLK_UNORM_SHORT_565", [(11, 5), (5, 6), (0, 5)]),
        ("CLK_UNORM_SHORT_555", [(10, 5), (5, 5), (0, 5)]),
        ("CLK_UNORM_INT_101010", [(20, 10), (10, 10), (0, 10)]),
        ("0x10E0", [(22, 10), (12, 10), (2, 10), (0, 2)]),
    ],
)
def test_packed_formats(channel, fields, route, worker):
    """No device here has them, so an image of floats holds their channels, and the port is told otherwise."""
    suffix = "_us" if "SHORT" in channel else ""
    source = f"""{HEAD} k(__read_only image2d_t from, __write_only image2d_t to, __global uint *p) {{
        const uint pixel = p[get_global_id(0)] = intel_sub_group_block_read{suffix}(from, (int2)0);
        intel_sub_group_block_write{suffix}(to, (int2)0, pixel);
    }}"""
    port = must_port(source, target=route.target).text.replace("get_image_channel_data_type(image)", channel)
    shifts, bits = np.transpose(fields)
    steps = np.random.default_rng(7).integers(0, 1 << bits, (LANES, len(fields)))
    pixels = np.zeros((LANES, 4), np.float32)
    pixels[:, : len(fields)] = steps / ((1 << bits) - 1)
    images = [Image("2d", (LANES, 1), "RGBA", "float", each) for each in (pixels, pixels * 0)]
    launch = Launch("k", (LANES,), (LANES,), [*images, np.zeros(LANES, np.uint32)])
    _, stored, words = worker.run(port, [], [launch]).buffers[0].values()
    assert np.array_equal(words, (steps << shifts).sum(axis=1))
    assert np.array_equal(np.floor(stored[:, : len(fields)] * ((1 << bits) - 1)), steps)


@over(OCLGRIND)
def test_a_coordinate_that_differs_by_lane_is_the_first_lanes(route, worker):
    source = f"""{HEAD} k(__read_only image2d_t im, __global uint *p) {{
        const int lane = get_sub_group_local_id();
        p[lane] = intel_sub_group_block_read(im, (int2)(4 * lane, 1 + lane));
    }}"""
    raw = noise((ROWS, ROW_BYTES))
    launch = Launch("k", (LANES,), (LANES,), [image(*FORMATS[0], raw), np.zeros(LANES, np.uint32)])
    ran = worker.run(must_port(source, target=route.target).text, [], [launch])
    assert np.array_equal(ran.buffers[0][1], raw.view(np.uint32)[1, :LANES])


@over(OCLGRIND)
def test_one_name_takes_an_image_and_a_pointer(route, worker):
    source = f"""{HEAD} k(__read_only image2d_t im, __global uint *p) {{
        const uint sum = intel_sub_group_block_read(im, (int2)0) + intel_sub_group_block_read(p);
        intel_sub_group_block_write(p, sum);
    }}"""
    raw, words = noise((ROWS, ROW_BYTES)), np.arange(LANES, dtype=np.uint32)
    launch = Launch("k", (LANES,), (LANES,), [image(*FORMATS[0], raw), words])
    ran = worker.run(must_port(source, target=route.target).text, [], [launch])
    assert np.array_equal(ran.buffers[0][1], raw.view(np.uint32)[0, :LANES] + words)


NARROW = f"""#define PUT(row, value) intel_sub_group_block_write_uc2(im, (int2)(0, row), value)
void put(__write_only image2d_t im, int row, ushort x) {{
    intel_sub_group_block_write_us(im, (int2)(0, row), x);
}}
{HEAD} k(__write_only image2d_t im, __global const uint *p) {{
    const uint g = get_global_id(0), sg = get_sub_group_id();
    if (sg == 0) return;
    for (uint i = 0; i < sg; i++) put(im, 2 * sg + i, p[g] + i);
    if (sg == 2) PUT(6, (uchar2)(g, g + 64));
    else PUT(8, g + 256);
}}"""


@over(OCLGRIND, KHR, pytest.param(POCL, marks=pytest.mark.slow))
def test_lanes_share_pixels_under_divergent_flow(route, worker):
    raw, words = noise((ROWS, ROW_BYTES)), np.arange(24, dtype=np.uint32) * 0x1234567
    launch = Launch("k", (24,), (24,), [image(*FORMATS[0], raw), words])
    ran = worker.run(must_port(NARROW, target=route.target).text, [], [launch])
    for row, values in (2, words[8:16]), (4, words[16:]), (5, words[16:] + 1):
        raw[row, :16] = values.astype(np.uint16).view(np.uint8)
    raw[6:10, :8] = np.arange(8) + np.array([[16], [80], [8], [8]])
    assert not ran.findings
    assert np.array_equal(ran.buffers[0][0], raw)


def test_a_helper_reads_a_block_on_pocl(pocl):
    source = f"""uint word(__read_only image2d_t im) {{ return intel_sub_group_block_read(im, (int2)0); }}
    {HEAD} k(__read_only image2d_t im, __global uint *p) {{ p[get_global_id(0)] = word(im); }}"""
    raw = noise((ROWS, ROW_BYTES))
    launch = Launch("k", (LANES,), (LANES,), [image(*FORMATS[0], raw), np.zeros(LANES, np.uint32)])
    ran = pocl.run(must_port(source).text, [], [launch])
    assert np.array_equal(ran.buffers[0][1], raw.view(np.uint32)[0, :LANES])


def test_the_mark_for_shared_pixels_is_taken_out_again():
    source = kernels(sample())[0]
    port = must_port(source, target="auto").text
    assert "CLPORT_WITH_NEIGHBORS(" in port.partition("__kernel void put")[2]
    assert unport(port) == source


def test_a_write_whose_type_the_host_completes_is_refused():
    source = f"""#define PASTE(a, b) a##b
    #define CAT(a, b) PASTE(a, b)
    {HEAD} k(__write_only image2d_t im) {{ CAT(intel_sub_group_block_write, SUFFIX)(im, (int2)0, 1); }}"""
    assert [each.code for each in clport.rewrite(source).diagnostics if each.severity == "error"] == ["CP202"]
    assert must_port(source, defines={"SUFFIX": "_us"})
