"""Lists extension macros, and the vendor built-ins that clport recognises but does not port."""

import re
from functools import lru_cache

from clport.catalog import arithmetic

SIZE_ATTRIBUTE = "intel_reqd_sub_group_size"
QCOM_SIZE_ATTRIBUTE = "qcom_reqd_sub_group_size"
QCOM_SIZES = {'"half"': 64, '"full"': 128}
QCOM_ATTRIBUTES = (QCOM_SIZE_ATTRIBUTE, "qcom_wave_pair_mode", "qcom_max_concurrent_subgroups")
"""All but the first are hints, which change no result."""
ATTRIBUTE_SPELLINGS = frozenset(
    spelling for name in (SIZE_ATTRIBUTE, *QCOM_ATTRIBUTES) for spelling in (name, f"__{name}__")
)

WORK_GROUP_COLLECTIVES = "__opencl_c_work_group_collective_functions"
WORK_GROUP_ARITHMETIC = "cl_khr_work_group_uniform_arithmetic"

KHRONOS_MACROS = (
    "cl_khr_subgroups",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "__opencl_c_subgroups",
    WORK_GROUP_COLLECTIVES,
)
"""A port implements these on any device, so the source always sees them defined."""

VENDOR_MACROS: dict[str, tuple[str, ...]] = {
    "intel": (
        "cl_intel_subgroups",
        "cl_intel_subgroups_short",
        "cl_intel_subgroups_char",
        "cl_intel_subgroups_long",
        "cl_intel_subgroup_local_block_io",
        "cl_intel_required_subgroup_size",
    ),
    "arm": (
        arithmetic.ARM_DOT,
        arithmetic.ARM_ACCUMULATE,
        arithmetic.ARM_ACCUMULATE_SHORTS,
        arithmetic.ARM_SATURATE,
    ),
    "amd": (arithmetic.MEDIA_OPS, arithmetic.MEDIA_OPS2),
    "qcom": ("cl_qcom_reqd_sub_group_size", "cl_qcom_subgroup_shuffle", arithmetic.QCOM_DOT),
}
"""Likewise, for a source that is ported from that vendor."""

DEFAULT_VENDOR = "intel"


def supplied_macros(vendor: str) -> tuple[str, ...]:
    return (*VENDOR_MACROS[vendor], *KHRONOS_MACROS)


LISTED_MACROS = ("cl_khr_fp16", arithmetic.KHR_DOT, arithmetic.KHR_DOT_VECTORS, arithmetic.KHR_DOT_PACKED)
"""What a device also lists under `clport run`. Elsewhere a source keeps its own fallback for these."""

SUPPLIED_MACROS = supplied_macros(DEFAULT_VENDOR)

DEVICE_DEFAULTS = {
    "__OPENCL_VERSION__": 300,
    "__OPENCL_C_VERSION__": 120,
    "__ENDIAN_LITTLE__": 1,
    "__IMAGE_SUPPORT__": 1,
    "cl_khr_fp16": 1,
    "cl_khr_fp64": 1,
}
"""What the first configuration assumes of the device. Others try the alternatives."""

LANGUAGE_MACROS = {f"CL_VERSION_{v // 100}_{v // 10 % 10}": str(v) for v in (100, 110, 120, 200, 300)}

HINT = re.compile(
    r"sub_?group|work_group_(?:reduce|scan|a[nl]|broad|coll)|intel_|qcom_|arm_(?:dot|matrix|get)|(?<!cl_)amd_|_IB_|dot_(?:acc_sat|4x8)"
)
"""Every name in the catalog has one of these."""
PIECE = re.compile(r"sub|group|intel")
"""Any likely piece of a pasted name has one of these."""

_SUB_GROUP_EXTENSION = re.compile(r"cl_\w*sub_?group\w*|__opencl_c_subgroups")
_DEVICE_MACRO = re.compile(r"cl_\w+|cles_\w+|FP_FAST_FMA\w*|__\w+__|__opencl_c_\w+|__clang\w+|__has_\w+\(.*")
_OTHER_LANGUAGE = re.compile(r"__cplusplus|__(CUDA|HIP|METAL|OPENCL_CPP|SYCL|NVCC)\w+|_MSC_VER")
_UNPORTED = {
    r"intel_sub_group_\w+_matrix_mad_k\d+": "cl_intel_subgroup_matrix_multiply_accumulate",
    r"intel_sub_group_2d_block_\w+": "cl_intel_subgroup_2d_block_io",
    r"intel_sub_group_media_block_\w+": "cl_intel_media_block_io",
    r"intel_sub_group_block_prefetch\w*": "cl_intel_subgroup_buffer_prefetch",
    r"intel_(sub_group|subgroup|get|work_group|dot)_\w+|__builtin_IB_\w+": "Intel's compiler",
    r"sub_group_(reserve|commit)_(read|write)_pipe": "cl_khr_subgroups, for pipes",
    r"get_kernel_(max_sub_group_size|sub_group_count)_for_ndrange": "cl_khr_subgroups, for device enqueue",
    r"arm_(matrix_multiply\w*|get_core_id)": "Arm's extensions",
    r"qcom_\w+": "Qualcomm's extensions",
}
_UNPORTED_PATTERN = re.compile("|".join(f"(?P<_{index}>{row})" for index, row in enumerate(_UNPORTED)))


def is_sub_group_extension(name: str) -> bool:
    return bool(_SUB_GROUP_EXTENSION.fullmatch(name))


def is_vendors_extension(name: str) -> bool:
    return name.startswith(("cl_intel_", "cl_amd_", "cl_arm_", "cl_qcom_", "cl_nv_", "cl_img_"))


def is_hidden_macro(name: str, vendor: str = DEFAULT_VENDOR) -> bool:
    """A sub-group extension that a port does not supply. It would act on the device's own sub-groups."""
    return is_sub_group_extension(name) and name not in supplied_macros(vendor)


def is_other_language(name: str) -> bool:
    return bool(_OTHER_LANGUAGE.fullmatch(name))


def is_device_macro(name: str) -> bool:
    """Whether it is for the device's compiler to define, so that `-D` options leave it undecided."""
    return bool(_DEVICE_MACRO.fullmatch(name))


@lru_cache(maxsize=8192)
def unported_extension(name: str) -> str | None:
    """Where a vendor built-in that is not in the catalog comes from."""
    found = None if name in arithmetic.FUNCTIONS else _UNPORTED_PATTERN.fullmatch(name)
    return list(_UNPORTED.values())[int(found.lastgroup[1:])] if found and found.lastgroup else None
