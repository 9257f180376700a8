"""When a source gets the arithmetic shims, and what is blocked. `tests/shims` checks their numbers."""

import numpy as np
import pytest

import clport
from clport.device import Launch
from clport.portfile.unport import unport
from clport.targets.profile import Profile
from support.porting import must_port

ALIGN = "p[0] = amd_bitalign(p[0], p[1], 8u);"
PTX = 'asm volatile("mov.u32 %0, %%laneid;" : "=r"(p[0]));'
GCN = '__asm__("v_mov_b32 %0, 1" : "=v"(p[0]));'


def kernel(*lines, name="k"):
    return "\n".join([f"__kernel void {name}(__global uint *p) {{", *lines, "}\n"])


def either(macro, first, second="p[0] = 0;"):
    return kernel(f"#ifdef {macro}", first, "#else", second, "#endif")


def first_word(worker, text, options=(), name="k"):
    launch = Launch(name, (1,), (1,), [np.array([0x01020304, 0x05060708], np.uint32)])
    return worker.run(text, list(options), [launch]).buffers[0][0][0]


@pytest.mark.parametrize(
    "source",
    [
        "uint amd_bitalign(uint a, uint b, uint c) { return a; }\n" + kernel(ALIGN),
        "#ifdef PLAIN\n#define amd_bitalign(a, b, c) a\n#endif\n" + kernel(ALIGN),
        either("cl_amd_media_ops", ALIGN),
        either("cl_khr_integer_dot_product", "p[0] = dot_4x8packed_uu_uint(p[0], p[1]);"),
        kernel("uchar4 c = as_uchar4(p[0]);", "float4 f = convert_float4(c);", "p[0] = dot(f, f);"),
        kernel("// arm_dot(a, b)", "int dot_acc_sat = 0;"),
    ],
    ids=["function", "macro", "guarded", "guarded-khr", "floats", "no-call"],
)
def test_a_source_that_needs_nothing_is_left_alone(source):
    assert must_port(source, source_vendor="intel").text == source


@pytest.mark.parametrize("target", ["auto", "local"])
def test_the_vendors_path_is_switched_on(target, oclgrind):
    macro = "cl_arm_integer_dot_product_int8"
    source = f"#pragma OPENCL EXTENSION {macro} : enable\n"
    source += either(macro, "p[0] = arm_dot(as_uchar4(p[0]), as_uchar4(p[1]));")
    text = must_port(source, target=target, source_vendor="arm").text
    assert first_word(oclgrind, text, ["-Werror"]) == 70
    assert unport(text) == source


def test_a_profile_is_trusted_over_a_macro(pocl):
    mesa = Profile("mesa", missing=frozenset({"amd_bitalign"}))
    text = must_port(either("cl_amd_media_ops", ALIGN), target=mesa, source_vendor="intel").text
    assert first_word(pocl, text, ["-Dcl_amd_media_ops"]) == 0x04050607


def test_a_port_is_not_fooled_by_one_before_it(oclgrind):
    first = must_port(either("cl_qcom_dot_product8", "p[0] = 1;"), source_vendor="qcom", target="local")
    call = "p[0] = qcom_udot8_acc(p[0], p[1], 1);"
    others = [must_port(kernel(call, name=name), target="local").text for name in ("second", "third")]
    assert first_word(oclgrind, "".join([first.text, *others]), name="third") == 71


def test_a_host_may_complete_a_name(oclgrind):
    paste = "#define PASTE(a, b) a##b\n#define CAT(a, b) PASTE(a, b)\n"
    pasted = paste + kernel("p[0] = CAT(amd_unpack, BYTE)(p[0]);")
    assert first_word(oclgrind, must_port(pasted).text, ["-DBYTE=1"]) == 3
    chosen = paste + "#define FIELD_ON(x) amd_bfe(x, 8u, 8u)\n" + kernel("p[0] = CAT(FIELD_, MODE)(p[0]);")
    assert first_word(oclgrind, must_port(chosen).text, ["-DMODE=ON"]) == 3


@pytest.mark.parametrize(
    ("top", "arguments"),
    [("", "(uint2){1, p[0]}.y, 8, 8"), ("#define SECOND 8, 8\n", "p[0], SECOND"), ("", "p[0], FIELD")],
    ids=["braces", "macro", "host"],
)
def test_a_call_may_hide_its_commas(top, arguments, oclgrind):
    port = must_port(top + kernel(f"p[0] = bitfield_extract_unsigned({arguments});"))
    assert first_word(oclgrind, port.text, ["-DFIELD=8,8"]) == 3


def test_a_result_is_as_uniform_as_its_operands():
    branch = "if (amd_bfe((uint)get_group_id(0), 1u, 1u)) p[0] = sub_group_reduce_add(1);"
    port = must_port(kernel(branch), target="local", sub_group_size=8)
    assert branch in port.text
    assert port.diagnostics == ()


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        (kernel("intel_sub_group_2d_block_read_8b_3r32x2c(p);"), "auto", "specification has"),
        (kernel("__builtin_IB_get_simd_id();"), "auto", "no specification"),
        (kernel(PTX.replace("%%laneid", "%%smid")), "local", "%smid"),
        (kernel(GCN), "nvidia", "one vendor"),
        (either("cl_intel_subgroups", GCN), "local", "one vendor"),
    ],
)
def test_what_is_blocked_says_why(source, target, reason):
    (found,) = clport.rewrite(source, target=target).diagnostics
    assert (found.code, found.severity) == ("CP101", "error")
    assert reason in found.message


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (kernel(PTX), "nvidia"),
        (either("IS_AMD", GCN), "local"),
        (either("__NV_CL_C_VERSION", PTX), "auto"),
        (kernel('__asm__ volatile("" : "+r"(p[0]));'), "local"),
    ],
)
def test_assembly_that_the_target_takes_or_never_sees_stays(source, target):
    assert must_port(source, target=target).text == source


@pytest.mark.parametrize(
    ("operand", "is_ported"),
    [
        ("clamp(rint(x), 0.0f, 255.0f)", True),
        ("convert_float4(convert_uchar4_sat_rte(x))", True),
        ("clamp(x, 0.0f, 255.0f)", False),
        ("clamp(rint(x), 0.0f, 256.0f)", False),
        ("convert_float4(convert_int4(x))", False),
    ],
)
def test_amd_pack_is_ported_where_its_specification_and_its_instruction_agree(operand, is_ported, oclgrind):
    port = clport.rewrite(kernel("float4 x = (float4)(-3, 1.75f, 2, 300);", f"p[0] = amd_pack({operand});"))
    assert [each.code for each in port.diagnostics] == ([] if is_ported else ["CP114"])
    assert not is_ported or first_word(oclgrind, port.text) == 0xFF020200
