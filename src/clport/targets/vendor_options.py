"""Lists the build options that only one vendor's compiler takes, and their translations for the others."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clport.targets.profile import Profile


class VendorOption(NamedTuple):
    pattern: str
    platform: str = ""
    """The start of the name of the platform that takes the option."""
    replacement: str = ""
    loss: str = ""
    """The effect of dropping the option, other than on speed."""
    extension: str = ""
    """The extension that a device lists if it takes the option, where only some of a platform's do."""
    is_opencl_only: bool = True
    """Whether only an OpenCL compiler takes it. `-O2` in a host's string may be for any compiler."""

    def suits(self, target: str, profile: Profile | None) -> bool:
        if not profile:
            return target == "nvidia" and self.platform == _NVIDIA
        if self.extension:
            return bool(profile.has(self.extension))
        return bool(self.platform) and (profile.platform or "").startswith(self.platform)


_INTEL, _NVIDIA, _AMD, _ARM, _QCOM = "Intel", "NVIDIA CUDA", "AMD Accelerated", "ARM", "QUALCOMM"

NON_UNIFORM = VendorOption(
    "-cl-arm-non-uniform-work-group-size",
    loss="a launch that is not of whole work-groups needs a port with --non-uniform",
    extension="cl_arm_non_uniform_work_group_size",
)
_ROWS = (
    NON_UNIFORM,
    VendorOption(
        "-cl-intel-greater-than-4GB-buffer-required", _INTEL, loss="Intel's GPUs address only 4 GiB"
    ),
    VendorOption("-(cl-intel|ze)-.+", _INTEL),
    VendorOption("-cl-no-subgroup-ifp", _INTEL, is_opencl_only=False),
    VendorOption("-cl-nv-opt-level[= ]0", _NVIDIA, "-cl-opt-disable"),
    VendorOption("-cl-nv-.+", _NVIDIA),
    VendorOption("-cl-arm-.+|-fregister-allocation=.+|-f(no-)?kernel-(vectorizer|unroller).*", _ARM),
    VendorOption("-(cl-)?qcom-.+", _QCOM),
    VendorOption("-cl-img-.+", "PowerVR"),
    VendorOption("-cl-amd-.+|-f(no-)?bin-.+", _AMD),
    VendorOption("-O0", _AMD, "-cl-opt-disable", is_opencl_only=False),
    VendorOption("-ffp-contract=off", _AMD, loss="a product and a sum may be fused", is_opencl_only=False),
    VendorOption(r"-O[1-5gs]?|-[fm].+|-save-temps.*|-legacy|-Wf,.+|-Wb,.+", _AMD, is_opencl_only=False),
    VendorOption("-cl-strict-aliasing", is_opencl_only=False),  # only OpenCL 1.0 has it
)
"""The known options, of which the first match counts. Others, such as `-cl-denorms-are-zero`, are kept."""


def row_of(option: str) -> VendorOption | None:
    return next((row for row in _ROWS if re.fullmatch(row.pattern, option)), None)
