"""A buffer port gives what the original gives with real images, and what the specification says."""

from dataclasses import replace

import numpy as np
import pytest

import clport
from clport.device import Launch
from clport.device.jobs import Image
from clport.portfile.unport import unport
from clport.target_lookup import find_profile
from clport.targets.images import CHANNELS, ORDERS
from clport.verify import elements
from clport.verify.hosting import for_port
from support.porting import must_port

CONVOLUTION = """
#define texels_floatx1(image, x, y) read_imagef(image, (int2)(x, y))
#define texels_floatx2(image, x, y) (texels_floatx1(image, x, y) + texels_floatx1(image, x + 1, y))
#define PASTED(type, n, image, u, v) texels_##type##x##n(image, u, v)
#define TEXELS(type, n, image, x, y) PASTED(type, n, image, x, y)
#define TENSOR(name) __read_only image2d_t name##_image, int name##_offset
__constant sampler_t zero_padded = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

float4 input(__read_only image2d_t, sampler_t, int2);
float4 input(__read_only image2d_t from, sampler_t how, int2 at) { return read_imagef(from, how, at); }

__kernel void k(read_only image2d_t source, TENSOR(weights), __global float* out) {
    const int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2);
    float sum = 0;
    for (int tap = 0; tap < 9; ++tap)
        sum += dot(input(source, zero_padded, (int2)(x + tap % 3 - 1, y + tap / 3 - 1)),
                   TEXELS(T, 2, weights_image, weights_offset + 2 * tap, filter));
    out[x + get_image_width(source) * (y + get_image_dim(source).y * filter)] = sum;
}
"""


def outputs(worker, code, launch, options=()):
    result = worker.run(code, options, [launch])
    assert not result.findings
    return result.buffers[0]


def ported_outputs(worker, port, launch):
    return outputs(worker, port.text, for_port(launch, port), port.build_options)


@pytest.mark.parametrize("named", [["weights_image"], ["weights_image", "source"]])
def test_a_convolution_agrees_with_its_buffer_port(named, oclgrind, pocl):
    random = np.random.default_rng(1)
    source, weights = (random.integers(-9, 9, (*each, 4)).astype("f4") for each in [(5, 6), (3, 20)])
    images = [Image("2d", each.shape[1::-1], "rgba", "float", each) for each in (source, weights)]
    launch = Launch("k", (6, 5, 3), None, [*images, np.int32(1), np.zeros((3, 5, 6), "f4")])
    taps = (weights[:, 1:19:2] + weights[:, 2:20:2]).reshape(3, 3, 3, 4)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(source, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1)
    )
    expected = np.einsum("yxcij,fijc->fyx", windows, taps).tolist()
    assert outputs(oclgrind, CONVOLUTION, launch, ["-DT=float"])[3].tolist() == expected

    shapes = {"weights_image": "20x3", "source": "6x5"}
    port = must_port(CONVOLUTION, defines={"T": "float"}, images={each: shapes[each] for each in named})
    assert {each.kind for each in port.duties} == {"buffer"}
    for worker in (oclgrind, pocl)[: len(named)]:
        assert ported_outputs(worker, port, launch)[3].tolist() == expected
    assert unport(port.text) == CONVOLUTION


EDGES = """
__kernel void NAME(__read_only image2d_t in, __write_only image2d_t copy, __global TYPE4* out) {
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    const int2 at = (int2)(get_global_id(0), get_global_id(1)) - 1;
    out += 2 * (get_global_id(0) + 5 * get_global_id(1));
    out[0] = read_imageSUFFIX(in, edge, convert_float2(at) + 0.75f);
    out[1] = read_imageSUFFIX(in, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, convert_float2(at) + 0.25f);
    if (all(at >= 0) && at.x < get_image_width(in) && at.y < get_image_height(copy))
        write_imageSUFFIX(copy, (int2){at.x, at.y}, read_imageSUFFIX(in, at) * 2);
}
"""


@pytest.mark.parametrize("channel", CHANNELS)
def test_each_format_at_its_edges(channel, oclgrind):
    suffix = CHANNELS[channel].suffixes[0]
    name, result = {"f": ("float", "f4"), "i": ("int", "i4"), "ui": ("uint", "u4")}[suffix]
    stored = np.dtype(elements.CHANNELS[channel])
    kernels = (EDGES.replace("NAME", each) for each in ORDERS)
    source = "".join(kernels).replace("TYPE", name).replace("SUFFIX", suffix)
    images = {f"{order}.{each}": f"3x2:{order}-{channel}" for order in ORDERS for each in ("in", "copy")}
    port = must_port(source, images=images)
    limits = np.iinfo("i2" if stored.kind == "f" else stored)
    scale = limits.max if "unorm" in channel else 1
    launches, expected = [], []
    for order, count in ORDERS.items():
        low, high = (limits.min, limits.max) if limits.bits < 32 else (limits.min // 4, limits.max // 4)
        pixels = np.linspace(low, high, 6 * count).astype(stored).reshape(2, 3, count)
        pair = [Image("2d", (3, 2), order, channel, each) for each in (pixels, np.zeros_like(pixels))]
        launches.append(for_port(Launch(order, (5, 4), None, [*pair, np.zeros((4, 5, 2, 4), result)]), port))
        bordered = np.tile([0.0, 0, 0, count < 4], (4, 5, 1))
        bordered[1:3, 1:4, :count] = pixels / scale
        to_edge = np.pad(bordered[1:3, 1:4], [(1, 1), (1, 1), (0, 0)], "edge")
        doubled = pixels.astype("f8") * 2
        with np.errstate(over="ignore"):
            copy = (doubled if stored.kind == "f" else doubled.clip(limits.min, limits.max)).astype(stored)
        expected.append((copy, np.stack([to_edge, bordered], 2).astype(result)))
    ran = oclgrind.run(port.text, port.build_options, launches)
    assert not ran.findings
    for buffers, (copy, read) in zip(ran.buffers, expected, strict=True):
        assert (buffers[1].tolist(), buffers[2].tolist()) == (copy.tolist(), read.tolist())


def test_half_pixels_in_one_dimension(intel, pocl):
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    __kernel void k(__read_only image1d_buffer_t in, __write_only image1d_buffer_t out) {
        const int i = get_global_id(0);
        write_imageh(out, get_image_width(out) - 1 - i, read_imageh(in, i).wzyx);
    }"""
    pixels = np.arange(20, dtype="f2") / 4
    pair = [Image("1d-buffer", (5,), "rgba", "half_float", each) for each in (pixels, pixels * 0)]
    port = must_port(source, images=dict.fromkeys(("in", "out"), "5:rgba-half_float"))
    for worker in (intel(), pocl):
        assert (
            ported_outputs(worker, port, Launch("k", (5,), None, pair))[1].tolist() == pixels[::-1].tolist()
        )


def test_reads_among_exchanges(oclgrind):
    source = """float first(image2d_t from, int x) {
        return sub_group_broadcast(read_imagef(from, (int2)(x, 0)).x, 0);
    }
    __attribute__((intel_reqd_sub_group_size(4)))
    __kernel void k(image2d_t w, __global float* out, int n) {
        const int i = get_global_id(0);
        if (get_sub_group_id() == n)
            out[i] = sub_group_reduce_add(read_imagef(w, (int2)(i, 0)).x) + first(w, i);
    }"""
    port = must_port(source, images={"w": "8x1:r-float"}, specialize={"n": 1}, non_uniform=True)
    arguments = [Image("2d", (8, 1), "r", "float", np.arange(8, dtype="f4")), np.zeros(8, "f4"), np.int32(1)]
    found = ported_outputs(oclgrind, port, Launch("k", (7,), (8,), arguments))
    assert found[1].tolist() == [0, 0, 0, 0, 19, 19, 19, 0]


def decision(layout, target):
    type_ = "image2d_t" if "x" in layout else "image1d_buffer_t"
    source = f"__kernel void k(int n,\n{type_} w) {{}}\n"
    port = must_port(source, target=target, images={"w": layout})
    (duty,), (_, note) = port.duties, port.diagnostics
    assert (note.code, note.line, duty.facts["position"]) == ("CP311", 2, "1")
    assert port.text.endswith(source) == (duty.kind == "image")
    assert clport.rewrite(port.text + "// edited\n").duties == port.duties
    return f"{duty.kind}: {note.message}"


@pytest.mark.parametrize(
    ("possible", "impossible", "reason"),
    [
        ("64x1", "63x1", "multiple of 64"),
        ("128x1:r-float", "65x1:r-float", "multiple of 64"),
        ("65536x1", "65600x1", "allows 65536x65536"),
        ("64x65536", "64x65537", "allows 65536x65536"),
        ("65536", "65537", "allows 65536"),
    ],
)
def test_the_decision_flips_at_the_limits_of_a_mali(possible, impossible, reason):
    assert decision(possible, "mali-g52").startswith("image: `w` stays")
    assert decision(impossible, "mali-g52").startswith("buffer")
    assert decision(impossible, "mali-g52").endswith(reason)


def test_an_unknown_fact_means_a_buffer():
    mali = find_profile("mali-g52")
    lacking = [replace(mali, images=replace(mali.images, **{fact: None})) for fact in vars(mali.images)]
    kinds = [decision("64x1", each).split(":")[0] for each in lacking]
    assert dict(zip(vars(mali.images), kinds, strict=True)) == {
        **dict.fromkeys(("is_supported", "max_2d", "pitch_alignment"), "buffer"),
        **dict.fromkeys(("max_buffer", "base_alignment"), "image"),
    }
    assert "has no `cl_khr_image2d_from_buffer`" in decision("64x1", replace(mali, extensions=frozenset()))
    assert "format r-float" in decision("64x1:r-float", replace(mali, language=(1, 2)))
    assert "no device profile" in decision("64x1", "auto")


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("read_imagef(w, CLK_FILTER_LINEAR, (float2)0)", "CP312"),
        ("read_imagef(w, CLK_NORMALIZED_COORDS_TRUE | CLK_FILTER_NEAREST, (float2)0)", "CP312"),
        ("read_imagef(w, CLK_ADDRESS_REPEAT, (float2)0)", "CP312"),
        ("read_imagef(w, 0x12, (float2)0)", "CP312"),
        ("read_imagef(w, given, (float2)0)", "CP312"),
        ("read_imagei(w, (int2)0)", "CP312"),
        ("get_image_channel_order(w)", "CP312"),
        ("width(w) + width(other)", "CP312"),
        ("READ_OF_THE_HOST(w)", "CP202"),
    ],
)
def test_other_uses_are_refused_only_for_a_buffer(statement, code):
    source = f"""int width(image2d_t i) {{ return get_image_width(i); }}
    __kernel void k(image2d_t w, image2d_t other, sampler_t given) {{
        {statement};
    }}"""
    port = clport.rewrite(source, images={"w": "64x1"})
    assert [(each.code, each.line) for each in port.diagnostics if each.severity == "error"] == [(code, 3)]
    assert clport.rewrite(source, images={"w": "64x1"}, target="mali-g52").ok


def test_the_shape_must_suit_the_parameter():
    port = clport.rewrite("__kernel void k(image2d_t w) {}", images={"w": "64"})
    assert [each.code for each in port.diagnostics] == ["CP312"]


@pytest.mark.parametrize("layout", ["", "0x4", "4x4x4", "4x4:bgra-float", "4:r-int", "65536x65536"])
def test_a_wrong_layout_is_a_wrong_argument(layout):
    with pytest.raises(ValueError, match="w: "):
        clport.rewrite("", images={"w": layout})
