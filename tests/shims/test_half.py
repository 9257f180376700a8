"""`half` on a device that lacks it, against NumPy's `float16`."""

import re
import subprocess

import numpy as np
import pytest

import clport
from clport.catalog import arithmetic, half
from clport.device import Launch
from clport.portfile.unport import unport
from support.compiler import complaints
from support.porting import must_port

from .routes import POCL, over

ENABLE = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
COUNT = 48
EDGES = [0.0, -0.0, 1.0, -1.0, 65504, -65504, 6e-8, 6.1e-5, np.inf, -np.inf, np.nan, 0.333]
A = np.array([*EDGES, *np.linspace(-3, 3, COUNT - len(EDGES))], np.float16)
B = np.linspace(0.25, 2.5, COUNT).astype(np.float16)
WIDE = np.array(
    [1 + 2**-11 + 2**-40, 1 + 2**-11, 65519.9, 65520, 1e-9, -1e-9, *np.linspace(-9, 9, COUNT - 6)]
)
a, b = A.astype(np.float64), B.astype(np.float64)

# In each, `a` and `b` are values of `T`, `w` is a `double`, and `N` is the width.
with np.errstate(all="ignore"):
    NEAREST = WIDE.astype(np.float16)
    DOWN = np.where(NEAREST > WIDE, np.nextafter(NEAREST, np.float16(-np.inf)), NEAREST)
    UP = np.where(NEAREST < WIDE, np.nextafter(NEAREST, np.float16(np.inf)), NEAREST)
    EXACT = {
        "a + b": a + b,
        "a * b": a * b,
        "-a": -a,
        "fabs(a)": abs(a),
        "floor(a)": np.floor(a),
        "fmax(a, b)": np.fmax(a, b),
        "fmin(a, (half)1)": np.fmin(a, 1),
        "max(b, (T)1)": np.fmax(b, 1),
        "clamp(b, 0.5h, 2.0h)": np.clip(b, 0.5, 2),
        "step(1.0h, b)": 1.0 * (b >= 1),
        "ldexp(b, 3)": b * 8,
        "select(a, b, convert_shortN(isnan(a)))": np.where(np.isnan(a), b, a),
        "bitselect(b, a, (T)-0.0h)": np.copysign(b, a),
        "as_halfN(as_ushortN(a))": a,
        "convert_halfN(convert_intN_sat_rtn(b * (T)3))": np.floor((b * 3).astype(np.float16)),
        "convert_halfN(convert_floatN(a))": a,
        "convert_halfN(w)": NEAREST,
        "convert_halfN_rtn(w)": DOWN,
        "convert_halfN_rtp(w)": UP,
        "convert_halfN_rtz(w)": np.where(WIDE > 0, DOWN, UP),
        "(T)HALF_MAX - (T)HALF_EPSILON * (T)M_PI_H": np.full(COUNT, 65504),
    }
    CLOSE = {
        "a / b": a / b,
        "exp(a)": np.exp(a),
        "tanh(a)": np.tanh(a),
        "sqrt(b)": np.sqrt(b),
        "pow(b, b)": b**b,
        "mad(b, b, a)": b * b + a,
        "mix(b, b + b, 0.25h)": 1.25 * b,
    }


@pytest.fixture
def run(request, route):
    def run(source, launch):
        port = must_port(ENABLE + source, target=route.target)
        result = request.getfixturevalue(route.runtime).run(port.text, port.build_options, [launch])
        return result.buffers[0]

    return run


@over(POCL)
@pytest.mark.parametrize("width", ["", "3", "8"])
def test_arithmetic_and_built_ins(run, width):
    def load(name):
        return f"vload{width}(i, {name})" if width else f"{name}[i]"

    def store(row, value):
        return (
            f"vstore{width}({value}, i, out + {row * COUNT});"
            if width
            else f"out[{row * COUNT} + i] = {value};"
        )

    rows = [
        store(row, each.replace("N(", f"{width}(").replace("N_", f"{width}_"))
        for row, each in enumerate(EXACT | CLOSE)
    ]
    source = f"""#define T half{width}
        kernel void k(global half* out, global const half* as, constant half* bs, global const double* ws) {{
            const int i = get_global_id(0);
            const T a = {load("as")}, b = {load("bs")};
            const double{width} w = {load("ws")};
            {" ".join(rows)}
        }}"""
    arguments = [np.zeros((len(rows), COUNT), np.float16), A, B, WIDE]
    got = run(source, Launch("k", (COUNT // int(width or 1),), None, arguments))[0]
    with np.errstate(all="ignore"):
        for (text, expected), row in zip((EXACT | CLOSE).items(), got, strict=True):
            tolerance = 0 if text in EXACT else 2e-3
            np.testing.assert_allclose(
                row, expected.astype(np.float16), tolerance, tolerance / 2, err_msg=text
            )


@over(POCL)
@pytest.mark.parametrize(("halves", "floats"), [("2", ""), ("4", "2"), ("8", "4"), ("16", "8")])
def test_floats_are_taken_for_pairs_and_back(run, halves, floats):
    source = f"""kernel void k(global float{floats}* p, global half* last) {{
        const int i = get_global_id(0);
        const half{halves} v = as_half{halves}(p[i]) * (half)2;
        p[i] = as_float{floats}(v + v);
        last[i] = v.s{int(halves) - 1:x};
    }}"""
    step = int(halves)
    got = run(source, Launch("k", (COUNT // step,), None, [B, B[::step]]))
    assert (got[0].tolist(), got[1].tolist()) == ((4 * B).tolist(), (2 * B[step - 1 :: step]).tolist())


WIDENS = """kernel void k(global const halfN* in, global floatN* wide, global intN* whole,
        global halfN* out) {
    const int i = get_global_id(0);
    wide[i] = convert_floatN(in[i]);
    whole[i] = convert_intN(in[i ^ 1]);
    out[i] = convert_halfN_rtz(fmax(out[i], (half)1));
}"""


@over(POCL)
@pytest.mark.parametrize("width", [2, 4, 8, 16])
def test_a_vector_is_widened_straight_from_memory(run, width):
    values = B[:32].reshape(-1, width)
    arguments = [values, np.zeros(values.shape, "f4"), np.zeros(values.shape, "i4"), values.copy()]
    got = run(WIDENS.replace("N", str(width)), Launch("k", (len(values),), None, arguments))
    expected = values, values[np.arange(len(values)) ^ 1].astype("i4"), np.fmax(values, 1)
    assert [got[index].tolist() for index in (1, 2, 3)] == [each.tolist() for each in expected]


def test_nvidia_never_widens_eight_at_once(clang):
    text = must_port(ENABLE + WIDENS.replace("N", "8"), target="nvidia").text
    command = [clang, "-x", "cl", "-S", "-emit-llvm", "-o", "-", "-O0", "-"]
    command += [
        "-D__NV_CL_C_VERSION=120",
        "-Xclang",
        "-cl-ext=-cl_khr_fp16",
        "-target",
        "nvptx64-nvidia-nvcl",
    ]
    code = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert set(re.findall(r"fpext <(\d+) x half>", code)) == {"4"}


@over(POCL)
@pytest.mark.parametrize("width", ["", "2", "8"])
def test_a_staged_half(run, width):
    source = f"""__attribute__((intel_reqd_sub_group_size(16), reqd_work_group_size(16, 1, 1)))
        kernel void k(global half{width}* p) {{
            half{width} mine = p[get_global_id(0)], total = 0;
            #pragma unroll
            for (int lane = 0; lane < 16; ++lane)
                total = mad(intel_sub_group_shuffle(mine, lane), mine, total);
            p[get_global_id(0)] = total;
        }}"""
    values = np.arange(16 * int(width or 1), dtype=np.float16).reshape(16, -1) % 5
    assert "CLPORT_PUBLISH(mine)" in must_port(ENABLE + source, target="nvidia").text
    assert run(source, Launch("k", (16,), (16,), [values]))[0].tolist() == (values * values.sum(0)).tolist()


@over(POCL)
def test_layouts_arguments_literals_and_exchanges(run):
    source = """typedef struct { half scale; uchar codes[2]; half2 pair; } Block;
        static half weight(global const Block* block, half bias) {
            return block->scale * block->codes[1] + bias;
        }
        __attribute__((intel_reqd_sub_group_size(8)))
        kernel void k(global half4* out, global const Block* blocks, half bias) {
            local half shared[8];
            const int i = get_global_id(0);
            shared[i] = 0.1 * blocks[i].scale;
            barrier(CLK_LOCAL_MEM_FENCE);
            const half2 pair = intel_sub_group_shuffle_xor(blocks[i].pair, 1);
            const half most = sub_group_reduce_max(pair.y);
            out[i] = (half4)(weight(blocks + i, bias), shared[7 - i], dot(pair, pair), most);
            out[8].x = sizeof(Block) + sizeof(half3) + min(1, 2) + max(1.5f, 0.0f);
        }"""
    blocks = np.zeros(8, [("scale", "f2"), ("codes", "2u1"), ("pair", "2f2")])
    blocks["scale"], blocks["codes"], blocks["pair"] = np.arange(8) / 2, 3, np.arange(16).reshape(8, 2)
    got = run(source, Launch("k", (8,), (8,), [np.zeros((9, 4), np.float16), blocks, np.float16(0.5)]))[0]
    scale, pair = blocks["scale"].astype(float), blocks["pair"][np.arange(8) ^ 1].astype(float)
    expected = np.stack([scale * 3 + 0.5, 0.1 * scale[::-1], (pair**2).sum(1), np.full(8, 15)], 1)
    np.testing.assert_array_equal(got[:8], expected.astype(np.float16))
    assert got[8, 0] == 8 + 8 + 1 + 1.5


HALF_DOT = ENABLE + "float h(float x) { const half2 v = (half)x; return dot(v, v); }\n"
INTEGER_DOT = "int i(char x) { return dot((char4)x, (char4)2); }\n"


@pytest.mark.parametrize(
    "sources", [[HALF_DOT + INTEGER_DOT], [HALF_DOT, INTEGER_DOT], [INTEGER_DOT, HALF_DOT]]
)
def test_the_integer_dot_stands_beside_that_of_half(pocl, sources):
    text = "".join(must_port(each).text for each in sources)
    text += "kernel void k(global float* p) { p[0] = h(p[0]); p[1] = i(p[1]); }"
    result = pocl.run(text, (), [Launch("k", (1,), (1,), [np.array([1.5, -3], np.float32)])])
    assert result.buffers[0][0].tolist() == [4.5, -24]


def test_a_device_s_own_integer_dot_is_not_hidden(pocl):
    device = "#define __opencl_c_integer_dot_product_input_4x8bit 1\n"
    for result, first, second in arithmetic.FUNCTIONS["dot"].overloads:
        device += f"__attribute__((overloadable)) {result} dot({first} a, {second} b) {{ return 7; }}\n"
    source = HALF_DOT + INTEGER_DOT + "kernel void k(global float* p) { p[0] = h(p[0]) + i(1); }"
    result = pocl.run(device + must_port(source).text, (), [Launch("k", (1,), (1,), [np.ones(1, "f4")])])
    assert result.buffers[0][0].tolist() == [9]


def test_every_wrapper_builds_and_leaves_other_types_alone(pocl):
    calls = {"T": "v", "t": "v.x", "I": "(int4)1", "i": "1", "S": "s", "U": "as_U(s)", "P": "&v", "Q": "&q"}
    lines = " ".join(
        f"(void){row.name}({', '.join(calls[letter] for letter in signature[1:])});"
        for row in half.FUNCTIONS.values()
        for signature in row.signatures
    )
    source = f"""void f(float4 v, int4 s, int4 q) {{ {lines.replace("as_U", "as_uint4")} }}
        void h(half4 v, short4 s, int4 q) {{ {lines.replace("as_U", "as_ushort4")} }}"""
    assert pocl.build(must_port(ENABLE + source).text).ok


EVERY = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
OTHER, THIRD = (np.random.default_rng(seed).permutation(EVERY) for seed in (1, 2))


def answers_for_every_half():
    """By the code, in which `p` and `q` receive a second result. `float64` holds each answer exactly."""
    x, y, z = (each.astype(np.float64) for each in (EVERY, OTHER, THIRD))
    fraction = np.where(np.isinf(x), np.copysign(0, x), np.minimum(x - np.floor(x), 1 - 2.0**-11))
    return {
        "fract(a, &p)": fraction,
        "(fract(a, &p), p)": np.floor(x),
        "modf(a, &p)": np.modf(x)[0],
        "(modf(a, &p), p)": np.modf(x)[1],
        "frexp(a, &q)": np.frexp(x)[0],
        "(frexp(a, &q), convert_halfN(q))": np.frexp(x)[1],
        "remquo(a, (T)3, &q)": np.where(np.isinf(x), np.nan, x - 3 * np.rint(x / 3)),
        "nextafter(a, b)": np.nextafter(EVERY, OTHER),
        "fabs(convert_halfN(isnormal(a)))": np.isfinite(x) & (abs(x) >= 2.0**-14),
        "convert_halfN(clamp(ilogb(fabs(a) + (T)0x1p-24h), -30, 16))": np.where(
            np.isfinite(x), np.frexp(abs(EVERY) + np.float16(2.0**-24))[1] - 1, 16
        ),
        "fma(a, b, c)": x * y + z,
        "fma(a, (T)1.5h, (T)0x1p-24h)": x * 1.5 + 2.0**-24,
        "nan(as_ushortN(a))": np.full(len(x), np.nan),
    }


@over(POCL)
@pytest.mark.parametrize("width", ["", "4"])
def test_answers_in_half_s_own_range_and_precision(run, width):
    with np.errstate(all="ignore"):
        answers = {text: each.astype(np.float16) for text, each in answers_for_every_half().items()}
    rows = (f"out[{row} * n + i] = {text.replace('N(', width + '(')};" for row, text in enumerate(answers))
    source = f"""#define T half{width}
        kernel void k(global T* out, global const T* as, global const T* bs, global const T* cs) {{
            const int i = get_global_id(0), n = get_global_size(0);
            const T a = as[i], b = bs[i], c = cs[i];
            T p;
            int{width} q;
            {" ".join(rows)}
        }}"""
    arguments = [np.zeros((len(answers), len(EVERY)), np.float16), EVERY, OTHER, THIRD]
    got = run(source, Launch("k", (len(EVERY) // int(width or 1),), (64,), arguments))[0]
    for (text, expected), row in zip(answers.items(), got, strict=True):
        known = ~np.isnan(EVERY) if "ilogb" in text else slice(None)  # devices differ on a NaN's
        np.testing.assert_array_equal(row[known], expected[known], err_msg=text)


@over(POCL)
def test_the_sign_of_gamma(run):
    source = "kernel void k(global half8* p, global int8* signs) { *p = lgamma_r(*p, signs); }"
    arguments = [np.array([3, 0.5, 0, -0.5, -1, -1.5, -2.5, -4], np.float16), np.full(8, 9, np.int32)]
    _, signs = run(source, Launch("k", (1,), (1,), arguments)).values()
    assert signs.tolist() == [1, 1, 0, -1, 0, 1, -1, 0]


@over(POCL)
def test_built_ins_that_move_halves(run):
    source = """kernel void k(global half4* p, global int* signs) {
        local half4 tile[4];
        prefetch(p, 4);
        event_t copied = async_work_group_copy(tile, p, 2, 0);
        copied = async_work_group_strided_copy(tile + 2, p, 2, 2, copied);
        wait_group_events(1, &copied);
        p[0] = shuffle2(tile[0], tile[3], (ushort4)(7, 0, 5, 2));
        p[1].lo = shuffle(tile[1], (ushort2)(3, 1));
        p[2] = cross(tile[0], tile[1].zxyw);
        p[3].x = sincos(tile[0].x, (local half*)tile + 1);
        p[3].y = tile[0].y;
        p[3].z = lgamma_r(-0.5h, signs);
    }"""
    arguments = [np.arange(16, dtype=np.float16), np.zeros(1, np.int32)]
    got, signs = run(source, Launch("k", (1,), (1,), arguments)).values()
    expected = [11, 0, 9, 2, 7, 5, 6, 7, -3, 12, -6, 0, 0, 1, np.float16(1.2655121), 15]
    assert (got.tolist(), signs.tolist()) == (expected, [-1])


def test_a_host_s_macro_stands_under_a_wrapper_s_name(clang):
    text = must_port(ENABLE + "half f(half x) { return x * step + fabs(x); }").text
    options = ["-Dstep=3", "-cl-std=CL2.0", "-Xclang", "-cl-ext=-cl_khr_fp16"]
    assert "error" not in complaints(clang, text, options)


@pytest.mark.parametrize(
    "source",
    [
        "kernel void k(global const half* h, global float* f) { f[0] = vload_half(0, h); }",
        f"#ifdef cl_khr_fp16\n{ENABLE}#define T half\n#else\n#define T float\n#endif\nT f(T x);",
        ENABLE + "float f(float x) { return half_exp(x); } // half",
    ],
)
def test_a_source_that_needs_no_half_is_left_alone(source):
    assert clport.rewrite(source).text == source


@pytest.mark.parametrize(("otherwise", "is_supplied"), [("#else\n#define T float\n", False), ("", True)])
def test_a_template_keeps_its_fallback(otherwise, is_supplied):
    chosen = "#define T half\n" if otherwise else ""
    source = f"#ifdef cl_khr_fp16\n{ENABLE}{chosen}{otherwise}#endif\n"
    source += "kernel void k(global T* p) { p[0] = sub_group_reduce_add(VALUE); }"
    assert ("CLPORT_EMULATES_HALF" in must_port(source).text) == is_supplied


def test_only_devices_that_may_lack_it_get_the_shims(intel):
    source = f"#ifndef cl_khr_fp16\n#error no half\n#endif\n{ENABLE}"
    source += "kernel void k(global half* h) { *h = exp(*h); }"
    assert clport.rewrite(source, target="mali-g52").text == source
    port = must_port(source)
    assert unport(port.text) == source != port.text
    launches = [Launch("k", (1,), (1,), [B[:1]])]
    assert intel().run(port.text, (), launches).buffers == intel().run(source, (), launches).buffers


def wrapped(source):
    return set(re.findall(r"#define CLPORT_HAS_HALF_(\w+)", must_port(ENABLE + source).text))


def test_only_built_ins_that_may_be_given_half_are_wrapped():
    source = """kernel void k(global half* h, global float* f, int step) {
        const float4 v = vload4(min(step, 1), f);
        vstore2(convert_half2(exp(v.lo)), 0, h);
        f[0] = log(sqrt(h[2] * 2)) + floor(h[3] * 2.0f) + fabs(vload2(2, h).x);
    }"""
    assert wrapped(source) == {"vstore2", "convert_half2", "log", "sqrt", "vload2", "fabs"}
    assert wrapped("half f(double x) { return fabs(x) + exp(1.0); }") == {"fabs", "exp"}  # `-Ddouble=half`


@pytest.mark.parametrize(
    ("head", "statements", "options"),
    [
        ("", "T x = h[0]; h[0] = sizeof(fabs(x));", ["-DT=half"]),
        ("", "T x = h[0]; h[0] = SIZE(fabs(x));", ["-DT=half", "-DSIZE(x)=sizeof(x)"]),
        ("", "h[0] = sizeof(APPLY(fabs, h[0]));", ["-DAPPLY(f,x)=f(x)"]),
        ("", "__typeof__(fabs(h[0])) x = fabs(1.0f); h[0] = sizeof x;", []),
        ("#define BOTH(f) f(1.0f) * 0 + sizeof(f(h[0]))", "h[0] = BOTH(fabs);", []),
        ("#ifndef T\n#define T float2\n#endif", "h[0] = as_short2(fabs((T)1)).y / 0x1e00;", ["-DT=half2"]),
        (
            "#ifndef real\n#define real float2\n#endif",
            "h[0] = as_short2(fabs((real)1)).y / 0x1e00;",
            ["-Dreal=half2"],
        ),
        ("#ifndef X\n#define X (float2)f\n#endif", "float f = 0; h[0] = fabs(X).x;", ["-DX=(half2)2"]),
        ("#ifdef B\ntypedef half2 t;\n#else\ntypedef float2 t;\n#endif", "h[0] = fabs((t)2).x;", ["-DB"]),
    ],
)
def test_an_operand_that_sema_cannot_vouch_for_may_be_half(pocl, head, statements, options):
    source = f"{head}\nkernel void k(global half* h) {{ {statements} }}"
    assert "fabs" in wrapped(source)
    launch = Launch("k", (1,), (1,), [np.ones(1, np.float16)])
    assert pocl.run(must_port(ENABLE + source).text, options, [launch]).buffers[0][0].tolist() == [2]


@pytest.mark.parametrize("standard", ["1.2", "2.0"])
def test_every_overload_for_images_builds(clang, standard):
    widths = {"1d": "", "1d_buffer": "", "1d_array": 2, "2d": 2, "2d_array": 4, "3d": 4}
    source = "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
    for kind, width in widths.items():
        at, image = f"(int{width})0", f"image{kind}_t"
        sampled = f" + read_imageh(a, s, {at}) + read_imageh(a, s, (float{width})0)" * (kind != "1d_buffer")
        source += f"""void f{kind}(read_only {image} a, write_only {image} b, sampler_t s) {{
            write_imageh(b, {at}, read_imageh(a, {at}){sampled}); }}\n"""
        if standard == "2.0" and kind != "3d":
            source += f"""void g{kind}(read_write {image} a) {{
                write_imageh(a, {at}, read_imageh(a, {at})); }}\n"""
    options = [f"-cl-std=CL{standard}", "-D__IMAGE_SUPPORT__", "-Xclang", "-cl-ext=-cl_khr_fp16"]
    assert "error" not in complaints(clang, must_port(ENABLE + source).text, options)
