"""Every matrix product against the NumPy model. No runtime here has the originals."""

import numpy as np
import pytest

from clport.catalog.matrices import PRODUCTS
from clport.device import Launch
from clport.portfile.unport import unport
from support.compiler import complaints
from support.porting import must_port

from .matrix_model import BYTES, FORMS, Form, decode, encode, multiply
from .routes import KHR, KHR_WITHOUT_SHUFFLE, OCLGRIND, POCL, over

ITEMS, GROUP = 96, 48
"""On a GPU, each work-group has a whole warp for the tensor cores, and half of one that does without."""
ROUNDING = {"int": 0, "float": 0, "half": 2**-11, "short": 2**-8}
TOLERANCE = 2**-20
ONE_OF_EACH = list({(e.name, e.size, e.sums): e for e in FORMS if e.rows in (2, 8)}.values())
SMALL = [each for each in FORMS if each.rows < 8 and each.left in ("tf32", "bf16") and each.sums == "float"]


def vector(element, width):
    return f"{element}{width}" if width > 1 else element


def kernel(forms, condition="true"):
    """Each product has 32 bytes of each buffer for each work-item, and a loop, which tensor cores need."""
    text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" * any(each.sums == "half" for each in forms)
    text += f"""__attribute__((intel_reqd_sub_group_size({forms[0].size})))
__kernel void k(__global const uint8 *a, __global const uint8 *b, __global uint8 *sums) {{
    const int g = get_global_id(0);
    if ({condition}) {{\n"""
    for index, each in enumerate(forms):
        types = vector(each.a, each.a_width), each.b, vector(each.sums, each.rows)
        a, b, sums = (
            f"*(__global {t} *)&{n}[{index * ITEMS} + g]"
            for t, n in zip(types, ("a", "b", "sums"), strict=True)
        )
        loop = f"for (int i = 0; i < 1; i++) s = {each.name}({a}, {b}, s);"
        text += f"        {{ {types[2]} s = {sums}; {loop} {sums} = s; }}\n"
    return text + "    }\n}\n"


def operand(random, format_):
    if "f" not in format_:
        return random.integers(0, 256, (ITEMS, 32), np.uint8)
    count = 16 if "16" in format_ else 8
    return encode(random.normal(size=(ITEMS, count)) * 4.0 ** random.integers(-9, 2, (ITEMS, count)), format_)


@pytest.fixture
def wrong(request, route):
    worker = request.getfixturevalue(route.runtime)
    worker = worker(8) if route.runtime == "intel" else worker

    def wrong(forms, condition="true", is_active=lambda g: g >= 0, spoil=None):
        """Returns the forms whose results differ from the model's."""
        random = np.random.default_rng(19)
        buffers = [
            np.stack([operand(random, getattr(e, n)) for e in forms]) for n in ("left", "right", "sum_format")
        ]
        if spoil:
            spoil(*buffers)
        port = must_port(kernel(forms, condition), target=route.target, defines={})
        options = [*port.build_options, *route.options]
        result = worker.run(port.text, options, [Launch("k", (ITEMS,), (GROUP,), buffers)])
        assert not result.findings
        active, found = is_active(np.arange(ITEMS)), []
        for form, a, b, sums, got in zip(forms, *buffers, result.buffers[0][2], strict=True):
            used = form.rows * BYTES[form.sums]
            with np.errstate(invalid="ignore"):
                wanted, scale = multiply(form, a[:, : form.a_width * BYTES[form.a]], b, sums[:, :used])
                values = decode(got[:, :used], form.sum_format)
                slack = (TOLERANCE * scale + 2**-25 * (form.sums == "half")) * (form.sums != "int")
                is_near = np.abs(values - wanted) <= slack + ROUNDING[form.sums] * np.abs(wanted)
            is_right = np.where(
                np.isfinite(wanted), is_near, (values == wanted) | (np.isnan(values) & np.isnan(wanted))
            )
            if not is_right[active].all() or (got[~active] != sums[~active]).any():
                found.append(form)
        return found

    return wrong


def of_size(forms, size):
    return [each for each in forms if each.size == size]


def test_the_catalog_has_exactly_the_overloads_of_the_model():
    listed = {(name, *each) for name, row in PRODUCTS.items() for each in row.overloads}
    assert listed == {
        (e.name, e.size, e.rows, vector(e.a, e.a_width), e.b, vector(e.sums, e.rows)) for e in FORMS
    }


@over(OCLGRIND)
@pytest.mark.parametrize("size", [8, 16])
def test_every_product(wrong, size):
    assert wrong(of_size([each for each in ONE_OF_EACH + SMALL if each.sums != "half"], size)) == []


@over(POCL)
def test_narrow_sums_are_rounded_once(wrong):
    assert wrong([each for each in ONE_OF_EACH if each.sums in ("half", "short")]) == []


@over(POCL, KHR, KHR_WITHOUT_SHUFFLE)
@pytest.mark.slow
@pytest.mark.parametrize("name", PRODUCTS)
def test_every_overload(wrong, name):
    forms = [each for each in FORMS if each.name == name]
    assert [each for size in {each.size for each in forms} for each in wrong(of_size(forms, size))] == []


@over(OCLGRIND, KHR)
def test_sub_groups_that_skip_a_product_keep_their_sums(wrong):
    forms = [Form("u8", "i8", 8, 8, "uint", "int"), Form("bf16", "bf16", 8, 4, "int", "float", True)]
    assert wrong(forms, "g / 16 % 2", lambda g: g // 16 % 2 == 1) == []


@over(OCLGRIND)
def test_an_infinity_reaches_only_its_own_row_and_sub_group(wrong):
    def spoil(a, b, sums):
        a.view(np.float16)[0, 3, 2], b.view(np.float16)[0, 20, 5] = np.inf, np.nan

    assert wrong([Form("f16", "f16", 16, 8, "short", "float")], spoil=spoil) == []


def test_a_split_product_is_restored():
    source = """kernel void k(global int2 *p, int8 b) {
p[0] = intel_sub_group_i8_i8_split_matrix_mad_k32(p[get_global_id(0)].x, b, p[0]);
}
"""
    assert unport(must_port(source).text) == source


@pytest.mark.parametrize(("lowering", "version"), [("LOCAL", "1.2"), ("KHR", "2.0"), ("NVIDIA", "3.0")])
def test_the_shims_draw_no_warning(lowering, version, clang):
    forms = [each for each in ONE_OF_EACH if each.left in ("i4", "f16", "tf32")]
    text = must_port("".join(kernel(of_size(forms, n)).replace(" k(", f" k{n}(") for n in (8, 16))).text
    options = ["-Werror", f"-cl-std=CL{version}", f"-DCLPORT_FORCE_{lowering}"]
    assert complaints(clang, text, options, "nvptx64-nvidia-nvcl" if lowering == "NVIDIA" else "spir64") == ""
