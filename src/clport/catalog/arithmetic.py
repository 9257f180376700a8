"""Lists the vendors' arithmetic built-ins. Each is a pure function, and a row names its shim's family."""

from collections.abc import Iterator
from typing import NamedTuple

from clport.catalog import amdgcn
from clport.catalog.matrices import TF32_EXTENSION
from clport.catalog.operations import INTEGERS

KHR_DOT = "cl_khr_integer_dot_product"
KHR_DOT_VECTORS = "__opencl_c_integer_dot_product_input_4x8bit"
KHR_DOT_PACKED = f"{KHR_DOT_VECTORS}_packed"
ARM_DOT, ARM_ACCUMULATE, ARM_ACCUMULATE_SHORTS, ARM_SATURATE = (
    f"cl_arm_integer_dot_product_{kind}"
    for kind in ("int8", "accumulate_int8", "accumulate_int16", "accumulate_saturate_int8")
)
QCOM_DOT = "cl_qcom_dot_product8"
MEDIA_OPS, MEDIA_OPS2 = "cl_amd_media_ops", "cl_amd_media_ops2"
BFLOAT16 = "cl_intel_bfloat16_conversions"
BIT_OPS = "cl_khr_extended_bit_ops"

SWITCHES = {
    **dict.fromkeys((KHR_DOT, KHR_DOT_VECTORS, KHR_DOT_PACKED), "NO_KHR_DOT"),
    **dict.fromkeys((ARM_DOT, ARM_ACCUMULATE, ARM_ACCUMULATE_SHORTS, ARM_SATURATE), "NO_ARM_DOT"),
    QCOM_DOT: "NO_QCOM_DOT",
    **dict.fromkeys((MEDIA_OPS, MEDIA_OPS2), "NO_MEDIA_OPS"),
    BFLOAT16: "NO_BFLOAT16",
    TF32_EXTENSION: "NO_TFLOAT32",
    BIT_OPS: "NO_BIT_OPS",
    **dict.fromkeys((amdgcn.COMPILER, amdgcn.MACRO), "NO_AMDGCN"),
}
"""Each macro that announces some of the rows, and the switch that tells a port not to believe it."""

WIDTHS = ("", "2", "3", "4", "8", "16")


class Function(NamedTuple):
    name: str
    extension: str
    family: str
    macros: tuple[str, ...]
    """A device has all of its overloads if it defines all of these."""
    overloads: tuple[tuple[str, ...], ...]
    """Each is the type of the result, then those of the parameters."""
    is_componentwise: bool = False
    """Whether each overload also exists for vectors of every width."""

    @property
    def arguments(self) -> int:
        return len(self.overloads[0]) - 1

    @property
    def switch(self) -> str:
        return SWITCHES[self.extension]


def _overloads(*signatures: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(each.split()) for each in signatures)


def _accumulating(overloads: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
    return tuple((*each, each[0]) for each in overloads)


def _dots() -> Iterator[Function]:
    alike = _overloads("uint uchar4 uchar4", "int char4 char4")
    every = alike + _overloads("int uchar4 char4", "int char4 uchar4")
    yield Function("dot", KHR_DOT, "dots", (KHR_DOT_VECTORS,), every)
    yield Function("dot_acc_sat", KHR_DOT, "dots", (KHR_DOT_VECTORS,), _accumulating(every))
    for signs, total in (("uu", "uint"), ("ss", "int"), ("us", "int"), ("su", "int")):
        packed, words = f"4x8packed_{signs}_{total}", _overloads(f"{total} uint uint")
        yield Function(f"dot_{packed}", KHR_DOT, "dots", (KHR_DOT_PACKED,), words)
        yield Function(f"dot_acc_sat_{packed}", KHR_DOT, "dots", (KHR_DOT_PACKED,), _accumulating(words))
    wider = _accumulating(alike + _overloads("uint ushort2 ushort2", "int short2 short2"))
    yield Function("arm_dot", ARM_DOT, "dots", (ARM_DOT,), alike)
    yield Function("arm_dot_acc", ARM_ACCUMULATE, "dots", (ARM_ACCUMULATE, ARM_ACCUMULATE_SHORTS), wider)
    yield Function("arm_dot_acc_sat", ARM_SATURATE, "dots", (ARM_SATURATE,), _accumulating(alike))
    for name in ("qcom_dot8_acc", "qcom_udot8_acc"):
        yield Function(name, QCOM_DOT, "dots", (QCOM_DOT,), _overloads("int uint uint int"))


def _media_operations() -> Iterator[Function]:
    words = "uint uint uint uint"
    for names, extension, *signatures in (
        ("pack", MEDIA_OPS, "uint float4"),
        ("sad4", MEDIA_OPS, "uint uint4 uint4 uint"),
        ("unpack0 unpack1 unpack2 unpack3", MEDIA_OPS, "float uint"),
        ("bitalign bytealign lerp sad sadhi", MEDIA_OPS, words),
        ("msad sadw sadd", MEDIA_OPS2, words),
        ("qsad mqsad", MEDIA_OPS2, "ulong ulong uint ulong"),
        ("bfm", MEDIA_OPS2, "uint uint uint"),
        ("bfe", MEDIA_OPS2, words, "int int uint uint"),
        ("min3 median3 max3", MEDIA_OPS2, words, "int int int int", "float float float float"),
    ):
        overloads, is_scalar = _overloads(*signatures), "4" not in signatures[0]
        for name in names.split():
            yield Function(f"amd_{name}", extension, "media", (extension,), overloads, is_scalar)


def _conversions() -> Iterator[Function]:
    for n in WIDTHS:
        for name, signature in (
            (f"bfloat16{n}_as_ushort{n}", f"ushort{n} float{n}"),
            (f"as_bfloat16{n}_float{n}", f"float{n} ushort{n}"),
        ):
            yield Function(f"intel_convert_{name}", BFLOAT16, "bfloat16", (BFLOAT16,), _overloads(signature))
        name, rounding = f"intel_convert_tfloat32{n}_as_float{n}", _overloads(f"float{n} float{n}")
        yield Function(name, TF32_EXTENSION, "tfloat32", (TF32_EXTENSION,), rounding)


def _bit_operations() -> Iterator[Function]:
    """In a signature, `T` is any integer type, and `S` and `U` are it with and without a sign."""
    for name, signature in (
        ("bit_reverse", "{T} {T}"),
        ("bitfield_insert", "{T} {T} {T} uint uint"),
        ("bitfield_extract_signed", "{S} {T} uint uint"),
        ("bitfield_extract_unsigned", "{U} {T} uint uint"),
    ):
        types = (element + width for element in INTEGERS for width in WIDTHS)
        signatures = (
            signature.format(T=t, S=t.removeprefix("u"), U="u" + t.removeprefix("u")) for t in types
        )
        yield Function(name, BIT_OPS, "bits", (BIT_OPS,), _overloads(*signatures))


def _amdgcn() -> Iterator[Function]:
    for name, (family, signature) in amdgcn.ARITHMETIC.items():
        yield Function(amdgcn.PREFIX + name, amdgcn.COMPILER, family, (amdgcn.MACRO,), _overloads(signature))


_TABLES = (_dots, _media_operations, _conversions, _bit_operations, _amdgcn)
FUNCTIONS = {row.name: row for rows in _TABLES for row in rows()}
VENDOR_FUNCTIONS = {name: row for name, row in FUNCTIONS.items() if name != "dot"}
"""Those that the name alone tells: every device has `dot` for floats."""


def device_flag(macro: str) -> str:
    """What a port defines as 1 where the device truly has what `macro` announces, and elsewhere as 0."""
    return "CLPORT_DEVICE_" + macro.removeprefix("cl_").removeprefix("__opencl_c_").strip("_").upper()
