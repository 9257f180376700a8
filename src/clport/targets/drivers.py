"""The drivers that the shims tell apart, and those of them that a port may be built by."""

from enum import Enum


class Driver(Enum):
    """Each value is the macro that only this driver's compiler defines, if it has one."""

    POCL = "POCL_DEVICE_ADDRESS_BITS"
    NVIDIA = "__NV_CL_C_VERSION"
    INTEL_CPU = "cl_intel_vec_len_hint"
    MESA = ""


VENDOR_PLATFORMS = frozenset(
    {"ARM Platform", "QUALCOMM Snapdragon(TM)", "Apple", "AMD Accelerated Parallel Processing"}
)
"""The platforms that are known to be none of these drivers."""
